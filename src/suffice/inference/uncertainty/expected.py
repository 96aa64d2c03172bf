"""The information that data are expected to hold, and the Cramér-Rao bound."""

from collections.abc import Callable
from functools import reduce
from numbers import Real
from typing import Any

import numpy as np
from scipy.special import expit

from suffice.core.domains import normalized
from suffice.core.errors import ModelError
from suffice.data.rows import Rows
from suffice.families.categorical import Categorical
from suffice.families.distribution import Distribution
from suffice.families.multivariate_normal import MultivariateNormal
from suffice.families.univariate import Univariate
from suffice.inference.batches.simulation import Simulator, blank_design
from suffice.inference.uncertainty.chart import Chart
from suffice.inference.uncertainty.information import (
    Information,
    curvature,
    from_matrix,
    make_chart,
    outer_products,
)
from suffice.models.mixture import Mixture

#: An expectation that quadrature cannot give is averaged over this many rows.
SIMULATED = 100_000


def quadrature(model: Any) -> Rows | None:
    """Values of one variable, weighted so that their means are the model's expectations."""
    if isinstance(model, Categorical):
        return Rows(np.arange(float(len(model.probs)))).weighted(model.probs)
    if isinstance(model, Mixture) and model._layout[0] != "table":
        parts: list[Any] = [quadrature(component) for component in model.components]
        pairs = zip(parts, model.weights, strict=True)
        return reduce(Rows.joined, [part.weighted(part.weights * weight) for part, weight in pairs])
    if not isinstance(model, Univariate):
        return None
    levels = expit(np.linspace(-30, 30, 2400))
    if model._discrete:
        low, high = model.quantile(levels[[0, -1]])
        if high - low < SIMULATED:
            counts = np.arange(low, high + 1)
            return Rows(counts).weighted(model.pdf(counts))
    x, weights = model.quantile(levels), normalized(levels * levels[::-1])
    kept = np.isfinite(model.logpdf(x))
    if weights[~kept].sum() < 1e-6 or not kept.any():
        return Rows(x).weighted(weights * kept)
    # Many values round to an end of the support. They still count, as lying beyond the others.
    below = np.arange(len(x)) < kept.argmax()
    lower = np.where(kept, x, np.where(below, -np.inf, x[kept][-1]))
    return Rows(lower, weights, np.where(kept, x, np.where(below, x[kept][0], np.inf)))


def simulated(chart: Chart, draw: Callable[[int, np.random.Generator], Rows]) -> Information:
    """From the mean curvature of many data sets, which `draw` makes by the number."""
    rows = draw(max(round(SIMULATED / chart.n), 1), np.random.default_rng(0))
    return from_matrix(chart, curvature(chart, rows) * (chart.n / rows.n))


@np.errstate(all="ignore")
def expected(chart: Chart, design: Rows | None = None) -> Information:
    """For `chart.n` complete rows, or for data that are censored, missing and cut as `design`."""
    model, n = chart.model, chart.n
    plain = design is None or (design.upper is None and design.labels is None and not design.gaps)
    if plain and (nodes := quadrature(model)) is not None:
        return from_matrix(chart, n * outer_products(chart, nodes))
    if plain and isinstance(model, MultivariateNormal):
        # The curvature only depends on two moments, which these points have exactly.
        offsets = np.linalg.cholesky(model.cov).T * len(model.cov) ** 0.5
        points = Rows(model.mean + np.vstack([offsets, -offsets]))
        return from_matrix(chart, curvature(chart, points) * (n / points.n))
    if design is None:
        design = blank_design(model, min(max(round(n), 1), SIMULATED))
    simulator = Simulator(model, design)
    return simulated(chart, lambda count, rng: simulator.draw(count, rng).rows)


def template_for(model: Any, template: Any) -> Any:
    """The model with blanks for what is unknown about a filled one: by default, everything."""
    if not isinstance(model, Distribution):
        raise ModelError(f"Give a filled model, such as sf.Gamma(2, 3), not {model!r:.60}.")
    model._require_filled()
    if template is None:
        return model._blanked()
    if not isinstance(template, Distribution):
        raise ModelError(f"The model to fit must be one such as sf.Gamma(), not {template!r:.60}.")
    return template._like(model)


def is_member(model: Any, template: Any) -> bool:
    """Whether a model is `template` with its blanks filled."""
    if type(model) is not type(template) or model.params.keys() != template.params.keys():
        return False
    try:
        return bool(template.fill(**model.params) == model)
    except ModelError:
        return False


def fisher_information(model: Distribution, n: float = 1, template: Any = None) -> Information:
    """The information that `n` rows from a filled model are expected to hold.

    `template` is the same model with blanks for the unknown parameters, by default all. For a
    model of sequences, `n` is the length of one.

    Examples
    --------
    >>> import suffice as sf
    >>> sf.fisher_information(sf.Normal(0, 2), 100).matrix.diagonal().round(4)
    array([25., 50.])
    """
    blank = template_for(model, template)
    if template is not None and not is_member(model, blank):
        raise ModelError(f"{model!r:.80} is not {template!r:.80} with its blanks filled.")
    if not (isinstance(n, Real) and 0 < n < np.inf):
        raise ModelError(f"n must be a number of rows above 0, not {n!r}.")
    return expected(make_chart(blank, model, float(n)))


def cramer_rao(model: Distribution, n: float = 1, template: Any = None) -> dict[str, Any]:
    """The least variance that an unbiased estimate of each parameter can have, from `n` rows.

    It is NaN where the bound does not hold. The arguments are those of `fisher_information`.
    """
    return {name: se * se for name, se in fisher_information(model, n, template).se.items()}
