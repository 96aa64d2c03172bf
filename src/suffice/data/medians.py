"""The exact median of a stream, in a few passes."""

from functools import partial
from typing import Any

import numpy as np

from suffice.core.statistics import Each, Moments, Sample
from suffice.core.types import Floats
from suffice.data.rows import Rows

#: This many rows around a median are gathered, to find it exactly.
_GATHERED = 1_000_000


def around_median(rows: Rows, centre: float | None) -> Rows:
    """Few rows with the same median, and the same total distance from it or from `centre`.

    On either side of that point, the rows count only by their weight and their mean.
    """
    low = high = centre
    sample, reach = Sample(rows.glimpse.values, rows.glimpse.weights), _GATHERED / len(rows) / 2
    while True:
        if centre is None:
            low, high = sample.quantiles(np.clip([0.5 - reach, 0.5 + reach], 0, 1))
            low, high = (low, high) if reach < 0.5 else (-np.inf, np.inf)
        below, inside, above = rows.reduce(partial(_split, low, high))
        if centre is not None or max(below.n, above.n) < rows.n / 2 * (1 - 1e-12):
            ends = Rows(np.array([below.mean, above.mean]), np.array([below.n, above.n]))
            return inside.rows.joined(ends.weighted(ends.weights))
        reach *= 3


class _Distinct:
    def __init__(self, rows: Rows) -> None:
        self.rows = rows.tallied() if len(rows) else rows

    def __add__(self, other: "_Distinct") -> "_Distinct":
        return _Distinct(self.rows.joined(other.rows))


def _split(low: Any, high: Any, block: Rows) -> Each:
    x: Floats = block.values
    below, above = (Moments.of(x[side], block.weights[side]) for side in (x < low, x > high))
    return Each([below, _Distinct(block[(x >= low) & (x <= high)]), above])
