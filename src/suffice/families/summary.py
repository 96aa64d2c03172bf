"""A sufficient statistic, with what is needed to merge it safely and to read it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, fields, is_dataclass
from typing import Any, Self

import numpy as np

from suffice.core.errors import DataError
from suffice.core.statistics import Sample, Tally


class NoStatistic(DataError):
    """Some of these rows cannot be summarised."""


@dataclass(frozen=True, repr=False)
class Summary:
    """All that a family needs to know about some rows. Summaries merge with `+`."""

    #: The model that made it, with the columns or symbols that the data gave it.
    template: Any
    statistic: Any
    n_missing: int
    #: The smallest and largest value, of one variable.
    extent: tuple[float, float] = (math.inf, -math.inf)
    dimension: int = 1

    @property
    def n(self) -> float:
        return self.statistic.n

    def check_suits(self, model: Any) -> None:
        kind, layout = self.template._summary_kind, model._layout
        if kind != model._summary_kind:
            raise DataError(f"This summary is for {kind}, not {model._summary_kind}.")
        if layout[0] == "table" and not compatible(
            layout[1:3], (self.dimension, self.template.columns)
        ):
            raise DataError("This summary is of other columns, or of the same in another order.")

    def __add__(self, other: Self) -> "Summary":
        if not isinstance(other, Summary):
            return NotImplemented
        other.check_suits(self.template)
        if other.dimension != self.dimension:
            raise DataError(
                f"Summaries of {self.dimension} and {other.dimension} columns cannot merge."
            )
        extent = min(self.extent[0], other.extent[0]), max(self.extent[1], other.extent[1])
        template = self.template._joined(other.template)
        statistic, n_missing = self.statistic + other.statistic, self.n_missing + other.n_missing
        return Summary(template, statistic, n_missing, extent, self.dimension)

    def __radd__(self, other: object) -> "Summary":
        """Let `sum` start from 0."""
        return self if other == 0 else NotImplemented

    @property
    def values(self) -> dict[str, Any]:
        """The statistic's numbers by name."""
        return dict(_readable(self.statistic, _VARIABLES.get(self.template.name, "x")))

    def __repr__(self) -> str:
        with np.printoptions(precision=7, threshold=100):
            lines = [
                f"{name}: {value:.10g}" if isinstance(value, float) else f"{name}: {value}"
                for name, value in self.values.items()
            ]
        missing = f", {self.n_missing:,} missing" * bool(self.n_missing)
        return "\n".join([f"Summary for {self.template.name}, n = {self.n:,.10g}{missing}", *lines])


def _readable(statistic: Any, of: str) -> Iterator[tuple[str, Any]]:
    """`of` names the variable that was summarised."""
    if isinstance(statistic, Tally):
        yield "sum of x", float(statistic.values @ statistic.weights)
        yield from (("distinct values", statistic.values), ("their counts", statistic.weights))
    elif isinstance(statistic, Sample):
        yield f"every {of}, since nothing less suffices", statistic.values
    elif isinstance(statistic, list):
        for index, part in enumerate(statistic):
            yield from ((f"column {index}, {name}", value) for name, value in part.values.items())
    else:
        for field in fields(statistic):
            value, label = getattr(statistic, field.name), _LABELS.get(field.name, "")
            if is_dataclass(value) or isinstance(value, Sample | list):
                yield from _readable(value, label.format(of) or of)
            elif label := _LABELS.get(f"{type(statistic).__name__}.{field.name}", label):
                plain = dict(value) if isinstance(value, dict) else np.squeeze(value)[()]
                yield label.format(of), plain


#: The families that summarise a function of their values.
_VARIABLES = {
    "LogNormal": "log x", "LogLogistic": "log x", "Weibull": "−log x", "InverseGamma": "1/x",
    "Rayleigh": "x²", "Maxwell": "x²",
}  # fmt: skip
#: By field, or by class and field. A nested statistic's label names its variable.
_LABELS = {
    "mean": "mean of {0}",
    "var": "variance of {0}",
    "low": "smallest {0}",
    "high": "largest {0}",
    "means": "mean",
    "scatters": "scatter about the mean",
    "totals": "totals",
    "direction": "mean direction",
    "rest": "(1 − {0})",
    "logs": "log {0}",
    "above": "({0} − loc)",
    "LogTotals.logs": "sums of log x",
    "SymbolCounts.counts": "counts",
    "LogMoments.spread": "log of that mean, less the mean of log {0}",
    "ReciprocalMoments.spread": "mean of 1/{0}, less 1/mean",
    "CircularMoments.spread": "1 − mean resultant length",
}


def compatible(first: Any, second: Any) -> bool:
    """Whether two layouts agree wherever both are known."""
    if first is None or second is None:
        return True
    if isinstance(first, tuple) and isinstance(second, tuple):
        return len(first) == len(second) and all(map(compatible, first, second))
    return first == second
