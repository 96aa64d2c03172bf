import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from suffice.core.domains import LOCATION
from suffice.core.errors import ModelError
from suffice.core.model import parameter
from suffice.core.statistics import Extent, Score
from suffice.core.types import Floats
from suffice.data.rows import Rows
from suffice.data.support import Support
from suffice.families.continuous import Continuous
from suffice.families.univariate import Threshold

AT_AN_EXTREME = "it bounds the values, and for a bound the usual theory does not hold"


class Uniform(Continuous):
    """Every value from `low` to `high` is equally likely."""

    low: float = parameter(LOCATION)
    high: float = parameter(LOCATION)
    _statistic = Extent

    def _check(self) -> None:
        if not self.blanks and self.low >= self.high:
            raise ModelError(f"Uniform's low ({self.low:g}) must be below high ({self.high:g}).")

    @property
    def _support(self) -> Support:
        low = -math.inf if self.low is None else self.low
        high = math.inf if self.high is None else self.high
        return Support(f"numbers from {low:g} to {high:g}", low, high, closed=True)

    @property
    def _bounds(self) -> tuple[float, float]:
        return self.low, self.high

    @property
    def _spread(self) -> float:
        return self.high - self.low

    def _logpdf(self, x: Floats) -> Floats:
        return np.full(len(x), -np.log(self._spread))

    def _cdf(self, x: Floats) -> Floats:
        return (x - self.low) / self._spread

    def _sf(self, x: Floats) -> Floats:
        return (self.high - x) / self._spread

    def _quantile(self, p: Floats) -> Floats:
        return self.low + p * self._spread

    def _moments(self) -> tuple[float, ...]:
        width = self._spread if self.low < self.high else math.nan
        return self.low + width / 2, width * width / 12, 0.0

    def _to_scipy(self, stats: Any) -> Any:
        return stats.uniform(self.low, self._spread)

    def _statistic_of(self, rows: Rows) -> Extent:
        return Extent(rows.n, *rows.extent)

    def _estimate(self, stats: Extent) -> Self:
        return self.fill(low=stats.low, high=stats.high)

    def _score(self, stats: Extent) -> Score:
        covered = self.low <= stats.low and stats.high <= self.high
        value = -math.log(self._spread) if covered else -math.inf
        return Score.of(stats.n, value, [1.0, -1.0], [[1.0, -1.0], [-1.0, 1.0]])

    def _thresholds(self, rows: Rows) -> list[Threshold]:
        return [Threshold("low", rows.least_upper, -1), Threshold("high", rows.greatest_lower, 1)]

    def _irregular(self, blanks: Sequence[str]) -> dict[str, str]:
        return dict.fromkeys(blanks, AT_AN_EXTREME)
