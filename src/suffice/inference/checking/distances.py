"""How far the data's distribution lies from a model's: KS, Anderson-Darling, Cramér-von Mises, χ².

Each compares the two cdfs. A count or a censored row is spread over its range as the model's mass
is. Unlike Kaplan and Meier's estimate, that adds no noise where few rows are left to be seen.
"""

import math
from typing import Any

import numpy as np

from suffice.core.types import Floats, Ints
from suffice.data.empirical import empirical_masses
from suffice.data.rows import Rows
from suffice.families.univariate import Univariate
from suffice.families.von_mises import VonMises

#: In the order of every array of statistics.
TESTS = "ks", "ad", "cvm", "chi2"
#: The chi-square test wants this many rows to be expected in a cell.
_LEAST_EXPECTED = 5


def cell_count(n: float) -> int:
    """Moore's rule for the number of equally likely cells."""
    return max(min(math.ceil(2 * n**0.4), int(n / _LEAST_EXPECTED)), 2)


def unrolled(model: Any, x: Floats) -> Floats:
    """Angles, on the turn of the circle to which the cdf refers. Other values stay as they are."""
    if not isinstance(model, VonMises):
        return x
    return x - math.tau * np.round((x - model.loc) / math.tau)


def log_tails(model: Any, x: Floats, n: float) -> tuple[Floats, Floats]:
    """log P(X ≤ x) and log P(X > x), for some of `n` values, each precise where it is small."""
    cdf = model._tail("_cdf", x)
    below, above = np.log(cdf), np.log1p(-cdf)
    exact = isinstance(model, Univariate) and model._layout[0] == "number"
    if (far := cdf > 1 - 1e-6).any():
        above[far] = model._tail("_logsf", x[far]) if exact else np.log(model._tail("_sf", x[far]))
    if exact and (far := cdf < 1e-300).any():
        below[far] = model._tail("_logcdf", x[far])
    if exact and not model._discrete and model._irregular(tuple(model._domains)):
        # An estimated bound lies on a value, whose tail of 0 says nothing against the model.
        for tail, bound in zip((below, above), model._bounds, strict=True):
            if math.isfinite(bound):
                tail[x == bound] = -math.log(2 * n)
    return below, above


def of_points(below: Floats, above: Floats, steps: Floats, n: float, cells: int) -> Floats:
    """The statistics of sorted, exact values: data sets × values of log tails give sets × tests.

    The data's cdf rises from each of `steps` to the next at each value.
    """
    u, before, after = np.exp(below), steps[:-1], steps[1:]
    rise, middle = after - before, (after + before) / 2
    gap = u - middle
    ks = (abs(gap) + rise / 2).max(axis=1)
    cvm = ((gap * gap + rise * rise / 12) * rise).sum(axis=1)
    ad = -1 - 2 * ((middle * below + (1 - middle) * above) * rise).sum(axis=1)
    places = np.minimum(u * cells, cells - 1).astype(np.intp) + cells * np.arange(len(u))[:, None]
    shares = np.bincount(places.ravel(), np.tile(rise, len(u)), cells * len(u)).reshape(-1, cells)
    return np.column_stack(
        [ks, n * ad, n * cvm, n * cells * ((shares - 1 / cells) ** 2).sum(axis=1)]
    )


def distances(model: Any, rows: Rows, cells: int, step: float = 0.0) -> Floats:
    """The statistics of any rows of one variable. Each value stands for a range `step` wide."""
    whole, n = bool(model._discrete), rows.n
    rows = Rows(unrolled(model, rows.values), rows.given_weights, rows.upper)
    if rows.upper is None and not (whole or step):
        values, _, shares = empirical_masses(rows, whole)
        below, above = log_tails(model, values, n)
        return of_points(below[None], above[None], np.append(0.0, shares.cumsum()), n, cells)[0]
    upper = rows.values if rows.upper is None else rows.upper
    half = (rows.values == upper) * step / 2
    ends = np.concatenate([rows.values - whole - half, upper + half, [-np.inf, np.inf]])
    knots, places = np.unique(ends, return_inverse=True)
    below, above = log_tails(model, knots, n)
    u, rest = np.exp(below), np.exp(above)
    width = np.where(u[1:] < 0.5, np.diff(u), -np.diff(rest))
    first, last = np.split(places[:-2], 2)
    jumps, rises = _spread(first, last, rows.weights / n, u, width)
    # The data's cdf less the model's, at the start and the end of each stretch between knots.
    height = (jumps + np.append(0.0, rises)).cumsum()
    start = (height - u)[:-1]
    end = start + rises - width
    squares = width * (start * start + start * end + end * end) / 3
    # The gap is linear in u, which gives its weighted square a formula, unless that would cancel.
    slope = rises / width - 1
    at_0, at_1 = start - slope * u[:-1], end + slope * rest[1:]
    exact = _growth(at_0, below) - _growth(at_1, above) - slope * slope * width
    rough = squares * 4 / ((u[:-1] + u[1:]) * (rest[:-1] + rest[1:]))
    ad = np.where(width > 0, np.where(slope < 1e3, exact, rough), 0.0).sum()
    line = np.column_stack([height - jumps, height]).ravel()
    cuts = u if model._layout[0] == "symbol" else _cuts(u, rises * (not jumps.any()), n, cells)
    cuts = np.unique(np.append(cuts, [0.0, 1.0]))
    seen = np.concatenate([[0.0], np.interp(cuts[1:-1], u.repeat(2), line), [1.0]])
    chi2 = (np.diff(seen - cuts) ** 2 / np.diff(cuts)).sum()
    return np.array([max(abs(start).max(), abs(end).max()), n * ad, n * squares.sum(), n * chi2])


def _spread(
    first: Ints, last: Ints, shares: Floats, u: Floats, width: Floats
) -> tuple[Floats, Floats]:
    """The share of the rows at each knot and between each two, given the knots at their ends."""
    size, masses = len(u), u[last] - u[first]
    wide = (last - first > 1) & (masses > 1e-9)
    pull = np.where(wide, shares / masses, 0.0)
    density = (np.bincount(first, pull, size) - np.bincount(last, pull, size)).cumsum()
    narrow = np.bincount(first, shares * (~wide & (first < last)), size)
    jumps: Any = np.bincount(first, shares * (first == last), size)
    return jumps, narrow[:-1] + density[:-1] * width


def _growth(gap: Floats, logs: Floats) -> Floats:
    """Each squared gap times the change in a log tail. A gap of 0 cancels an infinite one."""
    return np.where(abs(gap) > 1e-9, gap * gap * np.diff(logs), 0.0)


def _cuts(u: Floats, rises: Floats, n: float, cells: int) -> Floats:
    """Even levels. One that would split a count or a bin moves to its nearer end."""
    cuts = np.arange(1, cells) / cells
    after = u.searchsorted(cuts)
    nearer = np.where(cuts - u[after - 1] < u[after] - cuts, u[after - 1], u[after])
    cuts = np.where(rises[after - 1] > 0, nearer, cuts)
    return cuts[n * np.minimum(cuts, 1 - cuts) >= min(_LEAST_EXPECTED, n / cells) - 1e-9]
