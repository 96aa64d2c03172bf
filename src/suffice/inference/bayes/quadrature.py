"""Nested adaptive quadrature over up to three coordinates."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from suffice.core.types import Floats
from suffice.inference.bayes.line import Effort, Line
from suffice.inference.bayes.peaks import Peak, Surface

#: By the number of coordinates.
_EFFORTS = {1: Effort(0.25, 30, 1e-7, 7), 2: Effort(0.55, 18, 3e-4, 5), 3: Effort(0.7, 12, 2e-3, 3)}
_MOST_NODES = 450_000


class Unsettled(Exception):
    """The mass is too spread out, or too irregular, for the nodes that can be afforded."""


class Nest:
    """Integrals with their axes nested in `order`, the outermost first.

    `watch` is shown the outermost nodes as they come, with the least share that each may have.
    """

    def __init__(
        self, surface: Surface, peaks: list[Peak], order: list[int], far: Floats,
        watch: Callable[[Floats, Floats], None],
    ) -> None:  # fmt: skip
        self.watch = watch
        self.surface, self.undo, self.far = surface, np.argsort(order), far[order]
        self.effort, self.spent = _EFFORTS[len(order)], 0
        self.centres = np.array([peak.centre[order] for peak in peaks])
        # A triangular frame gives each axis's mean and sd given those before it.
        self.frames = np.array([np.linalg.qr(peak.frame[order].T).R.T for peak in peaks])
        self.masses = np.array([peak.log_mass for peak in peaks])

    def whole(self, emphasis: Surface | None) -> Line:
        budget = float(np.logaddexp.reduce(self.masses))
        return self._line([], self.centres, self.masses, budget, None, emphasis)

    def _line(
        self, fixed: list[float], means: Floats, weights: Floats, budget: float, hint: Any,
        emphasis: Surface | None = None,
    ) -> Line:  # fmt: skip
        """`means` and `weights` are the peaks', as normals given the `fixed` coordinates."""
        k = len(fixed)
        spots: dict[float, Floats] = {}

        def inner(u: Floats, spacings: Floats) -> tuple[Floats, list[Any]]:
            self.spent += len(u) + 10
            if self.spent > _MOST_NODES:
                raise Unsettled
            if k == len(self.undo) - 1:
                points = np.column_stack([np.tile(fixed, (len(u), 1)), u])
                return self.surface(points[:, self.undo]), []
            lines: list[Any] = [None] * len(u)
            for j in abs(u - (means[0, k] if hint is None else hint[0])).argsort():
                z = (u[j] - means[:, k]) / self.frames[:, k, k]
                moved = means + self.frames[:, :, k] * np.clip(z, -10, 10)[:, None]
                left, near = budget - spacings[j] - 1, _continued(spots, u[j])
                lines[j] = self._line([*fixed, u[j]], moved, weights - z * z / 2, left, near)
                if np.isfinite(spot := lines[j].spot).all():
                    spots[u[j]] = spot
            logs = np.array([own.log_mass for own in lines])
            if k == 0:
                self.watch(np.outer(u, self.undo == 0), np.exp(logs + spacings - budget) / 1000)
            return logs, lines

        effort = self.effort if self.spent < _MOST_NODES / 3 else replace(self.effort, doublings=0)
        reach = 2 * self.far[k] if self.far[k] < 100 else self.far[k] ** 2
        seeds = self._seeds(k, means, weights, hint, reach)
        return Line(inner, seeds, effort, budget, reach, self.far[k], emphasis)

    def _seeds(self, k: int, means: Floats, weights: Floats, hint: Any, reach: float) -> list[Any]:
        close = np.argsort(-weights)[: (weights >= weights.max() - self.effort.depth - 10).sum()]
        options = [(means[j, k], abs(self.frames[j, k, k])) for j in close]
        # A ridge seldom stays straight, so a lone one is followed from line to line.
        options = [hint] if hint is not None and len(weights) == 1 else options
        seeds: list[Any] = []
        for centre, sd in options:
            centre, sd = min(max(centre, -reach / 2), reach / 2), min(sd, reach / 20)
            if not any(abs(centre - c) < s < 3 * sd for c, s in seeds):
                seeds.append((centre, sd))
        return seeds


def _continued(spots: dict[float, Floats], at: float) -> tuple[float, float] | None:
    """The mean and sd of the line at `at`, from those of the two nearest lines."""
    if len(spots) < 2:
        return None
    first, second = sorted(spots, key=lambda place: abs(place - at))[:2]
    ahead = min(max((at - first) / (first - second), -1), 1.5)
    mean, log_sd = spots[first] + ahead * (spots[first] - spots[second])
    return mean, math.exp(min(max(log_sd, spots[first][1] - 1), spots[first][1] + 1))
