"""Starts that change a part of a solution, to reach optima that EM cannot climb to from it."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from suffice.banks.bank import Draw
from suffice.banks.partitions import (
    MOST_SPHERED,
    bands,
    sphered,
    squared_distances,
    standardized,
    with_labels,
)
from suffice.core.types import Floats
from suffice.data.rows import Rows
from suffice.data.sequence_rows import SequenceRows

_FEW = 1000


def rearranged(
    features: Floats,
    shares: Floats,
    rows: Rows,
    rng: np.random.Generator,
    fit: Floats | None = None,
) -> Iterator[tuple[Floats, Draw]]:
    """New members × rows of weights from a solution's, each with how to start from it.

    `fit` is each row's log-likelihood under the solution.
    """
    few = len(rows) <= _FEW and not isinstance(rows, SequenceRows)
    for style, option in enumerate(_moves(features, shares, fit, rng, few)):
        yield with_labels(option / rows.weights, rows.labels) * rows.weights, Draw(5 * style, rng)


def _moves(
    features: Floats, shares: Floats, fit: Floats | None, rng: np.random.Generator, few: bool
) -> Iterator[Floats]:
    """Weights in which a member that others could replace takes a crowded spot, or half of another.

    This is how EM leaves an optimum with two members on one cluster and one member on two.
    """
    weights = shares.sum(axis=0)
    points = standardized(features, weights)
    others = np.maximum(1 - shares / (weights + 1e-300), 1e-4)
    spare = (-np.log(others) @ weights).argsort()[:2]

    def to_spots(freed: int, count: int) -> Iterator[Floats]:
        for spot in [] if fit is None else _crowded(points, weights, fit, rng, count):
            result = shares / others[freed] * ~spot
            result[freed] = weights * spot
            yield result

    for freed in spare:
        rest = shares / others[freed]
        yield from to_spots(freed, 1)
        largest = (-rest.sum(axis=1)).argsort()
        for divided in largest[(largest != freed) & rest.any(axis=1)[largest]]:
            result, side = rest.copy(), _halves(points, rest[divided], rng)
            result[freed], result[divided] = rest[divided] * side, rest[divided] * ~side
            yield result
    # Among few rows a true cluster may have only a handful, and look no denser than chance ones.
    for freed in spare if few else ():
        yield from to_spots(freed, 4)


def _crowded(
    points: Floats, weights: Floats, fit: Floats, rng: np.random.Generator, count: int
) -> Iterator[Any]:
    """`count` small and larger neighbourhoods, where rows are denser than the model expects."""
    m, d = points.shape
    seeds = np.append(rng.permutation(m)[: 64 * count], fit.argsort()[:16])
    distances = squared_distances(points, points[seeds])
    for size in d + 4, max(3 * d + 8, m // 60):
        if size < m / 2:
            radii = np.partition(distances, size, axis=1)[:, size]
            inside = distances <= radii[:, None]
            excess = np.log(inside @ weights) - d / 2 * np.log(radii) - fit[seeds]
            excess[~np.isfinite(excess)] = -np.inf
            for _ in range(count):
                yield (spot := inside[excess.argmax()])
                excess[spot[seeds]] = -np.inf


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
