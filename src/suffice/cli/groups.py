"""`suffice fit --by`: a fit, or a ranking, for each group of rows."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from suffice.cli.columns import read_symbols
from suffice.cli.questions import Answers, Questions
from suffice.cli.reporting import placed, print_failures, print_json
from suffice.core.errors import DataError, FitError, RowError, SufficeError
from suffice.core.text import estimate_text, interval_text
from suffice.core.text import table as text_table
from suffice.data.files import Table
from suffice.data.keys import lookalike_notes, sorted_keys, unkeyed_notes
from suffice.data.sequences import taken_rows
from suffice.inference.candidates import choose_candidates
from suffice.inference.compare import _common_kind, compare
from suffice.inference.fit_text import entries, estimates_text
from suffice.inference.groups import groups_quietly, no_group_fits
from suffice.inference.result import Fit, Options
from suffice.present.records import fit_record


@dataclass
class Grouped:
    """The fits of each group, best first, and why the other groups have none."""

    column: str
    fits: dict[Any, list[Fit]] = field(default_factory=dict)
    answers: dict[Any, Answers] = field(default_factory=dict)
    failures: dict[Any, SufficeError] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    #: The arguments of `compare`, if several families were ranked.
    ranking: dict[str, Any] | None = None


def fit_each(
    table: Table, by: str, data: Any, weights: Any, candidates: Any, asked: Questions, **how: Any
) -> Grouped:
    """`how` holds the `kind`, `criterion` and `method`."""
    found, labels = Grouped(table.find(by)), read_symbols(table, by)
    if candidates is not None and len(candidates) == 1:
        _common_kind(candidates, how["kind"])
        groups = groups_quietly(candidates[0], data, labels, how["method"], weights, Options())
        found.fits = {key: [fit] for key, fit in groups.items()}
        found.failures, found.notes = dict(groups.failures), groups.notes
    else:
        _rank_each(found, labels, data, weights, candidates, **how)
    found.notes += lookalike_notes([*found.fits, *found.failures])
    for key, (best, *_) in list(found.fits.items()):
        asked.check_suits(best.model)
        try:
            found.answers[key] = asked.answer(best)
        except (DataError, FitError) as error:
            found.answers[key] = asked.answer(best, thorough=False)
            found.answers[key].notes.append(f"{error} Its intervals are Wald's.")
    found.failures = {key: placed(error, table) for key, error in found.failures.items()}
    return found


def _rank_each(
    found: Grouped, labels: Any, data: Any, weights: Any, candidates: Any, kind: str | None,
    criterion: str | None, method: str,
) -> None:  # fmt: skip
    keys, codes = sorted_keys(labels)
    if candidates is None:
        # Whether the values are counts is settled once, on them all.
        _, _, kind, found.notes = choose_candidates(data, weights, kind)
    found.ranking = {"candidates": candidates, "kind": kind, "by": criterion, "method": method}
    order = codes.argsort(kind="stable")
    _, *members = np.split(order, codes[order].searchsorted(np.arange(len(keys))))
    found.notes += unkeyed_notes(codes)
    for key, rows in zip(keys, members, strict=True):
        own = taken_rows(data, rows)
        counts = None if weights is None else weights[rows]
        try:
            found.fits[key] = compare(own, weights=counts, **found.ranking).fits
        except RowError as error:
            found.failures[key] = RowError(error.problem, int(rows[error.row]))
        except (DataError, FitError) as error:
            found.failures[key] = error
    if not found.fits:
        raise no_group_fits(found.failures)


def _notes(found: Grouped, key: Any) -> list[str]:
    return found.fits[key][0].notes + found.answers[key].notes


def page_parts(found: Grouped, asked: Questions) -> dict[str, Any]:
    """For `write_page`: each group's best fit, its estimates and its warnings."""
    from suffice.present.listings import of_groups

    best = {key: fits[0] for key, fits in found.fits.items()}
    method = asked.method or "wald"
    # A group whose intervals could not be found by that method has a note that says so.
    rows = ((key, fit, found.answers[key].intervals) for key, fit in best.items())
    notes = [f"{key}: {note}" for key in best for note in _notes(found, key)]
    failures = [f"{key} was not fitted. {error}" for key, error in found.failures.items()]
    return {
        "result": best,
        "intervals": {key: found.answers[key].intervals for key in best},
        "level": asked.level,
        "listings": of_groups(rows, asked.level, method),
        "warnings": found.notes + notes + failures,
    }


