"""Rules for the bandwidth of a normal kernel. Each gives the kernel's standard deviation."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.polynomial.hermite_e import hermeval

from suffice.core.search import smooth_peak
from suffice.core.types import Floats
from suffice.data.profile import Profile, effective_size
from suffice.data.rows import Rows
from suffice.families.reflection import Reflected

RULES = "sheather-jones", "silverman", "cv"
#: Values this many spreads outside the quartiles are too sparse to bear on the curvature.
_WINDOW = 30
#: In over two dimensions each left-out row costs a pass over the rest, so only so many are tried.
_MOST_LEFT_OUT = 1000


def choose_bandwidth(rule: str, rows: Rows, profiles: list[Profile], bounds: Floats) -> Floats:
    """One for each column of `rows`. `bounds` is (columns, 2)."""
    d = len(profiles)
    n = np.array([profile.n for profile in profiles])
    # What is best for normal data, in sds, in this many dimensions and in one.
    reference, alone = (4 / (d + 2) / n) ** (1 / (d + 4)), (4 / 3 / n) ** 0.2
    if rule == "silverman":
        return np.array([p.spread for p in profiles]) * (reference if d > 1 else 0.9 * n**-0.2)
    # Below half of the rounding step, the density would be a comb.
    least = np.array([profile.resolution / 2 for profile in profiles])
    own = [_sheather_jones(p.without_spikes(), *b) for p, b in zip(profiles, bounds, strict=True)]
    plugged = np.maximum(own * reference / alone, least)
    if rule != "cv":
        return plugged
    complete = rows[~np.isnan(rows.values).any(axis=1)] if rows.gaps else rows
    return _cross_validated(complete, profiles, bounds, plugged, least)


def _sheather_jones(profile: Profile, low: float, high: float) -> float:
    """Sheather and Jones (1991): solve for the bandwidth that its own pilot estimate implies."""
    from scipy.optimize import brentq

    n, scale = profile.n, profile.spread
    roughness = _roughness(profile, low, high)
    second, third = roughness(2, 1.24 * n ** (-1 / 7)), roughness(3, 1.23 * n ** (-1 / 9))
    # No density with this sd needs more (Terrell, 1990).
    most = 1.144 * min(profile.sd / scale, 3) * n**-0.2
    if not (second > 0 and third > 0):
        return most * scale
    pilot = 1.357 * (second / third) ** (1 / 7)

    def excess(log_width: float) -> float:
        curvature = max(roughness(2, pilot * math.exp(log_width * 5 / 7)), 1e-300)
        return log_width + 0.2 * math.log(2 * math.sqrt(math.pi) * n * curvature)

    upper = math.log(most)
    if excess(upper) > 0:
        for _ in range(8):
            if excess(upper - 0.7) < 0:
                return math.exp(brentq(excess, upper - 0.7, upper, xtol=1e-12)) * scale
            upper -= 0.7
    return math.exp(upper) * scale


def _roughness(profile: Profile, low: float, high: float) -> Callable[[int, float], float]:
    """The integral of a squared derivative of the density, by its order and a pilot bandwidth.

    It works in units of the spread, on the binned distances between pairs of values.
    """
    from scipy.fft import irfft, next_fast_len, rfft

    from suffice.kernels.lattice import share

    scale, window = profile.spread, profile.quartiles + np.array([-1, 1]) * _WINDOW * profile.spread
    start = low if low > max(window[0], profile.low - scale) else max(profile.low, window[0])
    stop = high if high < min(window[1], profile.high + scale) else min(profile.high, window[1])
    size = min(round((stop - start) / scale * 48 * profile.n**0.2), 2**16) + 2
    rate = (size - 1) / (stop - start) * (1 - 1e-15)
    counts = profile.rows.reduce(lambda b: share(b.values, b.given_weights, start, rate, size))
    counts /= profile.n
    # Mirror images in a bound take part, or the cliff there would pass for fine detail.
    left, right = counts[::-1] * (start == low), counts[::-1] * (stop == high)
    length = next_fast_len(2 * size if start != low and stop != high else 4 * size, real=True)
    spectrum = others = rfft(counts, length)
    if left.any() or right.any():
        around = np.zeros(length)
        around[: 2 * size - 1] += np.append(np.zeros(size - 1), right)
        around[np.arange(1 - size, 1)] += left
        others = spectrum + rfft(around)
    pairs = irfft((spectrum.conj() * others).real, length)[:size]
    pairs[1:] *= 2
    distances = np.arange(size) / rate / scale

    def roughness(order: int, width: float) -> float:
        z = distances[: distances.searchsorted(9 * width)] / width
        shape = hermeval(z, [0] * 2 * order + [(-1) ** order]) * np.exp(-z * z / 2)
        return (pairs[: len(z)] * shape).sum() / width ** (2 * order + 1) / math.sqrt(2 * math.pi)

    return roughness


def _cross_validated(
    rows: Rows, profiles: list[Profile], bounds: Floats, guess: Floats, least: Floats
) -> Floats:
    """The multiple of `guess` under which each row is likeliest, given the others."""
    n, d, rows = effective_size(rows), len(profiles), rows.tallied()
    values, weights = rows.values.reshape(-1, d), rows.weights
    # Ties that rounding explains are evidence. Others are copies, and must leave with their row.
    left_out = np.minimum(weights, rows.n / n) if least.all() else weights
    tried = slice(None, None, 1 if d <= 2 else len(rows) // _MOST_LEFT_OUT + 1)
    points, own, say = values[tried], left_out[tried] / rows.n, weights[tried]
    if not least.all():
        say = np.minimum(say, 10 * np.median(weights))
    # A thin background keeps an outlier from dragging the bandwidth out to its neighbour.
    background = -math.log(n) - sum(math.log(10 * profile.spread) for profile in profiles)

    def width(step: float) -> Floats:
        return np.maximum(guess * 2.0**step, least)

    @cache
    def score(step: float) -> float:
        density = Reflected(values, weights, width(step), bounds)
        logs = Rows(points).map(lambda block: density.logpdf(block.values), 256)
        rest = -np.expm1(density.log_self(points) + np.log(own) - logs)
        rest[rest < (1e-4 if d <= 2 else 1e-10)] = 0.0
        return float((say * np.logaddexp(logs + np.log(rest), background)).sum())

    scores = {step: score(step) for step in (-1, 0, 1)}
    while (best := max(scores, key=scores.__getitem__)) in (min(scores), max(scores)):
        if not -16 < best < 4 or len(set(scores.values())) < len(scores):
            return width(best)
        step = best + (1 if best == max(scores) else -1)
        scores[step] = score(step)
    return width(smooth_peak(score, scores)[0])
