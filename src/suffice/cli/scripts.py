"""The Python on a command's page, which reads the same file and prints the same numbers."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from suffice.cli.columns import Ordering, Variable
from suffice.cli.questions import Answers
from suffice.cli.source import Source
from suffice.present.code import Code, call, code_of, remaking


def reading(
    source: Source, what: Variable | Sequence[str], ordering: Ordering | None = None, *,
    text: Iterable[str | None] = (), known_as: Sequence[str] | None = None, **roles: str | None,
) -> list[str]:  # fmt: skip
    """Lines that set `table`, `data`, and a variable for each of the `roles` that has a column.

    The columns in `text` are not read as numbers. `known_as` has the model's names for the columns.
    """
    find, options, lines = source.table.find, source.reading.options, []
    if (file := source.reading.name) == "-":
        file = "input.csv"
        lines.append(f"# The command read standard input. Save those rows as {file} first.")
    one = what if isinstance(what, Variable) else None
    own: Any = [*filter(None, [one.column, one.lower, one.upper])] if one else what
    own = list(map(find, own))
    steps = ordering or Ordering()
    by, order = (name and find(name) for name in (steps.sequence, steps.order))
    others = [by, order, *roles.values()]
    used = list(dict.fromkeys(find(name) for name in (*own, *others) if name))
    codes = [find(name) for name in text if name and find(name) in source.table.numeric_names()]
    lines.append(f"table = {call('sf.scan', file, used, text=codes or None, **options)}.collect()")
    if known_as and list(known_as) != own:
        renamed = dict(zip(known_as, map(_column, own), strict=True))
        lines, own = [*lines, f"table |= {code_of(renamed)}"], list(known_as)
    data: Any = {name: _column(name) for name in own}
    if one:
        data = _column(own[0]) if one.column else call("sf.Censored", *map(_column, own))
    if one and one.event:
        lines.insert(0, "from suffice.data.files import read_table\n")
        events = call(f"{call('read_table', file, **options)}.events", one.event)
        data = call("sf.Censored.right", data, events)
    if ordering:
        first = ordering.first and ordering.first == "day"
        arrangement = {"by": by, "order": order, "columns": own, "day_first": first}
        data = call("sf.Sequences.from_frame", Code("table"), **arrangement)
    lines.append(f"data = {code_of(data)}")
    return lines + [f"{role} = {_column(find(name))}" for role, name in roles.items() if name]


def _column(name: str) -> Code:
    return Code(f"table[{name!r}]")


def _variables(**roles: str | None) -> dict[str, Code | None]:
    """The arguments that pass on what `reading` has set."""
    return {role: Code(role) if name else None for role, name in roles.items()}


def ranking(result: Any, **roles: str | None) -> list[str]:
    code = remaking(result, **_variables(**roles))
    return [f"result = {code}", "print(result)", "print(result.best)"]


def numbering(names: Sequence[Any]) -> list[str]:
    """For a mixture's labels, since Python reads a number as a component's own position."""
    positions = {name: j for j, name in enumerate(names)}
    if all(isinstance(name, str) or name == j for name, j in positions.items()):
        return []
    return [f"labels = [{code_of(positions)}.get(label, -1) for label in labels]"]


def answering(fit: str, answers: Answers) -> list[str]:
    """What `--interval` and `--quantile` asked of the fit that has this name."""
    lines = []
    if (answers.level, answers.method) != (0.95, "wald"):
        lines.append(f"print({call(f'{fit}.interval', answers.level, answers.method)})")
    for own in answers.quantiles:
        ends = call("quantile.interval", answers.level, own["method"])
        lines.append(f"quantile = {fit}.derive(lambda model: model.quantile({own['p']}))")
        lines.append(f"print({own['p']}, quantile.value, quantile.se, {ends})")
    return lines


def grouping(found: Any, data: Any, weights: str | None) -> list[str]:
    """`result` is each group's best fit by its key."""
    if found.ranking is None:
        first = next(iter(found.fits.values()))[0]
        how = {"method": None if first.method == "ml" else first.method}
        placed = first.template, Code("data"), Code("keys")
        lines = [f"result = {call('sf.fit_groups', *placed, **how, **_variables(weights=weights))}"]
    else:
        own = Code("data[rows]")
        if hasattr(data, "strict"):
            own = Code("sf.Censored(data.lower[rows], data.upper[rows], data.strict[rows])")
        ranked = call("sf.compare", own, **found.ranking, weights=weights and Code("weights[rows]"))
        lines = [
            "result = {}",
            "for key in sorted({key for key in keys.tolist() if key == key} - {None}):",
            "    rows = keys == key",
            "    try:",
            f"        result[key] = {ranked}.best",
            "    except sf.SufficeError as error:",
            "        print(key, error)",
        ]
    shown = ["print(key, fit)", *answering("fit", next(iter(found.answers.values())))]
    return [*lines, "for key, fit in result.items():", *[f"    {line}" for line in shown]]


def posterior(
    result: Any, level: float, weights: str | None, earlier: Path | None, saved: Path | None
) -> list[str]:
    extras, load = _variables(weights=weights), call("sf.load", str(earlier))
    if not earlier:
        code = str(remaking(result, **extras))
    elif saved and saved.resolve() == earlier.resolve():
        code = f"{load}  # It now holds these rows too."
    else:
        code = call(f"{load}.update", Code("data"), **extras)
    asked = [f"print(result.interval({level}))"] * (level != 0.95)
    return [f"result = {code}", "print(result)", *asked]


AS_MATRIX = "data = np.column_stack(list(data.values()))"


def projecting(estimator: Code, labels: str | None, weights: str | None) -> list[str]:
    given = {"y": labels and Code("labels"), "sample_weight": weights and Code("weights")}
    return [
        AS_MATRIX,
        f"result = {call(f'{estimator}.fit', Code('data'), **given)}",
        "print(result.explained_variance_ratio_)",
        "print(result.components_.T)",
    ]


def cross_validating(
    contest: Any, estimators: dict[str, Code], seed: int, weighted: bool, streamed: bool
) -> list[str]:
    """From `data`, which a mask can index, and `labels`, with one for each case."""
    lines = ["data, labels, weights = [own[weights > 0] for own in (data, labels, weights)]"]
    known, held, every = ", weights[~held]", "weights[held]", ", weights"
    if not weighted:
        lines, known, held, every = [], "", "1", ""
    caveat = "# A large streamed file is dealt piece by piece, so its folds can differ from these."
    return [
        *lines,
        "candidates = {",
        *[f"    {name!r}: {estimators[name]}," for name in contest.confusions],
        "}",
        "# The cases are shuffled, and each class is dealt evenly to the folds.",
        *[caveat] * streamed,
        "classes, truth = np.unique(labels, return_inverse=True)",
        f"order = np.random.default_rng({seed}).permutation(len(truth))",
        "fold = np.empty(len(truth), int)",
        f"fold[order[truth[order].argsort(stable=True)]] = np.arange(len(truth)) % {contest.folds}",
        "confusions = {}",
        "for name, estimator in candidates.items():",
        "    confusions[name] = matrix = np.zeros((len(classes), len(classes)))",
        "    for held in (fold == number for number in np.unique(fold)):",
        f"        estimator.fit(data[~held], truth[~held]{known})",
        f"        np.add.at(matrix, (truth[held], estimator.predict(data[held])), {held})",
        "    print(f'{name}: {1 - matrix.trace() / matrix.sum():.1%}', classes, matrix, sep='\\n')",
        f"result = {estimators[contest.chosen]}.fit(data, labels{every})",
        "print(result.model_)",
    ]
