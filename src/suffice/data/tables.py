"""From frames and matrices to rows of several variables."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from suffice.core.dot import dot
from suffice.core.errors import DataError, ModelError, RowError
from suffice.core.types import Data, Floats
from suffice.data.arrays import LARGEST, as_array, as_floats, as_weights
from suffice.data.censored import Censored
from suffice.data.rows import Rows

Columns = tuple[str, ...] | None
_FEW = 20_000


def column_names(data: Data) -> Columns:
    """The names of a frame's or a dictionary's columns, as text. pandas' 0, 1, 2… are not names."""
    keys = column_keys(data)
    return (
        None
        if keys == tuple(range(len(keys))) and not isinstance(data, Mapping)
        else tuple(map(str, keys))
    )


def column_keys(data: Data) -> tuple[Any, ...]:
    if type(data).__name__ == "LazyFrame":
        raise DataError("A lazy frame has no rows yet. Use its collect(), or sf.scan on its files.")
    if isinstance(data, Mapping):
        return tuple(data)
    keys = (
        data.column_names if hasattr(type(data), "column_names") else getattr(data, "columns", ())
    )
    return tuple(keys.tolist() if hasattr(keys, "tolist") else keys)


def columns_of(data: Data) -> dict[str, Data]:
    return {str(key): data[key] for key in column_keys(data)}


def checked_names(names: Any, dimension: int | None) -> Columns:
    if names is None:
        return None
    names = (names,) if isinstance(names, str) else tuple(names)
    if not all(isinstance(name, str) for name in names) or len(set(names)) < len(names):
        raise ModelError(f"Column names must be text, and all differ: {names!r:.200}.")
    if dimension not in (None, len(names)):
        raise ModelError(f"There are {len(names)} column names for {dimension} variables.")
    return tuple(map(str, names))


def describe_column(columns: Columns, index: int) -> str:
    return f"column {index if columns is None else columns[index]!r}"


def select(data: Data, columns: Columns, dimension: int | None) -> list[Data] | np.ndarray:
    """A list of a frame's columns, matched by name if the model has names; or a matrix."""
    if columns and getattr(data, "ndim", 0) == 1 and np.ndim(getattr(data, "index", 0)) == 1:
        # A pandas row carries its columns' names.
        data = dict(data) if set(columns) <= set(map(str, data.index[:100_000])) else data
    if isinstance(data, Mapping) and not any(
        hasattr(cell, "__len__") and not isinstance(cell, str) for cell in data.values()
    ):
        data = {name: [cell] for name, cell in data.items()}
    if (present := column_names(data)) is None:
        if isinstance(data, Censored):
            raise DataError("Censored values belong in a column of Independent, by its name.")
        array = as_array(data)
        if array.ndim == 1:
            array = array[:, None] if dimension in (None, 1) else array[None]
        if array.ndim != 2 or array.shape[1] == 0:
            raise DataError(
                f"The data must be a table of rows and columns, not of shape {array.shape}."
            )
        found: Any = array
        width = array.shape[1]
    else:
        if absent := set(columns or ()) - set(present):
            raise DataError(f"The data have no column {min(absent)!r}; they have {present!r:.300}.")
        keys = dict(zip(present, column_keys(data), strict=True))
        found = [data[keys[name]] for name in columns or present]
        width = len(found)
        if len({len(column) for column in found}) > 1:
            raise DataError("The columns differ in length; use NaN for missing cells.")
    if dimension not in (None, width):
        raise DataError(f"The model has {dimension} variables, but the data have {width} columns.")
    return found


def in_column(error: RowError, columns: Columns, index: int) -> RowError:
    return RowError(f"in {describe_column(columns, index)}, {error.problem}", error.row)


