"""The bootstrap: fit the model again to data that might as well have been seen."""

import warnings
from collections.abc import Callable, Collection, Iterator
from copy import deepcopy
from itertools import islice
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from suffice.core.arguments import check_choice, check_count, normal_score, random_source
from suffice.core.errors import DataError, FitError, FitWarning
from suffice.core.text import estimate_text, interval_text, table
from suffice.core.types import Floats, Mask, Seed
from suffice.inference.batches.alignment import aligner
from suffice.inference.batches.batch import Batch, refit_options, simulator_for
from suffice.inference.batches.simulation import Resampler, Simulator, counts_rows
from suffice.inference.batches.stack import case_weights, count_cases, portions
from suffice.inference.frames import Tabular, columns_of
from suffice.inference.result import Fit
from suffice.inference.uncertainty.chart import by_name, flattened
from suffice.inference.uncertainty.information import MANY_SEQUENCES

KINDS = "nonparametric", "parametric"
#: More failures than this share could move the end of a 95% interval by much.
_TOLERATED = 0.01


class Bootstrap(Tabular):
    """The estimates from many resamples.

    Attributes
    ----------
    estimates : dict
        For each estimated parameter, an array whose first axis runs over the resamples.
    se, bias : dict
        Their standard deviation, and their mean less the fit's own estimate.
    kind : str
    resamples, failures : int
        How many were drawn, and how many of those had no sound fit and are left out.
    """

    def __init__(self, fit: Fit, resamples: int | None, kind: str | None, seed: Seed) -> None:
        slow = fit._by_em or not fit.model._parametric
        self.resamples = (500 if slow else 2000) if resamples is None else resamples
        check_count("resamples", self.resamples, 2)
        self._fit, self._model, self._rng = fit, fit.model, random_source(seed)
        self._blanks = fit.template.blanks if fit.model._parametric else ()
        self._irregular = fit.model._irregular(self._blanks) if fit.method != "moments" else {}
        self.kind = _kind(fit, kind, bool(self._irregular))
        self._made_by(".bootstrap", fit, self.resamples, self.kind, seed=seed)
        lines, first_error = [], None
        for batch in self._batches(self._rng if self._blanks else deepcopy(self._rng)):
            first_error = first_error or next(iter(batch.failures.values()), None)
            if batch.sound.any():
                values = batch.values if self._blanks else np.zeros((len(batch), 0))
                lines.append(values[batch.sound])
        self.failures = self.resamples - sum(map(len, lines))
        trouble = f"{self.failures:,} of {self.resamples:,} resamples had no sound fit"
        cause = f" The first: {first_error}" if first_error else ""
        if self.failures >= self.resamples / 2:
            raise FitError(f"{trouble}, so the bootstrap cannot be trusted.{cause}")
        self.notes = [f"{trouble}, and are left out.{cause}"] * bool(self.failures)
        if self.failures > _TOLERATED * self.resamples:
            warnings.warn(f"{fit.model.name}: {self.notes[0]}", FitWarning, stacklevel=3)
        # Refits start from the fit, so they stay where it is on a ridge, and seem to agree.
        self._hidden = fit._information.unidentified if fit._by_em and fit._shows_errors() else ()
        if self._hidden:
            self.notes.append(f"No interval for {' or '.join(self._hidden)}: it is not identified.")
        self._draws, self._own = np.concatenate(lines), flattened(fit.params, self._blanks)

    def _batches(self, rng: np.random.Generator) -> Iterator[Batch]:
        fit, source = self._fit, _source(self._fit, self.kind)
        labelled = getattr(fit._source, "labels", None) is not None
        adjust, options = None if labelled else aligner(fit.template, fit.model), refit_options(fit)
        for count in portions(self.resamples, source.size):
            yield Batch(fit.template, source.draw(count, rng), fit.method, options, adjust)

    def _named(self, flat: Floats) -> dict[str, Any]:
        return by_name(flat, self._model.params, self._blanks)

    @property
    def estimates(self) -> dict[str, Any]:
        return self._named(self._draws)

    @property
    @np.errstate(invalid="ignore")
    def se(self) -> dict[str, Any]:
        return self._named(self._draws.std(axis=0, ddof=1))

    @property
    @np.errstate(invalid="ignore")
    def bias(self) -> dict[str, Any]:
        return self._named((self._draws - self._own).mean(axis=0))

    def models(self) -> Iterator[Any]:
        """The model fitted to each resample."""
        if not self._model._parametric:
            # Each is as large as the data, so they are fitted again rather than kept.
            return (m for batch in self._batches(deepcopy(self._rng)) for _, m in batch.models())
        return (self._model._with(**self._named(line)) for line in self._draws)

    def interval(self, level: float = 0.95) -> dict[str, tuple[Any, Any]]:
        """Bias-corrected percentile intervals."""
        ends = self._ends(self._draws, self._own, level, self._among(self._irregular))
        # An estimate that no resample moves, such as a probability of 0, is not thereby certain.
        ends[:, (self._draws == self._own).all(axis=0)] = np.nan
        if self._hidden:
            ends[:, self._fit._information._hidden] = np.nan
        low, high = map(self._named, ends)
        return {name: (low[name], high[name]) for name in self._blanks}

    def _among(self, names: Collection[str]) -> Mask:
        params = self._model.params
        marks = {name: np.full(np.shape(params[name]), name in names) for name in self._blanks}
        return flattened(marks, self._blanks) > 0

    def _of(self, function: Callable[[Any], Any]) -> Floats:
        return np.array([np.ravel(function(model)) for model in self.models()], dtype=float)

    @np.errstate(invalid="ignore")
    def _ends(self, draws: Floats, own: Floats, level: float, bounds: Any) -> Floats:
        """The two ends for each column of draws. `bounds` marks those that rest on a bound."""
        ends = percentiles(draws, own, level, bounds)
        # The estimate of a bound errs on one side only, so the interval lies on the other. Rows
        # that are drawn again cannot show how far.
        mirrored = 2 * own - ends[::-1] if self.kind == "parametric" else np.nan
        return np.where(np.isnan(draws).any(axis=0), np.nan, np.where(bounds, mirrored, ends))

    def _lines(self) -> Iterator[tuple[Any, ...]]:
        params, se, bias, ends = self._model.params, self.se, self.bias, self.interval()
        for label, name, at in self._model._entries():
            if name in se:
                parts = params[name], se[name], bias[name], *ends[name]
                yield label, *(float(np.asarray(part)[at]) for part in parts)

    def _columns(self) -> dict[str, Any]:
        return columns_of("parameter estimate se bias low high", self._lines())

    def __repr__(self) -> str:
        rows = [("parameter", "estimate ± se", "bias", "95% interval")] + [
            (label, estimate_text(value, se), f"{bias:.2g}", interval_text(low, high, se))
            for label, value, se, bias, low, high in islice(self._lines(), 60)
        ]
        heading = f"{self._model.name}, {self.resamples:,} {self.kind} resamples"
        return "\n".join([heading, table(rows, "<<><"), *self.notes])


