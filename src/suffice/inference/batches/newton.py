"""Newton's method for a location and a scale, on many data sets at once.

It takes the families whose likelihood has one peak, and leaves unsettled whatever it does not
plainly climb to that peak. The ordinary fit then finds the answer, or the reason why there is none.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from suffice.core.caching import cached_property
from suffice.core.newton import _NOISE, TOLERANCE
from suffice.core.statistics import Score
from suffice.core.types import Floats, Ints, Mask
from suffice.data.arrays import LARGEST
from suffice.data.reduce import reduce
from suffice.data.rows import Rows
from suffice.families.location_scale import LocationScale, location_scale_score
from suffice.families.transformed import Transformed
from suffice.inference.batches.stack import Stack
from suffice.inference.result import Estimate

#: Rows that are climbed together, few enough to stay in cache.
_BLOCK = 24_576
#: The ordinary fit is as quick on a data set longer than this.
_LONGEST = 8192
_MOST_STEPS = 30
_DIFFERENCE = 2e-4


def can_climb(template: Any, rows: Rows) -> bool:
    base = template._base if isinstance(template, Transformed) else template
    if not (isinstance(base, LocationScale) and len(base._domains) == 2 and base.blanks):
        return False
    standard = _standard(base)
    smooth = (
        not base._thresholds(Rows(np.zeros(1))) and len(list(standard._terms(np.zeros(1)))) == 3
    )
    return smooth and bool(np.isfinite(standard._moments()[1])) and not rows.gaps


def _standard(base: Any) -> Any:
    return base._with(**dict(zip(base._domains, (0.0, 1.0), strict=True)))


@dataclass
class Peaks:
    """Where each data set's search ended. The last axis of every array runs over the sets."""

    template: Any
    settled: Mask
    params: dict[str, Floats]
    #: By the family's unit-free coordinates.
    hessian: Floats
    n: Floats
    #: The log-likelihood after each step; NaN once the search has ended.
    history: Floats

    @cached_property
    def loglik(self) -> Floats:
        return np.fmax.reduce(self.history)

    @cached_property
    @np.errstate(all="ignore")
    def se(self) -> dict[str, Floats]:
        (first, cross), (_, second) = -self.hessian
        shrink = 1 - cross * cross / (first * second) if len(self.params) == 2 else 1.0
        model = self.template._with(**self.params)
        curvatures = dict(zip(model._domains, (first, second), strict=True))
        return {n: model._slope(n) / np.sqrt(curvatures[n] * shrink) for n in self.params}

    def model(self, index: int) -> Any:
        return self.template._with(**{name: own.item(index) for name, own in self.params.items()})

    def estimate(self, index: int) -> Estimate:
        model = self.model(index)
        history = [height for height in self.history[:, index].tolist() if height == height]
        score = Score(self.n[index], history[-1], np.zeros(2), self.hessian[..., index])
        covariance = partial(model._covariance, score, tuple(self.params))
        return Estimate(model, self.loglik.item(index), covariance, history)


def climb_all(template: Any, stack: Stack) -> Peaks:
    transformed, count = isinstance(template, Transformed), len(stack)
    points, hessian = np.full((2, count), np.nan), np.full((2, 2, count), np.nan)
    n, history = np.zeros(count), np.full((_MOST_STEPS + 1, count), np.nan)

    def climb(chosen: Ints) -> int:
        search = _Search(template, stack.select(chosen))
        search.run()
        points[:, chosen], hessian[..., chosen] = search.peak, search.hessian
        n[chosen], history[:, chosen] = search.n, search.history + search.log_slopes
        return 0

    if len(fitting := np.flatnonzero((stack.lengths > 2) & (stack.lengths <= _LONGEST))):
        block = stack.lengths[fitting].cumsum() // _BLOCK
        reduce(climb, np.split(fitting, np.flatnonzero(np.diff(block)) + 1))
    base = template._base if transformed else template
    params = dict(zip(base._domains, points, strict=True))
    if transformed:
        # With `dict` for `fill`, the family converts whole arrays and checks none.
        params = template._with(fill=dict)._from_base(base._with(**params))
        jacobian = template._with(**params)._jacobian()
        hessian = np.einsum("ia...,ij...,jb...->ab...", jacobian, hessian, jacobian)
    params = {name: params[name] for name in template.blanks}
    settled: Any = (abs(np.array(list(params.values()))) < LARGEST).all(axis=0)
    return Peaks(template, settled, params, hessian, n, history)


