"""Telling data rows from the blank rows, comments and totals among them."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from suffice.core.types import Ints, Mask
from suffice.data.files.arrow import TEXT, from_numpy, literal, matches, to_mask
from suffice.data.files.cells import Kind, classify, quote
from suffice.data.files.layout import COMMENT

_TOTAL = re.compile(
    r"((grand |sub-?)?totals?|sum|summe|gesamt|totale|mean|average|avg|median|std|sd|count"
    r"|合计|总计|合計|總計|平均值?)\s*([:：.]|\(.*\))?|(grand )?total\s.*",
    re.IGNORECASE,
)
_MOST_TOTALS = 10


def data_rows(body: pa.Table, lines: Ints, unit: str, notes: list[str]) -> Mask:
    keep = ~_blank_or_comment(body)
    rows = np.flatnonzero(keep)
    if len(rows) and len(gaps := np.flatnonzero(~keep[: rows[-1]])):
        notes.append(f"Skipped blank or comment rows: {len(gaps)}, from {unit} {lines[gaps[0]]}.")
    for row in rows[:0:-1][:_MOST_TOTALS]:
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
    first = body.column(0).cast(TEXT)
    # Only "", white space, !, " and # sort before $, so most rows need no second look.
    skip = to_mask(pc.or_kleene(first.is_null(), pc.less(first, literal("$"))))
    if skip.any():
        suspects = body.filter(from_numpy(skip))
        chunks = [chunk for column in suspects.columns for chunk in column.cast(TEXT).chunks]
        kinds = classify(pa.concat_arrays(chunks)).reshape(body.num_columns, -1)
        comment = matches(suspects.column(0).cast(TEXT), COMMENT)
        comment &= (kinds != Kind.NUMBER).all(axis=0)
        skip[skip] = comment | (kinds == Kind.EMPTY).all(axis=0)
    return skip
