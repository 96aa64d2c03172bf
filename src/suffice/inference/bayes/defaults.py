"""The weak priors of blanks that were given none. docs/bayes.md lists them."""

import math
from typing import Any

import numpy as np

from suffice.banks.bank import Context, Draw, make_bank
from suffice.core.caching import cached_property
from suffice.core.domains import (
    COVARIANCE,
    LOCATION,
    VECTOR,
    WHOLE,
    Domain,
    Positive,
    Probability,
    Simplex,
)
from suffice.core.errors import FitError
from suffice.families.beta import Beta
from suffice.families.beta_counts import BetaGeometric
from suffice.families.dirichlet import Dirichlet
from suffice.families.gamma import Gamma
from suffice.families.inverse_gamma import InverseGamma
from suffice.families.lognormal import LogNormal
from suffice.families.multivariate_normal import MultivariateNormal
from suffice.families.normal import Normal
from suffice.families.own import OwnFamily
from suffice.families.shifted import Shifted
from suffice.families.uniform import Uniform
from suffice.inference.bayes.beliefs import FLAT, Improper
from suffice.inference.bayes.blanks import blanks_in, domain_bounds, nodes, pattern_of, tied_blanks
from suffice.inference.bayes.charts import likeliest
from suffice.inference.bayes.normal_priors import InverseWishart
from suffice.inference.bayes.observed import Observed
from suffice.inference.bayes.priors import Stated, column_priors, names_of, prefixed
from suffice.models.independent import Independent
from suffice.models.latent import Latent

_RECIPROCAL = Improper(-1)
#: For a shape that data soon bound from above, and for one in which the likelihood levels off.
_VAGUE, _WIDE = InverseGamma(0.25, 0.02), LogNormal(1, 2)
#: By parameter, or by family and parameter. The proper ones are for numbers that have no units.
_BY_NAME = {
    **dict.fromkeys(["shape", "a", "b", "alpha"], _VAGUE),
    **dict.fromkeys(["size", "concentration"], _WIDE),
    "df": Gamma(2, 10),
    "GEV.shape": Normal(0, 0.5),
    "GeneralizedPareto.shape": Normal(0, 0.5),
    "Poisson.rate": Improper(-0.5),
    "InverseGaussian.shape": _RECIPROCAL,
    "Shifted.sigma": LogNormal(-0.5, 1),
}
#: Sizes whose likelihood falls too slowly for 1 / θ to leave a mean, unless the shape is known.
_UNTAMED = {
    **dict.fromkeys(["Gamma", "InverseGamma", "Weibull", "LogLogistic", "BetaPrime"], "scale"),
    **dict.fromkeys(["InverseGaussian", "NegativeBinomial"], "mean"),
}


def with_defaults(template: Any, stated: Stated, observed: Any) -> Stated:
    """A prior for every blank that is not a copy of another, in the order of the blanks."""
    result: Stated = {}
    if isinstance(template, Independent):
        columns = zip(template.parts, column_priors(template, stated), observed, strict=True)
        for index, column in enumerate(columns):
            result |= prefixed(with_defaults(*column), template._prefix(index) + ".")
        return result
    tied, keys = tied_blanks(template), {name: key for key in stated for name in names_of(key)}
    defaults = _Defaults(template, observed)
    for prefix, node, name in blanks_in(template):
        if (full := prefix + name) not in tied:
            key = keys.get(full, full)
            result[key] = stated[key] if key in stated else defaults.of(prefix, node, name)
    return result


