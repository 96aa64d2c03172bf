import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np

from suffice.core.domains import MATRIX, POSITIVE, POSITIVE_VECTOR, VECTOR, Domain
from suffice.core.errors import ModelError
from suffice.core.model import parameter, setting
from suffice.core.types import Floats
from suffice.data.drawing import choose
from suffice.data.rows import Rows
from suffice.families.bandwidths import RULES, choose_bandwidth
from suffice.families.free_form import FreeForm
from suffice.families.reflection import Reflected, folded

_ALIASES = {"sj": RULES[0], "sheather_jones": RULES[0], "cross-validation": "cv"}
#: Panels for the cdf, in pairs of bandwidths from each point, out to where its kernel underflows.
_PANELS = np.array([-20, -8, -4, -2, -1, 0, 1, 2, 3, 5, 9, 21])


class KernelDensity(FreeForm):
    """A normal bump on every row, in one or several dimensions.

    Parameters
    ----------
    bandwidth : {"sheather-jones", "silverman", "cv"}, number, or a number per column
        The kernel's standard deviation, or the rule that chooses it. A fit stores the number.
    bounds : (low, high), or a pair per column, optional
        None is an open end. Mass that would fall outside is reflected back in.
    points, weights : array-like, optional
        The rows and their weights, which a fit fills in. No weights means equal ones.
    columns : list of str, optional
    dimension : int, optional
        The number of variables; by default, as many as the data have.

    Examples
    --------
    >>> import suffice as sf
    >>> model = sf.fit(sf.KernelDensity(1.0), [0.0, 2.0]).model
    >>> round(model.mean, 6), round(model.var, 6)
    (1.0, 2.0)
    """

    bandwidth: Any = setting(RULES[0])
    bounds: Any = setting()
    points: Floats = parameter(VECTOR)
    weights: Any = setting()
    columns: Any = setting()
    dimension: Any = setting()

    def _accept(self, values: Mapping[str, Any]) -> dict[str, Any]:
        if (points := values.get("points")) is None:
            return {}
        domain = MATRIX if np.asarray(points, object).ndim == 2 else VECTOR
        return {"points": domain.accept("KernelDensity's points", points)}

    def _check(self) -> None:
        width, bounds = _checked_bandwidth(self.bandwidth), _checked_bounds(self.bounds)
        points, weights = self.points, self.weights
        self._settle_dimension(
            len(width) if np.ndim(width) else None,
            len(bounds) if np.ndim(bounds) == 2 else None,
            None if points is None else points[0].size,
        )
        if points is not None:
            if isinstance(width, str):
                raise ModelError("With points, the bandwidth must be a number; sf.fit chooses one.")
            points = points.reshape(-1) if self._dimension == 1 else points
            if weights is not None:
                weights = POSITIVE_VECTOR.accept("KernelDensity's weights", weights)
        if weights is not None and (points is None or len(weights) != len(points)):
            raise ModelError("Give a weight for each point, or give the weights to sf.fit.")
        width = float(width[0]) if np.shape(width) == (1,) else width
        vars(self).update(bandwidth=width, bounds=bounds, points=points, weights=weights)
        if points is not None and bounds is not None:
            self._check_rows(Rows(points))

    @property
    def params(self) -> dict[str, Any]:
        chosen = not isinstance(self.bandwidth, str)
        return ({"bandwidth": self.bandwidth} if chosen else {}) | super().params

    @property
    def _domains(self) -> dict[str, Domain]:
        return {
            "bandwidth": POSITIVE_VECTOR if np.ndim(self.bandwidth) else POSITIVE
        } | self._declared

    def _blanked(self) -> Self:
        return self._with(points=None, weights=None)

    @property
    def _limits(self) -> Floats:
        return np.broadcast_to(self.bounds or (-np.inf, np.inf), (self._dimension, 2))

    @property
    def _widths(self) -> Floats:
        return np.full(self._dimension, self.bandwidth)

    @property
    def _matrix(self) -> Floats:
        return self.points.reshape(len(self.points), -1)

    def _range(self, index: int) -> tuple[float, float]:
        return tuple(self._limits[index].tolist())

    def _fitted(self, rows: Rows) -> Self:
        width, ruled = self.bandwidth, isinstance(self.bandwidth, str)
        remedy, profiles = "Give the bandwidth as a number.", []
        if ruled or rows.gaps:
            profiles = self._profiles(rows, [ruled] * self._dimension, remedy)
        complete = self._complete(rows, profiles)
        if ruled:
            width = choose_bandwidth(width, rows, profiles, self._limits)
            width = _checked_bandwidth(width if len(width) > 1 else width[0])
        # The rows are already checked, and a second pass would take as long as the fit.
        points = _own(complete.values if self._dimension > 1 else complete.values[:, 0])
        weights = None if complete.given_weights is None else _own(complete.given_weights)
        model = self._with(bandwidth=width, points=points, weights=weights)
        model._cached("box", lambda: np.array([own.extent for own in self._variables(rows)]))
        return model

    def _log_joint(self, points: Floats) -> Floats:
        return self._cached("density", self._density).logpdf(points)

    def _density(self) -> Reflected:
        box = self._cached("box", lambda: None)
        return Reflected(self._matrix, self.weights, self._widths, self._limits, box)

    def _width(self, rows: Rows) -> int:
        return 8 if self._dimension <= 2 else 256

    def _marginal(self, kept: list[int]) -> Self:
        return self._with(
            bandwidth=self._widths[kept],
            bounds=self.bounds and self._limits[kept].tolist(),
            points=_own(self._matrix[:, kept]),
        )

    def _breakpoints(self) -> Floats:
        step, origin = 2 * self.bandwidth, self.points[0]
        cells = np.unique(np.floor((self.points - origin) / step))
        edges = origin + step * np.unique(cells[:, None] + _PANELS)
        return np.unique(np.clip(edges, *self._bounds))

    def _moments(self) -> tuple[float, ...]:
        if np.isfinite(self._bounds).any():
            return super()._moments()
        mean = np.average(self.points - self.points[0], weights=self.weights) + self.points[0]
        var = np.average((self.points - mean) ** 2, weights=self.weights) + self.bandwidth**2
        z = (self.points - mean) / math.sqrt(var)
        return mean, var, np.average(z**3, weights=self.weights)

    def _sample(self, rng: np.random.Generator, n: int) -> Floats:
        equal = self.weights is None
        rows = rng.integers(len(self.points), size=n) if equal else choose(rng, self.weights, n)
        draws = self._matrix.take(rows, axis=0)
        draws += self._widths * rng.standard_normal(draws.shape)
        for axis in np.flatnonzero(np.isfinite(self._limits).any(axis=1)):
            draws[:, axis] = folded(draws[:, axis], *self._limits[axis])
        return draws if self._dimension > 1 else draws[:, 0]

    def _table(self) -> Iterator[Sequence[str]]:
        yield "setting", "value"
        for index, width in enumerate(self._widths):
            yield self._heading("bandwidth", index), f"{width:.7g}"
            if np.isfinite(limits := self._range(index)).any():
                yield self._heading("bounds", index), "{:g} to {:g}".format(*limits)


