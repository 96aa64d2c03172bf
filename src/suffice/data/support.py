"""The values that a family can take, and the check of data against them."""

import math
from dataclasses import dataclass

import numpy as np

from suffice.core.errors import RowError
from suffice.core.types import Floats, Mask
from suffice.data.arrays import LARGEST


@dataclass(frozen=True)
class Support:
    description: str
    low: float = -math.inf
    high: float = math.inf
    #: Whether the ends themselves are possible.
    closed: bool = False
    whole: bool = False
    advice: str = "Choose a family that allows it"

    def contains(self, x: Floats) -> Mask:
        if self.closed:
            inside = (x >= self.low) & (x <= self.high) & np.isfinite(x)
        else:
            inside = (x > self.low) & (x < self.high)
        return inside & (x == np.floor(x)) if self.whole else inside

    def reaches(self, lower: Floats, upper: Floats | None) -> Mask:
        """Whether each exact value is possible, and each range holds a possible value."""
        if upper is None:
            return self.contains(lower)
        if self.whole:
            overlaps = np.maximum(lower, self.low) <= np.minimum(upper, self.high)
        else:
            overlaps = (upper > self.low) & (lower < self.high)
        return np.where(lower == upper, self.contains(lower), overlaps)

    def check_exact(self, x: Floats, low: float, high: float, family: str) -> None:
        """Refuse the first value that is impossible. `low` and `high` are the extremes of `x`."""
        inside = self.low < low and high < self.high and -low < LARGEST > high
        if inside and not self.whole:
            return
        refused = ~((self.contains(x) & (abs(x) < LARGEST)) | np.isnan(x))
        if refused.any():
            row = int(refused.argmax())
            if abs(x[row]) >= LARGEST:
                problem = f"{x[row]:g} is too large: the limit is ±{LARGEST:g}. Use NaN if missing."
            else:
                problem = f"{family} takes {self.description}, not {x[row]:.15g}. {self.advice}."
            raise RowError(problem, row)

    def check_ranges(self, lower: Floats, upper: Floats, family: str) -> None:
        """Refuse the first censored range that holds no possible value."""
        empty = ((lower < upper) | (lower > upper)) & ~self.reaches(lower, upper)
        if empty.any():
            problem = f"{family} takes {self.description}, and this censored range holds none."
            raise RowError(problem, int(empty.argmax()))


REAL_LINE = Support("finite numbers")
_BELOW_ZERO = "Add a threshold with Shifted, mark the value as censored, or choose another family"
POSITIVE_REALS = Support("numbers above 0", 0.0, advice=_BELOW_ZERO)
NON_NEGATIVE_REALS = Support("numbers from 0 up", 0.0, closed=True, advice=_BELOW_ZERO)
UNIT_INTERVAL = Support("numbers strictly between 0 and 1", 0.0, 1.0)
COUNTS = Support("whole numbers from 0 up", 0.0, closed=True, whole=True)
INTEGERS = Support("whole numbers", closed=True, whole=True)


def support_between(low: float, high: float, whole: bool) -> Support:
    """The numbers from `low` to `high`, both included."""
    kind = "whole numbers" if whole else "numbers"
    return Support(f"{kind} from {low:g} to {high:g}", float(low), float(high), True, whole)
