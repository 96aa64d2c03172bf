"""`suffice apply`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from suffice.cli import options
from suffice.cli.reading import Reading, reads_a_file


@reads_a_file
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
    report: options.Report = None,
    *,
    reading: Reading,
) -> None:  # fmt: skip
    """Write a file's rows with what a saved model makes of each."""
    import sys

    from suffice.cli.applying import Application
    from suffice.cli.columns import Ordering, roles
    from suffice.data.files.write import write_tables
    from suffice.present.saving import read_model

    model, saved = read_model(model_file)
    opened = reading.open(file, report, None if output == "-" else Path(output), also=model_file)
    saved |= roles(Ordering.given(sequence, order, day_first))
    given = {"sequence": sequence, "order": order}
    kept = {role: name for role, name in saved.items() if given.get(role) != ""}
    applied = Application.to(opened.table, model, kept, columns, impute)
    if report:
        from suffice.cli.apply_page import Tally, write_apply_page

        write_tables((tally := Tally()).watch(applied.parts(opened)), output)
        write_apply_page(report, model_file, model, applied, opened, tally, output)
    else:
        write_tables(applied.parts(opened), output)
    for note in opened.table.notes:
        print(note, file=sys.stderr)
