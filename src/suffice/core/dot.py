"""The weighted sum behind every statistic."""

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
    end = len(values) - len(values) % _PIECE
    stacked = weights[:_PIECE] if are_ones(weights) else weights[:end].reshape(-1, _PIECE)
    pieces = np.vecdot(values[:end].reshape(-1, _PIECE), stacked)
    return sum(pieces.tolist(), float(values[end:].dot(weights[end:])))


def dot_of_squares(values: Floats, weights: Floats) -> float:
    return dot(values, values if are_ones(weights) else values * weights)
