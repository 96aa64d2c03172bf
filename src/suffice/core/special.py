"""Gamma-function remainders, which stay accurate where the plain differences cancel."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import digamma, gammaln, zeta

LOG_2PI = math.log(2 * math.pi)
#: From here on, five terms of each asymptotic series are exact to rounding.
_SERIES_FROM = 25.0


def _piecewise(a: Any, direct: Callable[[Any], Any], series: Callable[[Any, Any], Any]) -> Any:
    if not isinstance(a, np.ndarray):
        return float(direct(a)) if a < _SERIES_FROM else series(1 / a, 1 / a / a)
    result = np.asarray(series(1 / a, 1 / a / a))
    small = a < _SERIES_FROM
    result[small] = direct(a[small])
    return result


def stirling_error(a: Any) -> Any:
    """log Γ(a) less Stirling's approximation to it."""
    return _piecewise(
        a,
        lambda a: gammaln(a) - (a - 0.5) * np.log(a) + a - LOG_2PI / 2,
        lambda r, s: r * (1 / 12 - s * (1 / 360 - s * (1 / 1260 - s * (1 / 1680 - s / 1188)))),
    )


def digamma_gap(a: Any) -> Any:
    """log a − ψ(a)."""
    return _piecewise(
        a,
        lambda a: np.log(a) - digamma(a),
        lambda r, s: r / 2 + s * (1 / 12 - s * (1 / 120 - s * (1 / 252 - s * (1 / 240 - s / 132)))),
    )


def trigamma_gap(a: Any) -> Any:
    """ψ′(a) − 1/a."""
    return _piecewise(
        a,
        lambda a: zeta(2.0, a) - 1 / a,
        lambda r, s: (
            s * (0.5 + r * (1 / 6 - s * (1 / 30 - s * (1 / 42 - s * (1 / 30 - s / 13.2)))))
        ),
    )


def log_rising(a: Any, count: Any) -> Any:
    """log Γ(a + count) − log Γ(a)."""
    remainder = stirling_error(a + count) - stirling_error(a)
    return (a - 0.5) * np.log1p(count / a) + count * (np.log(a + count) - 1) + remainder


def log_gap(ratio: Any) -> Any:
    """ratio − 1 − log ratio: how far the logarithm falls below its tangent at 1."""
    gap = ratio - 1.0
    gap -= np.log(ratio)
    return gap


def log_poisson(k: Any, mean: Any) -> Any:
    """log(meanᵏ·exp(−mean) / Γ(k + 1)) for real k > 0, with no large terms that cancel.

    The gamma, beta, binomial and negative binomial densities are products of such terms.
    """
    return -k * log_gap(mean / k) - ((np.log(k) + LOG_2PI) / 2 + stirling_error(k))


def student_constant(df: float, dimensions: Any) -> Any:
    """A t's log density at its centre less a normal's, with nothing that cancels as df grows."""
    half, more = df / 2, dimensions / 2
    remainder = stirling_error(half + more) - stirling_error(half)
    return (half + more - 0.5) * np.log1p(more / half) - more + remainder


def student_slopes(df: float, dimensions: Any, log_base: Any, far: Any) -> tuple[Any, Any]:
    """The first two derivatives of a t's log density by log df.

    With r the squared distance over df, `log_base` is log(1 + r) and `far` is r / (1 + r).
    """
    half, more = df / 2, dimensions / 2
    both = half + more
    slope = half * (np.log1p(more / half) - digamma_gap(both) + digamma_gap(half)) - more
    bend = half * half * (trigamma_gap(both) - trigamma_gap(half)) + more * more / both
    first = slope + both * far - half * log_base
    return first, first + bend + far * (both * far - dimensions)


def log1mexp(x: Any) -> Any:
    """log(1 − exp(x)) for x ≤ 0."""
    return np.where(x < -math.log(2), np.log1p(-np.exp(x)), np.log(-np.expm1(x)))
