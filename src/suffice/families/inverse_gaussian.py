import math
from typing import Any, Self

import numpy as np
from scipy.special import erfcx, log_ndtr, ndtri

from suffice.core.domains import POSITIVE, SCALE
from suffice.core.dot import dot_of_logs
from suffice.core.model import parameter
from suffice.core.special import LOG_2PI, log1mexp
from suffice.core.statistics import ReciprocalMoments, Score
from suffice.core.types import Floats
from suffice.data.support import POSITIVE_REALS
from suffice.families.continuous import Continuous
from suffice.families.quantiles import by_newton, extremes
from suffice.families.transformed import Mapped


class InverseGaussian(Continuous):
    """The time that a random walk with drift takes to reach a barrier."""

    mean: float = parameter(SCALE)
    shape: float = parameter(POSITIVE)
    support = POSITIVE_REALS
    _statistic = ReciprocalMoments
    _tail_cost = 8

    def _logpdf(self, x: Floats) -> Floats:
        divergence = ReciprocalMoments.divergence(x, self.mean)
        return (math.log(self.shape) - LOG_2PI - 3 * np.log(x) - self.shape * divergence) / 2

    def _tail_terms(self, x: Floats) -> tuple[Floats, Floats]:
        """z and log r, where the cdf is Φ(z) + r. Scaling erfc keeps exp(2·shape/mean) out."""
        root = np.sqrt(self.shape / x) / self.mean
        z = root * (x - self.mean)
        return z, np.log(erfcx(root * (x + self.mean) / math.sqrt(2)) / 2) - z * z / 2

    def _logcdf(self, x: Floats) -> Floats:
        z, reflected = self._tail_terms(x)
        return np.fmin(np.logaddexp(log_ndtr(z), reflected), 0.0)

    def _logsf(self, x: Floats) -> Floats:
        z, reflected = self._tail_terms(x)
        direct = log_ndtr(-z)
        return direct + log1mexp(np.fmin(reflected - direct, 0.0))

    def _quantile(self, p: Floats) -> Floats:
        # The cdf lies between Φ(z) and twice that.
        half = ndtri(extremes(p) * [0.5, 1.0]) * (self.mean**0.5 / self.shape**0.5 / 2)
        low, high = np.exp(math.log(self.mean) + 2 * np.arcsinh(half) + [-1e-12, 1e-12])
        return by_newton(self, p, low, high, self.pdf)

    def _sample(self, rng: np.random.Generator, n: int) -> Floats:
        # Michael, Schucany and Haas's method, by the larger root, which does not cancel.
        y = rng.standard_normal(n) ** 2 * (self.mean / self.shape / 2)
        root = 1 + y + np.sqrt(y * (y + 2))
        return self.mean * np.where(rng.random(n) * (1 + root) < 1, root, 1 / root)

    def _moments(self) -> tuple[float, ...]:
        ratio = self.mean / self.shape
        return self.mean, self.mean * self.mean * ratio, 3 * math.sqrt(ratio)

    def _to_scipy(self, stats: Any) -> Any:
        return stats.invgauss(self.mean / self.shape, scale=self.shape)

    def _summarize(self, x: Floats, weights: Floats) -> Mapped:
        return Mapped(ReciprocalMoments.of(x, weights), -1.5 * dot_of_logs(x, weights))

    def _estimate(self, stats: Mapped) -> Self:
        mean = self.mean or stats.transformed.mean
        spread = stats.transformed.about(mean)
        return self.fill(mean=mean, shape=1 / spread if spread else math.inf)

    def _score(self, stats: Mapped) -> Score:
        half = self.shape * stats.transformed.about(self.mean) / 2
        ratio, precision = stats.transformed.mean / self.mean, self.shape / self.mean
        value = (math.log(self.shape) - LOG_2PI) / 2 - half + stats.log_slope / stats.n
        by_mean = precision * (ratio - 1)
        hessian = [[precision * (1 - 2 * ratio), by_mean], [by_mean, -half]]
        return Score.of(stats.n, value, [by_mean, 0.5 - half], hessian)

    def _information(self) -> Floats:
        return np.diag([self.shape / self.mean, 0.5])
