"""Bases for a user's own family, which need only a log density. The rest is done numerically."""

import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any, ClassVar, Self

import numpy as np

from suffice.core import domains
from suffice.core.differences import numerical_score
from suffice.core.errors import ModelError, SufficeError
from suffice.core.newton import maximize
from suffice.core.outline import Outline
from suffice.core.quadrature import Integral, Masses, Series
from suffice.core.statistics import Sample, Score, Tally
from suffice.core.types import Floats
from suffice.data import support as supports
from suffice.data.rows import Rows
from suffice.families import continuous, discrete
from suffice.families.gauge import Gauge, outer_product_score
from suffice.families.guessing import Guesser
from suffice.families.uniform import AT_AN_EXTREME
from suffice.families.univariate import Threshold, Univariate

#: The supports that a user means by a parameter's domain.
_SUPPORTS = {
    domains.REAL: supports.REAL_LINE,
    domains.POSITIVE: supports.POSITIVE_REALS,
    domains.NON_NEGATIVE: supports.NON_NEGATIVE_REALS,
    domains.PROBABILITY: supports.UNIT_INTERVAL,
}


class Numerical(Univariate):
    """The general routes from `_logpdf`. A subclass may replace any of them with a formula."""

    _whole: ClassVar[bool]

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
                f"{self.name} needs a method _logpdf(self, x) that gives the log density of an array."
            )

    def fill(self, **values: Any) -> Self:
        model = super().fill(**values)
        # Differences are taken by these alone: a held parameter may sit where it cannot move.
        vars(model)["_free"] = self.blanks or self._movable
        return model

    @property
    def _movable(self) -> Sequence[str]:
        smooth = (name for name, domain in self._domains.items() if domain is not domains.WHOLE)
        return vars(self).get("_free") or tuple(smooth)

    def _log_density(self, x: Floats) -> Floats:
        low, high = self._bounds
        inside = self._support.contains(x) & (x >= low) & (x <= high)
        # NumPy's scalars overflow to inf where Python's floats would raise.
        model = self._cached("scalars", self._with_scalars)
        result = np.full(len(x), -np.inf)
        result[inside] = model._logpdf(x[inside])
        return np.fmax(result, -np.inf, out=result)

    def _with_scalars(self) -> Self:
        params = self.params
        return self._with(**{k: np.float64(v) for k, v in params.items() if type(v) is float})

    # Tails, quantiles and moments.

    @property
    def _outline(self) -> Outline:
        return self._cached("outline", self._survey)

    def _survey(self) -> Outline:
        return Outline(self._log_density, self._bounds, self._hints.values(), self._whole)

    @property
    def _hints(self) -> dict[str, float]:
        """For each parameter, the value at which it may make the density peak or break."""
        return self.params

    @property
    def _masses(self) -> Masses:
        return self._cached("masses", self._tabulate)

    def _tabulate(self) -> Masses:
        masses = (Series if self._whole else Integral)(self._log_density, self._outline.edges())
        if not abs(masses.total - 1) < 0.01:
            raise ModelError(
                f"The total probability under {self!r} is {masses.total:.4g}, not 1. Check its "
                "support, and that _logpdf includes the normalising constant."
            )
        return masses

    def _cdf(self, x: Floats) -> Floats:
        return self._masses.cdf(x)

    def _sf(self, x: Floats) -> Floats:
        return self._masses.sf(x)

    def _quantile(self, p: Floats) -> Floats:
        return self._masses.quantile(p)

    def _moments(self) -> tuple[float, ...]:
        # The method of moments probes parameters so extreme that doubles cannot hold their mass.
        with suppress(ModelError):
            return self._masses.moments()
        return (math.nan,) * 3

    def _moment(self, index: int) -> float:
        if math.isnan(moment := super()._moment(index)):
            self._check_total()
        return moment

    def _rough_moments(self) -> tuple[float, ...]:
        return float(self._outline.quantiles(np.array(0.5))), self._outline.spread**2

    # Fitting.

    @property
    def _gauge(self) -> Gauge:
        with np.errstate(all="ignore"):
            return self._cached("gauge", lambda: Gauge.of(self, self._outline, self._movable))

    def _slope(self, name: str) -> float:
        real = self._domains[name] is domains.LOCATION
        return self._gauge.units[name] if real else super()._slope(name)

    def _moved(self, names: Sequence[str], steps: Iterable[float]) -> Self:
        steps = list(steps)
        moved = super()._moved(names, steps)
        # A score is in the units of its model, so the last small step must not change them.
        if max(map(abs, steps), default=0) < 0.05:
            moved._cached("gauge", lambda: self._gauge)
        return moved

    def _score(self, stats: Any) -> Score:
        return self._scored(lambda m: m._log_density(stats.values), stats.weights, self._movable)

    def _block_score(self, block: Rows, weights: Floats, names: Sequence[str]) -> Score:
        return self._scored(lambda model: model._log_likelihoods(block), weights, names)

    def _scored(
        self, logs: Callable[[Self], Floats], weights: Floats, names: Sequence[str]
    ) -> Score:
        names = [name for name in names if not self._on_boundary([name])]
        if self._gauge.kinked:
            return outer_product_score(logs, weights, self, names)
        return self._differentiate(lambda m: (logs(m) * weights).sum(), names, weights.sum())

    def _differentiate(
        self, loglik: Callable[[Self], Any], names: Sequence[str], n: float
    ) -> Score:
        gauge = self._gauge
        return numerical_score(loglik, self, names, float(n), gauge.information, gauge.noise)

    def _candidates(self, name: str, guesser: Guesser) -> list[float]:
        """Values of a parameter to try in the search for a start."""
        return guesser.any_role(self._domains[name])

    def _starts(self, stats: Any, count: int = 3) -> Iterable[Self]:
        if (estimate := self._estimate(stats)) is not None:
            yield estimate
            return
        for start in Guesser(self, stats).starts(count):
            if count > 1:
                start._check_total()
            yield start

    def _check_total(self) -> None:
        """Refuse a density that lacks its constant, since its fit would be silently wrong."""
        with np.errstate(all="ignore"):
            self._cached("masses", self._tabulate)

    def _start_from(self, rows: Rows) -> Self:
        return next(iter(self._starts(self._starting_statistic(rows), 1)))

    def _edges(self) -> dict[str, int]:
        """The parameters that are an end of the range: −1 for the lower end, 1 for the upper."""
        made_up = {
            name: 0.7 + 0.4 * index if self._domains[name]._holds(0.7 + 0.4 * index) else None
            for index, name in enumerate(self.blanks)
        }
        rest = {n: self._domains[n].from_coordinate(0.7) for n, v in made_up.items() if v is None}
        model, found = self._with(**made_up | rest), {}
        for name, value in model.params.items() if not self._whole else ():
            x = value + (abs(value) or 1.0) * np.array([-1e-9, 1e-9])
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


