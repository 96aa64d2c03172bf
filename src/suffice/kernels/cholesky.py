"""Cholesky factors of many small matrices, with a floor under each pivot."""

import math
from typing import NamedTuple

import numpy as np

from suffice.core.special import LOG_2PI
from suffice.core.types import Floats, Mask
from suffice.kernels.compiler import helper, kernel

#: A smaller share of a variance is lost in the subtraction that leaves a pivot.
_ROUNDING = 1e-17


class Factors(NamedTuple):
    roots: Floats
    #: The roots' inverses.
    whiteners: Floats
    #: The log density at its mean of a normal with each covariance.
    peaks: Floats
    #: Matrices × columns: whether the pivot is at its floor, or below.
    flat: Mask


@helper
def _eliminate(matrix: Floats, a: int) -> float:
    """Turn line `a` into the factor's, given those above it, and return its pivot."""
    row, pivot = matrix[a], matrix[a, a]
    for b in range(a):
        entry = row[b]
        for c in range(b):
            entry -= row[c] * matrix[b, c]
        row[b] = entry / matrix[b, b]
        pivot -= row[b] * row[b]
    for b in range(a + 1, len(row)):
        row[b] = 0.0
    return pivot


@helper
def _invert(lower: Floats, inverse: Floats) -> None:
    """Fill in an inverse that has only its diagonal."""
    for a in range(len(lower)):
        row = inverse[a]
        for c in range(a):
            earlier, share = inverse[c], -lower[a, c] * row[a]
            for b in range(c + 1):
                row[b] += share * earlier[b]


@kernel
def _factor_all(
    roots: Floats, floors: Floats, relative: float, raising: bool, whiteners: Floats, peaks: Floats,
    flat: Mask,
) -> None:  # fmt: skip
    k, d, width = roots.shape
    for j in range(k):
        peaks[j] = -d * LOG_2PI / 2
        for a in range(d):
            row, at = roots[j, a], min(a, width - 1)
            variance = row[at]
            pivot = _eliminate(roots[j], a) if width > 1 else variance
            floor = max(floors[a], relative * variance)
            flat[j, a] = pivot < 1.001 * floor
            row[at] = math.sqrt(max(pivot, floor if raising else _ROUNDING * variance))
            peaks[j] -= math.log(row[at])
            whiteners[j, a, at] = 1 / row[at]
        if width > 1:
            _invert(roots[j], whiteners[j])


def factor_all(covs: Floats, floors: Floats, relative: float, raising: bool = True) -> Factors:
    """`covs` is (k, d, d), or (k, d, 1) for diagonals.

    A pivot's floor is its column's, or `relative` times its column's variance. `raising` pivots to
    them gives the most likely covariance whose conditional variances all reach their floors.
    """
    shape = covs.shape
    out = Factors(covs.copy(), np.zeros(shape), np.empty(shape[0]), np.empty(shape[:2], bool))
    _factor_all(out.roots, floors, relative, raising, out.whiteners, out.peaks, out.flat)
    return out
