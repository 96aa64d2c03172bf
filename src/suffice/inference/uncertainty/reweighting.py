"""The Bayesian bootstrap, for estimates that maximise no likelihood, such as shrunken ones.

Each case gets a random weight, so unlike a resample, a refit never lacks a class or a rare value.
"""

import time
import warnings
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np
from scipy.special import ndtr, stdtrit

from suffice.core.errors import FitError, SufficeError
from suffice.core.types import Floats
from suffice.data.rows import Rows
from suffice.data.sequence_rows import SequenceRows
from suffice.inference.labelled import Labelled

#: How many refits, and how many where each takes steps of EM.
_REFITS, _SLOW_REFITS = 500, 200
#: A class of fewer cases says too little about how its estimates vary.
_FEWEST = 8
#: Beyond so many cells, or fewer for EM, a sample stands for the rows. Each class keeps enough
#: rows for its columns, or enough sequences.
_CELLS, _SLOW_CELLS, _ROWS_PER_COLUMN, _SEQUENCES = 2e6, 6e4, 20, 60
_MOST_SECONDS = 20
#: If fewer than this share of the refits lie on one side of an estimate, they cannot bracket it.
_LOPSIDED = 0.15
#: A refit to the same rows repeats an estimate to within this share of its interval.
_REPEATED = 0.1
_OTHER_ROWS = "the rows given are not those that it was fitted to"


@dataclass
class Reweighting:
    """Cases, and how to make a result from them again."""

    cases: Labelled
    #: It is also told how much each outcome's imagined half count weighs.
    refit: Callable[[Labelled, float], Any]
    by_em: bool = False
    #: Whether the cases are themselves only a sample.
    is_sample: bool = False

    @np.errstate(all="ignore")
    def intervals(self, numbers: Callable[[Any], Floats], estimates: Floats) -> tuple[Floats, int]:
        """The 95% ends, or NaN, of `numbers` of a result that has these `estimates`.

        Also how many cases stood for all of them, if only a sample did; otherwise 0.
        """
        from suffice.inference.uncertainty.bootstrap import percentiles

        cases = self._sample()
        thinned = len(cases) < len(self.cases)
        with warnings.catch_warnings(action="ignore"):
            whole = numbers(self.refit(self.cases, 0.5))
            centre = numbers(self.refit(cases, 0.5)) if thinned else whole
            if not whole.shape == centre.shape == estimates.shape:
                raise FitError(_OTHER_ROWS)
            lines = np.array([numbers(result) for result in self._refits(cases)])
        # Random weights vary less than samples do, and few cases leave their own spread in doubt.
        n = self.cases.sizes.min()
        level = 2 * ndtr(stdtrit(n - 1, 0.975) * np.sqrt((n + 1) / (n - 1))) - 1
        ends = percentiles(lines, centre, level) + (estimates - centre)
        sides = np.minimum((lines < centre).mean(axis=0), (lines > centre).mean(axis=0))
        width = ends[1] - ends[0]
        ends[:, (sides < _LOPSIDED) | (width < 1e-14 * abs(estimates))] = np.nan
        if (
            not self.is_sample
            and (abs(whole - estimates) > _REPEATED * np.diff(ends, axis=0)).any()
        ):
            raise FitError(_OTHER_ROWS)
        return ends, len(cases) * (thinned or self.is_sample)

    @property
    def _is_slow(self) -> bool:
        return self.by_em or self.cases.rows.gaps

    def _refits(self, cases: Labelled) -> Iterator[Any]:
        rng, count = np.random.default_rng(0), _SLOW_REFITS if self._is_slow else _REFITS
        began, failures = time.monotonic(), 0
        for done in range(count):
            # The first second is left out of the projection, since it may go on compiling.
            if time.monotonic() - began > 1 + _MOST_SECONDS * done / count:
                raise FitError(f"{count} refits would take over {_MOST_SECONDS} seconds")
            # A weight counts rows, and so varies as the sum of theirs would.
            weights = np.maximum(rng.gamma(cases.weights), 1e-6 * cases.weights)
            try:
                yield self.refit(_weighted(cases, weights), rng.gamma(0.5))
            except SufficeError as error:
                if (failures := failures + 1) > count / 10:
                    raise FitError(f"over a tenth of the refits failed. {error}") from None

    def _sample(self) -> Labelled:
        cases, d = self.cases, self.cases.rows.dimension
        sequential, sizes = cases.template._sequential, cases.sizes
        if sizes.min() < _FEWEST:
            what, where = "sequences" if sequential else "rows", " per class" * (len(sizes) > 1)
            raise FitError(f"they need at least {_FEWEST} {what}{where}, counted by any weights")
        if not sequential and sizes.sum() <= d + len(sizes):
            raise FitError("they need more rows than columns")
        cells = _SLOW_CELLS if self._is_slow else _CELLS
        count = _SEQUENCES if sequential else max(cells / d / len(sizes), _ROWS_PER_COLUMN * d)
        rates = np.full(len(sizes), np.inf) if len(cases) <= count * len(sizes) else count / sizes
        return reduce(Labelled.joined, cases.total(partial(_thinned, rates)))


def _thinned(rates: Floats, part: Labelled) -> list[Labelled]:
    """Cases drawn in proportion to their weights, and weighted to stand for the others too."""
    chances = np.minimum(part.weights * rates[part.index], 1.0)
    rng = np.random.default_rng(zlib.crc32(part.rows.values[:8].tobytes()))
    kept = rng.random(len(part)) < chances
    return [_weighted(part.subset(kept), part.weights[kept] / chances[kept])] * bool(kept.any())


def _weighted(cases: Labelled, weights: Floats) -> Labelled:
    rows = cases.rows
    each = np.repeat(weights, rows.lengths) if cases.template._sequential else weights
    steps = Rows(rows.values, each, rows.upper, rows.gaps)
    rows = SequenceRows(steps, rows.starts) if cases.template._sequential else steps
    return Labelled(cases.template, rows, cases.classes, cases.index)
