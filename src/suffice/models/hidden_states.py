"""What the data say about the hidden states of a filled HMM."""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from suffice.banks.hmm import HMMBank
from suffice.core.arguments import check_count
from suffice.core.domains import normalized
from suffice.core.errors import ImpossiblePathWarning, ModelError
from suffice.core.statistics import Each
from suffice.core.types import Floats, Ints
from suffice.data.sequence_rows import SequenceRows
from suffice.kernels.chain import Chain
from suffice.kernels.forward import forward, log_variables
from suffice.kernels.smoothing import draw_path
from suffice.kernels.viterbi import viterbi


class Path(NamedTuple):
    states: Ints
    #: The log probability of the path and the data together, over all sequences.
    logprob: float


class HiddenStates:
    def __init__(self, bank: HMMBank, rows: SequenceRows) -> None:
        self.bank, self.rows = bank, rows

    def _joined(self, function: Callable[[Any], tuple[Any, ...]]) -> list[Any]:
        """Several results of each block of sequences, each joined along its first axis."""
        with np.errstate(all="ignore"):
            parts = self.rows.reduce(
                lambda block: Each([own] for own in function(block)), self.bank.width
            )
        return [own[0] if len(own) == 1 else np.concatenate(own) for own in parts]

    def _refuse_if(self, impossible: Any) -> None:
        if impossible.any():
            self.bank.refuse_impossible(self.rows)

    def logliks(self) -> Floats:
        bank = self.bank
        return self._joined(lambda b: forward(bank.chain, bank.densities(b), b.starts, False)[:1])[
            0
        ]

    def log_forward(self) -> Floats:
        def run(block: SequenceRows) -> tuple[Floats]:
            logs, scales, _ = log_variables(
                self.bank.chain, self.bank.densities(block, False), block.starts
            )
            return (logs + scales[:, None],)

        return self.rows.lined_up(self._joined(run)[0])

    def log_backward(self) -> Floats:
        bank, k = self.bank, len(self.bank.shares)
        ending = np.zeros(k) if bank.barred is None else np.where(bank.barred, -np.inf, 0.0)

        def run(block: SequenceRows) -> tuple[Floats]:
            # Forward through the reversed rows; then one more move, without its emission.
            chain = Chain.of(ending, bank.transitions.T)
            reversed_ = np.ascontiguousarray(bank.densities(block, False)[:, ::-1])
            logs, scales, _ = log_variables(chain, reversed_, len(block) - block.starts[::-1])
            later, result = (logs + scales[:, None])[-2::-1], np.empty((len(block), k))
            for state in range(k):
                edges = slice(*chain.first_edges[state : state + 2])
                terms = later[:, chain.sources[edges]] + chain.log_edges[edges]
                result[:-1, state] = np.logaddexp.reduce(terms, axis=1)
            result[block.starts[1:] - 1] = ending
            return (result,)

        return self.rows.lined_up(self._joined(run)[0])

    def _filtered(self) -> Floats:
        def run(block: SequenceRows) -> tuple[Floats, Ints]:
            passed = forward(self.bank.chain, self.bank.densities(block, False), block.starts, True)
            held = passed.alphas[0, : len(block) * len(self.bank.shares)].reshape(len(block), -1)
            return normalized(np.maximum(held, 0.0, out=held)), passed.failures

        result, failures = self._joined(run)
        self._refuse_if(failures >= 0)
        return result

    def _smoothed(self) -> Floats:
        def run(block: SequenceRows) -> tuple[Floats, Floats]:
            logliks, shares, _ = self.bank.smoothed(block)
            shares /= shares.sum(axis=0)
            return shares.T, logliks

        result, logliks = self._joined(run)
        self._refuse_if(logliks == -np.inf)
        return result

    def filtered(self) -> Floats:
        return self.rows.lined_up(self._filtered())

    def smoothed(self) -> Floats:
        return self.rows.lined_up(self._smoothed())

    def viterbi(self) -> Path:
        bank = self.bank
        states, logprobs = self._joined(lambda b: viterbi(bank.chain, bank.densities(b), b.starts))
        self._refuse_if(logprobs == -np.inf)
        return Path(self.rows.lined_up(states), float(logprobs.sum()))

    def stepwise(self, method: str) -> Ints:
        """Each step's most probable state, with a warning if they make no possible path."""
        states = (self._filtered() if method == "greedy" else self._smoothed()).argmax(axis=1)
        bank, starts = self.bank, self.rows.starts
        blocked = np.append(False, bank.transitions[states[:-1], states[1:]] == 0)
        blocked[starts[:-1]] = False
        unfinished = np.zeros(len(states), bool)
        if bank.barred is not None:
            unfinished[starts[1:] - 1] = bank.barred[states[starts[1:] - 1]]
        if (wrong := blocked | unfinished).any():
            step = int(wrong.argmax())
            how = f"moves from state {states[step - 1]} to" if blocked[step] else "ends in state"
            warnings.warn(
                f"The {method} path is impossible: at row {self.rows.place(step)} it {how} "
                f"{states[step]}, which the model rules out. Viterbi's path is always possible.",
                ImpossiblePathWarning,
                stacklevel=3,
            )
        return self.rows.lined_up(states)

    def paths(self, count: int, rng: np.random.Generator) -> Ints:
        check_count("The number of paths", count, 0)
        chain, starts = self.bank.chain, self.rows.starts
        with np.errstate(all="ignore"):
            passed = forward(chain, self.bank.densities(self.rows), starts, True)
        self._refuse_if(passed.failures >= 0)
        drawn = [
            self.rows.lined_up(draw_path(chain, passed.alphas, starts, rng)) for _ in range(count)
        ]
        return np.array(drawn, np.intp).reshape(count, len(self.rows))


def paths_that_end(bank: Any, starts: Ints, rng: np.random.Generator) -> Ints:
    """Draws from the chain, given only that each sequence ends in a final state."""
    densities = np.zeros((len(bank.shares), starts[-1]))
    densities[np.ix_(bank.barred, starts[1:] - 1)] = -np.inf
    passed = forward(bank.chain, densities, starts, True)
    if (failed := passed.failures >= 0).any():
        raise ModelError(f"No path of {np.diff(starts)[failed][0]} steps ends in a final state.")
    return draw_path(bank.chain, passed.alphas, starts, rng)
