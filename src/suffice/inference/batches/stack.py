"""Many data sets, laid end to end."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from suffice.core.caching import cached_property
from suffice.core.types import Floats, Ints
from suffice.data.rows import Rows
from suffice.data.sequence_rows import SequenceRows

#: Resamples are made, fitted and dropped about this many numbers at a time.
_AT_ONCE = 2**19


@dataclass
class Stack:
    rows: Rows
    #: Where each data set begins, and where the last ends: in rows, or in sequences.
    starts: Ints

    @classmethod
    def of_lengths(cls, rows: Rows, lengths: Any) -> Self:
        return cls(rows, np.append(0, np.cumsum(lengths)).astype(np.intp))

    def __len__(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def lengths(self) -> Ints:
        return np.diff(self.starts)

    def __getitem__(self, index: int) -> Rows:
        first, last = self.starts[index : index + 2].tolist()
        if isinstance(self.rows, SequenceRows):
            return cases(self.rows, np.arange(first, last))
        rows = self.rows[first:last]
        if rows.upper is not None and not (rows.values < rows.upper).any():
            rows.upper = None
        rows.gaps = rows.gaps and bool(np.isnan(rows.values).any())
        if self._extents:
            rows.least, _ = rows.extent = self._extents[index]
        return rows

    @cached_property
    def _extents(self) -> list[tuple[float, float]]:
        """Of each data set of plain values, which is quicker for all at once."""
        values = self.rows.values
        if values.ndim > 1 or self.rows.gaps or self.rows.censored or not self.lengths.all():
            return []
        ends = (end.reduceat(values, self.starts[:-1]).tolist() for end in (np.minimum, np.maximum))
        return list(zip(*ends, strict=True))

    def suited(self, model: Any) -> Self:
        """For a model that knows no order, sequences become plain rows, less the empty ones."""
        rows = self.rows
        if model._sequential or not isinstance(rows, SequenceRows):
            return self
        before = np.append(0, rows._observed.cumsum())
        return type(self)(rows[rows._observed], before[rows.starts[self.starts]])

    def select(self, chosen: Ints) -> Self:
        """Some of the data sets, which must be in order."""
        first, last = chosen[0], chosen[-1] + 1
        rows, lengths = self.rows[self.starts[first] : self.starts[last]], self.lengths[chosen]
        if len(chosen) < last - first:
            wanted = np.zeros(last - first, bool)
            wanted[chosen - first] = True
            rows = rows[wanted.repeat(self.lengths[first:last])]
        return self.of_lengths(rows, lengths)

    @cached_property
    def _common_length(self) -> int:
        return int(self.lengths[0]) if (self.lengths == self.lengths[0]).all() else 0

    def dot(self, values: Floats, weights: Floats) -> Floats:
        """A weighted sum for each data set, none of which may be empty."""
        if length := self._common_length:
            return np.vecdot(values.reshape(-1, length), weights.reshape(-1, length))
        return np.add.reduceat(values * weights, self.starts[:-1])


def count_cases(rows: Rows) -> int:
    """The number of independent parts: rows, or sequences."""
    return len(rows.starts) - 1 if isinstance(rows, SequenceRows) else len(rows)


def case_weights(rows: Rows) -> Floats:
    return rows.sequence_weights if isinstance(rows, SequenceRows) else rows.weights


def cases(rows: Rows, chosen: Ints, weights: Floats | None = None) -> Rows:
    """Some of the rows, or of the sequences, with their own weights or with new ones."""
    if not isinstance(rows, SequenceRows):
        result = rows[chosen]
        result.given_weights = result.given_weights if weights is None else weights
        return result
    begins = rows.starts[chosen]
    pieces = rows.pieces(begins, rows.starts[chosen + 1] - begins)
    if weights is None:
        return pieces
    steps = pieces[:]
    steps.given_weights = weights.repeat(pieces.lengths)
    return SequenceRows(steps, pieces.starts, pieces.positions)


def portions(count: int, size: float, first: int | None = None) -> Iterator[int]:
    """Split `count` data sets of `size` numbers into stacks that are small in memory.

    They double from `first`, for a caller that may stop early.
    """
    most = max(int(_AT_ONCE / max(size, 64)), 1)
    portion = first or most
    while count > 0:
        yield (portion := min(portion, most, count))
        count, portion = count - portion, 2 * portion
