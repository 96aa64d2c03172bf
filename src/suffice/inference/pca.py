"""Principal components, from a root of the scatter matrix.

A root keeps the digits that squaring would cost small components, merges exactly, and for a wide
table is no larger than the table.
"""

import warnings
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Any, Self

import numpy as np

from suffice.banks.spread import Spread
from suffice.core.errors import ConvergenceWarning, DataError, ModelError
from suffice.core.statistics import Scatters
from suffice.core.types import Data, Floats
from suffice.data.intake import informative
from suffice.data.matrices import read_matrix, unchecked
from suffice.data.rows import Rows
from suffice.data.streams.batch import Batch
from suffice.data.streams.sources import as_stream, is_stream
from suffice.data.tables import Columns
from suffice.families.multivariate_normal import MultivariateNormal
from suffice.families.summary import NoStatistic
from suffice.inference.class_moments import MOST_ENTRIES, finite_moments, moments_of
from suffice.inference.em_fit import fit_by_em
from suffice.inference.redundancy import Essentials
from suffice.inference.result import Options
from suffice.models.projection import Projection, low_rank_fill

#: Beyond this ratio of variances, squaring would leave the smaller fewer than ten digits.
_WELL_CONDITIONED = 1e-6
#: Wider tables have their gaps filled from their components, not from a whole covariance.
_MOST_FOR_COVARIANCE = 500
_ROUNDS = 200


@dataclass
class Root:
    """A total weight, a mean, and a matrix of at most d rows whose rootᵀ·root is the scatter."""

    n: float
    mean: Floats
    root: Floats

    @classmethod
    def of(cls, rows: Rows, stats: Scatters | None = None) -> "Root":
        d = rows.dimension
        if len(rows) > d:
            stats = stats or moments_of(rows, 1)
            sds = np.sqrt(stats.scatters[0].diagonal())
            with suppress(np.linalg.LinAlgError), np.errstate(all="ignore"):
                root = np.linalg.cholesky(stats.scatters[0] / sds / sds[:, None]).T
                if root.diagonal().min() ** 2 > 100 * _WELL_CONDITIONED:
                    return cls(stats.n, stats.means[0], root * sds)
        return rows.reduce(cls._of_block, d) if len(rows) > 4 * d else cls._of_block(rows)

    @classmethod
    def _of_block(cls, block: Rows) -> Self:
        centred = block.values - block.values[0].astype(float)
        shift = block.weights @ centred / block.n
        centred -= shift
        if block.given_weights is not None:
            centred *= np.sqrt(block.weights)[:, None]
        return cls(block.n, block.values[0] + shift, _compressed(centred))

    def __add__(self, other: Self) -> Self:
        if (width := len(self.mean)) != len(other.mean):
            raise DataError(f"One batch has {width} columns, and another {len(other.mean)}.")
        if min(len(self.root) + len(other.root), width) * width > MOST_ENTRIES:
            raise DataError(f"So many rows of {width:,} columns are too many: PCA may hold 4 GB.")
        n, jump = self.n + other.n, other.mean - self.mean
        stacked = np.vstack([self.root, other.root, jump * np.sqrt(self.n * other.n / n)])
        return type(self)(n, self.mean + jump * (other.n / n), _compressed(stacked))


def _compressed(root: Floats) -> Any:
    return np.linalg.qr(root, mode="r") if len(root) > root.shape[1] else root


@dataclass
class Components:
    """Unit directions as rows, their variances, and the scale that each column was divided by."""

    axes: Floats
    variances: Floats
    total: float
    scale: Floats

    @classmethod
    def of(cls, summary: Root, wanted: Any, standardize: bool) -> Self:
        if summary.n < 2 - 1e-9:
            raise DataError(
                f"PCA needs more than 1 sample; it has {summary.n:g}. Weights count rows, so "
                "scale shares to sum to the number of rows."
            )
        root, divisor = summary.root, summary.n - 1
        spread = np.sqrt(np.einsum("md,md->d", root, root) / divisor)
        scale = np.where(standardize & (spread > 1e-14 * abs(summary.mean)), spread, 1.0)
        root, wide = root / scale if standardize else root, len(root) < root.shape[1]
        values, vectors = np.linalg.eigh(root @ root.T if wide else root.T @ root)
        values, vectors = np.maximum(values[::-1], 0.0), vectors[:, ::-1].T
        count, whole = _count(wanted, values), values.sum()
        if values[count - 1] > _WELL_CONDITIONED * values[0]:
            axes = (
                vectors[:count] @ root / np.sqrt(values[:count, None]) if wide else vectors[:count]
            )
        else:
            _, lengths, axes = np.linalg.svd(root, full_matrices=False)
            if wide and wanted is None:
                # The rows leave the other directions open, so any choice of them would
                # be arbitrary.
                count = max(int((lengths > 1e-13 * lengths[0]).sum()), 1)
            values, axes = lengths**2, axes[:count]
        # Rounding must not choose between loadings that are equal in size.
        sizes = abs(axes)
        largest = axes[
            np.arange(count), (sizes > sizes.max(axis=1, keepdims=True) - 1e-9).argmax(axis=1)
        ]
        return cls(
            axes * np.sign(largest)[:, None], values[:count] / divisor, whole / divisor, scale
        )

    @property
    def shares(self) -> Floats:
        return self.variances / (self.total or 1.0)

    def noise(self) -> float:
        """The mean variance of the directions that were left out."""
        rest = self.axes.shape[1] - len(self.axes)
        return max(self.total - self.variances.sum(), 0.0) / rest if rest else 0.0

    def factors(self) -> tuple[Floats, Floats]:
        """The loadings and noise sds of the probabilistic PCA with these components."""
        noise = max(self.noise(), 1e-10 * self.total) or 1.0
        loadings = np.sqrt(np.maximum(self.variances - noise, 0.0))[:, None] * self.axes
        return loadings * self.scale, np.sqrt(noise) * self.scale

    def projection(self, summary: Root, whiten: bool, columns: Columns) -> Projection:
        matrix = self.axes / self.scale
        if whiten:
            rounding = (1e-15 * abs(matrix) @ abs(summary.mean)) ** 2
            usable = self.variances > 1e-28 * self.variances[0] + rounding
            matrix = matrix / np.sqrt(np.where(usable, self.variances, np.inf))[:, None]
        d = len(summary.mean)
        if d > _MOST_FOR_COVARIANCE or len(summary.root) < d:
            return Projection(summary.mean, matrix, None, *self.factors(), columns)
        cov = summary.root.T @ summary.root / summary.n
        cov += np.diag(np.where(cov.diagonal() > 0, 1e-10 * cov.diagonal(), 1e-200))
        mean, cov = summary.mean.copy(), (cov + cov.T) / 2
        mean.flags.writeable = cov.flags.writeable = False
        density = MultivariateNormal()._with(mean=mean, cov=cov)
        return Projection(mean, matrix, density, columns=columns)


