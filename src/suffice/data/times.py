"""From a column of numbers, dates or text to something that sorts in time order."""

import re
import warnings
from contextlib import suppress
from datetime import UTC, date, datetime, time
from typing import Any

import numpy as np

from suffice.core.errors import RowError
from suffice.core.types import Data
from suffice.data.arrays import as_array, as_column, is_missing

#: A date whose first two numbers are a day and a month, in some order.
_DAY_AND_MONTH = re.compile(r"\s*(\d{1,2})[-/. ](\d{1,2})[-/. ]\d{2}")


def readings(column: Data, day_first: bool | None) -> list[np.ndarray]:
    """The times, as one array; or as two, if days cannot be told from months."""
    cells = as_column(as_array(column), "The order")
    missing = np.fromiter(map(is_missing, cells), bool) if cells.dtype == object else cells != cells
    if missing.any():
        raise RowError(
            "the time is missing, so the row has no place in its sequence.", int(missing.argmax())
        )
    if cells.dtype.kind not in "OUT":
        return [cells]
    for kind in float, "datetime64[us]":
        with suppress(ValueError, TypeError, Warning), warnings.catch_warnings(action="error"):
            return [cells.astype(kind)]
    listed = cells.tolist()
    rows = dict(zip(listed[::-1], range(len(listed) - 1, -1, -1), strict=True))
    conventions = [day_first] if day_first is not None else _conventions(rows)
    parsed = [
        {cell: _instant(cell, row, first) for cell, row in rows.items()} for first in conventions
    ]
    return [np.array([instants[cell] for cell in listed]) for instants in parsed]


def _conventions(rows: dict[Any, int]) -> list[bool]:
    """Whether the day can come first, judged from the numbers above 12."""
    found = [(m, row) for cell, row in rows.items() if (m := _DAY_AND_MONTH.match(str(cell)))]
    days_first, months_first = ([row for m, row in found if int(m[i]) > 12] for i in (1, 2))
    if days_first and months_first:
        problem = "some dates have the day first and others the month. Write them all one way."
        raise RowError(problem, max(min(days_first), min(months_first)))
    return [True, False] if found and not (days_first or months_first) else [bool(days_first)]


def _instant(cell: Any, row: int, day_first: bool) -> float:
    from dateutil import parser

    origin, moment = datetime(2000, 1, 1), cell
    try:
        if isinstance(cell, str):
            text = re.sub("[年月]", "-", cell).replace("日", " ").strip("- ")
            # The parser would read 2024-01-02 as the first of February too.
            swap = day_first and bool(_DAY_AND_MONTH.match(text))
            if re.fullmatch(r"[a-zA-Z]?\d+", text):
                raise ValueError
            moment = parser.parse(text, default=origin, dayfirst=swap)
        elif isinstance(cell, time):
            moment = datetime.combine(origin, cell)
        elif type(cell) is date:
            moment = datetime.combine(cell, time())
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError, AttributeError):
        raise RowError(
            f"{cell!r:.60} is not a number or a date, so it has no order.", row
        ) from None
