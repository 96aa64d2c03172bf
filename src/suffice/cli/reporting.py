"""What the commands print and write, in terms of the user's file."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from suffice.core.errors import DataError, RowError, SufficeError
from suffice.data.files import Table
from suffice.inference.compare import Comparison, Failure
from suffice.models.latent import Latent
from suffice.present.records import fit_record, plain


def check_outputs(inputs: list[str | Path], outputs: list[Path | None]) -> None:
    """Refuse, before any work is done, to overwrite an input or to write nowhere."""
    wanted = [path for path in outputs if path is not None]
    if len({path.resolve() for path in wanted}) < len(wanted):
        raise DataError("Two outputs have the same name; give each its own.")
    sources = [os.stat(source) for source in inputs if os.path.exists(source)]
    if "-" in inputs:
        sources.append(os.fstat(sys.stdin.fileno()))
    for path in wanted:
        if path.is_dir() or not path.parent.is_dir():
            raise DataError(f"{path} cannot be written: name a file in a folder that exists.")
        if path.exists() and any(os.path.samestat(path.stat(), source) for source in sources):
            raise DataError(f"{path} is an input, and is never overwritten. Choose another name.")


def _placed(error: SufficeError, table: Table) -> SufficeError:
    if not isinstance(error, RowError):
        return error
    return DataError(f"{table.place(error.row).capitalize()}: {error.problem}")


@contextmanager
def naming_places(table: Table) -> Iterator[None]:
    """Turn an error about a row of an array into one about a line of the file."""
    try:
        yield
    except RowError as error:
        raise _placed(error, table) from None


def print_ranking(
    ranking: Comparison, table: Table, heading: str, as_json: bool, ending: str = "", **facts: Any
) -> None:
    """Print a ranking. `facts` go in the JSON, for what `heading` and `ending` say in words."""
    failures = [
        Failure(failure.model, _placed(failure.error, table)) for failure in ranking.failures
    ]
    if not as_json:
        alone = len(ranking) == 1 and not failures and not ranking.notes
        body = ranking.best if alone else replace(ranking, failures=failures)
        print(heading, *table.notes, body, sep="\n")
        if not alone and isinstance(ranking.best.model, Latent):
            print(f"\n{ranking.best}")
        print(ending, end="")
        return
    best = ranking.best
    record = facts | {
        "n": best.n,
        "n_missing": best.n_missing,
        "kind": ranking.kind,
        "method": best.method,
        "criterion": ranking.by,
        "notes": [*table.notes, *ranking.notes],
        "fits": [
            fit_record(fit) | {"delta": delta}
            for fit, delta in zip(ranking, ranking.delta, strict=True)
        ],
        "failures": [{"family": f.model.name, "reason": f.reason} for f in failures],
    }
    print_json(record)


def print_json(record: dict[str, Any]) -> None:
    print(json.dumps(plain(record), indent=2, allow_nan=False))
