"""Distributions of one variable: the public functions, censoring, and the hooks for fitting.

A family supplies `_logpdf`, either `_cdf` and `_sf` or their logarithms, and `_moments`. Every
other hook has a general route here, and is replaced only where a formula beats it.
"""

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np

from suffice.banks.bank import Bank, Context
from suffice.banks.leaf import NewtonBank
from suffice.core.differences import numerical_score
from suffice.core.dot import dot
from suffice.core.errors import DataError
from suffice.core.information import Covariance, inverse_information
from suffice.core.special import log1mexp
from suffice.core.statistics import Moments, Sample, Score
from suffice.core.types import Data, Floats
from suffice.data.censored import Censored
from suffice.data.drawing import open_uniforms
from suffice.data.intake import check_support, read_column
from suffice.data.rows import Ranges, Rows
from suffice.data.support import REAL_LINE, Support
from suffice.families.scalar import Scalar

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
    #: The value in the data from which the anchor is measured.
    origin: float = 0.0
    #: From the statistic at a value of it to the best log-likelihood, if a formula gives that.
    height: Callable[[Any], float] | None = None


def cdf_from_logsf(model: Any, x: Floats) -> Floats:
    """As the `_cdf` of a family whose formula is `_logsf`."""
    return -np.expm1(model._logsf(x))


class Univariate(Scalar):
    """A distribution of one variable."""

    #: The values that are possible under some choice of the parameters.
    support: ClassVar[Support] = REAL_LINE
    #: The type of the sufficient statistic.
    _statistic: ClassVar[Any] = Sample
    #: From that statistic to the log-likelihood with every parameter estimated, by a formula.
    _greatest_loglik: ClassVar[Any] = None

    def logpdf(self, x: Data) -> Any:
        """The log density, or log mass; for `Censored` data, the log probability of each range."""
        if isinstance(x, Censored):
            return super().logpdf(x)
        return self._elementwise(self._log_density, x)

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

    def _upper_quantile(self, q: Floats) -> Floats:
        """The quantile at 1 − q; replaced where a decreasing transform needs it for tiny q."""
        return self._quantile(1 - q)

    def _sample(self, rng: np.random.Generator, n: int) -> Any:
        return self._quantile(open_uniforms(rng, n))

    @property
    def _support(self) -> Support:
        """`support`, narrowed by the parameters that are given."""
        return self.support

    @property
    def _bounds(self) -> tuple[float, float]:
        return self._support.low, self._support.high

    # Hooks for fitting.

    @property
    def _multipass(self) -> bool:
        """Whether a fit reads large data again at each step, rather than summarise them once."""
        return self._statistic is Sample

    @property
    def _one_pass(self) -> bool:
        return self._statistic is not Sample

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

    def _with_moments(self, sample: Moments) -> Self | None:
        """The model with this mean and variance, where a formula gives it for these blanks."""
        return None

    # The general routes.

    @property
    def _discrete(self) -> bool:
        return self._support.whole

    @property
    def _bank_kind(self) -> Hashable:
        return "discrete" if self._discrete else "continuous"

    def _bank(self, templates: Sequence[Any], context: Context) -> Bank | None:
        from suffice.banks.tables import CountBank

        leaves = [NewtonBank(template, context) for template in templates]
        if self._discrete:
            return CountBank(leaves, context)
        return leaves[0] if len(leaves) == 1 else None

    def _expect(self, block: Rows, weights: Floats) -> Any:
        x, weights = block.values[block.exact], weights[block.exact]
        # Another component may have made values that are impossible here; they have no weight.
        counted = slice(None) if weights.all() else weights > 0
        return self._summarize(x[counted], weights[counted])

    def _start_from(self, rows: Rows) -> Self:
        return next(iter(self._starts(self._starting_statistic(rows))))

    def _starting_statistic(self, rows: Rows) -> Any:
        """A summary of the possible values, in which a typical one stands in for each range."""
        support, points = self._support, rows.values
        if rows.upper is not None:
            # A range that reaches an end of the support says no more than an open one.
            ranged = rows.values < rows.upper
            lower = np.where(ranged & (rows.values <= support.low), -np.inf, rows.values)
            upper = np.where(ranged & (rows.upper >= support.high), np.inf, rows.upper)
            points = Rows(lower, None, upper).points
            points = np.ceil(points) if support.whole else points
        inside = support.contains(points)
        if not inside.any():
            raise DataError(f"No value is possible under {self!r}, or says anything about it.")
        return Rows(points[inside], rows.weights[inside]).summarize(self._summarize)

    @property
    def _position(self) -> tuple[float, ...]:
        centre = self.mean if math.isfinite(self.mean) else self.quantile(0.5)
        return centre, *super()._position

    def _assess(self, stats: Any, blanks: Sequence[str]) -> tuple[float, Covariance]:
        score = self._score(stats)
        return score.value, partial(self._covariance, score, blanks)

    def _covariance(self, score: Score, blanks: Sequence[str]) -> Floats:
        return inverse_information(self, score, blanks, self._without_error(blanks))

    def _read(self, data: Data, weights: Data = None) -> Rows:
        return read_column(data, weights, self._support.whole)

    def _check_rows(self, rows: Rows) -> None:
        check_support(rows, self._support, self.name)

    def _log_density(self, x: Floats) -> Floats:
        """`_logpdf` for any x."""
        raise NotImplementedError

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
