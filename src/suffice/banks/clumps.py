"""Whether a solution is so plainly right that no other start need be tried."""

import math

import numpy as np
from scipy.special import ndtr

from suffice.banks.partitions import MOST_SPHERED, sphered, standardized
from suffice.core.types import Floats

#: On average, a member's rows must be at least this sure to be its own.
_PURE = 0.97
#: Kurtosis less squared skewness is 3 for a normal, and this for two that are 3 sds apart.
_TWO_CLUMPS = 2.0
#: A few far rows move the cdf too little to be seen, but raise the kurtosis past this.
_PEAKED = 6.0
#: Hardly any normal sample's cdf strays by this over √n, once its mean and sd are fitted.
_KOLMOGOROV = 1.1
#: With fewer rows for each column, chance alignments rival true clusters.
_ROWS_PER_COLUMN = 5


def are_clumps(features: Floats, shares: Floats, weights: Floats) -> bool:
    """Whether each member has one clump of rows to itself, given members × rows of weights.

    To rearrange those, two clumps must share a member, which costs more than halving one can gain.
    """
    chances, d = shares / weights, features.shape[1]
    owned = chances > 0.5
    if (
        d > MOST_SPHERED
        or owned.sum(axis=1).min() < _ROWS_PER_COLUMN * (d + 1)
        or not ((shares * chances).sum(axis=1) > _PURE * shares.sum(axis=1)).all()
    ):
        return False
    points = standardized(features, weights)
    return all(_is_one_clump(points[own], weights[own]) for own in owned)


def _is_one_clump(points: Floats, weights: Floats) -> bool:
    """Whether the rows look normal along their length, and wherever they look least so."""
    n, weights = max(len(weights), weights.sum()), weights / weights.sum()
    z = sphered(points - weights @ points, weights)
    along = z.T
    if len(along) > 1:
        extremes = [*kurtosis_axes(z, weights)[[0, -1]], skew_vector(z, weights)]
        along = np.vstack([along[-1], extremes @ along])
    along = along / np.sqrt(along * along @ weights)[:, None]
    squares = along * along
    tilts, kurtoses = (squares * along @ weights) ** 2, squares * squares @ weights
    if not ((kurtoses - tilts > _TWO_CLUMPS) & (kurtoses < _PEAKED) & (tilts < 1)).all():
        return False
    return all(_cdf_gap(line, weights) < _KOLMOGOROV / math.sqrt(n) for line in along)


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
