"""The tables of a classifier, a mixture or a projection, with intervals if it can be refitted."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from suffice.core.errors import SufficeError
from suffice.core.text import interval_text
from suffice.core.types import Floats
from suffice.present.listing import LINES, MOST_COLUMNS, NO_INTERVALS, Listing

_BARE = (
    "A number with none is fixed, is a bound, or cannot be bracketed by refits, as when two "
    "directions have nearly the same variance."
)


def has_listings(model: Any) -> bool:
    return type(model).__name__ in ("Classifier", "Mixture", "Projection")


def of_model(result: Any, reweighting: Any = None) -> list[Listing]:
    listings, captions = _listings(result), [NO_INTERVALS]
    if reweighting is not None:
        estimates = _cells(listings)
        try:
            ends, sample = reweighting.intervals(lambda own: _cells(_listings(own)), estimates)
        except SufficeError as error:
            captions = [f"There are no intervals: {str(error).rstrip('.')}."]
        else:
            listings = _with_cells(listings, map(_bracketed, estimates.tolist(), *ends.tolist()))
            captions = ["In brackets is the 95% interval, by the Bayesian bootstrap."]
            captions += [_BARE] * bool((np.isnan(ends[0]) > np.isnan(estimates)).any())
            rare = f"It rests on a sample of {sample:,}, which may miss rare or extreme values."
            captions += [rare] * bool(sample)
    return [replace(own, caption=" ".join([own.caption, *captions]).strip()) for own in listings]


def _bracketed(value: float, low: float, high: float) -> Any:
    if not (high > low and math.isfinite(value)):
        return value
    digits = max(7, 3 + math.ceil(math.log10(1 + abs(value) / (high - low))))
    return f"{value:.{digits}g} ({interval_text(low, high)})"


def _with_cells(listings: list[Listing], texts: Iterator[Any]) -> list[Listing]:
    return [
        replace(
            own,
            columns=own.columns | {name: [next(texts) for _ in part] for name, part in _shown(own)},
            across=3,
        )
        for own in listings
    ]


def _shown(listing: Listing) -> list[tuple[str, Sequence[Any]]]:
    return list(islice(listing.columns.items(), listing.keys, listing.keys + MOST_COLUMNS))


def _cells(listings: list[Listing]) -> Floats:
    return np.concatenate([np.array(part, float) for own in listings for _, part in _shown(own)])


def _listings(result: Any) -> list[Listing]:
    model = getattr(result, "model_", result)
    if hasattr(model, "matrix"):
        return _of_projection(result, model)
    if hasattr(model, "classes"):
        names = [f"class {name}" for name in model.classes]
        caption = f"Each class's prior probability, and its {model.models[0].name}."
        return [Listing("The model", _members(names, "prior", model.priors, model.models), caption)]
    names = [f"component {j}" for j in range(model.k)]
    return [Listing("The model", _members(names, "weight", model.weights, model.components))]


def _members(names: list[str], share: str, shares: Floats, models: Sequence[Any]) -> dict[str, Any]:
    """A column for each."""
    named: Mapping[str, Any] = {
        name: {share: float(own)} | _numbers(model)
        for name, own, model in zip(names, shares, models, strict=True)
    }
    labels = list(dict.fromkeys(label for own in named.values() for label in own))
    return {"parameter": labels} | {name: list(map(own.get, labels)) for name, own in named.items()}


def _numbers(model: Any) -> dict[str, float]:
    params, found = model.params, islice(model._entries(), LINES * model._parametric)
    return {label: float(np.asarray(params[name])[at]) for label, name, at in found}


def _of_projection(result: Any, model: Any) -> list[Listing]:
    scores = [f"score {j + 1}" for j in range(len(model.matrix))]
    names: Sequence[Any] = model.columns or [f"column {j}" for j in range(len(model.mean))]
    loadings = dict(zip(scores, getattr(result, "components_", model.matrix), strict=True))
    columns = {"column": names, "mean": model.mean} | loadings
    listings = [Listing("Components", columns, "Each column's loading on each score.")]
    if (shares := getattr(result, "explained_variance_ratio_", None)) is not None:
        variances = getattr(result, "explained_variance_", None)
        columns = {"direction": scores} | ({} if variances is None else {"variance": variances})
        columns |= {"share": shares, "cumulative": shares.cumsum()}
        title = "Explained " + ("separation" if variances is None else "variance")
        listings.insert(0, Listing(title, columns))
    return listings
