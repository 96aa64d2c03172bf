from typing import Any

import numpy as np

from suffice.core.domains import MATRIX, VECTOR
from suffice.core.errors import ModelError
from suffice.core.model import Model, parameter, setting
from suffice.core.types import Data, Floats
from suffice.data.arrays import LARGEST
from suffice.data.matrices import by_rows, read_matrix, unchecked
from suffice.data.rows import Rows
from suffice.data.tables import checked_names


class Projection(Model):
    """A linear map of rows to a few scores: `matrix` @ (row − `mean`).

    Missing cells are first filled with their conditional means under `density`. A table too wide to
    have one uses `loadings` (scores × columns) and `noise` (an sd per column) instead. A row is
    then the mean, plus standard normal scores times the loadings, plus the noise.
    """

    mean: Floats = parameter(VECTOR)
    matrix: Floats = parameter(MATRIX)
    density: Any = setting()
    loadings: Any = setting()
    noise: Any = setting()
    columns: Any = setting()
    _sequential = False

    def _check(self) -> None:
        self._require_filled()
        own, d = vars(self), len(self.mean)
        own["columns"] = checked_names(self.columns, d)
        if self.density is None:
            own.update(
                loadings=MATRIX.accept("loadings", self.loadings),
                noise=VECTOR.accept("noise", self.noise),
            )
            widths = {self.loadings.shape[1], len(self.noise)}
        elif hasattr(self.density, "impute"):
            widths = {self.density._layout[1]}
        else:
            raise ModelError(
                f"A Projection's density must be able to impute, unlike {self.density!r:.60}."
            )
        if widths | {self.matrix.shape[1]} != {d}:
            raise ModelError(f"A Projection's parts must all have {d} columns, as its mean does.")

    @property
    def name(self) -> str:
        return "Projection"

    @property
    def _layout(self) -> Any:
        return "table", len(self.mean), self.columns, "numeric"

    def completed(self, data: Data) -> Floats:
        """The rows with their gaps filled."""
        return self._completed(read_matrix(data, None, self.columns, len(self.mean)))

    def _completed(self, rows: Rows) -> Floats:
        if not rows.gaps:
            return rows.values
        if self.density is not None:
            return self.density.impute(rows.values).values
        return self.mean + low_rank_fill(rows.values - self.mean, self.loadings, self.noise)

    def transform(self, data: Data) -> Floats:
        """Each row's scores: (rows, scores)."""
        rows = unchecked(data, len(self.mean), single=True)
        if rows is not None and not np.isnan(rows.values[:100]).any():
            with np.errstate(all="ignore"):
                if -LARGEST < (scores := self._scores(rows)).min() <= scores.max() < LARGEST:
                    return scores
        return self._scores(read_matrix(data, None, self.columns, len(self.mean)))

    def _scores(self, rows: Rows) -> Floats:
        return rows.map(lambda block: self._projected(self._completed(block)), len(self.mean))

    def _projected(self, x: Floats) -> Floats:
        from suffice.kernels.linear import linear_scores

        # NumPy wins where its loops are long: along columns, or once either side is wide.
        if len(self.matrix) > 16 or len(self.mean) > 128 or x.strides[0] < x.strides[1]:
            return (x - self.mean) @ self.matrix.T
        scores = linear_scores(by_rows(x), self.mean, self.matrix, np.zeros(len(self.matrix)))
        return np.stack(list(scores), axis=1)


def low_rank_fill(deviations: Floats, loadings: Floats, noise: Floats) -> Floats:
    """Conditional means under a factor model, with no matrix larger than scores × scores."""
    filled, scaled = deviations.copy(), loadings / noise
    whole = scaled @ scaled.T + np.eye(len(scaled))
    for row in np.flatnonzero(np.isnan(deviations).any(axis=1)):
        gaps = np.isnan(deviations[row])
        absent = scaled[:, gaps]
        scores = np.linalg.solve(
            whole - absent @ absent.T, scaled @ np.where(gaps, 0, filled[row] / noise)
        )
        filled[row, gaps] = scores @ loadings[:, gaps]
    return filled
