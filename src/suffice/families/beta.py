import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import betainc, betaincc, betaincinv

from suffice.core.domains import POSITIVE
from suffice.core.model import parameter
from suffice.core.special import digamma_gap, log_poisson, trigamma_gap
from suffice.core.statistics import LogMoments, Score, Sums
from suffice.core.types import Floats
from suffice.data.support import UNIT_INTERVAL
from suffice.families.continuous import Continuous
from suffice.families.scalar import ITERATIVE


@dataclass
class BetaSums(Sums):
    share: LogMoments
    rest: LogMoments

    @classmethod
    def of(cls, x: Floats, weights: Floats) -> Self:
        return cls(LogMoments.of(x, weights), LogMoments.of(1 - x, weights))

    @property
    def n(self) -> float:
        return self.share.n


class Beta(Continuous):
    """A share between 0 and 1, with mean a / (a + b)."""

    a: float = parameter(POSITIVE)
    b: float = parameter(POSITIVE)
    support = UNIT_INTERVAL
    _statistic = BetaSums
    _tail_cost = ITERATIVE
    _has_units = False

    def _logpdf(self, x: Floats) -> Floats:
        result = self._of_parts(x, 1 - x)
        for end, own, other in (0, self.a, self.b), (1, self.b, self.a):
            result[x == end] = math.log(other) if own == 1 else math.copysign(math.inf, 1 - own)
        return result

    def _of_parts(self, share: Any, rest: Any) -> Any:
        a, b, total = self.a, self.b, self.a + self.b
        constant = math.log(a / total * b) - log_poisson(total, total)
        kernel = log_poisson(a, total * share) + log_poisson(b, total * rest)
        return kernel + constant - np.log(share * rest)

    def _cdf(self, x: Floats) -> Floats:
        return betainc(self.a, self.b, x)

    def _sf(self, x: Floats) -> Floats:
        return betaincc(self.a, self.b, x)

    def _quantile(self, p: Floats) -> Floats:
        return betaincinv(self.a, self.b, p)

    def _sample(self, rng: np.random.Generator, n: int) -> Floats:
        # Rounding must not put a draw on an end, where no fit would accept it.
        return np.clip(rng.beta(self.a, self.b, n), np.finfo(float).tiny, np.nextafter(1.0, 0.0))

    def _moments(self) -> tuple[float, ...]:
        total = self.a + self.b
        mean, rest = self.a / total, self.b / total
        var = mean * rest / (total + 1)
        return mean, var, 2 * (rest - mean) / (total + 2) / np.sqrt(var)

    def _to_scipy(self, stats: Any) -> Any:
        return stats.beta(self.a, self.b)

    def _starts(self, stats: BetaSums) -> list[Self]:
        share, rest = stats.share, stats.rest
        # Each part is nearly gamma, and their spreads weighted by their means add to 1/(2·total).
        spread = share.mean * share.spread + rest.mean * rest.spread
        total = 0.5 / spread if spread > 0 else math.inf
        if self.a or self.b:
            total = self.a / share.mean if self.a else self.b / rest.mean
        return [self.fill(a=total * share.mean, b=total * rest.mean)]

    def _score(self, stats: BetaSums) -> Score:
        a, b, total = self.a, self.b, self.a + self.b
        share, rest = stats.share, stats.rest
        value = self._of_parts(share.mean, rest.mean)
        value -= (a - 1) * share.spread + (b - 1) * rest.spread
        # One offset serves both parts, so that their rounding errors cancel along the ridge.
        offset = share.mean - a / total if a < b else b / total - rest.mean
        common = digamma_gap(total)
        by_a = a * (np.log1p(offset * total / a) - share.spread + digamma_gap(a) - common)
        by_b = b * (np.log1p(-offset * total / b) - rest.spread + digamma_gap(b) - common)
        stiff, bend = a / total * b, trigamma_gap(total)
        cross = stiff + a * b * bend
        hessian = [
            [by_a - stiff - a * a * (trigamma_gap(a) - bend), cross],
            [cross, by_b - stiff - b * b * (trigamma_gap(b) - bend)],
        ]
        return Score.of(stats.n, value, [by_a, by_b], hessian)

    def _information(self) -> Floats:
        stiff = self.a / (self.a + self.b) * self.b
        return np.array([[stiff + 0.25, -stiff], [-stiff, stiff + 0.25]])
