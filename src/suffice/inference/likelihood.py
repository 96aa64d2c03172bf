"""Maximum likelihood for one variable: a formula, Newton's method, or a search for a threshold."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from suffice.core.errors import FitError
from suffice.core.newton import MAX_ITER, TOLERANCE, Ascent, maximize
from suffice.core.statistics import Score
from suffice.data.rows import Rows
from suffice.families.univariate import Univariate
from suffice.inference.result import Estimate, Options
from suffice.inference.threshold import search_threshold

#: Large data are first climbed on at least this many rows, which leaves about three full passes.
PILOT = 1024
#: Below this many rows a likelihood often has several peaks, so every start is tried.
_FEW = 30

Evaluate = Callable[[Any], Score]


def maximize_likelihood(template: Univariate, rows: Rows, options: Options) -> Estimate:
    thresholds = [
        threshold
        for threshold in (template._thresholds(rows) if template.blanks else [])
        if threshold.name in template.blanks and (threshold.smooth or rows.censored)
    ]
    if thresholds:
        fit_rest = partial(_fit_rest, options=replace(options, start=None))
        return search_threshold(template, rows, thresholds[0], fit_rest, options.start)
    if not rows.censored and not (template._multipass and len(rows) > 4 * PILOT):
        return from_statistic(template, template._statistic_of(rows), options)

    def evaluate(model: Univariate, rows: Rows = rows) -> Score:
        return rows.reduce(lambda block: model._block_score(block, block.weights, blanks))

    blanks, pilot = template.blanks, rows.pilot(min(max(PILOT, len(rows) // 32), 16 * PILOT))
    stats = template._starting_statistic(pilot) if blanks else None
    starts = template._starts(stats) if blanks else [template]
    if blanks and len(pilot) < len(rows):
        rough = partial(evaluate, rows=pilot) if rows.censored else lambda m: m._score(stats)
        starts = _warmed(template, rough, starts)
    return _climb(template, evaluate, starts, len(rows), options)


def _fit_rest(template: Univariate, source: Any, options: Options) -> Estimate:
    route: Any = maximize_likelihood if isinstance(source, Rows) else from_statistic
    return route(template, source, options)


def from_statistic(template: Any, stats: Any, options: Options) -> Estimate:
    """Maximum likelihood from a sufficient statistic."""
    model = template._estimate(stats) if template.blanks else template
    if model is not None:
        return Estimate(model, *model._assess(stats, template.blanks))
    return _climb(template, lambda m: m._score(stats), template._starts(stats), stats.n, options)


def _warmed(template: Univariate, evaluate: Evaluate, starts: Iterable[Any]) -> Iterator[Any]:
    """Each start after a rough climb, unless that ends on or far below a peak already found."""
    peaks: list[float] = []
    for start in starts:
        ascent = maximize(evaluate, start, template.blanks, tol=1e-4, max_iter=30)
        if not (ascent.converged or _limit(ascent) is not None):
            yield start
            continue
        height = ascent.history[-1] / ascent.score.n
        if not template._multimodal or not any(
            abs(height - p) < 3e-4 or height < p - 0.1 for p in peaks
        ):
            yield ascent.model
        peaks.append(height)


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
