"""The likelihood-ratio test of a model against a larger one that contains it."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import chdtrc

from suffice.core.arguments import check_choice, check_count, random_source
from suffice.core.errors import DataError, FitError, ModelError
from suffice.core.types import Seed
from suffice.data.rows import Rows
from suffice.inference.batches.batch import Batch, refit_options, simulator_for
from suffice.inference.batches.simulation import Simulator
from suffice.inference.batches.stack import portions
from suffice.inference.checking.nesting import Limits, nesting
from suffice.inference.frames import Tabular, columns_of
from suffice.inference.result import Fit

#: Besag and Clifford's rule ends the draws once this many have been as extreme as the data.
_ENOUGH = 20


@dataclass(frozen=True, repr=False)
class LikelihoodRatio(Tabular):
    """Twice the gain in log-likelihood from `null` to `alternative`, and its p-value.

    `method` is "chi2"; "boundary", for the even mixture of χ² with `df` and `df` − 1 degrees of
    freedom; or "bootstrap".
    """

    null: Fit
    alternative: Fit
    statistic: float
    df: int
    pvalue: float
    method: str

    @property
    def _names(self) -> list[str]:
        both = self.null.template, self.alternative.template
        return [repr(own) if both[0].name == both[1].name else own.name for own in both]

    def _columns(self) -> dict[str, Any]:
        line = *self._names, self.statistic, self.df, self.pvalue, self.method
        return columns_of("null alternative statistic df pvalue method", [line])

    def __repr__(self) -> str:
        return (
            f"{' against '.join(self._names)}: statistic {self.statistic:.2f}, {self.df} df, "
            f"p = {self.pvalue:.3g} ({self.method})"
        )


def limits_between(null: Fit, alternative: Fit) -> Limits:
    if not (null.model._parametric and alternative.model._parametric):
        return None
    larger = null.n_params < alternative.n_params
    return nesting(null.template, alternative.template) if larger else None


def likelihood_ratio(
    null: Fit, alternative: Fit, method: str | None = None, resamples: int = 99, seed: Seed = 0
) -> LikelihoodRatio:
    """Test a fit against a fit of a larger model to the same data.

    The p-value comes from the χ² distribution where that holds, from a mixture of two where one
    parameter is tested at its limit, and otherwise, as for the number of components, from up to
    `resamples` data sets drawn from `null`. `method="bootstrap"` asks for the last, which also
    suits few rows and models that are not nested.

    Examples
    --------
    >>> import suffice as sf
    >>> x = sf.Gamma(1.5, 2).sample(100, seed=0)
    >>> sf.likelihood_ratio(sf.fit(sf.Exponential(), x), sf.fit(sf.Gamma(), x)).method
    'chi2'
    """
    _check_pair(null, alternative)
    check_count("resamples", resamples, 1)
    limits = limits_between(null, alternative)
    if method is not None:
        check_choice("method", method, ("bootstrap",))
    elif limits is None:
        raise ModelError(
            f"{null.template!r:.80} is not known to be a special case of "
            f'{alternative.template!r:.80}. Give the smaller first, or use method="bootstrap".'
        )
    statistic, df = 2 * (alternative.loglik - null.loglik), alternative.n_params - null.n_params
    if limits is not None:
        statistic = statistic if statistic > 1e-8 * null.n else 0.0
    irregular = any(fit.model._irregular(fit.template.blanks) for fit in (null, alternative))
    if method or irregular or limits not in (0, 1):
        method, pvalue = "bootstrap", _simulated(null, alternative, statistic, resamples, seed)
    elif limits == 0:
        method, pvalue = "chi2", chdtrc(df, statistic)
    else:
        fewer = chdtrc(df - 1, statistic) if df > 1 else statistic == 0
        method, pvalue = "boundary", (chdtrc(df, statistic) + fewer) / 2
    result = LikelihoodRatio(null, alternative, statistic, df, float(pvalue), method)
    drawn = (
        {"method": method, "resamples": resamples, "seed": seed} if method == "bootstrap" else {}
    )
    return result._made_by("sf.likelihood_ratio", null, alternative, **drawn)


def _check_pair(null: Fit, alternative: Fit) -> None:
    for fit in null, alternative:
        if not isinstance(fit, Fit):
            raise ModelError(f"Give two results of sf.fit, not {fit!r:.60}.")
        if not (fit._is_likeliest and fit.model._parametric):
            raise ModelError("A likelihood ratio needs parametric fits by maximum likelihood.")
        if not fit.converged or fit.degenerate:
            raise FitError(f"{fit.model.name} cannot be tested. {' '.join(fit._doubts)}")
    if null.model._discrete != alternative.model._discrete:
        raise ModelError("A density cannot be tested against a probability mass.")
    same = null.n == alternative.n
    if same and "symbol" not in repr(null.model._layout):
        same = null._source.extent == alternative._source.extent
        if same and null._has_rows and alternative._has_rows:
            same = math.isclose(_size(null), _size(alternative), rel_tol=1e-12)
    if not same:
        raise DataError("The two fits must be of the same data.")


def _size(fit: Fit) -> float:
    """A checksum of the data, which their order and their weighting leave alone."""

    def of_block(block: Rows) -> float:
        return float(np.sum(block.weights @ abs(np.nan_to_num(block.values, neginf=0.0))))

    return fit._source.reduce(of_block)


def _simulator(null: Fit, alternative: Fit) -> Simulator:
    """If either model is of sequences, the draws are cut as those are."""
    if alternative.model._sequential and not null.model._sequential:
        return Simulator(null.model, alternative._rows(), tally=False)
    return simulator_for(null)


def _simulated(null: Fit, alternative: Fit, statistic: float, resamples: int, seed: Seed) -> float:
    simulator = _simulator(null, alternative)
    rng = random_source(seed, round(min(abs(statistic), 1e6) * 1e3))
    worse = used = drawn = 0
    for count in portions(resamples, simulator.size, _ENOUGH):
        stack = simulator.draw(count, rng)
        small = Batch(null.template, stack.suited(null.model), null.method, refit_options(null))
        options = refit_options(alternative, warm=False)
        large = Batch(alternative.template, stack.suited(alternative.model), "ml", options)
        if (both := small.sound & large.sound).any():
            gains = 2 * (large.logliks - small.logliks)[both]
            worse += int(np.count_nonzero((gains >= statistic - 1e-8 * null.n) | (statistic == 0)))
        used, drawn = used + int(both.sum()), drawn + count
        if worse >= _ENOUGH:
            break
    if used < drawn / 4:
        raise FitError(
            f"Only {used} of {drawn} data sets drawn from {null.model.name} could be fitted by "
            f"{alternative.model.name} too, so the test cannot be calibrated."
        )
    return (worse + 1) / (used + 1)
