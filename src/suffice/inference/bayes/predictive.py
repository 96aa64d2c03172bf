"""The distribution of a new row, where it has no formula."""

import math
from collections.abc import Callable, Hashable
from functools import cache, reduce
from typing import Any

import numpy as np

from suffice.core.caching import cached_property
from suffice.core.domains import SIMPLEX, normalized
from suffice.core.errors import ModelError
from suffice.core.model import setting
from suffice.core.search import root_near_zero
from suffice.core.types import Data, Floats
from suffice.data.censored import Censored
from suffice.data.drawing import choose
from suffice.data.rows import Rows
from suffice.families.scalar import Scalar
from suffice.inference.bayes.space import each
from suffice.models.mixture import mixed_moments, mixed_quantile

#: A tail this near its goal, relatively, is nearer than the quadrature can tell.
_CLOSE = 1e-9


class Predictive(Scalar):
    """`model` averaged over a posterior: `values` has an array for each blank, by `weights`.

    Where a blank bounds the data, an average would fall in steps beyond the values seen. There the
    `posterior` is integrated again.
    """

    model: Any = setting()
    values: Any = setting()
    weights: Any = setting()
    posterior: Any = setting()
    _summarizable = False

    def _check(self) -> None:
        vars(self)["weights"] = SIMPLEX.accept("weights", self.weights)
        vars(self)["values"] = tuple(np.array(own, float) for own in self.values)
        if [len(own) for own in self.values] != [len(self.weights)] * len(self.model.blanks):
            raise ModelError("A Predictive needs a value of each blank for each weight.")

    @cached_property
    def _members(self) -> list[tuple[float, Any]]:
        alternatives = each(dict(zip(self.model.blanks, self.values, strict=True)))
        return list(zip(self.weights, (self.model.fill(**p) for p in alternatives), strict=True))

    @property
    def _key(self) -> Any:
        return self.model, *[own.tobytes() for own in (*self.values, self.weights)]

    @property
    def name(self) -> str:
        return f"Predictive({self.model.name})"

    def __repr__(self) -> str:
        return f"Predictive({self.model!r}, averaged over {len(self.weights):,} points)"

    @property
    def _discrete(self) -> Hashable:
        return self.model._discrete

    @property
    def _sequential(self) -> bool:  # type: ignore[override]
        return self.model._sequential

    @property
    def _layout(self) -> Any:
        return self._members[0][1]._layout

    def _read(self, data: Data, weights: Data = None) -> Rows:
        return self._members[0][1]._read(data, weights)

    def _log_average(self, logs: Callable[[Any], Any]) -> Any:
        with np.errstate(all="ignore"):
            return reduce(np.logaddexp, (math.log(w) + logs(m) for w, m in self._members))

    def logpdf(self, x: Data) -> Any:
        if self._sequential:
            return self._log_average(lambda model: model.logpdf(x))
        if self._layout[0] != "number" or isinstance(x, Censored):
            return super().logpdf(x)
        return self._elementwise(lambda flat: super(Predictive, self).logpdf(flat), x)

    def loglik(self, data: Data, weights: Data = None) -> float:
        if self._sequential:
            return float(np.sum(self.logpdf(data) * (1 if weights is None else np.array(weights))))
        return super().loglik(data, weights)

    def _log_likelihoods(self, block: Rows) -> Floats:
        result = self._log_average(lambda model: model._log_likelihoods(block))
        for at in self._beyond(block.values) if block.upper is None else ():
            if (exact := self.posterior._log_chance(*block.values[[at, at]])) is not None:
                result[at] = exact
        return result

    def _beyond(self, x: Floats) -> Any:
        if self.posterior is None:
            return []
        least, most = self.posterior._settled_range
        return np.flatnonzero(((x < least) | (x > most)) & np.isfinite(x))

    def _one_variable(self) -> list[tuple[float, Any]]:
        if self._layout[0] == "table" or self._sequential:
            raise ModelError("A cdf, quantiles and moments need a model of one variable.")
        return self._members

    @property
    def _bounds(self) -> tuple[float, float]:
        lows, highs = zip(*[model._bounds for _, model in self._one_variable()], strict=True)
        return min(lows), max(highs)

    def _tail(self, formula: str, x: Floats) -> Floats:
        result = self._average_tail(formula, x)
        for at in self._beyond(x):
            upper = x[at] > self.posterior._settled_range[1]
            tail = math.exp(self._log_tail(x[at], upper))
            result[at] = tail if upper == (formula == "_sf") else 1 - tail
        return result

    def _average_tail(self, formula: str, x: Floats) -> Floats:
        return np.minimum(sum(w * m._tail(formula, x) for w, m in self._one_variable()), 1.0)

    def _log_tail(self, x: float, upper: bool) -> float:
        exact = self.posterior._log_chance(*((x, None) if upper else (None, x)))
        if exact is None:
            return np.log(self._average_tail("_sf" if upper else "_cdf", np.array([x]))[0])
        return exact

    def _quantile(self, p: Floats) -> Floats:
        if self.posterior is None or self._discrete:
            return mixed_quantile(self, self._one_variable(), p)
        # Each tail beyond the values seen takes an integral, so the average gets near first.
        x = self._with(posterior=None)._quantile(p)
        for at in self._beyond(x):
            x[at] = self._refined(x[at], p[at])
        return x

    def _refined(self, x: float, p: float) -> float:
        """The quantile near `x`, sought by the log of its distance from the values seen."""
        least, most = self.posterior._settled_range
        upper = x > most
        edge, goal = (most, math.log1p(-p)) if upper else (least, math.log(p))

        @cache
        def miss(t: float) -> float:
            gap = self._log_tail(edge + (x - edge) * math.exp(t), upper) - goal
            return 0.0 if abs(gap) < _CLOSE else gap

        return edge + (x - edge) * math.exp(root_near_zero(miss, 100) or 0.0)

    def _moments(self) -> tuple[float, ...]:
        # Points so light that only rounding keeps them must not make a moment infinite.
        weighted = [(w, m) for w, m in self._one_variable() if w > 1e-6 or math.isfinite(m.var)]
        mean, var, skewness = mixed_moments(weighted)
        weights, means, variances = np.array([(w, m.mean, m.var) for w, m in weighted]).T
        offsets = means - np.median(means)
        if _endless(weights, abs(offsets)):
            return math.inf if self._bounds[0] >= 0 else math.nan, math.inf, math.nan
        if _endless(weights, variances + offsets**2):
            return mean, math.inf, math.nan
        return mean, var, skewness

    @property
    def mean(self) -> Any:
        if self._layout[0] == "table":
            return sum(w * model.mean for w, model in self._members)
        return super().mean

    def sample(self, n: Any, seed: Any = None) -> Any:
        if not self._sequential:
            return super().sample(n, seed)
        rng = np.random.default_rng(seed)
        return self._members[choose(rng, self.weights, 1)[0]][1].sample(n, rng)

    @property
    def _draws_per_block(self) -> int:
        return super()._draws_per_block + 1000 * len(self.weights)

    def _sample(self, rng: np.random.Generator, n: int) -> Any:
        counts = rng.multinomial(n, normalized(self.weights)).tolist()
        pairs = zip(self._members, counts, strict=True)
        drawn = [model._sample(rng, count) for (_, model), count in pairs if count or not n]
        return rng.permutation(np.concatenate(drawn))


def _endless(weights: Floats, sizes: Floats) -> bool:
    """Whether an average rests on its farthest points, so that more of them would raise it."""
    order = np.argsort(-sizes)
    terms = (weights * sizes)[order]
    return bool(terms[weights[order].cumsum() < 1e-7].sum() > 0.1 * terms.sum())
