"""Sums of normal kernels over a tree of boxes, in logarithms and in any dimension."""

import math

import numpy as np

from suffice.core.types import Floats, Ints
from suffice.kernels.compiler import frozen, inlined, kernel

_LEAF = 24


@inlined
def _squared_gap(boxes: Floats, node: int, x: Floats, rate: Floats) -> float:
    total = 0.0
    for c in range(len(x)):
        gap = max(boxes[node, 0, c] - x[c], x[c] - boxes[node, 1, c], 0.0) * rate[c]
        total += gap * gap
    return total


@inlined
def _added(nearest: float, total: float, square: float, weight: float) -> tuple[float, float]:
    """The sum is held as total × exp(−nearest / 2), so that it cannot underflow."""
    if square >= nearest:
        return nearest, total + weight * math.exp((nearest - square) / 2)
    return square, total * math.exp((square - nearest) / 2) + weight


@inlined
def _squared_distance(point: Floats, x: Floats, rate: Floats) -> float:
    total = 0.0
    for c in range(len(x)):
        total += ((point[c] - x[c]) * rate[c]) ** 2
    return min(total, 1e308)


@kernel
def _log_sums(
    points: Floats, weights: Floats, starts: Ints, boxes: Floats, masses: Floats, sizes: Floats,
    rate: Floats, tolerance: float, queries: Floats, known: Floats, stack: Ints, out: Floats,
) -> None:  # fmt: skip
    first_leaf = len(starts) - 2
    for r in range(len(queries)):
        x, total = queries[r], known[r]
        nearest = 0.0 if total > 0 else 1e308
        stack[0], depth = 0, 1
        while depth:
            depth -= 1
            node = stack[depth]
            gap = min(_squared_gap(boxes, node, x, rate), 1e308)
            most = masses[node] * math.exp(min((nearest - gap) / 2, 600.0))
            # Putting a box's weight at its centre of mass errs by about this share of the most.
            share = min(sizes[node] * (1 + gap + sizes[node]), 1.0)
            if most * share <= tolerance * total:
                square = _squared_distance(boxes[node, 2], x, rate)
                nearest, total = _added(nearest, total, square, masses[node])
            elif node >= first_leaf:
                for i in range(starts[node - first_leaf], starts[node - first_leaf + 1]):
                    square = _squared_distance(points[i], x, rate)
                    nearest, total = _added(nearest, total, square, weights[i])
            else:
                left = 2 * node + 1
                near = _squared_gap(boxes, left + 1, x, rate) < _squared_gap(boxes, left, x, rate)
                stack[depth], stack[depth + 1] = left + 1 - near, left + near
                depth += 2
        out[r] = math.log(total) - nearest / 2


class Tree:
    """Σ weight × exp(−½ |(x − point) / bandwidth|²). A box may err by `tolerance` of the sum."""

    def __init__(
        self, points: Floats, weights: Floats, bandwidth: Floats, tolerance: float
    ) -> None:
        rate = 1 / bandwidth
        if points.shape[1] == 1:
            order = points[:, 0].argsort()
        else:
            from scipy.spatial import KDTree

            order = KDTree((points - points[0]) * rate, _LEAF // 2, compact_nodes=False).indices
        points, weights, starts = points[order], weights[order], np.array([0, len(points)])
        while starts[-1] - starts[-2] > _LEAF:
            starts = np.sort(np.append(starts, starts[:-1] + np.diff(starts) // 2))
        # Each level of boxes, from the leaves up, joins runs of the level below.
        levels: list[tuple[Floats, Floats]] = []
        runs = starts[:-1]
        low, high, centre, mass = points, points, points, weights
        while len(levels) == 0 or len(mass) > 1:
            lengths = np.diff(runs, append=len(mass))
            low, high = np.minimum.reduceat(low, runs), np.maximum.reduceat(high, runs)
            moment = np.add.reduceat((centre - low.repeat(lengths, axis=0)) * mass[:, None], runs)
            mass = np.add.reduceat(mass, runs)
            centre, runs = low + moment / mass[:, None], np.arange(0, len(mass), 2)
            levels.append((np.stack([low, high, centre], axis=1), mass))
        boxes, masses = map(np.concatenate, zip(*levels[::-1], strict=True))
        sizes = (((boxes[:, 1] - boxes[:, 0]) * rate) ** 2).sum(axis=1)
        self._parts = frozen(points), weights, starts, boxes, masses, sizes, rate, tolerance

    def log_sums(self, queries: Floats, known: Floats) -> Floats:
        """The log of each query's sum plus `known`, its sum over other points."""
        out = np.empty(len(queries))
        _log_sums(*self._parts, frozen(queries), known, np.empty(128, np.intp), out)
        return out
