"""Polynomial regression that starts at a high degree and drops the terms that do not pay."""

import math
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from suffice.core.arguments import check_choice
from suffice.core.errors import DataError, FitWarning, ModelError
from suffice.core.statistics import Moments
from suffice.core.text import estimate_text, table
from suffice.core.types import Data, Floats
from suffice.data.arrays import LARGEST, as_column, as_floats
from suffice.data.matrices import read_matrix
from suffice.data.rows import Rows
from suffice.inference.frames import Tabular
from suffice.models.polynomial import Polynomial

_CRITERIA = {"bic": "BIC", "aic": "AIC", "cv": "cross-validation"}
_USUAL_DEGREE, _MOST_DEGREE = 12, 100
_EPSILON = float(np.finfo(float).eps)


@dataclass(frozen=True, repr=False, eq=False)
class PolynomialFit(Tabular):
    """A polynomial regression, and how its degree was chosen.

    Attributes
    ----------
    model : Polynomial
    by : str or None
        The criterion; None if the degree was given.
    path : dict of arrays, with an entry for each degree from 0
        "degree", "sd", "loglik", "aic", "bic", and "cv": the mean squared error in predicting each
        row from the others.
    n_missing : int
        The rows left out because x or y is missing.
    """

    model: Polynomial
    by: str | None
    path: dict[str, Any]
    n_missing: int

    @property
    def degree(self) -> int:
        return self.model.degree

    @property
    def coefficients(self) -> Floats:
        """Of 1, x, x²…"""
        return self.model.coefficients

    @property
    def sd(self) -> float:
        return self.model.sd

    @property
    def loglik(self) -> float:
        return float(self.path["loglik"][self.degree])

    @property
    def aic(self) -> float:
        return float(self.path["aic"][self.degree])

    @property
    def bic(self) -> float:
        return float(self.path["bic"][self.degree])

    @property
    def cov(self) -> Floats:
        """Of the coefficients, given the degree, with the unbiased variance of the noise."""
        root = self.model._powers() * (self.model._unbiased_sd / math.sqrt(self.model.n))
        return root.T @ root

    @property
    def se(self) -> dict[str, Any]:
        """The standard errors of "coefficients" and "sd"."""
        model = self.model
        sizes = np.hypot.reduce(model._powers(), axis=0) / math.sqrt(model.n)
        return {"coefficients": sizes * model._unbiased_sd, "sd": self.sd / math.sqrt(2 * model.n)}

    def predict(self, x: Data) -> Any:
        """The mean of y at each x. For intervals, see `model.interval`."""
        return self.model.predict(x)

    def _columns(self) -> dict[str, Any]:
        se, terms = self.se, ["1", "x", *[f"x^{k}" for k in range(2, self.degree + 1)]]
        return {
            "term": [*terms[: self.degree + 1], "sd"],
            "estimate": np.append(self.coefficients, self.sd),
            "se": np.append(se["coefficients"], se["sd"]),
        }

    def __repr__(self) -> str:
        rows = [("term", "estimate ± se")] + [
            (term, estimate_text(value, se) if np.isfinite(value) else "out of range")
            for term, value, se in zip(*self._columns().values(), strict=True)
        ]
        chosen = self.by and f", chosen from 0 to {self.path['degree'][-1]} by {_CRITERIA[self.by]}"
        size = f"n = {self.model.n:,.10g}" + f", {self.n_missing:,} missing" * bool(self.n_missing)
        return "\n".join(
            [
                f"Polynomial of degree {self.degree}{chosen or ''}, {size}",
                table(rows, "<<"),
                f"loglik {self.loglik:.3f}, AIC {self.aic:.3f}, BIC {self.bic:.3f}",
            ]
        )


