"""Missing cells of normal rows, given the observed ones.

With the precision P and a row's missing set M, their covariance is the inverse of P[M, M]. Rows
with about as many gaps share a strip, one per lane, so their patterns need not agree. The marginal
density is that of the row completed by its conditional mean, times a factor from the same matrix.

`gaps[r]` lists the missing columns of row r and ends with their number.
"""

import math
from typing import Any

import numpy as np

from suffice.core.special import LOG_2PI
from suffice.core.types import Floats, Ints
from suffice.kernels.compiler import frozen, helper, inlined, kernel
from suffice.kernels.gaussian_tiles import transpose
from suffice.kernels.strips import TILE, WIDTH, aligned, load, log, maximum, splat, store


def gap_scratch(precision: Floats) -> tuple[Ints, Ints, Floats]:
    """`gaps`, `order` and `work` for the functions below."""
    d, width = precision.shape[-2:]
    lines = (d + 2) * (d + 1) // 2 + d if width > 1 else 0
    return np.empty((TILE, d + 1), np.intp), np.empty(TILE + d + 2, np.intp), aligned(lines, WIDTH)


@helper
def find_gaps(rows: Floats, gaps: Ints, order: Ints) -> Any:
    """List each row's gaps, sort the rows that have any by their number, and count those rows."""
    d, places = rows.shape[1], order[TILE:]
    for size in range(d + 2):
        places[size] = 0
    for r in range(len(rows)):
        size = 0
        for c in range(d):
            gaps[r, size] = c
            size += rows[r, c] != rows[r, c]
        gaps[r, d] = size
        places[size + 1] += size > 0
    for size in range(d + 1):
        places[size + 1] += places[size]
    for r in range(len(rows)):
        size = gaps[r, d]
        if size:
            order[places[size]] = r
            places[size] += 1
    return places[d]


@inlined
def _at(a: int, b: int) -> int:
    """The line of entry (a, b ≤ a) of a packed lower triangle."""
    return a * (a + 1) // 2 + b


@helper
def _solve(work: Floats, size: int) -> None:
    """Factor a packed matrix as LDLᵀ, keeping 1/D, and solve for the line below it.

    The log determinant goes to the end of that line.
    """
    spare, log_determinant = _at(size + 1, 0), splat(0.0)
    for a in range(size + 1):
        for b in range(a):
            entry = load(work, _at(a, b), 0)
            for c in range(b):
                entry -= load(work, spare + c, 0) * load(work, _at(b, c), 0)
            store(work, spare + b, 0, entry)
            store(work, _at(a, b), 0, entry * load(work, _at(b, b), 0))
        if a < size:
            pivot = load(work, _at(a, a), 0)
            floor = 1e-15 * pivot
            for c in range(a):
                pivot -= load(work, spare + c, 0) * load(work, _at(a, c), 0)
            pivot = maximum(pivot, floor)
            log_determinant += log(pivot)
            store(work, _at(a, a), 0, 1.0 / pivot)
    for a in range(size - 1, -1, -1):
        entry = load(work, _at(size, a), 0)
        for b in range(a + 1, size):
            entry -= load(work, _at(b, a), 0) * load(work, _at(size, b), 0)
        store(work, _at(size, a), 0, entry)
    store(work, _at(size, size), 0, log_determinant)


@helper
def _invert(work: Floats, size: int) -> None:
    """Replace the factors by the inverse, from the last column back (Takahashi's recurrence)."""
    column = _at(size + 1, 0)
    for b in range(size - 1, -1, -1):
        for a in range(b + 1, size):
            store(work, column + a, 0, load(work, _at(a, b), 0))
        diagonal = load(work, _at(b, b), 0)
        for a in range(b + 1, size):
            entry = splat(0.0)
            for c in range(b + 1, size):
                entry -= load(work, _at(max(a, c), min(a, c)), 0) * load(work, column + c, 0)
            store(work, _at(a, b), 0, entry)
            diagonal -= entry * load(work, column + a, 0)
        store(work, _at(b, b), 0, diagonal)


