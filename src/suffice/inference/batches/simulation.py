"""New data from a model, with the weights, gaps, censoring and sequences of data that were seen."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from suffice.core.domains import normalized
from suffice.core.errors import DataError
from suffice.core.types import Floats, Ints
from suffice.data.censoring import Censoring
from suffice.data.drawing import choose
from suffice.data.rows import Rows
from suffice.data.sequence_rows import SequenceRows
from suffice.families.categorical import Categorical
from suffice.families.multinomial import Multinomial
from suffice.inference.batches.stack import Stack, case_weights, cases, count_cases
from suffice.models.mixture import Mixture

#: Up to this many values, drawing each is no slower than drawing how many fall in each cell.
_FEW = 500
_MOST_CELLS = 5000
_MOST_DRAWS = 10**7


@dataclass(frozen=True)
class Grid:
    """The values to which measurements were rounded."""

    origin: float
    step: float
    #: The least and greatest that can be recorded.
    low: float = -np.inf
    high: float = np.inf

    def round(self, x: Floats) -> Floats:
        rounded = self.origin + self.step * np.round((x - self.origin) / self.step)
        return np.clip(rounded, self.low, self.high)


def counts_rows(rows: Rows) -> bool:
    """Whether the weights are whole, so that they say how often each row was seen."""
    plain = rows.glimpse is rows and rows.given_weights is None
    return plain or not rows.reduce(lambda block: (block.weights % 1).any())


def blank_design(model: Any, n: int) -> Rows:
    """The design of `n` complete rows, or of one sequence that long."""
    rows = Rows(np.zeros(n))
    return SequenceRows(rows, np.array([0, n])) if model._sequential else rows


class Simulator:
    def __init__(
        self, model: Any, design: Rows, grid: Grid | None = None, tally: bool = True
    ) -> None:
        self.model, self.grid = model, grid
        self.reader = model._step_model if model._sequential else model
        while isinstance(self.reader, Mixture):
            self.reader = self.reader._reader
        parts = getattr(self.reader, "parts", None)
        columns = (
            [design.column(j) for j in range(len(parts))]
            if parts and design.upper is not None
            else [design]
        )
        self.censoring = {
            j: Censoring(column, bool((parts[j] if parts else self.reader)._discrete))
            for j, column in enumerate(columns)
            if column.upper is not None
        }
        self.design, self.n = design, round(design.n)
        #: Every outcome, weighted by its probability, if there are few beside the rows.
        self.cells = self._cells() if tally and self.n > _FEW and counts_rows(design) else None
        if self.cells is not None:
            self.size = len(self.cells)
        else:
            self.size = max(self.n if counts_rows(design) else 0, len(design))
            self.size *= design.values[:1].size

    @np.errstate(all="ignore")
    def _cells(self) -> Rows | None:
        model, design = self.model, self.design
        if model._sequential or model._layout[0] == "table" or design.labels is not None:
            return None
        if isinstance(self.reader, Categorical):
            codes = Rows(np.arange(float(len(self.reader.symbols))))
            return codes.weighted(np.exp(model._log_likelihoods(codes)))
        if self.censoring:
            if (edges := self.censoring[0].edges) is None:
                return None
            lower = np.append(-np.inf, edges + bool(model._discrete))
            cells = Rows(lower, None, np.append(edges, np.inf))
        else:
            if (grid := Grid(0.0, 1.0) if model._discrete else self.grid) is None:
                return None
            low, high = grid.round(model.quantile([1e-3 / self.n, 1 - 1e-3 / self.n]))
            if not high - low < min(_MOST_CELLS, self.n) * grid.step:
                return None
            cells = Rows(grid.round(np.arange(low, high + grid.step / 2, grid.step)))
            edges = cells.values[:-1] + grid.step / 2
        return cells.weighted(np.diff(model.cdf(edges), prepend=0.0, append=1.0))

    @np.errstate(all="ignore")
    def draw(self, count: int, rng: np.random.Generator) -> Stack:
        if self.cells is not None:
            return tallies(self.cells, self.n, count, rng)
        design, chosen = self.design, np.arange(count_cases(self.design))
        if repeated := design.given_weights is not None and counts_rows(design):
            if self.n > max(_MOST_DRAWS, 10 * len(design)):
                raise DataError(
                    f"The data stand for {self.n:,} rows, which are too many to simulate. With "
                    "so many, Wald intervals serve."
                )
            chosen = chosen.repeat(case_weights(design).astype(np.intp))
        shape = cases(design, np.tile(chosen, count))
        values, states = self._values(shape, rng)
        rows = Rows(values, None if repeated else shape.given_weights, gaps=design.gaps)
        if design.gaps:
            values[np.isnan(shape.values)] = np.nan
        if shape.labels is not None:
            rows.labels = np.where(shape.labels >= 0, states, -1)
        self._coarsen(rows, rng)
        if isinstance(shape, SequenceRows):
            rows = SequenceRows(rows, shape.starts)
        return Stack.of_lengths(rows, np.full(count, len(chosen)))

    def _values(self, shape: Any, rng: np.random.Generator) -> tuple[Floats, Ints]:
        """A value for each row of `shape`, and the state that made it."""
        model, states = self.model, np.zeros(len(shape), np.intp)
        if model._sequential:
            drawn, states = model._simulate(rng, shape.starts)
        elif isinstance(model, Mixture):
            states = choose(rng, model.weights, len(shape))
            drawn = model._emit(rng, states)
        else:
            drawn = model._sample(rng, len(shape))
        members = getattr(model, "_children", [model])
        if shape.values.ndim > 1 and all(isinstance(member, Multinomial) for member in members):
            # The likelihood takes each row's total as given.
            probs = np.array([member.probs for member in members])[states] * ~np.isnan(shape.values)
            totals = np.nansum(shape.values, axis=1).astype(np.int64)
            drawn = rng.multinomial(totals, normalized(probs + 1e-300))
        return self.reader._read(drawn).values, states

    def _coarsen(self, rows: Rows, rng: np.random.Generator) -> None:
        if self.censoring:
            rows.upper = rows.values.copy()
            lower, upper = rows.values.reshape(len(rows), -1), rows.upper.reshape(len(rows), -1)
            for j, censoring in self.censoring.items():
                seen = ~np.isnan(lower[:, j])
                lower[seen, j], upper[seen, j] = censoring.apply(lower[seen, j], rng)
        if self.grid and rows.upper is None:
            rows.values = self.grid.round(rows.values)
        elif self.grid and rows.upper is not None:
            exact = rows.values == rows.upper
            rows.values[exact] = rows.upper[exact] = self.grid.round(rows.values[exact])


def tallies(rows: Rows, total: int, count: int, rng: np.random.Generator) -> Stack:
    """Data sets of `total` cases each, drawn by their weights and weighted by how often."""
    counts = rng.multinomial(total, normalized(case_weights(rows)), count)
    sets, chosen = np.nonzero(counts)
    drawn = cases(rows, chosen, counts[sets, chosen].astype(float))
    return Stack.of_lengths(drawn, np.count_nonzero(counts, axis=1))


class Resampler:
    """New data from the rows or sequences that were seen, drawn with replacement."""

    def __init__(self, rows: Rows) -> None:
        self.rows, self.size = rows, rows.values.size

    def draw(self, count: int, rng: np.random.Generator) -> Stack:
        rows, length = self.rows, count_cases(self.rows)
        if rows.given_weights is not None and counts_rows(rows):
            return tallies(rows, round(case_weights(rows).sum()), count, rng)
        chosen = rng.integers(length, size=count * length)
        return Stack.of_lengths(cases(rows, chosen), np.full(count, length))
