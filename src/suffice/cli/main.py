"""The entry point. It imports nothing heavy, so that help is instant."""

import atexit
import gc
import io
import sys
from typing import Annotated

import typer

import suffice
from suffice.cli import apply, bayes, classify, fit, hmm, mixture, project, study
from suffice.core.errors import SufficeError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["--help", "-h"]},
)
for module in fit, mixture, hmm, classify, project, bayes, study, apply:
    app.command()(getattr(module, module.__name__.rpartition(".")[2]))


def _print_version(asked: bool) -> None:
    if asked:
        print(f"suffice {suffice.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Estimate probability models from the data in a file."""


def main() -> None:
    # Imports make objects that last, and searching them for cycles takes an eighth of a short run.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="suffice")
    except SufficeError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(
            f"Error: {error.strerror or error}" + (f": {error.filename}" if error.filename else "")
        )
    except MemoryError:
        sys.exit("Error: there is not enough memory for these data.")
