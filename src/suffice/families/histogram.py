import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np

from suffice.core.domains import PROBABILITY, SIMPLEX, VECTOR, Domain, normalized
from suffice.core.errors import DataError, ModelError
from suffice.core.model import parameter, setting
from suffice.core.search import locate
from suffice.core.types import Floats, Ints
from suffice.data.drawing import choose
from suffice.data.profile import Profile
from suffice.data.rows import Rows
from suffice.families.free_form import FreeForm
from suffice.families.laplace import Laplace

_MOST_CELLS = 2**24
#: The automatic rule's limits: equal bins per variable, and wider ones on each side of them.
_MOST_EQUAL, _MOST_WIDE = 1000, 12
#: Values this many interquartile ranges outside the quartiles go in the wider bins.
_FENCE = 4


class Histogram(FreeForm):
    """A density that is constant on each bin, in one or several dimensions.

    Parameters
    ----------
    bins : "auto", int, list of edges, or one of these per column
        "auto" takes the width from the quartiles, and gives outliers a few wider bins. A count
        divides the data's range equally. A fit stores the edges. The last bin includes its end.
    probs : array-like, optional
        The share of each bin, with an axis per variable.
    background : float, default 0
        A share given to a wide Laplace density, so that no value is impossible.
    columns : list of str, optional
    dimension : int, optional
        The number of variables; by default, as many as the data have.

    Examples
    --------
    >>> import suffice as sf
    >>> sf.fit(sf.Histogram([0, 1, 3]), [0.5, 1.5, 2.0, 2.5]).model.pdf([0.5, 2.0])
    array([0.25 , 0.375])
    """

    bins: Any = setting("auto")
    probs: Floats = parameter(SIMPLEX)
    background: float = setting(0.0)
    columns: Any = setting()
    dimension: Any = setting()

    def _accept(self, values: Mapping[str, Any]) -> dict[str, Any]:
        if (probs := values.get("probs")) is None:
            return {}
        cells = np.asarray(probs, object)
        return {"probs": SIMPLEX.accept("Histogram's probs", cells.ravel()).reshape(cells.shape)}

    def _check(self) -> None:
        bins, probs = self.bins, self.probs
        listed = isinstance(bins, list | tuple) or np.ndim(bins) > 0
        nested = listed and (
            any(isinstance(item, str | list | tuple | np.ndarray) for item in bins)
            or (len(bins) == self._dimension > 1)
        )
        # As in NumPy, whole numbers are counts for a table of that many columns, or else edges.
        if listed and self.dimension is None and all(isinstance(item, int) for item in bins):
            bins = tuple(bins)
        else:
            bins = tuple(map(_checked_bins, bins)) if nested else _checked_bins(bins)
        self._settle_dimension(len(bins) if nested else None, None if probs is None else probs.ndim)
        if self.dimension is not None and not nested:
            bins = _checked_bins(bins)
        vars(self).update(
            bins=bins[0] if nested and len(bins) == 1 else bins,
            background=PROBABILITY.accept("Histogram's background", self.background),
        )
        if probs is not None and probs.shape != tuple(np.size(own) - 1 for own in self._axes):
            raise ModelError("With probs, bins must be the edges: one more than there are shares.")

    @property
    def _axes(self) -> tuple[Any, ...]:
        """Each variable's edges, count or rule."""
        nested = isinstance(self.bins, tuple) and self._dimension > 1
        return self.bins if nested else (self.bins,) * self._dimension

    @property
    def edges(self) -> Any:
        """The ends of the bins; for several variables, those of each."""
        self._require_filled()
        return self._axes if self._dimension > 1 else self.bins

    @property
    def params(self) -> dict[str, Any]:
        return ({} if self.probs is None else {"edges": self.bins}) | super().params

    @property
    def _domains(self) -> dict[str, Domain]:
        return {"edges": VECTOR} | self._declared

    def _blanked(self) -> Self:
        return self._with(probs=None)

    def _range(self, index: int) -> tuple[float, float]:
        own = self._axes[index]
        return (own[0], own[-1]) if np.ndim(own) and not self.background else (-np.inf, np.inf)

    def _fitted(self, rows: Rows) -> Self:
        axes, profiles = list(self._axes), []
        open_ = [not np.ndim(own) for own in axes]
        if any(open_) or rows.gaps:
            profiles = self._profiles(rows, open_, "Give the edges of the bins.")
        for index in np.flatnonzero(open_):
            axes[index] = _chosen_edges(axes[index], profiles[index], len(axes))
        shape = tuple(len(edges) - 1 for edges in axes)
        if (size := math.prod(shape)) > _MOST_CELLS:
            raise ModelError(
                f"A histogram of {size:.3g} cells is too large. Use fewer bins or columns, "
                "KernelDensity, or a Histogram for each column with Independent."
            )
        rows = self._complete(rows, profiles)
        if self.background and not len(rows := rows[_cells(axes, rows.values)[1]]):
            raise DataError("No value lies in any bin. Give edges that cover the data.")
        cells = rows.map(lambda block: _cells(axes, block.values)[0], 8)
        probs = normalized(np.bincount(cells, rows.given_weights, size)).reshape(shape)
        probs.flags.writeable = False
        return self._with(bins=tuple(axes) if len(axes) > 1 else axes[0], probs=probs)

    @property
    def _backdrops(self) -> list[Laplace]:
        return [Laplace(e[0] + np.ptp(e) / 2, np.ptp(e) / 2) for e in self._axes]

    def _log_joint(self, points: Floats) -> Floats:
        cells, inside = _cells(self._axes, points)
        logs = np.where(inside, self._cached("heights", self._log_heights)[cells], -np.inf)
        if not self.background:
            return logs
        wide = sum(m._log_density(x) for m, x in zip(self._backdrops, points.T, strict=True))
        return np.logaddexp(logs + np.log1p(-self.background), wide + math.log(self.background))

    def _log_heights(self) -> Floats:
        log_widths = np.ix_(*[np.log(np.diff(edges)) for edges in self._axes])
        return (np.log(self.probs) - sum(log_widths)).ravel()

    def _marginal(self, kept: list[int]) -> Self:
        moved = np.moveaxis(self.probs, kept, range(len(kept)))
        probs = moved.sum(axis=tuple(range(len(kept), moved.ndim)))
        probs.flags.writeable = False
        return self._with(bins=tuple(self._axes[index] for index in kept), probs=probs)

    def _breakpoints(self) -> Floats:
        if not self.background:
            return self.bins
        wide = self._backdrops[0]
        return np.union1d(self.bins, wide.loc + wide.scale * np.arange(-700, 701, 4))

    def _sample(self, rng: np.random.Generator, n: int) -> Floats:
        cells = choose(rng, self.probs.ravel(), n)
        stray, columns = rng.random(n) < self.background, []
        places = np.unravel_index(cells, self.probs.shape)
        for edges, at, wide in zip(self._axes, places, self._backdrops, strict=True):
            columns.append(edges[at] + np.diff(edges)[at] * rng.random(n))
            columns[-1][stray] = wide._sample(rng, int(stray.sum()))
        return np.column_stack(columns) if len(columns) > 1 else columns[0]

    def _smoothed(self, filled: Self, n: float) -> Self:
        return filled._with(background=filled.background or 1 / (n + 1)) if self.blanks else filled

    def _table(self) -> Iterator[Sequence[str]]:
        yield "setting", "value"
        for index, edges in enumerate(self._axes):
            text = f"{len(edges) - 1}, from {edges[0]:.7g} to {edges[-1]:.7g}"
            yield self._heading("bins", index), text


