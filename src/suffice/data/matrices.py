"""From a table of numbers to a matrix of floats, checked or not."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from suffice.core.dot import dot
from suffice.core.errors import RowError
from suffice.core.types import Data, Floats
from suffice.data.arrays import LARGEST, as_array, as_floats, as_weights
from suffice.data.rows import Rows
from suffice.data.tables import Columns, column_names, describe_column, in_column, select

#: With fewer rows, a table is converted whole, and by NumPy.
_FEW = 20_000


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
    # A narrow table would gain less than loading Numba costs.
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
