"""Unit-free coordinates for each kind of parameter, all of which are zero at the estimate."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from suffice.core.domains import LOCATION
from suffice.core.types import Floats, Mask
from suffice.families.laplace import Laplace

#: Balances truncation against rounding in a central difference of gradients.
_STEP = 1e-4

Slopes = Mapping[str, Any]


class Piece:
    """Coordinates for some parameters of one model. No value of them leaves the domain."""

    #: For each coordinate, a parameter and a flat index. These entries determine the others.
    entries: list[tuple[str, int]]
    #: The step for differences.
    step = _STEP
    #: The step for the curvature, where it must be longer.
    stride: float | None = None

    def values(self, u: Floats) -> dict[str, Any]:
        raise NotImplementedError

    def gradient(self, u: Floats, slopes: Slopes) -> Floats:
        """The derivatives by `u` of a function, given those by each entry of the parameters."""
        raise NotImplementedError


def _step_beside(offsets: Any) -> float:
    """A location that lies many spreads from zero has few digits left, so it needs a long step."""
    return max(_STEP, float(np.max(np.abs(offsets), initial=0.0) * np.finfo(float).eps) ** (1 / 3))


class Scalars(Piece):
    """Numbers, on axes along and across the ridge that their family's likelihood has."""

    def __init__(self, model: Any, names: Sequence[str], n: float) -> None:
        self.model, self.names, self.entries = model, names, [(name, 0) for name in names]
        params, domains = model.params, model._domains
        index = [list(domains).index(name) for name in names]
        guess = model._information() if hasattr(model, "_information") else np.eye(len(domains))
        guess = guess[np.ix_(index, index)]
        root = np.linalg.cholesky(guess + np.diag(0.1 + 1e-14 * guess.diagonal()))
        self.axes = np.linalg.inv(root).T
        self.units = {name: model._slope(name) for name in names if domains[name] is LOCATION}
        self.step = _step_beside([params[name] / unit for name, unit in self.units.items()])
        if isinstance(model, Laplace):
            # A kink has curvature only on average, over a step that passes many rows.
            self.stride = min(n ** (-1 / 3), 0.3)

    def values(self, u: Floats) -> dict[str, Any]:
        params = self.model._moved(self.names, (self.axes @ u).tolist()).params
        return {name: params[name] for name in self.names}

    def gradient(self, u: Floats, slopes: Slopes) -> Floats:
        domains = self.model._domains
        rates = [
            slopes[name] * self.units.get(name, domains[name].slope(value))
            for name, value in self.values(u).items()
        ]
        return np.array(rates) @ self.axes


class Centre(Piece):
    """An array that moves along the columns of `axes`."""

    def __init__(self, name: str, value: Floats, axes: Floats) -> None:
        self.name, self.value, self.axes = name, value, axes
        self.entries = [(name, index) for index in range(value.size)]
        self.step = _step_beside(value.ravel() / axes.diagonal())

    def values(self, u: Floats) -> dict[str, Any]:
        return {self.name: self.value + (self.axes @ u).reshape(self.value.shape)}

    def gradient(self, u: Floats, slopes: Slopes) -> Floats:
        return slopes[self.name].ravel() @ self.axes


class Logarithms(Piece):
    """Positive entries, each of which grows by the exponential of its coordinate."""

    def __init__(self, name: str, value: Floats, owners: Any) -> None:
        #: For each entry its coordinate, or −1 if it stays.
        self.name, self.value, self.owners = name, value, owners
        coordinates, firsts = np.unique(owners, return_index=True)
        self.entries = [(name, index) for index in firsts[coordinates >= 0].tolist()]

    def values(self, u: Floats) -> dict[str, Any]:
        return {self.name: self.value * np.append(np.exp(u), 1.0)[self.owners]}

    def gradient(self, u: Floats, slopes: Slopes) -> Floats:
        rates = slopes[self.name] * self.values(u)[self.name]
        return np.bincount(self.owners.ravel() + 1, rates.ravel())[1:].astype(float)


class Covariances(Piece):
    """A full covariance, whose Cholesky factor is multiplied by a triangular matrix."""

    def __init__(self, name: str, value: Floats) -> None:
        self.name, self.root = name, np.linalg.cholesky(value)
        self.lower = np.tri(len(value), dtype=bool)
        self.entries = [(name, index) for index in np.flatnonzero(self.lower).tolist()]

    def _factor(self, u: Floats) -> Floats:
        factor = np.zeros_like(self.root)
        factor[self.lower] = u
        np.fill_diagonal(factor, np.exp(factor.diagonal()))
        return factor

    def values(self, u: Floats) -> dict[str, Any]:
        root = self.root @ self._factor(u)
        return {self.name: root @ root.T}

    def gradient(self, u: Floats, slopes: Slopes) -> Floats:
        factor, by_entry = self._factor(u), slopes[self.name]
        rates = self.root.T @ (by_entry + by_entry.T) @ self.root @ factor
        np.fill_diagonal(rates, rates.diagonal() * factor.diagonal())
        return rates[self.lower]


class Shares(Piece):
    """Lines of probabilities. The `active` entries of each share what the others leave."""

    def __init__(self, name: str, value: Floats, active: Mask) -> None:
        self.name, self.value, self.active = name, value, active
        self.room = np.where(active.any(axis=-1, keepdims=True), self._total(value), 1.0)
        # Odds against the largest entry are the least correlated.
        largest = (value * active).argmax(axis=-1, keepdims=True)
        self.moving = active & (np.arange(value.shape[-1]) != largest)
        before_last = active & (active.cumsum(axis=-1) < active.sum(axis=-1, keepdims=True))
        self.entries = [(name, index) for index in np.flatnonzero(before_last).tolist()]

    def _total(self, terms: Floats) -> Floats:
        return np.where(self.active, terms, 0.0).sum(axis=-1, keepdims=True)

    def values(self, u: Floats) -> dict[str, Any]:
        odds = self.value.copy()
        odds[self.moving] *= np.exp(u)
        shares = self.value.copy()
        return {
            self.name: np.divide(odds * self.room, self._total(odds), shares, where=self.active)
        }

    def gradient(self, u: Floats, slopes: Slopes) -> Floats:
        shares = self.values(u)[self.name]
        counts = shares * slopes[self.name]
        return (counts - shares * self._total(counts) / self.room)[self.moving]
