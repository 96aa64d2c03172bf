"""From class moments to a classifier of normals: LDA, QDA and all between."""

import warnings
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from suffice.core.domains import normalized
from suffice.core.dot import dot
from suffice.core.errors import FitError, FitWarning
from suffice.core.statistics import Scatters
from suffice.core.types import Data, Floats
from suffice.families.multivariate_normal import MultivariateNormal
from suffice.inference.class_moments import NoMaximum, class_moments, total
from suffice.inference.covariances import CovarianceEstimator, toward
from suffice.inference.labelled import Labelled
from suffice.inference.redundancy import dependent_columns
from suffice.models.classifier import Classifier

#: The variance, relative to the pooled one, that a constant or redundant column is given.
FLOOR = 1e-6
#: How far a singular covariance is moved toward the pooled one, and toward its diagonal.
_RESCUE_ALPHA, _RESCUE_BETA = 0.5, 0.2


def yardsticks(stats: Scatters) -> tuple[Floats, Floats]:
    """A positive variance for each column, and the level below which one is only rounding."""
    mean, between = total(stats)
    within, least = stats.scatters.diagonal(0, 1, 2).sum(axis=0) / stats.n, (1e-14 * mean) ** 2
    apart = between.diagonal() / stats.n
    constant = np.where(mean == 0, 1.0, mean * mean)
    return np.where(within > least, within, np.where(apart > least, apart, constant)), least


