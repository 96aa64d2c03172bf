"""The most probable path."""

import math
from typing import Any

import numpy as np

from suffice.core.types import Floats, Ints
from suffice.kernels.chain import Chain, Links, entry, is_padding, span
from suffice.kernels.compiler import inlined, kernel
from suffice.kernels.strips import SHORT, TILE, aligned, load_short, maximum, splat_short, store


@inlined
def _best_arrival(links: Links, scores: Floats, line: int, latest: Any, block: int) -> Any:
    """As `product`, with the best sum in place of the sum of products."""
    at, logs = block * SHORT, links.matrix
    best = splat_short(-math.inf)
    for first in span(links, block):
        for quarter in range(SHORT // 4):
            i = first + 4 * quarter
            if is_padding(links, i):
                break
            a = load_short(logs, i, at) + entry(links, scores, line, latest, i)
            b = load_short(logs, i + 1, at) + entry(links, scores, line, latest, i + 1)
            c = load_short(logs, i + 2, at) + entry(links, scores, line, latest, i + 2)
            d = load_short(logs, i + 3, at) + entry(links, scores, line, latest, i + 3)
            best = maximum(best, maximum(maximum(a, b), maximum(c, d)))
    return best


@kernel
def _viterbi(
    chain: Chain, links: Links, densities: Floats, starts: Ints, history: Floats, path: Ints,
    logprobs: Floats, emitted: Floats, scores: Floats,
) -> None:  # fmt: skip
    k, flat, latest = len(densities), history[0], splat_short(0.0)
    for sequence in range(len(logprobs)):
        begin, length = starts[sequence], starts[sequence + 1] - starts[sequence]
        for start in range(0, length, TILE):
            count = min(TILE, length - start)
            for j in range(k):
                line = densities[j, begin + start : begin + start + count]
                for r in range(count):
                    emitted[r, j] = line[r]
            for r in range(count):
                for block in range(len(links.spans)):
                    at = block * SHORT
                    if start + r == 0:
                        latest = load_short(scores, 2, at)
                    else:
                        latest = _best_arrival(links, scores, 1 - (r & 1), latest, block)
                    latest += load_short(emitted, r, at)
                    store(scores, r & 1, at, latest)
                    store(history, 0, (start + r) * k + at, latest)
        state, top = 0, -math.inf
        for j in range(k):
            if flat[(length - 1) * k + j] > top:
                state, top = j, flat[(length - 1) * k + j]
        logprobs[sequence], path[begin + length - 1] = top, state
        # Finding each choice again, along one path, is cheaper than recording all of them.
        for t in range(length - 2, -1, -1):
            earlier, later = flat[t * k :], np.uintp(state)
            stayed = links.matrix[later, later] + earlier[later] + densities[later, begin + t + 1]
            if stayed != earlier[k + state]:
                top = -math.inf
                for edge in range(chain.first_edges[state], chain.first_edges[state + 1]):
                    candidate = earlier[chain.sources[edge]] + chain.log_edges[edge]
                    state, top = (
                        (chain.sources[edge], candidate) if candidate > top else (state, top)
                    )
            path[begin + t] = state


def viterbi(chain: Chain, densities: Floats, starts: Ints) -> tuple[Ints, Floats]:
    """A state for each row, and each sequence's log probability jointly with its path."""
    (k, rows), (matrix, spans) = densities.shape, chain.forward
    history, scratch = (
        np.empty((1, np.diff(starts).max() * k + SHORT)),
        aligned(TILE + 3, len(matrix)),
    )
    scratch[:] = 0.0
    scratch[-1, :k] = chain.log_initial
    path, logprobs, links = (
        np.empty(rows, np.intp),
        np.empty(len(starts) - 1),
        Links(np.log(matrix), spans),
    )
    _viterbi(
        chain, links, densities, starts, history, path, logprobs, scratch[:TILE], scratch[TILE:]
    )
    return path, logprobs
