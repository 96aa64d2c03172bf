"""`suffice apply`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from suffice.cli import options


def apply(
    model_file: Annotated[Path, Argument(metavar="MODEL", help="A model saved with --save.")],
    file: options.File,
    output: Annotated[
        str,
        Option("--output", "--out", "-o", metavar="FILE", help="A CSV, TSV or Parquet file."),
    ] = "-",
    columns: Annotated[
        list[str] | None,
        Option(
            "--columns", "--column", "-c", metavar="A,B",
            help="The columns for the model's variables, in order, if named differently.",
        ),
    ] = None,
    impute: Annotated[
        bool, Option("--impute", help="Also write each column with its gaps filled, and their sds.")
    ] = False,
    sequence: options.SequenceColumn = None,
    order: options.Order = None,
    day_first: options.DayFirst = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    delimiter: options.Delimiter = None,
    decimal: options.Decimal = None,
    header: options.Header = None,
) -> None:  # fmt: skip
    """Write a file's rows with what a saved model makes of each."""
    import sys

    from suffice.cli import reporting
    from suffice.cli.columns import Ordering, roles
    from suffice.cli.scoring import added_columns
    from suffice.data.files import read_table, write_table
    from suffice.present.saving import read_model

    reporting.check_outputs([file, model_file], [None if output == "-" else Path(output)])
    model, source = read_model(model_file)
    table = read_table(
        file, sheet=sheet, encoding=encoding, delimiter=delimiter, decimal=decimal, header=header
    )
    with reporting.naming_places(table):
        source |= roles(Ordering.given(sequence, order, day_first))
        given = {"sequence": sequence, "order": order}
        source = {role: name for role, name in source.items() if given.get(role) != ""}
        added = added_columns(model, source, table, columns, impute)
    write_table(table, added, output)
    for note in table.notes:
        print(note, file=sys.stderr)
