"""The backward pass, as a correction of the forward variables.

Given the next state, the present one depends on the past alone. So posteriors flow back through
shares that sum to 1, and need neither the densities again nor any scaling.
"""

import numpy as np

from suffice.core.types import Floats, Ints
from suffice.kernels.chain import (
    TINY,
    Chain,
    Links,
    edge_share,
    log_arrival,
    product,
    span,
)
from suffice.kernels.compiler import frozen, helper, kernel
from suffice.kernels.gaussian_tiles import add_outer
from suffice.kernels.strips import (
    SHORT,
    aligned,
    if_less,
    largest,
    load_short,
    splat_short,
    store,
    total,
)  # fmt: skip

#: A smaller posterior is taken for 0, so that no product is subnormal.
_NOTHING = 1e-150
#: Nothing is divided by a smaller prediction, so that no sum of ratios overflows.
_INVERTIBLE = TINY**0.5
_ROWS = 64


@helper
def _revive(chain: Chain, held: Floats, stranded: Floats, gamma: Floats, counts: Floats) -> None:
    """Pass back, edge by edge, the posteriors of states that the forward pass had all but lost."""
    for j in range(len(held)):
        if stranded[j] > 0:
            arrival = log_arrival(held, chain, j)
            for edge in range(chain.first_edges[j], chain.first_edges[j + 1]):
                flow = stranded[j] * edge_share(held, chain, edge, arrival)
                gamma[chain.sources[edge]] += flow
                counts[chain.sources[edge], j] += flow


@helper
def _predict(
    links: Links, alphas: Floats, k: int, start: int, count: int, least: Floats, present: Floats,
    inverses: Floats,
) -> None:  # fmt: skip
    """A tile's linear variables, and 1 over what each row predicts; 0 where that is too small."""
    # The tiles come in falling order, so the processor foresees reads that fall too.
    for r in range(count - 1, -1, -1):
        for block in range(len(links.spans)):
            held = load_short(alphas, 0, (start + r) * k + block * SHORT)
            linear = if_less(load_short(least, 0, block * SHORT), held, held, 0.0)
            store(present, r, block * SHORT, linear)
    for r in range(count):
        for block in range(len(links.spans)):
            predicted = product(present, r, load_short(present, r, 0), links, block)
            store(inverses, r, block * SHORT, if_less(predicted, _INVERTIBLE, 0.0, 1.0 / predicted))


@kernel
def _smooth(
    chain: Chain, backward: Links, alphas: Floats, starts: Ints, weights: Floats, gammas: Floats,
    sums: Floats, counts: Floats, scratch: Floats,
) -> None:  # fmt: skip
    """Only the middle loop waits on the step before, so all else is kept out of it."""
    k, blocks = len(gammas), len(backward.spans)
    sequence = len(weights)
    present, ratios = scratch[:_ROWS], scratch[_ROWS : 2 * _ROWS]
    shares, stranded, least = scratch[2 * _ROWS : -2], scratch[-2:-1], scratch[-1:]
    later = own = splat_short(0.0)
    for end in range(starts[-1], 0, -_ROWS):
        start, count = max(end - _ROWS, 0), min(end, _ROWS)
        _predict(chain.forward, alphas, k, start, count, least, present, ratios)
        for block in range(blocks):
            store(shares, count, block * SHORT, load_short(shares, 0, block * SHORT))
        for r in range(count - 1, -1, -1):
            t = start + r
            if t + 1 == starts[np.uintp(sequence)]:
                sequence -= 1
                mass = 0.0
                for block in range(blocks):
                    mass += total(load_short(present, r, block * SHORT))
                factor = weights[sequence] / mass if mass > 0 else 0.0
                for block in range(blocks):
                    later = load_short(present, r, block * SHORT) * factor
                    store(shares, r, block * SHORT, later)
                    store(ratios, r, block * SHORT, splat_short(0.0))
                continue
            lost = splat_short(0.0)
            for block in range(blocks):
                at, inverse = block * SHORT, load_short(ratios, r, block * SHORT)
                later = later if blocks == 1 else load_short(shares, r + 1, at)
                own = later * inverse
                store(ratios, r, at, own)
                if chain.fragile:
                    store(stranded, 0, at, if_less(0.0, inverse, 0.0, later))
                    lost += load_short(stranded, 0, at)
            for block in range(blocks):
                later = product(ratios, r, own, backward, block)
                later *= load_short(present, r, block * SHORT)
                later = if_less(later, _NOTHING, 0.0, later)
                store(shares, r, block * SHORT, later)
            if chain.fragile and largest(lost) > 0:
                _revive(chain, alphas[0, t * k : (t + 1) * k], stranded[0], shares[r], counts)
                later = load_short(shares, r, 0)
        for block in range(blocks):
            band = span(chain.forward, block)
            for first in range(band.start, band.stop, 8):
                add_outer(present, ratios, count, sums, first, block * SHORT)
        for j in range(k):
            line = gammas[j, start:end]
            for r in range(count):
                line[r] = shares[r, j]


def smooth(
    chain: Chain, backward: Links, alphas: Floats, starts: Ints, weights: Floats, gammas: Floats
) -> Floats:
    """Fill `gammas` (states × rows) with posteriors times each sequence's weight.

    Returns the expected number of each transition. `backward` is the transposed matrix.
    """
    # `add_outer` takes eight states at a time, which may be more than are left.
    k, size = len(gammas), len(backward.matrix) + 8 - SHORT
    scratch, counts = aligned(size + 3 * _ROWS + 3, size), np.zeros((k, k))
    scratch[:] = 0.0
    # The last line is what a variable must exceed to count.
    scratch[-1, k:] = np.inf
    sums = scratch[:size]
    _smooth(chain, backward, alphas, starts, frozen(weights), gammas, sums, counts, scratch[size:])
    return counts + sums[:k, :k] * chain.forward.matrix[:k, :k]


@kernel
def _draw_back(chain: Chain, alphas: Floats, starts: Ints, uniforms: Floats, path: Ints) -> None:
    k = len(chain.log_initial)
    for sequence in range(len(starts) - 1):
        last, state = starts[sequence + 1] - 1, 0
        for t in range(last, starts[sequence] - 1, -1):
            held, left = alphas[0, t * k : (t + 1) * k], uniforms[t]
            if t == last:
                mass = 0.0
                for j in range(k):
                    mass += max(held[j], 0.0)
                for j in range(k):
                    if held[j] > 0 and left >= 0:
                        state, left = j, left - held[j] / mass
            else:
                arrival, later = log_arrival(held, chain, state), state
                for edge in range(chain.first_edges[later], chain.first_edges[later + 1]):
                    share = edge_share(held, chain, edge, arrival) if left >= 0 else 0.0
                    if share > 0:
                        state, left = chain.sources[edge], left - share
            path[t] = state


def draw_path(chain: Chain, alphas: Floats, starts: Ints, rng: np.random.Generator) -> Ints:
    """A path from the posterior."""
    path = np.empty(starts[-1], np.intp)
    _draw_back(chain, alphas, starts, rng.random(len(path)), path)
    return path
