from typing import Any

import numpy as np

from suffice.core.types import Floats
from suffice.families.gev import power_moments
from suffice.families.gumbel import Gumbel
from suffice.families.log_location_scale import LogLocationScale


class Weibull(LogLocationScale):
    """A lifetime whose hazard rises (`shape` above 1) or falls as a power of age."""

    _form = Gumbel()
    _increasing = False

    def _forward(self, x: Floats) -> Floats:
        return -np.log(x)

    def _backward(self, y: Floats) -> Floats:
        return np.exp(-y)

    def _log_slope(self, x: Floats, y: Floats) -> Floats:
        return y

    def _moments(self) -> tuple[float, ...]:
        excess, var, skewness = power_moments(-1 / self.shape)
        return self.scale * (1 + excess), self.scale * self.scale * var, skewness

    def _to_scipy(self, stats: Any) -> Any:
        return stats.weibull_min(self.shape, scale=self.scale)
