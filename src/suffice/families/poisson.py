from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy.special import gammainc, gammaincc

from suffice.banks.bank import Bank, Context
from suffice.core.domains import NON_NEGATIVE
from suffice.core.model import parameter
from suffice.core.special import log_poisson
from suffice.core.statistics import Score, Tally
from suffice.core.types import Floats
from suffice.families.discrete import Discrete


class Poisson(Discrete):
    """The number of events in an interval, when they arrive independently at a constant rate."""

    rate: float = parameter(NON_NEGATIVE)

    def _logpdf(self, x: Floats) -> Floats:
        return log_poisson_mass(x, self.rate)

    def _cdf(self, x: Floats) -> Floats:
        return gammaincc(x + 1, self.rate)

    def _sf(self, x: Floats) -> Floats:
        return gammainc(x + 1, self.rate)

    def _sample(self, rng: np.random.Generator, n: int) -> Any:
        return rng.poisson(self.rate, n)

    def _moments(self) -> tuple[float, ...]:
        return self.rate, self.rate, 1 / np.sqrt(self.rate)

    def _to_scipy(self, stats: Any) -> Any:
        return stats.poisson(self.rate)

    def _estimate(self, stats: Tally) -> Self:
        return self.fill(rate=stats.mean)

    def _score(self, stats: Tally) -> Score:
        return self._score_of(stats, [stats.mean - self.rate], [[-self.rate]])

    def _bank(self, templates: Sequence[Any], context: Context) -> Bank | None:
        from suffice.banks.poisson import PoissonBank
        from suffice.banks.tables import fixed_length

        if all(own == Poisson() for own in templates) and (length := fixed_length(context)):
            return PoissonBank(templates, context, length)
        return super()._bank(templates, context)

    def _information(self) -> Floats:
        return np.array([[self.rate]])


def log_poisson_mass(x: Floats, mean: Any) -> Floats:
    """`log_poisson` for counts, which may be 0."""
    return np.where(x == 0, -mean, log_poisson(x, mean))
