"""`suffice hmm`."""

from typing import Annotated

from typer import Option

from suffice.cli import options
from suffice.cli.reading import Reading, reads_a_file
from suffice.core.errors import DataError


@reads_a_file
def hmm(
    file: options.File,
    states: Annotated[
        str, Option("--states", "-k", metavar="N-M", help="The numbers of states to try.")
    ] = "2-5",
    columns: options.Columns = None,
    sequence: options.SequenceColumn = None,
    order: options.Order = None,
    day_first: options.DayFirst = None,
    family: options.Family = None,
    structure: options.Structure = "full",
    topology: Annotated[
        str,
        Option(
            metavar="ergodic|left-to-right", parser=str.lower, help="Which transitions can happen."
        ),
    ] = "ergodic",
    skips: Annotated[int, Option(min=0, help="How many states left-to-right may pass over.")] = 0,
    stationary: Annotated[
        bool, Option("--stationary", help="Start sequences in the stationary distribution.")
    ] = False,
    forecast: Annotated[
        int | None, Option(min=1, metavar="N", help="Forecast N steps after each sequence.")
    ] = None,
    label: Annotated[
        str | None, Option(metavar="COLUMN", help="Each sequence's class: fit an HMM per class.")
    ] = None,
    folds: options.Folds = 5,
    criterion: options.Criterion = None,
    restarts: options.Restarts = None,
    seed: options.Seed = 0,
    as_json: options.Json = False,
    save: options.Save = None,
    report: options.Report = None,
    *,
    reading: Reading,
) -> None:
    """Fit hidden Markov models, and choose the number of states."""
    import suffice as sf
    from suffice.cli import recognition, reporting
    from suffice.cli.columns import Ordering, labels_in, roles
    from suffice.cli.members import Members
    from suffice.cli.model_names import parse_counts
    from suffice.data.streams.regrouping import (
        arranged,
        over_sequences,
        per_sequence,
        whole_sequences,
    )
    from suffice.present.forecasts import forecast_code, forecast_records, forecast_text
    from suffice.present.saving import write_model

    if label and (forecast or not sequence):
        raise DataError("--label needs --sequence, and does not go with --forecast.")
    if label and criterion:
        raise DataError("--label ranks by the cross-validated error, so leave out --criterion.")
    counts, ordering = parse_counts(states, "--states"), Ordering.given(sequence, order, day_first)
    opened = reading.open(file, report, save)
    table = opened.table
    with reporting.naming_places(table):
        members = Members.chosen(table, columns, family, structure, [sequence, order, label])
        candidates = [
            sf.HMM(
                model,
                k,
                shared=shared,
                topology=topology,
                skips=skips,
                starts_stationary=stationary,
            )
            for model, k, shared in members.sized(counts)
        ]
        data, extras = opened.read(
            lambda t: (members.read(t), ordering.extras(t) | labels_in(t, label))
        )
        data = whole_sequences(data) if opened.files else arranged(data, extras)
        count = over_sequences(data, len)
        heading = f"{', '.join(members.names)} in {count:,} sequence{'s' * (count > 1)}"
        facts = {"columns": members.names, "sequences": count}
        if label:
            classes = per_sequence(data, extras["labels"], repr(label)) if extras else None
            named = recognition.by_name(candidates)
            contest = recognition.recognize(data, classes, named, folds, restarts, seed)
        else:
            ranking = sf.compare(
                data, candidates, by=criterion, folds=folds, restarts=restarts, seed=seed
            )
    if save:
        write_model(
            contest.classifier if label else ranking.best, save, roles(members.variable, ordering)
        )
    ending = ""
    if forecast:
        model = ranking.best.model
        records = over_sequences(data, lambda own: forecast_records(model, own, forecast))
        facts["forecast"], ending = records, f"\n{forecast_text(records, several=count > 1)}\n"

    def show(as_json: bool) -> None:
        if label:
            contest.show(table, heading, as_json, **facts)
        else:
            reporting.print_ranking(ranking, table, heading, as_json, ending, **facts)

    if report:
        from suffice.cli import pages, scripts
        from suffice.inference.uncertainty.refits import of_classes
        from suffice.present.code import call
        from suffice.present.facts import gap_notes

        what, text = members.variable or members.names, members.worded
        text += [label] if label and isinstance(contest.classifier.classes[0], str) else []
        code = scripts.reading(opened, what, ordering, text=text, labels=label)
        if label:
            how = {"n_init": restarts, "random_state": seed}
            estimators = {n: call("sf.estimators.HMMClassifier", named[n], **how) for n in named}
            code.append(
                "labels = labels[data.positions[data.starts[:-1]]]  # One for each sequence."
            )
            code += scripts.cross_validating(contest, estimators, seed, False, bool(opened.files))
            pages.write_page(
                report, f"Recognising {table.find(label)} from {heading:.100}", opened, show, code,
                contest.classifier, read=gap_notes(data),
                **contest.page_parts(of_classes(contest.classifier, contest.cases)),
            )  # fmt: skip
        else:
            code += scripts.ranking(ranking, labels=None)
            code += forecast_code(ranking.best.model, forecast) if forecast else []
            pages.write_page(
                report, f"Hidden Markov models of {heading:.100}", opened, show, code, ranking,
                label=members.names[0], steps=forecast or 0,
            )  # fmt: skip
    show(as_json)
