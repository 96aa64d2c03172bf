"""A file of any size, as pieces that can each be read on their own, anywhere."""

import os
import re
import shutil
import tempfile
import weakref
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from suffice.core.dot import LONGEST_BLOCK
from suffice.core.errors import DataError
from suffice.data.files.arrow import TEXT, from_numpy, literal
from suffice.data.files.delimited import Dialect, count_lines, decoding, to_utf8
from suffice.data.files.extras import MOST_TOTALS, without_extras
from suffice.data.files.layout import Grid, NoRows
from suffice.data.files.read import (
    format_of,
    naming_file,
    parquet_file,
    read_table,
    stored_grid,
    table_of,
)
from suffice.data.files.table import Table, loose
from suffice.data.threads import thread_count

#: The bytes of text in a piece; and the numbers in a batch, and in a piece, of Parquet.
TEXT_BYTES, _BATCH_CELLS, _PIECE_CELLS = 2**22, 2**20, 2**21
_NO_KEY = "__HIVE_DEFAULT_PARTITION__"

#: From the positions of the columns that are needed, or None for all, to tables.
Piece = Callable[[list[int] | None], Iterator[Table]]
#: The start, length and first line of a run of whole records.
Span = tuple[int, int, int]


class File:
    """`head` is its first rows, from which the layout of the rest is taken."""

    head: Table

    def __init__(
        self, path: str, batch_rows: int | None = None, keys: dict[str, Any] | None = None,
        peek: bool = True, **options: Any,
    ) -> None:  # fmt: skip
        """`keys` are columns with one value. Without `peek`, a Parquet file's head has no rows."""
        self.path, self.name, self.keys = os.path.abspath(path), path, keys or {}
        self._original, self.batch_rows, self.options = self.path, batch_rows, options
        with naming_file(path), open(path, "rb") as file:
            self.origin, self.kind = os.stat(path), format_of(path, file.read(8))
        if self.kind == "workbook" or not self.origin.st_size or options.get("sheet") is not None:
            self.kind, self.head = "whole", read_table(path, **options)
        else:
            with naming_file(path):
                grid = self._open_text() if self.kind == "text" else self._open_parquet(peek)
                given = set(map(loose, grid.header or ()))
                self.keys = {k: v for k, v in self.keys.items() if given and loose(k) not in given}
                self.head = table_of(self._with_keys(grid), options.get("decimal"), self.origin)

    def _open_parquet(self, peek: bool) -> Grid:
        with parquet_file(self.path) as parquet:
            groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
            self.groups = [group.num_rows for group in groups]
            top = list(islice(parquet.iter_batches(1000), peek))
            schema = parquet.schema_arrow
        if not any(self.groups):
            raise NoRows("It has a header but no rows of data.")
        return stored_grid(pa.Table.from_batches(top, schema), 1)

    def _with_keys(self, grid: Grid) -> Grid:
        for name, value in self.keys.items():
            if isinstance(value, int) and grid.stored:
                column = from_numpy(np.full(len(grid.body), value))
            elif value is None:
                column = pa.nulls(len(grid.body), TEXT)
            else:
                column = pa.repeat(literal(str(value)), len(grid.body))
            header, body = [*(grid.header or ()), name], grid.body.append_column(name, column)
            grid = grid._replace(header=header, body=body)
        return grid

    @property
    def most_lines(self) -> int:
        if self.kind == "text":
            return sum(self.spans[-1][1:])
        return sum(self.groups) if self.kind == "parquet" else int(self.head.lines[-1])

    def _table(self, grid: Grid) -> Table:
        table = Table(self._with_keys(grid), self.head.decimal, self.origin)
        table.numeric_above = self.head.numeric_above
        return table

    def pieces(self, width: int, numbers: Collection[int] = ()) -> list[Piece]:
        """For work that holds about `width` numbers per row, and wants these columns as numbers."""
        if self.kind == "whole":
            return [self._whole]
        if self.kind == "text":
            typed = [self.kept[j] for j in sorted(numbers) if j < len(self.kept)]
            return [partial(self._text, span, typed) for span in self.spans]
        firsts = np.cumsum([0, *self.groups])
        rows = self.batch_rows or _PIECE_CELLS // width
        starts = np.flatnonzero(np.diff(firsts[:-1] // rows, prepend=-1)).tolist()
        ends = [*starts[1:], len(self.groups)]
        batch = self.batch_rows or min(max(_BATCH_CELLS // width, 256), LONGEST_BLOCK)
        return [
            partial(self._parquet, range(a, b), int(firsts[a]) + 1, batch)
            for a, b in zip(starts, ends, strict=False)
        ]

    def check_unchanged(self) -> None:
        with naming_file(self.name):
            now = os.stat(self._original)
            if (now.st_size, now.st_mtime_ns) != (self.origin.st_size, self.origin.st_mtime_ns):
                raise DataError("It has changed since it was opened. Scan it again.")

    def _whole(self, _: list[int] | None) -> Iterator[Table]:
        yield self.head

    def _parquet(
        self, groups: range, first: int, rows: int, used: list[int] | None
    ) -> Iterator[Table]:
        names = [self.head.header[j] for j in used or ()]
        names = [name for name in names if name not in self.keys]
        with naming_file(self.name), parquet_file(self.path) as parquet:
            for batch in parquet.iter_batches(rows, groups, names or None, thread_count() > 1):
                yield self._table(stored_grid(pa.table(batch), first))
                first += len(batch)

    def _open_text(self) -> Grid:
        options = self.options
        if options.get("encoding"):
            self._recode(options["encoding"])
        with open(self.path, "rb") as file:
            top = file.read(2**22)
        skip = 3 * top.startswith(b"\xef\xbb\xbf")
        top = to_utf8(top[: _line_end(top)] if len(top) == 2**22 else top, None)
        self.dialect = Dialect.of(top, *map(options.get, ("delimiter", "decimal", "header")))
        line, start = len(top[: 2**18]) // count_lines(top, 2**18) + 1, skip + self.dialect.offset
        size, tail = (self.batch_rows or 0) * line, (MOST_TOTALS + 5) * line
        self.spans = list(_spans(self.path, start, self.dialect, size, tail))
        top, delimiter = top[self.dialect.offset :], self.dialect.delimiter
        if cut := len(top) > 2**18:
            top = top[: _record_end(top[: 2**18], delimiter) or _record_end(top, delimiter) or None]
        grid = self.dialect.grid(top, self.dialect.first)
        grid, self.kept = without_extras(grid._replace(notes=list(grid.notes)), None, not cut)
        if cut and not len(grid.body):
            raise DataError("It has no rows of data near its top. Remove the blank lines there.")
        grid.require_rows()
        return grid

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

    def _text(self, span: Span, typed: list[int], _: list[int] | None) -> Iterator[Table]:
        table = self._text_table(span, typed)
        table.as_written = cache(partial(self._text_table, span, []))
        yield table

    def _text_table(self, span: Span, typed: list[int]) -> Table:
        start, length, line = span
        with naming_file(self.name):
            with open(self.path, "rb") as file:
                file.seek(start)
                grid = self.dialect.grid(to_utf8(file.read(length), None), line, typed)
            grid = without_extras(grid._replace(notes=[]), self.kept, span == self.spans[-1])[0]
        said = {note[:16] for note in self.head.notes}
        self.head.notes += [note for note in grid.notes if note[:16] not in said]
        return self._table(grid)


def open_files(paths: list[str], batch_rows: int | None = None, **options: Any) -> list[File]:
    """Those that have rows. The first settles which columns hold numbers."""
    files: list[File] = []
    empty = []
    for path, keys in zip(paths, _folder_keys(paths), strict=True):
        try:
            files.append(File(path, batch_rows, keys, not files, **options))
        except NoRows as error:
            empty.append(error)
    if not files:
        raise empty[0]
    _take_for_numbers(files, files[0].head.numeric_names())
    return files


def _take_for_numbers(files: Sequence[File], names: Sequence[str]) -> None:
    numeric = set(map(loose, names))
    for file in files:
        file.head.numeric_above = [name for name in file.head.names if loose(name) in numeric]


def settle_late_columns(files: Sequence[File], names: Sequence[str]) -> list[str]:
    """Read on to the first values of the columns that begin with none. Returns any with none."""
    head = files[0].head
    numeric = list(head.numeric_names())
    blank = [name for name in names if not head.has_values(name)]
    for file in files:
        present = [name for name in blank if name in file.head.names]
        used = list(map(file.head.names.index, present))
        for table in (table for piece in file.pieces(1) if blank and used for table in piece(used)):
            table.numeric_above = None
            found = [name for name in present if name in blank and table.has_values(name)]
            numeric += set(found) & set(table.numeric_names() if found else ())
            if not (blank := [name for name in blank if name not in found]):
                break
    _take_for_numbers(files, numeric)
    return blank


def _folder_keys(paths: list[str]) -> list[dict[str, Any]]:
    """Folders named like year=2020, below the one that all the files share, stand for columns."""
    folders = [Path(os.path.abspath(path)).parent for path in paths]
    shared = len(set.intersection(*[{own, *own.parents} for own in folders]))
    pairs = [[part.split("=", 1) for part in own.parts[shared:] if "=" in part] for own in folders]
    keys: list[dict[str, Any]] = [
        {unquote(name): unquote(text) for name, text in own} for own in pairs
    ]
    texts = {
        name
        for own in keys
        for name, text in own.items()
        if not re.fullmatch(rf"0|-?[1-9]\d{{0,17}}|{_NO_KEY}", text)
    }
    return [
        {k: None if v == _NO_KEY else v if k in texts else int(v) for k, v in own.items()}
        for own in keys
    ]


def _remove(path: str, owner: int) -> None:
    with suppress(OSError):
        if os.getpid() == owner:
            os.remove(path)


def _spans(path: str, start: int, dialect: Dialect, size: int, tail: int) -> Iterator[Span]:
    """Of about `size` bytes; if that is 0, an even number of them, to keep threads equally busy.

    The last has at least `tail` bytes, so that any totals lie together below some data.
    """
    total, line = os.path.getsize(path), dialect.first
    size = size or max(total // (2 * (total // (2 * TEXT_BYTES) + 1)), TEXT_BYTES // 4)
    held, wanted = bytearray(), size
    with open(path, "rb", buffering=0) as file:
        while total - start - wanted > max(min(size, 4096), tail):
            held = held if len(held) == wanted else bytearray(wanted)
            file.seek(start)
            file.readinto(held)
            # A quote left open must not make the rest of the file one record.
            too_long = wanted > max(8 * size, 2 * TEXT_BYTES)
            if end := _line_end(held) if too_long else _record_end(held, dialect.delimiter):
                yield start, end, line
                start, line = start + end, line + count_lines(held, end)
            wanted = size if end else 2 * wanted
    yield start, total - start, line


def _line_end(text: bytes | bytearray, before: int | None = None) -> int:
    """Just past the last line break; 0 if there is none."""
    mark = b"\n" if b"\n" in text else b"\r"
    return text.rfind(mark, 0, len(text) - (mark == b"\r") if before is None else before) + 1


def _record_end(text: bytes | bytearray, delimiter: str) -> int:
    """As `_line_end`, outside quotes. One within a cell, as in 5", opens nothing."""
    end = _line_end(text)
    if b'"' not in text:
        return end
    inner = b"[^%s\r\n ]" % re.escape(delimiter.encode())
    stray = b'(?<=%s)"++' % inner + b'|(?<=%s )"++' % inner * (delimiter != " ")
    closed = re.compile(b'(?:[^"]++|%s|"[^"]*+(?:""[^"]*+)*+")*+' % stray)
    # Going through all the text is slow, and needless if both its count and its tail agree.
    tail = _line_end(text, max(end - 2**16, 0))
    if text.count(b'"', 0, end) % 2 == 0 and closed.fullmatch(text, tail, end):
        return end
    while (found := closed.match(text, 0, end)) and found.end() < end:
        end = _line_end(text, found.end())
    return end
