"""`sf.posterior`, and what it returns."""

import math
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from suffice.core.arguments import check_count, interval_ends
from suffice.core.caching import cached_property
from suffice.core.errors import DataError, FitError, FitWarning, ModelError
from suffice.core.types import Data, Seed
from suffice.data.censored import Censored
from suffice.data.streams.sources import is_stream
from suffice.families.distribution import Distribution
from suffice.families.summary import Summary
from suffice.inference.bayes.beliefs import Improper
from suffice.inference.bayes.charts import data_bounds
from suffice.inference.bayes.defaults import with_defaults
from suffice.inference.bayes.mode import mode_given
from suffice.inference.bayes.observing import as_batch, is_nothing, observe, open_columns, reopened
from suffice.inference.bayes.predictive import Predictive
from suffice.inference.bayes.printing import posterior_columns, posterior_text
from suffice.inference.bayes.priors import Stated, or_flat, read_prior
from suffice.inference.bayes.routes import solve
from suffice.inference.bayes.space import each
from suffice.inference.fit import estimate_from
from suffice.inference.frames import Tabular
from suffice.inference.request import check_request
from suffice.inference.result import Fit, Options
from suffice.models.latent import Latent


def posterior(
    model: Distribution,
    data: Data = None,
    prior: Any = None,
    weights: Data = None,
    *,
    seed: Seed = 0,
) -> "Posterior":
    """The distribution of a model's blanks, given data.

    Parameters
    ----------
    model, data, weights : as for `fit`
        With no data, the result is the prior, ready for `update`.
    prior : dict, model or "flat", optional
        A filled model by the name of a blank; or one model, for a lone blank or for a normal's two.
        "flat" gives the normalised likelihood. A blank that is left out gets a weak prior.
    seed : int or numpy.random.Generator
        Fixes the chance, where the posterior is sampled.

    Examples
    --------
    >>> import suffice as sf
    >>> sf.posterior(sf.Bernoulli(), [1, 1, 0], prior=sf.Beta(2, 2)).marginal("p")
    Beta(a=4, b=3)
    """
    check_request(model, "ml", Options(seed=seed))
    return posterior_quietly(model, data, prior, weights, seed)._warned()


def posterior_quietly(model: Any, data: Data, prior: Any, weights: Data, seed: Seed) -> "Posterior":
    if not model.blanks:
        raise ModelError(f"{model!r} has no blanks, so there is nothing to learn.")
    template, observed, n_missing = observe(model, data, weights, prior)
    if not isinstance(seed, int | np.integer):
        seed = int(np.random.default_rng(seed).integers(2**32))
    given = read_prior(template, prior)
    return Posterior(template, given, observed, n_missing, int(seed), open_columns(model))


