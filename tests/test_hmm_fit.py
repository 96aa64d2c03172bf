import tracemalloc

import numpy as np
import pandas as pd
import pytest
from conftest import reference_cases, shared_path
from designs import known_hmm, reaches_the_optimum_near_the_truth
from hmmlearn.hmm import GaussianHMM
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, special

import suffice as sf


def series(case):
    return pd.read_csv(shared_path(case["file"]))[case["columns"][0]]


@pytest.mark.parametrize("case", reference_cases("hmm"))
def test_defaults_reach_the_best_known_optima(case):
    emission = sf.Poisson() if case["model"]["emission"] == "poisson" else sf.Categorical()
    x, expected = series(case), case["expected"]
    for seed in range(3):
        fit = sf.fit(sf.HMM(emission, case["model"]["states"]), x, seed=seed)
        assert fit.loglik == pytest.approx(expected["loglik"], abs=1e-4)
    states, logprob = fit.model.viterbi(x)
    assert logprob == pytest.approx(expected["viterbi_logprob"], abs=2e-2)
    assert np.flatnonzero(np.diff(states, prepend=-1)).tolist() == expected["viterbi_run_starts"]
    if "rates" in expected:
        assert_allclose([e.rate for e in fit.model.emissions], expected["rates"], 1e-4)
        assert_allclose(fit.model.transitions, expected["transition"], atol=1e-4)


@pytest.mark.parametrize("case", reference_cases("earthquakes_hmm2", "earthquakes_hmm3"))
def test_the_published_earthquake_trace_and_stationary_fit(case):
    x, trace, k = series(case), case["em_trace"], case["model"]["states"]
    start = sf.HMM(list(map(sf.Poisson, trace["rates"])), k, trace["start"], trace["transition"])
    with pytest.warns(sf.ConvergenceWarning):
        fit = sf.fit(sf.HMM(sf.Poisson(), k), x, "em", start=start, max_iter=30, tol=0)
    assert_allclose(fit.history, trace["loglik_by_iteration"], 1e-11)
    fit = sf.fit(sf.HMM(sf.Poisson(), k, initial="stationary"), x)
    assert fit.loglik == pytest.approx(case["stationary_fit"]["loglik"], abs=1e-6)
    assert_allclose(fit.model.initial, case["stationary_fit"]["start"], atol=1e-4)
    assert fit.n_params == k * k


@pytest.mark.parametrize("structure", ["full", "diag"])
@pytest.mark.parametrize("lengths", [[70_000], [1, 300, 2] * 150])
def test_plain_steps_equal_hmmlearns(structure, lengths, rng):
    k, d = 3, 4
    means, moves = rng.normal(size=(k, d)), rng.dirichlet([1] * k, k)
    normals = [sf.MultivariateNormal(mean, np.ones(d), structure) for mean in means]
    start = sf.HMM(normals, k, moves[0], moves)
    data = start.sample(lengths, rng)
    peer = GaussianHMM(
        k,
        structure,
        n_iter=3,
        tol=-1,
        init_params="",
        covars_prior=0,
        covars_weight=0 if structure == "full" else 1,
    )
    peer.startprob_, peer.transmat_, peer.means_ = moves[0], moves, means
    peer.covars_ = np.array([np.eye(d)] * k) if structure == "full" else np.ones((k, d))
    peer.fit(data.data, lengths)
    with pytest.warns(sf.ConvergenceWarning):
        fit = sf.fit(start._blanked(), data, "em", start=start, max_iter=3, tol=0)
    assert fit.loglik == pytest.approx(peer.score(data.data, lengths), rel=1e-10)
    assert_allclose(fit.model.transitions, peer.transmat_, 1e-7)
    assert_allclose([e.cov for e in fit.model.emissions], peer.covars_, 1e-6, 1e-9)
    assert_array_equal(fit.model.decode(data), peer.predict(data.data, lengths))


@pytest.mark.parametrize("apart", [True, False])
@pytest.mark.parametrize("kind", ["normal", "poisson", "categorical", "mixture"])
def test_the_default_start_finds_the_optimum_near_the_truth(kind, apart):
    """A quick version of `benchmarks/optima.py`."""
    truths = [known_hmm(kind, apart, seed) for seed in range(3 if kind == "mixture" else 6)]
    assert all(reaches_the_optimum_near_the_truth(truth, truth.sample(1500, 1)) for truth in truths)


def test_regimes_of_small_variances(rng):
    x = rng.normal(size=1000) * np.array([0.005, 0.02])[np.tile(np.repeat([0, 1], 100), 5)]
    fit = sf.fit(sf.HMM(sf.Normal(), 2), x)
    assert_allclose(sorted(e.sd for e in fit.model.emissions), [0.004956, 0.019217], atol=1e-6)
    assert fit.loglik == pytest.approx(3168.288, abs=1e-3)


