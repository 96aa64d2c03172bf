"""Maximum likelihood for a parameter in which the likelihood is not smooth, such as a threshold.

The other parameters are fitted along a ladder of its values, and a peak of that profile is
refined. A peak is preferred to the rise without bound that many families show as their
threshold nears the smallest value.
"""

import math
from bisect import bisect
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from suffice.core.domains import WHOLE
from suffice.core.dot import ones
from suffice.core.errors import FitError, SufficeError
from suffice.core.information import Covariance
from suffice.core.search import Interpolant, peak, smooth_peak
from suffice.core.statistics import Extent, Score
from suffice.core.types import Floats
from suffice.data.rows import Rows
from suffice.families.univariate import Threshold, Univariate
from suffice.inference.result import Estimate


@dataclass
class _Profile:
    """The fit of the other parameters at each gap between the threshold and its anchor."""

    template: Univariate
    rows: Rows
    threshold: Threshold
    #: From a template, and rows or their statistic, to an estimate.
    fit_rest: Callable[[Univariate, Any], Estimate]
    fits: dict[float, Callable[[], Estimate]] = field(default_factory=dict)
    heights: dict[float, float] = field(default_factory=dict)

    def height(self, gap: float) -> float:
        """−inf if the gap is impossible, and NaN if it leaves no maximum."""
        if gap not in self.heights:
            self.heights[gap] = -math.inf
            with suppress(SufficeError):
                self._try(gap)
        return self.heights[gap]

    def _try(self, gap: float) -> None:
        threshold = self.threshold
        value = {threshold.name: threshold.anchor + threshold.direction * gap}
        if gap and (formula := threshold.height):
            placed = self.template._with(**value)
            stats = placed._statistic_of(self.rows)
            self.heights[gap], self.fits[gap] = (
                formula(stats),
                partial(self.fit_rest, placed, stats),
            )
            return
        placed = self.template.fill(**value)
        placed._check_rows(self.rows.glimpse)
        self.heights[gap] = math.nan
        estimate = self.fit_rest(placed, self.rows)
        self.heights[gap], self.fits[gap] = estimate.loglik, partial(replace, estimate)

    def refined(self, gaps: list[float], rung: int) -> tuple[float, Covariance | None]:
        """The gap at a smooth peak near a rung, and the covariance that its curvature gives."""
        # Above the first rung the profile is nearly a parabola in the logarithm of the gap.
        unit, logarithmic = gaps[rung], rung > 1
        beside = gaps[max(rung - 2, logarithmic) : rung + 3]
        gap_at = {
            math.log(gap / unit) if logarithmic else gap / unit: gap
            for gap in beside
            if math.isfinite(self.heights.get(gap, math.nan))
        }

        def height(u: float) -> float:
            return self.height(gap_at.setdefault(u, unit * (math.exp(u) if logarithmic else u)))

        top, near = smooth_peak(height, list(gap_at))
        if not math.isfinite(height(top)):
            return unit, None
        fits = {u: self.fits[gap_at[u]] for u in [top, *near]}
        covariance = partial(_profile_covariance, self.template.blanks, self.threshold.name)
        return gap_at[top], partial(covariance, fits, top, near) if near else None


def search_threshold(
    template: Univariate,
    rows: Rows,
    threshold: Threshold,
    fit_rest: Callable[[Univariate, Any], Estimate],
    start: Univariate | None,
) -> Estimate:
    name, whole = threshold.name, template._domains[threshold.name] is WHOLE
    profile = _Profile(template, rows, threshold, fit_rest)
    gaps, height = _ladder(rows, threshold.origin + threshold.anchor, whole), profile.height
    # By default the climb begins at a gap of about a quarter of the data's range.
    first = len(gaps) - 13
    if start is not None:
        first = bisect(gaps, abs(start.params[name] - threshold.anchor)) - 1
    rung = _climb_ladder(
        lambda rung: height(gaps[rung]), min(max(first, 1), len(gaps) - 2), len(gaps)
    )
    if rung is None:
        heights = [height(gap) for gap in gaps]
        if (rung := _best_peak(heights)) is None:
            raise _no_peak(template, threshold, heights)

    gap, covariance = gaps[rung], None
    if rung > 0 and threshold.smooth:
        gap, covariance = profile.refined(gaps, rung)
    elif rung > 0:
        gap = peak(height, gaps[rung - 1], gap, gaps[rung + 1], whole=whole)
    estimate = profile.fits[gap]()
    covariance = covariance or _kinked_covariance(estimate.model, template.blanks, name, rows)
    history = [] if estimate.converged else estimate.history
    return replace(estimate, covariance=covariance, history=history)


