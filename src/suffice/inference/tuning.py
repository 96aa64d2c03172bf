"""Cross-validation from statistics: a fold's training moments are the whole less its own."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.special import softmax

from suffice.core.statistics import Scatters
from suffice.core.types import Floats
from suffice.data.rows import Rows
from suffice.families.multivariate_normal import MultivariateNormal
from suffice.inference.class_moments import moments_of, total
from suffice.inference.classification import Labelled
from suffice.inference.discriminants import FLOOR, Discriminant, yardsticks
from suffice.models.classifier import Classifier

_FOLDS = 5
#: Only each class's first rows are ever held out. They suffice, and a stream need keep no more.
KEPT_PER_CLASS = 1000
ALPHAS = 1.0, 0.75, 0.5, 0.25, 0.1, 0.03, 0.01, 0.0
BETAS = 1.0, 0.8, 0.6, 0.4, 0.25, 0.15, 0.07, 0.03, 0.01, 1e-3, 0.0


def first_rows(labelled: Labelled) -> Labelled:
    order = labelled.index.astype(np.min_scalar_type(len(labelled.classes))).argsort(kind="stable")
    ranks = np.arange(len(order)) - labelled.index[order].searchsorted(labelled.index[order])
    return labelled.subset(np.sort(order[ranks < KEPT_PER_CLASS]))


def folds(stats: Scatters, kept: Labelled) -> Iterator[tuple[Scatters, Rows]]:
    """Training moments, and held-out rows with their labels, in which gaps are filled.

    Rows are dealt out in the order of a fixed projection, so no seed, unit or row order matters,
    and equal rows share a fold.
    """
    variances, k = yardsticks(stats)[0], len(stats.counts)
    own = blind = kept.rows.values
    if kept.rows.gaps:
        mean, between = total(stats)
        within = stats.scatters.sum(axis=0) / stats.n + np.diag(0.01 * variances)
        # A held-out row must be filled without its class; its share of the moments is
        # filled with it.
        blind, own = (
            MultivariateNormal(mean, within + between / stats.n).impute(own).values,
            own.copy(),
        )
        for j in range(k):
            own[kept.index == j] = (
                MultivariateNormal(stats.means[j], within).impute(own[kept.index == j]).values
            )
    direction = np.sin(np.arange(1.0, len(variances) + 1) ** 2) / np.sqrt(variances)
    keys = np.einsum("md,d->m", own - stats.means[0], direction)
    order = np.lexsort([keys, kept.index])
    fold = np.empty(len(keys), np.intp)
    fold[order] = np.append(0, np.diff(keys[order]) != 0).cumsum() % _FOLDS
    for held in (fold == number for number in np.unique(fold)):
        weights, labels = kept.weights[held], kept.index[held]
        rest = stats.without(moments_of(Rows(own[held], weights, labels=labels), k))
        if np.count_nonzero(rest.counts) > 1:
            yield rest, Rows(blind[held], weights, labels=labels)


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


def train_rda(labelled: Labelled) -> Classifier:
    return fitted_rda(Discriminant(), ALPHAS, BETAS, labelled)[0].train(labelled)


def fitted_rda(
    rule: Discriminant, alphas: tuple[float, ...], betas: tuple[float, ...], labelled: Labelled
) -> tuple[Discriminant, Scatters]:
    """The tuned rule, and the moments that it was tuned on."""
    stats = Discriminant(0.3, 0.1).moments(labelled)
    return tuned(rule, alphas, betas, stats, first_rows(labelled)), stats
