"""The keys that divide rows into groups."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any
from unicodedata import normalize

import numpy as np

from suffice.core.errors import DataError
from suffice.core.types import Data, Ints
from suffice.data.arrays import as_array, as_column, is_missing
from suffice.data.symbols import factorize, in_order


def sorted_keys(by: Data) -> tuple[list[Any], Ints]:
    """The distinct keys in order, and each row's place among them; −1 if its key is missing."""
    cells = _cells(by)
    distinct: list[Any]
    try:
        distinct, index = factorize(cells) if cells.dtype.kind not in "mM" else _distinct(cells)
        keys = list(in_order(set(distinct) - {None}))
    except (DataError, TypeError):
        distinct, index = _distinct(cells)
        keys = [key for key in distinct if key is not None]
        # Keys that have no order stay as they came.
        with suppress(TypeError):
            keys = sorted(keys, key=lambda key: (type(key).__name__, key))
    if not keys:
        raise DataError("There are no groups to fit: no row has a key.")
    if keys == distinct:
        return keys, index
    places: dict[Any, int] = {key: place for place, key in enumerate(keys)}
    return keys, np.array([places.get(key, -1) for key in distinct], np.intp)[index]


def plain_spelling(text: str) -> str:
    """Without what a slip of typing adds: letter case, spaces, or punctuation at the end."""
    return " ".join(text.casefold().split()).rstrip(".,;。")


def lookalike_notes(keys: Iterable[Any]) -> list[str]:
    """Keys that were probably meant to be one."""
    spellings: dict[str, list[str]] = {}
    for key in keys:
        if isinstance(key, str):
            spellings.setdefault(plain_spelling(normalize("NFKC", key)), []).append(key)
    alike = [" and ".join(map(repr, own)) for own in spellings.values() if len(own) > 1]
    return [f"These keys look alike, but are separate groups: {'; '.join(alike[:5])}."] * bool(
        alike
    )


def combined(columns: list[Data]) -> Data:
    """The keys of one column, or a tuple for each row of several."""
    if len(columns) == 1:
        return columns[0]
    # The code of a missing key, −1, finds the None.
    cells = (np.fromiter([*keys, None], object)[codes] for keys, codes in map(sorted_keys, columns))
    return list(zip(*cells, strict=True))


def _cells(by: Data) -> np.ndarray:
    if isinstance(by, list | tuple) and any(isinstance(key, tuple) for key in by[:1]):
        return np.fromiter(by, object, len(by))
    cells = as_column(as_array(by), "The keys")
    # A gap turns whole numbers into floats, in which long identifiers fall together.
    if cells.dtype.kind == "f" and (abs(cells) >= 2**53).any():
        exact = getattr(by, "to_pylist", None) or getattr(by, "to_list", None)
        if exact or isinstance(by, list | tuple):
            return np.array(exact() if exact else by, dtype=object).ravel()
    return cells


def unkeyed_notes(codes: Ints) -> list[str]:
    count = np.count_nonzero(codes < 0)
    return [f"Left out for lack of a key: {count:,} of {len(codes):,}."] * bool(count)


def _distinct(cells: np.ndarray) -> tuple[list[Any], Ints]:
    """For keys that are neither text nor numbers, such as dates."""
    if cells.dtype.kind in "mM" and np.datetime_data(cells.dtype)[0] == "ns":
        cells = cells.astype(f"{cells.dtype.kind}8[us]")  # Finer times would become integers.
    seen: dict[Any, int] = {}
    try:
        index = [seen.setdefault(None if _lacks(c) else c, len(seen)) for c in cells.tolist()]
    except (TypeError, ValueError):
        raise DataError("A key must be one value or a tuple, not a list or table.") from None
    return list(seen), np.array(index, np.intp)


def _lacks(key: Any) -> bool:
    return any(map(is_missing, key)) if isinstance(key, tuple) else is_missing(key)
