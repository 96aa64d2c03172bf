"""The families that suit a column."""

import numpy as np

import suffice.families.catalog as families
from suffice.core.statistics import Moments
from suffice.core.types import Data
from suffice.data.intake import as_numbers, check_support, informative, read_column
from suffice.data.rows import Rows
from suffice.data.streams.sources import is_stream
from suffice.data.support import REAL_LINE
from suffice.families.distribution import Distribution
from suffice.families.shifted import Shifted
from suffice.inference.existence import check_spread

KINDS = "continuous", "counts", "categories"


def choose_candidates(
    data: Data, weights: Data, kind: str | None
) -> tuple[Data, list[Distribution], str, list[str]]:
    """Return the data converted once, the candidates, their kind, and notes on the choice."""
    if kind == "categories":
        return data, [families.Categorical()], kind, []
    if is_stream(data):
        rows = families.Normal()._prepare(data, weights)[1]
    else:
        data = as_numbers(data)
        rows = read_column(data, weights, whole=False)
        check_support(rows, REAL_LINE, "every family")
        rows, _ = informative(rows)
    notes = []
    if kind is None:
        kind = "continuous"
        if (
            len(rows)
            and rows.extent[0] >= 0
            and _whole(rows.glimpse)
            and not rows.reduce(lambda b: not _whole(b))
        ):
            kind, other = ("counts", kind) if _like_counts(rows) else (kind, "counts")
            guess = "counts" if kind == "counts" else "measurements"
            notes.append(
                f"The values are whole numbers, and were taken for {guess}. "
                f'To rank them as {other}, use kind="{other}" or --kind {other}.'
            )
    if len(rows) and (kind == "continuous" or not rows.censored):
        # Such data would leave only the families with one parameter, and a winner by default.
        check_spread(families.Normal(), rows)
    chosen = _for_counts(rows) if kind == "counts" else _for_measurements(rows)
    return data, chosen, kind, notes


def _whole(rows: Rows) -> bool:
    ends = [rows.values] if rows.upper is None else [rows.values, rows.upper]
    return all((end == np.floor(end)).all() for end in ends)


def _like_counts(rows: Rows) -> bool:
    """Counts are small, reach down toward zero, or vary just as much as a Poisson's."""
    if rows.censored:
        return bool(rows.reduce(lambda block: (block.values[block.exact] == 0).any()))
    moments = rows.summarize(Moments.of)
    if rows.extent[0] < 5 or moments.mean < 30 or 4 * rows.extent[0] < moments.mean < 100:
        return True
    return abs(moments.var / moments.mean - 1) < 4 * (2 / moments.n) ** 0.5


def _for_counts(rows: Rows) -> list[Distribution]:
    if not rows.censored and rows.extent[1] <= 1:
        return [families.Bernoulli(), families.Poisson()]
    geometric = families.Geometric() if rows.least_upper >= 1 else Shifted(families.Geometric(), -1)
    return [families.Poisson(), families.NegativeBinomial(), families.Binomial(), geometric]


def _for_measurements(rows: Rows) -> list[Distribution]:
    chosen: list[type[Distribution]] = list(families.REAL_LINE)
    if rows.censored:
        # Two bounds under censoring need one search inside another, for a model that seldom wins.
        chosen.remove(families.Uniform)
    if rows.least_upper >= 0:
        chosen += families.POSITIVE
        if rows.greatest_lower <= 1:
            chosen.append(families.Beta)
    return [family() for family in chosen]
