"""Statistics that merge with `+`: the sum over two sets of rows is that of their union."""

import math
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np

from suffice.core.dot import are_ones, dot, dot_of_logs, dot_of_squares, total
from suffice.core.special import log_gap
from suffice.core.types import Floats

#: Raw sums are subtracted only if this share of them survives. Otherwise the values are centred.
_SURVIVES = 1 / 64


class Sums:
    """A dataclass that merges field by field."""

    def __add__(self, other: Self) -> Self:
        return type(self)(*[mine + vars(other)[name] for name, mine in vars(self).items()])


class Each(list):
    """Several statistics, which merge one by one."""

    def __add__(self, other: Any) -> Any:
        return Each(mine + theirs for mine, theirs in zip(self, other, strict=True))


@dataclass
class Score(Sums):
    """A log-likelihood with its derivatives by each parameter's unit-free coordinate."""

    n: float
    value: float
    gradient: Floats
    hessian: Floats

    @classmethod
    def of(cls, n: float, value: float, gradient: Any, hessian: Any) -> Self:
        """Build the total over `n` rows from the means per row."""
        return cls(n, n * float(value), n * np.array(gradient), n * np.array(hessian))

    def through(self, jacobian: Floats) -> "Score":
        """The same score in new coordinates u, where the present ones are `jacobian @ u`."""
        hessian = jacobian.T.dot(self.hessian).dot(jacobian)
        return Score(self.n, self.value, self.gradient.dot(jacobian), hessian)


@dataclass
class Moments:
    """The mean and the variance, centred so that an offset costs no digits."""

    n: float
    mean: float
    var: float
    #: What rounding left out of `mean`.
    residue: float = field(default=0.0, repr=False)

    @classmethod
    def of(cls, x: Floats, weights: Floats) -> Self:
        n = total(weights)
        if n == 0:
            return cls(0.0, 0.0, 0.0)
        origin, mean, square = 0.0, dot(x, weights) / n, dot_of_squares(x, weights) / n
        if not square * (1 - _SURVIVES) > mean * mean or square == math.inf:
            origin, x = mean, x - mean
            mean, square = dot(x, weights) / n, dot_of_squares(x, weights) / n
        return cls._at(n, origin, mean, max(square - mean * mean, 0.0))

    @classmethod
    def _at(cls, n: float, origin: float, shift: float, var: float) -> Self:
        mean = origin + shift
        return cls(n, mean, var, shift - (mean - origin))

    @property
    def sd(self) -> float:
        return self.var**0.5

    def beyond(self, centre: float) -> float:
        """The mean less `centre`."""
        return self.mean - centre + self.residue

    def about(self, centre: float) -> float:
        """The mean square distance from `centre`."""
        distance = self.beyond(centre)
        return self.var + distance * distance

    def __add__(self, other: Self) -> Self:
        heavy, light = (self, other) if self.n >= other.n else (other, self)
        if light.n == 0:
            return heavy
        n = self.n + other.n
        share, distance = light.n / n, light.beyond(heavy.mean) - heavy.residue
        var = heavy.n / n * (heavy.var + share * distance * distance) + share * light.var
        return self._at(n, heavy.mean, heavy.residue + share * distance, var)


@dataclass
class Scatters:
    """For each of k groups, the weight, the mean vector and the scatter about that mean."""

    counts: Floats
    means: Floats
    #: (k, d, d), or (k, d, 1) for the diagonals alone.
    scatters: Floats

    @property
    def n(self) -> float:
        return float(self.counts.sum())

    def are_within(self, limit: float) -> bool:
        """Whether every cell behind them is sure to have been a number, and below `limit`."""
        diagonal = self.scatters.shape[2] == 1
        squares = self.scatters[..., 0] if diagonal else self.scatters.diagonal(0, 1, 2)
        with np.errstate(all="ignore"):
            return bool((np.sqrt(squares) + abs(self.means)).max() < limit)

    def without(self, part: Self) -> Self:
        """The moments of the rest, given those of a part."""
        counts = np.maximum(self.counts - part.counts, 0.0)
        counts[counts < 1e-12 * self.counts] = 0.0
        means = (
            self.means
            + (self.means - part.means) * (part.counts / (counts + 1e-300) * (counts > 0))[:, None]
        )
        taken = part.about(self.means) + self._products(means - self.means, counts)
        return type(self)(counts, means, (self.scatters - taken) * (counts > 0)[:, None, None])

    def about(self, centres: Floats) -> Floats:
        """The scatters about other centres."""
        return self.scatters + self._products(self.means - centres, self.counts)

    def _products(self, offsets: Floats, weights: Floats) -> Floats:
        column = offsets[:, :, None]
        row = column if self.scatters.shape[2] == 1 else offsets[:, None, :]
        return column * row * weights[:, None, None]

    def __add__(self, other: Self) -> Self:
        counts = self.counts + other.counts
        share, jump = other.counts / (counts + 1e-300), other.means - self.means
        scatters = self.scatters + other.scatters + self._products(jump, self.counts * share)
        return type(self)(counts, self.means + share[:, None] * jump, scatters)


