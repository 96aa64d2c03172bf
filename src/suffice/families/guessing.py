"""Starting values for a family of which only the log density is known.

Nothing says which parameter is a location, a scale, a rate or a shape. So each is tried in every
role, with values that the data suggest, and the best combinations are improved by a simplex search.
"""

import itertools
import math
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from suffice.core.domains import LOCATION, WHOLE, Domain, Positive
from suffice.core.errors import FitError
from suffice.core.statistics import Sample
from suffice.core.types import Floats

_POINTS, _MOST_COMBINATIONS = 200, 400
#: None is exactly 1, at which many families have a special case.
SHAPES = 0.3, 1.2, 3.0, 12.0
SIGNED_SHAPES = -2.0, -0.2, 0.05, 0.3, 2.0


class Guesser:
    def __init__(self, template: Any, stats: Sample) -> None:
        self.template, self.blanks = template, template.blanks
        if whole := [name for name in self.blanks if template._domains[name] is WHOLE]:
            raise FitError(
                f"{template.name}'s {whole[0]} is a whole number, which is not searched for. Give "
                "it a value, or fit several and rank them with sf.compare."
            )
        counted = stats.weights > 0
        self._all = self._few = Sample(stats.values[counted], stats.weights[counted])
        self.low, self.high = float(self._all.values.min()), float(self._all.values.max())
        if len(self._all.values) > _POINTS:
            x = np.append(
                stats.quantiles((np.arange(_POINTS) + 0.5) / _POINTS), [self.low, self.high]
            )
            shares = np.append(np.ones(_POINTS), [min(_POINTS / stats.n, 1) / 2] * 2)
            self._few = Sample(np.round(x) if template._discrete else x, shares)
        first, self.centre, third = self._few.quantiles([0.25, 0.5, 0.75]).tolist()
        self.spread = (third - first) / 1.35 or stats.moments.sd or abs(self.centre) or 1.0

    def locations(self) -> list[float]:
        outside = self.spread * np.array([0.05, 1.0, 5.0])
        return [self.centre, *(self.low - outside).tolist(), *(self.high + outside[:2]).tolist()]

    def scales(self) -> list[float]:
        return [self.spread / 3, 1.5 * self.spread, 1.2 * (self.high - self.low) + 2 * self.spread]

    def shapes(self, domain: Domain) -> list[float]:
        if domain is LOCATION:
            return list(SIGNED_SHAPES)
        if isinstance(domain, Positive):
            return list(SHAPES)
        return [domain.move(domain.from_coordinate(0.7), step) for step in (-2.5, -1, 0.1, 2)]

    def any_role(self, domain: Domain) -> list[float]:
        size, spread = abs(self.centre) or self.spread, self.spread
        if domain is LOCATION:
            return [*self.locations(), math.log(size), *SIGNED_SHAPES[1:], spread, 1 / spread]
        if not isinstance(domain, Positive):
            return [*self.shapes(domain), 1 / (1 + size), size / (1 + size)]
        sizes = [spread, spread * spread, size]
        ends = [0.95 * self.low, 1.05 * self.high, (size / spread) ** 2, spread / size]
        return [*sizes, *[1 / value for value in sizes if value], *SHAPES[:3], *ends]

    def _height(self, values: Any, sample: Sample) -> float:
        """The mean log density, or −inf."""
        with suppress(ArithmeticError, ValueError):
            model = self.template._with(**dict(zip(self.blanks, values, strict=True)))
            model._check()
            height = float((model._log_density(sample.values) * sample.weights).sum()) / sample.n
            return height if height < math.inf else -math.inf
        return -math.inf

    def _ranked(self) -> list[tuple[Any, ...]]:
        domains, choices = self.template._domains, []
        for name in self.blanks:
            offered = self.template._candidates(name, self)
            choices.append(
                [np.float64(v) for v in dict.fromkeys(offered) if domains[name]._holds(v)]
            )
        if math.prod(map(len, choices)) <= _MOST_COMBINATIONS:
            tried = list(itertools.product(*choices))
        else:
            rng = np.random.default_rng(0)
            tried = list(
                zip(*[rng.choice(own, _MOST_COMBINATIONS) for own in choices], strict=True)
            )
        heights = {values: self._height(values, self._few) for values in tried}
        # Chance leaves gaps, so the leaders have each parameter varied in turn.
        for best in sorted(heights, key=heights.__getitem__)[-3:]:
            for index, own in [*enumerate(choices)] * 2:
                line = [(*best[:index], value, *best[index + 1 :]) for value in own]
                heights |= {v: self._height(v, self._few) for v in line if v not in heights}
                best = max(line, key=heights.__getitem__)
        return sorted((v for v in heights if heights[v] > -math.inf), key=lambda v: -heights[v])

    def _improved(self, start: Any, sample: Sample, tolerance: float) -> Any:
        from scipy.optimize import minimize

        def depth(steps: Floats) -> float:
            params = start._moved(self.blanks, steps).params
            return -self._height([params[name] for name in self.blanks], sample)

        size = len(self.blanks)
        options = {
            "initial_simplex": np.eye(size + 1, size, -1) * min(0.5, 1e4 * tolerance),
            "xatol": tolerance**0.5,
            "fatol": tolerance,
            "maxfev": (60 if tolerance > 1e-6 else 300) * size,
        }
        steps = minimize(depth, np.zeros(size), method="Nelder-Mead", options=options).x
        return self.template.fill(**start._moved(self.blanks, steps).params)

    def starts(self, count: int) -> Iterator[Any]:
        """Up to `count` filled models, the likeliest first."""
        if not (ranked := self._ranked()):
            raise FitError(
                f"No parameters were found under which {self.template.name} allows every value. "
                "Check its _logpdf, its support and what is held fixed, or give a start."
            )
        leaders = ranked[:1]
        for values in ranked[1:40]:
            # Starts that differ in one parameter only would climb the same hill.
            if all(np.not_equal(values, other).sum() > (len(values) > 1) for other in leaders):
                leaders.append(values)
        models = [
            self.template.fill(**dict(zip(self.blanks, v, strict=True))) for v in leaders[:count]
        ]
        models = [self._improved(model, self._few, 1e-4) for model in models]
        models.sort(key=lambda m: -self._height([m.params[n] for n in self.blanks], self._all))
        for model in models:
            # Newton's method stalls on corners, so the simplex must go the whole way.
            for _ in range(2 * (count > 1 and model._gauge.kinked)):
                model = self._improved(model, self._all, 1e-13)
            yield model
