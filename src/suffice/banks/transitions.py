"""What is free in a chain's transitions and initial distribution, and their M-step."""

from dataclasses import dataclass

import numpy as np
from scipy.special import xlogy

from suffice.core.caching import cached_property
from suffice.core.domains import normalized
from suffice.core.types import Floats, Mask


def stationary(transitions: Floats) -> Floats:
    """The distribution that a step leaves unchanged; one of them, if there are several."""
    flows = transitions - np.diag(transitions.diagonal())
    # Rates out of each state, scaled to 1, stay well conditioned however sticky the states are.
    leaving = flows.sum(axis=1)
    units = np.where(leaving > 0, leaving, 1.0)
    system = np.vstack([((flows - np.diag(leaving)) / units[:, None]).T, np.ones(len(flows))])
    visits = np.linalg.lstsq(system, np.append(np.zeros(len(flows)), 1.0))[0]
    return normalized(np.where(visits > 1e-15, visits / units, 0.0))


def roots_of(initial: Floats, transitions: Floats) -> Floats:
    """A chain as numbers that can be extrapolated; `Rules.from_roots` goes back."""
    return np.sqrt(np.concatenate([initial, transitions.ravel()]))


@dataclass(frozen=True)
class Rules:
    #: Each transition's held value, or NaN where it is free. A structural zero is held at 0.
    pattern: Floats
    initial: Floats | None
    starts_stationary: bool

    @cached_property
    def free(self) -> Mask:
        return np.isnan(self.pattern)

    @cached_property
    def unconstrained(self) -> bool:
        return self.initial is None and bool(self.free.all())

    @cached_property
    def one_way(self) -> bool:
        return len(self.pattern) > 1 and not np.tril(self.pattern != 0, -1).any()

    @cached_property
    def _held(self) -> tuple[Floats, Floats]:
        held = np.where(self.free, 0.0, self.pattern)
        return held, np.maximum(1 - held.sum(axis=1, keepdims=True), 0.0)

    @property
    def n_free(self) -> int:
        return int(np.maximum(self.free.sum(axis=1) - 1, 0).sum())

    def transitions(
        self, counts: Floats, fallback: Floats | float = 1.0, negligible: float = 0.0
    ) -> Floats:
        """Free entries share what held ones leave, by `counts` or, with none, by `fallback`."""
        held, room = self._held
        counts = counts * self.free
        totals = counts.sum(axis=1, keepdims=True)
        if np.count_nonzero(informed := totals > negligible) < len(totals):
            counts = np.where(informed, counts, fallback * self.free)
            totals = counts.sum(axis=1, keepdims=True)
            totals[totals == 0] = 1.0
        return held + counts * (room / totals)

    def beginning(self, first: Floats, transitions: Floats) -> Floats:
        if self.initial is not None:
            return self.initial
        return stationary(transitions) if self.starts_stationary else normalized(first)

    def from_roots(self, roots: Floats, present: Floats) -> tuple[Floats, Floats]:
        """The initial distribution and transitions from their square roots, made valid."""
        lines = roots.reshape(-1, len(present)) ** 2
        transitions = self.transitions(lines[1:], present)
        return self.beginning(lines[0], transitions), transitions

    def maximized(
        self, first: Floats, pairs: Floats, present: Floats, negligible: float
    ) -> tuple[Floats, Floats]:
        """The initial distribution and transitions that best explain these counts."""
        transitions = self.transitions(pairs, present, negligible)
        if self.starts_stationary and self.initial is None:
            transitions = self._with_stationary_start(first, pairs, [transitions, present])
        return self.beginning(first, transitions), transitions

    def _with_stationary_start(self, first: Floats, pairs: Floats, guesses: list[Floats]) -> Floats:
        """The first states now speak about the transitions too, which leaves no formula.

        Their gradient enters as extra counts, and a step is halved until it gains.
        """

        def merit(matrix: Floats) -> float:
            return float(xlogy(pairs, matrix).sum() + xlogy(first, stationary(matrix)).sum())

        value, matrix = max(((merit(guess), guess) for guess in guesses), key=lambda pair: pair[0])
        for _ in range(10):
            steady = stationary(matrix)
            pull = np.divide(first, steady, out=np.zeros_like(first), where=steady > 0)
            effect = np.linalg.lstsq(np.eye(len(steady)) - matrix + steady, pull)[0]
            # An offset per row moves no fixed point; this one is the least that keeps
            # counts positive.
            slopes = np.outer(steady, effect)
            totals = (
                np.divide(pairs, matrix, out=np.full_like(pairs, np.inf), where=matrix > 0) + slopes
            )
            centre = (matrix * slopes).sum(axis=1, keepdims=True)
            offset = np.minimum(
                centre, totals.min(axis=1, keepdims=True) - first[:, None] * 1e-3 - steady[:, None]
            )
            step = self.transitions(pairs + matrix * (slopes - offset), matrix) - matrix
            trials = ((merit(matrix + step * 0.5**h), matrix + step * 0.5**h) for h in range(12))
            better, improved = next(
                (trial for trial in trials if trial[0] > value), (value, matrix)
            )
            gain, value, matrix = better - value, better, improved
            if gain < 1e-13 * pairs.sum():
                break
        return matrix

    def never_left(self, pairs: Floats, negligible: float) -> list[int]:
        """The states whose free transitions no count informs."""
        uninformed = (pairs * self.free).sum(axis=1) <= negligible
        return np.flatnonzero(uninformed & (self.free.sum(axis=1) > 1)).tolist()