def _count(wanted: Any, values: Floats) -> int:
    if wanted is None:
        return len(values)
    if isinstance(wanted, int | np.integer) and 1 <= wanted <= len(values):
        return int(wanted)
    if isinstance(wanted, Real) and 0 < float(wanted) < 1:
        return min(
            int(values.cumsum().searchsorted(float(wanted) * values.sum() * (1 - 1e-12))) + 1,
            len(values),
        )
    raise ModelError(
        f"n_components must be a count from 1 to {len(values)}, the lesser of n_samples and "
        f"n_features, or a share of the variance between 0 and 1, not {wanted!r}."
    )


def _of_batch(reader: MultivariateNormal, batch: Batch) -> Root | None:
    # A wide table needs no covariance, so it is not held to the limit on one's columns.
    with batch.naming_places():
        weights = batch.extras.get("weights")
        rows = informative(read_matrix(batch.data, weights, reader.columns, None))[0]
    if rows.gaps:
        raise NoStatistic
    return Root.of(rows) if len(rows) else None


def summarize(
    data: Data,
    weights: Data,
    wanted: Any,
    standardize: bool,
    columns: Columns,
    complete: bool = False,
) -> Root:
    """The root of the scatter; with gaps, unless they are refused, of that which EM expects."""
    rows = unchecked(data, single=True) if weights is None else None
    if rows is not None and len(rows) > rows.dimension and (stats := finite_moments(rows, 1)):
        return Root.of(rows, stats)
    if is_stream(data):
        stream, reader = as_stream(data, True, weights=weights), MultivariateNormal(columns=columns)
        with suppress(NoStatistic):
            if root := stream.fold(partial(_of_batch, reader)):
                return root
        stream.require_repeatable("PCA with missing cells")
        rows = reader._prepare(stream, None)[1]
    else:
        rows = informative(read_matrix(data, weights, columns, None))[0]
    if not len(rows):
        raise DataError("There are no rows to fit: all are missing, or every weight is zero.")
    if not rows.gaps:
        return Root.of(rows)
    if complete:
        raise DataError("partial_fit takes complete rows. With missing cells, use fit.")
    d, means = rows.dimension, Spread.of(rows, "diag", columns).means
    if d <= _MOST_FOR_COVARIANCE and len(rows) > d:
        essentials = Essentials.of(rows.glimpse.values) or Essentials(
            np.arange(d), np.eye(d), np.zeros(d)
        )
        fit = fit_by_em(
            MultivariateNormal(), rows.changed(essentials.reduced), "ml", Options(max_iter=1000)
        )
        if fit.converged and not fit.degenerate:
            root = np.zeros((d, d))
            root[: len(essentials.kept)] = np.linalg.cholesky(fit.model.cov).T @ essentials.matrix
            mean = fit.model.mean @ essentials.matrix + essentials.offset
            return Root(rows.n, mean, root * np.sqrt(rows.n))
    # No covariance can be estimated, so the gaps are filled from the leading components instead.
    most = max(min(len(rows), d) // 2, 1)
    rank = min(wanted if isinstance(wanted, int | np.integer) else 10, most)
    filled = np.where(np.isnan(rows.values), means, rows.values)
    noise, missing = np.zeros(d), np.sqrt(rows.weights @ np.isnan(rows.values))
    for _ in range(_ROUNDS):
        summary = Root.of(Rows(filled, rows.given_weights))
        if len(rows) > d:
            # Filled cells lack the noise that real ones have. A wide root has no room for it.
            summary.root = _compressed(np.vstack([summary.root, np.diag(noise * missing)]))
        loadings, noise = Components.of(summary, rank, standardize).factors()
        before, filled = (
            filled,
            summary.mean + low_rank_fill(rows.values - summary.mean, loadings, noise),
        )
        if np.sqrt(np.mean(((filled - before) / noise) ** 2)) < 1e-4:
            return summary
    warnings.warn(
        f"The missing cells had not settled after {_ROUNDS} rounds.",
        ConvergenceWarning,
        stacklevel=4,
    )
    return summary
