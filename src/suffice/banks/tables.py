"""Banks of discrete members, which are evaluated once per value and not once per row."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, Self

import numpy as np

from suffice.banks.bank import Bank, Context, Draw, ListBank
from suffice.banks.leaf import EMPTY, leak
from suffice.core.types import Floats, Ints, Mask
from suffice.data.rows import Rows
from suffice.kernels.lookup import look_up, slots, tally

#: Larger counts are too scattered for a table to repay.
_LARGEST_TABLE = 4096
#: Clustering for a start looks at this many symbols per column.
_MOST_FEATURES = 64


def _slots(block: Rows, sizes: tuple[int, ...]) -> Ints:
    values = block.values.reshape(len(block), len(sizes))
    return block.remember(("slots", sizes), lambda: slots(values, np.array(sizes, np.intp)))


def _with_extra_slots(logs: Floats) -> Floats:
    table = np.zeros((len(logs), logs.shape[1] + 2))
    table[:, :-2], table[:, -1] = logs, -np.inf
    return table


def table_length(rows: Rows) -> int:
    """The length of a table that covers these counts, or 0 if none should."""
    low, high = rows.extent
    small = not rows.censored and 0 <= low <= high < min(_LARGEST_TABLE, 64 + len(rows))
    return 1 << int(high).bit_length() if small else 0


def fixed_length(context: Context) -> int:
    """That of a table which covers all the rows that the bank will see, or 0."""
    return 0 if context.rows is None or context.open_ended else table_length(context.rows)


class CountBank(ListBank):
    """Members of any count families, tabulated from 0 where the counts are small."""

    def __init__(self, parts: Sequence[Bank], context: Context) -> None:
        super().__init__(parts)
        self.length = fixed_length(context)
        self.tables: dict[int, Floats] = {}

    def _with(self, **fields: Any) -> Self:
        return super()._with(tables={}, **fields)

    def log_likelihoods(self, block: Rows) -> Floats:
        if not (length := self.length or table_length(block)):
            return super().log_likelihoods(block)
        if length not in self.tables:
            self.tables[length] = _with_extra_slots(
                super().log_likelihoods(Rows(np.arange(float(length))))
            )
        return look_up(self.tables[length], _slots(block, (length,)))

    def expect(self, block: Rows, weights: Floats) -> Any:
        if not self.length:
            return super().expect(block, weights)
        return tally(weights, _slots(block, (self.length,)), self.length)

    def updated(self, stats: Any, damping: float) -> Self:
        if self.length:
            stats = super().expect(Rows(np.arange(float(self.length))), stats)
        return super().updated(stats, damping)


class TableBank(Bank):
    """Members whose log probabilities are one table, with `sizes` outcomes for each column."""

    sizes: tuple[int, ...]
    logs: Floats
    empty: Mask

    def _tabulated(self, logs: Floats, **fields: Any) -> Self:
        return self._with(logs=_with_extra_slots(logs), **fields)

    def log_likelihoods(self, block: Rows) -> Floats:
        return look_up(self.logs, _slots(block, self.sizes))

    def expect(self, block: Rows, weights: Floats) -> Any:
        return tally(weights, _slots(block, self.sizes), sum(self.sizes))

    def flaws(self) -> list[str | None]:
        return [EMPTY if empty else None for empty in self.empty.tolist()]


class SymbolBank(TableBank):
    """Members × columns of categorical or Bernoulli variables, as one array of probabilities.

    A template supplies `_outcomes`, their number and their probabilities or None for a blank, and
    `_from_outcomes`, which fills it.
    """

    probs: Floats

    def __init__(self, templates: Sequence[Sequence[Any]], context: Context) -> None:
        self.templates, self.size, self.negligible = templates, len(templates), context.negligible
        self.sizes = tuple(template._outcomes[0] for template in templates[0])
        self.ends = np.append(0, np.cumsum(self.sizes))
        self.width = self.size + len(self.sizes)
        self.given = self._stacked(templates)
        self.empty = np.zeros(self.size, bool)

    @staticmethod
    def _stacked(models: Sequence[Sequence[Any]]) -> Floats:
        outcomes = [[model._outcomes for model in row] for row in models]
        return np.array(
            [
                np.concatenate([np.full(n, np.nan) if p is None else p for n, p in row])
                for row in outcomes
            ]
        )

    def _sums(self, counts: Floats) -> Floats:
        return np.add.reduceat(counts, self.ends[:-1], axis=1).repeat(self.sizes, axis=1)

    def _placed(self, probs: Floats, **fields: Any) -> Self:
        probs = np.where(np.isnan(self.given), probs, self.given)
        with np.errstate(divide="ignore"):
            return self._tabulated(np.log(probs), probs=probs, **fields)

    def _proportional(self, counts: Floats) -> Self:
        return self._placed(counts / self._sums(counts))

    def holding(self, models: Sequence[Any]) -> Self:
        return self._placed(self._stacked([m if isinstance(m, tuple) else [m] for m in models]))

    def started(self, rows: Rows, weights: Floats, draw: Draw) -> Self:
        # Here an outcome that a start rules out is lost for good, so some always leaks.
        everyone = np.outer(weights.sum(axis=1) / rows.n, rows.weights) * max(leak(draw), 1e-2)
        return self._proportional(self.expect(rows, weights + everyone) + 1e-9 * rows.n)

    def models(self) -> list[Any]:
        rows = [
            tuple(
                t._from_outcomes(probs[a:b])
                for t, (a, b) in zip(own, pairwise(self.ends), strict=True)
            )
            for own, probs in zip(self.templates, self.probs, strict=True)
        ]
        return [
            row if isinstance(own, tuple) else row[0]
            for row, own in zip(rows, self.templates, strict=True)
        ]

    def updated(self, stats: Any, damping: float) -> Self:
        sums = self._sums(stats)
        unseen = sums <= self.negligible
        return self._placed(np.where(unseen, self.probs, stats / sums), empty=unseen.all(axis=1))

    def vector(self) -> Floats:
        return np.sqrt(self.probs).ravel()

    def at(self, vector: Floats) -> Self:
        return self._proportional(vector.reshape(self.probs.shape) ** 2)

    def relaxed(self) -> Self:
        return self._proportional(self.probs + 5e-4)

    def features(self, rows: Rows) -> Floats:
        index, totals = _slots(rows, self.sizes), self.expect(rows, rows.weights[None])[0]
        columns = []
        for own, (first, last) in zip(index, pairwise(self.ends), strict=True):
            # With two outcomes, one says it all.
            common = (
                first + totals[first:last].argsort()[-(_MOST_FEATURES if last - first > 2 else 1) :]
            )
            columns.append(
                np.where((own >= self.ends[-1])[:, None], np.nan, own[:, None] == common)
            )
        return np.hstack(columns)