def _as_support(given: Any, whole: bool, family: str) -> supports.Support:
    if isinstance(given, tuple) and len(given) == 2 and given[0] < given[1]:
        return supports.support_between(*given, whole)
    support = _SUPPORTS.get(given) if isinstance(given, domains.Domain) else given
    if not isinstance(support, supports.Support) or support.whole != whole:
        names = "COUNTS, sf.INTEGERS" if whole else "REAL_LINE, sf.POSITIVE_REALS, sf.UNIT_INTERVAL"
        raise ModelError(f"{family}'s support must be sf.{names} or a pair (low, high).")
    return support


class Continuous(Numerical, continuous.Continuous):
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


class Discrete(Numerical, discrete.Discrete):
    """The base of your own family of whole numbers, whose `_logpdf` is the log mass."""

    _whole = True

    def _summarize(self, x: Floats, weights: Floats) -> Sample:
        if not len(x) or x.min() >= 0:
            return Tally.of(x, weights)
        tally = Tally.of(x - x.min(), weights)
        return Sample(tally.values + x.min(), tally.weights)

    def _sample(self, rng: np.random.Generator, n: int) -> Any:
        return super()._sample(rng, n).astype(np.int64)

    def _features(self, rows: Rows) -> Floats:
        points = rows.points.reshape(len(rows), -1)
        return points if self._support.low < 0 else super()._features(rows)
