"""The conjugate priors of a normal's mean and variance, as values."""

from typing import Any

import numpy as np

from suffice.core.arguments import check_count
from suffice.core.domains import COVARIANCE, POSITIVE, REAL, VECTOR
from suffice.core.errors import ModelError
from suffice.core.model import Model, parameter
from suffice.core.types import Data, Floats, Seed
from suffice.inference.bayes.beliefs import as_alternatives
from suffice.inference.bayes.normal_belief import NormalBelief


class NormalPrior(Model):
    def _check(self) -> None:
        if self.blanks:
            raise ModelError(f"{type(self).__name__} is a prior, so give its {self.blanks[0]}.")

    def _belief(self, names: tuple[str, ...], structure: str, d: int) -> NormalBelief:
        raise NotImplementedError

    def _own(self) -> NormalBelief:
        """Over "cov" and any "mean", in as many variables as the prior has."""
        names = ("mean", "cov") if "mean" in self.params else ("cov",)
        return self._belief(names, "full", len(np.atleast_1d(self.params["scale"])))

    def _draw(self, n: int, seed: Seed) -> dict[str, Floats]:
        check_count("The number of draws", n, 0)
        return self._own().draw(np.random.default_rng(seed), n)


class NormalInverseGamma(NormalPrior):
    """The variance is InverseGamma(shape, scale), and the mean Normal(mean, sd / √count).

    For a `MultivariateNormal` that is "diag" or "spherical", it holds for every column.
    """

    mean: float = parameter(REAL)
    count: float = parameter(POSITIVE)
    shape: float = parameter(POSITIVE)
    scale: float = parameter(POSITIVE)

    def _belief(self, names: tuple[str, ...], structure: str, d: int) -> NormalBelief:
        if structure == "full" and d > 1:
            raise ModelError("For a full covariance, use NormalInverseWishart.")
        mean, scatter = np.full(d, self.mean), np.eye(d) * 2 * self.scale
        return NormalBelief(names, structure, mean, self.count, 2 * self.shape, scatter)

    def logpdf(self, mean: Data, var: Data) -> Any:
        """The log density over the mean and the variance."""
        mean, var = np.broadcast_arrays(np.asarray(mean, float), np.asarray(var, float))
        outside = (var <= 0) | np.isinf(var)
        inside = np.where(outside | np.isnan(var), 1.0, var)
        values = {"mean": mean.reshape(-1, 1), "cov": inside.reshape(-1, 1, 1)}
        logs = self._own().log_density(values).reshape(mean.shape)
        return np.select([outside, np.isnan(var)], [-np.inf, np.nan], logs)[()]

    def sample(self, n: int, seed: Seed = None) -> tuple[Floats, Floats]:
        """`n` means, and their variances."""
        drawn = self._draw(n, seed)
        return drawn["mean"].ravel(), drawn["cov"].ravel()


class _Wishart(NormalPrior):
    def _check(self) -> None:
        super()._check()
        params = self.params
        if params["df"] <= (d := len(params["scale"])) - 1:
            raise ModelError(f"With {d} variables, df must be above {d - 1}, not {params['df']:g}.")
        if len(params.get("mean", params["scale"])) != d:
            raise ModelError("The prior's mean and scale differ in their numbers of variables.")

    def _belief(self, names: tuple[str, ...], structure: str, d: int) -> NormalBelief:
        params = self.params
        if len(params["scale"]) != d:
            raise ModelError(f"The prior has {len(params['scale'])} variables, and the data {d}.")
        mean, count = params.get("mean", np.zeros(d)), params.get("count", 0.0)
        # Under a simpler structure, each variance keeps the distribution that it has here.
        return NormalBelief(names, structure, mean, count, params["df"] - d + 1, params["scale"])

    def _log_density(self, **values: Floats) -> float:
        belief = self._own()
        for name, value in values.items():
            if len(value) != belief.d:
                raise ModelError(f"The prior has {belief.d} variables, and {name} {len(value)}.")
        return belief.log_density(as_alternatives(values))[0]


class InverseWishart(_Wishart):
    """A covariance matrix whose mean is `scale` / (df − d − 1)."""

    df: float = parameter(POSITIVE)
    scale: Floats = parameter(COVARIANCE)

    def logpdf(self, cov: Data) -> float:
        return self._log_density(cov=COVARIANCE.accept("cov", cov))

    def sample(self, n: int, seed: Seed = None) -> Floats:
        return self._draw(n, seed)["cov"]


class NormalInverseWishart(_Wishart):
    """The covariance is InverseWishart(df, scale), and the mean normal with that over `count`."""

    mean: Floats = parameter(VECTOR)
    count: float = parameter(POSITIVE)
    df: float = parameter(POSITIVE)
    scale: Floats = parameter(COVARIANCE)

    def logpdf(self, mean: Data, cov: Data) -> float:
        return self._log_density(
            mean=VECTOR.accept("mean", mean), cov=COVARIANCE.accept("cov", cov)
        )

    def sample(self, n: int, seed: Seed = None) -> tuple[Floats, Floats]:
        """`n` means, and their covariances."""
        drawn = self._draw(n, seed)
        return drawn["mean"], drawn["cov"]
