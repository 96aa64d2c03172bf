"""`suffice study`."""

from typing import Annotated, Any

from typer import Argument, Option

from suffice.cli import options


def study(
    truth: Annotated[
        str,
        Argument(
            metavar="MODEL", help="The true model: 'gamma(shape=2, scale=3)', or a saved one."
        ),
    ],
    sizes: Annotated[
        str, Option("--n", "-n", "--sizes", metavar="N,N", help="The sample sizes.")
    ] = "10,100,1000",
    methods: Annotated[
        str,
        Option(
            "--methods", "--method", metavar="NAMES", help="Any of ml, moments, unbiased and bayes."
        ),
    ] = "ml",
    family: Annotated[
        str | None,
        Option("--family", "-f", metavar="MODEL", help="What to fit; by default the true family."),
    ] = None,
    repeats: Annotated[int, Option(min=2, help="How many samples of each size.")] = 1000,
    quantile: options.Quantile = None,
    interval: options.Interval = None,
    censor: Annotated[
        float | None, Option(metavar="LIMIT", help="Right-censor the values above this.")
    ] = None,
    seed: Annotated[int, Option(min=0, help="Fixes the samples.")] = 0,
    as_json: options.Json = False,
    report: options.Report = None,
) -> None:
    """Measure the bias, variance and coverage of estimates by simulation."""
    import re
    from operator import methodcaller
    from pathlib import Path

    import suffice as sf
    from suffice.cli.model_names import parse_model, split_models
    from suffice.cli.questions import Questions
    from suffice.cli.reporting import check_outputs, print_json
    from suffice.families.distribution import Distribution

    check_outputs([truth[:200]], [report])
    asked = Questions.parse(quantile, interval)
    if not re.fullmatch(r" *[1-9]\d*( *, *[1-9]\d*)* *", sizes):
        raise sf.ModelError(
            f"--n takes whole numbers with commas between, as in 10,1000: {sizes!r}."
        )
    saved = truth.lower().endswith(".json") or Path(truth[:200]).is_file()
    model = sf.load(truth) if saved else parse_model(truth)
    if not isinstance(model, Distribution):
        raise sf.ModelError(
            f"{truth} holds a {type(model).__name__}, not a distribution to sample."
        )
    if model.blanks:
        example = f"{truth.partition('(')[0]}({', '.join(f'{name}=…' for name in model.params)})"
        raise sf.ModelError(
            f"The true model needs a value for {' and '.join(model.blanks)}: '{example}'."
        )
    asked.check_suits(model)
    placed = model, [int(size) for size in sizes.split(",")], split_models(methods.lower())
    settings: dict[str, Any] = {
        "model": parse_model(family) if family else None,
        "repeats": repeats,
        "level": asked.level,
        "censor": censor,
        "interval": asked.method or "wald",
        "seed": seed,
    }
    quantiles = {f"quantile({p:g})": p for p in asked.quantiles}
    derive = {name: methodcaller("quantile", p) for name, p in quantiles.items()}
    found = sf.study(*placed, derive=derive or None, **settings)

    def show(as_json: bool) -> None:
        if as_json:
            facts = {"truth": repr(model), "repeats": repeats, "level": asked.level}
            print_json(facts | {"notes": found.notes, "results": found.records()})
        else:
            print(found)

    if report:
        from suffice.cli.pages import write_page
        from suffice.present.code import Code, call

        lambdas = {name: Code(f"lambda m: m.quantile({p})") for name, p in quantiles.items()}
        code = call("sf.study", *placed, derive=lambdas or None, **settings)
        title = f"Simulated estimates from samples of {model.name}"
        write_page(report, title, None, show, [f"result = {code}", "print(result)"], found)
    show(as_json)
