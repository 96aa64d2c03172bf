"""Whether one model is a special case of another, and of what kind."""

import math
from typing import Any

import numpy as np

from suffice.core.domains import WHOLE
from suffice.families import catalog as f
from suffice.families.multivariate_normal import STRUCTURES, MultivariateNormal
from suffice.families.multivariate_t import MultivariateT
from suffice.families.shifted import Shifted
from suffice.models.latent import Latent

#: How many of the larger model's blanks the smaller one holds at a limit of their domain; inf if
#: the usual theory fails outright; None if it is no special case.
Limits = float | None


def _as_member(model: Any, family: type) -> Any:
    """The same template, written as one of another family where that has it as a special case."""
    p = model.params

    def exponential(shape: float) -> dict[str, Any]:
        return {"shape": shape, "scale": p["rate"] and 1 / p["rate"]}

    def normal(spread: str) -> dict[str, Any]:
        return {"df": math.inf, "loc": p["mean"], "scale": p[spread]}

    forms = {
        (f.Exponential, f.Gamma): lambda: exponential(1),
        (f.Exponential, f.Weibull): lambda: exponential(1),
        (f.Exponential, f.GeneralizedPareto): lambda: exponential(0),
        (f.Rayleigh, f.Weibull): lambda: {"shape": 2, "scale": p["scale"] and p["scale"] * 2**0.5},
        (f.Gumbel, f.GEV): lambda: p | {"shape": 0},
        (f.Cauchy, f.StudentT): lambda: p | {"df": 1},
        (f.Normal, f.StudentT): lambda: normal("sd"),
        (f.Poisson, f.NegativeBinomial): lambda: {"mean": p["rate"], "size": math.inf},
        (MultivariateNormal, MultivariateT): lambda: normal("cov"),
    }
    form = forms.get((type(model), family))
    return family(**form()) if form else model


def nesting(small: Any, large: Any) -> Limits:
    """Of two templates."""
    if isinstance(large, Latent):
        return _in_latent(small, large)
    if isinstance(large, Shifted) and not isinstance(small, Shifted):
        # The range of the values depends on the threshold.
        inside = large.loc is None and nesting(small, large.model) is not None
        return math.inf if inside else None
    small = _as_member(small, type(large))
    if type(small) is not type(large):
        return None
    if isinstance(large, Shifted):
        inner = nesting(small.model, large.model)
        if inner is None or large.loc not in (None, small.loc):
            return None
        return math.inf if large.loc is None else inner
    if hasattr(large, "parts"):
        return _total([*map(nesting, small.parts, large.parts)])
    if isinstance(large, MultivariateNormal) and (
        STRUCTURES.index(small.structure) < STRUCTURES.index(large.structure)
    ):
        return None
    limits = _own(small, large)
    # An even spread round the circle has no direction, so that is not identified.
    aimless = isinstance(large, f.VonMises) and small.concentration == 0 and large.loc is None
    return math.inf if limits and aimless else limits


def _total(parts: list[Limits]) -> Limits:
    return None if None in parts else sum(part or 0 for part in parts)


def _own(small: Any, large: Any) -> Limits:
    """By the parameters that are not a member's."""
    limits: list[Limits] = []
    for name, domain in large._declared.items():
        held, bound = vars(small)[name], vars(large)[name]
        if name == "transitions":
            narrow, wide = small._rules.pattern, large._rules.pattern
            fits = narrow.shape == wide.shape and (np.isnan(wide) | (narrow == wide)).all()
            limits.append(((narrow == 0) & np.isnan(wide)).sum() if fits else None)
        elif name == "initial" and small.starts_stationary != large.starts_stationary:
            limits.append(math.inf if small.starts_stationary and bound is None else None)
        elif bound is not None:
            alike = held is not None and np.shape(held) == np.shape(bound)
            limits.append(0 if alike and np.allclose(held, bound, 1e-12, 0) else None)
        elif held is not None and np.ndim(held):
            limits.append((held == 0).sum() if name in ("probs", "weights", "initial") else 0)
        elif held is not None:
            limits.append(math.inf if domain is WHOLE else held in domain.edges)
    return _total(limits)


def _in_latent(small: Any, large: Any) -> Limits:
    members, wider = (small._children if isinstance(small, Latent) else (small,)), large._children
    if small._sequential and not (large._sequential and isinstance(small, Latent)):
        return None
    if large.shared and len(members) > 1 and not small.shared:
        return None
    if type(small) is type(large) and len(members) == len(wider):
        same_ends = getattr(small, "final", None) == getattr(large, "final", None)
        return _total([_own(small, large), *map(nesting, members, wider)]) if same_ends else None
    # A member too many is not identified: it may have no weight, or copy another.
    free = len(large._declared) == sum(vars(large)[name] is None for name in large._declared)
    free = free and (not large._sequential or large._rules.free.all())
    unused = list(wider)
    for member in members:
        host = next((own for own in unused if nesting(member, own) is not None), None)
        if host is None:
            return None
        unused.remove(host)
    if len(wider) == 1:
        return nesting(members[0], wider[0])
    return math.inf if free else None
