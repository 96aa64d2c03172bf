"""From labels of any kind to codes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from suffice.core.errors import DataError, RowError
from suffice.core.types import Data, Floats, Ints
from suffice.data.arrays import as_array, as_column, is_missing
from suffice.data.censored import Censored

Symbol = str | int | float | bool


def as_symbol(value: Any) -> Symbol:
    """A plain Python value; whole floats become integers, as a column with gaps stores them."""
    value = value.item() if isinstance(value, np.generic) else value
    if not isinstance(value, Symbol):
        raise DataError(f"A symbol must be text or a number, not {value!r:.60}.")
    return int(value) if isinstance(value, float) and value.is_integer() else value


def in_order(symbols: Any) -> tuple[Symbol, ...]:
    return tuple(sorted(symbols, key=lambda symbol: (isinstance(symbol, str), symbol)))


def factorize(data: Data) -> tuple[list[Symbol | None], Ints]:
    """The distinct cells, with None for a missing one, and each row's index into them."""
    if isinstance(data, Censored):
        raise DataError("Symbols have no order, so they cannot be censored.")
    cells = as_column(as_array(data))
    if cells.dtype.kind in "OUT":
        listed = cells.tolist()
        try:
            seen = {cell: code for code, cell in enumerate(dict.fromkeys(listed))}
        except TypeError:
            raise DataError("A symbol must be text or a number, not a list or table.") from None
        distinct: Any = seen
        index = np.fromiter(map(seen.__getitem__, listed), np.intp, len(listed))
    elif cells.dtype.kind in "iu" and len(cells) and 0 <= cells.min() <= cells.max() < len(cells):
        present = np.bincount(cells.astype(np.intp, copy=False)) > 0
        distinct, index = np.flatnonzero(present), (present.cumsum() - 1)[cells]
    else:
        distinct = np.unique(cells)
        index = distinct.searchsorted(cells)
    return [None if is_missing(cell) else as_symbol(cell) for cell in distinct], index


def encode(distinct: list[Symbol | None], index: Ints, symbols: Sequence[Symbol]) -> Floats:
    """Each row's position in `symbols`: NaN if it is missing, and −1 if it is not among them."""
    positions: dict[Any, float] = {symbol: code for code, symbol in enumerate(symbols)}
    positions[None] = np.nan
    return np.array([positions.get(cell, -1) for cell in distinct], dtype=float)[index]


def label_names(labels: Data) -> set[Any]:
    """−1 stands for an unknown label, as a missing cell does."""
    return set(factorize(labels)[0]) - {None, -1}


def read_labels(labels: Data, length: int, k: int) -> Ints:
    """Each row's member from 0, or −1. Names stand for the members in their sorted order."""
    distinct, index = factorize(labels)
    if len(index) != length:
        raise DataError(f"There are {len(index)} labels for {length} rows; give one per row.")
    known = in_order(set(distinct) - {None, -1})
    if not any(isinstance(label, str) for label in known):
        if wrong := set(known) - set(range(k)):
            row = int((index == distinct.index(min(wrong))).argmax())
            raise RowError(f"the label is {min(wrong)}; use 0 to {k - 1}, or −1 if unknown.", row)
        known = tuple(range(k))
    elif len(known) > k:
        raise DataError(f"There are {len(known)} different labels, but only {k} components.")
    return np.nan_to_num(encode(distinct, index, known), nan=-1).astype(np.intp)
