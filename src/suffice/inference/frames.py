"""Results as a data frame of whichever library is installed, or as an HTML table."""

import html
import importlib
from collections.abc import Iterable
from itertools import islice
from numbers import Integral
from typing import Any, Self

from suffice.core.arguments import check_choice
from suffice.core.errors import SufficeError
from suffice.core.text import Table, with_tables

MOST_LINES = 200
_MAKERS = {"pandas": "DataFrame", "polars": "DataFrame", "pyarrow": "table"}


class Tabular:
    """A result with a line for each of its parts."""

    #: The call that made it, for a report: a function or a ".method", and its arguments.
    _call: tuple[str, tuple[Any, ...], dict[str, Any]] | None = None

    def _made_by(self, function: str, /, *placed: Any, **named: Any) -> Self:
        """A named argument of `...` stands for one that cannot be written down."""
        if not isinstance(named.get("seed", 0), Integral):
            named["seed"] = ...
        vars(self)["_call"] = function, placed, named
        return self

    def _columns(self) -> dict[str, Any]:
        raise NotImplementedError

    def to_frame(self, library: str | None = None) -> Any:
        """As a frame of "pandas", "polars" or "pyarrow": by default the first that is installed."""
        return to_frame(self._columns(), library)

    def _repr_html_(self) -> str:
        """What a terminal shows, with its tables in HTML."""
        parts = [
            f"<p>{html.escape(part)}</p>" if isinstance(part, str) else _aligned_table(part)
            for part in with_tables(self)
        ]
        # The classes keep Jupyter from typesetting text between dollar signs.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _aligned_table(table: Table) -> str:
    sides = ("left" if side == "<" else "right" for side in table.align)
    return _markup(table.rows[0], table.rows[1:], [f' style="text-align: {s}"' for s in sides])


def html_table(columns: dict[str, Any]) -> str:
    rows = list(islice(zip(*columns.values(), strict=True), MOST_LINES + 1))
    rows[MOST_LINES:] = [("…",)] * (len(rows) > MOST_LINES)
    return _markup(map(_text, columns), (map(_text, row) for row in rows), [""] * len(columns))


def _markup(header: Iterable[str], rows: Iterable[Iterable[str]], styles: list[str]) -> str:
    def line(tag: str, cells: Iterable[str]) -> str:
        styled = zip(cells, styles, strict=False)
        return "".join(f"<{tag}{style}>{html.escape(cell)}</{tag}>" for cell, style in styled)

    lines = [line("th", header), *[line("td", row) for row in rows]]
    return f"<table><tr>{'</tr><tr>'.join(lines)}</tr></table>"


def _text(cell: Any) -> str:
    if cell is None or cell != cell:
        return ""
    return f"{cell:.7g}" if isinstance(cell, float) else str(cell)


def columns_of(names: str, rows: Iterable[Any]) -> dict[str, Any]:
    rows = list(rows)
    return {name: [row[at] for row in rows] for at, name in enumerate(names.split())}


def to_frame(columns: dict[str, Any], library: str | None) -> Any:
    if library is not None:
        check_choice("library", library, tuple(_MAKERS))
    for name in [library] if library else _MAKERS:
        try:
            module = importlib.import_module(name)
        except ImportError:
            continue
        return getattr(module, _MAKERS[name])(columns)
    raise SufficeError(f"{name} is not installed. Install it, or name another library.")
