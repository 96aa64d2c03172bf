"""Profile-likelihood intervals: the values that a likelihood-ratio test would not reject."""

import math
import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from suffice.core.domains import LOCATION, Positive, Probability
from suffice.core.errors import FitWarning, ModelError, SufficeError
from suffice.core.types import Floats
from suffice.families.univariate import Univariate
from suffice.inference.fit import estimate_from
from suffice.inference.kept_rows import total_loglik
from suffice.inference.result import Fit
from suffice.inference.uncertainty.chart import by_name, flattened
from suffice.inference.uncertainty.information import gradient

#: A unit-free coordinate that has gone this far is at the end of its domain.
_FAR = 30.0


def profile_intervals(fit: Fit, z: float) -> dict[str, tuple[Any, Any]]:
    check_profiled(fit)
    blanks, params = fit.template.blanks, fit.params
    if isinstance(fit.model, Univariate) and not any(np.ndim(params[name]) for name in blanks):
        source = fit._rows() if fit._has_rows else fit._source
        return {name: _by_refitting(fit, source, name, z) for name in blanks}
    ends = np.full((2, fit._size), np.nan)
    if fit._has_errors:
        region, own = Region(fit, z), flattened(params, blanks)
        found: dict[tuple[float, float], Any] = {}
        for index, se in enumerate(flattened(fit.se, blanks).tolist()):
            # Entries that mirror or share another have its value and error, and are done once.
            if se >= 0 and (key := (own[index], se)) not in found:
                found[key] = region.extremes(lambda m: flattened(m.params, blanks), index)
            ends[:, index] = found.get((own[index], se), np.nan)
    low, high = (by_name(end, params, blanks) for end in ends)
    return {name: (low[name], high[name]) for name in blanks}


def check_profiled(fit: Fit) -> None:
    if not fit._is_likeliest:
        raise ModelError(
            'A profile interval needs a maximum-likelihood fit. Use method="bootstrap".'
        )


def _warn_lost(fit: Fit, what: str) -> float:
    text = f"The profile likelihood of {what} could not be followed to its end. Use the bootstrap."
    warnings.warn(f"{fit.model.name}: {text}", FitWarning, stacklevel=2)
    return math.nan


@np.errstate(all="ignore")
def _by_refitting(fit: Fit, source: Any, name: str, z: float) -> tuple[float, float]:
    """Hold one number at trial values, and fit the others in the usual way."""
    model, value, domain = fit.model, fit.params[name], fit.model._domains[name]
    if not fit.converged or name in model._irregular(fit.template.blanks):
        return math.nan, math.nan
    at_limit = name in fit.boundary
    if at_limit:
        model = model._with(**{name: {0.0: 1e-13, 1.0: 1 - 1e-13, math.inf: 1e9}[value]})
    options = replace(fit._options, start=None, labels=None)

    def moved(step: float) -> float:
        return model._moved([name], [step]).params[name]

    def excess(step: float) -> float:
        """The root of the likelihood ratio statistic, less z. It is nearly linear."""
        try:
            held = fit.template._with(**{name: moved(step)})
            loglik = estimate_from(held, source, "ml", options).loglik
        except (SufficeError, ArithmeticError):
            return math.nan
        return min(math.sqrt(2 * max(fit.loglik - loglik, 0.0)), 1e3) - z

    first = min(z * fit.se[name] / model._slope(name), 1.0)
    limits = (0.0, 1.0 if isinstance(domain, Probability) else math.inf)
    if not isinstance(domain, Positive | Probability):
        limits = getattr(domain, "low", -math.inf), getattr(domain, "high", math.inf)
    ends = []
    for sign, limit in zip((-1, 1), limits, strict=True):
        reach = 1e6 if domain is LOCATION else _FAR * (1 + at_limit)
        step = (
            math.inf
            if value == limit
            else _crossing(excess, sign * (first if first > 0 else 1.0), reach)
        )
        ends.append(
            _warn_lost(fit, name) if step != step else limit if math.isinf(step) else moved(step)
        )
    return ends[0], ends[1]


def _crossing(excess: Callable[[float], float], stride: float, reach: float) -> float:
    """Where `excess` turns positive on the way out from 0: inf if never, NaN if it is lost."""
    from scipy.optimize import brentq

    inside, first = 0.0, abs(stride)
    while abs(inside) < reach:
        if (value := excess(inside + stride)) >= 0:
            try:
                return brentq(excess, inside, inside + stride, xtol=1e-9 * first)
            except ValueError:
                return math.nan
        if value < 0:
            inside, stride = inside + stride, stride * 1.6
        elif abs(stride := stride / 4) < 1e-3 * first:
            return math.nan
    return math.inf


class Region:
    """The models whose log-likelihood is within z² / 2 of the fit's."""

    def __init__(self, fit: Fit, z: float) -> None:
        information = fit._information
        self.fit, self.z, self.rows = fit, z, fit._rows()
        self.chart = information._chart
        variances, vectors = np.linalg.eigh(information._dispersion.cov)
        kept = variances > 1e-14 * variances.max(initial=0.0)
        #: Along these the region is about a ball of radius z.
        self.axes = vectors[:, kept] * np.sqrt(variances[kept])

    def _room(self, v: Floats) -> float:
        try:
            loglik = total_loglik(self.chart.at(self.axes @ v), self.rows)
        except (ArithmeticError, ValueError):
            loglik = -math.inf
        return float(np.fmax(loglik - self.fit.loglik + self.z**2 / 2, -1e6))

    @np.errstate(all="ignore")
    def extremes(self, values: Callable[[Any], Any], index: int) -> tuple[float, float]:
        """The least and greatest that one of the `values` of a model becomes in the region."""
        from scipy.optimize import minimize

        def function(model: Any) -> float:
            return float(np.ravel(values(model))[index])

        chart, axes, own = self.chart, self.axes, function(self.fit.model)

        def slope(v: Floats) -> Floats:
            return (
                np.array(list(chart.differences(lambda u: function(chart.at(u)), axes @ v))) @ axes
            )

        def end(sign: int) -> float:
            start = sign * self.z * direction / se
            for _ in range(20):
                if self._room(start) > -(self.z**2) and abs(axes @ start).max() < 3:
                    break
                start /= 2
            inside = {"type": "ineq", "fun": self._room}
            inside["jac"] = lambda v: np.nan_to_num(gradient(chart, self.rows, axes @ v) @ axes)
            near = {"type": "ineq", "fun": lambda v: 1 - ((axes @ v / _FAR) ** 2).sum()}
            near["jac"] = lambda v: -2 * (axes @ v) @ axes / _FAR**2
            try:
                found = minimize(
                    lambda v: sign * (own - function(chart.at(axes @ v))) / se,
                    start,
                    jac=lambda v: -sign * slope(v) / se,
                    constraints=[inside, near],
                    method="SLSQP",
                    options={"ftol": 1e-7, "maxiter": 200},
                )
            except (ArithmeticError, np.linalg.LinAlgError):
                return _warn_lost(self.fit, "an estimate")
            if not (found.success and self._room(found.x) > -1e-3):
                return _warn_lost(self.fit, "an estimate")
            value = float(function(chart.at(axes @ found.x)))
            return sign * math.inf if abs(value - own) > 1e6 * se else value

        direction = slope(np.zeros(axes.shape[1]))
        se = float(np.linalg.norm(direction))
        return (end(-1), end(1)) if se else (own, own)
