"""The one EM driver: plain steps, or steps accelerated by SQUAREM. The objective never falls."""

import math
from dataclasses import dataclass
from typing import Any

from suffice.banks.bank import Bank, Expected
from suffice.core.caching import cached_property
from suffice.core.progress import Progress
from suffice.data.rows import Rows

#: Log-likelihoods that differ by less than this, relatively, cannot be told apart.
_NOISE = 4e-15


@dataclass
class Point:
    """A bank, and the E-step at it."""

    bank: Bank
    expected: Expected
    #: What a search has made of it: `Bank.doubt`, the loss in the cheapest of `Bank.merges`, and
    #: `Bank.has_clumps`.
    doubt: float | None = None
    merge_cost: float | None = None
    has_clumps: bool | None = None

    @property
    def loglik(self) -> float:
        return self.expected.loglik

    @cached_property
    def flaw(self) -> str | None:
        return self.bank.flaws()[0]


class Run:
    """EM from one start. It can be advanced a little, compared with others, and carried on."""

    def __init__(self, bank: Bank, rows: Rows, accelerate: bool, progress: Progress) -> None:
        self.checkpoint: Any = None
        self.rows, self.n, self.accelerate, self.progress = rows, rows.n, accelerate, progress
        self.origin, self.point = bank, self._evaluate(bank)
        self.history = [self.point.loglik]
        #: Estimates of the log-likelihood still to gain, after each of the last two cycles.
        self._left = [math.inf, math.inf]
        #: An estimate of how far the unit-free parameters still have to move.
        self._distance = math.inf
        #: The longest extrapolation allowed, and the longest lately asked for, in steps.
        self._reach, self._slowness = 4.0, 1.0
        self._refused_flaw: str | None = None

    @property
    def bank(self) -> Bank:
        return self.point.bank

    @property
    def loglik(self) -> float:
        return self.point.loglik

    @property
    def flaw(self) -> str | None:
        return self.point.flaw or self._refused_flaw

    def converged(self, tol: float, distance: float = math.inf) -> bool:
        return max(self._left) < tol * self.n and self._distance <= distance

    def advance(self, steps: int, tol: float, distance: float = math.inf) -> None:
        """Go on until the history has `steps` steps, or little is left to gain and to move."""
        while len(self.history) <= steps and not self.converged(tol, distance):
            before = self.point
            self._record(self._step(before))
            gain = self.loglik - before.loglik
            if self.accelerate and len(self.history) <= steps and self.point is not before:
                self._extrapolate(before)
                left = max(gain * self._slowness, self.loglik - before.loglik)
            else:
                # Gains that shrink by a steady ratio add up to a geometric series.
                earlier = before.loglik - self.history[-3] if len(self.history) > 2 else 0.0
                settled = gain <= self._noise
                left = (
                    0.0 if settled else gain / (1 - gain / earlier) if gain < earlier else math.inf
                )
                if distance < math.inf:
                    self._distance = float(
                        abs(self.bank.vector() - before.bank.vector()).max(initial=0)
                    )
            self._left = [self._left[1], left]

    @property
    def _noise(self) -> float:
        return _NOISE * (abs(self.loglik) + self.n)

    def _record(self, point: Point) -> None:
        self.point = point
        self.history.append(point.loglik)
        if self.checkpoint:
            self.checkpoint.note(point.bank)
        step = len(self.history) - 1
        self.progress.show(f"{self.progress.stage}, step {step}, loglik {point.loglik:.3f}")

    def _evaluate(self, bank: Bank) -> Point:
        expected = self.rows.reduce(bank.evaluate, bank.width)
        if bank.log_prior and math.isfinite(expected.loglik):
            expected.loglik += bank.log_prior(bank.models()[0])
        return Point(bank, expected)

    def _step(self, point: Point) -> Point:
        """One M-step and E-step, damped until it does not lose; `point` if that cannot be had."""
        for halvings in range(1 if point.bank.exact else 8):
            after = self._evaluate(point.bank.step(point.expected, 3.0**-halvings))
            if point.loglik - self._noise <= after.loglik < math.inf:
                return after
        # Where a member has degenerated, it is the refused step that shows it.
        self._refused_flaw = after.flaw
        return point

    def _extrapolate(self, before: Point) -> None:
        """Leap along the last step and the next, as far as their rate of shrinking suggests."""
        following = self.bank.step(self.point.expected, 1.0)
        origin, middle = before.bank.vector(), self.bank.vector()
        first = middle - origin
        bend = following.vector() - middle - first
        size, curvature = float(first @ first), float(bend @ bend)
        wanted = math.sqrt(size / curvature) if curvature > 0 else 1.0
        self._slowness = max(min(wanted, 1e6), 0.7 * self._slowness, 1.0)
        self._distance = math.sqrt(size) * min(self._slowness, 1e3)
        length = min(wanted, self._reach)
        if not length > 1.2:
            return
        try:
            leap = self._evaluate(following.at(origin + length * (2 * first + length * bend)))
            if math.isfinite(leap.loglik):
                leap = self._evaluate(leap.bank.step(leap.expected, 1.0))
        except (ArithmeticError, ValueError):
            leap = before
        # A leap must not be what makes a member collapse.
        if (
            leap is not before
            and self.loglik - self._noise <= leap.loglik < math.inf
            and not leap.flaw
        ):
            self._reach *= 4 if length == self._reach else 1
            self._record(leap)
        else:
            self._reach = max(length / 2, 2.0)
