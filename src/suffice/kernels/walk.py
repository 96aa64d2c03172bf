"""Draws from a Markov chain."""

import numpy as np

from suffice.core.types import Floats, Ints
from suffice.kernels.compiler import kernel


@kernel
def _walk(cumulative: Floats, starts: Ints, uniforms: Floats, path: Ints) -> None:
    for sequence in range(len(starts) - 1):
        state = len(cumulative) - 1
        for t in range(starts[sequence], starts[sequence + 1]):
            line, state = cumulative[state], 0
            while line[state] <= uniforms[t]:
                state += 1
            path[t] = state


def walk(initial: Floats, transitions: Floats, starts: Ints, rng: np.random.Generator) -> Ints:
    cumulative = np.vstack([transitions, initial]).cumsum(axis=1)
    path = np.empty(starts[-1], np.intp)
    _walk(cumulative / cumulative[:, -1:], starts, rng.random(len(path)), path)
    return path
