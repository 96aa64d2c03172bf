"""From data of any kind to what an estimate is made from: rows, or a summary."""

from typing import Any

from suffice.core.errors import DataError
from suffice.core.types import Data
from suffice.data.streams.sources import is_stream
from suffice.families.streaming import in_one_pass, prepared, rows_of, stream_for
from suffice.families.summary import Summary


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
