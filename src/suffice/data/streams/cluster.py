"""Streams whose pieces are Dask tasks. They run on the current client, if there is one."""

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

from suffice.core.errors import DataError, SufficeError
from suffice.data.streams.batch import Batch
from suffice.data.streams.stream import Stream
from suffice.data.tables import column_names
from suffice.data.threads import threads

try:
    import dask
    from dask.sizeof import sizeof
except ImportError:
    raise DataError("This needs Dask: pip install 'suffice[dask]'.") from None

#: How many statistics a task merges. Dask's own reductions vary this, and with it the rounding.
_FAN_IN = 8


class Tasks(Stream):
    """Each piece is a delayed list of items."""

    @classmethod
    def of_collection(cls, collection: Any) -> "Tasks":
        parts = enumerate(_partitions(collection))
        pieces = [dask.delayed(_batches)(part, index) for index, part in parts]
        return cls(pieces, column_names(collection._meta))

    @classmethod
    def of_local(cls, stream: Stream) -> "Tasks":
        """The workers read the pieces themselves."""
        return cls(
            [_task(partial(_read, piece))() for piece in stream.pieces], stream.names, stream.roles
        )

    def made(self, function: Callable[..., Iterable[Any]], *pieces: Any) -> Any:
        return _task(partial(_all_of, function))(*pieces)

    def _merged(self, function: Callable[[Iterable[Any]], Any]) -> Any:
        # As a task of its own, the model is sent to each worker once.
        shared = dask.delayed(_Opaque(function), traverse=False)
        level = [dask.delayed(_alone)(shared, piece) for piece in self.pieces]
        while len(level) > _FAN_IN:
            level = [
                dask.delayed(_sum)(*level[at : at + _FAN_IN])
                for at in range(0, len(level), _FAN_IN)
            ]
        return _checked(_sum(*dask.compute(*level, optimize_graph=False)))

    def kept(self) -> "Stream":
        """A cluster holds the items, and makes again any that a worker takes with it."""
        return self._of(dask.persist(*self.pieces)) if _has_client() else self

    def exchanged(self, split: Callable[[Any], Sequence[Any]], count: int) -> "Stream":
        parts = [
            _task(partial(_split_all, split, count), nout=count)(piece) for piece in self.pieces
        ]
        return self._of([dask.delayed(_sum)(*own) for own in zip(*parts, strict=True)])

    def items(self) -> Iterator[Any]:
        for piece in self.pieces:
            yield from filter(len, _checked(piece.compute()))

    def beside(self, role: str, collection: Any) -> "Stream":
        """With another collection, cut in the same places, as an extra column."""
        if len(parts := _partitions(collection)) != len(self.pieces):
            raise DataError(
                f"The {role} have {len(parts)} partitions, and the data {len(self.pieces)}. Cut "
                "them alike, or name a column."
            )
        return self._of(list(map(_task(partial(_with_extra, role)), parts, self.pieces)))


def connected(address: str) -> Any:
    from distributed import Client

    try:
        return Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise DataError(f"No Dask scheduler answers at {address}: {error}") from None


def _has_client() -> bool:
    scheduler = dask.base.get_scheduler()
    return type(getattr(scheduler, "__self__", None)).__name__ == "Client"


def _partitions(collection: Any) -> list[Any]:
    if hasattr(collection, "chunks"):
        whole_rows = dict.fromkeys(range(1, collection.ndim), -1)
        return list(
            (collection.rechunk(whole_rows) if whole_rows else collection).to_delayed().ravel()
        )
    return collection.to_delayed()


class _Opaque:
    """A function that Dask neither searches for collections nor tries to hash."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function


def _task(function: Callable[..., Any], **options: Any) -> Any:
    return partial(dask.delayed(_alone, **options), dask.delayed(_Opaque(function), traverse=False))


@dataclass
class _Refused:
    """Our own errors travel as results, since a worker logs a traceback for any that is raised."""

    error: SufficeError

    def __getitem__(self, _: int) -> "_Refused":
        return self


def _refusal(parts: Iterable[Any]) -> _Refused | None:
    return next((part for part in parts if isinstance(part, _Refused)), None)


def _checked(result: Any) -> Any:
    if isinstance(result, _Refused):
        raise result.error
    return result


def _alone(shared: _Opaque, *pieces: Any) -> Any:
    """Dask already runs a task on each core."""
    try:
        with threads(1):
            return _refusal(pieces) or shared.function(*pieces)
    except SufficeError as error:
        return _Refused(error.with_traceback(None))


class _Items(list[Any]):
    """Dask takes objects that it does not know to be tiny, and would move them between workers."""


@sizeof.register(_Items)
def _bytes_in(value: Any, depth: int = 4) -> int:
    if not (depth and type(value).__module__.startswith("suffice.")):
        return sizeof(value)
    parts = value if isinstance(value, list | tuple) else getattr(value, "__dict__", {}).values()
    return sum(_bytes_in(part, depth - 1) for part in parts)


def _batches(data: Any, index: int) -> list[Batch]:
    return _Items([Batch.counted(data, "row {0} of partition {1}", index)])


def _read(piece: Any) -> list[Any]:
    return _Items(piece())


def _all_of(function: Callable[..., Iterable[Any]], *pieces: Any) -> list[Any]:
    return _Items(function(*map(iter, pieces)))


def _sum(*parts: Any) -> Any:
    return _refusal(parts) or reduce(operator.add, parts)


def _split_all(split: Callable[[Any], Sequence[Any]], count: int, items: Any) -> list[list[Any]]:
    parts = [split(item) for item in items if len(item)]
    return [[own[j] for own in parts] for j in range(count)]


def _with_extra(role: str, column: Any, batches: list[Batch]) -> list[Batch]:
    (batch,) = batches
    if len(column) != len(batch):
        raise DataError(
            f"A partition has {len(batch)} rows but {len(column)} {role}. Cut them alike."
        )
    return _Items([replace(batch, extras=batch.extras | {role: column})])
