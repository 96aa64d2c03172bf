"""The one Newton solver, in the unit-free coordinates of `domains`."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from suffice.core.domains import Positive, Probability
from suffice.core.model import Model
from suffice.core.statistics import Score

M = TypeVar("M", bound=Model)

#: The default bound on the log-likelihood left to gain, per row.
TOLERANCE = 1e-10
MAX_ITER = 200
#: A pivot this small beside its diagonal entry is rounding error, not curvature.
_SINGULAR = 1e-14
#: Log-likelihoods that differ by less than this, relatively, cannot be told apart.
_NOISE = 1e-13
#: A search that ends without a maximum, this many powers of e from its start, has run away.
_FAR = 12.0


@dataclass
class Ascent(Generic[M]):
    """Where a search ended, and why."""

    model: M
    #: At the last point evaluated, which is within the tolerance of `model`.
    score: Score
    history: list[float] = field(default_factory=list)
    converged: bool = False
    #: The parameter that was heading for a limit, and whether upward.
    runaway: tuple[str, bool] | None = None


def newton_step(score: Score, index: Sequence[int]) -> tuple[list[float], float, bool]:
    """Return an uphill step, twice the gain that it predicts, and whether the surface is concave.

    It is an LDLᵀ solve in which each pivot of the wrong sign is flipped. Plain floats beat NumPy
    several times over at these sizes.
    """
    gradient, hessian = score.gradient.tolist(), score.hessian.tolist()
    rows: list[list[float]] = []
    pivots: list[float] = []
    step: list[float] = []
    concave, gain = True, 0.0
    for i in index:
        row: list[float] = []
        pivot, residual = -hessian[i][i], gradient[i]
        for j, earlier in enumerate(rows):
            entry = -hessian[i][index[j]]
            for k, factor in enumerate(earlier):
                entry -= factor * row[k] * pivots[k]
            row.append(entry / pivots[j])
            pivot -= row[j] * entry
            residual -= entry * step[j]
        floor = _SINGULAR * abs(hessian[i][i]) + 1e-30 * score.n
        concave = concave and pivot > floor
        rows.append(row)
        pivots.append(max(abs(pivot), floor))
        step.append(residual / pivots[-1])
        gain += residual * step[-1]
    for j in range(len(step) - 1, 0, -1):
        for k, factor in enumerate(rows[j]):
            step[k] -= factor * step[j]
    return step, gain, concave


def maximize(
    evaluate: Callable[[M], Score],
    start: M,
    names: Sequence[str],
    tol: float = TOLERANCE,
    max_iter: int = MAX_ITER,
) -> Ascent[M]:
    """Climb from `start` over the parameters `names`. No step goes downhill."""
    order = list(start._domains)
    index = [order.index(name) for name in names]
    ascent = Ascent(start, evaluate(start))
    ascent.history.append(ascent.score.value)
    if not names or not math.isfinite(ascent.score.value):
        ascent.converged = math.isfinite(ascent.score.value)
        return ascent
    radius, idle = 2.0, 0
    for _ in range(max_iter):
        step, gain, concave = newton_step(ascent.score, index)
        size = max(map(abs, step))
        if not math.isfinite(gain):
            break
        if escaped := ascent.model._escaped(dict(zip(names, step, strict=True))):
            ascent.runaway = escaped, step[names.index(escaped)] > 0
            return ascent
        # A small gain alone proves nothing: it is also what an endless, flattening slope gives.
        idle = idle + 1 if gain < tol * ascent.score.n else 0
        if idle and concave and size < math.sqrt(max(tol, TOLERANCE)) * (10 if idle < 4 else 1000):
            ascent.model = ascent.model._moved(names, step)
            ascent.history.append(ascent.score.value + gain / 2)
            ascent.converged = True
            return ascent
        if idle > 6:
            longest = max(step, key=abs)
            ascent.runaway = names[step.index(longest)], longest > 0
            return ascent
        length = _line_search(evaluate, ascent, names, step, gain, min(1.0, radius / (size or 1)))
        if length == 0 and tol > 0:
            # Rounding hides any further gain, as when a huge offset leaves a location few digits.
            ascent.converged = concave and gain < 1e-6 * ascent.score.n and size < 1e-2
            break
        ascent.history.append(ascent.score.value)
        radius = max(2.0, 2 * length * size)
    if not ascent.converged:
        ascent.runaway = _travelled(start, ascent.model, names)
    return ascent


def _line_search(
    evaluate: Callable[[M], Score],
    ascent: Ascent[M],
    names: Sequence[str],
    step: list[float],
    gain: float,
    length: float,
) -> float:
    """Move `ascent` along `step`; return the share of the step taken, or 0 if none helps."""
    origin, before = ascent.model, ascent.score

    def attempt(length: float, to_beat: float) -> bool:
        try:
            model = origin._moved(names, [length * part for part in step])
            if model.params == origin.params:
                return False
            score = evaluate(model)
        except ArithmeticError:
            return False
        if accepted := to_beat <= score.value < math.inf:
            ascent.model, ascent.score = model, score
        return accepted

    noise = _NOISE * (abs(before.value) + before.n)
    for halvings in range(40):
        if attempt(length, before.value - noise):
            break
        length /= 2 if halvings < 3 else 4
    else:
        return 0.0
    # On an exponential wall, left by an outlier, plain steps advance by a constant: lengthen them.
    if length == 1 and ascent.score.value - before.value > max(0.6 * gain, before.n):
        while length < 1e3 and attempt(2 * length, ascent.score.value):
            length *= 2
    return length


def _travelled(start: Model, end: Model, names: Sequence[str]) -> tuple[str, bool] | None:
    first, last = start.params, end.params
    distance, farthest = _FAR, None
    for name in names:
        if isinstance(start._domains[name], Positive | Probability):
            change = math.log(max(last[name], 1e-300)) - math.log(max(first[name], 1e-300))
            if abs(change) > distance:
                distance, farthest = abs(change), (name, change > 0)
    return farthest
