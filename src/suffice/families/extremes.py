"""What the generalised extreme value and Pareto families share.

Each is a simpler family, the Gumbel or the exponential, of y = log(1 + shape·z) / shape.
"""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from suffice.core.types import Floats


def reduced(z: Floats, shape: float) -> Floats:
    return np.log1p(shape * z) / shape if abs(shape) > 1e-100 else z


def unreduced(y: Floats, shape: float) -> Floats:
    return np.expm1(shape * y) / shape if abs(shape) > 1e-100 else y


def extreme_terms(z: Floats, shape: float, *, maxima: bool) -> Iterator[Floats]:
    """The log density −(1 + shape)·y, less exp(−y) for maxima, then its derivatives."""
    y = reduced(z, shape)
    hazard = np.exp(-y) if maxima else 0.0
    yield (-1 - shape) * y - hazard
    by_y = hazard - (1 + shape)
    bent = shape * z
    y_z = 1 / (1 + bent)
    yield by_y * y_z
    yield (-shape * by_y - hazard) * (y_z * y_z)
    damped = z * y_z
    if abs(shape) < 1e-3 and abs(bent).max(initial=0.0) < 1e-3:
        # The formulas below cancel as the shape goes to 0.
        y_s = z * z * (-1 / 2 + bent * (2 / 3 - bent * (3 / 4 - bent * 4 / 5)))
        y_ss = z * z * z * (2 / 3 - bent * (3 / 2 - bent * 12 / 5))
    else:
        y_s = (damped - y) * (1 / shape)
        y_ss = (damped * damped + 2 * y_s) * (-1 / shape)
    yield by_y * y_s - y
    shared = -1 - hazard * y_s
    yield by_y * y_ss + (shared - 1) * y_s
    yield (shared - by_y * damped) * y_z


class BoundedTail:
    """What goes wrong as a negative shape ends the upper tail ever more sharply."""

    shape: float

    def _escaped(self, step: Mapping[str, float]) -> str | None:
        # Below −1, the likelihood grows without bound as the tail's end nears the largest value.
        return "shape" if self.shape < -1 and step.get("shape", 0.0) < 0 else None

    def _irregular(self, blanks: Sequence[str]) -> dict[str, str]:
        reason = "with a shape of −0.5 or less, the estimates are not normally distributed"
        return dict.fromkeys(blanks, reason) if self.shape <= -0.5 else {}
