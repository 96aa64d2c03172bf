"""Finding where the table starts, and whether it has a header."""

import re
from itertools import accumulate, chain, pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from suffice.core.errors import DataError
from suffice.data.files.arrow import from_texts, matches
from suffice.data.files.cells import Kind, classify, quote

#: The layout is decided from this many rows at the top.
HEAD_ROWS = 200
#: Spreadsheet errors such as #N/A and identifiers such as #12 are data.
COMMENT = r"^ *(#([ #]|$)|```)"


class NoRows(DataError):
    """A file that has no data, which among others adds nothing."""


class Row(NamedTuple):
    number: int
    cells: list[str]


class Grid(NamedTuple):
    """What a reader found, before blank rows, comments and totals are taken out."""

    header: list[str] | None
    body: pa.Table
    #: The number of each row of `body`, counted in `unit`: "line" or "row".
    lines: Any
    unit: str
    notes: list[str]
    delimiter: str | None = None
    #: The first blank row between rows of data, which `body` no longer has.
    blank: int | None = None
    #: Whether the file itself gives each column's type, as Parquet does.
    stored: bool = False

    def require_rows(self) -> None:
        if not len(self.body) or not self.body.num_columns:
            raise NoRows("It has a header but no rows of data.")


def kinds_of(rows: list[list[str]]) -> list[list[int]]:
    """The `Kind` of every cell, row by row."""
    kinds = classify(from_texts(chain.from_iterable(rows))).tolist()
    return [kinds[a:b] for a, b in pairwise(accumulate(map(len, rows), initial=0))]


def filled_width(cells: list[str]) -> int:
    """The number of cells, less the empty ones at the end."""
    return next((i for i in range(len(cells), 0, -1) if cells[i - 1].strip()), 0)


def find_start(
    head: list[Row], header: bool | None, unit: str, notes: list[str]
) -> tuple[Row, bool]:
    """The table's first row, and whether it holds the names of the columns."""
    rows = [row for row in head if filled_width(row.cells)]
    if not rows:
        raise NoRows("There is no table in it: it is empty.")
    kinds = _kind_matrix(rows)
    numbers, words = kinds == Kind.NUMBER, kinds == Kind.WORD
    body = numbers.any(axis=1) if numbers.any() else np.ones(len(rows), bool)
    numeric = numbers[body].sum(axis=0) > words[body].sum(axis=0)
    used = (kinds[body] != Kind.EMPTY).mean(axis=0) > 0.5
    filled = (kinds != Kind.EMPTY).sum(axis=1)
    has_value = numbers[:, numeric].any(axis=1)
    has_name = words[:, numeric if numeric.any() else slice(None)].any(axis=1)
    comment = matches(from_texts(row.cells[0] for row in rows), COMMENT)
    # Export details such as "Station:,12" have a number, but are not shaped like the data.
    detail = words[:, 0] & (filled <= 2)
    detail &= numeric[0] | (used.sum() > 2) | [row.cells[0].strip().endswith(":") for row in rows]
    is_data = has_value & ~detail & ~comment
    first_data = int(is_data.argmax()) if is_data.any() else len(rows)

    # The first column may be an index without a name.
    complete = (kinds[:, 1:][:, used[1:]] != Kind.EMPTY).all(axis=1)
    candidates = np.flatnonzero((has_name & ~has_value)[:first_data]).tolist()
    full = [i for i in candidates if complete[i]]
    for i in full:
        is_remark = i != full[-1] and re.match(r"#|```|.*:\s*$", rows[i].cells[0])
        # After a blank row, a single word may still be a stray cell in the first row of data.
        is_title = (
            i + 1 in full
            and rows[i + 1].number > rows[i].number + 1
            and (filled[i] == 1 or filled[i] != filled[i + 1] or words[i + 1, numeric].sum() > 1)
        )
        if not is_remark and not is_title:
            start, named = i, True
            break
    else:
        width = len(rows[min(first_data, len(rows) - 1)].cells)
        wide = [len(row.cells) >= width for row in rows]
        partial = [i for i in candidates if filled[i] > 1 or (wide[i] and not header)]
        data_like = (has_value | (np.array(wide) & ~has_name & (not header))) & ~comment
        named = bool(partial)
        start = max(partial, key=lambda i: filled[i]) if named else int(data_like.argmax())

    if header is None:
        below = [row.cells for row in rows[start + 1 :]]
        text_columns = np.flatnonzero(used & ~numeric).tolist()
        cells = rows[start].cells
        if (
            _recurs(cells, below, text_columns)
            if named
            else has_name[start] or _counts_up(cells, numbers[start], below)
        ):
            raise DataError(
                f"{unit.capitalize()} {rows[start].number} ({_show(cells)}) could be column names "
                "or data. Say which with --header or --no-header."
            )
        if not named:
            notes.append(f"Found no header, so {unit} {rows[start].number} is data (see --header).")
    if start:
        notes.append(
            f"Skipped what is above {unit} {rows[start].number}, from {_show(rows[0].cells)}."
        )
    return rows[start], named if header is None else header


def _kind_matrix(rows: list[Row]) -> NDArray[np.int8]:
    widths = np.array([len(row.cells) for row in rows])
    matrix = np.zeros((len(rows), widths.max()), np.int8)
    cells = from_texts(chain.from_iterable(row.cells for row in rows))
    matrix[np.arange(widths.max()) < widths[:, None]] = classify(cells)
    return matrix


def _show(cells: list[str]) -> str:
    return quote(", ".join(cell.strip() for cell in cells if cell.strip()))


def _recurs(cells: list[str], below: list[list[str]], columns: list[int]) -> bool:
    """Whether the would-be names are also values in their own columns."""
    return bool(columns) and all(
        any(row[j : j + 1] == cells[j : j + 1] for row in below) for j in columns
    )


def _counts_up(cells: list[str], numbers: NDArray[np.bool_], below: list[list[str]]) -> bool:
    """Whether the numbers are successive years, or the 0, 1, 2 that pandas uses for names."""
    found = [cell.strip() for cell, number in zip(cells, numbers, strict=False) if number]
    if not found or not re.fullmatch(r"0|(19|20)\d\d", found[0]):
        return False
    if found != [str(int(found[0]) + i) for i in range(len(found))]:
        return False
    if len(found) == 1:
        return not cells[0].strip()
    return found[0] != "0" or any("." in cell for row in below for cell in row)
