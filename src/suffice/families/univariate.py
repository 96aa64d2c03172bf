"""Distributions of one variable: the public functions, censoring, and the hooks for fitting.

A family supplies `_logpdf`, either `_cdf` and `_sf` or their logarithms, and `_moments`. Every
other hook has a general route here, and is replaced only where a formula beats it.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np

from suffice.core.differences import numerical_score
from suffice.core.dot import dot
from suffice.core.errors import DataError
from suffice.core.information import Covariance, inverse_information
from suffice.core.search import first_true
from suffice.core.special import log1mexp
from suffice.core.statistics import Sample, Score
from suffice.core.types import Data, Floats
from suffice.data.arrays import as_floats
from suffice.data.censored import Censored
from suffice.data.intake import check_support, read_column
from suffice.data.rows import Ranges, Rows
from suffice.data.support import REAL_LINE, Support
from suffice.families.distribution import Distribution

#: The value of each tail formula below and above a model's range.
OUTSIDE = {
    "_cdf": (0.0, 1.0),
    "_sf": (1.0, 0.0),
    "_logcdf": (-np.inf, 0.0),
    "_logsf": (0.0, -np.inf),
}


@dataclass(frozen=True)
class Threshold:
    """A parameter that Newton's method cannot find, because the likelihood is not smooth in it.

    It is searched for at a range of distances from `anchor`, toward `direction`.
    """

    name: str
    anchor: float
    direction: int
    #: Whether the likelihood is smooth in it away from the anchor.
    smooth: bool = False


class Univariate(Distribution):
    """A distribution of one variable."""

    #: The values that are possible under some choice of the parameters.
    support: ClassVar[Support] = REAL_LINE
    #: The type of the sufficient statistic.
    _statistic: ClassVar[Any] = Sample

    def logpdf(self, x: Data) -> Any:
        """The log density, or log mass; for `Censored` data, the log probability of each range."""
        if not isinstance(x, Censored):
            return self._elementwise(self._log_density, x)
        self._require_filled()
        rows = self._read(x)
        with np.errstate(all="ignore"):
            return np.where(np.isnan(rows.values), np.nan, self._log_likelihoods(rows))

    def pdf(self, x: Data) -> Any:
        """The density, or for a discrete family the probability mass."""
        with np.errstate(all="ignore"):
            return np.exp(self.logpdf(x))

    def cdf(self, x: Data) -> Any:
        """P(X ≤ x)."""
        return self._elementwise(lambda x: self._tail("_cdf", x), x)

    def sf(self, x: Data) -> Any:
        """P(X > x), accurate far into the upper tail."""
        return self._elementwise(lambda x: self._tail("_sf", x), x)

    def quantile(self, p: Data) -> Any:
        """The smallest x with P(X ≤ x) ≥ p."""
        return self._elementwise(self._checked_quantile, p)

    @property
    def mean(self) -> float:
        """The mean; inf or NaN where it does not exist."""
        return self._moment(0)

    @property
    def var(self) -> float:
        """The variance; inf or NaN where it does not exist."""
        return self._moment(1)

    @property
    def sd(self) -> float:
        return math.sqrt(self.var)

    @property
    def skewness(self) -> float:
        return self._moment(2)

    def to_scipy(self) -> Any:
        """The same distribution, frozen, from `scipy.stats`."""
        from scipy import stats

        self._require_filled()
        return self._to_scipy(stats)

    # Formulas. They are called only with values inside `_bounds`.

    def _logpdf(self, x: Floats) -> Floats:
        raise NotImplementedError

    def _cdf(self, x: Floats) -> Floats:
        return np.exp(self._logcdf(x))

    def _sf(self, x: Floats) -> Floats:
        return np.exp(self._logsf(x))

    def _logcdf(self, x: Floats) -> Floats:
        return self._log_tail(self._cdf(x), x, -1)

    def _logsf(self, x: Floats) -> Floats:
        return self._log_tail(self._sf(x), x + self._support.whole, 1)

    def _log_tail(self, tail: Floats, first: Floats, direction: int) -> Floats:
        """The log of a tail. Where that underflows, the density falls off nearly geometrically."""
        result = np.log(tail)
        if (lost := tail < 1e-300).any():
            x, whole = first[lost], self._support.whole
            step = 1.0 if whole else 1e-8 * abs(x)
            height = self._log_density(x)
            fall = height - self._log_density(x + direction * step)
            estimate = height - np.log(-np.expm1(-fall) if whole else fall / step)
            result[lost] = np.where(estimate < 0, estimate, result[lost])
        return result

    def _quantile(self, p: Floats) -> Floats:
        return self._invert(p, *self._bounds)

    def _upper_quantile(self, q: Floats) -> Floats:
        """The quantile at 1 − q; replaced where a decreasing transform needs it for tiny q."""
        return self._quantile(1 - q)

    def _sample(self, rng: np.random.Generator, n: int) -> Any:
        return self._quantile(np.maximum(rng.random(n), 2.0**-54))

    def _moments(self) -> tuple[float, ...]:
        """The mean, the variance, the skewness and, where a fit needs it, the excess kurtosis."""
        raise NotImplementedError

    def _to_scipy(self, stats: Any) -> Any:
        raise NotImplementedError

    @property
    def _support(self) -> Support:
        """`support`, narrowed by the parameters that are given."""
        return self.support

    @property
    def _bounds(self) -> tuple[float, float]:
        """The ends of the range that a filled model can produce."""
        return self._support.low, self._support.high

    # Hooks for fitting.

    @property
    def _multipass(self) -> bool:
        """Whether a fit reads large data again at each step, rather than summarise them once."""
        return self._statistic is Sample

    def _summarize(self, x: Floats, weights: Floats) -> Any:
        return self._statistic.of(x, weights)

    def _score(self, stats: Any) -> Score:
        """The log-likelihood of the summarised values, with its derivatives."""
        return self._differentiate(
            lambda model: dot(model._log_density(stats.values), stats.weights),
            list(self._domains),
            stats.n,
        )

    def _starts(self, stats: Any) -> Iterable[Self]:
        """Filled models to search from, the most promising first."""
        estimate = self._estimate(stats)
        return [] if estimate is None else [estimate]

    @property
    def _multimodal(self) -> bool:
        """Whether every start must be tried, even after one has found a maximum."""
        return False

    def _information(self) -> Floats:
        """Roughly the information per row, where it can be far from the identity."""
        return np.eye(len(self._domains))

    def _thresholds(self, rows: Rows) -> list[Threshold]:
        """The parameters to search for when some of `rows` are censored."""
        return []

    def _match(self, rows: Rows) -> Self | None:
        """The method-of-moments model, where it is not a root of the usual moment equations."""
        return None

    # The general routes.

    @property
    def _discrete(self) -> bool:
        return self._support.whole

    def _assess(self, stats: Any, blanks: Sequence[str]) -> tuple[float, Covariance]:
        score = self._score(stats)
        return score.value, partial(self._covariance, score, blanks)

    def _covariance(self, score: Score, blanks: Sequence[str]) -> Floats:
        return inverse_information(self, score, blanks, self._without_error(blanks))

    def _read(self, data: Data, weights: Data = None) -> Rows:
        return read_column(data, weights, self._support.whole)

    def _check_rows(self, rows: Rows) -> None:
        check_support(rows, self._support, self.name)

    def _elementwise(self, function: Callable[[Floats], Floats], x: Data) -> Any:
        self._require_filled()
        values = as_floats(x)
        flat = values.reshape(-1)
        with np.errstate(all="ignore"):
            result = function(flat)
        if np.isnan(flat.min(initial=0.0)):
            result[np.isnan(flat)] = np.nan
        return result.reshape(values.shape)[()]

    def _moment(self, index: int) -> float:
        self._require_filled()
        with np.errstate(all="ignore"):
            return float(self._moments()[index])

    def _log_density(self, x: Floats) -> Floats:
        """`_logpdf` for any x."""
        raise NotImplementedError

    def _tail(self, formula: str, x: Floats) -> Floats:
        """One of the formulas in `OUTSIDE`, for any x."""
        raise NotImplementedError

    def _checked_quantile(self, p: Floats) -> Floats:
        low, high = self._bounds
        if p.min(initial=0.5) > 0 and p.max(initial=0.5) < 1:
            return self._quantile(p)
        if (outside := (p < 0) | (p > 1)).any():
            raise DataError(f"A probability lies from 0 to 1, but {p[outside][0]:g} was given.")
        inside = (p > 0) & (p < 1)
        result = np.where(p == 0, float(low), float(high))
        result[inside] = self._quantile(p[inside])
        return result

    def _invert(self, p: Floats, low: float, high: float) -> Floats:
        """Quantiles by bisection, each on the tail that holds its digits."""
        whole = self._support.whole
        # A probability that is exactly a step of the cdf belongs to that step, rounding or not.
        slack = 1e-13 if whole else 0.0
        upper = p > 0.5
        below, above = p[~upper] * (1 - slack), 1 - p[upper] + slack * (1 - p[upper] + 1e-3)
        result = np.empty_like(p)
        result[~upper] = first_true(
            lambda x: self._tail("_cdf", x) >= below, len(below), low, high, whole=whole
        )
        result[upper] = first_true(
            lambda x: self._tail("_sf", x) <= above, len(above), low, high, whole=whole
        )
        return result

    def _log_likelihoods(self, block: Rows) -> Floats:
        if block.upper is None and not block.gaps:
            return self._log_density(block.values)
        result = np.zeros(len(block))
        result[block.exact] = self._log_density(block.values[block.exact])
        if block.ranges is not None:
            result[block.ranges.rows] = self._log_ranges(block.ranges)
        return result

    def _log_below(self, x: Floats) -> Floats:
        """log P(X ≤ x)."""
        return self._tail("_logcdf", x)

    def _log_from(self, x: Floats) -> Floats:
        """log P(X ≥ x)."""
        return self._tail("_logsf", x - self._support.whole)

    def _log_ranges(self, ranges: Ranges) -> Floats:
        left, right = ranges.n_left, ranges.n_left + ranges.n_right
        result = np.empty(len(ranges.rows))
        if left:
            result[:left] = self._log_below(ranges.upper[:left])
        if ranges.n_right:
            result[left:right] = self._log_from(ranges.lower[left:right])
        if right < len(result):
            result[right:] = self._log_between(ranges.lower[right:], ranges.upper[right:])
        return result

    def _log_between(self, lower: Floats, upper: Floats) -> Floats:
        unit = self._support.whole
        larger, smaller = self._log_below(upper), self._log_below(lower - unit)
        # Above the median, the upper tails hold the digits that the difference needs.
        if (high := smaller > -math.log(2)).any():
            larger[high] = self._log_from(lower[high])
            smaller[high] = self._log_from(upper[high] + unit)
        ratio = np.fmin(smaller - larger, 0.0)
        result = larger + log1mexp(ratio)
        if not unit and (narrow := (ratio > -1e-3) & (larger > -np.inf)).any():
            # Two Gauss-Legendre points are exact to rounding here, where the difference is not.
            width = upper[narrow] - lower[narrow]
            first, second = (
                self._log_density(lower[narrow] + share * width)
                for share in (0.5 - 12**-0.5, 0.5 + 12**-0.5)
            )
            result[narrow] = np.logaddexp(first, second) + np.log(width / 2)
        return result

    def _block_score(self, block: Rows, weights: Floats, names: Sequence[str]) -> Score:
        """The score of exact and censored rows together, by the parameters `names` at least."""
        x, exact_weights = block.values[block.exact], weights[block.exact]
        size = len(self._domains)
        if exact_weights.any():
            score = self._score(self._summarize(x, exact_weights))
        else:
            score = Score(0.0, 0.0, np.zeros(size), np.zeros((size, size)))
        if block.ranges is None:
            return score
        return score + self._ranges_score(block.ranges, weights, names)

    def _ranges_score(self, ranges: Ranges, weights: Floats, names: Sequence[str]) -> Score:
        weights = weights[ranges.rows]
        counted = slice(None) if weights.all() else weights > 0
        return self._differentiate(
            lambda model: dot(model._log_ranges(ranges)[counted], weights[counted]),
            names,
            weights.sum(),
        )

    def _differentiate(
        self, loglik: Callable[[Self], Any], names: Sequence[str], n: float
    ) -> Score:
        return numerical_score(loglik, self, names, float(n), self._information())


class Continuous(Univariate):
    """A distribution with a density."""

    @property
    def _edge_power(self) -> float:
        """p, where the density goes as the p-th power of the distance from its lower end."""
        return math.inf

    def _log_density(self, x: Floats) -> Floats:
        low, high = self._bounds
        result = self._logpdf(x)
        if x.min(initial=np.inf) > low and x.max(initial=-np.inf) < high:
            return result
        result[(x < low) | (x > high) | np.isinf(x)] = -np.inf
        if (undefined := np.isnan(result)).any():
            result[undefined] = -np.inf
            if self._edge_power < 0:
                result[x == low] = np.inf
            elif self._edge_power == 0:
                result[x == low] = self._logpdf(self._quantile(np.array([1e-20])))
        return result

    def _tail(self, formula: str, x: Floats) -> Floats:
        low, high = self._bounds
        result = getattr(self, formula)(x)
        result[x <= low], result[x >= high] = OUTSIDE[formula]
        return result
