"""A command's input: a table in memory or, if it is large, a stream."""

import os
from collections.abc import Iterator, Sequence
from typing import Any

from suffice.cli.reading import Reading
from suffice.cli.reporting import check_outputs
from suffice.core.errors import DataError
from suffice.core.progress import Progress
from suffice.data.files import Table, read_table
from suffice.data.files.pieces import File, open_files, settle_late_columns
from suffice.data.streams.scan import (
    Reader,
    matching_paths,
    parsed_once,
    tables_of,
    with_numeric_labels,
)

#: A file of more bytes, or a Parquet file of more bytes once it is read, is streamed.
LARGE = 2**26


class Source:
    """`table` has the names of the columns and, unless there are `files`, all the rows."""

    def __init__(
        self, name: str, reading: Reading, outputs: Sequence[Any], also: Any, whole: bool
    ) -> None:
        paths = [name] if name == "-" else matching_paths(name)
        check_outputs([*paths, *filter(None, [also])], list(outputs))
        self.reading, self.files = reading, []
        regular = all(map(os.path.isfile, paths))
        if reading.scheduler and not regular and (name == "-" or os.path.exists(name)):
            raise DataError("With --scheduler the workers read the file, so it cannot be a pipe.")
        if len(paths) > 1 or reading.scheduler or (regular and not whole and _is_large(paths[0])):
            self.files = open_files(paths, **reading.options)
            names = self.files[0].head.names
            settle_late_columns(self.files, [name for name in names if names.count(name) == 1])
        self.table = self.files[0].head if self.files else read_table(paths[0], **reading.options)

    def read(self, reader: Reader) -> tuple[Any, dict[str, Any]]:
        """The data and their extra columns by role, which a stream holds itself."""
        if not self.files:
            return reader(self.table)
        stream = tables_of(self.files, reader)
        if not self.reading.scheduler:
            return with_numeric_labels(parsed_once(self.files, stream), self.table), {}
        from suffice.data.streams.cluster import Tasks, connected

        self.reading.resources.enter_context(connected(self.reading.scheduler))
        return with_numeric_labels(Tasks.of_local(stream).kept(), self.table), {}

    def tables(self) -> Iterator[tuple[int, Table]]:
        """All the columns, some rows at a time, each with the number of its file."""
        if not self.files:
            yield 0, self.table
        with Progress("Writing") as progress:
            for number, file in enumerate(self.files):
                if sorted(file.head.names) != sorted(self.table.names):
                    raise DataError(f"{file.name} has other columns than {self.files[0].name}.")
                pieces = file.pieces(2 * len(self.table.names))
                for at, piece in enumerate(pieces):
                    progress.show(f"{file.name}, {at / len(pieces):.0%}")
                    for table in piece(None):
                        if table.n_rows:
                            yield number, table.in_order_of(self.table)


def _is_large(path: str) -> bool:
    if (size := os.path.getsize(path)) > LARGE or size < LARGE / 1000:
        return size > LARGE
    # Parquet can be many times smaller than its numbers.
    with open(path, "rb") as file:
        if file.read(5) != b"PAR1\x15":
            return False
    parquet = File(path, peek=False)
    return 8 * parquet.most_lines * len(parquet.head.names) > 2 * LARGE