def fit_polynomial(
    x: Data, y: Data, degree: int | None = None, *, max_degree: int | None = None, by: str = "bic",
    weights: Data = None,
) -> PolynomialFit:  # fmt: skip
    """Fit y = polynomial(x) + normal noise by maximum likelihood.

    Parameters
    ----------
    x, y : array-like of shape (n,)
        A row in which either is missing is left out.
    degree : int, optional
        By default the terms are dropped from `max_degree` down, and the best degree is kept.
    max_degree : int, default 12, or less for few rows
    by : {"bic", "aic", "cv"}
        "cv" is exact leave-one-out cross-validation.
    weights : array-like of shape (n,), optional
        How many times each row counts.

    Examples
    --------
    >>> import suffice as sf
    >>> sf.fit_polynomial(range(6), [1.1, 2.9, 5.0, 7.1, 8.9, 11.0]).degree
    1
    """
    check_choice("criterion", by, tuple(_CRITERIA))
    if degree is not None and max_degree is not None:
        raise ModelError("Give degree to fix it, or max_degree to choose it, but not both.")
    x, y, n_missing = _read(x, y, weights)
    top = _top_degree(max_degree if degree is None else degree, x.values, x.n)
    with np.errstate(all="ignore"):
        model, path = _descend(x, y, top)
    if degree is not None and model.degree < degree:
        raise DataError(
            f"The values of x are too close together for a degree above {model.degree}."
        )
    chosen = int(path[by].argmin()) if degree is None else degree
    if degree is None and max_degree is None and chosen == _USUAL_DEGREE:
        message = f"The best degree is the highest tried, {chosen}. Raise max_degree."
        warnings.warn(message, FitWarning, stacklevel=2)
    if chosen < model.degree:
        kept = slice(chosen + 1)
        model = Polynomial(
            model.terms[kept], path["sd"][chosen], model.centre, model.scale,
            model.recurrence[kept, kept], model.n,
        )  # fmt: skip
    return PolynomialFit(model, by if degree is None else None, path, n_missing)


def _read(x: Data, y: Data, weights: Data) -> tuple[Rows, Rows, int]:
    columns = {name: as_column(as_floats(own, name), name) for name, own in (("x", x), ("y", y))}
    x, y = map(Rows, columns.values())
    n_missing, ends = 0, (x.least, y.least, x.extent[1], y.extent[1])
    if weights is not None or len(x) != len(y) or not all(abs(end) < LARGEST for end in ends):
        rows = read_matrix(columns, weights, ("x", "y"), 2)
        missing, counted = np.isnan(rows.values @ [1.0, 1.0]), rows.weights > 0
        rows, n_missing = rows[np.flatnonzero(counted & ~missing)], int((missing & counted).sum())
        x, y = rows.column(0), rows.column(1)
    if not x.n > 2 - 1e-9:
        raise DataError("A regression needs two rows with both x and y; weights count as rows.")
    return x, y, n_missing


def _top_degree(asked: Any, x: Floats, n: float) -> int:
    distinct = len(set(x[: 2 * _MOST_DEGREE].tolist()))
    if distinct <= _MOST_DEGREE < len(x) / 2:
        distinct = len(np.unique(x))
    most = min(distinct - 1, math.ceil(n) - 2, _MOST_DEGREE)
    if asked is None:
        # With few rows to spare, every criterion favours a curve through the noise.
        return min(most, _USUAL_DEGREE, max(int(n / 3), 2 * (n > 4), 1))
    if not (isinstance(asked, int | np.integer) and 0 <= asked <= _MOST_DEGREE):
        raise ModelError(f"A degree is a whole number from 0 to {_MOST_DEGREE}, not {asked!r}.")
    if asked > most:
        raise DataError(
            f"These data allow a degree of at most {most}, not {asked}: each term needs a distinct "
            "x, and the noise needs one row more."
        )
    return int(asked)


def _descend(x: Rows, y: Rows, top: int) -> tuple[Polynomial, dict[str, Any]]:
    """The fit of the highest degree and the criteria of all.

    On an orthonormal basis, dropping a term leaves the others as they are.
    """
    from suffice.kernels.arnoldi import fit_each_degree

    (lowest, highest), (least, most), n, weights = x.extent, y.extent, x.n, x.weights
    centre, level = Moments.of(x.values, weights).mean, Moments.of(y.values, weights).mean
    scale = max(highest - centre, centre - lowest) or 1.0
    unit = max(most - level, level - least) or abs(level) or 1.0
    recurrence, terms, variances, errors = fit_each_degree(
        (x.values - centre) / scale, (y.values - level) / unit, weights, n, top
    )
    # An exact fit leaves only rounding, which further terms must get no credit for fitting.
    offsets = max(most, -least) / unit + max(highest, -lowest) / scale * (top > 0)
    floor = (8 * _EPSILON * (1 + offsets)) ** 2
    degrees, sds = np.arange(len(terms)), np.sqrt(np.maximum(variances, floor)) * unit
    loglik = -n * (np.log(sds) + math.log(2 * math.pi * math.e) / 2)
    path = {
        "degree": degrees,
        "sd": sds,
        "loglik": loglik,
        "aic": 2 * (degrees + 2) - 2 * loglik,
        "bic": math.log(n) * (degrees + 2) - 2 * loglik,
        "cv": np.maximum(errors, 100 * floor) * unit**2,
    }
    terms *= unit
    terms[0] += level
    return Polynomial(terms, sds[-1], centre, scale, recurrence, n), path
