"""The keys that divide rows into groups."""

from typing import Any

import numpy as np

from suffice.core.errors import DataError
from suffice.core.types import Data, Ints
from suffice.data.arrays import as_array, as_column, is_missing
from suffice.data.symbols import factorize, in_order


def sorted_keys(by: Data) -> tuple[list[Any], Ints]:
    """The distinct keys in order, and each row's place among them; −1 if its key is missing."""
    cells = as_column(as_array(by), "The keys")
    distinct: list[Any]
    try:
        distinct, index = factorize(cells) if cells.dtype.kind not in "mM" else _distinct(cells)
        keys = list(in_order(set(distinct) - {None}))
    except (DataError, TypeError):
        distinct, index = _distinct(cells)
        keys = sorted(set(distinct) - {None}, key=lambda key: (type(key).__name__, key))
    if not keys:
        raise DataError("There are no groups to fit: no row has a key.")
    if keys == distinct:
        return keys, index
    places: dict[Any, int] = {key: place for place, key in enumerate(keys)}
    return keys, np.array([places.get(key, -1) for key in distinct], np.intp)[index]


def unkeyed_notes(codes: Ints) -> list[str]:
    count = np.count_nonzero(codes < 0)
    return [f"Left out for lack of a key: {count:,} of {len(codes):,}."] * bool(count)


def _distinct(cells: np.ndarray) -> tuple[list[Any], Ints]:
    """For keys that are neither text nor numbers, such as dates."""
    if cells.dtype.kind in "mM" and np.datetime_data(cells.dtype)[0] == "ns":
        cells = cells.astype(f"{cells.dtype.kind}8[us]")  # Finer times would become integers.
    seen: dict[Any, int] = {}
    index = [seen.setdefault(None if is_missing(c) else c, len(seen)) for c in cells.tolist()]
    return list(seen), np.array(index, np.intp)
