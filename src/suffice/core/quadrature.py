"""Tails, quantiles and expectations of a distribution that is known only by its log density."""

import math
from collections.abc import Callable

import numpy as np
from numpy.polynomial import legendre

from suffice.core.search import locate
from suffice.core.types import Floats

LogDensity = Callable[[Floats], Floats]

#: Probabilities below this are taken as zero.
NEGLIGIBLE = 1e-300
_ORDER = 16
_NODES, _WEIGHTS = legendre.leggauss(_ORDER)
#: From heights at the nodes to a Legendre series, and from that to the powers of its integral.
_SERIES = legendre.legvander(_NODES, _ORDER - 1) * np.outer(_WEIGHTS, np.arange(_ORDER) + 0.5)
_POWERS = np.array(
    [
        np.pad(legendre.leg2poly(legendre.legint(unit, lbnd=-1)), (0, _ORDER - 1 - degree))
        for degree, unit in enumerate(np.eye(_ORDER))
    ]
)
#: A panel halved this often holds a kink or a jump, where only its absolute error can be helped.
_SMOOTH_DEPTH, _MOST_DEPTH = 10, 45


class Masses:
    """A distribution as weighted points in increasing order, against which functions are summed."""

    def __init__(self, nodes: Floats, masses: Floats) -> None:
        #: What the density integrates to. All else is divided by it.
        self.total = float(masses.sum())
        self.nodes, self.masses = nodes[masses > 0], masses[masses > 0] / self.total

    def expectation(self, terms: Floats) -> float:
        """The sum of a term per node; infinite if they do not die away in the farthest tails."""
        size, limit = abs(terms).sum(), 0.0
        for order in slice(None), slice(None, None, -1):
            tail = self.masses[order].cumsum()
            far = terms[order][tail < min(tail[0] ** 0.8, 1e-12)].sum()
            if not abs(far) <= 1e-3 * size or math.isinf(far):
                limit += math.inf * np.sign(far)
        return float(limit or terms.sum())

    def moments(self) -> tuple[float, float, float]:
        """The mean, variance and skewness."""
        low, centre, high = self.nodes.take(
            self.masses.cumsum().searchsorted([0.1, 0.5, 0.9]), mode="clip"
        )
        unit = high - low or 1.0
        z = (self.nodes - centre) / unit
        shift = self.expectation(self.masses * z)
        if not math.isfinite(shift):
            return shift, abs(shift), math.nan
        z -= shift
        # The mass comes first, so that a power of a far value cannot overflow.
        squares = self.masses * z * z
        var = np.float64(self.expectation(squares))
        return centre + unit * shift, var * unit * unit, self.expectation(squares * z) / var**1.5

    def _accumulate(self, pieces: Floats) -> None:
        """Each tail is summed from its own end, which keeps its small digits."""
        self._below = np.append(0.0, pieces.cumsum()) / self.total
        self._above = np.append(pieces[::-1].cumsum()[::-1], 0.0) / self.total

    def cdf(self, x: Floats) -> Floats:
        raise NotImplementedError

    def sf(self, x: Floats) -> Floats:
        raise NotImplementedError

    def quantile(self, p: Floats) -> Floats:
        raise NotImplementedError


