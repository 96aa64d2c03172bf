"""Columns into rows. NumPy writes one column at a time, which visits each cache line again."""

from collections.abc import Sequence

import numpy as np

from suffice.core.types import Floats
from suffice.kernels.compiler import frozen, kernel

_AT_ONCE = 4


@kernel
def _place(a: Floats, b: Floats, c: Floats, d: Floats, out: Floats, first: int) -> None:
    at = np.uintp(first)
    for r in range(len(out)):
        row = out[r, at:]
        row[0], row[1], row[2], row[3] = a[r], b[r], c[r], d[r]


def side_by_side(columns: Sequence[Floats]) -> Floats:
    """Of four columns or more."""
    width = len(columns)
    out = np.empty((len(columns[0]), width))
    for first in range(0, width, _AT_ONCE):
        # The last group may overlap the one before.
        first = min(first, width - _AT_ONCE)
        _place(*map(frozen, columns[first : first + _AT_ONCE]), out, first)
    return out
