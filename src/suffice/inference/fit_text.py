"""A fit in words: its table, and the notes that must be read with it."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from suffice.core.text import estimate_text, interval_text, table
from suffice.inference.uncertainty.chart import by_name, flattened
from suffice.models.latent import Latent

if TYPE_CHECKING:
    from suffice.inference.result import Fit

_MOST_LINES = 60

METHOD_NAMES = {
    "ml": "maximum likelihood",
    "unbiased": "maximum likelihood with an unbiased variance",
    "em": "plain EM",
    "gem": "generalised EM",
    "moments": "the method of moments",
}


def boundary_cautions(fit: "Fit") -> list[str]:
    if not (names := fit.boundary):
        return []
    params = fit.params
    listed = [f"{name} is at its limit, {params[name]:g}," for name in names[:3]]
    more = f" so are {len(names) - 3} more," * (len(names) > 3)
    verb = "has" if len(names) == 1 else "each has"
    return [f"This is a boundary fit: {' '.join(listed)}{more} and {verb} no standard error."]


def error_notes(fit: "Fit") -> list[str]:
    """Why some estimates have no standard error."""
    if not fit._has_errors:
        return []
    reasons = fit.model._irregular(fit.template.blanks) if fit.method != "moments" else {}
    if fit._by_em:
        singular = "the information matrix is singular, so the data cannot tell them apart"
        information = fit._information
        reasons = dict.fromkeys(information.unidentified, singular) | information._chart.irregular
    by_reason: dict[str, list[str]] = {}
    boundary = fit.boundary
    for name, se in fit.se.items():
        if name not in boundary and np.isnan(se).any():
            by_reason.setdefault(reasons.get(name) or _why_no_error(fit, name), []).append(name)
    return [f"No standard error for {' or '.join(n)}: {why}." for why, n in by_reason.items()]


def _why_no_error(fit: "Fit", name: str) -> str:
    if fit.method == "moments":
        return "the moments that it depends on do not give one for this model"
    if fit._by_em or not np.isnan(fit.se[name]).all():
        return "some entries are on the boundary"
    return "the estimates are so strongly correlated that the data cannot separate them"


def entries(
    fit: "Fit", intervals: dict[str, Any]
) -> Iterator[tuple[str, float, float | None, float, float]]:
    """Each number's label, value, standard error (None if it was held) and interval."""
    params = fit.params
    for label, name, at in fit.model._entries():
        parts = (fit.se[name], *intervals[name]) if name in fit.se else (None, 0.0, 0.0)
        value, se, low, high = (
            part[at] if np.ndim(part) else part for part in (params[name], *parts)
        )
        yield label, float(value), se, low, high


def estimates_text(fit: "Fit") -> str:
    """The estimates on one line, or only their number where that would be long or slow."""
    if not fit.model._parametric:
        return "no fixed form"
    if fit.n_params > 6 or fit._by_em:
        return f"{fit.n_params} parameters"
    return ", ".join(
        f"{label} {estimate_text(value)} (held)"
        if se is None
        else f"{label} {estimate_text(value, se)}"
        for label, value, se, *_ in entries(fit, fit.interval())
    )


def _lines(fit: "Fit", intervals: dict[str, Any] | None, heading: str) -> Iterator[Sequence[str]]:
    members = getattr(fit.model, "_children", ())
    if intervals is None and not (fit._shows_errors() and all(m._parametric for m in members)):
        yield from fit.model._table()
    elif intervals is None and isinstance(fit.model, Latent):
        yield from _member_lines(fit)
    else:
        yield "parameter", "estimate ± se", heading
        for label, value, se, low, high in entries(fit, intervals or fit.interval()):
            if se is None:
                yield label, estimate_text(value), "held"
            else:
                yield label, estimate_text(value, se), interval_text(low, high, se) * bool(se != 0)


def _member_lines(fit: "Fit") -> Iterator[Sequence[str]]:
    """The model's own table, with a column for each member, and an error beside each value."""
    params, names = fit.params, tuple(fit.params)
    values = flattened(params, names)
    errors = flattened({name: fit.se.get(name, params[name] * 0) for name in names}, names)
    # A model that has each number's place for its value shows where the numbers go.
    places = by_name(np.arange(1.0, len(values) + 1), params, names)
    heading, *body = islice(fit.model._with(**places)._table(), _MOST_LINES + 1)
    yield heading
    for (label, *cells), plain in zip(body, islice(fit.model._table(), 1, None), strict=False):
        found = [int(cell) - 1 if cell.isdecimal() else None for cell in cells]
        yield (
            label,
            *[
                estimate_text(values[at], errors[at]) if at is not None and errors[at] > 0 else text
                for at, text in zip(found, plain[1:], strict=True)
            ],
        )


def fit_text(
    fit: "Fit", intervals: dict[str, Any] | None = None, heading: str = "95% interval"
) -> str:
    how = "maximum a posteriori" if fit._options.prior else METHOD_NAMES[fit.method]
    rows = list(islice(_lines(fit, intervals, heading), _MOST_LINES + 1))
    if len(rows) > _MOST_LINES:
        rows[-1] = ["..."] + [""] * (len(rows[0]) - 1)
    return "\n".join(
        [
            f"{fit.model.name} by {how}, {fit._data_text}",
            table(rows, "<" * len(rows[0])),
            f"loglik {fit.loglik:.3f}, AIC {fit.aic:.3f}, BIC {fit.bic:.3f}",
            *fit.notes,
        ]
    )
