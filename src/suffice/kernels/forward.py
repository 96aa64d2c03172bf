"""The forward recursion."""

import math
from typing import NamedTuple

import numpy as np

from suffice.core.types import Floats, Ints
from suffice.kernels.chain import TINY, TRUSTED, Chain, log_arrival, product
from suffice.kernels.compiler import helper, inlined, kernel
from suffice.kernels.posterior import copy_in
from suffice.kernels.strips import (
    LOG_TINY,
    SHORT,
    TILE,
    WIDTH,
    aligned,
    exp,
    if_less,
    largest,
    load,
    load_short,
    maximum,
    splat,
    splat_short,
    store,
    total,
    transpose_square,
)  # fmt: skip

#: The variables are rescaled only when their sum has shrunk to this.
_FADED = 1e-18


class Forward(NamedTuple):
    logliks: Floats
    #: For each sequence, the row at which it becomes impossible, or −1.
    failures: Ints
    #: (1, rows × states + padding): the variables over a scale of each row's own, held
    #: as in `chain`.
    alphas: Floats
    #: The log of each row's scale.
    scales: Floats


@helper
def _emissions(densities: Floats, start: int, count: int, lines: Floats, emitted: Floats) -> None:
    """A tile's densities over each row's largest, whose log is left in `lines[-1]`."""
    k = len(densities)
    for j in range(k):
        copy_in(densities[j], start, count, lines[j])
    for r in range(0, count, WIDTH):
        top = splat(-1e308)
        for j in range(k):
            top = maximum(top, load(lines, j, r))
        store(lines, len(lines) - 1, r, top)
        for j in range(k):
            store(lines, j, r, exp(load(lines, j, r) - top))
    for j in range(0, k, SHORT):
        for r in range(0, count, SHORT):
            transpose_square(lines, j, r, emitted, r, j)


@inlined
def _repair(
    chain: Chain, first: bool, before: Floats, predicted: Floats, densities: Floats, top: float,
    linear: Floats, held: Floats,
) -> float:  # fmt: skip
    """Redo in logarithms the states of a step that are too small, and rescale it if it has faded.

    Returns the log of the scale taken out; −inf if no state is possible.
    """
    mass, highest = 0.0, -math.inf
    for j in range(len(densities)):
        if not first and predicted[j] >= TRUSTED and linear[j] >= TINY:
            mass += linear[j]
            continue
        if first:
            arrival = chain.log_initial[j]
        else:
            arrival = (
                math.log(predicted[j]) if predicted[j] >= TRUSTED else log_arrival(before, chain, j)
            )
        linear[j], held[j] = 0.0, arrival + (densities[j] - top)
        highest = max(highest, held[j])
    shift = 0.0 if mass >= _FADED else max(math.log(mass), highest)
    factor = math.exp(-shift) if shift else 1.0
    for j in range(len(densities)):
        if linear[j] > 0:
            linear[j] = held[j] = linear[j] * factor
        elif shift > -math.inf:
            held[j] -= shift
            if held[j] > LOG_TINY:
                linear[j] = held[j] = math.exp(held[j])
    return shift


@kernel
def _forward(
    chain: Chain, densities: Floats, starts: Ints, out: Forward, lines: Floats, emitted: Floats,
    state: Floats,
) -> None:  # fmt: skip
    k, rows = densities.shape
    # `state` has two linear lines and two held ones, used in turn, then the prediction, then 1s in
    # the padding.
    sequence, ending, scale, lost, mass = -1, 0, 0.0, 0.0, 1.0
    alpha = splat_short(0.0)
    for start in range(0, rows, TILE):
        count = min(TILE, rows - start)
        _emissions(densities, start, count, lines, emitted)
        for r in range(count):
            t, now, top = start + r, r & 1, lines[len(lines) - 1, r]
            first = t == ending
            if first:
                sequence, scale, lost = sequence + 1, 0.0, 0.0
                ending = starts[sequence + 1]
            sums, shortfall = splat_short(-0.0), splat_short(0.0)
            for block in range(len(chain.forward.spans)):
                at = block * SHORT
                predicted = product(state, 1 - now, alpha, chain.forward, block)
                alpha = predicted * load_short(emitted, r, at)
                store(state, now, at, alpha)
                store(state, 2 + now, at, alpha)
                store(state, 4, at, predicted)
                sums += alpha
                shortfall = if_less(alpha + load_short(state, 5, at), TRUSTED, 1.0, shortfall)
            mass = total(sums)
            if first or mass < _FADED or (chain.fragile and largest(shortfall) > 0):
                shift = _repair(
                    chain, first, state[3 - now], state[4], densities[:, t], top, state[now],
                    state[2 + now],
                )  # fmt: skip
                if shift == -math.inf and out.failures[sequence] < 0:
                    out.failures[sequence] = t
                top += shift
                alpha = load_short(state, now, 0)
            # Compensated, or ten million steps would cost the total its last seven digits.
            added = top - lost
            lost = (scale + added) - scale - added
            scale += added
            if len(out.scales):
                out.scales[t] = scale
            if out.alphas.size:
                for block in range(len(chain.forward.spans)):
                    at = block * SHORT
                    store(out.alphas, 0, t * k + at, load_short(state, 2 + now, at))
            if t + 1 == ending:
                mass = 0.0
                for j in range(k):
                    mass += state[now, j]
                failed = out.failures[sequence] >= 0
                out.logliks[sequence] = -math.inf if failed else scale + math.log(mass)


def forward(
    chain: Chain, densities: Floats, starts: Ints, keep: bool, scaled: bool = False
) -> Forward:
    """Run over log densities (states × rows) of sequences that begin at `starts`, none empty.

    `keep` asks for the variables, and `scaled` for their scales too.
    """
    (k, rows), padded = densities.shape, chain.forward.matrix.shape[1]
    count, alphas = len(starts) - 1, np.empty((1, rows * k + SHORT if keep else 0))
    out = Forward(np.empty(count), np.full(count, -1), alphas, np.empty(rows * scaled))
    steps = aligned(TILE + 6, padded)
    lines = aligned(padded + 1)
    steps[:] = lines[k:] = 0.0
    steps[-1, k:] = 1.0
    _forward(chain, densities, starts, out, lines, steps[:TILE], steps[TILE:])
    return out


def log_variables(chain: Chain, densities: Floats, starts: Ints) -> tuple[Floats, Floats, Ints]:
    """Log forward variables (rows × states) less each row's log scale; the scales; failures."""
    result = forward(chain._replace(fragile=True), densities, starts, keep=True, scaled=True)
    held = result.alphas[0, : densities.size].reshape(densities.shape[::-1])
    np.log(held, out=held, where=held >= 0)
    return held, np.nan_to_num(result.scales, nan=-np.inf, neginf=-np.inf), result.failures
