"""Classifiers ranked by their cross-validated error."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Self

from suffice.cli.reporting import print_failures, print_json
from suffice.core.errors import FitError, SufficeError
from suffice.core.text import table as aligned
from suffice.core.types import Floats
from suffice.data.files import Table
from suffice.inference.classification import classifier_from, confusion, fit_classes
from suffice.inference.labelled import Labelled
from suffice.inference.result import Options
from suffice.models.classifier import Classifier

Train = Callable[[Labelled], Classifier]


@dataclass
class Contest:
    """Each entry's confusion matrix by its name, the best first."""

    folds: int
    confusions: dict[str, Floats]
    failures: dict[str, str]
    #: The name of the best entry, unless another was asked for, and its fit to all the cases.
    chosen: str
    classifier: Classifier
    cases: Labelled
    notes: list[str]
    #: What is printed with the notes, but is no warning.
    remarks: list[str] = field(default_factory=list)

    @classmethod
    def held(
        cls, entries: dict[str, tuple[Labelled, Train]], folds: int, seed: int,
        chosen: str | None = None,
    ) -> Self:  # fmt: skip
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
        chosen = chosen or next(iter(confusions))
        labelled, train = entries[chosen]
        with warnings.catch_warnings(record=True, action="always") as caught:
            classifier = train(labelled)
        notes = [str(warning.message) for warning in caught or ()]
        return cls(folds, confusions, failures, chosen, classifier, labelled, notes)

    def show(self, table: Table, heading: str, as_json: bool, **facts: Any) -> None:
        notes, classes = [*table.notes, *self.notes, *self.remarks], self.classifier.classes
        if as_json:
            models = [
                {"model": name, "error": _error(own), "accuracy": 1 - _error(own), "confusion": own}
                for name, own in self.confusions.items()
            ]
            failures = [{"model": name, "reason": why} for name, why in self.failures.items()]
            facts |= {"classes": classes, "folds": self.folds, "notes": notes}
            print_json(facts | {"models": models, "failures": failures})
            return
        errors = [("model", "error", "wrong")] + [
            (name, f"{_error(own):.1%}", f"{own.sum() - own.trace():.10g} of {own.sum():.10g}")
            for name, own in self.confusions.items()
        ]
        title = f"Ranked by {self.folds}-fold cross-validated error\n"
        print(heading, *notes, title, aligned(errors, "<>>"), sep="\n")
        for name, matrix in self.confusions.items():
            lines = [["true \\ decided", *map(str, classes)]]
            lines += [
                [str(c), *[f"{x:.10g}" for x in row]]
                for c, row in zip(classes, matrix, strict=True)
            ]
            print(f"\n{name}\n{aligned(lines, '<' + '>' * len(classes))}")
        print_failures(self.failures)

    def page_parts(self, reweighting: Any) -> dict[str, Any]:
        """For `write_page`: the chosen classifier, its confusion matrix and its warnings."""
        from suffice.present.confusions import confusion_figure
        from suffice.present.model_listings import of_model

        title = f"The model: {self.chosen}, fitted to all the data"
        listings = [replace(own, title=title) for own in of_model(self.classifier, reweighting)]
        figures = {}
        if (matrix := self.confusions.get(self.chosen)) is not None:
            title = f"{self.chosen}, cross-validated"
            figures["confusion matrix"] = confusion_figure(matrix, self.classifier.classes, title)
        failures = [f"{name} was not fitted. {why}" for name, why in self.failures.items()]
        return {"listings": listings, "figures": figures, "warnings": self.notes + failures}


def _error(matrix: Floats) -> float:
    return float((matrix.sum() - matrix.trace()) / matrix.sum())


def by_name(candidates: list[Any]) -> dict[str, Any]:
    """Those that differ only in what they hold fixed share a name, so they are numbered."""
    named: dict[str, Any] = {}
    for model in candidates:
        namesakes = [other for other in candidates if other.name == model.name]
        named[model.name + f" #{namesakes.index(model) + 1}" * (len(namesakes) > 1)] = model
    return named


def recognize(
    data: Any, classes: Any, candidates: dict[str, Any], folds: int, restarts: int | None, seed: int
) -> Contest:
    """One HMM per class, for each candidate."""

    def train(labelled: Labelled) -> Classifier:
        fits = fit_classes(labelled, Options(restarts=restarts, seed=seed))
        return classifier_from(labelled.classes, labelled.sizes, fits)

    entries: dict[str, tuple[Labelled, Train]] = {
        name: (Labelled.read(model, data, classes), train) for name, model in candidates.items()
    }
    return Contest.held(entries, folds, seed)
