"""Pictures of how a fit was reached, and of how it stands beside others."""

from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np

from suffice.core.errors import ModelError, SufficeError
from suffice.families.univariate import Univariate
from suffice.inference.compare import CRITERIA
from suffice.inference.fit_text import entries
from suffice.inference.uncertainty.profile import check_profiled, holding
from suffice.present.pictures.scene import (
    DATA_COLOUR,
    Scene,
    add_legend,
    name_axes,
    name_ticks,
    thinned,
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
    (axis,), history = scene.axes(1), scene.result.history
    axis.plot(history, ".-" if len(history) < 60 else "-")
    axis.xaxis.get_major_locator().set_params(integer=True)
    name_axes(axis, "step", "log-likelihood")
    return [axis]


def profiles(scene: Scene) -> list[Any]:
    fit = scene.result
    check_profiled(fit)
    blanks = fit.template.blanks
    if not (isinstance(fit.model, Univariate) and blanks and np.ndim(fit.params[blanks[0]]) == 0):
        raise ModelError(f"Profiles are drawn for a family of one variable, not {fit.model.name}.")
    source = fit._rows() if fit._has_rows else fit._source
    axes, wide = scene.axes(len(blanks)), fit.interval(0.999)
    for axis, name in zip(axes, blanks, strict=True):
        value = fit.params[name] if np.isfinite(fit.params[name]) else 50.0
        reach = np.array([-0.5, 0.5]) * (abs(value) or 1.0)
        ends = wide[name] if np.isfinite(wide[name]).all() else value + reach
        values = np.linspace(ends[0], min(ends[1], value + 5 * (value - ends[0])), 41)
        heights = np.full(len(values), np.nan)
        for at, held in enumerate(values.tolist()):
            with suppress(SufficeError):
                heights[at] = holding(fit, source, name, held).loglik - fit.loglik
        axis.plot(values, heights)
        axis.axhline(-_CUT, color=DATA_COLOUR, linewidth=1, linestyle="--", label="95% interval")
        axis.set_ylim(-7, 0.3)
        name_axes(axis, name, "profile log-likelihood, less its peak")
    add_legend(axes[0])
    return axes


def estimates(scene: Scene) -> list[Any]:
    """Each group's estimates, with their intervals."""
    lines: dict[str, list[Any]] = {}
    groups = list(islice(scene.result.items(), _MOST_LINES))
    for place, (_, fit) in enumerate(groups):
        for label, value, se, low, high in entries(fit, fit.interval()):
            if se is not None:
                lines.setdefault(label, []).append((place, value, low, high))
    axes = scene.axes(min(len(lines), 8))
    for axis, (label, own) in zip(axes, lines.items(), strict=False):
        places, values, lows, highs = np.array(own).T
        axis.hlines(places, lows, highs)
        axis.plot(values, places, "o", markersize=4)
        name_ticks(axis.yaxis, [key for key, _ in groups])
        axis.invert_yaxis()
        name_axes(axis, f"{label}, with its 95% interval", "")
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
    add_legend(axis)
    return [axis]
