"""Entropy, cross-entropy and Kullback-Leibler divergence, in nats."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from suffice.core.arguments import check_count
from suffice.core.errors import ModelError
from suffice.core.outline import Outline
from suffice.core.quadrature import Integral, Masses, Series
from suffice.core.types import Floats, Seed
from suffice.families.categorical import Categorical, unknown_symbols_missing
from suffice.families.distribution import Distribution
from suffice.families.free_form import FreeForm
from suffice.families.multivariate_normal import MultivariateNormal
from suffice.families.multivariate_t import MultivariateT
from suffice.families.normal import Normal
from suffice.families.von_mises import VonMises
from suffice.models.independent import Independent
from suffice.models.mixture import members_of

_DRAWS = 200_000
#: Where q's log density overflows, this little of p's mass is left out rather than called infinite.
_LOST = 1e-30


def entropy(p: Distribution, *, draws: int = _DRAWS, seed: Seed = 0) -> float:
    """−E[log p(X)], for X drawn from the filled model `p`.

    It is exact for one variable, multivariate normals and `Independent` columns. Other models are
    simulated with `draws` rows, which for a model of sequences gives the rate per step.

    Examples
    --------
    >>> import suffice as sf
    >>> round(sf.entropy(sf.Exponential(1)), 10)
    1.0
    """
    return _expected(p, p, 0, draws, seed)


def cross_entropy(
    p: Distribution, q: Distribution, *, draws: int = _DRAWS, seed: Seed = 0
) -> float:
    """−E[log q(X)], for X drawn from `p`; inf if `q` rules out what `p` allows. See `entropy`."""
    return _expected(p, q, 0, draws, seed)


def kl_divergence(
    p: Distribution, q: Distribution, *, draws: int = _DRAWS, seed: Seed = 0
) -> float:
    """E[log p(X) − log q(X)], for X drawn from `p`. See `cross_entropy`."""
    return max(_expected(p, q, 1, draws, seed), 0.0)


def _expected(p: Any, q: Any, own: int, draws: int, seed: Seed) -> float:
    """E[own × log p(X) − log q(X)]."""
    check_count("draws", draws, 1)
    order = _matched(p, q)
    with np.errstate(all="ignore"):
        if isinstance(p, MultivariateNormal) and isinstance(q, MultivariateNormal):
            return _of_normals(p, q.mean[order], q.cov[np.ix_(order, order)], own)
        if isinstance(p, Independent) and isinstance(q, Independent):
            pairs = zip(p.parts, order, strict=True)
            return sum(_expected(part, q.parts[at], own, draws, seed) for part, at in pairs)
        if p._layout[0] == "table" and _is_normal(q) and any(map(_is_heavy, _leaves(p))):
            return math.inf
        if p._sequential or q._sequential or p._layout[0] == "table":
            return _simulated(p, q, own, order, draws, seed)
        if p._layout[0] == "symbol":
            symbols = list(p._layout[1] or range(len(getattr(p, "_reader", p).probs)))
            logs = p.logpdf(symbols)
            terms = np.exp(logs) * (own * logs - _log_masses(q, symbols))
            return float(terms[logs > -np.inf].sum())
        return _summed(p, q, own)


def _matched(p: Any, q: Any) -> list[int]:
    """The `column_order` of two models, which must describe the same data."""
    for model in p, q:
        if not isinstance(model, Distribution):
            raise ModelError(f"Give a filled model, such as fit.model, not {model!r:.60}.")
        model._require_filled()
    sizes = [model._layout[1] if model._layout[0] == "table" else None for model in (p, q)]
    if sizes[0] != sizes[1]:
        raise ModelError(f"{p.name} and {q.name} must have the same variables.")
    order, kinds = column_order(p, q), q._discrete
    if p._discrete != (tuple(kinds[at] for at in order) if isinstance(kinds, tuple) else kinds):
        raise ModelError(f"{p.name} and {q.name} cannot be compared: a density is not a mass.")
    return order


def column_order(p: Any, q: Any) -> list[int]:
    """Where q has each of p's variables."""
    if p._layout[0] != "table":
        return []
    (count, first), second = p._layout[1:3], q._layout[2]
    if not (first and second):
        return list(range(count))
    if set(first) != set(second):
        raise ModelError(f"The models have different columns: {first} and {second}.")
    return [second.index(name) for name in first]


