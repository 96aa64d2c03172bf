"""From what users pass for one variable to checked rows."""

import math

import numpy as np

from suffice.core.errors import RowError
from suffice.core.types import Data, Floats
from suffice.data.arrays import as_array, as_column, as_floats, as_weights
from suffice.data.censored import Censored
from suffice.data.rows import Rows
from suffice.data.support import Support


def as_numbers(data: Data) -> Floats | Censored:
    """Floats, or ranges if the data are `Censored` or hold text such as "<150"."""
    if isinstance(data, dict) and len(data) == 1:
        (data,) = data.values()
    if isinstance(data, Censored):
        return data
    try:
        return as_floats(data)
    except RowError:
        return Censored._from_cells(as_column(as_array(data)))


def read_column(data: Data, weights: Data, whole: bool) -> Rows:
    """Every row in its place, with NaN where it is missing. `whole` rounds ranges inward."""
    upper, data = None, as_numbers(data)
    if isinstance(data, Censored):
        values, upper = data.lower, data.upper
        unknown = (values == -np.inf) & (upper == np.inf)
        if whole:
            ranged = values < upper
            touching = (
                (upper[:-1] == values[1:]) & (np.floor(upper) == upper)[:-1] & ~data.strict[1:]
            )
            if weights is not None and len(values) > 1 and ranged.all() and touching.all():
                raise RowError(
                    f"{values[1]:g} ends one bin and begins the next, so for counts it would be in "
                    "both. Write bins of counts that do not touch, such as 0 to 4 and 5 to 9.",
                    1,
                )
            values = np.where(
                data.strict, np.floor(values) + 1, np.where(ranged, np.ceil(values), values)
            )
            upper = np.where(
                data.strict, np.ceil(upper) - 1, np.where(ranged, np.floor(upper), upper)
            )
        values = np.where(unknown, np.nan, values)
        if not ((values < upper) | (values > upper)).any():
            upper = None
    else:
        values = np.ascontiguousarray(as_column(data))
    rows = Rows(values, None if weights is None else as_weights(weights, len(values)), upper)
    rows.gaps = math.isnan(rows.least)
    return rows


def check_support(rows: Rows, support: Support, family: str) -> None:
    """Refuse the first row that the family cannot produce. A row of zero weight does not count."""
    if rows.given_weights is not None and not rows.given_weights.all():
        rows = Rows(np.where(rows.given_weights > 0, rows.values, np.nan), None, rows.upper)
    exact = rows.values
    if rows.upper is not None:
        support.check_ranges(rows.values, rows.upper, family)
        exact = np.where(rows.values == rows.upper, rows.values, np.nan)
    support.check_exact(exact, *rows.extent, family)


def counted(rows: Rows) -> Rows:
    return informative(rows)[0]


def informative(rows: Rows) -> tuple[Rows, int]:
    """Drop the rows that are wholly missing or have no weight, and count the missing cells."""
    weights = rows.given_weights
    if not rows.gaps and (weights is None or weights.all()):
        return rows, 0
    missing = np.isnan(rows.values).reshape(len(rows), rows.dimension)
    counted = np.ones(len(rows), bool) if weights is None else weights > 0
    gaps = (
        np.count_nonzero(missing, axis=1) * counted
        if missing.shape[1] > 1
        else missing[:, 0] & counted
    )
    # A known label is information, even with nothing else in its row.
    used = counted & ((gaps < missing.shape[1]) | (rows.labels is not None and rows.labels >= 0))
    kept = rows[slice(None) if used.all() else used]
    kept.gaps = bool(gaps[used].any())
    return kept, int(gaps.sum())
