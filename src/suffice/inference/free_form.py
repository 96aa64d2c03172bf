"""Fits of models with no fixed form, which have no standard errors and no count of parameters."""

import math
from typing import Any

import numpy as np

from suffice.core.caching import cached_property
from suffice.core.errors import ModelError
from suffice.core.text import table
from suffice.core.types import Floats
from suffice.families.free_form import FreeForm
from suffice.inference.result import Estimate, Fit

_NOTE = (
    "With no fixed form there are no standard errors, AIC or BIC, and the loglik flatters the "
    "model. Compare it with others by held-out likelihood."
)


def fit_free_form(template: FreeForm, rows: Any, method: str) -> Estimate:
    if method != "ml":
        raise ModelError(f'method="{method}" does not apply to {template.name}; leave it out.')
    return Estimate(template._fitted(rows) if template.blanks else template, math.nan, None)


def as_fit(template: Any, *arguments: Any) -> Fit:
    """The kind of `Fit` that suits the model."""
    return (Fit if template._parametric else FreeFormFit)(template, *arguments)


class FreeFormFit(Fit):
    """Its `loglik` is worked out when first read, since that takes longer than the fit."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        del self.loglik, self.history

    @cached_property
    def loglik(self) -> float:  # type: ignore[override]
        return self.model._loglik(self._source)

    @cached_property
    def history(self) -> list[float]:  # type: ignore[override]
        return [self.loglik]

    @cached_property
    def n_params(self) -> Any:
        return math.nan

    @cached_property
    def se(self) -> dict[str, Any]:
        return {}

    @cached_property
    def cov(self) -> Floats:
        return np.zeros((0, 0))

    def interval(self, *arguments: Any, **options: Any) -> dict[str, tuple[Any, Any]]:
        return {}

    @property
    def notes(self) -> list[str]:
        return [*self._cautions, _NOTE]

    def __repr__(self) -> str:
        model = self.model
        rows = [("setting", "value")]
        for index, part in enumerate(getattr(model, "parts", [model])):
            prefix = "" if part is model else f"{model._prefix(index)}."
            rows += [(prefix + label, value) for label, value, *_ in list(part._table())[1:]]
        heading = f"{model.name}, {self._data_text}"
        return "\n".join([heading, table(rows, "<<"), f"loglik {self.loglik:.3f}", *self.notes])
