"""Conjugate pairs. Each gives the posterior's factors and the predictive, or None if it does not
suit the prior. A posterior that is improper fails as its distribution is built."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from suffice.core.errors import ModelError
from suffice.core.statistics import Moments
from suffice.families.beta import Beta
from suffice.families.beta_counts import BetaBinomial, BetaGeometric
from suffice.families.beta_prime import BetaPrime
from suffice.families.dirichlet_multinomial import DirichletMultinomial
from suffice.families.exponential import Exponential
from suffice.families.gamma import Gamma
from suffice.families.generalized_pareto import GeneralizedPareto
from suffice.families.inverse_gamma import InverseGamma
from suffice.families.multivariate_normal import MultivariateNormal
from suffice.families.negative_binomial import NegativeBinomial
from suffice.families.normal import Normal
from suffice.families.own import OwnFamily
from suffice.families.pareto import Pareto
from suffice.families.square_root import SquareRoot
from suffice.families.uniform import Uniform
from suffice.inference.bayes.beliefs import FLAT, Belief, Improper, Joint, Peaked, Product, Shares
from suffice.inference.bayes.blanks import structure_of
from suffice.inference.bayes.normal_belief import NormalBelief
from suffice.inference.bayes.observed import Observed
from suffice.models.mixture import Mixture

#: The predictive is built on demand.
Pair = tuple[list[Belief], Callable[[], Any]] | None


def conjugate_update(template: Any, prior: Product, observed: Observed, power: float = 1.0) -> Pair:
    """`power` is what the likelihood is raised to."""
    pair = _PAIRS.get(type(template).__name__)
    # A user's family may share a name with one of these, and not its formula.
    if pair is None or observed.rows is not None or isinstance(template, OwnFamily):
        return None
    return pair(template, prior, observed, observed.n * power)


def _only(template: Any, prior: Product, name: str) -> Any:
    """The prior of `name`, if that is the only blank."""
    return getattr(prior.factors[0], "model", None) if template.blanks == (name,) else None


def _mean(observed: Observed) -> float:
    stats = getattr(observed.stats, "transformed", observed.stats)
    return 0.0 if stats is None else stats.mean


def _probability(template: Any, prior: Product, observed: Observed, n: float) -> Pair:
    match _only(template, prior, "p"):
        case Beta(a=a, b=b):
            pass
        case Improper(power=power):
            a, b = power + 1, 1.0
        case Uniform(low=0, high=1):
            a = b = 1.0
        case _:
            return None
    total, trials = n * _mean(observed), getattr(template, "_trials", None)
    a, b = (a + total, b + max(n * trials - total, 0)) if trials else (a + n, b + max(total - n, 0))
    above, below = max(a - 1, 0), max(b - 1, 0)
    belief = Peaked("p", Beta(a, b), above / (above + below) if above + below else a / (a + b))
    if template.name == "Bernoulli":
        return [belief], lambda: template.fill(p=a / (a + b))
    return [belief], lambda: BetaBinomial(trials, a, b) if trials else BetaGeometric(a, b)


def _rate(template: Any, prior: Product, observed: Observed, n: float) -> Pair:
    match _only(template, prior, "rate"):
        case Gamma(shape=a, scale=scale):
            b = 1 / scale
        case Exponential(rate=b):
            a = 1.0
        case Improper(power=power):
            a, b = power + 1, 0.0
        case _:
            return None
    total, counts = n * _mean(observed), template._discrete
    a, b = (a + total, b + n) if counts else (a + n, b + total)
    belief = Peaked("rate", Gamma(a, 1 / b if b else math.inf), max(a - 1, 0) / (b or 1))
    if counts:
        return [belief], lambda: NegativeBinomial(a / b, a)
    return [belief], lambda: GeneralizedPareto(1 / a, b / a)


def inverse_gamma_form(model: Any, squared: bool) -> tuple[float, float] | None:
    """The shape and scale of a prior as an inverse gamma of the parameter, or of its square."""
    if isinstance(model, Improper):
        return -(model.power + 1) / (1 + squared), 0.0
    if squared:
        model = model.model if isinstance(model, SquareRoot) else None
    return (model.shape, model.scale) if isinstance(model, InverseGamma) else None


def _scale(template: Any, prior: Product, observed: Observed, n: float) -> Pair:
    """A gamma's scale. The square of a Rayleigh or Maxwell value is gamma too."""
    model, squared = _only(template, prior, "scale"), template.name != "Gamma"
    if (form := inverse_gamma_form(model, squared)) is None:
        return None
    shape = template._dimensions / 2 if squared else template.shape
    a, b = form[0] + n * shape, form[1] + n * _mean(observed) / (1 + squared)
    found = InverseGamma(a, b)
    if not squared:
        return [Peaked("scale", found, b / (a + 1))], lambda: BetaPrime(shape, a, b)
    mode = math.sqrt(b / (a + (0.5 if isinstance(model, Improper) else 1)))
    belief = Peaked("scale", SquareRoot(found), mode)
    return [belief], lambda: SquareRoot(BetaPrime(shape, a, 2 * b))


def _upper_bound(template: Any, prior: Product, observed: Observed, n: float) -> Pair:
    match _only(template, prior, "high") if template.low == 0 else None:
        case Pareto(shape=a, scale=least):
            pass
        case Improper(power=power):
            a, least = -power - 1, 0.0
        case _:
            return None
    a, least = a + n, max(least, observed.ends[1])
    parts = [Uniform(0, least), Pareto(a, math.nextafter(least, math.inf))]
    belief = Peaked("high", Pareto(a, least), least)
    return [belief], lambda: Mixture(parts, weights=np.array([a, 1]) / (a + 1))


