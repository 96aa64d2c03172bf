"""Opening a file, whatever its format, as a `Table`."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pyarrow as pa

from suffice.core.errors import DataError
from suffice.data.files.arrow import TEXT, as_file
from suffice.data.files.cells import Decimal, seen_mark
from suffice.data.files.delimited import read_delimited
from suffice.data.files.extras import without_extras
from suffice.data.files.layout import HEAD_ROWS, Grid, NoRows
from suffice.data.files.table import Table
from suffice.data.threads import thread_count

PARQUET_SUFFIXES = (".parquet", ".pq")
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_table(
    source: str | Path,
    *,
    sheet: str | int | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
) -> Table:
    """Read delimited text, Parquet or an Excel workbook; "-" is standard input.

    Each option that is left out is worked out from the file, except that text is UTF-8 unless
    `encoding` says otherwise. `sheet` is a name, or a position counted from 1.
    """
    with naming_file(source):
        data, origin = _load(source)
        if not data:
            raise NoRows("It is empty.")
        kind = format_of(source, data[:8])
        if kind == "workbook":
            from suffice.data.files.workbook import read_workbook

            grid = without_extras(read_workbook(data, sheet, decimal, header))[0]
        elif sheet is not None:
            raise DataError("It is not a workbook, so leave out --sheet.")
        elif kind == "parquet":
            with parquet_file(as_file(data)) as parquet:
                body = parquet.read(use_threads=thread_count() > 1)
            grid = stored_grid(body, 1)
        else:
            grid = without_extras(read_delimited(data, encoding, delimiter, decimal, header))[0]
        grid.require_rows()
    return table_of(grid, decimal, origin)


def stored_grid(body: pa.Table, first: int) -> Grid:
    return Grid(body.column_names, body, range(first, first + len(body)), "row", [], stored=True)


def table_of(grid: Grid, decimal: str | None, origin: os.stat_result | None) -> Table:
    if decimal not in (None, ".", ","):
        raise DataError(f"--decimal takes . or , and not {decimal!r}.")
    # Semicolons are the sign of a country that writes decimal commas.
    known = Decimal(decimal, _seen_mark(grid.body), doubt_points=grid.delimiter == ";")
    return Table(grid, known, origin)


def format_of(source: str | Path, start: bytes) -> str:
    suffix = Path(source).suffix.lower()
    if suffix == ".xlsx" or start.startswith(_WORKBOOK_SIGNATURES):
        return "workbook"
    return "parquet" if suffix in PARQUET_SUFFIXES or start.startswith(b"PAR1\x15") else "text"


@contextmanager
def naming_file(source: str | Path) -> Iterator[None]:
    try:
        yield
    except (DataError, OSError) as error:
        name = "standard input" if str(source) == "-" else source
        reason = f"{error.strerror}." if isinstance(error, OSError) else error
        kind = NoRows if isinstance(error, NoRows) else DataError
        raise kind(f"Cannot read {name}. {reason}") from None


def _load(source: str | Path) -> tuple[bytes, os.stat_result | None]:
    if str(source) != "-":
        return Path(source).read_bytes(), os.stat(source)
    origin = None
    with suppress(OSError, AttributeError):  # A stand-in for standard input has no descriptor.
        origin = os.fstat(sys.stdin.fileno())
    return sys.stdin.buffer.read(), origin


@contextmanager
def parquet_file(source: Any) -> Iterator[Any]:
    from pyarrow.parquet import ParquetFile

    try:
        # Without these, each row group's columns would be read into memory whole.
        with ParquetFile(source, pre_buffer=False, buffer_size=1 << 14) as parquet:
            yield parquet
    except (pa.ArrowException, OSError, UnicodeError):
        raise DataError("It is damaged or not a Parquet file.") from None


def _seen_mark(body: pa.Table) -> str | None:
    head = body.slice(0, max(10, min(HEAD_ROWS, 20_000 // body.num_columns)))
    chunks = [chunk for column in head.columns if column.type == TEXT for chunk in column.chunks]
    return seen_mark(pa.concat_arrays(chunks)) if chunks else None
