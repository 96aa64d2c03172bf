"""From data of any kind to what an estimate is made from: rows, or a summary."""

import math
from contextlib import suppress
from typing import Any

import numpy as np

from suffice.core.errors import DataError
from suffice.core.types import Data
from suffice.data.matrices import unchecked_columns, whole_frame
from suffice.data.rows import Rows
from suffice.data.streams.sources import is_stream
from suffice.families.multivariate_normal import MultivariateNormal
from suffice.families.streaming import in_one_pass, prepared, rows_of, stream_for
from suffice.families.summary import Summary

#: Fewer numbers than this are copied in microseconds.
_LARGE = 2**17


def read_source(
    model: Any, data: Data, weights: Data, labels: Data, summarized: bool
) -> tuple[Any, Any, Any, int]:
    """The template, what to fit it to, what to keep for later questions, and the number missing.

    `summarized` says whether the method can work from a sufficient statistic.
    """
    if isinstance(data, Summary):
        if weights is not None:
            raise DataError("A summary already holds its weights; give them to summarize.")
        data.check_suits(model)
        return model._like(data.template), data, data, data.n_missing
    if not is_stream(data, model):
        plain = summarized and weights is None and labels is None
        if plain and (found := _summarized_in_place(model, data)):
            return *found, 0
        template, rows, n_missing = model._prepare(data, weights, labels)
        return template, rows, rows, n_missing
    stream = stream_for(model, data, weights, labels)
    once = summarized and model._one_pass and "labels" not in stream.roles
    if once and (summary := in_one_pass(model, stream)) is not None:
        template = model._like(summary.template)
        kept = rows_of(template, stream, n=summary.n) if stream.repeatable else summary
        return template, summary, kept, summary.n_missing
    template, rows, n_missing = prepared(model, stream)
    return template, rows, rows, n_missing


def _summarized_in_place(model: Any, data: Data) -> tuple[Any, Summary, Rows] | None:
    """For a normal's large table that lies by columns, whose copy into rows would take longest.

    Any other data give None, and so do those that are refused, since a block cannot say where.
    """
    if not isinstance(model, MultivariateNormal) or math.prod(getattr(data, "shape", ())) < _LARGE:
        return None
    template = model._bind(data)
    values = data if type(data) is np.ndarray else whole_frame(data, template.columns)
    if values is None or unchecked_columns(values, None, template._dimension) is None:
        return None

    def summarized(block: Rows) -> Summary:
        return template._summary_of_batch(block.values, None)

    with suppress(DataError):
        summary = (rows := Rows(values)).reduce(summarized, rows.dimension)
        return None if summary.n_missing else (template, summary, rows)
    return None
