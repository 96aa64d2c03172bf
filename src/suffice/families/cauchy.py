import math
from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from suffice.core.domains import LOCATION, SCALE
from suffice.core.model import parameter
from suffice.core.statistics import Sample
from suffice.core.types import Floats
from suffice.families.location_scale import LocationScale


class Cauchy(LocationScale):
    """A bell curve with tails so heavy that it has no mean."""

    loc: float = parameter(LOCATION)
    scale: float = parameter(SCALE)

    def _terms(self, z: Floats) -> Iterator[Floats]:
        height = 1 / (1 + z * z)
        yield np.log(height) - math.log(math.pi)
        twice = -2 * height
        yield twice * z
        yield twice * (-1 - twice)

    def _cdf(self, x: Floats) -> Floats:
        return np.arctan2(1, -self._standardize(x)) / math.pi

    def _sf(self, x: Floats) -> Floats:
        return np.arctan2(1, self._standardize(x)) / math.pi

    def _quantile(self, p: Floats) -> Floats:
        in_tail = np.copysign(1 / np.tan(math.pi * np.minimum(p, 1 - p)), p - 0.5)
        return self._restore(np.where(abs(p - 0.5) < 0.25, np.tan(math.pi * (p - 0.5)), in_tail))

    def _moments(self) -> tuple[float, ...]:
        return math.nan, math.nan, math.nan

    def _to_scipy(self, stats: Any) -> Any:
        return stats.cauchy(self.loc, self.scale)

    @property
    def _multimodal(self) -> bool:
        return self.blanks == ("loc",)

    def _starts(self, stats: Sample) -> list[Self]:
        start = self._from_quartiles(stats)
        return [start, *self._on_each_cluster(start, stats)] if self._multimodal else [start]
