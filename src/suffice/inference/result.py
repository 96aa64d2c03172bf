"""What a fit returns."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
from scipy.special import ndtri

from suffice.core.errors import ModelError
from suffice.core.information import Covariance
from suffice.core.text import estimate_text, table
from suffice.core.types import Floats
from suffice.families.distribution import Distribution

_MOST_LINES = 60


@dataclass(frozen=True)
class Options:
    """How to search. None leaves the choice to the solver."""

    start: Any = None
    max_iter: int | None = None
    tol: float | None = None
    restarts: int | None = None
    seed: Any = 0
    labels: Any = None
    prior: Any = None


@dataclass
class Estimate:
    """A solver's answer, before it is presented as a `Fit`."""

    model: Any
    loglik: float
    #: None where no standard errors are computed.
    covariance: Covariance | None
    history: list[float] = field(default_factory=list)
    converged: bool = True
    #: Reasons to doubt the model, each of which becomes a warning.
    cautions: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    #: Whether the likelihood is only finite because of a floor under a spread.
    degenerate: bool = False


class Fit:
    """A fitted model, with the uncertainty of its estimates.

    Attributes
    ----------
    model, template : Model
        The filled model, and the one with blanks that was fitted.
    loglik : float
        The total log-likelihood at `model`.
    n, n_missing : float, int
        The number of rows used, or their total weight; and the number of missing values.
    converged, n_iter, history
        Whether the search reached a maximum; its steps; and the log-likelihood at the start and
        after each step. A closed form takes no steps.
    degenerate : bool
        Whether a component has collapsed, which leaves the log-likelihood meaningless.
    """

    def __init__(
        self, template: Distribution, estimate: Estimate, method: str, source: Any,
        n_missing: int, options: Options,
    ) -> None:  # fmt: skip
        self.template, self._source, self._options, n = template, source, options, source.n
        self.model = estimate.model
        self.method = method
        self.loglik = float(estimate.loglik)
        self.n = int(n) if n % 1 == 0 else n
        self.n_missing = n_missing
        self.converged = estimate.converged
        self.history = estimate.history or [self.loglik]
        self.n_iter = len(self.history) - 1
        self.degenerate = estimate.degenerate
        self._estimate = estimate

    @property
    def params(self) -> dict[str, Any]:
        """Every parameter by name, held or estimated."""
        return self.model.params

    @cached_property
    def n_params(self) -> int:
        """How many numbers were estimated."""
        return self.template._count_free(self.model)

    @property
    def aic(self) -> float:
        return 2 * self.n_params - 2 * self.loglik

    @property
    def bic(self) -> float:
        return self.n_params * math.log(self.n) - 2 * self.loglik

    @cached_property
    def cov(self) -> Floats:
        """The covariance of the estimates, in the order of `se` and with arrays flattened."""
        if not self.template.blanks:
            return np.zeros((0, 0))
        if self._estimate.covariance is None or not self.converged:
            return np.full((self._size, self._size), np.nan)
        with np.errstate(all="ignore"):
            return self._estimate.covariance()

    @property
    def _size(self) -> int:
        params = self.params
        return sum(np.size(params[name]) for name in self.template.blanks)

    @property
    def _variances(self) -> Floats:
        if self._estimate.covariance is None or not self.converged:
            return np.full(self._size, np.nan)
        # A large model can give the diagonal without the whole.
        covariance: Any = self._estimate.covariance
        return covariance.diagonal() if hasattr(covariance, "diagonal") else self.cov.diagonal()

    @cached_property
    def se(self) -> dict[str, Any]:
        """The standard error of each estimate; NaN where `notes` says that it would mislead."""
        params, errors = self.params, np.sqrt(self._variances)
        result = {}
        for name in self.template.blanks:
            own, errors = np.split(errors, [np.size(params[name])])
            result[name] = (
                own.reshape(np.shape(params[name])) if np.ndim(params[name]) else own.item()
            )
        return result

    def interval(self, level: float = 0.95, method: str = "wald") -> dict[str, tuple[Any, Any]]:
        """A confidence interval for each estimate, which stays inside the parameter's domain."""
        if method != "wald":
            raise ModelError(f'The interval method must be "wald", not {method!r}.')
        if not (isinstance(level, float) and 0 < level < 1):
            raise ModelError(f"The level must lie between 0 and 1, such as 0.95, not {level!r}.")
        z, params, domains = float(ndtri((1 + level) / 2)), self.params, self.model._domains
        with np.errstate(all="ignore"):
            return {
                name: domains[name].interval(params[name], z * se) for name, se in self.se.items()
            }

    @property
    def boundary(self) -> tuple[str, ...]:
        """The estimates that lie at a limit of their domain."""
        return tuple(self.model._on_boundary(self.template.blanks))

    @property
    def _cautions(self) -> list[str]:
        if not (names := self.boundary):
            return self._doubts
        params = self.params
        listed = [f"{name} is at its limit, {params[name]:g}," for name in names[:3]]
        more = f" so are {len(names) - 3} more," * (len(names) > 3)
        verb = "has" if len(names) == 1 else "each has"
        cautions = [
            f"This is a boundary fit: {' '.join(listed)}{more} and {verb} no standard error."
        ]
        return cautions + self._doubts

    @property
    def _doubts(self) -> list[str]:
        """The cautions that are about the model, rather than its standard errors."""
        cautions = []
        if not self.converged:
            cautions.append(
                f"The search did not converge in {self.n_iter} steps, so this may not be the "
                "maximum and it has no standard errors. Raise max_iter, or give another start."
            )
        return cautions + self._estimate.cautions

    @property
    def notes(self) -> list[str]:
        """All that must be known to read this fit, in plain words."""
        blanks = self.template.blanks
        if self._estimate.covariance is None and blanks:
            return [
                *self._cautions,
                *self._estimate.notes,
                "Standard errors are not computed for a fit by EM.",
            ]
        reasons = self.model._irregular(blanks) if self.method != "moments" else {}
        by_reason: dict[str, list[str]] = {}
        for name, se in self.se.items():
            if self.converged and name not in self.boundary and np.isnan(se).any():
                by_reason.setdefault(reasons.get(name) or self._why_no_error(name), []).append(name)
        absent = [f"No standard error for {' or '.join(n)}: {why}." for why, n in by_reason.items()]
        return self._cautions + self._estimate.notes + absent

    def _why_no_error(self, name: str) -> str:
        if self.method == "moments":
            return "the moments that it depends on do not give one for this model"
        if not np.isnan(self.se[name]).all():
            return "some entries are on the boundary"
        return "the estimates are so strongly correlated that the data cannot separate them"

    def _entries(self) -> Iterator[tuple[str, float, float | None, float, float]]:
        """Each number's label, value, standard error (None if it was held) and 95% interval."""
        params, intervals = self.params, self.interval()
        for label, name, at in self.model._entries():
            parts = (self.se[name], *intervals[name]) if name in self.se else (None, 0.0, 0.0)
            value, se, low, high = (
                part[at] if np.ndim(part) else part for part in (params[name], *parts)
            )
            yield label, float(value), se, low, high

    @property
    def _data_text(self) -> str:
        return f"n = {self.n:,.10g}" + (f", {self.n_missing:,} missing" if self.n_missing else "")

    def _table(self) -> Iterator[Sequence[str]]:
        if self._estimate.covariance is None:
            yield from self.model._table()
            return
        yield "parameter", "estimate ± se", "95% interval"
        for label, value, se, low, high in self._entries():
            if se is None:
                yield label, estimate_text(value), "held"
            else:
                ends = [estimate_text(end, se).partition(" ")[0] for end in (low, high)]
                yield label, estimate_text(value, se), " to ".join(ends) if se > 0 else ""

    def __repr__(self) -> str:
        rows = list(islice(self._table(), _MOST_LINES + 1))
        if len(rows) > _MOST_LINES:
            rows[-1] = ["..."] + [""] * (len(rows[0]) - 1)
        return "\n".join(
            [
                f"{self.model.name} by {METHOD_NAMES[self.method]}, {self._data_text}",
                table(rows, "<" * len(rows[0])),
                f"loglik {self.loglik:.3f}, AIC {self.aic:.3f}, BIC {self.bic:.3f}",
                *self.notes,
            ]
        )


METHOD_NAMES = {
    "ml": "maximum likelihood",
    "unbiased": "maximum likelihood with an unbiased variance",
    "em": "plain EM",
    "gem": "generalised EM",
    "moments": "the method of moments",
}
