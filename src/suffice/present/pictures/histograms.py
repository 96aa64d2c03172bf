"""The data of one variable as bars, under the models' densities."""

from typing import Any

import numpy as np

from suffice.core.types import Floats
from suffice.data.rows import Rows
from suffice.present.pictures.scene import name_axes, name_ticks

_MOST_BINS, _MOST_SYMBOLS = 60, 20


def draw_symbols(axis: Any, models: list[Any], rows: Rows | None, name: Any) -> None:
    """A bar for each symbol's share of the data, and a dot for each model's probability."""
    symbols = list(models[0]._layout[1])
    chances = [model.pdf(symbols) for model in models]
    shares = chances[0]
    if rows is not None:
        shares = np.bincount(rows.values.astype(int), rows.weights, len(symbols)) / rows.n
    shown = np.sort(np.argsort(-shares, kind="stable")[:_MOST_SYMBOLS])
    axis.barh(
        range(len(shown)), shares[shown], color="C0" if rows is None else "0.85", label="data"
    )
    for model, own in zip(models, chances, strict=True) if rows is not None else ():
        axis.plot(own[shown], range(len(shown)), "o", label=model.name)
    name_ticks(axis.yaxis, [symbols[j] for j in shown])
    axis.set(xlim=(0, 1.25 * axis.get_xlim()[1]), ylim=(len(shown) - 0.4, -0.6))
    cut = f" (the commonest {len(shown)} of {len(symbols):,})" * (len(shown) < len(symbols))
    name_axes(axis, "probability", f"{name}{cut}")


def span(model: Any, lower: Floats, upper: Floats, shares: Floats) -> Any:
    """The least and greatest values to show."""
    ends = np.where(np.isfinite(upper), upper, lower)
    low, first, third, high = ends.take(
        shares.cumsum().searchsorted([0, 0.25, 0.75, 1]), mode="clip"
    )
    low = lower[0] if np.isfinite(lower[0]) else low
    if third > first:  # A far outlier must not squeeze everything else into one bin.
        low, high = max(low, first - 8 * (third - first)), min(high, third + 8 * (third - first))
    return (low, high) if low < high or model._discrete else model.quantile([0.01, 0.99])


def draw_density(
    axis: Any, models: list[Any], lower: Floats, upper: Floats, shares: Floats, name: str = "data"
) -> Any:
    """Draw the histogram and the densities; return the points at which curves are evaluated."""
    whole, closed = bool(models[0]._discrete), np.isfinite(lower) & np.isfinite(upper)
    low, high = span(models[0], lower, upper, shares)
    if whole:
        edges = np.arange(low - 0.5, high + 1, np.ceil((high - low + 1) / _MOST_BINS))
        edges = np.append(edges, 2 * edges[-1] - edges[-2]) if edges[-1] < high else edges
    else:
        edges = np.linspace(low, high, int(np.clip(1.5 * len(shares) ** 0.5, 8, _MOST_BINS)) + 1)
        if closed.any() and (lower < upper).all() and len(shares) <= _MOST_BINS:
            edges = np.unique([np.nextafter(lower[closed], -np.inf), upper[closed]])
    # A range spreads its share evenly over its width.
    knots = np.column_stack([lower[closed], upper[closed]]).ravel()
    cumulative = np.append(0.0, shares[closed].cumsum()).repeat(2)[1:-1]
    below = np.interp(edges, knots, cumulative) if closed.any() else np.zeros(len(edges))
    below[0] = shares[closed & (upper < edges[0])].sum()
    heights = np.diff(below) / np.diff(edges)
    axis.stairs(heights, edges, fill=True, color="0.85", label=name)
    # An open range has no width to spread over, so it is hatched, and its share is written.
    reach, half = (high - low + whole) / 4, whole / 2
    hatched = {"fill": False, "edgecolor": "0.75", "linewidth": 0}
    if lower[0] == -np.inf and upper[0] < np.inf:
        least = models[0].quantile(1e-3 * shares[0])
        low = max(low - reach, least) if least <= low else low - reach
        text = f"{percent(shares[0])} at or below {upper[0]:.6g}"
        axis.axvspan(low - half, upper[0] + half, hatch="//", label=text, **hatched)
    if upper[-1] == np.inf and lower[-1] > -np.inf and high >= lower[-1]:
        high += reach
        text = f"{percent(shares[-1])} {'at or ' * whole}above {lower[-1]:.6g}"
        axis.axvspan(lower[-1] - half, high + half, hatch="\\\\", label=text, **hatched)
    grid = np.linspace(low, high, 400)
    grid = np.unique(grid.round()) if whole else grid
    for model in models:
        axis.plot(grid, model.pdf(grid), ".-" if whole else "-", label=model.name)
    if heights.any():
        axis.set_ylim(0, min(axis.get_ylim()[1], 2 * heights.max()))
    axis.set_ylabel("probability" if whole else "density")
    return grid


def percent(share: float) -> str:
    return f"{share:.0%}" if 0.01 <= share <= 0.99 or share == 1 else f"{100 * share:.3g}%"
