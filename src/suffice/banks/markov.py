"""The bank of one Markov chain. Only the stretches of missing steps need a recursion."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Self

import numpy as np

from suffice.banks.bank import Bank, Expected
from suffice.banks.transitions import roots_of
from suffice.core.dot import dot
from suffice.core.errors import RowError
from suffice.core.types import Floats, Ints
from suffice.data.rows import Rows
from suffice.data.sequence_rows import SequenceRows


class Arrivals:
    """Each observed step, with the symbol seen before it (k for none) and the gap between them."""

    def __init__(self, rows: SequenceRows, k: int) -> None:
        self.k, self.steps = k, np.flatnonzero(~np.isnan(rows.values))
        self.weights, codes = rows.weights[self.steps], rows.values[self.steps].astype(np.intp)
        before, previous = np.roll(codes, 1), np.roll(self.steps, 1)
        firsts = self.steps.searchsorted(rows.starts)
        observed = np.diff(firsts) > 0
        before[firsts[:-1][observed]] = k
        previous[firsts[:-1][observed]] = rows.starts[:-1][observed] - 1
        #: As indices into the transitions, flattened, followed by `initial`.
        self.moves, gaps = before * k + codes, self.steps - previous - 1
        direct = self.weights * (gaps == 0)
        self.counts = np.bincount(self.moves, direct, k * k + k).astype(float).reshape(k + 1, k)
        #: Those after a gap, at a sequence's start or inside it: which, their kinds, one of each.
        self.stretches = [
            (opening, chosen, *self._distinct(chosen, gaps[chosen], opening))
            for opening in (True, False)
            if len(chosen := np.flatnonzero((gaps > 0) & ((before == k) == opening)))
        ]

    def _distinct(self, chosen: Ints, gaps: Ints, opening: bool) -> tuple[Ints, SequenceRows]:
        span = self.k * (self.k + 1)
        keys, kinds = np.unique(gaps * span + self.moves[chosen], return_inverse=True)
        lengths, (before, after) = keys // span + 2 - opening, divmod(keys % span, self.k)
        starts = np.append(0, lengths.cumsum())
        values = np.full(starts[-1], np.nan)
        values[starts[:-1]], values[starts[1:] - 1] = np.nan if opening else before, after
        weights = np.bincount(kinds, self.weights[chosen]).astype(float).repeat(lengths)
        return kinds, SequenceRows(Rows(values, weights, gaps=True), starts)


class MarkovBank(Bank):
    size = width = 1
    initial: Floats
    transitions: Floats

    def __init__(self, template: Any) -> None:
        self.template, self.rules, self.k = template, template._rules, template._n_states

    def _placed(self, initial: Floats, transitions: Floats) -> Self:
        return self._with(initial=initial, transitions=transitions)

    def holding(self, models: Sequence[Any]) -> Self:
        return self._placed(models[0].initial, models[0].transitions)

    def models(self) -> list[Any]:
        return [self.template.fill(initial=self.initial, transitions=self.transitions)]

    def arrivals(self, rows: Any) -> Arrivals:
        return rows.remember("arrivals", lambda: Arrivals(rows, self.k))

    def _bridged(self, opening: bool, expecting: bool, block: Any) -> Any:
        """The log probability of each stretch or, if `expecting`, the counts expected in all."""
        from suffice.kernels.chain import Chain, Links
        from suffice.kernels.forward import forward
        from suffice.kernels.smoothing import smooth

        chain = Chain.of(np.log(self.initial) if opening else np.zeros(self.k), self.transitions)
        shares = np.where(abs(block.values - np.arange(self.k)[:, None]) > 0, -np.inf, 0.0)
        passed, weights = forward(chain, shares, block.starts, expecting), block.sequence_weights
        if not expecting:
            return passed.logliks
        backward = Links.of(self.transitions.T)
        pairs = smooth(chain, backward, passed.alphas, block.starts, weights, shares)
        counts = np.vstack([pairs, shares[:, block.starts[:-1]].sum(axis=1) * opening])
        return Expected(dot(passed.logliks, weights), counts, 0)

    @np.errstate(all="ignore")
    def log_likelihoods(self, block: Rows) -> Floats:
        """Of each step given those before it, as one line."""
        arrivals, result = self.arrivals(block), np.zeros((1, len(block)))
        logs = np.log(np.append(self.transitions, self.initial))[arrivals.moves]
        for opening, chosen, kinds, stretches in arrivals.stretches:
            logs[chosen] = stretches.map(partial(self._bridged, opening, False), 3 * self.k)[kinds]
        result[0, arrivals.steps] = logs
        return result

    def evaluate(self, block: Rows) -> Expected:
        arrivals = self.arrivals(block)
        counts, probabilities = arrivals.counts, np.vstack([self.transitions, self.initial])
        expected = Expected(dot(counts[counts > 0], np.log(probabilities[counts > 0])), counts, 0)
        for opening, _, _, stretches in arrivals.stretches:
            expected += stretches.reduce(partial(self._bridged, opening, True), 3 * self.k)
        return expected

    def step(self, expected: Expected, damping: float) -> Self:
        counts = expected.counts
        return self._placed(*self.rules.maximized(counts[-1], counts[:-1], self.transitions, 0.0))

    def vector(self) -> Floats:
        return roots_of(self.initial, self.transitions)

    def at(self, vector: Floats) -> Self:
        return self._placed(*self.rules.from_roots(vector, self.transitions))

    def refuse_impossible(self, rows: Any) -> None:
        if (barred := self.log_likelihoods(rows)[0] == -np.inf).any():
            raise RowError("the model rules out this step.", rows.place(int(barred.argmax())))

    def remarks(self, expected: Expected, rows: Rows) -> list[str]:
        unknown = self.rules.never_left(expected.counts[:-1], 1e-10 * rows.glimpse.weights.max())
        symbols = " or ".join(repr(self.template.symbols[state]) for state in unknown[:10])
        text = f"Nothing ever follows {symbols}, so its transitions are not identified"
        return [f"{text}, and keep their starting values."] if unknown else []
