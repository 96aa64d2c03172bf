"""`suffice fit`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from suffice.cli import options
from suffice.core.errors import DataError


def fit(
    file: options.File,
    column: Annotated[
        str | None,
        Option(
            "--column", "-c", metavar="COLUMN", help="The column to fit; cells may be like <150."
        ),
    ] = None,
    family: Annotated[
        list[str] | None,
        Option(
            "--family",
            "-f",
            metavar="MODEL",
            help="A family to fit, such as gamma, 'gamma(shape=2)' or 'shifted(weibull)'. Repeat "
            "it, or use commas, for several. By default, all that suit the data.",
        ),
    ] = None,
    method: Annotated[str, Option(metavar="ml|moments|unbiased", help="How to estimate.")] = "ml",
    kind: Annotated[
        str | None,
        Option(metavar="continuous|counts|categories", help="What kind of values these are."),
    ] = None,
    criterion: options.By = "bic",
    weights: options.Weights = None,
    event: Annotated[
        str | None,
        Option(metavar="COLUMN", help="The column that is 1 where exact, 0 where right-censored."),
    ] = None,
    lower: Annotated[
        str | None, Option(metavar="COLUMN", help="The column of lower ends; empty if open.")
    ] = None,
    upper: Annotated[
        str | None, Option(metavar="COLUMN", help="The column of upper ends; empty if open.")
    ] = None,
    as_json: options.Json = False,
    save: options.Save = None,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Draw density, cdf and Q-Q plot: png, svg or pdf.")
    ] = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    delimiter: options.Delimiter = None,
    decimal: options.Decimal = None,
    header: options.Header = None,
) -> None:
    """Fit distributions to a column and rank them."""
    import suffice as sf
    from suffice.cli import columns, reporting
    from suffice.cli.model_names import parse_models
    from suffice.data.files import read_table
    from suffice.present import plots

    if (lower is None) != (upper is None) or (lower is not None and (column or event)):
        raise DataError("Give --lower and --upper together, in place of --column and --event.")
    reporting.check_outputs([file], [save, plot])
    if plot:
        plots.image_format(plot)
    candidates = parse_models(family) if family else None
    table = read_table(
        file, sheet=sheet, encoding=encoding, delimiter=delimiter, decimal=decimal, header=header
    )
    data: Any
    with reporting.naming_places(table):
        if lower is not None and upper is not None:
            name = f"{table.find(lower)} to {table.find(upper)}"
            data = columns.ranges(table, lower, upper)
        else:
            name = table.find(column) if column else columns.only_column(table, [weights, event])
            if kind == "categories" or any(isinstance(m, sf.Categorical) for m in candidates or []):
                data = table.labels(name)
            elif event:
                data = columns.lifetimes(table, name, event)
            else:
                data = columns.measurements(table, name)
        counts = table.numbers(weights) if weights else None
        ranking = sf.compare(
            data, candidates, kind=kind, by=criterion.lower(), method=method.lower(), weights=counts
        )
    if save:
        sf.save(ranking.best, save)
    if plot:
        plots.save_figure(sf.plot(ranking, data, counts, label=name), plot)
    censoring = data.counts if isinstance(data, sf.Censored) else {}
    detail = ", ".join(f"{count:,} {kind}" for kind, count in censoring.items() if count)
    heading = name + (f" (censoring: {detail})" if detail else "")
    reporting.print_ranking(ranking, table, heading, as_json, column=name, censoring=censoring)
