"""Whether each member's rows look like one clump, so that splitting it would gain little."""

import math

import numpy as np
from scipy.special import ndtr

from suffice.banks.partitions import MOST_SPHERED, sphered, standardized
from suffice.core.types import Floats

#: Hardly any normal sample's cdf strays by this over √n, once its mean and sd are fitted.
_KOLMOGOROV = 1.25
#: A few far rows move the cdf too little to be seen, but raise Mardia's kurtosis by this many sds.
_PEAKED = 4.0
#: With fewer rows for each column, chance alignments rival true clusters.
_ROWS_PER_COLUMN = 3


def are_clumps(features: Floats, shares: Floats, weights: Floats) -> bool:
    """Given members × rows of weights."""
    d, owned = features.shape[1], shares > 1e-3 * weights
    if d > MOST_SPHERED or (shares / weights).sum(axis=1).min() <= _ROWS_PER_COLUMN * (d + 1):
        return False
    points = standardized(features, weights)
    return all(
        _is_one_clump(points[own], line[own]) for line, own in zip(shares, owned, strict=True)
    )


def _is_one_clump(points: Floats, weights: Floats) -> bool:
    """Whether the rows look normal in their tails, along their length, and where least so."""
    d, n = points.shape[1], weights.sum() / min(weights.max(), 1.0)
    z, weights = about_centre(points, weights)
    excess = np.einsum("md,md->m", z, z) ** 2 @ weights - d * (d + 2)
    if not excess < _PEAKED * math.sqrt(8 * d * (d + 2) / n):
        return False
    along = z.T
    if d > 1:
        extremes = [*kurtosis_axes(z, weights)[[0, -1]], skew_vector(z, weights)]
        along = np.vstack([along[-1], extremes @ along])
    along = along / np.sqrt(along * along @ weights)[:, None]
    return all(_cdf_gap(line, weights) < _KOLMOGOROV / math.sqrt(n) for line in along)


def about_centre(points: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """A cluster's rows centred and sphered, and their weights as shares."""
    weights = weights / weights.sum()
    return sphered(points - weights @ points, weights), weights


def _cdf_gap(values: Floats, weights: Floats) -> float:
    """How far the normal cdf ever lies outside the step that the values' own takes."""
    order = values.argsort()
    values, heights = values[order], np.append(0, weights[order].cumsum())
    below, above = (heights[values.searchsorted(values, side)] for side in ("left", "right"))
    normal = ndtr(values)
    return np.maximum(below - normal, normal - above).max()


def kurtosis_axes(z: Floats, weights: Floats) -> Floats:
    """Directions in sphered rows, from the flattest, where two like clumps would lie apart."""
    return np.linalg.eigh(z.T * (weights * np.einsum("md,md->m", z, z)) @ z)[1].T


def skew_vector(z: Floats, weights: Floats) -> Floats:
    """It points from sphered rows toward a smaller clump among them."""
    return (weights * np.einsum("md,md->m", z, z)) @ z
