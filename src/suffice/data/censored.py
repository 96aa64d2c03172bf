"""Values that are only known to lie in a range."""

import re
from typing import Self

import numpy as np

from suffice.core.errors import DataError, RowError
from suffice.core.types import Data, Floats, Mask
from suffice.data.arrays import as_column, as_floats

_LIMIT = re.compile(r"\s*([<>]=?|[≤≥])(\s*[-+.\d].*)")


class Censored:
    """A lower and an upper end for each value.

    Parameters
    ----------
    lower, upper : array-like of shape (n,), or a number
        Equal ends are an exact value. NaN or ±inf is an open end, and two open ends are a missing
        value. With weights, the ranges are bins and the weights their counts.
    strict : array-like of bool, default False
        Whether a range leaves out its own ends. This only matters for counts: by default 3 to 5
        means 3, 4 or 5.

    Examples
    --------
    >>> Censored([1.5, 2, None], [1.5, 4, 3])
    Censored(1 exact, 1 left, 0 right, 1 interval)
    """

    lower: Floats
    upper: Floats
    strict: Mask

    def __init__(self, lower: Data, upper: Data, strict: Data = False) -> None:
        lower, upper, strict = _aligned(lower=lower, upper=upper, strict=strict)
        self.lower = np.where(np.isfinite(lower), lower, -np.inf)
        self.upper = np.where(np.isfinite(upper), upper, np.inf)
        self.strict = np.logical_and(strict, self.lower < self.upper)
        reversed_ = (lower > upper) | (lower == np.inf) | (upper == -np.inf)
        if reversed_.any():
            row = int(reversed_.argmax())
            raise RowError(
                f"no number lies between the lower end {lower[row]:g} and the upper end "
                f"{upper[row]:g}. Are the two swapped?",
                row,
            )

    @classmethod
    def right(cls, time: Data, event: Data) -> Self:
        """Lifetimes: `event` is true where the event happened at `time`, false where later."""
        time, event = _aligned(time=time, event=event)
        unclear = (event != 0) & (event != 1) & ~np.isnan(time)
        if unclear.any():
            row = int(unclear.argmax())
            raise RowError(f"the event is {event[row]:g}; use 1 if seen and 0 if censored.", row)
        return cls(time, np.where(event == 1, time, np.inf), strict=True)

    @classmethod
    def _from_cells(cls, cells: np.ndarray) -> Self:
        """Numbers among which some are limits, such as "<150" or ">=7"."""
        numbers, signs = cells.astype(object), np.full(len(cells), "", "U2")
        for row, cell in enumerate(cells.tolist()):
            if isinstance(cell, str) and (limit := _LIMIT.fullmatch(cell)):
                signs[row], numbers[row] = limit.groups()
        values = as_floats(numbers)
        lower = np.where(np.isin(signs, ["<", "<=", "≤"]), -np.inf, values)
        upper = np.where(np.isin(signs, [">", ">=", "≥"]), np.inf, values)
        return cls(lower, upper, np.isin(signs, ["<", ">"]))

    @property
    def counts(self) -> dict[str, int]:
        """How many values are exact, and left-, right- and interval-censored."""
        below, above = np.isfinite(self.lower), np.isfinite(self.upper)
        exact = self.lower == self.upper
        kinds = exact, above & ~below, below & ~above, below & above & ~exact
        names = "exact", "left", "right", "interval"
        return {name: int(kind.sum()) for name, kind in zip(names, kinds, strict=True)}

    def __len__(self) -> int:
        return len(self.lower)

    def __repr__(self) -> str:
        return f"Censored({', '.join(f'{count} {name}' for name, count in self.counts.items())})"


def _aligned(**columns: Data) -> tuple[Floats, ...]:
    arrays = {name: as_floats(data, name) for name, data in columns.items()}
    lengths = {name: len(array) for name, array in arrays.items() if array.ndim}
    if len(set(lengths.values())) > 1:
        raise DataError(f"The columns of censored data differ in length: {lengths}.")
    return np.broadcast_arrays(*[as_column(array, name) for name, array in arrays.items()])
