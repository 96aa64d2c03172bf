import math
from typing import Any, Self

import numpy as np
from scipy.special import betainc, betainccinv, betaincinv

from suffice.core.domains import POSITIVE, SCALE
from suffice.core.model import parameter
from suffice.core.statistics import Moments, Sample
from suffice.core.types import Floats
from suffice.data.support import POSITIVE_REALS
from suffice.families.beta import Beta
from suffice.families.continuous import Continuous
from suffice.families.scalar import ITERATIVE


class BetaPrime(Continuous):
    """`scale` times the ratio of two gammas: a gamma of shape `a` whose scale is uncertain."""

    a: float = parameter(POSITIVE)
    b: float = parameter(POSITIVE)
    scale: float = parameter(SCALE)

    _tail_cost = ITERATIVE
    support = POSITIVE_REALS

    @property
    def _edge_power(self) -> float:
        return self.a - 1

    def _logpdf(self, x: Floats) -> Floats:
        total = x + self.scale
        rest = self.scale / total
        return Beta(self.a, self.b)._of_parts(x / total, rest) + np.log(rest / total)

    def _cdf(self, x: Floats) -> Floats:
        return betainc(self.a, self.b, x / (x + self.scale))

    def _sf(self, x: Floats) -> Floats:
        return betainc(self.b, self.a, self.scale / (x + self.scale))

    def _quantile(self, p: Floats) -> Floats:
        # The smaller part is solved for, since 1 less the larger would have lost its digits.
        above = p > betainc(self.a, self.b, 0.5)
        own, other = np.where(above, self.b, self.a), np.where(above, self.a, self.b)
        part = betaincinv(own, other, np.where(above, 1 - p, p))
        if (tiny := above & (p < 1e-3)).any():
            part[tiny] = betainccinv(self.b, self.a, p[tiny])
        return self.scale * np.where(above, (1 - part) / part, part / (1 - part))

    def _sample(self, rng: np.random.Generator, n: int) -> Floats:
        return self.scale * rng.gamma(self.a, size=n) / rng.gamma(self.b, size=n)

    def _moments(self) -> tuple[float, ...]:
        a, b = self.a, self.b
        mean = self.scale * a / (b - 1) if b > 1 else math.inf
        spread = (a + b - 1) / a / (b - 2) if b > 2 else math.inf
        skewness = (
            2 * (2 * a + b - 1) / (b - 3) / (a + b - 1) * (b - 2) * spread**0.5
            if b > 3
            else math.nan
        )
        return mean, mean * mean * spread, skewness

    def _to_scipy(self, stats: Any) -> Any:
        return stats.betaprime(self.a, self.b, scale=self.scale)

    def _starts(self, stats: Sample) -> list[Self]:
        logs = Moments.of(np.log(stats.values), stats.weights)
        shape = 0.5 + 2 / (logs.var or 1.0)
        a, b = self.a or shape, self.b or shape
        return [self.fill(a=a, b=b, scale=math.exp(logs.mean) * b / a)]
