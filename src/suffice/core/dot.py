"""The weighted sum behind every statistic."""

from contextlib import suppress

import numpy as np

from suffice.core.types import Floats

#: BLAS splits longer products over its own threads, whose number then changes the last bits.
_PIECE = 8192
#: The weights of up to this many unweighted rows are a view of one array.
LONGEST_BLOCK = 2**19
_shared = [np.ones(0)]


def ones(length: int) -> Floats:
    """Read-only weights of 1, which the sums here need not read."""
    if length > LONGEST_BLOCK:
        return np.ones(length)
    if length > len(known := _shared[-1]):
        known = np.ones(LONGEST_BLOCK if length > 4 * _PIECE else 4 * _PIECE)
        known.flags.writeable = False
        _shared.append(known)
    return known[:length]


def are_ones(weights: Floats) -> bool:
    return any(weights.base is known for known in _shared)


def total(weights: Floats) -> float:
    return float(len(weights) if are_ones(weights) else weights.sum())


def dot(values: Floats, weights: Floats) -> float:
    if len(values) <= _PIECE:
        return float(values.dot(weights))
    # A short run of ones stays in the nearest cache.
    piece = _PIECE // 8 if (plain := are_ones(weights)) else _PIECE
    end = len(values) - len(values) % piece
    stacked = weights[:piece] if plain else weights[:end].reshape(-1, piece)
    pieces = np.vecdot(values[:end].reshape(-1, piece), stacked)
    return float(pieces.sum() + values[end:].dot(weights[end:]))


def dot_of_squares(values: Floats, weights: Floats) -> float:
    return dot(values, values if are_ones(weights) else values * weights)


def dot_of_logs(values: Floats, weights: Floats) -> float:
    """Unweighted values are multiplied eight at a time first, unless that would lose a digit."""
    if len(values) > _PIECE and are_ones(weights):
        end = len(values) - len(values) % 8
        with suppress(FloatingPointError), np.errstate(over="raise", under="raise"):
            products = np.multiply.reduce(values[:end].reshape(8, -1))
            values = np.append(products, values[end:])
    return dot(np.log(values), weights[: len(values)])
