"""The weighted sum behind every statistic."""

import numpy as np

from suffice.core.types import Floats

#: BLAS splits longer products over its own threads, whose number then changes the last bits.
_PIECE = 8192


def dot(values: Floats, weights: Floats) -> float:
    if len(values) <= _PIECE:
        return float(values.dot(weights))
    end = len(values) - len(values) % _PIECE
    pieces = np.vecdot(values[:end].reshape(-1, _PIECE), weights[:end].reshape(-1, _PIECE))
    return sum(pieces.tolist(), float(values[end:].dot(weights[end:])))
