"""Some rows of a stream, as the user gave them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from suffice.core.errors import DataError, RowError
from suffice.data.arrays import as_array
from suffice.data.censored import Censored
from suffice.data.sequences import count_rows, joined_rows, taken_rows

#: A place is the number of its file or partition times this, plus its line or row.
SOURCE = 1 << 40


@dataclass
class Batch:
    data: Any
    places: Any
    #: How to name each source, such as "line {} of a.csv"; or one text for all, with two slots.
    sources: Sequence[str] | str
    #: Other columns by their roles: "weights", "labels", "sequence" and "order".
    extras: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def counted(cls, data: Any, sources: str, source: int = 0, first: int = 0) -> Self:
        start = source * SOURCE + first
        return cls(data, range(start, start + count_rows(data)), sources)

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, rows: Any) -> Self:
        places = self.places if isinstance(rows, slice) else np.asarray(self.places)
        extras = {role: _taken(own, rows) for role, own in self.extras.items()}
        return replace(self, data=_taken(self.data, rows), places=places[rows], extras=extras)

    def place(self, row: int) -> str:
        source, number = divmod(int(self.places[row]), SOURCE)
        if isinstance(self.sources, str):
            return self.sources.format(number, source)
        return self.sources[source].replace("{}", str(number), 1)

    @contextmanager
    def naming_places(self) -> Iterator[None]:
        try:
            yield
        except RowError as error:
            raise DataError(f"In {self.place(error.row)}: {error.problem}") from None


def _taken(data: Any, rows: Any) -> Any:
    if isinstance(data, dict):
        return {name: _taken(column, rows) for name, column in data.items()}
    return taken_rows(
        data if isinstance(data, Censored | np.ndarray) else joined_rows([data]), rows
    )


def joined(batches: Sequence[Batch]) -> Batch:
    if len(batches) == 1:
        return batches[0]
    return Batch(
        joined_rows([batch.data for batch in batches]),
        np.concatenate([_numbers(batch.places) for batch in batches]),
        batches[0].sources,
        {
            role: np.concatenate([as_array(batch.extras[role]) for batch in batches])
            for role in batches[0].extras
        },
    )


def _numbers(places: Any) -> Any:
    return np.arange(places.start, places.stop) if isinstance(places, range) else places
