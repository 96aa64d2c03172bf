"""Banks of one model, of any family."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import reduce
from operator import add
from typing import Any, Self

import numpy as np

from suffice.banks.bank import Bank, Context, Draw
from suffice.core.domains import LOCATION, WHOLE
from suffice.core.dot import dot
from suffice.core.errors import SufficeError
from suffice.core.newton import maximize, newton_step
from suffice.core.statistics import Score, Sums
from suffice.core.types import Floats
from suffice.data.rows import Rows

EMPTY = "has no rows left"
#: The share of every row that each style of start adds to a member's own, to keep it off the
#: edges, from which EM cannot return.
_LEAKS = 1e-3, 0.0, 0.03, 1e-6, 0.3
#: A parameter whose limit is infinity stops here, from where it can still return.
HUGE = 1e9
#: A member this narrow, beside the data or its own mean, has collapsed.
_NARROW = 1e-8


def leak(draw: Draw) -> float:
    return _LEAKS[draw.style % len(_LEAKS)]


class LeafBank(Bank):
    """A model whose M-step is `_estimate`, from the statistic that its `_expect` gives."""

    size = 1

    def __init__(self, template: Any, context: Context) -> None:
        self.template = self.model = template
        self.blanks, self.negligible = template.blanks, context.negligible
        self.width = 8 if context.rows is None else 4 * context.rows.dimension
        self.flaw: str | None = None
        self.unit = 1.0

    def holding(self, models: Sequence[Any]) -> Self:
        (model,) = models
        locations = [name for name in self.blanks if model._domains[name] is LOCATION]
        return self._with(model=model, unit=model._slope(locations[-1]) if locations else 1.0)

    def started(self, rows: Rows, weights: Floats, draw: Draw) -> Self:
        if not self.blanks:
            return self
        own, everyone = weights[0], rows.weights * (weights.sum() / rows.n)
        try:
            return self.holding(
                [self.template._start_from(rows.weighted(own + leak(draw) * everyone))]
            )
        except SufficeError:
            return self.holding(
                [self.template._start_from(rows.weighted(own + 0.1 * rows.weights))]
            )

    def models(self) -> list[Any]:
        return [self.model]

    def log_likelihoods(self, block: Rows) -> Floats:
        return self.model._log_likelihoods(block)[None]

    def expect(self, block: Rows, weights: Floats) -> Any:
        return self.model._expect(block, weights[0]) if self.blanks else 0

    def updated(self, stats: Any, damping: float) -> Self:
        if not self.blanks:
            return self
        if not stats.n > self.negligible:
            return self._with(flaw=EMPTY)
        try:
            return self._with(model=self._maximized(stats, damping), flaw=None)
        except SufficeError:
            return self._with(flaw="has collapsed, or has no maximum on its share of the rows")

    def _maximized(self, stats: Any, damping: float) -> Any:
        return self.template._estimate(stats)

    def _coordinates(self) -> dict[str, Any]:
        params, domains = self.model.params, self.model._domains
        return {
            name: params[name] / self.unit
            if domain is LOCATION
            else domain.coordinate(params[name])
            for name in self.blanks
            if (domain := domains[name]) is not WHOLE
        }

    def vector(self) -> Floats:
        return np.concatenate([[], *self._coordinates().values()], axis=None)

    def at(self, vector: Floats) -> Self:
        moved, domains = {}, self.model._domains
        for name, present in self._coordinates().items():
            own, vector = vector[: np.size(present)], vector[np.size(present) :]
            # A bound that has not moved must not be rounded past the row that set it.
            if (own != present).any():
                value = domains[name].from_coordinate(own if np.ndim(present) else own[0])
                moved[name] = value * self.unit if domains[name] is LOCATION else value
        return self._with(model=self.model._with(**moved))

    def flaws(self) -> list[str | None]:
        return [self.flaw]

    def features(self, rows: Rows) -> Floats:
        return self.template._features(rows)

    def relaxed(self) -> Self:
        return self._with(model=self.template._smoothed(self.model, 1000.0))


@dataclass
class Kept(Sums):
    """Blocks with their weights, for an M-step that must read them many times."""

    n: float
    blocks: list[tuple[Rows, Floats]]


class NewtonBank(LeafBank):
    """A model of one variable, whose M-step may need Newton's method.

    With a sufficient statistic the step is exact. Otherwise it is one Newton step from derivatives
    gathered in the E-step, or under `Context.textbook` a whole search on the kept weights.
    """

    def __init__(self, template: Any, context: Context) -> None:
        super().__init__(template, context)
        self.textbook = context.textbook
        #: The free parameters that bound the values.
        self.bounds: list[str] = []
        if (rows := context.rows) is None or not self.blanks:
            return
        searched = [t for t in template._thresholds(rows) if t.name in self.blanks]
        self.shifting = any(threshold.smooth for threshold in searched)
        self.climbing = self.shifting or template._multipass or rows.censored
        # Newton's method cannot move a bound or a whole number; they stay at their start.
        held = [t.name for t in searched if not t.smooth and template._irregular([t.name])]
        self.bounds = [] if template._discrete else held
        self.names = [name for name in self.blanks if name not in held]
        self.exact = self.textbook or not self.climbing
        self.bounded = True
        thinned = rows.glimpse.points[:: len(rows.glimpse) // 1000 + 1]
        middle = np.ptp(np.nanquantile(thinned, [0.1, 0.9])) if np.isfinite(thinned).any() else 0.0
        self.reach = middle or rows.extent[1] - rows.extent[0]

    def started(self, rows: Rows, weights: Floats, draw: Draw) -> Self:
        # Any leak at all stretches a bound over every row.
        tight = self.bounds and draw.rng.random() < 0.7
        return super().started(
            rows, weights, replace(draw, style=_LEAKS.index(0)) if tight else draw
        )

    def nudged(self, rows: Rows) -> Iterator[Self]:
        points = rows.glimpse.points if self.bounds else np.zeros(0)
        values = np.unique(points[np.isfinite(points)])
        for name in self.bounds:
            here = int(np.searchsorted(values, self.model.params[name]))
            places = {
                here + sign * 2**k for sign in (1, -1) for k in range(len(values).bit_length())
            }
            for value in np.unique(np.take(values, sorted(places), mode="clip")).tolist():
                with suppress(SufficeError):
                    yield self._with(model=self.template.fill(**self.model.params | {name: value}))

    def expect(self, block: Rows, weights: Floats) -> Any:
        if not (self.blanks and self.climbing):
            return super().expect(block, weights)
        if self.textbook:
            return Kept(float(weights.sum()), [(block, weights[0].copy())])
        return self._score(self.model, block, weights[0])

    def _score(self, model: Any, block: Rows, weights: Floats) -> Score:
        if not weights.all():
            block = block.weighted(weights)
            weights = block.weights
        if self.shifting:
            loglik = lambda moved: dot(moved._log_likelihoods(block), weights)  # noqa: E731
            score = model._differentiate(loglik, self.names, weights.sum())
            if np.isfinite(score.hessian).all():
                return score
        return model._block_score(
            block, weights, [n for n in self.names if n != "loc" or not self.shifting]
        )

    def _maximized(self, stats: Any, damping: float) -> Any:
        model = self.model
        names = [name for name in self.names if not model._on_boundary([name])]
        if isinstance(stats, Score):
            step = newton_step(stats, [list(model._domains).index(name) for name in names])[0]
            length = damping / max([1.0, *map(abs, step)])
            moved = model._moved(names, [length * part for part in step])
        elif isinstance(stats, Kept):
            moved = maximize(
                lambda m: reduce(add, (self._score(m, *b) for b in stats.blocks)), model, names
            ).model
        elif (moved := self.template._estimate(stats)) is None:
            moved = maximize(lambda m: m._score(stats), model, names).model
        capped = {name: min(moved.params[name], HUGE) for name in self._unlimited()}
        moved = self.template.fill(**moved.params | capped)
        if not moved._discrete and not _width(moved) > _NARROW * self._yardstick(moved):
            raise SufficeError
        return moved

    def _yardstick(self, model: Any) -> float:
        """What a model's width is small against: the data, or for a positive family its mean."""
        mean = model._rough_moments()[0] if model._support.low == 0 else math.inf
        return mean if math.isfinite(mean) else self.reach * 1e-3 * (model._support.low < 0)

    def _unlimited(self) -> list[str]:
        return [name for name in self.blanks if math.inf in self.template._domains[name].edges]

    def log_widths(self) -> Floats:
        return super().log_widths() if self.model._discrete else np.log([[_width(self.model)]])

    def settled(self) -> Self:
        far = [name for name in self._unlimited() if self.model.params[name] > HUGE / 1e3]
        return self._with(model=self.model._with(**dict.fromkeys(far, math.inf))) if far else self


def _width(model: Any) -> float:
    """The sd, or the scale of a family that has none."""
    var = model._rough_moments()[1]
    return math.sqrt(var) if 0 <= var < math.inf else model.params.get("scale", 0.0)
