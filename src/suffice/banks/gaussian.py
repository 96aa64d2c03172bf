"""Banks of normals, as stacked arrays."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from suffice.banks.bank import Bank, Context, Draw, Expected
from suffice.banks.leaf import EMPTY
from suffice.banks.spread import DEPENDENT, Spread, diagonals
from suffice.core.domains import COVARIANCE
from suffice.core.statistics import Scatters
from suffice.core.types import Floats, Ints, Mask
from suffice.data.rows import Rows
from suffice.data.tables import describe_column
from suffice.kernels import gaussian as kernels
from suffice.kernels.cholesky import factor_all
from suffice.kernels.gaps import impute


class GaussianBank(Bank):
    """k normals of one structure. Covariances are (k, d, d), or (k, d, 1) when diagonal.

    A template supplies `_normal_parts`, its mean and covariance or None for a blank, and
    `_from_normal_parts`, which fills it.
    """

    means: Floats
    covs: Floats
    roots: Floats
    normals: kernels.Normals
    #: Members × columns: whether the conditional variance has fallen to its floor.
    flat: Mask
    #: Under a prior, gives the M-step's means, scatters and divisors.
    pull: Any = None

    def __init__(self, templates: Sequence[Any], context: Context, structure: str) -> None:
        self.templates, self.structure, self.size = templates, structure, len(templates)
        self.shared, self.negligible = False, context.negligible
        parts = [template._normal_parts for template in templates]
        self.given_means = {j: mean for j, (mean, _) in enumerate(parts) if mean is not None}
        self.given_covs = {j: cov for j, (_, cov) in enumerate(parts) if cov is not None}
        self.empty = np.zeros(self.size, bool)
        if context.rows is None:
            self.spread = Spread.unknown(len(self.given_means[0]))
        else:
            self.spread = Spread.of(context.rows, structure, getattr(templates[0], "columns", None))
            if len(self.given_covs) < self.size:
                self.cautions, self.singular = (
                    self.spread.cautions,
                    bool(self.spread.degenerate.any()),
                )
        self.dimension = len(self.spread.variances)
        self.width = self.dimension + self.size
        self.restraint = self.dimension if self._full and self.dimension > 2 else 0

    def sharing(self) -> Self:
        return self._with(shared=True)

    def _placed(self, means: Floats, covs: Floats, *, floored: bool = True, **fields: Any) -> Self:
        """The bank at these arrays, which it takes over; held values replace their entries."""
        for j, mean in self.given_means.items():
            means[j] = mean
        for j, cov in self.given_covs.items():
            covs[j] = cov
        floored = floored and len(self.given_covs) < self.size
        roots, whiteners, peaks, flat = factor_all(covs, self.spread.floors, DEPENDENT, floored)
        for j in self.given_covs:
            flat[j] = False
        normals = kernels.Normals(means, whiteners, peaks)
        return self._with(
            means=means,
            covs=covs,
            roots=roots,
            normals=normals,
            flat=flat,
            precisions=None,
            **fields,
        )

    def holding(self, models: Sequence[Any]) -> Self:
        means, covs = zip(*[model._normal_parts for model in models], strict=True)
        return self._placed(np.array(means), np.array(covs), floored=False)

    def started(self, rows: Rows, weights: Floats, draw: Draw) -> Self:
        points, spread = self.features(rows), self.spread
        if rows.gaps:
            # Each member's own column means stand in for the gaps.
            seen = ~np.isnan(points)
            offsets = np.einsum("km,md->kd", weights, np.where(seen, points - spread.means, 0))
            means = spread.means + offsets / (np.einsum("km,md->kd", weights, seen) + 1e-300)
            filled = [np.where(seen, points, mean) for mean in means]
            own = [self._moments(x, line[None]) for x, line in zip(filled, weights, strict=True)]
            stats = Scatters(
                *map(np.concatenate, zip(*[vars(s).values() for s in own], strict=True))
            )
        else:
            stats = self._moments(points, weights)
        # One imagined row of the typical spread keeps a small group from starting flat.
        row = weights.sum() / max(int(weights.any(axis=0).sum()), 1)
        row *= 0.003 if draw.tight else 1
        typical = diagonals(stats.scatters).sum(axis=0) / stats.n
        typical = np.where(typical > spread.floors, typical, spread.variances)
        stats.scatters += row * (np.diag(typical) if self._full else typical[:, None])
        stats.means[stats.counts == 0] = spread.means
        stats.counts += row
        if draw.restraint:
            variances = diagonals(stats.scatters).copy()
            stats.scatters *= (stats.counts / (stats.counts + draw.restraint * row))[:, None, None]
            diagonals(stats.scatters)[:] = variances
        return self._fitted(stats, stats.counts)

    @property
    def _full(self) -> bool:
        return self.structure == "full"

    def _moments(self, x: Floats, weights: Floats) -> Scatters:
        return Scatters(*kernels.plain_moments(x, weights, self._full))

    def models(self) -> list[Any]:
        covs = self.covs.copy()
        for j in np.flatnonzero(self.flat.any(axis=1)).tolist():
            root = self.roots[j]
            covs[j] = root @ root.T if self._full else root * root
        # Several small pivots together can still leave a matrix that rounds to singular.
        inflation = np.einsum("kab,kab,kb->k", *[self.normals.whiteners] * 2, diagonals(covs))
        for j in np.flatnonzero(~(inflation < 1e10) & self._full).tolist():
            for _ in range(8):
                if COVARIANCE._holds(covs[j]):
                    break
                diagonals(covs)[j] *= 1 + 1e-9
        parts = zip(self.templates, self.means, covs, strict=True)
        return [template._from_normal_parts(mean, cov) for template, mean, cov in parts]

    def _for(self, block: Rows) -> tuple[Floats, kernels.Normals]:
        x, normals = block.values.reshape(len(block), self.dimension), self.normals
        return x, normals._replace(precisions=self._precisions()) if block.gaps else normals

    def _precisions(self) -> Floats:
        if self.precisions is None:
            whiteners = self.normals.whiteners
            self.precisions: Any = whiteners.mT @ whiteners if self._full else whiteners**2
        return self.precisions

    def log_likelihoods(self, block: Rows) -> Floats:
        return kernels.log_densities(*self._for(block))

    def expect(self, block: Rows, weights: Floats) -> Any:
        return Scatters(*kernels.moments(*self._for(block), weights))

    def expect_mixed(
        self, block: Rows, log_priors: Floats, weights: Floats, labels: Ints | None = None
    ) -> Expected:
        if labels is not None or block.upper is not None:
            return super().expect_mixed(block, log_priors, weights, labels)
        loglik, *moments = kernels.mixture_moments(*self._for(block), log_priors, weights)
        return Expected(loglik, moments[0], Scatters(*moments))

    def conditional_moments(self, block: Rows, member: int) -> tuple[Floats, Floats]:
        """Each cell's mean and variance under one member, given the row's observed cells."""
        return impute(self._for(block)[0], self.means[member], self._precisions()[member])

    def updated(self, stats: Any, damping: float) -> Self:
        return self._fitted(stats, stats.counts)

    def _fitted(self, stats: Scatters, divisors: Floats) -> Self:
        means, scatters = stats.means.copy(), stats.scatters
        if self.pull:
            means, scatters, divisors = self.pull(self, stats, divisors)
        elif self.given_means:
            for j, mean in self.given_means.items():
                means[j] = mean
            scatters = stats.about(means)
        if self.shared:
            covs = np.repeat(
                scatters.sum(axis=0, keepdims=True) / divisors.sum(), self.size, axis=0
            )
        else:
            covs = scatters / divisors[:, None, None]
        if self.structure == "spherical":
            covs[:] = covs.mean(axis=1, keepdims=True)
        empty = divisors <= self.negligible
        if np.count_nonzero(empty):
            means[empty] = self.means[empty]
            covs[empty] = covs[empty] if self.shared else self.covs[empty]
        return self._placed(means, covs, empty=empty)

    def vector(self) -> Floats:
        sds = self.spread.sds
        scaled = self.roots / sds[:, None]
        pivots = diagonals(scaled)
        np.log(pivots, out=pivots)
        return np.concatenate([(self.means / sds).ravel(), scaled.ravel()])

    def at(self, vector: Floats) -> Self:
        sds, split = self.spread.sds, self.means.size
        roots = vector[split:].reshape(self.roots.shape).copy()
        pivots = diagonals(roots)
        np.exp(pivots, out=pivots)
        roots *= sds[:, None]
        covs = roots @ roots.mT if self._full else roots * roots
        return self._placed(vector[:split].reshape(self.means.shape) * sds, covs)

    def flaws(self) -> list[str | None]:
        if not (np.count_nonzero(self.flat) or np.count_nonzero(self.empty)):
            return super().flaws()
        flat: Any = self.flat & ~self.spread.degenerate
        return [
            EMPTY if empty else self._collapse(int(own.argmax())) if collapsed else None
            for empty, collapsed, own in zip(self.empty, flat.any(axis=1), flat, strict=True)
        ]

    def _collapse(self, index: int) -> str:
        if self.dimension == 1:
            return "has collapsed onto one value"
        column = describe_column(self.templates[0].columns, index)
        dependent = ", or a linear function of the columns before it" * (self._full and index > 0)
        return f"has collapsed onto rows in which {column} is constant{dependent}"

    def log_widths(self) -> Floats:
        return np.log(diagonals(self.roots))
