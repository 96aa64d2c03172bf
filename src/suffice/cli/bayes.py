"""`suffice bayes`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from suffice.cli import options
from suffice.cli.reading import Reading, reads_a_file
from suffice.core.errors import DataError, ModelError, SufficeError


@reads_a_file
def bayes(
    file: options.File,
    column: options.Column = None,
    family: Annotated[
        str | None,
        Option("--family", "-f", metavar="MODEL", help="Such as poisson, or 'normal(sd=2)'."),
    ] = None,
    prior: Annotated[
        list[str] | None,
        Option(
            metavar="NAME=MODEL",
            help="Such as 'mean=normal(0, 2)', 'normal-inverse-gamma(0, 1, 2, 2)' or flat. "
            "Repeat it for several parameters. By default, a weak prior.",
        ),
    ] = None,
    update: Annotated[
        Path | None, Option(metavar="FILE", help="Go on from a posterior saved with --save.")
    ] = None,
    level: Annotated[
        float, Option("--level", "--interval", help="The probability in each interval.")
    ] = 0.95,
    weights: options.Weights = None,
    event: options.Event = None,
    lower: options.Lower = None,
    upper: options.Upper = None,
    as_json: options.Json = False,
    save: Annotated[Path | None, Option(metavar="FILE", help="Save the posterior as JSON.")] = None,
    report: options.Report = None,
    *,
    reading: Reading,
) -> None:
    """Print a family's posterior beside its maximum-likelihood estimate."""
    from contextlib import suppress

    from suffice.cli import columns, reporting
    from suffice.cli.model_names import parse_model
    from suffice.cli.prior_names import parse_prior
    from suffice.inference.bayes.posterior import Posterior, posterior_quietly
    from suffice.present.posteriors import posterior_record
    from suffice.present.saving import read_model, write_model

    # Only a posterior may replace the one that it goes on from, since it holds all that was in it.
    reporting.check_outputs([update] if update else [], [report])
    earlier, roles = read_model(update) if update else (None, {})
    if update and not isinstance(earlier, Posterior):
        raise DataError(f"{update} holds no posterior. Save one with suffice bayes --save.")
    model = earlier.template if earlier else parse_model(family or "normal")
    if earlier and (prior or (family and parse_model(family).name != model.name)):
        raise ModelError(f"{update} already has its prior, and the family {model.name}.")
    if model._layout[0] == "table" or model._sequential:
        raise ModelError(f"This command takes a family of one variable, not {model.name}.")
    stated = parse_prior(prior) if prior else None
    opened = reading.open(file, report, save)
    table = opened.table
    with reporting.naming_places(table):
        if not (column or lower or upper) and roles:
            column, lower, upper = map(roles.get, ("column", "lower", "upper"))
            event = event or roles.get("event")
        variable = columns.Variable.named(table, column, event, lower, upper, taken=[weights])
        data, extras = opened.read(
            lambda t: (variable.read(t, model), columns.weights_in(t, weights))
        )
        counts = extras.get("weights")
        if earlier:
            result = earlier._updated(data, counts)
        else:
            result = posterior_quietly(model, data, stated, counts, 0)
    fit = None
    with suppress(SufficeError):
        fit = result._likeliest()
    record = {"column": str(variable)} | posterior_record(result, fit, level)
    if save:
        write_model(result, save, columns.roles(variable))

    def show(as_json: bool) -> None:
        if as_json:
            reporting.print_json(record | {"notes": [*table.notes, *result.notes]})
        else:
            print(variable, *table.notes, result._text(level, fit), sep="\n")

    if report:
        from suffice.cli import pages, scripts
        from suffice.present.listings import of_posterior

        text = columns.worded_columns(model, [variable.column])
        code = scripts.reading(opened, variable, text=text, weights=weights)
        code += scripts.posterior(result, level, weights, update, save)
        pages.write_page(
            report, f"{model.name} posterior for {variable}", opened, show, code, result,
            listings=of_posterior(result, level), label=str(variable),
        )  # fmt: skip
    show(as_json)
