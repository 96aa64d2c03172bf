"""Finding the character that separates the cells of a text file."""

import csv
from collections import Counter

from suffice.core.errors import DataError
from suffice.data.files.cells import Kind, quote
from suffice.data.files.layout import kinds_of

#: For a file with one column: the ASCII unit separator, which typed text never has.
NO_DELIMITER = "\x1f"


def check_delimiter(delimiter: str) -> str:
    names = {"tab": "\t", "\\t": "\t", "space": " ", "none": NO_DELIMITER}
    delimiter = names.get(delimiter.lower(), delimiter)
    if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n\0':
        raise DataError(f"--delimiter takes one character, tab, space or none, not {delimiter!r}.")
    return delimiter


def find_delimiter(head: list[str], decimal: str | None) -> str:
    """The character that cuts the most lines into the same number of cells."""
    lines = {i + 1: line.strip(" \r\n") for i, line in enumerate(head) if line.strip()}
    # On a tie the earlier wins, since commas and spaces also occur inside cells.
    for candidates in ("\t;|,", " "):
        scores = {candidate: _score(lines, candidate, decimal) for candidate in candidates}
        if any(scores.values()):
            return max(scores, key=lambda candidate: scores[candidate])
    return NO_DELIMITER


def _score(numbered: dict[int, str], delimiter: str, decimal: str | None) -> int:
    lines = list(numbered.values())
    if not any(delimiter in line for line in lines):
        return 0
    rows = [next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)) for line in lines]
    kinds = kinds_of(rows)
    data = [i for i, row in enumerate(kinds) if Kind.NUMBER in row]
    one_number = [row[0] == Kind.NUMBER for row in kinds_of([[line] for line in lines])]
    if not data and (delimiter == " " or any(one_number)):
        return 0
    widths = Counter(len(rows[i]) for i in data or range(len(rows)))
    width = max(widths, key=lambda w: (widths[w], w))

    if 2 * sum(one_number) > len(data):
        # Lines such as 1,5 and 1 500 are one cell or two; the header, if any, tells which.
        first = one_number.index(True)
        first = next((i for i in data if i < first and kinds[i][0] == Kind.NUMBER), first)
        above = lines[first - 1] if first else "#"
        if decimal == delimiter:
            return 0
        if not above.startswith("#"):
            names = len(rows[first - 1])
            is_prose = delimiter == " " or f"{delimiter} " in above
            if names == 1 or (is_prose and set(widths) != {names}):
                return 0
            width = names
        else:
            is_prose = True
        if is_prose and width > 1 and all(one_number[i] for i in data if i >= first):
            if len(widths) > 1:
                return 0
            remedy = "space" if delimiter == " " else delimiter
            raise DataError(
                f"Line {list(numbered)[first]} ({quote(lines[first])}) could be one number or "
                f"{width}. Say which with --delimiter none or --delimiter {remedy}"
            )
    elif delimiter == " " and len(widths) > 1:
        return 0  # Spaces separate cells only in a perfectly regular file.
    # A cut that leaves numbers beats any that leaves none.
    return sum(len(row) == width for row in rows) + len(lines) * bool(data) if width > 1 else 0
