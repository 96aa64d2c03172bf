"""Positive families in which shape·log(x / scale) has a fixed form."""

import math
from typing import Any, ClassVar, Self

import numpy as np

from suffice.core.domains import POSITIVE, SCALE
from suffice.core.model import parameter
from suffice.core.types import Floats
from suffice.families.transformed import Transformed


class LogLocationScale(Transformed):
    """log X, or −log X where `_increasing` is false, follows the family `_form`."""

    shape: float = parameter(POSITIVE)
    scale: float = parameter(SCALE)
    _form: ClassVar[Any]

    @property
    def _sign(self) -> float:
        return 1.0 if self._increasing else -1.0

    @property
    def _edge_power(self) -> float:
        return self.shape - 1

    @property
    def _base(self) -> Any:
        loc = self.scale and self._sign * math.log(self.scale)
        return self._form._with(loc=loc, scale=self.shape and 1 / self.shape)

    def _from_base(self, base: Any) -> Self:
        return self.fill(shape=1 / base.scale, scale=np.exp(self._sign * base.loc))

    def _jacobian(self) -> Floats:
        zero = 0.0 * self.shape  # An array, for many fits at once.
        return np.array([[zero, self._sign * self.shape], [zero - 1, zero]])
