"""A model is an immutable value with blanks."""

import inspect
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NoReturn, Self, TypeVar, dataclass_transform

import numpy as np

from suffice.core.domains import LOCATION, WHOLE, Domain, between
from suffice.core.errors import ModelError

T = TypeVar("T")


@dataclass(frozen=True)
class _Field:
    domain: Domain | None
    default: Any = None


def parameter(domain: Domain | tuple[float, float]) -> Any:
    """Declare a parameter, which is a blank until it is given or fitted.

    Its domain is one such as `sf.POSITIVE`, or the two ends of an open interval.
    """
    if isinstance(domain, tuple) and len(domain) == 2 and domain[0] < domain[1]:
        domain = between(*domain)
    if not isinstance(domain, Domain):
        raise ModelError(
            "A parameter's domain is sf.REAL, sf.POSITIVE, sf.NON_NEGATIVE, sf.PROBABILITY, "
            f"sf.WHOLE or a pair (low, high), not {domain!r:.60}."
        )
    return _Field(domain)


Parameter = parameter


def setting(default: Any = None) -> Any:
    """Declare an argument that shapes the model, but is not estimated."""
    return _Field(None, default)


@dataclass_transform(frozen_default=True, eq_default=False)
class _Declared:
    """Turns declared fields into a constructor's signature, as a dataclass does."""

    _defaults: ClassVar[dict[str, Any]] = {}
    _declared: ClassVar[dict[str, Domain]] = {}
    __signature__: ClassVar[inspect.Signature]

    def __init_subclass__(cls) -> None:
        own = {name: field for name, field in vars(cls).items() if isinstance(field, _Field)}
        cls._defaults = cls._defaults | {name: field.default for name, field in own.items()}
        cls._declared = cls._declared | {name: f.domain for name, f in own.items() if f.domain}
        cls.__signature__ = inspect.Signature(
            [
                inspect.Parameter(name, inspect.Parameter.POSITIONAL_OR_KEYWORD, default=default)
                for name, default in cls._defaults.items()
            ]
        )


