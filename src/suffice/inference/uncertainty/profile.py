"""Profile-likelihood intervals: the values that a likelihood-ratio test would not reject."""

import math
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from suffice.core.domains import LOCATION, Positive, Probability
from suffice.core.errors import FitWarning, ModelError, SufficeError
from suffice.core.types import Floats
from suffice.data.rows import Rows
from suffice.families.univariate import Univariate
from suffice.inference.fit import estimate_from
from suffice.inference.kept_rows import total_loglik
from suffice.inference.result import Estimate, Fit
from suffice.inference.uncertainty.chart import by_name, flattened
from suffice.inference.uncertainty.information import (
    Information,
    from_matrix,
    gradient,
    make_chart,
    outer_products,
)

#: A unit-free coordinate that has gone this far is at the end of its domain.
_FAR = 30.0

#: Of the coordinates of a chart.
Function = Callable[[Floats], float]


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


def holding(fit: Fit, source: Any, name: str, value: float) -> Estimate:
    """The best fit to the same rows or summary, with one parameter held at `value`."""
    options = replace(fit._options, start=None, labels=None)
    return estimate_from(fit.template.fill(**{name: value}), source, "ml", options)


@np.errstate(all="ignore")
def _by_refitting(fit: Fit, source: Any, name: str, z: float) -> tuple[float, float]:
    """Hold one number at trial values, and fit the others in the usual way."""
    model, value, domain = fit.model, fit.params[name], fit.model._domains[name]
    if not fit.converged or name in model._irregular(fit.template.blanks):
        return math.nan, math.nan
    at_limit = name in fit.boundary
    if at_limit:
        model = model._with(**{name: {0.0: 1e-13, 1.0: 1 - 1e-13, math.inf: 1e9}[value]})

    def moved(step: float) -> float:
        return model._moved([name], [step]).params[name]

    def excess(step: float) -> float:
        """The root of the likelihood ratio statistic, less z. It is nearly linear."""
        try:
            loglik = holding(fit, source, name, moved(step)).loglik
        except (SufficeError, ArithmeticError):
            return math.nan
        return min(math.sqrt(2 * max(fit.loglik - loglik, 0.0)), 1e3) - z

    first = min(z * fit.se[name] / model._slope(name), 1.0)
    limits = (0.0, 1.0 if isinstance(domain, Probability) else math.inf)
    if not isinstance(domain, Positive | Probability):
        limits = getattr(domain, "low", -math.inf), getattr(domain, "high", math.inf)
    reach = 1e6 if domain is LOCATION else _FAR * (1 + at_limit)

    def end(sign: int, limit: float) -> float:
        if value == limit:
            return limit
        if math.isnan(step := _crossing(excess, sign * (first if first > 0 else 1.0), reach)):
            return _warn_lost(fit, name)
        return limit if math.isinf(step) else moved(step)

    return end(-1, limits[0]), end(1, limits[1])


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


@np.errstate(all="ignore")
def _away_from_limits(fit: Fit, rows: Rows, z: float) -> Information | None:
    """For a boundary fit, that at a model well inside the region, where every parameter moves."""
    if not (isinstance(fit.model, Univariate) and fit.boundary):
        return None
    name = fit.boundary[0]
    ends = _by_refitting(fit, rows, name, z / 2)
    value = ends[1] if ends[0] == fit.params[name] else ends[0]
    if math.isnan(value) or value in fit.model._domains[name].edges:
        return None
    chart = make_chart(fit.template, holding(fit, rows, name, value).model, rows.n)
    return from_matrix(chart, outer_products(chart, rows))


