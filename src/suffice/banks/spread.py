"""The spread of the data, which every floor under a variance is relative to."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from suffice.core.caching import cached_property
from suffice.core.errors import DataError
from suffice.core.statistics import Scatters
from suffice.core.types import Floats, Mask
from suffice.data.rows import Rows
from suffice.data.tables import Columns, describe_column
from suffice.kernels.cholesky import factor_all
from suffice.kernels.gaussian import plain_moments

#: A conditional variance this far below the plain one has lost nearly all its digits.
DEPENDENT = 1e-11
#: A collapse soon reaches any floor, so it can lie far below the tightest real cluster.
_COLLAPSED = 1e-20
#: Where the data themselves are flat, all components share a floor that is clear of rounding.
_FLAT = 1e-8


def diagonals(stack: Floats) -> Floats:
    """A writable (k, d) view of the diagonals of (k, d, d) or (k, d, 1) matrices."""
    k, _, width = stack.shape
    return stack.reshape(k, -1)[:, :: width + 1 if width > 1 else 1]


@dataclass
class Spread:
    means: Floats
    variances: Floats
    floors: Floats
    #: The columns that are constant, or that earlier columns determine.
    degenerate: Mask
    cautions: list[str] = field(default_factory=list)

    @cached_property
    def sds(self) -> Floats:
        return np.sqrt(self.variances)

    @classmethod
    def unknown(cls, dimension: int) -> Self:
        zeros = np.zeros(dimension)
        return cls(zeros, zeros + 1, zeros, zeros > 0)

    @classmethod
    def of(cls, rows: Rows, structure: str, columns: Columns) -> Self:
        d = rows.dimension
        full = structure == "full"
        if rows.gaps:
            stats = rows.reduce(_column_moments, d)
            if not stats.counts.all():
                column = describe_column(columns, int(stats.counts.argmin()))
                raise DataError(f"Every cell of {column} is missing. Leave the column out.")
            cov = (stats.scatters[:, 0] / stats.counts[:, None])[None]
        else:
            stats = rows.reduce(lambda block: _joint_moments(block, full), d)
            cov = stats.scatters / stats.n
        spread = cls.from_moments(stats.means.ravel(), cov, structure, columns)
        if full and not rows.gaps and spread.degenerate.any():
            spread = cls.from_moments(
                stats.means[0], cov, structure, columns, _local_cov(rows.glimpse, spread)
            )
        if rows.gaps and full:
            spread.cautions += _unpaired(rows, columns)
        return spread

    @classmethod
    def from_moments(
        cls,
        means: Floats,
        cov: Floats,
        structure: str,
        columns: Columns,
        local: Floats | None = None,
    ) -> Self:
        """`cov` is a stack of one matrix; `local` another, by which to judge dependence."""
        variances, rounding = diagonals(cov)[0].copy(), (1e-14 * means) ** 2
        if structure == "spherical":
            variances[:], rounding[:] = variances.mean(), rounding.min()
        constant = variances <= rounding
        if np.count_nonzero(constant):
            variances = np.where(constant, np.where(means == 0, 1.0, means * means), variances)
        degenerate = constant
        if structure == "full":
            judged = cov if local is None else local
            own = diagonals(judged)[0]
            least = DEPENDENT * np.where(constant | (own == 0), variances, own)
            degenerate = constant | factor_all(judged, least, 0.0).flat[0]
        floors = np.where(
            degenerate, _FLAT * variances, np.maximum(_COLLAPSED * variances, rounding)
        )
        cautions = [
            f"The covariance is singular: {describe_column(columns, index)} is "
            + ("constant." if constant[index] else "a linear function of the columns before it.")
            for index in degenerate.nonzero()[0][:3].tolist()
        ]
        return cls(means, variances, floors, degenerate, cautions)


def _local_cov(rows: Rows, spread: Spread) -> Floats | None:
    """The spread of directions between nearby rows. Far-apart clusters are only flat as a whole."""
    points = rows.values[:: len(rows) // 4000 + 1]
    points = points[np.lexsort(points.T[::-1])]
    lag = len(points) // 50 + 1
    steps = points[lag:] - points[:-lag]
    lengths = np.einsum("md,md->m", steps, steps / spread.variances)
    if not (lengths > 0).any():
        return None
    weights = np.divide(1.0, lengths, out=np.zeros_like(lengths), where=lengths > 0)
    stats = Scatters(*plain_moments(steps, weights[None], True))
    local = stats.about(0 * stats.means) / stats.n
    return local if (diagonals(local)[0] > 0)[~spread.degenerate].all() else None


def _joint_moments(block: Rows, full: bool) -> Scatters:
    return Scatters(*plain_moments(block.points.reshape(len(block), -1), block.weights[None], full))


def _column_moments(block: Rows) -> Scatters:
    """Each column as a group of its own, over the rows in which it is observed."""
    x = block.points.reshape(len(block), -1)
    weights = np.where(np.isnan(x), 0.0, block.weights[:, None])
    x, counts = np.where(weights > 0, x, 0.0), weights.sum(axis=0)
    means = np.einsum("md,md->d", weights, x) / (counts + 1e-300)
    x -= means
    return Scatters(counts, means[:, None], np.einsum("md,md,md->d", weights, x, x)[:, None, None])


def _paired(block: Rows) -> Mask:
    seen = np.isfinite(block.values).reshape(len(block), -1).astype(np.float32)
    return seen.T @ seen > 0


def _unpaired(rows: Rows, columns: Columns) -> list[str]:
    """Name two columns that no row has both of."""
    paired = _paired(rows.glimpse[:2000])
    if paired.all() or (paired := rows.reduce(_paired, rows.dimension)).all():
        return []
    first, second = (describe_column(columns, i) for i in np.argwhere(~paired)[0].tolist())
    return [f"No row has both {first} and {second}, so their covariance is not identified."]
