"""What the multivariate normal and t share: marginals, conditionals and imputation."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from suffice.core.errors import DataError, ModelError
from suffice.core.types import Data, Floats
from suffice.data.rows import Rows
from suffice.families.vector import Imputed, Vector

#: A covariance of this many variables takes 800 MB.
MOST_COLUMNS = 10_000


class Elliptical(Vector):
    @property
    def _centre_and_matrix(self) -> tuple[Any, Any]:
        raise NotImplementedError

    def _part(self, kept: list[int], centre: Floats, matrix: Floats, **rest: Any) -> Self:
        """A model of the variables `kept`, with this centre and matrix."""
        names = list(self._arrays)
        columns = self._columns and [self._columns[index] for index in kept]
        changes = {names[0]: centre, names[1]: (matrix + matrix.T) / 2, "columns": columns}
        return type(self)(**self._arguments | changes | rest)

    def marginal(self, columns: Any) -> Self:
        """The distribution of some variables, given by name or position."""
        self._require_filled()
        centre, matrix = self._centre_and_matrix
        kept = self._positions(columns)
        return self._part(kept, centre[kept], matrix[np.ix_(kept, kept)])

    def conditional(self, given: Mapping[Any, float] | Data) -> Self:
        """The distribution of the other variables, given `{variable: value}` or a row with NaNs."""
        self._require_filled()
        centre, matrix = self._centre_and_matrix
        if isinstance(given, Mapping):
            cells = dict(zip(self._positions(list(given)), given.values(), strict=True))
            given = [cells.get(index) for index in range(len(centre))]
        rows = self._read(given)
        missing = np.isnan(rows.values).ravel()
        if len(rows) != 1 or not missing.any():
            raise ModelError("Condition on one row, in which at least one variable is left out.")
        rest, known = np.flatnonzero(missing), np.flatnonzero(~missing)
        root = np.linalg.cholesky(matrix[np.ix_(known, known)])
        units = root.diagonal()[:, None]
        targets = np.column_stack(
            [rows.values[0, known] - centre[known], matrix[np.ix_(known, rest)]]
        )
        solved = np.linalg.solve(root / units, targets / units)
        z, loadings = solved[:, 0], solved[:, 1:]
        remaining = matrix[np.ix_(rest, rest)] - loadings.T @ loadings
        return self._conditioned(rest.tolist(), centre[rest] + z @ loadings, remaining, z)

    def _conditioned(self, rest: list[int], centre: Floats, matrix: Floats, z: Floats) -> Self:
        """`z` is the given values, whitened."""
        return self._part(rest, centre, matrix)

    def impute(self, data: Data) -> Imputed:
        """Fill each missing cell with its mean given the rest of its row."""
        self._require_filled()
        with np.errstate(all="ignore"):
            means, variances = self._scorer.conditional_moments(self._read(data), 0)
        return Imputed(means, np.sqrt(variances))

    def _check_rows(self, rows: Rows) -> None:
        if (count := rows.values.shape[1]) > MOST_COLUMNS:
            raise DataError(
                f"The data have {count:,} columns, and a covariance is limited to "
                f"{MOST_COLUMNS:,}. Should the table be transposed?"
            )

    def _log_likelihoods(self, block: Rows) -> Floats:
        return self._scorer.log_likelihoods(block)[0]

    @property
    def _position(self) -> tuple[float, ...]:
        centre, matrix = self._centre_and_matrix
        return *centre, *matrix.diagonal()

    def _deviations(self, rng: np.random.Generator, n: int) -> Floats:
        """Normal draws with mean 0, whose covariance is the model's matrix."""
        root = self._scorer.roots[0]
        z = rng.standard_normal((n, len(root)))
        return z * root[:, 0] if root.shape[1] == 1 else z @ root.T
