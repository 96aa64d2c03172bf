"""The backward pass, as a correction of the forward variables.

Given the next state, the present one depends on the past alone. So posteriors flow back through
shares that sum to 1, and need neither the densities again nor any scaling.
"""

import numpy as np

from suffice.core.types import Floats, Ints
from suffice.kernels.chain import (
    TRUSTED,
    Chain,
    Links,
    edge_share,
    entry,
    is_padding,
    log_arrival,
    product,
    span,
)
from suffice.kernels.compiler import frozen, helper, kernel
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


@kernel
def _smooth(
    chain: Chain, backward: Links, alphas: Floats, starts: Ints, weights: Floats, gammas: Floats,
    ratios: Floats, counts: Floats, state: Floats,
) -> None:  # fmt: skip
    k, links = len(gammas), chain.forward
    # The lines of `state`; the last is what a variable must exceed to count, and inf in
    # the padding.
    gamma, alpha, ratio, stranded, least = 0, 1, 2, 3, 4
    present = later = own = splat_short(0.0)
    for sequence in range(len(weights)):
        last = starts[sequence + 1] - 1
        for t in range(last, starts[sequence] - 1, -1):
            sums = splat_short(0.0)
            for block in range(len(links.spans)):
                held = load_short(alphas, 0, t * k + block * SHORT)
                present = if_less(load_short(state, least, block * SHORT), held, held, 0.0)
                store(state, alpha, block * SHORT, present)
                sums += present
            if t == last:
                factor = weights[sequence] / total(sums) if total(sums) > 0 else 0.0
                for block in range(len(links.spans)):
                    later = load_short(state, alpha, block * SHORT) * factor
                    store(state, gamma, block * SHORT, later)
            else:
                lost = splat_short(0.0)
                for block in range(len(links.spans)):
                    at, predicted = block * SHORT, product(state, alpha, present, links, block)
                    later = later if len(links.spans) == 1 else load_short(state, gamma, at)
                    own = later * if_less(predicted, TRUSTED, 0.0, 1.0 / predicted)
                    store(state, ratio, at, own)
                    for first in span(links, block):
                        for step in range(SHORT):
                            i = first + step
                            if step == 4 and is_padding(links, i):
                                break
                            store(
                                ratios,
                                i,
                                at,
                                load_short(ratios, i, at)
                                + own * entry(links, state, alpha, present, i),
                            )
                    store(state, stranded, at, if_less(predicted, TRUSTED, later, 0.0))
                    lost += load_short(state, stranded, at)
                for block in range(len(links.spans)):
                    later = product(state, ratio, own, backward, block) * load_short(
                        state, alpha, block * SHORT
                    )
                    later = if_less(later, _NOTHING, 0.0, later)
                    store(state, gamma, block * SHORT, later)
                if chain.fragile and largest(lost) > 0:
                    _revive(
                        chain, alphas[0, t * k : (t + 1) * k], state[stranded], state[gamma], counts
                    )
                    later = load_short(state, gamma, 0)
            for j in range(k):
                gammas[j, np.uintp(t)] = state[gamma, j]


def smooth(
    chain: Chain, backward: Links, alphas: Floats, starts: Ints, weights: Floats, gammas: Floats
) -> Floats:
    """Fill `gammas` (states × rows) with posteriors times each sequence's weight.

    Returns the expected number of each transition. `backward` is the transposed matrix.
    """
    k, padded = len(gammas), len(chain.forward.matrix)
    scratch, counts = aligned(padded + 5, padded), np.zeros((k, k))
    scratch[:] = 0.0
    scratch[-1, k:] = np.inf
    _smooth(
        chain, backward, alphas, starts, frozen(weights), gammas, scratch[:-5], counts, scratch[-5:]
    )
    return counts + (scratch[:-5] * chain.forward.matrix)[:k, :k]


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
