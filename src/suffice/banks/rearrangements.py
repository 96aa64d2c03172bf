"""Starts that change a part of a solution, to reach optima that EM cannot climb to from it."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from suffice.banks.bank import Draw
from suffice.banks.leaf import UNMIXED
from suffice.banks.partitions import (
    MOST_SPHERED,
    bands,
    one_hot,
    sphered,
    standardized,
    with_labels,
)
from suffice.core.types import Floats
from suffice.data.rows import Rows


def rearranged(
    features: Floats, shares: Floats, rows: Rows, bounded: bool, rng: np.random.Generator
) -> Iterator[tuple[Floats, Draw]]:
    """New members × rows of weights from a solution's, each with how to start from it."""
    for option in _moves(features, shares, rng):
        yield with_labels(option / rows.weights, rows.labels) * rows.weights, Draw(0, rng)
    if bounded:
        # EM never moves a bound, since every row inside it keeps some weight. Ownership does.
        owned = one_hot(shares.argmax(axis=0), len(shares)) * rows.weights
        yield owned, Draw(UNMIXED, rng)
        yield (
            np.array([line * _body(features[:, 0], line > 0) for line in owned]),
            Draw(UNMIXED, rng),
        )


def _body(values: Floats, owned: Any) -> Any:
    """Which rows lie above the widest gap among the lowest tenth of those owned."""
    lowest = np.sort(values[owned])[: owned.sum() // 10]
    return owned if len(lowest) < 2 else values > lowest[np.diff(lowest).argmax()]


def _moves(features: Floats, shares: Floats, rng: np.random.Generator) -> Iterator[Floats]:
    """Weights in which a member that others could replace takes half of another's rows instead.

    This is how EM leaves an optimum with two members on one cluster and one member on two.
    """
    weights = shares.sum(axis=0)
    points = standardized(features, weights)
    others = np.maximum(1 - shares / (weights + 1e-300), 1e-4)
    needed = -np.log(others) @ weights
    for freed in needed.argsort()[:2]:
        rest = shares / others[freed]
        largest = (-rest.sum(axis=1)).argsort()
        for divided in largest[(largest != freed) & rest.any(axis=1)[largest]]:
            result, side = rest.copy(), _halves(points, rest[divided], rng)
            result[freed], result[divided] = rest[divided] * side, rest[divided] * ~side
            yield result


def _halves(points: Floats, weights: Floats, rng: np.random.Generator) -> Any:
    """Split a cluster along its length, where it looks least normal, or into core and rim."""
    weights = weights / weights.sum()
    z = sphered(points - weights @ points, weights)
    squares = np.einsum("md,md->m", z, z)
    how = rng.integers(4)
    if how == 0:
        return bands(squares, weights, 2)[0] > 0
    if how == 1 or z.shape[1] > MOST_SPHERED:
        return z[:, -1] > rng.normal(0, 0.5)
    if how == 2:
        return z @ np.linalg.eigh(z.T * (weights * squares) @ z)[1][:, 0] > 0
    skew = (weights * squares) @ z
    return z @ skew > rng.uniform(0, 1.5) * np.linalg.norm(skew)
