"""How far the data's distribution lies from a model's: KS, Anderson-Darling, Cramér-von Mises, χ².

Each compares the two cdfs. Across a count or a censored range, where the data's own is not known
in between, it is taken to rise in step with the model's.
"""

import math
from typing import Any

import numpy as np

from suffice.core.types import Floats
from suffice.data.empirical import empirical_masses
from suffice.data.rows import Rows
from suffice.families.univariate import Univariate

#: In the order of every array of statistics.
TESTS = "ks", "ad", "cvm", "chi2"
#: The chi-square test wants this many rows to be expected in a cell.
_LEAST_EXPECTED = 5


def cell_count(n: float) -> int:
    """Moore's rule for the number of equally likely cells."""
    return max(min(math.ceil(2 * n**0.4), int(n / _LEAST_EXPECTED)), 2)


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
    whole = bool(model._discrete)
    starts, stops, shares = empirical_masses(rows, whole)
    steps = np.append(0.0, shares.cumsum())
    if rows.upper is None and not (whole or step):
        below, above = log_tails(model, starts, rows.n)
        return of_points(below[None], above[None], steps, rows.n, cells)[0]
    # The corners of the data's cdf, drawn against the model's. From 0 to 1 it lies flat, rises,
    # lies flat, and so on.
    half = (starts == stops) * step / 2
    corners = np.column_stack([starts - whole - half, stops + half]).ravel()
    x = np.maximum.accumulate(np.concatenate([[-np.inf], corners, [np.inf]]))
    below, above = log_tails(model, x, rows.n)
    u, rest, height = np.exp(below), np.exp(above), steps.repeat(2)
    height[-2:] = 1.0
    gap = np.where(u < 0.5, height - u, rest - (1 - height))
    width = np.where(u[1:] < 0.5, np.diff(u), -np.diff(rest))
    squares = width * (gap[:-1] ** 2 + gap[:-1] * gap[1:] + gap[1:] ** 2) / 3
    level = height[::2]
    flat = level**2 * _growth(below, level > 0) - (1 - level) ** 2 * _growth(above, level < 1)
    rising = squares * 4 / ((u[:-1] + u[1:]) * (rest[:-1] + rest[1:]))
    ad = (flat - width[::2]).sum() + rising[1::2][width[1::2] > 0].sum()
    chi2 = _chi_square(u, height, rows.n, cells, model._layout[0] == "symbol")
    return np.array([abs(gap).max(), rows.n * ad, rows.n * squares.sum(), chi2])


def _growth(logs: Floats, counted: Any) -> Floats:
    """How much a log tail changes along each flat stretch."""
    return np.where(counted & (logs[1::2] != logs[::2]), logs[1::2] - logs[::2], 0.0)


def _chi_square(u: Floats, height: Floats, n: float, cells: int, symbols: bool) -> float:
    if symbols:
        cuts = u
    else:
        # A cut that would split a count or a range moves to its nearer end.
        cuts = np.arange(1, cells) / cells
        after = np.minimum(u.searchsorted(cuts), len(u) - 1)
        nearer = np.where(cuts - u[after - 1] < u[after] - cuts, u[after - 1], u[after])
        cuts = np.where(after % 2 == 0, nearer, cuts)
        cuts = cuts[n * np.minimum(cuts, 1 - cuts) >= min(_LEAST_EXPECTED, n / cells) - 1e-9]
    cuts = np.unique(np.append(cuts, [0.0, 1.0]))
    seen = np.append(0.0, np.append(np.interp(cuts[1:-1], u, height), 1.0))
    return float(n * (np.diff(seen - cuts) ** 2 / np.diff(cuts)).sum())
