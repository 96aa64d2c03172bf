"""`suffice fit`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from suffice.cli import options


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
    event: options.Event = None,
    lower: options.Lower = None,
    upper: options.Upper = None,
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
    from suffice.present.saving import write_model

    reporting.check_outputs([file], [save, plot])
    if plot:
        plots.image_format(plot)
    candidates = parse_models(family) if family else None
    table = read_table(
        file, sheet=sheet, encoding=encoding, delimiter=delimiter, decimal=decimal, header=header
    )
    with reporting.naming_places(table):
        variable = columns.Variable.named(table, column, event, lower, upper, taken=[weights])
        symbolic = kind == "categories" or any(
            isinstance(m, sf.Categorical) for m in candidates or []
        )
        data = variable.read(table, sf.Categorical() if symbolic else None)
        counts = table.numbers(weights) if weights else None
        ranking = sf.compare(
            data, candidates, kind=kind, by=criterion.lower(), method=method.lower(), weights=counts
        )
    if save:
        write_model(ranking.best, save, columns.roles(variable))
    if plot:
        plots.save_figure(sf.plot(ranking, data, counts, label=str(variable)), plot)
    censoring = data.counts if isinstance(data, sf.Censored) else {}
    detail = ", ".join(f"{count:,} {kind}" for kind, count in censoring.items() if count)
    heading = str(variable) + (f" (censoring: {detail})" if detail else "")
    reporting.print_ranking(
        ranking, table, heading, as_json, column=str(variable), censoring=censoring
    )
