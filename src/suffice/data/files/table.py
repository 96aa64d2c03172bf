"""A table that has been read, with columns that are converted when they are asked for."""

import os
import re
import unicodedata
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from suffice.core.errors import DataError, RowError
from suffice.core.types import Floats, Mask
from suffice.data.files import cells
from suffice.data.files.arrow import TEXT, Column, matches, to_floats, to_integers, to_mask
from suffice.data.files.cells import Decimal, Kind, quote
from suffice.data.files.layout import Grid

INDEX_NAME = r"Unnamed: 0|__index_level_\d+__"
_SAMPLE_ROWS = 1000


class Bounds(NamedTuple):
    """The ends of the range that each value lies in. `strict` marks < and >, against <= and >=."""

    lower: Floats
    upper: Floats
    strict: Mask


@lru_cache(4096)
def loose(name: str) -> str:
    """A name without its case, stray spaces, or the # that NumPy puts before a header."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).removeprefix("# ")


@lru_cache(8)
def _index(header: tuple[str, ...]) -> tuple[list[str], dict[str, list[int]], dict[str, list[int]]]:
    """The names, and the positions of each as it is and loosely. Every batch of a file asks."""
    names = [cells.as_label(name) or f"column {j + 1}" for j, name in enumerate(header)]
    exact: dict[str, list[int]] = {}
    alike: dict[str, list[int]] = {}
    for j, name in enumerate(names):
        exact.setdefault(name, []).append(j)
        alike.setdefault(loose(name), []).append(j)
    return names, exact, alike


def is_number_type(column: Column) -> bool:
    tests = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)
    return any(test(column.type) for test in tests)


class Table:
    """The columns of a file. Every error names the column, the place in the file and the value."""

    def __init__(self, grid: Grid, decimal: Decimal, origin: os.stat_result | None) -> None:
        self.columns: list[Column] = grid.body.columns
        names, self._exact, self._loose = _index(tuple(grid.header or [""] * len(self.columns)))
        self.names = list(names)
        #: The names as the file has them, for writing it again.
        self.header = grid.header or self.names
        self.n_rows: int = len(grid.body)
        self.notes = grid.notes
        self.decimal = decimal
        self.origin = origin
        self.lines, self.unit, self.is_stored = grid.lines, grid.unit, grid.stored
        #: Where the first blank row between rows of data was, if any was.
        self.first_blank = grid.blank and f"{grid.unit} {grid.blank}"
        #: The positions of the columns that have been asked for.
        self.used: set[int] = set()
        #: Of those, the ones that were read as text; and as plain numbers.
        self._as_text: set[int] = set()
        self._as_plain: set[int] = set()
        #: In a piece of a text file whose numbers came ready parsed, a way to its cells as written.
        self.as_written: Callable[[], Table] | None = None
        #: In a piece of a file, the columns that hold numbers at its top.
        self.numeric_above: list[str] | None = None

    def find(self, name: str) -> str:
        """The column's own name, given exactly or in another case or spacing."""
        return self.names[self._position(name)]

    def in_order_of(self, other: "Table") -> "Table":
        """With its columns arranged as in another table that has the same ones."""
        if self.names == other.names:
            return self
        body = pa.table([self.columns[self._position(name)] for name in other.names], other.header)
        grid = Grid(other.header, body, self.lines, self.unit, self.notes, stored=self.is_stored)
        table = Table(grid, self.decimal, self.origin)
        table.numeric_above = self.numeric_above
        return table

    def place(self, row: int) -> str:
        """Where a data row, counted from 0, is in the file: "line 17" or "row 17"."""
        return f"{self.unit} {self.lines[row]}"

    def numeric_names(self) -> list[str]:
        """The columns that are meant as numbers, even if some of their cells are not."""
        if self.numeric_above is not None:
            return self.numeric_above
        return [name for j, name in enumerate(self.names) if self._is_measured(j)]

    def numbers(self, name: str) -> Floats:
        """The column's values, with NaN where they are missing."""
        j = self._position(name)
        values, standard = self._read(j)
        if standard is not None:
            self._refuse(j, matches(standard, "^[<>]"), "is a limit, but a number is needed here.")
        return values

    def numbers_or_bounds(self, name: str) -> tuple[Floats, Bounds | None]:
        """The values; and their ends, infinite where open, if some are limits such as <150."""
        values, standard = self._read(self._position(name))
        if standard is None or not matches(standard, "^[<>]").any():
            return values, None
        return values, Bounds(
            np.where(matches(standard, "^<"), -np.inf, values),
            np.where(matches(standard, "^>"), np.inf, values),
            matches(standard, "^[<>][^=]"),
        )

    def stored(self, name: str) -> NDArray:
        """A column of Parquet as a frame would give it: no digit lost, and no text respelt."""
        j = self._position(name)
        column, kind = self.columns[j], self.columns[j].type
        if pa.types.is_floating(kind):
            return to_floats(column)
        if pa.types.is_dictionary(kind):
            column = column.cast(kind := kind.value_type)
        if pa.types.is_boolean(kind):
            flags = to_mask(column)
            return (
                np.where(to_mask(column.is_null()), np.array(None), flags)
                if column.null_count
                else flags
            )
        if pa.types.is_timestamp(kind) and not column.null_count:
            return to_integers(column).view(f"datetime64[{kind.unit}]")
        if pa.types.is_integer(kind) and not column.null_count:
            return to_integers(column).view(np.uint64 if kind == pa.uint64() else np.int64)
        if is_number_type(column) or pa.types.is_null(kind) or pa.types.is_duration(kind):
            return to_floats(column.cast(pa.int64()) if pa.types.is_duration(kind) else column)
        return _per_cell(self.text(j), lambda cell: cell)

    def has_values(self, name: str) -> bool:
        column = self.columns[self._position(name)]
        if is_number_type(column):
            return not np.isnan(to_floats(column)).all()
        text = column.type in (TEXT, pa.string())
        if text and (values := cells.plain_numbers(column, Decimal())) is not None:
            return not np.isnan(values).all()
        return (cells.tidy(column) if text else column).null_count < len(column)

    def has_words(self, name: str) -> bool:
        text = self.text(self._position(name))
        return cells.plain_numbers(text, Decimal()) is None and Kind.WORD in cells.classify(text)

    def events(self, name: str) -> Floats:
        """1 for 1, true or yes; 0 for 0, false or no; NaN where missing."""
        j = self._position(name)
        text = cells.tidy(self.text(j))
        ones = matches(text, r"^(1([.,]0*)?|true|yes)$")
        zeros = matches(text, r"^(0([.,]0*)?|false|no)$")
        self._refuse(
            j,
            to_mask(text.is_valid()) & ~ones & ~zeros,
            "is not an event code. Use 1, true or yes where the event was seen, and 0, false or "
            "no where the value is censored.",
        )
        return np.select([ones, zeros], [1.0, 0.0], np.nan)

    def labels(self, name: str) -> NDArray[np.object_]:
        """The column's text, with None where it is missing."""
        return _per_cell(self.text(self._position(name)), _label)

    def text(self, position: int) -> Column:
        """The column at this position, as Arrow text."""
        self._as_text.add(position)
        return self._text(position)

    @property
    def plain_columns(self) -> set[int]:
        """The positions of those that have been wanted only as numbers, and were plainly that."""
        return self._as_plain - self._as_text

    def forget_use(self) -> None:
        self.used, self._as_text, self._as_plain = set(), set(), set()

    def _text(self, position: int) -> Column:
        column = self.columns[position]
        if self.as_written and column.type != TEXT:
            column = self.as_written().columns[position]
        try:
            return column.cast(TEXT)
        except pa.ArrowException:
            name = self.names[position]
            raise DataError(f"Column {name!r} holds {column.type}, not numbers or text.") from None

    def _position(self, name: str) -> int:
        found = self._exact.get(name) or self._loose.get(loose(name))
        if not found:
            listing = ", ".join(map(quote, self.names[:50])) + ", ..." * (len(self.names) > 50)
            raise DataError(f"There is no column {name!r}. The columns are {listing}.")
        if len(found) > 1:
            listing = " and ".join(f"{j + 1} ({quote(self.names[j])})" for j in found[:5])
            raise DataError(f"{name!r} names columns {listing}. Rename all but one of them.")
        self.used.add(found[0])
        return found[0]

    def _is_measured(self, j: int) -> bool:
        column = self.columns[j]
        if not (is_number_type(column) or column.type in (TEXT, pa.string())):
            return False
        may_be_index = re.fullmatch(INDEX_NAME + "|" * (j == 0), self.header[j].strip())
        # A wider look is needed only if the column starts with missing cells.
        for sample in (column[:_SAMPLE_ROWS], column):
            values = cells.plain_numbers(sample, Decimal())
            if values is not None:
                values = values[~np.isnan(values)]
                if len(values):
                    return not (may_be_index and (values == np.round(values)).all())
                continue
            counts = np.bincount(cells.classify(sample), minlength=len(Kind))
            if counts[Kind.NUMBER] or counts[Kind.WORD]:
                return bool(counts[Kind.NUMBER] >= counts[Kind.WORD])
        return False

    def _read(self, j: int) -> tuple[Floats, "Column | None"]:
        """The values, and their standard spellings if the column was not plain numbers."""
        if is_number_type(self.columns[j]):
            return to_floats(self.columns[j]), None
        text = self._text(j)
        if (values := cells.plain_numbers(text, self.decimal)) is not None:
            if self.decimal.trusts_points and np.isnan(values).sum() == text.null_count:
                self._as_plain.add(j)
            return values, None
        tidied = cells.tidy(text)
        try:
            standard = cells.standardize(tidied, self.decimal)
        except RowError as error:
            raise self._error(j, error.row, error.problem) from None
        stray = to_mask(tidied.is_valid()) & ~to_mask(standard.is_valid())
        if stray.any():
            raise self._error(j, int(stray.argmax()), _why_stray(text, stray))
        return to_floats(pc.ascii_ltrim(standard, "<=>")), standard

    def _refuse(self, j: int, wrong: Mask, problem: str) -> None:
        if wrong.any():
            raise self._error(j, int(wrong.argmax()), problem)

    def _error(self, j: int, row: int, problem: str) -> DataError:
        value = quote(self.text(j)[row])
        return DataError(f"Column {self.names[j]!r}, {self.place(row)}: {value} {problem}")


def _label(cell: str | None) -> str | None:
    label = cells.as_label(cell or "")
    return None if label.lower() in cells.MISSING else label


def _per_cell(text: Column, function: Callable[[str | None], Any]) -> NDArray[np.object_]:
    distinct = text.unique()
    known = np.array(list(map(function, distinct.to_pylist())), object)
    return known[to_integers(pc.index_in(text, distinct))]


def _why_stray(text: Column, stray: Mask) -> str:
    row, count = int(stray.argmax()), int(stray.sum())
    if cells.classify(text[row : row + 1])[0] == Kind.NUMBER:
        return (
            "has another decimal mark than expected. Correct it, or name the mark with --decimal."
        )
    if row == 0 and count == 1:
        return "is not a number. Correct it or, if it is a unit or a name, keep one header row."
    others = f" ({count} cells in the column are not)" * (count > 1)
    return f"is not a number{others}. Correct it, or leave the cell empty if it is missing."
