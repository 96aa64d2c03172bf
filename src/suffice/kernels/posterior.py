"""Bayes' rule over components: from joint log densities to responsibilities."""

import numpy as np

from suffice.core.types import Floats
from suffice.kernels.compiler import frozen, helper, inlined, kernel
from suffice.kernels.strips import (
    TILE,
    WIDTH,
    aligned,
    exp,
    if_less,
    load,
    log,
    maximum,
    splat,
    store,
    total,
)  # fmt: skip


@inlined
def copy_in(source: Floats, start: int, count: int, line: Floats) -> None:
    """Copy part of a row into a tile's line, and pad it with zeros to whole strips."""
    part = source[start : start + count]
    for r in range(count):
        line[r] = part[r]
    for r in range(count, count + -count % WIDTH):
        line[r] = 0.0


@inlined
def copy_out(line: Floats, start: int, count: int, target: Floats) -> None:
    part = target[start : start + count]
    for r in range(count):
        part[r] = line[r]


@helper
def normalize(joint: Floats, weights: Floats, count: int) -> float:
    """Turn a tile of joint log densities into weighted responsibilities.

    Each row's weight, in `weights[0]`, is replaced by its log-likelihood. Returns their weighted
    sum. An impossible row has a log-likelihood of −inf and no responsibilities.
    """
    loglik = splat(0.0)
    for r in range(0, count, WIDTH):
        top = splat(-1e308)
        for j in range(len(joint)):
            top = maximum(top, load(joint, j, r))
        evidence = splat(0.0)
        for j in range(len(joint)):
            term = exp(load(joint, j, r) - top)
            store(joint, j, r, term)
            evidence += term
        weight, marginal = load(weights, 0, r), top + log(evidence)
        loglik += if_less(0.0, weight, weight * marginal, 0.0)
        store(weights, 0, r, marginal)
        share = if_less(0.0, evidence, weight / evidence, 0.0)
        for j in range(len(joint)):
            store(joint, j, r, load(joint, j, r) * share)
    return total(loglik)


@kernel
def _posterior(
    densities: Floats, log_priors: Floats, weights: Floats, marginals: Floats, scratch: Floats
) -> float:
    joint, last = scratch[:-1], scratch[-1:]
    loglik = 0.0
    for start in range(0, len(weights), TILE):
        count = min(TILE, len(weights) - start)
        for j in range(len(joint)):
            copy_in(densities[j], start, count, joint[j])
            for r in range(0, count, WIDTH):
                store(joint, j, r, load(joint, j, r) + log_priors[j])
        copy_in(weights, start, count, last[0])
        loglik += normalize(joint, last, count)
        for j in range(len(joint)):
            copy_out(joint[j], start, count, densities[j])
        copy_out(last[0], start, count, marginals)
    return loglik


def posterior(densities: Floats, log_priors: Floats, weights: Floats) -> tuple[float, Floats]:
    """Overwrite log densities (components × rows) with responsibilities times `weights`.

    Returns the weighted log-likelihood, and that of each row.
    """
    marginals, scratch = np.empty(len(weights)), aligned(len(densities) + 1)
    return _posterior(densities, log_priors, frozen(weights), marginals, scratch), marginals
