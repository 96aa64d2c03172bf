"""Writing a table again with columns added."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import chain, count
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from suffice.core.atomic import atomic_write
from suffice.core.errors import DataError, RowError
from suffice.data.files import cells
from suffice.data.files.arrow import (
    TEXT,
    Column,
    blank_out,
    from_numpy,
    from_texts,
    literal,
    matches,
    to_mask,
)
from suffice.data.files.cells import Decimal, Kind
from suffice.data.files.read import PARQUET_SUFFIXES
from suffice.data.files.table import Table, is_number_type, loose
from suffice.data.streams.stores import Spool

_DELIMITERS = {"": ",", ".csv": ",", ".txt": ",", ".tsv": "\t", ".tab": "\t"}
_BATCH_ROWS = 1 << 16


def write_table(table: Table, added: Mapping[str, ArrayLike], destination: str | Path) -> list[str]:
    """Write the table's columns and then `added`, as CSV, TSV or Parquet; "-" is standard output.

    Returns the names of the added columns, in which a name already taken has become `name_2`.
    """
    write_tables(iter([(table, added)]), destination)
    return _free_names(list(added), table.names)


def write_tables(
    parts: Iterator[tuple[Table, Mapping[str, ArrayLike]]], destination: str | Path
) -> None:
    """As `write_table`, for a table that comes some rows at a time."""
    suffix = Path(destination).suffix.lower()
    is_parquet = suffix in PARQUET_SUFFIXES
    if not is_parquet and suffix not in _DELIMITERS:
        raise DataError(f"Cannot write {destination}. End its name in .csv, .tsv or .parquet.")
    if (first := next(parts, None)) is None:
        raise DataError("There are no rows to write.")
    outputs = (_widened(*part, is_parquet) for part in chain([first], parts))
    if str(destination) == "-":
        sys.stdout.flush()
        return _write_text(outputs, ",", sys.stdout.buffer)
    try:
        existing = os.stat(destination) if os.path.isfile(destination) else None
        if first[0].origin and existing and os.path.samestat(first[0].origin, existing):
            raise DataError(f"{destination} is the input file. Write to another file.")
        with atomic_write(destination) as file:
            if is_parquet:
                _write_parquet(_typed(outputs, first[0]), file)
            else:
                _write_text(outputs, _DELIMITERS[suffix], file)
    except OSError as error:
        raise DataError(f"Cannot write {destination}. {error.strerror or error}.") from None


def _widened(table: Table, added: Mapping[str, ArrayLike], is_parquet: bool) -> pa.Table:
    new = [_added_column(name, values, table.n_rows) for name, values in added.items()]
    numeric, columns = set(table.numeric_names()), []
    for j, column in enumerate(table.columns):
        if is_number_type(column) or (is_parquet and table.is_stored):
            pass
        elif table.names[j] in numeric:
            column = _with_points(table.text(j), table.decimal)
        elif not is_parquet:
            column = table.text(j)
        columns.append(column)
    return pa.table([*columns, *new], [*table.header, *_free_names(list(added), table.names)])


def _typed(tables: Iterator[pa.Table], source: Table) -> Iterator[pa.Table]:
    """With numbers from text typed as numbers. The type depends on every row, so they wait."""
    numeric = set(() if source.is_stored else source.numeric_names())
    possible = {
        j: [pa.int64(), pa.float64()]
        for j, name in enumerate(source.names)
        if name in numeric and not is_number_type(source.columns[j])
    }

    def narrowed(table: pa.Table) -> pa.Table:
        possible.update({j: _number_types(table[j], kinds) for j, kinds in possible.items()})
        return table

    if source.numeric_above is None:
        tables = iter(list(map(narrowed, tables)))
    elif possible:
        spool = Spool()
        tables = spool.items([spool.put(narrowed(table)) for table in tables])
    for table in tables:
        columns = [
            cells.tidy(column).cast(possible[j][0]) if possible.get(j) else column
            for j, column in enumerate(table.columns)
        ]
        yield pa.table(columns, table.column_names)


def _write_parquet(tables: Iterator[pa.Table], file: BinaryIO) -> None:
    from pyarrow.parquet import ParquetWriter

    first = next(tables)
    with ParquetWriter(file, first.schema) as writer:
        for table in chain([first], tables):
            columns = map(_cast, table.columns, first.schema)
            writer.write_table(pa.table(list(columns), schema=first.schema))


def _cast(column: Column, field: pa.Field) -> Column:
    try:
        return column.cast(field.type)
    except pa.ArrowException:
        raise DataError(
            f"Column {field.name!r} holds {field.type} in one file and {column.type} in another, "
            "which one Parquet column cannot. Write a .csv file."
        ) from None


def _free_names(wanted: list[str], own: list[str]) -> list[str]:
    taken, names = set(map(loose, own)), []
    for name in wanted:
        choices = (f"{name}_{n}" if n > 1 else name for n in count(1))
        names.append(next(choice for choice in choices if loose(choice) not in taken))
        taken.add(loose(names[-1]))
    return names


def _added_column(name: str, values: ArrayLike, n_rows: int) -> Column:
    array = np.asarray(values)
    if array.shape != (n_rows,):
        raise DataError(f"Column {name!r} has shape {array.shape}, but there are {n_rows} rows.")
    if array.dtype.kind in "biuf":
        return from_numpy(array)
    text = from_texts("" if x is None or x != x else str(x) for x in array.tolist())
    return blank_out(text, pc.equal(text, literal("")))


def _with_points(text: Column, decimal: Decimal) -> Column:
    """Numbers respelt like the added ones, so that one decimal mark serves the whole file."""
    if cells.plain_numbers(text, decimal) is None:
        with suppress(RowError):
            return pc.coalesce(cells.standardize(cells.tidy(text), decimal), text)
    return text


def _number_types(text: Column, kinds: list[pa.DataType]) -> list[pa.DataType]:
    """Those of `kinds`, narrowest first, that lose no limit, word or digit of an identifier."""
    if kinds and not matches(tidied := cells.tidy(text), r"^(0\d|-?\d{16,}$)").any():
        for at, kind in enumerate(kinds):
            with suppress(pa.ArrowInvalid):
                tidied.cast(kind)
                return kinds[at:]
    return []


def _write_text(tables: Iterator[pa.Table], delimiter: str, file: BinaryIO) -> None:
    # Arrow's own writer would put quotes around every number that is held as text.
    first = next(tables)
    header = _field(from_texts(first.column_names)).to_pylist()
    file.write(f"{delimiter.join(header)}\n".encode())
    for batch in (b for table in chain([first], tables) for b in table.to_batches(_BATCH_ROWS)):
        if not len(batch):
            continue
        fields = map(_field, batch.columns)
        lines = pc.binary_join_element_wise(*fields, literal(delimiter), null_handling="replace")
        file.write(("\n".join(lines.to_pylist()) + "\n").encode())
    file.flush()


def _field(column: Column) -> Column:
    if is_number_type(column):
        if pa.types.is_floating(column.type):
            column = column.cast(pa.float64())
            column = blank_out(column, pc.is_nan(column))
        return column.cast(TEXT)
    column = column.cast(TEXT)
    if cells.plain_numbers(column, Decimal()) is not None:
        return column
    if (formula := matches(column, f"^{cells.FORMULA_START}")).any():
        formula &= cells.classify(column) == Kind.WORD
        guarded = pc.binary_join_element_wise(literal("'"), column, literal(""))
        column = pc.if_else(from_numpy(formula), guarded, column)
    # Any of these may be the separator of the spreadsheet that opens the file.
    special = pc.match_substring_regex(column, r'[,;\t"\r\n]')
    if to_mask(special).any():
        mark, doubled = literal('"'), pc.replace_substring(column, '"', '""')
        quoted = pc.binary_join_element_wise(mark, doubled, mark, literal(""))
        column = pc.if_else(special, quoted, column)
    return column
