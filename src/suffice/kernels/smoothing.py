"""The backward pass, as a correction of the forward variables.

Given the next state, the present one depends on the past alone. So posteriors flow back through
shares that sum to 1, and need neither the densities again nor any scaling.
"""

import numpy as np

from suffice.core.types import Floats, Ints
from suffice.kernels.chain import TRUSTED, Chain, Links, edge_share, log_arrival, product
from suffice.kernels.compiler import frozen, helper, kernel
from suffice.kernels.strips import (
    SHORT,
    aligned,
    if_less,
    largest,
    load_short,
    maximum,
    splat_short,
    store,
)  # fmt: skip

#: A smaller posterior is taken for 0, so that no product is subnormal.
_NOTHING = 1e-170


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
    # The lines of `state`; the last has 1s in the lanes of real states.
    gamma, alpha, ratio, stranded, real = 0, 1, 2, 3, 4
    for sequence in range(len(weights)):
        last = starts[sequence + 1] - 1
        for t in range(last, starts[sequence] - 1, -1):
            for at in range(0, k, SHORT):
                held = if_less(
                    0.0, load_short(state, real, at), load_short(alphas, 0, t * k + at), 0.0
                )
                store(state, alpha, at, maximum(held, 0.0))
            if t == last:
                mass = 0.0
                for j in range(k):
                    mass += state[alpha, j]
                for j in range(k):
                    state[gamma, j] = (
                        state[alpha, j] * (weights[sequence] / mass) if mass > 0 else 0.0
                    )
            else:
                lost = splat_short(0.0)
                for block in range(len(links.spans)):
                    at = block * SHORT
                    predicted, later = (
                        product(state[alpha], links, block),
                        load_short(state, gamma, at),
                    )
                    own = later * if_less(predicted, TRUSTED, 0.0, 1.0 / predicted)
                    store(state, ratio, at, own)
                    for i in range(links.spans[block, 0], links.spans[block, 1]):
                        store(
                            ratios,
                            i,
                            at,
                            load_short(ratios, i, at) + own * state[alpha, np.uintp(i)],
                        )
                    later = if_less(predicted, TRUSTED, later, 0.0)
                    store(state, stranded, at, later)
                    lost += later
                for block in range(len(links.spans)):
                    own = product(state[ratio], backward, block) * load_short(
                        state, alpha, block * SHORT
                    )
                    store(state, gamma, block * SHORT, if_less(own, _NOTHING, 0.0, own))
                if chain.fragile and largest(lost) > 0:
                    _revive(
                        chain, alphas[0, t * k : (t + 1) * k], state[stranded], state[gamma], counts
                    )
            for j in range(k):
                gammas[j, t] = state[gamma, j]


def smooth(
    chain: Chain, backward: Links, alphas: Floats, starts: Ints, weights: Floats, gammas: Floats
) -> Floats:
    """Fill `gammas` (states × rows) with posteriors times each sequence's weight.

    Returns the expected number of each transition. `backward` is the transposed matrix.
    """
    k, padded = chain.forward.matrix.shape
    scratch, counts = aligned(k + 5, padded), np.zeros((k, k))
    scratch[:] = 0.0
    scratch[-1, :k] = 1.0
    _smooth(
        chain, backward, alphas, starts, frozen(weights), gammas, scratch[:k], counts, scratch[k:]
    )
    return counts + (scratch[:k] * chain.forward.matrix)[:, :k]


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
