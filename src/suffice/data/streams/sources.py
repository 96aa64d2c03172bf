"""Which data are streams, and how weights and labels are laid beside them."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np

from suffice.core.errors import DataError
from suffice.core.types import Data
from suffice.data.arrays import as_array
from suffice.data.censored import Censored
from suffice.data.sequences import Sequences
from suffice.data.streams.batch import Batch
from suffice.data.streams.stream import Once, Stream
from suffice.data.tables import column_names

#: About how many numbers a batch holds, and how many single rows of an iterator make one.
CELLS, _GROUPED = 2**19, 8192


def is_dask(data: Data) -> bool:
    return hasattr(data, "__dask_graph__") and hasattr(data, "to_delayed")


def is_stream(data: Data, model: Any = None) -> bool:
    if isinstance(data, np.ndarray):
        # One sequence is needed whole, so a mapped one is best left where it is.
        cuttable = data.ndim <= 2 and not getattr(model, "_sequential", False)
        return isinstance(data, np.memmap) and data.size > CELLS and cuttable
    return isinstance(data, Stream | Iterator) or is_dask(data)


def as_stream(data: Data, table: bool = False, **extras: Any) -> Stream:
    """`table` says whether a flat list from an iterator is one row, or a batch of values."""
    stream = data
    if is_dask(data):
        from suffice.data.streams.cluster import Tasks

        stream = Tasks.of_collection(data)
    elif isinstance(data, np.memmap):
        step = max(CELLS // data[0].size, 1)
        stream = Stream([partial(_slice, data, at, step) for at in range(0, len(data), step)])
    elif not isinstance(data, Stream):
        first = list(islice(data, 1))
        names = column_names(first[0]) if first else None
        stream = Once([_OneShot(_batches(chain(first, data), table))], names)
    named = {role: stream_column(stream, own) for role, own in extras.items() if own is not None}
    if by_name := {role: name for role, name in named.items() if isinstance(name, str)}:
        stream = stream.with_columns(**by_name)
    for role in [role for role in named if role not in by_name]:
        stream = _beside(stream, role, extras[role], data)
        stream.roles |= {role}
    return stream


def in_sequences(frame: Data, by: Any, order: Any, columns: Any, day_first: bool | None) -> Any:
    """`Sequences.from_frame`, for a stream."""
    stream = as_stream(frame, sequence=by, order=order)
    if columns is not None:
        stream = stream.selected([columns] if isinstance(columns, str) else columns)
    return stream if day_first is None else stream.mapped(partial(_dated, day_first))


def _dated(day_first: bool, batch: Batch) -> Batch:
    return replace(batch, extras=batch.extras | {"day_first": np.full(len(batch), day_first)})


def stream_column(stream: Any, column: Any) -> Any:
    """A scan of one column of the same files stands for that column's name."""
    paths = getattr(column, "paths", None)
    if paths is None:
        return column
    if paths != getattr(stream, "paths", None) or len(column.names) != 1:
        raise DataError("Labels and weights must be one column of the files that the data are in.")
    return column.names[0]


class _OneShot:
    def __init__(self, batches: Iterator[Batch]) -> None:
        self.batches = [batches]

    def __call__(self) -> Iterator[Batch]:
        if not self.batches:
            Once([]).require_repeatable("this work")
        return self.batches.pop()


def _slice(array: Any, start: int, length: int) -> list[Batch]:
    return [Batch.counted(np.asarray(array[start : start + length]), "row {0}", 0, start)]


def _batches(items: Iterator[Any], table: bool) -> Iterator[Batch]:
    for index, item in enumerate(items):
        if _is_row(item, table):
            item = [item, *islice(items, _GROUPED - 1)]
            if isinstance(item[0], Mapping):
                item = {name: [row.get(name) for row in item] for name in item[0]}
        if isinstance(item, Sequences):
            ids = np.repeat(np.arange(len(item)), item.lengths)
            order = np.arange(len(ids)) if item.positions is None else item.positions.argsort()
            extras = {"sequence": ids[order] + (index << 32), "order": order}
            yield replace(Batch.counted(item.data, "row {0} of batch {1}", index), extras=extras)
        else:
            yield Batch.counted(item, "row {0} of batch {1}", index)


def _is_row(item: Any, table: bool) -> bool:
    if isinstance(item, Mapping):
        return all(np.isscalar(cell) or cell is None for cell in item.values())
    return not isinstance(item, Censored | Sequences) and np.ndim(item) <= table


def _beside(stream: Any, role: str, column: Any, data: Any) -> Stream:
    if is_dask(column) and hasattr(stream, "beside"):
        if hasattr(column, "chunks") and hasattr(data, "chunks") and np.isfinite(data.shape[0]):
            if column.shape[0] != data.shape[0]:
                raise DataError(f"There are {column.shape[0]} {role} for {data.shape[0]} rows.")
            column = column.rechunk({0: data.chunks[0]})
        return stream.beside(role, column)
    column = as_array(column)
    lengths = stream.per_piece(_count) if stream.repeatable else [len(column)]
    if sum(lengths) != len(column):
        raise DataError(
            f"There are {len(column)} {role} for {sum(lengths)} rows; give one per row."
        )
    parts = np.split(column, np.cumsum(lengths[:-1], dtype=int))
    return stream.piecewise([partial(_dealt, role, part) for part in parts])


def _count(batches: Iterable[Batch]) -> int:
    return sum(map(len, batches))


def _dealt(role: str, column: Any, batches: Iterable[Batch]) -> Iterator[Batch]:
    for batch in batches:
        own, column = column[: len(batch)], column[len(batch) :]
        if len(own) < len(batch):
            raise DataError(f"There are fewer {role} than rows; give one per row.")
        yield replace(batch, extras=batch.extras | {role: own})
    if len(column):
        raise DataError(f"There are more {role} than rows; give one per row.")
