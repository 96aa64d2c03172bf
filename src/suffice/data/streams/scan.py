"""Files as a stream."""

import glob
import os
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from suffice.core.errors import DataError
from suffice.data.censored import Censored
from suffice.data.files.pieces import File, Piece, open_files
from suffice.data.files.table import INDEX_NAME, Table, loose
from suffice.data.sequences import joined_rows
from suffice.data.streams.batch import SOURCE, Batch
from suffice.data.streams.stores import Spool
from suffice.data.streams.stream import Stream
from suffice.data.tables import column_names

#: From some rows of a file to their data, and their other columns by role.
Reader = Callable[[Table], tuple[Any, dict[str, Any]]]


def scan(
    path: Any, columns: str | Sequence[str] | None = None, *, batch_rows: int | None = None,
    **options: Any,
) -> "Scan":  # fmt: skip
    """CSV or Parquet files that are read in batches, as often as a fit needs.

    Parameters
    ----------
    path : a file, a folder, a pattern such as "data/*.parquet", or a list of them
    columns : str or list of str, optional
        By default, all that are not named as weights, labels, sequence ids or order.
    batch_rows : int, optional
        About how many rows to hold at a time.
    encoding, delimiter, decimal, header : optional
        As for the commands.
    """
    if unknown := options.keys() - {"encoding", "delimiter", "decimal", "header", "sheet"}:
        raise TypeError(f"scan takes no option {min(unknown)!r}.")
    if not (batch_rows is None or (isinstance(batch_rows, int | np.integer) and batch_rows > 0)):
        raise DataError(f"batch_rows must be a whole number, 1 or more, not {batch_rows!r}.")
    files = open_files(matching_paths(path), batch_rows, **options)
    return Scan(files, [columns] if isinstance(columns, str) else columns)


def matching_paths(path: Any) -> list[str]:
    """In natural order, so that part.10 follows part.9."""
    if isinstance(path, list | tuple) and path:
        return [name for own in path for name in matching_paths(own)]
    if not isinstance(path, str | os.PathLike):
        raise DataError(f"Give a path, a pattern or a list of them, not {path!r:.60}.")
    pattern = os.path.expanduser(path)
    if os.path.isdir(pattern):
        pattern = os.path.join(glob.escape(pattern), "**", "[!_]*.*")
    elif os.path.exists(pattern) or not glob.has_magic(pattern):
        return [pattern]
    if not (found := list(filter(os.path.isfile, glob.glob(pattern, recursive=True)))):
        raise DataError(f"No file matches {path}.")
    return sorted(found, key=lambda name: re.sub(r"\d+", lambda run: run[0].zfill(20), name))


def tables_of(files: Sequence[File], reader: Reader) -> Stream:
    """`reader` is tried on each file's first rows, which shows the columns that it needs."""
    pieces: list[Any] = []
    sources = [f"{file.head.unit} {{}} of {file.name}" for file in files]
    for number, file in enumerate(files):
        file.head.used.clear()
        data, extras = _read(reader, file, file.head)
        used = sorted(file.head.used)
        for piece in file.pieces(len(used) or 1):
            pieces.append(partial(_batches, file, piece, used, reader, number, sources))
    return Stream(pieces or [list], column_names(data), extras)


def _read(reader: Reader, file: File, table: Table) -> Any:
    try:
        return reader(table)
    except DataError as error:
        raise DataError(f"In {file.name}: {error}") from None


def _batches(
    file: File, piece: Piece, used: list[int], reader: Reader, number: int, sources: list[str]
) -> Iterator[Batch]:
    file.check_unchanged()
    for table in piece(used):
        if table.n_rows:
            lines, start = table.lines, number * SOURCE
            places = (
                range(start + lines[0], start + lines[-1] + 1)
                if isinstance(lines, range)
                else lines + start
            )
            data, extras = _read(reader, file, table)
            yield Batch(data, places, sources, extras)


def parsed_once(files: Sequence[File], stream: Stream) -> Stream:
    if all(file.kind != "text" for file in files):
        return stream
    return stream._of(list(map(Spool().keeping, stream.pieces)))


class Scan(Stream):
    """Loop over it for its batches, each a dict of columns. `collect` reads it all."""

    def __init__(
        self, files: list[File], columns: Sequence[str] | None, roles: dict[str, str] | None = None
    ) -> None:
        head = files[0].head
        self.files, self.paths = files, [os.path.abspath(file.name) for file in files]
        self._roles = {role: head.find(name) for role, name in (roles or {}).items()}
        if columns is None:
            named = (n for n, given in zip(head.names, head.header, strict=True) if given.strip())
            columns = [name for name in named if not re.fullmatch(INDEX_NAME, name)]
        self.roles = frozenset(self._roles)
        taken = set(map(loose, self._roles.values()))
        self.names = tuple(name for name in columns if loose(head.find(name)) not in taken)
        if not self.names or len(set(map(head.find, self.names))) < len(self.names):
            raise DataError(f"Name at least one column of data, and each once: {list(columns)}.")
        self._variants: dict[Any, Scan] = {}
        numeric = set(head.numeric_names())
        # A column that begins with no values at all is taken for numbers.
        self._text = {n for n in self.names if head.find(n) not in numeric and any(head.labels(n))}

    @cached_property
    def pieces(self) -> Sequence[Any]:  # type: ignore[override]
        numeric = set(self.files[0].head.numeric_names())
        kinds = {role: (name, name in numeric) for role, name in self._roles.items()}
        reader = partial(_columns, self.names or (), self._text, kinds)
        return parsed_once(self.files, tables_of(self.files, reader)).pieces

    @property
    def _kind(self) -> type[Stream]:
        return Stream

    def with_columns(self, **roles: Any) -> "Scan":
        # Each variant is kept, so that its text is parsed once for all the fits that use it.
        if (key := tuple(roles.items())) not in self._variants:
            self._variants[key] = Scan(self.files, self.names, self._roles | roles)
        return self._variants[key]

    def selected(self, names: Sequence[str]) -> "Scan":
        return Scan(self.files, names, self._roles)

    def _merged(self, function: Any) -> Any:
        for file in self.files:
            file.check_unchanged()
        return super()._merged(function)

    def collect(self) -> dict[str, Any]:
        """All the rows, as a dict of columns."""
        return joined_rows(list(self) or [{name: [] for name in self.names or ()}])

    def __repr__(self) -> str:
        more = f" and {len(self.files) - 1} more" * (len(self.files) > 1)
        return f"Scan({self.files[0].name}{more}, columns={list(self.names or ())!r:.300})"


def _columns(
    names: Sequence[str], text: set[str], roles: dict[str, tuple[str, bool]], table: Table
) -> tuple[Any, dict[str, Any]]:
    data = {
        name: table.labels(name) if name in text else measurements(table, name) for name in names
    }
    return data, {role: extra_column(table, role, *own) for role, own in roles.items()}


def measurements(table: Table, name: str) -> Any:
    """Numbers, or ranges if some cells are limits."""
    values, limits = table.numbers_or_bounds(name)
    return values if limits is None else Censored(*limits)


def extra_column(table: Table, role: str, name: str, numeric: bool) -> Any:
    """`numeric` is decided once for a file, so that a name is spelt alike in every batch."""
    if role == "weights":
        return table.numbers(name)
    if (typed := table.typed(name)) is not None:
        return typed
    # As numbers, ids such as 1.1 and 1.10, or very long ones, would merge.
    return table.numbers(name) if numeric and role != "sequence" else table.labels(name)