def _own(array: Floats) -> Floats:
    copy = np.array(array, order="C")
    copy.flags.writeable = False
    return copy


def _checked_bandwidth(bandwidth: Any) -> Any:
    if bandwidth is None or isinstance(bandwidth, str):
        name = (bandwidth or RULES[0]).lower()
        if (rule := _ALIASES.get(name, name)) not in RULES:
            raise ModelError(f"The bandwidth must be a number or one of {RULES}, not {name!r}.")
        return rule
    listed = isinstance(bandwidth, list | tuple) or np.ndim(bandwidth)
    return (POSITIVE_VECTOR if listed else POSITIVE).accept("The bandwidth", bandwidth)


def _checked_bounds(bounds: Any) -> Any:
    """A pair of floats, or a pair for each variable; None if there are none."""

    def pair(ends: Any) -> tuple[float, float]:
        low, high = (None, None) if ends is None else ends
        low = -math.inf if low is None else float(low)
        high = math.inf if high is None else float(high)
        if not low < high:
            raise ValueError
        return low, high

    if bounds is None:
        return None
    try:
        nested = any(isinstance(item, list | tuple | np.ndarray) for item in bounds)
        pairs = tuple(map(pair, bounds if nested else [bounds]))
    except (TypeError, ValueError):
        raise ModelError(
            "The bounds must be (low, high) with low below high and None for an open end, or a "
            f"list with such a pair for each column; not {bounds!r:.80}."
        ) from None
    return pairs if len(pairs) > 1 else pairs[0]
