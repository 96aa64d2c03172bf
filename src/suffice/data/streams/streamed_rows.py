"""Rows that stay where they are. They answer a fit's questions as rows in memory do."""

import zlib
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from suffice.core.caching import cached_property
from suffice.core.errors import DataError
from suffice.data.rows import Rows
from suffice.data.sequence_rows import SequenceRows
from suffice.data.streams.stream import Stream
from suffice.data.streams.survey import Survey

#: Work that cannot go batch by batch gathers up to this many numbers, which take 512 MB.
MOST_GATHERED = 2**26


class StreamedRows(Rows):
    """`stream` yields `Rows`. What is not answered by a pass, or by the survey, gathers them."""

    def __init__(self, stream: Stream, **known: Any) -> None:
        self.stream, self._memory = stream, {}
        vars(self).update(known)

    @cached_property
    def survey(self) -> Survey:
        return self.stream.fold(_surveyed, even_empty=True) or Survey.of(Rows(np.zeros(0)), 0, 0)

    @cached_property
    def glimpse(self) -> Rows:
        return self.survey.glimpse()

    @cached_property
    def gathered(self) -> Any:
        check_gathering(len(self) * self.dimension)
        return self.stream.fold(_same, _joined)

    def __getattr__(self, name: str) -> Any:
        if name == "gaps":
            return self.glimpse.gaps
        if name not in ("values", "upper", "labels", "given_weights", "starts", "positions"):
            raise AttributeError(name)
        return getattr(self.gathered, name)

    def __len__(self) -> int:
        return self.length

    @cached_property
    def dimension(self) -> int:
        return self.glimpse.dimension

    @cached_property
    def length(self) -> int:
        return self.survey.length

    @cached_property
    def n(self) -> float:
        return self.survey.n

    @cached_property
    def extent(self) -> tuple[float, float]:
        return self.glimpse.extent

    def reduce(self, statistic: Callable[[Rows], Any], width: int = 1) -> Any:
        return self.stream.fold(partial(_reduced, statistic, width))

    def pilot(self, size: int) -> Rows:
        return self.glimpse.pilot(size)

    def sample(self, size: int, rng: np.random.Generator, extremes: bool) -> Rows:
        return self.glimpse.sample(size, rng, extremes)

    def tallied(self) -> Rows:
        return self.stream.fold(Rows.tallied, _tallied)

    def copy(self) -> Rows:
        return self

    def for_many_passes(self) -> "StreamedRows":
        return type(self)(self.stream.kept(), _unkept=self.stream)

    def at_rest(self) -> "StreamedRows":
        """Without the memory that a fit's passes held."""
        known = {k: v for k, v in vars(self).items() if k in ("n", "length", "survey", "glimpse")}
        return type(self)(vars(self).get("_unkept", self.stream), **known)

    def changed(self, function: Callable[[Any], Any]) -> Rows:
        return streamed(self.stream.mapped(function), isinstance(self, SequenceRows))

    def _viewed(self, function: Callable[[Rows], Rows]) -> Rows:
        """As `changed`, where every row stays, so that the survey still holds."""
        known = {"length": len(self), "n": self.n, "glimpse": function(self.glimpse)}
        return StreamedRows(self.stream.mapped(function), **known)

    def column(self, index: int | tuple[int, ...]) -> Rows:
        return self.remember(("column", index), lambda: self._viewed(partial(_column, index)))


class StreamedSequences(StreamedRows, SequenceRows):  # type: ignore[misc]
    @cached_property
    def steps(self) -> Rows:  # type: ignore[override]
        return self._viewed(_steps)

    def tallied(self) -> Any:
        return self

    def pieces(self, begins: Any, lengths: Any) -> Any:
        return self.gathered.pieces(begins, lengths)

    def trimmed(self) -> Any:
        return self.changed(SequenceRows.trimmed)

    def sample(
        self, size: int, rng: np.random.Generator, extremes: bool, whole: bool = False
    ) -> Any:
        sample, witnesses = self.survey.drawn.sample(size, rng, False, whole), self.survey.witnesses
        if whole or not extremes:
            return sample
        return sample.joined(SequenceRows(witnesses, np.arange(len(witnesses) + 1)))


def check_gathering(cells: int) -> None:
    if cells > MOST_GATHERED:
        raise DataError(
            f"This needs all the rows in memory, and there are {cells:,} numbers or more, where "
            f"the limit for a stream is {MOST_GATHERED:,}. Use a sample, or collect() them."
        )


def streamed(stream: Stream, sequential: bool, **known: Any) -> StreamedRows:
    return (StreamedSequences if sequential else StreamedRows)(stream, **known)


def _surveyed(rows: Rows) -> Survey:
    # The seed depends on the rows alone, so it is the same wherever they are read.
    seed = zlib.crc32(rows.values[:: len(rows) // 64 + 1].tobytes())
    return Survey.of(rows, rows.n_missing, seed)


def _same(rows: Rows) -> Rows:
    return rows


def _joined(first: Rows, second: Rows) -> Rows:
    return first.joined(second)


def _tallied(first: Rows, second: Rows) -> Rows:
    return first.joined(second).tallied()


def _reduced(statistic: Callable[[Rows], Any], width: int, rows: Rows) -> Any:
    return rows.reduce(statistic, width)


def _column(index: Any, rows: Rows) -> Rows:
    return rows.column(index)


def _steps(rows: Any) -> Rows:
    return getattr(rows, "steps", rows)
