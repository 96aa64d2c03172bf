"""Posteriors that are held as weighted points: the base, and the route by quadrature."""

import math
from contextlib import suppress
from typing import Any, cast

import numpy as np

from suffice.core.caching import cached_property
from suffice.core.types import Floats
from suffice.inference.bayes.beliefs import Index, Values
from suffice.inference.bayes.line import Line
from suffice.inference.bayes.peaks import MOST_PEAKS, Peak, highest
from suffice.inference.bayes.predictive import Predictive
from suffice.inference.bayes.quadrature import Nest, Unsettled
from suffice.inference.bayes.solution import Solution, endless
from suffice.inference.bayes.space import Interval, Space, each
from suffice.inference.bayes.tabulated import Tabulated, from_draws, weighted_moments


class Points(Solution):
    points: Floats
    shares: Floats

    def __init__(self, space: Space, peaks: list[Peak]) -> None:
        self.space, self.peaks, self.names = space, peaks, space.template.blanks
        crowded = f"The search stopped at {MOST_PEAKS} modes, so this result may miss some."
        self.cautions: list[str] = [crowded] * (len(peaks) >= MOST_PEAKS)
        # A peak that is endlessly wide, or far, needs no integral to be refused.
        self.refuse_endless(
            abs(peaks[0].centre[None]) + abs(peaks[0].frame).max(axis=1) / 3, np.ones(1)
        )

    def _values_at(self, u: Floats) -> dict[str, Floats]:
        values = self.space.decode(u)[0]
        if missing := set(self.names) - values.keys():
            # A stationary start follows from the transitions.
            models = [self.space.template.fill(**params) for params in each(values)]
            values |= {name: np.array([m.params[name] for m in models]) for name in missing}
        return values

    @cached_property
    def values(self) -> Values:
        return self._values_at(self.points)

    @property
    def draws(self) -> Values:
        """Points of equal weight."""
        return self.values

    def refuse_endless(self, points: Floats, shares: Floats) -> None:
        beyond = shares @ (abs(points) > self.space.far)
        if not (self.space.prior.proper or beyond.max() < 1e-4):
            raise endless(self.space.template, self.space.name_at(int(beyond.argmax())))

    def shape(self, name: str) -> Index:
        return self.values[name].shape[1:]

    def mode(self) -> dict[str, Any]:
        return next(each(self._values_at(highest(self.space, self.peaks).centre[None])))

    def entry(self, name: str, at: Index) -> Any:
        return from_draws(self.draws[name][:, *at])

    def statistic(self, name: str, what: str, *level: float) -> Any:
        if level:
            return np.quantile(self.draws[name], level[0], axis=0)[()]
        values = self.values[name]
        offsets = values - values[self.shares.argmax()]
        shift = np.tensordot(self.shares, offsets, 1)
        if what == "mean":
            return values[self.shares.argmax()] + shift
        return np.sqrt(np.tensordot(self.shares, (offsets - shift) ** 2, 1))

    def _predictive_from(self, chosen: Any) -> Predictive:
        values = [self.values[name][chosen] for name in self.names]
        return Predictive(
            self.space.template, values, self.shares[chosen] / self.shares[chosen].sum()
        )


class Integrated(Points):
    route = "quadrature"

    def __init__(self, space: Space, peaks: list[Peak]) -> None:
        super().__init__(space, peaks)
        self._lines: dict[int, Line] = {}
        self._marginals: dict[str, Tabulated | None] = {}
        points, logs, errors = zip(*self._along(0).nodes(), strict=True)
        self.points = np.concatenate(points)
        self.shares = np.exp(np.concatenate(logs) - self.log_evidence())
        self.refuse_endless(self.points, self.shares)
        self.points, self.shares = self.points[self.shares > 0], self.shares[self.shares > 0]
        if (error := max(errors)) > 0.01:
            self.cautions += [f"The quadrature did not settle, and may be off by {error:.1%}."]
        if (count := sum(peak.log_mass > peaks[0].log_mass - 5 for peak in peaks)) > 1:
            self.notes = [f"The posterior has {count} modes, which a mean and an sd do not show."]

    def _along(self, place: int) -> Line:
        """The integral whose outermost axis is this one, which makes that axis's marginal."""
        if place not in self._lines:
            space, axes = self.space, self.space.axes[self.space.name_at(place)]

            def square(u: Floats) -> Floats:
                middle = axes.decode(self.peaks[0].centre[None, [place]])[0].ravel()
                return 2 * np.log(abs(axes.decode(u[:, None])[0].ravel() - middle))

            order = sorted(range(space.size), key=lambda other: other != place)
            emphasis = square if self._is_axis(space.name_at(place)) else None
            nest = Nest(space.log_mass, self.peaks, order, space.far, self.refuse_endless)
            self._lines[place] = nest.whole(emphasis)
        return self._lines[place]

    def _is_axis(self, name: str) -> bool:
        axes = self.space.axes.get(name)
        return isinstance(axes, Interval) and not axes.shape

    def log_evidence(self) -> float:
        return self._along(0).log_mass

    def draw(self, rng: np.random.Generator, n: int) -> dict[str, Any]:
        return self._values_at(self._along(0).transport(rng.random((n, self.space.size))))

    @cached_property
    def draws(self) -> Values:
        # An additive recurrence covers the cube far more evenly than chance does.
        count = np.arange(0.5, 50_000)[:, None]
        levels = count * np.array([1 / len(count), 2**0.5, 3**0.5])[: self.space.size] % 1
        return self._values_at(self._along(0).transport(levels))

    def entry(self, name: str, at: Index) -> Any:
        name = self.space.tied.get(name, name)
        if name not in self._marginals:
            self._marginals[name] = None
            with suppress(Unsettled):
                self._marginals[name] = self._marginal(name) if self._is_axis(name) else None
        return self._marginals[name] or super().entry(name, at)

    def statistic(self, name: str, what: str, *level: float) -> Any:
        if not self._is_axis(name):
            return super().statistic(name, what, *level)
        return Solution.statistic(self, name, what, *level)

    def _marginal(self, name: str) -> Tabulated:
        axes = cast(Interval, self.space.axes[name])
        line = self._along(self.space.places[name].start)
        x, shares = axes.decode(line.u[:, None])[0], line.shares
        moments = list(weighted_moments(x, shares))
        # A moment can only be lost far from the peak, on a side that has no bound.
        reach = line.u - line.u[shares.argmax()]
        far = (reach > axes.far) & (axes.high == math.inf)
        far |= (reach < -axes.far) & (axes.low == -math.inf)
        for power in 3, 2, 1:
            terms = shares * abs(x - x[shares.argmax()]) ** power
            if terms @ far > 1e-3 * terms.sum():
                upward = power == 2 or axes.low > -math.inf
                moments[power - 1] = math.inf if upward and power < 3 else math.nan
        u, logs, levels = line.table(20_000)
        points, slopes = axes.decode(u[:, None])
        points = np.maximum.accumulate(points)
        spread = np.ptp(np.interp([0.25, 0.75], levels, points))
        for end, bound in (0, axes.low), (-1, axes.high):
            # A density that is not vanishing there reaches its bound.
            if abs(points[end] - bound) < 1e-6 * spread:
                points[end] = bound
        return Tabulated(points, logs - slopes, levels, moments)

    def predictive(self) -> Any:
        return self._predictive_from(self.shares > 10.0 ** (-14, -11, -8)[self.space.size - 1])
