"""`suffice mixture`."""

from functools import partial
from typing import Annotated, Any

from typer import Option

from suffice.cli import options
from suffice.cli.reading import Reading, reads_a_file
from suffice.core.errors import DataError


@reads_a_file
def mixture(
    file: options.File,
    components: Annotated[
        str, Option("--components", "-k", metavar="N-M", help="The numbers of components to try.")
    ] = "1-6",
    columns: options.Columns = None,
    family: options.Family = None,
    structure: options.Structure = "full",
    criterion: options.Criterion = None,
    weights: options.Weights = None,
    labels: Annotated[
        str | None,
        Option("--label", "--labels", metavar="COLUMN", help="Known components; empty if unknown."),
    ] = None,
    event: options.Event = None,
    lower: options.Lower = None,
    upper: options.Upper = None,
    restarts: options.Restarts = None,
    seed: options.Seed = 0,
    as_json: options.Json = False,
    save: options.Save = None,
    report: options.Report = None,
    *,
    reading: Reading,
) -> None:
    """Fit mixtures, and choose the number of components."""
    import suffice as sf
    from suffice.cli import reporting
    from suffice.cli.columns import labels_in, roles, weights_in
    from suffice.cli.members import Members
    from suffice.cli.model_names import parse_counts
    from suffice.data.symbols import encode, factorize, in_order, label_names
    from suffice.families.streaming import labels_of, with_numbered_labels
    from suffice.present.saving import write_model

    counts = parse_counts(components, "--components")
    opened = reading.open(file, report, save)
    table = opened.table
    with reporting.naming_places(table):
        members = Members.chosen(
            table, columns, family, structure, [weights, labels], (event, lower, upper)
        )
        data, extras = opened.read(
            lambda t: (members.read(t), weights_in(t, weights) | labels_in(t, labels))
        )
        names: Any = ()
        if "labels" in extras:
            names = in_order(label_names(extras["labels"]))
            extras["labels"] = encode(*factorize(extras["labels"]), names)
        elif labels:
            names = labels_of(data)
            data = with_numbered_labels(data, names)
        if not (counts := [k for k in counts if k >= len(names)]):
            raise DataError(
                f"There are {len(names)} different labels, so ask for as many --components."
            )
        candidates = [
            sf.Mixture(model, k, shared=shared) for model, k, shared in members.sized(counts)
        ]
        ranking = sf.compare(data, candidates, by=criterion, restarts=restarts, seed=seed, **extras)
    if names:
        ranking.notes.append(
            "Components " + ", ".join(f"{j}: {name}" for j, name in enumerate(names))
        )
    if save:
        write_model(ranking.best, save, roles(members.variable))
    heading = ", ".join(members.names)
    show = partial(reporting.print_ranking, ranking, table, heading, columns=members.names)
    if report:
        from suffice.cli import pages, scripts

        what = members.variable or members.names
        code = scripts.reading(opened, what, text=members.worded, weights=weights, labels=labels)
        code += scripts.numbering(names) + scripts.ranking(ranking, weights=weights, labels=labels)
        title = f"Mixtures fitted to {heading:.100}"
        pages.write_page(report, title, opened, show, code, ranking, label=heading)
    show(as_json)
