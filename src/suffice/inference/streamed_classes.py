"""Labelled cases in a stream, of which any batch may lack some classes."""

import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from suffice.core.caching import cached_property
from suffice.core.errors import DataError
from suffice.core.statistics import Scatters
from suffice.data.rows import Rows
from suffice.data.streams.batch import Batch
from suffice.data.streams.regrouping import per_sequence
from suffice.data.streams.stream import Stream
from suffice.data.streams.streamed_rows import streamed
from suffice.data.symbols import in_order
from suffice.families.multivariate_normal import MultivariateNormal
from suffice.families.streaming import as_given, bound
from suffice.inference.class_moments import (
    aligned_sum,
    moments_of,
    read_table_of_classes,
    within_limits,
)
from suffice.inference.labelled import Labelled, stratified_folds

#: Up to this many cases, their classes are gathered, to draw the same folds as in memory.
_DEALT_TOGETHER = 2**22

#: From some cases, and how many come before them in their piece, to their folds.
Dealer = Callable[[Labelled, int], Any]


@dataclass
class _Census:
    sizes: Counter[Any]
    length: int
    gaps: bool
    dimension: int
    #: The classes and their moments, if they were wanted and no cell is missing.
    moments: tuple[Any, Scatters] | None

    @classmethod
    def of(cls, with_moments: bool, part: Labelled) -> "_Census":
        rows, moments = part.rows, None
        if with_moments and not rows.gaps:
            moments = part.classes, part.moments or moments_of(part.coded, len(part.classes))
        sizes = Counter(dict(zip(part.classes, part.sizes.tolist(), strict=True)))
        return cls(sizes, len(part), rows.gaps, rows.dimension, moments)

    def __add__(self, other: "_Census") -> "_Census":
        sizes = self.sizes + other.sizes
        if self.dimension != other.dimension:
            raise DataError(
                f"One batch has {self.dimension} columns, and another {other.dimension}."
            )
        moments = None
        if self.moments and other.moments:
            within_limits(len(sizes), self.dimension)
            moments = aligned_sum(*self.moments, *other.moments)
        return _Census(
            sizes, self.length + other.length, self.gaps or other.gaps, self.dimension, moments
        )


class StreamedLabelled(Labelled):
    """`parts` yields a `Labelled` for each batch. The first pass also takes normals' moments."""

    def __init__(self, template: Any, parts: Stream, with_moments: bool) -> None:
        self.template, self.parts, self._with_moments = template, parts, with_moments
        self._census = census = parts.fold(partial(_Census.of, with_moments))
        if census is None:
            raise DataError("There are no rows to fit: none is given, or every weight is zero.")
        self.classes, self.moments = in_order(census.sizes), census.moments and census.moments[1]
        self._splits: dict[Any, list[Any]] = {}

    @classmethod
    def of_stream(cls, model: Any, stream: Stream) -> "StreamedLabelled":
        """With no `model`, a table for normals."""
        if "labels" not in stream.roles:
            raise DataError("Give the classes too: the name of their column, or one for each row.")
        if model is None:
            template = MultivariateNormal(columns=stream.names)
        else:
            stream.require_repeatable(f"a classifier of {model.name}")
            template = bound(model, stream)
        return cls(template, stream.mapped(partial(_read, template, model is None)), model is None)

    def __len__(self) -> int:
        return self._census.length

    @property
    def sizes(self) -> Any:
        return np.array([self._census.sizes[name] for name in self.classes], float)

    @cached_property
    def rows(self) -> Any:
        known = {"gaps": self._census.gaps, "dimension": self._census.dimension}
        return streamed(
            self.parts.mapped(partial(_coded, self.classes)), False, **known, length=len(self)
        )

    @property
    def coded(self) -> Rows:
        return self.rows

    def counted(self) -> Any:
        return self

    def of_class(self, position: int) -> Rows:
        own = self.parts.mapped(partial(_of_class, self.classes[position]))
        return streamed(own, self.template._sequential).for_many_passes()

    def changed(self, template: Any, function: Callable[[Rows], Rows]) -> Any:
        parts = self.parts.mapped(partial(Labelled.changed, template=template, function=function))
        return StreamedLabelled(template, parts, self._with_moments)

    def first(self, count: int) -> Labelled:
        return self.parts.fold(partial(Labelled.first, count=count), partial(_first_of_both, count))

    def total(self, function: Callable[[Labelled], Any]) -> Any:
        return self.parts.fold(partial(_in_all_classes, self.classes, function))

    def splits(self, folds: int, seed: Any) -> Iterator[tuple[Any, Any]]:
        # They are kept, since every classifier that is tried needs the same moments.
        if (folds, seed) not in self._splits:
            dealt = self._dealt(folds, seed)
            self._splits[folds, seed] = [
                [self._fold(dealt, number, held) for held in (False, True)]
                for number in range(min(folds, len(self)))
            ]
        return iter(self._splits[folds, seed])

    def _dealt(self, folds: int, seed: Any) -> list[Dealer]:
        """For each piece, what gives its cases their folds."""
        if len(self) > _DEALT_TOGETHER:
            return [partial(_dealt_alone, folds, seed)] * len(self.parts.pieces)
        indices = self.parts.per_piece(partial(_indices, self.classes))
        fold = stratified_folds(np.concatenate(indices), folds, seed)
        ends = np.cumsum([len(index) for index in indices])
        shares = np.split(fold.astype(np.min_scalar_type(folds)), ends[:-1])
        return [partial(_dealt_from, share) for share in shares]

    def _fold(self, dealt: list[Dealer], number: int, held: bool) -> "StreamedLabelled":
        parts = self.parts.piecewise([partial(_in_fold, own, number, held) for own in dealt])
        return StreamedLabelled(self.template, parts, self._with_moments and not held)


def _read(template: Any, normals: bool, batch: Batch) -> Any:
    with batch.naming_places():
        (data, weights), labels = as_given(template, batch), batch.extras["labels"]
        if weights is not None and not np.any(weights):
            return ()
        if normals:
            return read_table_of_classes(data, labels, weights, template.columns)
        labels = per_sequence(data, labels, "the class") if template._sequential else labels
        return Labelled.read(template, data, labels, weights, part=True).counted()


def _coded(classes: Any, part: Labelled) -> Rows:
    return part.among(classes).coded


def _in_all_classes(classes: Any, function: Callable[[Labelled], Any], part: Labelled) -> Any:
    return function(part.among(classes))


def _of_class(name: Any, part: Labelled) -> Rows:
    return part.of_class(part.classes.index(name)) if name in part.classes else Rows(np.zeros(0))


def _first_of_both(count: int, first: Labelled, second: Labelled) -> Labelled:
    return first.joined(second).first(count)


def _indices(classes: Any, parts: Iterable[Labelled]) -> Any:
    indices = [np.zeros(0, np.intp), *[part.among(classes).index for part in parts]]
    return np.concatenate(indices).astype(np.min_scalar_type(len(classes)))


def _dealt_from(fold: Any, part: Labelled, before: int) -> Any:
    return fold[before : before + len(part)]


def _dealt_alone(folds: int, seed: Any, part: Labelled, _: int) -> Any:
    # Each batch begins dealing at another fold, so that a rare class is spread over them all.
    turn = zlib.crc32(part.rows.values[:8].tobytes())
    return (stratified_folds(part.index, folds, seed) + turn) % folds


def _in_fold(dealer: Dealer, number: int, held: bool, parts: Iterable[Any]) -> Iterator[Labelled]:
    before = 0
    for part in filter(len, parts):
        yield part.subset((dealer(part, before) == number) == held)
        before += len(part)
