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
from suffice.present.pictures.histograms import draw_density, draw_symbols
from suffice.present.pictures.marginals import marginal
from suffice.present.pictures.scene import (
    DATA_COLOUR,
    Scene,
    add_legend,
    colour,
    name_axes,
    thinned,
    whole_ticks,
)

_PER_CLASS, _MOST_PANELS, _MOST_NAMED = 400, 8, 30


def _names(model: Any) -> Any:
    return model._layout[2] or [f"column {j}" for j in range(model._layout[1])]


def ellipses(scene: Scene) -> list[Any]:
    """Pairs of the first three columns, with the ellipses one and two sds from each centre."""
    model, rows = scene.model, scene.rows
    pairs, names = list(combinations(range(min(model._layout[1], 3)), 2)), _names(model)
    axes, turn = scene.axes(len(pairs)), np.linspace(0, 2 * np.pi, 120)
    members = getattr(model, "components", [model])
    for axis, pair in zip(axes, map(list, pairs), strict=False):
        if rows is not None:
            shown = rows[thinned(len(rows))]
            owners = (
                model._responsibilities(shown).argmax(axis=0)
                if isinstance(model, Mixture)
                else None
            )
            colours = DATA_COLOUR if owners is None else list(map(colour, owners))
            axis.scatter(*shown.values[:, pair].T, s=6, c=colours, alpha=0.5, linewidths=0)
        for j, member in enumerate(members):
            centre, matrix = member._centre_and_matrix
            ring = np.linalg.cholesky(matrix[np.ix_(pair, pair)]) @ [np.cos(turn), np.sin(turn)]
            for sds in 1, 2:
                axis.plot(*(centre[pair, None] + sds * ring), color=colour(j), linewidth=2 / sds)
        name_axes(axis, names[pair[0]], names[pair[1]])
    for j in range(len(members)) if 1 < len(members) <= _MOST_NAMED else ():
        axes[-1].plot([], "o", color=colour(j), label=f"component {j}")
    unit = "× scale" if any(hasattr(member, "df") for member in members) else "sd"
    for sds in 1, 2:
        axes[-1].plot([], color=DATA_COLOUR, linewidth=2 / sds, label=f"{sds} {unit}")
    add_legend(axes[-1])
    return axes


def columns(scene: Scene) -> list[Any]:
    """Each column's histogram, beside the model's marginal."""
    model, names = scene.model, _names(scene.model)[:_MOST_PANELS]
    rows = scene.rows or model._read(model.sample(2000, 0))
    axes = scene.axes(len(names))
    for j, (axis, name) in enumerate(zip(axes, names, strict=False)):
        own, part = counted(rows.column(j)), marginal(model, j)
        if part is None:
            # A multinomial's count has no family here, so its draws stand in.
            drawn = np.asarray(model.sample(20_000, 0), float)[:, j]
            low, high = own.extent
            width = (high - low) // 40 + 1
            edges = np.arange(low - 0.5, high + width, width)
            axis.hist(own.values, edges, weights=own.weights, density=True, color="0.85")
            # Draws beyond the data's range count too, or the model would stand too high.
            axis.stairs(np.histogram(drawn, edges)[0] / len(drawn) / width, edges)
        elif part._layout[0] == "symbol":
            draw_symbols(axis, [part], own, name)
            continue
        else:
            draw_density(axis, [part], *empirical_masses(own, bool(part._discrete)))
        name_axes(axis, name, axis.get_ylabel() or "probability")
    return axes


def _cases(scene: Scene, columns: Any) -> Labelled:
    """Some rows of each class; without labels, all are one class."""
    data, labels = scene.data, scene.labels
    if isinstance(data, Labelled):
        return data.first(_PER_CLASS)
    if labels is None and not (is_stream(data) and "labels" in getattr(data, "roles", ())):
        template, rows, _ = MultivariateNormal(columns=columns)._prepare(data, None)
        return Labelled.as_one_class(template, rows.glimpse[thinned(len(rows.glimpse))])
    return read_table_of_classes(data, labels, None, columns).first(_PER_CLASS)


