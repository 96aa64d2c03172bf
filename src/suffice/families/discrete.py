"""Distributions of counts."""

from collections.abc import Callable
from typing import ClassVar

import numpy as np

from suffice.core.dot import dot
from suffice.core.statistics import Score, Tally
from suffice.core.types import Floats
from suffice.data.rows import Rows
from suffice.data.support import COUNTS, Support
from suffice.families.quantiles import LARGEST_COUNT, extremes, of_counts
from suffice.families.univariate import OUTSIDE, Univariate


class Discrete(Univariate):
    """A distribution on whole numbers."""

    support: ClassVar[Support] = COUNTS
    _statistic = Tally

    def _log_density(self, x: Floats) -> Floats:
        possible = self._support.contains(x)
        if possible.all():
            return _tabulated(self._logpdf, x)
        result = np.full(len(x), -np.inf)
        result[possible] = _tabulated(self._logpdf, x[possible])
        return result

    def _tail(self, formula: str, x: Floats) -> Floats:
        low, high = self._bounds
        inside = (x >= low) & (x < high)
        result = np.where(x < low, *OUTSIDE[formula])
        result[inside] = _tabulated(getattr(self, formula), np.floor(x[inside]))
        return result

    def _quantile(self, p: Floats) -> Floats:
        low, high = self._bounds
        # Cantelli's inequality brackets every quantile.
        mean, var = self._moments()[:2]
        least, most = extremes(p)
        low = max(low, np.floor(mean - np.sqrt(var / least)))
        reach = np.ceil(mean + np.sqrt(var / (1 - most)))
        high = min(high, reach if np.isfinite(reach) else LARGEST_COUNT)
        return of_counts(self, p, low, high)

    def _features(self, rows: Rows) -> Floats:
        return np.sqrt(super()._features(rows))

    def _score_of(self, tally: Tally, gradient: object, hessian: object) -> Score:
        """A score from derivatives per row; the value comes from the masses themselves."""
        value = dot(self._logpdf(tally.values), tally.weights) / tally.n
        return Score.of(tally.n, value, gradient, hessian)


def _tabulated(formula: Callable[[Floats], Floats], counts: Floats) -> Floats:
    """Apply `formula` once per count, where counts repeat enough to make that cheaper."""
    if len(counts) < 64:
        return formula(counts)
    low, high = counts.min(), counts.max()
    if high - low > len(counts) / 2 or high >= LARGEST_COUNT:
        return formula(counts)
    return formula(np.arange(low, high + 1))[(counts - low).astype(np.intp)]
