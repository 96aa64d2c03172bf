"""The options for reading a file, which every command shares."""

import inspect
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import wraps
from typing import Annotated, Any

from typer import Option

_OPTIONS = {
    "sheet": Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook.")],
    "encoding": Annotated[
        str | None, Option(metavar="NAME", help="The text encoding, if not UTF-8.")
    ],
    "delimiter": Annotated[str | None, Option(metavar="CHAR", help="The separator between cells.")],
    "decimal": Annotated[str | None, Option(metavar=".|,", help="The decimal mark.")],
    "header": Annotated[
        bool | None, Option("--header/--no-header", help="Whether the file names its columns.")
    ],
    "scheduler": Annotated[
        str | None,
        Option(metavar="ADDRESS", help="Fit on this Dask cluster, whose workers read the file."),
    ],
}


@dataclass
class Reading:
    scheduler: str | None
    options: dict[str, Any]
    name: str = ""
    #: Closed when the command ends.
    resources: ExitStack = field(default_factory=ExitStack)

    def open(self, file: str, *outputs: Any, also: Any = None, whole: bool = False) -> Any:
        """A `Source`, once it is clear that no output would overwrite it, or the input `also`."""
        from suffice.cli.source import Source

        self.name = file
        return Source(file, self, outputs, also, whole)


def reads_a_file(command: Callable[..., None]) -> Callable[..., None]:
    """Put the options in place of a command's parameter `reading`."""

    @wraps(command)
    def with_options(**given: Any) -> None:
        options = {name: given.pop(name) for name in _OPTIONS}
        reading = Reading(options.pop("scheduler"), options)
        with reading.resources:
            command(reading=reading, **given)

    own = [p for p in inspect.signature(command).parameters.values() if p.name != "reading"]
    own += [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
        for name, kind in _OPTIONS.items()
    ]
    with_options.__signature__ = inspect.Signature(own)  # type: ignore[attr-defined]
    with_options.__annotations__ = {parameter.name: parameter.annotation for parameter in own}
    return with_options
