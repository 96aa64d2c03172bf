"""What is to be drawn, and where."""

import colorsys
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from suffice.core.caching import cached_property
from suffice.core.errors import DataError, ModelError
from suffice.core.types import Data
from suffice.data.rows import Rows
from suffice.data.tables import name_of
from suffice.inference.compare import Comparison
from suffice.inference.result import Fit

DATA_COLOUR = "0.25"
_CHINESE_FONTS = re.compile("CJK|PingFang|YaHei|SimHei|Heiti|WenQuanYi|Source Han|Arial Unicode")
_MOST_POINTS = 2000


@dataclass
class Scene:
    result: Any
    data: Data = None
    weights: Data = None
    labels: Data = None
    #: The name of a lone variable.
    label: str | None = None
    steps: int = 10
    given_axes: Any = None
    #: For groups, each one's intervals by its key where they are not the usual, and their level.
    intervals: Mapping[Any, Any] = field(default_factory=dict)
    level: float = 0.95

    @property
    def fit(self) -> Fit | None:
        result = self.result.best if isinstance(self.result, Comparison) else self.result
        return result if isinstance(result, Fit) else None

    @property
    def model(self) -> Any:
        return self.fit.model if self.fit else getattr(self.result, "model_", self.result)

    @property
    def variable(self) -> str:
        own = name_of(self.data, self.fit._variable if self.fit else "value")
        return own if self.label is None else self.label

    @cached_property
    def rows(self) -> Rows | None:
        """The data, or else the fit's own; of a stream, a sample."""
        if self.data is not None:
            rows = self.model._prepare(self.data, self.weights)[1]
        elif self.fit and self.fit._has_rows:
            rows = self.fit._rows()
        else:
            return None
        return rows.survey.drawn if hasattr(rows, "survey") else rows

    def needs_data(self, what: str) -> None:
        if self.data is None:
            raise DataError(f"To draw {what}, give the data too: sf.plot(result, data).")

    def axes(self, count: int, width: float = 4.0) -> list[Any]:
        """Room for `count` panels, or for as many as the user gave axes."""
        from suffice.present.pictures.canvas import Figure, space_ticks

        if self.given_axes is None:
            lines, across = -(-count // 4), min(count, 4)
            figure = Figure(
                figsize=(width * across + (count == 1), 3.8 * lines), layout="constrained"
            )
            axes = [figure.add_subplot(lines, across, place + 1) for place in range(count)]
        else:
            axes = list(np.ravel(self.given_axes))[:count]
            if not (axes and all(hasattr(axis, "xaxis") for axis in axes)):
                raise ModelError(
                    f"Give Matplotlib axes, or a list of them, not {self.given_axes!r:.60}."
                )
        for axis in axes:
            space_ticks(axis)
        return axes


def colour(index: int) -> str:
    """Matplotlib's ten, then dark and light hues a golden angle apart, which never repeat."""
    if index < 10:
        return f"C{index}"
    parts = colorsys.hls_to_rgb((index - 10) * 0.382 + 0.66, (0.2, 0.72)[index % 2], 0.95)
    return "#" + bytes(round(255 * part) for part in parts).hex()


def as_text() -> dict[str, Any]:
    """Users' words are drawn literally, in any installed font that has Chinese letters."""
    from matplotlib import font_manager, rcParams

    installed = {font.name for font in font_manager.fontManager.ttflist}
    fallbacks = sorted(filter(_CHINESE_FONTS.search, installed))
    return {"parse_math": False, "fontfamily": [*rcParams["font.family"], *fallbacks]}


def name_axes(axis: Any, x: Any, y: Any) -> None:
    axis.set_xlabel(str(x), **as_text())
    axis.set_ylabel(str(y), **as_text())


def name_ticks(scale: Any, names: Any, **style: Any) -> None:
    """Put the names at 0, 1, 2… along an `xaxis` or a `yaxis`."""
    scale.set_ticks(range(len(names)), list(map(str, names)), **style, **as_text())


def add_legend(axis: Any, **place: Any) -> None:
    """A long one goes beside the panel, where it hides nothing."""
    count = len(axis.get_legend_handles_labels()[1])
    if count > 8 and not place:
        place = {"loc": "upper left", "bbox_to_anchor": (1, 1), "ncols": -(-count // 16)}
    for text in axis.legend(framealpha=0.85, edgecolor="none", fontsize="small", **place).texts:
        text.set(**as_text())


def whole_ticks(axis: Any) -> None:
    from matplotlib.ticker import MaxNLocator

    axis.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))


def thinned(count: int) -> Any:
    """Evenly spaced positions, and all those near the ends, where a poor fit shows."""
    spaced = np.linspace(0, count - 1, min(count, _MOST_POINTS)).astype(int)
    return np.unique(np.concatenate([spaced, np.arange(-100, 100) % count]))
