"""Maximum likelihood for one variable: a formula, Newton's method, or a search for a threshold."""

import math
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

from suffice.core.errors import FitError, ModelError
from suffice.core.newton import MAX_ITER, TOLERANCE, Ascent, maximize
from suffice.core.statistics import Score
from suffice.data.rows import Rows
from suffice.families.univariate import Univariate
from suffice.inference.result import Estimate, Options
from suffice.inference.threshold import search_threshold

#: Large data are first climbed on at least this many rows, which leaves two or three passes over all.
PILOT = 1024
#: Below this many rows a likelihood often has several peaks, so every start is tried.
_FEW = 30

Evaluate = Callable[[Any], Score]


def maximize_likelihood(template: Univariate, rows: Rows, options: Options) -> Estimate:
    thresholds = [
        threshold
        for threshold in (template._thresholds(rows) if template.blanks else [])
        if threshold.name in template.blanks and (threshold.smooth or rows.upper is not None)
    ]
    if thresholds:
        rest = Options(None, options.max_iter, options.tol)
        fit_rest = partial(maximize_likelihood, rows=rows, options=rest)
        return search_threshold(template, rows, thresholds[0], fit_rest)
    if rows.upper is None and not (template._multipass and len(rows) > 4 * PILOT):
        return from_statistic(template, rows.summarize(template._summarize), options)

    def evaluate(model: Univariate, rows: Rows = rows) -> Score:
        return rows.reduce(lambda block: model._block_score(block, block.weights, blanks))

    blanks, pilot = template.blanks, rows.pilot(min(max(PILOT, len(rows) // 32), 16 * PILOT))
    stats = starting_statistic(template, pilot) if blanks else None
    starts = template._starts(stats) if blanks else [template]
    if pilot is not rows:
        rough = (
            partial(evaluate, rows=pilot) if rows.upper is not None else lambda m: m._score(stats)
        )
        starts = (_warmed(template, rough, start) for start in starts)
    return _climb(template, evaluate, starts, len(rows), options)


def from_statistic(template: Any, stats: Any, options: Options) -> Estimate:
    """Maximum likelihood from a sufficient statistic."""
    model = template._estimate(stats) if template.blanks else template
    if model is not None:
        return Estimate(model, *model._assess(stats, template.blanks))
    return _climb(template, lambda m: m._score(stats), template._starts(stats), stats.n, options)


def starting_statistic(template: Univariate, rows: Rows) -> Any:
    """A summary in which a typical value stands in for each censored one."""
    if rows.upper is None:
        return rows.summarize(template._summarize)
    support = template._support
    # A range that reaches an end of the support says no more than an open one.
    ranged = rows.values < rows.upper
    lower = np.where(ranged & (rows.values <= support.low), -np.inf, rows.values)
    upper = np.where(ranged & (rows.upper >= support.high), np.inf, rows.upper)
    points = Rows(lower, None, upper).points
    points = np.ceil(points) if support.whole else points
    inside = support.contains(points)
    return Rows(points[inside], rows.weights[inside]).summarize(template._summarize)


def _warmed(template: Univariate, evaluate: Evaluate, start: Univariate) -> Univariate:
    ascent = maximize(evaluate, start, template.blanks, tol=1e-4, max_iter=30)
    return ascent.model if ascent.converged or _limit(ascent) is not None else start


def _limit(ascent: Ascent) -> float | None:
    """The value that a runaway parameter was heading for, if the family includes it."""
    if ascent.runaway is None:
        return None
    name, upward = ascent.runaway
    return next((edge for edge in ascent.model._domains[name].edges if (edge > 0) == upward), None)


def _climb(
    template: Univariate, evaluate: Evaluate, starts: Iterable[Any], size: float, options: Options
) -> Estimate:
    blanks = template.blanks
    tol = TOLERANCE if options.tol is None else options.tol
    max_iter = MAX_ITER if options.max_iter is None else options.max_iter

    def climb(start: Univariate, steps: int) -> Ascent:
        pinned = start._on_boundary(blanks)
        ascent = maximize(evaluate, start, [n for n in blanks if n not in pinned], tol, steps)
        if ascent.runaway is None or (limit := _limit(ascent)) is None:
            return ascent
        steps -= len(ascent.history)
        at_limit = climb(ascent.model._with(**{ascent.runaway[0]: limit}), steps)
        at_limit.history[:0] = ascent.history
        return at_limit

    ascents = []
    exhaustive = size < _FEW or template._multimodal
    for start in starts if options.start is None else [options.start]:
        ascents.append(climb(start, max_iter))
        if ascents[-1].converged and not exhaustive:
            break
    best = max(ascents, key=_merit)
    if best.runaway:
        name, upward = best.runaway
        raise FitError(
            f"No maximum exists for {template.name} on these data: the likelihood does not fall as "
            f"{name} {'rises' if upward else 'falls'} past {best.model.params[name]:.3g}. "
            f"Hold {name} fixed, or choose another family."
        )
    if not math.isfinite(best.score.value):
        raise FitError(
            f"The search cannot begin: some value is impossible under {best.model!r}. "
            "Check the parameters that are held fixed, or give another start."
        )
    covariance = partial(best.model._covariance, best.score, blanks)
    return Estimate(best.model, best.history[-1], covariance, best.history, best.converged)


def _merit(ascent: Ascent) -> tuple[bool, bool, bool, float]:
    feasible = math.isfinite(ascent.score.value)
    return ascent.converged, feasible, ascent.runaway is not None, ascent.history[-1]


def check_spread(
    template: Univariate, rows: Rows | None, extent: tuple[float, float], n: float
) -> None:
    """Refuse, naming the cause, data that plainly leave no maximum."""
    blanks, name = template.blanks, template.name
    censored = rows is not None and rows.upper is not None
    least_upper, greatest_lower = (rows.least_upper, rows.greatest_lower) if rows else extent
    support = template._support
    if blanks and censored and not support.whole:
        for side, all_ in (
            ("right", least_upper >= support.high),
            ("left", greatest_lower <= support.low),
        ):
            if all_:
                raise FitError(
                    f"Every value is {side}-censored, so no maximum exists for {name}'s "
                    f"{blanks[-1]}. At least one value needs a bound on the other side."
                )
    if len(blanks) < 2 or support.whole:
        return
    remedy = f"so no maximum exists for {name}'s {' and '.join(blanks)}. Hold all but one fixed."
    if greatest_lower <= least_upper:
        if censored:
            raise FitError(f"Every row allows the same value, {greatest_lower:g}, {remedy}")
        cause = "There is only one value" if n == 1 else "All values are equal"
        raise FitError(f"{cause} ({greatest_lower:g}), {remedy}")
    if rows and rows.ranges and len(rows.ranges.rows) == len(rows):
        cuts = np.unique([rows.ranges.lower, rows.ranges.upper])
        if (count := support.contains(cuts).sum()) < len(blanks):
            raise FitError(f"The ranges have only {count} distinct ends, {remedy}")


def no_estimate(template: Any, error: ModelError) -> FitError:
    """A formula gave a value outside its domain, such as an sd of 0."""
    return FitError(
        f"No maximum exists for {template.name}, as happens when all values are equal or too "
        f"extreme for it. {error}"
    )
