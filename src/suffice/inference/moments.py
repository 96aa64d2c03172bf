"""The method of moments: as many of mean, variance, skewness and kurtosis as there are blanks."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy.special import expit

from suffice.core.domains import LOCATION, normalized
from suffice.core.errors import FitError
from suffice.core.information import in_own_units
from suffice.core.search import root_near_zero
from suffice.core.statistics import Moments
from suffice.core.types import Floats
from suffice.data.rows import Rows
from suffice.families.univariate import Univariate
from suffice.inference.likelihood import PILOT
from suffice.inference.result import Estimate

_MOMENT_NAMES = "mean", "variance", "skewness", "kurtosis"
_PROBES = 0.0, 0.1, -0.1, 0.5, -0.5, 1.0, -1.0, 3.0, -3.0, 8.0, -8.0


def match_moments(template: Univariate, rows: Rows) -> Estimate:
    blanks = template.blanks
    if (model := template._match(rows) if blanks else template) is not None:
        return Estimate(model, *model._assess(rows.summarize(model._summarize), blanks))
    sample = rows.summarize(Moments.of)
    if (model := template._with_moments(sample)) is not None:
        covariance = partial(_covariance_by_formula, model, sample, blanks)
    else:
        model, equations = _solved(template, rows, sample)
        covariance = partial(equations.covariance, model, blanks)
    estimate = Estimate(model, model._loglik(rows), covariance)
    if estimate.loglik == -math.inf:
        estimate.cautions.append(
            "Some values lie outside the range of the model with these moments."
        )
    return estimate


def _solved(template: Univariate, rows: Rows, sample: Moments) -> tuple[Univariate, "_Equations"]:
    start = next(iter(template._starts(rows.pilot(PILOT).summarize(template._summarize))))
    start = _with_most_moments(start, template.blanks)
    powers = rows.summarize(partial(_power_sums, sample.mean, sample.sd or 1.0, 5)) / sample.n
    equations = _Equations(sample, powers, _assign(start, template.blanks))
    if (model := equations.solve(start, len(template.blanks))) is None:
        matched = " and ".join(_MOMENT_NAMES[order] for _, order in equations.orders)
        raise FitError(
            f"No {template!r} has the {matched} of these data, so the method of moments has no "
            "solution. Use maximum likelihood."
        )
    return template.fill(**model.params), equations


def _covariance_by_formula(model: Univariate, sample: Moments, blanks: Sequence[str]) -> Floats:
    """Only the mean and the variance were matched, so the higher powers play no part."""
    return _Equations(sample, np.zeros(5), _assign(model, blanks)).covariance(model, blanks)


def _power_sums(mean: float, sd: float, count: int, x: Floats, weights: Floats) -> Floats:
    z, term, sums = (x - mean) / sd, weights, np.empty(count)
    for power in range(count):
        sums[power], term = term.sum(), term * z
    return sums


def _with_most_moments(start: Univariate, blanks: Sequence[str]) -> Univariate:
    """Lighten the tail of a start whose moments do not all exist."""
    if np.isfinite(start._moments()).all():
        return start
    nearby = [start._moved([name], [step]) for step in _PROBES for name in blanks]
    return max(nearby, key=lambda model: np.isfinite(model._moments()).sum())


def _assign(start: Univariate, blanks: Sequence[str]) -> list[tuple[str, int]]:
    """Pair each blank, from locations to shapes, with the lowest free moment that it moves."""
    orders: dict[str, int] = {}
    domains = start._domains
    # A threshold must take the mean ahead of another location, such as a lognormal's mu.
    for name in sorted(blanks, key=lambda name: (domains[name].rank, name != "loc")):
        nearby = np.array([start._moved([name], [step])._moments() for step in _PROBES])
        moves = [len({*filter(math.isfinite, column)}) > 1 for column in nearby.T.tolist()]
        free = [k for k in range(len(moves)) if k not in orders.values()]
        if start._on_boundary([name]):
            orders[name] = free[0]
        elif moved := [k for k in free if moves[k]]:
            orders[name] = moved[0]
        else:
            raise FitError(
                f"{start.name} has no finite moment that determines {name}, so the method of "
                "moments does not apply. Use maximum likelihood."
            )
    return list(orders.items())


class _Equations:
    """The moment equations, solved one inside another so that each is a search along a line."""

    def __init__(self, sample: Moments, powers: Floats, orders: list[tuple[str, int]]) -> None:
        self.sample = sample
        #: The sample means of z⁰, z¹, z²…, for standardised z.
        self.powers = powers
        self.orders = orders
        self.unit = sample.sd or abs(sample.mean) or 1.0

    def residual(self, model: Univariate, order: int) -> float:
        """The model's moment less the sample's, without units."""
        moments, unit = model._moments(), self.unit
        if order == 0:
            return (moments[0] - self.sample.mean) / unit
        if order == 1:
            # Where the mean is not matched, the second moment is taken about the model's.
            return (moments[1] - self.sample.about(moments[0])) / unit / unit
        return moments[order] - self.powers[order + 1] + 3 * (order == 3)

    def solve(self, start: Any, count: int) -> Any:
        """A model that meets the first `count` equations, or None."""
        if count == 0:
            return start
        name, order = self.orders[count - 1]

        def solved(step: float) -> Any:
            return self.solve(start._moved([name], [step]), count - 1)

        def residual(step: float) -> float:
            try:
                return math.nan if (model := solved(step)) is None else self.residual(model, order)
            except (ArithmeticError, ValueError):
                return math.nan

        domain = start._domains[name]
        step = root_near_zero(residual, 1e30 if domain is LOCATION else 200.0)
        if step is not None and abs(residual(step)) < 1e-3:
            return solved(step)
        if math.inf in domain.edges:
            limit = self.solve(start._with(**{name: math.inf}), count - 1)
            return limit if limit and self.residual(limit, order) >= 0 else None
        return None

    def covariance(self, model: Univariate, blanks: Sequence[str]) -> Floats:
        """By the delta method, from each row's influence on the sample moments."""
        kept = [(name, k) for name, k in self.orders if not model._on_boundary([name])]
        names, orders = [name for name, _ in kept], [order for _, order in kept]
        jacobian = np.zeros((len(kept), len(kept)))
        for column, name in enumerate(names):
            # An offset rounds the step of a location, so a longer one is used.
            step = 1e-3 if model._domains[name] is LOCATION else 1e-5
            ahead, behind = (model._moved([name], [sign * step]) for sign in (1, -1))
            for row, order in enumerate(orders):
                change = self.residual(ahead, order) - self.residual(behind, order)
                jacobian[row, column] = change / (2 * step)
        # The model's own high moments are used, since a sample's are far too small in a heavy tail.
        levels = expit(np.linspace(-36, 36, 4001))
        x, masses = model._quantile(levels), normalized(levels * levels[::-1])
        powers = _power_sums(model._moments()[0], self.unit, 9, x, masses)
        skewness, kurtosis = powers[3:5]
        influence = np.array(
            [
                [0, 1, 0, 0, 0],
                [-powers[2], 0, 1, 0, 0],
                [skewness / 2, -3, -1.5 * skewness, 1, 0],
                [kurtosis, -4 * skewness, -2 * kurtosis, 0, 1],
            ]
        )[orders]
        products = powers[np.add.outer(np.arange(5), np.arange(5))]
        covariance = np.full_like(jacobian, np.nan)
        if (
            np.isfinite(jacobian).all()
            and np.linalg.det(jacobian)
            and self._has_moment(model, orders)
        ):
            effect = np.linalg.solve(jacobian, influence)
            covariance = effect @ products @ effect.T / self.sample.n
        return in_own_units(model, covariance, names, blanks)

    @staticmethod
    def _has_moment(model: Univariate, orders: list[int]) -> bool:
        """Whether the sample moments have a finite variance, judged by how the upper tail falls."""
        near, far = model._quantile(np.array([1 - 1e-12, 1 - 1e-15])) - model._moments()[0]
        return not 2 * (max(orders, default=0) + 1) * np.log(far / near) >= math.log(1e3)
