"""Normal densities and moments on one tile of rows, transposed so that loops run along the rows.

A whitener or a scatter is d × d, or d × 1 when it is diagonal.
"""

import numpy as np

from suffice.core.types import Floats
from suffice.kernels.compiler import helper
from suffice.kernels.strips import (
    SHORT,
    WIDTH,
    largest,
    load,
    load_short,
    maximum,
    splat,
    store,
    total,
    transpose_square,
)

#: Beside a component's largest weight in a tile, a smaller share than this changes no bit.
_NEGLIGIBLE = 1e-20


@helper
def transpose(x: Floats, start: int, count: int, tile: Floats) -> None:
    d = x.shape[1]
    whole_rows, whole_columns = count - count % SHORT, d if d >= SHORT else 0
    for r in range(0, whole_rows, SHORT):
        for c in range(0, whole_columns, SHORT):
            # The last square may overlap the one before.
            transpose_square(x, start + r, min(c, d - SHORT), tile, min(c, d - SHORT), r)
    done = whole_rows if whole_columns else 0
    rows = x[start + done : start + count]
    for c in range(d):
        line = tile[c, done:]
        for r in range(len(rows)):
            line[r] = rows[r, c]
        for r in range(len(rows), len(rows) + -count % WIDTH):
            line[r] = 0.0


@helper
def add_exponents(
    tile: Floats, count: int, mean: Floats, whitener: Floats, out: Floats, line: int
) -> None:
    """Subtract half of each row's squared Mahalanobis distance from `out[line]`."""
    d = len(mean)
    singles = d if whitener.shape[1] == 1 else d % 2
    for r in range(0, count, WIDTH):
        square = splat(0.0)
        for a in range(singles):
            z = (load(tile, a, r) - mean[a]) * whitener[a, 0]
            square += z * z
        # Four lines at a time need as many registers as only the widest processors have.
        pairs = d if WIDTH < 32 else singles + (d - singles) % 4
        for a in range(pairs, d, 4):
            first = second = third = fourth = splat(0.0)
            for c in range(a + 4):
                deviation = load(tile, c, r) - mean[c]
                first += deviation * whitener[np.uintp(a), c]
                second += deviation * whitener[np.uintp(a + 1), c]
                third += deviation * whitener[np.uintp(a + 2), c]
                fourth += deviation * whitener[np.uintp(a + 3), c]
            square += first * first + second * second + third * third + fourth * fourth
        for a in range(singles, pairs, 2):
            upper, lower = whitener[a], whitener[a + 1]
            first = second = splat(0.0)
            for c in range(a + 2):
                deviation = load(tile, c, r) - mean[c]
                first += deviation * upper[c]
                second += deviation * lower[c]
            square += first * first + second * second
        store(out, line, r, load(out, line, r) - 0.5 * square)


@helper
def _gather(tile: Floats, count: int, weights: Floats, packed: Floats, kept: Floats) -> int:
    """Pack the rows that matter, if they are few enough to repay it; return how many, or −1."""
    d = len(tile)
    top = splat(0.0)
    for r in range(0, count, WIDTH):
        top = maximum(top, load(weights, 0, r))
    cut, size = _NEGLIGIBLE * largest(top), 0
    line = weights[0, :count]
    for r in range(len(line)):
        size += line[r] > cut
    if size * (d + 16) > count * d:
        return -1
    size = 0
    for r in range(count):
        kept[size] = r
        size += line[r] > cut
    for c in range(d + 1):
        source, target = tile[c] if c < d else weights[0], packed[c]
        for r in range(size):
            target[r] = source[int(kept[r])]
        for r in range(size, size + -size % WIDTH):
            target[r] = 0.0
    return size


