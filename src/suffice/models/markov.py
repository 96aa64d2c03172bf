from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np

from suffice.banks.bank import Context
from suffice.banks.markov import MarkovBank
from suffice.core.domains import SIMPLEX, STOCHASTIC
from suffice.core.errors import DataError, ModelError
from suffice.core.model import parameter, setting
from suffice.core.types import Floats, Ints
from suffice.data.sequence_rows import SequenceRows
from suffice.families.categorical import Categorical
from suffice.models.latent import MOST_MEMBERS
from suffice.models.sequential import Sequential


class MarkovChain(Sequential):
    """A sequence of symbols, each of which depends only on the one before.

    `symbols` are as for `Categorical`, and the other arguments as for `HMM`. A string is a
    sequence of its letters. Missing steps are summed over.

    Examples
    --------
    >>> import suffice as sf
    >>> sf.fit(sf.MarkovChain(), "aabab").model.transitions.round(2).tolist()
    [[0.33, 0.67], [1.0, 0.0]]
    """

    initial: Floats = parameter(SIMPLEX)
    transitions: Floats = parameter(STOCHASTIC)
    symbols: Any = setting()
    topology: Any = setting("ergodic")
    skips: int = setting(0)
    absorbing: Any = setting()
    held: Any = setting()
    starts_stationary: bool = setting(False)
    _has_units = False

    def _check(self) -> None:
        k = self._implied_states
        if self.symbols is None and k is None:
            return
        given = range(k or 0) if self.symbols is None else self.symbols
        symbols = vars(self)["symbols"] = Categorical(symbols=given).symbols
        if k not in (None, len(symbols)):
            raise ModelError(f"There are {len(symbols)} symbols for {k} states.")
        if len(symbols) > MOST_MEMBERS:
            raise DataError(
                f"There are {len(symbols):,} different symbols, and a chain is limited to "
                f"{MOST_MEMBERS:,}. For measurements, use an HMM."
            )
        ends = [] if self.absorbing is None else np.atleast_1d(self.absorbing).tolist()
        if ends and all(isinstance(end, str) and end in symbols for end in ends):
            vars(self)["absorbing"] = [symbols.index(end) for end in ends]
        self._check_chain(len(symbols))

    @property
    def _n_states(self) -> int:
        return len(self.symbols)

    @property
    def _step_model(self) -> Categorical:
        return Categorical()._with(symbols=self.symbols)

    @property
    def _discrete(self) -> bool:
        return True

    @property
    def _layout(self) -> Any:
        return self._step_model._layout

    def _like(self, other: Any) -> Self:
        model = self._with(symbols=self.symbols or other._layout[1] or None)
        model._check()
        return model

    def _smoothed(self, filled: Self, n: float) -> Self:
        return filled  # It has no emissions; `_smoothed_chain` does the rest.

    def _label(self, name: str, at: tuple[int, ...]) -> str:
        return f"{name}[{', '.join(repr(self.symbols[index]) for index in at)}]"

    def _table(self) -> Iterator[Sequence[str]]:
        yield "to", *map(str, self.symbols)
        yield from self._chain_table(self.symbols)

    def _bank(self, templates: Sequence[Any], context: Context) -> MarkovBank:
        return MarkovBank(self)

    def _per_sequence(self, rows: SequenceRows) -> Floats:
        steps = MarkovBank(self).holding([self]).log_likelihoods(rows)[0]
        return np.add.reduceat(steps, rows.starts[:-1])

    def _simulate(self, rng: np.random.Generator, starts: Ints) -> tuple[Any, Ints]:
        from suffice.kernels.walk import walk

        states = walk(self.initial, self.transitions, starts, rng)
        return self._step_model._symbol_array[states], states
