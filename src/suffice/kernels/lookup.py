"""Discrete data as slots in a table: log probabilities out, weights in."""

import numpy as np

from suffice.core.types import Floats, Ints
from suffice.kernels.compiler import frozen, kernel


@kernel
def _slots(values: Floats, sizes: Ints, out: Ints) -> None:
    missing = 0
    for size in sizes:
        missing += size
    for r in range(len(values)):
        first = 0
        for c in range(len(sizes)):
            x = values[r, c]
            known = 0 <= x < sizes[c] and x == int(x)
            out[c, r] = first + int(x) if known else missing + (x == x)
            first += sizes[c]


def slots(values: Floats, sizes: Ints) -> Ints:
    """Columns × rows. Column c's values 0, 1… `sizes[c]` − 1 follow the earlier columns'.

    After them all come a slot for missing cells, and one for any other value.
    """
    out = np.empty(values.shape[::-1], np.intp)
    _slots(frozen(values), sizes, out)
    return out


@kernel
def _look_up(table: Floats, index: Ints, out: Floats) -> None:
    for j in range(len(table)):
        entries, line = table[j], out[j]
        for r in range(len(line)):
            line[r] = entries[np.uintp(index[0, r])]
        for c in range(1, len(index)):
            for r in range(len(line)):
                line[r] += entries[np.uintp(index[c, r])]


def look_up(table: Floats, index: Ints) -> Floats:
    """For each line of `table`, the sum of each row's entries."""
    out = np.empty((len(table), index.shape[1]))
    _look_up(table, index, out)
    return out


@kernel
def _tally(weights: Floats, index: Ints, totals: Floats) -> None:
    for r in range(index.shape[1]):
        for c in range(len(index)):
            line = totals[np.uintp(index[c, r])]
            for j in range(len(weights)):
                line[j] += weights[j, r]


def tally(weights: Floats, index: Ints, size: int) -> Floats:
    """For each line of `weights`, the total in each of `size` slots."""
    totals = np.zeros((size + 2, len(weights)))
    _tally(frozen(weights), index, totals)
    return totals[:size].T
