"""Covariance estimates for few rows. Each works alone, and as `covariance=` of LDA and QDA."""

import math
from typing import Any

import numpy as np

from suffice.core.domains import COVARIANCE, PROBABILITY
from suffice.core.errors import DataError, ModelError
from suffice.core.model import Model, setting
from suffice.core.types import Data, Floats


class CovarianceEstimator(Model):
    """A rule that adjusts the maximum-likelihood covariance."""

    #: Whether the rule reads the rows, and not only their moments.
    _needs_rows = False
    #: Whether the rule depends on how many rows there are.
    _counts_rows = False

    def estimate(self, data: Data, weights: Data = None) -> Floats:
        """The covariance of a table's columns. Missing cells are integrated out."""
        from suffice.data.sequences import count_rows
        from suffice.inference.class_moments import read_table_of_classes
        from suffice.inference.discriminants import Discriminant

        labelled = read_table_of_classes(data, np.zeros(count_rows(data), int), weights)
        rule = Discriminant(covariance=self)
        stats = rule.moments(labelled)
        cov = rule.covariances(stats, labelled)[0][0].copy()
        # A constant column gets only the variance of rounding, which keeps the matrix definite.
        flat = np.flatnonzero(stats.scatters[0].diagonal() == 0)
        flat = flat[rule._shrunk(stats, labelled)[0, flat, flat] == 0] if len(flat) else flat
        cov[flat, flat] = (1e-14 * stats.means[0, flat]) ** 2 + 1e-100
        return cov

    def _adjusted(self, cov: Floats, n: float, rows: Any) -> Floats:
        """`rows` sums a function of the centred rows, for a rule that needs them."""
        raise NotImplementedError


def toward(cov: Floats, share: float, target: str = "diag") -> Floats:
    """Shrink one or a stack of covariances toward their diagonals, or toward spheres."""
    variances = cov.diagonal(0, -2, -1)
    if target == "spherical":
        variances = variances.mean(axis=-1, keepdims=True)
    return (1 - share) * cov + share * variances[..., None] * np.eye(cov.shape[-1])


def _sds(cov: Floats) -> Floats:
    return np.sqrt(np.where(cov.diagonal() > 0, cov.diagonal(), 1.0))


class Blend(CovarianceEstimator):
    """`weight` × `prior` + (1 − `weight`) × the data's covariance."""

    prior: Any = setting()
    weight: Any = setting(0.5)

    def _check(self) -> None:
        vars(self).update(
            prior=COVARIANCE.accept("Blend's prior", self.prior),
            weight=PROBABILITY.accept("Blend's weight", self.weight),
        )

    def _adjusted(self, cov: Floats, n: float, rows: Any) -> Floats:
        if self.prior.shape != cov.shape:
            raise DataError(f"The prior has {len(self.prior)} columns, and the data {len(cov)}.")
        return self.weight * self.prior + (1 - self.weight) * cov


class Diagonal(CovarianceEstimator):
    """The variances alone."""

    def _adjusted(self, cov: Floats, n: float, rows: Any) -> Floats:
        return toward(cov, 1.0)


class LedoitWolf(CovarianceEstimator):
    """Shrinkage toward a sphere, by the amount that Ledoit and Wolf (2004) estimate to be best.

    By default the columns are standardised first, so that their units do not matter.
    """

    standardize: bool = setting(True)
    _needs_rows = _counts_rows = True

    def _adjusted(self, cov: Floats, n: float, rows: Any) -> Floats:
        sds = _sds(cov) if self.standardize else np.ones(len(cov))
        scaled = cov / sds / sds[:, None]

        def fourth_powers(centred: Floats) -> Floats:
            z = np.divide(centred, sds, out=centred)
            lengths = np.einsum("md,md->m", z, z)
            if len(partial := np.isnan(lengths).nonzero()[0]):
                # A row with gaps stands for a whole one by the share of the variance that it has.
                seen = ~np.isnan(z[partial]) @ scaled.diagonal()
                lengths[partial] = np.nansum(z[partial] ** 2, axis=1)
                lengths[partial] *= scaled.trace() / np.where(seen > 0, seen, np.inf)
            return lengths * lengths

        noise = (rows(fourth_powers) / n - (scaled**2).sum()) / n
        target = "diag" if self.standardize else "spherical"
        distance = ((scaled - toward(scaled, 1.0, target)) ** 2).sum()
        return toward(cov, min(max(noise, 0.0) / distance, 1.0) if distance > 0 else 0.0, target)


class Thresholded(CovarianceEstimator):
    """Correlations smaller than `threshold` set to 0; by default √(2·log(columns) / rows).

    If that leaves the matrix nearly singular, all correlations are shrunk just enough to mend it.
    """

    threshold: Any = setting()

    @property
    def _counts_rows(self) -> bool:  # type: ignore[override]
        return self.threshold is None

    def _check(self) -> None:
        if self.threshold is not None:
            vars(self)["threshold"] = PROBABILITY.accept("The threshold", self.threshold)

    def _adjusted(self, cov: Floats, n: float, rows: Any) -> Floats:
        threshold = (
            math.sqrt(2 * math.log(len(cov)) / n) if self.threshold is None else self.threshold
        )
        correlation = cov / _sds(cov) / _sds(cov)[:, None]
        np.fill_diagonal(correlation, 1.0)
        kept = (abs(correlation) >= threshold) | np.eye(len(cov), dtype=bool)
        least, wanted = np.linalg.eigvalsh(correlation * kept)[0], 0.01
        wanted = min(wanted, max(np.linalg.eigvalsh(correlation)[0], 1e-3))
        return toward(
            cov * kept, (wanted - least) / (1 - least) if least < wanted * (1 - 1e-9) else 0.0
        )


def as_estimator(given: Any) -> CovarianceEstimator | None:
    named = {"ledoit-wolf": LedoitWolf(), "diagonal": Diagonal(), "thresholded": Thresholded()}
    if given is None or isinstance(given, CovarianceEstimator):
        return given
    if not isinstance(given, str) or given.replace("_", "-") not in named:
        raise ModelError(
            f"covariance must be one of {list(named)}, or such as sf.Blend(...), not {given!r:.60}."
        )
    return named[given.replace("_", "-")]
