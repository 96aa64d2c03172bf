import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from suffice.banks.bank import Bank, Context
from suffice.banks.mixture import MixtureBank
from suffice.core.domains import SIMPLEX
from suffice.core.errors import ModelError, RowError
from suffice.core.model import parameter, setting
from suffice.core.types import Data, Floats
from suffice.data.censored import Censored
from suffice.data.drawing import choose
from suffice.data.rows import Rows
from suffice.families.categorical import Categorical
from suffice.families.quantiles import by_bisection, by_newton, extremes, of_counts
from suffice.families.scalar import Scalar
from suffice.families.vector import Imputed
from suffice.models.latent import Latent


class Mixture(Latent, Scalar):
    """Each row comes from one of several components, chosen with probabilities `weights`.

    Parameters
    ----------
    components : model, or list of models
        Any families of the same variables. Parameters that they are given are held fixed.
    k : int, optional
        How many copies of a single model to mix.
    weights : array-like of shape (k,), optional
    shared : {"cov"}, optional
        Give normal or t components one covariance.

    The cdf, quantiles and moments are those of a mixture of one variable.

    Examples
    --------
    >>> import suffice as sf
    >>> fit = sf.fit(sf.Mixture(sf.Normal(sd=1), 2), [-0.5, 0.5, 19, 20, 21, 20])
    >>> fit.model.components
    (Normal(mean=0, sd=1), Normal(mean=20, sd=1))
    """

    components: Any = setting()
    k: Any = setting()
    weights: Floats = parameter(SIMPLEX)
    shared: str | None = setting()
    _children_field = "components"

    def _check(self) -> None:
        if np.ndim(self.k) == 1 and self.weights is None:  # Mixture([a, b], [0.3, 0.7])
            vars(self).update(self._accept({"weights": self.k}), k=None)
        self._store_members(
            self.components, self.k, None if self.weights is None else len(self.weights)
        )

    @property
    def name(self) -> str:
        return f"Mixture({self._members_text})"

    @property
    def mean(self) -> Any:
        """The mean: a vector, for components of several variables that have one."""
        if self._layout[0] != "table":
            return super().mean
        self._require_filled()
        return self.weights @ np.array([component.mean for component in self.components])

    def _table(self) -> Iterator[Sequence[str]]:
        lines = self._members_table("component")
        yield next(lines)
        yield "weight", *[f"{weight:.7g}" for weight in self.weights]
        yield from lines

    def logpdf(self, x: Data) -> Any:
        if self._layout[0] != "number" or isinstance(x, Censored):
            return super().logpdf(x)
        return self._elementwise(lambda flat: super(Mixture, self).logpdf(flat), x)

    def responsibilities(self, data: Data) -> Floats:
        """The probability that each component made each row: (rows, k).

        A missing row gets the weights, and one that is impossible under all components NaN.
        """
        return self._per_row(lambda block: self._responsibilities(block).T, data)[0]

    def _responsibilities(self, block: Rows) -> Floats:
        bank = self._scorer
        _, marginals, shares = bank.members.posterior(block, bank.log_shares, block.weights)
        shares[:, marginals == -np.inf] = np.nan
        return shares

    def predict(self, data: Data) -> Any:
        """Each row's most probable component."""

        def most_probable(block: Rows) -> Any:
            shares = self._responsibilities(block)
            return np.where(np.isnan(shares[0]), -1, shares.argmax(axis=0))

        best = self._per_row(most_probable, data)[0]
        if (best < 0).any():
            raise RowError("no component can produce this row.", int(best.argmin()))
        return best

    def impute(self, data: Data) -> Imputed:
        """Fill each missing cell with its mean given the rest of its row.

        The components must be multivariate normals or ts.
        """
        if not all(hasattr(component, "_centre_and_matrix") for component in self.components):
            raise ModelError("Imputation needs MultivariateNormal or MultivariateT components.")
        both = self._per_row(self._impute_block, data)[0]
        return Imputed(both[:, 0], both[:, 1])

    def _impute_block(self, block: Rows) -> Floats:
        mean = square = seen = np.zeros((len(block), 1))
        for component, share in zip(self.components, self._responsibilities(block), strict=True):
            own, variance = component._scorer.conditional_moments(block, 0)
            seen, share = seen + share[:, None], share[:, None]
            jump, step = own - mean, share / (seen + 1e-300)
            mean = mean + step * jump
            square = square + np.where(share > 0, share * (variance + (1 - step) * jump * jump), 0)
        gaps = np.isnan(block.values)
        return np.stack(
            [np.where(gaps, mean, block.values), np.where(gaps, square, 0) ** 0.5], axis=1
        )

    def _sample(self, rng: np.random.Generator, n: int) -> Any:
        return self._emit(rng, choose(rng, self.weights, n))

    def _weighted(self) -> list[tuple[float, Any]]:
        if not isinstance(self.components[0], Scalar) or self._layout[0] == "table":
            raise ModelError("A cdf, quantiles and moments need a mixture of one variable.")
        return [(w, c) for w, c in zip(self.weights, self.components, strict=True) if w > 0]

    @property
    def _bounds(self) -> tuple[float, float]:
        lows, highs = zip(*[component._bounds for _, component in self._weighted()], strict=True)
        return min(lows), max(highs)

    def _tail(self, formula: str, x: Floats) -> Floats:
        total = sum(w * component._tail(formula, x) for w, component in self._weighted())
        return np.minimum(total, 1.0)

    def _quantile(self, p: Floats) -> Floats:
        return mixed_quantile(self, self._weighted(), p)

    def _moments(self) -> tuple[float, ...]:
        return mixed_moments(self._weighted())

    @property
    def _position(self) -> tuple[float, ...]:
        return (float(self.weights @ [component._position[0] for component in self.components]),)

    def _bank(self, templates: Sequence[Any], context: Context) -> Bank | None:
        return MixtureBank(self, context) if len(templates) == 1 else None


def mixed_quantile(whole: Scalar, weighted: list[tuple[float, Any]], p: Floats) -> Floats:
    outer, members = extremes(p), [leaf for _, own in weighted for leaf in members_of(own)]
    ends = np.array([member._quantile(outer) for member in members])
    if whole._discrete:
        route: Any = by_bisection if isinstance(members[0], Categorical) else of_counts
        return route(whole, p, ends.min(), ends.max())

    def density(x: Floats) -> Any:
        # The mixture's own would load Numba, which takes longer than all of this.
        return sum(weight * member.pdf(x) for weight, member in weighted)

    return by_newton(whole, p, ends.min(), ends.max(), density)


def mixed_moments(weighted: list[tuple[float, Any]]) -> tuple[float, ...]:
    weights, components = zip(*weighted, strict=True)
    means, variances, skews = np.array([c._moments()[:3] for c in components]).T
    mean = np.dot(weights, means)
    if not math.isfinite(mean):
        return mean, abs(mean), math.nan
    offsets, thirds = means - mean, np.where(variances > 0, skews * variances**1.5, 0.0)
    var = np.dot(weights, variances + offsets**2)
    return mean, var, np.dot(weights, thirds + 3 * offsets * variances + offsets**3) / var**1.5


def members_of(model: Any) -> list[Any]:
    """A mixture's components that have any weight, through every level; or the model alone."""
    if not hasattr(model, "components"):
        return [model]
    weights = np.ones(len(model.components)) if model.weights is None else model.weights
    pairs = zip(weights, model.components, strict=True)
    return [leaf for weight, child in pairs if weight > 0 for leaf in members_of(child)]
