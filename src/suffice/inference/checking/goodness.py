"""Tests of fit, with p-values from data that are drawn from the fitted model and fitted again."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from suffice.core.arguments import check_count, random_source
from suffice.core.errors import DataError, FitError, ModelError, SufficeError
from suffice.core.text import table
from suffice.core.types import Floats, Seed
from suffice.data.rows import Rows
from suffice.families.categorical import Categorical
from suffice.families.von_mises import VonMises
from suffice.inference.batches.batch import Batch, refit_options
from suffice.inference.batches.simulation import Grid, Simulator, blank_design, counts_rows
from suffice.inference.batches.stack import portions
from suffice.inference.checking.distances import (
    TESTS,
    cell_count,
    distances,
    log_tails,
    of_points,
    unrolled,
)
from suffice.inference.fit import estimate_from
from suffice.inference.frames import Tabular, columns_of
from suffice.inference.result import Fit
from suffice.models.mixture import members_of

#: At this many exact values the statistics have their limiting distributions.
_LIMITING = 2000
#: Censored or rounded values must be drawn in full, so at most this many are tested.
_MOST_TESTED = 10_000
#: A quick check calls a fit bad if none of this many data sets from it fits as badly.
_QUICK_RESAMPLES = 99
_TIES = "Some values are tied but lie on no even grid, which can make a p-value too small."


class Verdict(NamedTuple):
    statistic: float
    pvalue: float


@dataclass(frozen=True, repr=False, eq=False)
class GoodnessOfFit(Mapping[str, Verdict], Tabular):
    """The tests by name: "ks", "ad", "cvm" and "chi2". Categories only have the last.

    `resamples` is the number behind the p-values, none of which can be below 1 / (resamples + 1).
    """

    tests: dict[str, Verdict]
    resamples: int
    notes: list[str]

    def __getitem__(self, name: str) -> Verdict:
        return self.tests[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.tests)

    def __len__(self) -> int:
        return len(self.tests)

    def __getstate__(self) -> dict[str, Any]:
        """A copy has the tests, and not the rows behind them."""
        return vars(self) | {"_call": None}

    def _columns(self) -> dict[str, Any]:
        return columns_of("test statistic pvalue", ((name, *own) for name, own in self.items()))

    def __repr__(self) -> str:
        lines = [(name, f"{s:.4g}", f"{p:.3g}") for name, (s, p) in self.items()]
        return "\n".join([table([("test", "statistic", "p-value"), *lines], "<>>"), *self.notes])


def goodness_of_fit(fit: Fit, resamples: int, seed: Seed) -> GoodnessOfFit:
    check_count("resamples", resamples, 1)
    with np.errstate(all="ignore"):
        result = _Trial(fit, _LIMITING, _MOST_TESTED, seed).run(resamples)
    return result._made_by(".goodness_of_fit", fit, resamples, seed=seed)


def bad_fit_note(fit: Fit) -> str | None:
    """A warning if Anderson and Darling's test rejects the model at 1%, found with little work."""
    try:
        with np.errstate(all="ignore"):
            if hasattr(fit._source, "survey"):
                # A stream is judged by its sample, and the fit to that.
                rows, how = fit._source.survey.drawn, fit.method
                estimate = estimate_from(fit.template, rows, how, refit_options(fit))
                fit = Fit(fit.template, estimate, how, rows, 0, fit._options)
            trial = _Trial(fit, _LIMITING // 4, _MOST_TESTED // 2, 0)
            name = "ad" if "ad" in trial.names else "chi2"
            result = trial.run(_QUICK_RESAMPLES, stop_for=name)
    except SufficeError:
        return None
    if result[name].pvalue > min(1.5 / (result.resamples + 1), 0.015):
        return None
    test = "Anderson-Darling" if name == "ad" else "chi-square"
    gap = f", and its cdf is off by up to {trial.own[0]:.2g}" if name == "ad" else ""
    ties = f" {_TIES}" if _TIES in result.notes else ""
    return f"the {test} test rejects it at the 1% level{gap}.{ties}"


class _Trial:
    def __init__(self, fit: Fit, limiting: int, most: int, seed: Seed) -> None:
        _check_testable(fit)
        self.template, self.model, self.method = fit.template, fit.model, fit.method
        self.options, rows = refit_options(fit), fit._rows()
        self.notes: list[str] = []
        self.names: tuple[str, ...] = TESTS
        if isinstance(fit.model, Categorical):
            codes, self.names = tuple(range(len(fit.model.symbols))), ("chi2",)
            self.template, self.model = (m._with(symbols=codes) for m in (fit.template, fit.model))
        if not counts_rows(rows):
            raise DataError("A test of fit needs weights that are whole numbers, and count rows.")
        grid = None if self.model._discrete else self._grid(rows)
        self.continuous = grid is None and rows.upper is None and not self.model._discrete
        if self.continuous:
            design = blank_design(self.model, min(round(rows.n), limiting))
            self.simulator = Simulator(self.model, design)
        else:
            self.simulator = Simulator(self.model, rows, grid)
            if self.simulator.cells is None and rows.n > most:
                rows = self._subsample(rows, most, random_source(seed))
                self.simulator = Simulator(self.model, rows, grid)
        self.n, self.cells = rows.n, cell_count(min(self.simulator.n, most))
        # Against a smooth cdf the steps of rounded data would drown any real misfit.
        self.step = grid.step if grid else 0.0
        self.own = distances(self.model, rows, self.cells, self.step)
        self.shown = self.own
        if grid:
            self.shown = np.append(distances(self.model, rows, self.cells)[:-1], self.own[-1])
        # Each data set gets draws of its own, so that the tests' size holds over many data sets.
        self.rng = random_source(seed, round(float(np.nan_to_num(self.own[0])) * 1e5))

    def _grid(self, rows: Rows) -> Grid | None:
        """The rounding that the ties among the values betray, if it matters."""
        exact = rows[rows.exact]
        values = np.unique(exact.values)
        if len(values) < 2 or len(values) == exact.n:
            return None
        least = float(np.diff(values).min())
        tied = 1 - len(values) / exact.n
        if (step := _common_step(values, least)) is None:
            self.notes += [_TIES] * (tied > 0.1)
            return None
        # Rounding that moves the cdf by far less than chance does can be ignored.
        probes = values[:: len(values) // 64 + 1]
        if (self.model.cdf(probes + step) - self.model.cdf(probes)).max() * rows.n**0.5 < 0.02:
            return None
        self.notes.append(
            f"The values are rounded to steps of {step:.6g}. The p-values allow for that, by "
            "comparing the cdfs only between steps."
        )
        members = members_of(self.template)
        low, high = min(m._support.low for m in members), max(m._support.high for m in members)
        # A value is never recorded at an end of the support that the data do not show.
        below = max(np.ceil((values[0] - low) / step - 1e-6) - 1, 0)
        above = max(np.ceil((high - values[-1]) / step - 1e-6) - 1, 0)
        return Grid(values[0], step, values[0] - below * step, values[-1] + above * step)

    def _subsample(self, rows: Rows, size: int, rng: np.random.Generator) -> Rows:
        self.notes.append(f"The tests use {size:,} of the rows, drawn at random.")
        drawn = rng.choice(round(rows.n), size, replace=False)
        rows = rows[rows.weights.cumsum().searchsorted(np.sort(drawn), "right")]
        rows.given_weights = None
        self.model = estimate_from(self.template, rows, self.method, self.options).model
        return rows

    def _simulated(self, count: int) -> Floats:
        """Data sets × statistics, for those that have a fit."""
        stack = self.simulator.draw(count, self.rng)
        if self.template.blanks:
            models = Batch(self.template, stack, self.method, self.options).models()
        else:
            models = ((index, self.model) for index in range(count))
        if not self.continuous:
            found = [
                distances(model, stack[index], self.cells, self.step) for index, model in models
            ]
            return np.reshape(found, (-1, len(TESTS)))
        n, values = self.simulator.n, stack.rows.values.reshape(count, -1)
        pairs = [log_tails(model, np.sort(unrolled(model, values[i])), n) for i, model in models]
        tails = np.reshape(pairs, (-1, 2, n))
        result = of_points(tails[:, 0], tails[:, 1], np.arange(n + 1) / n, n, self.cells)
        if n < self.n:
            # The largest gap shrinks as 1 / √n, after a correction of the next order.
            result[:, 0] = (result[:, 0] + 1 / (6 * n)) * (n / self.n) ** 0.5 - 1 / (6 * self.n)
        return result

    def run(self, resamples: int, stop_for: str | None = None) -> GoodnessOfFit:
        """`stop_for` ends the draws once one of them is as bad as the data by that test."""
        worse, used, drawn = np.zeros(len(TESTS)), 0, 0
        for count in portions(resamples, self.simulator.size, 4 if stop_for else None):
            statistics = self._simulated(count)
            # Discrete data can give the same statistic by another path, but for rounding.
            worse += (statistics >= self.own * (1 - 1e-9) - 1e-12).sum(axis=0)
            used, drawn = used + len(statistics), drawn + count
            if stop_for and worse[TESTS.index(stop_for)]:
                break
        trouble = f"{drawn - used:,} of {drawn:,} data sets drawn from the model had no fit"
        if used < drawn / 2:
            raise FitError(f"{trouble}, so the tests cannot be calibrated.")
        self.notes += [f"{trouble}, and are left out."] * (used < drawn)
        results = map(Verdict, self.shown.tolist(), ((worse + 1) / (used + 1)).tolist())
        tests = {name: r for name, r in zip(TESTS, results, strict=True) if name in self.names}
        return GoodnessOfFit(tests, used, self.notes)


def _check_testable(fit: Fit) -> None:
    model: Any = fit.model
    numbers = model._layout[0] == "number" and hasattr(model, "cdf")
    if model._sequential or not (numbers or isinstance(model, Categorical)):
        raise ModelError(
            f"The tests of fit need independent values of one variable, which {model.name} does "
            'not describe. Compare models with sf.compare(..., by="heldout").'
        )
    if not model._parametric:
        raise ModelError(f"{model.name} has no fixed form, so there is none to test.")
    angles = any(isinstance(leaf, VonMises) for leaf in members_of(model))
    if angles and (not isinstance(model, VonMises) or fit._rows().censored):
        raise ModelError(
            "The tests of fit take angles only for one VonMises, and uncensored. Compare models "
            "with sf.compare."
        )
    if not fit.converged or fit.degenerate:
        raise FitError(f"This fit cannot be tested. {' '.join(fit._doubts)}")
    if getattr(fit._source, "labels", None) is not None:
        raise ModelError("A fit with labels cannot be tested. Test each component on its own rows.")


def _common_step(values: Floats, least: float) -> float | None:
    """The longest step, near the least gap, of which every gap is a multiple."""
    gaps = np.diff(values)
    # Values that were once float32 lie that far off their grid.
    noise = min(2e-7 * abs(values).max(), 0.02 * least)
    for parts in range(1, 11):
        multiples = np.round(gaps * (parts / least))
        near = multiples <= max(np.median(multiples), 20)
        step = gaps[near].sum() / multiples[near].sum()
        if (abs(gaps - step * np.round(gaps / step)) <= noise + 1e-6 * gaps).all():
            return float(step)
    return None
