import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from suffice.banks.bank import Bank, Context
from suffice.core.domains import COVARIANCE, POSITIVE_OR_INFINITE, VECTOR
from suffice.core.model import parameter, setting
from suffice.core.types import Floats
from suffice.families.elliptical import Elliptical


class MultivariateT(Elliptical):
    """A normal with heavy tails, whose covariance is `scale` × df / (df − 2).

    Its location and scale resist outliers. It becomes the normal as `df` goes to inf.
    """

    df: float = parameter(POSITIVE_OR_INFINITE)
    loc: Floats = parameter(VECTOR)
    scale: Floats = parameter(COVARIANCE)
    columns: Any = setting()
    _summarizable = False

    @property
    def _centre_and_matrix(self) -> tuple[Any, Any]:
        return self.loc, self.scale

    @property
    def mean(self) -> Floats:
        self._require_filled()
        return self.loc if self.df > 1 else self.loc * math.nan

    _normal_parts = _centre_and_matrix

    def _from_normal_parts(self, mean: Floats, cov: Floats) -> Self:
        return self.fill(loc=mean, scale=cov)

    def _conditioned(self, rest: list[int], centre: Floats, matrix: Floats, z: Floats) -> Self:
        factor = (1 + z @ z / self.df) / (1 + len(z) / self.df)
        return self._part(rest, centre, matrix * factor, df=self.df + len(z))

    def _sample(self, rng: np.random.Generator, n: int) -> Floats:
        precision = 1.0 if self.df == math.inf else rng.chisquare(self.df, (n, 1)) / self.df
        return self.loc + self._deviations(rng, n) / np.sqrt(precision)

    def to_scipy(self) -> Any:
        from scipy import stats

        self._require_filled()
        return stats.multivariate_t(self.loc, self.scale, self.df)

    def _bank(self, templates: Sequence[Any], context: Context) -> Bank:
        from suffice.banks.student import StudentBank

        return StudentBank(templates, context)
