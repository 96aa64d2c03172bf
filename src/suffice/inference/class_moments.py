"""The per-class moments behind LDA, QDA, RDA, Fisher's directions and feature selection."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from suffice.banks.bank import Context
from suffice.banks.gaussian import GaussianBank
from suffice.banks.spread import Spread
from suffice.core.errors import ConvergenceWarning, DataError
from suffice.core.statistics import Scatters
from suffice.core.types import Data, Floats
from suffice.data.arrays import LARGEST
from suffice.data.matrices import by_rows, unchecked
from suffice.data.rows import Rows
from suffice.data.streams.sources import as_stream, is_stream
from suffice.data.symbols import in_order
from suffice.data.tables import describe_column
from suffice.families.multivariate_normal import MultivariateNormal
from suffice.inference.em_fit import fit_by_em
from suffice.inference.labelled import Labelled
from suffice.inference.redundancy import Essentials
from suffice.inference.result import Options
from suffice.kernels.grouped import grouped_moments
from suffice.models.latent import MOST_ENTRIES
from suffice.models.mixture import Mixture

_ROUNDS = 300

#: From moments to the covariance that each class is to have.
Rule = Callable[[Scatters], Floats]


def read_table_of_classes(
    data: Data, labels: Data, weights: Data = None, columns: Any = None
) -> Labelled:
    if is_stream(data):
        from suffice.inference.streamed_classes import StreamedLabelled

        return StreamedLabelled.of_stream(
            None, as_stream(data, True, weights=weights, labels=labels)
        )
    template = MultivariateNormal(columns=columns)
    if weights is None and (rows := unchecked(data)) is not None:
        template._check_rows(rows)
        labelled = _within_limits(Labelled.of(template, rows, labels))
        labelled.moments = finite_moments(labelled.coded, len(labelled.classes))
        if labelled.moments is not None:
            return labelled
    labelled = _within_limits(Labelled.read(template, data, labels, weights))
    if not labelled.weights.any():
        raise DataError("There are no rows to fit: none is given, or every weight is zero.")
    return labelled.counted()


def _within_limits(labelled: Labelled) -> Labelled:
    within_limits(len(labelled.classes), labelled.rows.dimension)
    return labelled


def within_limits(k: int, d: int) -> None:
    if k * (d + 32) ** 2 > MOST_ENTRIES:
        raise DataError(
            f"{k:,} classes of {d:,} columns are too many: their covariances are limited to 4 GB."
        )


def finite_moments(rows: Rows, k: int) -> Scatters | None:
    """`moments_of` rows that are unchecked; None if they have gaps or values beyond the limit."""
    if np.isnan(rows.values[:100]).any():
        return None
    with np.errstate(all="ignore"):
        stats = moments_of(rows, k)
    return stats if stats.are_within(LARGEST) else None


def moments_of(rows: Rows, k: int) -> Scatters:
    """Of complete rows, by their labels or as one group."""

    def of_block(block: Rows) -> Scatters:
        groups = np.zeros(len(block), np.intp) if block.labels is None else block.labels
        return Scatters(*grouped_moments(by_rows(block.values), block.weights, groups, k))

    # Each block brings k matrices to merge, so it must be long enough to repay them.
    d = rows.dimension
    return rows.reduce(of_block, max(min(d, 20_000 // (k * d)), 8))


def class_moments(labelled: Labelled, rule: Rule | str) -> Scatters:
    """With gaps, the moments expected under the classes' models.

    `rule` gives those models' covariances; or is "own" or "pooled" for maximum likelihood by EM.
    """
    rows, k = labelled.coded, len(labelled.classes)
    if not rows.gaps:
        return labelled.moments or moments_of(rows, k)
    for j, name in enumerate(labelled.classes):
        own = labelled.of_class(j).glimpse
        if (unseen := np.isnan(own.values.reshape(len(own), rows.dimension)).all(axis=0)).any():
            column = describe_column(labelled.template.columns, int(unseen.argmax()))
            raise DataError(
                f"Every cell of {column} is missing in class {name!r}. Leave the column out."
            )
    if (essentials := Essentials.of(rows.glimpse.values)) is None:
        return _moments_with_gaps(labelled, rule)

    def of_kept(stats: Scatters) -> Floats:
        covs = rule(essentials.restored(stats))  # type: ignore[operator]
        return covs[:, essentials.kept][:, :, essentials.kept]

    reduced = labelled.changed(MultivariateNormal(), essentials.reduced)
    return essentials.restored(_moments_with_gaps(reduced, of_kept if callable(rule) else rule))


def _moments_with_gaps(labelled: Labelled, rule: Rule | str) -> Scatters:
    rows, k = labelled.coded, len(labelled.classes)
    if not rows.gaps:
        return moments_of(rows, k)
    parts = [labelled.of_class(j) for j in range(k)]
    # A row with nothing observed still counts toward its class's prior.
    sizes, template = labelled.sizes, labelled.template
    means = np.array([Spread.of(part, "diag", None).means for part in parts])
    variances = Spread.of(rows, "diag", None).variances
    normals = [template.fill(mean=mean, cov=variances) for mean in means]
    if callable(rule):
        means, covs = _self_consistent(parts, normals, rule)
        return Scatters(sizes, means, covs * sizes[:, None, None])
    if rule == "own":
        fits = [fit_by_em(template, part, "ml", Options()) for part in parts]
        normals = [fit.model for fit in fits]
    else:
        start = Mixture(normals, weights=sizes / sizes.sum(), shared="cov")
        fits = [fit_by_em(Mixture(template, k, shared="cov"), rows, "ml", Options(start))]
        normals = fits[0].model.components
    if not all(fit.converged and not fit.degenerate for fit in fits):
        collapsed = (n for n, fit in zip(labelled.classes, fits, strict=False) if fit.degenerate)
        raise NoMaximum(next(collapsed, None))
    means, covs = _stacked(normals)
    return Scatters(sizes, means, covs * sizes[:, None, None])


def _stacked(normals: list[Any]) -> tuple[Floats, Floats]:
    return np.array([m.mean for m in normals]), np.array([m.cov for m in normals])


class NoMaximum(Exception):
    """With these gaps, the likelihood has no sound maximum; `args[0]` may name the class."""


def _self_consistent(parts: list[Rows], normals: list[Any], rule: Rule) -> tuple[Floats, Floats]:
    """Alternate the E-step with the rule. It maximises nothing, so the EM driver cannot."""
    bank = GaussianBank(normals[:1], Context(), "full")._with(given_means={}, given_covs={})
    means, covs = _stacked(normals)
    for _ in range(_ROUNDS):
        own = []
        for j, part in enumerate(parts):
            member = bank._placed(means[j : j + 1].copy(), covs[j : j + 1].copy(), floored=False)
            own.append(part.reduce(partial(_expected, member), member.width))
        stats = Scatters(*[np.concatenate([vars(s)[name] for s in own]) for name in vars(own[0])])
        before, covs = covs, np.broadcast_to(rule(stats), covs.shape)
        sds = np.sqrt(covs.diagonal(0, 1, 2))
        moved = (
            abs((stats.means - means) / sds).max()
            + abs((covs - before) / sds[:, None] / sds[..., None]).max()
        )
        means = stats.means
        if moved < 1e-6:
            break
    if moved > 1e-3:
        warnings.warn(
            f"The missing cells had not settled after {_ROUNDS} rounds.",
            ConvergenceWarning,
            stacklevel=4,
        )
    return means, stats.scatters / stats.counts[:, None, None]


def _expected(bank: GaussianBank, block: Rows) -> Scatters:
    return bank.expect(block, block.weights[None])


def aligned_sum(
    classes: Any, stats: Scatters, more_classes: Any, more: Scatters
) -> tuple[Any, Scatters]:
    """Merge the moments of two batches, which may each lack some classes."""
    union = in_order({*classes, *more_classes})
    return union, padded(stats, classes, union) + padded(more, more_classes, union)


def padded(stats: Scatters, own: Any, classes: Any) -> Scatters:
    """The moments of the classes `own`, placed among more `classes` that have no rows."""
    result = Scatters(*[np.zeros((len(classes), *part.shape[1:])) for part in vars(stats).values()])
    for name, part in vars(stats).items():
        vars(result)[name][[classes.index(label) for label in own]] = part
    return result


def total(stats: Scatters) -> tuple[Floats, Floats]:
    """The overall mean, and the scatter of the class means about it."""
    mean = stats.means[0] + stats.counts @ (stats.means - stats.means[0]) / stats.n
    offsets = stats.means - mean
    return mean, offsets.T * stats.counts @ offsets
