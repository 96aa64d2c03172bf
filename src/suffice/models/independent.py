from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from suffice.banks.bank import Bank, Context
from suffice.core.errors import DataError, ModelError, RowError, SufficeError
from suffice.core.model import setting
from suffice.core.statistics import Each, Sums
from suffice.core.types import Data
from suffice.data.arrays import as_weights
from suffice.data.intake import informative
from suffice.data.rows import Rows
from suffice.data.tables import checked_names, column_names, describe_column, in_column, select
from suffice.families.distribution import Summary
from suffice.models.composite import Composite


@dataclass
class ColumnSummaries(Sums):
    n: float
    columns: Each


class Independent(Composite):
    """A table whose columns are independent, each with a family of its own.

    Parameters
    ----------
    parts : list of models of one variable, or a dict of them by column name
    columns : list of str, optional

    A column's model is `model["age"]` or `model[0]`, and its parameters have names such as
    `age.mean`. Data can be a dict of columns, some of which may be `Censored`.
    """

    parts: Any = setting()
    columns: Any = setting()
    _children_field = "parts"

    def _check(self) -> None:
        parts, columns = self.parts, self.columns
        if isinstance(parts, Mapping):
            parts, columns = list(parts.values()), list(parts)
        if not isinstance(parts, list | tuple):
            raise ModelError(
                f"Independent takes a list of models, or a dict by column: {parts!r:.60}."
            )
        self._store_children(parts)
        if any(part._layout[0] not in ("number", "symbol") for part in parts):
            raise ModelError("Each part of Independent must be a model of one variable.")
        vars(self)["columns"] = checked_names(columns, len(parts))

    def __getitem__(self, column: str | int) -> Any:
        if isinstance(column, str) and column not in (self.columns or ()):
            raise KeyError(column)
        return self.parts[self.columns.index(column) if isinstance(column, str) else column]

    def _prefix(self, index: int) -> str:
        return str(index) if self.columns is None else self.columns[index]

    @property
    def _discrete(self) -> Hashable:
        kinds = tuple(part._discrete for part in self.parts)
        return kinds[0] if len(set(kinds)) == 1 else kinds

    @property
    def _has_units(self) -> bool:  # type: ignore[override]
        return all(part._has_units for part in self.parts)

    @property
    def _summarizable(self) -> bool:  # type: ignore[override]
        return all(part._summarizable for part in self.parts)

    @property
    def _parametric(self) -> bool:  # type: ignore[override]
        return all(part._parametric for part in self.parts)

    @property
    def _layout(self) -> Any:
        symbols = tuple(part._layout for part in self.parts)
        numeric = all(layout[0] == "number" for layout in symbols)
        return "table", len(self.parts), self.columns, "numeric" if numeric else symbols

    @property
    def _position(self) -> tuple[float, ...]:
        return tuple(part._position[0] for part in self.parts)

    @property
    def _summary_kind(self) -> str:
        return f"Independent({', '.join(part._summary_kind for part in self.parts)})"

    @contextmanager
    def _naming(self, index: int) -> Iterator[None]:
        """Say which column an error is about."""
        try:
            yield
        except RowError as error:
            raise in_column(error, self.columns, index) from None
        except SufficeError as error:
            raise type(error)(f"In {describe_column(self.columns, index)}: {error}") from None

    def _split(self, data: Data) -> Sequence[Data]:
        found: Any = select(data, self.columns, len(self.parts))
        return found if isinstance(found, list) else found.T

    def _bind(self, data: Data, weights: Data = None) -> Self:
        columns = self._split(data)
        parts = tuple(
            part._bind(own, weights) for part, own in zip(self.parts, columns, strict=True)
        )
        return self._with(
            parts=parts, columns=self.columns or checked_names(column_names(data), None)
        )

    def _like(self, other: Any) -> Self:
        parts = getattr(other, "parts", None)
        parts = (
            self.parts
            if parts is None
            else tuple(a._like(b) for a, b in zip(self.parts, parts, strict=True))
        )
        return self._with(parts=parts, columns=self.columns or other._layout[2])

    def _joined(self, other: Self) -> Self:
        parts = tuple(a._joined(b) for a, b in zip(self.parts, other.parts, strict=True))
        return self._with(parts=parts, columns=self.columns or other.columns)

    def _read(self, data: Data, weights: Data = None) -> Rows:
        columns = []
        for index, own in enumerate(self._split(data)):
            with self._naming(index):
                columns.append(self.parts[index]._read(own, weights))
        upper = None
        if any(column.upper is not None for column in columns):
            upper = np.stack([c.values if c.upper is None else c.upper for c in columns], axis=1)
        values = np.stack([column.values for column in columns], axis=1)
        weights = None if weights is None else as_weights(weights, len(values))
        return Rows(values, weights, upper, any(column.gaps for column in columns))

    def _check_rows(self, rows: Rows) -> None:
        for index, part in enumerate(self.parts):
            column = rows.column(index)
            with self._naming(index):
                part._check_rows(column)
                if part.blanks and len(rows) and not rows.is_part and np.isnan(column.values).all():
                    raise DataError("every cell is missing. Leave the column out.")

    def _summary_of(self, rows: Rows, n_missing: int) -> Summary:
        summaries = Each(
            part._summary_of(*informative(rows.column(j))) for j, part in enumerate(self.parts)
        )
        statistic = ColumnSummaries(rows.n, summaries)
        return Summary(self, statistic, n_missing, rows.extent, len(summaries))

    @property
    def _one_pass(self) -> bool:
        return all(part._one_pass for part in self.parts)

    def _sample(self, rng: np.random.Generator, n: int) -> Any:
        columns = [part._sample(rng, n) for part in self.parts]
        numeric = all(column.dtype.kind in "fi" for column in columns)
        return np.stack([column.astype(float if numeric else object) for column in columns], axis=1)

    def _bank(self, templates: Sequence[Any], context: Context) -> Bank:
        from suffice.banks.product import ProductBank

        return ProductBank(templates, context)
