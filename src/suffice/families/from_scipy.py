"""SciPy's distributions as models."""

import math
import warnings
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from suffice.core.domains import REAL, Domain
from suffice.core.errors import ModelError
from suffice.core.model import setting
from suffice.core.types import Floats
from suffice.data.rows import Rows
from suffice.data.support import INTEGERS, REAL_LINE, Support, support_between
from suffice.families.guessing import Guesser
from suffice.families.own import Continuous, Discrete, OwnFamily
from suffice.families.scipy_catalog import domains_of, scipy_family
from suffice.families.uniform import AT_AN_EXTREME
from suffice.families.univariate import Threshold


def from_scipy(dist: Any, **held: float) -> Any:
    """A model from a distribution in `scipy.stats`, with SciPy's names for its parameters.

    A frozen distribution gives a filled model. Otherwise the shapes, `loc` and `scale` are blanks,
    except those in `held`; a discrete family's `loc` is 0 unless given.

    Examples
    --------
    >>> import suffice as sf
    >>> from scipy import stats
    >>> sf.from_scipy(stats.nakagami, loc=0).blanks
    ('nu', 'scale')
    """
    frozen = hasattr(dist, "kwds")
    family = scipy_family(dist.dist if frozen else dist)
    if family.name == "vonmises":
        raise ModelError("SciPy's vonmises repeats along the line; use sf.VonMises for angles.")
    names = list(domains_of(family))
    kind: Any = SciPyContinuous if "scale" in names else SciPyDiscrete
    values: dict[str, Any] = {} if kind is SciPyContinuous else {"loc": 0}
    if frozen:
        values = {"loc": 0, "scale": 1} | dict(zip(names, dist.args, strict=False)) | dist.kwds
    if unknown := held.keys() - set(names):
        raise ModelError(f"{family.name} has no parameter {min(unknown)}; it has {names}.")
    return kind(family, [(values | held).get(name) for name in names])


class _Wrapped(OwnFamily):
    """`distribution` is the name in `scipy.stats`, or the object if it has none there."""

    _whole = False
    distribution: Any = setting()
    values: Any = setting()

    def _check(self) -> None:
        from scipy import stats

        family = scipy_family(self.distribution)
        if hasattr(family, "pmf") != self._whole:
            raise ModelError(f"{family.name} is not a {type(self).__name__}; use sf.from_scipy.")
        named = vars(stats).get(family.name) is family
        vars(self).update(distribution=family.name if named else family, _scipy=family)
        values = [None] * len(self._domains) if self.values is None else self.values
        if len(values) != len(self._domains):
            raise ModelError(f"{self.name} takes a value for each of {list(self._domains)}.")
        vars(self)["values"] = tuple(
            None if value is None else REAL.accept(f"{self.name}'s {name}", value)
            for name, value in zip(self._domains, values, strict=True)
        )
        if self._whole and (self.values[-1] is None or self.values[-1] % 1):
            raise ModelError(f"{self.name}'s loc must be given as a whole number.")
        # SciPy allows the ends of some domains, so on those it has the last word.
        for name, value in self.params.items():
            domain = self._domains[name]
            if value is not None and not any(domain._holds(value + e) for e in (0, -1e-9, 1e-9)):
                raise domain.refusal(f"{self.name}'s {name}", value)
        if not self.blanks and math.isnan(self._bounds[0]):
            raise ModelError(f"SciPy does not allow the parameters of {self!r}.")

    def __getattr__(self, name: str) -> Any:
        if "_scipy" in vars(self) and name in self._domains:
            return self.params[name]
        raise AttributeError(f"{type(self).__name__} has no attribute {name!r}.")

    @property
    def name(self) -> str:
        return self._scipy.name

    def __repr__(self) -> str:
        given = (f", {k}={v:.10g}" for k, v in self.params.items() if v is not None)
        return f"from_scipy({self.name}{''.join(given)})"

    @property
    def _domains(self) -> dict[str, Domain]:
        return domains_of(self._scipy) if "_scipy" in vars(self) else {}

    @property
    def params(self) -> dict[str, Any]:
        return dict(zip(self._domains, self.values, strict=True))

    def _with(self, **values: Any) -> Self:
        return super()._with(values=tuple((self.params | values).values()))

    def _blanked(self) -> Self:
        blanked = super()._blanked()
        return blanked._with(loc=self.loc) if self._whole else blanked

    def _call(self, method: str, *arguments: Any, **options: Any) -> Any:
        with warnings.catch_warnings(action="ignore"):
            return getattr(self._scipy, method)(*arguments, *self.values, **options)

    @property
    def _bounds(self) -> tuple[float, float]:
        return self._cached("bounds", self._find_bounds)

    def _find_bounds(self) -> tuple[float, float]:
        """NaN if SciPy does not allow the parameters."""
        low, high = self._scipy.support(*self.values)
        return float(low), float(high)

    @property
    def _standard_ends(self) -> tuple[float, float]:
        """The ends at a loc of 0 and a scale of 1. One that the shapes move is infinite."""
        return self._scipy.a, self._scipy.b

    @property
    def _support(self) -> Support:
        loc, scale = self.loc, self.params.get("scale", 1.0)
        if loc is None:
            return REAL_LINE
        low, high = self._standard_ends
        if scale is None:
            low, high, scale = -math.inf if low < 0 else 0, math.inf if high > 0 else 0, 1.0
        if math.isinf(low) and math.isinf(high):
            return INTEGERS if self._whole else REAL_LINE
        return support_between(loc + scale * low, loc + scale * high, self._whole)

    def _log_density(self, x: Floats) -> Floats:
        return np.fmax(self._logpdf(x), -np.inf)

    @property
    def _hints(self) -> dict[str, float]:
        if self._whole:
            return self.params
        standard = self.params | {"loc": 0.0, "scale": 1.0}
        return {name: self.loc + self.scale * value for name, value in standard.items()}

    def _has_formula(self, *methods: str) -> bool:
        """SciPy's own general routes integrate for each value, which is far slower than ours."""
        owners = [k for k in type(self._scipy).__mro__ if not k.__name__.startswith("rv_")]
        return any(method in vars(owner) for owner in owners for method in methods)

    def _cdf(self, x: Floats) -> Floats:
        return self._call("cdf", x) if self._has_formula("_cdf") else super()._cdf(x)

    def _sf(self, x: Floats) -> Floats:
        return self._call("sf", x) if self._has_formula("_sf") else super()._sf(x)

    def _quantile(self, p: Floats) -> Floats:
        return self._call("ppf", p) if self._has_formula("_ppf") else super()._quantile(p)

    def _sample(self, rng: np.random.Generator, n: int) -> Any:
        if self._has_formula("_rvs") and not self._whole:
            return self._call("rvs", size=n, random_state=rng)
        return super()._sample(rng, n)

    def _moments(self) -> tuple[float, ...]:
        if self._has_formula("_stats", "_munp"):
            return tuple(self._call("stats", moments="mvs"))
        return super()._moments()

    def _to_scipy(self, stats: Any) -> Any:
        return self._scipy(*self.values)

    def _check_total(self) -> None:
        """SciPy's densities have their constants."""