def test_five_sticky_states_for_every_seed():
    emissions = [sf.Normal(6 * j, 1) for j in range(5)]
    truth = sf.HMM(emissions, 5, [0.2] * 5, 0.95 * np.eye(5) + 0.01)
    assert all(
        reaches_the_optimum_near_the_truth(truth, truth.sample(600, seed)) for seed in range(15)
    )


def one_way(k, skips=0, **settings):
    ahead = np.arange(k) - np.arange(k)[:, None]
    moves = np.select([ahead == 0, (ahead > 0) & (ahead <= 1 + skips)], [8.0, 1.0])
    emissions = [sf.Normal(3 * (j * 2 % 3) + j / 4, 1) for j in range(k)]
    moves /= moves.sum(axis=1, keepdims=True)
    return sf.HMM(emissions, transitions=moves, topology="left-to-right", skips=skips, **settings)


RING = np.eye(4) + np.roll(np.eye(4), 1, axis=1)
NORMALS = [sf.Normal(mean, 1) for mean in (0, 6, 3, 9)]
TOPOLOGIES = [
    (one_way(3), 8),
    (one_way(5, skips=1), 17),
    (one_way(4, final=[3]), 11),
    (sf.HMM(NORMALS, 4, [0.25] * 4, (RING + 3 * np.eye(4)) / 5, topology=RING), 15),
    (
        sf.HMM(
            NORMALS[:3],
            3,
            [0.5, 0.5, 0],
            [[0.8, 0.17, 0.03], [0.2, 0.78, 0.02], [0, 0, 1]],
            absorbing=2,
        ),
        12,
    ),
]


@pytest.mark.parametrize(
    ("truth", "n_params"), TOPOLOGIES, ids=lambda value: getattr(value, "name", "")
)
def test_topologies_keep_their_zeros_and_do_not_count_them(truth, n_params):
    for seed in range(4):
        data = truth.sample([30, 45, 60] * 8, seed)
        fit = sf.fit(truth._blanked(), data)
        assert fit.n_params == n_params
        assert not fit.model.transitions[truth.transitions == 0].any()
        assert fit.loglik > sf.fit(truth._blanked(), data, start=truth).loglik - 0.1


def test_any_part_can_be_held():
    truth = known_hmm("normal", True, 0)
    x = truth.sample(500, 0)
    partly = [[0.9, None, None], [None, None, 0], [None] * 3]
    fit = sf.fit(sf.HMM([sf.Normal(sd=1)] * 3, initial=[1 / 3] * 3, transitions=partly), x)
    assert (fit.model.transitions[0, 0], fit.model.transitions[1, 2], fit.n_params) == (0.9, 0, 7)
    assert sf.fit(sf.HMM(truth.emissions), x).model.emissions == truth.emissions
    held = sf.fit(sf.HMM(sf.Normal(), initial=truth.initial, transitions=truth.transitions), x)
    assert_array_equal(held.model.transitions, truth.transitions)
    assert held.loglik > truth.loglik(x)


def test_missing_steps_and_cells_reach_a_true_maximum(rng):
    normals = [sf.MultivariateNormal(mean, [[1, 0.6], [0.6, 1]]) for mean in ([0, 0], [3, 1])]
    x = sf.HMM(normals, 2, [1, 0], [[0.9, 0.1], [0.2, 0.8]]).sample(300, rng)
    x[rng.random(x.shape) < 0.35] = np.nan
    fit = sf.fit(sf.HMM(sf.MultivariateNormal(), 2), x)
    assert (fit.n, fit.n_missing) == ((x == x).any(axis=1).sum(), np.isnan(x).sum())

    def loss(step):
        moves = special.softmax(np.log(fit.model.transitions) + step[:4].reshape(2, 2), axis=1)
        moved = [
            sf.MultivariateNormal(e.mean + own[:2], e.cov * np.exp(own[2]))
            for e, own in zip(fit.model.emissions, step[4:].reshape(2, 3), strict=True)
        ]
        return -sf.HMM(moved, 2, fit.model.initial, moves).loglik(x)

    assert -optimize.minimize(loss, np.zeros(10)).fun == pytest.approx(fit.loglik, abs=1e-5)


def test_known_states(rng):
    truth = known_hmm("normal", False, 0)
    data, states = truth.sample_with_states([200, 300], rng)
    fit = sf.fit(truth._blanked(), data, labels=[2 - states[:200], 2 - states[200:]])
    chain = sf.fit(sf.MarkovChain(), sf.Sequences(2 - states, data.lengths))
    own = [sf.fit(sf.Normal(), data.data[states == j]) for j in (2, 1, 0)]
    assert_allclose(fit.model.transitions, chain.model.transitions, atol=1e-12)
    assert fit.loglik == pytest.approx(chain.loglik + sum(part.loglik for part in own))
    few = np.where(np.arange(500) % 25 == 0, 2 - states, -1)
    means = [e.mean for e in sf.fit(truth._blanked(), data, labels=few).model.emissions]
    assert means == sorted(means, reverse=True)


