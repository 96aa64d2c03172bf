"""Families that are a monotone function of another family."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import expm1

from suffice.core.dot import dot
from suffice.core.statistics import Score, Sums
from suffice.core.types import Floats
from suffice.data.rows import Ranges
from suffice.data.support import POSITIVE_REALS
from suffice.families.continuous import Continuous


@dataclass
class Mapped(Sums):
    """The statistic of the transformed values, and the sum of the transform's log slopes."""

    transformed: Any
    log_slope: float

    @property
    def n(self) -> float:
        return self.transformed.n


class Transformed(Continuous):
    """A positive variable whose `_forward` image follows `_base`. By default, its logarithm.

    Densities, tails, quantiles, draws, statistics and derivatives all come from the base.
    """

    support = POSITIVE_REALS
    _increasing: ClassVar[bool] = True

    @property
    def _base(self) -> Continuous:
        """The model of the transformed variable, blank where this one is."""
        raise NotImplementedError

    def _from_base(self, base: Any) -> Self:
        raise NotImplementedError

    def _jacobian(self) -> Floats:
        """The derivatives of the base's unit-free coordinates (rows) by this family's."""
        raise NotImplementedError

    def _forward(self, x: Floats) -> Floats:
        return np.log(x)

    def _backward(self, y: Floats) -> Floats:
        return np.exp(y)

    def _log_slope(self, x: Floats, y: Floats) -> Floats:
        """log |dy/dx|."""
        return -y

    def _logpdf(self, x: Floats) -> Floats:
        y = self._forward(x)
        return self._base._logpdf(y) + self._log_slope(x, y)

    def _cdf(self, x: Floats) -> Floats:
        return (self._base._cdf if self._increasing else self._base._sf)(self._forward(x))

    def _sf(self, x: Floats) -> Floats:
        return (self._base._sf if self._increasing else self._base._cdf)(self._forward(x))

    def _logcdf(self, x: Floats) -> Floats:
        return (self._base._logcdf if self._increasing else self._base._logsf)(self._forward(x))

    def _logsf(self, x: Floats) -> Floats:
        return (self._base._logsf if self._increasing else self._base._logcdf)(self._forward(x))

    def _quantile(self, p: Floats) -> Floats:
        base = self._base
        return self._backward(base._quantile(p) if self._increasing else base._upper_quantile(p))

    def _sample(self, rng: np.random.Generator, n: int) -> Floats:
        return self._backward(self._base._sample(rng, n))

    @property
    def _multipass(self) -> bool:
        return self._base._multipass

    @property
    def _one_pass(self) -> bool:
        return self._base._one_pass

    def _summarize(self, x: Floats, weights: Floats) -> Any:
        y = self._forward(x)
        return Mapped(self._base._summarize(y, weights), dot(self._log_slope(x, y), weights))

    def _estimate(self, stats: Any) -> Self | None:
        base = self._base._estimate(stats.transformed)
        return None if base is None else self._from_base(base)

    def _starts(self, stats: Any) -> Iterable[Self]:
        return map(self._from_base, self._base._starts(stats.transformed))

    def _score(self, stats: Any) -> Score:
        score = self._base._score(stats.transformed).through(self._jacobian())
        score.value += stats.log_slope
        return score

    def _ranges_score(self, ranges: Ranges, weights: Floats, names: Sequence[str]) -> Score:
        base, jacobian = self._base, self._jacobian()
        moving = abs(jacobian) @ np.array([name in names for name in self._domains])
        base_names = [name for name, moves in zip(base._domains, moving, strict=True) if moves]
        mapped = ranges.mapped(lambda x: self._forward(np.maximum(x, 0.0)), self._increasing)
        return base._ranges_score(mapped, weights, base_names).through(jacobian)


def moments_from_logs(scale: float, first: float, second: float, third: float) -> tuple[float, ...]:
    """Mean, variance and skewness from log E (X/scale)ᵏ for k = 1, 2, 3; inf where undefined."""
    mean = scale * np.exp(first)
    if second == np.inf:
        return mean, np.inf, np.nan
    spread = expm1(second - 2 * first)
    return mean, mean * mean * spread, (expm1(third - 3 * first) - 3 * spread) / spread**1.5
