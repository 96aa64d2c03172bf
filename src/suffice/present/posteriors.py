"""A posterior as plain values."""

from typing import Any

from suffice.inference.bayes.posterior import Posterior
from suffice.inference.bayes.printing import prior_texts
from suffice.inference.result import Fit
from suffice.present.records import fit_record


def posterior_record(posterior: Posterior, fit: Fit | None, level: float) -> dict[str, Any]:
    return {
        "family": posterior.template.name,
        "n": posterior.n,
        "n_missing": posterior.n_missing,
        "route": posterior.route,
        "prior": prior_texts(posterior),
        "mean": posterior.mean,
        "sd": posterior.sd,
        "mode": posterior.mode,
        "level": level,
        "interval": posterior.interval(level),
        "log_evidence": posterior.log_evidence,
        "ml": fit and fit_record(fit),
    }
