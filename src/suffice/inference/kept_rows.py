"""The rows that a fit keeps for later questions, which may share memory with the caller's."""

from typing import Any

import numpy as np

from suffice.core.errors import DataError
from suffice.data.matrices import by_rows
from suffice.data.rows import Rows
from suffice.data.sequence_rows import SequenceRows
from suffice.data.streams.streamed_rows import StreamedRows

#: Copying this many numbers takes microseconds. More are only checked, when they are needed.
_COPIED = 32_768


@np.errstate(all="ignore")
def total_loglik(model: Any, rows: Rows) -> float:
    """The log-likelihood of rows of any kind, their known labels included."""
    if model._sequential or rows.labelled:
        return float(rows.reduce(model._scorer.evaluate, model._scorer.width).loglik)
    return model._loglik(rows)


def is_copied(model: Any, rows: Rows) -> bool:
    return isinstance(rows, StreamedRows) or rows.values.size <= _COPIED or not model._parametric


def _rebuilt(rows: Rows, copy: bool) -> Rows:
    """The same rows, with nothing remembered about them."""
    fresh = rows[:]
    if copy:
        fresh.values = rows.values.copy()
        fresh.given_weights = None if rows.given_weights is None else rows.given_weights.copy()
    if isinstance(rows, SequenceRows):
        return SequenceRows(fresh, rows.starts, rows.positions)
    return fresh


def kept(model: Any, source: Any) -> Any:
    if isinstance(source, StreamedRows):
        return source.at_rest()
    return _rebuilt(source, is_copied(model, source)) if isinstance(source, Rows) else source


def unchanged(model: Any, rows: Rows, loglik: float, tol: float | None) -> Rows:
    """The kept rows, after a check that they still give the fit's log-likelihood."""
    rows = _rebuilt(rows, False)
    rows.values = by_rows(rows.values)
    # A search ends on a predicted height, which is only as close as its tolerance.
    slack = 1e-3 + 1e-9 * abs(loglik) + (tol or 1e-9) * rows.n
    now = total_loglik(model, rows)
    if not (now == loglik or abs(now - loglik) < slack):
        raise DataError(
            "The data have been changed in place since they were fitted. Fit them again, or fit "
            "a copy."
        )
    return rows
