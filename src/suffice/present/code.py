"""The Python that makes a result again."""

import math
from typing import Any

import numpy as np

from suffice.core.model import Model
from suffice.inference.compare import Comparison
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
    if isinstance(value, np.ndarray | np.generic):
        return code_of(value.tolist())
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
    return isinstance(value, np.ndarray) or value != default


def call(function: str, /, *placed: Any, **named: Any) -> Code:
    """Named arguments that are None are left out."""
    parts = [
        *map(code_of, placed),
        *[f"{k}={code_of(v)}" for k, v in named.items() if v is not None],
    ]
    return Code(f"{function}({', '.join(parts)})")


def remaking(result: Any, **extras: Any) -> Code | None:
    """From `data`, and from `extras` such as the weights."""
    data = Code("data")
    if type(result).__name__ == "Posterior":
        return call("sf.posterior", result.template, data, prior=result._given or None, **extras)
    fit = result.best if isinstance(result, Comparison) else result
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
    return call("sf.compare", data, [each.template for each in result], by=result.by, **search)
