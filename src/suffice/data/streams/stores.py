"""Where a stream's items wait between passes: in memory, or in a temporary file."""

import os
import pickle
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from suffice.core.errors import DataError

#: Small data are converted once, and large ones again in each pass.
_KEPT_BYTES = 2**26
_UNWRITTEN_BYTES = 2**24

Piece = Callable[[], Iterable[Any]]


class Store:
    is_full = False

    def put(self, item: Any) -> Any:
        """A mark by which to get the item back; None if it cannot be kept."""
        raise NotImplementedError

    def items(self, marks: Iterable[Any]) -> Iterator[Any]:
        raise NotImplementedError

    def keeping(self, piece: Piece, marks: Sequence[Any] | None = None) -> Piece:
        """`marks` are those of its items, if they are here already."""
        return _Kept(self, piece, marks)


class _Kept:
    def __init__(self, store: Store, piece: Piece, marks: Sequence[Any] | None) -> None:
        self.store, self.piece, self.marks = store, piece, marks

    def __call__(self) -> Iterator[Any]:
        if self.marks is not None and not self.store.is_full:
            yield from self.store.items(self.marks)
            return
        marks = []
        for item in self.piece():
            marks.append(self.store.put(item))
            yield item
        self.marks = None if any(mark is None for mark in marks) else marks

    def __reduce__(self) -> tuple[Any, ...]:
        return _same, (self.piece,)


def _same(piece: Piece) -> Piece:
    return piece


class Memory(Store):
    """It holds all of a stream, or none of it."""

    def __init__(self) -> None:
        self._used = 0
        self._items: dict[int, Any] = {}

    def put(self, item: Any) -> Any:
        self._used += item.values.nbytes
        if self._used > _KEPT_BYTES:
            self.is_full, self._items = True, {}
        else:
            self._items[id(item)] = item
        return id(item)

    def items(self, marks: Iterable[Any]) -> Iterator[Any]:
        return (self._items[mark] for mark in marks)


class Spool(Store):
    """A file with no name, which the system removes however the process ends.

    The first items stay in memory, since writing a little takes as long as parsing it.
    """

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self._lock, self._owner = threading.Lock(), os.getpid()
        self._room = _UNWRITTEN_BYTES
        weakref.finalize(self, self._file.close)

    def put(self, item: Any) -> Any:
        # A forked child shares the file, so only its parent may add to it.
        if os.getpid() != self._owner:
            return None
        record = memoryview(pickle.dumps(item, pickle.HIGHEST_PROTOCOL))
        with self._lock:
            self._room -= len(record)
            if self._room > 0:
                return record
            mark = self._file.seek(0, os.SEEK_END), len(record)
            try:
                while record:
                    record = record[self._file.write(record) :]
            except OSError as error:
                raise DataError(
                    f"Parsed rows cannot be kept in {tempfile.gettempdir()}: {error.strerror}. "
                    "Set TMPDIR to a folder with room, or use Parquet."
                ) from None
        return mark

    def items(self, marks: Iterable[Any]) -> Iterator[Any]:
        return (pickle.loads(self._read(*m) if isinstance(m, tuple) else m) for m in marks)

    def _read(self, start: int, length: int) -> bytes:
        if hasattr(os, "pread"):
            return os.pread(self._file.fileno(), length, start)
        with self._lock:
            self._file.seek(start)
            return self._file.read(length)
