"""Searches along one dimension that need no derivatives."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Literal

import numpy as np

from suffice.core.types import Floats, Ints, Mask

_GOLDEN = (3 - math.sqrt(5)) / 2
#: Between closer points, rounding would bend the polynomial through them.
_CLOSEST = 2e-3


def first_true(
    holds: Callable[[Floats], Mask], size: int, low: float, high: float, *, whole: bool = False
) -> Floats:
    """For `size` monotone conditions at once, the least number in [low, high] that meets each.

    Real numbers are bisected by their rank among all floats, which takes at most 64 steps at any
    scale and ends on the exact float.
    """
    ends = np.array([low, high], dtype=float)
    ranks = ends.astype(np.int64) if whole else _flip_negatives(ends.view(np.int64))

    def number(rank: np.ndarray) -> Floats:
        return rank.astype(float) if whole else _flip_negatives(rank).view(float)

    first, last = np.full(size, ranks[0]), np.full(size, ranks[1])
    while (open_ := first < last).any():
        middle = (first >> 1) + (last >> 1) + (first & last & 1)
        met = holds(number(middle))
        first, last = np.where(open_ & ~met, middle + 1, first), np.where(met, middle, last)
    return number(last)


def _flip_negatives(bits: np.ndarray) -> np.ndarray:
    return np.where(bits < 0, np.iinfo(np.int64).min - bits, bits)


def locate(edges: Floats, x: Floats, side: Literal["left", "right"]) -> Ints:
    """`edges.searchsorted(x, side)`, several times faster for many values in no order.

    Most values fall in a bucket of equal width that holds no edge, and need no search.
    """
    if len(x) < 2048 or not 0 < len(edges) < len(x) // 16:
        return edges.searchsorted(x, side)
    count, span = min(64 * len(edges), len(x) // 2), float(edges[-1]) - float(edges[0])
    if not span < 1e300:
        return edges.searchsorted(x, side)

    def bucket(values: Floats) -> Ints:
        scaled = values - edges[0]
        scaled *= count / max(span, 1e-300)
        scaled += 1
        # NaN goes last, as in a sort.
        return np.fmax(np.fmin(scaled, count + 2, out=scaled), 0, out=scaled).astype(np.intp)

    with np.errstate(over="ignore"):
        held = np.bincount(bucket(edges), minlength=count + 3)
        places = np.where(held, -1, held.cumsum()).take(bucket(x))
    unsure = (places < 0).nonzero()[0]
    places[unsure] = edges.searchsorted(x[unsure], side)
    return places


def peak(
    height: Callable[[float], float], low: float, middle: float, high: float, *, whole: bool = False
) -> float:
    """The maximum inside a bracket, by golden sections, which kinks and plateaus do not upset."""
    best = height(middle)
    for _ in range(60):
        far = low if middle - low > high - middle else high
        trial = middle + _GOLDEN * (far - middle)
        if whole:
            trial = round(trial)
        if trial in (low, middle, high):
            break
        if (value := height(trial)) > best:
            low, high = (low, middle) if trial < middle else (middle, high)
            middle, best = trial, value
        else:
            low, high = (trial, high) if trial < middle else (low, trial)
    return middle


def smooth_peak(
    height: Callable[[float], float], known: Iterable[float]
) -> tuple[float, list[float]]:
    """As `peak`, in far fewer steps where polynomials fit; and the points that the last one fitted.

    The highest of the points `known` must lie between others, about 1 away. Where the function is
    not smooth, no points are returned.
    """
    heights = {x: height(x) for x in known}
    for _ in range(20):
        best = max(heights, key=heights.__getitem__)
        low = max((x for x in heights if x < best), default=best)
        high = min((x for x in heights if x > best), default=best)
        nodes = sorted(heights, key=lambda x: abs(x - best))[:5]
        curve, top = Interpolant(nodes, [heights[x] for x in nodes]), best
        for _ in range(4):
            slope, bend = curve.derivatives(top)
            top = top - slope / bend if bend < 0 else math.nan
        if not low < top < high:
            top = best + _GOLDEN * (low - best if best - low > high - best else high - best)
        elif _is_pinned(top, nodes):
            return top, nodes
        else:
            trials = (top + _CLOSEST * k for k in (0, 1, -1, 2, -2, 3, -3))
            top = next((x for x in trials if min(abs(x - own) for own in nodes) >= _CLOSEST), top)
        if top in heights or not math.isfinite(value := height(top)):
            break
        heights[top] = value
    return peak(height, low, best, high), []


def _is_pinned(top: float, nodes: list[float]) -> bool:
    """Two close points fix the slope, and a third the curvature."""
    _, second, third, *_ = sorted(abs(x - top) for x in nodes)
    return second < 2 * _CLOSEST and third < 10 * _CLOSEST


class Interpolant:
    """The polynomial through some points, in Newton's form."""

    def __init__(self, nodes: Sequence[float], values: Sequence[float]) -> None:
        self.nodes, self.terms = nodes, (terms := list(values))
        for order in range(1, len(nodes)):
            for i in range(len(nodes) - 1, order - 1, -1):
                terms[i] = (terms[i] - terms[i - 1]) / (nodes[i] - nodes[i - order])

    def derivatives(self, x: float) -> tuple[float, float]:
        """The first and the second."""
        value = slope = bend = 0.0
        for node, term in zip(reversed(self.nodes), reversed(self.terms), strict=True):
            step = x - node
            value, slope, bend = value * step + term, slope * step + value, bend * step + 2 * slope
        return slope, bend


def root_near_zero(residual: Callable[[float], float], reach: float) -> float | None:
    """A root of a monotone function within ±`reach`, or None.

    The function may be infinite or NaN on part of the line, as a moment is where it does not exist.
    """
    from scipy.optimize import brentq

    outward = (sign * 0.25 * 2**k for k in range(8) for sign in (1, -1))
    here, value = 0.0, residual(0.0)
    while not math.isfinite(value):
        if (here := next(outward, math.nan)) != here:
            return None
        value = residual(here)
    if value == 0:
        return here
    for direction in (1, -1):
        last, last_value, stride = here, value, 0.25
        while abs(last) < reach and stride > 1e-13:
            trial = last + direction * stride
            trial_value = residual(trial)
            if not math.isfinite(trial_value):
                stride /= 4
            elif (trial_value > 0) != (value > 0) or trial_value == 0:
                return brentq(residual, last, trial, xtol=1e-15, rtol=1e-15, disp=False)
            elif abs(trial_value) > abs(last_value):
                break
            else:
                last, last_value, stride = trial, trial_value, stride * 2
    return None
