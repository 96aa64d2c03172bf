"""Known models with hard optima, for the tests and for benchmarks/optima.py."""

import warnings

import numpy as np

import suffice as sf


def hard_mixture(kind, seed):
    rng = np.random.default_rng(seed)
    k, d = 3 + seed % 3, 2 + seed % 2
    means, weights = (
        rng.normal(size=(k, d)) * (2 if kind == "overlapping" else 4),
        np.full(k, 1 / k),
    )
    covs = [np.eye(d)] * k
    if kind == "elongated":
        turns = [np.linalg.qr(rng.normal(size=(d, d)))[0] for _ in range(k)]
        covs = [turn @ np.diag([25, *[0.1] * (d - 1)]) @ turn.T for turn in turns]
    if kind == "unequal":
        covs = [np.eye(d) * sd**2 for sd in rng.permutation(np.geomspace(0.3, 3, k))]
        weights = np.geomspace(1, 15, k) / np.geomspace(1, 15, k).sum()
    return sf.Mixture(list(map(sf.MultivariateNormal, means, covs)), weights)


def known_hmm(kind, apart, seed):
    rng = np.random.default_rng(seed)
    k = 3 + seed % 3
    stay = rng.uniform(0.7, 0.95)
    moves = stay * np.eye(k) + (1 - stay) * rng.dirichlet([2] * k, k)
    places = np.cumsum(rng.uniform(0.8, 1.2, 2 * k)) * (4 if apart else 1.5)
    if kind == "normal":
        emissions = [sf.Normal(at, rng.uniform(0.7, 1.3)) for at in places[:k]]
    elif kind == "poisson":
        emissions = [sf.Poisson((at / 2) ** 2) for at in places[:k]]
    elif kind == "categorical":
        favoured = 0.7 if apart else 0.35
        emissions = [
            sf.Categorical(favoured * np.eye(8)[j] + (1 - favoured) * rng.dirichlet([2] * 8))
            for j in range(k)
        ]
    else:
        pairs = rng.permutation(places).reshape(k, 2)
        emissions = [sf.Mixture([sf.Normal(at, 1) for at in pair], [0.4, 0.6]) for pair in pairs]
    return sf.HMM(emissions, k, np.full(k, 1 / k), moves)


def reaches_the_optimum_near_the_truth(truth, data):
    with warnings.catch_warnings(action="ignore"):
        near = sf.fit(truth._blanked(), data, start=truth)
        return near.degenerate or sf.fit(truth._blanked(), data).loglik > near.loglik - 0.1
