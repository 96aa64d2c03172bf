"""The tables of a page: a result's estimates, with what their intervals are."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from suffice.core.model import Model
from suffice.inference.fit_text import entries
from suffice.inference.frames import MOST_LINES, columns_of, html_table
from suffice.inference.result import Fit

#: One more line than a table shows, so that it ends in an ellipsis.
_LINES = MOST_LINES + 1
_ACROSS, _MOST_BLOCKS = 6, 7
_NO_INTERVALS = "These are point estimates, without intervals."


@dataclass(frozen=True)
class Listing:
    title: str
    columns: dict[str, Any]
    caption: str = ""
    #: How many of the first columns name a line.
    keys: int = 1

    def blocks(self) -> list[str]:
        """As HTML tables narrow enough for the page, each with the columns that name a line."""
        names = list(self.columns)
        keys, rest = names[: self.keys], names[self.keys :]
        starts = range(0, len(rest) or 1, _ACROSS)
        tables = [
            html_table({name: self.columns[name] for name in keys + rest[at : at + _ACROSS]})
            for at in starts[:_MOST_BLOCKS]
        ]
        left = len(rest) - _ACROSS * _MOST_BLOCKS
        return tables + [f"<p>{left:,} more columns are left out.</p>"] * (left > 0)


def listings_of(result: Any) -> list[Listing]:
    """With 95% intervals, where the result has any."""
    kind, model = type(result).__name__, getattr(result, "model_", result)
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
    if type(model).__name__ == "Projection":
        return _of_projection(result, model)
    if type(model).__name__ == "Classifier":
        return _of_classifier(model)
    if isinstance(model, Model) and not model.blanks:
        (first, *others), *body = islice(model._table(), _LINES + 1)
        # The space keeps the first heading apart from a symbol of the same name.
        columns = dict(zip([first + " ", *others], zip(*body, strict=False), strict=False))
        return [Listing("The model", columns, _NO_INTERVALS)] if body else []
    return []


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
    if not (lines := list(islice(_lines(fit, intervals), _LINES))):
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
    columns = columns_of("group family parameter estimate se low high", islice(lines, _LINES))
    return [Listing("Estimates", columns, _caption(level, method))] if columns["group"] else []


def of_posterior(posterior: Any, level: float) -> list[Listing]:
    from suffice.inference.bayes.printing import posterior_columns

    caption = f"Low to high is the {level * 100:g}% credible interval, with equal tails."
    return [Listing("Estimates", posterior_columns(posterior, level, _LINES), caption)]


def _of_polynomial(fit: Any) -> list[Listing]:
    from scipy.special import chdtri, stdtrit

    columns, n = fit._columns(), fit.model.n
    df = n - fit.degree - 1
    for name, p in ("low", 0.025), ("high", 0.975):
        terms = fit.coefficients + stdtrit(df, p) * fit.se["coefficients"]
        columns[name] = np.append(terms, fit.sd * np.sqrt(n / chdtri(df, p)))
    caption = "Low to high is the exact 95% interval for normal noise, given the degree."
    return [Listing("Estimates", columns, caption)]


def _side_by_side(first: str, named: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    labels = list(dict.fromkeys(label for own in named.values() for label in own))
    return {first: labels} | {name: list(map(own.get, labels)) for name, own in named.items()}


def _numbers(model: Any) -> dict[str, float]:
    params, found = model.params, islice(model._entries(), _LINES * model._parametric)
    return {label: float(np.asarray(params[name])[at]) for label, name, at in found}


def _of_classifier(model: Any) -> list[Listing]:
    classes = {
        f"class {name}": {"prior": float(prior)} | _numbers(own)
        for name, prior, own in zip(model.classes, model.priors, model.models, strict=True)
    }
    caption = f"Each class's prior probability, and its {model.models[0].name}. {_NO_INTERVALS}"
    return [Listing("The model", _side_by_side("parameter", classes), caption)]


def _of_projection(result: Any, model: Any) -> list[Listing]:
    scores = [f"score {j + 1}" for j in range(len(model.matrix))]
    names: Sequence[Any] = model.columns or [f"column {j}" for j in range(len(model.mean))]
    loadings = dict(zip(scores, getattr(result, "components_", model.matrix), strict=True))
    caption = f"Each column's loading on each score. {_NO_INTERVALS}"
    listings = [Listing("Components", {"column": names, "mean": model.mean} | loadings, caption)]
    if (shares := getattr(result, "explained_variance_ratio_", None)) is not None:
        variances = getattr(result, "explained_variance_", None)
        columns = {"direction": scores} | ({} if variances is None else {"variance": variances})
        columns |= {"share": shares, "cumulative": shares.cumsum()}
        title = "Explained " + ("separation" if variances is None else "variance")
        listings.insert(0, Listing(title, columns))
    return listings