def _scatter(axis: Any, points: Floats, cases: Labelled, classes: Any) -> None:
    # Matplotlib leaves out a label that begins with an underscore, hence the spaces.
    for j, name in enumerate(cases.classes):
        own = points[cases.index == j]
        ink = colour(classes.index(name)) if name in classes else DATA_COLOUR
        label = f" {name}" if len(cases.classes) > 1 else None
        if own.shape[1] == 1:
            axis.hist(own, 30, color=ink, alpha=0.6, label=label)
        else:
            axis.scatter(*own.T[:2], s=10, c=ink, linewidths=0, label=label)
    if 1 < len(cases.classes) <= _MOST_NAMED:
        add_legend(axis)


def regions(scene: Scene) -> list[Any]:
    """With more than two columns, on the plane that best parts the classes."""
    from matplotlib.colors import ListedColormap

    scene.needs_data("decision regions")
    (axis,), model, names = scene.axes(1, 5), scene.model, _names(scene.model)
    cases = _cases(scene, model._layout[2])
    points, origin, back = cases.rows.values, np.zeros(len(names)), np.eye(len(names))
    if len(names) > 2:
        parted = cases
        if len(cases.classes) == 1:
            parted = Labelled.of(cases.template, cases.rows, model._decisions(cases.rows))
        stats = Discriminant(1.0).moments(parted)
        plane = fisher_directions(stats, min(len(parted.classes) - 1, 2), None)[0]
        points, origin = plane.transform(points), plane.mean
        back, names = (
            plane.matrix @ stats.scatters.sum(axis=0) / stats.n,
            ["Fisher score 1", "Fisher score 2"],
        )
    _scatter(axis, points, cases, model.classes)
    grids = [np.linspace(low, high, 200) for low, high in (axis.get_xlim(), axis.get_ylim())]
    mesh = np.stack(np.meshgrid(*grids), axis=-1).reshape(-1, 2)[:, : points.shape[1]]
    decided = model._unrefused(Rows(np.ascontiguousarray(origin + mesh @ back))).reshape(200, 200)
    colours = ListedColormap(["white", *map(colour, range(len(model.classes)))])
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
    if len(cases.classes) == 1 and len(model.classes) <= _MOST_NAMED:
        for j, name in enumerate(model.classes):
            axis.fill([], [], color=colour(j), alpha=0.3, label=f" {name}")
        add_legend(axis)
    name_axes(axis, names[0], names[1] if points.shape[1] > 1 else "rows")
    return [axis]


def projection(scene: Scene) -> list[Any]:
    """The first two scores, where there are data, and a scree plot, where the shares are known."""
    shares = getattr(scene.result, "explained_variance_ratio_", None)
    if shares is None:
        scene.needs_data("a projection")
    scored = scene.data is not None
    # Beside the scores, a lone direction with the whole share says nothing.
    axes = scene.axes(scored + (shares is not None and not (scored and np.allclose(shares, 1))))
    if scored:
        cases = _cases(scene, scene.model.columns)
        scores = scene.model.transform(cases.rows.values)
        _scatter(axes[0], scores, cases, cases.classes)
        name_axes(axes[0], "score 1", "score 2" if scores.shape[1] > 1 else "rows")
    for axis in axes[scored:]:
        _draw_scree(axis, np.asarray(shares)[:50])
    return axes


def _draw_scree(axis: Any, shares: Floats) -> None:
    places = np.arange(1, len(shares) + 1)
    axis.bar(places, shares, label="each")
    axis.plot(places, shares.cumsum(), ".-", color=DATA_COLOUR, label="together")
    whole_ticks(axis)
    if len(shares) < 4:
        axis.set(xlim=(0.4, 4.6), xticks=places)
    name_axes(axis, "direction", "share")
    add_legend(axis)
