"""Moving values in and out of Arrow through their buffers.

`pa.array`, `pa.scalar` and `to_numpy` import pandas if it is installed, which takes longer than
a whole small fit. So does a Python value given to a compute function in place of an array.
"""

from collections.abc import Iterable
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from suffice.core.types import Floats, Mask

Column: TypeAlias = "pa.Array | pa.ChunkedArray"
TEXT, _FLOAT, _NAN = pa.large_string(), pa.float64(), np.array([np.nan])


def from_texts(texts: Iterable[str]) -> pa.Array:
    encoded = [text.encode() for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(TEXT, len(encoded), buffers)


def literal(text: str) -> pa.Scalar:
    return from_texts([text])[0]


def from_numpy(values: NDArray) -> pa.Array:
    """Booleans or numbers, with null for NaN."""
    if values.dtype == bool:
        return from_numpy(values.view(np.uint8)).cast(pa.bool_())
    present = pa.py_buffer(np.packbits(~np.isnan(values), bitorder="little"))
    buffers = [present, pa.py_buffer(np.ascontiguousarray(values))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def as_file(data: bytes | memoryview) -> pa.BufferReader:
    """A copy that Arrow owns: a thread that frees Python's bytes during exit can abort."""
    buffer = pa.allocate_buffer(len(data))
    pa.FixedSizeBufferWriter(buffer).write(data)
    return pa.BufferReader(buffer)


def blank_out(column: Column, where: Column) -> Column:
    return pc.if_else(where, pa.nulls(1, column.type)[0], column)


def to_floats(column: Column) -> Floats:
    """NaN for null. Raises `ArrowInvalid` if the column has text that is not a plain number."""
    return _gather(_as(column, _FLOAT), _NAN)


def to_integers(column: Column) -> NDArray:
    return _gather(_as(column, pa.int64()), np.zeros(1, np.int64))


def to_mask(column: Column) -> Mask:
    """False for null."""
    return _gather(column.cast(pa.uint8()), np.zeros(1, np.uint8)).view(bool)


def matches(column: Column, pattern: str) -> Mask:
    return to_mask(pc.match_substring_regex(column, pattern))


def _as(column: Column, kind: pa.DataType) -> Column:
    """Even a cast that changes nothing gives up the GIL, and then waits for it."""
    return column if column.type == kind else column.cast(kind, safe=False)


def _gather(column: Column, filler: NDArray) -> NDArray:
    if column.null_count:
        column = column.fill_null(
            pa.Array.from_buffers(column.type, 1, [None, pa.py_buffer(filler)])[0]
        )
    chunks = filter(len, getattr(column, "chunks", [column]))
    parts = [
        np.frombuffer(chunk.buffers()[1], filler.dtype, chunk.offset + len(chunk))[chunk.offset :]
        for chunk in chunks
    ]
    return parts[0] if len(parts) == 1 else np.concatenate([filler[:0], *parts])
