"""The names of a table's columns, and choosing among them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from suffice.core.errors import DataError, ModelError, RowError
from suffice.core.types import Data
from suffice.data.arrays import as_array
from suffice.data.censored import Censored

Columns = tuple[str, ...] | None


def column_names(data: Data) -> Columns:
    """The names of a frame's or a dictionary's columns, as text. pandas' 0, 1, 2… are not names."""
    keys = column_keys(data)
    return (
        None
        if keys == tuple(range(len(keys))) and not isinstance(data, Mapping)
        else tuple(map(str, keys))
    )


def name_of(data: Data, otherwise: str) -> str:
    """A series's name. A Dask array has one too, but not for people, and cannot be a frame."""
    name = getattr(data, "name", None) if hasattr(type(data), "to_frame") else None
    return otherwise if name in (None, "") else str(name)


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
