"""Rows that come in sequences."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence, Sized
from typing import Any, NoReturn, Self

import numpy as np

from suffice.core.caching import cached_property
from suffice.core.errors import DataError, RowError
from suffice.core.types import Data, Ints
from suffice.data.arrays import as_array, as_column
from suffice.data.censored import Censored
from suffice.data.symbols import factorize
from suffice.data.tables import column_keys, column_names, columns_of
from suffice.data.times import readings


class Sequences:
    """Several sequences, of any lengths.

    Parameters
    ----------
    data : list of sequences, or one column or table of all their rows
    lengths : array-like of int
        How many rows each sequence has, if `data` holds them one after another.

    Results per row line up with the rows of `data`. Results per sequence, and weights, follow
    `keys`. An index gives one sequence's rows, in time order; a slice or list gives `Sequences`.
    A scan or a Dask collection gives a stream.

    Examples
    --------
    >>> Sequences([[1, 2, 3], [4, 5]]).lengths.tolist()
    [3, 2]
    """

    #: Each row of `data` in sequence order, unless that is their own.
    positions: Any = None

    def __new__(cls, data: Data = None, lengths: Data = None) -> Any:
        from suffice.data.streams.sources import is_stream, of_lengths

        if not isinstance(data, np.ndarray | Iterator) and is_stream(data):
            return of_lengths(data, lengths)
        return super().__new__(cls)

    def __init__(self, data: Data, lengths: Data = None) -> None:
        if lengths is None:
            parts = [list(part) if isinstance(part, str) else part for part in _listed(data)]
            lengths = [count_rows(part) for part in parts]
            data = joined_rows(parts)
        self.data, self.lengths = data, checked_lengths(lengths, count_rows(data))
        self.starts = np.append(0, self.lengths.cumsum())
        self.keys: Sequence[Any] = range(len(self.lengths))

    @classmethod
    def from_frame(
        cls,
        frame: Data,
        by: str | None = None,
        order: str | None = None,
        columns: str | Sequence[str] | None = None,
        day_first: bool | None = None,
    ) -> Self:
        """From a long table, whose sequences may be interleaved.

        `by` names the column that tells sequences apart, and `order` one of numbers or dates that
        orders each. `columns` are the observations: by default, all the others. `day_first` says
        how to read a date such as 01/02/2024, where that matters. A stream gives a stream.
        """
        from suffice.data.streams.sources import in_sequences, is_stream

        if is_stream(frame):
            return in_sequences(frame, by, order, columns, day_first)
        names = column_keys(frame)
        if not isinstance(by, Hashable) or not isinstance(order, Hashable):
            raise DataError("by and order each name one column. Join several into one first.")
        if columns is None:
            columns = [name for name in names if name not in (by, order)]
        columns = [columns] if np.ndim(columns) == 0 else list(columns)  # type: ignore[list-item]
        if absent := [
            name for name in (by, order, *columns) if name is not None and name not in names
        ]:
            raise DataError(f"The table has no column {absent[0]!r}; it has {names!r:.300}.")
        if not columns:
            raise DataError("The table has no column of observations.")
        data = {str(name): frame[name] for name in columns}
        ids, times = (None if name is None else frame[name] for name in (by, order))
        return cls._arranged(data, ids, times, day_first)

    @classmethod
    def _arranged(cls, data: Data, ids: Data, times: Data, day_first: bool | None) -> Self:
        rows = count_rows(data)
        keys, groups = ([0], np.zeros(rows, np.intp)) if ids is None else in_order_seen(ids)
        sequences = cls(data, np.bincount(groups))
        clocks = [np.arange(rows)] if times is None else readings(times, day_first)
        positions, *others = (_sorted_by(groups, clock) for clock in clocks)
        if others and (differ := positions != others[0]).any():
            row = int(positions[differ.argmax()])
            raise RowError(
                f"the date {str(as_array(times)[row])!r} is ambiguous: "
                "the order depends on whether days "
                "or months come first. Say which with day_first=, or --day-first or --month-first.",
                row,
            )
        clock, group = clocks[0][positions], groups[positions]
        if (tied := (clock[1:] == clock[:-1]) & (group[1:] == group[:-1])).any():
            row = int(positions[tied.argmax() + 1])
            where = (
                ". Does a column tell sequences apart?"
                if ids is None
                else f" in sequence {keys[groups[row]]!r}."
            )
            raise RowError(
                f"the time {str(as_array(times)[row]).removesuffix('.0')} is a duplicate{where}",
                row,
            )
        sequences.keys, sequences.positions = keys, positions
        return sequences

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice) or np.ndim(index):
            chosen = np.arange(len(self))[index].tolist()
            part = type(self)([self[i] for i in chosen])
            if not isinstance(self.keys, range):
                part.keys = [self.keys[i] for i in chosen]
            return part
        index = range(len(self))[index]
        rows = np.arange(self.starts[index], self.starts[index + 1])
        return taken_rows(self._plain, rows if self.positions is None else self.positions[rows])

    def _in_key_order(self, values: Data) -> Data:
        return in_key_order(self.keys, values)

    @cached_property
    def _plain(self) -> Any:
        return joined_rows([self.data])

    def __iter__(self) -> Iterator[Any]:
        return (self[index] for index in range(len(self)))

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        raise DataError(
            "Sequences are for an HMM or a MarkovChain. For their rows alone, use .data."
        )

    def __repr__(self) -> str:
        return f"Sequences({len(self)} sequences, {self.starts[-1]} rows)"


def checked_lengths(lengths: Data, rows: int) -> Ints:
    given = np.atleast_1d(as_array(lengths))
    if (
        given.ndim > 1
        or given.dtype.kind not in "iuf"
        or not ((given >= 1) & (given % 1 == 0)).all()
    ):
        raise DataError("Every sequence needs a whole number of rows, 1 or more.")
    if (total := int(given.sum())) != rows:
        raise DataError(f"The lengths add up to {total}, but there are {rows} rows.")
    return given.astype(np.intp)


def in_key_order(keys: Sequence[Any], values: Data) -> Data:
    """A value per sequence. A dict, or a Series indexed by their names, is looked up."""
    index: Any = getattr(values, "index", None)
    if hasattr(index, "name") and np.ndim(values) == 1 and not isinstance(keys, range):
        names = index.tolist()
        # An index with no name may be mere row numbers, which can resemble the keys.
        numbers = names == list(range(len(names))) or set(names) != set(keys)
        if set(keys) <= set(names) and (index.name is not None or not numbers):
            return values if len(set(names)) < len(names) else values.loc[keys]
    if not isinstance(values, Mapping):
        return values
    if absent := [key for key in keys if key not in values]:
        raise DataError(f"No value is given for the sequence {absent[0]!r}.")
    return [values[key] for key in keys]


def as_sequences(data: Data) -> Sequences:
    """Anything else is one sequence."""
    if isinstance(data, Sequences):
        return data
    data = list(data) if isinstance(data, str) else data
    if getattr(data, "ndim", 0) == 3:
        raise DataError("For an array of several sequences, use sf.Sequences(array).")
    if (
        isinstance(data, list | tuple)
        and len(
            {len(row) for row in data[:100] if isinstance(row, Sized) and not isinstance(row, str)}
        )
        > 1
    ):
        raise DataError(
            "For several sequences of different lengths, use sf.Sequences([first, second])."
        )
    if not (rows := count_rows(data)):
        raise DataError("There are no values: the sequence is empty.")
    return Sequences(data.compute() if hasattr(type(data), "compute") else data, [rows])


def count_rows(data: Data) -> int:
    try:
        return len(next(iter(data.values()), ())) if isinstance(data, Mapping) else len(data)
    except TypeError:
        as_array(data)  # A stream gives its own reason.
        raise DataError(
            f"A sequence must be a list, array or table, not {data!r:.40}. "
            "For one long column, give "
            "the lengths: Sequences(data, lengths)."
        ) from None


def _listed(data: Data) -> list[Any]:
    if isinstance(data, str) or not isinstance(data, Iterable):
        raise DataError(f"Give a list of sequences, such as [{data!r:.40}].")
    if column_names(data) is not None or (
        getattr(data, "ndim", 0) == 2 and not isinstance(data, np.ndarray)
    ):
        raise DataError("For a table, give the lengths, or use Sequences.from_frame.")
    if not (parts := list(data)):
        raise DataError("There are no sequences.")
    return parts


def joined_rows(parts: list[Any]) -> Any:
    if any(isinstance(part, Censored) for part in parts):
        parts = [p if isinstance(p, Censored) else Censored(p, p) for p in parts]
        return Censored(
            *[np.concatenate([vars(p)[end] for p in parts]) for end in ("lower", "upper", "strict")]
        )
    if (names := column_names(parts[0])) is not None:
        if any(set(column_names(part) or ()) != set(names) for part in parts):
            raise DataError(f"Every sequence must have the columns {names!r:.300}.")
        tables = [columns_of(part) for part in parts]
        return {name: joined_rows([table[name] for table in tables]) for name in names}
    arrays = [as_array(part) for part in parts]
    if len({array.shape[1:] for array in arrays}) > 1 or arrays[0].ndim == 0:
        raise DataError(
            "Each sequence must be a list of rows, all with the same number of columns."
        )
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


def taken_rows(data: Any, rows: Ints) -> Any:
    if isinstance(data, Censored):
        return Censored(data.lower[rows], data.upper[rows], data.strict[rows])
    return (
        {name: taken_rows(c, rows) for name, c in data.items()}
        if isinstance(data, dict)
        else data[rows]
    )


def _sorted_by(groups: Ints, clock: Any) -> Ints:
    steps = np.diff(groups)
    if ((steps > 0) | ((steps == 0) & (clock[1:] > clock[:-1]))).all():
        return np.arange(len(groups))
    return np.lexsort([clock, groups])


def runs_of(ids: Data) -> tuple[list[Any], Ints, Ints]:
    """The distinct ids; and of each run of equal ones, its index among them and its first row."""
    ids = as_column(as_array(ids))
    starts = np.arange(len(ids))
    if ids.dtype.kind != "O" and len(ids):
        starts = np.flatnonzero(np.append(True, ids[1:] != ids[:-1]))
    distinct, index = factorize(ids[starts])
    if (unnamed := np.array([key is None for key in distinct], bool)[index]).any():
        raise RowError("the sequence's name is missing.", int(starts[unnamed.argmax()]))
    return distinct, index, starts


def in_order_seen(ids: Data) -> tuple[list[Any], Ints]:
    distinct, index, starts = runs_of(ids)
    seen = np.unique(index, return_index=True)[1].argsort()
    lengths = np.diff(starts, append=count_rows(ids))
    return [distinct[code] for code in seen], seen.argsort()[index].repeat(lengths)
