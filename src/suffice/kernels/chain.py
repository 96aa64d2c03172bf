"""A Markov chain as the recursions see it, and the steps that they share.

Probabilities are held linearly, several states to a register, which makes a scaled recursion fast.
One that is too small for that is held as its logarithm, which is what makes a log-space recursion
right. The sign tells them apart, since such a logarithm is negative.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from suffice.core.types import Floats, Ints
from suffice.kernels.compiler import inlined
from suffice.kernels.strips import LOG_TINY, SHORT, aligned, lane, load_short, splat_short

#: Below this a probability is held as its logarithm.
TINY = math.exp(LOG_TINY)
#: A linear sum of at least this much has lost nothing that matters to the terms below `TINY`.
TRUSTED = 1e22 * TINY
#: Where every transition is this likely, no state depends on one that has fallen below `TINY`.
_WELL_CONNECTED = 1e-80
#: log(1 + exp(−x)) up to x = 40, as a polynomial on each eighth of a unit, by Chebyshev's nodes.
_PER_UNIT, _TERMS = 8, 8
_NODES = (1 + np.polynomial.chebyshev.chebpts1(_TERMS)) / 2
_HEIGHTS = np.logaddexp(0, -(_NODES[:, None] + np.arange(40 * _PER_UNIT)) / _PER_UNIT)
_SOFTPLUS = np.linalg.solve(np.vander(_NODES), _HEIGHTS).T.copy()


class Links(NamedTuple):
    """A matrix padded to whole strips, and for each strip of columns the strips of rows it needs.

    A matrix of one strip has a tuple instead, with its number of states. Its length is known at
    compile time, so the loops over strips vanish, and a step stays in registers.
    """

    matrix: Floats
    spans: Any

    @classmethod
    def of(cls, matrix: Floats) -> "Links":
        k, count = len(matrix), -(-len(matrix) // SHORT)
        padded = aligned(count * SHORT, count * SHORT)
        padded.fill(0.0)
        padded[:k, :k] = matrix
        if count == 1:
            return cls(padded, ((0, k),))
        used: Any = padded.reshape(count, SHORT, count, SHORT).any(axis=(1, 3))
        return cls(
            padded, np.stack([used.argmax(axis=0), count - used[::-1].argmax(axis=0)], axis=1)
        )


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
        targets, sources = transitions.T.nonzero()
        first = targets.searchsorted(np.arange(len(transitions) + 1))
        logs = np.log(transitions[sources, targets])
        fragile = bool(np.count_nonzero(transitions < _WELL_CONNECTED))
        return cls(
            np.array(log_initial), Links.of(transitions), first, sources.copy(), logs, fragile
        )


@inlined
def span(links: Links, block: int) -> range:
    """The first state of each strip that can lead to strip `block`: the band, not the whole."""
    if len(links.spans) == 1:
        return range(0, SHORT, SHORT)
    return range(links.spans[block][0] * SHORT, links.spans[block][1] * SHORT, SHORT)


@inlined
def is_padding(links: Links, i: int) -> bool:
    """Whether a short matrix ends before state i, so that the rest of its strip can be skipped."""
    return len(links.spans) == 1 and i > 0 and i >= links.spans[0][1]


@inlined
def entry(links: Links, lines: Floats, line: int, latest: Any, i: int) -> float:
    """`lines[line, i]`. `latest` is the strip last stored there, which is all of a short line."""
    return lane(latest, i) if len(links.spans) == 1 else lines[np.uintp(line), np.uintp(i)]


@inlined
def product(lines: Floats, line: int, latest: Any, links: Links, block: int) -> Any:
    """One strip of `lines[line] @ links.matrix`."""
    at, matrix = block * SHORT, links.matrix
    a = b = c = d = splat_short(-0.0)
    for first in span(links, block):
        for quarter in range(SHORT // 4):
            i = first + 4 * quarter
            if is_padding(links, i):
                break
            a += load_short(matrix, i, at) * entry(links, lines, line, latest, i)
            b += load_short(matrix, i + 1, at) * entry(links, lines, line, latest, i + 1)
            c += load_short(matrix, i + 2, at) * entry(links, lines, line, latest, i + 2)
            d += load_short(matrix, i + 3, at) * entry(links, lines, line, latest, i + 3)
    return (a + b) + (c + d)


@inlined
def logarithm(held: float) -> float:
    return math.log(held) if held > 0 else held if held < 0 else -math.inf


@inlined
def _log_sum(a: float, b: float) -> float:
    """log(eᵃ + eᵇ) to 1e-15, by a table: calls and branches would take several times as long."""
    gap = abs(a - b) * _PER_UNIT
    gap = gap if gap < len(_SOFTPLUS) - 1 else len(_SOFTPLUS) - 1.0
    row = np.uintp(gap)
    result, within = _SOFTPLUS[row, 0], gap - row
    for power in range(1, _TERMS):
        result = result * within + _SOFTPLUS[row, power]
    return (a if a > b else b) + result


@inlined
def log_arrival(held: Floats, chain: Chain, state: int) -> float:
    """The log probability of moving from the distribution `held` to `state`."""
    first, result = np.uintp(chain.first_edges[state]), -math.inf
    for edge in range(first, np.uintp(chain.first_edges[state + 1])):
        term = logarithm(held[np.uintp(chain.sources[edge])]) + chain.log_edges[edge]
        result = term if edge == first else _log_sum(result, term)
    return result


@inlined
def edge_share(held: Floats, chain: Chain, edge: int, arrival: float) -> float:
    """The part of `arrival`, from `log_arrival`, that came along one edge."""
    return math.exp(logarithm(held[chain.sources[edge]]) + chain.log_edges[edge] - arrival)
