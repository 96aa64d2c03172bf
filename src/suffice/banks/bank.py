"""What every bank does, and the bank that simply lines up others."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from suffice.core.errors import ModelError
from suffice.core.statistics import Each, Sums
from suffice.core.types import Floats, Ints
from suffice.data.rows import Rows


@dataclass(frozen=True)
class Context:
    """What a bank is to be fitted to, and how. A bank that only scores has no rows."""

    rows: Rows | None = None
    #: Whether an M-step must reach its maximum, rather than only improve.
    textbook: bool = False
    #: Whether components keep their places, because a start or labels gave them meaning.
    keep_order: bool = False
    #: A member with no more weight than this keeps its parameters.
    negligible: float = 1e-200
    #: Whether later rows may lie beyond these.
    open_ended: bool = False

    def column(self, index: int | tuple[int, ...]) -> "Context":
        return self if self.rows is None else replace(self, rows=self.rows.column(index))


@dataclass(frozen=True)
class Draw:
    """The chance in one start: which style of partition it uses, and its random numbers."""

    style: int
    rng: np.random.Generator
    #: How many imagined rows pull each starting covariance toward a diagonal.
    restraint: float = 0.0
    #: Whether the rows were picked for being close together, so that the start must stay tight.
    tight: bool = False


@dataclass
class Expected(Sums):
    """An E-step: the log-likelihood, each member's total weight, and the members' statistic."""

    loglik: float
    counts: Floats
    stats: Any


class Bank:
    """k distributions. A bank is never changed: each step returns a new one."""

    size: int
    #: About how many numbers per row the work on a block holds.
    width: int
    #: Whether `updated` is certain to improve. If not, the driver checks, and damps it.
    exact = True
    #: Whether some member's range depends on its parameters.
    bounded = False
    #: Whether the likelihood has many peaks, so that many starts are needed.
    rugged = False
    fewest_starts = 4
    #: Doubts about the data themselves.
    cautions: Sequence[str] = ()
    #: Whether the data are flat in some direction, so that the likelihood rests on a floor.
    singular = False
    #: How many imagined rows a start's covariances need, to keep from fitting noise at once.
    restraint = 0
    #: Of a model's parameters, where EM is to climb likelihood × prior.
    log_prior: Callable[[Any], float] | None = None

    def _with(self, **fields: Any) -> Self:
        bank = object.__new__(type(self))
        vars(bank).update(vars(self), **fields)
        return bank

    def holding(self, models: Sequence[Any]) -> Self:
        """The bank at these filled models."""
        raise NotImplementedError

    def started(self, rows: Rows, weights: Floats, draw: Draw) -> Self:
        """The bank with each member roughly fitted to the rows under its line of `weights`."""
        raise NotImplementedError

    def models(self) -> list[Any]:
        raise NotImplementedError

    def log_likelihoods(self, block: Rows) -> Floats:
        """A new array of members × rows; 0 where a row is missing."""
        raise NotImplementedError

    def expect(self, block: Rows, weights: Floats) -> Any:
        """The mergeable statistic that `updated` needs, under each member's line of weights."""
        raise NotImplementedError

    def updated(self, stats: Any, damping: float) -> Self:
        """The M-step. `damping` shortens the parts of it that are not certain to improve."""
        raise NotImplementedError

    def vector(self) -> Floats:
        """The free parameters as unit-free numbers that can be extrapolated."""
        raise NotImplementedError

    def at(self, vector: Floats) -> Self:
        raise NotImplementedError

    def flaws(self) -> list[str | None]:
        """For each member, how it has degenerated, if it has."""
        return [None] * self.size

    def log_widths(self) -> Floats:
        """Members × directions: the log of each member's spread, where it can shrink to nothing."""
        return np.zeros((self.size, 0))

    def features(self, rows: Rows) -> Floats:
        """Rows × any number of columns, in which nearness suggests the same member."""
        return rows.points.reshape(len(rows), -1)

    def relaxed(self) -> Self:
        """With no probability at 0, before moving from a sample to all the rows."""
        return self

    def nudged(self, rows: Rows) -> Iterable[Self]:
        """With one bound moved to another row. EM cannot: each row inside keeps some weight."""
        return ()

    def settled(self) -> Self:
        """With any parameter that was drifting to infinity put there; itself if there is none."""
        return self

    # Of a bank of one, the model being fitted.

    def evaluate(self, block: Rows) -> Expected:
        """The E-step."""
        return self.expect_mixed(block, np.zeros(1), block.weights)

    def step(self, expected: Expected, damping: float) -> Self:
        """The M-step from `evaluate`."""
        return self.updated(expected.stats, damping)

    def refuse_impossible(self, rows: Rows) -> None:
        """Raise an error that says where the rows have no probability, if that can be told."""

    def remarks(self, expected: Expected, rows: Rows) -> list[str]:
        """What the data leave unidentified, by the last E-step."""
        return []

    def sample(self, rows: Rows, size: int, rng: np.random.Generator) -> Rows:
        """The rows on which starts are tried."""
        return rows.sample(size, rng, self.bounded)

    def with_better_bounds(self, rows: Rows) -> Self:
        """After moving bounds while that gains; itself if it has none, or none does."""
        return self

    def doubt(self, n: float) -> float:
        """How much of the log-likelihood of `n` rows is owed to luck, when optima are compared."""
        return 0.0

    def merges(self, rows: Rows) -> Iterable[Self]:
        """With one member made the same as its nearest; none if members cannot swap places."""
        return []

    def has_clumps(self, rows: Rows) -> bool:
        """Whether each member's rows look like one clump."""
        return False

    def neighbours(self, rows: Rows, rng: np.random.Generator) -> Iterable[Self]:
        """Starts that rearrange a part of this solution, the most promising first."""
        return []

    def tightened(self, rows: Rows, rng: np.random.Generator) -> Iterable[Self]:
        """Starts that give one member only a handful of rows."""
        return []

    # Of a bank whose members are a mixture's components.

    def posterior(
        self, block: Rows, log_priors: Floats, weights: Floats, labels: Ints | None = None
    ) -> tuple[float, Floats, Floats]:
        """The log-likelihood, that of each row, and responsibilities times `weights`."""
        from suffice.kernels.posterior import posterior

        densities = self.log_likelihoods(block)
        if labels is not None:
            bar_other_members(densities, labels)
        return *posterior(densities, log_priors, weights), densities

    def expect_mixed(
        self, block: Rows, log_priors: Floats, weights: Floats, labels: Ints | None = None
    ) -> Expected:
        loglik, _, shares = self.posterior(block, log_priors, weights, labels)
        return Expected(loglik, shares.sum(axis=1), self.expect(block, shares))


