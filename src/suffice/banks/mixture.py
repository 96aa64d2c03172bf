"""The bank of one mixture: weights over a bank of components."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import count, pairwise
from typing import Any, Self

import numpy as np

from suffice.banks.bank import Bank, Context, Draw, Expected, make_bank
from suffice.banks.clumps import are_clumps
from suffice.banks.partitions import partition
from suffice.banks.rearrangements import rearranged, tightened
from suffice.core.domains import SIMPLEX
from suffice.core.types import Floats, Ints
from suffice.data.rows import Rows
from suffice.data.tables import describe_column

#: How many times thinner than the others a member may be on the fewest rows that span its
#: columns, and the factor by which each further row raises that.
_THIN, _THINNER = 8, 1.6
#: Among so few rows a true cluster may have only a handful, and look no denser than chance ones.
_FEW = 1000


class LatentBank(Bank):
    """One model in which a hidden state chooses among `members`."""

    size = 1
    #: What messages call a member.
    role: str

    def __init__(self, template: Any, members: Sequence[Any], context: Context) -> None:
        self.template, self.templates, self.keep_order = template, members, context.keep_order
        self.members = inner = make_bank(members, context, template.shared)
        self.exact, self.bounded, self.cautions = inner.exact, inner.bounded, inner.cautions
        self.singular = inner.singular
        self.width, self.rugged = inner.width, inner.size > 1 or inner.rugged
        #: For each member, the first that has the same template.
        firsts: dict[Any, int] = {}
        self.kinds = list(map(firsts.setdefault, members if template.blanks else (), count()))
        #: The share of the rows that each member has.
        self.shares = np.full(inner.size, 1 / inner.size)

    def _interchangeable(self, first: int, second: int) -> bool:
        return not self.keep_order and self.kinds[first] == self.kinds[second]

    def _order(self, models: list[Any]) -> list[int]:
        """Members that the template does not tell apart are sorted by where they lie."""
        places = range(len(models))
        order = list(places)
        for j in places if self.template.blanks else ():
            peers = [i for i in places if self._interchangeable(i, j)]
            if peers and peers[0] == j:
                ranked = sorted(peers, key=lambda i: models[i]._position)
                for place, source in zip(peers, ranked, strict=True):
                    order[place] = source
        return order

    def _places(self) -> Ints:
        """Where each member will be in the fitted model."""
        return np.argsort(self._order(self.members.models()))

    def flaws(self) -> list[str | None]:
        return self._named(self.members.flaws())

    def _named(self, flaws: list[str | None]) -> list[str | None]:
        if not any(flaws):
            return [None]
        ordered = enumerate(flaws[j] for j in self._order(self.members.models()))
        return ["; ".join(f"{self.role} {j} {flaw}" for j, flaw in ordered if flaw)]

    def _shares_of(self, block: Any) -> Floats:
        """Members × rows of posterior weights."""
        raise NotImplementedError

    def with_better_bounds(self, rows: Rows) -> Self:
        def height(bank: Any) -> tuple[float, Any]:
            """After the step that lets the weights follow a bound."""
            expected = rows.reduce(bank.evaluate, self.width)
            if expected.loglik == -np.inf:
                return -np.inf, bank
            bank = bank.step(expected, 1.0)
            if bank.flaws()[0]:
                return -np.inf, bank
            return rows.reduce(bank.evaluate, self.width).loglik, bank

        best, top = self, None
        for _ in range(40):
            trials = [
                best._with(members=m) for m in best.members.nudged(getattr(rows, "steps", rows))
            ]
            if not trials:
                break
            top = height(best)[0] if top is None else top
            value, trial = max(map(height, trials), key=lambda pair: pair[0])
            if not value > top + 1e-3:
                break
            best, top = trial, value
        return best

    def _unobserved(self, rows: Rows) -> list[str]:
        """Name a column that a member's rows never have."""
        if not rows.gaps or rows.glimpse.values.ndim == 1:
            return []
        seen = rows.reduce(
            lambda block: np.einsum("km,md->kd", self._shares_of(block), ~np.isnan(block.values)),
            self.width,
        )
        least = 1e-3 * rows.glimpse.weights.min()
        blind = (seen < least) & (seen.max(axis=1, keepdims=True) > 100 * least)
        blind[[not template.blanks for template in self.templates]] = False
        place, columns = self._places(), self.template._layout[2]
        return [
            f"No row of {self.role} {place[j]} has {describe_column(columns, c)}, "
            "so its parameters "
            "for that column are not identified."
            for j, c in np.argwhere(blind)[:3].tolist()
        ]

    def doubt(self, n: float) -> float:
        # Among many rows, a few always lie nearly on a line. A member on so few gets no credit
        # for being thinner than they can vouch for.
        widths, counts = self.members.log_widths(), self.shares * n
        spare = np.maximum(counts - widths.shape[1] - 1, 0)
        allowed = math.log(_THIN) + spare[:, None] * math.log(_THINNER)
        return float(counts @ np.maximum(self.shares @ widths - widths - allowed, 0).sum(axis=1))

    def is_plain(self, rows: Rows) -> bool:
        if self.members.rugged or self.bounded or rows.gaps or rows.censored:
            return False
        features = self.features(getattr(rows, "steps", rows))
        return are_clumps(features, self._shares_of(rows), rows.weights)

    def features(self, rows: Rows) -> Floats:
        return self.members.features(rows)

    def settled(self) -> Self:
        members = self.members.settled()
        return self if members is self.members else self._with(members=members)


