"""Quantiles of a model that has only its tails. Each comes from the tail that holds its digits."""

from collections.abc import Callable
from typing import Any

import numpy as np

from suffice.core.search import first_true, locate
from suffice.core.types import Floats, Mask

#: A probability that is exactly a step of the cdf belongs to that step, rounding or not.
SLACK, _ROUNDING = 1e-13, 1e-16
#: Floats count in ones up to here.
LARGEST_COUNT = 2.0**53
_FEWEST_NODES, _MOST_NODES = 256, 4096
_EIGHTHS = np.arange(1, 8) / 8


def extremes(p: Floats) -> Floats:
    return np.array([p.min(initial=0.5), p.max(initial=0.5)])


def by_bisection(model: Any, p: Floats, low: float, high: float, whole: bool = False) -> Floats:
    """Slow, but exact for any cdf, with its jumps and plateaus."""
    slack, rounding = (SLACK, _ROUNDING) if model._discrete else (0.0, 0.0)
    upper = p > 0.5
    below, above = p[~upper] * (1 - slack), (1 - p[upper]) * (1 + slack) + rounding
    result = np.empty_like(p)
    result[~upper] = first_true(
        lambda x: model._tail("_cdf", x) >= below, len(below), low, high, whole=whole
    )
    result[upper] = first_true(
        lambda x: model._tail("_sf", x) <= above, len(above), low, high, whole=whole
    )
    return result


def of_counts(model: Any, p: Floats, low: float, high: float) -> Floats:
    """From a table of the counts from `low` to `high`, unless that would be the longer way."""
    if high > LARGEST_COUNT:
        return by_bisection(model, p, low, high)
    if len(p) > _FEWEST_NODES and high - low > min(len(p), _MOST_NODES // 2):
        low, high = by_bisection(model, extremes(p), low, high, whole=True)
    if high - low > max(_FEWEST_NODES, 2 * len(p)):
        return by_bisection(model, p, low, high, whole=True)
    counts = np.arange(low, high, dtype=float)
    levels = model._tail("_cdf", counts) / (1 - SLACK)
    upper = levels > 0.5
    levels[upper] = 1 - (model._tail("_sf", counts[upper]) - _ROUNDING) / (1 + SLACK)
    return locate(np.maximum.accumulate(levels), p, "left").astype(float) + low


def by_newton(
    model: Any, p: Floats, low: float, high: float, density: Callable[[Floats], Floats]
) -> Floats:
    """For a model with a density. What does not settle, or ends a plateau, is bisected."""
    if not (len(p) and -np.inf < low < high < np.inf):
        return by_bisection(model, p, low, high)
    count = min(max(len(p) // 8, _FEWEST_NODES), _MOST_NODES)
    wanted = np.log(p / (1 - p))
    nodes, levels = _log_odds_table(model, low, high, count, wanted.min(), wanted.max())
    cell = locate(levels[1:-1], wanted, "left")
    width = np.diff(nodes)[cell]
    share = (wanted - levels[cell]) / np.diff(levels)[cell]
    x = nodes[cell] + width * np.fmax(np.fmin(share, 1.0), 0.0)
    upper, target, left = p > 0.5, np.minimum(p, 1 - p), np.arange(len(p))
    for _ in range(8):
        at, goal = x[left], target[left]
        miss = goal - _tails(model, at, upper[left])
        step = np.where(upper[left], -miss, miss) / density(at)
        x[left] = np.fmax(np.fmin(at + step, high), low)
        # The error that is left is about the square of this step's.
        settled = (abs(miss) < 1e-7 * goal) & (abs(step) < 1e-5 * width[left])
        if not len(left := left[~settled]):
            break
    doubtful = ~(abs(_tails(model, x - 1e-5 * width, upper) - target) > 1e-13 * target)
    doubtful[left] = True
    if doubtful.any():
        x[doubtful] = by_bisection(model, p[doubtful], low, high)
    return x


def _tails(model: Any, x: Floats, upper: Mask) -> Floats:
    result = np.empty_like(x)
    for formula, side in ("_sf", upper), ("_cdf", ~upper):
        if len(rows := side.nonzero()[0]):
            result[rows] = model._tail(formula, x[rows])
    return result


def _log_odds_table(
    model: Any, low: float, high: float, count: int, least: float, most: float
) -> tuple[Floats, Floats]:
    """Points and their log odds, which from `least` to `most` rise by little at a time."""

    def log_odds(x: Floats) -> Floats:
        return np.clip(np.log(model._tail("_cdf", x) / model._tail("_sf", x)), -750, 750)

    shares = np.arange(count) / (count - 1)
    nodes = low * (high / low) ** shares if 0 < 2 * low < high else low + (high - low) * shares
    levels = log_odds(nodes)
    for _ in range(8):
        wide = (np.diff(levels) > 0.5) & (levels[1:] > least) & (levels[:-1] < most)
        if not len(steep := wide.nonzero()[0]):
            break
        inner = (nodes[steep, None] + np.diff(nodes)[steep, None] * _EIGHTHS).ravel()
        places = (steep + 1).repeat(len(_EIGHTHS))
        nodes, levels = np.insert(nodes, places, inner), np.insert(levels, places, log_odds(inner))
    return nodes, np.maximum.accumulate(levels)
