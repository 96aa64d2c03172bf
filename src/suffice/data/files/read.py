"""Opening a file, whatever its format, as a `Table`."""

import os
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow as pa

from suffice.core.errors import DataError
from suffice.data.files.arrow import TEXT, as_file, from_numpy
from suffice.data.files.cells import Decimal, Kind, classify, seen_mark
from suffice.data.files.delimited import read_delimited
from suffice.data.files.extras import data_rows
from suffice.data.files.layout import HEAD_ROWS, Grid
from suffice.data.files.table import Table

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
    if decimal not in (None, ".", ","):
        raise DataError(f"--decimal takes . or , and not {decimal!r}.")
    suffix = Path(source).suffix.lower()
    try:
        data, origin = _load(source)
        if not data:
            raise DataError("It is empty.")
        is_parquet = suffix in PARQUET_SUFFIXES or data.startswith(b"PAR1\x15")
        if suffix == ".xlsx" or data.startswith(_WORKBOOK_SIGNATURES):
            from suffice.data.files.workbook import read_workbook

            grid = _without_extras(read_workbook(data, sheet, decimal, header))
        elif sheet is not None:
            raise DataError("It is not a workbook, so leave out --sheet.")
        elif is_parquet:
            grid = _read_parquet(data)
        else:
            grid = _without_extras(read_delimited(data, encoding, delimiter, decimal, header))
        if not len(grid.body) or not grid.body.num_columns:
            raise DataError("It has a header but no rows of data.")
    except (DataError, OSError) as error:
        name = "standard input" if str(source) == "-" else source
        reason = f"{error.strerror}." if isinstance(error, OSError) else error
        raise DataError(f"Cannot read {name}. {reason}") from None
    # Semicolons are the sign of a country that writes decimal commas.
    known = Decimal(decimal, _seen_mark(grid.body), doubt_points=grid.delimiter == ";")
    return Table(grid, known, origin)


def _load(source: str | Path) -> tuple[bytes, os.stat_result | None]:
    if str(source) != "-":
        return Path(source).read_bytes(), os.stat(source)
    origin = None
    with suppress(OSError, AttributeError):  # A stand-in for standard input has no descriptor.
        origin = os.fstat(sys.stdin.fileno())
    return sys.stdin.buffer.read(), origin


def _read_parquet(data: bytes) -> Grid:
    from pyarrow.parquet import ParquetFile

    try:
        body = ParquetFile(as_file(data)).read()
    except (pa.ArrowException, OSError, UnicodeError):
        raise DataError("It is damaged or not a Parquet file.") from None
    return Grid(body.column_names, body, np.arange(1, len(body) + 1), "row", [])


def _without_extras(grid: Grid) -> Grid:
    body, lines, header = grid.body, grid.lines, grid.header
    keep = data_rows(body, lines, grid.unit, grid.notes)
    if not keep.all():
        inner = np.maximum.accumulate(keep) & np.maximum.accumulate(keep[::-1])[::-1] & ~keep
        cells = body.column(0).filter(from_numpy(inner)).cast(TEXT).combine_chunks()
        blanks = lines[inner][classify(cells) == Kind.EMPTY] if len(cells) else []
        grid = grid._replace(blank=min(blanks, default=None))
        body, lines = body.filter(from_numpy(keep)), lines[keep]
    # Trailing separators and a sheet's margins make columns with neither a name nor a value.
    columns = [
        j
        for j, column in enumerate(body.columns)
        if (header and header[j].strip()) or _has_value(column)
    ]
    header = header and [header[j] for j in columns]
    return grid._replace(header=header, body=body.select(columns), lines=lines)


def _has_value(column: pa.ChunkedArray) -> bool:
    present = column.drop_null()
    if len(present) and str(present[0]).strip():
        return True
    return bool((classify(present.cast(TEXT)) != Kind.EMPTY).any())


def _seen_mark(body: pa.Table) -> str | None:
    head = body.slice(0, max(10, min(HEAD_ROWS, 20_000 // body.num_columns)))
    chunks = [chunk for column in head.columns if column.type == TEXT for chunk in column.chunks]
    return seen_mark(pa.concat_arrays(chunks)) if chunks else None
