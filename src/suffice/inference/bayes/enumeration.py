"""Posteriors with a blank that takes separate values: one posterior for each, weighed together."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import logsumexp, softmax

from suffice.core.errors import FitError
from suffice.families.categorical import Categorical
from suffice.inference.bayes.beliefs import Index
from suffice.inference.bayes.solution import Solution
from suffice.models.latent import MOST_MEMBERS
from suffice.models.mixture import Mixture

#: A whole number's values are gathered into ranges that each hold at most this share.
_SHARE = 1 / 400


class Enumerated(Solution):
    """`given` solves the posterior with the blank at one value, or gives None if it cannot be."""

    route = "enumeration"

    def __init__(
        self, template: Any, name: str, prior: Any, least: float, given: Callable[[Any], Any]
    ) -> None:
        self.name, self.names, self.given = name, template.blanks, given
        self.solved: dict[Any, tuple[Any, float]] = {}
        if isinstance(prior, Categorical):
            self.values, self.masses = prior._in_numeric_order()
        else:
            self._cover(prior, max(least, prior.quantile(0.0)), min(prior.quantile(1.0), 2.0**50))
        logs = self._logs()
        if not np.isfinite(logs).any():
            raise FitError(f"The data are impossible at every {name} that the prior allows.")
        self._log_evidence, kept = float(logsumexp(logs)), softmax(logs) > 1e-15
        self.shares, self.values = softmax(logs[kept]), self.values[kept]
        self.parts = [self.solved[value][0] for value in self.values.tolist()]
        self.priors = prior.logpdf(self.values)

    def _logs(self) -> Any:
        for value in set(self.values.tolist()) - self.solved.keys():
            part = self.given(value)
            self.solved[value] = part, -np.inf if part is None else part.log_evidence()
        return np.log(self.masses) + [self.solved[value][1] for value in self.values.tolist()]

    def _cover(self, prior: Any, low: float, high: float) -> None:
        """Ranges of whole numbers, each stood for by its middle, and halved while they matter."""
        high = max(min(high, 1e3 * max(low, prior.quantile(0.999))), low)
        edges = np.unique(np.round(low - 1 + np.geomspace(1, high - low + 2, 80)))
        while True:
            below, above = prior.cdf(edges - 1), prior.sf(edges - 1)
            self.masses = np.where(below[1:] < 0.5, np.diff(below), -np.diff(above))
            self.values = (edges[:-1] + edges[1:]) // 2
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
