"""Bases for a user's own family, which need only a log density. The rest is done numerically."""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, Self

import numpy as np

from suffice.core import domains
from suffice.core.errors import FitError, ModelError, SufficeError
from suffice.core.newton import maximize
from suffice.core.statistics import Sample, Tally
from suffice.core.types import Floats
from suffice.data import support as supports
from suffice.data.rows import Rows
from suffice.families import continuous, discrete
from suffice.families.guessing import Guesser
from suffice.families.numerical import Numerical
from suffice.families.uniform import AT_AN_EXTREME
from suffice.families.univariate import Threshold, Univariate

#: The supports that a user means by a parameter's domain.
_SUPPORTS = {
    domains.REAL: supports.REAL_LINE,
    domains.POSITIVE: supports.POSITIVE_REALS,
    domains.NON_NEGATIVE: supports.NON_NEGATIVE_REALS,
    domains.PROBABILITY: supports.UNIT_INTERVAL,
}


class OwnFamily(Numerical):
    """Reads the declaration, and finds starting values and the parameters that bound the values."""

    #: Nothing says whether a user's family has a scale, so `check_model` does not assume one.
    _has_units = False

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        # A real parameter may have the data's units, so its steps are measured like a location's.
        cls._declared = {
            name: domains.LOCATION if domain is domains.REAL else domain
            for name, domain in cls._declared.items()
        }
        cls.support = _as_support(cls.support, cls._whole, cls.__name__)

    def _check(self) -> None:
        if type(self)._logpdf is Univariate._logpdf:
            raise ModelError(
                f"{self.name} needs a method _logpdf(self, x): the log density of an array."
            )

    def _candidates(self, name: str, guesser: Guesser) -> list[float]:
        """Values of a parameter to try in the search for a start."""
        return guesser.any_role(self._domains[name])

    def _starts(self, stats: Any, count: int = 3) -> Iterable[Self]:
        if (estimate := self._estimate(stats)) is not None:
            yield estimate
            return
        for start in Guesser(self, stats).starts(count):
            try:
                self._cached("normalised", start._check_total)
            except ModelError as error:
                raise FitError(str(error)) from None
            yield start

    def _start_from(self, rows: Rows) -> Self:
        return next(iter(self._starts(self._starting_statistic(rows), 1)))

    def _edges(self) -> dict[str, int]:
        """The parameters that are an end of the range: −1 for the lower end, 1 for the upper."""
        found: dict[str, int] = {}
        names = () if self._whole else self._blanked().blanks
        # Made-up values, in both orders, since one end must lie below the other.
        for order in names, names[::-1]:
            values = {name: _inside(self._domains[name], index) for index, name in enumerate(order)}
            model = self._with(**values)
            for name, value in values.items():
                x = value + np.array([-1e-9, 1e-9])
                below, above = np.isfinite(model._log_density(x))
                if below != above and self._support.contains(x).all():
                    found[name] = -1 if above else 1
        return found

    def _bounding(self, rows: Rows) -> list[Threshold]:
        """The blanks that the extreme values may press against."""
        return [
            Threshold(name, rows.least_upper if side < 0 else rows.greatest_lower, side, True)
            for name, side in self._edges().items()
            if name in self.blanks
        ]

    def _thresholds(self, rows: Rows) -> list[Threshold]:
        """Only if Newton's method fails without them, since each multiplies the work."""
        with np.errstate(all="ignore"), suppress(SufficeError):
            if not (bounding := self._bounding(rows)):
                return []
            stats = self._starting_statistic(rows.pilot(2048))
            start = next(iter(self._starts(stats, 2)))
            if maximize(lambda m: m._score(stats), start, self.blanks, max_iter=40).converged:
                return []
        return bounding

    def _irregular(self, blanks: Sequence[str]) -> dict[str, str]:
        """Smith (1985): the usual theory needs a density that leaves its end with a slope of 0."""
        if self.blanks:
            return {}
        with np.errstate(all="ignore"):
            ends = {name: (self.params[name], side) for name, side in self._edges().items()}
            return {
                name: AT_AN_EXTREME
                for name in blanks
                if name in ends and self._is_steep(*ends[name])
            }

    def _is_steep(self, end: float, side: int) -> bool:
        near, far = self._log_density(end - side * self._outline.spread * np.array([1e-5, 1e-4]))
        return bool(far - near <= math.log(10))


def _inside(domain: domains.Domain, index: int) -> float:
    """A value in the domain that grows with `index`."""
    return domain.from_coordinate(0.3 + 0.1 * index)


def _as_support(given: Any, whole: bool, family: str) -> supports.Support:
    if isinstance(given, tuple) and len(given) == 2 and given[0] < given[1]:
        return supports.support_between(*given, whole)
    support = _SUPPORTS.get(given) if isinstance(given, domains.Domain) else given
    if not isinstance(support, supports.Support) or support.whole != whole:
        names = "COUNTS, sf.INTEGERS" if whole else "REAL_LINE, sf.POSITIVE_REALS, sf.UNIT_INTERVAL"
        raise ModelError(f"{family}'s support must be sf.{names} or a pair (low, high).")
    return support


class Continuous(OwnFamily, continuous.Continuous):
    """The base of your own family with a density. See docs/own-families.md.

    Examples
    --------
    >>> import numpy as np, suffice as sf
    >>> class HalfNormal(sf.Continuous):
    ...     scale = sf.Parameter(sf.POSITIVE)
    ...     support = sf.NON_NEGATIVE_REALS
    ...
    ...     def _logpdf(self, x):
    ...         return -((x / self.scale) ** 2) / 2 - np.log(self.scale * np.sqrt(np.pi / 2))
    >>> round(sf.fit(HalfNormal(), [1e-9, 7e-9]).model.scale * 1e9, 5)
    5.0
    """

    _whole = False


class Discrete(OwnFamily, discrete.Discrete):
    """The base of your own family of whole numbers, whose `_logpdf` is the log mass."""

    _whole = True

    def _summarize(self, x: Floats, weights: Floats) -> Sample:
        # The kind must not depend on the values, or the statistics of two batches would not add.
        if self._support.low >= 0:
            return Tally.of(x, weights)
        if not len(x):
            return Sample(x, weights)
        tally = Tally.of(x - x.min(), weights)
        return Sample(tally.values + x.min(), tally.weights)

    def _sample(self, rng: np.random.Generator, n: int) -> Any:
        return super()._sample(rng, n).astype(np.int64)

    def _features(self, rows: Rows) -> Floats:
        points = rows.points.reshape(len(rows), -1)
        return points if self._support.low < 0 else super()._features(rows)
