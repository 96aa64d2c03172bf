"""A list of pieces, each of which yields some items when it is asked to."""

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NoReturn, Self

import numpy as np

from suffice.core.errors import DataError
from suffice.core.progress import Progress
from suffice.data.reduce import reduce
from suffice.data.streams.batch import Batch, joined
from suffice.data.streams.stores import Memory, Spool
from suffice.data.tables import Columns, column_names, columns_of, select
from suffice.data.threads import thread_count, threads

Add = Callable[[Any, Any], Any]


@dataclass
class Total:
    """A sum to which pieces with no rows add nothing."""

    value: Any
    add: Add

    def __add__(self, other: Self) -> "Total":
        if self.value is None or other.value is None:
            return other if self.value is None else self
        return Total(self.add(self.value, other.value), self.add)


def total_of(
    function: Callable[[Any], Any], add: Add, even_empty: bool, items: Iterable[Any]
) -> Total:
    total = Total(None, add)
    with np.errstate(all="ignore"):
        for item in items:
            total += Total(function(item) if even_empty or len(item) else None, add)
    return total


class Stream:
    """Items are `Batch`es at first, and whatever `mapped` makes of them later."""

    repeatable = True

    #: Whether each sequence is known to lie in one batch.
    regrouped = False

    #: From more roles to the stream made anew, if it has dropped columns that they may name.
    remade: "Callable[..., Stream] | None" = None

    def __init__(
        self, pieces: Sequence[Any], names: Columns = None, roles: Iterable[str] = ()
    ) -> None:
        """`names` are those of the data's columns, and `roles` those of the batches' extras."""
        self.pieces, self.names, self.roles = pieces, names, frozenset(roles)

    def _of(self, pieces: Sequence[Any]) -> "Stream":
        return self._kind(pieces, self.names, self.roles)

    @property
    def _kind(self) -> type["Stream"]:
        return type(self)

    def require_repeatable(self, work: str) -> None:
        if not self.repeatable:
            raise DataError(
                f"An iterator can be read only once, and {work} takes several passes. Use sf.scan, "
                "Dask or an array; or for a mixture or an HMM, sf.OnlineEM."
            )

    def made(self, function: Callable[..., Iterable[Any]], *pieces: Any) -> Any:
        """A new piece, whose items `function` makes from those of `pieces`."""
        return partial(_opened, function, pieces)

    def mapped(self, function: Callable[[Any], Any]) -> "Stream":
        return self.piecewise([partial(_each, function)] * len(self.pieces))

    def piecewise(self, functions: Sequence[Callable[..., Iterable[Any]]]) -> "Stream":
        return self._of(list(map(self.made, functions, self.pieces)))

    def fold(
        self, function: Callable[[Any], Any], add: Add = operator.add, even_empty: bool = False
    ) -> Any:
        """Merge `function` of each item, in a fixed order; None if there are no rows."""
        return self._merged(partial(total_of, function, add, even_empty)).value

    def per_piece(self, function: Callable[[Iterable[Any]], Any]) -> list[Any]:
        return self._merged(partial(_listed, function))

    def _merged(self, function: Callable[[Iterable[Any]], Any]) -> Any:
        count = len(self.pieces)
        # Either the pieces share the threads, or the blocks inside one do.
        inner = max(thread_count() // count, 1)

        def work(index: int) -> Any:
            progress.show(f"{index / count:.0%} of a pass")
            with threads(inner):
                return function(self.pieces[index]())

        with Progress("Reading") as progress:
            return reduce(work, range(count))

    def kept(self) -> "Stream":
        """A stream whose items are not made again, as far as memory allows."""
        return self._of(list(map(Memory().keeping, self.pieces)))

    def exchanged(self, split: Callable[[Any], Sequence[Any]], count: int) -> "Stream":
        """`count` pieces; the j-th has the j-th part that `split` makes of every item."""
        spool = Spool()
        marks = self.fold(lambda item: [[spool.put(part) for part in split(item)]])
        parts = [partial(_parts_of, self._of(self.pieces), split, j) for j in range(count)]
        return self._of(list(map(spool.keeping, parts, zip(*marks, strict=True))))

    def items(self) -> Iterator[Any]:
        for piece in self.pieces:
            yield from filter(len, piece())

    def with_columns(self, **roles: Any) -> "Stream":
        """With each role's column, given by name, moved from the data to the extras."""
        stream = self.mapped(partial(_set_aside, roles))
        stream.names = self.names and tuple(n for n in self.names if n not in roles.values())
        stream.roles |= roles.keys()
        return stream

    def selected(self, names: Sequence[str]) -> "Stream":
        stream = self.mapped(partial(_selected, names))
        stream.names = tuple(names)
        return stream

    def __iter__(self) -> Iterator[Any]:
        """The data, batch by batch; whole `Sequences`, if that is what they are."""
        from suffice.data.streams.regrouping import whole_sequences

        return map(self._given, (whole_sequences(self) if self._is_ordered else self).items())

    def collect(self) -> Any:
        """All the rows: a dict of columns, an array, or `Sequences`."""
        if batches := list(self.items()):
            return self._given(joined(batches))
        return {name: np.zeros(0) for name in self.names or ()}

    @property
    def _is_ordered(self) -> bool:
        return not self.roles.isdisjoint(["sequence", "order"])

    def _given(self, batch: Batch) -> Any:
        from suffice.data.streams.regrouping import sequences_in

        with batch.naming_places():
            return sequences_in(batch) if self._is_ordered else batch.data

    def __repr__(self) -> str:
        columns = f" of {list(self.names)!r:.300}" if self.names else ""
        return f"Stream({'sequences' if self._is_ordered else 'rows'}{columns})"

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        raise DataError(
            "This needs rows in memory. Loop over the stream for its batches, or use its collect()."
        )


class Once(Stream):
    """An iterator, whose items are gone once they are read."""

    repeatable = False


def _opened(function: Callable[..., Iterable[Any]], pieces: Sequence[Any]) -> Iterable[Any]:
    return function(*map(_lazily, pieces))


def _lazily(piece: Any) -> Iterator[Any]:
    yield from piece()


def _each(function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
    return map(function, filter(len, items))


def _parts_of(stream: Stream, split: Callable[[Any], Sequence[Any]], index: int) -> Iterator[Any]:
    return (split(item)[index] for item in stream.items())


def _listed(function: Callable[[Iterable[Any]], Any], items: Iterable[Any]) -> list[Any]:
    return [function(filter(len, items))]


def _selected(names: Sequence[str], batch: Any) -> Any:
    return replace(
        batch, data=dict(zip(names, select(batch.data, tuple(names), None), strict=True))
    )


def _set_aside(roles: dict[str, Any], batch: Any) -> Any:
    columns = columns_of(batch.data) if column_names(batch.data) else {}
    if absent := [name for name in roles.values() if str(name) not in columns]:
        raise DataError(f"The data have no column {absent[0]!r}; they have {list(columns)!r:.300}.")
    extras = batch.extras | {role: columns[str(name)] for role, name in roles.items()}
    rest = {name: own for name, own in columns.items() if name not in map(str, roles.values())}
    return replace(batch, data=rest, extras=extras)
