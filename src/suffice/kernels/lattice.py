"""Points to and from a regular lattice of one or two dimensions.

A point's place on the lattice is (x − origin) × rate. One dimension is a lattice of one line.
"""

from typing import Any

import numpy as np

from suffice.core.types import Floats, Mask
from suffice.kernels.compiler import frozen, inlined, kernel
from suffice.kernels.strips import Strip, _constructors, lane, store, total

_four = _constructors(Strip(4))[0]
#: The cubic B-spline's share of each of four nodes, by powers of the distance past the second.
_CUBIC = np.array([[1, 4, 1, 0], [-3, 0, 3, 0], [3, -6, 3, 0], [-1, 3, -3, 1]]) / 6
#: Stands for equal weights, which are then never read from memory.
_EQUAL = frozen(np.ones(1))


def _given(weights: Floats | None) -> Floats:
    return _EQUAL if weights is None else frozen(weights)


@inlined
def _spline(place: float) -> tuple[int, Any]:
    """The first of the four nodes around a place, and a strip of their shares."""
    node = int(place)
    t = place - node
    shares = _four(_CUBIC, 3, 0) * t + _four(_CUBIC, 2, 0)
    return node - 1, (shares * t + _four(_CUBIC, 1, 0)) * t + _four(_CUBIC, 0, 0)


@kernel
def _spread(points: Floats, weights: Floats, origin: Floats, rate: Floats, out: Floats) -> None:
    stride, start, scale = int(len(weights) > 1), origin[-1], rate[-1]
    if points.shape[1] == 1:
        for r in range(len(points)):
            node, shares = _spline((points[r, 0] - start) * scale)
            store(out, 0, node, _four(out, 0, node) + shares * weights[np.uintp(r * stride)])
        return
    for r in range(len(points)):
        top, down = _spline((points[r, 0] - origin[0]) * rate[0])
        node, shares = _spline((points[r, 1] - start) * scale)
        shares *= weights[r * stride]
        for i in range(4):
            store(out, top + i, node, _four(out, top + i, node) + shares * lane(down, i))


def spread(
    points: Floats, weights: Floats | None, origin: Floats, rate: Floats, shape: tuple[int, ...]
) -> Floats:
    """Share each weight among the nodes around its point, which must be two nodes inside."""
    out = np.zeros(shape)
    _spread(frozen(points), _given(weights), origin, rate, out.reshape(-1, shape[-1]))
    return out


@kernel
def _gather(table: Floats, points: Floats, origin: Floats, rate: Floats, out: Floats) -> None:
    for r in range(len(points)):
        across = (points[r, -1] - origin[-1]) * rate[-1]
        if not 1 <= across < table.shape[1] - 2:
            continue
        node, shares = _spline(across)
        if points.shape[1] == 1:
            out[r] += total(_four(table, 0, node) * shares)
            continue
        along = (points[r, 0] - origin[0]) * rate[0]
        if 1 <= along < len(table) - 2:
            top, down = _spline(along)
            for i in range(4):
                out[r] += total(_four(table, top + i, node) * shares) * lane(down, i)


def gather(table: Floats, points: Floats, origin: Floats, rate: Floats, out: Floats) -> None:
    """Add to `out` the table's value at each point that lies on it."""
    _gather(table.reshape(-1, table.shape[-1]), frozen(points), origin, rate, out)


@kernel
def _flagged(flags: Mask, points: Floats, origin: Floats, rate: Floats, out: Mask) -> None:
    flat, start, scale = points.shape[1] == 1, origin[-1], rate[-1]
    for r in range(len(points)):
        line = 0 if flat else int((points[r, 0] - origin[0]) * rate[0])
        out[r] = flags[np.uintp(line), np.uintp(int((points[r, -1] - start) * scale))]


def flagged(flags: Mask, points: Floats, origin: Floats, rate: Floats) -> Mask:
    """The flag at the node before each point, which must lie on the lattice."""
    out = np.empty(len(points), bool)
    _flagged(flags.reshape(-1, flags.shape[-1]), frozen(points), origin, rate, out)
    return out


@kernel
def _share(x: Floats, weights: Floats, origin: float, rate: float, out: Floats) -> None:
    stride, last = int(len(weights) > 1), len(out) - 2
    for r in range(len(x)):
        place = (x[r] - origin) * rate
        if 0 <= place <= last + 1:
            node, weight = min(int(place), last), weights[np.uintp(r * stride)]
            part = weight * (place - node)
            out[np.uintp(node)] += weight - part
            out[np.uintp(node + 1)] += part


def share(x: Floats, weights: Floats | None, origin: float, rate: float, size: int) -> Floats:
    """Share each weight between the two nearest nodes, leaving out values off the lattice."""
    out = np.zeros(size)
    _share(frozen(x), _given(weights), origin, rate, out)
    return out


@kernel
def _sift(x: Floats, low: float, high: float, out: Floats) -> tuple[int, int]:
    below = inside = 0
    for value in x:
        out[np.uintp(inside)] = value
        below += value < low
        inside += (value >= low) & (value <= high)
    return below, inside


def sift(x: Floats, low: float, high: float) -> tuple[int, Floats]:
    """How many values are below `low`, and those from `low` to `high`."""
    out = np.empty(len(x))
    below, inside = _sift(frozen(x), low, high, out)
    return below, out[:inside].copy()
