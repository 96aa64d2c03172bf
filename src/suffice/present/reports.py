"""One self-contained HTML page about a result."""

import base64
import io
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import suffice
from suffice.core.atomic import atomic_write
from suffice.core.errors import ModelError
from suffice.core.types import Data
from suffice.inference.compare import Comparison
from suffice.inference.frames import Tabular, html_table
from suffice.present.code import remaking
from suffice.present.pictures.scene import Scene
from suffice.present.plots import draw, pictures_of, write_figure


def report(
    result: Any,
    path: str | Path,
    data: Data = None,
    weights: Data = None,
    *,
    labels: Data = None,
    title: str | None = None,
) -> None:
    """Write a page with a result's estimates, warnings, pictures and the Python that makes it.

    `result`, `data`, `weights` and `labels` are as for `plot`.
    """
    scene = Scene(result, data, weights, labels)
    if not pictures_of(scene):
        raise ModelError(f"There is no report of {result!r:.60}.")
    code = remaking(result)
    text = repr(result)
    write_report(
        path, scene, title or text.partition("\n")[0][:100], _data_facts(scene), text,
        code and f"import suffice as sf\n\nresult = {code}\n",
    )  # fmt: skip


def _data_facts(scene: Scene) -> list[str]:
    counted = scene.fit or scene.result
    if not (hasattr(counted, "n") and hasattr(counted, "n_missing")):
        return []
    return [f"{counted.n:,.10g} rows, with {counted.n_missing:,} missing values."]


def write_report(
    path: str | Path, scene: Scene, title: str, read: Sequence[str], text: str, code: str | None,
    warnings: Sequence[str] = (),
) -> None:  # fmt: skip
    from jinja2 import Environment, PackageLoader
    from markupsafe import Markup

    shown = scene.fit or scene.result
    notes = [*getattr(shown, "notes", []), *warnings]
    if isinstance(scene.result, Comparison):
        notes = scene.result.notes + notes
    tabular = isinstance(shown, Tabular) and shown._has_table
    pages = Environment(loader=PackageLoader("suffice.present", ""), autoescape=True)
    page = pages.get_template("report.html").render(
        title=title,
        read=read,
        text=text,
        table=Markup(html_table(shown._columns())) if tabular else None,
        notes=dict.fromkeys(notes),
        pictures=list(_pictures(scene)),
        code=code,
        version=suffice.__version__,
    )
    with atomic_write(path) as file:
        file.write(page.encode(errors="backslashreplace"))


def _pictures(scene: Scene) -> Iterator[tuple[str, str]]:
    """Each kind that adds something, as an SVG image in an address."""
    from matplotlib import rc_context

    pictures = pictures_of(scene)
    several = isinstance(scene.result, Comparison) and len(scene.result) > 1
    for kind in list(pictures)[:1] + ["ranking"] * several:
        if scene.data is None and kind in ("regions", "curve"):
            continue
        image = io.BytesIO()
        # As text, the browser's own fonts draw any script.
        with rc_context({"svg.fonttype": "none", "svg.hashsalt": "suffice"}):
            figure = draw(scene, pictures[kind])
            write_figure(figure, image, "svg", metadata={"Date": None})
        yield kind, "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()
