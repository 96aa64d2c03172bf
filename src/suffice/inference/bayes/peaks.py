"""Finds where a posterior's mass is, and how wide."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice, permutations
from typing import Any

import numpy as np

from suffice.core.domains import LOCATION, VECTOR
from suffice.core.errors import FitError
from suffice.core.types import Floats
from suffice.families.own import OwnFamily
from suffice.inference.bayes.beliefs import Joint, Single
from suffice.inference.bayes.labels import relabelled
from suffice.inference.bayes.space import Interval, Space
from suffice.models.mixture import Mixture, members_of

Surface = Callable[[Floats], Floats]
#: A peak with this much less log mass than the best adds nothing.
_NEGLIGIBLE = 30.0
MOST_PEAKS = 24


@dataclass(eq=False)
class Peak:
    centre: Floats
    height: float
    #: Its columns are steps of about one sd.
    frame: Floats

    @property
    def log_mass(self) -> float:
        """By Laplace's approximation."""
        volume = np.linalg.slogdet(self.frame * math.sqrt(2 * math.pi))[1]
        return float(self.height + volume)

    def distance(self, u: Floats) -> float:
        return float(np.linalg.norm(np.linalg.solve(self.frame, u - self.centre)))


def climb(surface: Surface, u: Floats, frame: Floats, probe: float = 1.0, steps: int = 40) -> Peak:
    """Newton's method on differences `probe` sds wide. Wide ones see past kinks and rounding."""
    peak, d = Peak(u, surface(u[None])[0], frame.copy()), len(u)
    pairs = np.tril_indices(d, -1)
    for _ in range(steps):
        slopes, bends = _sized(surface, peak, probe)
        diagonals = (peak.frame.T[pairs[0]] + peak.frame.T[pairs[1]]) * probe / 2
        both = _differences(surface, peak, diagonals)[1] * 4 / probe**2
        curvature = np.diag(bends)
        curvature[pairs] = np.nan_to_num((both - bends[pairs[0]] - bends[pairs[1]]) / 2, posinf=0)
        sizes, axes = np.linalg.eigh(curvature)
        turn = axes / np.sqrt(np.maximum(abs(sizes), 0.02))
        step, peak.frame = slopes @ turn, peak.frame @ turn
        gain = _advance(surface, peak, peak.frame @ step)
        if gain < 0.02 * probe**3 and ((sizes > 0.25) & (sizes < 4)).all():
            break
        # Along a flat direction, the frame would grow without end.
        if not gain and abs(peak.frame).max() > 1e6:
            break
    return peak


def _differences(surface: Surface, peak: Peak, steps: Floats) -> tuple[Floats, Floats]:
    if not len(steps):
        return np.zeros(0), np.zeros(0)
    ahead, behind = surface(peak.centre + np.vstack([steps, -steps])).reshape(2, -1) - peak.height
    return (ahead - behind) / 2, -(ahead + behind)


def _sized(surface: Surface, peak: Peak, probe: float) -> tuple[Floats, Floats]:
    """Shrink the frame until no step leaves the peak; return the slopes and bends along it."""
    for _ in range(40):
        slopes, bends = _differences(surface, peak, peak.frame.T * probe)
        slopes, bends = slopes / probe, bends / probe**2
        if not (wide := ~(abs(bends) < 16)).any():
            break
        factors = np.where(np.isfinite(bends), np.minimum(abs(bends) ** 0.5, 30), 3)
        peak.frame[:, wide] /= factors[wide]
    return np.where(wide, 0.0, slopes), np.where(wide, 1.0, bends)


def _advance(surface: Surface, peak: Peak, step: Floats) -> float:
    before, length = peak.height, 1.0
    for _ in range(25):
        if (height := surface((peak.centre + length * step)[None])[0]) > peak.height:
            peak.centre, peak.height = peak.centre + length * step, height
            if length < 1 or height - before < 3:
                break
            length *= 2
        elif peak.height > before or length * peak.distance(peak.centre + step) < 1e-3:
            break
        else:
            length /= 4
    return peak.height - before


def find_peaks(space: Space, surface: Surface) -> list[Peak]:
    """The peaks that matter, the heaviest first."""
    frame, origin = np.eye(space.size) / math.sqrt(1 + space.observed.n), np.zeros(space.size)
    from_prior = space.params_at(origin) | space.prior.centre()
    starts = np.nan_to_num([origin, space.encode(from_prior)], nan=0, posinf=0, neginf=0)
    if not np.isfinite(surface(starts)).any():
        starts = np.random.default_rng(0).standard_t(3, (2000, space.size))
        starts = starts[[surface(starts).argmax()]]
    peaks: list[Peak] = []

    def visit(u: Floats) -> None:
        if len(peaks) < MOST_PEAKS and not any(_leads_to(surface, u, peak) for peak in peaks):
            found = climb(surface, u, peaks[0].frame if peaks else frame)
            if math.isfinite(found.height) and all(
                p.distance(found.centre) > 1 or found.distance(p.centre) > 1 for p in peaks
            ):
                peaks.append(found)
                peaks.sort(key=lambda peak: -peak.log_mass)

    for start in starts[np.isfinite(surface(starts))]:
        visit(start)
    if not peaks:
        raise FitError("The data are impossible wherever the prior puts the parameters.")
    scanned: list[Peak] = []
    # Looking around every peak finds those that lie on no axis through the best.
    everywhere = space.size > 1 and _is_thorough(space)
    for _ in range(MOST_PEAKS if everywhere else 3):
        close = [p for p in peaks if p.log_mass > peaks[0].log_mass - _NEGLIGIBLE / 2]
        waiting = [p for p in (close if everywhere else peaks[:1]) if p not in scanned]
        if not waiting:
            break
        scanned.append(waiting[0])
        for start in list(_rivals(space, surface, waiting[0])):
            visit(start)
    return peaks[:1] + [p for p in peaks[1:] if p.log_mass > peaks[0].log_mass - _NEGLIGIBLE]


