"""Writes a source's rows with what a model makes of each."""

import os
import tempfile
from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from suffice.cli import reporting, scoring
from suffice.cli.columns import Ordering, Variable, listed_columns
from suffice.cli.source import Source
from suffice.data.files import Table
from suffice.data.files.write import write_tables
from suffice.data.streams.batch import SOURCE
from suffice.data.streams.regrouping import arranged, sequences_in, whole_sequences


def write_applied(
    model: Any, roles: dict[str, str], source: Source, columns: list[str] | None, impute: bool,
    output: str | Path,
) -> None:  # fmt: skip
    model, head = scoring.applicable(model, impute), source.table
    variable = Variable(*[roles.get(own.name) for own in fields(Variable)])
    ordering = Ordering(*[roles.get(own.name) for own in fields(Ordering)])
    listed = listed_columns(head, columns) if columns else []
    names, read = scoring.reader_for(model, head, listed, variable, ordering)

    def added(table: Table) -> dict[str, Any]:
        with reporting.naming_places(table):
            data = read(table)
            if model._sequential:
                return scoring.of_steps(model, arranged(data, ordering.extras(table)))
            return scoring.of_cases(model, data) | (
                scoring.imputed(model, data, names) if impute else {}
            )

    if model._sequential and source.files:
        stream = source.read(lambda table: (read(table), ordering.extras(table)))[0]
        write_tables(_lined_up(model, stream, source), output)
    else:
        write_tables(((table, added(table)) for _, table in source.tables()), output)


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