def _kinked_covariance(model: Any, blanks: Sequence[str], name: str, rows: Rows) -> Covariance:
    regular = [blank for blank in blanks if blank not in model._without_error(blanks)]
    if name in regular:
        score = rows.reduce(partial(_outer_products, model, regular))
    else:
        score = rows.reduce(lambda block: model._block_score(block, block.weights, regular))
    return partial(model._covariance, score, blanks)


def _ladder(rows: Rows, anchor: float, whole: bool) -> list[float]:
    """Distances from the anchor: zero, then doubling from below the data's spacing to far off."""

    def distances(block: Rows) -> Extent:
        own: Any = block.values if block.upper is None else np.append(block.values, block.upper)
        own = abs(own - anchor)
        own = own[(own > 0) & (own < np.inf)]
        return Extent.of(own, ones(len(own)))

    found = rows.reduce(distances)
    nearest, farthest = (found.low, found.high) if found.n else (abs(anchor) or 1.0,) * 2
    # A peak lies nearer the anchor, the less the nearest row weighs against the rest.
    share = min(1e-3, 0.1 * rows.glimpse.weights.min() / rows.n)
    first = 1.0 if whole else max(share * nearest, 4 * math.ulp(anchor))
    count = math.ceil(math.log2(1e3 * max(farthest, first) / first))
    return [0.0, *[math.ldexp(first, power) for power in range(count + 1)]]


def _climb_ladder(height: Callable[[int], float], rung: int, count: int) -> int | None:
    """Walk uphill to a peak, if there is one that way."""
    direction = 1 if height(rung + 1) > height(rung) else -1
    while 0 <= rung + direction < count and height(rung + direction) >= height(rung) > -math.inf:
        rung += direction
    is_peak = rung == 0 or (rung < count - 1 and height(rung - 1) > -math.inf)
    return rung if is_peak and height(rung) > height(rung + 1) else None


def _best_peak(heights: list[float]) -> int | None:
    peaks = [
        i
        for i in range(len(heights) - 1)
        if heights[i] > heights[i + 1] and (i == 0 or heights[i] >= heights[i - 1] > -math.inf)
    ]
    return max(peaks, key=heights.__getitem__, default=None)


def _no_peak(template: Univariate, threshold: Threshold, heights: list[float]) -> FitError:
    finite = [height for height in heights if height > -math.inf]
    if not finite:
        trend = "no value of it leaves a maximum for the other parameters"
    elif finite[-1] >= finite[0]:
        trend = f"the likelihood keeps rising as it moves away from {threshold.anchor:g}"
    else:
        trend = f"the likelihood keeps rising as it nears {threshold.anchor:g}"
    return FitError(
        f"No maximum exists for {template.name}'s {threshold.name} on these data: {trend}. "
        f"Hold {threshold.name} fixed, or choose another family."
    )


def _profile_covariance(
    blanks: Sequence[str],
    name: str,
    later: dict[float, Callable[[], Estimate]],
    top: float,
    near: list[float],
) -> Floats:
    """The covariance given the threshold, plus what its own uncertainty adds along the profile."""
    fits = {u: fit() for u, fit in later.items()}
    rest, heights = fits[top], [fits[u].loglik for u in near]
    paths = [[fits[u].model.params[blank] for u in near] for blank in blanks]
    trend = [Interpolant(near, path).derivatives(top)[0] for path in paths]
    covariance = np.outer(trend, trend) / -Interpolant(near, heights).derivatives(top)[1]
    others = [place for place, blank in enumerate(blanks) if blank != name]
    if others and rest.covariance:
        covariance[np.ix_(others, others)] += rest.covariance()
    for blank in rest.model._without_error(blanks):
        covariance[blanks.index(blank), :] = covariance[:, blanks.index(blank)] = np.nan
    return covariance


def _outer_products(model: Univariate, names: list[str], block: Rows) -> Score:
    """Information from the spread of the rows' gradients, since a kink hides the curvature."""
    order = list(model._domains)
    slopes = np.zeros((len(order), len(block)))
    for name in names:
        ahead, behind = (
            model._moved([name], [step])._log_likelihoods(block) for step in (1e-5, -1e-5)
        )
        slopes[order.index(name)] = (ahead - behind) / 2e-5
    return Score(
        block.n, 0.0, np.zeros(len(order)), -np.einsum("im,jm,m->ij", slopes, slopes, block.weights)
    )