@dataclass(frozen=True)
class Discriminant:
    """How class covariances are made. `alpha` of 1 is LDA, and 0 is QDA."""

    alpha: float = 0.0
    beta: float = 0.0
    target: str = "diag"
    unbiased: bool = False
    covariance: CovarianceEstimator | None = None

    def moments(self, labelled: Labelled) -> Scatters:
        return self.fitted(labelled)[1]

    def fitted(self, labelled: Labelled) -> tuple["Discriminant", Scatters]:
        """The moments, and this rule; or a stronger one, if gaps leave it no sound estimate."""
        plain = self.beta == 0 and self.covariance is None and self.alpha in (0, 1)
        if not plain:
            return self, class_moments(labelled, lambda stats: self.covariances(stats, labelled)[0])
        try:
            return self, class_moments(labelled, "pooled" if self.alpha else "own")
        except NoMaximum as error:
            where = "" if self.alpha or error.args[0] is None else f" of class {error.args[0]!r}"
            _warn(f"With these missing cells, the covariance{where} is singular, so it was shrunk")
            stronger = replace(self, alpha=self.alpha or _RESCUE_ALPHA, beta=_RESCUE_BETA)
            return stronger.fitted(labelled)

    def covariances(self, stats: Scatters, labelled: Labelled | None) -> tuple[Floats, list[int]]:
        """Positive definite covariances, one if it is shared; and which had to be mended."""
        variances, least = yardsticks(stats)
        covs, negligible = self._shrunk(stats, labelled), least + 1e-20 * variances
        singular = np.array([dependent_columns(cov, negligible) for cov in covs])
        if not singular.any():
            return covs, []
        # A column that is redundant in the data as a whole tells no class from another.
        within = stats.scatters.sum(axis=0)
        redundant = dependent_columns((within + total(stats)[1]) / stats.n, least)
        redundant &= singular.all(axis=0)
        mended = np.flatnonzero((singular & ~redundant).any(axis=1)).tolist()
        if mended and len(covs) > 1:
            covs[mended] = self._nearer_pooled(covs, stats, labelled)[mended]
        if mended and (dependent_columns(within / stats.n, least) & ~redundant).any():
            covs[mended] = toward(covs[mended], _RESCUE_BETA)
        for j in mended:
            flat = covs[j].diagonal() <= negligible
            covs[j] += np.diag(FLOOR * variances * (flat & ~redundant))
        return covs + np.diag(FLOOR * variances * redundant), mended

    def _nearer_pooled(self, covs: Floats, stats: Scatters, labelled: Labelled | None) -> Floats:
        if self.covariance is None:
            return replace(self, alpha=max(self.alpha, _RESCUE_ALPHA))._shrunk(stats, labelled)
        # An estimate judges its shrinkage by the rows behind it, so it comes before the blend.
        pooled = replace(self, alpha=1.0)._shrunk(stats, labelled)
        own = (1 - _RESCUE_ALPHA) * stats.counts[:, None, None]
        return (own * covs + _RESCUE_ALPHA * stats.n * pooled) / (own + _RESCUE_ALPHA * stats.n)

    def _shrunk(self, stats: Scatters, labelled: Labelled | None) -> Floats:
        sizes, within = stats.counts - self.unbiased, stats.scatters.sum(axis=0)
        if self.unbiased and (sizes.sum() <= 0 or sizes.min() < 0):
            raise FitError(
                "unbiased=True needs more rows than classes, and weights that count rows."
            )
        if self.alpha == 1:
            covs = within[None] / sizes.sum()
        else:
            divisors = (1 - self.alpha) * sizes + self.alpha * sizes.sum()
            covs = (
                stats.scatters
                if self.alpha == 0
                else (1 - self.alpha) * stats.scatters + self.alpha * within
            )
            covs = covs / np.where(divisors > 0, divisors, 1.0)[:, None, None]
        if self.covariance is not None:
            if self.covariance._counts_rows and stats.n < 2 - 1e-9:
                raise FitError(
                    "This estimate needs 2 rows or more. Weights count rows, so scale "
                    "shares to sum to the number of rows."
                )
            counts = [stats.n] if self.alpha == 1 else stats.counts
            for j, n in enumerate(counts):
                covs[j] = self.covariance._adjusted(
                    covs[j], n, partial(self._summed, stats, labelled, j)
                )
        return toward(covs, self.beta, self.target) if self.beta else covs

    def _summed(self, stats: Scatters, labelled: Any, j: int, term: Any) -> float:
        """The weighted sum of a `term` of each centred row behind covariance j."""

        def of_block(block: Any) -> float:
            if self.alpha < 1 < len(stats.counts):
                block = block[np.flatnonzero(block.labels == j)]
            centres = stats.means.take(block.labels, axis=0)
            return dot(term(np.subtract(block.values, centres, out=centres)), block.weights)

        return labelled.total(lambda part: part.coded.reduce(of_block, stats.means.shape[1]))

    def classifier(
        self, stats: Scatters, classes: Any, columns: Any, labelled: Labelled | None = None,
        priors: Data = None, loss: Data = None, structure: str = "full",
    ) -> Classifier:  # fmt: skip
        covs, mended = self.covariances(stats, labelled)
        if mended:
            names = " and ".join(repr(classes[j]) for j in mended[:5])
            subject = (
                "The pooled covariance" if self.alpha == 1 else f"The covariance of class {names}"
            )
            _warn(
                f"{subject} is singular, from too few rows or a constant column, so it was shrunk"
            )
        template = MultivariateNormal(structure=structure, columns=columns)
        means, covs = stats.means.copy(), (covs + covs.mT) / 2
        covs.flags.writeable = means.flags.writeable = False
        each = [covs[0]] * len(means) if len(covs) == 1 else covs
        models = [template._with(mean=mean, cov=cov) for mean, cov in zip(means, each, strict=True)]
        return Classifier(
            models, classes, normalized(stats.counts) if priors is None else priors, loss
        )

    def train(self, labelled: Labelled, priors: Data = None, structure: str = "full") -> Classifier:
        rule, stats = self.fitted(labelled)
        columns = labelled.template.columns
        return rule.classifier(stats, labelled.classes, columns, labelled, priors, None, structure)


def _warn(problem: str) -> None:
    warnings.warn(f"{problem}. RDA chooses how much by cross-validation.", FitWarning, stacklevel=5)
