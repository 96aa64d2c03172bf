"""Families on the real line in which (x − loc) / scale has a fixed form."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np

from suffice.core.dot import dot
from suffice.core.statistics import Sample, Score
from suffice.core.types import Floats
from suffice.data.rows import Ranges
from suffice.families.continuous import Continuous


def location_scale_score(
    z: Floats, weights: Floats, n: Any, scale: Any, terms: Sequence[Floats],
    dot: Callable[[Floats, Floats], Any] = dot,
) -> Score:  # fmt: skip
    """The score by location, log scale and, where there is one, a shape.

    `terms` are the standard log density g and its derivatives: g, g_z, g_zz, and for a shape s
    also g_s, g_ss, g_zs. If `dot` gives a sum for each of many data sets, so does the last axis of
    the score.
    """
    g, g_z, g_zz, *by_shape = terms
    by_z = weights * z
    slope, moment = dot(g_z, weights), dot(g_z, by_z)
    gradient = [-slope, -moment - n]
    cross = slope + dot(g_zz, by_z)
    hessian = [[dot(g_zz, weights), cross], [cross, moment + dot(g_zz, by_z * z)]]
    if by_shape:
        g_s, g_ss, g_zs = by_shape
        last = [-dot(g_zs, weights), -dot(g_zs, by_z), dot(g_ss, weights)]
        gradient.append(dot(g_s, weights))
        hessian = [[*hessian[0], last[0]], [*hessian[1], last[1]], last]
    value = dot(g, weights) - n * (
        np.log(scale) if isinstance(scale, np.ndarray) else math.log(scale)
    )
    return Score(n, value, np.array(gradient), np.array(hessian))


class LocationScale(Continuous):
    """A family whose `_terms` give the standard log density, then its derivatives on demand."""

    @property
    def _location_name(self) -> str:
        return "loc"

    def _standardize(self, x: Floats) -> Floats:
        z = x - vars(self)[self._location_name]
        z *= 1 / self._spread
        return z

    def _restore(self, z: Floats) -> Floats:
        return vars(self)[self._location_name] + self._spread * z

    def _terms(self, z: Floats) -> Any:
        """Yield g, g_z, g_zz and, for a shape s, g_s, g_ss, g_zs."""
        raise NotImplementedError

    def _logpdf(self, x: Floats) -> Floats:
        return next(self._terms(self._standardize(x))) - math.log(self._spread)

    def _score(self, stats: Any) -> Score:
        z = self._standardize(stats.values)
        return location_scale_score(z, stats.weights, stats.n, self._spread, list(self._terms(z)))

    def _ranges_score(self, ranges: Ranges, weights: Floats, names: Sequence[str]) -> Score:
        # At a location of zero, the small steps of the differences are not lost to an offset.
        origin = vars(self)[self._location_name]
        centred = self._with(**{self._location_name: 0.0})
        shifted = Ranges(
            ranges.rows, ranges.lower - origin, ranges.upper - origin, ranges.n_left, ranges.n_right
        )
        return Continuous._ranges_score(centred, shifted, weights, names)

    def _from_moments(self, sample: Sample, **shape: float) -> Self:
        """Fill the blanks so that the mean and variance are the sample's."""
        moments = sample.moments
        standard = self.fill(**shape)._with(loc=0.0, scale=1.0)
        mean, var = standard._moments()[:2]
        loc, scale = self.params["loc"], self.params["scale"]
        if scale is None:
            scale = math.sqrt(
                moments.var / var if loc is None else moments.about(loc) / (var + mean**2)
            )
        return self.fill(loc=moments.mean - mean * scale, scale=scale, **shape)

    def _from_quartiles(self, sample: Sample, **shape: float) -> Self:
        """Fill the blanks from the median and quartiles, which heavy tails do not upset."""
        first, median, third = sample.quantiles([0.25, 0.5, 0.75]).tolist()
        loc = self.params["loc"]
        scale = (third - first) / 2 + (0.0 if loc is None else abs(median - loc))
        scale = scale or math.sqrt(sample.moments.about(median))
        return self.fill(loc=median, scale=scale, **shape)

    def _on_each_cluster(self, start: Self, sample: Sample) -> list[Self]:
        """Starts for heavy tails of a given scale, whose likelihood peaks at every cluster."""
        centres = np.unique(
            sample.values if len(sample.values) <= 256 else sample.quantiles(np.linspace(0, 1, 256))
        )
        starts = [start._with(loc=centre) for centre in centres.tolist()]
        starts.sort(key=lambda model: -dot(model._logpdf(sample.values), sample.weights))
        return starts[:5]