class Model(_Declared):
    """The value behind every distribution: parameters, some of which may be blank."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        given = dict(zip(self._defaults, args, strict=False))
        if len(args) > len(given) or any(k in given or k not in self._defaults for k in kwargs):
            raise TypeError(
                f"{type(self).__name__} takes ({', '.join(self._defaults)}), each at most once; "
                f"it was given {len(args)} by position and {list(kwargs)} by name."
            )
        vars(self).update(self._defaults | given | kwargs)
        vars(self).update(self._accept({name: vars(self)[name] for name in self._declared}))
        self._check()

    def _accept(self, values: Mapping[str, Any]) -> dict[str, Any]:
        domains = self._domains
        return {
            name: domains[name].accept(f"{type(self).__name__}'s {name}", value)
            for name, value in values.items()
            if value is not None
        }

    def _check(self) -> None:
        """Check what no single domain can, and put settings in their stored form."""

    @property
    def _domains(self) -> dict[str, Domain]:
        return self._declared

    @property
    def _arguments(self) -> dict[str, Any]:
        """What the constructor needs to build this model again."""
        return {name: vars(self)[name] for name in self._defaults}

    @property
    def params(self) -> dict[str, Any]:
        """Every parameter by name; a blank is None."""
        values = vars(self)
        return {name: values[name] for name in self._declared}

    @property
    def blanks(self) -> tuple[str, ...]:
        """The names of the parameters that a fit would estimate."""
        return tuple([name for name, value in self.params.items() if value is None])

    def fill(self, **values: Any) -> Self:
        """Return a copy with its blanks filled. Parameters that are already given stay."""
        params = self.params
        if not values.keys() <= params.keys():
            unknown = min(values.keys() - params.keys())
            raise ModelError(f"{self!r} has no parameter {unknown}; it has {list(params)}.")
        model = self._with(**self._accept({k: v for k, v in values.items() if params[k] is None}))
        model._check()
        return model

    def _filled(self, **values: Any) -> Self:
        """As `fill`, for arrays of this model's own that a solver knows to be valid."""
        own, stored = vars(self), {}
        for name, value in values.items():
            if own[name] is None:
                stored[name] = np.array(value, float, order="C")
                stored[name].flags.writeable = False
        return self._with(**stored)

    def _with(self, **values: Any) -> Self:
        """A copy with fields replaced and nothing checked, for solvers' inner loops."""
        model = object.__new__(type(self))
        fields = vars(model)
        fields.update(vars(self), **values)
        fields.pop("_scorer", None)
        fields.pop("_cache", None)
        return model

    def _cached(self, key: Hashable, compute: Callable[[], T]) -> T:
        """What depends on the model alone is worked out once. Copies do not inherit it."""
        cache = vars(self).setdefault("_cache", {})
        if key not in cache:
            cache[key] = compute()
        return cache[key]

    def _blanked(self) -> Self:
        """A copy in which all that is usually estimated is blank."""
        return self._with(**{name: None for name, d in self._domains.items() if d is not WHOLE})

    def _require_filled(self) -> None:
        if blanks := self.blanks:
            raise ModelError(
                f"{self!r} has blanks ({', '.join(blanks)}). Give them values, or fit the model "
                "first: sf.fit(model, data).model."
            )

    def _count_free(self, filled: Self) -> int:
        """How many numbers were estimated in filling this model's blanks."""
        return sum(filled._n_free(name) for name in self.blanks)

    def _n_free(self, name: str) -> int:
        return self._domains[name].n_free(self.params[name])

    def _label(self, name: str, at: tuple[int, ...]) -> str | None:
        """How tables name one entry of a parameter; None if it only mirrors another."""
        return f"{name}[{', '.join(map(str, at))}]" if at else name

    def _entries(self) -> Iterator[tuple[str, str, tuple[int, ...]]]:
        """The label, parameter and index of each number that a table shows."""
        for name, value in self.params.items():
            for at in np.ndindex(np.shape(value)):
                if label := self._label(name, at):
                    yield label, name, at

    def _table(self) -> Iterator[Sequence[str]]:
        """A heading, then a line for each number."""
        yield "parameter", "estimate"
        params = self.params
        for label, name, at in self._entries():
            yield label, f"{np.asarray(params[name])[at]:.7g}"

    @property
    def _spread(self) -> float:
        """The unit in which locations move."""
        return self.params["scale"]

    def _moved(self, names: Sequence[str], steps: Iterable[float]) -> Self:
        """Move scalar parameters by steps that have no units (see `domains`)."""
        params, domains, moved = self.params, self._domains, {}
        for name, step in zip(names, steps, strict=True):
            domain = domains[name]
            moved[name] = domain.move(
                params[name], step * self._slope(name) if domain is LOCATION else step
            )
        return self._with(**moved)

    def _slope(self, name: str) -> float:
        """How fast `_moved` changes a parameter."""
        domain = self._domains[name]
        return self._spread if domain is LOCATION else domain.slope(self.params[name])

    def _escaped(self, step: Mapping[str, float]) -> str | None:
        """The parameter, if any, that a Newton step is driving to a known limit of the family."""
        return None

    def __setattr__(self, name: str, value: Any) -> NoReturn:
        raise AttributeError(f"A model cannot be changed. Make a new {type(self).__name__}.")

    def __delattr__(self, name: str) -> NoReturn:
        self.__setattr__(name, None)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(self._arguments.values())

    @property
    def _key(self) -> Any:
        return _frozen(list(self._arguments.values()))

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self._key == other._key

    def __hash__(self) -> int:
        return hash((type(self), self._key))

    def __repr__(self) -> str:
        shown = (
            f"{name}={_shown(value)}"
            for name, value in self._arguments.items()
            if isinstance(value, np.ndarray) or _frozen(value) != self._defaults[name]
        )
        return f"{type(self).__name__}({', '.join(shown)})"


def _frozen(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        flat = value.ndim == 1 and value.dtype != object
        return tuple(value.tolist()) if flat else _frozen(value.tolist())
    return tuple(map(_frozen, value)) if isinstance(value, list | tuple) else value


def _shown(value: Any) -> str:
    if isinstance(value, np.ndarray | list | tuple):
        return "[" + ", ".join([*map(_shown, value[:12]), *["..."] * (len(value) > 12)]) + "]"
    return f"{value:.10g}" if isinstance(value, float) else repr(value)
