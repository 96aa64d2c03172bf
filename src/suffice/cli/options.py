"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

File = Annotated[
    str,
    Argument(
        metavar="FILE", help="A CSV, TSV, Parquet or xlsx file; a quoted pattern; or - for a pipe."
    ),
]
Weights = Annotated[
    str | None, Option(metavar="COLUMN", help="The column of how many times each row counts.")
]
Criterion = Annotated[
    str | None,
    Option(
        metavar="bic|aic|aicc|heldout|evidence",
        parser=str.lower,
        help="What to rank by; by default bic, where it applies.",
    ),
]
Column = Annotated[
    str | None,
    Option("--column", "-c", metavar="COLUMN", help="The column to fit; cells may be like <150."),
]
Json = Annotated[bool, Option("--json", help="Print JSON instead of a table.")]
Report = Annotated[
    Path | None, Option(metavar="FILE", help="Write an HTML page with pictures and Python code.")
]
Save = Annotated[Path | None, Option(metavar="FILE", help="Save the best model as JSON.")]
Event = Annotated[
    str | None,
    Option(metavar="COLUMN", help="The column that is 1 where exact, 0 where right-censored."),
]
Lower = Annotated[
    str | None, Option(metavar="COLUMN", help="The column of lower ends; empty if open.")
]
Upper = Annotated[
    str | None, Option(metavar="COLUMN", help="The column of upper ends; empty if open.")
]
Columns = Annotated[
    list[str] | None,
    Option(
        "--columns",
        "--column",
        "-c",
        metavar="A,B",
        help="The columns to use; by default all that hold numbers.",
    ),
]
Family = Annotated[
    list[str] | None,
    Option(
        "--family",
        "-f",
        metavar="MODEL",
        help="The family, such as gamma or t; or one per column, as in age=normal,sex=categorical.",
    ),
]
Structure = Annotated[
    str,
    Option(
        metavar="NAMES",
        help="Covariances to try: full, diag, spherical, shared, shared-diag, "
        "shared-spherical, or all.",
    ),
]
Seed = Annotated[int, Option(min=0, help="Fixes the chance in the starts.")]
Restarts = Annotated[int | None, Option(min=1, help="How many starts to try.")]
SequenceColumn = Annotated[
    str | None,
    Option("--sequence", metavar="COLUMN", help="The column that tells sequences apart."),
]
Order = Annotated[
    str | None,
    Option(metavar="COLUMN", help="The column of numbers or dates that orders the rows."),
]
DayFirst = Annotated[
    bool | None, Option("--day-first/--month-first", help="How to read a date such as 01/02/2024.")
]
Folds = Annotated[int, Option(min=2, help="The number of parts in cross-validation.")]
Quantile = Annotated[
    list[str] | None,
    Option(metavar="P", help="A quantile to estimate, such as 0.99. Use commas for several."),
]
Interval = Annotated[
    list[str] | None,
    Option(
        metavar="METHOD,LEVEL",
        help="The intervals: wald, profile, sandwich or bootstrap; a level such as 0.9; or both.",
    ),
]
