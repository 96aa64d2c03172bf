"""The errors that true class models imply."""

import copy
import math
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr

from suffice.core.arguments import check_count
from suffice.core.domains import normalized
from suffice.core.errors import ModelError
from suffice.core.text import estimate_text, table
from suffice.core.types import Data, Floats, Ints, Seed
from suffice.families.multivariate_normal import MultivariateNormal
from suffice.families.normal import Normal
from suffice.inference.divergences import column_order
from suffice.inference.frames import Tabular, columns_of
from suffice.models.classifier import Classifier


class ErrorRate(NamedTuple):
    """A probability of error, and the standard error of its simulation: 0 for a formula."""

    value: float
    se: float


class _Parts(NamedTuple):
    bayes: ErrorRate
    model: ErrorRate
    estimation: ErrorRate
    total: ErrorRate


class ErrorParts(_Parts, Tabular):
    """The least error; what the wrong form adds; what a finite sample adds; and their sum."""

    def _columns(self) -> dict[str, Any]:
        return columns_of("part error se", ((name, *own) for name, own in self._asdict().items()))

    def __repr__(self) -> str:
        lines = [(name, estimate_text(*own)) for name, own in self._asdict().items()]
        return table([("part", "error ± se"), *lines], "<<")


def _truth(classes: Any, priors: Data) -> Classifier:
    classes = getattr(classes, "model_", classes)
    if isinstance(classes, Classifier):
        classes, priors = classes.models, classes.priors if priors is None else priors
    truth = Classifier(classes, priors=priors)
    if truth._sequential:
        raise ModelError(
            "The error of models of sequences depends on their lengths; use cross-validation."
        )
    return truth


def _normal_parts(model: Any) -> tuple[Floats, Floats] | None:
    if not isinstance(model, Normal | MultivariateNormal):
        return None
    model._require_filled()
    cov = model.var if isinstance(model, Normal) else model.cov
    return np.atleast_1d(model.mean), np.atleast_2d(cov)


def mahalanobis(first: Any, second: Any) -> float:
    """The distance between two normals' means, in units of the mean of their covariances."""
    one, other = _normal_parts(first), _normal_parts(second)
    if one is None or other is None or one[0].shape != other[0].shape:
        raise ModelError("The Mahalanobis distance is between two normals of the same variables.")
    order = column_order(first, second) if len(one[0]) > 1 else [0]
    cov = (one[1] + other[1][np.ix_(order, order)]) / 2
    sds = np.sqrt(cov.diagonal())
    offset = (one[0] - other[0][order]) / sds
    return math.sqrt(offset @ np.linalg.solve(cov / sds / sds[:, None], offset))


def _draw(truth: Classifier, n: int, rng: np.random.Generator) -> tuple[Any, Ints]:
    check_count("The number of rows", n, 2)
    counts = rng.multinomial(n, normalized(truth.priors))
    rows = np.concatenate(
        [m.sample(count, rng) for m, count in zip(truth.models, counts, strict=True)]
    )
    order = rng.permutation(n)
    return rows[order], np.arange(len(counts)).repeat(counts)[order]


def _mean(values: Floats) -> ErrorRate:
    return ErrorRate(float(values.mean()), float(values.std(ddof=1) / math.sqrt(len(values))))


def bayes_error(
    classes: Any, priors: Data = None, *, draws: int = 200_000, seed: Seed = 0
) -> ErrorRate:
    """The least probability of error that any classifier can have.

    `classes` is a list of filled models, a `Classifier` or a fitted estimator. Two normals with one
    covariance have a formula; anything else is simulated with `draws` rows.
    """
    truth = _truth(classes, priors)
    parts: Any = list(map(_normal_parts, truth.models))
    if len(parts) == 2 and None not in parts and np.array_equal(parts[0][1], parts[1][1]):
        distance, (p, q) = mahalanobis(*truth.models), truth.priors
        if distance == 0 or p * q == 0:
            return ErrorRate(float(min(p, q)), 0.0)
        tilt = math.log(p / q) / distance
        return ErrorRate(
            float(p * ndtr(-distance / 2 - tilt) + q * ndtr(-distance / 2 + tilt)), 0.0
        )
    rows, _ = _draw(truth, draws, np.random.default_rng(seed))
    return _mean(1 - truth.predict_proba(rows).max(axis=1))


def split_error(
    estimator: Any, classes: Any, n: int, priors: Data = None, *, repeats: int = 50,
    draws: int = 100_000, seed: Seed = 0,
) -> ErrorParts:  # fmt: skip
    """Split the error of `estimator`, trained on `n` rows from the true `classes`, into its causes.

    A copy trained on `draws` rows stands for the best that its form allows, and `repeats` copies on
    `n` rows each give the mean error. All are scored on the same rows, by the true probabilities.
    """
    check_count("repeats", repeats, 2)
    truth, rng = _truth(classes, priors), np.random.default_rng(seed)
    rows, _ = _draw(truth, draws, rng)
    chances = truth.predict_proba(rows)
    # An estimator's own priors and losses need every class to be there.
    needs_all = any(getattr(estimator, name, None) is not None for name in ("priors", "loss"))

    def risks(size: int) -> Floats:
        for _ in range(1000 if needs_all else 1):
            x, y = _draw(truth, size, rng)
            if len(np.unique(y)) == len(truth.models):
                break
        trained = copy.deepcopy(estimator).fit(x.reshape(size, -1), y)
        return 1 - chances[np.arange(draws), trained.predict(rows.reshape(draws, -1))]

    least, best = 1 - chances.max(axis=1), risks(draws)
    typical, means = np.zeros(draws), np.empty(repeats)
    for repeat in range(repeats):
        own = risks(n)
        typical, means[repeat] = typical + own / repeats, own.mean()

    def over_samples(values: Floats) -> ErrorRate:
        return ErrorRate(float(values.mean()), math.hypot(_mean(values).se, _mean(means).se))

    return ErrorParts(
        _mean(least), _mean(best - least), over_samples(typical - best), over_samples(typical)
    )
