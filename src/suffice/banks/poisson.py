"""Poisson members with blank rates, as one array."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy.special import xlogy

from suffice.banks.bank import Context, Draw
from suffice.banks.leaf import leak
from suffice.banks.tables import TableBank
from suffice.core.domains import NON_NEGATIVE
from suffice.core.types import Floats
from suffice.data.rows import Rows


class PoissonBank(TableBank):
    """For counts below `length`, whose table loses no digits to its plain formula."""

    rates: Floats

    def __init__(self, templates: Sequence[Any], context: Context, length: int) -> None:
        self.templates, self.size, self.negligible = templates, len(templates), context.negligible
        self.sizes, self.width, self.empty = (length,), self.size + 4, np.zeros(self.size, bool)
        self.counts = np.arange(float(length))
        self.log_base = templates[0].log_base_measure(self.counts)

    def _placed(self, rates: Floats, **fields: Any) -> Self:
        column = rates[:, None]
        return self._tabulated(
            xlogy(self.counts, column) + (self.log_base - column), rates=rates, **fields
        )

    def holding(self, models: Sequence[Any]) -> Self:
        return self._placed(np.array([model.rate for model in models]))

    def started(self, rows: Rows, weights: Floats, draw: Draw) -> Self:
        own, everyone = self.expect(rows, weights), self.expect(rows, rows.weights[None])
        totals = own.sum(axis=1, keepdims=True)
        own = own + everyone * np.where(totals > 0, leak(draw) * totals / rows.n, 1.0)
        return self._placed(own @ self.counts / own.sum(axis=1))

    def models(self) -> list[Any]:
        return [t.fill(rate=rate) for t, rate in zip(self.templates, self.rates, strict=True)]

    def updated(self, stats: Any, damping: float) -> Self:
        totals = stats.sum(axis=1)
        empty = totals <= self.negligible
        return self._placed(np.where(empty, self.rates, stats @ self.counts / totals), empty=empty)

    def vector(self) -> Floats:
        return NON_NEGATIVE.coordinate(self.rates)

    def at(self, vector: Floats) -> Self:
        return self._placed(NON_NEGATIVE.from_coordinate(vector))

    def relaxed(self) -> Self:
        return self.holding([self.templates[0]._smoothed(m, 1000.0) for m in self.models()])

    def features(self, rows: Rows) -> Floats:
        return self.templates[0]._features(rows)