def bar_other_members(densities: Floats, labels: Ints) -> None:
    """In members × rows of log densities, leave a row whose label is known only to that member."""
    densities[(labels >= 0) & (labels != np.arange(len(densities))[:, None])] = -np.inf


def make_bank(templates: Sequence[Any], context: Context, shared: str | None = None) -> Bank:
    """The fastest bank that can hold these models, which may have blanks."""
    first = templates[0]
    alike = all(template._bank_kind == first._bank_kind for template in templates)
    bank: Any = None
    if priors := [t._prior for t in templates if t._prior and t._prior.is_leaf]:
        bank = priors[0].bank(templates, context)
    elif alike:
        bank = first._bank(templates, context)
    if bank is None:
        bank = ListBank([template._bank([template], context) for template in templates])
    if shared is None:
        return bank
    if not hasattr(bank, "sharing"):
        raise ModelError(
            f"Only normal or multivariate t components of one structure can share their {shared}."
        )
    return bank.sharing()


class GroupBank(Bank):
    """A bank made of other banks, to which it hands each step."""

    def __init__(self, parts: Sequence[Bank]) -> None:
        self.parts = list(parts)
        self.exact = all(part.exact for part in parts)
        self.bounded = any(part.bounded for part in parts)
        self.rugged = any(part.rugged for part in parts)
        self.singular = any(part.singular for part in parts)

    def updated(self, stats: Any, damping: float) -> Self:
        pairs = zip(self.parts, stats, strict=True)
        return self._with(parts=[part.updated(own, damping) for part, own in pairs])

    def vector(self) -> Floats:
        return np.concatenate([part.vector() for part in self.parts])

    def at(self, vector: Floats) -> Self:
        parts = []
        for part in self.parts:
            length = len(part.vector())
            parts.append(part.at(vector[:length]))
            vector = vector[length:]
        return self._with(parts=parts)

    def relaxed(self) -> Self:
        return self._with(parts=[part.relaxed() for part in self.parts])

    def nudged(self, rows: Rows) -> Iterable[Self]:
        for j, part in enumerate(self.parts):
            for moved in part.nudged(self._rows_of(j, rows)):
                yield self._with(parts=[*self.parts[:j], moved, *self.parts[j + 1 :]])

    def _rows_of(self, part: int, rows: Rows) -> Rows:
        return rows

    def settled(self) -> Self:
        parts = [part.settled() for part in self.parts]
        return self if parts == self.parts else self._with(parts=parts)


class ListBank(GroupBank):
    """Members of any families, each in a bank of its own."""

    def __init__(self, parts: Sequence[Bank]) -> None:
        super().__init__(parts)
        self.size, self.width = len(parts), len(parts) + max(part.width for part in parts)
        self.cautions = parts[0].cautions

    def holding(self, models: Sequence[Any]) -> Self:
        return self._with(parts=[p.holding([m]) for p, m in zip(self.parts, models, strict=True)])

    def started(self, rows: Rows, weights: Floats, draw: Draw) -> Self:
        parts = [part.started(rows, weights[j : j + 1], draw) for j, part in enumerate(self.parts)]
        return self._with(parts=parts)

    def models(self) -> list[Any]:
        return [part.models()[0] for part in self.parts]

    def log_likelihoods(self, block: Rows) -> Floats:
        return np.concatenate([part.log_likelihoods(block) for part in self.parts])

    def expect(self, block: Rows, weights: Floats) -> Any:
        return Each(part.expect(block, weights[j : j + 1]) for j, part in enumerate(self.parts))

    def flaws(self) -> list[str | None]:
        return [part.flaws()[0] for part in self.parts]

    def log_widths(self) -> Floats:
        widths = [part.log_widths() for part in self.parts]
        alike = len({width.shape for width in widths}) == 1
        return np.concatenate(widths) if alike else super().log_widths()

    def features(self, rows: Rows) -> Floats:
        return self.parts[0].features(rows)
