"""The length of a normal vector: Rayleigh in two dimensions, Maxwell in three."""

import math
from typing import Any, ClassVar, Self

import numpy as np

from suffice.core.domains import SCALE
from suffice.core.dot import dot_of_logs, dot_of_squares, total
from suffice.core.model import parameter
from suffice.core.statistics import LogMoments
from suffice.core.types import Floats
from suffice.families.gamma import Gamma
from suffice.families.scalar import ITERATIVE
from suffice.families.transformed import Mapped, Transformed, moments_from_logs
from suffice.families.univariate import cdf_from_logsf

_GAMMA = Gamma()


class _Chi(Transformed):
    scale: float = parameter(SCALE)
    _dimensions: ClassVar[int]

    @property
    def _edge_power(self) -> float:
        return self._dimensions - 1

    @property
    def _base(self) -> Gamma:
        scale = self.scale and 2 * self.scale * self.scale
        return _GAMMA._with(shape=self._dimensions / 2, scale=scale)

    def _from_base(self, base: Gamma) -> Self:
        return self.fill(scale=math.sqrt(base.scale / 2))

    def _jacobian(self) -> Floats:
        return np.array([[0.0], [2.0]])

    def _forward(self, x: Floats) -> Floats:
        return x * x

    def _backward(self, y: Floats) -> Floats:
        return np.sqrt(y)

    def _log_slope(self, x: Floats, y: Floats) -> Floats:
        return np.log(2 * x)

    def _summarize(self, x: Floats, weights: Floats) -> Mapped:
        # With the shape held, raw sums lose no digit that matters, and need no array of squares.
        if not (n := total(weights)):
            return super()._summarize(x, weights)
        square, mean_log = dot_of_squares(x, weights) / n, dot_of_logs(x, weights) / n
        spread = float(np.log(square)) - 2 * mean_log
        return Mapped(LogMoments(n, square, max(spread, 0.0)), n * (math.log(2) + mean_log))

    def _moments(self) -> tuple[float, ...]:
        half = self._dimensions / 2
        logs = [math.lgamma(half + k / 2) - math.lgamma(half) for k in (1, 2, 3)]
        return moments_from_logs(math.sqrt(2) * self.scale, *logs)


class Rayleigh(_Chi):
    """The length of a vector of two independent normals with sd `scale`, such as a wind speed."""

    _dimensions = 2

    def _logsf(self, x: Floats) -> Floats:
        return -0.5 * (x / self.scale) ** 2

    _cdf = cdf_from_logsf

    def _sf(self, x: Floats) -> Floats:
        return np.exp(self._logsf(x))

    def _quantile(self, p: Floats) -> Floats:
        return self.scale * np.sqrt(-2 * np.log1p(-p))

    def _to_scipy(self, stats: Any) -> Any:
        return stats.rayleigh(scale=self.scale)


class Maxwell(_Chi):
    """The length of a vector of three independent normals with sd `scale`: a molecule's speed."""

    _dimensions = 3
    _tail_cost = ITERATIVE

    def _to_scipy(self, stats: Any) -> Any:
        return stats.maxwell(scale=self.scale)