@dataclass
class Centred:
    """A mean, and the mean divergence of the values from it.

    For a Bregman divergence, the mean divergence from any other point is that from the mean plus
    the mean's own. So these statistics merge exactly, with no raw sums that cancel.
    """

    n: float
    mean: float
    spread: float
    #: The function whose gap from its tangent is the divergence.
    potential: ClassVar[np.ufunc]
    #: Its rounding errors are at least those of a number this large.
    least_level: ClassVar[float] = 0.0

    @staticmethod
    def divergence(x: Any, centre: float) -> Any:
        raise NotImplementedError

    @classmethod
    def _total_potential(cls, x: Floats, weights: Floats) -> float:
        return dot(cls.potential(x), weights)

    @classmethod
    def of(cls, x: Floats, weights: Floats) -> Self:
        n = total(weights)
        if n == 0:
            return cls(0.0, 1.0, 0.0)
        mean = dot(x, weights) / n
        level = float(cls.potential(np.float64(mean)))
        spread = cls._total_potential(x, weights) / n - level
        if not _SURVIVES * max(abs(level), cls.least_level) < abs(spread) < math.inf:
            spread = dot(cls.divergence(x, mean), weights) / n
        return cls(n, mean, abs(spread))

    def about(self, centre: float) -> float:
        """The mean divergence of the values from `centre`."""
        return self.spread + float(self.divergence(self.mean, centre))

    def __add__(self, other: Self) -> Self:
        if other.n == 0 or self.n == 0:
            return other if self.n == 0 else self
        n = self.n + other.n
        heavy, light = (self, other) if self.n >= other.n else (other, self)
        mean = heavy.mean + (light.mean - heavy.mean) * (light.n / n)
        return type(self)(n, mean, self.n / n * self.about(mean) + other.n / n * other.about(mean))


class LogMoments(Centred):
    """The mean, with log(mean) − mean(log x) as its spread."""

    potential, least_level = np.log, 1.0

    @classmethod
    def _total_potential(cls, x: Floats, weights: Floats) -> float:
        return dot_of_logs(x, weights)

    @staticmethod
    def divergence(x: Any, centre: float) -> Any:
        return log_gap(x * (1 / centre))


class ReciprocalMoments(Centred):
    """The mean, with mean(1/x) − 1/mean as its spread."""

    potential = np.reciprocal

    @staticmethod
    def divergence(x: Any, centre: float) -> Any:
        relative = (x - centre) / centre
        return relative * relative / x


@dataclass
class Extent:
    """The smallest and largest value."""

    n: float
    low: float
    high: float

    @classmethod
    def of(cls, x: Floats, weights: Floats) -> Self:
        x = x if are_ones(weights) else x[weights > 0]
        return cls(total(weights), float(x.min(initial=np.inf)), float(x.max(initial=-np.inf)))

    def __add__(self, other: Self) -> Self:
        return type(self)(self.n + other.n, min(self.low, other.low), max(self.high, other.high))


class Sample:
    """The values themselves: all that suffices for a family with no finite statistic."""

    def __init__(self, values: Floats, weights: Floats) -> None:
        self.values = values
        self.weights = weights
        self.n = total(weights)

    @classmethod
    def of(cls, x: Floats, weights: Floats) -> Self:
        return cls(x, weights)

    @property
    def moments(self) -> Moments:
        return Moments.of(self.values, self.weights)

    @property
    def mean(self) -> float:
        return dot(self.values, self.weights) / self.n

    def quantiles(self, shares: Any) -> Floats:
        """Weighted quantiles; where a share falls between two values, their midpoint."""
        # The margin absorbs rounding in the running sum, so that weights equal repeated rows.
        shares = np.multiply.outer([1 - 1e-13, 1 + 1e-13], shares)
        if are_ones(self.weights) or self.weights.min() == self.weights.max():
            places = np.ceil(shares * len(self.values)).astype(np.intp) - 1
            ordered = _in_order_at(self.values, places)
        else:
            order = self.values.argsort()
            ordered, cumulative = self.values[order], self.weights[order].cumsum()
            places = cumulative.searchsorted(shares * cumulative[-1])
        below, above = ordered.take(places, mode="clip")
        return below + (above - below) / 2

    def __add__(self, other: Self) -> Self:
        values = np.concatenate([self.values, other.values])
        return self.of(values, np.concatenate([self.weights, other.weights]))

    def __repr__(self) -> str:
        return f"{type(self).__name__}(n={self.n:g}, {len(self.values)} values)"


def _in_order_at(values: Floats, places: Any) -> Floats:
    """A copy that is as if sorted at these places. For one place or two in a row, no more is."""
    first, last = (places.min(), places.max()) if len(values) > 2000 else (0, len(values))
    if not 0 < last <= min(first + 1, len(values) - 1):
        return np.sort(values)
    ordered = np.partition(values, last)
    ordered[last - 1] = ordered[:last].max()
    return ordered


class Tally(Sample):
    """Each distinct whole number, with its total weight."""

    @classmethod
    def of(cls, x: Floats, weights: Floats) -> Self:
        if len(x) and x.max() < 4 * len(x) + 256:
            totals = np.bincount(x.astype(np.intp), weights)
            values = np.arange(float(len(totals)))
        else:
            values, codes = np.unique(x, return_inverse=True)
            totals = np.bincount(codes, weights)
        return cls(values[totals > 0], totals[totals > 0].astype(float))
