"""LDA, QDA and PCA beside the fastest of scikit-learn's solvers. The answers must agree."""

import warnings

import numpy as np
import pandas as pd
from harness import Row, timed
from sklearn import decomposition
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis

from suffice.estimators import LDA, PCA, QDA


def table(k, d, n, rng):
    y = rng.integers(k, size=n)
    return rng.normal(size=(k, d))[y] / d**0.25 + rng.normal(size=(n, d)) * rng.uniform(
        0.5, 2, d
    ), y


def fastest(work, peers):
    results = {name: timed(lambda peer=peer: work(peer)) for name, peer in peers.items()}
    name = min(results, key=lambda name: results[name][0])
    return f"scikit-learn, {name}", *results[name]


def classifier_rows(estimator, x, y, floors=(None, None), label=""):
    if isinstance(estimator, LDA):
        peers = {s: LinearDiscriminantAnalysis(solver=s) for s in ("svd", "lsqr", "eigen")}
    else:
        peers = {s: QuadraticDiscriminantAnalysis(solver=s) for s in ("svd", "eigen")}
    kind, shape = type(estimator).__name__, f"k={y.max() + 1} d={x.shape[1]} n={len(x):,}{label}"
    ours = timed(lambda: estimator.fit(x, y))[0]
    name, theirs, peer = fastest(lambda peer: peer.fit(x, y), peers)
    yield Row(f"{kind} fit, {shape}", ours, name, theirs, floors[0])
    for work, rows, floor in ("predict", x, floors[1]), ("predict one row", x[:1], 1):
        (ours, mine), (theirs, answer) = (
            timed(lambda e=e, r=rows: e.predict(r)) for e in (estimator, peer)
        )
        assert (mine == answer).mean() > 0.97
        yield Row(f"{kind} {work}, {shape}", ours, "scikit-learn", theirs, floor)


def pca_row(x, count=None, floor=None, label=""):
    solvers = ["full", "covariance_eigh" if len(x) > x.shape[1] else "arpack"]
    peers = {solver: decomposition.PCA(count, svd_solver=solver) for solver in solvers}
    ours, fitted = timed(lambda: PCA(count).fit(x))
    name, theirs, peer = fastest(lambda peer: peer.fit(x), peers)
    np.testing.assert_allclose(fitted.explained_variance_, peer.explained_variance_, 1e-3)
    return Row(f"PCA, d={x.shape[1]:,} n={len(x):,}{label}", ours, name, theirs, floor)


def rows(seed):
    rng = np.random.default_rng(seed)
    for d, n, lda, qda, pca in (
        (32, 500_000, (6, 3), (3, 6), 1.5),
        (256, 50_000, (4, None), (4, 2.5), 1),
    ):
        x, y = table(10, d, n, rng)
        yield from classifier_rows(LDA(), x, y, lda)
        yield from classifier_rows(QDA(), x, y, qda)
        yield pca_row(x, floor=pca)


def fresh_rows(seed):
    warnings.simplefilter("ignore")
    rng = np.random.default_rng(seed)
    shapes = [(2, 3, 100)] + [
        (int(rng.integers(2, 30)), int(d), 3_000_000 // int(d + 20))
        for d in np.exp(rng.uniform([0.7, 3], [3, 5]))
    ]
    cases = [(*table(*shape, rng), "") for shape in shapes]
    x, y = table(5, 20, 100_000, rng)
    cases += [
        (wrap(x), y, f", {label}")
        for label, wrap in (("float32", np.float32), ("pandas", pd.DataFrame))
    ]
    for x, y, label in cases:
        for estimator in LDA(), QDA():
            yield from (
                row
                for row in classifier_rows(estimator, x, y, label=label)
                if "one row" not in row.work
            )
        yield pca_row(x, label=label)
    yield pca_row(table(5, 50_000, 200, rng)[0], 10, label=", 10 components")
