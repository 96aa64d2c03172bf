"""One self-contained HTML page about a result."""

import base64
import io
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import suffice
from suffice.core.atomic import atomic_write
from suffice.core.errors import ModelError
from suffice.core.types import Data
from suffice.data.sequences import count_rows
from suffice.data.streams.sources import is_stream
from suffice.inference.compare import Comparison
from suffice.inference.result import Fit
from suffice.present.code import script_of
from suffice.present.facts import facts_of, gap_notes
from suffice.present.listing import Listing
from suffice.present.listings import listings_of, of_estimator
from suffice.present.pictures.scene import Scene
from suffice.present.plots import draw, pictures_of, write_figure
from suffice.present.saved_estimators import is_estimator

_TITLES = {
    "Bootstrap": "The bootstrap",
    "Derived": "A function",
    "GoodnessOfFit": "Tests of the fit",
    "LikelihoodRatio": "A likelihood-ratio test",
}


@dataclass
class Page:
    """What a page says, beside the notes and pictures that come from its scene."""

    title: str
    read: Sequence[str]
    text: str
    listings: Sequence[Listing]
    code: Sequence[str]
    warnings: Sequence[str] = ()
    #: More Matplotlib figures, by what they show.
    figures: Mapping[str, Any] = field(default_factory=dict)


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
    # A test or a bootstrap is shown with the data and the pictures of its fit.
    placed = made[1] if (made := getattr(result, "_call", None)) else ()
    subject = next((own for own in placed if isinstance(own, Fit)), result)
    scene = Scene(subject, data, weights, labels)
    fitted = hasattr(result, "model_") or (is_estimator(result) and hasattr(result, "support_"))
    if not (fitted or subject is not result or pictures_of(scene)):
        raise ModelError(f"There is no report of {result!r:.60}.")
    shown, text = scene.fit or result, repr(result)
    read, warnings = facts_of(shown), []
    if fitted:
        listings = of_estimator(result, data, labels, weights)
        if hasattr(result, "model_"):
            text = f"{type(result).__name__}, fitted as {scene.model.name}\n{text}"
        if data is not None and not is_stream(data):
            rows = count_rows(data) if isinstance(data, Mapping) else len(data)
            cases = "sequences" if getattr(scene.model, "_sequential", False) else "rows"
            read.append(" ".join([f"{rows:,} {cases} were given for this page.", *gap_notes(data)]))
        if not getattr(result, "converged_", True):
            warnings.append("The search did not converge, so this may not be the maximum.")
    elif subject is not result:
        listings, warnings = listings_of(shown), getattr(result, "notes", [])
        title = title or f"{_TITLES[type(result).__name__]} of {subject.model.name}"
    else:
        listings = listings_of(shown)
    title = title or text.partition("\n")[0][:100]
    code = script_of(result, weighted=weights is not None)
    write_report(path, scene, Page(title, read, text, listings, code, warnings))


def write_report(path: str | Path, scene: Scene, page: Page) -> None:
    from jinja2 import Environment, PackageLoader

    notes = [*getattr(scene.fit or scene.result, "notes", []), *page.warnings]
    if isinstance(scene.result, Comparison):
        notes = scene.result.notes + notes
    pages = Environment(loader=PackageLoader("suffice.present", ""), autoescape=True)
    text = pages.get_template("report.html").render(
        page=page,
        notes=dict.fromkeys(notes),
        pictures=[(kind, _address(own)) for kind, own in (*_figures(scene), *page.figures.items())],
        code=_with_imports(page.code),
        version=suffice.__version__,
    )
    with atomic_write(path) as file:
        file.write(text.encode(errors="backslashreplace"))


def _with_imports(lines: Sequence[str]) -> str:
    imports = ["import numpy as np"] * any("np." in line for line in lines)
    return "\n".join([*imports, "import suffice as sf", "", *lines, ""]) if lines else ""


def _figures(scene: Scene) -> Iterator[tuple[str, Any]]:
    """Each kind that adds something."""
    pictures = pictures_of(scene)
    several = isinstance(scene.result, Comparison) and len(scene.result) > 1
    bare = scene.model is scene.result
    for kind in list(pictures)[:1] + ["ranking"] * several:
        needs_data = kind in ("regions", "curve") or (kind == "projection" and bare)
        if scene.data is not None or not needs_data:
            yield kind, draw(scene, pictures[kind])


def _address(figure: Any) -> str:
    from matplotlib import rc_context

    image = io.BytesIO()
    # As text, the browser's own fonts draw any script.
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "suffice"}):
        write_figure(figure, image, "svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()
