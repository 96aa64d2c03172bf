"""One table of a page."""

from dataclasses import dataclass
from typing import Any

from suffice.inference.frames import MOST_LINES, html_table

#: One more line than a table shows, so that it ends in an ellipsis.
LINES, MOST_COLUMNS = MOST_LINES + 1, 42
NO_INTERVALS = "These are point estimates, without intervals."


@dataclass(frozen=True)
class Listing:
    title: str
    columns: dict[str, Any]
    caption: str = ""
    #: How many of the first columns name a line, and how many others fit across the page.
    keys: int = 1
    across: int = 6

    def blocks(self) -> list[str]:
        """As HTML tables narrow enough for the page, each with the columns that name a line."""
        names = list(self.columns)
        keys, rest = names[: self.keys], names[self.keys :]
        tables = [
            html_table({name: self.columns[name] for name in keys + rest[at : at + self.across]})
            for at in range(0, min(len(rest), MOST_COLUMNS) or 1, self.across)
        ]
        left = len(rest) - MOST_COLUMNS
        return tables + [f"<p>{left:,} more columns are left out.</p>"] * (left > 0)
