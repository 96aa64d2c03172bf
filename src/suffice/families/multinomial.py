from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.special import gammaln, xlogy

from suffice.core.domains import SIMPLEX, WHOLE, normalized
from suffice.core.dot import dot
from suffice.core.errors import FitError
from suffice.core.information import Covariance
from suffice.core.model import parameter, setting
from suffice.core.statistics import Sums
from suffice.core.types import Floats
from suffice.data.matrices import refuse_cells
from suffice.data.rows import Rows
from suffice.data.support import COUNTS
from suffice.families.categorical import share_covariance
from suffice.families.vector import Vector


@dataclass
class CategoryTotals(Sums):
    n: float
    totals: Floats
    #: The sum of the log multinomial coefficients.
    log_ways: float


class CategoryCounts(Vector):
    """A distribution of rows of counts. Subclasses have the setting `trials`."""

    _has_units = False

    def _check(self) -> None:
        super()._check()
        if (trials := vars(self)["trials"]) is not None:
            vars(self)["trials"] = WHOLE.accept(f"{self.name}'s trials", trials)

    @property
    def _discrete(self) -> bool:
        return True

    def _check_rows(self, rows: Rows) -> None:
        wrong = ~(COUNTS.contains(rows.values) | np.isnan(rows.values))
        refuse_cells(rows, wrong, self._columns, "is not a whole number from 0 up")


class Multinomial(CategoryCounts):
    """How many draws fall in each of several categories, given each row's own total.

    A row with missing cells is a multinomial over the categories that it has. `trials` is only the
    total of the rows that `sample` draws; a fit sets it to the data's mean total.
    """

    probs: Floats = parameter(SIMPLEX)
    trials: Any = setting()
    columns: Any = setting()
    _moments_are_likeliest = True

    @property
    def mean(self) -> Floats:
        self._require_filled()
        return self.probs * (self.trials or 1)

    def _log_likelihoods(self, block: Rows) -> Floats:
        counts = np.nan_to_num(block.values) if block.gaps else block.values
        absent = self.probs == 0
        terms = log_ways(counts) + np.einsum("md,d->m", counts, np.log(self.probs + absent))
        terms[counts[:, absent].any(axis=1)] = -np.inf
        if block.gaps:
            terms -= xlogy(counts.sum(axis=1), self._observed_share(block))
        possible = COUNTS.contains(counts).all(axis=1) & ~np.isnan(terms)
        return np.where(possible, terms, -np.inf)

    def _observed_share(self, block: Rows) -> Floats:
        return np.where(np.isnan(block.values), 0.0, self.probs).sum(axis=1)

    def _sample(self, rng: np.random.Generator, n: int) -> Any:
        return rng.multinomial(self.trials or 1, normalized(self.probs), n)

    def _summarize(self, x: Floats, weights: Floats) -> CategoryTotals:
        return CategoryTotals(
            weights.sum(), np.einsum("m,md->d", weights, x), dot(log_ways(x), weights)
        )

    def _expect(self, block: Rows, weights: Floats) -> CategoryTotals:
        counts = block.values
        if block.gaps:
            trials = np.nan_to_num(
                np.nansum(counts, axis=1) / self._observed_share(block), posinf=0
            )
            counts = np.where(np.isnan(counts), trials[:, None] * self.probs, counts)
        return CategoryTotals(weights.sum(), np.einsum("m,md->d", weights, counts), 0.0)

    def _start_from(self, rows: Rows) -> Self:
        d = rows.values.shape[1]
        return self._estimate(self._with(probs=np.full(d, 1 / d))._expect(rows, rows.weights))

    def _smoothed(self, filled: Self, n: float) -> Self:
        return super()._smoothed(filled, n * (filled.trials or 1))

    def _features(self, rows: Rows) -> Floats:
        return np.sqrt(rows.values / np.nansum(rows.values, axis=1, keepdims=True))

    def _estimate(self, stats: CategoryTotals) -> Self:
        if not (total := stats.totals.sum()):
            raise FitError("Every count is 0, so Multinomial's probs are not identified.")
        trials = self.trials or max(round(total / stats.n), 1)
        return self._with(trials=trials).fill(probs=stats.totals / total)

    def _assess(self, stats: CategoryTotals, blanks: Sequence[str]) -> tuple[float, Covariance]:
        loglik = stats.log_ways + xlogy(stats.totals, self.probs).sum()
        return loglik, partial(share_covariance, self.probs, stats.totals.sum())


def log_ways(counts: Floats) -> Floats:
    return gammaln(counts.sum(axis=1) + 1) - gammaln(counts + 1).sum(axis=1)
