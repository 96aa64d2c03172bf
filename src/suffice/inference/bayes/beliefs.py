"""Distributions over named parameters. A prior, and a conjugate posterior, are products of them.

Parameters come as a dict of arrays, each with a first axis of alternatives.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy.special import betaincinv, gammaln, xlogy

from suffice.core.domains import REAL
from suffice.core.errors import ModelError
from suffice.core.model import Model, parameter
from suffice.core.types import Floats
from suffice.families.beta import Beta
from suffice.families.categorical import Categorical
from suffice.families.dirichlet import Dirichlet
from suffice.families.multivariate_normal import MultivariateNormal
from suffice.families.normal import Normal
from suffice.families.square_root import SquareRoot
from suffice.families.student_t import StudentT

Values = Mapping[str, Any]
Index = tuple[int, ...]


class Improper(Model):
    """A prior whose density is θ to this `power`: 0 is flat, and −1 is flat in log θ.

    For a covariance matrix, θ is its determinant.
    """

    power: float = parameter(REAL)


FLAT = Improper(0)


class Belief:
    names: tuple[str, ...]
    proper = True
    #: Whether it allows only separate values.
    discrete = False

    def log_density(self, values: Values) -> Floats:
        raise NotImplementedError

    def log_height(self, values: Values) -> Floats:
        """The log density in the terms in which the belief was stated, which a mode maximises."""
        return self.log_density(values)

    def draw(self, rng: np.random.Generator, n: int) -> dict[str, Any]:
        raise NotImplementedError

    def mode(self) -> dict[str, Any]:
        raise NotImplementedError

    def centre(self) -> dict[str, Any]:
        """A point well inside."""
        return {name: self.statistic(name, "quantile", 0.5) for name in self.names}

    def shape(self, name: str) -> Index:
        return ()

    def marginal(self, name: str) -> Any:
        """The distribution of a whole parameter."""
        if self.shape(name):
            raise ModelError(f"Name one entry of {name}, as in marginal({name!r}, 0).")
        return self.entry(name, ())

    def entry(self, name: str, at: Index) -> Any:
        """The distribution of one number."""
        raise NotImplementedError

    def statistic(self, name: str, what: str, *level: float) -> Any:
        """The "mean", the "sd" or a "quantile" of each number in a parameter."""
        result = np.empty(self.shape(name))
        for at in np.ndindex(result.shape):
            found = getattr(self.entry(name, at), what)
            result[at] = found(*level) if level else found
        return result if result.ndim else result.item()


def certain(value: float) -> Categorical:
    return Categorical([1.0], [float(value)])  # type: ignore[arg-type]


def per_alternative(terms: Any) -> Floats:
    return terms.reshape(len(terms), -1).sum(axis=1)


class Power(Belief):
    proper = False

    def __init__(self, name: str, model: Improper, matrix: bool) -> None:
        self.names, self.model, self.matrix = (name,), model, matrix

    def log_density(self, values: Values) -> Floats:
        value = values[self.names[0]]
        if not self.model.power:
            return np.zeros(len(value))
        logs = np.linalg.slogdet(value)[1] if self.matrix else per_alternative(np.log(value))
        return self.model.power * logs


class Single(Belief):
    """A distribution of one number, or of each number in an array independently."""

    def __init__(self, name: str, model: Any, shape: Index = ()) -> None:
        self.names, self.model, self._shape = (name,), model, shape
        self.discrete = bool(model._discrete)

    def shape(self, name: str) -> Index:
        return self._shape

    def log_density(self, values: Values) -> Floats:
        return per_alternative(self.model.logpdf(values[self.names[0]]))

    def log_height(self, values: Values) -> Floats:
        if isinstance(self.model, SquareRoot):
            return per_alternative(self.model.model.logpdf(values[self.names[0]] ** 2))
        return self.log_density(values)

    def draw(self, rng: np.random.Generator, n: int) -> dict[str, Any]:
        return {self.names[0]: self.model.sample(n, rng)}

    def entry(self, name: str, at: Index) -> Any:
        return self.model

    def centre(self) -> dict[str, Any]:
        # A median can round to an end of the range.
        value = self.model.mean if math.isfinite(self.model.mean) else self.model.quantile(0.5)
        return {self.names[0]: np.full(self._shape, value)[()]}


class Peaked(Single):
    """One whose mode is known."""

    def __init__(self, name: str, model: Any, mode: float) -> None:
        super().__init__(name, model)
        self._mode = float(mode)

    def mode(self) -> dict[str, Any]:
        return {self.names[0]: self._mode}


class Joint(Belief):
    """A distribution of a vector."""

    def __init__(self, name: str, model: Any) -> None:
        self.names, self.model = (name,), model

    def shape(self, name: str) -> Index:
        return (self.model._layout[1],)

    def log_density(self, values: Values) -> Floats:
        return np.atleast_1d(self.model.logpdf(values[self.names[0]]))

    def draw(self, rng: np.random.Generator, n: int) -> dict[str, Any]:
        return {self.names[0]: self.model.sample(n, rng)}

    def centre(self) -> dict[str, Any]:
        return {self.names[0]: self.model.sample(101, 0).mean(axis=0)}

    def mode(self) -> dict[str, Any]:
        return {self.names[0]: self.model._centre_and_matrix[0]}

    def marginal(self, name: str) -> Any:
        return self.model

    def entry(self, name: str, at: Index) -> Any:
        centre, matrix = self.model._centre_and_matrix
        parts = centre[at], math.sqrt(matrix[at + at])
        normal = isinstance(self.model, MultivariateNormal)
        return Normal(*parts) if normal else StudentT(self.model.df, *parts)


class Shares(Belief):
    """A Dirichlet over the free entries of a list of probabilities, or of each row of a matrix."""

    def __init__(self, name: str, alpha: Floats, pattern: Floats) -> None:
        """`pattern` has each entry's held value, or NaN."""
        self.names, self.pattern, self.free = (name,), pattern, np.isnan(pattern)
        self.alpha, self.held = alpha * self.free, np.nan_to_num(pattern)
        self.room = np.maximum(1 - self.held.sum(axis=-1, keepdims=True), 1e-300)

    def shape(self, name: str) -> Index:
        return self.alpha.shape

    def _placed(self, totals: Floats) -> Floats:
        totals = (totals + 1e-300) * self.free
        return self.held + self.room * totals / np.maximum(totals.sum(-1, keepdims=True), 1e-300)

    def log_density(self, values: Values) -> Floats:
        totals, count = self.alpha.sum(axis=-1), self.free.sum(axis=-1)
        constant = gammaln(totals[totals > 0]).sum() - gammaln(self.alpha[self.free]).sum()
        constant -= (np.maximum(count - 1, 0) * np.log(self.room[..., 0])).sum()
        shares = (values[self.names[0]] / self.room)[:, self.free]
        return constant + xlogy(self.alpha[self.free] - 1, shares).sum(axis=1)

    def draw(self, rng: np.random.Generator, n: int) -> dict[str, Any]:
        return {self.names[0]: self._placed(rng.gamma(self.alpha, size=(n, *self.alpha.shape)))}

    def centre(self) -> dict[str, Any]:
        return {self.names[0]: self._placed(self.alpha)}

    def mode(self) -> dict[str, Any]:
        return {self.names[0]: self._placed(np.maximum(self.alpha - 1, 0))}

    def marginal(self, name: str) -> Any:
        if not self.free.all():
            return super().marginal(name)
        return Dirichlet(self.alpha) if self.alpha.ndim == 1 else list(map(Dirichlet, self.alpha))

    def entry(self, name: str, at: Index) -> Any:
        own, rest = self.alpha[at], np.delete(self.alpha[at[:-1]], at[-1]).sum()
        if not (own and rest):
            return certain(self._placed(self.alpha)[at])
        if self.room[at[:-1]] < 1:
            raise ModelError("Beside a held probability, use sample() for an entry's distribution.")
        return Beta(own, rest)

    def statistic(self, name: str, what: str, *level: float) -> Any:
        mean, totals = self._placed(self.alpha), self.alpha.sum(axis=-1, keepdims=True)
        if what == "mean":
            return mean
        if what == "sd":
            return np.sqrt(np.maximum(mean * (self.room - mean), 0) * self.free / (totals + 1))
        ends = self.room * betaincinv(self.alpha, totals - self.alpha, *level)
        return np.where(self.free & (totals > self.alpha), ends, mean)


