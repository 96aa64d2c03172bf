"""Where a log density has its mass, found with no knowledge of its units."""

import math
from collections.abc import Iterable

import numpy as np

from suffice.core.quadrature import NEGLIGIBLE, LogDensity
from suffice.core.types import Floats

#: Every distance that doubles can span, short of those whose squares overflow.
_OCTAVES = 2.0 ** np.arange(-1000.0, 500.0)
#: Whole numbers are taken singly up to this far from a peak; farther runs grow in proportion.
_SINGLY = 4096
_LARGEST_COUNT = 2.0**53


class Outline:
    """A ladder of points that doubles away from the peak and from each finite end.

    `hints` are values at which the density may peak or break, such as the parameters.
    """

    def __init__(
        self, log_density: LogDensity, bounds: tuple[float, float], hints: Iterable[float],
        whole: bool,
    ) -> None:  # fmt: skip
        self._log_density, self._whole = log_density, whole
        self._low, self._high = bounds
        self._ends = [end for end in bounds if math.isfinite(end)]
        self._hints = [hint for hint in hints if self._low < hint < self._high]
        self.peak = self._find_peak()
        rungs = self._ladders([self.peak, *self._ends], _OCTAVES, self._hints)
        middles = rungs if whole else rungs[:-1] + np.diff(rungs) / 2
        widths = np.diff(rungs, append=rungs[-1] + 1) if whole else np.diff(rungs)
        logs = self._finite(middles) + np.log(widths)
        top = logs.max(initial=-np.inf)
        #: Whether the density was above zero anywhere.
        self.found = bool(top > -np.inf)
        logs = logs - top if self.found else np.zeros(len(logs))
        held = np.flatnonzero(logs > math.log(NEGLIGIBLE))
        self._rungs = rungs[max(held[0] - 1, 0) : held[-1] + 3]
        cumulative = np.append(0.0, np.exp(logs).cumsum())
        self._levels = cumulative / cumulative[-1]
        self._places = np.append(rungs, rungs[-1] + 1) if whole else rungs

    def quantiles(self, levels: Floats) -> Floats:
        """Rough ones."""
        found = np.interp(levels, self._levels, self._places)
        return np.floor(found) if self._whole else found

    @property
    def spread(self) -> float:
        """Roughly the interquartile range."""
        return float(np.ptp(np.interp([0.25, 0.75], self._levels, self._places)))

    def edges(self) -> Floats:
        """The ends of panels for an `Integral`, or of runs for a `Series`."""
        rungs = self._rungs
        if not self._whole:
            near = abs(rungs - self.peak) < self.spread / 16
            for end in self._ends:
                near &= abs(rungs - self.peak) < abs(end - self.peak) / 2
            return np.union1d(rungs[~near], [self.peak, *rungs[[0, -1]], *self._hints])
        far = math.log(max(rungs[-1] - rungs[0], _SINGLY) / _SINGLY)
        steps = np.append(np.arange(_SINGLY), _SINGLY * np.exp(np.arange(0, far, 1 / _SINGLY)))
        edges = self._ladders([self.peak, *self._ends], steps, rungs[[0, -1]])
        edges = edges[(edges >= rungs[0]) & (edges <= rungs[-1])]
        return np.union1d(edges, [edges[-1] + 1])

    def _ladders(self, anchors: list[float], steps: Floats, extra: Iterable[float]) -> Floats:
        parts = [np.array([*anchors, *extra])]
        for anchor in anchors:
            own = steps[steps.searchsorted(1 if self._whole else math.ulp(anchor)) :]
            parts += [anchor - own, anchor + own]
        return self._possible(np.concatenate(parts))

    def _possible(self, x: Floats) -> Floats:
        x = np.round(x[abs(x) < _LARGEST_COUNT]) if self._whole else x
        return np.unique(x[(x >= self._low) & (x <= self._high)])

    def _finite(self, x: Floats) -> Floats:
        logs = self._log_density(x)
        return np.where(logs < np.inf, logs, -np.inf)

    def _find_peak(self) -> float:
        x = self._ladders([*(self._ends or [0.0]), *self._hints], _OCTAVES[::3], [])
        for zoom in range(40):
            # Weighing by the distance from the ends ignores a spike there that holds no mass.
            heights = self._finite(x)
            for end in self._ends * (not self._whole):
                heights = heights + np.log(abs(x - end))
            best = int(heights.argmax())
            lower = np.flatnonzero(heights < heights[best] - 1)
            left = lower[lower < best].max(initial=0)
            right = lower[lower > best].min(initial=len(x) - 1)
            if zoom and (right - left > 16 or len(x) < 32):
                break
            x, best = self._possible(np.append(np.linspace(x[left], x[right], 65), x[best])), 0
        return float(x[best])
