import math
from collections.abc import Iterator, Mapping
from typing import Any, Self

import numpy as np
from scipy.special import stdtr, stdtrit

from suffice.core.domains import LOCATION, POSITIVE_OR_INFINITE, SCALE
from suffice.core.model import parameter
from suffice.core.special import LOG_2PI, student_constant, student_slopes
from suffice.core.statistics import Sample, Score
from suffice.core.types import Floats
from suffice.families.location_scale import LocationScale
from suffice.families.scalar import ITERATIVE

#: From the order (loc, scale, df) of the derivatives to the order of the parameters.
_DF_FIRST = np.array([[0.0, 1.0, 0.0], [0.0, 0.0, 1.0], [1.0, 0.0, 0.0]])


class StudentT(LocationScale):
    """A bell curve with heavy tails. It becomes the normal as `df` goes to inf."""

    df: float = parameter(POSITIVE_OR_INFINITE)
    loc: float = parameter(LOCATION)
    scale: float = parameter(SCALE)

    _tail_cost = ITERATIVE

    def _terms(self, z: Floats) -> Iterator[Floats]:
        df, square = self.df, z * z
        if df == math.inf:
            yield from (-0.5 * (square + LOG_2PI), -z, np.full_like(z, -1.0))
            yield from [np.zeros_like(z)] * 3
            return
        ratio = square * (1 / df)
        log_base = np.log1p(ratio)
        yield student_constant(df, 1) - LOG_2PI / 2 - (df + 1) / 2 * log_base
        near = 1 / (1 + ratio)
        far = ratio * near
        pull = z * near
        yield pull * (-1 - 1 / df)
        yield near * (far - near) * (1 + 1 / df)
        yield from student_slopes(df, 1, log_base, far)
        yield pull * (near * (1 / df) - far)

    def _score(self, stats: Any) -> Score:
        return super()._score(stats).through(_DF_FIRST)

    def _cdf(self, x: Floats) -> Floats:
        return stdtr(self.df, self._standardize(x))

    def _sf(self, x: Floats) -> Floats:
        return stdtr(self.df, -self._standardize(x))

    def _quantile(self, p: Floats) -> Floats:
        result = self._restore(stdtrit(self.df, p))
        # SciPy's inverse fails far into the lower tail.
        if (far := p < 1e-100).any():
            result[far] = super()._quantile(p[far])
        return result

    def _sample(self, rng: np.random.Generator, n: int) -> Floats:
        normal = self.df == math.inf
        return self._restore(rng.standard_normal(n) if normal else rng.standard_t(self.df, n))

    def _moments(self) -> tuple[float, ...]:
        df = self.df
        var = self.scale * self.scale / (1 - 2 / df) if df > 2 else math.inf
        mean, var = (self.loc, var) if df > 1 else (math.nan, math.nan)
        return mean, var, 0.0 if df > 3 else math.nan, 6 / (df - 4) if df > 4 else math.inf

    def _to_scipy(self, stats: Any) -> Any:
        return stats.t(self.df, self.loc, self.scale)

    @property
    def _multimodal(self) -> bool:
        return self.df is None or self._clustered

    @property
    def _clustered(self) -> bool:
        return self.loc is None and (self.scale is not None or (self.df or 1) < 1)

    def _starts(self, stats: Sample) -> Iterator[Self]:
        start = self._from_quartiles(stats, df=5.0)
        yield self.fill(**start.params | {"scale": 1.35 * start.scale})
        if self._clustered:
            yield from self._on_each_cluster(self.fill(**start.params | {"df": 1.0}), stats)
        if self.df is None:
            # A very heavy tail can do better by fitting the densest cluster alone.
            ends = stats.quantiles(np.linspace(0, 1, 17))
            first = (ends[4:] - ends[:-4]).argmin()
            width = float(ends[first + 4] - ends[first]) or start.scale
            yield self.fill(df=0.7, loc=ends[first + 2], scale=width)
            yield self._from_moments(stats, df=100.0)

    def _escaped(self, step: Mapping[str, float]) -> str | None:
        return "df" if self.df > 1e3 and toward_infinity("df", step) else None


def toward_infinity(name: str, step: Mapping[str, float]) -> bool:
    """Whether the likelihood keeps rising as a parameter that is already large goes to infinity.

    It is then nearly quadratic in the reciprocal, and a Newton step of the logarithm exceeds ½
    exactly when that parabola peaks beyond zero.
    """
    settled = all(abs(size) < 1e-3 for other, size in step.items() if other != name)
    return settled and step.get(name, 0.0) > 0.5
