"""Sums of normal kernels, at a cost that is linear in points and queries in one or two dimensions.

Crowded points are spread on lattices and blurred once. Scattered points, and queries too far out
for a lattice, are summed over a tree. Which route a query takes does not depend on the others.
"""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from suffice.core.caching import cached_property
from suffice.core.types import Floats, Mask, Weights
from suffice.data.reduce import reduce
from suffice.kernels.lattice import flagged, gather, spread
from suffice.kernels.tree import Tree

#: A kernel is below rounding this many bandwidths out.
REACH = 8.5
#: Nodes per bandwidth, by dimension. The error falls as its fourth power.
_FINENESS = {1: 20, 2: 8}
#: Fewer points than this are summed to rounding, and a lattice of more nodes per point is split.
_CROWD, _NODES_PER_POINT, _MOST_NODES = 2000, 48, 2**22
#: Below this share of the total weight, a lattice's sum has lost digits to the end of its reach.
_FAINT = 1e-9


class KernelSums:
    """log Σ weight × exp(−½ |(x − point) / bandwidth|²) at any x.

    `box` holds each column's least and greatest value, if they are already known.
    """

    def __init__(
        self, points: Floats, weights: Weights, bandwidth: Floats, box: Floats | None
    ) -> None:
        self._bandwidth = bandwidth
        self._faint = _FAINT * (len(points) if weights is None else weights.sum())
        self._patches: list[_Patch] = []
        self._loose: list[tuple[Floats, Weights]] = []
        waiting = [(points, weights)]
        while waiting:
            points, weights = waiting.pop()
            if len(points) < _CROWD or len(bandwidth) not in _FINENESS:
                self._loose.append((points, weights))
                continue
            if box is None:
                box = np.array([(column.min(), column.max()) for column in points.T])
            (low, high), box = box.T, None
            spans = (high - low) / bandwidth
            nodes = np.prod((spans + 2 * REACH) * _FINENESS[len(bandwidth)])
            if nodes <= min(_NODES_PER_POINT * len(points), _MOST_NODES):
                self._patches.append(_Patch(points, weights, bandwidth, low, spans))
                continue
            axis = spans.argmax()
            left = points[:, axis] - low[axis] < (high - low)[axis] / 2
            waiting += [_chosen(points, weights, side) for side in (left, ~left)]

    def _tree(self, parts: list[tuple[Floats, Weights]], tolerance: float) -> Tree:
        points = np.concatenate([own for own, _ in parts])
        weights = np.concatenate([np.ones(len(own)) if w is None else w for own, w in parts])
        return Tree(points, weights, self._bandwidth, tolerance)

    @cached_property
    def _scattered(self) -> Tree:
        return self._tree(self._loose, 1e-9 if self._patches else 1e-13)

    @cached_property
    def _fringe(self) -> Tree:
        """Every point that can matter where the sum is faint."""
        return self._tree(self._loose + [p.fringe(self._faint) for p in self._patches], 1e-6)

    def __call__(self, queries: Floats) -> Floats:
        sums = np.zeros(len(queries))
        for patch in self._patches:
            gather(patch.table, queries, patch.origin, patch.rate, sums)
        logs = self._scattered.log_sums(queries, sums) if self._loose else np.log(sums)
        if self._patches and (faint := logs < math.log(self._faint)).any():
            logs[faint] = self._fringe.log_sums(queries[faint], np.zeros(faint.sum()))
        return logs


def _chosen(points: Floats, weights: Weights, mask: Mask) -> tuple[Floats, Weights]:
    return points.compress(mask, axis=0), None if weights is None else weights[mask]


class _Patch:
    """The sum over some crowded points, at the nodes of a lattice around them."""

    def __init__(
        self, points: Floats, weights: Weights, bandwidth: Floats, low: Floats, spans: Floats
    ) -> None:
        self._points, self._weights = points, weights
        fineness = _FINENESS[len(bandwidth)]
        self._margin = margin = math.ceil(REACH * fineness)
        self.rate = fineness / bandwidth
        # A bandwidth below the spacing of doubles must not leave the origin on a point.
        self.origin = np.nextafter(low - (margin + 2) / self.rate, -np.inf)
        self.rate = np.minimum(self.rate, 2 * margin / (low - self.origin))
        ends = (low - self.origin) * self.rate + spans * fineness
        shape = tuple(int(end) + margin + 4 for end in ends)

        def masses(span: slice) -> Floats:
            own = None if weights is None else weights[span]
            return spread(points[span], own, self.origin, self.rate, shape)

        length = max(2**17, 8 * math.prod(shape))
        table = reduce(masses, [slice(i, i + length) for i in range(0, len(points), length)])
        taps = _taps(fineness, margin)
        self.table = np.convolve(table, taps, "same") if table.ndim == 1 else _blurred(table, taps)

    def fringe(self, faint: float) -> tuple[Floats, Weights]:
        """The points within reach of a place where the sum is faint."""
        from scipy.ndimage import maximum_filter

        near = maximum_filter(self.table < faint, 2 * self._margin + 5, mode="constant", cval=1)
        kept = flagged(near, self._points, self.origin, self.rate)
        return _chosen(self._points, self._weights, kept)


def _blurred(table: Floats, taps: Floats) -> Floats:
    """Along both axes, as products with a band matrix: several times quicker than a filter."""
    margin, size = len(taps) // 2, 64
    band = sliding_window_view(np.pad(taps, size - 1), size + 2 * margin)[::-1].copy()
    for _ in range(2):
        result = np.empty(table.shape[::-1])
        for start in range(0, len(result), size):
            first = max(start - margin, 0)
            near = table[:, first : start + size + margin].T
            own = band[: len(result) - start, first - start + margin :][:, : len(near)]
            np.matmul(own, near, out=result[start : start + size])
        table = result
    return table


def _taps(fineness: int, margin: int) -> Floats:
    """The blur that, with a cubic spline before and after, has a normal kernel's first moments."""
    var = fineness**2 - 2 / 3
    squares = np.arange(-margin, margin + 1) ** 2 / var
    kurtosis = (squares * (squares - 6) + 3) / (15 * 24 * var**2)
    return np.exp(-squares / 2) * (1 + kurtosis) * fineness / math.sqrt(var)
