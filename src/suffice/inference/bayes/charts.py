"""Lays a `Space` over a model's blanks, around a rough estimate and inside every bound."""

import math
from contextlib import suppress
from typing import Any

import numpy as np

from suffice.core.domains import COVARIANCE, LOCATION, VECTOR, Simplex
from suffice.core.errors import FitError, SufficeError
from suffice.data.rows import Rows
from suffice.families.own import OwnFamily
from suffice.families.univariate import Univariate
from suffice.families.von_mises import VonMises
from suffice.inference.bayes.beliefs import Product, Single
from suffice.inference.bayes.blanks import (
    blanks_in,
    domain_bounds,
    nodes,
    pattern_of,
    tied_blanks,
)
from suffice.inference.bayes.observed import Moves, Observed
from suffice.inference.bayes.space import Axes, Covariances, Interval, Probabilities, Space
from suffice.inference.fit import estimate_from
from suffice.inference.result import Options
from suffice.models.mixture import members_of


def data_bounds(template: Any, observed: Observed) -> dict[str, tuple[float, float]]:
    """The range left to each parameter that bounds the values."""
    if not (isinstance(template, Univariate) and observed.n):
        return {}
    least, most = observed.ends
    rows = Rows(np.array([-np.inf, most]), None, np.array([least, np.inf]))
    return {
        t.name: (t.anchor, math.inf) if t.direction > 0 else (-math.inf, t.anchor)
        for t in template._thresholds(rows)
        if t.name in template.blanks and (t.smooth or template._irregular([t.name]))
    }


def chart(
    template: Any, prior: Product, observed: Observed, power: float = 1.0, rough: Any = None
) -> Space:
    rough = rough or likeliest(template, observed) or _guessed(template, prior, observed)
    limits, tied = data_bounds(template, observed), tied_blanks(template)
    axes: dict[str, Axes] = {}
    estimates = dict(nodes(rough))
    for prefix, node, name in blanks_in(template):
        if (full := prefix + name) in tied:
            continue
        filled = estimates[prefix]
        value, domain = filled.params[name], node._domains[name]
        if isinstance(domain, Simplex):
            axes[full] = Probabilities(value, pattern_of(node, name, observed.dimension))
        elif domain is COVARIANCE:
            axes[full] = Covariances(value, getattr(node, "structure", "full"))
        else:
            ranges = [domain_bounds(domain), limits.get(full, (-math.inf, math.inf))]
            own = belief.model if isinstance(belief := prior.owners.get(full), Single) else None
            if isinstance(node, VonMises) and name == "loc" and _repeats(own):
                # The circle is cut opposite the mass.
                ranges.append(filled._bounds)
            elif own is not None:
                ranges.append(own._bounds)
            axes[full] = _interval(full, value, _unit(filled, name), ranges, observed.n)
    return Space(template, axes, tied, prior, observed, power)


def _repeats(prior: Any) -> bool:
    """Whether an angle's prior is the same on every turn."""
    return prior is None or all(isinstance(own, VonMises) for own in members_of(prior))


def _unit(model: Any, name: str) -> Any:
    domain = model._domains[name]
    if domain is VECTOR:
        return np.sqrt(model._centre_and_matrix[1].diagonal())
    unit = model._slope(name) if domain is LOCATION or domain_bounds(domain)[0] < 0 else 0.0
    if 0 < unit < math.inf:
        return unit
    return np.min(abs(np.nan_to_num(model.params[name], posinf=1e3))) or 1.0


def _interval(name: str, value: Any, unit: Any, ranges: Any, n: float) -> Interval:
    low, high = max(own[0] for own in ranges), min(own[1] for own in ranges)
    if not low < high:
        needed = " and ".join(
            f"from {a:g} to {b:g}" for a, b in ranges[1:] if b - a < math.inf or a * b != -math.inf
        )
        raise FitError(
            f"The data are impossible under the prior: {name} would have to lie {needed}."
        )
    if ranges[0][0] == 0:
        # A positive number is its own unit, and may be far below what the prior allows.
        unit = np.maximum(unit, low)
    gap = np.minimum(unit / (n + 1), (high - low) / 2)
    value = np.nan_to_num(value, posinf=1e2)
    value = np.where(value <= low, low + gap, np.where(value >= high, high - gap, value))
    return Interval(value, unit, low, high)


def likeliest(template: Any, observed: Observed) -> Any:
    """The maximum-likelihood model of most of the data, or None if there is none."""
    for source in [] if isinstance(observed.stats, Moves) else observed.sources(template):
        with suppress(SufficeError):
            estimate = estimate_from(template, source, "ml", Options())
            if not estimate.degenerate:
                return estimate.model
    return None


def _guessed(template: Any, prior: Product, observed: Observed) -> Any:
    """Any model of the data's size."""
    if isinstance(template, OwnFamily) and observed.rows is not None:
        with suppress(SufficeError):
            return template._start_from(observed.rows.glimpse)
    values = prior.centre()
    points = np.array(observed.ends) if observed.rows is None else observed.rows.glimpse.points
    points = np.where(np.isfinite(points), points, np.nan).reshape(len(points), -1)
    low, high = np.nan_to_num(np.fmin.reduce(points)), np.nan_to_num(np.fmax.reduce(points))
    width = np.where(high > low, high - low, np.where(high == 0, 1.0, abs(high)))
    for prefix, node, name in blanks_in(template):
        values.setdefault(prefix + name, _guess(node, name, low, high, width))
    for name, source_name in tied_blanks(template).items():
        values[name] = values[source_name]
    return template._with(**values)


def _guess(node: Any, name: str, low: Any, high: Any, width: Any) -> Any:
    domain = node._domains[name]
    if isinstance(domain, Simplex):
        pattern = pattern_of(node, name, len(low))
        return np.full(pattern.shape, 1 / len(pattern))
    if domain is VECTOR:
        return (low + high) / 2
    if domain is COVARIANCE:
        spherical = getattr(node, "structure", "") == "spherical"
        return np.eye(len(low)) * (width @ width if spherical else width**2)
    known = {
        "low": low - width,
        "high": high + width,
        "mu": np.log(abs(high) + width),
        "rate": 1 / width,
    }
    if name in known or domain is LOCATION:
        return float(known.get(name, (low + high) / 2)[0])
    if name in ("sd", "scale", "mean"):
        return float(width[0])
    return np.full(len(low), 0.5).squeeze()[()]
