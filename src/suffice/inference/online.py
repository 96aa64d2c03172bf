"""Stepwise EM: one E-step and one M-step for each batch, in constant memory."""

import math
from collections import Counter
from dataclasses import replace
from typing import Any, Self

import numpy as np

from suffice.banks.bank import Context, make_bank
from suffice.core.errors import DataError, ModelError
from suffice.core.statistics import Each, Sample, Scatters, Score, Sums
from suffice.core.types import Data, Seed
from suffice.data.rows import Rows
from suffice.data.streams.sources import is_stream
from suffice.families.streaming import as_given, stream_for
from suffice.inference.em_fit import fit_by_em
from suffice.inference.request import check_request, checked_start
from suffice.inference.result import Options
from suffice.models.latent import Latent

#: An M-step waits for this many rows in all; and without a start, the search for this many.
_FIRST_STEP, _FIRST_SEARCH = 100, 1000


class OnlineEM:
    """Learns a mixture or an HMM from rows as they arrive, without keeping them.

    Parameters
    ----------
    model : Mixture or HMM, with blanks
    start : Model, optional
        A filled model to go on from. By default the first 1,000 rows are fitted as usual.
    decay : float from 0.5 to 1, default 0.6
        The t-th batch gets the share t^−decay of the statistics. With 1 all rows count alike; less
        forgets a poor start sooner, with more noise.

    Attributes
    ----------
    model : the model so far, averaged over the steps
    n : the rows seen
    """

    def __init__(
        self, model: Any, start: Any = None, *, decay: float = 0.6, seed: Seed = 0
    ) -> None:
        check_request(model, "gem", Options(seed=seed))
        if not (isinstance(model, Latent) and model.blanks):
            raise ModelError(
                f"OnlineEM takes a mixture or an HMM with blanks, not {model!r:.60}. A family "
                "learns exactly, by adding summaries."
            )
        if not (isinstance(decay, int | float) and 0.5 <= decay <= 1):
            raise ModelError(f"decay must be a number from 0.5 to 1, not {decay!r}.")
        self.template = model if start is None else model._like(start)
        self._start = start and checked_start(self.template, start, None)
        self.decay, self.n, self._weight, self._seed = decay, 0.0, 0.0, seed
        #: The first rows, until there are enough to begin; then the bank and its statistics.
        self._waiting: Any = None
        self._bank: Any = None
        self._expected: Any = None
        self._average: Any = 0.0

    @property
    @np.errstate(all="ignore")
    def model(self) -> Any:
        if self._bank is not None:
            return self._bank.at(self._average).settled().models()[0]
        if self._start is None and self._waiting is None:
            raise DataError("There is no model yet: call update with some rows.")
        return self._start or self._searched(self._waiting)

    @np.errstate(all="ignore")
    def update(self, data: Data, weights: Data = None) -> Self:
        """Learn from a batch of rows or of whole sequences, or from each batch of a stream."""
        if is_stream(data):
            for batch in stream_for(self.template, data, weights).items():
                with batch.naming_places():
                    self.update(*as_given(self.template, batch))
            return self
        template = self.template._bind(data, weights)
        rows = template._to_fit(data, weights, None, part=True)[0]
        known = self._waiting.dimension if self._waiting else self._bank and self._dimension
        if known and known != rows.dimension:
            raise DataError(f"The earlier rows had {known} columns, not {rows.dimension}.")
        if rows.n:
            self.template = template
            if self._bank:
                self._learn(self._bank, rows, self.n + rows.n)
            else:
                self._begin(rows)
        return self

    def _searched(self, rows: Rows) -> Any:
        return fit_by_em(self.template, rows, "ml", Options(seed=self._seed)).model

    def _begin(self, rows: Rows) -> None:
        rows = self._waiting.joined(rows) if self._waiting else rows
        if rows.n < (_FIRST_STEP if self._start else _FIRST_SEARCH):
            self._waiting, self.n = rows.copy(), rows.n
            return
        start = self._start or self._searched(rows)
        bank = make_bank(
            [self.template], Context(rows, keep_order=bool(self._start), open_ended=True)
        )
        self._learn(bank.holding([start]), rows, rows.n)
        self._waiting, self._dimension = None, rows.dimension

    def _learn(self, bank: Any, rows: Rows, seen: float) -> None:
        """One step from `bank`. `seen` counts these rows too. A refusal changes nothing."""
        expected = rows.reduce(bank.evaluate, bank.width)
        if not math.isfinite(expected.loglik):
            # An outcome that has not been seen so far has no probability yet.
            bank = bank.relaxed()
            expected = rows.reduce(bank.evaluate, bank.width)
        if not math.isfinite(expected.loglik):
            bank.refuse_impossible(rows)
            raise DataError("Some row is impossible under the model so far, which stays as it is.")
        # A few rows must not outweigh all before them, so steps count at least so many.
        share = min(rows.n / _FIRST_STEP, 1.0) * (max(rows.n, _FIRST_STEP) / seen) ** self.decay
        if self._expected is not None:
            expected += _faded(self._expected, (rows.n / share - rows.n) / self._weight)
        self._bank, self._expected = bank.step(expected, 1.0), expected
        self.n, self._weight = seen, rows.n / share
        # An average in which later steps count more has little of the noise of the last one.
        self._average += (self._bank.vector() - self._average) * (1 - (1 - rows.n / seen) ** 2)


def _faded(stats: Any, factor: float) -> Any:
    """The statistic of the same rows, with their weights multiplied."""
    match stats:
        case Score():
            # The last Newton step used up the gradient. The curvature shortens later steps.
            return Score(stats.n * factor, 0.0, 0 * stats.gradient, stats.hessian * factor)
        case Scatters():
            return Scatters(stats.counts * factor, stats.means, stats.scatters * factor)
        case Sample():
            return type(stats)(stats.values, stats.weights * factor)
        case Counter():
            return Counter({symbol: count * factor for symbol, count in stats.items()})
        case Each():
            return Each(_faded(own, factor) for own in stats)
        case Sums():
            return type(stats)(*[_faded(own, factor) for own in vars(stats).values()])
    return replace(stats, n=stats.n * factor) if hasattr(stats, "n") else stats * factor
