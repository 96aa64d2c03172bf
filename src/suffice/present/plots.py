"""Pictures of a fit beside its data."""

import math
import re
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from suffice.core.atomic import atomic_write
from suffice.core.errors import DataError, ModelError
from suffice.core.types import Data, Floats
from suffice.data.empirical import empirical_masses
from suffice.data.intake import informative
from suffice.data.rows import Rows
from suffice.families.categorical import Categorical
from suffice.families.free_form import FreeForm
from suffice.families.scalar import Scalar
from suffice.families.von_mises import VonMises
from suffice.inference.compare import Comparison
from suffice.inference.result import Fit

_CURVES, _MOST_BINS, _MOST_POINTS = 3, 60, 2000
_DATA_COLOUR = "0.25"
_CHINESE_FONTS = re.compile("CJK|PingFang|YaHei|SimHei|Heiti|WenQuanYi|Source Han|Arial Unicode")


def plot(
    result: Fit | Comparison,
    data: Data,
    weights: Data = None,
    *,
    label: str = "value",
    axes: Sequence[Any] | None = None,
) -> Any:
    """Draw the density over a histogram, the cdf and a Q-Q plot; return the Matplotlib figure.

    A comparison shows its best three fits. `axes` are three Matplotlib axes to draw on. A histogram
    or kernel density of two variables is drawn as a map beside the density of each.
    """
    models = [
        fit.model for fit in (result.fits[:_CURVES] if isinstance(result, Comparison) else [result])
    ]
    best = models[0]
    mapped = isinstance(best, FreeForm) and best._dimension == 2
    if not isinstance(best, Scalar) or not (
        best._layout[0] == "number" or isinstance(best, Categorical) or mapped
    ):
        raise ModelError(f"Only a fit of one variable can be plotted, not {best.name}.")
    if axes is None:
        from matplotlib.figure import Figure

        axes = list(Figure(figsize=(12, 3.8), layout="constrained").subplots(1, 3))
    _, rows, _ = best._prepare(data, weights)
    rows = rows.glimpse
    if mapped:
        return _draw_pair(axes, best, rows)
    if isinstance(best, VonMises) and rows.upper is None:
        rows.values = best.loc + (rows.values - best.loc + np.pi) % (2 * np.pi) - np.pi
    lower, upper, shares = empirical_masses(rows, bool(best._discrete))
    if isinstance(best, Categorical):
        for scale in *(axis.xaxis for axis in axes), axes[2].yaxis:
            scale.set_ticks(range(len(best.symbols)), list(map(str, best.symbols)), **_as_text())
        models = [Categorical(model.probs) for model in models]
    with np.errstate(all="ignore"):
        grid = _draw_density(axes[0], models, lower, upper, shares)
        _draw_cdf(axes[1], models, grid, lower, upper, shares)
        _draw_quantiles(axes[2], models, lower, upper, shares)
    for axis in axes[:2]:
        axis.set_xlabel(label, **_as_text())
    axes[0].legend(frameon=False)
    return axes[0].figure


def _draw_pair(axes: Sequence[Any], model: Any, rows: Rows) -> Any:
    names, grids = model.columns or ("first column", "second column"), []
    for index, axis in enumerate(axes[1:]):
        masses = empirical_masses(informative(rows.column(index))[0], False)
        grids.append(_draw_density(axis, [model.marginal(index)], *masses)[::3])
        axis.set_xlabel(names[index], **_as_text())
    mesh = np.stack(np.meshgrid(*grids), axis=-1)
    heights = model.pdf(mesh.reshape(-1, 2)).reshape(mesh.shape[:2])
    axes[0].pcolormesh(*grids, heights, cmap="Blues", rasterized=True)
    axes[0].autoscale(False)
    axes[0].plot(*rows.values[_thinned(len(rows))].T, ".", color=_DATA_COLOUR, markersize=1.5)
    axes[0].set_xlabel(names[0], **_as_text())
    axes[0].set_ylabel(names[1], **_as_text())
    return axes[0].figure


def _as_text() -> dict[str, Any]:
    """Users' words are drawn literally, in any installed font that has Chinese letters."""
    from matplotlib import font_manager, rcParams

    installed = {font.name for font in font_manager.fontManager.ttflist}
    fallbacks = sorted(filter(_CHINESE_FONTS.search, installed))
    return {"parse_math": False, "fontfamily": [*rcParams["font.family"], *fallbacks]}


def _draw_density(
    axis: Any, models: list[Any], lower: Floats, upper: Floats, shares: Floats
) -> Any:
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


def _thinned(count: int) -> Any:
    """Evenly spaced positions, and all those near the ends, where a poor fit shows."""
    spaced = np.linspace(0, count - 1, min(count, _MOST_POINTS)).astype(int)
    return np.unique(np.concatenate([spaced, np.arange(-100, 100) % count]))


def _draw_cdf(
    axis: Any, models: list[Any], grid: Floats, lower: Floats, upper: Floats, shares: Floats
) -> None:
    shown = _thinned(len(shares))
    # The cdf is only known at the ends of a range, so it runs straight across.
    ends = np.clip(np.column_stack([lower, upper])[shown].ravel(), grid[0], np.inf)
    levels = np.column_stack([shares.cumsum() - shares, shares.cumsum()])[shown].ravel()
    axis.plot(ends, levels, color=_DATA_COLOUR, linewidth=1)
    for model in models:
        axis.plot(grid, model.cdf(grid), drawstyle="steps-post" if model._discrete else "default")
    if grid[0] < grid[-1]:
        axis.set_xlim(grid[0], grid[-1])
    axis.set_ylabel("cumulative probability")


def _draw_quantiles(
    axis: Any, models: list[Any], lower: Floats, upper: Floats, shares: Floats
) -> None:
    shown = _thinned(len(shares))
    shown = shown[shares[shown] > 1e-3 / len(shares)]
    observed = upper[shown]
    levels = np.clip(shares.cumsum() - np.where(lower == upper, shares / 2, 0), 0, 1)[shown]
    for model in models:
        axis.plot(model.quantile(levels), observed, ".", markersize=4)
    if np.isfinite(observed).any():
        low, high = np.quantile(observed[np.isfinite(observed)], [0, 1])
        axis.axline((low, low), slope=1, color=_DATA_COLOUR, linewidth=1)
        # One poor model must not squeeze the others into a line.
        reach, (left, right) = high - low or math.inf, axis.get_xlim()
        axis.set_xlim(max(left, low - reach / 2), min(right, high + reach))
    axis.set(xlabel="model quantile", ylabel="data quantile")


def image_format(path: Path) -> str:
    kind = path.suffix.lower().removeprefix(".")
    if kind not in ("png", "svg", "pdf", "jpg", "jpeg"):
        raise DataError(f"A plot's file name must end in .png, .svg, .pdf or .jpg: {path}.")
    return kind


def save_figure(figure: Any, path: Path) -> None:
    with atomic_write(path) as file, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure.savefig(file, format=image_format(path), dpi=130)
