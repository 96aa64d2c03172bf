import math
from typing import Any, Self

import numpy as np

from suffice.core.domains import POSITIVE, SCALE
from suffice.core.model import parameter
from suffice.core.types import Floats
from suffice.families.gamma import Gamma
from suffice.families.scalar import ITERATIVE
from suffice.families.transformed import Transformed

_GAMMA = Gamma()


class InverseGamma(Transformed):
    """The reciprocal of a gamma variable: `scale` / X is gamma with this `shape`."""

    shape: float = parameter(POSITIVE)
    scale: float = parameter(SCALE)

    _tail_cost = ITERATIVE
    _increasing = False

    @property
    def _base(self) -> Gamma:
        return _GAMMA._with(shape=self.shape, scale=self.scale and 1 / self.scale)

    def _from_base(self, base: Gamma) -> Self:
        return self.fill(shape=base.shape, scale=1 / base.scale)

    def _jacobian(self) -> Floats:
        return np.diag([1.0, -1.0])

    def _forward(self, x: Floats) -> Floats:
        return 1 / x

    def _backward(self, y: Floats) -> Floats:
        return 1 / y

    def _log_slope(self, x: Floats, y: Floats) -> Floats:
        return 2 * np.log(y)

    def _moments(self) -> tuple[float, ...]:
        a = self.shape
        mean = self.scale / (a - 1) if a > 1 else math.inf
        var = mean * mean / (a - 2) if a > 2 else math.inf
        return mean, var, 4 * math.sqrt(a - 2) / (a - 3) if a > 3 else math.nan

    def _to_scipy(self, stats: Any) -> Any:
        return stats.invgamma(self.shape, scale=self.scale)
