"""Random draws, shared among the threads."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from suffice.core.search import locate
from suffice.core.types import Floats, Ints
from suffice.data.reduce import reduce

#: A draw is cut into blocks of at least this many rows, and at most this many blocks.
DRAWS_PER_BLOCK, _MOST_BLOCKS = 32_768, 32


def choose(rng: np.random.Generator, weights: Floats, n: int) -> Ints:
    """`n` places, each drawn in proportion to its weight."""
    totals = weights.cumsum()
    return locate(totals[:-1] / totals[-1], rng.random(n), "right")


def in_blocks(
    draw: Callable[[np.random.Generator, slice], Any],
    rng: np.random.Generator,
    n: int,
    least: int = DRAWS_PER_BLOCK,
) -> Any:
    """`n` independent rows. Each block has a generator of its own, so threads change no draw."""
    count = min(n // (2 * least) * 2, _MOST_BLOCKS)
    if count == 0:
        return draw(rng, slice(0, n))
    spans = [slice(*ends) for ends in pairwise(n * cut // count for cut in range(count + 1))]
    none = draw(rng, slice(0, 0))
    result = np.empty((n, *none.shape[1:]), none.dtype)

    def fill(block: tuple[slice, Any]) -> int:
        span, seed = block
        result[span] = draw(np.random.Generator(np.random.SFC64(seed)), span)
        return 0

    reduce(fill, list(zip(spans, rng.integers(2**63, size=(count, 2)), strict=True)))
    return result


def open_uniforms(rng: np.random.Generator, n: int) -> Floats:
    """Never 0, whose quantile may be infinite."""
    return np.maximum(rng.random(n), 2.0**-54)
