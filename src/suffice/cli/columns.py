"""From the columns that options name to data."""

from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from suffice.core.errors import DataError
from suffice.data.censored import Censored
from suffice.data.files import Table
from suffice.data.keys import plain_spelling
from suffice.data.streams.scan import extra_column, measurements
from suffice.data.streams.stream import Stream
from suffice.data.symbols import factorize


@dataclass(frozen=True)
class Variable:
    """Where one variable is in a table: a column, perhaps with events, or two columns of ends."""

    column: str | None = None
    event: str | None = None
    lower: str | None = None
    upper: str | None = None

    @classmethod
    def named(
        cls, table: Table, column: str | None, event: str | None, lower: str | None,
        upper: str | None, taken: list[str | None],
    ) -> Self:  # fmt: skip
        if (lower is None) != (upper is None) or (lower is not None and (column or event)):
            raise DataError("Give --lower and --upper together, in place of --column and --event.")
        if lower is None and column is None:
            choices = default_columns(table, [*taken, event])
            if len(choices) > 1:
                listing = ", ".join(map(repr, choices[:50]))
                raise DataError(f"Name the column to use with --column: {listing}.")
            column = choices[0]
        return cls(*[name and table.find(name) for name in (column, event, lower, upper)])

    def __str__(self) -> str:
        return self.column or f"{self.lower} to {self.upper}"

    def read(self, table: Table, model: Any) -> Any:
        """Labels if the model's symbols are words or still open; otherwise numbers or ranges."""
        layout: Any = model._layout if model else ("number",)
        if layout[0] == "symbol":
            if self.column is None or self.event:
                raise DataError("Categories have no order, so they cannot be censored.")
            return table.labels(self.column) if is_worded(model) else table.numbers(self.column)
        if self.column is None:
            return Censored(table.numbers(self.lower or ""), table.numbers(self.upper or ""))
        if self.event:
            return Censored.right(table.numbers(self.column), table.events(self.event))
        return measurements(table, self.column)


def is_worded(model: Any) -> bool:
    """Whether a model of one variable has symbols that are words, or still open."""
    kind, *rest = model._layout
    return kind == "symbol" and (rest[0] is None or any(isinstance(own, str) for own in rest[0]))


def worded_columns(model: Any, names: list[Any]) -> list[Any]:
    """Those of a model's columns that it reads as text."""
    parts = getattr(getattr(model, "_reader", model), "parts", [model] * len(names))
    return [name for name, part in zip(names, parts, strict=True) if is_worded(part)]


def default_columns(table: Table, taken: list[str | None]) -> list[str]:
    """The only column that no option uses, or else all such that hold numbers."""
    used = {table.find(name) for name in taken if name is not None}
    others = [name for name in table.names if name not in used]
    choices = others if len(others) == 1 else [n for n in table.numeric_names() if n not in used]
    if not others:
        raise DataError("Every column has another use, so none is left to model.")
    if not choices:
        raise DataError(f"No column holds numbers. Name one with --column: {others[:50]}.")
    return choices


def listed_columns(table: Table, texts: list[str]) -> list[str]:
    """Names with commas between, unless the whole text is a name."""
    parts = [
        part for text in texts for part in ([text] if text in table.names else text.split(","))
    ]
    names = [table.find(part) for part in parts if part.strip()]
    if len(set(names)) < len(names) or not names:
        raise DataError(f"Name each column once: {', '.join(texts)}.")
    return names


def read_variables(table: Table, names: list[str], model: Any, keys: Any = None) -> dict[str, Any]:
    """Several columns as a model of tables takes them, under `keys` or their own names."""
    parts = getattr(getattr(model, "_reader", model), "parts", None)
    if parts is None:
        columns = [table.numbers(name) for name in names]
    else:
        columns = [Variable(n).read(table, part) for n, part in zip(names, parts, strict=True)]
    return dict(zip(keys or names, columns, strict=True))


@dataclass(frozen=True)
class Ordering:
    """How a table's rows form sequences. `first` is "day" or "month", for dates."""

    sequence: str | None = None
    order: str | None = None
    first: str | None = None

    @classmethod
    def given(cls, sequence: str | None, order: str | None, day_first: bool | None) -> Self:
        return cls(sequence, order, None if day_first is None else "day" if day_first else "month")

    def extras(self, table: Table) -> dict[str, Any]:
        if len(table.names) == 1 and table.first_blank:
            raise DataError(
                f"It is ambiguous whether the blank {table.first_blank} is a missing step. "
                "Write NA there if it is, or remove it."
            )
        named = {"sequence": self.sequence, "order": self.order}
        extras = {role: read_symbols(table, name, role) for role, name in named.items() if name}
        return extras | (
            {"day_first": np.full(table.n_rows, self.first == "day")} if self.first else {}
        )


def censoring_in(data: Any) -> dict[str, int]:
    """How many values are of each kind; nothing if all are exact."""
    if not isinstance(data, Stream):
        return data.counts if isinstance(data, Censored) else {}
    counts = data.fold(_kinds, lambda a, b: {kind: a[kind] + b[kind] for kind in a})
    return counts if counts and sum(counts.values()) > counts["exact"] else {}


def _kinds(batch: Any) -> dict[str, int]:
    if isinstance(data := batch.data, Censored):
        return data.counts
    return {"exact": int((data == data).sum()), "left": 0, "right": 0, "interval": 0}


def weights_in(table: Table, column: str | None) -> dict[str, Any]:
    return {"weights": table.numbers(column)} if column else {}


def read_symbols(table: Table, column: str, role: str = "labels") -> Any:
    """Numbers if every cell is one, so that 10 follows 9; otherwise text."""
    if table.numeric_above is not None:
        return extra_column(table, role, column)
    labels = table.labels(column)
    with suppress(DataError):
        numbers = table.numbers(column)
        # Text that numbers would merge, such as 1.1 and 1.10 or very long ids, stays text.
        if len(np.unique(numbers)) == len(set(labels.tolist())):
            return numbers
    return labels


def read_classes(table: Table, column: str) -> Any:
    """Letter case may tell short codes apart, as in AA and Aa; in a word it may be a slip."""
    labels, spellings = read_symbols(table, column), {}  # type: ignore[var-annotated]
    for label in factorize(labels)[0]:
        if not isinstance(label, str) or len(label) < 3:
            continue
        if (first := spellings.setdefault(plain_spelling(label), label)) != label:
            raise DataError(
                f"The labels {first!r} and {label!r} differ only in letter case, spaces or "
                "punctuation. Spell them alike if they are one class, or rename one."
            )
    return labels


def roles(*parts: Any) -> dict[str, str]:
    """What a saved model needs to find the same columns again."""
    return {role: name for part in parts if part for role, name in asdict(part).items() if name}


def read_features(
    source: Any, columns: list[str] | None, label: str | None, weights: str | None
) -> tuple[list[str], Any, dict[str, Any]]:
    """The numeric columns that are listed, or else all that no option uses: their names, their
    data, and the labels and weights."""
    head, taken = source.table, [label, weights]
    names = listed_columns(head, columns) if columns else default_columns(head, taken)
    if reused := set(names) & {head.find(name) for name in taken if name}:
        raise DataError(
            f"{min(reused)!r} is the label or the weights, so it cannot also be a feature."
        )

    def read(table: Table) -> tuple[Any, dict[str, Any]]:
        extras = weights_in(table, weights) | labels_in(table, label)
        return {name: table.numbers(name) for name in names}, extras

    data, extras = source.read(read)
    return names, data, extras


def labels_in(table: Table, column: str | None) -> dict[str, Any]:
    return {"labels": read_classes(table, column)} if column else {}
