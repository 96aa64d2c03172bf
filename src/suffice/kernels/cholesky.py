"""Cholesky factors of many small matrices, with a floor under each pivot."""

import math

import numpy as np

from suffice.core.types import Floats
from suffice.kernels.compiler import helper, kernel


@helper
def _factor(matrix: Floats, floors: Floats, relative: float) -> None:
    """Overwrite the lower triangle with its factor."""
    for a in range(len(matrix)):
        row = matrix[a]
        for b in range(a):
            entry = row[b]
            for c in range(b):
                entry -= row[c] * matrix[b, c]
            row[b] = entry / matrix[b, b]
        pivot, floor = row[a], max(floors[a], relative * row[a])
        for c in range(a):
            pivot -= row[c] * row[c]
        row[a] = math.sqrt(max(pivot, floor))


@helper
def _invert(lower: Floats, inverse: Floats) -> None:
    for a in range(len(lower)):
        row, scale = inverse[a], 1 / lower[a, a]
        for b in range(a):
            row[b] = 0.0
        for c in range(a):
            earlier, share = inverse[c], -lower[a, c] * scale
            for b in range(c + 1):
                row[b] += share * earlier[b]
        row[a] = scale


@kernel
def _factor_all(roots: Floats, floors: Floats, relative: float, whiteners: Floats) -> None:
    size = roots.shape[1]
    for j in range(len(roots)):
        _factor(roots[j], floors, relative)
        _invert(roots[j], whiteners[j])
        for a in range(size):
            for b in range(a + 1, size):
                roots[j, a, b] = 0.0


def factor_all(covs: Floats, floors: Floats, relative: float) -> tuple[Floats, Floats]:
    """Each covariance's factor and its inverse. `covs` is (k, d, d), or (k, d, 1) for diagonals.

    A pivot is raised to its column's floor, and to `relative` times its column's variance. That
    gives the most likely covariance whose conditional variances all reach their floors.
    """
    if covs.shape[2] == 1:
        roots = np.sqrt(np.maximum(covs, floors[:, None]))
        return roots, 1 / roots
    roots, whiteners = covs.copy(), np.zeros(covs.shape)
    _factor_all(roots, floors, relative, whiteners)
    return roots, whiteners
