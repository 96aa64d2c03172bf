import math
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from scipy.special import betainc, betaincc

from suffice.core.domains import NON_NEGATIVE, POSITIVE_OR_INFINITE
from suffice.core.dot import dot
from suffice.core.errors import FitError
from suffice.core.model import parameter
from suffice.core.special import digamma_gap, log_gap, log_poisson, trigamma_gap
from suffice.core.statistics import Score, Tally
from suffice.core.types import Floats
from suffice.families.discrete import Discrete
from suffice.families.poisson import Poisson, log_poisson_mass
from suffice.families.student_t import toward_infinity


class NegativeBinomial(Discrete):
    """Counts with variance mean + mean² / size. It becomes the Poisson as `size` goes to inf."""

    mean: float = parameter(NON_NEGATIVE)
    size: float = parameter(POSITIVE_OR_INFINITE)

    @property
    def _limit(self) -> Poisson | None:
        return Poisson(self.mean) if self.size == math.inf else None

    def _logpdf(self, x: Floats) -> Floats:
        if self._limit:
            return self._limit._logpdf(x)
        trials = x + self.size
        ratio = trials / (self.mean + self.size)
        parts = log_poisson(self.size, ratio * self.size) + log_poisson_mass(x, ratio * self.mean)
        return parts - log_poisson(trials, trials) - np.log1p(x / self.size)

    def _cdf(self, x: Floats) -> Floats:
        return self._limit._cdf(x) if self._limit else self._beta_tail(x, betainc, betaincc)

    def _sf(self, x: Floats) -> Floats:
        return self._limit._sf(x) if self._limit else self._beta_tail(x, betaincc, betainc)

    def _beta_tail(self, x: Floats, direct: Any, mirrored: Any) -> Floats:
        """Whichever form has the smaller argument, since that one holds its digits."""
        total = self.mean + self.size
        if self.size < self.mean:
            return direct(self.size, x + 1, self.size / total)
        return mirrored(x + 1, self.size, self.mean / total)

    def _sample(self, rng: np.random.Generator, n: int) -> Any:
        if self._limit:
            return self._limit._sample(rng, n)
        return rng.poisson(rng.gamma(self.size, self.mean / self.size, n))

    def _moments(self) -> tuple[float, ...]:
        excess = self.mean / self.size
        var = self.mean * (1 + excess)
        return self.mean, var, (1 + 2 * excess) / np.sqrt(var)

    def _to_scipy(self, stats: Any) -> Any:
        if self._limit:
            return self._limit._to_scipy(stats)
        return stats.nbinom(self.size, self.size / (self.size + self.mean))

    def _estimate(self, stats: Tally) -> Self | None:
        return None if self.size is None else self.fill(mean=stats.mean)

    def _starts(self, stats: Tally) -> list[Self]:
        mean = stats.mean if self.mean is None else self.mean
        if self.size is None and 0 in (mean, stats.mean):
            raise FitError("Every count is 0, so NegativeBinomial's size is not identified.")
        excess = max(stats.moments.about(mean) - mean, 0.02 * min(mean, mean * mean))
        return [self.fill(mean=mean, size=self.size or mean * mean / excess)]

    def _score(self, stats: Tally) -> Score:
        mean, size, offset = self.mean, self.size, stats.mean - self.mean
        if size == math.inf:
            return self._score_of(stats, [offset, 0.0], [[-mean, 0.0], [0.0, 0.0]])
        share, trials = size / (size + mean), stats.values + size
        ratio, weights = trials / (size + mean), stats.weights / stats.n
        by_size = size * dot(digamma_gap(size) - digamma_gap(trials) - log_gap(ratio), weights)
        bend = dot(trigamma_gap(trials) - trigamma_gap(size) + (ratio - 1) ** 2 / trials, weights)
        cross = share * mean * offset / (size + mean)
        hessian = [[-share * mean - cross, cross], [cross, by_size + size * size * bend]]
        return self._score_of(stats, [share * offset, by_size], hessian)

    def _information(self) -> Floats:
        return np.diag([self.mean / (1 + self.mean / self.size), 0.5])

    def _escaped(self, step: Mapping[str, float]) -> str | None:
        far = self.size > 1e3 * (1 + self.mean)
        return "size" if far and toward_infinity("size", step) else None
