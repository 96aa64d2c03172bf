"""Pictures of chains: their transitions, and a series by its hidden states."""

from typing import Any

import numpy as np

from suffice.models.hidden_states import HiddenStates
from suffice.present.pictures.scene import Scene, add_legend, as_text, name_axes, name_ticks

#: More states than this are drawn as a matrix. A series shows this many of its last steps.
_MOST_NODES, _MOST_STEPS = 8, 3000


def series(scene: Scene) -> list[Any]:
    """The first column of the first sequence, by Viterbi's states; beside the transitions."""
    model = scene.model
    rows: Any = scene.rows
    axis, beside = scene.axes(2, 5.5)
    first = rows.pieces(np.zeros(1, np.intp), rows.lengths[:1])
    first.positions = None
    states = HiddenStates(model._scorer, first).viterbi().states[-_MOST_STEPS:]
    values = first.points.reshape(len(first), -1)[-_MOST_STEPS:, 0]
    times = np.arange(len(first))[-_MOST_STEPS:]
    axis.plot(times, values, color="0.8", linewidth=0.7, zorder=0)
    for state in np.unique(states).tolist():
        own = states == state
        axis.scatter(
            times[own], values[own], s=9, c=f"C{state}", linewidths=0, label=f"state {state}"
        )
    layout = model._layout
    if layout[0] == "number" and scene.steps:
        ahead = model.tracker()._absorb(first).forecast(scene.steps)
        low, middle, high = np.transpose([step.quantile([0.025, 0.5, 0.975]) for step in ahead])
        later = len(first) + np.arange(scene.steps)
        axis.fill_between(later, low, high, color="0.5", alpha=0.25, label="95% forecast")
        axis.plot(later, middle, color="0.3")
    if layout[0] == "symbol":
        name_ticks(axis.yaxis, layout[1])
    name_axes(axis, "step", (layout[2] or ["column 0"])[0] if layout[0] == "table" else scene.label)
    if model.k <= _MOST_NODES:
        add_legend(axis)
    _draw_transitions(beside, model)
    return [axis, beside]


def transitions(scene: Scene) -> list[Any]:
    axes = scene.axes(1, 4.5)
    _draw_transitions(axes[0], scene.model)
    return axes


def _draw_transitions(axis: Any, model: Any) -> None:
    matrix, k = model.transitions, len(model.transitions)
    names = list(map(str, getattr(model, "symbols", range(k))))
    if k > _MOST_NODES:
        axis.figure.colorbar(axis.imshow(matrix, cmap="Blues", vmin=0), ax=axis)
        for scale in (axis.xaxis, axis.yaxis) if k <= 40 else ():
            name_ticks(scale, names)
        name_axes(axis, "to", "from")
        return
    places = -np.exp(-2j * np.pi * np.arange(k) / k)
    for j, place in enumerate(places):
        ring = {"boxstyle": "circle,pad=0.5", "facecolor": f"C{j}", "alpha": 0.5, "linewidth": 0}
        axis.text(
            place.real, place.imag, names[j], ha="center", va="center", bbox=ring, **as_text()
        )
        _write(axis, place * 1.38, f"stays\n{matrix[j, j]:.2f}")
    for i, j in np.argwhere((matrix >= 0.005) & ~np.eye(k, dtype=bool)):
        start, end = places[i], places[j]
        style = {"arrowstyle": "-|>", "connectionstyle": "arc3,rad=0.15", "color": f"C{i}"}
        style |= {"shrinkA": 16, "shrinkB": 16, "linewidth": 0.6 + 4 * matrix[i, j]}  # type: ignore[dict-item]
        axis.annotate("", (end.real, end.imag), (start.real, start.imag), arrowprops=style)
        _write(axis, start + (end - start) * (0.38 - 0.07j), f"{matrix[i, j]:.2f}")
    axis.set(xlim=(-1.6, 1.6), ylim=(-1.6, 1.6), aspect="equal")
    axis.set_axis_off()


def _write(axis: Any, place: complex, text: str) -> None:
    ground = {"facecolor": "white", "linewidth": 0, "pad": 1}
    axis.text(place.real, place.imag, text, ha="center", va="center", fontsize="small", bbox=ground)
