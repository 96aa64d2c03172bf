import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from suffice.core.domains import POSITIVE, SCALE
from suffice.core.model import parameter
from suffice.core.statistics import Extent, Moments, Score, Sums
from suffice.core.types import Floats
from suffice.data.rows import Rows
from suffice.data.support import POSITIVE_REALS, Support
from suffice.families.continuous import Continuous
from suffice.families.uniform import AT_AN_EXTREME
from suffice.families.univariate import Threshold, cdf_from_logsf


@dataclass
class ParetoSums(Sums):
    extent: Extent
    logs: Moments

    @classmethod
    def of(cls, x: Floats, weights: Floats) -> Self:
        return cls(Extent.of(x, weights), Moments.of(np.log(x), weights))

    @property
    def n(self) -> float:
        return self.logs.n


class Pareto(Continuous):
    """A power-law tail that starts at `scale`: P(X > x) = (scale / x) ^ `shape`."""

    shape: float = parameter(POSITIVE)
    scale: float = parameter(SCALE)
    support = POSITIVE_REALS
    _statistic = ParetoSums

    @property
    def _support(self) -> Support:
        if self.scale is None:
            return self.support
        return Support(f"numbers from its scale, {self.scale:g}, up", self.scale, closed=True)

    @property
    def _edge_power(self) -> float:
        return 0.0

    def _logpdf(self, x: Floats) -> Floats:
        return math.log(self.shape / self.scale) - (self.shape + 1) * np.log(x / self.scale)

    def _logsf(self, x: Floats) -> Floats:
        return -self.shape * np.log(x / self.scale)

    _cdf = cdf_from_logsf

    def _quantile(self, p: Floats) -> Floats:
        return self.scale * np.exp(-np.log1p(-p) / self.shape)

    def _moments(self) -> tuple[float, ...]:
        a = self.shape
        mean = self.scale * a / (a - 1) if a > 1 else math.inf
        var = mean * mean / a / (a - 2) if a > 2 else math.inf
        return mean, var, 2 * (1 + a) / (a - 3) * math.sqrt(1 - 2 / a) if a > 3 else math.nan

    def _to_scipy(self, stats: Any) -> Any:
        return stats.pareto(self.shape, scale=self.scale)

    def _estimate(self, stats: ParetoSums) -> Self:
        scale = self.scale or stats.extent.low
        excess = stats.logs.mean - math.log(scale)
        return self.fill(shape=1 / excess if excess > 0 else math.inf, scale=scale)

    def _score(self, stats: ParetoSums) -> Score:
        a, excess = self.shape, stats.logs.mean - math.log(self.scale)
        value = math.log(a) - a * excess - stats.logs.mean
        value = value if self.scale <= stats.extent.low else -math.inf
        return Score.of(stats.n, value, [1 - a * excess, a], [[-a * excess, a], [a, 0.0]])

    def _thresholds(self, rows: Rows) -> list[Threshold]:
        return [Threshold("scale", rows.least_upper, -1)]

    def _irregular(self, blanks: Sequence[str]) -> dict[str, str]:
        return {"scale": AT_AN_EXTREME} if "scale" in blanks else {}
