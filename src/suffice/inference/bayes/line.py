"""The trapezoid rule along one axis, which converges exponentially on a smooth peak.

It is taken in a variable that is straight near each peak and logarithmic away from it. The nodes
spread until the tails are negligible, and are doubled until alternate ones agree.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from suffice.core.caching import cached_property
from suffice.core.types import Floats
from suffice.inference.bayes.peaks import Surface

#: For how many sds from a peak the nodes stay about evenly spaced.
_STRAIGHT = 3.0


@dataclass(frozen=True)
class Effort:
    step: float
    #: How far the log density falls before a tail is left out.
    depth: float
    #: How far alternate nodes may disagree. On a smooth peak, the error is about its square.
    tolerance: float
    doublings: int


class Stretch:
    """The variable t(u), in which the nodes are evenly spaced."""

    def __init__(self, centres: Any, sds: Any) -> None:
        self.centres, self.widths = np.array(centres), _STRAIGHT * np.array(sds)

    def forward(self, u: Floats) -> Floats:
        return _STRAIGHT * np.arcsinh((u[:, None] - self.centres) / self.widths).sum(axis=1)

    def slope(self, u: Floats) -> Floats:
        return _STRAIGHT * (1 / np.hypot(u[:, None] - self.centres, self.widths)).sum(axis=1)

    def backward(self, t: Floats) -> Floats:
        if len(self.centres) == 1:
            return self.centres[0] + self.widths[0] * np.sinh(t / _STRAIGHT)
        u = np.interp(t, *self._table)
        for _ in range(4):
            u -= (self.forward(u) - t) / self.slope(u)
        return u

    @cached_property
    def _table(self) -> tuple[Floats, Floats]:
        u = np.sort(
            self.centres + self.widths * np.sinh(np.linspace(-100, 100, 801))[:, None], None
        )
        return self.forward(u), u


class Line:
    """The integral along one axis. `inner` gives the log integrand at nodes, and lines below them.

    `budget` is the log mass that would make this line the whole answer. `emphasis` is the log of a
    factor whose integral is wanted too. No node lies past `reach`, and past `far` it only matters
    whether the integrand has died away.
    """

    def __init__(
        self, inner: Callable[[Floats, Floats], tuple[Floats, list[Any]]], seeds: list[Any],
        effort: Effort, budget: float, reach: float, far: float, emphasis: Surface | None = None,
    ) -> None:  # fmt: skip
        self.inner, self.effort, self.reach, self.emphasis = inner, effort, reach, emphasis
        self.far, self.floor, self.error = far, budget - effort.depth, 0.0
        for _ in range(8):
            self._spread(seeds)
            if (better := self._reseeded(seeds)) is None:
                break
            seeds = better
        for doubling in range(effort.doublings + 1):
            self.error = self._disagreement() * math.exp(min(self.log_mass - budget, 0))
            if not self.error > effort.tolerance or doubling == effort.doublings:
                break
            self.step /= 2
            live = self.logs > max(self.logs.max() - effort.depth - 10, self.floor - 10)
            if not emphasis and live.any():
                first, last = np.flatnonzero(live)[[0, -1]]
                self._keep(slice(max(first - 1, 0), last + 2))
            self._add_middles()

    def _spread(self, seeds: list[Any]) -> None:
        self.stretch, self.step = Stretch(*zip(*seeds, strict=True)), self.effort.step
        self.t = self.u = self.logs = np.zeros(0)
        self.lines: list[Any] = []
        ends = np.array([min(c - 4 * s for c, s in seeds), max(c + 4 * s for c, s in seeds)])
        low, high = self.stretch.forward(np.clip(ends, -self.reach, self.reach)) / self.step
        self._add(np.arange(math.floor(low), math.ceil(high) + 1) * self.step)
        for rounds in range(200):
            more = np.arange(1, 2 + rounds // 2) * self.step
            wanted = [
                self.t[end] + sign * more
                for end, sign in ((0, -1), (-1, 1))
                if self._open(end, sign)
            ]
            if not wanted:
                break
            self._add(np.concatenate(wanted))

    def _open(self, end: int, sign: int) -> bool:
        if len(self.t) < 2 or sign * self.u[end] >= self.reach:
            return False
        if self.emphasis:
            weighted = self.logs + self.emphasis(self.u)
            if weighted[end] > np.nanmax(weighted) - self.effort.depth:
                return True
        here, falling = self.logs[end], self.logs[end] < self.logs[end - sign]
        top = self.logs.max()
        spent = falling and here < min(self.floor, top - 5)
        return bool(here >= top - self.effort.depth > -math.inf and not spent)

    def _add(self, t: Floats) -> None:
        u = self.stretch.backward(t)
        spacing = -np.log(self.stretch.slope(u))
        logs, lines = self.inner(u, spacing)
        self._insert(t, u, logs + spacing, lines)

    def _add_middles(self) -> None:
        """A kink at the peak must not cost an inner integral all along a long, plain tail."""
        t = self.t[:-1] + self.step
        plain = (
            self._plain(self.emphasis) if self.emphasis and self.lines else np.zeros_like(t, bool)
        )
        if len(at := np.flatnonzero(plain)):
            logs, lines = (self.logs[at] + self.logs[at + 1]) / 2, [self.lines[j] for j in at]
            self._insert(t[at], self.stretch.backward(t[at]), logs, lines)
        self._add(t[~plain])

    def _plain(self, emphasis: Surface) -> Any:
        """Which gaps are light, and either straight in the log or of no account to a moment."""
        weighted = self.logs + emphasis(self.u)
        bends = np.pad(abs(np.diff(self.logs, 2)), 1, constant_values=np.inf)
        spent = (weighted < np.nanmax(weighted) - self.effort.depth) | (abs(self.u) > self.far)
        light = self.logs < self.logs.max() - self.effort.depth / 2
        plain = light & (spent | (bends < self.effort.tolerance))
        return plain[:-1] & plain[1:]

    def _insert(self, t: Floats, u: Floats, logs: Floats, lines: list[Any]) -> None:
        self.t, self.u = np.append(self.t, t), np.append(self.u, u)
        self.logs, self.lines = np.append(self.logs, logs), self.lines + lines
        self._keep(self.t.argsort())

    def _keep(self, chosen: Any) -> None:
        self.lines = [self.lines[i] for i in np.arange(len(self.t))[chosen]] if self.lines else []
        self.t, self.u, self.logs = self.t[chosen], self.u[chosen], self.logs[chosen]

    @property
    def log_mass(self) -> float:
        return float(np.logaddexp.reduce(self.logs)) + math.log(self.step)

    @property
    def shares(self) -> Floats:
        return np.nan_to_num(np.exp(self.logs - np.logaddexp.reduce(self.logs)))

    @property
    def spot(self) -> Floats:
        """The mean, and the log of the sd."""
        mean = self.shares @ self.u
        return np.array([mean, np.log(self.shares @ (self.u - mean) ** 2) / 2])

    def _reseeded(self, seeds: list[Any]) -> list[Any] | None:
        """Seeds that would resolve a peak that has fallen between the nodes, if one has."""
        top = int(self.logs.argmax())
        if not 0 < top < len(self.t) - 1 or self.shares[top] < 0.7:
            return None
        u, drops = self.u[top - 1 : top + 2], self.logs[top] - self.logs[[top - 1, top + 1]]
        if self.logs[top] + drops.sum() / 8 < self.floor - 150:
            return None
        gaps, drops = np.diff(u), np.minimum(drops, 60)
        bend = 2 * (drops / gaps).sum() / gaps.sum()
        seed = (u[0] + u[1]) / 2 + drops[0] / gaps[0] / bend, bend**-0.5
        return [*seeds[: len(seeds) * (len(seeds) > 1)], seed]

    def _disagreement(self) -> float:
        """Between alternate nodes, in the mass and in the mean."""
        shares = self.shares
        z = self.t - shares @ self.t
        signed = shares * (-1.0) ** np.arange(len(shares))
        return float(
            abs(signed.sum()) + abs(signed @ z) / (3 * math.sqrt(shares @ z**2) + self.step)
        )

    def nodes(self) -> Iterator[tuple[Floats, Floats, float]]:
        """Points, their log masses and their error, line by line."""
        if not self.lines:
            yield self.u[:, None], self.logs + math.log(self.step), self.error
        for u, log, line in zip(self.u, self.logs, self.lines, strict=False):
            for points, logs, error in line.nodes() if log > -math.inf else ():
                scaled = logs + (log + math.log(self.step) - line.log_mass)
                yield np.insert(points, 0, u, axis=1), scaled, max(error, self.error)

    def table(self, size: int) -> tuple[Floats, Floats, Floats]:
        """Rising points, with the log density and the cdf of this axis at each."""
        from scipy.interpolate import PchipInterpolator, make_interp_spline

        logs = self.logs - self.log_mass
        high = logs > logs.max() - 40
        kept = np.convolve(high, [1, 1, 1], "same").astype(bool) & (logs > -200)
        runs = np.split(np.flatnonzero(kept), np.flatnonzero(np.diff(np.flatnonzero(kept)) > 1) + 1)
        fine = np.linspace(self.t[kept][0], self.t[kept][-1], max(size, 8 * kept.sum()))
        # A spline is far more accurate, unless a cliff makes it ring.
        for smooth in True, False:
            dense = np.full(len(fine), -200.0)
            for t, own in [(self.t[run], logs[run]) for run in runs if len(run) > 1]:
                inside = (fine >= t[0]) & (fine <= t[-1])
                curve = (
                    make_interp_spline(t, own, 5)
                    if smooth and len(t) > 5
                    else PchipInterpolator(t, own)
                )
                dense[inside] = curve(fine[inside])
            masses = np.exp(dense[1:]) + np.exp(dense[:-1])
            if abs((total := masses.sum() * (fine[1] - fine[0]) / 2) - 1) < 2e-3:
                break
        u, levels = self.stretch.backward(fine), np.append(0, masses.cumsum()) / masses.sum()
        return u, dense + np.log(self.stretch.slope(u) / (total or 1e-300)), levels

    @cached_property
    def _inverse(self) -> tuple[Floats, Floats]:
        u, _, levels = self.table(400)
        return levels, u

    def transport(self, levels: Floats) -> Floats:
        """The points at which each axis, given those before it, has these values of its cdf."""
        result = np.empty_like(levels)
        result[:, 0] = u = np.interp(levels[:, 0], *self._inverse)
        if self.lines:
            live = np.flatnonzero(self.logs > -np.inf)
            position, result[:, 1:] = np.interp(u, self.u[live], np.arange(len(live))), 0.0
            for j in np.unique([np.floor(position), np.ceil(position)]).astype(int):
                near = np.flatnonzero(abs(position - j) < 1)
                share = 1 - abs(position[near, None] - j)
                result[near, 1:] += share * self.lines[live[j]].transport(levels[near, 1:])
        return result
