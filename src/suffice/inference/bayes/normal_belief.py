"""The conjugate belief about a normal's spread, and with it perhaps its mean."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.special import gammaln, multigammaln

from suffice.core.caching import cached_property
from suffice.core.domains import COVARIANCE
from suffice.core.special import LOG_2PI
from suffice.core.types import Floats
from suffice.families.inverse_gamma import InverseGamma
from suffice.families.multivariate_t import MultivariateT
from suffice.families.square_root import SquareRoot
from suffice.families.student_t import StudentT
from suffice.inference.bayes.beliefs import Belief, Index, Values, certain
from suffice.inference.bayes.tabulated import from_draws
from suffice.models.independent import Independent

#: A covariance between two variables has no formula for its quantiles, and takes this many draws.
_DRAWS = 20_000


@dataclass
class NormalBelief(Belief):
    """Each variance is InverseGamma(dof / 2, scatter / 2), and the mean has that over `count`."""

    #: The mean's name if it is uncertain, then the spread's.
    names: tuple[str, ...]
    #: That of a `MultivariateNormal`, or "sd" for the sd of one variable.
    structure: str
    mean: Floats
    count: float
    dof: float
    scatter: Floats
    #: Whether the belief was stated about the sd, so that the mode is the sd's.
    by_sd: bool = False

    def __post_init__(self) -> None:
        self.d, self.with_mean = len(self.mean), len(self.names) == 2
        #: How many variables share a full covariance, and how many share a variance.
        self.block = self.d if self.structure == "full" else 1
        self.tied = self.d if self.structure == "spherical" else 1
        if self.structure != "full":
            own = self.scatter.diagonal()
            self.scatter = np.diag(own if self.tied == 1 else np.full(self.d, own.mean()))

    @property
    def proper(self) -> bool:  # type: ignore[override]
        return (
            self.dof > 0
            and COVARIANCE._holds(self.scatter)
            and self.count >= 1e-300 * self.with_mean
        )

    @property
    def power(self) -> float:
        """The mode's covariance is scatter / power, where the mean is at its own."""
        return (self.dof + 2 * self.block) / self.tied + self.with_mean - self.by_sd

    def updated(self, n: float, mean: Floats, scatter: Floats) -> Self:
        """After `n` rows with this mean and this scatter about it, or about the known mean."""
        count, centre = self.count + n, self.mean
        if self.with_mean and n:
            jump = mean - self.mean
            centre = mean - jump * (self.count / count)
            scatter = scatter + np.outer(jump, jump) * (self.count * n / count)
        scatter = self.scatter + self.tied * scatter
        return replace(
            self, mean=centre, count=count, dof=self.dof + self.tied * n, scatter=scatter
        )

    def t(self, factor: float, columns: Any = None) -> Any:
        """The distribution of the mean plus `factor` times a row's variance about it."""
        scale = self.scatter * (factor / self.dof)
        if self.structure == "sd":
            return StudentT(self.dof, self.mean[0], math.sqrt(scale[0, 0]))
        if self.structure != "diag":
            return MultivariateT(self.dof, self.mean, scale, columns)
        parts = zip(self.mean, np.sqrt(scale.diagonal()), strict=True)
        return Independent([StudentT(self.dof, *part) for part in parts], columns)

    def log_density(self, values: Values) -> Floats:
        spread = values[self.names[-1]]
        return self._in_variances(values) + (np.log(2 * spread) if self.structure == "sd" else 0)

    def log_height(self, values: Values) -> Floats:
        return self.log_density(values) if self.by_sd else self._in_variances(values)

    def _in_variances(self, values: Values) -> Floats:
        cov, d = values[self.names[-1]], self.d
        cov = cov[:, None, None] ** 2 if self.structure == "sd" else cov
        # In units of the belief's own spread, where the matrices are well scaled.
        sds = np.sqrt(self.scatter.diagonal())
        units = np.outer(sds, sds)
        cov, scatter, log_units = cov / units, self.scatter / units, 2 * np.log(sds).sum()
        log_det, precision = np.linalg.slogdet(cov)[1], np.linalg.pinv(cov, 0, True)
        df = self.dof + self.block - 1
        gammas = multigammaln(df / 2, d) if self.block > 1 else d * gammaln(df / 2)
        result = (
            df / 2 * (np.linalg.slogdet(scatter)[1] - d * math.log(2) - log_det)
            - (self.block + 1) / 2 * (log_det + log_units)
            - (precision * scatter).sum(axis=(1, 2)) / 2
            - gammas
        ) / self.tied
        if self.with_mean:
            z = (values[self.names[0]].reshape(-1, d) - self.mean) / sds
            squares = self.count * np.einsum("mi,mij,mj->m", z, precision, z)
            result += (d * (math.log(self.count) - LOG_2PI) - log_det - log_units - squares) / 2
        return result

    def draw(self, rng: np.random.Generator, n: int) -> dict[str, Any]:
        d, places = self.d, np.arange(self.d)
        # Bartlett's decomposition.
        factor = (
            np.tril(rng.standard_normal((n, d, d)), -1) if self.block > 1 else np.zeros((n, d, d))
        )
        dofs = self.dof + np.arange(self.block)[::-1]
        factor[:, places, places] = (
            np.maximum(rng.chisquare(dofs, (n, d // self.tied)), 1e-200) ** 0.5
        )
        roots = np.linalg.cholesky(self.scatter) @ np.linalg.inv(factor).mT
        noise = (roots @ rng.standard_normal((n, d, 1)))[..., 0] / math.sqrt(self.count or 1)
        return self._named(self.mean + noise, roots @ roots.mT)

    def _named(self, mean: Any, cov: Any) -> dict[str, Any]:
        if self.structure == "sd":
            mean, cov = mean[..., 0][()], np.sqrt(cov[..., 0, 0])
        return dict(zip(self.names[::-1], (cov, mean), strict=False))

    def mode(self) -> dict[str, Any]:
        return self._named(self.mean, self.scatter / self.tied / self.power)

    centre = mode

    def shape(self, name: str) -> Index:
        return () if self.structure == "sd" else (self.d,) * (1 + (name == self.names[-1]))

    def marginal(self, name: str) -> Any:
        if name != self.names[-1]:
            return self.t(1 / self.count)
        if self.structure != "full":
            return super().marginal(name)
        from suffice.inference.bayes.normal_priors import InverseWishart

        return InverseWishart(self.dof + self.d - 1, self.scatter)

    def entry(self, name: str, at: Index) -> Any:
        i = at[0] if at else 0
        if name != self.names[-1]:
            return StudentT(
                self.dof, self.mean[i], math.sqrt(self.scatter[i, i] / self.dof / self.count)
            )
        if at and i != at[1]:
            return from_draws(self._between(i)[:, at[1]]) if self.block > 1 else certain(0)
        variance = InverseGamma(self.dof / 2, self.scatter[i, i] / 2)
        return variance if at else SquareRoot(variance)

    @cached_property
    def _noise(self) -> tuple[Floats, Floats]:
        rng = np.random.default_rng(0)
        slopes = rng.standard_t(self.dof + 1, (_DRAWS, 1)) / math.sqrt(self.dof + 1)
        return 1 / rng.chisquare(self.dof, (_DRAWS, 1)), slopes

    def _between(self, i: int) -> Floats:
        """Draws of each covariance with variable i: its variance, times a t-distributed slope."""
        own, line = self.scatter[i, i], self.scatter[i]
        reach = np.sqrt(np.maximum(own * self.scatter.diagonal() - line * line, 0))
        return self._noise[0] * (line + reach * self._noise[1])

    def statistic(self, name: str, what: str, *level: float) -> Any:
        if len(self.shape(name)) < 2:
            return super().statistic(name, what, *level)
        scatter, variances, room = self.scatter, self.scatter.diagonal(), self.dof - 2
        result = np.zeros_like(scatter)
        if self.block > 1 and what == "mean":
            result = scatter / room if room > 0 else result * np.nan
        elif self.block > 1 and what == "sd":
            square = (room + 2) * scatter**2 + room * np.outer(variances, variances)
            result = (
                np.sqrt(square / ((room + 1) * (room - 2))) / room if room > 2 else result + np.inf
            )
        elif self.block > 1:
            result = np.tril(
                [np.quantile(self._between(i), level[0], axis=0) for i in range(self.d)]
            )
            result += np.tril(result, -1).T
        found = getattr(InverseGamma(self.dof / 2, 0.5), what)
        np.fill_diagonal(result, variances * (found(*level) if level else found))
        return result
