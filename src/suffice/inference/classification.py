"""Fitting a model to each class, and measuring the error by cross-validation."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from suffice.core.domains import normalized
from suffice.core.errors import DataError, FitWarning, ModelError, RowError, SufficeError
from suffice.core.statistics import Each
from suffice.core.types import Data, Floats
from suffice.data.symbols import Symbol
from suffice.inference.fit import estimate_from
from suffice.inference.labelled import Labelled
from suffice.inference.request import check_request
from suffice.inference.result import Fit, Options
from suffice.models.classifier import Classifier


@contextmanager
def in_class(name: Symbol) -> Iterator[None]:
    """Say which class an error is about."""
    try:
        yield
    except RowError:
        raise
    except SufficeError as error:
        raise type(error)(f"In class {name!r}: {error}") from None


def fit_classes(
    labelled: Labelled, options: Options, starts: Sequence[Any] | None = None
) -> list[Fit]:
    template, fits = labelled.template, []
    check_request(template, "ml", options)
    for position, name in enumerate(labelled.classes):
        rows = labelled.of_class(position)
        options = replace(options, start=starts[position]) if starts else options
        with in_class(name), np.errstate(all="ignore"):
            if not rows.n:
                raise DataError(
                    "There are no values to fit: all are missing, or every weight is zero."
                )
            estimate = estimate_from(template, rows, "ml", options)
        fits.append(Fit(template, estimate, "ml", rows, 0, options))
    return fits


def summarize_classes(labelled: Labelled) -> Each:
    """Each class's sufficient statistic, from one pass."""
    if not labelled.template._summarizable:
        raise ModelError(
            f"{labelled.template.name} has no sufficient statistic; give all the rows to fit."
        )
    return labelled.total(_summaries)


def _summaries(part: Labelled) -> Each:
    return Each(part.template._summary_of(part.of_class(j), 0) for j in range(len(part.classes)))


def classifier_from(
    classes: Sequence[Symbol], sizes: Any, fits: list[Fit], priors: Data = None, loss: Data = None,
    imagined: float = 0.5,
) -> Classifier:  # fmt: skip
    """Join the classes' models, with an `imagined` count of each outcome, so that none can veto."""
    models, worth = [], 0.5 / imagined
    for name, fit, size in zip(classes, fits, sizes, strict=True):
        template: Any = fit.template
        for caution in fit._doubts:
            warnings.warn(f"Class {name!r}: {caution}", FitWarning, stacklevel=3)
        n, cases = fit.n * worth, size * worth
        model = template._smoothed(fit.model, n)
        models.append(template._smoothed_chain(model, n, cases) if template._sequential else model)
    return Classifier(
        models, classes, normalized(np.array(sizes, float)) if priors is None else priors, loss
    )


def confusion(
    labelled: Labelled, train: Callable[[Labelled], Classifier], folds: int, seed: Any
) -> Floats:
    """The weight of the held-out cases of each true class (rows) that get each decision."""
    count = len(labelled.classes)
    if count < 2:
        raise DataError(
            f"Every case has the class {labelled.classes[0]!r}; at least two are needed."
        )
    if count == len(labelled) > 2:
        raise DataError(
            f"Each of the {count} rows has its own class. Is the label a measurement or a name?"
        )
    result = np.zeros((count, count))
    for known, held in labelled.splits(folds, seed):
        with warnings.catch_warnings(action="ignore", category=FitWarning):
            classifier = train(known)
        result += held.total(partial(_decided, classifier, labelled.classes))
    return result


def _decided(classifier: Classifier, classes: tuple[Symbol, ...], held: Labelled) -> Any:
    places = np.array([classes.index(name) for name in classifier.classes])
    cells = held.among(classes).index * len(classes) + places[classifier._decisions(held.rows)]
    return np.bincount(cells, held.weights, len(classes) ** 2).reshape(len(classes), -1)
