"""Sequences after intake. Their blocks are whole sequences."""

from itertools import pairwise
from typing import Any, Self

import numpy as np

from suffice.core.caching import cached_property
from suffice.core.types import Floats, Ints
from suffice.data.rows import Rows

#: A search looks at this many times more steps than it would rows, since states change rarely.
_STEPS_PER_ROW = 12
#: In a search, longer sequences are cut into pieces of this length.
_PIECE = 4000


class SequenceRows(Rows):
    """Rows in sequence order. `steps` are the same rows, for the emissions."""

    def __init__(self, steps: Rows, starts: Ints, positions: Ints | None = None) -> None:
        super().__init__(steps.values, steps.given_weights, steps.upper, steps.gaps, steps.labels)
        self.steps = Rows(steps.values, steps.given_weights, steps.upper, steps.gaps)
        #: Where each sequence begins, and where the last ends.
        self.starts = starts
        #: Each row's place in the user's data, unless it is its own.
        self.positions = positions

    @property
    def lengths(self) -> Ints:
        return np.diff(self.starts)

    @cached_property
    def sequence_weights(self) -> Floats:
        given = self.given_weights
        return np.ones(len(self.starts) - 1) if given is None else given[self.starts[:-1]]

    @cached_property
    def n(self) -> float:
        """The total weight of the steps in which something is observed."""
        if not self.gaps:
            return self.steps.n
        return float(self.weights[self._observed].sum())

    @property
    def _observed(self) -> Any:
        return ~np.isnan(self.values).reshape(len(self), -1).all(axis=1)

    def trimmed(self) -> Self:
        """With each sequence ending at its last step that has a value or a label."""
        known = self._observed if self.labels is None else self._observed | (self.labels >= 0)
        begins = self.starts[:-1]
        if known[self.starts[1:] - 1].all():
            return self
        last = np.maximum.reduceat(np.arange(len(self)) * known, begins)
        return self.pieces(begins, np.maximum(last - begins, 0) + 1)

    def tallied(self) -> Self:
        return self  # Equal rows are not alike when their neighbours differ.

    def joined(self, other: Any) -> Self:
        starts = np.append(self.starts, len(self) + other.starts[1:])
        return type(self)(Rows.joined(self, other), starts)

    def copy(self) -> Self:
        return type(self)(super().copy(), self.starts)

    def lined_up(self, result: Any) -> Any:
        """A result per row, in the order of the user's data."""
        if self.positions is None:
            return result
        restored = np.empty_like(result)
        restored[self.positions] = result
        return restored

    def place(self, row: int) -> int:
        return int(row if self.positions is None else self.positions[row])

    def pieces(self, begins: Ints, lengths: Ints) -> Self:
        starts = np.append(0, lengths.cumsum())
        rows = np.arange(starts[-1]) + np.repeat(begins - starts[:-1], lengths)
        return type(self)(
            self[rows], starts, rows if self.positions is None else self.positions[rows]
        )

    def _cut(self, width: int) -> list[Any]:
        spans, starts = self.spans(width), self.starts
        cuts = np.unique(np.append(starts.searchsorted([s.start for s in spans]), len(starts) - 1))
        blocks = []
        for a, b in pairwise(cuts.tolist()):
            block = SequenceRows(self[starts[a] : starts[b]], starts[a : b + 1] - starts[a])
            block.steps.is_block = len(block) < 1.9 * spans[0].stop
            blocks.append(block)
        return blocks

    def sample(
        self, size: int, rng: np.random.Generator, extremes: bool, whole: bool = False
    ) -> Any:
        """Some of the sequences, or unless they must be `whole`, some pieces of them."""
        size *= _STEPS_PER_ROW
        if len(self) <= 1.5 * size:
            return self
        begins = self.starts[:-1]
        if not whole:
            begins = np.concatenate(
                [np.arange(a, b, _PIECE) for a, b in pairwise(self.starts.tolist())]
            )
        lengths = np.diff(begins, append=len(self))
        shuffled = rng.permutation(len(begins))
        chosen = shuffled[: lengths[shuffled].cumsum().searchsorted(size) + 1]
        needed = self._extremes() if extremes else np.zeros(0, np.intp)
        if self.labels is not None:
            needed = np.append(needed, np.unique(self.labels, return_index=True)[1])
        chosen = np.union1d(chosen, begins.searchsorted(needed, side="right") - 1)
        return self if len(chosen) == len(begins) else self.pieces(begins[chosen], lengths[chosen])
