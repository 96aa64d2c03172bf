"""The distribution of the data themselves, for checking a fit."""

import numpy as np

from suffice.core.types import Floats, Ints, Mask
from suffice.data.rows import Rows


def empirical_masses(rows: Rows, whole: bool) -> tuple[Floats, Floats, Floats]:
    """Disjoint ranges, in order, and the share of the data in each: (lower, upper, share).

    An exact value is a range with equal ends. With censoring this is Turnbull's estimate, which
    equals Kaplan and Meier's when only right-censored values occur.
    """
    if rows.upper is None:
        values, index = np.unique(rows.values, return_inverse=True)
        return values, values, np.bincount(index, rows.weights) / rows.n
    # A continuous range leaves out its lower end, so that bins that touch do not overlap.
    opened = (rows.values < rows.upper) & (not whole) & np.isfinite(rows.values)
    lower = np.where(opened, np.nextafter(rows.values, np.inf), rows.values)
    # Mass can only lie between a lower end and an upper end that directly follows it.
    ends = np.concatenate([lower, rows.upper])
    order = ends.argsort(kind="stable")
    is_upper = order >= len(lower)
    at = np.flatnonzero(~is_upper[:-1] & is_upper[1:])
    starts, stops = ends[order[at]], ends[order[at + 1]]
    first, last = starts.searchsorted(lower), stops.searchsorted(rows.upper, side="right")
    weights, size = rows.weights / rows.n, len(starts) + 1
    if (last[last - first > 1] == len(starts)).all():
        return starts, stops, _product_limit(first, last - first == 1, weights)
    if (first[last - first > 1] == 0).all():
        return starts, stops, _product_limit(len(starts) - last, last - first == 1, weights)[::-1]
    shares = np.full(len(starts), 1 / len(starts))
    for _ in range(500):
        cumulative = np.append(0.0, shares.cumsum())
        pull = weights / (cumulative[last] - cumulative[first])
        factor = (np.bincount(first, pull, size) - np.bincount(last, pull, size)).cumsum()[:-1]
        change, shares = abs(shares * (factor - 1)).sum(), shares * factor
        if change < 1e-6:
            break
    return starts, stops, shares


def _product_limit(places: Ints, seen: Mask, weights: Floats) -> Floats:
    """Kaplan and Meier's masses. A row lies at its place if `seen`, and else there or later."""
    events, censored = np.bincount(places, weights * seen), np.bincount(places, weights * ~seen)
    at_risk = (events + censored)[::-1].cumsum()[::-1] - censored
    hazards = np.minimum(events / at_risk, 1.0)
    return hazards * np.append(1.0, (1 - hazards[:-1]).cumprod())
