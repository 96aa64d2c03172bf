import math
from typing import Any, Self

import numpy as np

from suffice.core.domains import SCALE
from suffice.core.dot import dot
from suffice.core.model import parameter
from suffice.core.statistics import Moments, Score
from suffice.core.types import Floats
from suffice.data.rows import Rows
from suffice.data.support import NON_NEGATIVE_REALS
from suffice.families.continuous import Continuous
from suffice.families.univariate import cdf_from_logsf


class Exponential(Continuous):
    """The wait for an event that comes at a constant `rate`."""

    rate: float = parameter(SCALE)
    support = NON_NEGATIVE_REALS
    _statistic = Moments

    @property
    def _edge_power(self) -> float:
        return 0.0

    def _logpdf(self, x: Floats) -> Floats:
        return math.log(self.rate) - self.rate * x

    _cdf = cdf_from_logsf

    def _logsf(self, x: Floats) -> Floats:
        return -self.rate * x

    def _quantile(self, p: Floats) -> Floats:
        return -np.log1p(-p) / self.rate

    def _sample(self, rng: np.random.Generator, n: int) -> Floats:
        return rng.standard_exponential(n) * (1 / self.rate)

    def _moments(self) -> tuple[float, ...]:
        return 1 / self.rate, 1 / self.rate / self.rate, 2.0

    def _to_scipy(self, stats: Any) -> Any:
        return stats.expon(scale=1 / self.rate)

    def _statistic_of(self, rows: Rows) -> Moments:
        return Moments(rows.n, rows.summarize(dot) / rows.n, math.nan)

    def _estimate(self, stats: Moments) -> Self:
        return self.fill(rate=1 / stats.mean if stats.mean else math.inf)

    def _score(self, stats: Moments) -> Score:
        z = self.rate * stats.mean
        return Score.of(stats.n, math.log(self.rate) - z, [1 - z], [[-z]])
