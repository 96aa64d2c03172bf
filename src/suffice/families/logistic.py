import math
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from scipy.special import expit, log_expit, logit

from suffice.core.domains import LOCATION, SCALE
from suffice.core.model import parameter
from suffice.core.statistics import Sample
from suffice.core.types import Floats
from suffice.data.drawing import open_uniforms
from suffice.families.location_scale import LocationScale


class Logistic(LocationScale):
    """A bell curve with exponential tails, whose cdf is the logistic function."""

    loc: float = parameter(LOCATION)
    scale: float = parameter(SCALE)

    def _terms(self, z: Floats) -> Iterator[Floats]:
        tail = -abs(z)
        yield tail - 2 * np.log1p(np.exp(tail))
        slope = np.tanh(-0.5 * z)
        yield slope
        yield 0.5 * (slope * slope - 1)

    def _cdf(self, x: Floats) -> Floats:
        return expit(self._standardize(x))

    def _sf(self, x: Floats) -> Floats:
        return expit(-self._standardize(x))

    def _logcdf(self, x: Floats) -> Floats:
        return log_expit(self._standardize(x))

    def _logsf(self, x: Floats) -> Floats:
        return log_expit(-self._standardize(x))

    def _quantile(self, p: Floats) -> Floats:
        return self._restore(logit(p))

    def _sample(self, rng: np.random.Generator, n: int) -> Floats:
        # Several times quicker than `logit`, whose care near the median a draw does not need.
        p = open_uniforms(rng, n)
        return self._restore(np.log(p / (1 - p)))

    def _moments(self) -> tuple[float, ...]:
        return self.loc, self.scale * self.scale * math.pi**2 / 3, 0.0

    def _to_scipy(self, stats: Any) -> Any:
        return stats.logistic(self.loc, self.scale)

    def _starts(self, stats: Sample) -> list[Self]:
        return [self._from_moments(stats)]
