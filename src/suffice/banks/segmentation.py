"""Ways to share the steps of sequences among states, for a start that suits the topology."""

from collections.abc import Iterator
from itertools import combinations, product
from typing import Any

import numpy as np

from suffice.banks.bank import Draw
from suffice.banks.partitions import one_hot, partition, standardized, with_labels
from suffice.banks.transitions import Rules
from suffice.core.types import Floats, Mask
from suffice.data.sequence_rows import SequenceRows

#: Trying every swap of two states is too slow beyond this many.
_MOST_ORDERED = 16


def segmentation(
    features: Floats, rows: SequenceRows, rules: Rules, draw: Draw
) -> tuple[Floats, float]:
    """States × rows of starting weights, and how much of the transitions to spread evenly."""
    k, turn, kind = len(rules.pattern), *divmod(draw.style, 2)
    if rules.one_way and kind == 0:
        return with_labels(_in_turn(rows, k, turn, draw.rng), rows.labels) * rows.weights, 0.01
    if kind == rules.one_way or k == 1:
        return partition(features, rows.weights, k, Draw(turn, draw.rng), rows.labels), 1.0
    # States that last show in what is common nearby, even if single rows are alike.
    longest = max(float(rows.lengths.max()) / (8 * k), 8.0)
    reach = round(2 * (longest / 2) ** ((0.15, 0.0, 0.7, 0.35, 0.05, 1.0)[turn % 6]))
    if turn % 3 != 1 and len(np.unique(features[:500], axis=0)) > 4 * k:
        kinds = partition(
            features, rows.weights, min(3 * k, 40), Draw(3 * (turn % 2), draw.rng), None
        )
        features = (kinds / rows.weights).T
    nearby = _moving_mean(standardized(features, rows.weights), rows, reach)
    return partition(nearby, rows.weights, k, Draw(0, draw.rng), rows.labels), 0.2 / reach


def _in_turn(rows: SequenceRows, k: int, turn: int, rng: np.random.Generator) -> Floats:
    """Each state gets a stretch of every sequence: equal ones at first, then random."""
    lengths = rows.lengths
    progress = (np.arange(len(rows)) - np.repeat(rows.starts[:-1], lengths)) / np.repeat(
        lengths, lengths
    )
    shares = rng.dirichlet(np.full(k, 2.0)) if turn else np.full(k, 1 / k)
    return one_hot(shares.cumsum()[:-1].searchsorted(progress + 1e-12, side="right"), k)


def shifted(features: Floats, shares: Floats, rows: SequenceRows) -> Iterator[Floats]:
    """One-way shares with two like neighbours joined and another state cut in two, best first.

    EM cannot pass a spare state along the chain to where one is lacking.
    """
    points, k = standardized(features, rows.weights), len(shares)

    def apart(pair: Floats) -> float:
        sizes = pair.sum(axis=1) + 1e-100
        means = pair @ points / sizes[:, None]
        return sizes.prod() / sizes.sum() * ((means[0] - means[1]) ** 2).sum()

    def cut(own: Floats) -> Floats:
        sums = np.append(0, own.cumsum())
        begins, ends = np.repeat(sums[[rows.starts[:-1], rows.starts[1:]]], rows.lengths, axis=1)
        elapsed = (sums[1:] - own / 2 - begins) / (ends - begins + 1e-100)
        return max((own * [elapsed < q, elapsed >= q] for q in (0.15, 0.5, 0.85)), key=apart)

    halves = [cut(own) for own in shares]
    joins = np.argsort([apart(shares[j : j + 2]) for j in range(k - 1)])[:3]
    cuts = np.argsort([-apart(pair) for pair in halves])[:4]
    for a, b in sorted(product(range(len(joins)), range(len(cuts))), key=sum):
        joined, divided = joins[a], cuts[b]
        if divided - joined not in (0, 1):
            lines = list(shares)
            lines[divided] = halves[divided]
            lines[joined : joined + 2] = [shares[joined] + shares[joined + 1]]
            yield np.vstack(lines)


def _moving_mean(points: Floats, rows: SequenceRows, reach: int) -> Floats:
    steps, lengths = np.arange(len(rows)), rows.lengths
    first = np.maximum(steps - reach, np.repeat(rows.starts[:-1], lengths))
    last = np.minimum(steps + reach + 1, np.repeat(rows.starts[1:], lengths))
    sums = np.vstack([np.zeros(points.shape[1]), points.cumsum(axis=0)])
    return (sums[last] - sums[first]) / (last - first)[:, None]


def transition_counts(shares: Floats, rows: SequenceRows) -> Floats:
    earlier = shares[:, :-1] / rows.weights[:-1]
    earlier[:, rows.starts[1:-1] - 1] = 0
    return np.einsum("it,jt->ij", earlier, shares[:, 1:])


def in_best_order(shares: Floats, rows: SequenceRows, rules: Rules, barred: Mask | None) -> Floats:
    """Give the clusters to the states so that their succession best suits what is held."""
    k = len(shares)
    if (rules.unconstrained and barred is None) or k > _MOST_ORDERED:
        return shares
    pairs = transition_counts(shares, rows)
    first, last = (shares[:, ends].sum(axis=1) for ends in (rows.starts[:-1], rows.starts[1:] - 1))
    moving = np.log(np.where(rules.free, 1.0, rules.pattern) + 1e-3)
    beginning = np.zeros(k) if rules.initial is None else np.log(rules.initial + 1e-3)
    ending = np.zeros(k) if barred is None else np.log(1e-3) * barred

    def merit(order: Any) -> float:
        return (
            (pairs[np.ix_(order, order)] * moving).sum()
            + first[order] @ beginning
            + last[order] @ ending
        )

    order = np.arange(k)
    if rules.one_way:
        progress = np.arange(len(rows)) - np.repeat(rows.starts[:-1], rows.lengths)
        return shares[np.argsort(shares @ progress / shares.sum(axis=1), kind="stable")]
    for _ in range(2 * k):
        swaps = [order.copy() for _ in range(k * (k - 1) // 2)]
        for swapped, (i, j) in zip(swaps, combinations(range(k), 2), strict=True):
            swapped[[i, j]] = order[[j, i]]
        if (best := max([order, *swaps], key=merit)) is order:
            break
        order = best
    return shares[order]
