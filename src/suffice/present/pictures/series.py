"""A series by its hidden states, with its forecast."""

from typing import Any

import numpy as np

from suffice.core.types import Floats, Ints
from suffice.models.hidden_states import HiddenStates
from suffice.present.pictures.marginals import marginal
from suffice.present.pictures.scene import Scene, add_legend, colour, name_axes, name_ticks
from suffice.present.pictures.transitions import draw_transitions

_MOST_STEPS, _MOST_WINDOWS, _MOST_NAMES = 3000, 150, 20


def series(scene: Scene) -> list[Any]:
    """The first column of the first sequence, by Viterbi's states; beside the transitions."""
    model, layout = scene.model, scene.model._layout
    rows: Any = scene.rows
    axis, *beside = axes = scene.axes(2, 5.5)
    first = rows.pieces(np.zeros(1, np.intp), rows.lengths[:1])
    first.positions = None
    states = HiddenStates(model._scorer, first).viterbi().states
    values, length = first.points.reshape(len(first), -1)[:, 0], len(first)
    column = marginal(model.emissions[0], 0)
    symbols = list(column._layout[1]) if column and column._layout[0] == "symbol" else []
    start = 0 if symbols else max(length - _MOST_STEPS, 0)
    if symbols:
        _draw_symbols(axis, values, states, symbols)
    else:
        _draw_numbers(axis, np.arange(start, length), values[start:], states[start:])
    if scene.steps and column:
        ahead = model.tracker()._absorb(first).forecast(scene.steps)
        narrow = 25 * scene.steps < length - start
        panel = _margin(axis, length, scene.steps, symbols) if narrow else axis
        _draw_forecast(panel, [marginal(step, 0) for step in ahead], length, symbols)
    caveats = [
        *[f"the first of {len(rows.lengths):,} sequences"] * (len(rows.lengths) > 1),
        *[f"the last {_MOST_STEPS:,} of {length:,} steps"] * (start > 0),
        *["no forecast for this emission"] * bool(scene.steps and not column),
    ]
    name = str(scene.variable)
    if layout[0] == "table":
        more = f" (the first of {layout[1]} columns)" * (layout[1] > 1)
        name = f"{(layout[2] or ['column 0'])[0]}{more}"
    name += "\n(darker is commoner)" * bool(symbols)
    name_axes(axis, "step" + f" ({'; '.join(caveats)})" * bool(caveats), name)
    if model.k <= _MOST_NAMES:
        add_legend(axis, loc="lower left", bbox_to_anchor=(0, 1), ncols=4)
    for other in beside:
        draw_transitions(other, model)
    return axes


def _draw_numbers(axis: Any, times: Ints, values: Floats, states: Ints) -> None:
    axis.plot(times, values, color="0.8", linewidth=0.7, zorder=0)
    for j in np.unique(states).tolist():
        own = states == j
        axis.scatter(times[own], values[own], s=9, c=colour(j), linewidths=0, label=f"state {j}")


def _draw_symbols(axis: Any, codes: Floats, states: Ints, symbols: list[Any]) -> None:
    """A band of the states' colours, over each symbol's share of a window of steps."""
    length, count = len(codes), len(symbols)
    shown = states[np.linspace(0, length - 1, min(length, _MOST_STEPS)).round().astype(int)]
    edges, thick = np.linspace(-0.5, length - 0.5, len(shown) + 1), max(count / 5, 1)
    starts = np.flatnonzero(np.diff(shown, prepend=-1))
    runs = np.column_stack([edges[starts], np.diff(edges[np.append(starts, len(shown))])])
    for j in np.unique(shown).tolist():
        style = {"color": colour(j), "linewidth": 0, "label": f"state {j}"}
        axis.broken_barh(runs[shown[starts] == j], (-0.6 - thick, thick), **style)
    windows = np.append(np.arange(0, length, -(-length // _MOST_WINDOWS)), length) - 0.5
    seen = np.flatnonzero(~np.isnan(codes))
    counts = np.histogram2d(codes[seen], seen, [np.arange(count + 1) - 0.5, windows])[0]
    _shade(axis, windows, counts / counts.sum(axis=0))
    axis.set_ylim(count - 0.5, -0.6 - thick)
    if count <= _MOST_NAMES:
        name_ticks(axis.yaxis, symbols)


def _shade(axis: Any, edges: Any, shares: Floats) -> None:
    lines = np.arange(len(shares) + 1) - 0.5
    axis.pcolormesh(edges, lines, shares, cmap="Greys", vmin=0, vmax=1, rasterized=True)


def _margin(axis: Any, length: int, steps: int, symbols: list[Any]) -> Any:
    """A strip with its own scale, for a forecast that a long series would squeeze into a line."""
    strip = axis.inset_axes((1.02, 0, 0.14, 1), sharey=axis)
    strip.tick_params(left=False, labelleft=False)
    strip.set_xticks([length + steps - 1], [f"+{steps:,}"])
    strip.set_xlabel("forecast" if symbols else "95% forecast")
    return strip


def _draw_forecast(axis: Any, ahead: list[Any], length: int, symbols: list[Any]) -> None:
    edges = length + np.arange(len(ahead) + 1) - 0.5
    if symbols:
        _shade(axis, edges, np.transpose([step.pdf(symbols) for step in ahead]))
        axis.axvline(edges[0], color="C3", linewidth=1, linestyle="--", label="forecast")
        return
    low, middle, high = np.transpose([step.quantile([0.025, 0.5, 0.975]) for step in ahead])
    axis.stairs(high, edges, baseline=low, fill=True, color="0.85", label="95% forecast")
    axis.stairs(middle, edges, baseline=None, color="0.3", linewidth=1.5)
    # Stairs would pin the limit to the band's lower edge.
    for patch in axis.patches[-2:]:
        patch.sticky_edges.y.clear()
