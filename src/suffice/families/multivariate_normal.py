from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from suffice.banks.bank import Bank, Context
from suffice.core.domains import COVARIANCE, VECTOR
from suffice.core.errors import FitError, ModelError
from suffice.core.information import Covariance
from suffice.core.model import parameter, setting
from suffice.core.statistics import Scatters
from suffice.core.types import Data, Floats
from suffice.data.arrays import LARGEST
from suffice.data.matrices import unchecked_columns
from suffice.families.elliptical import MOST_COLUMNS, Elliptical
from suffice.families.normal import bessel_correction
from suffice.families.summary import Summary

STRUCTURES = "full", "diag", "spherical"


class MultivariateNormal(Elliptical):
    """The normal distribution of several variables.

    Parameters
    ----------
    mean : array-like of shape (d,), optional
    cov : array-like of shape (d, d), or (d,) for a diagonal, optional
        It is always stored as a matrix.
    structure : {"full", "diag", "spherical"}
        Any covariance; independent variables; or independent variables with one variance.
    columns : list of str, optional
    """

    mean: Floats = parameter(VECTOR)
    cov: Floats = parameter(COVARIANCE)
    structure: str = setting("full")
    columns: Any = setting()
    _moments_are_likeliest = True

    def _check(self) -> None:
        super()._check()
        if self.structure not in STRUCTURES:
            raise ModelError(f"The structure must be one of {STRUCTURES}, not {self.structure!r}.")
        if self.cov is not None and self.structure != "full":
            equal = self.structure == "diag" or np.ptp(self.cov.diagonal()) == 0
            if np.count_nonzero(self.cov) > len(self.cov) or not equal:
                raise ModelError(f"This cov does not have the structure {self.structure!r}.")

    @property
    def name(self) -> str:
        return "MultivariateNormal" + f"({self.structure})" * (self.structure != "full")

    @property
    def _centre_and_matrix(self) -> tuple[Any, Any]:
        return self.mean, self.cov

    def _sample(self, rng: np.random.Generator, n: int) -> Floats:
        draws = self._deviations(rng, n)
        draws += self.mean
        return draws

    def to_scipy(self) -> Any:
        from scipy import stats

        self._require_filled()
        return stats.multivariate_normal(self.mean, self.cov)

    def _n_free(self, name: str) -> int:
        if name == "mean" or self.structure == "full":
            return super()._n_free(name)
        return len(self.cov) if self.structure == "diag" else 1

    def _label(self, name: str, at: tuple[int, ...]) -> str | None:
        implied = len(at) == 2 and self.structure != "full" and at[0] != at[1]
        return None if implied else super()._label(name, at)

    @property
    def _normal_parts(self) -> tuple[Any, Any]:
        compact = self.cov is not None and self.structure != "full"
        return self.mean, self.cov.diagonal()[:, None] if compact else self.cov

    def _from_normal_parts(self, mean: Floats, cov: Floats) -> Self:
        cov = (cov + cov.T) / 2 if self.structure == "full" else np.diag(cov[:, 0])
        return (self._filled if np.isfinite(cov).all() else self.fill)(mean=mean, cov=cov)

    @property
    def _bank_kind(self) -> Hashable:
        return self.name

    def _bank(self, templates: Sequence[Any], context: Context) -> Bank:
        from suffice.banks.gaussian import GaussianBank

        return GaussianBank(templates, context, self.structure)

    def _summarize(self, x: Floats, weights: Floats) -> Scatters:
        from suffice.kernels.gaussian import plain_moments

        return Scatters(*plain_moments(x, weights[None], self.structure == "full"))

    def _summary_of_batch(self, data: Data, weights: Data) -> Summary:
        from suffice.kernels.columns import ColumnSet

        columns = weights is None and unchecked_columns(data, self._columns, self._dimension)
        if columns and len(columns) <= MOST_COLUMNS:
            stats = Scatters(*ColumnSet(columns).moments(self.structure == "full"))
            if stats.are_within(LARGEST):
                return Summary(self, stats, 0, dimension=len(columns))
        return super()._summary_of_batch(data, weights)

    def _estimate(self, stats: Scatters) -> Self:
        from suffice.banks.spread import Spread

        mean = stats.means[0] if self.mean is None else self.mean
        cov = stats.about(mean[None]) / stats.n
        if self.structure == "spherical":
            cov[:] = cov.mean()
        if self.cov is None and (
            cautions := Spread.from_moments(mean, cov, self.structure, self._columns).cautions
        ):
            few = self.structure == "full" and 1 < stats.n <= len(mean)
            cause = f"There are {stats.n:g} rows for {len(mean)} columns." if few else cautions[0]
            raise FitError(
                f"No maximum exists for {self.name}'s cov. {cause} Leave columns out, or choose a "
                "simpler structure."
            )
        return self._from_normal_parts(mean, cov[0])

    def _unbiased(self, estimate: Self, n: float) -> Self:
        if self.blanks != ("mean", "cov"):
            return estimate
        return self.fill(mean=estimate.mean, cov=estimate.cov * bessel_correction(n))

    def _assess(self, stats: Scatters, blanks: Sequence[str]) -> tuple[float, Covariance]:
        from suffice.kernels.cholesky import factor_all

        cov = self._normal_parts[1][None]
        _, (whitener,), (peak,), _ = factor_all(cov, np.zeros(len(self.mean)), 0.0, False)
        scatter = stats.about(self.mean[None])[0]
        whitened = whitener * scatter if whitener.shape[1] == 1 else whitener @ scatter
        loglik = stats.n * peak - (whitened * whitener).sum() / 2
        return loglik, _Uncertainty(self, tuple(blanks), stats.n)


@dataclass
class _Uncertainty:
    """The covariance of the estimates. Its diagonal alone is far smaller than the whole."""

    model: MultivariateNormal
    blanks: tuple[str, ...]
    n: float

    def _between(self, a: Any, b: Any, c: Any, d: Any) -> Floats:
        """The covariance of the estimates of cov[a, b] and cov[c, d]."""
        cov = self.model.cov
        if self.model.structure == "spherical":
            return 2 * cov[a, b] * cov[c, d] / (self.n * len(cov))
        pairs = (cov[a, c] * cov[b, d] + cov[a, d] * cov[b, c]) / self.n
        return pairs if self.model.structure == "full" else pairs * (a == b) * (c == d)

    def diagonal(self) -> Floats:
        a, b = np.indices(self.model.cov.shape).reshape(2, -1)
        parts = {"mean": self.model.cov.diagonal() / self.n, "cov": self._between(a, b, a, b)}
        return np.concatenate([parts[name] for name in self.blanks])

    def __call__(self) -> Floats:
        from scipy.linalg import block_diag

        a, b = np.indices(self.model.cov.shape).reshape(2, -1)
        return block_diag(
            *[
                self.model.cov / self.n
                if name == "mean"
                else self._between(a[:, None], b[:, None], a, b)
                for name in self.blanks
            ]
        )
