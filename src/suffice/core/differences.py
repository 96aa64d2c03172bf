"""Derivatives by central differences, for terms that have no formula."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from suffice.core.model import Model
from suffice.core.statistics import Score
from suffice.core.types import Floats

M = TypeVar("M", bound=Model)

#: Balances truncation against rounding in the second differences.
_STEP = 2e-4


def numerical_score(
    loglik: Callable[[M], float], model: M, names: Sequence[str], n: float, information: Floats,
    noise: float = 0.0,
) -> Score:  # fmt: skip
    """Differentiate `loglik` by the parameters `names`; the other derivatives are left at zero.

    `information` is a rough guess at the curvature per row. Differences are taken along axes on
    which it is the identity, so that a narrow ridge is measured along and across. `noise` is the
    rounding error of a row's term, which longer steps outgrow.
    """
    step = min(max(_STEP, noise**0.25), 0.1)
    order = list(model._domains)
    index = [order.index(name) for name in names]
    size = len(index)
    value = loglik(model)
    gradient, hessian = np.zeros(size), np.zeros((size, size))
    jacobian = np.zeros((size, len(order)))
    if size and np.isfinite(value):
        guess = information[np.ix_(index, index)]
        root = np.linalg.cholesky(guess + np.diag(0.1 + 1e-14 * guess.diagonal()))
        axes = np.linalg.inv(root) * step
        jacobian[:, index] = root.T / step

        def probe(direction: Floats) -> tuple[float, float]:
            ahead = loglik(model._moved(names, direction.tolist()))
            behind = loglik(model._moved(names, (-direction).tolist()))
            return (ahead - behind) / 2, (ahead - value) + (behind - value)

        for i in range(size):
            gradient[i], hessian[i, i] = probe(axes[i])
            for j in range(i):
                both = probe(axes[i] + axes[j])[1]
                hessian[i, j] = hessian[j, i] = (both - hessian[i, i] - hessian[j, j]) / 2
    return Score(n, value, gradient, hessian).through(jacobian)
