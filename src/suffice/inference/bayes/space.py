"""Coordinates without units or bounds for all of a model's blanks. Zero is a rough estimate."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import log_expit, log_softmax

from suffice.core.types import Floats
from suffice.families.univariate import Univariate
from suffice.inference.bayes.beliefs import Product, Values
from suffice.inference.bayes.observed import Observed

#: Mass this far out, on a logarithmic and on a straight axis, is taken to go on for ever.
_FAR_LOG, _FAR_STRAIGHT = 30.0, 1e13


class Axes:
    """Maps (m, size) coordinates to m values of one parameter, and their log Jacobians."""

    size: int
    far = _FAR_LOG

    def decode(self, u: Floats) -> tuple[Floats, Floats]:
        raise NotImplementedError

    def encode(self, value: Any) -> Floats:
        raise NotImplementedError


class Interval(Axes):
    """A number, or an array of them, between bounds that may be infinite."""

    def __init__(self, origin: Any, unit: Any, low: float, high: float) -> None:
        self.shape, self.size = np.shape(origin), np.size(origin)
        self.origin, self.unit, self.low, self.high = np.ravel(origin), unit, low, high
        self.below, self.above = self.origin - low, high - self.origin
        self.far = _FAR_STRAIGHT if low == -math.inf and high == math.inf else _FAR_LOG

    def decode(self, u: Floats) -> tuple[Floats, Floats]:
        low, high, below, above = self.low, self.high, self.below, self.above
        if low == -math.inf and high == math.inf:
            x, slopes = self.origin + self.unit * u, np.log(self.unit) + 0 * u
        elif high == math.inf:
            # Near the origin, a far bound would round the steps off; near a bound, the origin.
            x = np.where(u > -1, self.origin + below * np.expm1(u), low + below * np.exp(u))
            slopes = np.log(below) + u
        elif low == -math.inf:
            x = np.where(u < 1, self.origin - above * np.expm1(-u), high - above * np.exp(-u))
            slopes = np.log(above) - u
        else:
            odds, width = u + np.log(below / above), high - low
            up, down = log_expit(odds), log_expit(-odds)
            x = np.where(u < 0, low + width * np.exp(up), high - width * np.exp(down))
            x = np.where(abs(u) < 1, self.origin + below * np.exp(down) * np.expm1(u), x)
            slopes = math.log(width) + up + down
        return x.reshape(-1, *self.shape), slopes.sum(axis=1)

    def encode(self, value: Any) -> Floats:
        step = np.ravel(value) - self.origin
        if self.far == _FAR_STRAIGHT:
            return step / self.unit
        return np.log1p(step / self.below) - np.log1p(-step / self.above)


class Probabilities(Axes):
    """Log ratios of the free entries in each row, where `pattern` is NaN."""

    def __init__(self, origin: Floats, pattern: Floats) -> None:
        self.shape, self.free = pattern.shape, np.atleast_2d(np.isnan(pattern))
        self.held = np.atleast_2d(np.nan_to_num(pattern))
        self.room = np.maximum(1 - self.held.sum(axis=1, keepdims=True), 1e-300)
        self.origin = np.log(np.maximum(np.atleast_2d(origin), 1e-3))
        self.moving = self.free & (self.free.cumsum(axis=1) < self.free.sum(axis=1, keepdims=True))
        self.size = int(self.moving.sum())

    def decode(self, u: Floats) -> tuple[Floats, Floats]:
        logs = np.tile(np.where(self.free, self.origin, -1e4), (len(u), 1, 1))
        logs[:, self.moving] += u
        logs = log_softmax(logs, axis=2)
        slopes = logs[:, self.free].sum(axis=1) + (self.moving * np.log(self.room)).sum()
        return (self.held + self.room * np.exp(logs) * self.free).reshape(-1, *self.shape), slopes

    def encode(self, value: Any) -> Floats:
        steps = np.log(np.maximum(np.atleast_2d(value), 1e-12)) - self.origin
        return (steps - (steps * (self.free & ~self.moving)).sum(axis=1, keepdims=True))[
            self.moving
        ]


class Covariances(Axes):
    """A Cholesky factor relative to the origin's, with a logarithmic diagonal."""

    def __init__(self, origin: Floats, structure: str) -> None:
        self.d, self.full = len(origin), structure == "full"
        self.root = np.linalg.cholesky(origin)
        self.variances = 1 if structure == "spherical" else self.d
        self.lower = np.tril_indices(self.d if self.full else 0, -1)
        self.size = self.variances + len(self.lower[0])

    def decode(self, u: Floats) -> tuple[Floats, Floats]:
        d, logs, own = self.d, u[:, : self.variances], np.log(self.root.diagonal())
        factor = np.eye(d) * np.exp(logs)[:, None]
        factor[:, *self.lower] = u[:, self.variances :]
        roots = self.root @ factor
        if self.full:
            slopes = logs @ (d + 1.0 - np.arange(d)) + (d + 1) * own.sum()
        else:
            slopes = 2 * (logs + own[: self.variances]).sum(axis=1)
        return roots @ roots.mT, slopes + self.variances * math.log(2)

    def encode(self, value: Any) -> Floats:
        factor = np.linalg.solve(self.root, np.linalg.cholesky(value))
        return np.append(np.log(factor.diagonal()[: self.variances]), factor[self.lower])


