"""Incomplete rows of a table, completed from their neighbours for a model of no fixed form."""

from collections.abc import Iterator

import numpy as np

from suffice.core.errors import DataError
from suffice.core.types import Floats, Ints, Mask
from suffice.data.rows import Rows

_DONORS = 5


def patterns(values: Floats) -> Iterator[tuple[Mask, Ints]]:
    """Each set of observed columns, with the rows that have just those."""
    seen = ~np.isnan(values)
    packed = np.packbits(seen, axis=1)
    keys = np.ascontiguousarray(packed).view(f"V{packed.shape[1]}")[:, 0]
    order = keys.argsort(kind="stable")
    for rows in np.split(order, np.flatnonzero(keys[order[1:]] != keys[order[:-1]]) + 1):
        yield seen[rows[0]], rows


def completed(rows: Rows, spreads: Floats) -> Rows:
    """Each incomplete row's weight, shared among copies that its nearest complete rows fill in.

    Observed cells stay as they are, so each column keeps all that was seen of it.
    """
    from scipy.spatial import KDTree

    rows = rows.tallied()
    donors = rows[~np.isnan(rows.values).any(axis=1)]
    if not len(donors):
        raise DataError(
            "No row is complete, so nothing shows how the columns go together. Leave a column "
            "out, or model each on its own with Independent."
        )
    values, weights, count = [donors.values], [donors.weights], min(_DONORS, len(donors))
    for seen, chosen in patterns(rows.values):
        if seen.all():
            continue
        own, theirs = (
            ((part - donors.values[0]) / spreads)[:, seen]
            for part in (rows.values[chosen], donors.values)
        )
        distances, nearest = KDTree(theirs).query(own, range(1, count + 1))
        # A donor from another cluster, a whole spread farther than the nearest, counts for little.
        closeness = np.exp(-2 * np.minimum(distances - distances[:, :1], 5) ** 2)
        shares = donors.weights[nearest] * closeness
        filled = np.where(seen, rows.values[chosen, None], donors.values[nearest])
        values.append(filled.reshape(-1, len(seen)))
        weights.append((shares * (rows.weights[chosen] / shares.sum(axis=1))[:, None]).ravel())
    return Rows(np.concatenate(values), np.concatenate(weights))
