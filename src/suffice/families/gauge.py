"""How sharply a log density answers to its parameters, measured where no formula says."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from suffice.core.domains import LOCATION
from suffice.core.outline import Outline
from suffice.core.statistics import Score
from suffice.core.types import Floats

_LEVELS = (np.arange(24) + 0.5) / 24
#: A step is differenced once it changes the log density by about this much.
_NUDGE = 1e-4


@dataclass(frozen=True)
class Gauge:
    #: For each real parameter, the move that changes a typical log density by about 1.
    units: dict[str, float]
    #: Roughly the information per row, in the coordinates of `Model._moved`.
    information: Floats
    #: Whether the density has a corner at a parameter, so that its curvature says nothing.
    kinked: bool
    #: The rounding error of the log density, which is large where its terms cancel.
    noise: float

    @classmethod
    def of(cls, model: Any, outline: Outline, free: Sequence[str]) -> "Gauge":
        x, params, domains = outline.quantiles(_LEVELS), model.params, model._domains
        base, units, noise = model._log_density(x), {}, 0.0
        slopes = np.zeros((len(domains), len(x)))
        for index, (name, domain) in enumerate(domains.items()):
            value, real = params[name], domain is LOCATION
            if value in domain.edges or not (real or name in free):
                continue
            step = 1e-6 * (abs(value) or outline.spread or 1.0) if real else 1e-6
            for _ in range(30):
                change = model._with(**{name: domain.move(value, step)})._log_density(x) - base
                size = np.sqrt(np.mean(change * change))
                if 1e-3 * _NUDGE < size < 10 * _NUDGE or (size < _NUDGE and not real):
                    slopes[index] = change / (size if real else step)
                    noise = max(noise, _noise(model, name, step / 10, x, base))
                    break
                step *= np.clip(_NUDGE / size, 1e-6, 1e6) if size < np.inf else 1e-3
            if real:
                found = slopes[index].any()
                units[name] = float(step / size if found else abs(value) or outline.spread or 1.0)
                # A shape with no effect at this point, such as a skew of 0, must not be flung off.
                units[name] = min(units[name], 1e3 * max(abs(value), outline.spread, 1.0))
        kinked = any(_has_corner(model, model._hints[name], outline.spread, base) for name in free)
        return cls(units, slopes @ slopes.T / len(x), kinked, noise)


def _noise(model: Any, name: str, step: float, x: Floats, base: Floats) -> float:
    """Over so short a step, a third difference is all rounding."""
    domain, value = model._domains[name], model.params[name]
    first, second, third = (
        model._with(**{name: domain.move(value, k * step)})._log_density(x) for k in (1, 2, 3)
    )
    return float(np.nan_to_num(np.sort(abs(third - base - 3 * (second - first)))[-6] / 4))


def _has_corner(model: Any, at: float, spread: float, usual: Floats) -> bool:
    """Whether second differences at a point shrink more slowly than the square of the step."""
    if model._discrete:
        return False
    logs = model._log_density(at + spread * np.array([0, -1e-2, 1e-2, -1e-3, 1e-3]))
    wide, narrow = abs(logs[1::2] + logs[2::2] - 2 * logs[0])
    # Far out, where no row lies, rounding alone would pass for a corner.
    return bool(logs[0] > usual.min() - 10 and 1e-6 < narrow < np.inf and wide < 50 * narrow)


def outer_product_score(
    logs: Callable[[Any], Floats], weights: Floats, model: Any, names: Sequence[str]
) -> Score:
    """A score whose curvature is the spread of the rows' gradients, which corners do not upset."""
    order = list(model._domains)
    slopes, gradient, here = np.zeros((len(order), len(weights))), np.zeros(len(order)), logs(model)
    for name in names:
        ahead, behind = (logs(model._moved([name], [step])) for step in (_NUDGE, -_NUDGE))
        index = order.index(name)
        slopes[index] = (ahead - behind) / (2 * _NUDGE)
        # On a corner that falls away to both sides there is nothing to gain, whatever the slopes.
        beside = (logs(model._moved([name], [side * _NUDGE / 100])) for side in (1, -1))
        on_top = all(((moved - here) * weights).sum() <= 0 for moved in beside)
        gradient[index] = 0.0 if on_top else (slopes[index] * weights).sum()
    return Score(
        float(weights.sum()),
        float((here * weights).sum()),
        gradient,
        -np.einsum("im,jm,m->ij", slopes, slopes, weights),
    )
