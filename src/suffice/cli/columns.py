"""From the columns that options name to data."""

from suffice.core.errors import DataError
from suffice.core.types import Floats
from suffice.data.censored import Censored
from suffice.data.files import Table


def only_column(table: Table, taken: list[str | None]) -> str:
    """The column to use when none is named, if there is no choice."""
    used = {table.find(name) for name in taken if name is not None}
    others = [name for name in table.names if name not in used]
    choices = others if len(others) == 1 else [n for n in table.numeric_names() if n not in used]
    if len(choices) != 1:
        listing = ", ".join(map(repr, (choices or table.names)[:50]))
        raise DataError(f"Name the column to use with --column: {listing}.")
    return choices[0]


def measurements(table: Table, column: str) -> Floats | Censored:
    """A column of numbers, some of which may be limits such as <150."""
    lower, upper, strict = table.bounds(column)
    limits = lower < upper
    return Censored(lower, upper, strict) if limits.any() else lower


def lifetimes(table: Table, column: str, event: str) -> Censored:
    return Censored.right(table.numbers(column), table.events(event))


def ranges(table: Table, lower: str, upper: str) -> Censored:
    """An empty cell is an open end."""
    return Censored(table.numbers(lower), table.numbers(upper))
