"""Summaries and posteriors in a saved file, with the statistics and rows that they hold."""

from collections import Counter
from collections.abc import Callable
from dataclasses import fields
from importlib import import_module
from typing import Any

import numpy as np

from suffice.core.statistics import Each
from suffice.data.rows import Rows
from suffice.data.sequence_rows import SequenceRows
from suffice.data.streams.streamed_rows import StreamedRows

#: The classes whose parts are their fields, in order, by where they are defined.
_HOMES = {
    "core.statistics": "Moments Scatters LogMoments ReciprocalMoments Extent Sample Tally",
    "families.beta": "BetaSums",
    "families.categorical": "SymbolCounts",
    "families.dirichlet": "LogTotals",
    "families.multinomial": "CategoryTotals",
    "families.pareto": "ParetoSums",
    "families.shifted": "Offset",
    "families.summary": "Summary",
    "families.transformed": "Mapped",
    "families.von_mises": "CircularMoments",
    "models.independent": "ColumnSummaries",
    "inference.bayes.observed": "Observed Moves",
    "inference.bayes.posterior": "Posterior",
}
_MODULES = {name: f"suffice.{home}" for home, names in _HOMES.items() for name in names.split()}


def is_state(value: Any) -> bool:
    known = _MODULES.get(type(value).__name__) == type(value).__module__
    return known or isinstance(value, Each | Counter | Rows | dict | _Tagged)


class _Tagged:
    """An array or a tuple, which a plain list would not restore."""

    def __init__(self, kind: str, items: Any) -> None:
        self.kind, self.items = kind, items


def _tagged(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return _Tagged("integers" if value.dtype.kind == "i" else "array", [value])
    return _Tagged("tuple", value) if isinstance(value, tuple) else value


def state_record(value: Any, encode: Callable[[Any], Any]) -> dict[str, Any]:
    if isinstance(value, _Tagged):
        return {"state": value.kind, "parts": list(map(encode, value.items))}
    value = value.gathered if isinstance(value, StreamedRows) else value
    return {"state": type(value).__name__, "parts": [encode(_tagged(p)) for p in _parts(value)]}


def _parts(value: Any) -> Any:
    if isinstance(value, list):
        return value
    if isinstance(value, dict):
        return [part for item in value.items() for part in item]
    if isinstance(value, SequenceRows):
        return value.steps, value.starts
    if isinstance(value, Rows):
        return value.values, value.given_weights, value.upper, value.gaps
    if hasattr(value, "quantiles"):
        return value.values, value.weights
    return getattr(value, "_state", None) or [getattr(value, own.name) for own in fields(value)]


def state_from(kind: Any, parts: list[Any]) -> Any:
    match kind:
        case "array" | "integers":
            return np.array(parts[0], float if kind == "array" else np.intp)
        case "tuple" | "Each":
            return tuple(parts) if kind == "tuple" else Each(parts)
        case "dict" | "Counter":
            items = dict(zip(parts[::2], parts[1::2], strict=True))
            return items if kind == "dict" else Counter(items)
        case "Rows" | "SequenceRows":
            return _checked(Rows(*parts) if kind == "Rows" else SequenceRows(*parts))
    if kind not in _MODULES:
        raise ValueError(f"it names the unknown statistic {kind!r:.60}")
    return getattr(import_module(_MODULES[kind]), kind)(*parts)


def _checked(rows: Any) -> Rows:
    """Kernels trust these lengths."""
    starts = getattr(rows, "starts", np.array([0, len(rows)]))
    lengths = {len(part) for part in (rows.given_weights, rows.upper) if part is not None}
    if lengths - {len(rows)} or starts[0] or starts[-1] != len(rows) or np.diff(starts).min() < 1:
        raise ValueError("its rows differ in length")
    return rows
