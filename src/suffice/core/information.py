"""From the curvature of a log-likelihood to the covariance of its estimates."""

from collections.abc import Callable, Collection, Sequence

import numpy as np

from suffice.core.model import Model
from suffice.core.statistics import Score
from suffice.core.types import Floats

#: Computes, when first needed, the covariance of the blanks in their order; NaN where it has none.
Covariance = Callable[[], Floats]


def invert(information: Floats) -> Floats:
    """The inverse of a positive definite matrix; NaN if rounding would decide the answer."""
    diagonal = information.diagonal()
    if np.isfinite(information).all() and (diagonal > 0).all():
        units = np.outer(diagonal**-0.5, diagonal**-0.5)
        values, vectors = np.linalg.eigh(information * units)
        if (values > 1e-13).all():
            return (vectors / values) @ vectors.T * units
    return np.full_like(information, np.nan)


def inverse_information(
    model: Model, score: Score, blanks: Sequence[str], held: Collection[str]
) -> Floats:
    """The covariance of scalar parameters, with those in `held` treated as known and set to NaN."""
    order = list(model._domains)
    names = [name for name in blanks if name not in held]
    index = [order.index(name) for name in names]
    return in_own_units(model, invert(-score.hessian[np.ix_(index, index)]), names, blanks)


def in_own_units(
    model: Model, covariance: Floats, names: Sequence[str], blanks: Sequence[str]
) -> Floats:
    """Convert a covariance of the unit-free coordinates `names`, and pad it to all `blanks`."""
    slopes = [model._slope(name) for name in names]
    places = [blanks.index(name) for name in names]
    result = np.full((len(blanks), len(blanks)), np.nan)
    result[np.ix_(places, places)] = covariance * np.outer(slopes, slopes)
    return result
