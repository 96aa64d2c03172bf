"""One model fitted to each data set of a stack."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from suffice.core.caching import cached_property
from suffice.core.errors import DataError, SufficeError
from suffice.core.types import Floats, Mask
from suffice.data.rows import Rows
from suffice.inference.batches.newton import Peaks, can_climb, climb_all
from suffice.inference.batches.simulation import Simulator
from suffice.inference.batches.stack import Stack
from suffice.inference.fit import estimate_from
from suffice.inference.free_form import as_fit
from suffice.inference.request import checked_start
from suffice.inference.result import Estimate, Fit, Options
from suffice.inference.uncertainty.chart import flattened


class Batch:
    """The data sets are climbed together where the family allows, and the rest fitted in turn.

    `adjust` may replace each model of the latter, as by putting its components in another order.
    """

    def __init__(
        self, template: Any, stack: Stack, method: str, options: Options,
        adjust: Callable[[Any], Any] | None = None,
    ) -> None:  # fmt: skip
        self.template, self.stack, self.method, self.options = template, stack, method, options
        self.peaks: Peaks | None = None
        self.failures: dict[int, SufficeError] = {}
        self.estimates: dict[int, Estimate] = {}
        chosen = options.start, options.max_iter, options.tol, options.prior
        with np.errstate(all="ignore"):
            if (
                method == "ml"
                and all(o is None for o in chosen)
                and can_climb(template, stack.rows)
            ):
                self.peaks = climb_all(template, stack)
            left = np.flatnonzero(~self.peaks.settled).tolist() if self.peaks else range(len(stack))
            for index in left:
                try:
                    estimate = self.estimates[index] = self._alone(index)
                except SufficeError as error:
                    self.failures[index] = error.with_traceback(None)
                    continue
                if adjust:
                    estimate.model = adjust(estimate.model)

    def _alone(self, index: int) -> Estimate:
        if not self.stack.lengths[index] or not (rows := self.stack[index]).n:
            raise DataError("There are no values to fit: all are missing, or every weight is zero.")
        self.template._check_rows(getattr(rows, "steps", rows))
        return estimate_from(self.template, rows, self.method, self.options)

    def __len__(self) -> int:
        return len(self.stack)

    def fit(self, index: int, n_missing: int = 0) -> Fit:
        if self.peaks and index not in self.estimates:
            return ClimbedFit(self, self.peaks, index, n_missing)
        estimate, rows = self.estimates[index], self.stack[index]
        return as_fit(self.template, estimate, self.method, rows, n_missing, self.options)

    @cached_property
    def sound(self) -> Mask:
        """Whether each search reached a maximum that means something."""
        sound = self.peaks.settled.copy() if self.peaks else np.zeros(len(self), bool)
        for index, estimate in self.estimates.items():
            sound[index] = estimate.converged and not estimate.degenerate
        return sound

    def models(self) -> Iterator[tuple[int, Any]]:
        """The sound models, each after its place in the stack."""
        for index in np.flatnonzero(self.sound).tolist():
            if self.peaks and index not in self.estimates:
                yield index, self.peaks.model(index)
            else:
                yield index, self.estimates[index].model

    def _gathered(self, together: Any, alone: Callable[[int], Any]) -> Floats:
        lines = {index: alone(index) for index in self.estimates}
        width = len(together) if self.peaks else max(map(np.size, lines.values()), default=0)
        result = np.full((len(self), width), np.nan)
        if self.peaks:
            result[self.peaks.settled] = np.transpose(list(together))[self.peaks.settled]
        for index, line in lines.items():
            result[index] = line
        return result

    @property
    def values(self) -> Floats:
        """Data sets × entries of the blanks; NaN where a fit failed."""
        blanks = self.template.blanks
        together = self.peaks and self.peaks.params.values()
        return self._gathered(together, lambda i: flattened(self.estimates[i].model.params, blanks))

    @property
    def errors(self) -> Floats:
        """The standard errors of `values`."""
        blanks, together = self.template.blanks, self.peaks and self.peaks.se.values()
        return self._gathered(together, lambda index: flattened(self.fit(index).se, blanks))

    @property
    def logliks(self) -> Floats:
        together = self.peaks and [self.peaks.loglik]
        return self._gathered(together, lambda index: self.fit(index).loglik).ravel()


class ClimbedFit(Fit):
    """One of many fits. Building all that a `Fit` holds would take longer than finding them all."""

    def __init__(self, batch: Batch, peaks: Peaks, index: int, n_missing: int) -> None:
        self._stack, self._peaks, self._index, n = batch.stack, peaks, index, peaks.n.item(index)
        self.template, self.method, self._options = batch.template, batch.method, batch.options
        self.model, self.loglik = peaks.model(index), peaks.loglik.item(index)
        self.n, self.n_missing = int(n) if n % 1 == 0 else n, n_missing
        self.converged, self.degenerate = True, False

    @cached_property
    def se(self) -> dict[str, Any]:
        return {name: errors.item(self._index) for name, errors in self._peaks.se.items()}

    def _completed(self) -> Fit:
        estimate, rows = self._peaks.estimate(self._index), self._stack[self._index]
        return Fit(self.template, estimate, self.method, rows, self.n_missing, self._options)

    def __getattr__(self, name: str) -> Any:
        if name not in ("_source", "_estimate", "history", "n_iter"):
            raise AttributeError(f"A Fit has no attribute {name!r}.")
        vars(self).update(vars(self._completed()))
        return vars(self)[name]

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy leaves the other fits behind."""
        return object.__new__, (Fit,), vars(self._completed())


def simulator_for(fit: Fit) -> Simulator:
    """Draws data like those that were fitted. Of a summary, only their number is known."""
    design = fit._rows() if fit._has_rows else Rows(np.zeros(1), np.array([max(round(fit.n), 1.0)]))
    return Simulator(fit.model, design)


def refit_options(fit: Fit, warm: bool = True) -> Options:
    """How to fit new data as `fit` was. If `warm`, EM starts from the fit, which skips a search."""
    options = replace(fit._options, labels=None)
    if not isinstance(options.seed, int):
        options = replace(options, seed=0)
    if warm and fit._by_em:
        return replace(options, start=checked_start(fit.template, fit.model, None))
    return options
