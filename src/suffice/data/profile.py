"""The size, spread and ties of one variable, from which a smoother's width is chosen."""

import math

import numpy as np

from suffice.core.caching import cached_property
from suffice.core.statistics import Moments
from suffice.core.types import Floats
from suffice.data.rows import Rows

#: Large data are probed on about this many rows, to avoid sorting them.
_PILOT = 8192
_QUARTERS = np.array([0.25, 0.75])


class Profile:
    """Of rows that are all observed, and all have some weight."""

    def __init__(self, rows: Rows) -> None:
        self.low, self.high = rows.extent
        self.n = effective_size(rows)
        self._pilot = np.sort(rows.values[:: len(rows) // _PILOT | 1])
        plain = rows.given_weights is None and len(rows) > 4 * _PILOT
        #: Whether the rows are left unsorted, being many and without ties to speak of.
        self._raw = plain and np.count_nonzero(np.diff(self._pilot) == 0) < 20
        self.rows = rows if self._raw else _tallied(rows)
        if not self._raw:
            self.rows.given_weights = self.rows.weights * (self.n / rows.n)

    @cached_property
    def sd(self) -> float:
        return math.sqrt(self.rows.summarize(Moments.of).var * self.n / max(self.n - 1, 1))

    @cached_property
    def quartiles(self) -> Floats:
        """The first and third, as NumPy would give them for repeated rows."""
        ranks = _QUARTERS * (self.n - 1)
        if self._raw and None not in (found := [self._selected(rank) for rank in ranks]):
            return np.array(found)
        rows = _tallied(self.rows) if self._raw else self.rows
        ends = rows.weights.cumsum() * (1 - 1e-13)
        below, above = (
            rows.values.take(ends.searchsorted(np.floor(ranks) + k), mode="clip")
            for k in (0.5, 1.5)
        )
        return below + (above - below) * (ranks % 1)

    def _selected(self, rank: float) -> float | None:
        """The value of a rank, from the few rows that the pilot puts near it, if it is right."""
        from suffice.kernels.lattice import sift

        shares = rank / self.n + np.array([-0.02, 0.02])
        low, high = self._pilot[(shares * len(self._pilot)).astype(int)]
        parts = self.rows.reduce(lambda block: [sift(block.values, low, high)], 8)
        near = np.concatenate([values for _, values in parts])
        place = int(rank) - sum(below for below, _ in parts)
        if not 0 <= place < len(near) - 1:
            return None
        near.partition(place)
        return near[place] + (near[place + 1 :].min() - near[place]) * (rank % 1)

    @cached_property
    def spread(self) -> float:
        """The sd, or what the quartiles imply if that is less, as it is with outliers or skew."""
        if between := np.ptp(self.quartiles):
            return min(self.sd, between / 1.34)
        # Most rows are tied, so the others must give the scale.
        away = Rows(abs(self.rows.values - self.quartiles[0]), self.rows.weights)
        return min(self.sd, float(Profile(away[away.values > 0]).quartiles[1]))

    @cached_property
    def resolution(self) -> float:
        """The step to which the values were rounded; 0 if ties do not suggest one."""
        if self._raw or len(self.rows) < 2 or len(self.rows) > 0.9 * self.n:
            return 0.0
        gaps = np.diff(self.rows.values)
        shares = np.minimum(self.rows.weights[1:], self.rows.weights[:-1])
        order = gaps.argsort()
        step = gaps[order[shares[order].cumsum().searchsorted(shares.sum() / 2)]]
        regular = shares[abs(gaps / step - 1) < 0.01].sum() > 0.4 * shares.sum()
        return float(step) if regular else 0.0

    def without_spikes(self) -> "Profile":
        """With any value that is far more common than its neighbours cut down to their weight."""
        if self._raw or len(self.rows) < 10:
            return self
        weights = self.rows.weights
        beside = np.maximum(np.append(weights[1:], 0), np.append(0, weights[:-1]))
        spikes = (weights > 10 * beside) & (weights > 0.01 * self.n)
        if not spikes.any():
            return self
        return Profile(Rows(self.rows.values, np.where(spikes, beside, weights)))


def _tallied(rows: Rows) -> Rows:
    if rows.given_weights is not None:
        return rows.tallied()
    values, counts = np.unique(rows.values, return_counts=True)
    return Rows(values, counts.astype(float))


def effective_size(rows: Rows) -> float:
    """The total weight, unless the weights are too small to be counts: then Kish's size."""
    if rows.given_weights is None:
        return rows.n
    return max(rows.n, 1 / float(np.square(rows.given_weights / rows.n).sum()))
