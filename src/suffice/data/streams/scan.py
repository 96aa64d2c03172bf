"""Files as a stream."""

import glob
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from suffice.core.caching import cached_property
from suffice.core.errors import DataError
from suffice.data.censored import Censored
from suffice.data.files.arrow import from_texts
from suffice.data.files.pieces import File, Piece, open_files, settle_late_columns
from suffice.data.files.read import stored_grid
from suffice.data.files.table import INDEX_NAME, Table, loose
from suffice.data.streams.batch import SOURCE, Batch
from suffice.data.streams.stores import Spool
from suffice.data.streams.stream import Stream
from suffice.data.symbols import factorize
from suffice.data.tables import column_names

#: From some rows of a file to their data, and their other columns by role.
Reader = Callable[[Table], tuple[Any, dict[str, Any]]]


def scan(
    path: Any, columns: str | Sequence[str] | None = None, *, batch_rows: int | None = None,
    text: str | Sequence[str] = (), **options: Any,
) -> "Scan":  # fmt: skip
    """CSV or Parquet files that are read in batches, as often as a fit needs.

    Parameters
    ----------
    path : a file, a folder, a pattern such as "data/*.parquet", or a list of them
    columns : str or list of str, optional
        By default, all that are not named as weights, labels, sequence ids or order.
    batch_rows : int, optional
        About how many rows to hold at a time.
    text : str or list of str, optional
        Columns of a CSV file to keep as text though they begin like numbers, such as codes.
    encoding, delimiter, decimal, header : optional
        As for the commands.
    """
    if unknown := options.keys() - {"encoding", "delimiter", "decimal", "header", "sheet"}:
        raise TypeError(f"scan takes no option {min(unknown)!r}.")
    if not (batch_rows is None or (isinstance(batch_rows, int | np.integer) and batch_rows > 0)):
        raise DataError(f"batch_rows must be a whole number, 1 or more, not {batch_rows!r}.")
    files = open_files(matching_paths(path), batch_rows, **options)
    kept = list(map(files[0].head.find, [text] if isinstance(text, str) else text))
    return Scan(files, [columns] if isinstance(columns, str) else columns, {}, kept)


def matching_paths(path: Any) -> list[str]:
    """In natural order, so that part.10 follows part.9."""
    if isinstance(path, list | tuple) and path:
        return [name for own in path for name in matching_paths(own)]
    if not isinstance(path, str | os.PathLike):
        raise DataError(f"Give a path, a pattern or a list of them, not {path!r:.60}.")
    pattern = os.path.expanduser(path)
    if os.path.isdir(pattern):
        below = glob.glob("**", root_dir=pattern, recursive=True)
        found = [os.path.join(pattern, name) for name in below if not _is_beside_data(Path(name))]
    elif os.path.exists(pattern) or not glob.has_magic(pattern):
        return [pattern]
    else:
        found = glob.glob(pattern, recursive=True)
    if not (found := list(filter(os.path.isfile, found))):
        raise DataError(f"No file matches {path}.")
    return sorted(found, key=lambda name: re.sub(r"\d+", lambda run: run[0].zfill(20), name))


def _is_beside_data(path: Path) -> bool:
    """Markers, logs and notes. Anything else is read or refused, so that no rows are lost."""
    hidden = any(part.startswith("_") and "=" not in part for part in path.parts)
    return hidden or path.suffix.lower() in (".md", ".crc") or path.stem.lower() == "readme"


def tables_of(files: Sequence[File], reader: Reader) -> Stream:
    """`reader` is tried on each file's first rows, which shows the columns that it needs."""
    pieces: list[Any] = []
    sources = [f"{file.head.unit} {{}} of {file.name}" for file in files]
    for number, file in enumerate(files):
        file.head.forget_use()
        data, extras = _read(reader, file, file.head)
        used = sorted(file.head.used)
        # Rows are copied again as they are sorted into sequences.
        width = (len(used) or 1) * (3 if "sequence" in extras else 1)
        for piece in file.pieces(width, file.head.plain_columns):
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


def with_numeric_labels(stream: Stream, head: Table) -> Stream:
    """Labels from text become numbers only if all are, and differ as numbers: 1.1 is not 1.10."""
    if "labels" not in stream.roles:
        return stream
    # The first piece can often rule it out, which saves a pass.
    for part in stream._of(stream.pieces[:1]), stream:
        if (numbers := _as_numbers(part.fold(_label_texts, set.union) or set(), head)) is None:
            return stream
    return stream.mapped(partial(_relabelled, numbers))