def _is_thorough(space: Space) -> bool:
    """Whether a wide search is cheap, or is called for by a prior that has several peaks."""
    priors = (getattr(belief, "model", None) for belief in space.prior.factors)
    return space.size <= 3 or any(isinstance(prior, Mixture) for prior in priors)


def _leads_to(surface: Surface, u: Floats, peak: Peak) -> bool:
    """Whether the straight way from `u` to a known peak only rises, and as its width foretells."""
    shares = np.array([0, 0.02, 0.1, 0.3, 0.6, 0.9])[:, None]
    heights = np.append(surface(u + shares * (peak.centre - u)), peak.height)
    return peak.distance(u) < 1 or bool((np.diff(heights) > 0).all())


def _rivals(space: Space, surface: Surface, peak: Peak) -> Iterator[Floats]:
    """Points from which another peak may be reached."""
    for name, axes in space.axes.items():
        if not isinstance(axes, Interval):
            continue
        marks = np.array([axes.encode(value) for value in _landmarks(space, name, axes.size)])
        marks = np.vstack([marks.reshape(-1, axes.size), np.zeros(axes.size)])
        if axes.size > 1:
            points = np.tile(peak.centre, (len(marks), 1))
            points[:, space.places[name]] = marks
            heights = surface(points)
            yield from points[np.argsort(-heights)[: min(np.isfinite(heights).sum(), 8)]]
        for index in range(axes.size if axes.size == 1 or _is_thorough(space) else 0):
            place = space.places[name].start + index
            yield from _tops(surface, peak, place, marks[:, index], 20 if space.size == 1 else 6)
    if isinstance(template := space.template, Mixture) and space.size <= 3:
        for order in islice(permutations(range(template.k)), 1, 24):
            u = relabelled(space, peak.centre, "", template, order)
            if np.isfinite(u).all() and np.isfinite(surface(u[None])[0]):
                yield u


def _tops(surface: Surface, peak: Peak, place: int, marks: Floats, count: int) -> Floats:
    """The `count` highest local maxima on one axis through a peak, and any others that matter."""
    offsets = 2.0 ** np.arange(-2, 5)
    marks = np.union1d(marks[np.isfinite(marks)], peak.centre[place] + [0, *offsets, *-offsets])
    # Neighbouring marks may each be on a peak, so the ground between them is tried too.
    marks = np.union1d(marks, (marks[1:] + marks[:-1]) / 2)
    line = np.tile(peak.centre, (len(marks), 1))
    line[:, place] = marks
    heights = np.pad(surface(line), 1, constant_values=-np.inf)
    tops = np.flatnonzero((heights[1:-1] > heights[:-2]) & (heights[1:-1] >= heights[2:]))
    count = max(count, int((heights[tops + 1] > peak.height - _NEGLIGIBLE / 2).sum()))
    return line[tops[np.argsort(-heights[tops + 1])[:count]]]


def _landmarks(space: Space, name: str, size: int) -> Iterator[Any]:
    """Values that the prior favours and, for a location, the data."""
    belief = space.prior.owners.get(name)
    parts = members_of(belief.model)[:50] if isinstance(belief, Single | Joint) else []
    levels = [0.5] if len(parts) > 3 else [1e-3, 0.05, 0.25, 0.5, 0.75, 0.95, 0.999]
    if isinstance(space.template, OwnFamily) and len(parts) == 1:
        # Nothing says where such a likelihood peaks, as for a frequency.
        levels += np.linspace(0.01, 0.99, 128 // space.size).tolist()
    for part in parts:
        if isinstance(belief, Joint):
            yield np.median(part.sample(15, 0), axis=0)
        else:
            yield from np.outer(part.quantile(levels), np.ones(size))
    if space.observed.rows is None:
        return
    rows, domain = space.observed.rows.glimpse, space.template._domains[name]
    if rows.values.ndim == 1 and domain is LOCATION:
        points = rows.pilot(1000).points if len(rows) > 2000 and not rows.gaps else rows.points
        count = min(len(points), 64 if len(rows) < 5000 else 16)
        yield from np.nanquantile(points, np.linspace(0, 1, count), method="nearest")
    elif domain is VECTOR and rows.values.shape[1:] == (size,) and space.size <= 3:
        yield from rows.values[:: len(rows) // 32 + 1]


def highest(space: Space, peaks: list[Peak]) -> Peak:
    """The mode, to about six digits of an sd."""
    rough = [climb(space.log_height, peak.centre, peak.frame) for peak in peaks[:8]]
    best = max(rough, key=lambda peak: peak.height)
    for probe in 0.03, 1e-3:
        fine = climb(space.log_height, best.centre, best.frame, probe)
        best = Peak(fine.centre, fine.height, fine.frame if probe > 0.01 else best.frame)
    return best
