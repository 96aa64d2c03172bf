"""A kernel density whose mass is folded back at its bounds."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from suffice.core.errors import ModelError
from suffice.core.types import Floats, Weights

#: A mirror image this many bandwidths outside a bound adds nothing inside it.
_REACH = 7.0
_MOST_CELLS = 50_000_000


class Reflected:
    """Normal kernels on `points`, which are (n, d), and on their mirror images in `bounds`."""

    def __init__(
        self, points: Floats, weights: Weights, bandwidth: Floats, bounds: Floats,
        box: Floats | None = None,
    ) -> None:  # fmt: skip
        from suffice.families.kernel_sums import KernelSums

        self._low, self._high = bounds.T
        # Any wider kernel folds to the same flat density, but from more images.
        self._bandwidth = np.minimum(bandwidth, 2 * (self._high - self._low))
        self._log_peak = -np.log(self._bandwidth * math.sqrt(2 * math.pi)).sum()
        self._log_total = math.log(len(points) if weights is None else weights.sum())
        most = max(_MOST_CELLS, 4 * points.size)
        for axis in np.flatnonzero(np.isfinite(bounds).any(axis=1)).tolist():
            parts, size = [points], points.size
            shares: list[Any] = [weights]
            for image in self._images(points[:, axis], axis):
                outside = np.maximum(self._low[axis] - image, image - self._high[axis])
                near = outside < outside.min() + _REACH * self._bandwidth[axis]
                if (size := size + near.sum() * points.shape[1]) > most:
                    raise ModelError(
                        "Too many columns have bounds within a kernel's reach: their mirror images "
                        "multiply. Bound fewer columns, or model each with Independent."
                    )
                parts.append(points[near])
                parts[-1][:, axis] = image[near]
                shares.append(None if weights is None else weights[near])
            points, box = np.concatenate(parts), None
            weights = None if weights is None else np.concatenate(shares)
        self._sums = KernelSums(points, weights, self._bandwidth, box)

    def _images(self, x: Floats, axis: int) -> Iterator[Floats]:
        low, high = self._low[axis], self._high[axis]
        folds = max(math.ceil(_REACH * self._bandwidth[axis] / (high - low)), 1)
        for bound, outward in (low, -1), (high, 1):
            for fold in range(folds if math.isfinite(bound) else 0):
                depth = abs(x - bound)
                if fold:
                    depth = fold * (high - low) + (high - low - depth if fold % 2 else depth)
                yield bound + outward * depth

    def logpdf(self, x: Floats) -> Floats:
        inside = ((x >= self._low) & (x <= self._high) & np.isfinite(x)).all(axis=1)
        result = np.full(len(x), -np.inf)
        result[inside] = self._sums(x if inside.all() else x[inside])
        return result + (self._log_peak - self._log_total)

    def log_self(self, x: Floats) -> Floats:
        """The log density at each x of a kernel on that x."""
        result = np.full(len(x), self._log_peak)
        for axis, (own, width) in enumerate(zip(x.T, self._bandwidth, strict=True)):
            echoes = (
                np.exp(-(((image - own) / width) ** 2) / 2) for image in self._images(own, axis)
            )
            result += np.log1p(sum(echoes))
        return result


def folded(x: Floats, low: float, high: float) -> Floats:
    """Values reflected in the bounds until they lie between them."""
    if math.isfinite(high - low):
        inward = abs((x - high) % (2 * (high - low)) - (high - low))
        return np.clip(low + inward, low, high)
    return np.where(x < low, low + (low - x), np.where(x > high, high - (x - high), x))
