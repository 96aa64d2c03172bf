"""The uncertainty of any function of a fitted model."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from suffice.core.arguments import check_interval
from suffice.core.caching import cached_property
from suffice.core.errors import ModelError
from suffice.core.text import estimate_text, interval_text
from suffice.core.types import Floats
from suffice.inference.frames import Tabular
from suffice.inference.result import Fit
from suffice.inference.uncertainty.information import MOST_PARAMETERS, Information
from suffice.inference.uncertainty.profile import Region, check_profiled


def as_numbers(value: Any) -> Floats:
    """What a user's function of a model returned."""
    with suppress(ValueError):
        if (array := np.asarray(value)).dtype.kind in "biuf":
            return array.astype(float)
    raise ModelError(f"The function must return numbers, not {value!r:.60}.")


@np.errstate(all="ignore")
def gradients(information: Information, function: Callable[[Any], Any]) -> Floats:
    """A function's values × the coordinates."""
    chart, count = information._chart, np.size(function(information._chart.model))
    columns = list(chart.differences(lambda u: np.ravel(function(chart.at(u))).astype(float)))
    return np.reshape(columns, (chart.size, count)).T


class Derived(Tabular):
    """A number, or an array of them, that is computed from a fitted model.

    Attributes
    ----------
    value
    se
        By the delta method; or by the bootstrap, where the function moves in jumps or only with a
        bound, or the model has no fixed form.
    method : {"wald", "bootstrap"}
        Which of those it is, and so the default for `interval`.
    """

    def __init__(self, fit: Fit, function: Callable[[Any], Any]) -> None:
        if not callable(function):
            raise ModelError(f"Give a function such as lambda m: m.mean, not {function!r:.60}.")
        value = function(fit.model)
        self._flat = as_numbers(value).ravel()
        self._fit, self._function, self._shape = fit, function, np.shape(value)
        self.value = self._shaped(self._flat)
        self._made_by(".derive", fit, function=...)
        self.method, self._variances = "wald", np.full(len(self._flat), np.nan)
        if not fit.model._parametric or fit.n_params > MOST_PARAMETERS:
            self.method = "bootstrap"
        elif fit._has_errors:
            self._differentiate()

    def _differentiate(self) -> None:
        information = self._fit._information
        self._gradients = gradients(information, self._function)
        self._variances = information._dispersion.variances(self._gradients)
        if not (flat := self._variances == 0).any():
            return
        chart = information._chart
        reach = np.minimum(4 * np.sqrt(information._dispersion.cov.diagonal()), 3.0) + chart.steps
        jumps = chart.differences(
            lambda u: 1.0 * np.ravel(self._function(chart.at(u))), steps=reach
        )
        with np.errstate(all="ignore"):
            moves = any(jump[flat].any() for jump in jumps)
        if moves or chart.irregular:
            self.method = "bootstrap"
        elif any(pinned.any() for pinned in chart.pinned.values()):
            self._variances[flat] = np.nan

    def _shaped(self, flat: Floats) -> Any:
        return flat.reshape(self._shape) if self._shape else flat.item()

    @cached_property
    def _draws(self) -> Floats:
        return self._fit.bootstrap()._of(self._function)

    @property
    @np.errstate(invalid="ignore")
    def se(self) -> Any:
        if self.method == "bootstrap":
            return self._shaped(self._draws.std(axis=0, ddof=1))
        return self._shaped(np.sqrt(self._variances))

    def interval(self, level: float = 0.95, method: str | None = None, **options: Any) -> Any:
        """The low and high end. The methods and their options are those of `Fit.interval`."""
        fit, method = self._fit, method or self.method
        z = check_interval(level, method, options)
        if method == "bootstrap":
            resampled = fit.bootstrap(**options)
            draws = resampled._of(self._function) if options else self._draws
            on_bound = bool(resampled._irregular) & ~(self._variances > 0)
            ends = resampled._ends(draws, self._flat, level, on_bound)
        elif method == "profile":
            ends = self._profile(z)
        elif not (self._variances >= 0).any():
            ends = np.full((2, len(self._flat)), np.nan)
        else:
            ends = self._bent(fit._information if method == "wald" else fit.information(method), z)
        return self._shaped(ends[0]), self._shaped(ends[1])

    @np.errstate(all="ignore")
    def _bent(self, information: Information, z: float) -> Floats:
        """The values at the two models that are z errors away in the direction that matters most.

        Unlike ± z errors, they are skewed as the estimate is, and are values that can occur.
        """
        chart, dispersion = information._chart, information._dispersion
        errors = np.sqrt(dispersion.variances(self._gradients))
        errors[np.isnan(self._variances) | ((errors == 0) & (self.method != "wald"))] = np.nan
        ends = self._flat + np.array([[-z], [z]]) * errors
        for i in np.flatnonzero(errors > 0):
            move = dispersion.cov @ self._gradients[i] * (z / errors[i])
            with suppress(ArithmeticError, ValueError):
                low, high = (np.ravel(self._function(chart.at(u)))[i] for u in (-move, move))
                # A function that turns back within that reach keeps the plain interval.
                if low < self._flat[i] < high:
                    ends[:, i] = low, high
        return ends

    def _profile(self, z: float) -> Floats:
        check_profiled(self._fit)
        constant = (self._variances == 0) & (self.method == "wald")
        ends = np.tile(np.where(constant, self._flat, np.nan), (2, 1))
        if len(smooth := np.flatnonzero(self._variances > 0)):
            region = Region(self._fit, z)
            for i in smooth:
                ends[:, i] = region.extremes(self._function, int(i))
        return ends

    def _columns(self) -> dict[str, Any]:
        low, high = map(np.ravel, self.interval())
        return {"estimate": self._flat, "se": np.ravel(self.se), "low": low, "high": high}

    def __repr__(self) -> str:
        lines = zip(*self._columns().values(), strict=True)
        return "\n".join(
            f"{estimate_text(value, se)}, 95% interval {interval_text(low, high, se) or 'unknown'}"
            for value, se, low, high in lines
        )
