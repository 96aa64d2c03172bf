"""Hidden Markov models beside hmmlearn's (scaling) and dynamax's (jitted, float64).

A Baum-Welch step is a whole call from a given start, divided by its steps. The log-likelihoods
and paths must agree.
"""

import logging
import warnings
from functools import partial

import jax
import numpy as np
from dynamax import hidden_markov_model as dx
from harness import Row, in_turns, once, timed
from hmmlearn import hmm

import suffice as sf

jax.config.update("jax_enable_x64", True)
logging.getLogger("hmmlearn").setLevel(logging.ERROR)
STEPS = 10


def truth(kind, k, d, rng, one_way=False, apart=1.5):
    if kind == "categorical":
        emissions = [sf.Categorical(probs) for probs in rng.dirichlet([0.7] * d, k)]
    elif kind == "poisson":
        emissions = [sf.Poisson(rate) for rate in np.geomspace(2, 40, k)]
    else:
        means = rng.normal(size=(k, d)) * apart
        emissions = [sf.MultivariateNormal(mean, np.ones(d), kind) for mean in means]
    if not one_way:
        return sf.HMM(emissions, k, [1 / k] * k, 0.9 * np.eye(k) + 0.1 * rng.dirichlet([1] * k, k))
    moves = np.eye(k) + np.eye(k, k=1) / 20
    moves /= moves.sum(axis=1, keepdims=True)
    return sf.HMM(emissions, transitions=moves, topology="left-to-right")


def stacked(model, name):
    return np.array([getattr(emission, name) for emission in model.emissions])


def hmmlearn_twin(kind, model, **options):
    options = {"n_iter": STEPS, "tol": -np.inf, "init_params": ""} | options
    options |= {"n_components": model.k, "implementation": "scaling"}
    if kind == "categorical":
        twin = hmm.CategoricalHMM(n_features=len(model.emissions[0].probs), **options)
        twin.emissionprob_ = stacked(model, "probs")
    elif kind == "poisson":
        twin = hmm.PoissonHMM(**options)
        twin.lambdas_ = stacked(model, "rate")[:, None]
    else:
        twin, covs = (
            hmm.GaussianHMM(covariance_type=kind, covars_prior=0, **options),
            stacked(model, "cov"),
        )
        twin.means_, twin.covars_ = (
            stacked(model, "mean"),
            covs if kind == "full" else covs.diagonal(0, 1, 2),
        )
    twin.startprob_, twin.transmat_ = model.initial.copy(), model.transitions.copy()
    return twin


