"""From the curvature of a log-likelihood to the covariance of its estimates."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from suffice.core.model import Model
from suffice.core.statistics import Score
from suffice.core.types import Floats, Mask

#: Computes, when first needed, the covariance of the blanks in their order; NaN where it has none.
Covariance = Callable[[], Floats]
#: Less information per row than this, in a unit-free coordinate, is none.
_FAINT = 1e-10
#: EM stops a little off a ridge, which leaves it about this much of the curvature across it.
_FLAT = 1e-5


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


@dataclass(frozen=True)
class Dispersion:
    """A covariance of unit-free coordinates, some directions of which the data may not inform."""

    #: It leaves those directions out.
    cov: Floats
    #: The directions, as columns.
    blind: Floats

    @classmethod
    def from_information(cls, information: Floats, n: float) -> Self:
        """Invert the information in `n` rows, as far as differences can have measured it."""
        size, diagonal = len(information), information.diagonal()
        seen = (diagonal > _FAINT * n) & np.isfinite(diagonal)
        seen &= np.isfinite(information[:, seen]).all(axis=1)
        axes = np.eye(size)[:, seen] * diagonal[seen] ** -0.5
        units = np.outer(*[diagonal[seen] ** -0.5] * 2)
        values, vectors = np.linalg.eigh(information[np.ix_(seen, seen)] * units)
        firm, vectors = values > _FLAT, axes @ vectors
        cov = (vectors[:, firm] / values[firm]) @ vectors[:, firm].T
        return cls(cov, np.hstack([np.eye(size)[:, ~seen], vectors[:, ~firm]]))

    def hides(self, gradients: Any) -> Mask:
        """Whether each quantity, given by its line of gradients, moves in a blind direction."""
        along = gradients @ np.linalg.qr(self.blind).Q
        return (along * along).sum(axis=1) > _FLAT * (gradients * gradients).sum(axis=1)

    def variances(self, gradients: Any) -> Floats:
        variances = np.maximum((gradients * (gradients @ self.cov)).sum(axis=1), 0.0)
        return np.where(self.hides(gradients), np.nan, variances)
