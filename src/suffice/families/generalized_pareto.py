import math
from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from suffice.core.domains import REAL, SCALE
from suffice.core.model import parameter
from suffice.core.special import log1mexp
from suffice.core.statistics import Sample, Score
from suffice.core.types import Floats
from suffice.data.support import NON_NEGATIVE_REALS
from suffice.families.continuous import Continuous
from suffice.families.extremes import BoundedTail, extreme_terms, reduced, unreduced
from suffice.families.location_scale import location_scale_score

#: From the order (loc, scale, shape) of the derivatives to the order of the parameters.
_WITHOUT_LOCATION = np.array([[0.0, 0.0], [0.0, 1.0], [1.0, 0.0]])


class GeneralizedPareto(BoundedTail, Continuous):
    """The excess over a high threshold. A positive `shape` is a heavy tail; 0 is exponential."""

    shape: float = parameter(REAL)
    scale: float = parameter(SCALE)
    support = NON_NEGATIVE_REALS

    @property
    def _bounds(self) -> tuple[float, float]:
        return 0.0, -self.scale / self.shape if self.shape < 0 else math.inf

    @property
    def _edge_power(self) -> float:
        return 0.0

    def _logpdf(self, x: Floats) -> Floats:
        return next(extreme_terms(x / self.scale, self.shape, maxima=False)) - math.log(self.scale)

    def _logsf(self, x: Floats) -> Floats:
        return -reduced(x / self.scale, self.shape)

    def _logcdf(self, x: Floats) -> Floats:
        return log1mexp(self._logsf(x))

    def _quantile(self, p: Floats) -> Floats:
        return self.scale * unreduced(-np.log1p(-p), self.shape)

    def _moments(self) -> tuple[float, ...]:
        shape = self.shape
        mean = self.scale / (1 - shape) if shape < 1 else math.inf
        if shape >= 1 / 2:
            return mean, math.inf, math.nan
        skewness = 2 * (1 + shape) * math.sqrt(1 - 2 * shape) / np.float64(max(1 - 3 * shape, 0))
        return mean, mean * mean / (1 - 2 * shape), skewness

    def _to_scipy(self, stats: Any) -> Any:
        return stats.genpareto(self.shape, scale=self.scale)

    def _score(self, stats: Sample) -> Score:
        z = stats.values / self.scale
        terms = list(extreme_terms(z, self.shape, maxima=False))
        score = location_scale_score(z, stats.weights, stats.n, self.scale, terms)
        return score.through(_WITHOUT_LOCATION)

    def _starts(self, stats: Sample) -> Iterator[Self]:
        # Pickands' estimate from two quantiles exists however heavy the tail is.
        median, third = stats.quantiles([0.5, 0.75]).tolist()
        guess = math.log2(third / median - 1) if 0 < median < third else 0.0
        largest = stats.values.max()
        for shape in (max(guess, -0.4), 0.0, -0.5, 1.0) if self.shape is None else (self.shape,):
            scale = (median or stats.mean) / unreduced(np.log(2.0), shape)
            scale = self.scale or max(scale, -1.05 * shape * largest)
            yield self.fill(scale=scale, shape=max(shape, -0.95 * scale / largest))
