"""The cdf, quantiles and moments of anything that describes one number."""

import math
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from suffice.core.errors import DataError
from suffice.core.types import Data, Floats
from suffice.data.arrays import as_floats
from suffice.data.rows import Rows
from suffice.families.distribution import Distribution
from suffice.families.quantiles import by_bisection

#: As a `_tail_cost`: that of a formula, and that of an incomplete gamma or beta function.
DIRECT, ITERATIVE = 3, 64


class Scalar(Distribution):
    #: About how many passes over the values a tail or a quantile is worth. It decides from how many
    #: values on the threads share them.
    _tail_cost: ClassVar[int] = DIRECT

    def cdf(self, x: Data) -> Any:
        """P(X ≤ x)."""
        return self._elementwise(lambda x: self._tail("_cdf", x), x, self._tail_cost)

    def sf(self, x: Data) -> Any:
        """P(X > x), accurate far into the upper tail."""
        return self._elementwise(lambda x: self._tail("_sf", x), x, self._tail_cost)

    def quantile(self, p: Data) -> Any:
        """The smallest x with P(X ≤ x) ≥ p."""
        return self._elementwise(self._checked_quantile, p, self._tail_cost)

    @property
    def mean(self) -> float:
        """The mean; inf or NaN where it does not exist."""
        return self._moment(0)

    @property
    def var(self) -> float:
        """The variance; inf or NaN where it does not exist."""
        return self._moment(1)

    @property
    def sd(self) -> float:
        return math.sqrt(self.var)

    @property
    def skewness(self) -> float:
        return self._moment(2)

    def to_scipy(self) -> Any:
        """The same distribution, frozen, from `scipy.stats`."""
        from scipy import stats

        self._require_filled()
        return self._to_scipy(stats)

    def _to_scipy(self, stats: Any) -> Any:
        """Where SciPy has no such family, one that calls back to this model."""
        calls = {
            "_cdf": self.cdf,
            "_sf": self.sf,
            "_ppf": self.quantile,
            "_pdf": self.pdf,
            "_pmf": self.pdf,
        }

        def method(call: Callable[[Any], Any]) -> Any:
            return lambda _, x: call(x)

        methods = {name: method(call) for name, call in calls.items()}
        kind = stats.rv_discrete if self._discrete else stats.rv_continuous
        return type(type(self).__name__, (kind,), methods)(a=self._bounds[0], b=self._bounds[1])()

    @property
    def _bounds(self) -> tuple[float, float]:
        """The ends of the range that a filled model can produce."""
        raise NotImplementedError

    def _tail(self, formula: str, x: Floats) -> Floats:
        """`_cdf`, `_sf`, `_logcdf` or `_logsf`, for any x."""
        raise NotImplementedError

    def _quantile(self, p: Floats) -> Floats:
        return by_bisection(self, p, *self._bounds)

    def _moments(self) -> tuple[float, ...]:
        """The mean, the variance, the skewness and, where a fit needs it, the excess kurtosis."""
        raise NotImplementedError

    def _rough_moments(self) -> tuple[float, ...]:
        """A centre and a squared width, for checks that EM makes at every step."""
        return self._moments()

    def _elementwise(
        self, function: Callable[[Floats], Floats], x: Data, cost: int = DIRECT
    ) -> Any:
        self._require_filled()
        values = as_floats(x)

        def work(flat: Floats) -> Floats:
            result = function(flat)
            if np.isnan(flat.min(initial=0.0)):
                result[np.isnan(flat)] = np.nan
            return result

        with np.errstate(all="ignore"):
            result = Rows(values.reshape(-1)).map(lambda block: work(block.values), cost)
        return result.reshape(values.shape)[()]

    def _moment(self, index: int) -> float:
        self._require_filled()
        with np.errstate(all="ignore"):
            return float(self._moments()[index])

    def _checked_quantile(self, p: Floats) -> Floats:
        low, high = self._bounds
        if p.min(initial=0.5) > 0 and p.max(initial=0.5) < 1:
            return self._quantile(p)
        if (outside := (p < 0) | (p > 1)).any():
            raise DataError(f"A probability lies from 0 to 1, but {p[outside][0]:g} was given.")
        inside = (p > 0) & (p < 1)
        result = np.where(p == 0, float(low), float(high))
        result[inside] = self._quantile(p[inside])
        return result
