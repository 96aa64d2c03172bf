"""`sf.plot`: chooses the natural picture of a result."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np

from suffice.core.atomic import atomic_write
from suffice.core.errors import DataError, ModelError
from suffice.core.types import Data
from suffice.families.distribution import Distribution
from suffice.families.univariate import Univariate
from suffice.inference.compare import Comparison
from suffice.inference.result import Fit
from suffice.present.pictures.scene import Scene

#: A function in `pictures`, as "module:name". Some modules load Numba, so each waits for its use.
Picture = str

#: By the name of a result's class, so that drawing one imports none of the others.
_BY_CLASS: dict[str, dict[str, Picture]] = {
    "Posterior": {"posterior": "posteriors:marginals"},
    "Study": {"study": "fits:study"},
    "PolynomialFit": {"curve": "fits:polynomial"},
    "Projection": {"projection": "tables:projection"},
}


def plot(
    result: Any, data: Data = None, weights: Data = None, *, kind: str | None = None,
    labels: Data = None, label: str | None = None, steps: int = 10, axes: Any = None,
) -> Any:  # fmt: skip
    """Draw a result, and return the Matplotlib figure.

    Parameters
    ----------
    result : a fit, ranking, model, estimator, study, groups, or a posterior or list of them
    data, weights : optional
        By default a fit's own. For a polynomial, `data` is the pair (x, y).
    kind : str, optional
        Another of the result's pictures, such as "profile", "progress" or "ranking".
    labels : optional
        Each row's class, for a classifier or a projection.
    label : str, optional
        The name of a lone variable; by default that of a series given as `data`.
    steps : int
        How far an HMM's forecast goes.
    axes : Matplotlib axes, or a list of them, optional
        As many panels are drawn as there are axes, the main one first.
    """
    scene = Scene(result, data, weights, labels, label, steps, axes)
    if not (pictures := pictures_of(scene)):
        raise ModelError(f"There is no picture of {result!r:.60}.")
    if kind not in (None, *pictures):
        raise ModelError(f"This result has the pictures {list(pictures)}, not {kind!r}.")
    return draw(scene, pictures[kind or next(iter(pictures))])


def draw(scene: Scene, picture: Picture) -> Any:
    """The figure that holds the picture."""
    with np.errstate(all="ignore"):
        return resolve_name(f"suffice.present.pictures.{picture}")(scene)[0].figure


def pictures_of(scene: Scene) -> dict[str, Picture]:
    """By their kinds, the natural one first."""
    result, model = scene.result, scene.model
    last = result[-1] if isinstance(result, list | tuple) and result else model
    found = dict(_BY_CLASS.get(type(last).__name__, {}))
    if isinstance(model, Distribution):
        model._require_filled()
        found = _of_distribution(
            model, scene.data is not None or bool(scene.fit and scene.fit._has_rows)
        )
    elif hasattr(model, "_decisions") and model._layout[-1] == "numeric" and not model._sequential:
        found = {"regions": "tables:regions"}
    if isinstance(result, Mapping) and isinstance(next(iter(result.values()), None), Fit):
        found = {"estimates": "fits:estimates"}
    if isinstance(result, Comparison):
        found["ranking"] = "fits:ranking"
    if isinstance(result, Fit):
        found |= {"profile": "fits:profiles"} if _has_profiles(result) else {}
        found["progress"] = "fits:progress"
    return found


def _has_profiles(fit: Fit) -> bool:
    blanks = fit.template.blanks
    numbers = bool(blanks) and not any(np.ndim(fit.params[name]) for name in blanks)
    return isinstance(fit.model, Univariate) and fit._is_likeliest and numbers


def _of_distribution(model: Any, with_data: bool) -> dict[str, Picture]:
    if model._sequential:
        hidden = hasattr(model, "emissions") and with_data
        series = {"series": "series:series"} if hidden else {}
        return series | {"transitions": "transitions:transitions"}
    if model._layout[0] != "table":
        kind = "diagnostics" if with_data else "density"
        return {kind: f"diagnostics:{kind}"}
    if with_data and not model._parametric and getattr(model, "_dimension", None) == 2:
        return {"map": "diagnostics:pair"}
    members = getattr(model, "components", [model])
    round_ = model._layout[1] > 1 and all(hasattr(own, "_centre_and_matrix") for own in members)
    return ({"ellipses": "tables:ellipses"} if round_ else {}) | {"columns": "tables:columns"}


def image_format(path: Path) -> str:
    kind = path.suffix.lower().removeprefix(".")
    if kind not in ("png", "svg", "pdf", "jpg", "jpeg"):
        raise DataError(f"A plot's file name must end in .png, .svg, .pdf or .jpg: {path}.")
    return kind


def write_figure(figure: Any, file: Any, kind: str, **options: Any) -> None:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure.savefig(file, format=kind, dpi=130, **options)


def save_figure(figure: Any, path: Path) -> None:
    with atomic_write(path) as file:
        write_figure(figure, file, image_format(path))