@helper
def add_moments(
    tile: Floats, count: int, weights: Floats, n: float, mean: Floats, scatter: Floats, work: Floats
) -> float:
    """Merge a tile into a running mean and lower scatter of weight `n`; return the new weight.

    The tile is centred on its own mean, so nothing cancels however far the data are from zero.
    `weights` has one line, and `work` has d + 3 lines of scratch.
    """
    d, diagonal = len(mean), scatter.shape[1] == 1
    size = _gather(tile, count, weights, work, work[d + 1]) if d >= 8 and not diagonal else -1
    if size >= 0:
        tile, weights, count = work[:d], work[d : d + 1], size
    sums = splat(0.0)
    for r in range(0, count, WIDTH):
        sums += load(weights, 0, r)
    added = total(sums)
    if added == 0:
        return n
    share = added / (n + added)
    for a in range(d):
        sums = splat(0.0)
        for r in range(0, count, WIDTH):
            sums += load(tile, a, r) * load(weights, 0, r)
        centre = total(sums) / added
        jump = centre - mean[a]
        mean[a] += share * jump
        if diagonal:
            sums = splat(0.0)
            for r in range(0, count, WIDTH):
                deviation = load(tile, a, r) - centre
                sums += deviation * load(weights, 0, r) * deviation
            scatter[a, 0] += total(sums) + n * share * jump * jump
        else:
            work[a, -1] = jump
            for r in range(0, count, WIDTH):
                store(work, a, r, load(tile, a, r) - centre)
    if not diagonal:
        _add_products(work, count, weights, n * share, scatter)
    return n + added


@helper
def add_outer(rows: Floats, others: Floats, count: int, scatter: Floats, a: int, at: int) -> None:
    """Add to `scatter` eight lines, by one short strip, of rowsᵀ·others."""
    s0, s1 = load_short(scatter, a, at), load_short(scatter, a + 1, at)
    s2, s3 = load_short(scatter, a + 2, at), load_short(scatter, a + 3, at)
    s4, s5 = load_short(scatter, a + 4, at), load_short(scatter, a + 5, at)
    s6, s7 = load_short(scatter, a + 6, at), load_short(scatter, a + 7, at)
    for r in range(count):
        strip = load_short(others, r, at)
        s0, s1 = s0 + strip * rows[r, np.uintp(a)], s1 + strip * rows[r, np.uintp(a + 1)]
        s2, s3 = s2 + strip * rows[r, np.uintp(a + 2)], s3 + strip * rows[r, np.uintp(a + 3)]
        s4, s5 = s4 + strip * rows[r, np.uintp(a + 4)], s5 + strip * rows[r, np.uintp(a + 5)]
        s6, s7 = s6 + strip * rows[r, np.uintp(a + 6)], s7 + strip * rows[r, np.uintp(a + 7)]
    for line, sums in enumerate((s0, s1, s2, s3, s4, s5, s6, s7)):
        store(scatter, a + line, at, sums)


@helper
def mirror(scatter: Floats) -> None:
    """Copy the lower triangle to the upper."""
    for a in range(scatter.shape[1]):
        for b in range(a):
            scatter[b, a] = scatter[a, b]


@helper
def _add_products(work: Floats, count: int, weights: Floats, pull: float, scatter: Floats) -> None:
    """Add weighted products of the centred lines, two by two. Each ends with its mean's jump."""
    d = len(scatter)
    for a in range(0, d, 2):
        a2 = min(a + 1, d - 1)
        for r in range(0, count, WIDTH):
            store(work, d + 1, r, load(work, a, r) * load(weights, 0, r))
            store(work, d + 2, r, load(work, a2, r) * load(weights, 0, r))
        jump, jump2 = pull * work[a, -1], pull * work[a2, -1]
        for b in range(0, a + 1, 2):
            b2 = min(b + 1, d - 1)
            s11 = s12 = s21 = s22 = splat(0.0)
            for r in range(0, count, WIDTH):
                left, right = load(work, b, r), load(work, b2, r)
                upper = load(work, d + 1, r)
                s11 += upper * left
                s12 += upper * right
                lower = load(work, d + 2, r)
                s21 += lower * left
                s22 += lower * right
            scatter[a, b] += total(s11) + jump * work[b, -1]
            if b < a:
                scatter[a, b2] += total(s12) + jump * work[b2, -1]
            if a2 > a:
                scatter[a2, b] += total(s21) + jump2 * work[b, -1]
                scatter[a2, b2] += total(s22) + jump2 * work[b2, -1]
