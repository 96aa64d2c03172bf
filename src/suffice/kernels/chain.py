"""A Markov chain as the recursions see it, and the steps that they share.

Probabilities are held linearly, several states to a register, which is what makes a scaled recursion
fast. One that is too small for that is held as its logarithm, which is what makes a log-space
recursion right. The sign tells them apart, since such a logarithm is negative.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from suffice.core.types import Floats, Ints
from suffice.kernels.compiler import helper, inlined
from suffice.kernels.strips import LOG_TINY, SHORT, aligned, load_short, splat_short

#: Below this a probability is held as its logarithm.
TINY = math.exp(LOG_TINY)
#: A linear sum of at least this much has lost nothing that matters to the terms below `TINY`.
TRUSTED = math.sqrt(TINY)
#: Where every transition is this likely, no state depends on one that has fallen below `TINY`.
_WELL_CONNECTED = 1e-80


class Links(NamedTuple):
    """A matrix, padded to whole strips, and for each strip of columns the rows that are not 0."""

    matrix: Floats
    spans: Ints

    @classmethod
    def of(cls, matrix: Floats) -> "Links":
        k = len(matrix)
        padded = aligned(k, k + -k % SHORT)
        padded[:, :k], padded[:, k:] = matrix, 0.0
        used: Any = padded.reshape(k, -1, SHORT).any(axis=2)
        return cls(padded, np.stack([used.argmax(axis=0), k - used[::-1].argmax(axis=0)], axis=1))


class Chain(NamedTuple):
    log_initial: Floats
    forward: Links
    #: The edges into state j are those from `first_edges[j]` up to `first_edges[j + 1]`.
    first_edges: Ints
    sources: Ints
    log_edges: Floats
    #: Whether a state can need another that has fallen below `TINY`.
    fragile: bool

    @classmethod
    def of(cls, log_initial: Floats, transitions: Floats) -> "Chain":
        targets, sources = np.nonzero(transitions.T)
        first = targets.searchsorted(np.arange(len(transitions) + 1))
        logs, fragile = np.log(transitions[sources, targets]), transitions.min() < _WELL_CONNECTED
        return cls(
            np.array(log_initial), Links.of(transitions), first, sources.copy(), logs, bool(fragile)
        )


@inlined
def product(vector: Floats, links: Links, block: int) -> Any:
    """One strip of `vector @ links.matrix`. Its cost follows the band, not the whole matrix."""
    at, first, last = block * SHORT, links.spans[block, 0], links.spans[block, 1]
    even = odd = splat_short(0.0)
    for pair in range((last - first) >> 1):
        i = np.uintp(first + 2 * pair)
        even += load_short(links.matrix, i, at) * vector[i]
        odd += load_short(links.matrix, i + np.uintp(1), at) * vector[i + np.uintp(1)]
    if (last - first) & 1:
        even += load_short(links.matrix, last - 1, at) * vector[last - 1]
    return even + odd


@inlined
def logarithm(held: float) -> float:
    return math.log(held) if held > 0 else held if held < 0 else -math.inf


@helper
def log_arrival(held: Floats, chain: Chain, state: int) -> float:
    """The log probability of moving from the distribution `held` to `state`."""
    top, rest = -math.inf, 0.0
    for edge in range(chain.first_edges[state], chain.first_edges[state + 1]):
        term = logarithm(held[chain.sources[edge]]) + chain.log_edges[edge]
        if term > top:
            rest = (rest + 1) * math.exp(top - term) if top - term > -40 else 0.0
            top = term
        elif term - top > -40:
            rest += math.exp(term - top)
    return top + math.log(1 + rest) if rest else top


@inlined
def edge_share(held: Floats, chain: Chain, edge: int, arrival: float) -> float:
    """The part of `arrival`, from `log_arrival`, that came along one edge."""
    return math.exp(logarithm(held[chain.sources[edge]]) + chain.log_edges[edge] - arrival)
