import math
from typing import Any, Self

import numpy as np

from suffice.core.domains import LOCATION, POSITIVE
from suffice.core.model import parameter
from suffice.core.special import LOG_2PI
from suffice.core.statistics import Moments
from suffice.core.types import Floats
from suffice.families.normal import Normal
from suffice.families.transformed import Mapped, Transformed

_NORMAL = Normal()


class LogNormal(Transformed):
    """A product of many small effects: log X is normal with mean `mu` and sd `sigma`."""

    mu: float = parameter(LOCATION)
    sigma: float = parameter(POSITIVE)

    @property
    def _spread(self) -> float:
        return self.sigma

    @property
    def _base(self) -> Normal:
        return _NORMAL._with(mean=self.mu, sd=self.sigma)

    def _from_base(self, base: Normal) -> Self:
        return self.fill(mu=base.mean, sigma=base.sd)

    def _jacobian(self) -> Floats:
        return np.eye(2)

    def _summarize(self, x: Floats, weights: Floats) -> Mapped:
        logs = Moments.of(np.log(x), weights)
        return Mapped(logs, -logs.n * logs.mean)

    @staticmethod
    def _greatest_loglik(stats: Mapped) -> float:
        """With both parameters at their estimates; NaN if they have none."""
        var = stats.transformed.var
        return (
            stats.log_slope - stats.n / 2 * (math.log(var) + LOG_2PI + 1) if var > 0 else math.nan
        )

    def _moments(self) -> tuple[float, ...]:
        mean, spread = np.exp(self.mu + self.sigma**2 / 2), np.expm1(self.sigma**2)
        return mean, mean * mean * spread, (spread + 3) * np.sqrt(spread)

    def _to_scipy(self, stats: Any) -> Any:
        return stats.lognorm(self.sigma, scale=np.exp(self.mu))
