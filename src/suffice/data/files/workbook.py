"""Excel workbooks."""

import io
import re
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from suffice.core.errors import DataError
from suffice.data.files.arrow import Column, from_numpy, from_texts
from suffice.data.files.layout import HEAD_ROWS, Grid, Row, find_start


def read_workbook(
    data: bytes, sheet: str | int | None, decimal: str | None, header: bool | None
) -> Grid:
    notes: list[str] = []
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        chosen = _choose_sheet(book, sheet, notes)
        # Otherwise #DIV/0! would pass for an empty cell.
        rows = chosen.to_python(preserve_errors=True)
    except (DataError, KeyboardInterrupt):
        raise
    except BaseException as error:  # A panic in the Rust reader is not an Exception.
        raise DataError(f"It is damaged, locked or not an Excel workbook ({error}).") from None
    top = chosen.start[0] + 1 if rows else 1
    head = [Row(top + i, [_text(cell) for cell in row]) for i, row in enumerate(rows[:HEAD_ROWS])]
    start, named = find_start(head, header, "row", notes)
    first = start.number + named
    rows = rows[first - top :]
    columns = {
        str(j): _column([row[j] for row in rows], decimal or ".") for j in range(len(start.cells))
    }
    lines = np.arange(first, first + len(rows))
    return Grid(start.cells if named else None, pa.table(columns), lines, "row", notes)


def _choose_sheet(book: CalamineWorkbook, wanted: str | int | None, notes: list[str]) -> Any:
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    listing = ", ".join(map(repr, names))
    load = partial(book.get_sheet_by_name, load_merged_cells=False)
    if wanted is None:
        shown = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
        chosen = max(map(load, shown or names), key=_promise)
        if len(names) > 1:
            notes.append(f"Read sheet {chosen.name!r}; --sheet chooses among {listing}.")
        return chosen
    # A sheet called "2" comes before the second sheet.
    by_key = {str(i + 1): name for i, name in enumerate(names)}
    by_key |= {name.strip().casefold(): name for name in names}
    if (name := by_key.get(str(wanted).strip().casefold())) is None:
        raise DataError(f"There is no sheet {wanted!r}. Give --sheet one of {listing}.")
    return load(name)


def _promise(sheet: Any) -> tuple[bool, bool]:
    """Ranks a sheet with rows of numbers above a cover sheet, and that above an empty one."""
    head = sheet.to_python(nrows=HEAD_ROWS)
    return sum(any(type(cell) in (float, int) for cell in row) for row in head) > 1, bool(head)


def _column(cells: list[Any], mark: str) -> Column:
    if all(type(cell) in (float, int) or cell == "" for cell in cells):
        return from_numpy(np.array([np.nan if cell == "" else cell for cell in cells], float))
    return from_texts(_text(cell, mark) for cell in cells)


def _text(cell: Any, mark: str = ".") -> str:
    if isinstance(cell, float):
        text = repr(cell).removesuffix(".0")
        # A fourth decimal keeps a true number from being read as thousands.
        return re.sub(r"^-?[1-9]\d{0,2}\.\d{3}$", r"\g<0>0", text).replace(".", mark)
    return str(getattr(cell, "value", cell))  # An error cell has its text in `value`.
