import math
from typing import Any

import numpy as np
from scipy.special import stdtrit

from suffice.core.arguments import interval_ends
from suffice.core.domains import MATRIX, NON_NEGATIVE, POSITIVE, REAL, VECTOR
from suffice.core.errors import ModelError
from suffice.core.model import Model, parameter
from suffice.core.types import Data, Floats
from suffice.data.arrays import as_floats


class Polynomial(Model):
    """A polynomial in x plus normal noise, as `sf.fit_polynomial` returns it.

    It is held on polynomials p₀ = 1, p₁, … of z = (x − `centre`) / `scale` that are orthonormal on
    the fitted rows, so that no units, offset or degree cost it digits.

    Attributes
    ----------
    terms : array of shape (degree + 1,)
        The multiple of each basis polynomial.
    sd : float
        The maximum-likelihood standard deviation of the noise.
    recurrence : array of shape (degree + 1, degree + 1)
        Line k > 0 holds z × pₖ₋₁ as multiples of p₀ … pₖ.
    n : float
        The number of fitted rows, or their total weight.
    """

    terms: Floats = parameter(VECTOR)
    sd: float = parameter(NON_NEGATIVE)
    centre: float = parameter(REAL)
    scale: float = parameter(POSITIVE)
    recurrence: Floats = parameter(MATRIX)
    n: float = parameter(POSITIVE)

    def _check(self) -> None:
        if self.blanks:
            raise ModelError("A Polynomial is made by sf.fit_polynomial(x, y), or by sf.load.")
        if self.recurrence.shape != (len(self.terms),) * 2 or not self.recurrence.diagonal().all():
            raise ModelError("A Polynomial's recurrence must be triangular, with a line per term.")

    @property
    def name(self) -> str:
        return "Polynomial"

    @property
    def degree(self) -> int:
        return len(self.terms) - 1

    @property
    def coefficients(self) -> Floats:
        """Of 1, x, x²… Far from 0 they cancel each other badly, so use `predict` to evaluate."""
        return self.terms @ self._powers()

    def __repr__(self) -> str:
        return f"Polynomial(degree={self.degree}, sd={self.sd:.10g})"

    def _unrolled(self, one: Floats, times_z: Any) -> Floats:
        """A line for each basis polynomial, in whatever form `one` and `times_z` work on."""
        lines = np.empty((len(self.terms), len(one)))
        lines[0] = one
        for k, row in enumerate(self.recurrence[1:], 1):
            lines[k] = (times_z(lines[k - 1]) - row[:k] @ lines[:k]) / row[k]
        return lines

    def _powers(self) -> Floats:
        def times_z(powers: Floats) -> Floats:
            return (np.append(0.0, powers[:-1]) - self.centre * powers) / self.scale

        with np.errstate(all="ignore"):
            return self._unrolled(np.eye(len(self.terms))[0], times_z)

    def _basis(self, x: Data) -> tuple[Floats, tuple[int, ...]]:
        values = as_floats(x, "x")
        z = (values.reshape(-1) - self.centre) / self.scale
        shape = values.shape[:1] if values.shape[1:] == (1,) else values.shape
        with np.errstate(all="ignore"):
            return self._unrolled(np.where(np.isnan(z), np.nan, 1.0), lambda p: z * p), shape

    def predict(self, x: Data) -> Any:
        """The mean of y at each x; NaN where x is missing."""
        basis, shape = self._basis(x)
        return (self.terms @ basis).reshape(shape)[()]

    def interval(self, x: Data, level: float = 0.95, kind: str = "prediction") -> tuple[Any, Any]:
        """The ends of an interval at each x: for a new y, or with `kind="mean"` for the curve."""
        if kind not in ("prediction", "mean"):
            raise ModelError(f'The kind must be "prediction" or "mean", not {kind!r}.')
        basis, shape = self._basis(x)
        spread = np.sqrt((basis * basis).sum(axis=0) / self.n + (kind == "prediction"))
        multiplier = stdtrit(self.n - len(self.terms), interval_ends(level)[1])
        mean, margin = self.terms @ basis, multiplier * self._unbiased_sd * spread
        return (mean - margin).reshape(shape)[()], (mean + margin).reshape(shape)[()]

    @property
    def _unbiased_sd(self) -> float:
        spare = self.n - len(self.terms)
        return self.sd * math.sqrt(self.n / spare) if spare > 0 else math.nan
