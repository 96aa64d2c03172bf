"""What the banks of a mixture and of an HMM share: members, among which a hidden state chooses."""

import math
from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any, Self

import numpy as np

from suffice.banks.bank import Bank, Context, Draw, make_bank
from suffice.banks.clumps import are_clumps
from suffice.core.types import Floats, Ints
from suffice.data.rows import Rows
from suffice.data.tables import describe_column

#: How many times thinner than the others a member may be on the fewest rows that span its
#: columns, and the factor by which each further row raises that.
_THIN, _THINNER = 8, 1.6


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

    def merges(self, rows: Rows) -> Iterator[Self]:
        # Members that differ, or hold something, may do better on each other's clumps or on none.
        first, places = self.templates[0], range(len(self.shares))
        alike = all(self._interchangeable(0, j) for j in places)
        simple = not (self.members.rugged or self.bounded or rows.gaps or rows.censored)
        if not (alike and simple and len(first.blanks) == len(first.params)):
            return
        shares = self._shares_of(rows)
        fits = self.members.log_likelihoods(getattr(rows, "steps", rows))
        # How well each member explains the rows of each other one.
        nearness = np.einsum("am,bm->ab", shares, np.maximum(fits, -1e30))
        np.fill_diagonal(nearness, -np.inf)
        draw = Draw(1, np.random.default_rng(0), tight=True)
        for pair in {frozenset(pair) for pair in enumerate(nearness.argmax(axis=1).tolist())}:
            merged = shares.copy()
            merged[list(pair)] = shares[list(pair)].mean(axis=0)
            yield self._from_shares(rows, merged, draw)

    def _from_shares(self, rows: Any, shares: Floats, draw: Draw) -> Self:
        """A start from members × rows of weights."""
        raise NotImplementedError

    def has_clumps(self, rows: Rows) -> bool:
        features = self.features(getattr(rows, "steps", rows))
        return are_clumps(features, self._shares_of(rows), rows.weights)

    def features(self, rows: Rows) -> Floats:
        return self.members.features(rows)

    def settled(self) -> Self:
        members = self.members.settled()
        return self if members is self.members else self._with(members=members)
