"""Forward-backward on one long sequence, whose halves run on two threads.

Each step waits for the one before, so a recursion cannot be sped up; but the second half can be
filtered from the end, through the transposed matrix, while the first is filtered from the start.
"""

from typing import Any

import numpy as np

from suffice.core.types import Floats
from suffice.data.reduce import reduce
from suffice.kernels.chain import Chain
from suffice.kernels.forward import forward
from suffice.kernels.smoothing import smooth

#: A shorter sequence is done before a second thread would wake.
LONG = 20_000


def from_both_ends(
    chain: Chain, transitions: Floats, densities: Floats, weights: Floats
) -> tuple[Floats, Floats]:
    """Overwrite `densities` with posteriors; return the log-likelihood and the expected moves."""
    k, middle = len(densities), densities.shape[1] // 2
    chains = chain, Chain.of(np.zeros(k), transitions.T)
    halves = densities[:, :middle], densities[:, : middle - 1 : -1]

    def inward(side: int) -> list[Any]:
        own = np.array(halves[side], order="C")
        passed = forward(chains[side], own, np.array([0, own.shape[1]]), keep=True)
        last = passed.alphas[0, own.size - k : own.size]
        logs = np.where(last < 0, last, np.log(abs(last)))
        return [(own, passed, last, logs - np.logaddexp.reduce(logs))]

    sides = reduce(inward, range(2))
    (_, early, _, before), (_, late, _, after) = sides
    joint = before[:, None] + np.log(transitions) + after
    meeting = np.logaddexp.reduce(joint, axis=None)
    if not meeting > -np.inf or not (early.logliks + late.logliks)[0] > -np.inf:
        densities[:] = 0.0
        return np.array([-np.inf]), np.zeros((k, k))
    crossing = np.exp(joint - meeting)

    def outward(side: int) -> Floats:
        own, passed, last, _ = sides[side]
        last[:] = crossing.sum(axis=1 - side)
        starts = np.array([0, own.shape[1]])
        pairs = smooth(chains[side], chains[1 - side].forward, passed.alphas, starts, weights, own)
        halves[side][:] = own
        return pairs.T if side else pairs

    return early.logliks + late.logliks + meeting, reduce(outward, range(2)) + crossing * weights[0]
