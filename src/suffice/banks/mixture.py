"""The bank of one mixture: weights over a bank of components."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, Self

import numpy as np

from suffice.banks.bank import Bank, Context, Draw, Expected
from suffice.banks.latent import LatentBank
from suffice.banks.partitions import partition
from suffice.banks.rearrangements import rearranged, tightened
from suffice.core.domains import SIMPLEX
from suffice.core.types import Floats
from suffice.data.rows import Rows

#: Among so few rows a true cluster may have only a handful, and look no denser than chance ones.
_FEW = 1000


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