class MixtureBank(LatentBank):
    role = "component"
    log_shares: Floats

    def __init__(self, template: Any, context: Context) -> None:
        super().__init__(template, template.components, context)
        self.free = template.weights is None

    def _interchangeable(self, first: int, second: int) -> bool:
        equal = self.free or self.shares[first] == self.shares[second]
        return equal and super()._interchangeable(first, second)

    def _placed(self, members: Bank, totals: Floats) -> Self:
        shares = totals / sum(totals.tolist()) if self.free else self.template.weights
        return self._with(members=members, shares=shares, log_shares=np.log(shares))

    @np.errstate(divide="ignore")
    def holding(self, models: Sequence[Any]) -> Self:
        (model,) = models
        return self._placed(self.members.holding(model.components), model.weights)

    def started(self, rows: Rows, weights: Floats, draw: Draw) -> Self:
        shares = partition(self.features(rows), weights[0], len(self.shares), draw, rows.labels)
        return self._from_shares(rows, shares, draw)

    def _from_shares(self, rows: Rows, shares: Floats, draw: Draw) -> Self:
        # With few rows for their covariances, the components would keep whichever rows they were
        # first given. So these are dealt again while the covariances are held back.
        most = self.members.restraint
        crowded = len(rows) < 30 * most * len(shares) and draw.style % 4 != 3 and not draw.tight
        for restraint in [8 * most, 4 * most, 4 * most, 2 * most, most, most / 2] * crowded + [0]:
            totals = shares.sum(axis=1)
            members = self.members.started(rows, shares, replace(draw, restraint=restraint))
            bank = self._placed(members, totals + totals.mean() / 100)
            shares = bank._shares_of(rows) if restraint else shares
        return bank

    def _shares_of(self, block: Rows) -> Floats:
        return self.members.posterior(block, self.log_shares, block.weights, block.labels)[2]

    def remarks(self, expected: Expected, rows: Rows) -> list[str]:
        known = rows.labelled
        return self._unobserved(rows) + ([] if known else self._redundant(rows))

    def _redundant(self, rows: Rows) -> list[str]:
        """Say so if the data cannot tell the components apart."""
        first = self.templates[0]
        parts = getattr(first, "parts", [first])
        if all(hasattr(part, "_outcomes") for part in parts):
            outcomes = math.prod(part._outcomes[0] for part in parts)
            if (free := self.template._count_free(self.models()[0])) >= outcomes:
                return [
                    f"A row has only {outcomes} possible outcomes, "
                    f"so {free} parameters are not identified."
                ]
        fits = self.members.log_likelihoods(rows.glimpse[:: len(rows.glimpse) // 200 + 1])
        for a, b in pairwise(fits.sum(axis=1).argsort().tolist() if self.free else ()):
            if ((abs(fits[a] - fits[b]) <= 1e-3) | (fits[a] == fits[b])).all():
                first, second = sorted(self._places()[[a, b]])
                text = f"Components {first} and {second} coincide"
                return [f"{text}, so their weights are not identified."]
        return []

    def neighbours(self, rows: Rows, rng: np.random.Generator) -> Iterable[Self]:
        return self._changed(rearranged, rows, rng)

    def tightened(self, rows: Rows, rng: np.random.Generator) -> Iterable[Self]:
        return self._changed(tightened, rows, rng) if len(rows) <= _FEW else []

    def _changed(self, change: Any, rows: Rows, rng: np.random.Generator) -> Iterable[Self]:
        _, fit, shares = self.members.posterior(rows, self.log_shares, rows.weights, rows.labels)
        starts = change(self.features(rows), shares, rows, rng, fit)
        return (self._from_shares(rows, *start) for start in starts)

    def models(self) -> list[Any]:
        components = self.members.models()
        order = self._order(components)
        model = self.template._with(components=tuple(components[j] for j in order))
        return [model._filled(weights=self.shares[order])]

    def log_likelihoods(self, block: Rows) -> Floats:
        return self.members.posterior(block, self.log_shares, block.weights)[1][None]

    def evaluate(self, block: Rows) -> Expected:
        return self.members.expect_mixed(block, self.log_shares, block.weights, block.labels)

    def step(self, expected: Expected, damping: float) -> Self:
        return self.updated(expected, damping)

    def expect(self, block: Rows, weights: Floats) -> Expected:
        own = (
            weights[0] * ~np.isnan(block.values).reshape(len(block), -1).all(axis=1)
            if block.gaps
            else weights[0]
        )
        return self.members.expect_mixed(block, self.log_shares, own)

    def updated(self, stats: Expected, damping: float) -> Self:
        totals = stats.counts + self.template._extra_counts("weights")
        totals = totals if np.count_nonzero(totals) else self.shares
        return self._placed(self.members.updated(stats.stats, damping), totals)

    def vector(self) -> Floats:
        return np.concatenate([SIMPLEX.coordinate(self.shares), self.members.vector()])

    def at(self, vector: Floats) -> Self:
        k = len(self.shares)
        return self._placed(self.members.at(vector[k:]), SIMPLEX.from_coordinate(vector[:k]))

    def relaxed(self) -> Self:
        return self._placed(self.members.relaxed(), self.shares)

    def log_widths(self) -> Floats:
        return (self.shares @ self.members.log_widths())[None]