def _label_texts(batch: Batch) -> set[Any]:
    return set(factorize(batch.extras["labels"])[0]) - {None}


def _as_numbers(labels: set[Any], head: Table) -> dict[Any, float] | None:
    if all(isinstance(label, str) for label in labels):
        table = Table(stored_grid(pa.table([from_texts(labels)], ["x"]), 1), head.decimal, None)
        with suppress(DataError):
            if len(np.unique(numbers := table.numbers("x"))) == len(labels):
                return dict(zip(labels, numbers.tolist(), strict=True)) | {None: np.nan}
    return None


def _relabelled(numbers: Any, batch: Batch) -> Batch:
    distinct, index = factorize(batch.extras["labels"])
    labels = np.array([numbers[label] for label in distinct])[index]
    return replace(batch, extras=batch.extras | {"labels": labels})


class Scan(Stream):
    """Loop over it for its batches, each a dict of columns. `collect` reads it all."""

    def __init__(
        self, files: list[File], columns: Sequence[str] | None, roles: dict[str, str],
        text: Sequence[str],
    ) -> None:  # fmt: skip
        head = files[0].head
        self.files, self.paths = files, [os.path.abspath(file.name) for file in files]
        self._roles, self._text = {role: head.find(name) for role, name in roles.items()}, text
        if columns is None:
            named = (n for n, given in zip(head.names, head.header, strict=True) if given.strip())
            columns = [name for name in named if not re.fullmatch(INDEX_NAME, name)]
        self.roles = frozenset(self._roles)
        taken = set(map(loose, self._roles.values()))
        self.names = tuple(name for name in columns if loose(head.find(name)) not in taken)
        if not self.names or len(set(map(head.find, self.names))) < len(self.names):
            raise DataError(f"Name at least one column of data, and each once: {list(columns)}.")
        self._variants: dict[Any, Scan] = {}

    @cached_property
    def pieces(self) -> Sequence[Any]:  # type: ignore[override]
        head, names = self.files[0].head, self.names or ()
        unsure = [] if head.is_stored else [n for n in names if head.find(n) not in self._text]
        blank = settle_late_columns(self.files, list(map(head.find, unsure)))
        numeric = {*head.numeric_names(), *blank}
        measured = {n for n in unsure if head.find(n) in numeric and not head.has_words(n)}
        reader = partial(_columns, names, measured, self._roles)
        stream = parsed_once(self.files, tables_of(self.files, reader))
        as_given = head.is_stored or self._roles.get("labels") in self._text
        return (stream if as_given else with_numeric_labels(stream, head)).pieces

    @property
    def _kind(self) -> type[Stream]:
        return Stream

    def with_columns(self, **roles: Any) -> "Scan":
        # Each variant is kept, so that its text is parsed once for all the fits that use it.
        if (key := tuple(roles.items())) not in self._variants:
            self._variants[key] = Scan(self.files, self.names, self._roles | roles, self._text)
        return self._variants[key]

    def selected(self, names: Sequence[str]) -> "Scan":
        return Scan(self.files, names, self._roles, self._text)

    def _merged(self, function: Any) -> Any:
        for file in self.files:
            file.check_unchanged()
        return super()._merged(function)

    def __repr__(self) -> str:
        more = f" and {len(self.files) - 1} more" * (len(self.files) > 1)
        return f"Scan({self.files[0].name}{more}, columns={list(self.names or ())!r:.300})"


def _columns(
    names: Sequence[str], measured: set[str], roles: dict[str, str], table: Table
) -> tuple[Any, dict[str, Any]]:
    if table.is_stored:
        extras = {role: table.stored(name) for role, name in roles.items()}
        return {name: table.stored(name) for name in names}, extras
    data = {n: measurements(table, n) if n in measured else table.labels(n) for n in names}
    return data, {role: extra_column(table, role, name) for role, name in roles.items()}


def measurements(table: Table, name: str) -> Any:
    """Numbers, or ranges if some cells are limits."""
    values, limits = table.numbers_or_bounds(name)
    return values if limits is None else Censored(*limits)


def extra_column(table: Table, role: str, name: str) -> Any:
    """In a piece of a file, in a form that does not depend on which rows the piece has."""
    if role == "weights":
        return table.numbers(name)
    kinds = "iufM" if role == "order" else "iuf"
    if table.is_stored and (values := table.stored(name)).dtype.kind in kinds:
        return values
    numeric = role == "order" and table.find(name) in table.numeric_names()
    # Floats would merge counts of nanoseconds.
    if numeric and not (abs(numbers := table.numbers(name)) > 2**53).any():
        return numbers
    return table.labels(name)
