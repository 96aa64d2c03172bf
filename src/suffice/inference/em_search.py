"""Where EM starts, and which of the optima that it finds to keep."""

import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice

import numpy as np

from suffice.banks.bank import Bank, Draw
from suffice.core.errors import FitError, RowError, SufficeError
from suffice.core.progress import Progress
from suffice.data.rows import Rows
from suffice.data.sequence_rows import SequenceRows
from suffice.inference.em import Run
from suffice.inference.result import Options

#: The steps of a first look at a start, and of the closer look that the best ones get.
_SHORT, _LONG = 8, 120
_MOST_ROUNDS, _MOST_BATCHES = 20, 4
#: Another optimum must merge two members to free one. Chance alone can repay this much
#: log-likelihood; and a search may end once the cost, times the runs that confirm it, is this much.
_CHANCE, _CONFIRMED = 25.0, 200.0
#: Only so many first runs can confirm each other.
_EARLY_RUNS = 12
#: Sorting a table of more cells would cost more than the search.
_LARGEST_SORTED = 200_000
#: What is left to gain, per row, when optima can be compared.
_ROUGH = 1e-6
#: Optima this close in log-likelihood are taken for the same one.
_SAME = 0.02
#: The rows that a search looks at: at least this many, and so many per parameter.
_SAMPLE, _ROWS_PER_PARAMETER, _LARGEST_SAMPLE = 3000, 10, 20_000


