import math
from typing import Any

import numpy as np
from scipy.special import expit, poch

from suffice.core.errors import ModelError
from suffice.core.model import setting
from suffice.core.types import Floats
from suffice.data.support import POSITIVE_REALS
from suffice.families.beta_prime import BetaPrime
from suffice.families.continuous import Continuous
from suffice.families.inverse_gamma import InverseGamma
from suffice.families.scalar import Scalar
from suffice.families.transformed import moments_from_logs


class SquareRoot(Continuous):
    """The root of a filled, positive `model`: the distribution of an sd, from its variance's."""

    model: Any = setting()
    support = POSITIVE_REALS
    #: It has no blank that could follow a change of units.
    _has_units = False

    def _check(self) -> None:
        model = self.model
        if not isinstance(model, Scalar) or model.blanks or model._discrete or model._bounds[0] < 0:
            raise ModelError(f"A square needs a filled density of positive values, not {model!r}.")

    @property
    def _bounds(self) -> tuple[float, float]:
        low, high = self.model._bounds
        return math.sqrt(low), math.sqrt(high)

    def _logpdf(self, x: Floats) -> Floats:
        return self.model.logpdf(x * x) + np.log(2 * x)

    def _tail(self, formula: str, x: Floats) -> Floats:
        return self.model._tail(formula, x * abs(x))

    def _quantile(self, p: Floats) -> Floats:
        return np.sqrt(self.model._quantile(p))

    def _sample(self, rng: np.random.Generator, n: int) -> Floats:
        return np.sqrt(self.model._sample(rng, n))

    def _moments(self) -> tuple[float, ...]:
        model, halves = self.model, np.array([0.5, 1.0, 1.5])
        if isinstance(model, InverseGamma | BetaPrime):
            tail = model.shape if isinstance(model, InverseGamma) else model.b
            ratios = np.where(halves < tail, poch(tail, -halves) * tail**halves, np.inf)
            ratios *= poch(model.a, halves) if isinstance(model, BetaPrime) else 1
            return moments_from_logs(math.sqrt(model.scale / tail), *np.log(ratios))
        levels = expit(np.linspace(-34, 34, 273))
        x, masses = self._quantile(levels), levels * levels[::-1] / 4
        mean = masses @ x
        var = masses @ (x - mean) ** 2
        return mean, var, masses @ (x - mean) ** 3 / var**1.5
