"""Results as plain values, ready for strict JSON."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from suffice.inference.result import Fit


def fit_record(fit: Fit) -> dict[str, Any]:
    model = fit.model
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
            "se": fit.se,
            "interval": fit.interval(),
            "loglik": fit.loglik,
            "aic": fit.aic,
            "bic": fit.bic,
            "n_params": fit.n_params,
            "converged": fit.converged,
            "degenerate": fit.degenerate,
            "boundary": fit.boundary,
            "notes": fit.notes,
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
