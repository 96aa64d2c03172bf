"""One column of a model of several, as a family of one variable."""

import math
from typing import Any

from suffice.families.beta import Beta
from suffice.families.dirichlet import Dirichlet
from suffice.families.normal import Normal
from suffice.families.student_t import StudentT
from suffice.models.mixture import Mixture


def marginal(model: Any, column: int) -> Any:
    """None where the column has no family of its own."""
    if model._layout[0] != "table":
        return model
    if isinstance(model, Mixture):
        parts = [marginal(component, column) for component in model.components]
        return None if None in parts else Mixture(parts, weights=model.weights)
    if hasattr(model, "parts"):
        return model.parts[column]
    if hasattr(model, "_centre_and_matrix"):
        centre, matrix = model._centre_and_matrix
        loc, scale = centre[column], math.sqrt(matrix[column, column])
        return StudentT(model.df, loc, scale) if hasattr(model, "df") else Normal(loc, scale)
    if isinstance(model, Dirichlet):
        return Beta(model.alpha[column], model.alpha.sum() - model.alpha[column])
    return None if model._parametric else model.marginal(column)
