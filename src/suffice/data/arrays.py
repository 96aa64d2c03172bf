"""From array-likes, columns and tables to float arrays in which NaN means missing."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from suffice.core.errors import DataError, RowError
from suffice.core.types import Data, Floats

#: Squares of larger values would overflow.
LARGEST = 1e150


def as_array(data: Data) -> np.ndarray:
    """A NumPy view or copy of `data`, with its own type."""
    if type(data) is np.ndarray:
        return data
    if isinstance(data, Mapping) and len(data) == 1:
        return as_array(*data.values())
    if isinstance(data, Mapping):
        raise DataError(
            f"The data must be one column, but there are {list(data)!r:.200}. Select one."
        )
    if isinstance(data, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(data), np.array(None), data.data)
    try:
        array = np.asarray(data)
    except DataError:
        raise
    except ValueError:
        raise DataError("The rows of the data differ in length; use NaN for gaps.") from None
    # NumPy turns every cell of a mixed list into text, NaN included.
    return np.array(data, dtype=object) if array.dtype.kind == "U" else array


def as_floats(data: Data, what: str = "The data") -> Floats:
    array = as_array(data)
    if array.dtype.kind in "fiub":
        return array.astype(float, copy=False)
    if array.dtype.kind not in "OUT":
        raise DataError(f"{what} must be real numbers, not {array.dtype}; convert them first.")
    if array.ndim == 0 and not isinstance(data, str | None):
        raise DataError(f"{what} must be an array, list or column, not a {type(data).__name__}.")
    try:
        return array.astype(float)
    except (TypeError, ValueError, OverflowError):
        cells = [_as_float(cell, at[0] if at else 0) for at, cell in np.ndenumerate(array)]
        return np.reshape(cells, array.shape)


def _as_float(cell: Any, row: int) -> float:
    try:
        return math.nan if is_missing(cell) else float(cell)
    except (TypeError, ValueError, OverflowError):
        shown = str(cell) if isinstance(cell, str) else cell
        raise RowError(
            f"{shown!r:.60} is not a number. Use NaN for a missing value.", row
        ) from None


def is_missing(cell: Any) -> bool:
    try:
        return cell is None or bool(cell != cell)
    except TypeError:  # pandas.NA refuses to be a truth value
        return True


def as_column(array: np.ndarray, what: str = "The data") -> np.ndarray:
    if array.ndim == 1:
        return array
    if array.ndim == 0 or (array.ndim == 2 and array.shape[1] == 1):
        return array.reshape(-1)
    raise DataError(f"{what} must be one column, but the shape is {array.shape}. Select one.")


def as_weights(weights: Data, length: int) -> Floats:
    array = np.ascontiguousarray(as_column(as_floats(weights, "Weights"), "Weights"))
    if len(array) != length:
        raise DataError(f"There are {len(array)} weights for {length} rows; give one per row.")
    if length and not 0 <= array.min() <= array.max() < LARGEST:
        row = int(np.argmin((array >= 0) & (array < LARGEST)))
        raise RowError(
            f"the weight is {array[row]:g}; it must be a number from 0 to {LARGEST:g}.", row
        )
    return array