def test_what_the_data_cannot_identify_is_kept_and_reported(rng):
    x = np.r_[rng.normal(0, 1, 30), rng.normal(5, 1, 30)]
    start = sf.HMM(
        [sf.Normal(m, 1) for m in (0, 5, 20)],
        transitions=one_way(3).transitions,
        topology="left-to-right",
    )
    with pytest.warns(sf.FitWarning, match="never reach state 2"):
        fit = sf.fit(start._blanked(), x, start=start)
    assert (fit.model.emissions[2], fit.degenerate) == (sf.Normal(20, 1), False)
    with pytest.warns(sf.FitWarning, match="never leave state 0 or 1"):
        fit = sf.fit(sf.HMM(sf.Normal(), 2), sf.Sequences(x, [1] * 60))
    assert fit.loglik == pytest.approx(sf.fit(sf.Mixture(sf.Normal(), 2), x).loglik)
    with pytest.warns(sf.FitWarning) as caught:
        sf.fit(sf.HMM(sf.Normal(), 4, topology="left-to-right"), sf.Sequences(x, [2] * 30))
    assert "never reach state 2 or 3" in str(caught[0].message)


def test_bic_chooses_the_number_of_states():
    x = known_hmm("poisson", True, 0).sample(800, 0)
    assert sf.compare(x, [sf.HMM(sf.Poisson(), k) for k in range(1, 6)]).best.model.k == 3


@pytest.mark.parametrize("kind", ["normal", "categorical"])
def test_a_long_sequence_is_searched_on_pieces_and_fitted_in_proportionate_memory(kind):
    truth = known_hmm(kind, True, 0)
    x = truth.sample(1_000_000, 0)
    assert reaches_the_optimum_near_the_truth(truth, x[:200_000])
    tracemalloc.start()
    with pytest.warns(sf.ConvergenceWarning):
        sf.fit(truth._blanked(), x, start=truth, max_iter=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * len(x) * truth.k * 8


def test_a_markov_chain_is_its_counts():
    data = sf.Sequences(["sssrrs", "rsss"])
    fit = sf.fit(sf.MarkovChain(), data, weights=[1, 2])
    assert fit.model.symbols == ("r", "s")
    assert_allclose(fit.model.transitions, [[1 / 4, 3 / 4], [1 / 7, 6 / 7]])
    assert_allclose(
        fit.model.pdf(data), [1 / 3 * (6 / 7) ** 2 / 7 * 3 / 16, 2 / 3 * 3 / 4 * (6 / 7) ** 2]
    )
    assert_allclose(fit.se["transitions"][:, 0] ** 2, [3 / 16 / 4, 6 / 49 / 7])
    assert_allclose(fit.cov.diagonal()[2:], fit.se["transitions"].ravel() ** 2)
    assert_allclose(fit.model.stationary, [4 / 25, 21 / 25])
    assert fit.model.pdf(["r", None, "s"]) == pytest.approx(
        fit.model.pdf("rrs") + fit.model.pdf("rss")
    )
    with pytest.warns(sf.FitWarning, match="Nothing ever follows 'c'"):
        sf.fit(sf.MarkovChain(), "abac")


@pytest.mark.parametrize("gaps", [0, 0.3])
def test_a_chain_that_starts_stationary_reaches_a_true_maximum(gaps, rng):
    truth = sf.MarkovChain("stationary", [[0.7, 0.2, 0.1], [0.1, 0.6, 0.3], [0.4, 0.1, 0.5]])
    x = truth.sample([2, 3] * 60, rng)
    data = sf.Sequences(np.where(rng.random(300) < gaps, np.nan, x.data), x.lengths)
    fit = sf.fit(sf.MarkovChain("stationary"), data)

    def loss(logits):
        return -sf.MarkovChain("stationary", special.softmax(logits.reshape(3, 3), axis=1)).loglik(
            data
        )

    assert fit.loglik == pytest.approx(-optimize.minimize(loss, np.zeros(9)).fun, abs=1e-4)


def test_stationary_distributions_of_awkward_chains():
    assert_allclose(
        sf.MarkovChain(None, [[1 - 1e-14, 1e-14], [3e-14, 1 - 3e-14]]).stationary, [0.75, 0.25]
    )
    assert_allclose(sf.MarkovChain(None, [[0, 1], [1, 0]]).stationary, [0.5, 0.5])
    assert_allclose(one_way(3).stationary, [0, 0, 1])
    with pytest.raises(sf.ModelError, match="several closed sets"):
        _ = sf.MarkovChain(None, np.eye(2)).stationary


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: sf.HMM(sf.Normal(), 2, transitions=[[0.5, 0.6], [0, 1]]), "each row sums to 1"),
        (lambda: sf.HMM(sf.Normal(), 3, initial=[0.5, 0.5]), "has 3 models"),
        (lambda: sf.HMM(sf.Normal(), 2, topology="ring"), "topology must be"),
        (lambda: sf.HMM(sf.Normal(), topology=[[1, 1], [0, 0]]), "state 1 cannot sum to 1"),
        (
            lambda: sf.HMM(sf.Normal(), transitions=np.full((2, 2), 0.5), topology="left_to_right"),
            "zeros",
        ),
        (lambda: sf.HMM(sf.Normal(), 2, final=[2]), "states from 0 to 1"),
        (lambda: sf.Mixture(sf.HMM(sf.Normal(), 2), 2), "made of models"),
        (lambda: sf.Sequences([1, 2, 3], [2, 2]), "add up to 4"),
        (lambda: sf.Sequences([1, 2, 3]), "give the lengths"),
        (lambda: sf.fit(sf.HMM(sf.Normal(), 2), [[1, 2], [3]]), r"sf.Sequences\("),
        (
            lambda: sf.fit(sf.HMM(sf.Normal(), 2), [1, 2, 3], weights=[1, 1, 1]),
            "3 weights for 1 seq",
        ),
        (
            lambda: sf.fit(sf.HMM(sf.Poisson(), 2), sf.Sequences([[1, 2], [3, 0.5]])),
            "Row 3: Poisson",
        ),
        (
            lambda: sf.fit(one_way(4, final=3)._blanked(), sf.Sequences(range(9), [7, 2])),
            "Row 8: .*final",
        ),
        (lambda: sf.fit(sf.Normal(), sf.Sequences([[1, 2], [3]])), "Sequences"),
        (lambda: sf.fit(sf.MarkovChain(), np.arange(5000.0)), "limited to 2,000"),
    ],
)
def test_mistakes_are_named(build, message):
    with pytest.raises(sf.SufficeError, match=message):
        build()


