"""The page that `--report` writes, and the Python on it that reads the same file."""

import io
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any

from suffice.cli.columns import Ordering, Variable
from suffice.cli.source import Source
from suffice.present.code import Code, call, code_of, remaking
from suffice.present.pictures.scene import Scene
from suffice.present.reports import write_report


def write_page(
    path: Path, source: Source | None, show: Callable[[bool], None], code: Sequence[str],
    result: Any, *, data: Any = None, label: str = "value", warnings: Sequence[str] = (),
) -> None:  # fmt: skip
    """`show` prints the command's output, as JSON if it is told to."""
    with redirect_stdout(io.StringIO()) as printed:
        show(False)
    text, read = printed.getvalue().strip(), []
    if source:
        table, more = source.table, f", in {len(source.files)} files" * (len(source.files) > 1)
        size = "streamed" if source.files else f"{table.n_rows:,} rows"
        read = [
            f"{source.reading.name}{more}: {size}",
            f"Its columns: {', '.join(table.names[:100])}",
            *table.notes,
        ]
    scene = Scene(result, data, label=label)
    imports = ["import pandas"] * any("pandas.DataFrame(data)" in line for line in code)
    script = "\n".join([*imports, "import suffice as sf", "", *code, ""])
    write_report(path, scene, text.partition("\n")[0], read, text, script, warnings)


def fitting(result: Any, **options: Any) -> Callable[..., Any]:
    return partial(remaking, result, **options)


def mixing(ranking: Any, names: Sequence[Any]) -> Callable[..., Any]:
    """`names` are the labels in order. Python reads a number as a component's own position."""
    positions = {name: j for j, name in enumerate(names)}

    def make(weights: Any, labels: Any) -> Any:
        if any(not isinstance(name, str) and name != j for name, j in positions.items()):
            labels = Code(f"[{code_of(positions)}.get(label, -1) for label in {labels}]")
        return remaking(ranking, weights=weights, labels=labels)

    return make


def updating(earlier: Path, saved: Path | None) -> Callable[..., Any]:
    load = call("sf.load", str(earlier))
    if saved and saved.resolve() == earlier.resolve():
        return lambda weights: f"{load}  # It now holds these rows too."
    return partial(call, f"{load}.update", Code("data"))


def grouping(fits: dict[Any, Any]) -> Callable[..., Any]:
    """One call for each family that was best in some group."""

    def make(**extras: Any) -> str:
        kinds = dict.fromkeys((fit.template, fit.method) for fit in fits.values())
        return code_of(
            [
                call("sf.fit_groups", model, Code("data"), method=how, **extras)
                for model, how in kinds
            ]
        )

    return make


def estimating(name: str, *placed: Any, **options: Any) -> Callable[..., Any]:
    def make(weights: Any = None, labels: Any = None) -> Code:
        estimator = call(f"sf.estimators.{name}", *placed, **options)
        table = Code("pandas.DataFrame(data)")
        return call(f"{estimator}.fit", table, y=labels, sample_weight=weights)

    return make


def recognizing(model: Any, **options: Any) -> Callable[..., Any]:
    estimator = call("sf.estimators.HMMClassifier", model, **options)
    return lambda labels: f"{estimator}.fit(data, {labels}[data.positions[data.starts[:-1]]])"


def script(
    source: Source, what: Variable | Sequence[str], make: Callable[..., Any],
    ordering: Ordering | None = None, **roles: str | None,
) -> list[str]:  # fmt: skip
    """`make` gives the code for the result, from that for the columns with these `roles`."""
    extras = {role: _column(source, name) for role, name in roles.items()}
    return [
        *_reading(source, what, *roles.values(), ordering=ordering),
        f"result = {make(**extras)}",
    ]


def _column(source: Source, name: str | None) -> Code | None:
    return None if name is None else Code(f"table[{source.table.find(name)!r}]")


def _reading(
    source: Source,
    what: Variable | Sequence[str],
    *others: str | None,
    ordering: Ordering | None = None,
) -> list[str]:
    """Lines that set `data`, and `table` to those columns and the `others`."""
    data: Any
    if isinstance(what, Variable):
        names, data = [what.column, what.lower, what.upper], _column(source, what.column)
        if what.column is None:
            data = call("sf.Censored", _column(source, what.lower), _column(source, what.upper))
    else:
        names, data = list(what), {name: _column(source, name) for name in what}
    if ordering:
        names += [ordering.sequence, ordering.order]
    used = list(dict.fromkeys(source.table.find(name) for name in (*names, *others) if name))
    options = source.reading.options
    lines = [f"table = {call('sf.scan', source.reading.name, used, **options)}.collect()"]
    if isinstance(what, Variable) and what.event:
        events = f"{call('read_table', source.reading.name, **options)}.events({what.event!r})"
        lines.insert(0, "from suffice.data.files import read_table\n")
        data = call("sf.Censored.right", data, Code(events))
    if ordering:
        by, order = (
            name and source.table.find(name) for name in (ordering.sequence, ordering.order)
        )
        own = [what.column] if isinstance(what, Variable) else what
        first = ordering.first and ordering.first == "day"
        data = call(
            "sf.Sequences.from_frame",
            Code("table"),
            by=by,
            order=order,
            columns=own,
            day_first=first,
        )
    return [*lines, f"data = {code_of(data)}"]
