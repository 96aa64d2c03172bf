"""The MAP estimate: the mode of likelihood × prior. A blank that has no prior is flat."""

import math
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from suffice.core.domains import Simplex
from suffice.core.errors import FitError, ModelError
from suffice.core.types import Floats
from suffice.data.rows import Rows
from suffice.inference.bayes.beliefs import Product, as_alternatives
from suffice.inference.bayes.blanks import blanks_in
from suffice.inference.bayes.charts import chart
from suffice.inference.bayes.member_priors import with_priors
from suffice.inference.bayes.observed import Observed
from suffice.inference.bayes.peaks import climb, find_peaks, highest
from suffice.inference.bayes.priors import Stated, beliefs_of, or_flat
from suffice.inference.bayes.routes import enumerated, exactly
from suffice.inference.bayes.space import Interval, Space
from suffice.inference.em_fit import fit_by_em
from suffice.inference.result import Estimate, Options
from suffice.inference.uncertainty.chart import flattened
from suffice.models.latent import Latent

#: The curvature of more free numbers takes too many likelihoods.
_MOST_CURVED = 40
_NOTE = "This is the posterior's mode. Its standard errors are from the posterior's curvature."


def estimate_mode(template: Any, source: Any, method: str, options: Options) -> Estimate:
    if method in ("moments", "unbiased"):
        raise ModelError(f'A prior gives the MAP estimate, so it cannot go with method="{method}".')
    stated = or_flat(options.prior, [prefix + name for prefix, _, name in blanks_in(template)])
    incomplete = hasattr(template, "_centre_and_matrix") and isinstance(source, Rows)
    incomplete = incomplete and (source.gaps or method != "ml" or not template._summarizable)
    if isinstance(template, Latent) or (incomplete and "df" not in options.prior):
        estimate = _by_em(
            template, stated, Observed(source.dimension, None, source), method, options
        )
    else:
        estimate = mode_given(template, stated, Observed.of(template, source), options)
    estimate.notes.append(_NOTE)
    return estimate


def mode_given(template: Any, stated: Stated, observed: Observed, options: Options) -> Estimate:
    prior = Product(beliefs_of(template, stated, observed.dimension))
    model = _directly(template, stated, prior, observed, options)
    loglik = observed.loglik(model)
    covariance = partial(_covariance, template, prior, observed, model)
    return Estimate(model, loglik, covariance, [loglik + _log_prior(prior, model)])


def _log_prior(prior: Product, model: Any) -> float:
    return float(prior.log_height(as_alternatives(model.params))[0])


def _directly(
    template: Any, stated: Stated, prior: Product, observed: Observed, options: Options
) -> Any:
    for belief in prior.factors:
        if belief.discrete:
            solution = enumerated(template, belief, stated, observed, options.seed)
            return template.fill(**solution.mode())
    if "trials" in template.blanks:
        raise ModelError("With a prior, give the number of trials too, or a prior for it.")
    # An improper posterior can still have a mode.
    with suppress(FitError):
        if exact := exactly(template, prior, observed):
            return template.fill(**exact.mode())
    space = chart(template, prior, observed, rough=options.start)
    best = highest(space, find_peaks(space, space.log_height)).centre
    for name, place in space.places.items():
        axes, u = space.axes[name], best[place]
        if (abs(u) > axes.far).any() and not _at_an_end(axes, u):
            raise FitError(
                f"No mode exists: the posterior does not fall along {name}. Change its prior."
            )
    return template.fill(**space.params_at(best))


def _at_an_end(axes: Any, u: Floats) -> bool:
    end = getattr(axes, "high" if u.sum() > 0 else "low", 1.0)
    return math.isfinite(end) and end != 0


def _by_em(
    template: Any, stated: Stated, observed: Observed, method: str, options: Options
) -> Estimate:
    prior = Product(beliefs_of(template, stated, observed.dimension))
    carrying = with_priors(template, stated, observed.dimension)
    estimate = fit_by_em(carrying, observed.rows, method, options, partial(_log_prior, prior))
    model = template.fill(**estimate.model.params)
    covariance = partial(_covariance, template, prior, observed, model)
    loglik = estimate.loglik - _log_prior(prior, model)
    return replace(estimate, model=model, loglik=loglik, covariance=covariance)


def _covariance(template: Any, prior: Product, observed: Observed, model: Any) -> Floats:
    """From the curvature in coordinates without units, carried back along their slopes."""
    size = sum(np.size(model.params[name]) for name in template.blanks)
    unknown = np.full((size, size), np.nan)
    rough = any(own.discrete for own in prior.factors) or model._without_error(template.blanks)
    if rough or template._count_free(model) > _MOST_CURVED:
        return unknown
    space = chart(template, prior, observed, rough=model)
    frame = np.eye(space.size) / (1 + observed.n) ** 0.5
    peak = climb(space.log_height, np.zeros(space.size), frame, 0.01, 8)
    steps = peak.centre + np.vstack([peak.frame.T, -peak.frame.T]) * 1e-3
    models = (template.fill(**space.params_at(u)) for u in steps)
    flat = np.array([flattened(own.params, template.blanks) for own in models])
    slopes = (flat[: space.size] - flat[space.size :]) / 2e-3
    slopes[:, _certain(model, template.blanks) & slopes.any(axis=0)] = np.nan
    # At the end of a prior's range, there is a slope and no curvature.
    return unknown if _pressed(space, model) else slopes.T @ slopes


def _certain(model: Any, names: tuple[str, ...]) -> Any:
    """Which numbers are probabilities of 0 or 1, where curvature gives no error."""
    sizes = [np.size(model.params[name]) for name in names]
    shares = np.repeat([isinstance(model._domains[name], Simplex) for name in names], sizes)
    return shares & (abs(flattened(model.params, names) - 0.5) > 0.5 - 1e-9)


def _pressed(space: Space, model: Any) -> bool:
    return any(
        (np.minimum(axes.below, axes.above) < 1e-6 * axes.unit).any()
        or (axes.origin != np.ravel(model.params[name])).any()
        for name, axes in space.axes.items()
        if isinstance(axes, Interval)
    )
