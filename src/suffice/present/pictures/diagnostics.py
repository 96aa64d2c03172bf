"""Pictures of a fit beside its data."""

import math
from typing import Any

import numpy as np

from suffice.core.types import Floats
from suffice.data.empirical import empirical_masses
from suffice.data.intake import informative
from suffice.data.rows import Rows
from suffice.families.categorical import Categorical
from suffice.inference.checking.distances import unrolled
from suffice.inference.compare import Comparison
from suffice.models.mixture import Mixture
from suffice.present.pictures.scene import (
    DATA_COLOUR,
    Scene,
    as_text,
    name_axes,
    name_ticks,
    thinned,
)

_CURVES, _MOST_BINS = 3, 60


def density(scene: Scene) -> list[Any]:
    """A model with no data."""
    (axis,), model = scene.axes(1), scene.model
    if model._layout[0] == "symbol":
        symbols = model._layout[1]
        axis.bar(range(len(symbols)), model.pdf(list(symbols)))
        name_ticks(axis.xaxis, symbols)
    else:
        grid = np.linspace(model.quantile(0.002), model.quantile(0.998), 400)
        grid = np.unique(grid.round()) if model._discrete else grid
        axis.plot(grid, model.pdf(grid), ".-" if model._discrete else "-")
    axis.set_ylim(0, None)
    name_axes(axis, scene.label, "probability" if model._discrete else "density")
    return [axis]


def diagnostics(scene: Scene) -> list[Any]:
    """The density over a histogram, the cdf and a Q-Q plot; of a ranking, the best three."""
    result, best, axes = scene.result, scene.model, scene.axes(3)
    models = (
        [fit.model for fit in result.fits[:_CURVES]] if isinstance(result, Comparison) else [best]
    )
    rows: Any = scene.rows
    if rows.upper is None:
        rows = Rows(unrolled(best, rows.values), rows.given_weights)
    lower, upper, shares = empirical_masses(rows, bool(best._discrete))
    if best._layout[0] == "symbol":
        symbols = list(best._layout[1])
        for scale in *(axis.xaxis for axis in axes), axes[2].yaxis:
            name_ticks(scale, symbols)
        models = [Categorical(model.pdf(symbols)) for model in models]
    grid = draw_density(axes[0], models, lower, upper, shares)
    if isinstance(best, Mixture) and best._layout[0] == "number":
        for weight, part in zip(best.weights, best.components, strict=True):
            axes[0].plot(grid, weight * part.pdf(grid), color="C0", linewidth=0.8, linestyle=":")
    _draw_cdf(axes[1], models, grid, lower, upper, shares)
    _draw_quantiles(axes[2], models, lower, upper, shares)
    for axis in axes[:2]:
        axis.set_xlabel(scene.label, **as_text())
    axes[0].legend(frameon=False)
    return axes


def pair(scene: Scene) -> list[Any]:
    """A density of two variables as a map, beside that of each."""
    axes, model = scene.axes(3), scene.model
    rows: Any = scene.rows
    names, grids = model.columns or ("first column", "second column"), []
    for index, axis in enumerate(axes[1:]):
        masses = empirical_masses(informative(rows.column(index))[0], False)
        grids.append(draw_density(axis, [model.marginal(index)], *masses)[::3])
        axis.set_xlabel(names[index], **as_text())
    mesh = np.stack(np.meshgrid(*grids), axis=-1)
    heights = model.pdf(mesh.reshape(-1, 2)).reshape(mesh.shape[:2])
    axes[0].pcolormesh(*grids, heights, cmap="Blues", rasterized=True)
    axes[0].autoscale(False)
    axes[0].plot(*rows.values[thinned(len(rows))].T, ".", color=DATA_COLOUR, markersize=1.5)
    name_axes(axes[0], *names)
    return axes


def draw_density(axis: Any, models: list[Any], lower: Floats, upper: Floats, shares: Floats) -> Any:
    """Draw the histogram and the densities; return the points at which curves are evaluated."""
    whole, closed = bool(models[0]._discrete), np.isfinite(lower) & np.isfinite(upper)
    ends = np.where(np.isfinite(upper), upper, lower)
    low, first, third, high = ends.take(
        shares.cumsum().searchsorted([0, 0.25, 0.75, 1]), mode="clip"
    )
    low = lower[0] if closed[0] else low
    if third > first:  # A far outlier must not squeeze everything else into one bin.
        low, high = max(low, first - 8 * (third - first)), min(high, third + 8 * (third - first))
    if whole:
        edges = np.arange(low - 0.5, high + 1, np.ceil((high - low + 1) / _MOST_BINS))
        edges = np.append(edges, 2 * edges[-1] - edges[-2]) if edges[-1] < high else edges
        grid = np.unique(np.round(np.linspace(low, high, 400)))
    else:
        low, high = (low, high) if low < high else models[0].quantile([0.01, 0.99])
        edges = np.linspace(low, high, int(np.clip(1.5 * len(shares) ** 0.5, 8, _MOST_BINS)) + 1)
        if closed.any() and (lower < upper).all() and len(shares) <= _MOST_BINS:
            edges = np.unique([np.nextafter(lower[closed], -np.inf), upper[closed]])
        grid = np.linspace(low, high, 400)
    # A range spreads its share evenly over its width.
    knots = np.column_stack([lower[closed], upper[closed]]).ravel()
    cumulative = np.append(0.0, shares[closed].cumsum()).repeat(2)[1:-1]
    below = np.interp(edges, knots, cumulative) if closed.any() else np.zeros(len(edges))
    below[0] = shares[closed & (upper < edges[0])].sum()
    heights = np.diff(below) / np.diff(edges)
    axis.stairs(heights, edges, fill=True, color="0.85", label="data")
    for model in models:
        axis.plot(grid, model.pdf(grid), ".-" if whole else "-", label=model.name)
    if heights.any():
        axis.set_ylim(0, min(axis.get_ylim()[1], 2 * heights.max()))
    axis.set_ylabel("probability" if whole else "density")
    return grid


def _draw_cdf(
    axis: Any, models: list[Any], grid: Floats, lower: Floats, upper: Floats, shares: Floats
) -> None:
    shown = thinned(len(shares))
    # The cdf is only known at the ends of a range, so it runs straight across.
    ends = np.clip(np.column_stack([lower, upper])[shown].ravel(), grid[0], np.inf)
    levels = np.column_stack([shares.cumsum() - shares, shares.cumsum()])[shown].ravel()
    axis.plot(ends, levels, color=DATA_COLOUR, linewidth=1)
    for model in models:
        axis.plot(grid, model.cdf(grid), drawstyle="steps-post" if model._discrete else "default")
    if grid[0] < grid[-1]:
        axis.set_xlim(grid[0], grid[-1])
    axis.set_ylabel("cumulative probability")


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