def _of_normals(p: MultivariateNormal, mean: Floats, cov: Floats, own: int) -> float:
    from scipy.linalg import solve_triangular

    root = np.linalg.cholesky(cov)
    ratio = solve_triangular(root, np.linalg.cholesky(p.cov), lower=True)
    squares = (ratio**2).sum() + (solve_triangular(root, p.mean - mean, lower=True) ** 2).sum()
    if own:
        return float((squares - len(mean)) / 2 - np.log(ratio.diagonal()).sum())
    return float(squares / 2 + np.log(root.diagonal() * math.sqrt(2 * math.pi)).sum())


def _leaves(model: Any) -> Iterator[Any]:
    """The families inside any mixtures and independent columns."""
    for member in members_of(model):
        if isinstance(member, Independent):
            yield from (leaf for part in member.parts for leaf in _leaves(part))
        else:
            yield member


def _is_normal(model: Any) -> bool:
    """Whether every variable's log density falls as its square."""
    return all(isinstance(leaf, Normal | MultivariateNormal) for leaf in _leaves(model))


def _is_heavy(model: Any) -> bool:
    """Whether a family has no variance, which no number of draws would show."""
    if isinstance(model, MultivariateT):
        return model.df <= 2
    return model._layout[0] == "number" and not model._sequential and not model.var < math.inf


def _simulated(p: Any, q: Any, own: int, order: list[int], draws: int, seed: Seed) -> float:
    x = p.sample(draws, seed)
    theirs = x[:, np.argsort(order)] if order else x
    return (own and p.loglik(x)) / draws - q.loglik(theirs) / draws


def _log_masses(model: Any, symbols: Any) -> Floats:
    """With −inf for a symbol that the model does not have."""
    if model._layout[0] == "number" and any(isinstance(symbol, str) for symbol in symbols):
        return np.full(len(symbols), -np.inf)
    with unknown_symbols_missing():
        return np.fmax(model.logpdf(symbols), -np.inf)


def _summed(p: Any, q: Any, own: int) -> float:
    def log_q(x: Floats) -> Floats:
        return _log_masses(q, x) if q._layout[0] == "symbol" else q.logpdf(x)

    edges = _landmarks(p)
    masses: Masses
    if p._discrete:
        masses = Series(p.logpdf, np.union1d(edges, edges[-1] + 1))
    else:
        edges = np.union1d(edges, np.clip(_landmarks(q), edges[0], edges[-1]))
        # Panels must follow the bends of log q as well as those of p.
        guide = Integral(lambda x: p.logpdf(x) + np.log(np.hypot(1, log_q(x))), edges, 1e-7)
        masses = Integral(p.logpdf, guide.edges, 1e-7)
    x, theirs = masses.nodes, log_q(masses.nodes)
    if (lost := theirs == -np.inf).any():
        bounded = any(isinstance(model, Categorical | FreeForm) for model in members_of(q))
        if bounded or masses.masses[lost].sum() > _LOST:
            return math.inf
        masses = Masses(x[~lost], masses.masses[~lost])
    if q._layout[0] == "number" and not _covers(q, p):
        return math.inf
    logs = p.logpdf(masses.nodes) if own else 0.0
    return masses.expectation(masses.masses * (logs - theirs[~lost]))


def _covers(q: Any, p: Any) -> bool:
    """Whether q's range holds p's. Densities of angles repeat, so that any turn will do."""
    if any(isinstance(model, VonMises) for model in members_of(q)):
        return True
    return q._bounds[0] <= p._bounds[0] and p._bounds[1] <= q._bounds[1]


def _landmarks(model: Any) -> Floats:
    """Points that span the mass, and leave no peak or corner between them."""
    parts = [
        leaf._breakpoints()
        if isinstance(leaf, FreeForm)
        else Outline(leaf.logpdf, leaf._bounds, [leaf.quantile(0.5)], bool(leaf._discrete)).edges()
        for leaf in members_of(model)
    ]
    return np.unique(np.concatenate(parts))
