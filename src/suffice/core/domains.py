"""Where a parameter may lie, and how to move it without leaving.

Solvers never see raw values. They take steps in coordinates that have no units: a positive
parameter moves by its logarithm, a probability by its log odds, and a location in multiples of
the model's own spread. That is what makes every fit independent of units and offsets.
"""

import math
from contextlib import suppress
from numbers import Real
from typing import Any

import numpy as np

from suffice.core.errors import ModelError


def normalized(totals: Any) -> Any:
    """Shares along the last axis."""
    return totals / totals.sum(axis=-1, keepdims=True)


class Domain:
    """Any finite number; the base of the other domains."""

    def __init__(self, description: str, *, edges: tuple[float, ...] = (), rank: int = 2) -> None:
        self.description = description
        #: Limits that are valid values, but where the usual standard errors do not hold.
        self.edges = edges
        #: The method of moments matches the lowest moment with the lowest rank.
        self.rank = rank

    def accept(self, name: str, value: Any) -> Any:
        """Return `value` in its stored form, or raise ModelError."""
        if type(value) is float and self._holds(value):
            return value
        if isinstance(value, np.ndarray) and value.ndim == 0:
            value = value.item()
        if not (isinstance(value, float | Real) and (self._holds(value) or value in self.edges)):
            raise self.refusal(name, value)
        return float(value)

    def refusal(self, name: str, value: Any) -> ModelError:
        shown = value.tolist() if isinstance(value, np.generic | np.ndarray) else value
        return ModelError(f"{name} must be {self.description}, not {shown!r:.80}.")

    def _holds(self, value: Any) -> bool:
        return math.isfinite(value)

    def n_free(self, value: Any) -> int:
        """How many numbers it takes to specify the value."""
        return 1

    def move(self, value: Any, step: Any) -> Any:
        return value + step

    def slope(self, value: Any) -> Any:
        """The derivative of `move` at a step of zero."""
        return 1.0

    def coordinate(self, value: Any) -> Any:
        """The value on a scale along which it can be extrapolated without leaving the domain."""
        return value

    def from_coordinate(self, coordinate: Any) -> Any:
        return coordinate

    def smoothed(self, value: Any, n: float) -> Any:
        """An estimate from `n` rows, as if each outcome had been seen half a time more."""
        return value

    def interval(self, value: Any, margin: Any) -> tuple[Any, Any]:
        """`value` ± `margin`, bent so that both ends stay in the domain."""
        step = margin / self.slope(value) if value not in self.edges else math.nan
        return self.move(value, -step), self.move(value, step)


class Positive(Domain):
    def _holds(self, value: Any) -> bool:
        return 0 < value < math.inf

    def move(self, value: Any, step: Any) -> Any:
        return value * math.exp(min(max(step, -700.0), 700.0))

    def slope(self, value: Any) -> Any:
        return value

    def coordinate(self, value: Any) -> Any:
        return np.log(np.minimum(np.maximum(value, 1e-300), 1e300))

    def from_coordinate(self, coordinate: Any) -> Any:
        return np.exp(np.minimum(np.maximum(coordinate, -690.0), 690.0))

    def smoothed(self, value: Any, n: float) -> Any:
        return 0.5 / n if self.edges and value == 0 else value


class Probability(Domain):
    def _holds(self, value: Any) -> bool:
        return 0 < value < 1

    def move(self, value: Any, step: Any) -> Any:
        return value / (value + (1 - value) * math.exp(min(-step, 700.0)))

    def slope(self, value: Any) -> Any:
        return value * (1 - value)

    def coordinate(self, value: Any) -> Any:
        return math.asin(math.sqrt(value))

    def from_coordinate(self, coordinate: Any) -> Any:
        return math.sin(coordinate) ** 2

    def smoothed(self, value: Any, n: float) -> Any:
        return (value * n + 0.5) / (n + 1)


class Between(Domain):
    """An open interval, moved as a probability is, or as a positive number if an end is open."""

    def __init__(self, low: float, high: float) -> None:
        super().__init__(f"a number strictly between {low:g} and {high:g}")
        self.low, self.high = low, high
        bounded = math.isfinite(high - low)
        self._inner = Probability("") if bounded else Positive("")
        self._origin = low if math.isfinite(low) else high
        self._unit = high - low if bounded else 1.0 if math.isfinite(low) else -1.0

    def _holds(self, value: Any) -> bool:
        return self.low < value < self.high

    def _share(self, value: Any) -> Any:
        return (value - self._origin) / self._unit

    def move(self, value: Any, step: Any) -> Any:
        step = step if self._unit > 0 else -step
        return self._origin + self._unit * self._inner.move(self._share(value), step)

    def slope(self, value: Any) -> Any:
        return abs(self._unit) * self._inner.slope(self._share(value))

    def coordinate(self, value: Any) -> Any:
        return math.copysign(1, self._unit) * self._inner.coordinate(self._share(value))

    def from_coordinate(self, coordinate: Any) -> Any:
        share = self._inner.from_coordinate(math.copysign(1, self._unit) * coordinate)
        return self._origin + self._unit * share


