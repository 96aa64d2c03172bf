"""The bank of one mixture: weights over a bank of components."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np

from suffice.banks.bank import Bank, Context, Draw, Expected, make_bank
from suffice.banks.partitions import partition
from suffice.banks.rearrangements import rearranged
from suffice.core.domains import SIMPLEX, normalized
from suffice.core.types import Floats
from suffice.data.rows import Rows


class LatentBank(Bank):
    """One model in which a hidden state chooses among `members`."""

    size = 1
    #: What messages call a member.
    role: str

    def __init__(self, template: Any, members: Sequence[Any], context: Context) -> None:
        self.template, self.templates, self.keep_order = template, members, context.keep_order
        self.members = inner = make_bank(members, context, template.shared)
        self.exact, self.bounded, self.cautions = inner.exact, inner.bounded, inner.cautions
        self.width, self.rugged = inner.width, inner.size > 1 or inner.rugged
        #: The share of the rows that each member has.
        self.shares = np.full(inner.size, 1 / inner.size)

    def _interchangeable(self, first: int, second: int) -> bool:
        return not self.keep_order and self.templates[first] == self.templates[second]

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

    def flaws(self) -> list[str | None]:
        return self._named(self.members.flaws())

    def _named(self, flaws: list[str | None]) -> list[str | None]:
        if not any(flaws):
            return [None]
        ordered = enumerate(flaws[j] for j in self._order(self.members.models()))
        return ["; ".join(f"{self.role} {j} {flaw}" for j, flaw in ordered if flaw)]

    def doubt(self, n: float) -> float:
        # Among many rows, a few always lie nearly on a line. A member on so few gets no credit
        # for being thinner than the others.
        widths, counts = self.members.log_widths(), self.shares * n
        few = counts < 3 * (widths.shape[1] + 2)
        return float(counts[few] @ np.maximum(self.shares @ widths - widths[few], 0).sum(axis=1))

    def features(self, rows: Rows) -> Floats:
        return self.members.features(rows)

    def settled(self) -> Self:
        members = self.members.settled()
        return self if members is self.members else self._with(members=members)


class MixtureBank(LatentBank):
    role = "component"

    def __init__(self, template: Any, context: Context) -> None:
        super().__init__(template, template.components, context)
        self.free = template.weights is None

    def _interchangeable(self, first: int, second: int) -> bool:
        equal = self.free or self.shares[first] == self.shares[second]
        return equal and super()._interchangeable(first, second)

    def _placed(self, members: Bank, totals: Floats) -> Self:
        shares = normalized(totals) if self.free else self.template.weights
        with np.errstate(divide="ignore"):
            return self._with(members=members, shares=shares, log_shares=np.log(shares))

    log_shares: Floats

    def holding(self, models: Sequence[Any]) -> Self:
        (model,) = models
        return self._placed(self.members.holding(model.components), model.weights)

    def started(self, rows: Rows, weights: Floats, draw: Draw) -> Self:
        shares = partition(self.features(rows), weights[0], len(self.shares), draw, rows.labels)
        return self._from_shares(rows, shares, draw)

    def _from_shares(self, rows: Rows, shares: Floats, draw: Draw) -> Self:
        totals = shares.sum(axis=1)
        return self._placed(self.members.started(rows, shares, draw), totals + totals.mean() / 100)

    def neighbours(self, rows: Rows, rng: np.random.Generator) -> Iterable[Self]:
        shares = self.members.posterior(rows, self.log_shares, rows.weights, rows.labels)[2]
        starts = rearranged(self.features(rows), shares, rows, self.bounded, rng)
        return (self._from_shares(rows, *start) for start in starts)

    def models(self) -> list[Any]:
        components = self.members.models()
        order = self._order(components)
        return [
            self.template._with(components=tuple(components[j] for j in order)).fill(
                weights=self.shares[order]
            )
        ]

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
        totals = stats.counts if stats.counts.any() else self.shares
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
