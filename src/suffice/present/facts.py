"""What a result was made from, in words."""

import operator
from collections.abc import Mapping
from typing import Any

import numpy as np

from suffice.data.arrays import as_array, is_missing
from suffice.data.censored import Censored
from suffice.data.rows import Rows
from suffice.data.sequences import Sequences
from suffice.data.streams.stream import Stream
from suffice.inference.result import Fit


def facts_of(result: Any) -> list[str]:
    """Of a fit or posterior, or several by key; a polynomial; a study; or an estimator."""
    kind = type(result).__name__
    if kind == "Study":
        sizes = ", ".join(f"{n:,}" for n in sorted({own.n for own in result.results}))
        return [f"No data: the samples were simulated, with n = {sizes}."]
    if kind == "PolynomialFit":
        return [f"{result.model.n:,.10g} pairs of x and y; {result.n_missing:,} more had a gap."]
    if hasattr(result, "get_params"):
        return _of_estimator(result)
    parts = list(result.values()) if isinstance(result, Mapping) else [result]
    if not all(hasattr(own, "n_missing") for own in parts):
        return []
    n, missing = sum(own.n for own in parts), sum(own.n_missing for own in parts)
    groups = f" in {len(parts):,} groups" if isinstance(result, Mapping) else ""
    lines = [f"{n:,.10g} observations{groups} were used, with {missing:,} missing values."]
    censored = (rows for own in parts for rows in _censored_sources(own))
    counts = sum((rows.reduce(_kinds) for rows in censored), np.zeros(3))
    kinds = zip(("left", "right", "interval"), counts, strict=True)
    if listed := [f"{count:,.10g} {kind}-censored" for kind, count in kinds if count]:
        lines.append(f"Censored rows, which count as ranges: {', '.join(listed)}.")
    return lines


def _censored_sources(result: Any) -> list[Rows]:
    if isinstance(result, Fit):
        sources = [result._source]
    else:
        seen = result._observed
        sources = [] if isinstance(seen, list) or not seen.n else seen.sources(result.template)
    return [own for own in sources if isinstance(own, Rows) and own.censored]


def _kinds(block: Rows) -> Any:
    if (ranges := block.ranges) is None:
        return np.zeros(3)
    # Equal rows may have been merged into one with a weight.
    ends = [ranges.n_left, ranges.n_left + ranges.n_right]
    return np.array([own.sum() for own in np.split(block.weights[ranges.rows], ends)])


def _of_estimator(estimator: Any) -> list[str]:
    if hasattr(estimator, "support_"):
        return [
            f"{estimator.n_features_in_:,} columns, of which {estimator.n_features_:,} are kept."
        ]
    lines, moments = [], getattr(estimator, "_moments", None)
    if n := moments.n if moments else getattr(estimator, "n_samples_", None):
        lines.append(f"{n:,.10g} rows were used.")
    if (layout := estimator.model_._layout)[0] == "table":
        names = f": {', '.join(layout[2][:100])}" if layout[2] else "."
        lines.append(f"{layout[1]:,} column{'s' * (layout[1] > 1)}{names}")
    if len(classes := getattr(estimator, "classes_", ())):
        lines.append(f"{len(classes):,} classes: {', '.join(map(str, classes[:100]))}")
    return lines


def gap_notes(data: Any) -> list[str]:
    count = _missing_cells(data)
    cells = "cell is" if count == 1 else "cells are"
    return [f"{count:,} {cells} missing; the rest of each such row counts."] * bool(count)


def _missing_cells(data: Any) -> int:
    if isinstance(data, Stream):
        return data.fold(_missing_in_batch, operator.add) or 0
    if isinstance(data, Sequences):
        return _missing_cells(data.data)
    if isinstance(data, Mapping):
        return sum(map(_missing_cells, data.values()))
    if isinstance(data, Censored):
        return len(data) - sum(data.counts.values())
    cells = as_array(data)
    return sum(map(is_missing, cells.flat)) if cells.dtype == object else (cells != cells).sum()


def _missing_in_batch(batch: Any) -> int:
    return _missing_cells(batch.data)
