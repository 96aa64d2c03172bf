"""Fitting a model to each class, and measuring the error by cross-validation."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from suffice.core.domains import normalized
from suffice.core.errors import DataError, FitWarning, ModelError, RowError, SufficeError
from suffice.core.statistics import Each
from suffice.core.types import Data, Floats, Ints
from suffice.data.intake import informative
from suffice.data.rows import Rows
from suffice.data.streams.sources import is_stream
from suffice.data.symbols import Symbol, encode, factorize, in_order
from suffice.families.streaming import stream_for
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
    def read(
        cls, model: Any, data: Data, labels: Data, weights: Data = None, part: bool = False
    ) -> Any:
        check_request(model, "ml", Options())
        if is_stream(data, model):
            from suffice.inference.streamed_classes import StreamedLabelled

            return StreamedLabelled.of_stream(model, stream_for(model, data, weights, labels))
        template = model._bind(data, weights)
        rows = template._read(data, weights)
        if template._sequential:
            template._to_fit(data, weights, None, part)
        else:
            rows.is_part = part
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

    def __len__(self) -> int:
        return len(self.index)

    @property
    def coded(self) -> Rows:
        """The rows, with their classes' positions as labels."""
        rows = self.rows
        return Rows(rows.values, rows.given_weights, gaps=rows.gaps, labels=self.index)

    def of_class(self, position: int) -> Rows:
        rows = self.cases((self.index == position) & (self.weights > 0))
        return rows if self.template._sequential else informative(rows)[0]

    def among(self, classes: tuple[Symbol, ...]) -> "Labelled":
        """The same cases, by their positions among more classes."""
        places = np.array([classes.index(name) for name in self.classes])
        return Labelled(self.template, self.rows, classes, places[self.index])

    def joined(self, other: "Labelled") -> "Labelled":
        classes = in_order({*self.classes, *other.classes})
        index = np.append(self.among(classes).index, other.among(classes).index)
        return Labelled(self.template, self.rows.joined(other.rows), classes, index)

    def changed(self, template: Any, function: Callable[[Rows], Rows]) -> "Labelled":
        return Labelled(template, function(self.rows), self.classes, self.index)

    def first(self, count: int) -> "Labelled":
        """The first cases of each class."""
        order = self.index.astype(np.min_scalar_type(len(self.classes))).argsort(kind="stable")
        ranks = np.arange(len(order)) - self.index[order].searchsorted(self.index[order])
        return self.subset(np.sort(order[ranks < count]))

    def total(self, function: Callable[["Labelled"], Any]) -> Any:
        """`function`, which must add up over cases."""
        return function(self)

    def splits(self, folds: int, seed: Any) -> Iterator[tuple[Any, Any]]:
        """For each fold, the cases to train on and those that are held out."""
        fold = stratified_folds(self.index, folds, seed)
        for number in range(min(folds, len(fold))):
            yield self.subset(fold != number), self.subset(fold == number)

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
        rows = labelled.of_class(position)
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
