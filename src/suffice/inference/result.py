"""What a fit returns."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from suffice.core.arguments import check_interval
from suffice.core.caching import cached_property
from suffice.core.errors import DataError
from suffice.core.types import Floats, Seed
from suffice.data.rows import Rows
from suffice.families.distribution import Distribution
from suffice.inference.estimate import Estimate as Estimate
from suffice.inference.estimate import Options as Options
from suffice.inference.fit_text import METHOD_NAMES as METHOD_NAMES
from suffice.inference.fit_text import boundary_cautions, entries, error_notes, fit_text
from suffice.inference.frames import Tabular, columns_of
from suffice.inference.kept_rows import is_copied, kept, unchanged
from suffice.inference.uncertainty.chart import by_name

if TYPE_CHECKING:
    from suffice.inference.checking.goodness import GoodnessOfFit
    from suffice.inference.uncertainty.bootstrap import Bootstrap
    from suffice.inference.uncertainty.derived import Derived
    from suffice.inference.uncertainty.information import Information


class Fit(Tabular):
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

    #: What a picture calls the values.
    _variable = "value"

    def __init__(
        self, template: Distribution, estimate: Estimate, method: str, source: Any,
        n_missing: int, options: Options,
    ) -> None:  # fmt: skip
        self.template, self._options, n = template, options, source.n
        self._source = kept(template, source)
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
    def aicc(self) -> float:
        """The AIC with its correction for few rows; inf if there are too few for the parameters."""
        k = self.n_params
        return self.aic + 2 * k * (k + 1) / (self.n - k - 1) if self.n > k + 1 else math.inf

    @property
    def bic(self) -> float:
        return self.n_params * math.log(self.n) - 2 * self.loglik

    @cached_property
    def cov(self) -> Floats:
        """The covariance of the estimates, in the order of `se` and with arrays flattened."""
        if not (self._has_errors and self._size):
            return np.full((self._size, self._size), np.nan)
        with np.errstate(all="ignore"):
            covariance = self._estimate.covariance
            return covariance() if covariance else self._information.cov

    @cached_property
    def se(self) -> dict[str, Any]:
        """The standard error of each estimate; NaN where `notes` says that it would mislead."""
        covariance: Any = self._estimate.covariance
        if not (self._has_errors and self._size):
            variances = np.full(self._size, np.nan)
        elif covariance is None:
            return self._information.se
        else:
            # A large model can give the diagonal without the whole.
            variances = (covariance if hasattr(covariance, "diagonal") else self.cov).diagonal()
        return by_name(np.sqrt(variances), self.params, self.template.blanks)

    def information(self, kind: str = "observed") -> "Information":
        """The "observed" or "expected" Fisher information, with the `se` and `cov` that it gives.

        Those of the "sandwich" hold even if the model is wrong.
        """
        from suffice.inference.uncertainty.errors import information_of

        return information_of(self, kind)

    def interval(
        self, level: float = 0.95, method: str = "wald", **options: Any
    ) -> dict[str, tuple[Any, Any]]:
        """A confidence interval for each estimate, which stays inside the parameter's domain.

        `method` is "wald", "profile", "sandwich" or "bootstrap". The last takes the options of
        `bootstrap`.
        """
        z = check_interval(level, method, options)
        if method == "bootstrap":
            return self.bootstrap(**options).interval(level)
        if method == "profile":
            from suffice.inference.uncertainty.profile import profile_intervals

            return profile_intervals(self, z)
        errors = self.se if method == "wald" else self.information("sandwich").se
        params, domains = self.params, self.model._domains
        with np.errstate(all="ignore"):
            return {
                name: domains[name].interval(params[name], z * se) for name, se in errors.items()
            }

    def bootstrap(
        self, resamples: int | None = None, kind: str | None = None, seed: Seed = 0
    ) -> "Bootstrap":
        """Fit the model again to many resamples: by default 2,000, or 500 for slower models.

        `kind` is "nonparametric", which draws rows or whole sequences with replacement, or
        "parametric", which draws from the fitted model. The first is the default where it is valid.
        """
        from suffice.inference.uncertainty.bootstrap import Bootstrap

        if not isinstance(seed, int):
            return Bootstrap(self, resamples, kind, seed)
        request = resamples, kind, seed
        if vars(self).get("_resampled", [None])[0] != request:
            self._resampled = request, Bootstrap(self, *request)
        return self._resampled[1]

    def derive(self, function: Callable[[Any], Any]) -> "Derived":
        """The `value`, `se` and `interval` of a function of the model, such as a quantile."""
        from suffice.inference.uncertainty.derived import Derived

        return Derived(self, function)

    def goodness_of_fit(self, resamples: int = 999, seed: Seed = 0) -> "GoodnessOfFit":
        """The tests "ks", "ad", "cvm" and "chi2", each with a `statistic` and a `pvalue`.

        The p-values come from fitting the model again to `resamples` data sets drawn from it.
        """
        from suffice.inference.checking.goodness import goodness_of_fit

        return goodness_of_fit(self, resamples, seed)

    @property
    def _lead_in(self) -> list[float]:
        return self._estimate.lead_in

    @property
    def _size(self) -> int:
        params = self.params
        return sum(np.size(params[name]) for name in self.template.blanks)

    @property
    def _by_em(self) -> bool:
        by_rows = self._estimate.covariance is None and self.model._parametric
        return by_rows and bool(self.template.blanks)

    @property
    def _is_likeliest(self) -> bool:
        same = self.method == "moments" and self.model._moments_are_likeliest
        return (same or self.method in ("ml", "em", "gem")) and self._options.prior is None

    @property
    def _has_errors(self) -> bool:
        return self.converged and self.model._parametric and not (self._by_em and self.degenerate)

    def _shows_errors(self, patience: float = 1.0) -> bool:
        """Whether standard errors are quick enough to compute for printing."""
        if not (self._by_em and self._has_errors):
            return self._estimate.covariance is not None
        from suffice.inference.uncertainty.errors import are_quick

        return are_quick(self, patience)

    @cached_property
    def _information(self) -> "Information":
        from suffice.inference.uncertainty.errors import behind_errors

        return behind_errors(self)

    @property
    def _has_rows(self) -> bool:
        return isinstance(self._source, Rows)

    def _rows(self) -> Rows:
        if not self._has_rows:
            raise DataError("This needs the rows, which a summary lacks. Fit the data themselves.")
        if is_copied(self.model, self._source):
            return self._source
        return unchanged(self.model, self._source, self.loglik, self._options.tol)

    @property
    def boundary(self) -> tuple[str, ...]:
        """The estimates that lie at a limit of their domain."""
        return tuple(self.model._on_boundary(self.template.blanks))

    @property
    def _cautions(self) -> list[str]:
        return boundary_cautions(self) + self._doubts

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
        return self._notes(self._shows_errors())

    def _notes(self, with_errors: bool) -> list[str]:
        if with_errors or not (self._by_em and self._has_errors):
            return self._plain_notes + error_notes(self)
        return [*self._plain_notes, "Standard errors would take long to print; fit.se has them."]

    @property
    def _plain_notes(self) -> list[str]:
        return self._cautions + self._estimate.notes

    @property
    def _data_text(self) -> str:
        return f"n = {self.n:,.10g}" + (f", {self.n_missing:,} missing" if self.n_missing else "")

    def _columns(self) -> dict[str, Any]:
        rows = (
            (label, value, *([math.nan] * 3 if se is None else (se, low, high)))
            for label, value, se, low, high in entries(self, self.interval())
        )
        return columns_of("parameter estimate se low high", rows)

    def __repr__(self) -> str:
        return fit_text(self)
