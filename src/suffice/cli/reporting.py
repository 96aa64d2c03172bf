"""What the commands print and write, in terms of the user's file."""

import json
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from suffice.cli.questions import Answers, Questions
from suffice.core.errors import DataError, RowError, SufficeError
from suffice.data.files import Table
from suffice.inference.compare import Comparison, Failure
from suffice.inference.fit_text import fit_text
from suffice.models.latent import Latent
from suffice.present.records import fit_record, plain

#: The best fit's standard errors are worth this many times the wait of the others'.
_PATIENCE = 5.0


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


def placed(error: SufficeError, table: Table) -> SufficeError:
    if not isinstance(error, RowError):
        return error
    return DataError(f"{table.place(error.row).capitalize()}: {error.problem}")


@contextmanager
def naming_places(table: Table) -> Iterator[None]:
    """Turn an error about a row of an array into one about a line of the file."""
    try:
        yield
    except RowError as error:
        raise placed(error, table) from None


@contextmanager
def suggesting_categories(table: Table, column: str | None) -> Iterator[None]:
    """Add the remedy to an error from reading a column of words as numbers."""
    try:
        yield
    except DataError as error:
        if column and column not in table.numeric_names() and table.has_words(column):
            hint = "If the values are categories, add --kind categories."
            raise DataError(f"{placed(error, table)} {hint}") from None
        raise


def print_ranking(
    ranking: Comparison, table: Table, heading: str, as_json: bool, ending: str = "",
    answers: Sequence[Answers] = (), warning: str | None = None, /, **facts: Any,
) -> None:  # fmt: skip
    """Print a ranking. `facts` go in the JSON, for what `heading` and `ending` say in words.

    `answers` are those of the fits in their order, or of the first few.
    """
    failures = [
        Failure(failure.model, placed(failure.error, table)) for failure in ranking.failures
    ]
    best = ranking.best
    warnings = [*(answers[0].notes if answers else []), *filter(None, [warning])]
    if not as_json:
        alone = len(ranking) == 1 and not failures and not ranking.notes
        special = answers and (answers[0].method, answers[0].level) != ("wald", Questions.level)
        parts = [] if alone else [str(replace(ranking, failures=failures))]
        if special and best.model._parametric:
            parts.append(
                fit_text(best, answers[0].intervals, answers[0].heading(answers[0].method))
            )
        elif alone or isinstance(best.model, Latent) or (answers and answers[0].quantiles):
            parts.append(str(best))
        if answers and answers[0].quantiles:
            parts.append(answers[0].quantile_table())
        print(heading, *table.notes, "\n\n".join(parts + warnings), sep="\n")
        print(ending, end="")
        return
    fits = [
        fit_record(fit, _PATIENCE if fit is best else 1.0) | {ranking.by: score, "delta": delta}
        for fit, score, delta in zip(ranking, ranking.scores, ranking.delta, strict=True)
    ]
    for own, answer in zip(fits, answers, strict=False):
        own |= answer.record()
    record = facts | {
        "n": best.n,
        "n_missing": best.n_missing,
        "kind": ranking.kind,
        "method": best.method,
        "criterion": ranking.by,
        "notes": [*table.notes, *ranking.notes, *warnings],
        "fits": fits,
        "failures": [{"family": f.model.name, "reason": f.reason} for f in failures],
    }
    print_json(record)


def print_failures(reasons: dict[Any, Any]) -> None:
    if reasons:
        print("\nNot fitted:", *[f"{name}: {why}" for name, why in reasons.items()], sep="\n")


def print_json(record: dict[str, Any]) -> None:
    print(json.dumps(plain(record), indent=2, allow_nan=False))
