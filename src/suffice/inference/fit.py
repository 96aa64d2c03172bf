"""`sf.fit`: check the request, choose the route, and present the answer."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from typing import Any

import numpy as np

from suffice.core.errors import ConvergenceWarning, DataError, FitWarning, ModelError
from suffice.core.statistics import Sample
from suffice.core.types import Data, Floats, Seed
from suffice.data.intake import counted
from suffice.data.rows import Rows
from suffice.data.sequence_rows import SequenceRows
from suffice.data.tables import name_of
from suffice.families.distribution import Distribution, Summary
from suffice.families.free_form import FreeForm
from suffice.families.normal import Normal
from suffice.families.univariate import Univariate
from suffice.inference.chains import fit_chain
from suffice.inference.checkpoint import Checkpoint
from suffice.inference.em_fit import fit_by_em
from suffice.inference.existence import check_spread, no_estimate
from suffice.inference.free_form import as_fit, fit_free_form
from suffice.inference.likelihood import from_statistic, maximize_likelihood
from suffice.inference.moments import match_moments
from suffice.inference.request import check_request, checked_start
from suffice.inference.result import Estimate, Fit, Options
from suffice.inference.sources import read_source
from suffice.models.independent import Independent
from suffice.models.markov import MarkovChain


def fit(
    model: Distribution,
    data: Data,
    method: str = "ml",
    weights: Data = None,
    start: Distribution | None = None,
    prior: Any = None,
    *,
    labels: Data = None,
    max_iter: int | None = None,
    tol: float | None = None,
    restarts: int | None = None,
    seed: Seed = 0,
    checkpoint: str | PathLike[str] | None = None,
) -> Fit:
    """Fill the blanks of `model` from `data`.

    Parameters
    ----------
    model : Model
        Parameters that it is given are held fixed.
    data : array-like, column, table, `Censored`, a stream, or the result of `model.summarize`
        NaN and null are missing values, which are integrated out and counted.
    method : {"ml", "em", "gem", "unbiased", "moments"}
        Maximum likelihood by the fastest route; by plain EM steps; by EM steps that only improve;
        the same with a normal's variance corrected; or the method of moments.
    weights : array-like of shape (n,), optional
        How many times each row counts; for a model of sequences, each sequence.
    start : Model, optional
        A filled model to search from, in place of the usual starts.
    prior : dict or model, optional
        As for `posterior`, whose mode is then the estimate. A blank that is left out is flat.
    labels : array-like of shape (n,), optional
        Each row's component or state where it is known; −1 or missing elsewhere.
    max_iter : int, optional
        The most steps to take. Reaching it gives a warning and `converged=False`.
    tol : float, optional
        Stop when less than this log-likelihood per row is left to gain; 0 runs all `max_iter`.
    restarts : int, optional
        How many starts EM tries.
    seed : int or numpy.random.Generator
        Fixes the chance in those starts.
    checkpoint : path, optional
        Where EM saves its model as it goes. If the file is there, the fit resumes from it; once
        the fit has converged, it is removed.

    Examples
    --------
    >>> import suffice as sf
    >>> sf.fit(sf.Normal(sd=1), [1.0, 2.0, 6.0]).params
    {'mean': 3.0, 'sd': 1.0}
    """
    options = Options(
        start, max_iter, tol, restarts, seed, labels, prior, checkpoint and Checkpoint(checkpoint)
    )
    result = fit_quietly(model, data, method, weights, options)
    for caution in result._cautions:
        category = FitWarning if result.converged else ConvergenceWarning
        warnings.warn(f"{result.model.name}: {caution}", category, stacklevel=2)
    return result


def fit_quietly(model: Any, data: Data, method: str, weights: Data, options: Options) -> Fit:
    """`fit`, for callers that report its cautions themselves."""
    check_request(model, method, options)
    summarized = method in ("ml", "unbiased") or model._moments_are_likeliest
    template, source, kept, n_missing = read_source(
        model, data, weights, options.labels, summarized
    )
    if options.prior is not None:
        from suffice.inference.bayes.priors import read_prior

        options = replace(options, prior=read_prior(template, options.prior))
    if options.start is not None:
        options = replace(options, start=checked_start(template, options.start, source))
    if source.n == 0:
        cause = (
            f"all {n_missing} are missing"
            if n_missing
            else "none is given, or every weight is zero"
        )
        raise DataError(f"There are no values to fit: {cause}.")
    checkpoint = options.checkpoint
    resumed = checkpoint and checkpoint.start(template, source)
    with np.errstate(all="ignore"):
        estimate = estimate_from(
            template, source, method, replace(options, start=resumed) if resumed else options
        )
    if checkpoint and estimate.converged:
        checkpoint.path.unlink(missing_ok=True)
    if (
        isinstance(source, Rows)
        and source.n < len(source) / 2
        and source.glimpse.weights.min() < 0.5
    ):
        estimate.notes.append(
            f"The weights of {len(source):,} rows total {source.n:.4g}, which the standard errors "
            "and the BIC take as the number of observations."
        )
    options = replace(options, checkpoint=None) if checkpoint else options
    result = as_fit(template, estimate, method, kept, n_missing, options)
    result._variable = name_of(data, result._variable)
    return result


def estimate_from(template: Any, source: Rows | Summary, method: str, options: Options) -> Estimate:
    if isinstance(source, Summary):
        source = _opened(template, source)
    if isinstance(template, FreeForm):
        return fit_free_form(template, source, method)
    if isinstance(template, Independent):
        return _by_column(template, source, method, options)
    if options.prior:
        from suffice.inference.bayes.mode import estimate_mode

        return estimate_mode(template, source, method, options)
    if (
        isinstance(template, MarkovChain)
        and isinstance(source, SequenceRows)
        and method not in ("moments", "unbiased")
    ):
        return fit_chain(template, source, method, options)
    if isinstance(template, Univariate):
        check_spread(template, source)
    elif isinstance(source, Rows) and (
        source.gaps or method in ("em", "gem") or not template._summarizable
    ):
        if method in ("moments", "unbiased"):
            what = "with missing cells" if template._summarizable else "at all"
            raise ModelError(
                f'method="{method}" does not apply to {template.name} {what}; use "ml".'
            )
        return fit_by_em(template, source, method, options)
    try:
        estimate = _directly(template, source, method, options)
    except ModelError as error:
        raise no_estimate(template, error) from None
    if method != "unbiased":
        return estimate
    model = template._unbiased(estimate.model, source.n)
    if isinstance(source, Rows) and source.censored:
        raise DataError("No formula removes the bias from censored data; use maximum likelihood.")
    return Estimate(model, *model._assess(_statistic(template, source), template.blanks))


def _directly(template: Any, source: Any, method: str, options: Options) -> Estimate:
    """The routes that need no EM."""
    univariate = isinstance(template, Univariate) and isinstance(source, Rows)
    if method == "moments" and univariate and source.censored:
        raise DataError("Censored values have no sample moments; use maximum likelihood.")
    if method == "moments" and not template._moments_are_likeliest:
        if not univariate:
            raise DataError('The method of moments takes values of one variable; use "ml" here.')
        return match_moments(template, source)
    if univariate:
        return maximize_likelihood(template, source, options)
    return from_statistic(template, _statistic(template, source), options)


def _statistic(template: Any, source: Rows | Summary) -> Any:
    return template._statistic_of(source) if isinstance(source, Rows) else source.statistic


def _opened(template: Any, summary: Summary) -> Rows | Summary:
    """The rows behind a summary, if it has kept them."""
    if isinstance(template, Univariate):
        template._check_rows(Rows(np.array(summary.extent)))
    stats = summary.statistic
    return Rows(stats.values, stats.weights) if isinstance(stats, Sample) else summary


def _by_column(
    template: Independent, source: Rows | Summary, method: str, options: Options
) -> Estimate:
    estimates = []
    for index, part in enumerate(template.parts):
        if isinstance(source, Rows):
            column = source.column(index).changed(counted)
        else:
            column = source.statistic.columns[index]
        own = replace(options, start=options.start and options.start.parts[index])
        if options.prior:
            from suffice.inference.bayes.priors import column_priors

            own = replace(own, prior=column_priors(template, options.prior)[index])
        # Only a normal has an unbiased form; the other columns are fitted as usual.
        own_method = "ml" if method == "unbiased" and not isinstance(part, Normal) else method
        with template._naming(index):
            estimates.append(estimate_from(part, column, own_method, own))
    fitted = [e for e, part in zip(estimates, template.parts, strict=True) if part.blanks]
    return Estimate(
        template._with(parts=tuple(estimate.model for estimate in estimates)),
        sum(estimate.loglik for estimate in estimates),
        partial(_side_by_side, fitted) if all(e.covariance for e in fitted) else None,
        converged=all(estimate.converged for estimate in estimates),
        cautions=[caution for estimate in estimates for caution in estimate.cautions],
        degenerate=any(estimate.degenerate for estimate in estimates),
    )


def _side_by_side(estimates: Sequence[Any]) -> Floats:
    from scipy.linalg import block_diag

    return block_diag(*[estimate.covariance() for estimate in estimates])
