"""What every distribution offers, and the little that each must supply."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np

from suffice.core.dot import dot
from suffice.core.errors import DataError, ModelError
from suffice.core.information import Covariance
from suffice.core.model import Model
from suffice.core.types import Data, Floats, Seed
from suffice.data.intake import informative
from suffice.data.rows import Rows


@dataclass(frozen=True)
class Summary:
    """All that a family needs to know about some rows. Summaries merge with `+`."""

    family: str
    statistic: Any
    n_missing: int
    #: The smallest and largest value.
    extent: tuple[float, float]

    @property
    def n(self) -> float:
        return self.statistic.n

    def __add__(self, other: Self) -> "Summary":
        if not isinstance(other, Summary):
            return NotImplemented
        if other.family != self.family:
            raise DataError(
                f"A summary for {self.family} cannot merge with one for {other.family}."
            )
        extent = min(self.extent[0], other.extent[0]), max(self.extent[1], other.extent[1])
        statistic = self.statistic + other.statistic
        return Summary(self.family, statistic, self.n_missing + other.n_missing, extent)

    def __radd__(self, other: object) -> "Summary":
        """Let `sum` start from 0."""
        return self if other == 0 else NotImplemented


class Distribution(Model):
    """A model that can score and draw data."""

    #: Whether a change of the data's units leads to another member of the family.
    _has_units: ClassVar[bool] = True

    def logpdf(self, x: Data) -> Any:
        """The log density, or log mass, of each row; NaN where a whole row is missing."""
        raise NotImplementedError

    def loglik(self, data: Data, weights: Data = None) -> float:
        """The total log-likelihood. Missing values add nothing."""
        self._require_filled()
        return self._loglik(informative(self._read(data, weights))[0])

    def sample(self, n: int, seed: Seed = None) -> Any:
        """Draw `n` rows. A seed, or a NumPy generator, makes the draw repeatable."""
        self._require_filled()
        if not isinstance(n, Integral) or n < 0:
            raise ModelError(f"The number of draws must be a whole number, 0 or more, not {n!r}.")
        with np.errstate(all="ignore"):
            return self._sample(np.random.default_rng(seed), int(n))

    def summarize(self, data: Data, weights: Data = None) -> Summary:
        """The sufficient statistic of `data`, which `sf.fit` accepts in place of the data."""
        model, rows, n_missing = self._prepare(data, weights)
        if rows.upper is not None:
            raise DataError("Censored values have no sufficient statistic; pass them to sf.fit.")
        # A statistic that keeps values must not follow later changes to the caller's array.
        with np.errstate(all="ignore"):
            statistic = rows.summarize(
                lambda x, weights: model._summarize(x.copy(), weights.copy())
            )
        return Summary(self._summary_kind, statistic, n_missing, rows.extent)

    @property
    def name(self) -> str:
        """The family's name, as tables show it."""
        return type(self).__name__

    @property
    def _discrete(self) -> Hashable:
        """Whether `logpdf` is a mass. Likelihoods compare only where this is equal."""
        return False

    @property
    def _summary_kind(self) -> str:
        """Summaries merge and fit only where this is equal."""
        return self.name

    def _prepare(self, data: Data, weights: Data) -> tuple[Self, Rows, int]:
        """The model made ready for these data, the rows to fit, and the number that are missing."""
        model = self._bind(data, weights)
        rows = model._read(data, weights)
        model._check_rows(rows)
        return model, *informative(rows)

    def _bind(self, data: Data, weights: Data = None) -> Self:
        """Take from the data the settings that were left open, such as symbols."""
        return self

    def _read(self, data: Data, weights: Data = None) -> Rows:
        """Every row in its place, as floats."""
        raise NotImplementedError

    def _check_rows(self, rows: Rows) -> None:
        """Refuse a row that no value of the parameters could produce."""

    def _loglik(self, rows: Rows) -> float:
        with np.errstate(all="ignore"):
            return float(rows.reduce(lambda b: dot(self._log_likelihoods(b), b.weights)))

    def _log_likelihoods(self, block: Rows) -> Floats:
        """The log-likelihood of each row; 0 where it is missing."""
        raise NotImplementedError

    def _sample(self, rng: np.random.Generator, n: int) -> Any:
        raise NotImplementedError

    def _summarize(self, x: Floats, weights: Floats) -> Any:
        """The sufficient statistic of exact values."""
        raise NotImplementedError

    def _estimate(self, stats: Any) -> Self | None:
        """The maximum-likelihood model, where a formula gives it for these blanks."""
        return None

    def _assess(self, stats: Any, blanks: Sequence[str]) -> tuple[float, Covariance]:
        """The log-likelihood of summarised data, and the covariance of the estimates `blanks`."""
        raise NotImplementedError

    def _irregular(self, blanks: Sequence[str]) -> dict[str, str]:
        """The estimated parameters whose usual standard error would mislead, and why."""
        return {}

    def _on_boundary(self, blanks: Sequence[str]) -> list[str]:
        params, domains = self.params, self._domains
        return [
            name for name in blanks if domains[name].edges and params[name] in domains[name].edges
        ]

    def _without_error(self, blanks: Sequence[str]) -> set[str]:
        return {*self._irregular(blanks), *self._on_boundary(blanks)}

    def _unbiased(self, estimate: Self, n: float) -> Self:
        """Remove the bias from the variance of a maximum-likelihood estimate."""
        raise ModelError(f'method="unbiased" corrects the variance of a normal, not {self.name}.')
