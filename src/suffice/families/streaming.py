"""How a model reads a stream: once for a statistic, or as rows for many passes."""

import math
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from suffice.core.errors import DataError
from suffice.core.types import Data
from suffice.data.rows import Rows
from suffice.data.streams.batch import Batch, joined
from suffice.data.streams.regrouping import per_sequence, sequences_in, whole_sequences
from suffice.data.streams.sources import as_stream
from suffice.data.streams.stream import Stream
from suffice.data.streams.streamed_rows import StreamedRows, check_gathering, streamed
from suffice.data.symbols import encode, factorize, in_order, label_names
from suffice.families.summary import NoStatistic, Summary


def stream_for(model: Any, data: Data, weights: Data = None, labels: Data = None) -> Stream:
    stream = as_stream(data, model._layout[0] == "table", weights=weights, labels=labels)
    return whole_sequences(stream) if model._sequential else stream


def as_given(model: Any, batch: Batch) -> tuple[Data, Data]:
    """A batch's data and weights, as they would be passed in memory."""
    weights = batch.extras.get("weights")
    if not model._sequential:
        return batch.data, weights
    sequences = sequences_in(batch)
    return sequences, None if weights is None else per_sequence(sequences, weights, "the weight")


def gathered(model: Any, data: Data, weights: Data, labels: Data) -> tuple[Data, Data, Data]:
    """A stream's data, weights and labels, as they would be passed in memory."""
    stream, batches, cells = stream_for(model, data, weights, labels), [], 0
    for batch in stream.items():
        batches.append(batch)
        width = len(stream.names) if stream.names else math.prod(np.shape(batch.data)[1:])
        check_gathering(cells := cells + len(batch) * width)
    if not batches:
        raise DataError("There are no values to fit: the stream has no rows.")
    with (batch := joined(batches)).naming_places():
        (data, weights), labels = as_given(model, batch), batch.extras["labels"]
        return data, weights, per_sequence(data, labels, "the key") if model._sequential else labels


def read_batch(model: Any, batch: Batch) -> Rows:
    with batch.naming_places():
        data, weights = as_given(model, batch)
        rows, n_missing = model._to_fit(data, weights, batch.extras.get("labels"), part=True)
    rows.n_missing = n_missing
    return rows


def summary_of(model: Any, stream: Stream) -> Summary:
    if (summary := stream.fold(partial(_summarized, model))) is None:
        raise DataError("There are no values to fit: the stream has no rows.")
    return summary


def _summarized(model: Any, batch: Batch) -> Summary:
    with batch.naming_places():
        given = as_given(model, batch)
        return model._bind(*given)._summary_of_batch(*given)


def in_one_pass(model: Any, stream: Stream) -> Summary | None:
    """None if some rows have no statistic, and the stream can be read again."""
    if not stream.repeatable:
        return summary_of(model, stream)
    with suppress(NoStatistic):
        return summary_of(model, stream)
    return None


def rows_of(template: Any, stream: Stream, **known: Any) -> StreamedRows:
    return streamed(stream.mapped(partial(read_batch, template)), template._sequential, **known)


def prepared(model: Any, stream: Stream) -> tuple[Any, Rows, int]:
    """As `Distribution._prepare`."""
    stream.require_repeatable(f"this fit of {model.name}")
    template = bound(model, stream)
    if "labels" in stream.roles:
        names = labels_of(stream)
        if any(isinstance(name, str) for name in names):
            template._read_labels(names, len(names))
            stream = with_numbered_labels(stream, names)
    rows = rows_of(template, stream).for_many_passes()
    if len(rows):
        template._check_rows(rows.glimpse)
    return template, rows, rows.survey.n_missing


def bound(model: Any, stream: Stream) -> Any:
    """With the names of the columns, and with all the symbols, which no one batch need have."""
    reader = getattr(model, "_step_model", model)
    reader = getattr(reader, "_reader", reader)
    if any(part._layout == ("symbol", None) for part in getattr(reader, "parts", [reader])):
        found = stream.fold(partial(_bound_to, reader), _joined)
    elif stream.names is not None:
        found = reader._bind({name: np.zeros(0) for name in stream.names})
    else:
        found = None
    return model if found is None else found if reader is model else model._like(found)


def _bound_to(reader: Any, batch: Batch) -> Any:
    with batch.naming_places():
        return reader._bind(batch.data, batch.extras.get("weights"))


def _joined(first: Any, second: Any) -> Any:
    return first._joined(second)


def labels_of(stream: Stream) -> tuple[Any, ...]:
    return in_order(stream.fold(_labels_in, set.union) or ())


def with_numbered_labels(stream: Stream, names: Any) -> Stream:
    return stream.mapped(partial(_numbered, names))


def _labels_in(batch: Batch) -> set[Any]:
    return label_names(batch.extras["labels"])


def _numbered(names: Any, batch: Batch) -> Batch:
    codes = encode(*factorize(batch.extras["labels"]), names)
    return replace(batch, extras=batch.extras | {"labels": codes})


def loglik_of(model: Any, stream: Stream) -> float:
    return stream.fold(partial(_loglik, model)) or 0.0


def _loglik(model: Any, batch: Batch) -> float:
    with batch.naming_places():
        return model.loglik(*as_given(model, batch))
