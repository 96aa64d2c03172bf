"""The most probable path."""

import math

import numpy as np

from suffice.core.types import Floats, Ints
from suffice.kernels.chain import Chain
from suffice.kernels.compiler import kernel
from suffice.kernels.strips import SHORT, TILE, aligned, load_short, maximum, splat_short, store


@kernel
def _viterbi(
    chain: Chain, log_matrix: Floats, densities: Floats, starts: Ints, best: Floats, path: Ints,
    logprobs: Floats, emitted: Floats,
) -> None:  # fmt: skip
    k, spans, flat = len(densities), chain.forward.spans, best[0]
    for sequence in range(len(logprobs)):
        begin, length = starts[sequence], starts[sequence + 1] - starts[sequence]
        for start in range(0, length, TILE):
            count = min(TILE, length - start)
            for j in range(k):
                line = densities[j, begin + start : begin + start + count]
                for r in range(count):
                    emitted[r, j] = line[r]
            for r in range(count):
                t = start + r
                if t == 0:
                    for j in range(k):
                        flat[j] = chain.log_initial[j] + emitted[0, j]
                    continue
                before = flat[(t - 1) * k :]
                for block in range(len(spans)):
                    at, score = block * SHORT, splat_short(-math.inf)
                    for i in range(spans[block, 0], spans[block, 1]):
                        score = maximum(score, load_short(log_matrix, i, at) + before[np.uintp(i)])
                    store(best, 0, t * k + at, score + load_short(emitted, r, at))
        state, top = 0, -math.inf
        for j in range(k):
            if flat[(length - 1) * k + j] > top:
                state, top = j, flat[(length - 1) * k + j]
        logprobs[sequence], path[begin + length - 1] = top, state
        # Finding each choice again, along one path, is cheaper than recording all of them.
        for t in range(length - 2, -1, -1):
            scores, later, top = flat[t * k :], state, -math.inf
            for edge in range(chain.first_edges[later], chain.first_edges[later + 1]):
                source = chain.sources[np.uintp(edge)]
                candidate = scores[np.uintp(source)] + chain.log_edges[np.uintp(edge)]
                state, top = (source, candidate) if candidate > top else (state, top)
            path[begin + t] = state


def viterbi(chain: Chain, densities: Floats, starts: Ints) -> tuple[Ints, Floats]:
    """A state for each row, and each sequence's log probability jointly with its path."""
    k, padded = chain.forward.matrix.shape
    best, emitted = np.empty((1, np.diff(starts).max(initial=0) * k + SHORT)), aligned(TILE, padded)
    emitted[:] = 0.0
    path, logprobs = np.empty(densities.shape[1], np.intp), np.empty(len(starts) - 1)
    _viterbi(chain, np.log(chain.forward.matrix), densities, starts, best, path, logprobs, emitted)
    return path, logprobs
