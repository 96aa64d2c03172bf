"""Pictures of models of several variables: ellipses, decision regions and projections."""

from itertools import combinations
from typing import Any

import numpy as np

from suffice.core.types import Floats
from suffice.data.empirical import empirical_masses
from suffice.data.intake import counted
from suffice.data.rows import Rows
from suffice.data.streams.sources import is_stream
from suffice.families.multivariate_normal import MultivariateNormal
from suffice.inference.class_moments import read_table_of_classes
from suffice.inference.discriminants import Discriminant
from suffice.inference.labelled import Labelled
from suffice.inference.separation import fisher_directions
from suffice.models.mixture import Mixture
from suffice.present.pictures.diagnostics import draw_density
from suffice.present.pictures.scene import (
    DATA_COLOUR,
    Scene,
    add_legend,
    name_axes,
    name_ticks,
    thinned,
)

_PER_CLASS, _MOST_PANELS = 400, 8


def _names(model: Any) -> Any:
    return model._layout[2] or [f"column {j}" for j in range(model._layout[1])]


def ellipses(scene: Scene) -> list[Any]:
    """Pairs of the first three columns, with the ellipses one and two sds from each centre."""
    model, rows = scene.model, scene.rows
    pairs, names = list(combinations(range(min(model._layout[1], 3)), 2)), _names(model)
    axes, turn = scene.axes(len(pairs)), np.linspace(0, 2 * np.pi, 120)
    for axis, pair in zip(axes, map(list, pairs), strict=True):
        if rows is not None:
            shown = rows[thinned(len(rows))]
            owners = (
                model._responsibilities(shown).argmax(axis=0)
                if isinstance(model, Mixture)
                else None
            )
            colours = DATA_COLOUR if owners is None else [f"C{j}" for j in owners]
            axis.scatter(*shown.values[:, pair].T, s=6, c=colours, alpha=0.5, linewidths=0)
        for j, member in enumerate(getattr(model, "components", [model])):
            centre, matrix = member._centre_and_matrix
            ring = np.linalg.cholesky(matrix[np.ix_(pair, pair)]) @ [np.cos(turn), np.sin(turn)]
            for sds in 1, 2:
                axis.plot(*(centre[pair, None] + sds * ring), color=f"C{j}", linewidth=2 / sds)
        name_axes(axis, names[pair[0]], names[pair[1]])
    return axes


def columns(scene: Scene) -> list[Any]:
    """Each column's histogram, beside the model's marginal."""
    model, names = scene.model, _names(scene.model)[:_MOST_PANELS]
    rows = scene.rows or model._read(model.sample(2000, 0))
    axes, members = scene.axes(len(names)), getattr(model, "components", [model])
    for j, (axis, name) in enumerate(zip(axes, names, strict=True)):
        own = counted(rows.column(j))
        if all(hasattr(member, "parts") for member in members):
            parts = [_coded(member.parts[j]) for member in members]
            if symbols := getattr(members[0].parts[j], "symbols", None):
                name_ticks(axis.xaxis, symbols)
            marginal = Mixture(parts, weights=getattr(model, "weights", np.ones(1)))
            draw_density(axis, [marginal], *empirical_masses(own, bool(marginal._discrete)))
        else:
            drawn = np.asarray(model.sample(20_000, 0), float)[:, j]
            edges = axis.hist(own.values, 30, density=True, color="0.85")[1]
            axis.hist(drawn, edges, density=True, histtype="step")
        name_axes(axis, name, axis.get_ylabel() or "density")
    return axes


def _coded(part: Any) -> Any:
    return type(part)(part.probs) if part._layout[0] == "symbol" else part


