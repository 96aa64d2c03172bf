"""Linear scores of rows, and the best of several scores."""

import numpy as np

from suffice.core.types import Floats, Ints
from suffice.kernels.compiler import frozen, kernel
from suffice.kernels.gaussian_tiles import transpose
from suffice.kernels.posterior import copy_out
from suffice.kernels.strips import TILE, WIDTH, aligned, load, splat, store


@kernel
def _scores(
    x: Floats, origin: Floats, matrix: Floats, offsets: Floats, out: Floats, tile: Floats
) -> None:
    k, d = matrix.shape
    for start in range(0, len(x), TILE):
        count = min(TILE, len(x) - start)
        transpose(x, start, count, tile)
        for a in range(0, k, 2):
            b = min(a + 1, k - 1)
            for r in range(0, count, WIDTH):
                first, second = splat(offsets[a]), splat(offsets[b])
                for c in range(d):
                    deviation = load(tile, c, r) - origin[c]
                    first += deviation * matrix[a, c]
                    second += deviation * matrix[b, c]
                store(tile, d, r, first)
                store(tile, d + 1, r, second)
            copy_out(tile[d], start, count, out[a])
            copy_out(tile[d + 1], start, count, out[b])


def linear_scores(x: Floats, origin: Floats, matrix: Floats, offsets: Floats) -> Floats:
    """`matrix` @ (row − `origin`) + `offsets`, for each row: (k, rows)."""
    out = np.empty((len(matrix), len(x)))
    _scores(*map(frozen, (x, origin, matrix, offsets)), out, aligned(len(origin) + 2))
    return out


@kernel
def _best(scores: Floats, top: Floats, out: Ints) -> None:
    for r in range(len(out)):
        top[r], out[r] = -np.inf, -1
    for j in range(len(scores)):
        line = scores[j]
        for r in range(len(out)):
            better = line[r] > top[r]
            top[r], out[r] = line[r] if better else top[r], j if better else out[r]
    for r in range(len(out)):
        out[r] = out[r] if top[r] < np.inf else -1


def best(scores: Floats) -> Ints:
    """Which line is highest in each column; −1 where that is not finite."""
    out = np.empty(scores.shape[1], np.intp)
    _best(scores, np.empty(len(out)), out)
    return out
