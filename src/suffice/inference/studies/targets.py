"""What a study's estimates aim at, and how close they could possibly come."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from numbers import Real
from typing import Any

import numpy as np

from suffice.core.errors import ModelError, SufficeError
from suffice.core.types import Floats
from suffice.data.rows import Rows
from suffice.inference.batches.alignment import aligner
from suffice.inference.batches.simulation import Simulator, blank_design
from suffice.inference.batches.stack import Stack
from suffice.inference.fit import estimate_from
from suffice.inference.kept_rows import total_loglik
from suffice.inference.result import Options
from suffice.inference.uncertainty.chart import by_name, flattened
from suffice.inference.uncertainty.derived import as_numbers, gradients
from suffice.inference.uncertainty.expected import (
    SIMULATED,
    expected,
    is_member,
    quadrature,
    simulated,
)
from suffice.inference.uncertainty.information import make_chart

Functions = Mapping[str, Callable[[Any], Any]]


class Experiment:
    """Data from `truth`, censored from the right at `censor`: a number, or a model of times."""

    def __init__(self, truth: Any, censor: Any) -> None:
        self.truth, self.censor = truth, censor
        if censor is None:
            return
        if truth._sequential or truth._layout[0] != "number":
            raise ModelError(f"Only one variable can be censored here, not {truth.name}.")
        if not (hasattr(censor, "quantile") or (isinstance(censor, Real) and censor == censor)):
            raise ModelError(f"censor must be a number or a model of times, not {censor!r:.60}.")

    def draw(self, n: int, count: int, rng: np.random.Generator) -> Stack:
        design = blank_design(self.truth, n)
        stack = Simulator(self.truth, design, tally=False).draw(count, rng)
        if self.censor is not None:
            rows, limit = stack.rows, self.censor
            limit = limit.sample(len(rows), rng) if hasattr(limit, "sample") else limit
            beyond = rows.values > limit
            rows.upper = np.where(beyond, np.inf, rows.values)
            rows.values = np.where(
                beyond, np.floor(limit) + 1 if self.truth._discrete else limit, rows.values
            )
        return stack

    def population(self) -> Rows:
        nodes = quadrature(self.truth) if self.censor is None else None
        if nodes is None:
            return self.draw(SIMULATED, 1, np.random.default_rng(0)).rows
        if nodes.upper is not None:
            # Such a range is a sliver at the end of the support.
            nodes = Rows(
                np.where(np.isfinite(nodes.values), nodes.values, nodes.upper), nodes.weights
            )
        return nodes.weighted(nodes.weights * SIMULATED)


class Targets:
    """The numbers that are estimated: entries of the blanks, then functions of the model."""

    def __init__(self, experiment: Experiment, template: Any, functions: Functions) -> None:
        self.experiment, self.template, self.functions = experiment, template, functions
        truth = self.model = experiment.truth
        self._remarks: dict[str, str] = {}
        #: Whether the fitted family includes the truth.
        self.includes_truth = is_member(truth, template)
        if not self.includes_truth:
            self._find_nearest(Experiment(truth, None).population())
        if not self.includes_truth and experiment.censor is not None:
            self._find_nearest(experiment.population())
        alike = type(truth) is type(template) and truth.params.keys() == template.params.keys()
        if self.includes_truth and alike:
            # The settings may differ, as for a diagonal covariance that is fitted as a full one.
            with suppress(ModelError):
                self.model = template.fill(**truth.params)
        params, blanks = self.model.params, template.blanks
        places = by_name(np.arange(len(flattened(params, blanks))), params, blanks)
        shown = [(label, name, at) for label, name, at in self.model._entries() if name in blanks]
        self.places = [int(np.asarray(places[name])[at]) for _, name, at in shown]
        self.labels = [label for label, _, _ in shown]
        if taken := [name for name in functions if name in self.labels]:
            raise ModelError(f"{taken[0]!r} in derive is also a parameter. Give it another name.")
        self.labels += functions
        self.values = np.append(self.entries(params), self.derived(truth))

    def _find_nearest(self, population: Rows) -> None:
        """The member of the family to which its maximum-likelihood estimates converge."""
        truth, template = self.experiment.truth, self.template
        try:
            template._check_rows(getattr(population, "steps", population))
            self.model = estimate_from(template, population, "ml", Options()).model
        except SufficeError as error:
            problem = getattr(error, "problem", error)
            raise ModelError(
                f"{template.name} cannot be fitted to data from {truth!r:.80}: {problem}"
            ) from None
        if type(truth) is type(template) and getattr(truth, "k", 0) == getattr(template, "k", 0):
            self.model = (aligner(template, truth) or (lambda model: model))(self.model)
        loss = total_loglik(truth, population) - total_loglik(self.model, population)
        self.includes_truth = bool(loss < 1e-9 * population.n)
        text = f"The model is wrong. Its parameters aim at the nearest, {self.model!r}."
        # Values that are all but never drawn can only matter if an expectation is infinite.
        rare = population.weights < 1e-10 * population.n
        if rare.any() and total_loglik(self.model, population[rare]) < -0.01 * population.n:
            text = (
                "The model is wrong, and the truth's tails are too heavy for any member to be "
                "nearest. Its parameters aim at nothing, so their bias and coverage mean nothing."
            )
        self._remarks = {} if self.includes_truth else {"wrong": text}

    @property
    def notes(self) -> list[str]:
        return list(self._remarks.values())

    def entries(self, params: dict[str, Any]) -> Floats:
        return flattened(params, self.template.blanks)[self.places]

    def of(self, model: Any) -> Floats:
        return np.append(self.entries(model.params), self.derived(model))

    def derived(self, model: Any) -> Floats:
        values = [as_numbers(function(model)) for function in self.functions.values()]
        if any(np.ndim(value) for value in values):
            raise ModelError("Each function in derive must return one number.")
        return np.array(values, dtype=float)

    def bounds(self, n: int) -> Floats:
        """The Cramér-Rao bound of each number, which says nothing about a wrong model."""
        if not self.includes_truth:
            return np.full(len(self.labels), np.nan)
        chart = make_chart(self.template, self.model, n)
        if self.experiment.censor is None:
            information = expected(chart)
        else:
            information = simulated(
                chart, lambda count, rng: self.experiment.draw(n, count, rng).rows
            )
        if hidden := information.unidentified:
            self._remarks["singular"] = (
                f"No data can tell apart {', '.join(hidden)}, so their true values are arbitrary."
            )
        variances = information._variances[self.places]
        if self.functions:
            slopes = gradients(information, self.derived)
            variances = np.append(variances, information._dispersion.variances(slopes))
        return np.where(variances > 0, variances, np.nan)
