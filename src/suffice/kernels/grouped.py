"""The moments of rows that each belong to one group.

Rows are gathered by group and stay rows, so that wide tables need no transposing, and the products
accumulate in registers.
"""

import math

import numpy as np

from suffice.core.types import Floats, Ints
from suffice.kernels.compiler import frozen, helper, kernel
from suffice.kernels.gaussian_tiles import add_outer, mirror
from suffice.kernels.strips import SHORT, WIDTH, aligned, load, load_short, splat, store

_ROWS = 127


@helper
def _add_products(rows: Floats, count: int, d: int, scatter: Floats) -> None:
    """Add rowsᵀ·rows to the lower triangle, four lines by one strip at a time."""
    for at in range(0, d, WIDTH):
        # Near the diagonal, most of a whole strip would lie above it.
        for a in range(at, min(at + WIDTH // 2, d), 8):
            for c in range(at, a + 8, SHORT):
                add_outer(rows, rows, count, scatter, a, c)
        for a in range(at + WIDTH // 2, d, 4):
            first, second = load(scatter, a, at), load(scatter, a + 1, at)
            third, fourth = load(scatter, a + 2, at), load(scatter, a + 3, at)
            for r in range(count):
                strip = load(rows, r, at)
                first += strip * rows[r, np.uintp(a)]
                second += strip * rows[r, np.uintp(a + 1)]
                third += strip * rows[r, np.uintp(a + 2)]
                fourth += strip * rows[r, np.uintp(a + 3)]
            store(scatter, a, at, first)
            store(scatter, a + 1, at, second)
            store(scatter, a + 2, at, third)
            store(scatter, a + 3, at, fourth)


@kernel
def _grouped(
    x: Floats, weights: Floats, order: Ints, ends: Ints, counts: Floats, means: Floats,
    scatters: Floats, rows: Floats, roots: Floats,
) -> None:  # fmt: skip
    d, size = x.shape[1], scatters.shape[1]
    for j in range(len(counts)):
        for start in range(ends[j], ends[j + 1], _ROWS):
            count, added = min(_ROWS, ends[j + 1] - start), 0.0
            for r in range(count):
                source = order[start + r]
                for c in range(0, d if d >= SHORT else 0, SHORT):
                    store(rows, r, min(c, d - SHORT), load_short(x, source, min(c, d - SHORT)))
                for c in range(d if d < SHORT else 0):
                    rows[r, c] = x[source, c]
                weight = weights[order[start + r]]
                added, roots[0, r], roots[1, r] = added + weight, weight, math.sqrt(weight)
            if added == 0:
                continue
            share = added / (counts[j] + added)
            for at in range(0, d, WIDTH):
                # Sums are taken from one of the rows, so a constant column stays exactly constant.
                origin, sums = load(rows, 0, at), splat(0.0)
                for r in range(count):
                    sums += (load(rows, r, at) - origin) * roots[0, r]
                centre = origin + sums / added
                for r in range(count):
                    store(rows, r, at, (load(rows, r, at) - centre) * roots[1, r])
                # The move of the mean adds to the scatter as one more row would.
                jump = centre - load(means, j, at)
                store(rows, count, at, jump * math.sqrt(counts[j] * share))
                store(means, j, at, load(means, j, at) + jump * share)
            _add_products(rows, count + 1, d, scatters[j * size : (j + 1) * size])
            counts[j] += added
        mirror(scatters[j * size : (j + 1) * size])


def grouped_moments(
    x: Floats, weights: Floats, groups: Ints, k: int
) -> tuple[Floats, Floats, Floats]:
    """Each group's weight, mean and scatter."""
    d = x.shape[1]
    size, order, ends = d + -d % WIDTH, np.arange(len(x)), np.array([0, len(x)])
    if k > 1:
        groups = groups.astype(np.uint16 if k < 2**16 else np.intp)
        order = groups.argsort(kind="stable")
        ends = np.append(0, np.bincount(groups, minlength=k).cumsum())
    counts, means, scatters = np.zeros(k), np.zeros((k, size)), aligned(k * size, size)
    rows = aligned(_ROWS + 1, size + 8)
    scatters[:] = rows[:] = 0.0
    _grouped(
        frozen(x), frozen(weights), order, ends, counts, means, scatters, rows, np.empty((2, _ROWS))
    )
    return counts, means[:, :d], scatters.reshape(k, size, size)[:, :d, :d]
