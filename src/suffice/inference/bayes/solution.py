"""What each route to a posterior yields."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from suffice.core.errors import FitError
from suffice.inference.bayes.beliefs import Belief, Index, Product, as_alternatives
from suffice.inference.bayes.observed import Observed


class Solution(Belief):
    route: str
    #: Reasons to doubt the result, each of which becomes a warning; and what else must be known.
    cautions: Sequence[str] = ()
    notes: Sequence[str] = ()
    diagnostics: Mapping[str, float] = {}

    def log_evidence(self) -> float:
        raise NotImplementedError

    def predictive(self) -> Any:
        raise NotImplementedError


def improper(template: Any, cause: str) -> FitError:
    return FitError(
        f"The posterior of {template.name} is improper: {cause}. Give a proper prior, or more data "
        "that are not all equal."
    )


def endless(template: Any, name: str) -> FitError:
    return improper(template, f"its mass along {name} falls off too slowly, if at all")


def worst_diagnostics(solutions: Sequence[Solution]) -> dict[str, float]:
    """Over those that were sampled."""
    sampled = [own.diagnostics for own in solutions if own.diagnostics]
    worst = {"effective_draws": min, "r_hat": max} if sampled else {}
    return {name: pick(own[name] for own in sampled) for name, pick in worst.items()}


class Exact(Product, Solution):
    route = "conjugate"

    def __init__(
        self, factors: list[Belief], predictive: Callable[[], Any], template: Any, prior: Product,
        observed: Observed, power: float,
    ) -> None:  # fmt: skip
        super().__init__(factors)
        self._predict, self.template, self.prior = predictive, template, prior
        self.observed, self.power = observed, power

    def predictive(self) -> Any:
        return self._predict()

    def log_evidence(self) -> float:
        """At any one point, evidence = likelihood × prior / posterior."""
        params = self.centre()
        point, loglik = as_alternatives(params), self.observed.loglik(self.template.fill(**params))
        return self.power * loglik + np.sum(self.prior.log_density(point) - self.log_density(point))


class Renamed(Belief):
    """A column's solution, under the names that the whole table gives its parameters."""

    def __init__(self, solution: Solution, prefix: str) -> None:
        self.solution, self.prefix, self.cut = solution, prefix, len(prefix)
        self.names = tuple(prefix + name for name in solution.names)

    def _renamed(self, values: dict[str, Any]) -> dict[str, Any]:
        return {self.prefix + name: value for name, value in values.items()}

    def draw(self, rng: np.random.Generator, n: int) -> dict[str, Any]:
        return self._renamed(self.solution.draw(rng, n))

    def mode(self) -> dict[str, Any]:
        return self._renamed(self.solution.mode())

    def shape(self, name: str) -> Index:
        return self.solution.shape(name[self.cut :])

    def marginal(self, name: str) -> Any:
        return self.solution.marginal(name[self.cut :])

    def entry(self, name: str, at: Index) -> Any:
        return self.solution.entry(name[self.cut :], at)

    def statistic(self, name: str, what: str, *level: float) -> Any:
        return self.solution.statistic(name[self.cut :], what, *level)


class ByColumn(Product, Solution):
    """Independent columns under independent priors stay independent."""

    def __init__(self, template: Any, solutions: list[Solution]) -> None:
        prefixes = [template._prefix(index) + "." for index in range(len(solutions))]
        super().__init__(list(map(Renamed, solutions, prefixes)))
        self.template, self.solutions = template, solutions
        self.route = " and ".join(sorted({own.route for own in solutions}))
        self.cautions = [text for own in solutions for text in own.cautions]
        self.notes = list(dict.fromkeys(text for own in solutions for text in own.notes))
        self.diagnostics = worst_diagnostics(solutions)

    def log_evidence(self) -> float:
        return sum(own.log_evidence() for own in self.solutions)

    def predictive(self) -> Any:
        return self.template._with(parts=tuple(own.predictive() for own in self.solutions))
