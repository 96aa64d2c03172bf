"""Data after intake: float arrays, cut into blocks for the reduce."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from suffice.core.types import Floats, Ints, Weights
from suffice.data.reduce import reduce

S = TypeVar("S")

#: Rows per block: few enough to stay in cache, and enough that threads do not queue for the GIL.
_BLOCK = 32_768
_THREADED_FROM = 8 * _BLOCK

# Until it has freed one large array, glibc returns each block's temporaries to the system and
# faults them in again, which makes a pass four times slower.
np.empty(2**21)

_ONES = np.ones(_BLOCK)
_ONES.flags.writeable = False


@dataclass
class Ranges:
    """Censored rows, sorted by kind: left-censored, then right-censored, then intervals."""

    rows: Ints
    lower: Floats
    upper: Floats
    n_left: int
    n_right: int

    @classmethod
    def of(cls, rows: Ints, lower: Floats, upper: Floats) -> "Ranges":
        kind = np.where(lower == -np.inf, 0, np.where(upper == np.inf, 1, 2)).astype(np.int8)
        order = kind.argsort(kind="stable")
        n_left, n_right, _ = np.bincount(kind, minlength=3).tolist()
        return cls(rows[order], lower[order], upper[order], n_left, n_right)

    def mapped(self, function: Callable[[Floats], Floats], increasing: bool = True) -> "Ranges":
        lower, upper = function(self.lower), function(self.upper)
        return Ranges.of(self.rows, *((lower, upper) if increasing else (upper, lower)))


class Rows:
    """Values, with a weight per row and, when some are censored, an upper end per row."""

    def __init__(
        self,
        values: Floats,
        weights: Weights = None,
        upper: Floats | None = None,
        gaps: bool = False,
    ) -> None:
        self.values = values
        self.given_weights = weights
        self.upper = upper
        #: Whether some value may be NaN.
        self.gaps = gaps

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, index: Any) -> "Rows":
        weights = None if self.given_weights is None else self.given_weights[index]
        upper = None if self.upper is None else self.upper[index]
        return Rows(self.values[index], weights, upper, self.gaps)

    @property
    def weights(self) -> Floats:
        if self.given_weights is not None:
            return self.given_weights
        return _ONES[: len(self)] if len(self) <= len(_ONES) else np.ones(len(self))

    @property
    def n(self) -> float:
        """The total weight."""
        return float(len(self) if self.given_weights is None else self.given_weights.sum())

    @cached_property
    def extent(self) -> tuple[float, float]:
        """The smallest and largest finite value or censoring point."""
        ends = self.values if self.upper is None else np.concatenate([self.values, self.upper])
        if self.upper is not None:
            ends = ends[np.isfinite(ends)]
        return float(np.fmin.reduce(ends, initial=np.inf)), float(
            np.fmax.reduce(ends, initial=-np.inf)
        )

    @property
    def least_upper(self) -> float:
        """Some value is at most this."""
        return self.extent[0] if self.upper is None else float(self.upper.min())

    @property
    def greatest_lower(self) -> float:
        """Some value is at least this."""
        return self.extent[1] if self.upper is None else float(self.values.max())

    @cached_property
    def exact(self) -> slice | Ints:
        """The rows that are neither censored nor missing."""
        if self.upper is not None:
            return np.flatnonzero(self.values == self.upper)
        return np.flatnonzero(~np.isnan(self.values)) if self.gaps else slice(None)

    @cached_property
    def ranges(self) -> Ranges | None:
        if self.upper is None:
            return None
        rows = np.flatnonzero(self.values < self.upper)
        return Ranges.of(rows, self.values[rows], self.upper[rows])

    @property
    def points(self) -> Floats:
        """One number per row, for starting values: a range's middle, or its only finite end."""
        if self.upper is None:
            return self.values
        lower = np.where(self.values == -np.inf, self.upper, self.values)
        return lower + (np.where(self.upper == np.inf, lower, self.upper) - lower) / 2

    def pilot(self, size: int) -> "Rows":
        """About `size` evenly spaced rows, and the extremes so that its fit covers every row."""
        if len(self) <= 2 * size:
            return self
        # An odd stride does not lock on to alternating rows.
        stride, points = (len(self) // size) | 1, self.points
        pilot = self[np.append(np.arange(0, len(self), stride), [points.argmin(), points.argmax()])]
        pilot.given_weights = pilot.weights * stride
        pilot.given_weights[-2:] /= stride
        return pilot

    @cached_property
    def blocks(self) -> list["Rows"]:
        size = -(-len(self) // -(-len(self) // _BLOCK))
        return [self[start : start + size] for start in range(0, len(self), size)]

    def reduce(self, statistic: Callable[["Rows"], S]) -> S:
        """Merge a statistic of each block."""
        if len(self) <= _BLOCK:
            return statistic(self)
        return reduce(statistic, self.blocks, threaded=len(self) >= _THREADED_FROM)

    def summarize(self, statistic: Callable[[Floats, Floats], S]) -> S:
        """Merge a statistic of each block's values and weights."""
        return self.reduce(lambda block: statistic(block.values, block.weights))