class _Defaults:
    """Where the weakest prior would leave no posterior, or no mean, the data give it a size."""

    def __init__(self, template: Any, observed: Observed) -> None:
        self.template, self.observed = template, observed

    def of(self, prefix: str, node: Any, name: str) -> Any:
        weak = _weak(node, name, self.observed.dimension)
        if isinstance(self.template, Latent) and isinstance(weak, Improper):
            return _around(self._pooled[prefix], name)
        if isinstance(self.template, Latent | Shifted) and weak is _VAGUE:
            return _WIDE
        size = self._size(node, name) if weak == _RECIPROCAL else 0
        return LogNormal(math.log(size), 3) if size else weak

    def _size(self, node: Any, name: str) -> float:
        """0 where 1 / θ will do."""
        if isinstance(_family_of(node), OwnFamily):
            positive = sum(isinstance(node._domains[own], Positive) for own in node.blanks)
            return self._likeliest.params[name] if positive > 1 and self._likeliest else 0
        if _UNTAMED.get(node.name) != name or (len(node.blanks) == 1 and name != "mean"):
            return 0
        sizes = (end for end in self.observed.ends[::-1] if 0 < end < math.inf)
        return next(sizes, float(node._discrete))

    @cached_property
    def _likeliest(self) -> Any:
        return likeliest(self.template, self.observed)

    @cached_property
    def _pooled(self) -> dict[str, Any]:
        return _pooled(self.template, self.observed.rows)


def _family_of(node: Any) -> Any:
    return node.model if isinstance(node, Shifted) else node


def _weak(node: Any, name: str, d: int) -> Any:
    domain, family = node._domains[name], _family_of(node)
    if isinstance(domain, Simplex):
        return Dirichlet(np.ones(pattern_of(node, name, d).shape[-1]))
    if isinstance(domain, Probability):
        return Beta(1, 1)
    if domain is WHOLE:
        return BetaGeometric(1, 1)
    if domain is COVARIANCE:
        structure = getattr(node, "structure", "full")
        return Improper({"full": -(d + 1) / 2, "diag": -1, "spherical": -1 / d}[structure])
    if isinstance(family, OwnFamily):
        return _by_domain(domain, hasattr(family, "distribution") and name not in ("loc", "scale"))
    for own in node, family:
        if special := _BY_NAME.get(f"{type(own).__name__}.{name}"):
            return special
    if isinstance(domain, Positive):
        return _BY_NAME.get(name, _RECIPROCAL)
    return _RECIPROCAL if name == "high" and node.low == 0 else FLAT


def _by_domain(domain: Domain, scipy_shape: bool) -> Any:
    """A user's names say nothing about units. SciPy's shapes have none."""
    low, high = domain_bounds(domain)
    if isinstance(domain, Positive):
        return _WIDE if scipy_shape else _RECIPROCAL
    if math.isfinite(low):
        return Uniform(low, high) if math.isfinite(high) else Shifted(_WIDE, low)
    return Normal(0, 5) if scipy_shape else FLAT


def _pooled(template: Any, rows: Any) -> dict[str, Any]:
    """Each model inside, by its prefix, as fitted to all the rows alike."""
    if rows is None:
        raise FitError(f"With no data, {template.name} needs a prior for every blank.")
    rows = getattr(rows, "steps", rows).glimpse
    found: dict[str, Any] = {}
    for index, child in enumerate(template._children):
        prefix = template._prefix(index) + "."
        if isinstance(child, Latent):
            found |= {prefix + key: own for key, own in _pooled(child, rows).items()}
            continue
        bank, draw = make_bank([child._blanked()], Context(rows)), Draw(0, np.random.default_rng(0))
        (model,) = bank.started(rows, rows.weights[None], draw).models()
        found |= dict(nodes(model, prefix))
    return found


def _around(model: Any, name: str) -> Any:
    """A component can be empty, so its prior must be proper: wide, around the data as a whole."""
    value, domain = model.params[name], model._domains[name]
    if domain is VECTOR:
        return MultivariateNormal(value, 9 * model._centre_and_matrix[1])
    if domain is COVARIANCE:
        return InverseWishart(len(value) + 1, value.diagonal() / 100)
    if isinstance(domain, Positive):
        return LogNormal(math.log(value or 1.0), 2)
    return Normal(value, 3 * model._slope(name) if domain is LOCATION else 1 + abs(value))
