"""Fitting by EM: where to start, and which of the optima found to keep."""

import math
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np

from suffice.banks.bank import Bank, Context, Draw, make_bank
from suffice.core.errors import FitError, RowError, SufficeError
from suffice.core.newton import TOLERANCE
from suffice.data.rows import Rows
from suffice.inference.em import Progress, Run
from suffice.inference.result import Estimate, Options

MAX_ITER = 5000
#: The steps of a first look at a start, and of the closer look that the best ones get.
_SHORT, _LONG = 8, 120
_MOST_ROUNDS = 20
#: What is left to gain, per row, when optima can be compared.
_ROUGH = 1e-6
#: Optima this close in log-likelihood are taken for the same one.
_SAME = 0.02
#: The rows that a search looks at: at least this many, and so many per parameter.
_SAMPLE, _ROWS_PER_PARAMETER, _LARGEST_SAMPLE = 3000, 10, 20_000


def fit_by_em(template: Any, rows: Rows, method: str, options: Options) -> Estimate:
    if (
        template.blanks
        and (k := getattr(template, "k", 1)) > max(len(rows), rows.n)
        and options.start is None
    ):
        raise FitError(f"{k} components or states cannot be fitted to {len(rows)} rows. Use fewer.")
    plain = rows.values.ndim == 1 and rows.upper is None and rows.labels is None
    if plain and template._discrete and not template._sequential:
        rows = rows.tallied()
    keep_order = options.start is not None or rows.labels is not None
    bank = make_bank([template], Context(rows, method == "em", keep_order))
    max_iter = MAX_ITER if options.max_iter is None else options.max_iter
    tol = TOLERANCE if options.tol is None else options.tol
    # With one peak and fast steps, it costs little to settle the parameters' own digits too.
    distance = 1e-8 if options.tol is None and not bank.rugged else math.inf
    with Progress(template.name) as progress:
        if options.start is None and template.blanks:
            bank = _Search(bank, rows, options, progress).best()
        else:
            bank = bank.holding([options.start or template])
        progress.stage = "all rows"
        run = Run(bank, rows, method == "ml", progress)
        if not template.blanks:
            return Estimate(template, run.loglik, None)
        if not math.isfinite(run.loglik):
            bank.refuse_impossible(rows)
            raise FitError(
                "Some row is impossible under the start. Give one that allows every row."
            )
        run.advance(max_iter, tol, distance)
    settled = run.bank.settled()
    loglik = run.loglik if settled is run.bank else Run(settled, rows, False, progress).loglik
    estimate = Estimate(settled.models()[0], loglik, None, run.history, run.converged(tol))
    estimate.cautions += [*settled.cautions, *run.bank.remarks(run.point.expected)]
    if flaw := run.flaw:
        subject = f"it {flaw}" if flaw.startswith("has") else flaw
        estimate.degenerate = True
        estimate.cautions.append(
            f"No sound maximum was found: {subject}. The log-likelihood cannot be compared with "
            "others. Use a simpler model, or hold a spread fixed."
        )
    return estimate