class Search:
    """Short runs from varied starts on a sample; the best carried on, then rearranged."""

    def __init__(self, bank: Bank, rows: Rows, options: Options, progress: Progress) -> None:
        self.bank, self.progress = bank, progress
        # Repeats become weights, in a fixed order, so that neither can change the search.
        small = bank.rugged and len(rows) * rows.dimension <= _LARGEST_SORTED
        self.rows = rows.tallied() if small else rows
        self.rng, self.restarts = np.random.default_rng(options.seed), options.restarts
        self.sample = bank.sample(self.rows, _SAMPLE, self.rng)
        self.failure: SufficeError | None = None
        self.notes: list[str] = []
        self.lead_in: list[float] = []
        self._confirmed: Run | None = None

    def best(self) -> tuple[Bank, Bank]:
        """Where to go on from with all the rows, and the start from which that was reached."""
        first = self._start(0)
        if first is not None and not self.bank.rugged:
            return (first, first) if self.sample is self.rows else (first.relaxed(),) * 2
        size = len(first.vector()) if first is not None else 1
        if (wanted := min(_ROWS_PER_PARAMETER * size, _LARGEST_SAMPLE)) > _SAMPLE:
            self.sample = self.bank.sample(self.rows, wanted, self.rng)
        # Large models get fewer starts: each costs more, and their clusters overlap less.
        affordable = 3e7 / (len(self.sample) * (size + 100))
        count = self.restarts or int(np.clip(affordable, self.bank.fewest_starts, 22))
        optima = self._from_starts(count, first)
        # Starts that all disagree suggest a better optimum still.
        for batch in range(1, 0 if self.restarts else int(min(affordable / count, _MOST_BATCHES))):
            agreed = len(optima) > 1 and self._merit(optima[1], _SAME) > self._merit(optima[0])
            if agreed or self._is_final(optima[0]):
                break
            optima = self._ranked(optima + self._from_starts(count, None, batch * count))
        optima = self._rearranged(optima, count)
        self.lead_in = [height * (self.rows.n / optima[0].n) for height in optima[0].history[:-1]]
        if self.sample is self.rows:
            return optima[0].bank, optima[0].origin
        if count > 1 and self._take_in_surprises(optima[0].bank):
            again = self._explore(self._begun(run.bank.relaxed() for run in optima[:3]))
            optima = self._rearranged(self._ranked(again + self._from_starts(count, None)), count)
        return (self._on_all_rows(optima).with_better_bounds(self.rows),) * 2

    def _from_starts(self, count: int, first: Bank | None, style: int = 0) -> list[Run]:
        self.progress.stage = f"{count} starts"
        first, runs = first or self._start(style), []
        for index in range(count):
            if start := self._start(style + index) if index else first:
                runs += self._begun([start])
            if index and runs and not self.restarts and self._is_settled_early(runs):
                self._confirmed = (ranked := self._ranked(runs))[0]
                return ranked
        optima = self._explore(runs)
        if optima or style:
            return optima
        if first:
            first.refuse_impossible(self.sample)
        raise self.failure or FitError("Under every start that was tried, some row is impossible.")

    def _rearranged(self, optima: list[Run], count: int) -> list[Run]:
        self.progress.stage = "rearranging"
        tries, stale = (count > 1) + (count > 10), 0
        for _ in range(_MOST_ROUNDS):
            if stale == tries or self._is_final(optima[0]):
                break
            best = optima[0]
            with suppress(SufficeError):
                nearby: Iterable[Bank] = islice(
                    best.bank.neighbours(self.sample, self.rng), count + 4
                )
                nearby = chain(nearby, islice(best.bank.tightened(self.sample, self.rng), count))
                optima = self._ranked(optima + self._explore(self._begun(nearby), best))
            stale = 0 if self._merit(optima[0]) > self._merit(best, _SAME) else stale + 1
        return optima

    def _take_in_surprises(self, bank: Bank) -> bool:
        """Add to the sample any rows that it did not foretell, such as a small far cluster."""
        if isinstance(self.rows, SequenceRows):
            return False
        bank, rows, sample = bank.relaxed(), self.rows, self.sample
        own = bank.log_likelihoods(sample)[0]
        level = np.quantile(own, 0.002) - math.log(len(rows) / len(sample)) - 3
        found = rows.reduce(partial(_Surprises.of, bank, level), bank.width)
        if not found.excess > 30:
            return False
        surprising = found.rows
        drawn = surprising.sample(_SAMPLE // 10, self.rng, False)
        share = surprising.n / drawn.n * sample.n / rows.n
        self.sample = sample[own >= level].joined(drawn.weighted(drawn.weights * share))
        return True

    def _start(self, style: int) -> Bank | None:
        try:
            return self.bank.started(self.sample, self.sample.weights[None], Draw(style, self.rng))
        except SufficeError as error:
            self.failure = FitError(error.problem) if isinstance(error, RowError) else error
            return None

    def _count(self, run: Run) -> float:
        """Likelihoods are compared as those of this many rows, whatever their weights."""
        return max(len(run.rows), run.n) if run.rows is self.rows else len(run.rows)

    def _merit(self, run: Run, bonus: float = 0.0) -> tuple[bool, float]:
        """A sound solution beats any that has collapsed."""
        n = self._count(run)
        if run.point.doubt is None:
            run.point.doubt = run.bank.doubt(n)
        return not run.flaw, run.loglik * (n / run.n) - run.point.doubt + bonus

    def _ranked(self, runs: Iterable[Run]) -> list[Run]:
        return sorted(runs, key=self._merit, reverse=True)

    def _begun(self, starts: Iterable[Bank]) -> list[Run]:
        runs = (Run(start, self.sample, True, self.progress) for start in starts)
        return [run for run in runs if math.isfinite(run.loglik)]

    def _is_final(self, run: Run) -> bool:
        """Agreement counts only among the first starts: if it took many, the surface is rough."""
        return run is self._confirmed or self._is_settled([run])

    def _is_settled_early(self, runs: list[Run]) -> bool:
        """Follow the runs so far a little way, and further if they may soon end the search."""
        for run in runs[-2:]:
            run.advance(_SHORT, _ROUGH)
        if len(runs) > _EARLY_RUNS:
            return False
        leader = max(runs, key=self._merit)
        if self._merge_cost(leader) < _CHANCE:
            return False
        for run in runs:
            if self._may_overtake(run, [leader]):
                run.advance(3 * _SHORT, _ROUGH)
        return self._is_settled(self._ranked(runs))

    def _is_settled(self, ranked: list[Run]) -> bool:
        """Whether the first is so plainly the best that no other need be looked for."""
        best, point = ranked[0], ranked[0].point
        if not best.converged(_ROUGH) or (cost := self._merge_cost(best)) < _CHANCE:
            return False
        level = self._merit(best)
        # The run that found it counts for a little, which is enough for clusters far apart.
        confirmations = sum(self._merit(run, _SAME) > level for run in ranked[1:]) + 0.2
        if confirmations * cost < _CONFIRMED:
            return False
        if point.has_clumps is None:
            point.has_clumps = best.bank.has_clumps(best.rows)
        return point.has_clumps

    def _merge_cost(self, run: Run) -> float:
        if run.point.merge_cost is None:
            run.point.merge_cost = 0.0
            with suppress(SufficeError):
                merged = self._begun([] if run.flaw else run.bank.merges(run.rows))
                top = max((own.loglik for own in merged), default=run.loglik)
                run.point.merge_cost = (run.loglik - top) * self._count(run) / run.n
        return run.point.merge_cost

    def _explore(self, runs: list[Run], leader: Run | None = None) -> list[Run]:
        """Look briefly at each run, and follow the most promising to their optima."""
        every, rivals = runs, [leader] if leader else []
        for steps, kept in (_SHORT, len(runs)), (3 * _SHORT, max(len(runs) // 2, 6)):
            runs = self._ranked(runs)[:kept]
            for run in runs:
                if steps == _SHORT or self._may_overtake(run, rivals + runs[:1]):
                    run.advance(steps, _ROUGH)
        flawed = [] if leader else [run for run in every if run.flaw]
        if len(flawed) > max(len(every) / 2, 2):
            self.notes[:] = [
                f"In {len(flawed)} of {len(every)} starts, {flawed[0].flaw}. This is the best of "
                "the others, and the model may not suit the data."
            ]
        followed: list[Run] = []
        for run in self._ranked(runs):
            if self._may_overtake(run, rivals + followed):
                run.advance(_LONG, _ROUGH)
                if (moved := run.bank.with_better_bounds(self.sample)) is not run.bank:
                    run = Run(moved, self.sample, True, self.progress)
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


@dataclass
class _Surprises:
    """How far rows fall below a log-likelihood in all, and a bounded number of them."""

    excess: float
    rows: Rows

    @classmethod
    def of(cls, bank: Bank, level: float, block: Rows) -> "_Surprises":
        short = level - bank.log_likelihoods(block)[0]
        return cls(np.minimum(short[short > 0], 1e6).sum(), block[np.flatnonzero(short > 0)])

    def __add__(self, other: "_Surprises") -> "_Surprises":
        rows = self.rows.joined(other.rows)
        drawn = rows.sample(_SAMPLE, np.random.default_rng(0), False)
        drawn = rows if drawn is rows else drawn.weighted(drawn.weights * (rows.n / drawn.n))
        return _Surprises(self.excess + other.excess, drawn)
