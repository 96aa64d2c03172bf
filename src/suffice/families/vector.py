"""Distributions of several variables."""

from typing import Any, NamedTuple, Self

import numpy as np

from suffice.core.errors import ModelError
from suffice.core.types import Data, Floats
from suffice.data.matrices import read_matrix
from suffice.data.rows import Rows
from suffice.data.tables import Columns, checked_names, column_names
from suffice.families.distribution import Distribution


class Imputed(NamedTuple):
    """A table with its gaps filled, and each cell's standard deviation: 0 where it was observed."""

    values: Floats
    sd: Floats


class Vector(Distribution):
    """A distribution of the rows of a table.

    Subclasses end with the setting `columns`. A fit to a frame fills it in, and later frames are
    then matched by name.
    """

    @property
    def _columns(self) -> Columns:
        return vars(self)["columns"]

    @property
    def _arrays(self) -> dict[str, Floats]:
        """The given parameters that have an entry or a line for each variable."""
        return {name: own for name, own in self.params.items() if isinstance(own, np.ndarray)}

    @property
    def _dimension(self) -> int | None:
        """The number of variables, if anything that is given implies it."""
        sized = next(iter(self._arrays.values()), self._columns)
        return None if sized is None else len(sized)

    def _check(self) -> None:
        lengths = {name: len(value) for name, value in self._arrays.items()}
        if len(set(lengths.values())) > 1:
            raise ModelError(f"{type(self).__name__}'s parameters differ in length: {lengths}.")
        vars(self)["columns"] = checked_names(self._columns, min(lengths.values(), default=None))

    def _label(self, name: str, at: tuple[int, ...]) -> str | None:
        if len(at) == 2 and at[0] < at[1]:
            return None
        names = at if self._columns is None else [self._columns[index] for index in at]
        return f"{name}[{', '.join(map(str, names))}]" if at else name

    def _bind(self, data: Data, weights: Data = None) -> Self:
        names = column_names(data)
        if self._columns is not None or names is None or self._dimension not in (None, len(names)):
            return self
        return self._with(columns=checked_names(names, None))

    @property
    def _layout(self) -> Any:
        return "table", self._dimension, self._columns, "numeric"

    def _like(self, other: Any) -> Self:
        columns = self._columns or other._layout[2]
        return self if columns == self._columns else self._with(columns=columns)

    def _read(self, data: Data, weights: Data = None) -> Rows:
        return read_matrix(data, weights, self._columns, self._dimension)

    def _positions(self, columns: Any) -> list[int]:
        """Variables by name or by position."""
        names, count = list(self._columns or ()), self._dimension or 0
        positions = []
        for column in [columns] if isinstance(columns, str | int | np.integer) else columns:
            if isinstance(column, str) and column in names:
                positions.append(names.index(column))
            elif isinstance(column, int | np.integer) and -count <= column < count:
                positions.append(int(column) % count)
            else:
                raise ModelError(
                    f"There is no variable {column!r}; use one of {names or range(count)}."
                )
        if len(set(positions)) < len(positions):
            raise ModelError(f"A variable is named twice in {columns!r}.")
        return positions