def _cases(scene: Scene, columns: Any) -> Labelled:
    """Some rows of each class; without labels, all are one class."""
    data, labels = scene.data, scene.labels
    if isinstance(data, Labelled):
        return data.first(_PER_CLASS)
    if labels is None and not (is_stream(data) and "labels" in getattr(data, "roles", ())):
        template, rows, _ = MultivariateNormal(columns=columns)._prepare(data, None)
        rows = rows.glimpse[thinned(len(rows.glimpse))]
        return Labelled(template, rows, ("",), np.zeros(len(rows), np.intp))
    return read_table_of_classes(data, labels, None, columns).first(_PER_CLASS)


def _scatter(axis: Any, points: Floats, cases: Labelled, classes: Any) -> None:
    # Matplotlib leaves out a label that begins with an underscore, hence the spaces.
    for j, name in enumerate(cases.classes):
        own = points[cases.index == j]
        colour = f"C{classes.index(name)}" if name in classes else DATA_COLOUR
        if own.shape[1] == 1:
            axis.hist(own, 30, color=colour, alpha=0.6, label=f" {name}")
        else:
            axis.scatter(*own.T[:2], s=10, c=colour, linewidths=0, label=f" {name}")
    if 1 < len(cases.classes) <= 12:
        add_legend(axis)


def regions(scene: Scene) -> list[Any]:
    """With more than two columns, on the plane that best parts the classes."""
    from matplotlib.colors import ListedColormap

    scene.needs_data("decision regions")
    (axis,), model, names = scene.axes(1, 5), scene.model, _names(scene.model)
    cases = _cases(scene, model._layout[2])
    points, origin, back = cases.rows.values, np.zeros(len(names)), np.eye(len(names))
    if len(names) > 2:
        if len(cases.classes) == 1:
            cases = Labelled.of(cases.template, cases.rows, model._decisions(cases.rows))
        stats = Discriminant(1.0).moments(cases)
        plane = fisher_directions(stats, min(len(cases.classes) - 1, 2), None)[0]
        points, origin = plane.transform(points), plane.mean
        back, names = (
            plane.matrix @ stats.scatters.sum(axis=0) / stats.n,
            ["Fisher score 1", "Fisher score 2"],
        )
    _scatter(axis, points, cases, model.classes)
    grids = [np.linspace(low, high, 200) for low, high in (axis.get_xlim(), axis.get_ylim())]
    mesh = np.stack(np.meshgrid(*grids), axis=-1).reshape(-1, 2)[:, : points.shape[1]]
    decided = model._unrefused(Rows(np.ascontiguousarray(origin + mesh @ back))).reshape(200, 200)
    colours = ListedColormap(["white", *[f"C{j}" for j in range(len(model.classes))]])
    extent = [*axis.get_xlim(), *axis.get_ylim()]
    axis.imshow(
        decided,
        colours,
        aspect="auto",
        alpha=0.15,
        vmin=-1,
        vmax=len(model.classes) - 1,
        origin="lower",
        extent=extent,
        interpolation="nearest",
    )
    name_axes(axis, names[0], names[1] if points.shape[1] > 1 else "rows")
    return [axis]


def projection(scene: Scene) -> list[Any]:
    """A scree plot, where the shares are known, and the first two scores, where there are data."""
    shares = getattr(scene.result, "explained_variance_ratio_", None)
    if shares is None:
        scene.needs_data("a projection")
    axes = scene.axes((shares is not None) + (scene.data is not None))
    if shares is not None:
        places = np.arange(1, min(len(shares), 50) + 1)
        axes[0].bar(places, shares[:50], label="each")
        axes[0].plot(places, shares.cumsum()[:50], ".-", color=DATA_COLOUR, label="together")
        axes[0].xaxis.get_major_locator().set_params(integer=True)
        name_axes(axes[0], "direction", "share")
        add_legend(axes[0])
    if scene.data is not None:
        cases = _cases(scene, scene.model.columns)
        scores = scene.model.transform(cases.rows.values)
        _scatter(axes[-1], scores, cases, cases.classes)
        name_axes(axes[-1], "score 1", "score 2" if scores.shape[1] > 1 else "rows")
    return axes
