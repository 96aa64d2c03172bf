"""The bank of one hidden Markov model: a chain over a bank of emissions."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain as chained
from itertools import islice
from typing import Any, Self

import numpy as np

from suffice.banks.bank import Context, Draw, Expected, bar_other_members
from suffice.banks.both_ends import LONG, from_both_ends
from suffice.banks.latent import LatentBank
from suffice.banks.leaf import EMPTY
from suffice.banks.rearrangements import rearranged
from suffice.banks.segmentation import in_best_order, segmentation, shifted, transition_counts
from suffice.banks.transitions import roots_of
from suffice.core.domains import normalized
from suffice.core.dot import dot
from suffice.core.errors import RowError
from suffice.core.statistics import Sums
from suffice.core.types import Floats
from suffice.data.rows import Rows
from suffice.data.sequence_rows import SequenceRows
from suffice.kernels.chain import Chain, Links
from suffice.kernels.forward import forward
from suffice.kernels.smoothing import smooth


@dataclass
class ChainSums(Sums):
    first: Floats
    pairs: Floats
    emissions: Any


class HMMBank(LatentBank):
    role = "state"
    fewest_starts = 6
    initial: Floats
    transitions: Floats
    _links: tuple[Chain, Links] | None

    def __init__(self, template: Any, context: Context) -> None:
        rows: Any = context.rows
        # A state that the data hardly reach keeps its emission, rather than collapse on one row.
        self.negligible = 0.0 if rows is None else 1e-10 * float(rows.glimpse.weights.max())
        inner = replace(context, rows=rows and rows.steps, negligible=self.negligible)
        super().__init__(template, template.emissions, inner)
        self.rules, k = template._rules, template.k
        self.width += 2 * k
        self.barred = None if template.final is None else ~np.isin(np.arange(k), template.final)

    def _interchangeable(self, first: int, second: int) -> bool:
        if not super()._interchangeable(first, second):
            return False
        if self.rules.unconstrained and self.barred is None:
            return True
        swap, pair = np.arange(len(self.shares)), [first, second]
        swap[pair] = second, first
        pattern = self.rules.pattern
        lines = [pattern[first, swap], pattern[swap, first]], [pattern[second], pattern[:, second]]
        marks = [own for own in (self.rules.initial, self.barred) if own is not None]
        return np.array_equal(*lines, equal_nan=True) and all(m[first] == m[second] for m in marks)

    def _placed(self, initial: Floats, transitions: Floats, **fields: Any) -> Self:
        return self._with(initial=initial, transitions=transitions, _links=None, **fields)

    def _linked(self) -> tuple[Chain, Links]:
        """Made on demand, since an extrapolation passes through banks that are never run."""
        if self._links is None:
            with np.errstate(divide="ignore"):
                chain = Chain.of(np.log(self.initial), self.transitions)
            self._links = chain, Links.of(self.transitions.T)
        return self._links

    @property
    def chain(self) -> Chain:
        return self._linked()[0]

    def holding(self, models: Sequence[Any]) -> Self:
        (model,) = models
        return self._placed(
            model.initial, model.transitions, members=self.members.holding(model.emissions)
        )

    def models(self) -> list[Any]:
        emissions = self.members.models()
        order = self._order(emissions)
        model = self.template._with(emissions=tuple(emissions[j] for j in order))
        # A stationary start is checked against the transitions.
        fill = model.fill if self.rules.starts_stationary else model._filled
        return [fill(initial=self.initial[order], transitions=self.transitions[order][:, order])]

    # The E-step.

    def densities(self, block: SequenceRows, ending: bool = True) -> Floats:
        """States × rows of log densities; −inf where a label or, if `ending`, the end bars one."""
        steps, width = block.steps, self.members.width
        if steps._is_small(width):
            result = self.members.log_likelihoods(steps)
        else:
            result = np.empty((len(self.shares), len(block)))

            def fill(part: Rows, span: slice) -> None:
                result[:, span] = self.members.log_likelihoods(part)

            steps.each_block(fill, width)
        if block.labels is not None:
            bar_other_members(result, block.labels)
        if ending and self.barred is not None:
            result[np.flatnonzero(self.barred)[:, None], block.starts[1:] - 1] = -np.inf
        return result

    def smoothed(self, block: SequenceRows) -> tuple[Floats, Floats, Floats]:
        """Each sequence's log-likelihood, weighted posteriors (states × rows), expected moves."""
        shares, weights = self.densities(block), block.sequence_weights
        if len(weights) == 1 and len(block) >= LONG:
            logliks, pairs = from_both_ends(self.chain, self.transitions, shares, weights)
            return logliks, shares, pairs
        passed = forward(self.chain, shares, block.starts, keep=True)
        pairs = smooth(*self._linked(), passed.alphas, block.starts, weights, shares)
        return passed.logliks, shares, pairs

    def refuse_impossible(self, rows: Any) -> None:
        with np.errstate(all="ignore"):
            failures = forward(self.chain, self.densities(rows), rows.starts, False).failures
            regardless = forward(
                self.chain, self.densities(rows, False), rows.starts, False
            ).failures
        for sequence in np.flatnonzero(failures >= 0)[:1]:
            row, cause = failures[sequence], "no state that the model can be in emits this value"
            if regardless[sequence] < 0:
                cause = "it ends here, but the model cannot be in a final state"
            step = row - rows.starts[sequence]
            raise RowError(
                f"the sequence becomes impossible at its step {step}: {cause}.", rows.place(row)
            )

    def evaluate(self, block: Any) -> Expected:
        logliks, shares, pairs = self.smoothed(block)
        loglik = dot(logliks, block.sequence_weights)
        first = shares.take(block.starts[:-1], axis=1).sum(axis=1)
        expect = lambda part, span: self.members.expect(part, shares[:, span])  # noqa: E731
        stats = block.steps.reduce_spans(expect, self.members.width)
        return Expected(loglik, first + pairs.sum(axis=0), ChainSums(first, pairs, stats))

    def step(self, expected: Expected, damping: float) -> Self:
        sums, extra = expected.stats, self.template._extra_counts
        counts = sums.first + extra("initial"), sums.pairs + extra("transitions")
        return self._placed(
            *self.rules.maximized(*counts, self.transitions, self.negligible),
            members=self.members.updated(sums.emissions, damping),
            shares=normalized(expected.counts),
        )

    def flaws(self) -> list[str | None]:
        # An unreached state leaves the likelihood meaningful, so it is only remarked on.
        return self._named(
            [None if flaw and EMPTY in flaw else flaw for flaw in self.members.flaws()]
        )

    def _shares_of(self, block: Any) -> Floats:
        return self.smoothed(block)[1]

    def remarks(self, expected: Expected, rows: Any) -> list[str]:
        # Moves expected after the last observation only echo the model.
        if rows.gaps and self.barred is None and (seen := rows.trimmed()) is not rows:
            expected = seen.reduce(self.evaluate, self.width)
        level = 100 * self.negligible
        unreached = [
            j for j in np.flatnonzero(expected.counts <= level).tolist() if self.templates[j].blanks
        ]
        findings = {
            "never reach {}, so its emission": unreached,
            "never leave {}, so its row of transitions": self.rules.never_left(
                expected.stats.pairs, level
            ),
        }
        return self._unobserved(rows) + [
            f"The data {text.format(self._listed(states))} is not identified, and keeps the values "
            "that it had."
            for text, states in findings.items()
            if states
        ]

    def _listed(self, states: list[int]) -> str:
        return "state " + " or ".join(map(str, sorted(self._places()[states])))

    def vector(self) -> Floats:
        return np.concatenate([roots_of(self.initial, self.transitions), self.members.vector()])

    def at(self, vector: Floats) -> Self:
        split = self.initial.size + self.transitions.size
        chain = self.rules.from_roots(vector[:split], self.transitions)
        return self._placed(*chain, members=self.members.at(vector[split:]))

    # The search.

    def sample(self, rows: Any, size: int, rng: np.random.Generator) -> Rows:
        # A piece of a sequence neither begins nor ends as the whole does.
        whole = self.rules.initial is not None and not self.rules.initial.all()
        return rows.sample(size, rng, self.bounded, whole or self.barred is not None)

    def relaxed(self) -> Self:
        leaving = 1 - self.transitions.diagonal()[:, None]
        transitions = self.rules.transitions(self.transitions + 1e-3 * leaving + 1e-9)
        initial = self.rules.beginning(self.initial + 1 / len(leaving), transitions)
        return self._placed(initial, transitions, members=self.members.relaxed())

    def started(self, rows: Any, weights: Floats, draw: Draw) -> Self:
        features = self.features(rows.steps)
        shares, blend = segmentation(features, rows, self.rules, draw)
        return self._from_shares(rows, shares, draw, blend)

    def _from_shares(self, rows: Any, shares: Floats, draw: Draw, blend: float = 0.0) -> Self:
        """Start from posteriors, with a share `blend` of each row of transitions spread evenly."""
        if rows.labels is None:
            shares = in_best_order(shares, rows, self.rules, self.barred)
        pairs = normalized(transition_counts(shares, rows) + 1e-3 * rows.weights.mean())
        transitions = self.rules.transitions(pairs + blend / len(pairs))
        # No state may be left with nothing to start from.
        shares = shares + (shares.sum(axis=1, keepdims=True) == 0) * rows.weights * 1e-3
        return self._placed(
            self.rules.beginning(np.ones(len(pairs)), transitions),
            transitions,
            members=self.members.started(rows.steps, shares, draw),
            shares=normalized(shares.sum(axis=1)),
        )

    def neighbours(self, rows: Any, rng: np.random.Generator) -> Iterable[Self]:
        shares, start = self.smoothed(rows)[1], partial(self._from_shares, rows)
        # Probabilities that fell to 0 early on may have done so wrongly.
        yield self.relaxed()
        # Emissions that are mixtures can be started afresh on the same segments.
        again = [
            (shares, Draw(int(style), rng))
            for style in rng.integers(99, size=3 * self.members.rugged)
        ]
        features = self.features(rows.steps)
        if self.rules.one_way and rows.labels is None:
            options = islice(shifted(features, shares, rows), 6)
            yield from (start(option, Draw(0, rng), 0.01) for option in options)
        fit = self.members.log_likelihoods(rows.steps).max(axis=0)
        moves = rearranged(features, shares, rows, rng, fit)
        yield from (start(option, draw, 0.1) for option, draw in chained(again, moves))
