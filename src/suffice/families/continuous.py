"""Distributions with a density."""

import math

import numpy as np

from suffice.core.types import Floats
from suffice.families.univariate import OUTSIDE, Univariate


class Continuous(Univariate):
    """A distribution with a density."""

    @property
    def _edge_power(self) -> float:
        """p, where the density goes as the p-th power of the distance from its lower end."""
        return math.inf

    def _log_density(self, x: Floats) -> Floats:
        low, high = self._bounds
        result = self._logpdf(x)
        if x.min(initial=np.inf) > low and x.max(initial=-np.inf) < high:
            return result
        result[(x < low) | (x > high) | np.isinf(x)] = -np.inf
        if (undefined := np.isnan(result)).any():
            result[undefined] = -np.inf
            if self._edge_power < 0:
                result[x == low] = np.inf
            elif self._edge_power == 0:
                result[x == low] = self._logpdf(self._quantile(np.array([1e-20])))
        return result

    def _tail(self, formula: str, x: Floats) -> Floats:
        low, high = self._bounds
        result = getattr(self, formula)(x)
        result[x <= low], result[x >= high] = OUTSIDE[formula]
        return result
