"""Counts of trials whose probability of success is itself drawn from a beta."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np

from suffice.core.domains import POSITIVE, WHOLE
from suffice.core.errors import ModelError
from suffice.core.model import parameter
from suffice.core.special import log_rising
from suffice.core.statistics import Score, Tally
from suffice.core.types import Floats
from suffice.data.support import Support
from suffice.families.binomial import counts_up_to
from suffice.families.discrete import Discrete
from suffice.families.geometric import Geometric
from suffice.families.quantiles import LARGEST_COUNT, of_counts


class BetaBinomial(Discrete):
    """The successes in a given number of `trials` that share a probability from Beta(a, b)."""

    trials: int = parameter(WHOLE)
    a: float = parameter(POSITIVE)
    b: float = parameter(POSITIVE)

    def _check(self) -> None:
        if self.trials is None:
            raise ModelError("BetaBinomial needs its number of trials.")

    @property
    def _support(self) -> Support:
        return counts_up_to(self.trials)

    def _logpdf(self, x: Floats) -> Floats:
        n, rest = self.trials, self.trials - x
        ways = log_rising(rest + 1, x) - log_rising(1.0, x)
        return (
            ways + log_rising(self.a, x) + log_rising(self.b, rest) - log_rising(self.a + self.b, n)
        )

    @property
    def _masses(self) -> Floats:
        return np.exp(self._logpdf(np.arange(self.trials + 1.0)))

    def _cdf(self, x: Floats) -> Floats:
        return np.minimum(self._masses.cumsum()[x.astype(np.intp)], 1.0)

    def _sf(self, x: Floats) -> Floats:
        return np.minimum(self._masses[::-1].cumsum()[::-1][x.astype(np.intp) + 1], 1.0)

    def _sample(self, rng: np.random.Generator, n: int) -> Any:
        return rng.binomial(self.trials, rng.beta(self.a, self.b, n))

    def _moments(self) -> tuple[float, ...]:
        n, total = self.trials, self.a + self.b
        p = self.a / total
        var = n * p * (1 - p) * (total + n) / (total + 1)
        return n * p, var, (total + 2 * n) * (1 - 2 * p) / (total + 2) / math.sqrt(var)

    def _to_scipy(self, stats: Any) -> Any:
        return stats.betabinom(self.trials, self.a, self.b)

    def _differentiate(
        self, loglik: Callable[[Self], Any], names: Sequence[str], n: float
    ) -> Score:
        # A fraction of a trial fewer would make the largest count impossible.
        return super()._differentiate(loglik, [name for name in names if name != "trials"], n)

    def _starts(self, stats: Tally) -> list[Self]:
        p = (stats.mean + 0.05) / (self.trials + 0.1)
        excess = max(stats.moments.var / (self.trials * p * (1 - p)) - 1, 0.05)
        total = max((self.trials - 1) / excess - 1, 0.5)
        return [self.fill(a=p * total, b=(1 - p) * total)]


class BetaGeometric(Discrete):
    """The trials up to and including the first success, with a probability from Beta(a, b)."""

    a: float = parameter(POSITIVE)
    b: float = parameter(POSITIVE)
    support = Geometric.support

    def _logpdf(self, x: Floats) -> Floats:
        return self._logsf(x - 1) + np.log(self.a / (self.a + self.b + x - 1))

    def _logsf(self, x: Floats) -> Floats:
        # The two forms are equal; the one with fewer factors cancels less.
        by_trials = log_rising(self.b, x) - log_rising(self.a + self.b, x)
        return np.where(
            x < self.a, by_trials, log_rising(self.b, self.a) - log_rising(self.b + x, self.a)
        )

    def _cdf(self, x: Floats) -> Floats:
        return -np.expm1(self._logsf(x))

    def _quantile(self, p: Floats) -> Floats:
        return of_counts(self, p, 1, LARGEST_COUNT)

    def _sample(self, rng: np.random.Generator, n: int) -> Any:
        return rng.geometric(np.maximum(rng.beta(self.a, self.b, n), 1e-17))

    def _moments(self) -> tuple[float, ...]:
        a, b = self.a, self.b
        mean = (a + b - 1) / (a - 1) if a > 1 else math.inf
        var = mean * a * b / (a - 1) / (a - 2) if a > 2 else math.inf
        if a <= 3:
            return mean, var, math.nan
        return mean, var, (a + 1) * (a + 2 * b - 1) / (a - 3) / (a - 1) / math.sqrt(var)

    def _to_scipy(self, stats: Any) -> Any:
        return stats.betanbinom(1, self.a, self.b, loc=1)

    def _starts(self, stats: Tally) -> list[Self]:
        a = self.a or 4.0
        return [self.fill(a=a, b=max(stats.mean - 1, 0.05) * max(a - 1, 0.5))]
