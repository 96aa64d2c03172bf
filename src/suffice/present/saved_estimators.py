"""Estimators in a saved file: their parameters and fitted state, but never rows of data."""

from collections.abc import Callable
from typing import Any

import numpy as np

from suffice.core.errors import ModelError
from suffice.core.statistics import Scatters

Convert = Callable[[Any], Any]
#: What holds rows, or configures scikit-learn, and so is left out.
_UNSAVED = (
    "_kept",
    "_summaries",
    "_sizes",
    "_observed",
    "posteriors_",
    "_sklearn_output_config",
    "_metadata_request",
)


def is_estimator(value: Any) -> bool:
    return type(value).__module__.startswith("suffice.estimators.")


def estimator_record(estimator: Any, encode: Convert) -> dict[str, Any]:
    params = estimator.get_params(deep=False)
    if isinstance(params.get("random_state"), np.random.RandomState | np.random.Generator):
        raise ModelError(
            "An estimator whose random_state is a generator cannot be saved; give a number."
        )
    whole = estimator.__getstate__()
    state = {k: v for k, v in whole.items() if k not in params and k not in _UNSAVED}
    # The root of a table with fewer rows than columns is those rows.
    if "_root" in state and state["_root"].n <= len(state["_root"].mean):
        del state["_root"]

    def stored(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            return {"array": value.tolist(), "dtype": value.dtype.str}
        if type(value).__name__ in ("Scatters", "Root"):
            return {
                "statistic": type(value).__name__,
                "parts": list(map(stored, vars(value).values())),
            }
        return encode(value)

    return {
        "estimator": type(estimator).__name__,
        "params": {
            name: encode(np.asarray(v) if hasattr(v, "__array__") else v)
            for name, v in params.items()
        },
        "state": {name: stored(value) for name, value in state.items()},
    }


def estimator_from(
    name: Any, params: dict[str, Any], state: dict[str, Any], decode: Convert
) -> Any:
    from suffice import estimators
    from suffice.inference.pca import Root

    def restored(value: Any) -> Any:
        match value:
            case {"array": items, "dtype": str(kind)}:
                return np.array(items, np.dtype(kind[:2] if kind[1:2] == "U" else kind))
            case {"statistic": kind, "parts": list(parts)}:
                return {"Scatters": Scatters, "Root": Root}[kind](*map(restored, parts))
        return tuple(value) if isinstance(value := decode(value), list) else value

    if name not in estimators.__all__:
        raise ValueError(f"it names the unknown estimator {name!r:.60}")
    estimator = getattr(estimators, name)(**{key: decode(value) for key, value in params.items()})
    if shadowed := [key for key in state if hasattr(type(estimator), key) or key in params]:
        raise ValueError(f"its state has the unknown entry {shadowed[0]!r:.60}")
    vars(estimator).update({key: restored(value) for key, value in state.items()})
    return estimator
