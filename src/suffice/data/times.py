"""From a column of numbers, dates or text to something that sorts in time order."""

import re
import warnings
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

import numpy as np

from suffice.core.errors import RowError
from suffice.core.types import Data
from suffice.data.arrays import as_array, as_column, is_missing

#: A date whose first two numbers are a day and a month, in some order.
_DAY_AND_MONTH = re.compile(r"\s*(\d{1,2})[-/. ](\d{1,2})[-/. ]\d{2}")
#: A quarter, week, month or half of a year: 2020Q1, 2020-W07, Q1 2020.
_PERIOD = re.compile(
    r"(?P<before>\d{4})?\W?[QWMH](?P<number>\d\d?)(?(before)|\W(?P<after>\d{4}))", re.IGNORECASE
)
_CLOCK = re.compile(r"\d\d?(:\d\d[\d:.,]*)?\s*([ap]\.?m\.?)?\s*(Z|[A-Z]{3,4}|[-+][\d:]+)?", re.I)
_NO_YEAR = datetime(400, 1, 1)
_UNREADABLE = ValueError, TypeError, OverflowError, Warning


def readings(column: Data, day_first: bool | None) -> list[np.ndarray]:
    """The times, as one array; or as two, if days cannot be told from months."""
    cells = as_column(as_array(column), "The order")
    missing = np.fromiter(map(is_missing, cells), bool) if cells.dtype == object else cells != cells
    if missing.any():
        raise RowError(
            "the time is missing, so the row has no place in its sequence.", int(missing.argmax())
        )
    if getattr(getattr(column, "dtype", None), "ordered", False):
        categories: Any = getattr(column, "cat", column)
        return [np.asarray(categories.codes)]
    if cells.dtype.kind not in "OUT":
        return [cells]
    # Floats would merge counts of nanoseconds.
    whole = all(isinstance(cell, str | int) for cell in cells)
    for kind in ["int64"] * whole + ["float64", "datetime64[us]"]:
        with suppress(*_UNREADABLE), warnings.catch_warnings(action="error"):
            return [cells.astype(kind)]
    listed = cells.tolist()
    rows = dict(zip(listed[::-1], range(len(listed) - 1, -1, -1), strict=True))
    conventions = [day_first] if day_first is not None else _conventions(rows)
    parsed = [_ranks(rows, first) for first in conventions]
    return [np.array([places[cell] for cell in listed]) for places in parsed]


def _conventions(rows: dict[Any, int]) -> list[bool]:
    """Whether the day can come first, judged from the numbers above 12."""
    found = [(m, row) for cell, row in rows.items() if (m := _DAY_AND_MONTH.match(str(cell)))]
    days_first, months_first = ([row for m, row in found if int(m[i]) > 12] for i in (1, 2))
    if days_first and months_first:
        problem = "some dates have the day first and others the month. Write them all one way."
        raise RowError(problem, max(min(days_first), min(months_first)))
    return [True, False] if found and not (days_first or months_first) else [bool(days_first)]


def _ranks(rows: dict[Any, int], day_first: bool) -> dict[Any, int]:
    """Each distinct cell's place in time."""
    zones: set[str] = set()
    moments = {}
    for cell, row in sorted(rows.items(), key=lambda item: item[1]):
        try:
            moments[cell] = _moment(cell, day_first, zones)
        except (ValueError, OverflowError):
            problem = f"{cell!r:.60} is not a number or a date, so it has no order."
            raise RowError(problem, row) from None
        if moments[cell] is None:
            problem = f"the date {cell!r:.60} has no clear year, so its order is ambiguous."
            raise RowError(f"{problem} Write it in full, as 2024-01-31 or Jan 2024.", row)
        if len(zones) > 1:
            problem = f"the time zones {' and '.join(sorted(zones))} are ambiguous abbreviations."
            raise RowError(f"{problem} Write offsets, such as -05:00.", row)
    # Years of two digits take the centuries that keep them closest together.
    short = {c for c, m in moments.items() if isinstance(c, str) and f"{m.year}" not in c}
    years = np.unique([moments[cell].year for cell in short])
    last = years[np.diff(years, append=years[0] + 100).argmax()] if short else 0
    for cell in short:
        moments[cell] -= timedelta(36525 * int(moments[cell].year > last))
    places = {moment: place for place, moment in enumerate(sorted(set(moments.values())))}
    return {cell: places[moment] for cell, moment in moments.items()}


def _moment(cell: Any, day_first: bool, zones: set[str]) -> Any:
    """None for a date without a year. Adds any zone that is only named to `zones`."""
    from dateutil import parser

    def offset(name: str | None, seconds: int | None) -> int:
        zones.update([name] if name and seconds is None else [])
        return seconds or 0

    if isinstance(cell, datetime):
        return cell if cell.tzinfo else cell.replace(tzinfo=UTC)
    text = re.sub("[年月]", "-", str(cell)).replace("日", " ").strip("- ")
    if period := _PERIOD.fullmatch(text):
        year = period["before"] or period["after"]
        return datetime(int(year), 1, 1, tzinfo=UTC) + timedelta(int(period["number"]))
    if re.fullmatch(r"[a-zA-Z]?\d+", text):
        raise ValueError
    # The parser would read 2024-01-02 as the first of February too.
    swap = day_first and bool(_DAY_AND_MONTH.match(text))
    read = partial(parser.parse, text, dayfirst=swap, tzinfos=offset)
    moment = read(default=_NO_YEAR)
    return None if moment.year == _NO_YEAR.year and not _CLOCK.fullmatch(text) else moment
