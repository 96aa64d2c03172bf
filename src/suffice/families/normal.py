import math
from collections.abc import Hashable, Iterator, Sequence
from typing import Any, Self

import numpy as np
from scipy.special import log_ndtr, ndtr, ndtri

from suffice.banks.bank import Bank, Context
from suffice.core.domains import LOCATION, SCALE
from suffice.core.errors import FitError
from suffice.core.model import parameter
from suffice.core.special import LOG_2PI
from suffice.core.statistics import Moments, Score
from suffice.core.types import Floats
from suffice.families.location_scale import LocationScale


class Normal(LocationScale):
    """The bell curve: the sum of many small, independent effects."""

    mean: float = parameter(LOCATION)
    sd: float = parameter(SCALE)
    _statistic = Moments
    _moments_are_likeliest = True

    @property
    def _location_name(self) -> str:
        return "mean"

    @property
    def _spread(self) -> float:
        return self.sd

    def _terms(self, z: Floats) -> Iterator[Floats]:
        yield -0.5 * (z * z + LOG_2PI)
        yield -z
        yield np.full_like(z, -1.0)

    def _cdf(self, x: Floats) -> Floats:
        return ndtr(self._standardize(x))

    def _sf(self, x: Floats) -> Floats:
        return ndtr(-self._standardize(x))

    def _logcdf(self, x: Floats) -> Floats:
        return log_ndtr(self._standardize(x))

    def _logsf(self, x: Floats) -> Floats:
        return log_ndtr(-self._standardize(x))

    def _quantile(self, p: Floats) -> Floats:
        return self._restore(ndtri(p))

    def _sample(self, rng: np.random.Generator, n: int) -> Floats:
        return rng.standard_normal(n) * self.sd + self.mean

    def _moments(self) -> tuple[float, ...]:
        return self.mean, self.sd * self.sd, 0.0

    def _to_scipy(self, stats: Any) -> Any:
        return stats.norm(self.mean, self.sd)

    def _estimate(self, stats: Moments) -> Self:
        mean = stats.mean if self.mean is None else self.mean
        return self.fill(mean=mean, sd=math.sqrt(stats.about(mean)))

    @property
    def _bank_kind(self) -> Hashable:
        return Normal

    def _bank(self, templates: Sequence[Any], context: Context) -> Bank:
        from suffice.banks.normal import NormalBank

        return NormalBank(templates, context, "diag")

    @property
    def _normal_parts(self) -> tuple[Any, Any]:
        mean = None if self.mean is None else np.array([self.mean])
        return mean, self.sd and np.array([[self.sd * self.sd]])

    def _from_normal_parts(self, mean: Floats, cov: Floats) -> Self:
        return self.fill(mean=mean[0], sd=math.sqrt(cov[0, 0]))

    def _unbiased(self, estimate: Self, n: float) -> Self:
        if self.blanks != ("mean", "sd"):
            return estimate
        return estimate._with(sd=estimate.sd * math.sqrt(bessel_correction(n)))

    def _score(self, stats: Moments) -> Score:
        z = stats.beyond(self.mean) / self.sd
        square = stats.var / self.sd / self.sd + z * z
        value = -(square + LOG_2PI) / 2 - math.log(self.sd)
        return Score.of(stats.n, value, [z, square - 1], [[-1.0, -2 * z], [-2 * z, -2 * square]])


def bessel_correction(n: float) -> float:
    """What a variance about an estimated mean must be multiplied by to lose its bias."""
    if n <= 1:
        raise FitError(
            f"An unbiased variance divides by the total weight less 1, but the total is {n:g}. "
            "Scale the weights so that they count rows."
        )
    return n / (n - 1)
