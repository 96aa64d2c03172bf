"""Fitting a model to each class, and measuring the error by cross-validation."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from suffice.core.domains import normalized
from suffice.core.errors import DataError, FitWarning, RowError, SufficeError
from suffice.core.types import Data, Floats, Ints
from suffice.data.intake import informative
from suffice.data.symbols import Symbol, encode, factorize, in_order
from suffice.inference.fit import estimate_from
from suffice.inference.request import check_request
from suffice.inference.result import Fit, Options
from suffice.models.classifier import Classifier


@dataclass
class Labelled:
    """Cases, which are rows or whole sequences, each with the position of its class."""

    template: Any
    rows: Any
    classes: tuple[Symbol, ...]
    index: Ints
    #: The classes' moments, if reading the rows has already given them.
    moments: Any = None

    @classmethod
    def read(cls, model: Any, data: Data, labels: Data, weights: Data = None) -> Self:
        check_request(model, "ml", Options())
        template = model._bind(data, weights)
        rows = template._read(data, weights)
        if template._sequential:
            template._prepare(data, weights)
        else:
            template._check_rows(rows)
        return cls.of(template, rows, labels)

    @classmethod
    def of(cls, template: Any, rows: Any, labels: Data) -> Self:
        distinct, index = factorize(labels)
        count = len(rows.starts) - 1 if template._sequential else len(rows)
        if len(index) != count:
            cases = "sequences" if template._sequential else "rows"
            raise DataError(f"There are {len(index)} labels for {count} {cases}; give one each.")
        classes = in_order(set(distinct) - {None})
        if not classes:
            raise DataError("There are no labelled cases.")
        codes = encode(distinct, np.arange(len(distinct)), classes)
        if np.isnan(codes).any():
            case = int(np.isnan(codes)[index].argmax())
            raise RowError(
                "the class is missing.",
                rows.place(rows.starts[case]) if template._sequential else case,
            )
        return cls(
            template,
            rows,
            classes,
            index if tuple(distinct) == classes else codes.astype(np.intp)[index],
        )

    @property
    def weights(self) -> Floats:
        return self.rows.sequence_weights if self.template._sequential else self.rows.weights

    @property
    def sizes(self) -> Any:
        """The total weight of each class."""
        return np.bincount(self.index, self.weights, len(self.classes))

    def cases(self, chosen: Any) -> Any:
        """The rows of some cases."""
        if self.template._sequential:
            return self.rows.pieces(self.rows.starts[:-1][chosen], self.rows.lengths[chosen])
        return self.rows[chosen]

    def counted(self) -> Self:
        """Without the cases of zero weight, unless that is all of them."""
        counts = self.weights > 0
        return self if counts.all() or not counts.any() else self.subset(counts)

    def subset(self, chosen: Any) -> Self:
        """Some cases, with only the classes that they have."""
        present, index = np.unique(self.index[chosen], return_inverse=True)
        return type(self)(
            self.template, self.cases(chosen), tuple(self.classes[j] for j in present), index
        )


@contextmanager
def in_class(name: Symbol) -> Iterator[None]:
    """Say which class an error is about."""
    try:
        yield
    except RowError:
        raise
    except SufficeError as error:
        raise type(error)(f"In class {name!r}: {error}") from None


def fit_classes(labelled: Labelled, options: Options) -> list[Fit]:
    template, fits = labelled.template, []
    check_request(template, "ml", options)
    for position, name in enumerate(labelled.classes):
        rows = labelled.cases((labelled.index == position) & (labelled.weights > 0))
        rows = rows if template._sequential else informative(rows)[0]
        with in_class(name), np.errstate(all="ignore"):
            if not rows.n:
                raise DataError(
                    "There are no values to fit: all are missing, or every weight is zero."
                )
            estimate = estimate_from(template, rows, "ml", options)
        fits.append(Fit(template, estimate, "ml", rows, 0, options))
    return fits


def classifier_from(
    classes: Sequence[Symbol], sizes: Any, fits: list[Fit], priors: Data = None, loss: Data = None
) -> Classifier:
    """Join the classes' models, smoothed so that nothing unseen in a class can veto it."""
    models = []
    for name, fit, size in zip(classes, fits, sizes, strict=True):
        template: Any = fit.template
        for caution in fit._doubts:
            warnings.warn(f"Class {name!r}: {caution}", FitWarning, stacklevel=3)
        model = template._smoothed(fit.model, fit.n)
        models.append(
            template._smoothed_chain(model, fit.n, size) if template._sequential else model
        )
    return Classifier(
        models, classes, normalized(np.array(sizes, float)) if priors is None else priors, loss
    )


def stratified_folds(index: Ints, folds: int, seed: Any) -> Ints:
    """A fold for each case, with every class spread evenly over the folds."""
    shuffled = np.random.default_rng(seed).permutation(len(index))
    result = np.empty(len(index), np.intp)
    result[shuffled[index[shuffled].argsort(kind="stable")]] = np.arange(len(index)) % folds
    return result


def confusion(
    labelled: Labelled, train: Callable[[Labelled], Classifier], folds: int, seed: Any
) -> Floats:
    """The weight of the held-out cases of each true class (rows) that get each decision."""
    count = len(labelled.classes)
    if count < 2:
        raise DataError(
            f"Every case has the class {labelled.classes[0]!r}; at least two are needed."
        )
    if count == len(labelled.index) > 2:
        raise DataError(
            f"Each of the {count} rows has its own class. Is the label a measurement or a name?"
        )
    fold, result = stratified_folds(labelled.index, folds, seed), np.zeros((count, count))
    for held_out in (fold == number for number in range(min(folds, len(fold)))):
        with warnings.catch_warnings(action="ignore", category=FitWarning):
            classifier = train(labelled.subset(~held_out))
        places = np.array([labelled.classes.index(name) for name in classifier.classes])
        decided = places[classifier._decisions(labelled.cases(held_out))]
        np.add.at(result, (labelled.index[held_out], decided), labelled.weights[held_out])
    return result
