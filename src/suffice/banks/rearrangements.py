"""Starts that change a part of a solution, to reach optima that EM cannot climb to from it."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from suffice.banks.bank import Draw
from suffice.banks.clumps import about_centre, kurtosis_axes, skew_vector
from suffice.banks.partitions import (
    MOST_SPHERED,
    bands,
    squared_distances,
    standardized,
    with_labels,
)
from suffice.core.types import Floats
from suffice.data.rows import Rows


def rearranged(
    features: Floats,
    shares: Floats,
    rows: Rows,
    rng: np.random.Generator,
    fit: Floats,
) -> Iterator[tuple[Floats, Draw]]:
    """New members × rows of weights from a solution's, each with how to start from it.

    `fit` is each row's log-likelihood under the solution.
    """
    for style, option in enumerate(_Solution(features, shares, fit, rng).moves()):
        yield _labelled(option, rows), Draw(5 * style, rng)


def tightened(
    features: Floats, shares: Floats, rows: Rows, rng: np.random.Generator, fit: Floats
) -> Iterator[tuple[Floats, Draw]]:
    """As `rearranged`, in search of a cluster of only a handful of rows."""
    for option in _Solution(features, shares, fit, rng).tight_moves():
        yield _labelled(option, rows), Draw(0, rng, tight=True)


def _labelled(shares: Floats, rows: Rows) -> Floats:
    return with_labels(shares / rows.weights, rows.labels) * rows.weights


class _Solution:
    def __init__(
        self, features: Floats, shares: Floats, fit: Floats, rng: np.random.Generator
    ) -> None:
        self.shares, self.fit, self.rng, self.weights = shares, fit, rng, shares.sum(axis=0)
        self.points = standardized(features, self.weights)
        self.others = np.maximum(1 - shares / (self.weights + 1e-300), 1e-4)
        #: The members that the others could most easily replace.
        self.spare = (-np.log(self.others) @ self.weights).argsort()[:2]

    def moves(self) -> Iterator[Floats]:
        """Weights in which a spare member takes a crowded spot, or half of another.

        This is how EM leaves an optimum with two members on one cluster and one member on two.
        """
        for freed in self.spare:
            rest = self.shares / self.others[freed]
            yield from (self._confined(freed, spot) for spot in self._spots(1))
            largest = (-rest.sum(axis=1)).argsort()
            for divided in largest[(largest != freed) & rest.any(axis=1)[largest]]:
                result, side = rest.copy(), _halves(self.points, rest[divided], self.rng)
                result[freed], result[divided] = rest[divided] * side, rest[divided] * ~side
                yield result

    def tight_moves(self) -> Iterator[Floats]:
        """Weights in which a small member sheds its outer rows, or a spare one takes a spot."""
        owned = self.others < 0.5
        for member in owned.sum(axis=1).argsort()[:2]:
            own = self.points[owned[member]]
            if (least := own.shape[1] + 2) < len(own) < 10 * least:
                distances = squared_distances(self.points, np.median(own, axis=0)[None])[0]
                for size in {len(own) - 1, max(2 * len(own) // 3, least)}:
                    yield self._confined(member, distances <= np.sort(distances)[size - 1])
        for spot in self._spots(4):
            yield self._confined(self.spare[int(self.rng.random() < 0.3) % len(self.spare)], spot)

    def _spots(self, count: int) -> Iterator[Any]:
        return _crowded(self.points, self.weights, self.fit, self.rng, count)

    def _confined(self, member: int, spot: Any) -> Floats:
        result = self.shares / self.others[member] * ~spot
        result[member] = self.weights * spot
        return result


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
    z, weights = about_centre(points, weights)
    how = rng.integers(4)
    if how == 0:
        return bands(np.einsum("md,md->m", z, z), weights, 2)[0] > 0
    if how == 1 or z.shape[1] > MOST_SPHERED:
        return z[:, -1] > rng.normal(0, 0.5)
    if how == 2:
        return z @ kurtosis_axes(z, weights)[0] > 0
    skew = skew_vector(z, weights)
    return z @ skew > rng.uniform(0, 1.5) * np.linalg.norm(skew)
