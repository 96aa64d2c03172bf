"""Whether a solution is so plainly right that no other start need be tried."""

import numpy as np

from suffice.banks.partitions import MOST_SPHERED, sphered, standardized
from suffice.core.types import Floats

#: On average, a member's rows must be at least this sure to be its own.
_PURE = 0.97
#: Kurtosis less squared skewness is 3 for a normal, and this for two that are 3 sds apart.
_ONE_CLUMP = 2.0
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
    weights = weights / weights.sum()
    z = sphered(points - weights @ points, weights)
    along = np.array([flattest_direction(z, weights), skew_vector(z, weights)]) @ z.T
    squares = along * along
    variances = squares @ weights
    tilts = ((squares * along) @ weights) ** 2 / variances**3
    kurtoses = (squares * squares) @ weights / variances**2
    # A few far rows raise the kurtosis too, so the skew has a bound of its own.
    return bool(((kurtoses - tilts > _ONE_CLUMP) & (tilts < 1)).all())


def flattest_direction(z: Floats, weights: Floats) -> Floats:
    """Where sphered rows have the least kurtosis, as two clumps of like size do."""
    return np.linalg.eigh(z.T * (weights * np.einsum("md,md->m", z, z)) @ z)[1][:, 0]


def skew_vector(z: Floats, weights: Floats) -> Floats:
    """It points from sphered rows toward a smaller clump among them."""
    return (weights * np.einsum("md,md->m", z, z)) @ z
