"""Pictures of how a fit was reached, and of how it stands beside others."""

from collections.abc import Callable
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from suffice.core.errors import SufficeError
from suffice.data.tables import name_of
from suffice.inference.compare import CRITERIA
from suffice.inference.fit_text import entries
from suffice.inference.uncertainty.profile import holding
from suffice.present.pictures.scene import (
    DATA_COLOUR,
    Scene,
    add_legend,
    name_axes,
    name_ticks,
    thinned,
    whole_ticks,
)

#: Half the 95% point of χ² with one degree of freedom.
_CUT = 1.9207
_MOST_LINES = 40


def ranking(scene: Scene) -> list[Any]:
    (axis,), result = scene.axes(1, 6), scene.result
    deltas = np.array(result.delta[:_MOST_LINES])
    bars = axis.barh(range(len(deltas)), np.where(np.isfinite(deltas), deltas, 0.0))
    axis.bar_label(bars, [f"{delta:,.1f}" for delta in deltas], padding=3, fontsize="small")
    names = [fit.model.name for fit in result.fits[:_MOST_LINES]]
    name_ticks(axis.yaxis, names, fontsize="small")
    axis.set_xscale("symlog", linthresh=10)
    axis.margins(x=0.15)
    axis.invert_yaxis()
    axis.set_xlabel(f"{CRITERIA[result.by][0]}, as the distance from the best")
    return [axis]


def progress(scene: Scene) -> list[Any]:
    """The winning start's climb during the search, if there was one, and then the last climb."""
    (axis,), history = scene.axes(1), scene.result.history
    lead_in = scene.result._lead_in
    steps = np.arange(len(lead_in), len(lead_in) + len(history))
    axis.plot(steps, history, ".-" if len(history) < 60 else "-", label="the last climb")
    if lead_in:
        axis.plot(lead_in, ".-" if len(lead_in) < 60 else "-", label="its start, in the search")
        add_legend(axis)
    whole_ticks(axis)
    name_axes(axis, "step", "log-likelihood")
    return [axis]


def profiles(scene: Scene) -> list[Any]:
    fit, blanks = scene.result, scene.result.template.blanks
    source = fit._rows() if fit._has_rows else fit._source
    axes, wide = scene.axes(len(blanks)), fit.interval(0.999)
    for axis, name in zip(axes, blanks, strict=False):
        height = partial(_height, fit, source, name)
        if np.isfinite(fit.params[name]):
            values = _around(height, fit.params[name], wide[name])
        else:
            values = np.geomspace(0.1, 1e4, 41)
            axis.set_xscale("log")
        axis.plot(values, [height(held) for held in values.tolist()])
        axis.axhline(-_CUT, color=DATA_COLOUR, linewidth=1, linestyle="--", label="95% interval")
        axis.set_ylim(-7, 0.3)
        name_axes(axis, name, "profile log-likelihood, less its peak")
    add_legend(axes[0])
    return axes


def _height(fit: Any, source: Any, name: str, held: float) -> float:
    try:
        return holding(fit, source, name, float(held)).loglik - fit.loglik
    except SufficeError:
        return np.nan


def _around(height: Callable[[float], float], value: float, wald: Any) -> Any:
    down, up = np.subtract(wald, value)
    if not -np.inf < down < 0 < up < np.inf:
        down, up = np.array([-0.5, 0.5]) * (abs(value) or 1.0)
    steps = [_reach(height, value, step) for step in (down, min(up, -5 * down))]
    return np.unique(value + np.outer(steps, np.linspace(0, 1, 21)))


def _reach(height: Callable[[float], float], value: float, step: float) -> float:
    """`step`, halved or doubled until the profile there is a little below its line."""
    floor = -1.5 * _CUT
    if height(value + step) > floor:
        wider = (step * 2**power for power in range(1, 7))
        return next((own for own in wider if height(value + own) <= floor), step)
    narrower = (step / 2**power for power in range(40))
    return next((own for own in narrower if height(value + own / 2) > 2 * floor), 0.0)


def estimates(scene: Scene) -> list[Any]:
    """Each group's estimates, with their intervals."""
    lines: dict[str, list[Any]] = {}
    groups = list(islice(scene.result.items(), _MOST_LINES))
    for place, (key, fit) in enumerate(groups):
        ends = scene.intervals.get(key) or fit.interval(scene.level)
        for label, value, se, low, high in entries(fit, ends):
            if se is not None:
                lines.setdefault(label, []).append((place, value, low, high))
    axes = scene.axes(min(len(lines), 8))
    for axis, (label, own) in zip(axes, lines.items(), strict=False):
        places, values, lows, highs = np.array(own).T
        axis.hlines(places, lows, highs)
        axis.plot(values, places, "o", markersize=4)
        name_ticks(axis.yaxis, [key for key, _ in groups])
        axis.invert_yaxis()
        name_axes(axis, f"{label}, with its {scene.level * 100:g}% interval", "")
    return axes


def study(scene: Scene) -> list[Any]:
    results = scene.result.results
    parameters = list(dict.fromkeys(own.parameter for own in results))[:4]
    axes, sizes = scene.axes(4 * len(parameters), 3.2), sorted({own.n for own in results})
    for at, axis in enumerate(axes):
        parameter, measure = parameters[at // 4], ("bias", "mse", "efficiency", "coverage")[at % 4]
        for method in dict.fromkeys(own.method for own in results):
            line = [own for own in results if (own.parameter, own.method) == (parameter, method)]
            values, errors = (
                [getattr(own, key) for own in line] for key in (measure, measure + "_se")
            )
            axis.errorbar(
                [own.n for own in line], values, 2 * np.array(errors), marker=".", label=method
            )
        ideal = {"bias": 0, "efficiency": 1, "coverage": scene.result.level}.get(measure)
        if ideal is not None:
            axis.axhline(ideal, color=DATA_COLOUR, linewidth=1, linestyle="--")
        axis.set(xscale="log", yscale="log" if ideal is None else "linear")
        axis.set_xticks(sizes, [f"{n:,}" for n in sizes])
        axis.set_xticks([], minor=True)
        name_axes(axis, "rows", f"{measure} of {parameter}")
    add_legend(axes[0])
    return axes


def polynomial(scene: Scene) -> list[Any]:
    scene.needs_data("a polynomial")
    (axis,), model = scene.axes(1, 5), scene.result.model
    x, y = (np.asarray(own, float) for own in scene.data)
    grid, shown = np.linspace(np.nanmin(x), np.nanmax(x), 300), thinned(len(x))
    axis.fill_between(grid, *model.interval(grid), alpha=0.2, label="95% of new rows")
    axis.plot(x[shown], y[shown], ".", color=DATA_COLOUR, markersize=4)
    axis.plot(grid, model.predict(grid), label=f"degree {model.degree}")
    name_axes(axis, name_of(scene.data[0], "x"), scene.label or name_of(scene.data[1], "y"))
    add_legend(axis)
    return [axis]
