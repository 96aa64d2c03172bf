"""Work on a frame's columns where they lie, each in its own array.

A kernel takes their addresses, since a tuple of arrays would compile it again for each width.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from suffice.core.types import Floats, Ints
from suffice.kernels.compiler import helper, kernel
from suffice.kernels.gaussian_tiles import add_moments, mirror
from suffice.kernels.strips import SHORT, TILE, WIDTH, aligned, transpose_square


@intrinsic
def _pointer(_: Any, address: Any) -> Any:
    kind = types.CPointer(types.float64)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.inttoptr(values[0], context.get_value_type(kind))

    return kind(address), lower


@helper
def _fill(addresses: Ints, start: int, count: int, tile: Floats) -> None:
    for c in range(len(addresses)):
        column, line = _pointer(addresses[c] + 8 * start), tile[c]
        for r in range(count):
            line[r] = column[r]
        for r in range(count, count + -count % WIDTH):
            line[r] = 0.0


@kernel
def _place(addresses: Ints, first: int, last: int, out: Floats, tile: Floats) -> None:
    d = len(addresses)
    for start in range(first, last, TILE):
        count = min(TILE, last - start)
        _fill(addresses, start, count, tile)
        squared = count - count % SHORT if d >= SHORT else 0
        for r in range(0, squared, SHORT):
            for c in range(0, d, SHORT):
                # The last square may overlap the one before.
                transpose_square(tile, min(c, d - SHORT), r, out, start + r, min(c, d - SHORT))
        for r in range(squared, count):
            row = out[start + r]
            for c in range(d):
                row[c] = tile[c, r]


@kernel
def _moments(addresses: Ints, length: int, mean: Floats, scatter: Floats, scratch: Floats) -> None:
    d = len(mean)
    tile, ones, work = scratch[:d], scratch[d : d + 1], scratch[d + 1 :]
    for start in range(0, length, TILE):
        count = min(TILE, length - start)
        _fill(addresses, start, count, tile)
        for r in range(count + -count % WIDTH):
            ones[0, r] = r < count
        add_moments(tile, count, ones, float(start), mean, scatter, work)
    mirror(scatter)


class ColumnSet:
    """Columns of one length. It holds them, which keeps their addresses valid."""

    def __init__(self, columns: Sequence[Floats]) -> None:
        self._columns = [np.ascontiguousarray(column, float) for column in columns]
        (self.length,) = {column.size for column in self._columns}
        self._addresses = np.array([own.__array_interface__["data"][0] for own in self._columns])

    def place(self, span: slice, out: Floats) -> None:
        """Write some rows to the same rows of a matrix."""
        _place(self._addresses, *span.indices(self.length)[:2], out, aligned(len(self._columns)))

    def moments(self, full: bool) -> tuple[Floats, Floats, Floats]:
        """The count, mean and scatter, as of one group; the diagonal alone unless `full`."""
        d = len(self._columns)
        means, scatters = np.zeros((1, d)), np.zeros((1, d, d if full else 1))
        _moments(self._addresses, self.length, means[0], scatters[0], aligned(2 * d + 4))
        return np.array([float(self.length)]), means, scatters
