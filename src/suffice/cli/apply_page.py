"""The page of `suffice apply`: a summary of the rows that were written, and their Python."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from suffice.cli import pages, scripts
from suffice.cli.applying import Application
from suffice.cli.columns import Variable, worded_columns
from suffice.cli.source import Source
from suffice.core.errors import SufficeError
from suffice.core.text import table as aligned
from suffice.data.files import Table
from suffice.data.symbols import in_order
from suffice.models.classifier import Classifier
from suffice.models.hmm import HMM
from suffice.models.mixture import Mixture
from suffice.models.projection import Projection
from suffice.present.code import call
from suffice.present.facts import gap_notes

Parts = Iterator[tuple[Table, dict[str, Any]]]


@dataclass
class Tally:
    """Totals of the added columns, kept as they pass on their way to the output."""

    rows: int = 0
    impossible: int = 0
    loglik: float = 0.0
    names: list[str] = field(default_factory=list)
    counts: Counter[Any] = field(default_factory=Counter)

    def watch(self, parts: Parts) -> Parts:
        for table, added in parts:
            self.rows, self.names = self.rows + table.n_rows, list(added)
            logliks: Any = added.get("loglik", added.get("sequence_loglik", np.zeros(0)))
            self.impossible += int(np.isneginf(logliks).sum())
            self.loglik += np.nansum(added.get("loglik", 0))
            if decision := _decision(added):
                self.counts.update(added[decision].tolist())
            yield table, added

    def lines(self) -> Iterator[str]:
        yield f"Added columns: {', '.join(self.names[:100])}"
        if {"loglik", "sequence_loglik"} & set(self.names):
            yield f"Total log-likelihood {self.loglik:.3f}"
        if decision := _decision(self.names):
            counts = [(key, self.counts[key]) for key in in_order(self.counts)]
            cells = [(str(key), f"{n:,}", f"{n / self.rows:.1%}") for key, n in counts]
            yield "\n" + aligned([(decision, "rows", "share"), *cells], "<>>")


def _decision(names: Any) -> str | None:
    return next((name for name in ("predicted", "component", "state") if name in names), None)


def write_apply_page(
    path: Path, model_file: Path, loaded: Any, applied: Application, source: Source, tally: Tally,
    output: str,
) -> None:  # fmt: skip
    model, data = applied.model, applied.data(source)
    if "sequence_loglik" in tally.names:
        # Every row repeats its sequence's total.
        tally.loglik = model.loglik(data)
    where = "standard output" if output == "-" else output
    described = text if len(text := repr(model)) < 100 else model.name
    lines = [f"{tally.rows:,} rows were written to {where}.", f"Model: {described}", *tally.lines()]
    impossible = f"The model rules out {tally.impossible:,} of the rows: the loglik there is −inf."
    write = partial(
        pages.write_page, path, f"{model.name} from {model_file}, applied to {tally.rows:,} rows",
        source, lambda _: print(*lines, sep="\n"), _script(model_file, loaded, applied, source),
        model, read=gap_notes(data), warnings=[impossible] * bool(tally.impossible), steps=0,
        label=applied.names[0] if applied.names else str(applied.variable),
    )  # fmt: skip
    # Rows that a fit would refuse, such as impossible ones, can be scored but not drawn.
    with suppress(SufficeError):
        if not source.files:
            decides = isinstance(model, Classifier) and not model._sequential
            return write(data=data, labels=model.predict(data) if decides else None)
    return write()


def _script(model_file: Path, loaded: Any, applied: Application, source: Source) -> list[str]:
    model, names, variable = applied.model, applied.names, applied.variable
    inner = "" if model is loaded else ".model_" if hasattr(loaded, "model_") else ".predictive"
    what: Variable | list[str] = names
    own = model._layout[2] if model._layout[0] == "table" else None
    if model._layout[0] != "table":
        event = variable.event if variable.event in source.table.names else None
        what = Variable(names[0], event) if names else variable
    text = worded_columns(model, names or [variable.column])
    ordering = applied.ordering if model._sequential else None
    calls = _methods(model) | ({"imputed": "impute"} if applied.impute else {})
    decision = _decision(calls)
    return [
        *scripts.reading(source, what, ordering, text=text, known_as=own),
        f"model = {call('sf.load', str(model_file))}{inner}",
        "result = {",
        *[f"    {name!r}: model.{method}(data)," for name, method in calls.items()],
        "}",
        "print(result)",
        *["print(np.nansum(result['loglik']))"] * ("loglik" in calls),
        *[f"print(np.unique(result[{decision!r}], return_counts=True))"] * bool(decision),
    ]


def _methods(model: Any) -> dict[str, str]:
    """The public method behind each kind of added column."""
    if isinstance(model, Projection):
        return {"score": "transform"}
    if isinstance(model, Classifier):
        return {"predicted": "predict", "probability": "predict_proba"}
    if isinstance(model, Mixture):
        return {"loglik": "logpdf", "component": "predict", "probability": "responsibilities"}
    hidden = {"state": "decode", "probability": "smooth"} if isinstance(model, HMM) else {}
    return {"loglik": "logpdf"} | hidden
