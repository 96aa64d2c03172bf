"""`suffice project`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from suffice.cli import options
from suffice.cli.reading import Reading, reads_a_file
from suffice.core.errors import ModelError

#: The table shows the loadings of this many columns and directions; the JSON has them all.
_SHOWN_COLUMNS, _SHOWN_DIRECTIONS = 40, 10
_TITLES = {"pca": "Principal components", "fisher": "Fisher's directions"}


@reads_a_file
def project(
    file: options.File,
    method: Annotated[
        str, Option(metavar="pca|fisher", parser=str.lower, help="Which directions to find.")
    ] = "pca",
    label: Annotated[
        str | None, Option(metavar="COLUMN", help="The column of classes, which fisher needs.")
    ] = None,
    columns: options.Columns = None,
    components: Annotated[
        float | None,
        Option(
            "--components", "-k", metavar="N", help="How many, or for pca a share such as 0.95."
        ),
    ] = None,
    standardize: Annotated[
        bool, Option("--standardize", help="Divide each column by its sd.")
    ] = False,
    whiten: Annotated[bool, Option("--whiten", help="Give every score a variance of 1.")] = False,
    weights: options.Weights = None,
    output: Annotated[
        Path | None,
        Option("--output", "--out", "-o", metavar="FILE", help="Write the rows with their scores."),
    ] = None,
    as_json: options.Json = False,
    save: options.Save = None,
    report: options.Report = None,
    *,
    reading: Reading,
) -> None:
    """Find principal components, or the directions that separate classes."""
    import warnings

    import suffice as sf
    from suffice.cli import reporting
    from suffice.cli.applying import Application
    from suffice.cli.columns import read_features
    from suffice.data.files.write import write_tables
    from suffice.inference.class_moments import read_table_of_classes
    from suffice.inference.directions import Directions

    if method not in _TITLES or (method == "fisher" and not label):
        raise ModelError("Use --method pca, or --method fisher with --label.")
    count: Any = (
        int(components) if components is not None and components.is_integer() else components
    )
    opened = reading.open(file, report, save, output)
    table = opened.table
    with (
        reporting.naming_places(table),
        warnings.catch_warnings(record=True, action="always") as caught,
    ):
        names, data, extras = read_features(opened, columns, label, weights)
        if method == "fisher":
            cases = read_table_of_classes(data, extras.get("labels"), extras.get("weights"))
            result = Directions.fisher(cases, count, tuple(names))
        else:
            how = count, standardize, whiten, tuple(names)
            result = Directions.principal(data, extras.get("weights"), *how)
    model = result.model_
    notes = [*table.notes, *[str(warning.message) for warning in caught or ()]]
    if output:
        write_tables(Application.to(table, model, {}, None, False).parts(opened), output)
    if save:
        sf.save(model, save)
    show = partial(_show, method, names, notes, result)
    if report:
        from suffice.cli import pages, scripts
        from suffice.inference.uncertainty import refits
        from suffice.present.code import call
        from suffice.present.facts import gap_notes
        from suffice.present.model_listings import of_model

        estimator = call("sf.estimators.FisherDiscriminant", count)
        if method == "pca":
            estimator = call("sf.estimators.PCA", count, standardize=standardize, whiten=whiten)
        code = scripts.reading(opened, names, labels=label, weights=weights)
        code += scripts.projecting(estimator, label, weights)
        if method == "fisher":
            reweighting = refits.of_fisher(result, cases)
        else:
            reweighting = refits.of_components(result, data, extras.get("weights"), standardize)
        drawn = read_table_of_classes(data, extras.get("labels")) if label else data
        pages.write_page(
            report, f"{_TITLES[method]} of {len(names)} columns", opened, show, code, result,
            read=gap_notes(data), warnings=notes, data=drawn,
            listings=of_model(result, reweighting),
        )  # fmt: skip
    show(as_json)


def _show(method: str, names: list[str], notes: list[str], result: Any, as_json: bool) -> None:
    from suffice.cli.reporting import print_json
    from suffice.core.text import table as aligned

    found: Any = {} if method == "fisher" else {"variances": result.explained_variance_}
    found |= {"shares": result.explained_variance_ratio_, "components": result.components_}
    if as_json:
        print_json({"method": method, "columns": names, "notes": notes, **found})
        return
    lines = {name: line for name, line in found.items() if name != "components"}
    lines["cumulative"] = found["shares"].cumsum()
    rows = [*lines.items(), *list(zip(names, found["components"].T, strict=True))[:_SHOWN_COLUMNS]]
    cells = [[name, *[f"{x:.4g}" for x in line[:_SHOWN_DIRECTIONS]]] for name, line in rows]
    cells.insert(0, ["score", *map(str, range(1, len(cells[0])))])
    print(f"{_TITLES[method]}: {len(found['shares'])} from {len(names)} columns", *notes, sep="\n")
    print(aligned(cells, "<" + ">" * (len(cells[0]) - 1)))
