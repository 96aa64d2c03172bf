"""One free, unit-free coordinate for each number that a fit estimates."""

from collections.abc import Callable, Iterator, Mapping
from itertools import accumulate
from typing import Any

import numpy as np

from suffice.banks.transitions import stationary
from suffice.core.caching import cached_property
from suffice.core.domains import COVARIANCE, WHOLE, PositiveArray, Simplex
from suffice.core.types import Floats, Mask
from suffice.inference.uncertainty.pieces import (
    Centre,
    Covariances,
    Logarithms,
    Piece,
    Scalars,
    Shares,
    Slopes,
)
from suffice.models.latent import SPREADS


def flattened(values: Mapping[str, Any], names: tuple[str, ...]) -> Floats:
    return np.concatenate([[], *[values[name] for name in names]], axis=None)


def by_name(flat: np.ndarray, params: Mapping[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    """Undo `flattened` along the last axis, by the shapes of `params`."""
    result, start = {}, 0
    for name in names:
        shape, size = np.shape(params[name]), np.size(params[name])
        own = flat[..., start : start + size].reshape(flat.shape[:-1] + shape)
        result[name], start = own if own.ndim else own.item(), start + size
    return result


class Chart:
    """Coordinates around `model` for the blanks of `template`, fitted to `n` rows.

    Parameters that are shared have one set. Those at a limit, or for which the usual theory fails,
    have none and are `pinned`; so are the probabilities that `vanishing` marks, by name.
    """

    def __init__(
        self, template: Any, model: Any, n: float, vanishing: Mapping[str, Mask] | None = None
    ) -> None:
        self.template, self.model, self.blanks, self.n = template, model, template.blanks, n
        self.params, self._vanishing = model.params, vanishing or {}
        self.pinned = {name: np.zeros(np.shape(self.params[name]), bool) for name in self.blanks}
        #: Why, for the parameters that are not simply at a limit.
        self.irregular: dict[str, str] = {}
        self._steady = getattr(template, "starts_stationary", False) and "initial" in self.blanks
        #: Each piece, after the prefixes of the members whose parameters it sets.
        self._pieces = [pair for pair in self._walk(template, model, "") if pair[1].entries]
        ends = list(accumulate((len(piece.entries) for _, piece in self._pieces), initial=0))
        self._spans, self.size = list(map(slice, ends, ends[1:])), ends[-1]
        self.entries = [(at[0] + name, i) for at, p in self._pieces for name, i in p.entries]
        self.steps = np.array([piece.step for _, piece in self._pieces for _ in piece.entries])
        self.strides = np.array([p.stride or p.step for _, p in self._pieces for _ in p.entries])

    def _walk(
        self, template: Any, model: Any, prefix: str, omit: tuple[str, ...] = ()
    ) -> Iterator[tuple[list[str], Piece]]:
        children: Any = getattr(template, "_children", ())
        own = [n for n in template.blanks if n not in omit and (not children or "." not in n)]
        yield from (([prefix], piece) for piece in self._own(template, model, own, prefix))
        prefixes = [f"{prefix}{template._prefix(j)}." for j in range(len(children))]
        shared = SPREADS if getattr(template, "shared", None) else ()
        for j, child in enumerate(children):
            yield from self._walk(child, model._children[j], prefixes[j], shared)
        if shared:
            names = [name for name in children[0].blanks if name in shared]
            for piece in self._own(children[0], model._children[0], names, prefixes[0]):
                yield prefixes, piece

    def _own(self, template: Any, model: Any, names: list[str], prefix: str) -> Iterator[Piece]:
        params, domains = model.params, model._domains
        scalars = [name for name in names if not np.ndim(params[name])]
        reasons = model._irregular(scalars) if scalars else {}
        self.irregular |= {prefix + name: reason for name, reason in reasons.items()}
        fixed = {*reasons, *model._on_boundary(scalars)}
        fixed |= {name for name in scalars if domains[name] is WHOLE}
        self.pinned |= {prefix + name: np.ones((), bool) for name in fixed}
        if moving := [name for name in scalars if name not in fixed]:
            yield Scalars(model, moving, self.n)
        for name in names:
            if name in scalars or (name == "initial" and self._steady):
                continue
            if isinstance(domains[name], Simplex):
                free = template._rules.free if name == "transitions" else params[name] >= 0
                yield self._shares(name, prefix + name, free)
            else:
                yield _array_piece(model, name)

    def _shares(self, name: str, full_name: str, free: Mask) -> Shares:
        value = self.params[full_name]
        active = free & (value > 0) & ~self._vanishing.get(full_name, np.False_)
        active &= active.sum(axis=-1, keepdims=True) > 1
        self.pinned[full_name] = free & ~active & (free.sum(axis=-1, keepdims=True) > 1)
        return Shares(name, value, active)

    def _values(self, u: Floats) -> dict[str, Any]:
        """The parameters that differ from the model's."""
        values = {
            prefix + name: value
            for (prefixes, piece), span in zip(self._pieces, self._spans, strict=True)
            if u[span].any()
            for name, value in piece.values(u[span]).items()
            for prefix in prefixes
        }
        if self._steady and "transitions" in values:
            values["initial"] = stationary(values["transitions"])
        return values

    def at(self, u: Floats) -> Any:
        return self.model._with(**self._values(u))

    def gradient(self, u: Floats, slopes: Slopes) -> Floats:
        """The derivatives by `u` of a function, given those by each entry of the parameters."""
        if self._steady:
            params = self.params | self._values(u)
            steady, matrix = params["initial"], params["transitions"]
            effect = np.linalg.lstsq(np.eye(len(steady)) - matrix + steady, slopes["initial"])[0]
            slopes = {**slopes, "transitions": slopes["transitions"] + np.outer(steady, effect)}
        result = np.empty(self.size)
        for (prefixes, piece), span in zip(self._pieces, self._spans, strict=True):
            names = {name for name, _ in piece.entries}
            own = {name: sum(slopes[prefix + name] for prefix in prefixes) for name in names}
            result[span] = piece.gradient(u[span], own)
        return result

    def differences(
        self, function: Callable[[Floats], Any], u: Any = 0.0, steps: Floats | None = None
    ) -> Iterator[Any]:
        """The derivative of a function of the coordinates by each in turn, at `u`."""
        for index, step in enumerate(self.steps if steps is None else steps):
            move = np.eye(1, self.size, index)[0] * step
            yield (function(u + move) - function(u - move)) / (2 * step)

    @cached_property
    def jacobian(self) -> Any:
        """Entries of the blanks × coordinates, as a sparse array."""
        from scipy import sparse

        def entries(u: Floats) -> Floats:
            return np.nan_to_num(flattened(self.params | self._values(u), self.blanks))

        if self.size < 64:
            shape = self.size, len(flattened(self.params, self.blanks))
            return sparse.csr_array(np.reshape(list(self.differences(entries)), shape).T)
        columns = [sparse.csr_array(column[None]) for column in self.differences(entries)]
        return sparse.vstack(columns).T.tocsr()

    @cached_property
    def places(self) -> list[int]:
        """Where `entries` lie among all the entries of the blanks."""
        sizes = (np.size(self.params[name]) for name in self.blanks)
        starts = dict(zip(self.blanks, accumulate(sizes, initial=0), strict=False))
        return [starts[name] + index for name, index in self.entries]


def _array_piece(model: Any, name: str) -> Piece:
    value, domain = model.params[name], model._domains[name]
    structure = getattr(model, "structure", "full")
    if isinstance(domain, PositiveArray):
        return Logarithms(name, value, np.arange(len(value)))
    if domain is COVARIANCE and structure == "full":
        return Covariances(name, value)
    if domain is COVARIANCE:
        numbers = np.arange(len(value)) * (structure == "diag")
        return Logarithms(name, value, np.diag(numbers + 1) - 1)
    if hasattr(model, "_centre_and_matrix"):
        return Centre(name, value, np.linalg.cholesky(model._centre_and_matrix[1]))
    return Centre(name, value, np.eye(value.size) * (abs(value).max() or 1.0))