class SciPyContinuous(_Wrapped, Continuous):
    """What `from_scipy` makes of a continuous distribution."""

    _has_units = True

    # A search makes thousands of calls, and SciPy's public methods spend most of each on checks.
    # These two use the methods that every subclass of `rv_continuous` defines instead.

    def _find_bounds(self) -> tuple[float, float]:
        *shapes, loc, scale = map(np.float64, self.values)
        if not (scale > 0 and np.all(self._scipy._argcheck(*shapes))):
            return math.nan, math.nan
        low, high = self._scipy._get_support(*shapes)
        return float(loc + scale * low), float(loc + scale * high)

    def _logpdf(self, x: Floats) -> Floats:
        *shapes, loc, scale = self.values
        z, shapes, result = (x - loc) / scale, np.array(shapes)[:, None], np.full(len(x), -np.inf)
        inside = self._scipy._support_mask(z, *shapes) & np.isfinite(z)
        if inside.any() and not math.isnan(self._bounds[0]):
            result[inside] = self._scipy._logpdf(z[inside], *shapes) - math.log(scale)
        return result

    def _candidates(self, name: str, guesser: Guesser) -> list[float]:
        if name == "loc":
            return guesser.locations()
        if name != "scale":
            return guesser.shapes(self._domains[name])
        distances = [guesser.low, guesser.centre, guesser.high] if self.loc is not None else []
        shares = (0.95, 1.0, 1.05)
        return guesser.scales() + [
            abs(x - self.loc) * k for x, k in zip(distances, shares, strict=False)
        ]

    def _bounding(self, rows: Rows) -> list[Threshold]:
        (low, high), loc, scale = self._standard_ends, self.loc, self.scale
        sides = (low, rows.least_upper, -1), (high, rows.greatest_lower, 1)
        for end, extreme, side in (own for own in sides if math.isfinite(own[0])):
            if loc is None and (scale is not None or end * side <= 0):
                return [Threshold("loc", extreme - end * (scale or 0.0), side, True)]
            if loc is not None and scale is None and end:
                direction = side if end > 0 else -side
                return [Threshold("scale", (extreme - loc) / end, direction, True, loc)]
        return []

    def _irregular(self, blanks: Sequence[str]) -> dict[str, str]:
        names = set()
        for end, side in zip(self._bounds, (-1, 1), strict=True) if not self.blanks else ():
            with np.errstate(all="ignore"):
                if math.isfinite(end) and self._is_steep(end, side):
                    names |= {"loc"} if end == self.loc else {"loc", "scale"}
        return {name: AT_AN_EXTREME for name in blanks if name in names}


class SciPyDiscrete(_Wrapped, Discrete):
    """What `from_scipy` makes of a discrete distribution."""

    _whole = True
    support = INTEGERS

    def _logpdf(self, x: Floats) -> Floats:
        return self._scipy.logpmf(x, *self.values)