@helper
def complete(
    tile: Floats, count: int, gaps: Ints, order: Ints, mean: Floats, precision: Floats,
    line: Floats, scatter: Floats, cells: Floats, work: Floats,
) -> None:  # fmt: skip
    """Fill the gaps of the rows `order` in a tile with their conditional means.

    With an empty `scatter`, each row's log factor is added to `line`. Otherwise their conditional
    covariances, weighted by `line`, are added to its lower triangle, and the variances are left in
    `cells`, a second tile.
    """
    d = len(mean)
    for r in order:
        for a in range(gaps[r, d]):
            tile[gaps[r, a], r] = mean[gaps[r, a]]
    if precision.shape[1] == 1:
        _complete_independent(gaps, order, precision, line, scatter, cells)
        return
    for r in range(0, count if len(order) else 0, WIDTH):
        for a in range(d):
            pull = splat(0.0)
            for c in range(d):
                pull += (mean[c] - load(tile, c, r)) * precision[a, c]
            store(cells, a, r, pull)
    for first in range(0, len(order), WIDTH):
        rows = order[first : first + WIDTH]
        size = gaps[rows[-1], d]
        # Lanes with fewer gaps are padded with the identity.
        for a in range(size + 1):
            for b in range(a + 1):
                store(work, _at(a, b), 0, splat(a == b))
        for lane in range(len(rows)):
            own = gaps[rows[lane]]
            for a in range(own[d]):
                work[_at(size, a), lane] = cells[own[a], rows[lane]]
                for b in range(a + 1):
                    work[_at(a, b), lane] = precision[own[a], own[b]]
        _solve(work, size)
        if len(scatter):
            _invert(work, size)
        for lane in range(len(rows)):
            r = rows[lane]
            own = gaps[r]
            for a in range(own[d]):
                tile[own[a], r] += work[_at(size, a), lane]
                cells[own[a], r] = work[_at(a, a), lane]
                for b in range(a + 1 if len(scatter) else 0):
                    scatter[own[a], own[b]] += line[r] * work[_at(a, b), lane]
            if len(scatter) == 0:
                line[r] += (own[d] * LOG_2PI - work[_at(size, size), lane]) / 2


@helper
def _complete_independent(
    gaps: Ints, order: Ints, precision: Floats, line: Floats, scatter: Floats, cells: Floats
) -> None:
    d = len(precision)
    for c in range(d):
        cells[c, -1] = 1 / precision[c, 0] if len(scatter) else math.log(precision[c, 0])
    for r in order:
        for a in range(gaps[r, d]):
            c = gaps[r, a]
            if len(scatter):
                cells[c, r] = cells[c, -1]
                scatter[c, 0] += line[r] * cells[c, -1]
            else:
                line[r] += (LOG_2PI - cells[c, -1]) / 2


@kernel
def _impute(
    x: Floats, mean: Floats, precision: Floats, filled: Floats, variances: Floats, unused: Floats,
    scratch: Floats, gaps: Ints, order: Ints, work: Floats,
) -> None:  # fmt: skip
    d = len(mean)
    tile, cells = scratch[:d], scratch[d:]
    for start in range(0, len(x), TILE):
        count = min(TILE, len(x) - start)
        transpose(x, start, count, tile)
        rows = order[: find_gaps(x[start : start + count], gaps, order)]
        complete(tile, count, gaps, rows, mean, precision, cells[-1], unused, cells, work)
        for r in rows:
            for c in gaps[r, : gaps[r, d]]:
                filled[start + r, c], variances[start + r, c] = tile[c, r], cells[c, r]


def impute(x: Floats, mean: Floats, precision: Floats) -> tuple[Floats, Floats]:
    """Each cell's conditional mean and variance; an observed cell is itself, with variance 0."""
    filled, variances = np.array(x, order="C"), np.zeros(x.shape)
    scratch = np.zeros(precision.shape), aligned(2 * len(mean) + 1), *gap_scratch(precision)
    _impute(frozen(x), mean, precision, filled, variances, *scratch)
    return filled, variances
