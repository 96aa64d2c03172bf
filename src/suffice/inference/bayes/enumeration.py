"""Posteriors with a blank that takes separate values: one posterior for each, weighed together."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import logsumexp, softmax

from suffice.core.errors import FitError
from suffice.core.types import Floats
from suffice.families.categorical import Categorical
from suffice.inference.bayes.beliefs import Improper, Index
from suffice.inference.bayes.solution import Solution, endless, worst_diagnostics
from suffice.models.latent import MOST_MEMBERS
from suffice.models.mixture import Mixture

#: A whole number's values are gathered into ranges that each hold at most this share.
_SHARE = 1 / 400
#: A doubt about a value with a smaller share is no doubt about the whole.
_SLIGHT = 1e-4


class Enumerated(Solution):
    """`given` solves the posterior with the blank at one value, or gives None if it cannot be."""

    route = "enumeration"

    def __init__(
        self, template: Any, name: str, prior: Any, least: float, given: Callable[[Any], Any]
    ) -> None:
        self.name, self.names, self.given = name, template.blanks, given
        self.solved: dict[Any, tuple[Any, float]] = {}
        #: Values past this stand for a tail that goes on beyond the last of them.
        self.far = math.inf
        if isinstance(prior, Categorical):
            self.values, self.masses = prior._in_numeric_order()
        else:
            self._cover(prior, least)
        logs = self._logs()
        if not np.isfinite(logs).any():
            raise FitError(f"The data are impossible at every {name} that the prior allows.")
        self._log_evidence, kept = float(logsumexp(logs)), softmax(logs) > 1e-15
        self.shares, self.values = softmax(logs[kept]), self.values[kept]
        self.parts = [self.solved[value][0] for value in self.values.tolist()]
        heavy = [self.parts[j] for j in np.argsort(-self.shares) if self.shares[j] > _SLIGHT]
        # The parts are much alike, so the heaviest one in doubt speaks for them all.
        self.cautions = next((part.cautions for part in heavy if part.cautions), ())
        self.diagnostics = worst_diagnostics(heavy)
        if not isinstance(prior, Improper):
            self.priors = prior.logpdf(self.values)
        elif self._goes_on(self.shares):
            raise endless(template, name)
        else:
            self.priors = prior.power * np.log(self.values)

    def _goes_on(self, terms: Floats) -> bool:
        """Whether a sum over the values would grow much if more were taken."""
        return bool(terms[self.values > self.far].sum() > 0.01 * terms.sum())

    def _logs(self) -> Any:
        for value in set(self.values.tolist()) - self.solved.keys():
            part = self.given(value)
            self.solved[value] = part, -np.inf if part is None else part.log_evidence()
        return np.log(self.masses) + [self.solved[value][1] for value in self.values.tolist()]

    def _cover(self, prior: Any, least: float) -> None:
        """Ranges of whole numbers, each stood for by its middle, and halved while they matter."""
        start, usual, end = (
            (1, 1e3, math.inf) if isinstance(prior, Improper) else prior.quantile([0, 0.999, 1])
        )
        low = max(least, start)
        high = max(min(end, 2.0**50, 1e3 * max(low, usual)), low)
        self.far = high / 10 if high < end else math.inf
        edges = np.unique(np.round(low - 1 + np.geomspace(1, high - low + 2, 80)))
        while True:
            self.values = (edges[:-1] + edges[1:]) // 2
            if isinstance(prior, Improper):
                self.masses = np.diff(edges) * self.values**prior.power
            else:
                below, above = prior.cdf(edges - 1), prior.sf(edges - 1)
                self.masses = np.where(below[1:] < 0.5, np.diff(below), -np.diff(above))
            shares = np.convolve(np.nan_to_num(softmax(self._logs())), [1, 1, 1], "full")[1:-1]
            coarse = (np.diff(edges) > 1) & (shares > np.where(np.diff(edges) < 9, 1e-9, _SHARE))
            if not coarse.any() or len(edges) > MOST_MEMBERS / 2:
                return
            edges = np.union1d(edges, self.values[coarse])

    def log_evidence(self) -> float:
        return self._log_evidence

    def shape(self, name: str) -> Index:
        return () if name == self.name else self.parts[0].shape(name)

    def entry(self, name: str, at: Index) -> Any:
        if name == self.name:
            return Categorical(self.shares, self.values)
        return Mixture([part.entry(name, at) for part in self.parts], weights=self.shares)

    def statistic(self, name: str, what: str, *level: float) -> Any:
        counted = name == self.name and not level
        if counted and self._goes_on(self.shares * self.values ** (1 + (what == "sd"))):
            return math.inf
        return super().statistic(name, what, *level)

    def draw(self, rng: np.random.Generator, n: int) -> dict[str, Any]:
        counts, order = rng.multinomial(n, self.shares), rng.permutation(n)
        drawn = [
            part.draw(rng, count) for part, count in zip(self.parts, counts, strict=True) if count
        ]
        values = {name: np.concatenate([own[name] for own in drawn]) for name in drawn[0]}
        return {k: v[order] for k, v in (values | {self.name: self.values.repeat(counts)}).items()}

    def mode(self) -> dict[str, Any]:
        """The likeliest value, with the other blanks' mode there."""
        logs = self.priors + [self.solved[value][1] for value in self.values.tolist()]
        return {self.name: self.values[logs.argmax()].item()} | self.parts[logs.argmax()].mode()

    def predictive(self) -> Any:
        return Mixture([part.predictive() for part in self.parts], weights=self.shares)
