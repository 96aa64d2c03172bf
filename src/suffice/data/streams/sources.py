"""Which data are streams, and how weights and labels are laid beside them."""

import operator
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import chain, islice, pairwise
from typing import Any

import numpy as np

from suffice.core.errors import DataError
from suffice.core.types import Data
from suffice.data.arrays import as_array
from suffice.data.censored import Censored
from suffice.data.sequences import Sequences, checked_lengths, in_key_order, in_order_seen
from suffice.data.streams.batch import Batch
from suffice.data.streams.stream import Once, Stream
from suffice.data.tables import column_names, select

#: About how many numbers a batch holds, and how many single rows of an iterator make one.
CELLS, _GROUPED = 2**19, 8192


def is_dask(data: Data) -> bool:
    """An array or a frame; not a lone number, a bag or a delayed value."""
    kind = type(data)
    return hasattr(kind, "__dask_graph__") and hasattr(kind, "ndim") and bool(data.ndim)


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
        stream = Once([_OneShot(_batches(chain(first, data), table, names))], names)
    named = {role: stream_column(stream, own) for role, own in extras.items() if own is not None}
    if by_name := {role: name for role, name in named.items() if isinstance(name, str)}:
        stream = (stream.remade or stream.with_columns)(**by_name)
    for role in [role for role in named if role not in by_name]:
        stream = _beside(stream, role, extras[role], data)
        stream.roles |= {role}
    return stream


def in_sequences(frame: Data, by: Any, order: Any, columns: Any, day_first: bool | None) -> Any:
    """`Sequences.from_frame`, for a stream."""
    columns = [columns] if isinstance(columns, str) else columns
    return _arranged(as_stream(frame), columns, day_first, sequence=by, order=order)


def _arranged(whole: Stream, columns: Any, day_first: bool | None, **roles: Any) -> Stream:
    stream = as_stream(whole, **roles)
    if columns is not None:
        names = [own for own in roles.values() if isinstance(own, str)]
        stream = stream.selected([name for name in columns if name not in names])
    if day_first is not None:
        stream = stream.mapped(partial(_dated, day_first))
    if columns is not None or day_first is not None:
        stream.remade = partial(_arranged, whole, columns, day_first, **roles)
    return stream


def of_lengths(data: Data, lengths: Data) -> Stream:
    """`Sequences(data, lengths)`, for a stream."""
    if lengths is None:
        if not hasattr(data, "chunks") or data.ndim < 2 or np.isnan(data.shape).any():
            raise DataError("For a table, give the lengths, or use Sequences.from_frame.")
        lengths, data = np.full(len(data), data.shape[1]), data.reshape(-1, *data.shape[2:])
    stream = as_stream(data)
    firsts = np.cumsum([0, *stream.per_piece(_count)])
    ends = checked_lengths(lengths, firsts[-1]).cumsum()
    numbered = []
    for first, last in pairwise(firsts.tolist()):
        before, through = ends.searchsorted([first, last], "right")
        numbered.append(partial(_numbered, ends[before:through] - first, before))
    stream = stream.piecewise(numbered)
    stream.roles |= {"sequence"}
    return stream


def _numbered(ends: Any, before: int, batches: Iterable[Batch]) -> Iterator[Batch]:
    for batch in batches:
        ids = before + ends.searchsorted(np.arange(len(batch)), "right")
        ends = ends - len(batch)
        yield replace(batch, extras=batch.extras | {"sequence": ids})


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


def _batches(items: Iterator[Any], table: bool, names: Any) -> Iterator[Batch]:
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
            if names and (own := column_names(item)) != names and set(own or ()) == set(names):
                item = dict(zip(names, select(item, names, None), strict=True))
            yield Batch.counted(item, "row {0} of batch {1}", index)


def _is_row(item: Any, table: bool) -> bool:
    if isinstance(item, Mapping):
        return all(np.isscalar(cell) or cell is None for cell in item.values())
    if isinstance(item, Censored | Sequences) or column_names(item) is not None:
        return False
    return (item.ndim if hasattr(item, "ndim") else as_array(item).ndim) <= table


def _beside(stream: Any, role: str, column: Any, data: Any) -> Stream:
    if is_dask(column) and hasattr(stream, "beside"):
        if all(hasattr(own, "chunks") and np.isfinite(own.shape[0]) for own in (column, data)):
            if column.shape[0] != data.shape[0]:
                raise DataError(f"There are {column.shape[0]} {role} for {data.shape[0]} rows.")
            column = column.rechunk({0: data.chunks[0]})
        return stream.beside(role, column)
    by_key = "sequence" in stream.roles and stream.repeatable
    if by_key and isinstance(column, Mapping):
        return _per_sequence(stream, role, column)
    given, column = column, as_array(column)
    if not column.ndim:
        raise DataError(f"The {role} must be an array or a column's name, not {given!r:.60}.")
    lengths = stream.per_piece(_count) if stream.repeatable else [len(column)]
    if by_key and sum(lengths) != len(column):
        return _per_sequence(stream, role, given)
    if sum(lengths) != len(column):
        raise DataError(
            f"There are {len(column)} {role} for {sum(lengths)} rows; give one per row."
        )
    parts = np.split(column, np.cumsum(lengths[:-1], dtype=int))
    return stream.piecewise([partial(_dealt, role, part) for part in parts])


def _per_sequence(stream: Stream, role: str, values: Any) -> Stream:
    """A value for each sequence, in the order that they first appear, or by its name."""
    keys = list(stream.fold(_keys, operator.or_) or ())
    # The ids in a text file stay text.
    if isinstance(values, Mapping) and all(isinstance(key, str) for key in keys):
        values = {str(key): value for key, value in values.items()}
    elif hasattr(values, "rename_axis") and all(isinstance(key, str) for key in keys):
        values = values if values.index.name is None else values.rename(index=str)
    values = as_array(in_key_order(keys, values))
    if len(values) != len(keys):
        raise DataError(f"There are {len(values)} {role} for {len(keys)} sequences.")
    return stream.mapped(partial(_looked_up, role, dict(zip(keys, values, strict=True))))


def _keys(batch: Batch) -> dict[Any, None]:
    with batch.naming_places():
        return dict.fromkeys(in_order_seen(batch.extras["sequence"])[0])


def _looked_up(role: str, values: dict[Any, Any], batch: Batch) -> Batch:
    keys, index = in_order_seen(batch.extras["sequence"])
    column = as_array([values[key] for key in keys])[index]
    return replace(batch, extras=batch.extras | {role: column})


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
