"""From what users write as a prior to one distribution per blank, or pair of blanks."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from suffice.core.domains import COVARIANCE, WHOLE, Array, Simplex
from suffice.core.errors import ModelError
from suffice.families.beta import Beta
from suffice.families.dirichlet import Dirichlet
from suffice.families.distribution import Distribution
from suffice.families.from_scipy import from_scipy
from suffice.families.scalar import Scalar
from suffice.families.square_root import SquareRoot
from suffice.inference.bayes.beliefs import FLAT, Belief, Improper, Joint, Power, Shares, Single
from suffice.inference.bayes.blanks import (
    blanks_in,
    domain_bounds,
    nodes,
    own_blanks,
    pattern_of,
    require_parametric,
    structure_of,
)
from suffice.inference.bayes.normal_priors import InverseWishart, NormalPrior

#: A distribution by the full name of a blank, or by the names of a mean and a spread.
Stated = dict[Any, Any]

_NORMALS = {
    "Normal": ("mean", "sd"),
    "LogNormal": ("mu", "sigma"),
    "MultivariateNormal": ("mean", "cov"),
    "MultivariateT": ("loc", "scale"),
}


def names_of(key: Any) -> tuple[str, ...]:
    return key if isinstance(key, tuple) else (key,)


def within(stated: Stated, prefix: str, names: Any) -> Stated:
    """The part of a prior that is about `names` after a prefix, under those shorter names."""
    short = {prefix + name: name for name in names}
    return {
        tuple(map(short.get, key)) if isinstance(key, tuple) else short[key]: model
        for key, model in stated.items()
        if names_of(key)[0] in short
    }


def column_priors(template: Any, stated: Stated) -> list[Stated]:
    parts = enumerate(template.parts)
    return [within(stated, template._prefix(index) + ".", part.blanks) for index, part in parts]


def prefixed(stated: Stated, prefix: str) -> Stated:
    return {
        tuple(prefix + name for name in key) if isinstance(key, tuple) else prefix + key: model
        for key, model in stated.items()
    }


def or_flat(stated: Stated, blanks: Any) -> Stated:
    covered = {name for key in stated for name in names_of(key)}
    return stated | {name: FLAT for name in blanks if name not in covered}


def read_prior(template: Any, prior: Any) -> Stated:
    """A name without its prefix stands for every blank of that name; a full name overrules it."""
    require_parametric(template)
    if prior is None:
        return {}
    found: Stated = {}
    given = prior.items() if isinstance(prior, Mapping) else [(None, prior)]
    items = [(key, _as_model(value)) for key, value in given]
    matches = [list(_matches(template, key, value)) for key, value in items]
    for (key, value), own in zip(items, matches, strict=True):
        if not own:
            raise ModelError(_unmatched(template, key, value))
    ranks: dict[str, int] = {}
    for own in sorted(matches, key=len):
        for key, model in own:
            if taken := [name for name in names_of(key) if name in ranks]:
                if ranks[taken[0]] == len(own):
                    raise ModelError(f"The prior speaks of {taken[0]} twice.")
                continue
            found[key] = model
            ranks |= dict.fromkeys(names_of(key), len(own))
    return found


def _as_model(value: Any) -> Any:
    if hasattr(value, "update") and hasattr(value, "predictive"):
        raise ModelError("To go on from a posterior, call its update with the new data.")
    if hasattr(value, "kwds"):
        return from_scipy(value)
    return FLAT if isinstance(value, str) and value.lower() == "flat" else value


def _is_flat(value: Any) -> bool:
    """Safe for whatever a user gave: an array would compare entry by entry."""
    return isinstance(value, Improper) and value == FLAT


def _matches(template: Any, key: Any, value: Any) -> Iterator[tuple[Any, Any]]:
    """The blanks that one item of a prior speaks of, each with its distribution."""
    joint = isinstance(value, NormalPrior) and not isinstance(value, InverseWishart)
    every = {name for _, _, name in blanks_in(template)}
    for_chain = isinstance(value, Dirichlet) and every <= {"initial", "transitions"}
    for prefix, node in nodes(template):
        blanks = own_blanks(node)
        whole = key in (None, prefix[:-1], prefix.partition("[")[0])
        if isinstance(value, Mapping):
            direct = key == prefix[:-1] or (prefix.endswith("].") and prefix.count("[") == 1)
            if whole and direct:
                yield from prefixed(read_prior(node, value), prefix).items()
        elif joint:
            pair = _NORMALS.get(type(node).__name__, ("",))
            full = tuple(prefix + name for name in pair)
            if set(pair) <= set(blanks) and (whole or key in (pair, full)):
                yield full, value
        else:
            alone = len(every if key is None else blanks) == 1 or _is_flat(value) or for_chain
            for name in blanks:
                if key in (name, prefix + name) or (whole and alone):
                    yield prefix + name, value
                elif any(key in (square, prefix + square) for square in _squares(name)):
                    yield prefix + name, _root_of(value)


def _squares(name: str) -> list[str]:
    return [f"{name}^2", f"{name}**2"] + ["var", "variance"] * (name in ("sd", "sigma"))


def _root_of(model: Any) -> Any:
    return Improper(2 * model.power + 1) if isinstance(model, Improper) else SquareRoot(model)


def _unmatched(template: Any, key: Any, value: Any) -> str:
    blanks = ", ".join(template.blanks[:12]) or "none"
    if isinstance(value, NormalPrior):
        return f"{type(value).__name__} does not suit {template.name}, whose blanks are: {blanks}."
    if key is None:
        return (
            f"Give the prior as a dict by parameter name, not {value!r:.60}. "
            f"{template.name}'s blanks are: {blanks}."
        )
    return f"The prior names {key!r}, which is not a blank of {template.name}. They are: {blanks}."


def beliefs_of(template: Any, stated: Stated, d: int) -> list[Belief]:
    """`d` is the number of columns in the data."""
    owners = {prefix + name: (node, name) for prefix, node, name in blanks_in(template)}
    return [_belief(key, model, *owners[names_of(key)[-1]], d) for key, model in stated.items()]


def _belief(key: Any, model: Any, node: Any, name: str, d: int) -> Belief:
    domain = node._domains[name]
    d = d if node._layout[0] == "table" else 1
    if isinstance(domain, Simplex):
        pattern = pattern_of(node, name, d)
        return Shares(key, _concentrations(key, model, pattern.shape), pattern)
    if isinstance(model, Improper):
        model._require_filled()
        signed = domain is not COVARIANCE and domain_bounds(domain)[0] < 0 and name != "high"
        if model.power and signed:
            raise ModelError(f"{key} can be negative, so its only improper prior is flat.")
        return Power(key, model, domain is COVARIANCE)
    if isinstance(key, tuple) or (isinstance(model, InverseWishart) and domain is COVARIANCE):
        return model._belief(names_of(key), structure_of(node), d)
    if isinstance(model, Distribution) and domain is not COVARIANCE:
        model._require_filled()
        if isinstance(domain, Array) and model._layout[:2] == ("table", d) and not model._discrete:
            return Joint(key, model)
        if isinstance(model, Scalar) and model._layout[0] != "table":
            if domain is WHOLE and not model._discrete:
                raise ModelError(f"{key} is a whole number, so its prior must be a count family.")
            if not (model._discrete and isinstance(domain, Array)):
                return Single(key, model, (d,) * isinstance(domain, Array))
    wanted = "a filled model of one variable, such as sf.Normal(0, 2)"
    if isinstance(domain, Array):
        wanted = "an InverseWishart" if domain is COVARIANCE else f"a filled model of {d} variables"
    raise ModelError(f"The prior for {key} must be {wanted}, not {model!r:.80}.")


def _concentrations(key: str, model: Any, shape: tuple[int, ...]) -> Any:
    if _is_flat(model):
        return np.ones(shape)
    rows: list[Any] = []
    for row in model if isinstance(model, list | tuple) and len(shape) == 2 else [model]:
        if not isinstance(row, Dirichlet | Beta):
            raise ModelError(f"The prior for {key} must be a Dirichlet, not {row!r:.80}.")
        row._require_filled()
        rows.append(row.alpha if isinstance(row, Dirichlet) else [row.a, row.b])
    if len(rows) not in (1, shape[0]) or any(len(row) != shape[-1] for row in rows):
        raise ModelError(
            f"The prior for {key} must have {shape[-1]} entries, and one row or one for each. "
            "If the data lack some symbols, list them all in the model's symbols."
        )
    return np.broadcast_to(rows if len(shape) == 2 else rows[0], shape)