def percentiles(draws: Floats, own: Floats, level: float, plain: Any = False) -> Floats:
    """Two ends for each column of draws, corrected for their bias about `own` unless `plain`."""
    z, count, draws = normal_score(level), len(draws), np.sort(draws, axis=0)
    below = ((draws < own).sum(axis=0) + (draws <= own).sum(axis=0) + 1) / (2 * count + 2)
    shift = np.where(plain, 0.0, 2 * ndtri(below))
    ranks = ndtr(shift + np.array([[-z], [z]])) * (count + 1) - 1
    return np.take_along_axis(draws, np.clip(ranks.round(), 0, count - 1).astype(np.intp), 0)


def _kind(fit: Fit, asked: str | None, irregular: bool) -> str:
    if asked is not None:
        check_choice("kind of bootstrap", asked, KINDS)
    if asked or not fit._has_rows:
        return asked or "parametric"
    few = fit.model._sequential and _independent_parts(fit._source) < MANY_SEQUENCES
    return "parametric" if few or irregular else "nonparametric"


def _independent_parts(rows: Any) -> float:
    return case_weights(rows).sum() if counts_rows(rows) else count_cases(rows)


def _source(fit: Fit, kind: str) -> Simulator | Resampler:
    if kind == "parametric":
        return simulator_for(fit)
    if count_cases(rows := fit._rows()) < 2:
        part = "sequence" if fit.model._sequential else "row"
        raise DataError(f'One {part} cannot be resampled. Use kind="parametric".')
    return Resampler(rows)
