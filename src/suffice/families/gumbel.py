import math
from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from suffice.core.domains import LOCATION, SCALE
from suffice.core.dot import dot
from suffice.core.model import parameter
from suffice.core.special import log1mexp
from suffice.core.statistics import Sample
from suffice.core.types import Floats
from suffice.families.location_scale import LocationScale

_SKEWNESS = 1.1395470994046486  # 12·√6·ζ(3)/π³


class Gumbel(LocationScale):
    """The largest of many values with light tails, such as a year's highest flood."""

    loc: float = parameter(LOCATION)
    scale: float = parameter(SCALE)

    def _terms(self, z: Floats) -> Iterator[Floats]:
        hazard = np.exp(-z)
        curvature = -hazard
        yield curvature - z
        yield hazard - 1
        yield curvature

    def _logcdf(self, x: Floats) -> Floats:
        return -np.exp(-self._standardize(x))

    def _sf(self, x: Floats) -> Floats:
        return -np.expm1(self._logcdf(x))

    def _logsf(self, x: Floats) -> Floats:
        z = self._standardize(x)
        return np.where(z > 40, -z, log1mexp(-np.exp(-z)))

    def _quantile(self, p: Floats) -> Floats:
        return self._restore(-np.log(-np.log(p)))

    def _upper_quantile(self, q: Floats) -> Floats:
        return self._restore(-np.log(-np.log1p(-q)))

    def _moments(self) -> tuple[float, ...]:
        mean = self.loc + self.scale * np.euler_gamma
        return mean, self.scale * self.scale * math.pi**2 / 6, _SKEWNESS

    def _to_scipy(self, stats: Any) -> Any:
        return stats.gumbel_r(self.loc, self.scale)

    def _starts(self, stats: Sample) -> list[Self]:
        start = self._from_moments(stats)
        lowest = float(stats.values.min())
        if self.loc is not None:
            # No value may start so far down the steep side that its term overflows.
            return [self.fill(scale=max(start.scale, (self.loc - lowest) / 10))]
        # Given the scale, the best location has a formula.
        hazard = dot(np.exp((lowest - stats.values) / start.scale), stats.weights)
        return [start._with(loc=lowest - start.scale * math.log(hazard / stats.n))]
