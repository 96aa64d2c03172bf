"""The tables of a classifier, a mixture or a projection, with intervals if it can be refitted."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from suffice.core.errors import SufficeError
from suffice.core.text import interval_text
from suffice.core.types import Floats
from suffice.present.listing import LINES, MOST_COLUMNS, NO_INTERVALS, Listing

#: Estimates that a refit to the same rows repeats lie within this share of their intervals.
_REPEATED = 0.02


def has_listings(model: Any) -> bool:
    return type(model).__name__ in ("Classifier", "Mixture", "Projection")


def of_model(result: Any, reweighting: Any = None, repeated: Any = None) -> list[Listing]:
    """`repeated` is the result of a fit to the reweighting's rows, if they may be others."""
    listings, caption = _listings(result), NO_INTERVALS
    if reweighting is not None:
        try:
            listings = _with_intervals(listings, reweighting, repeated)
            caption = "In brackets is the 95% interval, by the Bayesian bootstrap."
        except SufficeError as error:
            caption = f"There are no intervals: {str(error).rstrip('.')}."
    return [replace(own, caption=f"{own.caption} {caption}".strip()) for own in listings]


@np.errstate(invalid="ignore")
def _with_intervals(listings: list[Listing], reweighting: Any, repeated: Any) -> list[Listing]:
    estimates = _cells(listings)
    lows, highs = reweighting.intervals(lambda own: _cells(_listings(own)), estimates)
    slack = 1e-9 * abs(estimates)
    if repeated is not None:
        again = _cells(_listings(repeated))
        room = _REPEATED * (highs - lows) + slack
        if again.shape != estimates.shape or (abs(again - estimates) > room).any():
            raise SufficeError("the rows given are not those that it was fitted to")
    texts = iter(
        value if np.isnan(value) or not high - low > least
        else f"{value:.7g} ({interval_text(low, high)})"
        for value, low, high, least in zip(estimates.tolist(), lows, highs, slack, strict=True)
    )  # fmt: skip
    return [
        replace(
            own,
            columns=own.columns | {name: [next(texts) for _ in part] for name, part in _shown(own)},
            across=3,
        )
        for own in listings
    ]


def _shown(listing: Listing) -> list[tuple[str, Sequence[Any]]]:
    columns = islice(listing.columns.items(), listing.keys, listing.keys + MOST_COLUMNS)
    return list(columns)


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
