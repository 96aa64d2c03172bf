"""Scores candidates by the probability that each gives the data."""

from collections.abc import Callable
from typing import Any

from suffice.core.errors import SufficeError
from suffice.core.types import Data, Seed
from suffice.inference.bayes.evidence import fractional_evidence, training_share
from suffice.inference.bayes.posterior import posterior_quietly
from suffice.inference.result import Fit


def evidence_scorer(
    priors: dict[Fit, Any], data: Data, weights: Data, seed: Seed, notes: list[str]
) -> Callable[[Fit], float]:
    posteriors, errors = {}, {}
    for fit, prior in priors.items():
        try:
            if fit.template.blanks:
                posteriors[fit] = posterior_quietly(fit.template, data, prior, weights, seed)
                notes += [f"{fit.model.name}: {c}" for c in posteriors[fit]._solution.cautions]
        except SufficeError as error:
            errors[fit] = error
    if share := training_share(list(posteriors.values())):
        notes.append(
            f"Some priors are improper, so {share:.2%} of the likelihood trains every prior, and "
            "the evidence is that of the rest."
        )

    def score(fit: Fit) -> float:
        if fit in errors:
            raise errors[fit]
        if fit not in posteriors:
            return (1 - share) * fit.loglik
        return fractional_evidence(posteriors[fit], share)

    return score
