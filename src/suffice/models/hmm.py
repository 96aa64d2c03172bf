from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from suffice.banks.bank import Bank, Context
from suffice.core.domains import SIMPLEX, STOCHASTIC
from suffice.core.errors import DataError, ModelError
from suffice.core.model import parameter, setting
from suffice.core.types import Data, Floats, Ints, Seed
from suffice.data.sequence_rows import SequenceRows
from suffice.data.sequences import as_sequences
from suffice.models.latent import MOST_ENTRIES, Latent
from suffice.models.mixture import Mixture
from suffice.models.sequential import Sequential, state_list


class HMM(Sequential, Latent):
    """A hidden Markov model: a chain of states, each of which emits one row.

    Parameters
    ----------
    emissions : model, or list of models
        Any models of the same variables. Parameters that they are given are held fixed.
    k : int, optional
        How many copies of a single model to use.
    initial : array-like of shape (k,) or "stationary", optional
    transitions : array-like of shape (k, k), optional
        Row i is the distribution of the state after i. None or NaN leaves single entries blank.
    topology : {"ergodic", "left-to-right"} or a k × k mask
        Which transitions can happen. A left-to-right model starts in state 0 unless told otherwise.
    shared : {"cov"}, optional
        Give normal or t emissions one covariance.
    skips : int
        How many states a left-to-right model may pass over in one step.
    absorbing, final : list of int, optional
        States that are never left; and those in which every sequence must end.

    Data are `Sequences`, or anything that the emissions take, as one sequence. Results with a row
    per step line up with the rows of the data.
    """

    emissions: Any = setting()
    k: Any = setting()
    initial: Floats = parameter(SIMPLEX)
    transitions: Floats = parameter(STOCHASTIC)
    topology: Any = setting("ergodic")
    shared: str | None = setting()
    skips: int = setting(0)
    absorbing: Any = setting()
    final: Any = setting()
    held: Any = setting()
    starts_stationary: bool = setting(False)
    _children_field = "emissions"

    def _check(self) -> None:
        self._store_members(self.emissions, self.k, self._implied_states)
        self._check_chain(self.k)
        vars(self)["final"] = state_list(self.final, self.k, "final")

    @property
    def name(self) -> str:
        shape = self.topology if isinstance(self.topology, str) else "masked"
        return f"HMM({self._members_text}{f', {shape}' * (shape != 'ergodic')})"

    @property
    def _n_states(self) -> int:
        return self.k

    @property
    def _step_model(self) -> Any:
        return self._reader

    def _table(self) -> Iterator[Sequence[str]]:
        lines = self._members_table("state")
        yield next(lines)
        yield from self._chain_table(range(self.k))
        yield from lines

    def _to_fit(self, data: Data, weights: Data, labels: Data, part: bool = False) -> Any:
        if (steps := int(as_sequences(data).lengths.max())) * self.k > 4 * MOST_ENTRIES:
            raise DataError(
                f"A sequence of {steps:,} steps is too long for {self.k:,} states: their product "
                f"is limited to {4 * MOST_ENTRIES:,}. Use fewer states, or shorter sequences."
            )
        return super()._to_fit(data, weights, labels, part)

    def _bank(self, templates: Sequence[Any], context: Context) -> Bank:
        from suffice.banks.hmm import HMMBank

        return HMMBank(self, context)

    def _given(self, data: Data) -> Any:
        from suffice.models.hidden_states import HiddenStates

        self._require_filled()
        return HiddenStates(self._scorer, self._read(data))

    def _per_sequence(self, rows: SequenceRows) -> Floats:
        from suffice.models.hidden_states import HiddenStates

        return HiddenStates(self._scorer, rows).logliks()

    def log_forward(self, data: Data) -> Floats:
        """log P(rows up to t, state at t): (rows, k)."""
        return self._given(data).log_forward()

    def log_backward(self, data: Data) -> Floats:
        """log P(rows after t | state at t): (rows, k)."""
        return self._given(data).log_backward()

    def filter(self, data: Data) -> Floats:
        """P(state at t | rows up to t): (rows, k). `tracker` does this as rows arrive."""
        return self._given(data).filtered()

    def smooth(self, data: Data) -> Floats:
        """P(state at t | the whole sequence): (rows, k)."""
        return self._given(data).smoothed()

    def decode(self, data: Data, method: str = "viterbi") -> Ints:
        """A state for each row.

        `method` is "viterbi" for the most probable path, "posterior" for each step's most probable
        state, or "greedy" for the same given only the rows so far. The last two warn if their path
        is one that the model cannot take.
        """
        if method not in ("viterbi", "posterior", "greedy"):
            raise ModelError(
                f'The method must be "viterbi", "posterior" or "greedy", not {method!r}.'
            )
        given = self._given(data)
        return given.viterbi().states if method == "viterbi" else given.stepwise(method)

    def viterbi(self, data: Data) -> Any:
        """The most probable path, as `states` and their `logprob` jointly with the data."""
        return self._given(data).viterbi()

    def sample_paths(self, data: Data, n: int, seed: Seed = None) -> Ints:
        """Draw `n` paths from their distribution given the data: (n, rows)."""
        return self._given(data).paths(n, np.random.default_rng(seed))

    def tracker(self) -> Any:
        """A filter that takes one observation at a time."""
        from suffice.models.tracker import Tracker

        self._require_filled()
        return Tracker(self)

    def forecast(self, data: Data, steps: int = 1) -> list[Mixture]:
        """The distribution of each of the next `steps` rows after one sequence.

        Each is a mixture whose weights are the probabilities of the states.
        """
        if len(as_sequences(data)) > 1:
            raise ModelError(
                "Forecast one sequence at a time: model.forecast(sequences[i], steps)."
            )
        return self.tracker().extend(data).forecast(steps)

    def sample_with_states(self, n: Any, seed: Seed = None) -> tuple[Any, Ints]:
        """As `sample`, together with the state behind each row."""
        return self._drawn(n, seed)

    def _simulate(self, rng: np.random.Generator, starts: Ints) -> tuple[Any, Ints]:
        from suffice.kernels.walk import walk
        from suffice.models.hidden_states import paths_that_end

        if self.final is None:
            states = walk(self.initial, self.transitions, starts, rng)
        else:
            states = paths_that_end(self._scorer, starts, rng)
        return self._emit(rng, states), states
