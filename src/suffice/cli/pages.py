"""The page that `--report` writes."""

import io
from collections.abc import Callable, Mapping, Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from suffice.cli.source import Source
from suffice.present.facts import facts_of
from suffice.present.listing import Listing
from suffice.present.listings import listings_of
from suffice.present.pictures.scene import Scene
from suffice.present.reports import Page, write_report


def write_page(
    path: Path, title: str, source: Source | None, show: Callable[[bool], None],
    code: Sequence[str], result: Any, *, read: Sequence[str] = (), warnings: Sequence[str] = (),
    listings: Sequence[Listing] | None = None, figures: Mapping[str, Any] | None = None,
    **drawing: Any,
) -> None:  # fmt: skip
    """`show` prints the command's output, as JSON if it is told to. `drawing` goes to `Scene`."""
    with redirect_stdout(io.StringIO()) as printed:
        show(False)
    scene = Scene(result, **drawing)
    shown = scene.fit or result
    read = [*(_file_facts(source) if source else []), *facts_of(shown), *read]
    listings = listings_of(shown) if listings is None else listings
    page = Page(title, read, printed.getvalue().strip(), listings, code, warnings, figures or {})
    write_report(path, scene, page)


def _file_facts(source: Source) -> list[str]:
    table, more = source.table, f", in {len(source.files)} files" * (len(source.files) > 1)
    name = "Standard input" if source.reading.name == "-" else source.reading.name
    size = "streamed" if source.files else f"{table.n_rows:,} rows"
    return [f"{name}{more}: {size}", f"Its columns: {', '.join(table.names[:100])}", *table.notes]
