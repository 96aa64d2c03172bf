"""Maximum likelihood for a parameter in which the likelihood is not smooth, such as a threshold.

The other parameters are fitted along a ladder of its values, and a peak of that profile is
refined. A peak is preferred to the rise without bound that many families show as their
threshold nears the smallest value.
"""

import math
from bisect import bisect
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from suffice.core.domains import WHOLE
from suffice.core.errors import FitError, SufficeError
from suffice.core.search import peak, smooth_peak
from suffice.core.statistics import Extent, Score
from suffice.core.types import Floats
from suffice.data.rows import Rows
from suffice.families.univariate import Threshold, Univariate
from suffice.inference.result import Estimate


def search_threshold(
    template: Univariate,
    rows: Rows,
    threshold: Threshold,
    fit_rest: Callable[[Univariate], Estimate],
    start: Univariate | None,
) -> Estimate:
    name, whole = threshold.name, template._domains[threshold.name] is WHOLE

    @cache
    def fit_at(gap: float) -> tuple[Estimate | None, float]:
        """The fit and its height: −inf if the gap is impossible, NaN if it leaves no maximum."""
        try:
            placed = template.fill(**{name: threshold.anchor + threshold.direction * gap})
            placed._check_rows(rows.glimpse)
        except SufficeError:
            return None, -math.inf
        try:
            estimate = fit_rest(placed)
        except SufficeError:
            return None, math.nan
        return estimate, estimate.loglik

    def at(gap: float) -> Estimate | None:
        return fit_at(gap)[0]

    def height(gap: float) -> float:
        return fit_at(gap)[1]

    gaps = _ladder(rows, threshold.origin + threshold.anchor, whole)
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
    gap = gaps[rung]
    if rung > 0 and threshold.smooth:
        gap = smooth_peak(height, gaps[rung - 1], gap, gaps[rung + 1])
    elif rung > 0:
        gap = peak(height, gaps[rung - 1], gap, gaps[rung + 1], whole=whole)
    estimate = at(gap)
    assert estimate is not None
    step = 5e-3 * gap
    near = [at(gap + k * step) for k in (-2, -1, 1, 2)] if threshold.smooth and gap else [None]
    if all(near) and (bend := 2 * estimate.loglik - height(gap - step) - height(gap + step)) > 0:
        # One Newton step places a smooth peak more finely than comparing heights can.
        slope = np.dot([1, -8, 8, -1], [fit.loglik - estimate.loglik for fit in near if fit]) / 12
        estimate = at(gap + step * float(slope) / bend) or estimate
        nearer, farther = (fit.model.params for fit in near[1:3] if fit)
        trend = {key: (farther[key] - nearer[key]) / math.sqrt(4 * bend) for key in template.blanks}
        covariance = partial(_profile_covariance, estimate, trend, name)
    else:
        model = estimate.model
        regular = [b for b in template.blanks if b not in model._without_error(template.blanks)]
        if name in regular:
            score = rows.reduce(partial(_outer_products, model, regular))
        else:
            score = rows.reduce(lambda block: model._block_score(block, block.weights, regular))
        covariance = partial(model._covariance, score, template.blanks)
    history = [] if estimate.converged else estimate.history
    return replace(estimate, covariance=covariance, history=history)


def _ladder(rows: Rows, anchor: float, whole: bool) -> list[float]:
    """Distances from the anchor: zero, then doubling from below the data's spacing to far off."""

    def distances(block: Rows) -> Extent:
        own: Any = abs(np.append(block.values, [] if block.upper is None else block.upper) - anchor)
        return Extent.of(own, 1.0 * ((own > 0) & (own < np.inf)))

    found = rows.reduce(distances)
    nearest, farthest = (found.low, found.high) if found.n else (abs(anchor) or 1.0,) * 2
    # A peak lies nearer the anchor, the less the nearest row weighs against the rest.
    share = min(1e-3, 0.1 * rows.glimpse.weights.min() / rows.n)
    first = 1.0 if whole else max(share * nearest, 4 * math.ulp(anchor))
    count = math.ceil(math.log2(1e3 * max(farthest, first) / first))
    return [0.0, *(first * 2.0 ** np.arange(count + 1)).tolist()]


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


def _profile_covariance(rest: Estimate, trend: dict[str, float], name: str) -> Floats:
    """The covariance given the threshold, plus what its own uncertainty adds along the profile.

    `trend` is how far each estimate moves when the threshold moves by its standard error.
    """
    blanks = list(trend)
    covariance = np.outer(list(trend.values()), list(trend.values()))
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
