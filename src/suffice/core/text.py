"""Numbers and tables as plain text."""

import math
import unicodedata
from collections.abc import Sequence
from contextvars import ContextVar
from typing import NamedTuple


class Table(NamedTuple):
    text: str
    rows: Sequence[Sequence[str]]
    align: str


_tables: ContextVar[list[Table] | None] = ContextVar("suffice_tables", default=None)


def estimate_text(value: float, error: float = math.nan) -> str:
    """A value with its standard error, to the digits that the error leaves meaningful."""
    if not 0 < error < math.inf:
        return f"{value:.15g}" if value == round(value, 0) and abs(value) < 1e15 else f"{value:.7g}"
    last = math.floor(math.log10(float(f"{error:.1e}"))) - 1
    if -7 <= last <= 5:
        return f"{value:.{max(-last, 0)}f} ± {error:.{max(-last, 0)}f}"
    digits = math.floor(math.log10(max(abs(value), error))) - last
    return f"{value:.{min(max(digits, 1), 16)}e} ± {error:.1e}"


def interval_text(low: float, high: float, error: float = math.nan) -> str:
    """Two ends, to the digits of their standard error; nothing if neither is known."""
    if low != low and high != high:
        return ""
    error = error if 0 < error < math.inf else (high - low) / 4
    texts = (estimate_text(end, error) if math.isfinite(end) else f"{end}" for end in (low, high))
    return " to ".join(text.partition(" ")[0] for text in texts)


def table(rows: Sequence[Sequence[str]], align: str) -> str:
    """Columns padded to one width; `align` has a "<" or ">" for each."""
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]

    def padded(cell: str, width: int, side: str) -> str:
        spaces = " " * (width - _width(cell))
        return cell + spaces if side == "<" else spaces + cell

    text = "\n".join("  ".join(map(padded, row, widths, align)).rstrip() for row in rows)
    if (made := _tables.get()) is not None:
        made.append(Table(text, rows, align))
    return text


def with_tables(value: object) -> list[str | Table]:
    """The lines of `repr(value)`, with each table among them still in its cells."""
    made: list[Table] = []
    token = _tables.set(made)
    try:
        rest = repr(value)
    finally:
        _tables.reset(token)
    parts: list[str | Table] = []
    for own in made:
        if own.text in rest:
            before, _, rest = rest.partition(own.text)
            parts += [*before.splitlines(), own]
    return [part for part in [*parts, *rest.splitlines()] if part]


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text)