def between(low: float, high: float) -> Domain:
    """The numbers strictly between two ends, which may be infinite."""
    usual = {(-math.inf, math.inf): REAL, (0, math.inf): POSITIVE}
    return usual.get((low, high)) or Between(float(low), float(high))


class Whole(Positive):
    def accept(self, name: str, value: Any) -> Any:
        return int(super().accept(name, value))

    def _holds(self, value: Any) -> bool:
        return 1 <= value < math.inf and value == int(value)


class Array(Domain):
    """A finite array, stored as a read-only copy."""

    ndim = 1

    def accept(self, name: str, value: Any) -> Any:
        try:
            array = np.array(value, dtype=float, order="C")
        except (TypeError, ValueError):
            raise self.refusal(name, value) from None
        shaped = array.ndim == self.ndim and array.size > 0
        if not (shaped and np.isfinite(array).all() and self._holds(array)):
            raise self.refusal(name, value)
        array.flags.writeable = False
        return array

    def _holds(self, value: Any) -> bool:
        return True

    def n_free(self, value: Any) -> int:
        return value.size

    def interval(self, value: Any, margin: Any) -> tuple[Any, Any]:
        return value - margin, value + margin


class Matrix(Array):
    ndim = 2


class Simplex(Array):
    def _holds(self, value: Any) -> bool:
        return bool((value >= 0).all() and (abs(value.sum(axis=-1) - 1) < 1e-8).all())

    def n_free(self, value: Any) -> int:
        return value.size - 1

    def coordinate(self, value: Any) -> Any:
        # Unlike its logarithm, the root of a vanishing probability comes to rest.
        return np.sqrt(value)

    def from_coordinate(self, coordinate: Any) -> Any:
        return normalized(coordinate * coordinate)

    def smoothed(self, value: Any, n: float) -> Any:
        return normalized(value * n + 0.5)

    def interval(self, value: Any, margin: Any) -> tuple[Any, Any]:
        low, high = np.vectorize(PROBABILITY.interval, otypes=[float, float])(value, margin)
        return np.where(margin == 0, value, low), np.where(margin == 0, value, high)


class Stochastic(Simplex):
    ndim = 2


class PositiveArray(Array, Positive):
    def _holds(self, value: Any) -> bool:
        return bool((value > 0).all())

    def interval(self, value: Any, margin: Any) -> tuple[Any, Any]:
        return value * np.exp(-margin / value), value * np.exp(margin / value)


class PositiveDefinite(Array):
    """A covariance matrix. A list of variances stands for a diagonal one."""

    ndim = 2

    def accept(self, name: str, value: Any) -> Any:
        with suppress(TypeError, ValueError):
            value = np.diag(value) if np.ndim(value) == 1 else value
        matrix = super().accept(name, value)
        symmetric = np.tril(matrix) + np.tril(matrix, -1).T
        symmetric.flags.writeable = False
        return symmetric

    def _holds(self, value: Any) -> bool:
        if value.shape[0] != value.shape[1] or (value.diagonal() <= 0).any():
            return False
        if np.count_nonzero(value) == len(value):
            return True
        sds = np.sqrt(value.diagonal())
        correlation = value / sds / sds[:, None]
        try:
            np.linalg.cholesky(correlation)
        except np.linalg.LinAlgError:
            return False
        return bool(abs(correlation - correlation.T).max() < 1e-6)

    def n_free(self, value: Any) -> int:
        return len(value) * (len(value) + 1) // 2

    def interval(self, value: Any, margin: Any) -> tuple[Any, Any]:
        low, high = super().interval(value, margin)
        on_diagonal = POSITIVE_VECTOR.interval(value.diagonal(), margin.diagonal())
        for end, variances in zip((low, high), on_diagonal, strict=True):
            np.fill_diagonal(end, variances)
        return low, high


REAL = Domain("a finite number")
#: A real parameter whose steps are measured in the model's spread.
LOCATION = Domain("a finite number", rank=0)
POSITIVE = Positive("a finite number above 0")
SCALE = Positive("a finite number above 0", rank=1)
NON_NEGATIVE = Positive("a finite number, 0 or more", edges=(0.0,), rank=1)
POSITIVE_OR_INFINITE = Positive("a number above 0, or inf", edges=(math.inf,))
PROBABILITY = Probability("a number from 0 to 1", edges=(0.0, 1.0))
POSITIVE_PROBABILITY = Probability("a number above 0 and at most 1", edges=(1.0,))
WHOLE = Whole("a whole number, 1 or more")
VECTOR = Array("a list of finite numbers")
MATRIX = Matrix("a matrix of finite numbers")
POSITIVE_VECTOR = PositiveArray("a list of finite numbers above 0")
COVARIANCE = PositiveDefinite("a symmetric, positive definite matrix")
STOCHASTIC = Stochastic("a matrix of probabilities in which each row sums to 1")
SIMPLEX = Simplex("a list of probabilities that sum to 1")
