"""Checks on what a fit is asked to do."""

import math
from numbers import Real
from typing import Any

import numpy as np

from suffice.core.arguments import check_count
from suffice.core.errors import ModelError
from suffice.families.distribution import Distribution
from suffice.inference.result import METHOD_NAMES, Options


def check_request(model: Any, method: str, options: Options) -> None:
    if not isinstance(model, Distribution):
        hint = f"{model.__name__}(), with the brackets" if isinstance(model, type) else "sf.Gamma()"
        raise ModelError(f"The model must be one such as {hint}, not {model!r:.60}.")
    if method not in METHOD_NAMES:
        raise ModelError(f"The method must be one of {list(METHOD_NAMES)}, not {method!r}.")
    for name, least in ("max_iter", 0), ("restarts", 1):
        if (value := getattr(options, name)) is not None:
            check_count(name, value, least)
    if not (options.tol is None or (isinstance(options.tol, Real) and options.tol >= 0)):
        raise ModelError(f"tol must be a number, 0 or more, not {options.tol!r}.")
    if not (options.seed is None or isinstance(options.seed, np.random.Generator)):
        check_count("A seed that is not a generator", options.seed, 0)


def checked_start(template: Any, start: Any, source: Any) -> Any:
    """The template with its blanks filled from `start`."""
    if not isinstance(start, Distribution) or type(start) is not type(template):
        raise ModelError(f"The start must be a filled {template.name}, not {start!r:.60}.")
    start._require_filled()
    if not template._agrees_with(start):
        raise ModelError(
            "The start must have the model's variables, columns and symbols, in order."
        )
    values = start._like(template).params
    if values.keys() != template.params.keys():
        raise ModelError(f"The start must be a filled {template.name}, not a {start.name}.")
    if start._domains == template._domains:
        filled = template._with(**{name: values[name] for name in template.blanks})
        filled._check()
    else:
        filled = template.fill(**values)
    # A search cannot leave a limit of a domain, so it starts just inside.
    inside = {math.inf: 1e3, 0.0: 1e-9, 1.0: 1 - 1e-9}
    if edges := filled._on_boundary(template.blanks):
        filled = filled._with(**{name: inside[values[name]] for name in edges})
    layout = filled._layout
    if source is not None and layout[0] == "table" and layout[1] != source.dimension:
        raise ModelError(f"The start has {layout[1]} variables, and the data {source.dimension}.")
    return filled
