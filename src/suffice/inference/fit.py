"""`sf.fit`: check the request, choose the route, and present the answer."""

import warnings
from numbers import Integral, Real
from typing import Any

import numpy as np

from suffice.core.errors import ConvergenceWarning, DataError, FitWarning, ModelError
from suffice.core.statistics import Sample
from suffice.core.types import Data
from suffice.data.rows import Rows
from suffice.families.distribution import Distribution, Summary
from suffice.inference.likelihood import (
    check_spread,
    from_statistic,
    maximize_likelihood,
    no_estimate,
)
from suffice.inference.moments import match_moments
from suffice.inference.result import METHOD_NAMES, Estimate, Fit, Options


def fit(
    model: Distribution,
    data: Data,
    method: str = "ml",
    weights: Data = None,
    start: Distribution | None = None,
    *,
    max_iter: int | None = None,
    tol: float | None = None,
) -> Fit:
    """Fill the blanks of `model` from `data`.

    Parameters
    ----------
    model : Model
        Parameters that it is given are held fixed.
    data : array-like, column, `Censored` or the result of `model.summarize`
        NaN and null are missing values, which are skipped and counted.
    method : {"ml", "unbiased", "moments"}
        Maximum likelihood; the same with a normal's variance corrected; or the method of moments.
    weights : array-like of shape (n,), optional
        How many times each row counts.
    start : Model, optional
        A filled model to search from.
    max_iter : int, optional
        The most steps to take. Reaching it gives a warning and `converged=False`.
    tol : float, optional
        Stop when less than this log-likelihood per row is left to gain; 0 runs all `max_iter`.

    Examples
    --------
    >>> import suffice as sf
    >>> sf.fit(sf.Normal(sd=1), [1.0, 2.0, 6.0]).params
    {'mean': 3.0, 'sd': 1.0}
    """
    result = fit_quietly(model, data, method, weights, Options(start, max_iter, tol))
    for caution in result._cautions:
        category = FitWarning if result.converged else ConvergenceWarning
        warnings.warn(f"{result.model.name}: {caution}", category, stacklevel=2)
    return result


def fit_quietly(model: Any, data: Data, method: str, weights: Data, options: Options) -> Fit:
    """`fit`, for callers that report its cautions themselves."""
    check_request(model, method, options)
    rows: Rows | None
    if isinstance(data, Summary):
        template, rows, n_missing = model, _summarized_rows(model, data, weights), data.n_missing
        n, extent = data.n, data.extent
    else:
        template, rows, n_missing = model._prepare(data, weights)
        n, extent = rows.n, rows.extent
    if n == 0:
        cause = f"all {n_missing} are missing" if n_missing else "none is given, or has any weight"
        raise DataError(f"There are no values to fit: {cause}.")
    check_spread(template, rows, extent, n)
    if options.start is not None:
        options = Options(_checked_start(template, options.start), options.max_iter, options.tol)
    with np.errstate(all="ignore"):
        try:
            estimate = _estimate(template, rows, data, method, options)
        except ModelError as error:
            raise no_estimate(template, error) from None
        if method == "unbiased":
            estimate = _without_bias(template, estimate, rows, data, n)
    return Fit(template, estimate, method, n, n_missing)


def check_request(model: Any, method: str, options: Options) -> None:
    if not isinstance(model, Distribution):
        hint = f"{model.__name__}(), with the brackets" if isinstance(model, type) else "sf.Gamma()"
        raise ModelError(f"The model must be one such as {hint}, not {model!r:.60}.")
    if method not in METHOD_NAMES:
        raise ModelError(f"The method must be one of {list(METHOD_NAMES)}, not {method!r}.")
    if not (
        options.max_iter is None
        or (isinstance(options.max_iter, Integral) and options.max_iter >= 0)
    ):
        raise ModelError(f"max_iter must be a whole number, 0 or more, not {options.max_iter!r}.")
    if not (options.tol is None or (isinstance(options.tol, Real) and options.tol >= 0)):
        raise ModelError(f"tol must be a number, 0 or more, not {options.tol!r}.")


def _summarized_rows(model: Any, summary: Summary, weights: Data) -> Rows | None:
    """The rows behind a summary, if it has kept them."""
    if summary.family != model._summary_kind:
        raise DataError(f"This summary is for {summary.family}, not {model._summary_kind}.")
    if weights is not None:
        raise DataError("A summary already holds its weights; give them to summarize.")
    if summary.n:
        model._check_rows(Rows(np.array(summary.extent)))
    stats = summary.statistic
    return Rows(stats.values, stats.weights) if isinstance(stats, Sample) else None


def _checked_start(template: Any, start: Any) -> Any:
    if not isinstance(start, Distribution) or start.name != template.name:
        raise ModelError(f"The start must be a filled {template.name}, not {start!r:.60}.")
    start._require_filled()
    if edge := start._on_boundary(template.blanks):
        raise ModelError(f"A search cannot leave a limit; start {edge[0]} away from it.")
    return template.fill(**start.params)


def _estimate(
    template: Any, rows: Rows | None, data: Data, method: str, options: Options
) -> Estimate:
    if method == "moments":
        if rows is None:
            raise DataError("The method of moments needs the values, not this family's summary.")
        return match_moments(template, rows)
    if rows is None:
        return from_statistic(template, data.statistic, options)
    return maximize_likelihood(template, rows, options)


def _without_bias(
    template: Any, estimate: Estimate, rows: Rows | None, data: Data, n: float
) -> Estimate:
    model = template._unbiased(estimate.model, n)
    if rows is not None and rows.upper is not None:
        raise DataError("No formula removes the bias from censored data; use maximum likelihood.")
    stats = data.statistic if rows is None else rows.summarize(model._summarize)
    return Estimate(model, *model._assess(stats, template.blanks))
