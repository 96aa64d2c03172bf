import math
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from scipy.special import gammaln, zeta

from suffice.core.domains import LOCATION, REAL, SCALE
from suffice.core.model import parameter
from suffice.core.special import log1mexp
from suffice.core.statistics import Sample
from suffice.core.types import Floats
from suffice.families.extremes import BoundedTail, extreme_terms, reduced, unreduced
from suffice.families.gumbel import Gumbel
from suffice.families.location_scale import LocationScale
from suffice.families.transformed import moments_from_logs


class GEV(BoundedTail, LocationScale):
    """The generalised extreme value distribution: the limit of the largest of many values.

    A positive `shape` is a heavy upper tail, and a negative one a bounded tail. SciPy's `c` is
    its negative.
    """

    loc: float = parameter(LOCATION)
    scale: float = parameter(SCALE)
    shape: float = parameter(REAL)

    @property
    def _bounds(self) -> tuple[float, float]:
        end = self.loc - self.scale / self.shape if self.shape else -math.inf
        return (end, math.inf) if self.shape >= 0 else (-math.inf, end)

    def _terms(self, z: Floats) -> Iterator[Floats]:
        return extreme_terms(z, self.shape, maxima=True)

    def _logcdf(self, x: Floats) -> Floats:
        return -np.exp(-reduced(self._standardize(x), self.shape))

    def _logsf(self, x: Floats) -> Floats:
        return log1mexp(self._logcdf(x))

    def _quantile(self, p: Floats) -> Floats:
        return self._restore(unreduced(-np.log(-np.log(p)), self.shape))

    def _moments(self) -> tuple[float, ...]:
        if abs(self.shape) < 1e-12:
            return Gumbel(self.loc, self.scale)._moments()
        mean, var, skewness = power_moments(self.shape)
        unit = self.scale / self.shape
        return self.loc + unit * mean, unit * unit * var, math.copysign(1, self.shape) * skewness

    def _to_scipy(self, stats: Any) -> Any:
        return stats.genextreme(-self.shape, self.loc, self.scale)

    def _starts(self, stats: Sample) -> Iterator[Self]:
        # At these three probabilities the reduced variable is evenly spaced, so the ratio of the
        # gaps between their quantiles gives the shape, however heavy the tail.
        low, middle, high = stats.quantiles([2**-3, 2**-1, 2 ** (-1 / 3)]).tolist()
        regular = low < middle < high
        guess = math.log((high - middle) / (middle - low), 3) if regular else 0.0
        ends = stats.values.min(), stats.values.max()
        for shape in (max(guess, -0.4), 0.0, -0.5, 0.5) if self.shape is None else (self.shape,):
            first, median, last = GEV(0, 1, shape)._quantile(np.array([0.125, 0.5, 0.7937]))
            scale = self.scale or (high - low or ends[1] - ends[0]) / (last - first)
            start = self.fill(loc=middle - scale * median, scale=scale, shape=shape)
            yield self._covering(start, *ends)

    def _covering(self, start: Self, low: float, high: float) -> Self:
        """Change a blank until every value lies well inside the range of `start`."""
        for _ in range(200):
            z = start._standardize(np.array([low, high]))
            lowest = reduced(z[:1], start.shape)[0]
            if (start.shape * z > -0.999).all() and lowest > -4:
                break
            if self.shape is None and abs(start.shape) > 0.01:
                start = start._with(shape=start.shape * 0.8)
            elif self.scale is None:
                start = start._with(scale=start.scale * 1.5)
            elif self.loc is None:
                beyond = start.shape * z[1] <= -0.999
                loc = high + 0.9 * start.scale / start.shape if beyond else low
                return start._with(loc=float(loc))
            else:
                break
        return start


def power_moments(power: float) -> tuple[float, ...]:
    """The mean less 1, the variance and the skewness of E^−power, for a standard exponential E."""
    if abs(power) >= 0.05:
        logs = [gammaln(1 - k * power) if k * power < 1 else math.inf for k in (1, 2, 3)]
        return np.expm1(logs[0]), *moments_from_logs(1.0, *logs)[1:]
    # The series of log Γ(1 − t) lets the leading terms, which would cancel, be left out.
    k = np.arange(2.0, 24.0)
    terms = zeta(k) / k * power**k
    first = np.euler_gamma * power + terms.sum()
    spread = np.expm1(terms.dot(2**k - 2))
    excess = np.expm1(terms.dot(3**k - 3 * 2**k + 3))
    third = (1 + spread) ** 3 * excess + spread * spread * (3 + spread)
    return np.expm1(first), np.exp(2 * first) * spread, third / spread**1.5
