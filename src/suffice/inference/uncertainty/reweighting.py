"""The Bayesian bootstrap, for estimates that maximise no likelihood, such as shrunken ones.

Each case gets a random weight, so unlike a resample, a refit never lacks a class or a rare value.
"""

import time
import warnings
import zlib
from collections.abc import Callable
from contextlib import suppress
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
from suffice.inference.uncertainty.bootstrap import percentiles

#: How many refits, and how many where each takes steps of EM.
_REFITS, _SLOW_REFITS = 500, 200
#: A class of fewer cases says too little about how its estimates vary.
_FEWEST = 8
#: About this many rows stand for all of them, though each class keeps enough for its columns.
#: A mixture needs more, since its smallest component is not known to be in the sample.
_ROWS, _MIXED_ROWS, _ROWS_PER_COLUMN, _SEQUENCES = 4000, 20_000, 20, 40
_MOST_SECONDS = 20


@dataclass
class Reweighting:
    """Cases, and how to make a result from them again."""

    cases: Labelled
    #: It is also told how much each outcome's imagined half count weighs.
    refit: Callable[[Labelled, float], Any]
    by_em: bool = False

    @np.errstate(all="ignore")
    def intervals(self, numbers: Callable[[Any], Floats], estimates: Floats) -> Floats:
        """The low and high ends at 95%, of `numbers` of a result that has these `estimates`."""
        rng, cases, lines = np.random.default_rng(0), self._sample(), []
        count = _SLOW_REFITS if self.by_em or cases.rows.gaps else _REFITS
        with warnings.catch_warnings(action="ignore"):
            centre = numbers(self.refit(cases, 0.5))
            began = time.monotonic()
            for done in range(count):
                # The first second is left out of the projection, since it may go on compiling.
                if time.monotonic() - began > 1 + _MOST_SECONDS * done / count:
                    raise FitError(f"{count} refits would take over {_MOST_SECONDS} seconds")
                with suppress(SufficeError):
                    # A weight counts rows, and so varies as the sum of theirs would.
                    weights = np.maximum(rng.gamma(cases.weights), 1e-6 * cases.weights)
                    lines.append(numbers(self.refit(_weighted(cases, weights), rng.gamma(0.5))))
        lines = [line for line in lines if line.shape == estimates.shape]
        if len(lines) < 0.9 * count or centre.shape != estimates.shape:
            raise FitError("too many refits failed")
        # Random weights vary less than samples do, and few cases leave their own spread in doubt.
        n = self.cases.sizes.min()
        level = 2 * ndtr(stdtrit(n - 1, 0.975) * np.sqrt((n + 1) / (n - 1))) - 1
        return percentiles(np.array(lines), centre, level) + (estimates - centre)

    def _sample(self) -> Labelled:
        cases, d = self.cases, self.cases.rows.dimension
        sequential, sizes = cases.template._sequential, cases.sizes
        if sizes.min() < _FEWEST:
            what, where = "sequences" if sequential else "rows", " per class" * (len(sizes) > 1)
            raise FitError(f"they need at least {_FEWEST} {what}{where}")
        if not sequential and sizes.sum() <= d + len(sizes):
            raise FitError("they need more rows than columns")
        rows = max((_MIXED_ROWS if self.by_em else _ROWS) / len(sizes), _ROWS_PER_COLUMN * d)
        rates = (_SEQUENCES if sequential else rows) / sizes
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
