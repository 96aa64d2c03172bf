"""Posteriors beside the maximum-likelihood fit, and beside emcee at the same accuracy."""

import emcee
import numpy as np
from harness import Row, in_turns
from scipy.special import gammaln

import suffice as sf

#: The Monte Carlo error, in posterior sds, to which emcee is run. Ours is checked to be smaller.
ACCURACY = 0.01

#: Plain NumPy log-likelihoods of log-parameters, for all walkers at once.
LOGLIKS = {
    "Weibull": lambda k, s, x, logs: (
        len(x) * np.log(k / s) + (k - 1) * (logs.sum() - len(x) * np.log(s))
        - np.exp(k[:, None] * (logs - np.log(s)[:, None])).sum(axis=1)
    ),
    "Gamma": lambda k, s, x, logs: (
        (k - 1) * logs.sum() - x.sum() / s - len(x) * (gammaln(k) + k * np.log(s))
    ),
}  # fmt: skip


def conjugate_row(truth, template, prior, n, seed):
    x = truth.sample(n, seed)
    assert sf.posterior(template, x, prior).route == "conjugate"
    works = lambda: sf.posterior(template, x, prior), lambda: sf.fit(template, x)
    ours, theirs = in_turns(*works, budget=2)
    return Row(f"conjugate {truth.name}, n={n:,}", ours, "our own ML fit", theirs, 1 / 1.2)


def general_row(truth, n, seed):
    x, prior = truth.sample(n, seed), dict.fromkeys(truth.params, sf.LogNormal(0, 2))

    def summary():
        post = sf.posterior(truth._blanked(), x, prior)
        return post.mean, post.sd, post.interval()

    def log_posterior(u, logs=np.log(x)):  # noqa: B008
        return LOGLIKS[truth.name](*np.exp(u.T), x, logs) - (u * u).sum(axis=1) / 8

    def run(steps):
        sampler = emcee.EnsembleSampler(
            32, 2, log_posterior, moves=emcee.moves.DEMove(), vectorize=True
        )
        start = np.log(list(mean.values())) + np.random.default_rng(seed).normal(0, 0.02, (32, 2))
        sampler.run_mcmc(start, steps + 100)
        return np.exp(sampler.get_chain(discard=100))

    mean, sd, _ = summary()
    lag = emcee.autocorr.integrated_time(chain := run(3000), tol=0).max()
    misses = (chain.mean(axis=(0, 1)) - list(mean.values())) / list(sd.values())
    assert (abs(misses) < 5 * ACCURACY).all(), misses
    ours, theirs = in_turns(summary, lambda: run(int(lag / 32 / ACCURACY**2)), budget=8)
    return Row(f"general {truth.name}, n={n:,}", ours, "emcee", theirs, 10)


def rows(seed):
    yield conjugate_row(
        sf.Normal(1, 2), sf.Normal(), sf.NormalInverseGamma(0, 1, 2, 2), 10**6, seed
    )
    yield conjugate_row(sf.Poisson(4), sf.Poisson(), sf.Gamma(2, 1), 10**6, seed)
    truth = sf.MultivariateNormal(np.zeros(4), np.eye(4))
    yield conjugate_row(truth, sf.MultivariateNormal(), None, 10**6, seed)
    yield general_row(sf.Weibull(1.7, 3), 1000, seed)
    yield general_row(sf.Gamma(2.5, 3), 1000, seed)


def fresh_rows(seed):
    rng = np.random.default_rng(seed)
    yield conjugate_row(sf.Exponential(2), sf.Exponential(), None, int(rng.uniform(1e6, 3e6)), seed)
    yield conjugate_row(sf.Uniform(0, 2), sf.Uniform(0), sf.Pareto(1, 1), 10**6, seed)
    yield conjugate_row(sf.Bernoulli(0.3), sf.Bernoulli(), None, 10**6, seed)
    yield general_row(sf.Weibull(rng.uniform(0.5, 5), 3), int(rng.uniform(100, 5000)), seed)
