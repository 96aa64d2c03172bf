"""A marginal posterior that has no formula."""

from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from suffice.core.domains import VECTOR
from suffice.core.model import setting
from suffice.core.types import Floats
from suffice.families.continuous import Continuous
from suffice.inference.bayes.beliefs import certain


class Tabulated(Continuous):
    """A density given by its logarithm and its cdf at rising `points`, and straight between them.

    `moments` are its mean, variance and skewness, which a table's ends could cut short.
    """

    points: Any = setting()
    logs: Any = setting()
    levels: Any = setting()
    moments: Any = setting()

    def _check(self) -> None:
        for name in "points", "logs", "levels":
            vars(self)[name] = VECTOR.accept(name, vars(self)[name])
        vars(self)["moments"] = tuple(map(float, self.moments))

    def __repr__(self) -> str:
        return f"Tabulated(mean {self.mean:.7g}, sd {self.sd:.7g})"

    @property
    def _bounds(self) -> tuple[float, float]:
        return self.points[0], self.points[-1]

    def _logpdf(self, x: Floats) -> Floats:
        return np.interp(x, self.points, self.logs)

    def _cdf(self, x: Floats) -> Floats:
        return np.interp(x, self.points, self.levels)

    def _sf(self, x: Floats) -> Floats:
        return 1 - self._cdf(x)

    def _quantile(self, p: Floats) -> Floats:
        return np.interp(p, self.levels, self.points)

    def _moments(self) -> tuple[float, ...]:
        return self.moments


def weighted_moments(x: Floats, shares: Floats) -> tuple[float, float, float]:
    origin = x[shares.argmax()]
    mean = origin + shares @ (x - origin)
    var = shares @ (x - mean) ** 2
    return mean, var, shares @ (x - mean) ** 3 / var**1.5


def from_draws(draws: Floats) -> Any:
    """A smooth density whose quantiles are the draws'."""
    from scipy.ndimage import gaussian_filter1d

    if np.ptp(draws) <= 1e-14 * abs(draws[0]):
        return certain(draws[0])
    # Against normal scores, a quantile function is nearly straight, so smoothing hardly bends it.
    scores = np.linspace(-1, 1, 401) * -ndtri(0.5 / len(draws))
    padded = np.pad(np.quantile(draws, ndtr(scores)), 40, "reflect", reflect_type="odd")
    points = gaussian_filter1d(padded, 8)[40:-40]
    slopes = np.maximum(np.gradient(points, scores), 1e-9 * np.ptp(points))
    levels = (ndtr(scores) - ndtr(scores[0])) / (1 - 2 * ndtr(scores[0]))
    logs = -(scores**2) / 2 - np.log(slopes * np.sqrt(2 * np.pi))
    return Tabulated(
        points, logs, levels, weighted_moments(draws, np.full(len(draws), 1 / len(draws)))
    )