def _added(shares: Any, counts: Any) -> Shares:
    return Shares(shares.names[0], shares.alpha + counts, shares.pattern)


def _probs(template: Any, prior: Product, observed: Observed, n: float) -> Pair:
    stats, multinomial = observed.stats, template._layout[0] == "table"
    totals = 0.0 if stats is None else stats.totals if multinomial else template._totals(stats)
    belief = _added(prior.factors[0], totals * n / (observed.n or 1))
    if not multinomial:
        return [belief], lambda: template.fill(**belief.centre())
    trials = template.trials or max(round(np.sum(totals) / (observed.n or 1)), 1)
    return [belief], lambda: DirichletMultinomial(belief.alpha, trials, template.columns)


def _chain(template: Any, prior: Product, observed: Observed, n: float) -> Pair:
    if template.starts_stationary:
        return None
    k = template._n_states
    counts = observed.stats.counts * n / observed.n if n else np.zeros((k + 1, k))
    lines = {"initial": counts[k], "transitions": counts[:k]}
    beliefs: list[Belief] = [_added(own, lines[own.names[0]]) for own in prior.factors]
    return beliefs, lambda: template.fill(**Product(beliefs).centre())


def spread_belief(template: Any, prior: Product, d: int) -> NormalBelief | None:
    """The prior of a normal's spread in its conjugate form, with any mean that depends on it."""
    name, structure = list(template._domains)[-1], structure_of(template)
    factor: Any = prior.owners.get(name)
    model = getattr(factor, "model", FLAT)
    if isinstance(factor, NormalBelief):
        return factor
    empty = NormalBelief((name,), structure, np.zeros(d), 0.0, 0.0, np.zeros((d, d)))
    if structure != "sd":
        return replace(empty, dof=-2 * (model.power * empty.tied + empty.block))
    if (form := inverse_gamma_form(model, True)) is None:
        return None
    return replace(
        empty,
        dof=2 * form[0],
        scatter=np.full((1, 1), 2 * form[1]),
        by_sd=isinstance(model, Improper),
    )


def mean_form(model: Any, d: int) -> tuple[Any, Any] | None:
    """The mean and the precision of a prior that is normal or flat."""
    if isinstance(model, Improper):
        return np.zeros(d), np.zeros((d, d))
    if isinstance(model, Normal):
        return np.full(d, model.mean), np.eye(d) / model.var
    return (model.mean, inverse(model.cov)) if isinstance(model, MultivariateNormal) else None


def inverse(matrix: Any) -> Any:
    units = np.outer(*[matrix.diagonal() ** -0.5] * 2)
    return np.linalg.inv(matrix * units) * units


def _normal(template: Any, prior: Product, observed: Observed, n: float) -> Pair:
    stats, d = observed.stats, observed.dimension
    mean, cov = np.zeros(d), np.zeros((d, d))
    if isinstance(stats, Moments):
        mean, cov = mean + stats.mean, cov + stats.var
    elif stats is not None:
        mean, cov = stats.means[0], stats.scatters[0] / stats.n
        cov = cov if cov.shape[1] == d else np.diag(cov[:, 0])
    if template.blanks == ("mean",):
        return _normal_mean(template, mean_form(_only(template, prior, "mean"), d), n, mean)
    if (belief := spread_belief(template, prior, d)) is None:
        return None
    if template.mean is not None:
        belief = replace(belief, mean=np.atleast_1d(template.mean))
        cov = cov + np.outer(mean - belief.mean, mean - belief.mean)
    elif not belief.with_mean:
        if getattr(prior.owners["mean"], "model", None) != FLAT:
            return None
        belief = replace(belief, names=template.blanks, dof=belief.dof - belief.tied)
    found = belief.updated(n, mean, n * cov)
    if not found.proper:
        raise ModelError("The spread is not determined.")
    factor = 1 + 1 / found.count if found.with_mean else 1.0
    return [found], lambda: found.t(factor, getattr(template, "columns", None))


def _normal_mean(template: Any, form: Any, n: float, mean: Any) -> Pair:
    if form is None:
        return None
    if not (n or form[1].any()):
        raise ModelError("The mean is not determined.")
    single = isinstance(template, Normal)
    known = np.array([[template.sd**2]]) if single else template.cov
    cov = inverse(form[1] + n * inverse(known))
    centre = mean + cov @ form[1] @ (form[0] - mean)
    if single:
        belief = Peaked("mean", Normal(centre[0], math.sqrt(cov[0, 0])), centre[0])
        return [belief], lambda: Normal(centre[0], math.sqrt((cov + known)[0, 0]))
    found = MultivariateNormal(centre, cov, columns=template.columns)
    return [Joint("mean", found)], lambda: MultivariateNormal(
        centre, cov + known, columns=template.columns
    )


_PAIRS: dict[str, Callable[[Any, Product, Observed, float], Pair]] = {
    **dict.fromkeys(["Normal", "MultivariateNormal"], _normal),
    **dict.fromkeys(["Bernoulli", "Binomial", "Geometric"], _probability),
    **dict.fromkeys(["Poisson", "Exponential"], _rate),
    **dict.fromkeys(["Gamma", "Rayleigh", "Maxwell"], _scale),
    **dict.fromkeys(["Categorical", "Multinomial"], _probs),
    "Uniform": _upper_bound,
    "MarkovChain": _chain,
}