class Posterior(Tabular):
    """What data and a prior say about a model's blanks.

    Attributes
    ----------
    template : Model
        The model with its blanks.
    prior : dict
        The prior of every blank, given or by default, in a form that `posterior` accepts.
    route : str
        "conjugate", "quadrature", "sampling" or "enumeration".
    n, n_missing : as for `Fit`
    """

    def __init__(
        self, template: Any, given: Stated, observed: Any, n_missing: int = 0, seed: int = 0,
        open_columns: Sequence[int] = (),
    ) -> None:  # fmt: skip
        self.template, self._observed, self.n_missing = template, observed, n_missing
        self._seed, self._open = seed, list(open_columns)
        columns = observed if isinstance(observed, list) else [observed]
        self.n = max(own.n for own in columns)
        with np.errstate(all="ignore"):
            self.prior = with_defaults(template, given, observed)
        # A default that was scaled to the first rows must stay as it is.
        self._given = self.prior if isinstance(template, Latent) else given
        self._solution = solve(template, self.prior, observed, seed)
        self.route = self._solution.route

    @property
    def _state(self) -> tuple[Any, ...]:
        return self.template, self._given, self._observed, self.n_missing, self._seed, self._open

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._state

    def _warned(self) -> "Posterior":
        for caution in self._solution.cautions:
            warnings.warn(f"{self.template.name}: {caution}", FitWarning, stacklevel=3)
        return self

    def update(self, data: Data, weights: Data = None) -> "Posterior":
        """The posterior after more data. For a model of sequences, these are new sequences."""
        return self._updated(data, weights)._warned()

    def _updated(self, data: Data, weights: Data, prior: Stated | None = None) -> "Posterior":
        if is_nothing(data):
            return self
        model, seen = self.template, self._observed
        if not (isinstance(data, Summary) or model._sequential):
            model = reopened(model, self._open) if self._open else model
            if not is_stream(data, model):
                data = as_batch(data, len(seen) if isinstance(seen, list) else seen.dimension)
        template, observed, n_missing = observe(model, data, weights)
        template = self.template._joined(template) if self._open else template
        state = seen + observed, self.n_missing + n_missing, self._seed, self._open
        return Posterior(template, prior or self._given, *state)

    @np.errstate(all="ignore")
    def _each(self, what: str, *level: float) -> dict[str, Any]:
        found = {n: self._solution.statistic(n, what, *level) for n in self.template.blanks}
        return {name: own if np.ndim(own) else float(own) for name, own in found.items()}

    @cached_property
    def mean(self) -> dict[str, Any]:
        """By parameter; inf or NaN where the posterior's tail is too heavy for one."""
        return self._each("mean")

    @cached_property
    def sd(self) -> dict[str, Any]:
        return self._each("sd")

    @cached_property
    def mode(self) -> dict[str, Any]:
        """The peak of the joint density; over a variance, where the prior was stated for one."""
        with np.errstate(all="ignore"):
            found = self._solution.mode()
        return {n: found[n] if np.ndim(found[n]) else float(found[n]) for n in self.template.blanks}

    @cached_property
    def median(self) -> dict[str, Any]:
        return self._each("quantile", 0.5)

    def interval(self, level: float = 0.95) -> dict[str, tuple[Any, Any]]:
        """Credible intervals, with equal probability on each side."""
        low, high = (self._each("quantile", end) for end in interval_ends(level))
        return {name: (low[name], high[name]) for name in low}

    @np.errstate(all="ignore")
    def marginal(self, name: str, *index: int) -> Any:
        """The distribution of one parameter, or of one entry of it, as a model."""
        if name not in self.template.blanks:
            raise ModelError(f"{name!r} is not among the blanks, {list(self.template.blanks)}.")
        if not index:
            return self._solution.marginal(name)
        shape = self._solution.shape(name)
        for i in index:
            check_count("An entry's index", i, 0)
        if len(index) != len(shape) or not np.less(index, shape).all():
            raise ModelError(f"{name} has the shape {shape}, and no entry {index}.")
        return self._solution.entry(name, index)

    @np.errstate(all="ignore")
    def sample(self, n: int, seed: Seed = None) -> list[Any]:
        """Draw `n` filled models."""
        check_count("The number of draws", n, 0)
        drawn = self._solution.draw(np.random.default_rng(seed), int(n)) if n else {}
        return [self.template.fill(**params) for params in each(drawn)]

    @cached_property
    def log_evidence(self) -> float:
        """log ∫ p(data | θ)·p(θ) dθ. An improper prior enters as it is written, unnormalised."""
        with np.errstate(all="ignore"):
            return float(self._solution.log_evidence())

    @cached_property
    def predictive(self) -> Any:
        """The distribution of a new row."""
        with np.errstate(all="ignore"):
            model = self._solution.predictive()
        jumps = isinstance(model, Predictive) and self._settled_range != (-math.inf, math.inf)
        return model._with(posterior=self) if jumps and self.route == "quadrature" else model

    @cached_property
    def _settled_range(self) -> tuple[float, float]:
        """The values that no bound among the blanks can rule out."""
        ranges = data_bounds(self.template, self._observed).values()
        least, most = self._observed.ends if ranges else (0, 0)
        below, above = (any(math.isinf(own[side]) for own in ranges) for side in (0, 1))
        return least if below else -math.inf, most if above else math.inf

    def _log_chance(self, lower: float | None, upper: float | None) -> float | None:
        """The predictive density of a value, or probability of a range, as a ratio of evidences.

        None if the row is impossible, or leaves a tail too heavy to integrate.
        """
        try:
            # A default prior must not move with the row.
            more = self._updated(Censored([lower], [upper]), None, self.prior)
        except (DataError, FitError):
            return None
        return more.log_evidence - self.log_evidence

    def _likeliest(self) -> Fit:
        """The maximum-likelihood fit to all the data so far."""
        template, (source, *more) = self.template, self._observed.sources(self.template)
        with np.errstate(all="ignore"):
            if more:
                source = self._observed
                estimate = mode_given(template, or_flat({}, template.blanks), source, Options())
            else:
                estimate = estimate_from(template, source, "ml", Options())
        return Fit(template, estimate, "ml", source, self.n_missing, Options())

    @property
    def _is_proper(self) -> bool:
        """Whether the prior is."""
        return not any(isinstance(model, Improper) for model in self.prior.values())

    @property
    def diagnostics(self) -> dict[str, float]:
        """Where any part is sampled, the fewest `effective_draws` and the largest `r_hat`."""
        return dict(self._solution.diagnostics)

    @property
    def notes(self) -> list[str]:
        """All that must be known to read this posterior, in plain words."""
        unfair = ["The prior is improper, so the evidence has an arbitrary constant."]
        heavy = [name for name, sd in self.sd.items() if not np.isfinite(sd).all()]
        tails = [f"The tail of {' and '.join(heavy[:5])} is too heavy for an sd; use the interval."]
        found = [*self._solution.cautions, *self._solution.notes]
        return found + tails * bool(heavy) + unfair * (not self._is_proper)

    def _columns(self) -> dict[str, Any]:
        return posterior_columns(self, 0.95)

    def _text(self, level: float = 0.95, beside: Fit | None = None) -> str:
        return posterior_text(self, level, beside)

    def __repr__(self) -> str:
        return self._text()
