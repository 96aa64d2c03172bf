"""Data after intake: float arrays, cut into blocks for the reduce."""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from suffice.core.caching import cached_property
from suffice.core.dot import LONGEST_BLOCK, ones
from suffice.core.types import Floats, Ints, Weights
from suffice.data.reduce import reduce

S = TypeVar("S")

#: Rows per block: few enough to stay in cache, and enough that threads do not queue for the GIL.
_BLOCK = 32_768
#: Wide rows make shorter blocks, of about this many numbers. Less work than this is not threaded.
_CELLS, _SHORTEST = 262_144, 1024
#: As a width: a few sums of one column, so quick that shorter blocks would only queue for the GIL.
_SUMS = 0

# Until it has freed one large array, glibc returns each block's temporaries to the system and
# faults them in again, which makes a pass four times slower.
np.empty(2**21)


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
    """A column or a table, with a weight per row and, when some are censored, upper ends."""

    #: Whether these rows are already about one block, and need not be cut again.
    is_block = False
    #: Whether these are only some of the rows, so that a column with no values may yet have some.
    is_part = False
    #: In a batch of a stream, the missing cells, those of rows that were dropped included.
    n_missing = 0

    def __init__(
        self,
        values: Floats,
        weights: Weights = None,
        upper: Floats | None = None,
        gaps: bool = False,
        labels: Ints | None = None,
    ) -> None:
        self.values = values
        self.given_weights = weights
        self.upper = upper
        #: Whether some value may be NaN.
        self.gaps = gaps
        #: The component of each row where it is known, and otherwise −1.
        self.labels = labels
        self._memory: dict[Hashable, Any] = {}

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, index: Any) -> "Rows":
        weights = None if self.given_weights is None else self.given_weights[index]
        upper = None if self.upper is None else self.upper[index]
        labels = None if self.labels is None else self.labels[index]
        listed = type(index) is np.ndarray and index.dtype == np.intp
        # `take` is several times quicker than indexing, but would copy all of a strided array.
        quick = listed and self.values.flags.c_contiguous
        values = self.values.take(index, axis=0) if quick else self.values[index]
        return Rows(values, weights, upper, self.gaps, labels)

    @property
    def glimpse(self) -> "Rows":
        """Rows in memory that show what these are like: for a stream, a sample and the extremes."""
        return self

    @property
    def dimension(self) -> int:
        return math.prod(self.glimpse.values.shape[1:])

    @property
    def censored(self) -> bool:
        return self.glimpse.upper is not None

    @property
    def labelled(self) -> bool:
        return self.glimpse.labels is not None

    def changed(self, function: Callable[[Any], Any]) -> "Rows":
        """`function` of these rows, which must treat each row or sequence on its own."""
        return function(self)

    def weighted(self, weights: Floats) -> "Rows":
        """The rows that have some of these weights, with them."""
        kept = np.flatnonzero(weights > 0)
        rows = self[kept]
        rows.given_weights = weights[kept]
        return rows

    @property
    def weights(self) -> Floats:
        if self.given_weights is not None:
            return self.given_weights
        return ones(len(self))

    @property
    def n(self) -> float:
        """The total weight."""
        return float(len(self) if self.given_weights is None else self.given_weights.sum())

    @cached_property
    def least(self) -> float:
        """NaN if any value is."""
        return float(self.values.min(initial=np.inf))

    @cached_property
    def extent(self) -> tuple[float, float]:
        """The smallest and largest finite value or censoring point."""
        if self.upper is None and not math.isnan(self.least):
            return self.least, float(self.values.max(initial=-np.inf))
        ends = self.values if self.upper is None else np.concatenate([self.values, self.upper])
        if self.upper is not None:
            ends = ends[np.isfinite(ends)]
        return float(np.fmin.reduce(ends, None, initial=np.inf)), float(
            np.fmax.reduce(ends, None, initial=-np.inf)
        )

    @property
    def least_upper(self) -> float:
        """Some value is at most this."""
        upper = self.glimpse.upper
        return self.extent[0] if upper is None else float(upper.min())

    @property
    def greatest_lower(self) -> float:
        """Some value is at least this."""
        return float(self.glimpse.values.max()) if self.censored else self.extent[1]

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

    def sample(self, size: int, rng: np.random.Generator, extremes: bool) -> "Rows":
        """About `size` rows drawn by their weights, with any whose label is known.

        `extremes` adds each column's smallest and largest, with little weight, so that bounds
        fitted to the sample cover every row.
        """
        if len(self) <= 1.5 * size:
            return self
        if self.given_weights is None:
            drawn = rng.choice(len(self), size, replace=False)
        else:
            drawn = rng.choice(len(self), size, p=self.given_weights / self.n)
        chosen, counts = np.unique(drawn, return_counts=True)
        extra = self._extremes() if extremes else np.zeros(0, np.intp)
        if self.labels is not None:
            known = np.setdiff1d(np.flatnonzero(self.labels >= 0), chosen)
            chosen = np.append(chosen, rng.permutation(known)[: size // 4])
            counts = np.append(counts, np.ones(len(chosen) - len(counts)))
        sample = self[np.append(chosen, extra)]
        sample.given_weights = np.append(counts, np.full(len(extra), size / len(self)))
        return sample

    def _extremes(self) -> Ints:
        points = self.points.reshape(len(self), -1)
        return np.append(np.nanargmin(points, axis=0), np.nanargmax(points, axis=0))

    def tallied(self) -> "Rows":
        """Each distinct row once, sorted, with the total of its weights."""
        parts = [part for part in (self.values, self.upper, self.labels) if part is not None]
        keys = np.column_stack(parts)
        order = keys[:, 0].argsort() if keys.shape[1] == 1 else np.lexsort(keys.T[::-1])
        keys = keys[order]
        same = (keys[1:] == keys[:-1]) | (np.isnan(keys[1:]) & np.isnan(keys[:-1]))
        firsts = np.flatnonzero(np.append(True, ~same.all(axis=1)))
        distinct = self[order[firsts]]
        distinct.given_weights = np.add.reduceat(self.weights[order], firsts)
        return distinct

    def joined(self, other: "Rows") -> "Rows":
        """These rows followed by others of the same data."""
        both = self, other
        upper = labels = weights = None
        if self.given_weights is not None or other.given_weights is not None:
            weights = np.concatenate([rows.weights for rows in both])
        if self.upper is not None or other.upper is not None:
            upper = np.concatenate([r.values if r.upper is None else r.upper for r in both])
        if self.labels is not None and other.labels is not None:
            labels = np.concatenate([self.labels, other.labels])
        values = np.concatenate([self.values, other.values])
        return Rows(values, weights, upper, self.gaps or other.gaps, labels)

    def copy(self) -> "Rows":
        """Rows that later changes to the caller's arrays cannot reach."""
        return self[np.arange(len(self))]

    def remember(self, key: Hashable, compute: Callable[[], S]) -> S:
        """What depends on the rows alone is worked out once, however many steps a fit takes."""
        if key not in self._memory:
            self._memory[key] = compute()
        return self._memory[key]

    def column(self, index: int | tuple[int, ...]) -> "Rows":
        """One variable of a table, or a table of several."""

        def select() -> Rows:
            values = np.ascontiguousarray(self.values[:, index])
            upper = None if self.upper is None else self.upper[:, index]
            upper = upper if upper is not None and (values < upper).any() else None
            return Rows(
                values, self.given_weights, upper, self.gaps and bool(np.isnan(values).any())
            )

        return self.remember(("column", index), select)

    def spans(self, width: int) -> list[slice]:
        """Blocks of equal length, for work that holds `width` numbers per row."""
        if width == _SUMS:
            count = max(-(-len(self) // LONGEST_BLOCK), 2)
        else:
            count = -(-len(self) // min(max(_CELLS // width, _SHORTEST), _BLOCK))
            # Once there are enough for the threads, longer blocks mean fewer waits for the GIL.
            longest = _BLOCK * (4 if width < 4 and self.dimension == 1 else 1)
            count = max(min(count, 8), count // 4, -(-len(self) // longest))
        # An even number of blocks keeps two or more threads equally busy.
        size = max(-(-len(self) // max(count + count % 2 * (count > 1), 1)), 1)
        return [slice(start, start + size) for start in range(0, len(self) or 1, size)]

    def blocks(self, width: int = 1) -> list["Rows"]:
        return self.remember(("blocks", width), lambda: self._cut(width))

    def _cut(self, width: int) -> list[Any]:
        return [self[span] for span in self.spans(width)]

    def _is_small(self, width: int) -> bool:
        longest = _CELLS if width == _SUMS else _BLOCK
        return self.is_block or (len(self) <= longest and len(self) * width <= _CELLS)

    def _shared(self, work: Callable[[Any], S], parts: Sequence[Any], width: int) -> S:
        return reduce(work, parts, threaded=len(self) * max(width, 1) >= _CELLS)

    def reduce(self, statistic: Callable[["Rows"], S], width: int = 1) -> S:
        """Merge a statistic of each block."""
        if self._is_small(width):
            return statistic(self)
        return self._shared(statistic, self.blocks(width), width)

    def reduce_spans(self, statistic: Callable[["Rows", slice], S], width: int) -> S:
        """As `reduce`, for a statistic that also needs to know where its block lies."""
        if self._is_small(width):
            return statistic(self, slice(None))
        located = list(zip(self.blocks(width), self.spans(width), strict=True))
        return self._shared(lambda pair: statistic(*pair), located, width)

    def each_block(self, work: Callable[["Rows", slice], object], width: int = 1) -> None:
        """Share among the threads some work that writes its own results."""
        self.reduce_spans(lambda block, span: [work(block, span)], width)

    def map(self, function: Callable[["Rows"], Any], width: int = 1) -> Any:
        """Join a result per row, along the first axis, from each block."""
        if self._is_small(width):
            return function(self)
        whole: list[Any] = []

        def fill(span: slice) -> int:
            # A block is cut anew, so that what it remembers goes when it is done.
            part = function(self[span])
            if not whole:
                whole.append(np.empty_like(part, shape=(len(self), *part.shape[1:])))
            # If two threads have each made an array, both use the first.
            whole[0][span] = part
            return 0

        self._shared(fill, self.spans(width), width)
        return whole[0]

    def summarize(self, statistic: Callable[[Floats, Floats], S]) -> S:
        """Merge a statistic of each block's values and weights."""
        width = self.dimension if self.dimension > 1 else _SUMS
        return self.reduce(lambda block: statistic(block.values, block.weights), width)
