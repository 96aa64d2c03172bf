"""Undo label switching: put a model's components or states in the places of another's."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.special import softmax

from suffice.core.types import Floats, Ints
from suffice.data.rows import Rows
from suffice.families.von_mises import VonMises
from suffice.inference.batches.simulation import Simulator, blank_design
from suffice.models.latent import Latent

#: Members are matched by which of this many rows they claim.
_PROBES = 500

Adjustment = Callable[[Any], Any]


def aligner(template: Any, reference: Any) -> Adjustment | None:
    """A function that reorders fits of `template` to match `reference`, if they have an order."""
    if isinstance(template, VonMises):
        return partial(_unwrapped, reference)
    pairs = zip(*(getattr(m, "_children", ()) for m in (template, reference)), strict=True)
    inner = [aligner(*pair) for pair in pairs]
    if not isinstance(template, Latent):
        return partial(_within, inner) if any(inner) else None
    rng, size = np.random.default_rng(0), max(_PROBES // len(inner), 20)
    draws = (Simulator(c, blank_design(c, size)).draw(1, rng) for c in reference._children)
    probes = Rows(np.concatenate([stack.rows.values for stack in draws]))
    return partial(_aligned, template, probes, _claims(reference, probes), inner)


def _unwrapped(reference: VonMises, model: VonMises) -> VonMises:
    """With its angle on the same turn of the circle as the reference's."""
    return model._with(loc=reference.loc + math.remainder(model.loc - reference.loc, math.tau))


def _within(inner: list[Adjustment | None], model: Any) -> Any:
    pairs = zip(inner, model._children, strict=True)
    children = tuple(adjust(child) if adjust else child for adjust, child in pairs)
    return model._with(**{model._children_field: children})


@np.errstate(all="ignore")
def _claims(model: Any, probes: Rows) -> Floats:
    return np.nan_to_num(softmax(model._scorer.members.log_likelihoods(probes), axis=0))


def _aligned(
    template: Any, probes: Rows, claims: Floats, inner: list[Adjustment | None], model: Any
) -> Any:
    from scipy.optimize import linear_sum_assignment

    blanks = template._children
    alike = np.array([[first == second for second in blanks] for first in blanks])
    overlap = claims @ _claims(model, probes).T
    order = linear_sum_assignment(np.where(alike, overlap, -np.inf), maximize=True)[1]
    if _is_symmetry(template, order):
        own = {name: _permuted(vars(model)[name], order) for name in model._declared}
        children = tuple(model._children[j] for j in order)
        model = model._with(**model._accept(own), **{model._children_field: children})
    return _within(inner, model)


def _permuted(array: Any, order: Ints) -> Any:
    return array[np.ix_(*[order] * array.ndim)]


def _is_symmetry(template: Any, order: Ints) -> bool:
    """Whether all that the template holds is the same in this order."""
    held = [vars(template)[name] for name in template._declared]
    if template._sequential:
        held += [template._rules.pattern, np.isin(np.sort(order), template.final or ())]
    return all(
        np.array_equal(own, _permuted(own, order), equal_nan=True)
        for own in held
        if own is not None
    )
