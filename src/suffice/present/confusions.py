"""A confusion matrix as a picture."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from suffice.core.types import Floats
from suffice.present.pictures.scene import Scene, as_text, name_axes, name_ticks

_MOST_NAMED, _MOST_COUNTED = 40, 12


def confusion_figure(matrix: Floats, classes: Sequence[Any], title: str) -> Any:
    """Rows are the true classes. A cell is as dark as its share of its row."""
    (axis,) = Scene(None).axes(1, 4.5)
    shares = matrix / np.maximum(matrix.sum(axis=1, keepdims=True), np.finfo(float).tiny)
    axis.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    if len(classes) <= _MOST_NAMED:
        name_ticks(axis.xaxis, classes, rotation=30, ha="right")
        name_ticks(axis.yaxis, classes)
    for (i, j), count in np.ndenumerate(matrix) if len(classes) <= _MOST_COUNTED else ():
        colour = "white" if shares[i, j] > 0.5 else "black"
        axis.text(j, i, f"{count:g}", ha="center", va="center", color=colour)
    name_axes(axis, "decided", "true")
    axis.figure.suptitle(title, fontsize="medium", **as_text())
    return axis.figure
