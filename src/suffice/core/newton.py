"""The one Newton solver, in the unit-free coordinates of `domains`."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from suffice.core.domains import LOCATION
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


def newton_step(score: Score, index: Sequence[int]) -> tuple[list[float], float, bool, list[float]]:
    """Return an uphill step, twice its predicted gain, whether the surface is concave, and pivots.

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
    return step, gain, concave, pivots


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
    radius, idle, small = 2.0, 0, 10 * math.sqrt(max(tol, TOLERANCE))
    for _ in range(max_iter):
        before = ascent.score
        step, gain, concave, pivots = newton_step(before, index)
        size = max(map(abs, step))
        if not math.isfinite(gain):
            break
        if escaped := ascent.model._escaped(dict(zip(names, step, strict=True))):
            ascent.runaway = escaped, step[names.index(escaped)] > 0
            return ascent
        # A small gain alone proves nothing: it is also what an endless, flattening slope gives.
        if gain < tol * before.n and concave and size < small:
            ascent.model = ascent.model._moved(names, step)
            ascent.history.append(before.value + gain / 2)
        else:
            length = _line_search(
                evaluate, ascent, names, step, gain, min(1.0, radius / (size or 1))
            )
            ascent.history.append(ascent.score.value)
            radius = max(2.0, 2 * length * size)
            idle = idle + 1 if ascent.score.value - before.value < tol * before.n and tol else 0
            if idle < 6:
                continue
            # Rounding can hide the last gain, as when a huge offset leaves a location few digits.
            if not (concave and size < 100 * small):
                break
        ascent.runaway = _flat(start, ascent, names, pivots)
        ascent.converged = ascent.runaway is None
        return ascent
    # Newton's method reaches any real peak long before the default number of steps.
    hopeless = idle >= 6 or (tol > 0 and max_iter >= MAX_ITER)
    ascent.runaway = _farthest(start, ascent.model, names, 0.0 if hopeless else _FAR)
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
        except (ArithmeticError, ValueError):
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


def _flat(
    start: Model, ascent: Ascent, names: Sequence[str], pivots: list[float]
) -> tuple[str, bool] | None:
    """The parameter, if any, in which an apparent peak has no curvature to speak of."""
    for name, pivot in zip(names, pivots, strict=True):
        # The likelihood is rightly very flat in a large df or size.
        if pivot < min(1e-3, 1e-6 * ascent.score.n) and math.inf not in start._domains[name].edges:
            return name, ascent.model.params[name] > start.params[name]
    return None


def _farthest(
    start: Model, end: Model, names: Sequence[str], least: float
) -> tuple[str, bool] | None:
    """The parameter that has moved most, if by `least` or more; a location only if it is alone."""
    domains, first, last = start._domains, start.params, end.params
    moves = {
        name: float(domains[name].coordinate(last[name]) - domains[name].coordinate(first[name]))
        for name in [name for name in names if domains[name] is not LOCATION] or names
    }
    name = max(moves, key=lambda name: abs(moves[name]))
    far = abs(moves[name]) >= least and not (least and domains[name] is LOCATION)
    return (name, moves[name] > 0) if far else None
