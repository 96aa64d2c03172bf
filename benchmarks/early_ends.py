"""How often a search that ends early misses what the full one finds: early_ends.py [PROBLEMS]."""

import math
import sys
import warnings
from unittest.mock import patch

import numpy as np

import suffice as sf


def problem(seed):
    """Clusters of random sizes and shapes, in runs of five, and a model with up to two too few."""
    rng = np.random.default_rng(seed)
    k, d, n = rng.integers(2, 7), rng.integers(1, 6), rng.choice([60, 150, 400, 1500])
    states = rng.choice(k, n // 5, p=rng.dirichlet([rng.choice([1, 9])] * k)).repeat(5)
    shapes = rng.normal(size=(k, d, d)) / d**0.5 + np.eye(d)
    x = rng.normal(size=(k, d))[states] * rng.choice([3, 8, 20])
    x += np.einsum("mab,mb->ma", shapes[states], rng.normal(size=(n, d)))
    member = sf.MultivariateNormal(structure=rng.choice(["full", "full", "diag"]))
    if seed % 5 == 0:
        x, member = rng.poisson(np.exp(rng.uniform(-1, 5.5, k))[states]), sf.Poisson()
    kind = sf.HMM if seed % 3 == 0 else sf.Mixture
    return kind(member, int(max(k - rng.choice([0, 0, 1, 2]), 2))), x


def main(count=2000):
    warnings.simplefilter("ignore")
    gains = []
    for model, x in map(problem, range(int(count))):
        quick = sf.fit(model, x).loglik
        with patch("suffice.inference.em_search._CHANCE", math.inf):
            gains.append(quick - sf.fit(model, x).loglik)
    gains = np.array(gains)
    print(f"Lower in {(gains < -0.1).sum()} of {count}, by up to {-gains.min():.1f}.")
    print(f"Higher in {(gains > 0.1).sum()}, by up to {gains.max():.1f}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
