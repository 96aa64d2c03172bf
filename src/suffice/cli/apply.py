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

    from suffice.cli.applying import write_applied
    from suffice.cli.columns import Ordering, roles
    from suffice.present.saving import read_model

    model, saved = read_model(model_file)
    opened = reading.open(file, report, None if output == "-" else Path(output), also=model_file)
    saved |= roles(Ordering.given(sequence, order, day_first))
    given = {"sequence": sequence, "order": order}
    kept = {role: name for role, name in saved.items() if given.get(role) != ""}
    write_applied(model, kept, opened, columns, impute, output)
    for note in opened.table.notes:
        print(note, file=sys.stderr)
    if report:
        from suffice.cli import pages, scoring
        from suffice.present.code import call

        applied = scoring.applicable(model, impute)
        where = "standard output" if output == "-" else output
        text = f"{model_file} applied to {file}, and written to {where}\n{model!r}"
        scan = call("sf.scan", file, **reading.options)
        code = [f"model = sf.load({str(model_file)!r})", f"table = {scan}.collect()"]
        drawn = applied if hasattr(applied, "sample") else None
        pages.write_page(report, opened, lambda _: print(text), code, drawn)
