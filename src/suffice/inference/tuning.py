"""Cross-validation from statistics: a fold's training moments are the whole less its own."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.special import softmax

from suffice.core.errors import DataError
from suffice.core.statistics import Scatters
from suffice.core.types import Floats, Ints
from suffice.data.rows import Rows
from suffice.families.multivariate_normal import MultivariateNormal
from suffice.inference.class_moments import moments_of, padded, total
from suffice.inference.discriminants import FLOOR, Discriminant, yardsticks
from suffice.inference.labelled import Labelled

_FOLDS = 5
#: Only each class's first rows are ever held out. They suffice, and a stream need keep no more.
KEPT_PER_CLASS = 1000
#: The rule under which gaps are integrated out before any is chosen.
_MILD = Discriminant(0.3, 0.1)
ALPHAS = 1.0, 0.75, 0.5, 0.25, 0.1, 0.03, 0.01, 0.0
BETAS = 1.0, 0.8, 0.6, 0.4, 0.25, 0.15, 0.07, 0.03, 0.01, 1e-3, 0.0


def first_rows(labelled: Labelled) -> Labelled:
    return labelled.first(KEPT_PER_CLASS)


def folds(stats: Scatters, kept: Labelled) -> Iterator[tuple[Scatters, Rows]]:
    """Training moments, and held-out rows with their labels, in which gaps are filled."""
    fold, k = _dealt(stats, kept), len(stats.counts)
    for held in (fold == number for number in np.unique(fold)):
        rows = Rows(kept.rows.values[held], kept.weights[held], labels=kept.index[held])
        if not kept.rows.gaps:
            rest = stats.without(moments_of(rows, k))
        else:
            # Filled cells would carry the held-out rows' classes into the training moments.
            training = kept.subset(~held)
            if len(training.classes) < 2:
                continue
            try:
                own = _MILD.moments(training)
            except DataError:  # The fold held the only cell that a class has in some column.
                continue
            rest = padded(own, training.classes, kept.classes)
            mean, between = total(rest)
            cov = (own.scatters.sum(axis=0) + between) / own.n + np.diag(0.01 * yardsticks(own)[0])
            filled = MultivariateNormal(mean, cov).impute(rows.values).values
            rows = Rows(filled, rows.weights, labels=rows.labels)
        if np.count_nonzero(rest.counts) > 1:
            yield rest, rows


def _dealt(stats: Scatters, kept: Labelled) -> Ints:
    """Each row's fold, by its distance from the mean, so no seed, unit, sign or order matters.

    Equal rows share a fold. A fixed projection parts other rows at one distance.
    """
    z = np.nan_to_num((kept.rows.values - total(stats)[0]) / np.sqrt(yardsticks(stats)[0]))
    distances = np.einsum("md,md->m", z, z).astype(np.float32)
    keys = np.einsum("md,d->m", z, np.sin(np.arange(1.0, z.shape[1] + 1) ** 2))
    order = np.lexsort([keys, distances, kept.index])
    fold = np.empty(len(keys), np.intp)
    fold[order] = np.append(0, np.diff(keys[order]) != 0).cumsum() % _FOLDS
    return fold


def tuned(
    rule: Discriminant,
    alphas: tuple[float, ...],
    betas: tuple[float, ...],
    stats: Scatters,
    kept: Labelled,
) -> Discriminant:
    """The shrinkage with the least held-out Brier score. Ties go to the most."""
    losses, floors = np.zeros((len(alphas), len(betas))), np.diag(FLOOR * yardsticks(stats)[0])
    for rest, held in folds(stats, kept) if losses.size > 1 else ():
        truth = held.labels == np.arange(len(rest.counts))[:, None]
        for a, alpha in enumerate(alphas):
            covs = Discriminant(alpha)._shrunk(rest, None) + floors
            joint = _log_densities(covs, rest.means, held.values, np.array(betas), rule.target)
            with np.errstate(divide="ignore"):
                joint += np.log(rest.counts)[:, None]
            losses[a] += ((softmax(joint, axis=1) - truth) ** 2).sum(axis=1) @ held.weights
    a, b = np.argwhere(losses <= losses.min() + 1e-9 * kept.weights.sum())[0]
    return replace(rule, alpha=alphas[a], beta=betas[b])


def _log_densities(covs: Floats, means: Floats, x: Floats, betas: Floats, target: str) -> Floats:
    """Betas × classes × rows. On the target's scale, shrinking only moves the eigenvalues."""
    result = np.empty((len(betas), len(means), len(x)))
    for j, mean in enumerate(means):
        if j < len(covs):
            variances = abs(covs[j].diagonal())
            sds = np.sqrt(
                variances if target == "diag" else np.full_like(variances, variances.mean())
            )
            values, vectors = np.linalg.eigh(covs[j] / sds / sds[:, None])
            shrunk = np.outer(1 - betas, np.maximum(values, 1e-12)) + betas[:, None]
            peaks = -np.log(sds).sum() - np.log(shrunk).sum(axis=1, keepdims=True) / 2
        result[:, j] = peaks - (1 / shrunk) @ (((x - mean) / sds @ vectors) ** 2).T / 2
    return result


def tuned_rda(labelled: Labelled) -> Discriminant:
    return fitted_rda(Discriminant(), ALPHAS, BETAS, labelled)[0]


def fitted_rda(
    rule: Discriminant, alphas: tuple[float, ...], betas: tuple[float, ...], labelled: Labelled
) -> tuple[Discriminant, Scatters]:
    """The tuned rule, and the moments that it was tuned on."""
    stats = _MILD.moments(labelled)
    return tuned(rule, alphas, betas, stats, first_rows(labelled)), stats
