"""A source's rows, with what a model makes of each."""

import os
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from suffice.cli import reporting, scoring
from suffice.cli.columns import Ordering, Variable, listed_columns
from suffice.cli.source import Source
from suffice.data.files import Table
from suffice.data.streams.batch import SOURCE
from suffice.data.streams.regrouping import arranged, sequences_in, whole_sequences


@dataclass
class Application:
    """A model, and where its data are in a file. `read` takes them from some of its rows."""

    model: Any
    names: list[str]
    variable: Variable
    ordering: Ordering
    impute: bool
    read: Callable[[Table], Any]

    @classmethod
    def to(
        cls, head: Table, model: Any, roles: dict[str, str], columns: list[str] | None, impute: bool
    ) -> Self:
        model = scoring.applicable(model, impute)
        variable = Variable(*[roles.get(own.name) for own in fields(Variable)])
        ordering = Ordering(*[roles.get(own.name) for own in fields(Ordering)])
        listed = listed_columns(head, columns) if columns else []
        names, read = scoring.reader_for(model, head, listed, variable, ordering)
        return cls(model, names, variable, ordering, impute, read)

    def parts(self, source: Source) -> Iterator[tuple[Table, dict[str, Any]]]:
        """Some rows at a time, with the columns that are added to them."""
        if self.model._sequential and source.files:
            return _lined_up(self.model, source.read(self._with_extras)[0], source)
        return ((table, self._added(table)) for _, table in source.tables())

    def data(self, source: Source) -> Any:
        data, extras = source.read(self._with_extras)
        if not self.model._sequential:
            return data
        return whole_sequences(data) if source.files else arranged(data, extras)

    def _with_extras(self, table: Table) -> tuple[Any, dict[str, Any]]:
        return self.read(table), self.ordering.extras(table) if self.model._sequential else {}

    def _added(self, table: Table) -> dict[str, Any]:
        with reporting.naming_places(table):
            data, extras = self._with_extras(table)
            if self.model._sequential:
                return scoring.of_steps(self.model, arranged(data, extras))
            return scoring.of_cases(self.model, data) | (
                scoring.imputed(self.model, data, self.names) if self.impute else {}
            )


def _lined_up(model: Any, stream: Any, source: Source) -> Iterator[tuple[Table, dict[str, Any]]]:
    """A sequence's rows may lie anywhere, so its results wait on disk, by their lines."""
    firsts, store = np.cumsum([0, *[file.most_lines + 1 for file in source.files]]), None
    with tempfile.TemporaryFile() as scratch:
        for batch in whole_sequences(stream).items():
            with batch.naming_places():
                found = scoring.of_steps(model, sequences_in(batch))
            if store is None:
                store = _scratch_table(scratch, found, int(firsts[-1]), model)
            number, line = np.divmod(batch.places, SOURCE)
            for name, own in found.items():
                store[name][firsts[number] + line] = own
        for number, table in source.tables() if store is not None else ():
            rows = np.asarray(store)[firsts[number] + np.asarray(table.lines)]
            yield table, {name: rows[name] for name in found}


def _scratch_table(file: Any, columns: dict[str, Any], length: int, model: Any) -> Any:
    text = f"U{max(len(str(name)) for name in getattr(model, 'classes', ['x']))}"
    kind = np.dtype([(n, text if own.dtype.hasobject else own.dtype) for n, own in columns.items()])
    # A full disk kills a process that writes to a mapped file, unless the room is claimed first.
    if hasattr(os, "posix_fallocate"):
        os.posix_fallocate(file.fileno(), 0, length * kind.itemsize)
    return np.memmap(file, kind, "w+", shape=length)
