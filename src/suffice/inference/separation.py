"""How far classes are apart: Fisher's directions, and the features that add most."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from suffice.core.domains import normalized
from suffice.core.errors import DataError, ModelError
from suffice.core.statistics import Scatters
from suffice.core.types import Floats, Ints
from suffice.families.multivariate_normal import MultivariateNormal
from suffice.inference.class_moments import total
from suffice.inference.discriminants import FLOOR, Discriminant, yardsticks
from suffice.inference.labelled import Labelled
from suffice.inference.tuning import folds
from suffice.models.mixture import Mixture
from suffice.models.projection import Projection


def check_classes(count: int) -> None:
    if count < 2:
        raise DataError("All rows are of 1 class, but at least two classes are needed.")


def fisher_directions(
    stats: Scatters, count: int | None, columns: Any
) -> tuple[Projection, Floats]:
    """The projection with unit pooled variances, and each direction's share of the separation."""
    k, d = stats.means.shape
    check_classes(k)
    most = min(k - 1, d)
    if not (count is None or (isinstance(count, int | np.integer) and 1 <= count <= most)):
        raise ModelError(
            f"With {k} classes and {d} columns there are 1 to {most} directions, not {count!r}."
        )
    cov = Discriminant(1.0, unbiased=bool(stats.n > k and stats.counts.min() >= 1)).covariances(
        stats, None
    )[0][0]
    mean, sds = total(stats)[0], np.sqrt(cov.diagonal())
    root = np.linalg.cholesky(cov / sds / sds[:, None])
    whitened = np.linalg.solve(root, ((stats.means - mean) / sds).T) * np.sqrt(stats.counts)
    axes, lengths, spread = np.linalg.svd(whitened, full_matrices=False)
    # A direction points toward the class that lies farthest along it; with two, toward the second.
    farthest = np.full(len(spread), 1) if k == 2 else abs(spread).round(9).argmax(axis=1)
    signs = np.where(spread[np.arange(len(spread)), farthest] < 0, -1.0, 1.0)
    matrix = (np.linalg.solve(root.T, axes * signs).T / sds)[: count or most]
    normals = [MultivariateNormal(own, cov) for own in stats.means]
    density = Mixture(normals, weights=normalized(stats.counts), shared="cov")
    shares = lengths**2 / ((lengths**2).sum() or 1.0)
    return Projection(mean, matrix, density, columns=columns), shares[: len(matrix)]


@dataclass
class Selection:
    """Features in the order chosen, for as long as one adds something new."""

    order: Ints
    #: The separation, trace(W⁻¹B), of each feature alone and of the first 1, 2… chosen.
    alone: Floats
    together: Floats
    #: The chosen features' pooled covariance as a Cholesky factor, and the class means
    #: whitened by it.
    root: Floats
    centres: Floats


def select_forward(stats: Scatters, most: int) -> Selection:
    """Pivoted Cholesky, in which each pivot is the feature that adds most to those before it."""
    variances = yardsticks(stats)[0]
    cov = stats.scatters.sum(axis=0) / stats.n
    left, offsets = cov.diagonal() + FLOOR**2 * variances, stats.means - total(stats)[0]
    shares, factor, centres = (
        normalized(stats.counts),
        np.zeros((most, len(cov))),
        np.zeros((most, len(offsets))),
    )
    # What is left of a column must stand clear of the rounding in what was taken from it.
    least, order = 1e-8 * cov.diagonal(), []  # type: ignore[var-annotated]
    alone = shares @ offsets**2 / left
    for step in range(most):
        open_ = left > least
        open_[order] = False
        if not open_.any():
            break
        gains = np.where(open_, shares @ offsets**2 / np.where(open_, left, 1.0), -1.0)
        best = int((gains >= gains.max() * (1 - 1e-9)).argmax())
        pivot = np.sqrt(left[best])
        factor[step] = (cov[best] - factor[:step, best] @ factor[:step]) / pivot
        factor[step, best], centres[step] = pivot, offsets[:, best] / pivot
        offsets, left = offsets - np.outer(centres[step], factor[step]), left - factor[step] ** 2
        order.append(best)
    centres = centres[: len(order)]
    root = np.tril(factor[: len(order), order].T)
    return Selection(np.array(order, np.intp), alone, (centres**2 @ shares).cumsum(), root, centres)


def error_curve(stats: Scatters, kept: Labelled, most: int) -> Floats:
    """LDA's held-out error with the first 1, 2… features, which each fold chooses for itself."""
    from scipy.linalg import solve_triangular

    curves, weight = [], 0.0
    for rest, held in folds(stats, kept):
        chosen = select_forward(rest, most)
        z = solve_triangular(
            chosen.root, (held.values - total(rest)[0])[:, chosen.order].T, lower=True
        )
        with np.errstate(divide="ignore"):
            scores, curve = np.log(rest.counts)[:, None], []
        for along, centres in zip(z, chosen.centres[:, :, None], strict=True):
            scores = scores + centres * (along - centres / 2)
            curve.append((scores.argmax(axis=0) != held.labels) @ held.weights)
        curves.append(curve)
        weight += held.n
    length = min(map(len, curves), default=0)
    return np.sum([curve[:length] for curve in curves], axis=0) / weight if length else np.zeros(0)
