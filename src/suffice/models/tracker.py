"""Filtering as observations arrive."""

from typing import Any, Self

import numpy as np

from suffice.core.domains import normalized
from suffice.core.errors import ModelError, RowError
from suffice.core.types import Data, Floats
from suffice.kernels.forward import log_variables
from suffice.models.mixture import Mixture

MOST_STEPS = 100_000


class Tracker:
    """The state of an HMM given all that it has been shown, in constant memory.

    Attributes
    ----------
    probs : array of shape (k,)
        The probability of each state at the latest step; None before the first.
    loglik : float
        The log-likelihood so far.
    """

    def __init__(self, model: Any) -> None:
        self.model, self.loglik = model, 0.0
        self.probs: Floats | None = None
        # In logarithms, so that a state that has all but vanished can come back.
        self._next = model._scorer.chain.log_initial

    def update(self, observation: Data) -> Floats:
        """Take one step's value or row, which may be missing; return the states' probabilities."""
        if hasattr(observation, "keys"):
            self.extend({name: [cell] for name, cell in dict(observation).items()})
        else:
            self.extend([observation])
        assert self.probs is not None
        return self.probs

    def extend(self, data: Data) -> Self:
        """Take several steps. If they are impossible, the tracker stays as it was."""
        return self._absorb(self.model._read(data))

    def _absorb(self, rows: Any) -> Self:
        bank = self.model._scorer
        if len(rows.starts) > 2:
            raise ModelError("A tracker follows one sequence; make one for each.")
        with np.errstate(all="ignore"):
            chain = bank.chain._replace(log_initial=self._next)
            logs, scales, (failure,) = log_variables(
                chain, bank.densities(rows, False), rows.starts
            )
            if failure >= 0:
                raise RowError("the sequence becomes impossible here.", rows.place(failure))
            mass = np.logaddexp.reduce(logs[-1])
            latest = logs[-1] - mass
            self._next = np.logaddexp.reduce(latest[:, None] + np.log(bank.transitions), axis=0)
            self.probs, self.loglik = np.exp(latest), self.loglik + float(scales[-1] + mass)
        return self

    def forecast(self, steps: int = 1) -> list[Mixture]:
        """The distribution of each of the next `steps` rows."""
        if not isinstance(steps, int | np.integer) or not 1 <= steps <= MOST_STEPS:
            raise ModelError(
                f"The steps must be a whole number from 1 to {MOST_STEPS:,}, not {steps!r}."
            )
        template, weights, forecasts = Mixture(self.model.emissions), np.exp(self._next), []
        for _ in range(steps):
            weights = normalized(weights)
            forecasts.append(template._with(**template._accept({"weights": weights})))
            weights = weights @ self.model.transitions
        return forecasts
