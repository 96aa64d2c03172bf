import math
from typing import Any

from suffice.core.types import Floats
from suffice.families.log_location_scale import LogLocationScale
from suffice.families.logistic import Logistic
from suffice.families.transformed import moments_from_logs


class LogLogistic(LogLocationScale):
    """A lifetime with median `scale` and a tail that falls as the power `shape`."""

    _form = Logistic()

    def _quantile(self, p: Floats) -> Floats:
        return self.scale * (p / (1 - p)) ** (1 / self.shape)

    def _moments(self) -> tuple[float, ...]:
        return moments_from_logs(self.scale, *[_log_moment(k / self.shape) for k in (1, 2, 3)])

    def _to_scipy(self, stats: Any) -> Any:
        return stats.fisk(self.shape, scale=self.scale)


def _log_moment(order: float) -> float:
    angle = math.pi * order
    if angle < 0.01:
        return angle**2 / 6 + angle**4 / 180 + angle**6 / 2835
    return math.log(angle / math.sin(angle)) if order < 1 else math.inf