def read_matrix(data: Data, weights: Data, columns: Columns, dimension: int | None) -> Rows:
    """Every row of a numeric table in its place, with NaN in missing cells."""
    # Taking a frame's columns one by one is the longer way for few rows.
    whole = whole_frame(data, columns) if _is_pandas(data) and len(data) < _FEW else None
    found = select(data if whole is None else whole, columns, dimension)
    if isinstance(found, list) or found.dtype.kind not in "fiub":
        found = _stacked(_numeric(found if isinstance(found, list) else found.T, columns))
    values = by_rows(found)
    rows = Rows(values, None if weights is None else as_weights(weights, len(values)))
    # One quick pass clears the usual case. The sum of squares is NaN or huge in any other.
    with np.errstate(all="ignore"):
        clean = (
            rows.reduce(lambda block: _sum_of_squares(block.values), values.shape[1]) < LARGEST**2
        )
    if not clean:
        rows = Rows(values, rows.given_weights, gaps=bool(np.isnan(values).any()))
        refuse_cells(rows, abs(values) >= LARGEST, columns, f"is beyond the limit of ±{LARGEST:g}")
    return rows


def _is_pandas(data: Data) -> bool:
    return hasattr(type(data), "iloc") and data.ndim == 2


def whole_frame(data: Data, columns: Columns) -> np.ndarray | None:
    """The numbers of a pandas frame that has just these columns, in this order; or None."""
    if not _is_pandas(data) or columns not in (None, column_names(data)):
        return None
    values = data.to_numpy()
    return values if values.dtype.kind in "fiub" else None


def by_rows(values: np.ndarray) -> Floats:
    """Floats that lie row after row, as kernels read them."""
    by_columns = values.ndim == 2 and values.strides[0] == 8 < values.strides[1]
    if by_columns and values.dtype == float and len(values) >= _FEW:
        return _stacked(list(values.T))
    return np.ascontiguousarray(values, dtype=float)


def _stacked(columns: list[Floats]) -> Floats:
    # A narrow table, such as a regression's, would gain less than loading Numba costs.
    if len(columns) < 4:
        return np.stack(columns, axis=1)
    from suffice.kernels.columns import ColumnSet

    source, out = ColumnSet(columns), np.empty((len(columns[0]), len(columns)))
    Rows(out).each_block(lambda _, span: source.place(span, out), len(columns))
    return out


def unchecked_columns(data: Data, columns: Columns, dimension: int | None) -> list[Floats] | None:
    """As `unchecked`, for numbers that lie column by column, and are left where they are."""
    if unchecked(data, dimension) is not None and data.strides[0] == data.itemsize:
        return list(data.T)
    if not column_names(data):
        return None
    found = list(map(as_array, select(data, columns, dimension)))
    return found if all(own.dtype.kind in "fiub" and own.ndim == 1 for own in found) else None


def unchecked(data: Data, dimension: int | None = None, single: bool = False) -> Rows | None:
    """A plain matrix as rows that nobody has looked at, or None for any other data.

    Checking a large table takes as long as a quick pass over it. A caller whose result cannot be
    finite unless every cell is may try this first, and use `read_matrix` if it is not. The matrix
    keeps its layout, and with `single` its precision, so that each block is converted in cache.
    """
    plain = type(data) is np.ndarray and data.ndim == 2 and data.size
    if plain and (data.dtype == float or (single and data.dtype == np.float32)):
        return Rows(data) if dimension in (None, data.shape[1]) else None
    return None


def _sum_of_squares(values: Floats) -> float:
    flat = values.reshape(-1)
    return dot(flat, flat)


def _numeric(found: Sequence[Data] | np.ndarray, columns: Columns) -> list[Floats]:
    converted = []
    for index, column in enumerate(found):
        try:
            converted.append(as_floats(column, f"The values in {describe_column(columns, index)}"))
        except RowError as error:
            raise in_column(error, columns, index) from None
    return converted


def refuse_cells(rows: Rows, wrong: Any, columns: Columns, problem: str) -> None:
    """Raise for the first wrong cell in a row that has some weight."""
    if rows.given_weights is not None:
        wrong = wrong & (rows.given_weights > 0)[:, None]
    if wrong.any():
        row, index = divmod(int(wrong.argmax()), wrong.shape[1])
        raise in_column(RowError(f"{rows.values[row, index]:.15g} {problem}.", row), columns, index)
