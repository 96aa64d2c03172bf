"""Results as plain values, ready for strict JSON."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from suffice.inference.result import Fit


def fit_record(fit: Fit, patience: float = 1.0) -> dict[str, Any]:
    """Standard errors that would take long, for this `patience`, are None."""
    model, blanks = fit.model, fit.template.blanks
    slow = fit._by_em and fit._has_errors and not fit._shows_errors(patience)
    described = {
        name: getattr(model, name)
        for name in ("symbols", "k", "shared", "topology")
        if name in model._defaults
    }
    return plain(
        {
            "family": model.name,
            "params": fit.params,
            **described,
            "se": dict.fromkeys(blanks) if slow else fit.se,
            "interval": dict.fromkeys(blanks, (None, None)) if slow else fit.interval(),
            "loglik": fit.loglik,
            "aic": fit.aic,
            "bic": fit.bic,
            "n_params": fit.n_params,
            "converged": fit.converged,
            "degenerate": fit.degenerate,
            "boundary": fit.boundary,
            "notes": fit._notes(not slow) if fit._by_em else fit.notes,
        }
    )


def plain(value: Any) -> Any:
    """Lists for arrays, and None for NaN and ±inf, which JSON lacks."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
