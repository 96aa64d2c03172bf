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


def aligner(template: Any, reference: Any) -> Callable[[Any], Any] | None:
    """A function that reorders fits of `template` to match `reference`, if they have an order."""
    if not isinstance(template, Latent):
        parts = getattr(template, "parts", [template])
        circular = any(isinstance(part, VonMises) for part in parts)
        return partial(_unwrapped, reference) if circular else None
    rng = np.random.default_rng(0)
    simulators = [
        Simulator(child, blank_design(child, max(_PROBES // len(reference._children), 20)))
        for child in reference._children
    ]
    probes = Rows(np.concatenate([part.draw(1, rng).rows.values for part in simulators]))
    return partial(_aligned, template, reference, probes)


def _unwrapped(reference: Any, model: Any) -> Any:
    """With each angle on the same turn of the circle as the reference's."""
    if isinstance(model, VonMises):
        return model._with(loc=reference.loc + math.remainder(model.loc - reference.loc, math.tau))
    if hasattr(model, "parts"):
        return model._with(parts=tuple(map(_unwrapped, reference.parts, model.parts)))
    return model


def _claims(model: Any, probes: Rows) -> Floats:
    return np.nan_to_num(softmax(model._scorer.members.log_likelihoods(probes), axis=0))


def _aligned(template: Any, reference: Any, probes: Rows, model: Any) -> Any:
    from scipy.optimize import linear_sum_assignment

    if not isinstance(template, Latent):
        return _unwrapped(reference, model)
    blanks = template._children
    alike = np.array([[first == second for second in blanks] for first in blanks])
    overlap = _claims(reference, probes) @ _claims(model, probes).T
    order = linear_sum_assignment(np.where(alike, overlap, -np.inf), maximize=True)[1]
    if not _is_symmetry(template, order):
        order = np.arange(len(blanks))
    members = zip(blanks, reference._children, order, strict=True)
    children = tuple(_aligned(b, r, probes, model._children[j]) for b, r, j in members)
    own = {name: _permuted(vars(model)[name], order) for name in model._declared}
    return model._with(**model._accept(own), **{model._children_field: children})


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