class Space:
    """The posterior over coordinates. `tied` names the blank that each shared one copies."""

    def __init__(
        self, template: Any, axes: dict[str, Axes], tied: dict[str, str], prior: Product,
        observed: Observed, power: float,
    ) -> None:  # fmt: skip
        self.template, self.axes, self.tied = template, axes, tied
        self.prior, self.observed, self.power = prior, observed, power
        ends = np.cumsum([0, *[own.size for own in axes.values()]]).tolist()
        self.places, self.size = dict(zip(axes, map(slice, ends, ends[1:]), strict=True)), ends[-1]
        self.far = np.concatenate([np.full(own.size, own.far) for own in axes.values()])

    def decode(self, u: Floats) -> tuple[dict[str, Floats], Any]:
        parts = {name: own.decode(u[:, self.places[name]]) for name, own in self.axes.items()}
        values = {name: part[0] for name, part in parts.items()}
        values |= {name: values[source] for name, source in self.tied.items()}
        return values, sum(part[1] for part in parts.values())

    def params_at(self, u: Floats) -> dict[str, Any]:
        return {name: own[0] for name, own in self.decode(u[None])[0].items()}

    def encode(self, params: Values) -> Floats:
        return np.concatenate([own.encode(params[name]) for name, own in self.axes.items()])

    def name_at(self, place: int) -> str:
        return next(name for name, own in self.places.items() if place < own.stop)

    def log_mass(self, u: Floats) -> Floats:
        """The log of prior × likelihood, per unit of the coordinates."""
        values, slopes = self.decode(u)
        return self._with_likelihood(values, self.prior.log_density(values) + slopes)

    def log_height(self, u: Floats) -> Floats:
        """What the mode maximises."""
        values = self.decode(u)[0]
        return self._with_likelihood(values, self.prior.log_height(values) + np.zeros(len(u)))

    def _with_likelihood(self, values: Values, logs: Floats) -> Floats:
        possible = np.flatnonzero(np.isfinite(logs) & bool(self.observed.n))
        quick = isinstance(self.template, Univariate)
        models = {}
        for at, params in zip(possible, each(values, possible), strict=True):
            try:
                models[at] = (self.template._with if quick else self.template.fill)(**params)
            except (ArithmeticError, ValueError):
                logs[at] = -math.inf
        if models:
            logs[list(models)] += self.power * self.observed.logliks(list(models.values()))
        return np.where(np.isfinite(logs), logs, -np.inf)


def each(values: Values, chosen: Any = slice(None)) -> Iterator[dict[str, Any]]:
    """The parameters of each alternative."""
    columns = [own[chosen].tolist() if own.ndim == 1 else own[chosen] for own in values.values()]
    return (dict(zip(values, row, strict=True)) for row in zip(*columns, strict=True))
