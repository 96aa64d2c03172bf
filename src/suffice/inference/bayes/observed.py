"""What a posterior keeps of its data: a statistic where one suffices, and the other rows."""

import math
from contextlib import suppress
from dataclasses import dataclass, is_dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.special import xlogy

from suffice.banks.markov import Arrivals
from suffice.core.dot import dot
from suffice.core.errors import DataError
from suffice.core.statistics import Sample, Sums, Tally
from suffice.core.types import Floats
from suffice.data.rows import Rows
from suffice.data.streams.streamed_rows import StreamedRows
from suffice.families.discrete import Discrete
from suffice.families.shifted import Shifted
from suffice.families.summary import Summary
from suffice.families.transformed import Transformed
from suffice.models.markov import MarkovChain


@dataclass
class Moves(Sums):
    """A chain's counts: a line from each symbol, then one of first symbols."""

    n: float
    counts: Any


@dataclass(frozen=True)
class Observed:
    dimension: int
    stats: Any = None
    rows: Any = None
    #: Some value is at most the first of these, and some value at least the second.
    ends: tuple[float, float] = (math.inf, -math.inf)

    @classmethod
    def of(cls, template: Any, rows: Any) -> Self:
        if isinstance(rows, Summary):
            if (sample := _sample_in(rows.statistic)) is None:
                return cls(rows.dimension, rows.statistic if rows.n else None, None, rows.extent)
            rows = Rows(_restored(template, sample.values), sample.weights)
        d = rows.dimension
        if not rows.n:
            return cls(d)
        ends = (
            (rows.least_upper, rows.greatest_lower) if rows.glimpse.values.ndim == 1 else cls.ends
        )
        if isinstance(template, MarkovChain) and not rows.gaps:
            return cls(d, Moves(rows.n, rows.reduce(partial(_moves, template._n_states))))
        if not template._one_pass:
            repeats = isinstance(template, Discrete)
            return cls(d, None, rows.tallied() if repeats else rows.copy(), ends)
        if not (rows.censored or rows.gaps):
            return cls(d, rows.summarize(template._summarize), None, ends)
        if isinstance(rows, StreamedRows):
            return cls(d, None, rows, ends)
        exact = rows.values == (rows.values if rows.upper is None else rows.upper)
        exact = exact.reshape(len(rows), -1).all(axis=1)
        stats = rows[exact].summarize(template._summarize) if exact.any() else None
        return cls(d, stats, None if exact.all() else rows[~exact].tallied(), ends)

    @property
    def n(self) -> float:
        return sum(part.n for part in (self.stats, self.rows) if part is not None)

    def __add__(self, other: Self) -> Self:
        if not (self.n and other.n):
            return other if other.n else self
        if self.dimension != other.dimension:
            raise DataError(
                f"The earlier rows had {self.dimension} columns, not {other.dimension}."
            )
        stats = [part for part in (self.stats, other.stats) if part is not None]
        rows = [part for part in (self.rows, other.rows) if part is not None]
        return replace(
            self,
            stats=stats[0] + stats[1] if len(stats) == 2 else next(iter(stats), None),
            rows=rows[0].joined(rows[1]) if len(rows) == 2 else next(iter(rows), None),
            ends=(min(self.ends[0], other.ends[0]), max(self.ends[1], other.ends[1])),
        )

    def sources(self, template: Any) -> list[Any]:
        """The parts as a fit takes them, the larger first."""
        stats = self.stats and Summary(template, self.stats, 0, self.ends, self.dimension)
        return sorted(
            (own for own in (stats, self.rows) if own is not None), key=lambda own: -own.n
        )

    def logliks(self, models: list[Any]) -> Floats:
        """−inf for a model that the data rule out. A stream is read once for all of them."""
        if isinstance(self.rows, StreamedRows):
            rest = replace(self, rows=None).logliks(models)
            return rest + self.rows.stream.fold(partial(_logliks, models))
        logs = np.full(len(models), -np.inf)
        for at, model in enumerate(models):
            with suppress(ArithmeticError, ValueError):
                logs[at] = self.loglik(model)
        return logs

    def loglik(self, model: Any) -> float:
        total = 0.0
        if isinstance(self.stats, Moves):
            total = xlogy(self.stats.counts, np.vstack([model.transitions, model.initial])).sum()
        elif isinstance(self.stats, Tally):
            total = dot(model._log_density(self.stats.values), self.stats.weights)
        elif self.stats is not None:
            total = model._assess(self.stats, ())[0]
        if self.rows is not None and model._sequential:
            return total + self.rows.reduce(partial(_of_sequences, model))
        return total if self.rows is None else total + model._loglik(self.rows)


@np.errstate(all="ignore")
def _logliks(models: list[Any], rows: Rows) -> Floats:
    return Observed(rows.dimension, None, rows).logliks(models)


def _of_sequences(model: Any, rows: Any) -> float:
    return dot(model._per_sequence(rows), rows.sequence_weights)


def _moves(states: int, rows: Any) -> Floats:
    return Arrivals(rows, states).counts


def _restored(template: Any, values: Any) -> Any:
    """The data, from the function of them that a summary keeps."""
    if isinstance(template, Shifted):
        return values if template.loc is None else template.loc + _restored(template.model, values)
    return template._backward(values) if isinstance(template, Transformed) else values


def _sample_in(statistic: Any) -> Sample | None:
    if type(statistic) is Sample:
        return statistic
    parts = vars(statistic).values() if is_dataclass(statistic) else ()
    return next(filter(None, map(_sample_in, parts)), None)
