"""Delimited text: CSV, TSV and their relatives."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.csv

from suffice.core.errors import DataError
from suffice.core.types import Ints
from suffice.data.files.arrow import TEXT, as_file
from suffice.data.files.cells import quote
from suffice.data.files.delimiter import check_delimiter, find_delimiter
from suffice.data.files.layout import COMMENT, HEAD_ROWS, Grid, Row, filled_width, find_start
from suffice.data.threads import thread_count

_LARGEST_BLOCK, _STRETCH = 1 << 30, 1 << 18
_ENCODING_REMEDY = "If it is text, name its encoding, such as --encoding cp1252, gb18030 or utf-16."


def read_delimited(
    data: bytes,
    encoding: str | None,
    delimiter: str | None,
    decimal: str | None,
    header: bool | None,
) -> Grid:
    data = to_utf8(data, encoding)
    dialect = Dialect.of(data, delimiter, decimal, header)
    return dialect.grid(data[dialect.offset :], dialect.first)


@dataclass(frozen=True)
class Dialect:
    """What the top of a file shows about the rest."""

    delimiter: str
    start: Row
    named: bool
    #: The line, and the byte, at which the rows of data begin.
    first: int
    offset: int
    #: Whether Arrow can cut the lines, and the bytes that it should take at a time.
    plain: bool
    block: int
    notes: list[str]

    @classmethod
    def of(
        cls, data: bytes, delimiter: str | None, decimal: str | None, header: bool | None
    ) -> Self:
        csv.field_size_limit(_LARGEST_BLOCK)
        head = _head(data)
        if head and (declared := re.match(r'"?sep=(.)"?\W*$', head[0], re.IGNORECASE)):
            delimiter = delimiter or declared[1]
            head[0] = "\n"
        delimiter = check_delimiter(delimiter) if delimiter else find_delimiter(head, decimal)
        notes: list[str] = []
        rows = list(_rows(iter(head), delimiter, 1, strict=False))
        start, named = find_start(rows, header, "line", notes)
        after = next((row.number for row in rows if row.number > start.number), len(head) + 1)
        first = after if named else start.number
        offset = sum(len(line.encode()) for line in islice(_lines(data), first - 1))
        # Arrow takes neither runs of spaces as one delimiter nor a space before a quote.
        plain = delimiter != " " and not any(f'{delimiter} "' in line for line in head)
        block = max(1 << 20, 64 * max(map(len, head)))
        return cls(delimiter, start, named, first, offset, plain, block, notes)

    def grid(self, data: bytes, first: int, numbers: Collection[int] = ()) -> Grid:
        """Whole records, from the line `first` on.

        The columns `numbers` come as floats if all their cells are plainly that.
        """
        quoted, width = b'"' in data, len(self.start.cells)
        if quoted and width == 1:
            # This is how pandas and the csv module tell a missing value from a blank line.
            data = re.sub(rb'(?m)^""(?=\r?$)', b"NA", data)
        body = None
        for typed in dict.fromkeys([tuple(numbers), ()] if self.plain else []):
            with suppress(pa.ArrowInvalid):
                body = _parse(data, self.delimiter, width, quoted, self.block, typed)
                break
        # A quote left open swallows rows without complaint, so each line must have become a row.
        if body is not None and (not quoted or len(body) == count_lines(data)):
            lines: Any = range(first, first + len(body))
        else:
            csv.field_size_limit(_LARGEST_BLOCK)
            rest = _rows(_lines(data), self.delimiter, first, strict=True)
            even, lines = _even_out(rest, self.start, self.named)
            body = _parse(even, ",", width, True, len(even) + 1)
        header = self.start.cells if self.named else None
        return Grid(header, body, lines, "line", self.notes, self.delimiter)


@contextmanager
def decoding(encoding: str | None) -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        raise DataError(f"It is not {encoding or 'UTF-8'} text. {_ENCODING_REMEDY}") from None
    except LookupError:
        raise DataError(f"--encoding {encoding} is not a known text encoding.") from None


def to_utf8(data: bytes, encoding: str | None) -> bytes:
    with decoding(encoding):
        if encoding or not data.isascii():
            data = data.decode(encoding or "utf-8").removeprefix("\ufeff").encode()
    if control := re.search(rb"[\x00-\x08]", data[:4096]):
        line = data.count(b"\n", 0, control.start()) + 1
        raise DataError(f"Line {line} has binary data. {_ENCODING_REMEDY}")
    return data


def _lines(data: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline="")


def count_lines(data: bytes | bytearray, end: int | None = None) -> int:
    codes, count = np.frombuffer(data, np.uint8)[:end], 0
    has_returns = data.find(b"\r", 0, end) >= 0
    # Each stretch stays in cache. It takes the next one's first byte, which may complete a break.
    for at in range(0, len(codes), _STRETCH):
        part = codes[at : at + _STRETCH + 1]
        feeds = part == ord("\n")
        count += int(np.count_nonzero(feeds[:_STRETCH]))
        if has_returns:
            count += int(np.count_nonzero((part[:-1] == ord("\r")) > feeds[1:]))
    return count + (not data.endswith(b"\n", 0, end))


def _head(data: bytes) -> list[str]:
    """Enough lines to show the layout, however long the comments or wide the rows."""
    head, rows, size = [], 0, 0
    for line in _lines(data):
        head.append(line)
        if line.strip() and not line.startswith("# "):
            rows, size = rows + 1, size + len(line)
        if rows >= HEAD_ROWS or (rows >= 20 and size > 100_000):
            break
    return head


def _rows(lines: Iterator[str], delimiter: str, first: int, strict: bool) -> Iterator[Row]:
    if delimiter == " ":
        lines = (line.strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    number = first
    try:
        for cells in reader:
            yield Row(number, cells)
            number = first + reader.line_num
    except csv.Error:
        raise DataError(
            f'Line {number} opens a quote (") that does not close at the end of a cell. '
            "Close it or remove it."
        ) from None


def _even_out(rows: Iterator[Row], start: Row, named: bool) -> tuple[bytes, Ints]:
    """Regular CSV with as many cells in each row as `start` has, and the line of each row."""
    width, fewest = len(start.cells), filled_width(start.cells)
    even, lines = io.StringIO(), []
    writer = csv.writer(even)
    for number, cells in rows:
        if len(cells) != width:
            filled = filled_width(cells)
            if not filled or re.match(rf"{COMMENT}|#[a-z]", cells[0]):
                cells = []
            elif filled > width or len(cells) < fewest:
                raise DataError(
                    f"Line {number} (starting {quote(cells[0])}) has {len(cells)} "
                    f"cell{'s' * (len(cells) > 1)}, but {'the header on ' * named}line "
                    f"{start.number} has {width}. Correct or remove the line, put quotes around "
                    "any cell that contains the separator, or name the separator with --delimiter."
                )
            cells = (cells + [""] * width)[:width]
        writer.writerow(cells)
        lines.append(number)
    return even.getvalue().encode(), np.array(lines, np.intp)


def _parse(
    text: bytes | memoryview, delimiter: str, width: int, quoted: bool, block: int,
    numbers: Collection[int] = (),
) -> pa.Table:  # fmt: skip
    """Every other cell is text, so that none is changed or rejected before it is asked for."""
    names = [str(i) for i in range(width)]
    if not len(text):
        return pa.table([pa.nulls(0, TEXT)] * width, names)
    return pyarrow.csv.read_csv(
        as_file(text),
        pyarrow.csv.ReadOptions(
            column_names=names,
            block_size=min(block, _LARGEST_BLOCK),
            use_threads=thread_count() > 1,
        ),
        pyarrow.csv.ParseOptions(
            delimiter=delimiter, newlines_in_values=quoted, ignore_empty_lines=False
        ),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, TEXT) | {str(j): pa.float64() for j in numbers},
            null_values=[""],
            strings_can_be_null=True,
            check_utf8=False,
        ),
    )
