"""The families that suit a column."""

import numpy as np

import suffice.families.catalog as families
from suffice.core.errors import ModelError
from suffice.core.statistics import Moments
from suffice.core.types import Data
from suffice.data.intake import as_numbers, check_support, informative, read_column
from suffice.data.rows import Rows
from suffice.data.support import REAL_LINE
from suffice.families.distribution import Distribution
from suffice.inference.likelihood import check_spread

KINDS = "continuous", "counts", "categories"


def choose_candidates(
    data: Data, weights: Data, kind: str | None
) -> tuple[Data, list[Distribution], str, list[str]]:
    """Return the data converted once, the candidates, their kind, and notes on the choice."""
    if kind is not None and kind not in KINDS:
        raise ModelError(f"The kind must be one of {list(KINDS)}, not {kind!r}.")
    if kind == "categories":
        return data, [families.Categorical()], kind, []
    data = as_numbers(data)
    rows = read_column(data, weights, whole=False)
    check_support(rows, REAL_LINE, "every family")
    rows, _ = informative(rows)
    notes = []
    if kind is None:
        kind = "continuous"
        if len(rows) and rows.extent[0] >= 0 and _whole(rows):
            kind, other = ("counts", kind) if _like_counts(rows) else (kind, "counts")
            guess = "counts" if kind == "counts" else "measurements"
            notes.append(
                f"The values are whole numbers, and were taken for {guess}. "
                f'To rank them as {other}, use kind="{other}" or --kind {other}.'
            )
    if kind == "continuous" and len(rows):
        # Such data would leave only the families with one parameter, and a winner by default.
        check_spread(families.Normal(), rows, rows.extent, rows.n)
    chosen = _for_counts(rows) if kind == "counts" else _for_measurements(rows)
    return data, [family() for family in chosen], kind, notes


def _whole(rows: Rows) -> bool:
    ends = [rows.values] if rows.upper is None else [rows.values, rows.upper]
    return all((end == np.floor(end)).all() for end in ends)


def _like_counts(rows: Rows) -> bool:
    """Counts reach down toward zero, or else vary about as much as a Poisson's."""
    if rows.upper is not None:
        return bool((rows.values[rows.exact] == 0).any())
    moments = rows.summarize(Moments.of)
    return rows.extent[0] < 5 or 0.1 < moments.var / moments.mean < 10


def _for_counts(rows: Rows) -> list[type[Distribution]]:
    if rows.upper is None and rows.extent[1] <= 1:
        return [families.Bernoulli, families.Poisson]
    return [families.Poisson, families.NegativeBinomial, families.Binomial, families.Geometric]


def _for_measurements(rows: Rows) -> list[type[Distribution]]:
    chosen: list[type[Distribution]] = list(families.REAL_LINE)
    if rows.upper is not None:
        # Two bounds under censoring need one search inside another, for a model that seldom wins.
        chosen.remove(families.Uniform)
    if rows.least_upper >= 0:
        chosen += families.POSITIVE
        if rows.greatest_lower <= 1:
            chosen.append(families.Beta)
    return chosen
