"""Chooses how a posterior is computed."""

from contextlib import suppress
from typing import Any

import numpy as np

from suffice.core.domains import WHOLE
from suffice.core.errors import ModelError
from suffice.inference.bayes.beliefs import Product
from suffice.inference.bayes.charts import chart, data_bounds
from suffice.inference.bayes.conjugate import conjugate_update
from suffice.inference.bayes.enumeration import Enumerated
from suffice.inference.bayes.numerical import Integrated
from suffice.inference.bayes.observed import Observed
from suffice.inference.bayes.peaks import find_peaks
from suffice.inference.bayes.priors import Stated, beliefs_of, column_priors
from suffice.inference.bayes.quadrature import Unsettled
from suffice.inference.bayes.sampling import MOST_COORDINATES, Sampled
from suffice.inference.bayes.solution import ByColumn, Exact, Solution, improper
from suffice.models.independent import Independent
from suffice.models.latent import Latent


@np.errstate(all="ignore")
def solve(template: Any, stated: Stated, observed: Any, seed: Any, power: float = 1.0) -> Solution:
    """`stated` covers every blank, and the likelihood is raised to `power`."""
    if isinstance(template, Independent):
        solutions = []
        for index, own in enumerate(column_priors(template, stated)):
            with template._naming(index):
                solutions.append(solve(template.parts[index], own, observed[index], seed, power))
        return ByColumn(template, solutions)
    prior = Product(beliefs_of(template, stated, observed.dimension))
    if not prior.proper and (isinstance(template, Latent) or not observed.n):
        raise improper(template, "a member may have no rows" if observed.n else "there are no data")
    for belief in prior.factors:
        if belief.discrete or template._domains[belief.names[0]] is WHOLE:
            return enumerated(template, belief, stated, observed, seed, power)
    if (exact := exactly(template, prior, observed, power)) is not None:
        return exact
    if sum(not own.proper for own in prior.factors) > 1 and observed.ends[0] == observed.ends[1]:
        raise improper(template, "all values are equal")
    space = chart(template, prior, observed, power)
    if space.size > MOST_COORDINATES:
        raise ModelError(
            f"This posterior has {space.size:,} free numbers and no closed form, and sampling is "
            f"limited to {MOST_COORDINATES}. Use sf.fit with the prior, for its mode."
        )
    peaks = find_peaks(space, space.log_mass)
    if space.size <= 3:
        with suppress(Unsettled):
            return Integrated(space, peaks)
    return Sampled(space, peaks, seed)


def exactly(template: Any, prior: Product, observed: Observed, power: float = 1.0) -> Exact | None:
    if not prior.names:
        return Exact([], lambda: template, template, prior, observed, power)
    try:
        pair = conjugate_update(template, prior, observed, power)
    except ModelError:
        blanks = " and ".join(template.blanks)
        cause = f"with n = {observed.n:g}, the data do not determine {blanks}"
        raise improper(template, cause) from None
    return None if pair is None else Exact(*pair, template, prior, observed, power)


def enumerated(
    template: Any, belief: Any, stated: Stated, observed: Observed, seed: Any, power: float = 1.0
) -> Enumerated:
    (name,) = belief.names
    low, high = data_bounds(template, observed).get(name, (-np.inf, np.inf))
    rest = {key: model for key, model in stated.items() if key != name}

    def given(value: float) -> Solution | None:
        try:
            placed = template.fill(**{name: value})
        except ModelError:
            return None
        return solve(placed, rest, observed, seed, power) if low <= value <= high else None

    return Enumerated(template, name, belief.model, low, given)
