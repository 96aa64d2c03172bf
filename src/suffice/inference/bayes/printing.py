"""A posterior as text."""

import math
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from suffice.core.text import estimate_text, interval_text, table
from suffice.families.square_root import SquareRoot
from suffice.inference.bayes.beliefs import Improper, Index
from suffice.inference.bayes.priors import names_of
from suffice.inference.frames import columns_of
from suffice.inference.result import Fit

_MOST_LINES = 60


def posterior_text(posterior: Any, level: float, beside: Fit | None) -> str:
    """`beside` is a maximum-likelihood fit."""
    heading = ["parameter", "mean ± sd", f"{level * 100:g}% interval"] + ["ML ± se"] * bool(beside)
    rows = [heading, *islice(_lines(posterior, level, beside), _MOST_LINES + 1)]
    if len(rows) > _MOST_LINES + 1:
        rows[-1] = ["..."] + [""] * (len(heading) - 1)
    missing = f", {posterior.n_missing:,} missing" * bool(posterior.n_missing)
    size = f"n = {posterior.n:,.10g}{missing}"
    priors = islice(prior_texts(posterior).items(), _MOST_LINES)
    return "\n".join(
        [
            f"{posterior.template.name} posterior ({posterior.route}), {size}",
            table(rows, "<" * len(heading)),
            *[f"prior of {name}: {text}" for name, text in priors],
            f"log evidence {posterior.log_evidence:.3f}",
            *posterior.notes,
        ]
    )


def entries(posterior: Any, level: float) -> Iterator[tuple[Any, ...]]:
    """For each number: its parameter, its index and its label, then mean, sd and interval."""
    intervals = posterior.interval(level)
    for label, name, at in posterior.template._with(**posterior.mean)._entries():
        if name in intervals:
            numbers = _at(at, posterior.mean[name], posterior.sd[name], *intervals[name])
            yield name, at, label, *numbers


def posterior_columns(posterior: Any, level: float, most: int | None = None) -> dict[str, Any]:
    lines = (own[2:] for own in islice(entries(posterior, level), most))
    return columns_of("parameter mean sd low high", lines)


def _lines(posterior: Any, level: float, beside: Fit | None) -> Iterator[list[str]]:
    for name, at, label, mean, sd, low, high in entries(posterior, level):
        line = [label, estimate_text(mean, sd) if math.isfinite(mean) else str(mean)]
        line.append(interval_text(low, high, sd))
        if beside:
            line.append(estimate_text(*_at(at, beside.params[name], beside.se[name])))
        yield line


def _at(index: Index, *arrays: Any) -> list[float]:
    return [float(np.asarray(array)[index]) for array in arrays]


def prior_texts(posterior: Any) -> dict[str, str]:
    texts = {}
    for key, model in posterior.prior.items():
        name = " and ".join(names_of(key))
        if isinstance(model, Improper):
            own = f"det({name})" if np.ndim(posterior.mean[key]) == 2 else name
            texts[name] = f"∝ {own}^{model.power:g}" if model.power else "flat"
        elif isinstance(model, SquareRoot):
            texts[name + "²"] = repr(model.model)
        else:
            texts[name] = repr(model)
    return texts
