"""Successes in a fixed number of trials."""

import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy.special import betainc, betaincc

from suffice.core.domains import PROBABILITY, WHOLE
from suffice.core.errors import FitError
from suffice.core.model import parameter
from suffice.core.search import peak
from suffice.core.special import log_poisson
from suffice.core.statistics import Moments, Score, Tally
from suffice.core.types import Floats
from suffice.data.rows import Rows
from suffice.data.support import COUNTS, Support
from suffice.families.discrete import Discrete
from suffice.families.poisson import log_poisson_mass
from suffice.families.univariate import Threshold


def counts_up_to(trials: int) -> Support:
    return Support(f"whole numbers from 0 to {trials}", 0, trials, closed=True, whole=True)


class _Successes(Discrete):
    @property
    def _trials(self) -> int:
        raise NotImplementedError

    @property
    def _p(self) -> float:
        return vars(self)["p"]

    @property
    def _support(self) -> Support:
        return COUNTS if self._trials is None else counts_up_to(self._trials)

    def _logpdf(self, x: Floats) -> Floats:
        n, p = float(self._trials), self._p
        return log_poisson_mass(x, n * p) + log_poisson_mass(n - x, n * (1 - p)) - log_poisson(n, n)

    def _cdf(self, x: Floats) -> Floats:
        return betaincc(x + 1, self._trials - x, self._p)

    def _sf(self, x: Floats) -> Floats:
        return betainc(x + 1, self._trials - x, self._p)

    def _sample(self, rng: np.random.Generator, n: int) -> Any:
        return rng.binomial(self._trials, self._p, n)

    def _moments(self) -> tuple[float, ...]:
        var = self._trials * self._p * (1 - self._p)
        return self._trials * self._p, var, (1 - 2 * self._p) / np.sqrt(var)

    def _estimate(self, stats: Tally) -> Self:
        return self.fill(p=min(stats.mean / self._trials, 1.0))

    def _score(self, stats: Tally) -> Score:
        mean, var, _ = self._moments()
        # Only p, the last parameter, has derivatives.
        last = np.eye(len(self._domains))[-1]
        return self._score_of(stats, (stats.mean - mean) * last, np.diag(-var * last))

    def _smoothed(self, filled: Self, n: float) -> Self:
        return super()._smoothed(filled, n * filled._trials)

    def _information(self) -> Floats:
        return np.eye(len(self._domains)) * self._moments()[1]


class Bernoulli(_Successes):
    """One trial, which gives 1 with probability `p` and otherwise 0."""

    p: float = parameter(PROBABILITY)

    @property
    def _trials(self) -> int:
        return 1

    def _to_scipy(self, stats: Any) -> Any:
        return stats.bernoulli(self.p)

    @property
    def _outcomes(self) -> tuple[int, Any]:
        return 2, None if self.p is None else np.array([1 - self.p, self.p])

    def _from_outcomes(self, probs: Floats) -> Self:
        return self.fill(p=min(probs[1], 1.0))


class Binomial(_Successes):
    """The number of successes in `trials` independent trials, each with probability `p`."""

    trials: int = parameter(WHOLE)
    p: float = parameter(PROBABILITY)

    @property
    def _trials(self) -> int:
        return self.trials

    def _to_scipy(self, stats: Any) -> Any:
        return stats.binom(self.trials, self.p)

    def _estimate(self, stats: Tally) -> Self:
        if self.trials is not None:
            return super()._estimate(stats)

        def profile(trials: float) -> float:
            return self.fill(trials=trials)._estimate(stats)._score(stats).value

        least = max(int(stats.values.max()), 1)
        middle = self._matching_trials(stats.moments, least)
        high = 2 * middle
        while high < 2**53 and profile(high) > profile(middle):
            middle, high = high, 2 * high
        return self.fill(trials=peak(profile, least - 1, middle, high, whole=True))._estimate(stats)

    def _matching_trials(self, moments: Moments, least: int) -> int:
        p = self.p
        if p is None:
            p = 1 - moments.var / moments.mean if moments.mean else 0.0
        if moments.mean == 0:
            raise FitError("Every count is 0, so Binomial's trials is not identified.")
        if p <= 1e-12:
            raise FitError(
                "No maximum exists for Binomial's trials: the counts vary at least as much as a "
                "Poisson's, which is its limit. Give the number of trials, or fit Poisson."
            )
        return max(round(moments.mean / p), least)

    def _match(self, rows: Rows) -> Self:
        moments = rows.summarize(Moments.of)
        trials = self.trials or self._matching_trials(moments, max(int(rows.extent[1]), 1))
        return self.fill(trials=trials, p=min(moments.mean / trials, 1.0))

    def _thresholds(self, rows: Rows) -> list[Threshold]:
        return [Threshold("trials", max(math.ceil(rows.greatest_lower), 1), 1)]

    def _irregular(self, blanks: Sequence[str]) -> dict[str, str]:
        reason = "the number of trials is whole and bounds the data, so the usual theory fails"
        return dict.fromkeys(blanks, reason) if "trials" in blanks else {}
