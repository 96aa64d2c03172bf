"""Groups and bootstrap refits beside a loop of SciPy fits, which is timed on a part and scaled."""

import warnings

import numpy as np
from distributions import PEERS
from harness import Row, timed

import suffice as sf

#: How many of its fits the peer is timed on.
TIMED = 200


def peer_seconds(truth, samples, count):
    """The time that `count` fits would take, and the log-likelihood that each sample reached."""
    peer, held = PEERS[truth.name]
    seconds, found = timed(lambda: [peer.fit(x, **held) for x in samples])
    logliks = [-peer.nnlf(params, x) for params, x in zip(found, samples, strict=True)]
    return seconds * count / len(samples), np.array(logliks)


def groups_row(truth, keys, rng, label, floor=None):
    x, count = truth.sample(len(keys), rng), len(np.unique(keys))
    ours, frame = timed(lambda: sf.fit_groups(truth._blanked(), x, by=keys).to_frame())
    theirs, logliks = peer_seconds(truth, [x[keys == key] for key in frame.group[:TIMED]], count)
    assert (frame.loglik[:TIMED] >= logliks - 1e-6).all()
    return Row(f"{truth.name}, {count:,} groups {label}", ours, "SciPy", theirs, floor)


def bootstrap_row(truth, n, rng, floor=None):
    x, count = truth.sample(n, rng), 2000
    ours, resampled = timed(lambda: sf.fit(truth._blanked(), x).bootstrap(count))
    theirs, _ = peer_seconds(truth, rng.choice(x, (TIMED // (1 + n // 1000), n)), count)
    errors = sf.fit(truth._blanked(), x).information("sandwich").se
    assert all(0.7 < resampled.se[name] / errors[name] < 1.4 for name in errors)
    return Row(f"{truth.name}, 2,000 bootstrap refits, n={n:,}", ours, "SciPy", theirs, floor)


def rows(seed):
    warnings.simplefilter("ignore")
    rng, truth = np.random.default_rng(seed), sf.Weibull(1.7, 3)
    yield groups_row(truth, np.arange(10_000).repeat(50), rng, "of 50", 50)
    for n in 50, 200:
        yield bootstrap_row(truth, n, rng, 50)


def fresh_rows(seed):
    """Shapes and layouts that nothing was tuned to."""
    warnings.simplefilter("ignore")
    rng = np.random.default_rng(seed)
    shape, count = rng.uniform(1.5, 6), int(rng.integers(500, 3000))
    uneven = rng.permutation(np.arange(count).repeat(rng.integers(10, 200, count)))
    for truth in (
        sf.Weibull(shape, 10), sf.LogLogistic(shape, 3), sf.Gumbel(1, shape), sf.Gamma(shape, 2),
        sf.Normal(0, shape), sf.Cauchy(0, shape),
    ):  # fmt: skip
        yield groups_row(truth, uneven, rng, "of 10 to 200, shuffled")
        yield bootstrap_row(truth, int(10 ** rng.uniform(2, 3.7)), rng)
    yield groups_row(sf.Weibull(shape, 10), uneven.astype(str), rng, "with text keys")
