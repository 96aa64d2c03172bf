"""Classifiers ranked by their cross-validated error."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from suffice.cli.reporting import print_json
from suffice.core.errors import FitError, SufficeError
from suffice.core.text import table as aligned
from suffice.core.types import Floats
from suffice.data.files import Table
from suffice.inference.classification import Labelled, classifier_from, confusion, fit_classes
from suffice.inference.result import Options
from suffice.models.classifier import Classifier

Train = Callable[[Labelled], Classifier]


@dataclass
class Contest:
    """Each entry's confusion matrix by its name, the best first, and the winner fitted to all."""

    folds: int
    confusions: dict[str, Floats]
    failures: dict[str, str]
    best: Classifier
    notes: list[str] = field(default_factory=list)

    @classmethod
    def held(
        cls,
        entries: dict[str, tuple[Labelled, Train]],
        folds: int,
        seed: int,
        chosen: str | None = None,
    ) -> "Contest":
        confusions, failures = {}, {}
        for name, (labelled, train) in entries.items():
            try:
                confusions[name] = confusion(labelled, train, folds, seed)
            except SufficeError as error:
                if len(entries) == 1:
                    raise
                failures[name] = getattr(error, "problem", str(error))
        if not confusions:
            raise FitError(f"Nothing could be fitted. {next(iter(failures.values()))}")
        confusions = dict(sorted(confusions.items(), key=lambda entry: _error(entry[1])))
        labelled, train = entries[chosen or next(iter(confusions))]
        with warnings.catch_warnings(record=True, action="always") as caught:
            best = train(labelled)
        return cls(folds, confusions, failures, best, [str(w.message) for w in caught or ()])

    def show(self, table: Table, heading: str, as_json: bool, **facts: Any) -> None:
        notes, classes = [*table.notes, *self.notes], self.best.classes
        if as_json:
            entries = [
                {
                    "model": name,
                    "error": _error(matrix),
                    "accuracy": 1 - _error(matrix),
                    "confusion": matrix,
                }
                for name, matrix in self.confusions.items()
            ]
            failures = [{"model": name, "reason": why} for name, why in self.failures.items()]
            print_json(
                facts
                | {
                    "classes": classes,
                    "folds": self.folds,
                    "notes": notes,
                    "models": entries,
                    "failures": failures,
                }
            )
            return
        errors = [("model", "error", "wrong")] + [
            (
                name,
                f"{_error(matrix):.1%}",
                f"{matrix.sum() - matrix.trace():.10g} of {matrix.sum():.10g}",
            )
            for name, matrix in self.confusions.items()
        ]
        print(
            heading,
            *notes,
            f"Ranked by {self.folds}-fold cross-validated error\n",
            aligned(errors, "<>>"),
            sep="\n",
        )
        for name, matrix in self.confusions.items():
            lines = [["true \\ decided", *map(str, classes)]]
            lines += [
                [str(c), *[f"{x:.10g}" for x in row]]
                for c, row in zip(classes, matrix, strict=True)
            ]
            print(f"\n{name}\n{aligned(lines, '<' + '>' * len(classes))}")
        if self.failures:
            print(
                "\nNot fitted:",
                *[f"{name}: {why}" for name, why in self.failures.items()],
                sep="\n",
            )


def _error(matrix: Floats) -> float:
    return float((matrix.sum() - matrix.trace()) / matrix.sum())


def recognize(
    data: Any, classes: Any, candidates: list[Any], folds: int, restarts: int | None, seed: int
) -> Contest:
    """One HMM per class, for each candidate."""

    def train(labelled: Labelled) -> Classifier:
        return classifier_from(
            labelled.classes,
            labelled.sizes,
            fit_classes(labelled, Options(restarts=restarts, seed=seed)),
        )

    entries: dict[str, tuple[Labelled, Train]] = {
        model.name: (Labelled.read(model, data, classes), train) for model in candidates
    }
    return Contest.held(entries, folds, seed)
