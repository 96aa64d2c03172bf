"""What one pass learns about a stream: its size, a random sample, and its most extreme rows."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from suffice.core.types import Floats
from suffice.data.rows import Rows
from suffice.data.sequence_rows import SequenceRows

#: The sample has this many rows, or steps, unless that would be more numbers than this.
_ROWS, _STEPS, _CELLS = 30_000, 60_000, 2**20


@dataclass
class Survey:
    length: int
    n: float
    n_missing: int
    drawn: Any
    #: A random number for each row or sequence in the sample. The smallest stay.
    keys: Floats
    #: Enough rows to show each column's range, and whether it has gaps or censoring.
    witnesses: Rows

    @classmethod
    def of(cls, rows: Any, n_missing: int, seed: int) -> Self:
        cases = len(rows.starts) - 1 if isinstance(rows, SequenceRows) else len(rows)
        drawn, keys = _thinned(rows, np.random.default_rng(seed).random(cases))
        return cls(len(rows), rows.n, n_missing, drawn, keys, _witnesses(rows))

    def __add__(self, other: Self) -> "Survey":
        counts = self.length + other.length, self.n + other.n, self.n_missing + other.n_missing
        if not (self.length and other.length):
            own = self if self.length else other
            return Survey(*counts, own.drawn, own.keys, own.witnesses)
        drawn = _thinned(self.drawn.joined(other.drawn), np.append(self.keys, other.keys))
        return Survey(*counts, *drawn, _witnesses(self.witnesses.joined(other.witnesses)))

    def glimpse(self) -> Rows:
        """The sample, weighted to stand for all the rows, followed by the witnesses."""
        drawn = getattr(self.drawn, "steps", self.drawn)
        if len(drawn) == self.length:
            return drawn
        scaled = drawn.weighted(drawn.weights * (self.length / len(drawn)))
        return scaled.joined(self.witnesses)


def _thinned(rows: Any, keys: Floats) -> tuple[Any, Floats]:
    room = max(_CELLS // rows.dimension, 1000)
    if isinstance(rows, SequenceRows):
        room, order = min(room, _STEPS), keys.argsort()
        chosen = np.sort(order[: rows.lengths[order].cumsum().searchsorted(room) + 1])
        lengths = np.minimum(rows.lengths[chosen], room)
        return rows.pieces(rows.starts[chosen], lengths), keys[chosen]
    room = min(room, _ROWS)
    chosen = np.sort(keys.argpartition(room)[:room]) if len(keys) > room else np.arange(len(keys))
    return rows[chosen], keys[chosen]


def _witnesses(rows: Rows) -> Rows:
    if not len(rows):
        return rows[:]
    lower = rows.values.reshape(len(rows), -1)
    chosen: list[Any] = [[rows.weights.argmin(), rows.weights.argmax()]]
    if rows.upper is None and not rows.gaps:
        chosen += [lower.argmin(axis=0), lower.argmax(axis=0)]
    else:
        upper = lower if rows.upper is None else rows.upper.reshape(lower.shape)
        chosen += [own.argmax(axis=0) for own in (np.isnan(lower), lower < upper, lower == upper)]
        for ends in lower, upper:
            chosen.append(np.where(np.isfinite(ends), ends, np.inf).argmin(axis=0))
            chosen.append(np.where(np.isfinite(ends), ends, -np.inf).argmax(axis=0))
    if rows.labels is not None:
        chosen.append(np.unique(rows.labels, return_index=True)[1])
    return rows[np.unique(np.concatenate(chosen))]