class Region:
    """The models whose log-likelihood is within z² / 2 of the fit's."""

    def __init__(self, fit: Fit, z: float) -> None:
        self.fit, self.z, self.rows = fit, z, fit._rows()
        information = _away_from_limits(fit, self.rows, z) or fit._information
        self.chart = information._chart
        variances, vectors = np.linalg.eigh(information._dispersion.cov)
        kept = variances > 1e-14 * variances.max(initial=0.0)
        #: Along these the region is about a ball of radius z. No curvature holds for long.
        self.axes = vectors[:, kept] * np.sqrt(np.minimum(variances[kept], 1.0))

    def _room(self, v: Floats) -> float:
        try:
            loglik = total_loglik(self.chart.at(self.axes @ v), self.rows)
        except (ArithmeticError, ValueError):
            loglik = -math.inf
        return float(np.fmax(loglik - self.fit.loglik + self.z**2 / 2, -1e6))

    def _room_slope(self, v: Floats) -> Floats:
        return np.nan_to_num(gradient(self.chart, self.rows, self.axes @ v) @ self.axes)

    def _slope(self, function: Function, v: Floats) -> Floats:
        return np.array(list(self.chart.differences(function, self.axes @ v))) @ self.axes

    @np.errstate(all="ignore")
    def extremes(self, values: Callable[[Any], Any], index: int) -> tuple[float, float]:
        """The least and greatest that one of the `values` of a model becomes in the region."""

        def function(u: Floats) -> float:
            return float(np.ravel(values(self.chart.at(u)))[index])

        own = function(np.zeros(self.chart.size))
        direction = self._slope(function, np.zeros(self.axes.shape[1]))
        if not (se := float(np.linalg.norm(direction))):
            return own, own

        def end(sign: int) -> float:
            def gain(u: Floats) -> float:
                return sign * (function(u) - own) / se

            for search in self._by_quadratic_steps, self._along_the_edge:
                with suppress(ArithmeticError, ValueError):
                    if (v := search(gain, sign * self.z * direction / se)) is not None:
                        far = search == self._by_quadratic_steps and gain(self.axes @ v) > 1e6
                        return sign * math.inf if far else function(self.axes @ v)
            return _warn_lost(self.fit, "an estimate")

        return end(-1), end(1)

    def _by_quadratic_steps(self, gain: Function, start: Floats) -> Floats | None:
        """Where `gain` is greatest. This can follow a region that never closes."""
        from scipy.optimize import minimize

        axes = self.axes
        for _ in range(20):
            if self._room(start) > -(self.z**2) and abs(axes @ start).max() < 3:
                break
            start = start / 2
        inside = {"type": "ineq", "fun": self._room, "jac": self._room_slope}
        near = {"type": "ineq", "fun": lambda v: 1 - ((axes @ v / _FAR) ** 2).sum()}
        near["jac"] = lambda v: -2 * (axes @ v) @ axes / _FAR**2
        found = minimize(
            lambda v: -gain(axes @ v),
            start,
            jac=lambda v: -self._slope(gain, v),
            constraints=[inside, near],
            method="SLSQP",
            options={"ftol": 1e-7, "maxiter": 200},
        )
        return found.x if found.success and self._room(found.x) > -1e-3 else None

    def _along_the_edge(self, gain: Function, start: Floats) -> Floats | None:
        """Slower, but it only compares gains, so rounding, cliffs and steep growth do no harm."""

        def on_edge(v: Floats) -> Floats | None:
            reach = _FAR / abs(self.axes @ v).max()
            length = _crossing(lambda t: -self._room(t * v), min(1.0, reach / 10), reach)
            return length * v if math.isfinite(length) else None

        if (v := on_edge(start)) is None:
            return None
        stride = 0.3
        for _ in range(200):
            uphill, normal = self._slope(gain, v), self._room_slope(v)
            turn = uphill / (uphill @ v) - normal / (normal @ v)
            # In a ball, this is about the angle that is left to go.
            angle = float(np.linalg.norm(turn) * np.linalg.norm(v))
            if angle < 1e-3 or stride < 1e-4:
                return v if angle < 0.05 and uphill @ v > 0 else None
            trial = on_edge(v + turn * (v @ v) * min(stride / angle, 1.0))
            if trial is not None and gain(self.axes @ trial) > gain(self.axes @ v):
                v, stride = trial, min(stride * 1.5, 0.5)
            else:
                stride = min(stride, angle) / 2
        return None
