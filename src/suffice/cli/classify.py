"""`suffice classify`."""

from functools import partial
from typing import Annotated, Any

from typer import Option

from suffice.cli import options
from suffice.cli.reading import Reading, reads_a_file
from suffice.core.errors import ModelError


@reads_a_file
def classify(
    file: options.File,
    label: Annotated[str, Option(metavar="COLUMN", help="The column of each row's class.")],
    columns: options.Columns = None,
    model: Annotated[
        str | None,
        Option(
            "--model", "--method", metavar="lda|qda|rda", help="Which to save; by default the best."
        ),
    ] = None,
    weights: options.Weights = None,
    folds: options.Folds = 5,
    seed: options.Seed = 0,
    as_json: options.Json = False,
    save: options.Save = None,
    report: options.Report = None,
    *,
    reading: Reading,
) -> None:
    """Compare LDA, QDA and RDA by their cross-validated error."""
    import suffice as sf
    from suffice.cli import reporting
    from suffice.cli.columns import read_features
    from suffice.cli.recognition import Contest
    from suffice.inference.class_moments import read_table_of_classes
    from suffice.inference.discriminants import Discriminant
    from suffice.inference.tuning import tuned_rda
    from suffice.present.facts import gap_notes

    rules = {"LDA": Discriminant(1.0), "QDA": Discriminant()}
    trainers: dict[str, Any] = {name: rule.train for name, rule in rules.items()}
    trainers["RDA"] = lambda cases: tuned_rda(cases).train(cases)
    if model and model.upper() not in trainers:
        raise ModelError(f"The model must be lda, qda or rda, not {model!r}.")
    opened = reading.open(file, report, save)
    table = opened.table
    with reporting.naming_places(table):
        names, data, extras = read_features(opened, columns, label, weights)
        labelled = read_table_of_classes(data, extras.get("labels"), extras.get("weights"))
        entries = {name: (labelled, train) for name, train in trainers.items()}
        contest = Contest.held(entries, folds, seed, model and model.upper())
    contest.remarks += (gaps := gap_notes(data) if labelled.rows.gaps else [])
    if save:
        sf.save(contest.classifier, save)
        contest.remarks.append(f"Saved {contest.chosen}.")
    heading = f"{table.find(label)} from {', '.join(names)}"
    show = partial(contest.show, table, heading, columns=names)
    if report:
        from suffice.cli import pages, scripts
        from suffice.inference.uncertainty.refits import of_discriminant
        from suffice.present.code import call

        text = [label] * isinstance(labelled.classes[0], str)
        code = scripts.reading(opened, names, text=text, labels=label, weights=weights)
        estimators = {name: call(f"sf.estimators.{name}") for name in trainers}
        code += [
            scripts.AS_MATRIX,
            *scripts.cross_validating(contest, estimators, seed, bool(weights), bool(opened.files)),
        ]
        rule = rules.get(contest.chosen) or tuned_rda(labelled)
        pages.write_page(
            report, f"Classifying {heading:.100}", opened, show, code, contest.classifier,
            read=gaps, data=labelled, **contest.page_parts(of_discriminant(rule, labelled)),
        )  # fmt: skip
    show(as_json)