def _cells(axes: Sequence[Floats], points: Floats) -> tuple[Ints, Any]:
    """The flat index of the cell nearest each point, and whether the point is in it."""
    cells, inside = np.zeros(len(points), np.intp), np.ones(len(points), bool)
    for edges, x in zip(axes, points.T, strict=True):
        cells = cells * (len(edges) - 1) + locate(edges[1:-1], x, "right")
        inside &= (x >= edges[0]) & (x <= edges[-1])
    return cells, inside


def _checked_bins(bins: Any) -> Any:
    if bins is None or (isinstance(bins, str) and bins == "auto"):
        return "auto"
    if isinstance(bins, int | np.integer) and 1 <= bins <= _MOST_CELLS:
        return int(bins)
    if isinstance(bins, list | tuple) or np.ndim(bins):
        edges = VECTOR.accept("The edges of the bins", bins)
        if len(edges) > 1 and (np.diff(edges) > 0).all():
            return edges
    raise ModelError(
        f'bins must be "auto", a count from 1 to {_MOST_CELLS:,}, or edges that increase; '
        f"not {bins!r:.80}."
    )


def _chosen_edges(bins: Any, profile: Profile, dimension: int) -> Floats:
    if isinstance(bins, int):
        return _checked_bins(np.unique(np.linspace(profile.low, profile.high, bins + 1)))
    # Freedman and Diaconis's width, which in more dimensions shrinks more slowly.
    between, step = 1.34 * profile.spread, profile.resolution
    width = 2 * between * profile.n ** (-1 / (2 + dimension))
    first, third = profile.quartiles
    reach = _FENCE * max(third - first, between)
    low, high = max(profile.low, first - reach), min(profile.high, third + reach)
    count = min(math.ceil((high - low) / width), _MOST_EQUAL)
    if step:
        # Each bin must hold the same number of rounded values, or the heights would alternate.
        low = profile.rows.values[profile.rows.values.searchsorted(low)] - step / 2
        width = step * max(round((high - low) / count / step), 1)
        count = math.ceil((high - low) / width + 1e-9)
        high = low + count * width
    width, most = (high - low) / count, max(_MOST_WIDE // dimension**2, 1)
    below, above = (_widening(gap, width, most) for gap in (low - profile.low, profile.high - high))
    ends = [min(low, profile.low), max(high, profile.high)]
    equal = np.linspace(low, high, count + 1)
    return _checked_bins(np.unique(np.concatenate([ends, low - below, equal, high + above])))


def _widening(gap: float, width: float, most: int) -> Floats:
    """The inner edges, as distances, of bins that at least double in width to cover `gap`."""
    count = min(int(math.log2(gap / width)), most) if gap > 2 * width else 0
    return np.geomspace(width, max(gap, width), count + 1)[1:-1]
