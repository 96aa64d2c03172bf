"""Cases with their classes, and their folds for cross-validation."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from suffice.core.errors import DataError, RowError
from suffice.core.types import Data, Floats, Ints
from suffice.data.intake import informative
from suffice.data.rows import Rows
from suffice.data.streams.sources import is_stream
from suffice.data.symbols import Symbol, encode, factorize, in_order
from suffice.families.streaming import stream_for
from suffice.inference.request import check_request
from suffice.inference.result import Options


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

    @classmethod
    def as_one_class(cls, template: Any, rows: Rows) -> Self:
        return cls(template, rows, ("",), np.zeros(len(rows), np.intp))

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


def stratified_folds(index: Ints, folds: int, seed: Any) -> Ints:
    """A fold for each case, with every class spread evenly over the folds."""
    shuffled = np.random.default_rng(seed).permutation(len(index))
    result = np.empty(len(index), np.intp)
    result[shuffled[index[shuffled].argsort(kind="stable")]] = np.arange(len(index)) % folds
    return result
