"""What the text of a cell means: a number, a limit such as <150, a missing value or a word."""

import re
import unicodedata
from contextlib import suppress
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from suffice.core.errors import RowError
from suffice.core.types import Floats
from suffice.data.files.arrow import Column, blank_out, from_texts, matches, to_floats, to_mask

MISSING = ("", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "\\n", "-", "--", "—", ".", "?")
#: Among labels these are categories like any other.
NO_NUMBER = (*MISSING, "none", "missing")
FORMULA_START = r"(\s*[-=+@]|[\t\r])"
_LIMIT = r"^(?:[<>]=? ?)?"
_SPELLINGS = {"[−–]": "-", "[≤≦⩽]": "<=", "[≥≧⩾]": ">=", "∞": "inf", "’": "'", r"\p{Cf}": ""}


class Kind(IntEnum):
    EMPTY = 0
    MISSING = 1
    NUMBER = 2
    WORD = 3


class Decimal(NamedTuple):
    """What is known of the decimal mark before a column is read."""

    given: str | None = None
    #: The mark that other cells in the file use.
    seen: str | None = None
    #: Whether 1.234 may be a whole number even if no cell shows a decimal comma.
    doubt_points: bool = False

    @property
    def trusts_points(self) -> bool:
        mark = self.given or self.seen
        return mark == "." if mark else not self.doubt_points


def _number_pattern(mark: str) -> str:
    group = "," if mark == "." else "."
    # The last choice is the Indian grouping, 12,34,567.
    whole = (
        rf"(?:\d+|[1-9]\d{{0,2}}(?:[{group} ']\d{{3}})+|[1-9]\d?(?:[{group}]\d\d)+[{group}]\d{{3}})"
    )
    digits = rf"(?:{whole}(?:[{mark}]\d*)?|[{mark}]\d+)"
    return rf"{_LIMIT}[-+]?(?:{digits}(?:e[-+]?\d+)?|inf|infinity)$"


_NUMBER = {mark: _number_pattern(mark) for mark in ".,"}


def quote(cell: object) -> str:
    """A cell as messages show it: on one line, and short."""
    text = str(cell).strip()
    return repr(text if len(text) <= 60 else text[:57] + "...")


def as_label(cell: str) -> str:
    """Without stray spaces, or the apostrophe that keeps a spreadsheet from running the text."""
    unguarded = re.sub(f"^'(?={FORMULA_START})", "", cell.strip())
    return unicodedata.normalize("NFC", unguarded.strip())


def tidy(cells: Column) -> Column:
    """Lower case, trimmed, with ASCII digits and signs, and null where the cell is missing."""
    if not to_mask(pc.string_is_ascii(cells.drop_null())).all():
        # Normalising would turn 10² into 102.
        cells = pc.utf8_normalize(pc.replace_substring_regex(cells, r"\p{No}", "^"), "NFKC")
        for pattern, replacement in _SPELLINGS.items():
            cells = pc.replace_substring_regex(cells, pattern, replacement)
    cells = pc.ascii_lower(pc.ascii_trim_whitespace(cells))
    return blank_out(cells, pc.is_in(cells, from_texts(NO_NUMBER)))


def classify(cells: Column) -> NDArray[np.int_]:
    """The `Kind` of each cell, with either decimal mark."""
    tidied = tidy(cells)
    return np.select(
        [
            matches(tidied, "|".join(_NUMBER.values())),
            to_mask(tidied.is_valid()),
            matches(cells, r"[^\s\p{Z}]"),
        ],
        [Kind.NUMBER, Kind.WORD, Kind.MISSING],
        Kind.EMPTY,
    )


def seen_mark(cells: Column) -> str | None:
    """The decimal mark that these cells show, if they show one and not the other."""
    tidied = tidy(cells)
    point, comma = (matches(tidied, pattern) for pattern in _NUMBER.values())
    shown = [mark for mark, only in ((".", point & ~comma), (",", comma & ~point)) if only.any()]
    return shown[0] if len(shown) == 1 else None


def plain_numbers(cells: Column, decimal: Decimal) -> Floats | None:
    """The values, or None if the cells need `standardize` first."""
    if decimal.trusts_points or not to_mask(pc.match_substring(cells, ".")).any():
        with suppress(pa.ArrowInvalid):
            return to_floats(cells)
        with suppress(pa.ArrowInvalid):
            return to_floats(blank_out(cells, pc.is_in(cells, from_texts(["NA"]))))
    return None


def standardize(tidied: Column, decimal: Decimal) -> Column:
    """Each number or limit with a decimal point and no grouping; null for any other cell."""
    mark = decimal.given or _column_mark(tidied, decimal)
    numbers = blank_out(tidied, pc.invert(pc.match_substring_regex(tidied, _NUMBER[mark])))
    for group in " '" + ("," if mark == "." else "."):
        numbers = pc.replace_substring(numbers, group, "")
    return pc.replace_substring(numbers, ",", ".")


def _column_mark(tidied: Column, decimal: Decimal) -> str:
    has_point, has_comma = (to_mask(pc.match_substring(tidied, mark)) for mark in ".,")
    if decimal.trusts_points and not has_comma.any():
        return "."
    point, comma = (matches(tidied, pattern) for pattern in _NUMBER.values())
    only_point, only_comma = point & ~comma, comma & ~point
    either = point & comma & (has_point | has_comma)
    mark = decimal.seen
    if only_point.any() or only_comma.any():
        # The minority is then reported like any other cell that is not a number.
        mark = "," if only_comma.sum() > only_point.sum() else "."
        if mark == "," and (either & has_point).any() and not (only_comma & has_point).any():
            mark = None  # A mistyped 1,5 must not turn every 1.234 into a thousand.
    if mark is None and either.any():
        raise RowError(
            "could have a decimal mark or a thousands separator. "
            "Name the file's decimal mark with --decimal . or --decimal ,",
            int(either.argmax()),
        )
    return mark or "."