@pytest.mark.parametrize(("k", "seed"), [(12, 0), (12, 1), (20, 2)])
def test_long_left_to_right_models_reach_the_optimum(k, seed):
    means, moves = (
        np.random.default_rng(seed).normal(0, 4, k),
        np.eye(k) * 0.85 + np.eye(k, k=1) * 0.15,
    )
    moves[-1, -1] = 1
    truth = sf.HMM([sf.Normal(at, 1) for at in means], transitions=moves, topology="left-to-right")
    assert reaches_the_optimum_near_the_truth(truth, truth.sample([8 * k] * 15, seed))


def test_a_chain_absorbs_by_symbol():
    fit = sf.fit(sf.MarkovChain(absorbing=["z"]), sf.Sequences(["abz", "baaz"]))
    assert fit.model.transitions[2].tolist() == [0, 0, 1]


@pytest.mark.parametrize("initial", [None, "stationary"])
def test_a_chain_with_gaps_equals_an_hmm_that_shows_its_states(initial, rng):
    moves = rng.dirichlet(np.ones(4), 4)
    drawn = sf.MarkovChain([0.4, 0.3, 0.2, 0.1], moves).sample([1, 2, 3, 40] * 30, rng)
    data = sf.Sequences(np.where(rng.random(1380) < 0.4, np.nan, drawn.data), drawn.lengths)
    weights, shown = rng.uniform(0.5, 2, 120), [sf.Categorical(row) for row in np.eye(4)]
    fit = sf.fit(sf.MarkovChain(initial), data, weights=weights)
    twin = sf.HMM(shown, 4, fit.model.initial, fit.model.transitions)
    assert_allclose(fit.model.logpdf(data), twin.logpdf(data), 1e-12, 1e-12)
    start = sf.HMM(shown, 4, [0.25] * 4, moves)
    hidden = sf.fit(sf.HMM(shown, 4, initial), data, weights=weights, start=start)
    assert fit.loglik == pytest.approx(hidden.loglik, abs=1e-4)


def test_missing_steps_at_the_end_identify_nothing():
    with pytest.warns(sf.FitWarning, match="Nothing ever follows 'c'"):
        sf.fit(sf.MarkovChain(), ["a", "b", "a", "a", "b", "c", None, None])
    firsts = sf.Sequences([[value, None] for value in (0, 1, 2, 10, 11, 13) * 5])
    with pytest.warns(sf.FitWarning, match="never leave state 0 or 1"):
        sf.fit(sf.HMM(sf.Normal(), 2), firsts)
