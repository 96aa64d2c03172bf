"""The information of a fit, by the route that suits it."""

import numpy as np

from suffice.core.arguments import check_choice
from suffice.core.errors import DataError, FitError, ModelError
from suffice.inference.result import Fit
from suffice.inference.uncertainty.expected import expected
from suffice.inference.uncertainty.information import (
    Information,
    from_covariance,
    observed,
    sandwich,
)

#: How many numbers printing may pass over to show standard errors: some tenths of a second.
_QUICK = 4e7
#: What an E-step costs for each of a model's parameters, however few the rows, in the same unit.
_OVERHEAD = 5000


@np.errstate(all="ignore")
def behind_errors(fit: Fit) -> Information:
    """The information whose inverse is `fit.cov`."""
    if fit._by_em:
        return observed(fit.template, fit.model, fit._rows())
    return from_covariance(fit.template, fit.model, fit.n, fit.cov)


@np.errstate(all="ignore")
def information_of(fit: Fit, kind: str) -> Information:
    check_choice("kind of information", kind, ("observed", "expected", "sandwich"))
    if not fit.converged or (fit._by_em and fit.degenerate):
        raise FitError(f"This fit has no information matrix. {' '.join(fit._doubts)}")
    if kind == "expected":
        return expected(fit._information._chart, fit._rows() if fit._has_rows else None)
    if not (fit._is_likeliest or fit.method == "unbiased"):
        raise ModelError(
            f"The {kind} information needs a maximum-likelihood fit. Use the bootstrap instead."
        )
    return fit._information if kind == "observed" else sandwich(fit._information, fit._rows())


def are_quick(fit: Fit, patience: float) -> bool:
    """Whether a fit by EM can have its standard errors measured at once."""
    model, rows = fit.model, fit._source
    if rows.glimpse is not rows:
        return False
    members = len(getattr(model, "_children", ())) or 1
    per_row = fit.n_params + members * (members if model._sequential else 1)
    work = len(rows) * (per_row**0.5 * members + 8 * (rows.gaps or rows.censored) * per_row)
    if 2 * fit.n_params * (work + _OVERHEAD * len(fit.params)) > _QUICK * patience:
        return False
    try:
        return fit._information is not None
    except (DataError, ModelError):
        return False
