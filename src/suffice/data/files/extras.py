"""Telling data rows from the blank rows, comments and totals among them."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from suffice.core.errors import DataError
from suffice.core.types import Mask
from suffice.data.files.arrow import TEXT, from_numpy, literal, matches, to_mask
from suffice.data.files.cells import Kind, classify, quote
from suffice.data.files.layout import COMMENT, Grid

_TOTAL = re.compile(
    r"((grand |sub-?)?totals?|sum|summe|gesamt|totale|mean|average|avg|median|std|sd|count"
    r"|合计|总计|合計|總計|平均值?)\s*([:：.]|\(.*\))?|(grand )?total\s.*",
    re.IGNORECASE,
)
MOST_TOTALS = 10


def without_extras(
    grid: Grid, columns: list[int] | None = None, last: bool = True
) -> tuple[Grid, list[int]]:
    """Also the columns that stay. A later piece of a file takes those of the first."""
    body, lines, header = grid.body, grid.lines, grid.header
    keep = _data_rows(body, lines, grid.unit, grid.notes, last)
    if not keep.all():
        lines = np.asarray(lines)
        inner = np.maximum.accumulate(keep) & np.maximum.accumulate(keep[::-1])[::-1] & ~keep
        cells = body.column(0).filter(from_numpy(inner)).cast(TEXT).combine_chunks()
        blanks = lines[inner][classify(cells) == Kind.EMPTY] if len(cells) else []
        grid = grid._replace(blank=min(blanks, default=None))
        body, lines = body.filter(from_numpy(keep)), lines[keep]
    # Trailing separators and a sheet's margins make columns with neither a name nor a value.
    filled = [
        j
        for j, column in enumerate(body.columns)
        if (header and header[j].strip()) or _has_value(column)
    ]
    columns = filled if columns is None else columns
    if late := set(filled) - set(columns):
        raise DataError(f"Column {min(late) + 1} has no name, and values only far down. Name it.")
    header = header and [header[j] for j in columns]
    return grid._replace(header=header, body=body.select(columns), lines=lines), columns


def _has_value(column: pa.ChunkedArray) -> bool:
    present = column.drop_null()
    if len(present) and str(present[0]).strip():
        return True
    return bool((classify(present.cast(TEXT)) != Kind.EMPTY).any())


def _data_rows(body: pa.Table, lines: Any, unit: str, notes: list[str], last: bool) -> Mask:
    keep = ~_blank_or_comment(body)
    rows: Any = range(len(keep)) if keep.all() else np.flatnonzero(keep)
    if len(rows) and len(gaps := np.flatnonzero(~keep[: rows[-1]])):
        notes.append(f"Skipped blank or comment rows: {len(gaps)}, from {unit} {lines[gaps[0]]}.")
    for row in rows[:0:-1][: MOST_TOTALS * last]:
        cells = ((column, column[row].as_py()) for column in body.columns)
        column, label = next(
            (c for c in cells if isinstance(c[1], str) and c[1].strip()), (body.column(0), "")
        )
        if not _TOTAL.fullmatch(label.strip()):
            break
        where = f"{unit} {lines[row]} ({quote(label)})"
        if to_mask(pc.equal(column, column[row])).sum() > 1:
            notes.append(f"Kept {where} as data, since other rows have the same label.")
            break
        notes.append(f"Skipped {where} as a summary of the rows above it.")
        keep[row] = False
    return keep


def _blank_or_comment(body: pa.Table) -> Mask:
    first = body.column(0)
    if first.type != TEXT and not first.null_count:
        return np.zeros(len(first), bool)
    # Only "", white space, !, " and # sort before $, so most rows need no second look.
    suspect = first.is_null()
    if first.type == TEXT:
        suspect = pc.or_kleene(suspect, pc.less(first, literal("$")))
    skip = to_mask(suspect)
    if skip.any():
        suspects = body.filter(from_numpy(skip))
        chunks = [chunk for column in suspects.columns for chunk in column.cast(TEXT).chunks]
        kinds = classify(pa.concat_arrays(chunks)).reshape(body.num_columns, -1)
        comment = matches(suspects.column(0).cast(TEXT), COMMENT)
        comment &= (kinds != Kind.NUMBER).all(axis=0)
        skip[skip] = comment | (kinds == Kind.EMPTY).all(axis=0)
    return skip
