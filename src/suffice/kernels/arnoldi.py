"""Polynomials that are orthonormal on the rows, and the fit of each degree, by Arnoldi's method."""

import math
from typing import NamedTuple

import numpy as np

from suffice.core.types import Floats
from suffice.kernels.compiler import helper, kernel
from suffice.kernels.strips import WIDTH, if_less, largest, load, splat, store, total

#: The lines that precede the basis. `_ROOM` is one less each row's leverage.
_Z, _RESIDUALS, _ROOM, _OWN, _BASIS = range(5)


class Degrees(NamedTuple):
    """With an entry, or a line, for each degree from 0."""

    #: Line k > 0 holds z × pₖ₋₁ as multiples of p₀ … pₖ.
    recurrence: Floats
    terms: Floats
    #: The mean square of the residuals, and of the errors in predicting each row from the others.
    variances: Floats
    errors: Floats


@helper
def _dot(lines: Floats, a: int, b: int) -> float:
    sums = splat(0.0)
    for r in range(0, lines.shape[1], WIDTH):
        sums += load(lines, a, r) * load(lines, b, r)
    return total(sums)


@helper
def _project_out(lines: Floats, a: int, unit: int) -> float:
    """Take from line `a` its part along a line of length 1, and return how much that was."""
    overlap = _dot(lines, a, unit)
    for r in range(0, lines.shape[1], WIDTH):
        store(lines, a, r, load(lines, a, r) - load(lines, unit, r) * overlap)
    return overlap


@helper
def _extend(lines: Floats, k: int, recurrence: Floats) -> bool:
    """Add the polynomial of degree k, unless the earlier ones span it but for rounding."""
    new = _BASIS + k
    for r in range(0, lines.shape[1], WIDTH):
        store(lines, new, r, load(lines, _Z, r) * load(lines, new - 1, r))
    before = math.sqrt(_dot(lines, new, new))
    # All but rounding lies along the last two lines; the second round removes that.
    for first in max(k - 2, 0), 0:
        for j in range(first, k):
            recurrence[j] += _project_out(lines, new, _BASIS + j)
    recurrence[k] = math.sqrt(_dot(lines, new, new))
    for r in range(0, lines.shape[1], WIDTH):
        store(lines, new, r, load(lines, new, r) * (1 / recurrence[k]))
    return recurrence[k] > 1e-10 * before


@kernel
def _ascend(lines: Floats, out: Degrees) -> int:
    for k in range(len(out.terms)):
        if k and not _extend(lines, k, out.recurrence[k]):
            return k
        out.terms[k] = _project_out(lines, _RESIDUALS, _BASIS + k)
        squares = errors = lone = splat(0.0)
        for r in range(0, lines.shape[1], WIDTH):
            line, residual = load(lines, _BASIS + k, r), load(lines, _RESIDUALS, r)
            room = load(lines, _ROOM, r) - load(lines, _OWN, r) * line * line
            store(lines, _ROOM, r, room)
            left_out = residual / room
            squares, errors = squares + residual * residual, errors + left_out * left_out
            lone = if_less(1e-9, room, lone, 1.0)
        out.variances[k] = total(squares)
        out.errors[k] = math.inf if largest(lone) else total(errors)
    return len(out.terms)


def fit_each_degree(z: Floats, y: Floats, weights: Floats, n: float, top: int) -> Degrees:
    """Up to `top`, or as far as the rows allow. `n` is the total weight."""
    lines = np.zeros((_BASIS + top + 1, len(z) + -len(z) % WIDTH))
    own = lines[:, : len(z)]
    # Each line carries the roots of the rows' shares, so that plain products are weighted.
    roots = np.sqrt(weights / n, out=own[_BASIS])
    np.multiply(y, roots, out=own[_RESIDUALS])
    own[_Z], own[_OWN], lines[_ROOM] = z, 1 / np.maximum(weights, 1), 1.0
    out = Degrees(np.zeros((top + 1, top + 1)), *np.empty((3, top + 1)))
    out.recurrence[0, 0] = 1.0
    count = _ascend(lines, out)
    return Degrees(out.recurrence[:count, :count], *[line[:count] for line in out[1:]])