def dynamax_calls(kind, model, x, count):
    """Its EM step, likelihood and Viterbi, each compiled for a batch of sequences."""
    k, x = model.k, jax.numpy.asarray(x.reshape(count, len(x) // count, -1))
    chain = {"initial_probs": model.initial, "transition_matrix": model.transitions}
    if kind == "categorical":
        twin = dx.CategoricalHMM(k, 1, len(model.emissions[0].probs))
        given = {"emission_probs": stacked(model, "probs")[:, None]}
    elif kind == "poisson":
        twin, given = dx.PoissonHMM(k, 1), {"emission_rates": stacked(model, "rate")[:, None]}
    elif kind == "full":
        twin = dx.GaussianHMM(k, x.shape[2])
        given = {
            "emission_means": stacked(model, "mean"),
            "emission_covariances": stacked(model, "cov"),
        }
    else:
        twin = dx.DiagonalGaussianHMM(k, x.shape[2])
        given = {
            "emission_means": stacked(model, "mean"),
            "emission_scale_diags": np.ones((k, x.shape[2])),
        }
    params, props = twin.initialize(
        **{name: jax.numpy.asarray(v) for name, v in (chain | given).items()}
    )
    state = twin.initialize_m_step_state(params, props)

    def step(params, x):
        stats, _ = jax.vmap(partial(twin.e_step, params))(x)
        return twin.m_step(params, props, stats, state)[0]

    def batched(function):
        return lambda params, x: jax.vmap(partial(function, params))(x)

    calls = step, batched(twin.marginal_log_prob), batched(twin.most_likely_states)
    return [lambda f=f: jax.block_until_ready(f(params, x)) for f in map(jax.jit, calls)]


def shape_rows(kind, k, d, count, length, rng, floors=(None, None), scoring=True, **options):
    model = truth(kind, k, d, rng, **options)
    data = model.sample([length] * count, rng)
    x, lengths, template = data.data.reshape(count * length, -1), data.lengths, model._blanked()
    topology = ", left-to-right" * options.get("one_way", False)
    shape = f"{kind}{topology}, k={k} d={d}, {count:,} × {length:,}"
    step, likelihood, viterbi = dynamax_calls(kind, model, x, count)

    def row(work, ours, times, floor):
        name = min(times, key=times.get)
        return Row(f"{work}, {shape}", ours, name, times[name], floor)

    fits = (
        lambda: sf.fit(template, data, "em", start=model, max_iter=STEPS, tol=0),
        lambda: hmmlearn_twin(kind, model).fit(x, lengths),
    )
    np.testing.assert_allclose(fits[0]().history[:STEPS], fits[1]().monitor_.history, 1e-6)
    ours, first, second = in_turns(*fits, step, budget=8, pause=0.2)
    times = {"hmmlearn": first / STEPS, "dynamax": second}
    yield row("Baum-Welch step", ours / STEPS, times, floors[0])
    if not scoring:
        return
    twin = hmmlearn_twin(kind, model)
    for work, calls in (
        ("likelihood", (lambda: model.loglik(data), lambda: twin.score(x, lengths), likelihood)),
        ("Viterbi", (lambda: model.decode(data), lambda: twin.predict(x, lengths), viterbi)),
    ):
        (ours, mine), (first, answer), (second, _) = map(timed, calls)
        assert np.isclose(mine, answer, 1e-9).mean() > 0.999
        yield row(work, ours, {"hmmlearn": first, "dynamax": second}, floors[1])


def whole_row(kind, k, d, count, length, rng):
    """Our default fit, against as many restarts as hmmlearn needs to come within 0.1 of it."""
    model = truth(kind, k, d, rng)
    data = model.sample([length] * count, rng)
    x = data.data.reshape(count * length, -1)
    ours, fit = timed(lambda: sf.fit(model._blanked(), data))
    spent, best, restarts = 0.0, -np.inf, 0
    while best < fit.loglik - 0.1 and restarts < 20 and spent < 30:
        options = {"n_iter": 500, "tol": 1e-3, "init_params": "stmcel", "random_state": restarts}
        peer = hmmlearn_twin(kind, model, **options)
        spent += once(lambda peer=peer: peer.fit(x, data.lengths))
        best, restarts = max(best, peer.monitor_.history[-1]), restarts + 1
    work = f"default fit, {kind}, k={k} d={d}, {count} × {length:,}: loglik {fit.loglik:.1f}"
    return Row(work, ours, f"hmmlearn × {restarts}: {best:.1f}", spent)


def rows(seed):
    warnings.simplefilter("ignore")
    rng = np.random.default_rng(seed)
    yield from shape_rows("diag", 4, 1, 1, 200_000, rng, (3, 2))
    yield from shape_rows("diag", 8, 8, 200, 1000, rng, (10, 6))
    yield from shape_rows("diag", 32, 8, 100, 1000, rng, (8, 6))
    yield from shape_rows("diag", 5, 12, 5000, 20, rng, (10, 6))
    for kind, k, d, count, length in (
        ("categorical", 4, 6, 1, 200_000),
        ("categorical", 8, 20, 200, 1000),
        ("poisson", 4, 1, 1, 200_000),
        ("poisson", 6, 1, 200, 1000),
        ("full", 6, 8, 200, 500),
    ):
        yield from shape_rows(kind, k, d, count, length, rng, (5 if count > 1 else 3,), False)
    for k, count, length in (6, 1000, 100), (60, 50, 1000):
        yield from shape_rows("diag", k, 8, count, length, rng, (5,), False, one_way=True)


def fresh_rows(seed):
    warnings.simplefilter("ignore")
    rng = np.random.default_rng(seed)
    for kind in "diag", "full", "categorical":
        k, d, count = (int(np.exp(rng.uniform(*ends))) for ends in ((0.7, 3.5), (0.7, 3), (0, 8)))
        yield from shape_rows(kind, k, d, count, 100_000 // count, rng)
    yield from shape_rows("diag", 3, 1, 1, 100, rng)
    for shape in (
        ("poisson", 3, 1, 1, 200),
        ("diag", 4, 2, 10, 500),
        ("categorical", 3, 6, 1, 20_000),
        ("full", 5, 4, 100, 1000),
    ):
        yield whole_row(*shape, rng)
