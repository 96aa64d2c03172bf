"""One pass of k normals over a block: densities, moments, or a mixture's whole E-step.

Each tile of rows is scored, normalised and accumulated while it is in cache, so no array of
components × rows is needed unless it is the result.
"""

from typing import Any, NamedTuple

import numpy as np

from suffice.core.types import Floats, Ints
from suffice.kernels.compiler import frozen, kernel
from suffice.kernels.gaps import complete, find_gaps, gap_scratch
from suffice.kernels.gaussian_tiles import add_exponents, add_moments, mirror, transpose
from suffice.kernels.posterior import copy_in, copy_out, normalize
from suffice.kernels.strips import TILE, WIDTH, aligned, splat, store

_DENSITIES, _PARTS, _MOMENTS, _MIXTURE = range(4)
_NOTHING = np.zeros((0, 0))
_NO_GAPS = gap_scratch(np.zeros((1, 1)))


class Normals(NamedTuple):
    """k normals. The matrices are (k, d, d), or (k, d, 1) when diagonal."""

    means: Floats
    whiteners: Floats
    #: The log density at each mean.
    peaks: Floats
    #: Only for rows with gaps; the code for those is not compiled until it is needed.
    precisions: Floats | None = None


@kernel
def _pass(
    task: int, x: Floats, weights: Floats, gap_weights: Floats, means: Floats, whiteners: Floats,
    peaks: Floats, precisions: Any, gaps: Ints, order: Ints, gap_work: Floats, out: Floats,
    counts: Floats, centres: Floats, scatters: Floats, scratch: Floats,
) -> float:  # fmt: skip
    k, d = means.shape
    tile, work, lines = scratch[:d], scratch[d : 2 * d + 3], scratch[2 * d + 3 : -1]
    spare, loglik = scratch[-1:], 0.0
    for start in range(0, len(x), TILE):
        count = min(TILE, len(x) - start)
        transpose(x, start, count, tile)
        if precisions is not None:
            partial = order[: find_gaps(x[start : start + count], gaps, order)]
        for j in range(k if task != _MOMENTS else 0):
            for r in range(0, count, WIDTH):
                store(lines, j, r, splat(peaks[j]))
            if precisions is not None:
                complete(
                    tile, count, gaps, partial, means[j], precisions[j], lines[j], out[:0], work,
                    gap_work,
                )  # fmt: skip
            if task == _PARTS:
                copy_out(lines[j], start, count, out[k + j])
                for r in range(0, count, WIDTH):
                    store(lines, j, r, splat(0.0))
            add_exponents(tile, count, means[j], whiteners[j], lines, j)
            if task != _MIXTURE:
                copy_out(lines[j], start, count, out[j])
        if task == _MIXTURE:
            copy_in(weights[0], start, count, spare[0])
            loglik += normalize(lines, spare, count)
        for j in range(k if task >= _MOMENTS else 0):
            if task == _MOMENTS:
                copy_in(weights[j], start, count, lines[j])
            if precisions is not None:
                line = lines[j]
                if len(gap_weights):
                    line = spare[0]
                    copy_in(gap_weights[j], start, count, line)
                # A row with nothing observed says nothing, and would only slow EM down.
                for r in range(count):
                    if gaps[r, -1] == d:
                        line[r] = lines[j, r] = 0.0
                complete(
                    tile, count, gaps, partial, means[j], precisions[j], line, scatters[j], work,
                    gap_work,
                )  # fmt: skip
            own = lines[j : j + 1]
            counts[j] = add_moments(tile, count, own, counts[j], centres[j], scatters[j], work)
    for j in range(len(scatters)):
        mirror(scatters[j])
    return loglik


def _run(
    task: int, x: Floats, normals: Normals, weights: Floats, gap_weights: Floats, out: Floats
) -> tuple[float, Floats, Floats, Floats]:
    k, d, width = normals.whiteners.shape
    size = k if task >= _MOMENTS else 0
    moments = np.zeros(size), np.zeros((size, d)), np.zeros((size, d, width))
    for_gaps = _NO_GAPS if normals.precisions is None else gap_scratch(normals.precisions)
    inputs = frozen(x), frozen(weights), frozen(gap_weights)
    scratch = aligned(2 * d + k + 4)
    return _pass(task, *inputs, *normals, *for_gaps, out, *moments, scratch), *moments


def log_densities(x: Floats, normals: Normals) -> Floats:
    """The log density of each row's observed cells: (k, rows)."""
    out = np.empty((len(normals.peaks), len(x)))
    _run(_DENSITIES, x, normals, _NOTHING, _NOTHING, out)
    return out


def density_parts(x: Floats, normals: Normals) -> tuple[Floats, Floats]:
    """Each row's squared Mahalanobis distance, and its log density at a distance of 0."""
    k = len(normals.peaks)
    out = np.empty((2 * k, len(x)))
    _run(_PARTS, x, normals, _NOTHING, _NOTHING, out)
    return -2 * out[:k], out[k:]


def moments(
    x: Floats, normals: Normals, weights: Floats, gap_weights: Floats = _NOTHING
) -> tuple[Floats, Floats, Floats]:
    """The weight, mean and scatter under each line of `weights`, expected over any gaps.

    `gap_weights` replace `weights` for the conditional covariances.
    """
    return _run(_MOMENTS, x, normals, weights, gap_weights, _NOTHING)[1:]


def mixture_moments(
    x: Floats, normals: Normals, log_priors: Floats, weights: Floats
) -> tuple[float, Floats, Floats, Floats]:
    """A mixture's log-likelihood, and `moments` under its responsibilities."""
    joint = Normals(
        normals.means, normals.whiteners, normals.peaks + log_priors, normals.precisions
    )
    return _run(_MIXTURE, x, joint, weights[None], _NOTHING, _NOTHING)


def plain_moments(x: Floats, weights: Floats, full: bool) -> tuple[Floats, Floats, Floats]:
    """`moments` of complete rows, which need no normals; the diagonals alone unless `full`."""
    k, d = len(weights), x.shape[1]
    return moments(
        x, Normals(np.empty((k, d)), np.empty((k, d, d if full else 1)), np.empty(k)), weights
    )
