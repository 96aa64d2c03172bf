"""Data that plainly leave no maximum, refused with their cause before any search."""

from typing import Any

import numpy as np

from suffice.core.errors import FitError, ModelError
from suffice.data.rows import Rows
from suffice.families.distribution import Summary
from suffice.families.univariate import Univariate


def check_spread(template: Univariate, source: Rows | Summary) -> None:
    blanks, name, support = template.blanks, template.name, template._support
    ranges = source.glimpse.ranges if isinstance(source, Rows) else None
    least_upper, greatest_lower = source.extent
    if isinstance(source, Rows) and ranges and blanks:
        least_upper, greatest_lower = source.least_upper, source.greatest_lower
        right = least_upper >= support.high and not (support.whole and support.high < np.inf)
        if right or (greatest_lower <= support.low and not support.whole):
            raise FitError(
                f"Every value is {'right' if right else 'left'}-censored, so no maximum exists for "
                f"{name}'s {blanks[-1]}. At least one value needs a bound on the other side."
            )
    if len(blanks) < 2 or (support.whole and not ranges):
        return
    remedy = f"so no maximum exists for {name}'s {' and '.join(blanks)}. Hold all but one fixed."
    if greatest_lower <= least_upper and not support.whole:
        if ranges:
            raise FitError(f"Every row allows the same value, {greatest_lower:g}, {remedy}")
        cause = "There is only one value" if source.n == 1 else "All values are equal"
        raise FitError(f"{cause} ({greatest_lower:g}), {remedy}")
    if isinstance(source, Rows) and ranges and len(ranges.rows) == len(source.glimpse):
        cuts = np.unique([ranges.lower - support.whole, ranges.upper])
        if (count := support.contains(cuts).sum()) < len(blanks):
            raise FitError(f"The ranges have only {count} distinct ends, {remedy}")


def no_estimate(template: Any, error: ModelError) -> FitError:
    """A formula gave a value outside its domain, such as an sd of 0."""
    return FitError(
        f"No maximum exists for {template.name}, as happens when all values are equal or too "
        f"extreme for it. {error}"
    )
