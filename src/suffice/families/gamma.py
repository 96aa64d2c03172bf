import math
from collections.abc import Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.special import gammainc, gammaincc, gammainccinv, gammaincinv

from suffice.core.domains import POSITIVE, SCALE
from suffice.core.information import Covariance
from suffice.core.model import parameter
from suffice.core.special import digamma_gap, log_poisson, trigamma_gap
from suffice.core.statistics import LogMoments, Moments, Score
from suffice.core.types import Floats
from suffice.data.support import POSITIVE_REALS
from suffice.families.continuous import Continuous
from suffice.families.scalar import ITERATIVE


class Gamma(Continuous):
    """The wait for `shape` events, each of which takes `scale` on average."""

    shape: float = parameter(POSITIVE)
    scale: float = parameter(SCALE)
    support = POSITIVE_REALS
    _statistic = LogMoments
    _tail_cost = ITERATIVE

    @property
    def _edge_power(self) -> float:
        return self.shape - 1

    def _logpdf(self, x: Any) -> Any:
        return log_poisson(self.shape, x / self.scale) + (math.log(self.shape) - np.log(x))

    def _cdf(self, x: Floats) -> Floats:
        return gammainc(self.shape, x / self.scale)

    def _sf(self, x: Floats) -> Floats:
        return gammaincc(self.shape, x / self.scale)

    def _quantile(self, p: Floats) -> Floats:
        return self.scale * gammaincinv(self.shape, p)

    def _upper_quantile(self, q: Floats) -> Floats:
        return self.scale * gammainccinv(self.shape, q)

    def _sample(self, rng: np.random.Generator, n: int) -> Floats:
        # Underflow must not put a draw at 0, where no fit would accept it.
        draws = rng.standard_gamma(self.shape, n) * self.scale
        return np.maximum(draws, np.finfo(float).tiny, out=draws)

    def _moments(self) -> tuple[float, ...]:
        mean = self.shape * self.scale
        return mean, mean * self.scale, 2 / math.sqrt(self.shape)

    def _to_scipy(self, stats: Any) -> Any:
        return stats.gamma(self.shape, scale=self.scale)

    def _mean_loglik(self, stats: LogMoments) -> float:
        return self._logpdf(stats.mean) - (self.shape - 1) * stats.spread

    def _assess(self, stats: LogMoments, blanks: Sequence[str]) -> tuple[float, Covariance]:
        return stats.n * self._mean_loglik(stats), partial(self._covariance_at, stats, blanks)

    def _covariance_at(self, stats: LogMoments, blanks: Sequence[str]) -> Floats:
        return self._covariance(self._score(stats), blanks)

    def _score(self, stats: LogMoments) -> Score:
        a, ratio = self.shape, stats.mean / self.scale / self.shape
        by_shape = a * (np.log(ratio) - stats.spread + digamma_gap(a))
        hessian = [[by_shape - a - a * a * trigamma_gap(a), -a], [-a, -a * ratio]]
        return Score.of(stats.n, self._mean_loglik(stats), [by_shape, a * (ratio - 1)], hessian)

    def _information(self) -> Floats:
        return np.full((2, 2), self.shape) + np.diag([0.5, 0.0])

    def _starts(self, stats: LogMoments) -> list[Self]:
        if self.blanks == ("shape",):
            return [self.fill(shape=stats.mean / self.scale * math.exp(-stats.spread) + 0.5)]
        return list(super()._starts(stats))

    def _with_moments(self, sample: Moments) -> Self | None:
        if len(self.blanks) < 2:
            return None
        scale = sample.var / sample.mean
        return self.fill(shape=sample.mean / scale, scale=scale) if scale else None

    def _estimate(self, stats: LogMoments) -> Self | None:
        if self.blanks == ("shape",):
            return None
        shape = self.shape or _best_shape(stats.spread)
        return self.fill(shape=shape, scale=stats.mean / shape)


def _best_shape(spread: float) -> float:
    """Solve log a − ψ(a) = `spread`, which holds where the mean is the data's."""
    if spread <= 0:
        return math.inf
    # Minka's approximation is within 1.5%, and his steps in 1 / shape each double its digits.
    shape = (3 - spread + math.sqrt((spread - 3) ** 2 + 24 * spread)) / (12 * spread)
    for _ in range(5 if shape < 1e16 else 0):
        step = (digamma_gap(shape) - spread) / (shape * trigamma_gap(shape))
        shape /= 1 - step
        if abs(step) < 1e-8:
            break
    return shape
