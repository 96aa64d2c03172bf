"""The tables of a page: a result's estimates, with what their intervals are."""

import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from suffice.core.errors import SufficeError
from suffice.core.model import Model
from suffice.core.types import Data
from suffice.inference.fit_text import entries
from suffice.inference.frames import columns_of
from suffice.inference.result import Fit
from suffice.present.listing import LINES, MOST_COLUMNS, NO_INTERVALS, Listing
from suffice.present.model_listings import has_listings, of_model


def listings_of(result: Any) -> list[Listing]:
    """With 95% intervals, where the result has any."""
    kind = type(result).__name__
    if isinstance(result, Fit):
        return of_fit(result)
    if isinstance(result, Mapping) and isinstance(next(iter(result.values()), None), Fit):
        return of_groups((key, fit, None) for key, fit in result.items())
    if kind == "Posterior":
        return of_posterior(result, 0.95)
    if kind == "PolynomialFit":
        return _of_polynomial(result)
    if kind == "Study":
        columns = dict.fromkeys(["parameter", "method", "n"]) | result._columns()
        caption = f"Coverage is that of {result.level * 100:g}% intervals."
        return [Listing("Estimates", columns, caption, 3)]
    if has_listings(result):
        return of_model(result)
    if isinstance(result, Model) and not result.blanks:
        (first, *others), *body = islice(result._table(), LINES + 1)
        # The space keeps the first heading apart from a symbol of the same name.
        columns = dict(zip([first + " ", *others], zip(*body, strict=False), strict=False))
        return [Listing("The model", columns, NO_INTERVALS)] if body else []
    return []


def of_estimator(estimator: Any, data: Data, labels: Data, weights: Data) -> list[Listing]:
    """An estimator keeps no rows, so its intervals need those that it was fitted to."""
    if hasattr(estimator, "support_"):
        return [_of_selection(estimator)]
    if posteriors := getattr(estimator, "posteriors_", None):
        classes = islice(zip(estimator.model_.classes, posteriors, strict=True), MOST_COLUMNS)
        return of_model(estimator) + [
            replace(of_posterior(own, 0.95)[0], title=f"The posterior of class {name}")
            for name, own in classes
        ]
    if data is not None and getattr(estimator, "method", "ml") == "ml":
        with suppress(SufficeError):
            return of_model(estimator, estimator._reweighting(data, labels, weights))
    hint = " For those, give the report the rows that it was fitted to, with any labels."
    return [replace(own, caption=own.caption + hint) for own in of_model(estimator)]


def _of_selection(selector: Any) -> Listing:
    names, order = getattr(selector, "feature_names_in_", None), selector.order_.tolist()
    columns = {
        "column": [f"column {j}" if names is None else names[j] for j in order],
        "kept": ["yes" if selector.support_[j] else "no" for j in order],
        "separation alone": selector.scores_[order],
    }
    for name, own in (
        ("separation", selector.separation_),
        ("held-out error", selector.error_curve_),
    ):
        columns[f"{name} so far"] = [*own, *[None] * (len(order) - len(own))]
    return Listing("The features, in the order chosen", columns)


def _caption(level: float, method: str) -> str:
    method = method.replace("wald", "Wald")
    return f"Low to high is the {level * 100:g}% {method} interval; se is the standard error."


def _lines(fit: Fit, intervals: dict[str, Any] | None) -> Iterator[tuple[Any, ...]]:
    if not fit.model._parametric or (intervals is None and not fit._shows_errors()):
        return
    for label, value, se, low, high in entries(fit, intervals or fit.interval()):
        yield label, value, *(("held", math.nan, math.nan) if se is None else (se, low, high))


def of_fit(
    fit: Fit, intervals: dict[str, Any] | None = None, level: float = 0.95, method: str = "wald"
) -> list[Listing]:
    if not (lines := list(islice(_lines(fit, intervals), LINES))):
        return listings_of(fit.model) if fit.model._parametric else []
    columns = columns_of("parameter estimate se low high", lines)
    return [Listing("Estimates", columns, f"{fit.model.name}. {_caption(level, method)}")]


def of_groups(
    fits: Iterable[tuple[Any, Fit, Any]], level: float = 0.95, method: str = "wald"
) -> list[Listing]:
    """From each group's key, fit and intervals."""
    lines = (
        (str(key), fit.model.name, *line) for key, fit, ends in fits for line in _lines(fit, ends)
    )
    columns = columns_of("group family parameter estimate se low high", islice(lines, LINES))
    return [Listing("Estimates", columns, _caption(level, method))] if columns["group"] else []


def of_posterior(posterior: Any, level: float) -> list[Listing]:
    from suffice.inference.bayes.printing import posterior_columns

    caption = f"Low to high is the {level * 100:g}% credible interval, with equal tails."
    return [Listing("Estimates", posterior_columns(posterior, level, LINES), caption)]


def _of_polynomial(fit: Any) -> list[Listing]:
    from scipy.special import chdtri, stdtrit

    columns, n = fit._columns(), fit.model.n
    df = n - fit.degree - 1
    for name, p in ("low", 0.025), ("high", 0.975):
        terms = fit.coefficients + stdtrit(df, p) * fit.se["coefficients"]
        columns[name] = np.append(terms, fit.sd * np.sqrt(n / chdtri(df, p)))
    caption = "Low to high is the exact 95% interval for normal noise, given the degree."
    return [Listing("Estimates", columns, caption)]