def _record(found: Grouped, key: Any) -> dict[str, Any]:
    best, *others = found.fits[key]
    first = fit_record(best) | found.answers[key].record() | {"notes": _notes(found, key)}
    fits = [first, *map(fit_record, others)]
    return {"key": key, "n": best.n, "n_missing": best.n_missing, "fits": fits}


def print_groups(
    found: Grouped, table: Table, heading: str, asked: Questions, as_json: bool, **facts: Any
) -> None:
    notes = [*table.notes, *found.notes]
    if as_json:
        groups = [_record(found, key) for key in found.fits]
        failures = [{"key": key, "reason": str(error)} for key, error in found.failures.items()]
        facts |= {"by": found.column, "notes": notes, "groups": groups, "failures": failures}
        print_json(facts)
        return
    lines = list(_lines(found, asked))
    print(
        f"{heading} by {found.column}",
        *notes,
        text_table(lines, "<><>".ljust(len(lines[0]), "<")),
        sep="\n",
    )
    if remarks := [f"{key}: {note}" for key in found.fits for note in _notes(found, key)]:
        print("", *remarks, sep="\n")
    print_failures(found.failures)


def _lines(found: Grouped, asked: Questions) -> Iterator[list[str]]:
    with_intervals = asked.method is not None or asked.level != Questions.level
    title = next(iter(found.answers.values())).heading(asked.method or "wald")
    quantiles = [f"quantile {p:g} ({title})" for p in asked.quantiles]
    estimates = f"estimates ({title})" if with_intervals else "estimates ± se"
    yield [found.column, "n", "family", "loglik", estimates, *quantiles]
    for key, (best, *_) in found.fits.items():
        answers = found.answers[key]
        estimates = _intervals_text(best, answers) if with_intervals else estimates_text(best)
        quantiles = [_with_interval(q["value"], q["se"], q["interval"]) for q in answers.quantiles]
        about = str(key), f"{best.n:,.10g}", best.model.name, f"{best.loglik:.2f}"
        yield [*about, estimates, *quantiles]


def _intervals_text(fit: Fit, answers: Answers) -> str:
    return ", ".join(
        f"{label} {_with_interval(value, se, ends)}"
        for label, value, se, *ends in entries(fit, answers.intervals)
        if se is not None
    )


def _with_interval(value: float, se: float, ends: Any) -> str:
    interval = interval_text(ends[0], ends[1], se)
    return estimate_text(value, se).partition(" ")[0] + f" ({interval})" * bool(interval)


def write_groups(found: Grouped, table: Table, destination: Path) -> None:
    """A row for each group, with a column for every estimate that some group has."""
    import pyarrow as pa

    from suffice.data.files.arrow import from_texts
    from suffice.data.files.cells import Decimal
    from suffice.data.files.layout import Grid
    from suffice.data.files.write import write_table

    records: list[dict[str, Any]] = []
    for key, (best, *_) in found.fits.items():
        answers = found.answers[key]
        record = {
            "n": best.n,
            "family": best.model.name,
            "loglik": best.loglik,
            "aic": best.aic,
            "bic": best.bic,
        }
        numbers: list[Any] = [
            line for line in entries(best, answers.intervals) if line[2] is not None
        ]
        numbers += [
            (f"quantile_{q['p']:g}", q["value"], q["se"], *q["interval"]) for q in answers.quantiles
        ]
        for label, *parts in numbers:
            record |= {
                label + end: part
                for end, part in zip(("", "_se", "_low", "_high"), parts, strict=True)
            }
        records.append(record | {"note": " ".join(_notes(found, key))})
    records += [{"note": str(error)} for error in found.failures.values()]
    names = sorted({name: None for record in records for name in record}, key="note".__eq__)
    columns = {
        name: [r.get(name, "" if name == "family" else np.nan) for r in records] for name in names
    }
    keys = pa.table([from_texts(map(str, [*found.fits, *found.failures]))], ["key"])
    grid = Grid([found.column], keys, np.arange(len(keys)), "row", [])
    write_table(Table(grid, Decimal(), table.origin), columns, destination)
