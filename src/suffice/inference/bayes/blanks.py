"""Where a model's blanks are, and what values they can take."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from suffice.core.domains import Between, Domain, Positive, Probability
from suffice.core.errors import ModelError
from suffice.families.free_form import FreeForm
from suffice.models.latent import SPREADS, Latent


def nodes(model: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """A model and all that are inside it, each with the prefix of its parameters' names."""
    yield prefix, model
    for index, child in enumerate(getattr(model, "_children", ())):
        yield from nodes(child, f"{prefix}{model._prefix(index)}.")


def require_parametric(model: Any) -> None:
    for _, node in nodes(model):
        if isinstance(node, FreeForm) and node.blanks:
            raise ModelError(
                f"{node.name} has no fixed form, so it takes no prior and has no posterior. Fit it "
                "without one, or choose a family with parameters."
            )


def own_blanks(node: Any) -> list[str]:
    """Without those of its children, or one that follows from the others."""
    names = node._declared if hasattr(node, "_children") else node.params
    derived = "initial" if getattr(node, "starts_stationary", False) else None
    return [name for name in names if name != derived and getattr(node, name) is None]


def blanks_in(template: Any) -> Iterator[tuple[str, Any, str]]:
    """Each of `own_blanks` at every level: the prefix, the model that has it, and its own name."""
    for prefix, node in nodes(template):
        for name in own_blanks(node):
            yield prefix, node, name


def tied_blanks(template: Any) -> dict[str, str]:
    """Each shared spread after the first, with the first."""
    return {
        f"{prefix}{node._prefix(index)}.{name}": f"{prefix}{node._prefix(0)}.{name}"
        for prefix, node in nodes(template)
        if isinstance(node, Latent) and node._shared
        for index, child in enumerate(node._children)
        for name in child.blanks
        if index and name in SPREADS
    }


def domain_bounds(domain: Domain) -> tuple[float, float]:
    if isinstance(domain, Between):
        return domain.low, domain.high
    if isinstance(domain, Probability):
        return 0.0, 1.0
    return (0.0 if isinstance(domain, Positive) else -math.inf), math.inf


def structure_of(node: Any) -> str:
    return getattr(node, "structure", "full") if node._layout[0] == "table" else "sd"


def pattern_of(node: Any, name: str, d: int) -> Any:
    """A list or matrix of probabilities, with NaN where it is free."""
    if name == "transitions":
        return node._rules.pattern
    return np.full(getattr(node, "k", None) or len(getattr(node, "symbols", ())) or d, np.nan)
