"""A chain's transitions, as a diagram or a matrix."""

from typing import Any

import numpy as np

from suffice.present.pictures.scene import Scene, as_text, name_axes, name_ticks

#: More states or arrows, or longer names, would overlap in a diagram.
_MOST_NODES, _MOST_ARROWS, _LONGEST_NAME = 8, 12, 3


def transitions(scene: Scene) -> list[Any]:
    axes = scene.axes(1, 4.5)
    draw_transitions(axes[0], scene.model)
    return axes


def draw_transitions(axis: Any, model: Any) -> None:
    matrix, k = model.transitions, len(model.transitions)
    names = list(map(str, getattr(model, "symbols", range(k))))
    arrows = np.argwhere((matrix >= 0.005) & ~np.eye(k, dtype=bool))
    if k > _MOST_NODES or len(arrows) > _MOST_ARROWS or max(map(len, names)) > _LONGEST_NAME:
        _draw_matrix(axis, matrix, names)
    else:
        _draw_diagram(axis, matrix, names, arrows)


def _draw_matrix(axis: Any, matrix: Any, names: list[str]) -> None:
    image = axis.imshow(matrix, cmap="Blues", vmin=0, aspect="auto")
    if len(names) <= 8:
        for (i, j), chance in np.ndenumerate(matrix):
            ink = "white" if chance > 0.6 * matrix.max() else "black"
            axis.text(j, i, f"{chance:.2f}", ha="center", va="center", fontsize="small", color=ink)
    else:
        axis.figure.colorbar(image, ax=axis)
    if len(names) <= 26:
        size = "medium" if len(names) <= 14 else "x-small"
        slant = {"rotation": 60, "ha": "right", "rotation_mode": "anchor"}
        name_ticks(axis.xaxis, names, fontsize=size, **slant if max(map(len, names)) > 2 else {})
        name_ticks(axis.yaxis, names, fontsize=size)
    name_axes(axis, "to", "from")


def _draw_diagram(axis: Any, matrix: Any, names: list[str], arrows: Any) -> None:
    k = len(names)
    places = -np.exp(-2j * np.pi * np.arange(k) / k)
    for j, place in enumerate(places):
        ring = {"boxstyle": "circle,pad=0.5", "facecolor": f"C{j}", "alpha": 0.5, "linewidth": 0}
        axis.text(
            place.real, place.imag, names[j], ha="center", va="center", bbox=ring, **as_text()
        )
        _write(axis, place * 1.38, f"stays\n{matrix[j, j]:.2f}")
    for i, j in arrows:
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