class Integral(Masses):
    """A density as polynomials on panels, which are halved until each is accurate in itself."""

    def __init__(self, log_density: LogDensity, edges: Floats, tolerance: float = 1e-9) -> None:
        lows, highs, kept = edges[:-1], edges[1:], []
        budget = 4 * len(lows) + 8000
        for depth in range(_MOST_DEPTH + 1):
            half = (highs - lows)[:, None] / 2
            nodes = lows[:, None] + half * (1 + _NODES)
            heights = np.exp(log_density(nodes.ravel()).reshape(nodes.shape) + np.log(half))
            heights[~np.isfinite(heights)] = 0.0
            series = heights @ _SERIES
            rounding = 8 * np.spacing(abs(nodes[:, 0])) / half[:, 0] * np.ptp(heights, axis=1)
            floor = 1e3 * NEGLIGIBLE if depth < _SMOOTH_DEPTH else 1e-15
            rough = abs(series[:, -2:]).sum(axis=1) > tolerance * series[:, 0] + rounding + floor
            budget -= len(lows)
            rough &= budget > 0 and depth < _MOST_DEPTH
            kept.append((lows[~rough], nodes[~rough], heights[~rough], series[~rough]))
            if not rough.any():
                break
            middles = (lows + half[:, 0])[rough]
            lows, highs = np.append(lows[rough], middles), np.append(middles, highs[rough])
        lows, nodes, heights, series = map(np.concatenate, zip(*kept, strict=True))
        order = lows.argsort()
        super().__init__(nodes[order].ravel(), (heights[order] * _WEIGHTS).ravel())
        self.edges = np.append(lows[order], edges[-1])
        self._pieces = 2 * series[order, 0] / self.total
        self._powers = (series[order] @ _POWERS).T / self.total
        self._accumulate(2 * series[order, 0])

    def _partial(self, panel: np.ndarray, t: Floats) -> tuple[Floats, Floats]:
        """The mass in each panel up to t, which runs from −1 to 1, and its derivative."""
        mass, slope = np.zeros(len(t)), np.zeros(len(t))
        for coefficients in self._powers[::-1]:
            slope = slope * t + mass
            mass = mass * t + coefficients.take(panel)
        return np.clip(mass, 0.0, self._pieces[panel]), slope

    def _located(self, x: Floats) -> tuple[np.ndarray, Floats]:
        panel = locate(self.edges[1:-1], x, "right")
        low, high = self.edges[panel], self.edges[panel + 1]
        return panel, self._partial(panel, np.clip(2 * (x - low) / (high - low) - 1, -1, 1))[0]

    def cdf(self, x: Floats) -> Floats:
        panel, part = self._located(x)
        return np.minimum(self._below[panel] + part, 1.0)

    def sf(self, x: Floats) -> Floats:
        panel, part = self._located(x)
        return np.minimum(self._above[panel + 1] + (self._pieces[panel] - part), 1.0)

    def quantile(self, p: Floats) -> Floats:
        upper = p > 0.5
        panel = np.where(
            upper, (-self._above[1:-1]).searchsorted(p - 1), self._below[1:-1].searchsorted(p)
        )
        wanted = np.where(upper, self._above[panel] - (1 - p), p - self._below[panel])
        t = np.clip(2 * wanted / self._pieces[panel] - 1, -1, 1)
        moving = np.arange(len(p))
        for _ in range(40):
            mass, slope = self._partial(panel[moving], t[moving])
            step = np.clip(np.nan_to_num((wanted[moving] - mass) / abs(slope)), -0.5, 0.5)
            t[moving] = np.clip(t[moving] + step, -1, 1)
            if not len(moving := moving[abs(step) > 1e-8]):
                break
        return self.edges[panel] + np.diff(self.edges)[panel] * (t + 1) / 2


class Series(Masses):
    """A distribution on whole numbers, summed over the runs that begin at `edges`.

    The middle of a run stands for all of it, so a run must be one number long, or short beside the
    distance over which the mass changes.
    """

    def __init__(self, log_mass: LogDensity, edges: Floats) -> None:
        lengths = np.diff(edges)
        first, second = edges[:-1] + (lengths - 1) // 2, edges[:-1] + lengths // 2
        nodes = np.column_stack([first, second]).ravel()
        masses = np.exp(log_mass(nodes)) * (lengths / 2).repeat(2)
        masses[~np.isfinite(masses)] = 0.0
        super().__init__(nodes, masses)
        self.edges = edges
        self._accumulate(masses[::2] + masses[1::2])

    def cdf(self, x: Floats) -> Floats:
        return np.minimum(np.interp(x + 1, self.edges, self._below), 1.0)

    def sf(self, x: Floats) -> Floats:
        return np.minimum(np.interp(x + 1, self.edges, self._above), 1.0)

    def quantile(self, p: Floats) -> Floats:
        # A probability that is exactly a step of the cdf belongs to that step, rounding or not.
        p = p * (1 - 1e-13)
        run = self._below[1:-1].searchsorted(p)
        share = np.clip((p - self._below[run]) / np.diff(self._below)[run], 1e-300, 1.0)
        return self.edges[run] + np.ceil(share * np.diff(self.edges)[run]) - 1
