import math
from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from suffice.core.domains import LOCATION, SCALE
from suffice.core.dot import dot
from suffice.core.model import parameter
from suffice.core.statistics import Sample, Score
from suffice.core.types import Floats
from suffice.data.medians import around_median
from suffice.data.rows import Rows
from suffice.families.location_scale import LocationScale
from suffice.families.univariate import Threshold


class Laplace(LocationScale):
    """Two exponential tails back to back. Its location is estimated by the median."""

    loc: float = parameter(LOCATION)
    scale: float = parameter(SCALE)

    def _terms(self, z: Floats) -> Iterator[Floats]:
        yield -abs(z) - math.log(2)

    def _logcdf(self, x: Floats) -> Floats:
        return _log_tail(self._standardize(x))

    def _logsf(self, x: Floats) -> Floats:
        return _log_tail(-self._standardize(x))

    def _quantile(self, p: Floats) -> Floats:
        return self._restore(np.copysign(np.log(2 * np.minimum(p, 1 - p)), p - 0.5))

    def _moments(self) -> tuple[float, ...]:
        return self.loc, 2 * self.scale * self.scale, 0.0

    def _to_scipy(self, stats: Any) -> Any:
        return stats.laplace(self.loc, self.scale)

    @property
    def _multipass(self) -> bool:
        return False

    def _statistic_of(self, rows: Rows) -> Sample:
        rows = rows if rows.glimpse is rows else around_median(rows, self.loc)
        return Sample(rows.values, rows.weights)

    def _estimate(self, stats: Sample) -> Self:
        loc = float(stats.quantiles(0.5)) if self.loc is None else self.loc
        return self.fill(loc=loc, scale=dot(abs(stats.values - loc), stats.weights) / stats.n)

    def _score(self, stats: Sample) -> Score:
        z = self._standardize(stats.values)
        side = dot(np.sign(z), stats.weights)
        distance = dot(np.abs(z, out=z), stats.weights)
        value = -distance - stats.n * math.log(2 * self.scale)
        # All the curvature in the location sits in the kink, so its expected value stands in.
        hessian = np.diag([-stats.n, -distance])
        return Score(stats.n, value, np.array([side, distance - stats.n]), hessian)

    def _thresholds(self, rows: Rows) -> list[Threshold]:
        low, high = rows.extent
        return [Threshold("loc", high + 30 * (high - low + (self.scale or 0.0)), -1)]


def _log_tail(z: Floats) -> Floats:
    return np.where(z < 0, z - math.log(2), np.log1p(-0.5 * np.exp(-z)))