class _Search:
    """The searches of one block, on values centred on each data set's own mean."""

    def __init__(self, template: Any, stack: Stack) -> None:
        rows, count, base = stack.rows, len(stack), template
        x, weights = rows.values, rows.weights
        #: −1 for a value that lies below x, 1 for one above it, and NaN for one between two ends.
        sides = None
        if rows.upper is not None:
            sides = np.where(x == -np.inf, -1.0, np.where(rows.upper == np.inf, 1.0, np.nan))
            sides[x == rows.upper] = 0.0
            x = np.where(x == -np.inf, rows.upper, x)
        self.log_slopes: Any = 0.0
        if isinstance(template, Transformed):
            base, original, x = template._base, x, template._forward(x)
            exact = weights if sides is None else weights * (sides == 0)
            self.log_slopes = stack.dot(template._log_slope(original, x), exact)
            sides = sides if template._increasing or sides is None else -sides
        self.standard, self.held = _standard(base), list(base.params.values())
        self.n = stack.dot(np.ones(len(x)), weights)
        self.centre = stack.dot(x, weights) / self.n
        x = x - self.centre.repeat(stack.lengths)
        self.sd = np.sqrt(stack.dot(x * x, weights) / self.n)
        # Equal values leave only rounding error for a spread.
        self.sd[self.sd <= 1e-13 * abs(self.centre)] = np.nan
        #: The sides ride along as upper ends, so that they follow when some sets are selected.
        self.stack = Stack(Rows(x, rows.given_weights, sides), stack.starts)
        self.peak, self.hessian = np.full((2, count), np.nan), np.full((2, 2, count), np.nan)
        self.history = np.full((_MOST_STEPS + 1, count), np.nan)

    def _start(self) -> Floats:
        mean, var = self.standard._moments()[:2]
        loc, scale = self.held
        scale = self.sd / var**0.5 if scale is None else scale + 0 * self.sd
        return np.array([-mean * scale if loc is None else loc - self.centre, scale])

    def _score(self, stack: Stack, point: Floats, exact: Floats) -> Score:
        rows = stack.rows
        z = rows.values - point[0].repeat(stack.lengths)
        z *= (1 / point[1]).repeat(stack.lengths)
        terms = list(self.standard._terms(z))
        if (sides := rows.upper) is not None:
            for side, tail in (-1, self.standard._logcdf), (1, self.standard._logsf):
                at = np.flatnonzero(sides == side)
                behind, here, ahead = (tail(z[at] + k * _DIFFERENCE) for k in (-1, 0, 1))
                terms[0][at], terms[1][at] = here, (ahead - behind) / (2 * _DIFFERENCE)
                terms[2][at] = ((ahead - here) + (behind - here)) / _DIFFERENCE**2
        return location_scale_score(z, rows.weights, exact, point[1], terms, stack.dot)

    def _step(self, score: Any, n: Floats) -> tuple[Floats, Floats, Mask]:
        """As `newton_step`: a step uphill, twice its predicted gain, and whether it is concave."""
        free = np.array([value is None for value in self.held])
        by_loc, by_scale = score.gradient * free[:, None]
        first = -score.hessian[0, 0] if free[0] else n
        cross = -score.hessian[0, 1] * free.all()
        second = (-score.hessian[1, 1] if free[1] else n) - cross * cross / abs(first)
        along = (by_scale - cross / abs(first) * by_loc) / abs(second)
        step = np.array([(by_loc - cross * along) / abs(first), along])
        return step, step[0] * by_loc + step[1] * by_scale, np.minimum(first, second) > 1e-3 * n

    def run(self) -> None:
        stack, n = self.stack, self.n
        sets: Ints = np.arange(len(stack))
        sides = stack.rows.upper
        # It is NaN for a set that has a range with two ends, which is left unsettled.
        exact = n if sides is None else stack.dot(1 - abs(sides), stack.rows.weights)
        point, step = self._start(), np.zeros((2, len(stack)))
        height, going = np.full(len(stack), -np.inf), (exact > 0) & np.isfinite(self.sd)
        for turn in range(_MOST_STEPS):
            trial = _moved(point, step)
            score: Any = self._score(stack, trial, exact)
            better = score.value >= height - _NOISE * (abs(height) + n)
            onward, gain, concave = self._step(score, n)
            size = abs(onward).max(axis=0)
            point, height = np.where(better, trial, point), np.where(better, score.value, height)
            step = np.where(better, onward / np.maximum(size, 1.0), step / 3)
            going &= np.isfinite(height)
            self.history[turn, sets[going]] = height[going]
            done = going & better & concave & (gain < TOLERANCE * n) & (size < 10 * TOLERANCE**0.5)
            self.history[turn + 1, sets[done]] = (height + gain / 2)[done]
            self.peak[:, sets[done]] = _moved(point, step)[:, done]
            self.hessian[..., sets[done]] = score.hessian[..., done]
            going &= ~done
            if not len(left := np.flatnonzero(going)):
                break
            if len(left) < 0.6 * len(sets):
                stack, point, step = stack.select(left), point[:, left], step[:, left]
                sets, n, exact = sets[left], n[left], exact[left]
                height, going = height[left], going[left]
        self.peak[0] += self.centre


def _moved(point: Floats, step: Floats) -> Floats:
    return np.array([point[0] + point[1] * step[0], point[1] * np.exp(step[1])])
