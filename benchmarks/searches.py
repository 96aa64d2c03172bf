"""Default fits of small mixtures, where a search weighs most beside one lucky start."""

import statistics
import warnings

import numpy as np
from mixtures import whole_row


def rows(seed):
    warnings.simplefilter("ignore")
    rng = np.random.default_rng(seed)
    for _ in range(40):
        k, d = map(int, rng.integers([2, 1], 6))
        yield whole_row(k, d, int(10 ** rng.uniform(2, 3.5)), rng.uniform(1.5, 6), rng)


fresh_rows = rows


def summary(rows):
    losses = [row for row in rows if row.ratio < 1]
    text = f"Median {statistics.median(row.ratio for row in rows):.1f}×; {len(losses)} slower"
    if losses:
        text += f", down to {min(row.ratio for row in losses):.2f}×"
        text += f" and by up to {max(row.ours - row.peer for row in losses) * 1e3:.0f} ms"
    return text
