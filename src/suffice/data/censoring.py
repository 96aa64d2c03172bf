"""How some data came to be censored, estimated so that new values can be censored alike."""

import numpy as np

from suffice.core.types import Floats, Ints
from suffice.data.empirical import empirical_masses
from suffice.data.rows import Rows


class Censoring:
    """Each range that was seen hides a value inside it with a probability of its own.

    That is the range's share of the rows over its share of the distribution. It is 1 for a bin or
    a fixed limit, and for lifetimes the jump in Kaplan and Meier's estimate of the censoring times.
    """

    def __init__(self, rows: Rows, whole: bool) -> None:
        rows = rows[~np.isnan(rows.values)]
        assert rows.upper is not None
        rows.labels, self.whole = None, whole
        ranges = rows[rows.values < rows.upper].tallied()
        assert ranges.upper is not None
        self.lower, self.upper = ranges.values, ranges.upper
        #: Whether no value was seen exactly.
        self.always = not len(rows.values[rows.exact])
        starts, stops, shares = empirical_masses(rows, whole)
        below = np.append(0.0, shares.cumsum())
        inside = starts.searchsorted(self.lower, "left" if whole else "right")
        inside[self.lower == -np.inf] = 0
        masses = below[stops.searchsorted(self.upper, "right")] - below[inside]
        chances = ranges.weights / np.maximum(rows.n * masses, ranges.weights)
        self._begun = np.append(0.0, chances.cumsum())
        self._reach = np.maximum.accumulate(self.upper)
        order = self.upper.argsort()
        self._ends, self._ended = self.upper[order], np.append(0.0, chances[order].cumsum())

    def apply(self, x: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """The lower and upper end of what would be seen of each value."""
        # The ranges that hold a value lie from `first` up to `last`, perhaps among others.
        first, last = self._reach.searchsorted(x), self.lower.searchsorted(x, "right")
        hidden = covered = first < last
        if not self.always:
            chance = self._begun[last] - self._ended[self._ends.searchsorted(x)]
            hidden = covered & (rng.random(len(x)) < chance)
        chosen = self._choose(x[hidden], first[hidden], last[hidden], rng)
        lower, upper = x.copy(), x.copy()
        lower[hidden], upper[hidden] = self.lower[chosen], self.upper[chosen]
        if self.always:
            # A gap between the ranges is a bin that happened to stay empty.
            lower[~covered] = np.append(-np.inf, self._reach + self.whole)[last[~covered]]
            upper[~covered] = np.append(self.lower - self.whole, np.inf)[last[~covered]]
        return lower, upper

    def _choose(self, x: Floats, first: Ints, last: Ints, rng: np.random.Generator) -> Ints:
        chosen, waiting = first.copy(), np.arange(len(x))
        for _ in range(200):
            level = rng.uniform(self._begun[first[waiting]], self._begun[last[waiting]])
            trial = np.minimum(self._begun.searchsorted(level, "right"), last[waiting]) - 1
            holds = self.upper[trial] >= x[waiting]
            chosen[waiting[holds]], waiting = trial[holds], waiting[~holds]
            if not len(waiting):
                break
        return chosen

    @property
    def edges(self) -> Floats | None:
        """For binned data, the upper end of every bin but the last; otherwise None."""
        if not self.always or (self.upper[:-1] > self.lower[1:] - self.whole).any():
            return None
        edges = np.unique([self.lower - self.whole, self.upper])
        return edges[np.isfinite(edges)]
