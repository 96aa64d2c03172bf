"""The weak priors of blanks that were given none. docs/bayes.md lists them."""

import math
from typing import Any

import numpy as np

from suffice.banks.bank import Context, Draw, make_bank
from suffice.core.domains import COVARIANCE, LOCATION, VECTOR, WHOLE, Positive, Probability, Simplex
from suffice.core.errors import FitError
from suffice.families.beta import Beta
from suffice.families.beta_counts import BetaGeometric
from suffice.families.dirichlet import Dirichlet
from suffice.families.gamma import Gamma
from suffice.families.inverse_gamma import InverseGamma
from suffice.families.lognormal import LogNormal
from suffice.families.multivariate_normal import MultivariateNormal
from suffice.families.normal import Normal
from suffice.families.shifted import Shifted
from suffice.inference.bayes.beliefs import FLAT, Improper
from suffice.inference.bayes.blanks import nodes, own_blanks, pattern_of, tied_blanks
from suffice.inference.bayes.normal_priors import InverseWishart
from suffice.inference.bayes.priors import Stated, column_priors, names_of, prefixed
from suffice.models.independent import Independent
from suffice.models.latent import Latent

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
    "InverseGaussian.shape": Improper(-1),
    "Shifted.sigma": LogNormal(-0.5, 1),
}
#: Sizes whose likelihood falls too slowly for 1 / θ to leave a mean, unless the shape is known.
_UNTAMED = {
    **dict.fromkeys(["Gamma", "InverseGamma", "Weibull", "LogLogistic", "BetaPrime"], "scale"),
    **dict.fromkeys(["InverseGaussian", "NegativeBinomial"], "mean"),
}


def with_defaults(template: Any, stated: Stated, observed: Any) -> Stated:
    """A prior for every blank that is not a copy of another, in the order of the blanks."""
    if isinstance(template, Independent):
        columns = zip(template.parts, column_priors(template, stated), observed, strict=True)
        return {
            key: model
            for index, column in enumerate(columns)
            for key, model in prefixed(
                with_defaults(*column), template._prefix(index) + "."
            ).items()
        }
    tied = tied_blanks(template)
    keys, result = {name: key for key in stated for name in names_of(key)}, {}
    pooled = None
    for prefix, node in nodes(template):
        for name in own_blanks(node):
            if (full := prefix + name) in keys and full not in tied:
                result[keys[full]] = stated[keys[full]]
            elif full not in tied:
                result[full] = _weak(node, name, observed.dimension)
                if isinstance(template, Latent) and isinstance(result[full], Improper):
                    pooled = pooled or _pooled(template, observed.rows)
                    result[full] = _around(pooled[prefix], name)
                elif isinstance(template, Latent | Shifted) and result[full] is _VAGUE:
                    result[full] = _WIDE
                elif _UNTAMED.get(node.name) == name and (len(node.blanks) > 1 or name == "mean"):
                    largest = next((end for end in observed.ends[::-1] if 0 < end < math.inf), 0)
                    if largest or node._discrete:
                        result[full] = LogNormal(math.log(largest or 1), 3)
    return result


def _weak(node: Any, name: str, d: int) -> Any:
    domain = node._domains[name]
    if isinstance(domain, Simplex):
        return Dirichlet(np.ones(pattern_of(node, name, d).shape[-1]))
    if isinstance(domain, Probability):
        return Beta(1, 1)
    if domain is WHOLE:
        return BetaGeometric(1, 1)
    if domain is COVARIANCE:
        structure = getattr(node, "structure", "full")
        return Improper({"full": -(d + 1) / 2, "diag": -1, "spherical": -1 / d}[structure])
    positive = isinstance(domain, Positive)
    for family in type(node), type(getattr(node, "model", None)):
        if special := _BY_NAME.get(f"{family.__name__}.{name}"):
            return special
    if positive and name in _BY_NAME:
        return _BY_NAME[name]
    return Improper(-1) if positive or (name == "high" and node.low == 0) else FLAT


def _pooled(template: Any, rows: Any) -> dict[str, Any]:
    """Each model inside, by its prefix, as fitted to all the rows alike."""
    if rows is None:
        raise FitError(f"With no data, {template.name} needs a prior for every blank.")
    rows = getattr(rows, "steps", rows)
    found: dict[str, Any] = {}
    for index, child in enumerate(template._children):
        prefix = template._prefix(index) + "."
        if isinstance(child, Latent):
            found |= {prefix + key: own for key, own in _pooled(child, rows).items()}
            continue
        blank = child._blanked()
        bank = make_bank([blank], Context(rows))
        model = bank.started(rows, rows.weights[None], Draw(0, np.random.default_rng(0))).models()[
            0
        ]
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
