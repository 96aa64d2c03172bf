"""Columns that are constant, or that others determine."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from suffice.core.statistics import Scatters
from suffice.core.types import Floats, Ints, Mask
from suffice.data.rows import Rows
from suffice.kernels.cholesky import factor_all

#: A column of which the others leave less than this share unexplained depends on them.
_DEPENDENT = 1e-10
#: A dependence is believed if this many more rows than columns show it.
_SPARE_ROWS = 5


def dependent_columns(cov: Floats, least: Floats) -> Mask:
    """The columns with a variance of at most `least`, or that earlier ones determine."""
    flat = cov.diagonal() <= least
    sds = np.sqrt(np.where(flat, np.inf, cov.diagonal()))
    correlation = cov / sds / sds[:, None] + np.diag(flat)
    try:
        if np.linalg.cholesky(correlation).diagonal().min() ** 2 > _DEPENDENT:
            return flat
    except np.linalg.LinAlgError:
        pass
    return flat | factor_all(correlation[None], np.full(len(cov), _DEPENDENT), 0.0).flat[0]


@dataclass
class Essentials:
    """Every column as `offset + x[:, kept] @ matrix`. EM has a maximum only for the kept ones."""

    kept: Ints
    matrix: Floats
    offset: Floats

    @classmethod
    def of(cls, x: Floats) -> Self | None:
        """None if no column of this table with gaps is redundant, or all are."""
        low, gaps = np.fmin.reduce(x), np.isnan(x)
        redundant = low == np.fmax.reduce(x)
        matrix, offset = np.diag(1.0 * ~redundant), np.where(redundant, low, 0.0)
        # Dependence shows in complete rows, so the columns with the fewest gaps are searched.
        order = np.array([c for c in gaps.sum(axis=0).argsort(kind="stable") if not redundant[c]])
        whole = ~np.logical_or.accumulate(gaps[:, order.astype(np.intp)], axis=1)
        order = order[whole.sum(axis=0) > np.arange(len(order)) + _SPARE_ROWS]
        if len(order) > 1:
            rows = x[whole[:, len(order) - 1]][:5000, order]
            mean = rows[0] + (rows - rows[0]).mean(axis=0)
            dependent = dependent_columns(np.cov(rows - mean, rowvar=False), (1e-14 * mean) ** 2)
            sds = (rows - mean).std(axis=0)
            for j in np.flatnonzero(dependent & (sds > 1e-14 * abs(mean))):
                z = (rows - mean)[:, ~dependent] / sds[~dependent]
                slopes = np.linalg.lstsq(z, rows[:, j] - mean[j])[0]
                used = np.flatnonzero(~dependent)[needed := abs(slopes) > 1e-7 * sds[j]]
                slopes = slopes[needed] / sds[used]
                misses = x[:, order[j]] - mean[j] - (x[:, order[used]] - mean[used]) @ slopes
                if np.nanmax(abs(misses)) < 1e-4 * sds[j]:
                    redundant[order[j]], offset[order[j]] = True, mean[j] - mean[used] @ slopes
                    matrix[order[used], order[j]] = slopes
        kept = np.flatnonzero(~redundant)
        return cls(kept, matrix[kept], offset) if 0 < len(kept) < len(redundant) else None

    def reduced(self, rows: Rows) -> Rows:
        """The kept columns, with any gap that a redundant column gives away filled."""
        values = np.ascontiguousarray(rows.values[:, self.kept])
        for c in np.setdiff1d(np.flatnonzero(self.matrix.any(axis=0)), self.kept):
            used = np.flatnonzero(slopes := self.matrix[:, c])
            gaps = np.isnan(values[:, used])
            at = np.flatnonzero(gaps.sum(axis=1) == 1)
            rest = np.nan_to_num(values[at]) @ slopes + self.offset[c]
            lacking = used[gaps[at].argmax(axis=1)]
            values[at, lacking] = (rows.values[at, c] - rest) / slopes[lacking]
        return Rows(values, rows.given_weights, gaps=bool(np.isnan(values).any()))

    def restored(self, stats: Scatters) -> Scatters:
        means, scatters = stats.means @ self.matrix, self.matrix.T @ stats.scatters @ self.matrix
        return Scatters(stats.counts, means + self.offset, scatters)
