"""What mixtures share with other models of a hidden state."""

import operator
from collections.abc import Hashable, Iterator, Sequence
from itertools import islice
from typing import Any, Self

import numpy as np

from suffice.core.errors import DataError, ModelError, RowError
from suffice.core.types import Data
from suffice.data.drawing import in_blocks
from suffice.data.rows import Rows
from suffice.data.symbols import read_labels
from suffice.families.categorical import Categorical
from suffice.models.composite import Composite

#: Far more than data can tell apart, and few enough that a slip of the finger is refused at once.
MOST_MEMBERS = 2000
#: The numbers in all the members' covariances or tables together: 4 GB.
MOST_ENTRIES = 500_000_000
SPREADS = "cov", "sd", "scale"


class Latent(Composite):
    """A model in which a hidden state chooses which child makes each row."""

    _summarizable = False

    def _store_members(self, given: Any, k: Any, implied: int | None) -> None:
        """Take one model and a count, or a list of models."""
        kind = type(self).__name__
        if not (k is None or (isinstance(k, int | np.integer) and 1 <= k <= MOST_MEMBERS)):
            raise ModelError(
                f"{kind}'s k must be a whole number from 1 to {MOST_MEMBERS}, not {k!r}."
            )
        if not isinstance(given, list | tuple):
            if (k or implied) is None:
                raise ModelError(f"Say how many: {kind}(model, k), or {kind}([first, second]).")
            given = [given] * int(k or implied or 0)
        if {k, implied} - {None, len(given)}:
            raise ModelError(
                f"{kind} has {len(given)} models, but its other arguments have {k or implied}."
            )
        self._store_children(given)
        vars(self)["k"] = len(given)
        if any(child._discrete != given[0]._discrete for child in given):
            raise ModelError(f"{kind} cannot mix densities with probability masses.")
        if not all(map(self._reader._agrees_with, given)):
            raise ModelError(f"{kind}'s models must have the same variables, columns and symbols.")
        if self._shared not in (None, *SPREADS):
            raise ModelError(f'shared must be "cov" or None, not {self._shared!r}.')
        for name in SPREADS if self._shared else ():
            spreads = [child.params.get(name) for child in given]
            if not all(np.array_equal(spread, spreads[0]) for spread in spreads):
                raise ModelError(
                    f"A shared {name} must be blank in all the models, or equal in all."
                )

    @property
    def _shared(self) -> str | None:
        return vars(self)["shared"]

    @property
    def _reader(self) -> Any:
        """The child that knows most about the data's form."""
        return self._cached("reader", lambda: min(self._children, key=_open_settings))

    @property
    def _members_text(self) -> str:
        names = [child.name for child in self._children]
        text = f"{len(names)} × {names[0]}" if len(set(names)) == 1 else " + ".join(names)
        return text + f", shared {self._shared}" * bool(self._shared)

    @property
    def _discrete(self) -> Hashable:
        return self._children[0]._discrete

    @property
    def _layout(self) -> Any:
        return self._reader._layout

    @property
    def _has_units(self) -> bool:  # type: ignore[override]
        return all(child._has_units for child in self._children)

    def _count_free(self, filled: Self) -> int:
        count = super()._count_free(filled)
        if self._shared:
            first = self._children[0]
            spreads = [name for name in first.blanks if name in SPREADS]
            count -= sum(filled._children[0]._n_free(name) for name in spreads) * (
                len(self._children) - 1
            )
        return count

    def _smoothed(self, filled: Self, n: float) -> Self:
        return super()._smoothed(filled, n / len(self._children))

    def _members_table(self, heading: str) -> Iterator[Sequence[str]]:
        """A column for each child. The first line is the heading."""
        # A table of members has no single column, so theirs are listed a number to a line.
        tables: Iterator[Any] = (
            Composite._table(child) if isinstance(child, Composite) else child._table()
            for child in self._children
        )
        columns = [dict(islice(table, 1, 100)) for table in tables]
        yield heading, *map(str, range(len(columns)))
        for label in dict.fromkeys(label for column in columns for label in column):
            yield label, *[column.get(label, "") for column in columns]

    def _bind(self, data: Data, weights: Data = None) -> Self:
        return self._like(self._reader._bind(data, weights))

    def _like(self, other: Any) -> Self:
        other = other._reader if isinstance(other, Latent) else other
        children = tuple(child._like(other) for child in self._children)
        same = all(map(operator.is_, children, self._children))
        return self if same else self._with(**{self._children_field: children})

    def _read(self, data: Data, weights: Data = None) -> Rows:
        return self._reader._read(data, weights)

    def _read_labels(self, labels: Data, length: int) -> Any:
        return read_labels(labels, length, len(self._children))

    def _emit(self, rng: np.random.Generator, states: Any) -> Any:
        """A draw for each state, from its child."""
        return in_blocks(lambda own, span: self._emit_block(own, states[span]), rng, len(states))

    def _emit_block(self, rng: np.random.Generator, states: Any) -> Any:
        counts = np.bincount(states, minlength=len(self._children)).tolist()
        draws = np.concatenate(
            [c._sample(rng, n) for c, n in zip(self._children, counts, strict=True)]
        )
        places = np.empty(len(states), np.intp)
        # Small integers are sorted in linear time.
        places[states.astype(np.int16).argsort(kind="stable")] = np.arange(len(states))
        return draws.take(places, axis=0)

    def _check_size(self, rows: Rows) -> None:
        k, d, first = len(self._children), rows.dimension, self._children[0]
        symbols = (
            getattr(part, "symbols", None) or [0] for part in getattr(first, "parts", [first])
        )
        own = d * d if hasattr(first, "_centre_and_matrix") else sum(map(len, symbols))
        if k * own > MOST_ENTRIES:
            raise DataError(
                f"{k:,} members of {own:,} numbers each are too many: together they are limited to "
                f"{MOST_ENTRIES:,}. Use fewer members, columns or symbols."
            )

    def _check_rows(self, rows: Rows) -> None:
        self._check_size(rows)
        kinds = list(dict.fromkeys(self._children))
        errors = []
        for child in kinds:
            try:
                return child._check_rows(rows)
            except RowError as error:
                errors.append(error)
        supports: list[Any] = [getattr(child, "_support", None) for child in kinds]
        if None in supports or any(isinstance(child, Categorical) for child in kinds):
            raise errors[0]
        # Each value only needs one child that can produce it.
        covered = np.isnan(rows.values) | (rows.weights == 0)
        for support in supports:
            covered |= support.reaches(rows.values, rows.upper)
        if not covered.all():
            row = int(covered.argmin())
            try:
                kinds[0]._check_rows(rows[row : row + 1])
            except RowError as error:
                raise RowError(error.problem, row) from None
        return None


def _open_settings(model: Any) -> int:
    return repr(model._layout).count("None")
