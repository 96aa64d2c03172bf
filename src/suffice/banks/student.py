"""Banks of multivariate t distributions: normals whose rows each have a hidden precision."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from suffice.banks.bank import Bank, Context, Draw
from suffice.banks.gaussian import GaussianBank
from suffice.banks.leaf import HUGE
from suffice.core.dot import dot
from suffice.core.newton import newton_step
from suffice.core.special import student_constant, student_slopes
from suffice.core.statistics import Each, Scatters, Score, Sums
from suffice.core.types import Floats
from suffice.data.rows import Rows
from suffice.kernels import gaussian as kernels


@dataclass
class StudentSums(Sums):
    #: Under the weights times the expected precisions.
    moments: Scatters
    #: Each member's derivatives by log df.
    scores: Each


class StudentBank(GaussianBank):
    """The location and scale take EM steps, and each df a Newton step on the likelihood itself."""

    expect_mixed = Bank.expect_mixed

    def __init__(self, templates: Sequence[Any], context: Context) -> None:
        super().__init__(templates, context, "full")
        self.dfs = [template.df or 10.0 for template in templates]
        self.free = [j for j, template in enumerate(templates) if template.df is None]
        self.exact, self.textbook = not self.free, context.textbook
        self.width += 4 * self.size

    def holding(self, models: Sequence[Any]) -> Self:
        return super().holding(models)._with(dfs=[model.df for model in models])

    def started(self, rows: Rows, weights: Floats, draw: Draw) -> Self:
        # Far rows are discounted, or very heavy tails would leave the start nearly singular.
        points = self.features(rows)
        offsets = abs(points - np.nanmedian(points, axis=0))
        reach = np.nan_to_num(offsets / np.nanquantile(offsets, 0.9, axis=0), posinf=0).max(axis=1)
        bank = super().started(rows, weights / np.maximum(reach / 5, 1) ** 2, draw)
        return bank._with(dfs=[template.df or 10.0 for template in self.templates])

    def models(self) -> list[Any]:
        return [model.fill(df=df) for model, df in zip(super().models(), self.dfs, strict=True)]

    def _observed(self, block: Rows) -> Any:
        """How many cells of each row are observed: a number, or an index into 0, 1, … d."""
        return np.count_nonzero(~np.isnan(block.values), axis=1) if block.gaps else self.dimension

    def log_likelihoods(self, block: Rows) -> Floats:
        squares, result = kernels.density_parts(*self._for(block))
        seen = self._observed(block)
        sizes = np.arange(self.dimension + 1.0) if block.gaps else seen
        for j, df in enumerate(self.dfs):
            if df == math.inf:
                result[j] -= squares[j] / 2
            else:
                constant = student_constant(df, sizes)
                constant = constant[seen] if block.gaps else constant
                result[j] += constant - (df + seen) / 2 * np.log1p(squares[j] / df)
        return result

    def expect(self, block: Rows, weights: Floats) -> Any:
        x, normals = self._for(block)
        squares, seen = kernels.density_parts(x, normals)[0], self._observed(block)
        weights = weights * (seen > 0)
        scores, dfs = Each(), np.array(self.dfs)[:, None]
        ratios = squares / dfs
        for j, df in enumerate(self.dfs):
            slopes = 0.0, 0.0
            if j in self.free and df < math.inf:
                terms = student_slopes(df, seen, np.log1p(ratios[j]), ratios[j] / (1 + ratios[j]))
                slopes = dot(terms[0], weights[j]), dot(terms[1], weights[j])
            scores.append(
                Score(weights[j].sum(), 0.0, np.array(slopes[:1]), np.array([slopes[1:]]))
            )
        precisions = (1 + seen / dfs) / (1 + ratios)
        moments = kernels.moments(x, normals, weights * precisions, weights)
        return StudentSums(Scatters(*moments), scores)

    def updated(self, stats: Any, damping: float) -> Self:
        dfs, totals = list(self.dfs), np.array([score.n for score in stats.scores])
        for j in self.free:
            if totals[j] > self.negligible and dfs[j] < math.inf:
                step = min(max(newton_step(stats.scores[j], [0])[0][0], -1.0), 1.0)
                dfs[j] = min(dfs[j] * math.exp(damping * step), HUGE)
        # Dividing by the precisions' sum has the same fixed point, and converges much faster.
        plain = self.textbook or self.shared or self.given_covs or self.pull
        return self._fitted(stats.moments, totals if plain else stats.moments.counts)._with(dfs=dfs)

    def conditional_moments(self, block: Rows, member: int) -> tuple[Floats, Floats]:
        means, variances = super().conditional_moments(block, member)
        df, squares = self.dfs[member], kernels.density_parts(*self._for(block))[0][member]
        factor = (1 + squares / df) / np.maximum(1 + (self._observed(block) - 2) / df, 0.0)
        return means, np.where(variances > 0, variances * factor[:, None], 0.0)

    def vector(self) -> Floats:
        return np.append(np.log([self.dfs[j] for j in self.free]), super().vector())

    def at(self, vector: Floats) -> Self:
        dfs = list(self.dfs)
        for j, coordinate in zip(self.free, vector, strict=False):
            dfs[j] = math.exp(min(max(coordinate, -10), math.log(HUGE)))
        return super().at(vector[len(self.free) :])._with(dfs=dfs)

    def settled(self) -> Self:
        dfs = [
            math.inf if j in self.free and df > HUGE / 1e3 else df for j, df in enumerate(self.dfs)
        ]
        return self if dfs == self.dfs else self._with(dfs=dfs)
