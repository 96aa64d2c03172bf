"""The Python that makes a result again."""

import inspect
import math
from typing import Any

import numpy as np

from suffice.core.model import Model
from suffice.inference.compare import Comparison
from suffice.inference.groups import Groups
from suffice.inference.result import Fit


class Code(str):
    """Text that is already Python."""


def code_of(value: Any) -> str:
    if isinstance(value, Code):
        return value
    if isinstance(value, Model):
        given = {k: v for k, v in value._arguments.items() if _differs(v, value._defaults[k])}
        if (members := getattr(value, "_children", ())) and "k" in given and len(set(members)) == 1:
            given[value._children_field] = members[0]  # type: ignore[attr-defined]
        ours = type(value).__module__.startswith("suffice.")
        return call("sf." * ours + type(value).__name__, **given)
    if type(value).__module__.startswith("suffice."):
        return f"sf.{value!r}"
    if hasattr(value, "tolist") or hasattr(value, "to_numpy"):
        return code_of(np.asarray(value).tolist())
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(code_of, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key!r}: {code_of(own)}" for key, own in value.items()) + "}"
    return (
        f"float({str(value)!r})"
        if isinstance(value, float) and not math.isfinite(value)
        else repr(value)
    )


def _differs(value: Any, default: Any) -> bool:
    return hasattr(value, "shape") or value != default


def call(function: str, /, *placed: Any, **named: Any) -> Code:
    """Named arguments that are None are left out."""
    parts = [
        *map(code_of, placed),
        *[f"{k}={code_of(v)}" for k, v in named.items() if v is not None],
    ]
    return Code(f"{function}({', '.join(parts)})")


def script_of(result: Any, weighted: bool) -> list[str]:
    """Lines that set `result` and print it, from variables that the reader supplies."""
    kind, weights = type(result).__name__, Code("weights") if weighted else None
    hint, shown = "Any name that is not set here, such as data, is as you first gave it.", ""
    if made := getattr(result, "_call", None):
        code: Any = _called_again(*made)
    elif kind == "PolynomialFit":
        how: Any = {"degree": result.degree}
        if result.by:
            how = {"max_degree": result.path["degree"][-1], "by": result.by}
        code = call("sf.fit_polynomial", Code("x"), Code("y"), **how, weights=weights)
        hint = "x and y are the columns that were fitted."
    elif hasattr(result, "get_params"):
        labels = [Code("labels")] * (hasattr(result, "classes_") or hasattr(result, "support_"))
        code = call(f"{_unfitted(result)}.fit", Code("data"), *labels, sample_weight=weights)
        shown = ".model_" if hasattr(result, "model_") else ".order_[: result.n_features_]"
    else:
        code = remaking(result, **({"weights": weights} if weighted else {}))
    return [f"# {hint}", f"result = {code}", f"print(result{shown})"] if code else []


def _called_again(function: str, placed: Any, named: dict[str, Any]) -> Code:
    placed = [remaking(own) if isinstance(own, Fit) else own for own in placed]
    if function.startswith("."):
        function = placed.pop(0) + function
    named = {name: Code(name) if value is ... else value for name, value in named.items()}
    return call(function, *placed, **named)


def _unfitted(estimator: Any) -> Code:
    defaults = inspect.signature(type(estimator)).parameters
    given = {
        name: Code(name) if isinstance(value, np.random.RandomState) else value
        for name, value in estimator.get_params(deep=False).items()
        if _differs(value, defaults[name].default)
    }
    return call(f"sf.estimators.{type(estimator).__name__}", **given)


def remaking(result: Any, **extras: Any) -> Code | None:
    """From `data`, and from `extras` such as the weights."""
    data = Code("data")
    if type(result).__name__ == "Posterior":
        return call("sf.posterior", result.template, data, prior=result._given or None, **extras)
    fit = result.best if isinstance(result, Comparison) else result
    fit = next(iter(result.values())) if isinstance(result, Groups) else fit
    if not isinstance(fit, Fit):
        return None
    own, source = fit._options, getattr(fit._source, "glimpse", None)
    if not extras and source is not None:
        given = {
            "weights": fit._source is source and source.given_weights is not None,
            "labels": source.labelled,
        }
        extras = {role: Code(role) for role, has in given.items() if has}
    search = {"method": None if fit.method == "ml" else fit.method, **extras}
    search |= {"max_iter": own.max_iter, "tol": own.tol, "restarts": own.restarts}
    search |= {"seed": own.seed or None} if isinstance(own.seed, int) else {}
    if fit is result:
        return call("sf.fit", fit.template, data, start=own.start, prior=own.prior, **search)
    if isinstance(result, Groups):
        return call("sf.fit_groups", fit.template, data, by=Code("keys"), **search)
    candidates = [each.template for each in result]
    if result._priors:
        search["prior"] = result._priors
    else:
        candidates += [each.model for each in result.failures]
    test = Code("test") if result.by == "heldout" and not result.folds else None
    return call(
        "sf.compare", data, candidates, by=result.by, folds=result.folds, test=test, **search
    )