class _Search:
    """Short runs from varied starts on a sample; the best carried on, then rearranged."""

    def __init__(self, bank: Bank, rows: Rows, options: Options, progress: Progress) -> None:
        self.bank, self.rows, self.progress = bank, rows, progress
        self.rng, self.restarts = np.random.default_rng(options.seed), options.restarts
        self.sample = bank.sample(rows, _SAMPLE, self.rng)
        self.failure: SufficeError | None = None

    def best(self) -> Bank:
        first = self._start(0)
        if first is not None and not self.bank.rugged:
            return first if self.sample is self.rows else first.relaxed()
        size = len(first.vector()) if first is not None else 1
        if (wanted := min(_ROWS_PER_PARAMETER * size, _LARGEST_SAMPLE)) > _SAMPLE:
            self.sample = self.bank.sample(self.rows, wanted, self.rng)
        # Large models get fewer starts: each costs more, and their clusters overlap less.
        count = self.restarts or int(
            np.clip(3e7 / (len(self.sample) * (size + 100)), self.bank.fewest_starts, 22)
        )
        self.progress.stage = f"{count} starts"
        starts = [first, *[self._start(style) for style in range(1, count)]]
        optima = self._explore(start for start in starts if start is not None)
        if not optima:
            if first is not None:
                first.refuse_impossible(self.sample)
            raise self.failure or FitError(
                "Under every start that was tried, some row is impossible."
            )
        self.progress.stage = "rearranging"
        tries, stale = (count > 1) + (count > 10), 0
        for _ in range(_MOST_ROUNDS):
            if stale == tries:
                break
            best = optima[0]
            with suppress(SufficeError):
                nearby = islice(best.bank.neighbours(self.sample, self.rng), count + 2)
                optima = self._ranked(optima + self._explore(nearby, best))
            stale = 0 if self._merit(optima[0]) > self._merit(best, _SAME) else stale + 1
        return self._on_all_rows(optima)

    def _start(self, style: int) -> Bank | None:
        try:
            return self.bank.started(self.sample, self.sample.weights[None], Draw(style, self.rng))
        except SufficeError as error:
            self.failure = FitError(error.problem) if isinstance(error, RowError) else error
            return None

    def _merit(self, run: Run, bonus: float = 0.0) -> tuple[bool, float]:
        """A sound solution beats any that has collapsed. Likelihoods count per row, not weight."""
        rows = run.rows
        n = max(len(rows), rows.n) if rows is self.rows else len(rows)
        return not run.flaw, run.loglik * (n / rows.n) - run.bank.doubt(n) + bonus

    def _ranked(self, runs: Iterable[Run]) -> list[Run]:
        return sorted(runs, key=self._merit, reverse=True)

    def _explore(self, starts: Iterable[Bank], leader: Run | None = None) -> list[Run]:
        """Look briefly at each start, and follow the most promising to their optima."""
        runs = [Run(start, self.sample, True, self.progress) for start in starts]
        runs = [run for run in runs if math.isfinite(run.loglik)]
        rivals = [leader] if leader else []
        for steps, kept in (_SHORT, len(runs)), (3 * _SHORT, max(len(runs) // 2, 6)):
            runs = self._ranked(runs)[:kept]
            for run in runs:
                if steps == _SHORT or self._may_overtake(run, rivals + runs[:1]):
                    run.advance(steps, _ROUGH)
        followed: list[Run] = []
        for run in self._ranked(runs):
            if self._may_overtake(run, rivals + followed):
                run.advance(_LONG, _ROUGH)
            followed.append(run)
            if len(self._distinct(followed)) >= (2 if leader else 3):
                break
        return self._ranked(followed)

    def _may_overtake(self, run: Run, rivals: list[Run]) -> bool:
        """False if the run is far behind a sound rival, for the pace at which it is gaining."""
        pace = run.loglik - run.history[-min(len(run.history), 5)]
        hope = run.loglik + 25 * pace + 30 * run.n / len(run.rows)
        return all(rival.loglik < hope or rival.flaw for rival in rivals)

    def _distinct(self, runs: list[Run]) -> list[Run]:
        """The sound runs, without repeats of one optimum."""
        kept: list[Run] = []
        for run in self._ranked(runs):
            if not run.flaw and (not kept or self._merit(run, _SAME) < self._merit(kept[-1])):
                kept.append(run)
        return kept

    def _on_all_rows(self, optima: list[Run]) -> Bank:
        """A sample cannot order optima that it finds close, so all the rows decide."""
        if self.sample is self.rows:
            return optima[0].bank
        margin = 5 + math.sqrt(len(self.sample)) / 2
        close = [
            r for r in self._distinct(optima) if self._merit(r, margin) > self._merit(optima[0])
        ]
        if len(close) < 2:
            return optima[0].bank.relaxed()
        self.progress.stage = "all rows"
        runs = [Run(run.bank.relaxed(), self.rows, True, self.progress) for run in close[:3]]
        for run in runs:
            run.advance(3 * _SHORT, 10 * _ROUGH)
        return self._ranked(runs)[0].bank
