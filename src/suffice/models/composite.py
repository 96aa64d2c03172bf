"""What every model made of other models shares."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

from suffice.core.domains import Domain
from suffice.core.errors import ModelError
from suffice.core.types import Floats
from suffice.data.rows import Rows
from suffice.families.distribution import Distribution


class Composite(Distribution):
    """Its parameters are its own, then its children's under names such as `components[0].mean`."""

    #: The field that holds the children, as a tuple.
    _children_field: ClassVar[str]

    @property
    def _children(self) -> tuple[Any, ...]:
        children = vars(self)[self._children_field]
        return children if isinstance(children, tuple) else ()

    def _prefix(self, index: int) -> str:
        return f"{self._children_field}[{index}]"

    def _nested(self, attribute: str) -> dict[str, Any]:
        def gather() -> dict[str, Any]:
            return {
                f"{self._prefix(index)}.{name}": value
                for index, child in enumerate(self._children)
                for name, value in getattr(child, attribute, {}).items()
            }

        return self._cached(attribute, gather)

    def _irregular(self, blanks: Sequence[str]) -> dict[str, str]:
        found: dict[str, str] = {}
        for index, child in enumerate(self._children):
            prefix = self._prefix(index) + "."
            own = [name.removeprefix(prefix) for name in blanks if name.startswith(prefix)]
            found |= {prefix + name: why for name, why in child._irregular(own).items()}
        return found

    def _owner(self, name: str) -> tuple[int, str]:
        """The child that has a parameter, and what it calls it."""
        for index, child in enumerate(self._children):
            prefix = self._prefix(index) + "."
            if name.startswith(prefix) and name[len(prefix) :] in child._domains:
                return index, name[len(prefix) :]
        raise KeyError(name)

    @property
    def params(self) -> dict[str, Any]:
        return super().params | self._nested("params")

    @property
    def _domains(self) -> dict[str, Domain]:
        return self._declared | self._nested("_domains")

    def _with(self, **values: Any) -> Self:
        changes: dict[int, dict[str, Any]] = {}
        for name in [name for name in values if name not in self._defaults]:
            index, own = self._owner(name)
            changes.setdefault(index, {})[own] = values.pop(name)
        if changes:
            values[self._children_field] = tuple(
                child._with(**changes.get(index, {})) for index, child in enumerate(self._children)
            )
        return super()._with(**values)

    def _blanked(self) -> Self:
        children = tuple(child._blanked() for child in self._children)
        return self._with(**dict.fromkeys(self._declared), **{self._children_field: children})

    def _store_children(self, children: Sequence[Any]) -> None:
        for child in children:
            if not isinstance(child, Distribution) or child._sequential:
                hint = f"{child.__name__}()" if isinstance(child, type) else "sf.Normal()"
                raise ModelError(
                    f"{type(self).__name__} is made of models such as {hint}, not {child!r:.60}."
                )
            child._check()
        if not children:
            raise ModelError(f"{type(self).__name__} needs at least one model.")
        vars(self).update({self._children_field: tuple(children)}, _cache={})

    def _count_free(self, filled: Self) -> int:
        own = sum(filled._n_free(name) for name in self._declared if vars(self)[name] is None)
        pairs = zip(self._children, filled._children, strict=True)
        return own + sum(template._count_free(child) for template, child in pairs)

    def _smoothed(self, filled: Self, n: float) -> Self:
        pairs = zip(self._children, filled._children, strict=True)
        children = tuple(template._smoothed(child, n) for template, child in pairs)
        return filled._with(**{self._children_field: children})

    def _n_free(self, name: str) -> int:
        return self._declared[name].n_free(vars(self)[name])

    def _label(self, name: str, at: tuple[int, ...]) -> str | None:
        if name in self._declared:
            return super()._label(name, at)
        index, own = self._owner(name)
        label = self._children[index]._label(own, at)
        return label and f"{self._prefix(index)}.{label}"

    def _log_likelihoods(self, block: Rows) -> Floats:
        return self._scorer.log_likelihoods(block)[0]

    def _width(self, rows: Rows) -> int:
        return self._scorer.width