class Product(Belief):
    """Beliefs about different parameters, held independently."""

    def __init__(self, factors: Sequence[Belief]) -> None:
        self.factors = list(factors)
        self.owners = {name: factor for factor in factors for name in factor.names}
        self.names, self.proper = tuple(self.owners), all(factor.proper for factor in factors)

    def log_density(self, values: Values) -> Any:
        return sum(factor.log_density(values) for factor in self.factors)

    def log_height(self, values: Values) -> Any:
        return sum(factor.log_height(values) for factor in self.factors)

    def draw(self, rng: np.random.Generator, n: int) -> dict[str, Any]:
        return {k: v for factor in self.factors for k, v in factor.draw(rng, n).items()}

    def mode(self) -> dict[str, Any]:
        return {k: v for factor in self.factors for k, v in factor.mode().items()}

    def centre(self) -> dict[str, Any]:
        return {
            k: v for factor in self.factors if factor.proper for k, v in factor.centre().items()
        }

    def shape(self, name: str) -> Index:
        return self.owners[name].shape(name)

    def marginal(self, name: str) -> Any:
        return self.owners[name].marginal(name)

    def entry(self, name: str, at: Index) -> Any:
        return self.owners[name].entry(name, at)

    def statistic(self, name: str, what: str, *level: float) -> Any:
        return self.owners[name].statistic(name, what, *level)


def as_alternatives(params: Values) -> dict[str, Any]:
    """One set of parameters, in the form that beliefs take."""
    return {name: np.asarray(value, float)[None] for name, value in params.items()}
