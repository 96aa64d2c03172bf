import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import i0e, i1e

from suffice.core.domains import LOCATION, NON_NEGATIVE
from suffice.core.dot import dot
from suffice.core.errors import FitError, RowError
from suffice.core.model import parameter
from suffice.core.newton import maximize
from suffice.core.quadrature import Integral
from suffice.core.special import LOG_2PI
from suffice.core.statistics import Score
from suffice.core.types import Data, Floats
from suffice.data.rows import Rows
from suffice.families.continuous import Continuous

#: Panels end where the log density has fallen by these amounts, and at these angles.
_FALLS, _SIXTHS = np.append([0.1, 0.4], np.arange(1.0, 750)), np.linspace(0, math.pi, 7)


def _versine(angle: Any) -> Any:
    """1 − cos(angle), accurate for small angles."""
    return 2 * np.sin(angle / 2) ** 2


@dataclass
class CircularMoments:
    """The mean direction, and the mean of 1 − cos of the angles from it."""

    n: float
    direction: float
    spread: float

    @classmethod
    def of(cls, x: Floats, weights: Floats) -> Self:
        n = float(weights.sum())
        direction = math.atan2(dot(np.sin(x), weights), dot(np.cos(x), weights))
        return cls(n, direction, dot(_versine(x - direction), weights) / n if n else 0.0)

    def about(self, centre: float) -> float:
        return self.spread + (1 - self.spread) * float(_versine(self.direction - centre))

    def __add__(self, other: Self) -> Self:
        n = self.n + other.n
        if n == 0:
            return self
        lengths = np.array([self.n * (1 - self.spread), other.n * (1 - other.spread)])
        direction = self.of(np.array([self.direction, other.direction]), lengths).direction
        spread = (self.n * self.about(direction) + other.n * other.about(direction)) / n
        return type(self)(n, direction, spread)


class VonMises(Continuous):
    """A bell curve on the circle, for angles in radians.

    The density repeats every 2π. The cdf, quantiles, moments and draws refer to the turn from
    `loc` − π to `loc` + π.
    """

    loc: float = parameter(LOCATION)
    concentration: float = parameter(NON_NEGATIVE)
    _statistic = CircularMoments
    _has_units = False
    # The moments of an angle are the means of its sine and cosine.
    _moments_are_likeliest = True

    @property
    def _bounds(self) -> tuple[float, float]:
        return self.loc - math.pi, self.loc + math.pi

    @property
    def _spread(self) -> float:
        return 1 / math.sqrt(1 + self.concentration)

    def _logpdf(self, x: Floats) -> Floats:
        return self._of_versine(_versine(x - self.loc))

    def _of_versine(self, versine: Any) -> Any:
        return -self.concentration * versine - (LOG_2PI + math.log(i0e(self.concentration)))

    def _log_density(self, x: Floats) -> Floats:
        return np.where(np.isinf(x), -np.inf, self._logpdf(x))

    @property
    def _turn(self) -> Integral:
        """The distribution of the angle from `loc`."""
        return self._cached("turn", self._integrate)

    def _integrate(self) -> Integral:
        falls = _FALLS[: _FALLS.searchsorted(2 * self.concentration)]
        angles = 2 * np.arcsin(np.sqrt(falls / (2 * self.concentration)))
        angles = np.append(angles, _SIXTHS)
        edges = np.unique([-angles, angles])
        return Integral(lambda angle: self._of_versine(_versine(angle)), edges)

    def _cdf(self, x: Floats) -> Floats:
        return self._turn.cdf(x - self.loc)

    def _sf(self, x: Floats) -> Floats:
        return self._turn.cdf(self.loc - x)

    def _quantile(self, p: Floats) -> Floats:
        return self.loc + np.sign(0.5 - p) * self._turn.quantile(np.minimum(p, 1 - p))

    def _log_between(self, lower: Floats, upper: Floats) -> Floats:
        turns = 2 * math.pi * np.round((lower - self.loc) / (2 * math.pi))
        first, last = lower - turns, upper - turns
        wrapped = self._log_below(last - 2 * math.pi)
        return np.logaddexp(super()._log_between(first, last), wrapped)

    def _sample(self, rng: np.random.Generator, n: int) -> Floats:
        return self.loc + rng.vonmises(0.0, self.concentration, n)

    def _moments(self) -> tuple[float, ...]:
        return self.loc, self._turn.moments()[1], 0.0

    def _rough_moments(self) -> tuple[float, ...]:
        return self.loc, 1 / (3 / math.pi**2 + self.concentration)

    def _to_scipy(self, stats: Any) -> Any:
        return stats.vonmises(self.concentration, self.loc)

    def _read(self, data: Data, weights: Data = None) -> Rows:
        rows = super()._read(data, weights)
        if rows.upper is not None and (wide := rows.upper - rows.values > 2 * math.pi).any():
            problem = "a censored angle needs two ends, at most 2π apart."
            raise RowError(problem, int(wide.argmax()))
        return rows

    def _score(self, stats: CircularMoments) -> Score:
        k, unit = self.concentration, self._spread
        versine = stats.about(self.loc)
        if k < 1e4:
            resultant = i1e(k) / i0e(k)
            expected, bend = 1 - resultant, k * k * (1 - resultant**2) - k * resultant
        else:  # The ratio of Bessel functions is too near 1 to be subtracted from it.
            expected, bend = (0.5 + (1 + 1 / k) / (8 * k)) / k, 0.5 + 0.25 / k
        by_loc = k * unit * (1 - stats.spread) * math.sin(stats.direction - self.loc)
        by_k = k * (expected - versine)
        hessian = [[-k * unit * unit * (1 - versine), by_loc], [by_loc, by_k - bend]]
        return Score.of(stats.n, self._of_versine(versine), [by_loc, by_k], hessian)

    def _estimate(self, stats: CircularMoments) -> Self:
        loc = stats.direction if self.loc is None else self.loc
        spread = stats.about(loc)
        spread *= spread > 1e-28  # Angles a whole turn apart differ by rounding alone.
        if self.loc is None and spread > 1 - 1e-12:
            raise FitError(
                "The angles balance around the circle, so VonMises' loc is not identified."
            )
        if spread >= 1 or spread == 0 or self.concentration is not None:
            return self.fill(loc=loc, concentration=0.0 if spread else math.inf)
        length = 1 - spread
        start = self.fill(loc=loc, concentration=length * (2 - length**2) / (spread * (1 + length)))
        return maximize(lambda model: model._score(stats), start, ["concentration"]).model
