from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.special import digamma, gammaln, zeta

from suffice.core.domains import POSITIVE_VECTOR, normalized
from suffice.core.errors import DataError, FitError, RowError
from suffice.core.information import Covariance, invert
from suffice.core.model import parameter, setting
from suffice.core.search import root_near_zero
from suffice.core.statistics import Sums
from suffice.core.types import Data, Floats
from suffice.data.matrices import refuse_cells
from suffice.data.rows import Rows
from suffice.families.vector import Vector

#: How far each share of a row may have been rounded.
_ROUNDING = 1e-3


@dataclass
class LogTotals(Sums):
    n: float
    logs: Floats


class Dirichlet(Vector):
    """Shares that sum to 1, with means `alpha` / sum(`alpha`).

    A complete row that misses 1 only by rounding, 0.001 per column, is rescaled.
    """

    alpha: Floats = parameter(POSITIVE_VECTOR)
    columns: Any = setting()
    _has_units = False

    @property
    def mean(self) -> Floats:
        self._require_filled()
        return normalized(self.alpha)

    @property
    def _position(self) -> tuple[float, ...]:
        return tuple(self.mean)

    def _read(self, data: Data, weights: Data = None) -> Rows:
        rows = super()._read(data, weights)
        totals = np.einsum("md->m", rows.values)[:, None]
        rounded = abs(totals - 1) <= _ROUNDING * rows.values.shape[1]
        return Rows(
            rows.values / np.where(rounded, totals, 1.0), rows.given_weights, gaps=rows.gaps
        )

    def _check_rows(self, rows: Rows) -> None:
        if rows.values.shape[1] < 2:
            raise DataError("Dirichlet needs at least two columns of shares; for one, use Beta.")
        refuse_cells(rows, rows.values <= 0, self._columns, "is not a share above 0")
        if (wrong := ~_sums_to_one(rows.values) & (rows.weights > 0)).any():
            row = int(wrong.argmax())
            raise RowError(
                f"the shares sum to {np.nansum(rows.values[row]):g}; they must make 1.", row
            )

    def _log_likelihoods(self, block: Rows) -> Floats:
        x, alpha = block.values, self.alpha
        logs = np.log(np.where(np.isnan(x), 1.0, x) if block.gaps else x)
        result = np.einsum("md,d->m", logs, alpha - 1)
        result += gammaln(alpha.sum()) - gammaln(alpha).sum()
        if block.gaps:
            result += np.einsum("md,d->m", np.isnan(x), gammaln(alpha))
            # The missing shares count as one, which holds what the others leave.
            rest, lumped = self._lumped(x)
            result += np.where(lumped > 0, (lumped - 1) * np.log(rest) - gammaln(lumped), 0.0)
        return np.where(_sums_to_one(x) & ~np.isnan(result), result, -np.inf)

    def _lumped(self, x: Floats) -> tuple[Floats, Floats]:
        return 1 - np.nansum(x, axis=1), np.where(np.isnan(x), self.alpha, 0.0).sum(axis=1)

    def _sample(self, rng: np.random.Generator, n: int) -> Floats:
        return np.maximum(rng.dirichlet(self.alpha, n), np.finfo(float).tiny)

    def _summarize(self, x: Floats, weights: Floats) -> LogTotals:
        return LogTotals(weights.sum(), np.einsum("m,md->d", weights, np.log(x)))

    def _expect(self, block: Rows, weights: Floats) -> LogTotals:
        x = block.values
        if block.gaps:
            rest, lumped = self._lumped(x)
            typical = rest[:, None] * np.exp(digamma(self.alpha) - digamma(lumped)[:, None])
            x = np.where(np.isnan(x), np.maximum(typical, 1e-300), x)
        return self._summarize(x, weights)

    def _start_from(self, rows: Rows) -> Self:
        return self._estimate(
            self._with(alpha=np.ones(rows.values.shape[1]))._expect(rows, rows.weights)
        )

    def _estimate(self, stats: LogTotals) -> Self:
        # Given the sum of alpha, each entry follows from ψ(alpha) = ψ(sum) + mean log share.
        logs = stats.logs / stats.n
        slack = 1 - np.exp(logs).sum()
        guess = (len(logs) - 1) / (2 * max(slack, 1e-300))

        def alpha(step: float) -> Floats:
            return _inverse_digamma(digamma(guess * np.exp(step)) + logs)

        step = (
            root_near_zero(lambda s: alpha(s).sum() / guess - np.exp(s), 60)
            if slack > 1e-13
            else None
        )
        if step is None:
            raise FitError("All rows are equal, so no maximum exists for Dirichlet's alpha.")
        return self.fill(alpha=alpha(step))

    def _assess(self, stats: LogTotals, blanks: Sequence[str]) -> tuple[float, Covariance]:
        alpha = self.alpha
        constant = gammaln(alpha.sum()) - gammaln(alpha).sum()
        information = stats.n * (np.diag(zeta(2.0, alpha)) - zeta(2.0, alpha.sum()))
        return stats.n * constant + (alpha - 1) @ stats.logs, partial(invert, information)


def _sums_to_one(x: Floats) -> Any:
    """Or, in a row with gaps, leaves room for them."""
    totals = np.einsum("md->m", x)
    fitting, gappy = abs(totals - 1) < 1e-9, np.isnan(totals)
    fitting[gappy] = np.nansum(x[gappy], axis=1) < 1
    return fitting


def _inverse_digamma(y: Floats) -> Floats:
    """From Minka's starting point, five Newton steps are exact to rounding."""
    x = np.where(y >= -2.22, np.exp(y) + 0.5, -1 / (y + np.euler_gamma))
    for _ in range(5):
        x -= (digamma(x) - y) / zeta(2.0, x)
    return x
