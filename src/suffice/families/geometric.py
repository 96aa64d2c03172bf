from typing import Any, Self

import numpy as np
from scipy.special import xlog1py

from suffice.core.domains import POSITIVE_PROBABILITY
from suffice.core.model import parameter
from suffice.core.statistics import Score, Tally
from suffice.core.types import Floats
from suffice.data.support import Support
from suffice.families.discrete import Discrete
from suffice.families.quantiles import SLACK
from suffice.families.univariate import cdf_from_logsf


class Geometric(Discrete):
    """The number of trials up to and including the first success: 1, 2, 3 and so on."""

    p: float = parameter(POSITIVE_PROBABILITY)
    support = Support(
        "whole numbers from 1 up",
        1.0,
        closed=True,
        whole=True,
        advice="To count failures from 0, use Shifted(Geometric(), loc=-1)",
    )

    def _logpdf(self, x: Floats) -> Floats:
        return np.log(self.p) + self._logsf(x - 1)

    def _logsf(self, x: Floats) -> Floats:
        return xlog1py(x, -self.p)

    _cdf = cdf_from_logsf

    def _quantile(self, p: Floats) -> Floats:
        # A step of the cdf may have been rounded up, by half a unit in its last place.
        logs = np.log1p(-p) + 2.0**-54 * p / (1 - p)
        return np.maximum(np.ceil(logs * ((1 - SLACK) / np.log1p(-self.p))), 1.0)

    def _sample(self, rng: np.random.Generator, n: int) -> Any:
        return rng.geometric(self.p, n)

    def _moments(self) -> tuple[float, ...]:
        p = self.p
        return 1 / p, (1 - p) / p / p, (2 - p) / np.sqrt(1 - p)

    def _to_scipy(self, stats: Any) -> Any:
        return stats.geom(self.p)

    def _estimate(self, stats: Tally) -> Self:
        return self.fill(p=min(1 / stats.mean, 1.0))

    def _score(self, stats: Tally) -> Score:
        expected = self.p * stats.mean
        return self._score_of(stats, [1 - expected], [[-expected * (1 - self.p)]])
