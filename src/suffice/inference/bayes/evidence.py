"""Evidences that can be compared with each other."""

from collections.abc import Sequence

import numpy as np

from suffice.core.errors import DataError
from suffice.inference.bayes.posterior import Posterior
from suffice.inference.bayes.routes import solve


def training_share(posteriors: Sequence[Posterior]) -> float:
    """The share of the likelihood that makes every improper prior proper; 0 if none is.

    It is O'Hagan's fractional Bayes factor, with one row more than the largest model needs.
    """
    improper = [own for own in posteriors if not own._is_proper]
    if not improper:
        return 0.0
    rows = 1 + max(max(len(own.prior), _columns(own) + 1) for own in improper)
    if rows >= (n := improper[0].n):
        raise DataError(f"With only {n:g} rows, evidence needs a proper prior for every blank.")
    return rows / n


def _columns(posterior: Posterior) -> int:
    return getattr(posterior._observed, "dimension", 1)


@np.errstate(all="ignore")
def fractional_evidence(posterior: Posterior, share: float) -> float:
    """The log evidence of the rest of the likelihood, after `share` of it has trained the prior."""
    if not share:
        return posterior.log_evidence
    trained = solve(
        posterior.template, posterior.prior, posterior._observed, posterior._seed, share
    )
    return posterior.log_evidence - trained.log_evidence()
