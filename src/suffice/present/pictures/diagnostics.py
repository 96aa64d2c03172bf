"""Pictures of a fit beside its data."""

import math
from typing import Any

import numpy as np

from suffice.core.types import Floats
from suffice.data.empirical import empirical_masses
from suffice.data.intake import informative
from suffice.data.rows import Rows
from suffice.inference.checking.distances import unrolled
from suffice.inference.compare import Comparison
from suffice.models.mixture import Mixture
from suffice.present.pictures.histograms import draw_density, draw_symbols, percent, span
from suffice.present.pictures.scene import (
    DATA_COLOUR,
    Scene,
    add_legend,
    as_text,
    name_axes,
    thinned,
)

_CURVES = 3


def density(scene: Scene) -> list[Any]:
    """A model with no data."""
    (axis,), model = scene.axes(1), scene.model
    if model._layout[0] == "symbol":
        draw_symbols(axis, [model], None, scene.variable)
        return [axis]
    grid = np.linspace(model.quantile(0.002), model.quantile(0.998), 400)
    grid = np.unique(grid.round()) if model._discrete else grid
    axis.plot(grid, model.pdf(grid), ".-" if model._discrete else "-")
    axis.set_ylim(0, None)
    name_axes(axis, scene.variable, "probability" if model._discrete else "density")
    return [axis]


def diagnostics(scene: Scene) -> list[Any]:
    """The density over a histogram, the cdf and a Q-Q plot; of a ranking, the best three."""
    result, best = scene.result, scene.model
    models = (
        [fit.model for fit in result.fits[:_CURVES]] if isinstance(result, Comparison) else [best]
    )
    rows: Any = scene.rows
    if best._layout[0] == "symbol":
        # Symbols have no order, so no cdf or quantiles.
        (axis,) = scene.axes(1, 5)
        draw_symbols(axis, models, rows, scene.variable)
        add_legend(axis)
        return [axis]
    if rows.upper is None:
        rows = Rows(unrolled(best, rows.values), rows.given_weights)
    axes, masses = scene.axes(3), empirical_masses(rows, bool(best._discrete))
    censored = 0.0 if rows.upper is None else rows.weights @ (rows.values < rows.upper) / rows.n
    name = "data" + f", {percent(censored)} censored" * bool(censored)
    grid = draw_density(axes[0], models, *masses, name)
    if isinstance(best, Mixture):
        for weight, part in zip(best.weights, best.components, strict=True):
            axes[0].plot(grid, weight * part.pdf(grid), color="C0", linewidth=0.8, linestyle=":")
    for axis in axes[1:2]:
        _draw_cdf(axis, models, grid, *masses)
        _mark_limits(axis, rows, *masses[1:])
    for axis in axes[2:]:
        _draw_quantiles(axis, models, *masses)
    for axis in axes[:2]:
        axis.set_xlabel(scene.variable, **as_text())
    # Room for the legend above the bars.
    axes[0].set_ylim(0, axes[0].get_ylim()[1] * (1.3 if censored else 1))
    add_legend(axes[0])
    return axes


def pair(scene: Scene) -> list[Any]:
    """A density of two variables as a map, beside that of each."""
    axes, model = scene.axes(3), scene.model
    rows: Any = scene.rows
    names = model.columns or ("first column", "second column")
    masses = [empirical_masses(informative(rows.column(index))[0], False) for index in (0, 1)]
    for index, axis in enumerate(axes[1:]):
        draw_density(axis, [model.marginal(index)], *masses[index])
        axis.set_xlabel(names[index], **as_text())
    spans = [span(model.marginal(j), *masses[j]) for j in (0, 1)]
    grids = [np.linspace(low, high, 130) for low, high in spans]
    mesh = np.stack(np.meshgrid(*grids), axis=-1)
    heights = model.pdf(mesh.reshape(-1, 2)).reshape(mesh.shape[:2])
    axes[0].pcolormesh(*grids, heights, cmap="Blues", rasterized=True)
    axes[0].plot(*rows.values[thinned(len(rows))].T, ".", color=DATA_COLOUR, markersize=1.5)
    axes[0].set(xlim=spans[0], ylim=spans[1])
    name_axes(axes[0], *names)
    return axes


def _draw_cdf(
    axis: Any, models: list[Any], grid: Floats, lower: Floats, upper: Floats, shares: Floats
) -> None:
    shown = thinned(len(shares))
    # The cdf is only known at the ends of a range, so it runs straight across.
    ends = np.column_stack([lower, upper])[shown].ravel()
    levels = np.column_stack([shares.cumsum() - shares, shares.cumsum()])[shown].ravel()
    axis.plot(ends, levels, color=DATA_COLOUR, linewidth=1)
    for model in models:
        axis.plot(grid, model.cdf(grid), drawstyle="steps-post" if model._discrete else "default")
    if grid[0] < grid[-1]:
        axis.set_xlim(grid[0], grid[-1])
    axis.set_ylabel("cumulative probability")


def _mark_limits(axis: Any, rows: Rows, upper: Floats, shares: Floats) -> None:
    """A cross on the data's cdf where a row was cut off, as on a survival curve."""
    if rows.upper is None:
        return
    ends = np.concatenate([rows.values[rows.upper == np.inf], rows.upper[rows.values == -np.inf]])
    if len(limits := np.unique(ends[np.isfinite(ends)])):
        limits = limits[thinned(len(limits))]
        levels = np.append(0.0, shares.cumsum())[upper.searchsorted(limits, side="right")]
        axis.plot(limits, levels, "+", color=DATA_COLOUR, label="censored here")
        add_legend(axis)


def _draw_quantiles(
    axis: Any, models: list[Any], lower: Floats, upper: Floats, shares: Floats
) -> None:
    shown = thinned(len(shares))
    shown = shown[shares[shown] > 1e-3 / len(shares)]
    observed = upper[shown]
    levels = np.clip(shares.cumsum() - np.where(lower == upper, shares / 2, 0), 0, 1)[shown]
    for model in models:
        axis.plot(model.quantile(levels), observed, ".", markersize=4)
    if np.isfinite(observed).any():
        low, high = np.quantile(observed[np.isfinite(observed)], [0, 1])
        axis.axline((low, low), slope=1, color=DATA_COLOUR, linewidth=1)
        # One poor model must not squeeze the others into a line.
        reach, (left, right) = high - low or math.inf, axis.get_xlim()
        axis.set_xlim(max(left, low - reach / 2), min(right, high + reach))
    axis.set(xlabel="model quantile", ylabel="data quantile")
