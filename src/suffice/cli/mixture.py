"""`suffice mixture`."""

from typing import Annotated

from typer import Option

from suffice.cli import options
from suffice.core.errors import DataError


def mixture(
    file: options.File,
    components: Annotated[
        str, Option("--components", "-k", metavar="N-M", help="The numbers of components to try.")
    ] = "1-6",
    columns: options.Columns = None,
    family: options.Family = None,
    structure: options.Structure = "full",
    criterion: options.By = "bic",
    weights: options.Weights = None,
    labels: Annotated[
        str | None,
        Option(metavar="COLUMN", help="The column of known components; empty if unknown."),
    ] = None,
    event: options.Event = None,
    lower: options.Lower = None,
    upper: options.Upper = None,
    restarts: options.Restarts = None,
    seed: options.Seed = 0,
    as_json: options.Json = False,
    save: options.Save = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    delimiter: options.Delimiter = None,
    decimal: options.Decimal = None,
    header: options.Header = None,
) -> None:
    """Fit mixtures, and choose the number of components."""
    import suffice as sf
    from suffice.cli import reporting
    from suffice.cli.columns import read_known, roles
    from suffice.cli.members import Members
    from suffice.cli.model_names import parse_counts
    from suffice.data.files import read_table
    from suffice.present.saving import write_model

    reporting.check_outputs([file], [save])
    counts = parse_counts(components, "--components")
    table = read_table(
        file, sheet=sheet, encoding=encoding, delimiter=delimiter, decimal=decimal, header=header
    )
    with reporting.naming_places(table):
        members = Members.chosen(
            table, columns, family, structure, [weights, labels], (event, lower, upper)
        )
        known, names = read_known(table, labels) if labels else (None, [])
        if not (counts := [k for k in counts if k >= len(names)]):
            raise DataError(
                f"There are {len(names)} different labels, so ask for as many --components."
            )
        candidates = [
            sf.Mixture(model, k, shared=shared) for model, k, shared in members.sized(counts)
        ]
        ranking = sf.compare(
            members.read(table),
            candidates,
            by=criterion.lower(),
            weights=table.numbers(weights) if weights else None,
            labels=known,
            restarts=restarts,
            seed=seed,
        )
    if names:
        ranking.notes.append(
            "Components " + ", ".join(f"{j}: {name}" for j, name in enumerate(names))
        )
    if save:
        write_model(ranking.best, save, roles(members.variable))
    reporting.print_ranking(
        ranking, table, ", ".join(members.names), as_json, columns=members.names
    )
