"""Exponential families in their natural form: log p(x) = η·T(x) − A + log h(x).

T and h depend on no parameter, except one that must be known for the family to have this form.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import betaln, gammaln, i0e, logit

from suffice.core.errors import ModelError
from suffice.core.special import LOG_2PI
from suffice.families.multinomial import log_ways
from suffice.families.own import OwnFamily


@dataclass(frozen=True)
class Form:
    """Each part takes the model; `statistic` and `log_base` also the values."""

    statistic: Callable[[Any, Any], Any]
    natural: Callable[[Any], Any]
    log_partition: Callable[[Any], Any]
    log_base: Callable[[Any, Any], Any] = lambda m, x: 0.0
    known: str | None = None


def _normal(mean: str, sd: str, forward: Callable[[Any], Any], log_slope: Any) -> Form:
    return Form(
        lambda m, x: [forward(x), forward(x) ** 2],
        lambda m: np.array([m.params[mean], -0.5]) / m.params[sd] ** 2,
        lambda m: (m.params[mean] / m.params[sd]) ** 2 / 2 + math.log(m.params[sd]),
        lambda m, x: log_slope(x) - LOG_2PI / 2,
    )


def _chi(k: int) -> Form:
    return Form(
        lambda m, x: [x * x],
        lambda m: [-0.5 / m.scale**2],
        lambda m: k * math.log(m.scale),
        lambda m, x: (k - 1) * np.log(x) - (k / 2 - 1) * math.log(2) - math.lgamma(k / 2),
    )


def _successes(known: str | None) -> Form:
    return Form(
        lambda m, x: [x],
        lambda m: [logit(m.p)],
        lambda m: -m._trials * np.log1p(-m.p),
        lambda m, x: log_ways(np.column_stack([x, m._trials - x])),
        known,
    )


_FORMS = {
    "Normal": _normal("mean", "sd", lambda x: x, lambda x: 0.0),
    "LogNormal": _normal("mu", "sigma", np.log, lambda x: -np.log(x)),
    "Exponential": Form(lambda m, x: [x], lambda m: [-m.rate], lambda m: -math.log(m.rate)),
    "Gamma": Form(
        lambda m, x: [np.log(x), x],
        lambda m: [m.shape - 1, -1 / m.scale],
        lambda m: gammaln(m.shape) + m.shape * math.log(m.scale),
    ),
    "InverseGamma": Form(
        lambda m, x: [np.log(x), 1 / x],
        lambda m: [-m.shape - 1, -m.scale],
        lambda m: gammaln(m.shape) - m.shape * math.log(m.scale),
    ),
    "InverseGaussian": Form(
        lambda m, x: [x, 1 / x],
        lambda m: [-m.shape / 2 / m.mean**2, -m.shape / 2],
        lambda m: -m.shape / m.mean - math.log(m.shape) / 2,
        lambda m, x: -1.5 * np.log(x) - LOG_2PI / 2,
    ),
    "Rayleigh": _chi(2),
    "Maxwell": _chi(3),
    "Weibull": Form(
        lambda m, x: [x**m.shape],
        lambda m: [-(m.scale**-m.shape)],
        lambda m: m.shape * math.log(m.scale),
        lambda m, x: math.log(m.shape) + (m.shape - 1) * np.log(x),
        "shape",
    ),
    "Pareto": Form(
        lambda m, x: [np.log(x)],
        lambda m: [-m.shape - 1],
        lambda m: -math.log(m.shape) - m.shape * math.log(m.scale),
        known="scale",
    ),
    "Laplace": Form(
        lambda m, x: [abs(x - m.loc)],
        lambda m: [-1 / m.scale],
        lambda m: math.log(2 * m.scale),
        known="loc",
    ),
    "Beta": Form(
        lambda m, x: [np.log(x), np.log1p(-x)],
        lambda m: [m.a - 1, m.b - 1],
        lambda m: betaln(m.a, m.b),
    ),
    "VonMises": Form(
        lambda m, x: [np.cos(x), np.sin(x)],
        lambda m: m.concentration * np.array([math.cos(m.loc), math.sin(m.loc)]),
        lambda m: math.log(i0e(m.concentration)) + m.concentration,
        lambda m, x: -LOG_2PI,
    ),
    "Bernoulli": _successes(None),
    "Binomial": _successes("trials"),
    "Geometric": Form(lambda m, x: [x], lambda m: [np.log1p(-m.p)], lambda m: -logit(m.p)),
    "Poisson": Form(
        lambda m, x: [x], lambda m: [np.log(m.rate)], lambda m: m.rate, lambda m, x: -gammaln(x + 1)
    ),
    "NegativeBinomial": Form(
        lambda m, x: [x],
        lambda m: [-np.log1p(m.size / np.float64(m.mean))],
        lambda m: m.size * np.log1p(m.mean / m.size),
        lambda m, x: log_ways(np.column_stack([x, np.full_like(x, m.size - 1)])),
        "size",
    ),
    "Categorical": Form(
        lambda m, x: np.where(np.isnan(x), np.nan, x == np.arange(len(m.symbols))[:, None]),
        lambda m: np.log(m.probs),
        lambda m: 0.0,
    ),
    "Multinomial": Form(
        lambda m, x: x.T, lambda m: np.log(m.probs), lambda m: 0.0, lambda m, x: log_ways(x)
    ),
    "Dirichlet": Form(
        lambda m, x: np.log(x.T),
        lambda m: m.alpha - 1,
        lambda m: gammaln(m.alpha).sum() - gammaln(m.alpha.sum()),
    ),
    "MultivariateNormal": Form(
        lambda m, x: np.vstack([x.T, *(x.T[:, None] * x.T)]),
        lambda m: np.append(np.linalg.solve(m.cov, m.mean), -np.linalg.inv(m.cov) / 2),
        lambda m: (m.mean @ np.linalg.solve(m.cov, m.mean) + np.linalg.slogdet(m.cov)[1]) / 2,
        lambda m, x: -x.shape[1] * LOG_2PI / 2,
    ),
}


def natural_form(model: Any) -> Form:
    if isinstance(model, OwnFamily):
        raise ModelError(f"Only the log density of {model.name} is known, not its natural form.")
    if (form := _FORMS.get(type(model).__name__)) is None:
        raise ModelError(
            f"{model.name} is not an exponential family; these are: {', '.join(_FORMS)}."
        )
    if form.known in model.blanks:
        raise ModelError(
            f"{model.name} is an exponential family only when its {form.known} is given."
        )
    return form
