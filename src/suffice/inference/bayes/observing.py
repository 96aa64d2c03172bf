"""From data as users give them to what a posterior keeps."""

from typing import Any

import numpy as np

from suffice.core.errors import ModelError
from suffice.core.statistics import Each
from suffice.core.types import Data
from suffice.data.intake import counted
from suffice.data.streams.sources import is_stream
from suffice.families.categorical import Categorical
from suffice.families.summary import Summary
from suffice.inference.bayes.observed import Observed
from suffice.inference.bayes.priors import read_prior
from suffice.inference.sources import read_source
from suffice.models.independent import Independent


def is_nothing(data: Data) -> bool:
    return data is None or (isinstance(data, list | tuple) and not data)


def as_batch(data: Data, columns: int) -> Data:
    """A lone row of a table, such as a loop over its rows gives, as a table."""
    flat = isinstance(data, list | tuple | dict) or getattr(data, "ndim", 0) == 1
    if not (flat and len(data) == columns > 1):
        return data
    named = dict(data.items()) if hasattr(data, "items") else {}
    if any(np.ndim(cell) for cell in named.values() or data):
        return data
    if named and all(isinstance(name, str) for name in named):
        return {name: [cell] for name, cell in named.items()}
    return [list(named.values() or data)]


def reopened(template: Any, columns: list[int]) -> Any:
    """With the symbols of these columns blank again."""
    if not isinstance(template, Independent):
        return Categorical()
    parts = (Categorical() if j in columns else own for j, own in enumerate(template.parts))
    return template._with(parts=tuple(parts))


def open_columns(model: Any) -> list[int]:
    """The columns whose symbols come from the data, so that later rows may bring more."""
    parts = enumerate(getattr(model, "parts", [model]))
    return [j for j, part in parts if isinstance(part, Categorical) and part.symbols is None]


@np.errstate(all="ignore")
def observe(model: Any, data: Data, weights: Data, prior: Any = None) -> tuple[Any, Any, int]:
    """The model made ready for these data, what it keeps of them, and the number missing."""
    if is_nothing(data):
        return _without_data(model, prior)
    if isinstance(model, Independent) and not (isinstance(data, Summary) or is_stream(data, model)):
        # A batch may lack a column altogether.
        template = model._bind(data, weights)
        source, n_missing = template._to_fit(data, weights, None, part=True)
    else:
        template, source, _, n_missing = read_source(model, data, weights, None, summarized=True)
    return template, observed_in(template, source), n_missing


def observed_in(template: Any, source: Any) -> Any:
    if not isinstance(template, Independent):
        if isinstance(source, Summary) and template._layout[0] == "number" and source.n:
            template._check_rows(template._read(source.extent))
        return Observed.of(template, source)
    if isinstance(source, Summary):
        return Each(map(observed_in, template.parts, source.statistic.columns))
    columns = (source.column(j).changed(counted) for j in range(len(template.parts)))
    return Each(map(Observed.of, template.parts, columns))


def _without_data(model: Any, prior: Any) -> tuple[Any, Any, int]:
    if isinstance(model, Independent):
        return model, Each(Observed(1) for _ in model.parts), 0
    given = [
        value
        for own in read_prior(model, prior).values()
        for value in getattr(own, "params", {}).values()
    ]
    size = max([len(value) for value in given if np.ndim(value)], default=None)
    kind, known = model._layout[0], model._layout[1:2]
    if kind == "symbol" and known[0] is None:
        if size is None:
            raise ModelError(f"With no data, give {model.name} its symbols.")
        model = model._like(Categorical(symbols=range(size)))
    return model, Observed((known[0] or size or 1) if kind == "table" else 1), 0
