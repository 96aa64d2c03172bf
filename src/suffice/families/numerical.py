"""The general routes from a log density to tails, moments and derivatives."""

import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any, ClassVar, Self

import numpy as np

from suffice.core import domains
from suffice.core.differences import numerical_score
from suffice.core.errors import ModelError
from suffice.core.outline import Outline
from suffice.core.quadrature import Integral, Masses, Series
from suffice.core.statistics import Score
from suffice.core.types import Floats
from suffice.data.rows import Rows
from suffice.families.gauge import Gauge, outer_product_score
from suffice.families.univariate import Univariate


class Numerical(Univariate):
    """A subclass may replace any of these routes with a formula."""

    _whole: ClassVar[bool]

    def fill(self, **values: Any) -> Self:
        model = super().fill(**values)
        # Differences are taken by these alone: a held parameter may sit where it cannot move.
        vars(model)["_free"] = self.blanks or self._movable
        return model

    @property
    def _movable(self) -> Sequence[str]:
        smooth = (name for name, domain in self._domains.items() if domain is not domains.WHOLE)
        return vars(self).get("_free") or tuple(smooth)

    def _log_density(self, x: Floats) -> Floats:
        low, high = self._bounds
        inside = self._support.contains(x) & (x >= low) & (x <= high)
        # NumPy's scalars overflow to inf where Python's floats would raise.
        model = self._cached("scalars", self._with_scalars)
        result = np.full(len(x), -np.inf)
        result[inside] = model._logpdf(x[inside])
        return np.fmax(result, -np.inf, out=result)

    def _with_scalars(self) -> Self:
        params = self.params
        return self._with(**{k: np.float64(v) for k, v in params.items() if type(v) is float})

    # Tails, quantiles and moments.

    @property
    def _outline(self) -> Outline:
        return self._cached("outline", self._survey)

    def _survey(self) -> Outline:
        return Outline(self._log_density, self._bounds, self._hints.values(), self._whole)

    @property
    def _hints(self) -> dict[str, float]:
        """For each parameter, the value at which it may make the density peak or break."""
        return self.params

    @property
    def _masses(self) -> Masses:
        return self._cached("masses", self._tabulate)

    def _tabulate(self) -> Masses:
        masses = (Series if self._whole else Integral)(self._log_density, self._outline.edges())
        if not abs(masses.total - 1) < 0.01:
            raise ModelError(
                f"The total probability under {self!r} is {masses.total:.4g}, not 1. Check its "
                "support, and that _logpdf includes the normalising constant."
            )
        return masses

    def _check_total(self) -> None:
        """Refuse a density that lacks its constant, since its fit would be silently wrong."""
        with np.errstate(all="ignore"):
            self._cached("masses", self._tabulate)

    def _cdf(self, x: Floats) -> Floats:
        return self._masses.cdf(x)

    def _sf(self, x: Floats) -> Floats:
        return self._masses.sf(x)

    def _quantile(self, p: Floats) -> Floats:
        return self._masses.quantile(p)

    def _moments(self) -> tuple[float, ...]:
        # The method of moments probes parameters so extreme that doubles cannot hold their mass.
        with suppress(ModelError):
            return self._masses.moments()
        return (math.nan,) * 3

    def _moment(self, index: int) -> float:
        if math.isnan(moment := super()._moment(index)):
            self._check_total()
        return moment

    def _rough_moments(self) -> tuple[float, ...]:
        return float(self._outline.quantiles(np.array(0.5))), self._outline.spread**2

    # Derivatives.

    @property
    def _gauge(self) -> Gauge:
        with np.errstate(all="ignore"):
            return self._cached("gauge", lambda: Gauge.of(self, self._outline, self._movable))

    def _slope(self, name: str) -> float:
        real = self._domains[name] is domains.LOCATION
        return self._gauge.units[name] if real else super()._slope(name)

    def _moved(self, names: Sequence[str], steps: Iterable[float]) -> Self:
        steps = list(steps)
        moved = super()._moved(names, steps)
        # A score is in the units of its model, so the last small step must not change them.
        if max(map(abs, steps), default=0) < 0.05:
            moved._cached("gauge", lambda: self._gauge)
        return moved

    def _score(self, stats: Any) -> Score:
        return self._scored(lambda m: m._log_density(stats.values), stats.weights, self._movable)

    def _block_score(self, block: Rows, weights: Floats, names: Sequence[str]) -> Score:
        return self._scored(lambda model: model._log_likelihoods(block), weights, names)

    def _scored(
        self, logs: Callable[[Self], Floats], weights: Floats, names: Sequence[str]
    ) -> Score:
        names = [name for name in names if not self._on_boundary([name])]
        if self._gauge.kinked:
            return outer_product_score(logs, weights, self, names)
        return self._differentiate(lambda m: (logs(m) * weights).sum(), names, weights.sum())

    def _differentiate(
        self, loglik: Callable[[Self], Any], names: Sequence[str], n: float
    ) -> Score:
        gauge = self._gauge
        return numerical_score(loglik, self, names, float(n), gauge.information, gauge.noise)
