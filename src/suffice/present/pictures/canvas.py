"""What Matplotlib's figure and ticks lack. Importing this loads Matplotlib."""

import io
from typing import Any

from matplotlib import figure, ticker


class Figure(figure.Figure):
    """A figure that Jupyter shows, whether or not pyplot has been used."""

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


class SpacedTicks(ticker.AutoLocator):
    """Fewer ticks where the numbers are long: Matplotlib takes each to be three ems wide."""

    def __call__(self) -> Any:
        scale: Any = self.axis
        room, (low, high) = scale.get_tick_space(), scale.get_view_interval()
        for bins in range(min(max(room, 1), 9), 0, -1):
            self.set_params(nbins=bins)
            ticks = super().__call__()
            ems = 0.65 * max(map(len, scale.get_major_formatter().format_ticks(ticks))) + 0.5
            if len(ticks) < 2 or 3 * room * (ticks[1] - ticks[0]) >= ems * abs(high - low):
                break
        return ticks


def space_ticks(axis: Any) -> None:
    """Ticks that the user chose are left alone."""
    if type(axis.xaxis.get_major_locator()) is ticker.AutoLocator:
        axis.xaxis.set_major_locator(SpacedTicks())
