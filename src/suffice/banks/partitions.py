"""Varied ways to split rows among k members, none of which depends on units."""

from typing import Any

import numpy as np

from suffice.banks.bank import Draw
from suffice.core.types import Floats, Ints

#: Beyond this many columns, sphering costs more than it helps.
MOST_SPHERED = 100


def partition(features: Floats, weights: Floats, k: int, draw: Draw, labels: Ints | None) -> Floats:
    """Members × rows of starting weights. A row may be left out of all."""
    if k == 1:
        return weights[None]
    transform, split = _STYLES[draw.style % len(_STYLES)]
    points = transform(standardized(features, weights), weights)
    shares = draw.rng.permutation(split(points, weights / weights.sum(), k, draw.rng))
    return with_labels(shares, labels) * weights


def with_labels(shares: Floats, labels: Ints | None) -> Floats:
    """Reorder the members to agree with the known labels, and impose those."""
    if labels is None:
        return shares
    from scipy.optimize import linear_sum_assignment

    known = one_hot(labels, len(shares))
    _, order = linear_sum_assignment(known @ shares.T, maximize=True)
    return np.where(labels >= 0, known, shares[order])


def standardized(features: Floats, weights: Floats) -> Floats:
    """Columns of mean 0 and variance 1, with 0 in the gaps."""
    seen = np.isfinite(features)
    counts = weights @ seen + 1e-300
    means = weights @ np.where(seen, features, 0.0) / counts
    centred = np.where(seen, features - means, 0.0)
    sds = np.sqrt(weights @ centred**2 / counts)
    return centred / np.where(sds > 1e-14 * abs(means), sds, np.inf)


def _unchanged(points: Floats, weights: Floats) -> Floats:
    return points


def sphered(points: Floats, weights: Floats) -> Floats:
    """Uncorrelated columns, in which thin clusters that lie side by side come apart."""
    if points.shape[1] > MOST_SPHERED:
        return points
    variances, axes = np.linalg.eigh(points.T * (weights / weights.sum()) @ points)
    return points @ (axes / np.sqrt(np.maximum(variances, 1e-12 * variances[-1] + 1e-300)))


def _ranked(points: Floats, weights: Floats) -> Floats:
    """Ranks, which skew and outliers do not upset."""
    columns = [np.sort(column).searchsorted(column) for column in points.T]
    return standardized(np.array(columns, dtype=float).T, weights)


def one_hot(index: Any, k: int) -> Floats:
    return (index == np.arange(k)[:, None]).astype(float)


def _remoteness(points: Floats, centres: Floats) -> Floats:
    """Centres × points of squared distances, less each point's own squared length."""
    result = (-2 * centres) @ points.T
    result += np.vecdot(centres, centres)[:, None]
    return result


def squared_distances(points: Floats, centres: Floats) -> Floats:
    result = _remoteness(points, centres)
    result += np.einsum("md,md->m", points, points)
    return np.maximum(result, 0, out=result)


def _pick(chances: Floats, count: int, rng: np.random.Generator) -> Any:
    cumulative = chances.cumsum()
    return cumulative.searchsorted(rng.random(count) * cumulative[-1])


def _spread_seeds(
    points: Floats, weights: Floats, k: int, rng: np.random.Generator, tries: int
) -> Floats:
    """Distances from k rows that lie far apart (k-means++, with the best of `tries` for each)."""
    distances = [squared_distances(points, points[_pick(weights, 1, rng)])[0]]
    nearest = distances[0]
    for _ in range(k - 1):
        options = squared_distances(points, points[_pick(weights * (nearest + 1e-300), tries, rng)])
        distances.append(options[(np.minimum(options, nearest) @ weights).argmin()])
        nearest = np.minimum(nearest, distances[-1])
    return np.array(distances)


def _k_means(points: Floats, weights: Floats, k: int, rng: np.random.Generator) -> Floats:
    shares = one_hot(_spread_seeds(points, weights, k, rng, 3).argmin(axis=0), k)
    for _ in range(3):
        weighted = shares * weights
        centres = weighted @ points / (weighted.sum(axis=1, keepdims=True) + 1e-300)
        shares = one_hot(_remoteness(points, centres).argmin(axis=0), k)
    return shares


def _nearest_seed(points: Floats, weights: Floats, k: int, rng: np.random.Generator) -> Floats:
    return one_hot(_remoteness(points, points[_pick(weights, k, rng)]).argmin(axis=0), k)


def _neighbourhoods(points: Floats, weights: Floats, k: int, rng: np.random.Generator) -> Floats:
    """Only the rows near each seed, whose shape EM then follows along a long cluster."""
    distances = _spread_seeds(points, weights, k, rng, 1)
    size = max(int(len(points) / k * rng.uniform(0.1, 0.4)), points.shape[1] + 2)
    size = min(size, len(points) - 1)
    return (distances <= np.partition(distances, size, axis=1)[:, size, None]).astype(float)


def bands(values: Floats, weights: Floats, k: int) -> Floats:
    """Equal shares of the weight, in the order of `values`."""
    order, index = values.argsort(kind="stable"), np.empty(len(values), np.intp)
    index[order] = (weights[order].cumsum() - weights[order] / 2) * k
    return one_hot(index, k)


def _slices(points: Floats, weights: Floats, k: int, rng: np.random.Generator) -> Floats:
    return bands(points @ rng.normal(size=points.shape[1]), weights, k)


def _shells(points: Floats, weights: Floats, k: int, rng: np.random.Generator) -> Floats:
    """For members that differ in spread rather than in place."""
    return bands(squared_distances(points, np.median(points, axis=0)[None])[0], weights, k)


def _shuffled(points: Floats, weights: Floats, k: int, rng: np.random.Generator) -> Floats:
    return rng.dirichlet(np.full(k, 0.3), len(points)).T


_STYLES = (
    (_unchanged, _k_means),
    (sphered, _k_means),
    (sphered, _neighbourhoods),
    (_ranked, _k_means),
    (_unchanged, _neighbourhoods),
    (sphered, _slices),
    (sphered, _shells),
    (_unchanged, _nearest_seed),
    (sphered, _neighbourhoods),
    (_unchanged, _shuffled),
    (sphered, _nearest_seed),
)
