"""What densities of no fixed form share, in one or several dimensions."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self

import numpy as np

from suffice.banks.bank import Bank, Context
from suffice.core.errors import DataError, FitError, ModelError, RowError
from suffice.core.quadrature import Integral
from suffice.core.types import Data, Floats
from suffice.data.arrays import as_array
from suffice.data.censored import Censored
from suffice.data.completion import completed, patterns
from suffice.data.intake import check_support, informative, read_column
from suffice.data.matrices import read_matrix
from suffice.data.profile import Profile
from suffice.data.rows import Rows
from suffice.data.support import Support
from suffice.data.tables import checked_names, column_names, describe_column, in_column, select
from suffice.families.scalar import DIRECT, Scalar
from suffice.families.univariate import OUTSIDE
from suffice.families.vector import Vector


class FreeForm(Scalar):
    """A density whose shape comes from the data. It takes as many variables as they have.

    Subclasses end with the settings `columns` and `dimension`, which a fit fills in.
    """

    _parametric = False
    _summarizable = False

    def _fitted(self, rows: Rows) -> Self:
        """The filled model."""
        raise NotImplementedError

    def _log_joint(self, points: Floats) -> Floats:
        """The log density at complete rows: (rows, variables)."""
        raise NotImplementedError

    def _marginal(self, kept: list[int]) -> Self:
        raise NotImplementedError

    def _breakpoints(self) -> Floats:
        """For one variable: points that span the mass, between which the density is smooth."""
        raise NotImplementedError

    def _range(self, index: int) -> tuple[float, float]:
        """The limits that the user has set on a variable."""
        raise NotImplementedError

    @property
    def _bounds(self) -> tuple[float, float]:
        return self._range(0)

    @property
    def _columns(self) -> Any:
        return vars(self)["columns"]

    @property
    def _dimension(self) -> int:
        return vars(self)["dimension"] or 1

    def _settle_dimension(self, *implied: int | None) -> None:
        """Store the number of variables, on which every argument must agree."""
        columns, given = checked_names(self._columns, None), vars(self)["dimension"]
        if not (given is None or (isinstance(given, int) and given > 0)):
            raise ModelError(f"The dimension must be a whole number, 1 or more, not {given!r}.")
        sizes = {*implied, given, columns and len(columns)} - {None}
        if len(sizes) > 1:
            raise ModelError(
                f"{self.name}'s arguments disagree on the number of variables: {sizes}."
            )
        vars(self).update(columns=columns, dimension=sizes.pop() if sizes else None)

    @property
    def _layout(self) -> Any:
        if self._dimension == 1:
            return ("number",)
        return "table", self._dimension, self._columns, "numeric"

    def _bind(self, data: Data, weights: Data = None) -> Self:
        names, dimension = column_names(data), vars(self)["dimension"]
        if dimension is None and (names or not isinstance(data, Censored)):
            shape = (0, len(names)) if names else as_array(data).shape
            dimension = shape[1] if len(shape) == 2 else 1
        named = self._columns is None and names and len(names) == dimension
        model = self._with(columns=names if named else self._columns, dimension=dimension)
        model._check()
        return model

    def _like(self, other: Any) -> Self:
        if vars(self)["dimension"] or other._layout[0] != "table":
            return self
        return self._with(dimension=other._layout[1], columns=other._layout[2])

    def _named(self, data: Data) -> Data:
        """The one variable, if it is a column of a frame."""
        return select(data, self._columns, 1)[0] if self._columns and column_names(data) else data

    def _read(self, data: Data, weights: Data = None) -> Rows:
        if self._dimension > 1:
            return read_matrix(data, weights, self._columns, self._dimension)
        rows = read_column(self._named(data), weights, False)
        if rows.upper is not None:
            raise DataError(f"{self.name} takes no censored values; choose a parametric family.")
        return rows

    def _variables(self, rows: Rows) -> list[Rows]:
        return [rows] if self._dimension == 1 else [*map(rows.column, range(self._dimension))]

    @contextmanager
    def _naming(self, index: int) -> Iterator[None]:
        """Say which column of a table an error is about."""
        try:
            yield
        except (DataError, FitError) as error:
            if self._dimension == 1:
                raise
            if isinstance(error, RowError):
                raise in_column(error, self._columns, index) from None
            raise type(error)(f"In {describe_column(self._columns, index)}: {error}") from None

    def _check_rows(self, rows: Rows) -> None:
        for index, column in enumerate(self._variables(rows)):
            low, high = self._range(index)
            text = f"numbers from {low:g} to {high:g} here"
            support = Support(text, low, high, closed=True, advice="Widen its range")
            with self._naming(index):
                check_support(column, support, self.name)

    def _profiles(self, rows: Rows, varied: Sequence[bool], remedy: str) -> list[Profile]:
        """Of each variable's observed values, which must differ where `varied` says so."""
        profiles = []
        for index, column in enumerate(self._variables(rows)):
            with self._naming(index):
                if not len(column := informative(column)[0] if column.gaps else column):
                    raise DataError("every cell is missing. Leave the column out.")
                low, high = column.extent
                if varied[index] and low == high:
                    cause = "There is only one value" if column.n == 1 else "All values are equal"
                    raise FitError(f"{cause} ({low:g}), so they show no spread. {remedy}")
            profiles.append(Profile(column))
        return profiles

    def _complete(self, rows: Rows, profiles: list[Profile]) -> Rows:
        """The rows as a matrix with no gaps."""
        if not rows.gaps:
            return Rows(rows.values.reshape(len(rows), -1), rows.given_weights)
        return completed(rows, np.array([p.spread if p.low < p.high else 1.0 for p in profiles]))

    def logpdf(self, x: Data) -> Any:
        """The log density. Missing cells of a table are integrated out."""
        if self._dimension > 1 or isinstance(x, Censored):
            return super().logpdf(x)
        return self._elementwise(lambda flat: super(FreeForm, self).logpdf(flat), x)

    def _elementwise(
        self, function: Callable[[Floats], Floats], x: Data, cost: int = DIRECT
    ) -> Any:
        self._require_one_variable()
        return super()._elementwise(function, self._named(x), cost)

    def marginal(self, columns: Any) -> Self:
        """The density of some of the variables, given by name or by position."""
        self._require_filled()
        kept = Vector._positions(self, columns)  # type: ignore[arg-type]
        names = self._columns and tuple(self._columns[index] for index in kept)
        model = self._marginal(kept)._with(columns=names, dimension=len(kept))
        model._check()
        return model

    def _log_likelihoods(self, block: Rows) -> Floats:
        values = block.values.reshape(len(block), self._dimension)
        if not block.gaps or not len(block):
            return self._log_joint(values)
        result = np.zeros(len(block))
        for seen, rows in patterns(values):
            if kept := np.flatnonzero(seen).tolist():
                # Wide tables have too many patterns to keep a copy of the points for each.
                few = self._dimension <= 4
                model = (
                    self if seen.all() else self._remembered(kept) if few else self.marginal(kept)
                )
                result[rows] = model._log_joint(values[rows][:, seen])
        return result

    def _remembered(self, kept: list[int]) -> Self:
        return self._cached(tuple(kept), lambda: self.marginal(kept))

    def _log_density(self, x: Floats) -> Floats:
        return self._log_joint(x[:, None])

    def _require_one_variable(self) -> None:
        if self._dimension > 1:
            raise ModelError("A cdf and quantiles need one variable; take one with .marginal().")

    @property
    def _integral(self) -> Integral:
        self._require_one_variable()
        return self._cached("integral", self._integrate)

    def _integrate(self) -> Integral:
        integral = Integral(self._log_density, self._breakpoints(), 1e-5)
        if not abs(integral.total - 1) < 1e-3:
            raise ModelError(f"This {self.name} is finer than the values' own digits. Widen it.")
        return integral

    def _tail(self, formula: str, x: Floats) -> Floats:
        low, high = self._bounds
        result = getattr(self._integral, formula.removeprefix("_").removeprefix("log"))(x)
        result = np.log(result) if "log" in formula else result
        result[x <= low], result[x >= high] = OUTSIDE[formula]
        return result

    def _quantile(self, p: Floats) -> Floats:
        return self._integral.quantile(p)

    def _moments(self) -> tuple[float, ...]:
        return self._integral.moments()

    def _moment(self, index: int) -> Any:
        """For several variables, that of each."""
        if self._dimension == 1:
            return super()._moment(index)
        return np.array([self.marginal(c)._moment(index) for c in range(self._dimension)])

    @property
    def sd(self) -> Any:
        return self.var**0.5

    @property
    def _position(self) -> tuple[float, ...]:
        return tuple(np.atleast_1d(self.mean))

    @property
    def _bank_kind(self) -> Hashable:
        return "free form"

    def _bank(self, templates: Sequence[Any], context: Context) -> Bank | None:
        if any(template.blanks for template in templates):
            raise ModelError(
                f"{self.name} can take any shape, so nothing would decide which rows belong to it "
                "in a mixture or an HMM. Fit it to known rows first and pass the fitted model, or "
                "choose a parametric family."
            )
        return super()._bank(templates, context)

    def _smoothed(self, filled: Self, n: float) -> Self:
        return filled

    def _heading(self, text: str, index: int) -> str:
        """How a table names something that each variable has."""
        label = index if self._columns is None else self._columns[index]
        return text if self._dimension == 1 else f"{text}[{label}]"
