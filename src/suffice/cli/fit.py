"""`suffice fit`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from suffice.cli import options
from suffice.cli.reading import Reading, reads_a_file


@reads_a_file
def fit(
    file: options.File,
    column: options.Column = None,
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
    method: Annotated[
        str, Option(metavar="ml|moments|unbiased", parser=str.lower, help="How to estimate.")
    ] = "ml",
    kind: Annotated[
        str | None,
        Option(
            metavar="continuous|counts|categories",
            parser=str.lower,
            help="What kind of values these are.",
        ),
    ] = None,
    criterion: options.Criterion = None,
    quantile: options.Quantile = None,
    interval: options.Interval = None,
    by: Annotated[
        str | None, Option(metavar="COLUMN", help="Fit each group of rows that this column marks.")
    ] = None,
    output: Annotated[
        Path | None,
        Option(
            "--output", "--out", "-o", metavar="FILE", help="With --by, write a row for each group."
        ),
    ] = None,
    weights: options.Weights = None,
    event: options.Event = None,
    lower: options.Lower = None,
    upper: options.Upper = None,
    as_json: options.Json = False,
    save: options.Save = None,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Draw density, cdf and Q-Q plot: png, svg or pdf.")
    ] = None,
    report: options.Report = None,
    *,
    reading: Reading,
) -> None:
    """Fit distributions to a column and rank them."""
    import suffice as sf
    from suffice.cli import columns, groups, reporting
    from suffice.cli.model_names import parse_models
    from suffice.cli.questions import Questions
    from suffice.core.arguments import check_choice
    from suffice.inference.candidates import KINDS
    from suffice.inference.checking.goodness import bad_fit_note
    from suffice.inference.compare import CRITERIA
    from suffice.present import plots
    from suffice.present.saving import write_model

    if by and (save or plot):
        raise sf.DataError("--save and --plot take one model, so not --by. Use --output or --json.")
    if output and not by:
        raise sf.DataError("--output writes a row for each group, so it needs --by.")
    for name, given, choices in ("kind", kind, KINDS), ("criterion", criterion, tuple(CRITERIA)):
        if given is not None:
            check_choice(name, given, choices)
    asked = Questions.parse(quantile, interval)
    if plot:
        plots.image_format(plot)
    candidates = parse_models(family) if family else None
    opened = reading.open(file, report, save, plot, output, whole=bool(by))
    table = opened.table
    if by and opened.files:
        raise sf.DataError("--by reads one file into memory, so not several, or with --scheduler.")
    with reporting.naming_places(table):
        variable = columns.Variable.named(table, column, event, lower, upper, taken=[weights, by])
        symbolic = kind == "categories" or any(
            isinstance(m, sf.Categorical) for m in candidates or []
        )
        model = sf.Categorical() if symbolic else None
        with reporting.suggesting_categories(table, None if symbolic else variable.column):
            data, extras = opened.read(
                lambda t: (variable.read(t, model), columns.weights_in(t, weights))
            )
        text = [variable.column] * symbolic
        counts, censoring = extras.get("weights"), columns.censoring_in(data)
        detail = ", ".join(f"{count:,} {kind}" for kind, count in censoring.items() if count)
        heading = str(variable) + (f" (censoring: {detail})" if detail else "")
        facts: dict[str, Any] = {"column": str(variable), "censoring": censoring}
        if by:
            how = {"kind": kind, "criterion": criterion, "method": method}
            found = groups.fit_each(table, by, data, counts, candidates, asked, **how)
            if output:
                groups.write_groups(found, table, output)

            def each(as_json: bool) -> None:
                groups.print_groups(found, table, heading, asked, as_json, **facts)

            if report:
                from suffice.cli import pages, scripts

                text += [by] * isinstance(next(iter(found.fits)), str)
                code = scripts.reading(opened, variable, text=text, weights=weights, keys=by)
                code += scripts.grouping(found, data, weights)
                title = f"Distributions fitted to {variable}, for each {found.column}"
                pages.write_page(
                    report, title, opened, each, code, **groups.page_parts(found, asked)
                )
            return each(as_json)
        ranking = sf.compare(
            data, candidates, kind=kind, by=criterion, method=method, weights=counts
        )
    best = ranking.best
    answers = [asked.answer(fit, fit is best) for fit in (ranking if as_json else [best])]
    if fault := bad_fit_note(best):
        subject = (
            f"Even the best family, {best.model.name}," if len(ranking) > 1 else best.model.name
        )
        fault = f"{subject} fits badly: {fault}"
    if save:
        write_model(best, save, columns.roles(variable))
    if plot:
        plots.save_figure(sf.plot(ranking, label=str(variable)), plot)

    def show(as_json: bool) -> None:
        facts["fits_badly"] = bool(fault)
        reporting.print_ranking(ranking, table, heading, as_json, "", answers, fault, **facts)

    if report:
        from suffice.cli import pages, scripts
        from suffice.present.listings import of_fit

        own = answers[0]
        code = scripts.reading(opened, variable, text=text, weights=weights)
        code += scripts.ranking(ranking, weights=weights) + scripts.answering("result.best", own)
        pages.write_page(
            report, f"{best.model.name} fitted to {variable}", opened, show, code, ranking,
            listings=of_fit(best, own.intervals, own.level, own.method),
            warnings=[*own.notes, *filter(None, [fault])], label=str(variable),
        )  # fmt: skip
    show(as_json)
