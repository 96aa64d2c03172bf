"""A file of any size, as pieces that can each be read on their own, anywhere."""

import os
import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from suffice.core.errors import DataError
from suffice.data.files.delimited import Dialect, count_lines, decoding, to_utf8
from suffice.data.files.extras import without_extras
from suffice.data.files.layout import Grid
from suffice.data.files.read import format_of, naming_file, parquet_file, read_table, table_of
from suffice.data.files.table import Table, loose
from suffice.data.threads import thread_count

#: The bytes of text in a piece; and the numbers in a batch, and in a piece, of Parquet.
TEXT_BYTES, _BATCH_CELLS, _PIECE_CELLS = 2**23, 2**19, 2**21

#: From the positions of the columns that are needed, or None for all, to tables.
Piece = Callable[[list[int] | None], Iterator[Table]]


class File:
    """`head` is its first rows, from which the layout of the rest is taken."""

    head: Table

    def __init__(
        self, path: str, batch_rows: int | None = None, first: "File | None" = None, **options: Any
    ) -> None:
        """`first` is an earlier file of the same data, which settles what holds numbers."""
        self.path, self.name = os.path.abspath(path), path
        self._original, self.batch_rows, self.options = self.path, batch_rows, options
        with naming_file(path), open(path, "rb") as file:
            self.origin, self.kind = os.stat(path), format_of(path, file.read(8))
        if self.kind == "workbook" or not self.origin.st_size or options.get("sheet") is not None:
            self.kind, self.head = "whole", read_table(path, **options)
        else:
            with naming_file(path):
                self._open_text() if self.kind == "text" else self._open_parquet(first is None)
        if first is None:
            self.head.numeric_above = self.head.numeric_names()
        else:
            numeric = set(map(loose, first.head.numeric_names()))
            self.head.numeric_above = [name for name in self.head.names if loose(name) in numeric]

    def _open_parquet(self, with_rows: bool) -> None:
        with parquet_file(self.path) as parquet:
            groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
            self.groups = [group.num_rows for group in groups]
            top = next(parquet.iter_batches(1000), None) if with_rows else None
            schema = parquet.schema_arrow
        body = pa.Table.from_batches([] if top is None else [top], schema)
        self.head = table_of(_grid(body, 1), self.options.get("decimal"), self.origin)

    @property
    def most_lines(self) -> int:
        if self.kind == "text":
            return sum(self.spans[-1][1:])
        return sum(self.groups) if self.kind == "parquet" else int(self.head.lines[-1])

    def _table(self, grid: Grid) -> Table:
        table = Table(grid, self.head.decimal, self.origin)
        table.numeric_above = self.head.numeric_above
        return table

    def pieces(self, width: int) -> list[Piece]:
        if self.kind == "whole":
            return [self._whole]
        if self.kind == "text":
            return [partial(self._text, *span) for span in self.spans]
        firsts = np.cumsum([0, *self.groups])
        rows = self.batch_rows or _PIECE_CELLS // width
        starts = np.flatnonzero(np.diff(firsts[:-1] // rows, prepend=-1)).tolist()
        ends = [*starts[1:], len(self.groups)]
        return [
            partial(self._parquet, range(a, b), int(firsts[a]) + 1)
            for a, b in zip(starts, ends, strict=False)
        ]

    def check_unchanged(self) -> None:
        with naming_file(self.name):
            now = os.stat(self._original)
            if (now.st_size, now.st_mtime_ns) != (self.origin.st_size, self.origin.st_mtime_ns):
                raise DataError("It has changed since it was opened. Scan it again.")

    def _whole(self, _: list[int] | None) -> Iterator[Table]:
        yield self.head

    def _parquet(self, groups: range, first: int, used: list[int] | None) -> Iterator[Table]:
        names = [self.head.header[j] for j in used] if used else None
        rows = self.batch_rows or max(_BATCH_CELLS // len(used or self.head.names), 256)
        with naming_file(self.name), parquet_file(self.path) as parquet:
            for batch in parquet.iter_batches(rows, groups, names, thread_count() > 1):
                yield self._table(_grid(pa.table(batch), first))
                first += len(batch)

    def _open_text(self) -> None:
        options = self.options
        if options.get("encoding"):
            self._recode(options["encoding"])
        with open(self.path, "rb") as file:
            top = file.read(2**22)
        skip = 3 * top.startswith(b"\xef\xbb\xbf")
        top = to_utf8(top[: _record_end(top, False)] if len(top) == 2**22 else top, None)
        self.dialect = Dialect.of(top, *map(options.get, ("delimiter", "decimal", "header")))
        start, size = skip + self.dialect.offset, TEXT_BYTES
        if self.batch_rows:
            size = self.batch_rows * (len(top) // count_lines(top) + 1)
        self.spans = list(_spans(self.path, start, self.dialect.first, size))
        top = top[self.dialect.offset :]
        if cut := len(top) > 2**18:
            top = top[: _record_end(top[: 2**18], True) or _record_end(top, True)]
        grid = self.dialect.grid(top, self.dialect.first)
        grid, self.kept = without_extras(grid._replace(notes=list(grid.notes)), None, not cut)
        if not len(grid.body) or not grid.body.num_columns:
            raise DataError("It has a header but no rows of data.")
        self.head = table_of(grid, options.get("decimal"), self.origin)

    def _recode(self, encoding: str) -> None:
        """Pieces are found by their bytes, so other encodings are read from a copy in UTF-8."""
        descriptor, self.path = tempfile.mkstemp(".csv")
        weakref.finalize(self, _remove, self.path, os.getpid())
        with (
            open(descriptor, "w", encoding="utf-8", newline="") as copy,
            decoding(encoding),
            open(self.name, encoding=encoding, newline="") as text,
        ):
            shutil.copyfileobj(text, copy)

    def _text(self, start: int, length: int, line: int, _: list[int] | None) -> Iterator[Table]:
        with naming_file(self.name):
            with open(self.path, "rb") as file:
                file.seek(start)
                grid = self.dialect.grid(to_utf8(file.read(length), None), line)._replace(notes=[])
            grid = without_extras(grid, self.kept, start == self.spans[-1][0])[0]
        said = {note[:16] for note in self.head.notes}
        self.head.notes += [note for note in grid.notes if note[:16] not in said]
        yield self._table(grid)


def open_files(paths: list[str], batch_rows: int | None = None, **options: Any) -> list[File]:
    first = File(paths[0], batch_rows, **options)
    return [first, *[File(path, batch_rows, first, **options) for path in paths[1:]]]


def _remove(path: str, owner: int) -> None:
    with suppress(OSError):
        if os.getpid() == owner:
            os.remove(path)


def _grid(body: pa.Table, first: int) -> Grid:
    return Grid(body.column_names, body, range(first, first + len(body)), "row", [])


def _spans(path: str, start: int, line: int, size: int) -> Iterator[tuple[int, int, int]]:
    """The start, length and first line of runs of whole records."""
    with open(path, "rb") as file:
        file.seek(start)
        held = b""
        while more := file.read(size):
            held += more
            # A stray quote, as in 5", must not make the rest of the file one record.
            end = _record_end(held, len(held) < max(4 * size, TEXT_BYTES))
            # The last piece has the last rows together, since they may be totals.
            if end and os.fstat(file.fileno()).st_size - file.tell() > min(size, 4096):
                yield start, end, line
                start, line, held = start + end, line + count_lines(held[:end]), held[end:]
        yield start, len(held), line


def _record_end(text: bytes, mind_quotes: bool) -> int:
    """Just past the last line break that is outside quotes; 0 if there is none."""
    mark = b"\n" if b"\n" in text else b"\r"
    end = text.rfind(mark, 0, len(text) - (mark == b"\r")) + 1
    inside = mind_quotes and b'"' in text and text.count(b'"', 0, end) % 2
    while inside and end:
        earlier = text.rfind(mark, 0, end - 1) + 1
        inside, end = (inside + text.count(b'"', earlier, end)) % 2, earlier
    return end
