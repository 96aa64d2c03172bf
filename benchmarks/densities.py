"""Kernel densities beside KDEpy's and SciPy's. Every row checks that the answers agree."""

import numpy as np
import pandas as pd
from harness import Row, timed
from KDEpy import FFTKDE
from scipy import stats
from scipy.interpolate import interpn

import suffice as sf


def grid_row(x, bandwidth, label="", floor=None, weights=None, size=1024):
    """A fit and its density on a grid that covers the data, as KDEpy requires."""
    values = np.asarray(x, float)
    table = values.reshape(len(values), -1)
    axes = [np.linspace(own.min() - 0.5, own.max() + 0.5, size) for own in table.T]
    grid = np.stack(np.meshgrid(*axes, indexing="ij"), -1).reshape(-1, *values.shape[1:])
    template = sf.KernelDensity(bandwidth)
    ours, heights = timed(lambda: sf.fit(template, x, weights=weights).model.pdf(grid))
    rule = {"sheather-jones": "ISJ"}.get(bandwidth, bandwidth)
    theirs, _ = timed(lambda: FFTKDE(bw=rule).fit(values, weights).evaluate(grid))
    # KDEpy's rules have other constants, so the check uses our bandwidth on both sides.
    width = np.max(sf.fit(template, x, weights=weights).model.bandwidth)
    expected = FFTKDE(bw=float(width)).fit(values, weights).evaluate(grid)
    assert abs(heights - expected).max() < 0.02 * heights.max()
    work = f"kernel density on a grid, d={table.shape[1]} n={len(x):,}, bandwidth {bandwidth}"
    return Row(work + label, ours, "KDEpy", theirs, floor)


def scattered_row(x, queries, bandwidth):
    """KDEpy reaches scattered points by interpolating in its grid."""

    def peer():
        grid, heights = FFTKDE(bw=bandwidth).fit(x).evaluate(512)
        axes = [np.unique(own) for own in grid.T]
        return interpn(axes, heights.reshape(512, 512), queries, bounds_error=False, fill_value=0)

    ours, heights = timed(lambda: sf.fit(sf.KernelDensity(bandwidth), x).model.pdf(queries))
    theirs, expected = timed(peer)
    assert abs(heights - expected).max() < 0.02 * heights.max()
    return Row(
        f"kernel density at {len(queries):,} points, d=2 n={len(x):,}", ours, "KDEpy", theirs
    )


def exact_row(x, queries):
    """Whitened data make SciPy's full kernel the same as our diagonal one."""
    x = x @ np.linalg.inv(np.linalg.cholesky(np.atleast_2d(np.cov(x.T)))).T
    ours, logs = timed(lambda: sf.fit(sf.KernelDensity(0.4), x).model.logpdf(queries))
    theirs, expected = timed(lambda: stats.gaussian_kde(x.T, 0.4).logpdf(queries.T))
    assert abs(logs.ravel() - expected).max() < 1e-3
    work = f"kernel log density at {len(queries):,} points, d={x.shape[1]} n={len(x):,}"
    return Row(work, ours, "SciPy", theirs)


def rows(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=1_000_000)
    for bandwidth in 0.05, "silverman", "sheather-jones":
        yield grid_row(x, bandwidth, floor=1)
    yield grid_row(rng.normal(size=(1_000_000, 2)), 0.1, size=256)
    yield scattered_row(*rng.normal(size=(2, 100_000, 2)), 0.15)
    yield exact_row(*rng.normal(size=(2, 3000, 5)))


def fresh_rows(seed):
    """Shapes and layouts that nothing was tuned to."""
    rng = np.random.default_rng(seed)
    shape = rng.uniform(3, 8)
    for n in 100, int(10 ** rng.uniform(3.5, 6.3)):
        yield grid_row(rng.gamma(shape, size=n), "silverman", ", skewed")
    x = rng.standard_t(shape, 300_000)
    yield grid_row(x, 0.2, ", heavy tails", size=8192)
    x = rng.normal(size=300_000) + 5 * rng.integers(0, 3, 300_000)
    yield grid_row(x, 0.1, ", weights", weights=rng.uniform(1, 2, len(x)))
    yield grid_row(x.astype(np.float32), 0.1, ", float32")
    yield grid_row(pd.Series(x), 0.1, ", pandas")
    yield grid_row(x.round(1), "silverman", ", rounded")
    for n, d in (100, 1), (int(rng.integers(1000, 5000)), int(rng.integers(2, 9))):
        yield exact_row(*rng.normal(size=(2, n, d)))
