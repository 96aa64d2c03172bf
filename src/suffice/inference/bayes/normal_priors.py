"""The conjugate priors of a normal's mean and variance, as values."""

from typing import Any

import numpy as np

from suffice.core.domains import COVARIANCE, POSITIVE, REAL, VECTOR
from suffice.core.errors import ModelError
from suffice.core.model import Model, parameter
from suffice.core.types import Data, Floats, Seed
from suffice.inference.bayes.normal_belief import NormalBelief


class NormalPrior(Model):
    def _check(self) -> None:
        if self.blanks:
            raise ModelError(f"{type(self).__name__} is a prior, so give its {self.blanks[0]}.")

    def _belief(self, names: tuple[str, ...], structure: str, d: int) -> NormalBelief:
        raise NotImplementedError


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
        values = {"mean": mean.reshape(-1, 1), "cov": var.reshape(-1, 1, 1)}
        return self._belief(tuple(values), "diag", 1).log_density(values).reshape(mean.shape)[()]

    def sample(self, n: int, seed: Seed = None) -> tuple[Floats, Floats]:
        """`n` means, and their variances."""
        drawn = self._belief(("mean", "cov"), "diag", 1).draw(np.random.default_rng(seed), n)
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

    def _own(self, *names: str) -> NormalBelief:
        return self._belief(names, "full", len(self.params["scale"]))


class InverseWishart(_Wishart):
    """A covariance matrix whose mean is `scale` / (df − d − 1)."""

    df: float = parameter(POSITIVE)
    scale: Floats = parameter(COVARIANCE)

    def logpdf(self, cov: Data) -> float:
        return self._own("cov").log_density({"cov": COVARIANCE.accept("cov", cov)[None]})[0]

    def sample(self, n: int, seed: Seed = None) -> Floats:
        return self._own("cov").draw(np.random.default_rng(seed), n)["cov"]


class NormalInverseWishart(_Wishart):
    """The covariance is InverseWishart(df, scale), and the mean normal with that over `count`."""

    mean: Floats = parameter(VECTOR)
    count: float = parameter(POSITIVE)
    df: float = parameter(POSITIVE)
    scale: Floats = parameter(COVARIANCE)

    def logpdf(self, mean: Data, cov: Data) -> float:
        values = {"mean": VECTOR.accept("mean", mean), "cov": COVARIANCE.accept("cov", cov)}
        return self._own(*values).log_density({k: v[None] for k, v in values.items()})[0]

    def sample(self, n: int, seed: Seed = None) -> tuple[Floats, Floats]:
        """`n` means, and their covariances."""
        drawn = self._own("mean", "cov").draw(np.random.default_rng(seed), n)
        return drawn["mean"], drawn["cov"]
