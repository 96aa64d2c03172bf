from typing import Any, Self

import numpy as np

from suffice.core.domains import POSITIVE_VECTOR, normalized
from suffice.core.errors import ModelError
from suffice.core.model import parameter, setting
from suffice.core.special import log_rising
from suffice.core.types import Floats
from suffice.data.rows import Rows
from suffice.data.support import COUNTS
from suffice.families.multinomial import CategoryCounts, log_ways


class DirichletMultinomial(CategoryCounts):
    """A `Multinomial` whose probabilities are drawn from a given Dirichlet(`alpha`)."""

    alpha: Floats = parameter(POSITIVE_VECTOR)
    trials: Any = setting()
    columns: Any = setting()
    _summarizable = False

    def _check(self) -> None:
        super()._check()
        if self.alpha is None:
            raise ModelError("DirichletMultinomial is a predictive distribution; give its alpha.")

    def _blanked(self) -> Self:
        return self

    @property
    def mean(self) -> Floats:
        return normalized(self.alpha) * (self.trials or 1)

    def _log_likelihoods(self, block: Rows) -> Floats:
        counts, seen = np.nan_to_num(block.values), ~np.isnan(block.values) @ self.alpha
        terms = log_ways(counts) + log_rising(self.alpha, counts).sum(axis=1)
        terms -= log_rising(np.where(seen > 0, seen, 1.0), counts.sum(axis=1))
        return np.where(COUNTS.contains(counts).all(axis=1), terms, -np.inf)

    def _sample(self, rng: np.random.Generator, n: int) -> Any:
        return rng.multinomial(self.trials or 1, rng.dirichlet(self.alpha, n))
