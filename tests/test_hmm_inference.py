"""Evaluation and decoding against enumeration, and against a plain log-space recursion."""

import itertools
from datetime import date, time

import numpy as np
import pandas as pd
import polars as pl
import pytest
from conftest import reference_cases
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.special import logsumexp

import suffice as sf

pytestmark = pytest.mark.filterwarnings("ignore:divide by zero")


def random_hmm(k, rng, zeros, apart=3.0, **settings):
    allowed = (rng.random((k + 1, k)) >= zeros) | np.eye(k + 1, k, dtype=bool)
    allowed[k, 0] = True
    rows = rng.random((k + 1, k)) ** rng.choice([1, 8, 200]) * allowed + 1e-290 * allowed
    rows /= rows.sum(axis=1, keepdims=True)
    emissions = [sf.Normal(apart * rng.normal(), rng.uniform(0.5, 2)) for _ in range(k)]
    return sf.HMM(emissions, initial=rows[k], transitions=rows[:k], **settings)


def awkward(model, n, rng):
    """Values from any state at all, with outliers and missing steps."""
    x = np.array([model.emissions[j].sample(1, rng)[0] for j in rng.integers(model.k, size=n)])
    x = np.where(rng.random(n) < 0.15, x + 80 * rng.normal(size=n), x)
    return np.where(rng.random(n) < 0.15, np.nan, x)


def densities(model, x):
    logs = np.array([stats.norm.logpdf(x, e.mean, e.sd) for e in model.emissions]).T
    return np.nan_to_num(logs, nan=0.0)


def enumerated(model, x, ending=True):
    paths = np.array(list(itertools.product(range(model.k), repeat=len(x))))
    logs = np.log(model.initial)[paths[:, 0]] + densities(model, x)[range(len(x)), paths].sum(
        axis=1
    )
    logs += np.log(model.transitions)[paths[:, :-1], paths[:, 1:]].sum(axis=1)
    if ending and model.final:
        logs[~np.isin(paths[:, -1], model.final)] = -np.inf
    return paths, logs


@pytest.mark.parametrize("seed", range(60))
def test_everything_equals_enumeration(seed):
    rng = np.random.default_rng(seed)
    k, n = rng.integers(1, 5), rng.integers(1, 7)
    final = [0] if seed % 4 == 0 else None
    model = random_hmm(k, rng, rng.choice([0, 0.5]), rng.choice([2, 40]), final=final)
    x = awkward(model, n, rng)
    paths, logs = enumerated(model, x)
    loglik = logsumexp(logs)
    assert model.loglik(x) == pytest.approx(loglik, rel=1e-12, abs=1e-12)
    posterior = np.einsum("p,ptj->tj", np.exp(logs - loglik), np.eye(k)[paths])
    assert_allclose(model.smooth(x), posterior, 1e-9, 1e-100)
    states, logprob = model.viterbi(x)
    assert logprob == pytest.approx(logs.max(), rel=1e-12, abs=1e-12)
    assert logs[(paths == states).all(axis=1)] == pytest.approx(logs.max(), rel=1e-12, abs=1e-12)
    alpha, tracker = model.log_forward(x), model.tracker()
    assert_allclose(logsumexp(alpha + model.log_backward(x), axis=1), loglik, 1e-12, 1e-12)
    for t in range(n):
        paths, logs = enumerated(model, x[: t + 1], ending=False)
        expected = np.array([logsumexp(logs[paths[:, -1] == j]) for j in range(k)])
        assert_allclose(alpha[t], expected, 1e-12, 1e-12)
        filtered = np.exp(expected - logsumexp(logs))
        assert_allclose([model.filter(x)[t], tracker.update(x[t])], [filtered] * 2, 1e-9, 1e-100)
        assert tracker.loglik == pytest.approx(logsumexp(logs), rel=1e-12, abs=1e-12)


def in_log_space(model, x):
    b, a = densities(model, x), np.log(model.transitions)
    alpha, beta, best = np.empty_like(b), np.zeros_like(b), np.log(model.initial) + b[0]
    alpha[0] = best
    for t in range(1, len(x)):
        alpha[t] = np.logaddexp.reduce(alpha[t - 1][:, None] + a, axis=0) + b[t]
        beta[-t - 1] = np.logaddexp.reduce(a + b[-t] + beta[-t], axis=1)
        best = (best[:, None] + a).max(axis=0) + b[t]
    loglik = logsumexp(alpha[-1])
    pairs = np.exp(alpha[:-1, :, None] + a + (b + beta)[1:, None] - loglik).sum(axis=0)
    return loglik, alpha, beta, pairs, best.max()


@pytest.mark.parametrize("zeros", [0, 0.6, 0.95])
@pytest.mark.parametrize("k", [2, 7, 8, 9, 21, 33])
def test_long_sequences_equal_a_log_space_recursion(k, zeros, rng):
    for apart in 0.3, 4, 30:
        model = random_hmm(k, rng, zeros, apart)
        parts = [awkward(model, n, rng) for n in (300, 1, 2, 211)]
        logliks, alphas, betas, pairs, bests = zip(
            *[in_log_space(model, x) for x in parts], strict=True
        )
        data = sf.Sequences(parts)
        assert_allclose(model.logpdf(data), logliks, 1e-12, 1e-12)
        assert_allclose(model.log_forward(data), np.vstack(alphas), 1e-12, 1e-10)
        assert_allclose(model.log_backward(data), np.vstack(betas), 1e-12, 1e-10)
        posterior = np.exp(
            np.vstack(alphas) + np.vstack(betas) - np.repeat(logliks, data.lengths)[:, None]
        )
        assert_allclose(model.smooth(data), posterior, 1e-7, 1e-100)
        assert_allclose(model._scorer.smoothed(model._read(data))[2], sum(pairs), 1e-7, 1e-100)
        assert model.viterbi(data).logprob == pytest.approx(sum(bests), rel=1e-12)


@pytest.mark.parametrize(
    "case", reference_cases("dhs_examples3_4_hmm", "dhs_examples3_4_hmm_variant")
)
def test_the_textbook_examples(case):
    given, expected = case["model"], case["expected"]
    emissions = [sf.Categorical(row) for row in given["emission"]]
    model = sf.HMM(emissions, initial=given["equivalent_start"], transitions=given["transition"])
    x = given["observations"]
    assert model.pdf(x) == pytest.approx(expected["probability"])
    assert_allclose(np.exp(model.log_forward(x)), expected["alpha"][1:])
    assert_allclose(model.smooth(x), expected["state_posteriors"][1:])
    states, logprob = model.viterbi(x)
    assert states.tolist() == expected["viterbi_paths"][0][1:]
    assert np.exp(logprob) == pytest.approx(expected["viterbi_probability"])
    if expected["greedy_path_probability"] == 0:
        with pytest.warns(sf.ImpossiblePathWarning, match="row 1 it moves from state 3 to 2"):
            greedy = model.decode(x, "greedy")
    else:
        greedy = model.decode(x, "greedy")
    assert greedy.tolist() == expected["greedy_path"][1:]


ONE_WAY = sf.HMM(
    [sf.Normal(0, 1), sf.Normal(10, 1)], initial=[1, 0], transitions=[[0.9, 0.1], [0, 1]]
)


def test_a_state_that_falls_to_nothing_can_be_the_only_explanation():
    x = [0] + [10] * 20 + [0] * 30
    assert ONE_WAY.loglik(x) == pytest.approx(-1052.13389098, abs=1e-8)
    for states in ONE_WAY.decode(x), ONE_WAY.decode(x, "posterior"), *ONE_WAY.sample_paths(x, 5, 0):
        assert not states.any()
    tracker = ONE_WAY.tracker()
    assert [tracker.update(value) for value in x][-1][0] == pytest.approx(1)
    assert ONE_WAY.loglik([500.0]) == pytest.approx(stats.norm.logpdf(500))


def test_posterior_decoding_says_when_its_path_is_impossible():
    moves = [[0, 0, 1, 0], [0, 0, 0, 1], [0, 0, 0, 1], [0, 0, 0, 1]]
    model = sf.HMM(sf.Normal(0, 1), initial=[0.4, 0.3, 0.3, 0], transitions=moves)
    with pytest.warns(sf.ImpossiblePathWarning, match="from state 0 to 3"):
        model.decode([0, 0], "posterior")


def test_impossible_sequences_and_unseen_symbols():
    emissions = [sf.Categorical([1, 0], "ab"), sf.Categorical([0, 1], "ab")]
    model = sf.HMM(emissions, transitions=[[0.5, 0.5], [0, 1]], topology="left-to-right")
    data = sf.Sequences(["aab", "abbab", "a"])
    assert_allclose(model.pdf(data), [0.25, 0, 1])
    for method in model.decode, model.smooth, model.filter:
        with pytest.raises(sf.DataError, match=r"Row 6: .* impossible at its step 3"):
            method(data)
    with pytest.raises(sf.DataError, match="Row 1: 'c' is not among"):
        model.loglik("ac")
    with pytest.raises(sf.DataError, match="cannot be in a final state"):
        sf.HMM(**model._arguments | {"final": [1]}).decode("aa")


def test_paths_follow_the_posterior(rng):
    model = random_hmm(3, np.random.default_rng(11), 0.3, 1.0)
    x = model.sample(4, rng)
    paths, logs = enumerated(model, x)
    seen = np.bincount(
        model.sample_paths(x, 20_000, rng) @ 3 ** np.arange(4)[::-1], minlength=len(paths)
    )
    assert_allclose(seen / 20_000, np.exp(logs - logsumexp(logs)), atol=0.012)
    assert not seen[logs == -np.inf].any()


def test_draws_follow_the_chain_and_end_where_they_must():
    data, states = ONE_WAY.sample_with_states([10] * 4000, seed=0)
    assert_allclose(states.reshape(-1, 10).mean(axis=0), 1 - 0.9 ** np.arange(10), atol=0.025)
    assert np.abs(data.data - 10 * states).max() < 6
    ending = sf.HMM(**ONE_WAY._arguments | {"final": -1})
    states = ending.sample_with_states([3] * 4000, seed=0)[1].reshape(-1, 3)
    assert_allclose(states.mean(axis=0), [0, 0.1 / 0.19, 1], atol=0.025)
    with pytest.raises(sf.ModelError, match="No path of 1 steps"):
        ending.sample(1)


def test_a_forecast_is_a_ratio_of_likelihoods(rng):
    model = random_hmm(3, rng, 0)
    x = model.sample(20, rng)
    for ahead, forecast in enumerate(model.forecast(x, 3)):
        extended = np.r_[x, [np.nan] * ahead, 1.5]
        assert forecast.logpdf(1.5) == pytest.approx(model.loglik(extended) - model.loglik(x))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, dict])
def test_interleaved_sequences_are_grouped_ordered_and_lined_up(frame, rng):
    model = random_hmm(3, rng, 0)
    data, shuffle = model.sample([5, 7, 6], rng), rng.permutation(18)
    ids, days = np.repeat(["b", "c", "a"], data.lengths), np.r_[8:13, 8:15, 20:26]
    for times in days, np.datetime64("2024-01-01") + days, [f"{day}/1/2024" for day in days]:
        table = frame({"id": ids[shuffle], "t": np.array(times)[shuffle], "x": data.data[shuffle]})
        long = sf.Sequences.from_frame(table, by="id", order="t")
        assert dict(zip(long.keys, model.logpdf(long), strict=True)) == dict(
            zip("bca", model.logpdf(data), strict=True)
        )
        for method in model.smooth, model.filter, model.decode, model.log_backward:
            assert_allclose(method(long), method(data)[shuffle], 1e-12)
        assert_array_equal(long[long.keys.index("c")]["x"], data[1])


@pytest.mark.parametrize(
    ("times", "outcome"),
    [
        (["10", "9", "11"], [1, 0, 2]),
        (["2024-02-01 10:00", "2024-01-02T09:00", "2024-02-01"], [1, 2, 0]),
        (["2024/2/1", "2024/1/2", "2024/10/1"], [1, 0, 2]),
        (["1 Feb 2024", "Jan 2, 2024", "2024年3月1日"], [1, 0, 2]),
        (["01/02/2024", "02/01/2024", "01/13/2024"], [0, 2, 1]),
        (["01.02.2024", "02.01.2024", "13.01.2024"], [1, 2, 0]),
        (["2024-01-01T12:00+05:00", "2024-01-01T08:00Z", "2024-01-01T06:00Z"], [2, 0, 1]),
        (["9:30", "10:00", "1:15 PM"], [0, 1, 2]),
        (["01/02/2024", "02/01/2024", "03/01/2024"], "'01/02/2024'|'02/01/2024' is ambiguous"),
        (["13/02/2024", "02/13/2024", "03/01/2024"], "Row 1: some dates have the day first"),
        ([1, 2, 1], "Row 2: the time 1 is a duplicate"),
        ([1, None, 2], "Row 1: the time is missing"),
        (["t1", "t2", "t10"], "is not a number or a date"),
        (["Dec-22", "Jan-23", "Feb-23"], "'Dec-22' has no clear year"),
        (["30-Dec", "31-Dec", "1-Jan"], "no clear year"),
        (["Mon", "Tue", "Wed"], "no clear year"),
        (["Dec 2022", "Feb 2023", "1/2023"], [0, 2, 1]),
        (["1/31/99", "1/31/05", "1/31/70"], [2, 0, 1]),
        (["1/31/50", "1/31/22", "1/31/80"], [1, 0, 2]),
        (["2020Q4", "Q1 2021", "2020-Q1"], [2, 0, 1]),
        (["2020-W10", "2020-W09", "2019-W52"], [2, 1, 0]),
        (["2024-11-03 01:30 EDT", "2024-11-03 01:10 EST", "2024-11-04"], "EDT and EST"),
        (["2024-01-03 01:30 EST", "2024-01-03 01:10 EST", "2024-01-04"], [1, 0, 2]),
        ([str(1_700_000_000 * 10**9 + ns) for ns in (2, 1, 3)], [1, 0, 2]),
        (pd.Series(pd.to_datetime(1_700_000_000 * 10**9 + np.r_[2, 1, 3], utc=True)), [1, 0, 2]),
        (pd.Series(pd.PeriodIndex(["2020-02", "2019-12", "2020-10"], freq="M")), [1, 0, 2]),
        (
            pd.Series(pd.Categorical(["mid", "pre", "post"], ["pre", "mid", "post"], True)),
            [1, 0, 2],
        ),
        ([time(9, 30), time(8), time(23, 1, 2, 3)], [1, 0, 2]),
        ([date(2020, 2, 1), date(2020, 1, 2), date(2021, 1, 1)], [1, 0, 2]),
    ],
)
def test_times_as_people_write_them(times, outcome):
    table = {"t": times, "x": [0, 1, 2]}
    if isinstance(outcome, str):
        with pytest.raises(sf.DataError, match=outcome):
            sf.Sequences.from_frame(table, order="t")
    else:
        assert sf.Sequences.from_frame(table, order="t")[0]["x"].tolist() == outcome


@pytest.mark.parametrize(
    ("k", "zeros", "apart"), [(3, 0, 1), (4, 0.6, 30), (11, 0.9, 5), (11, 0, 30)]
)
def test_a_sequence_run_from_both_ends_gives_the_same(k, zeros, apart, rng, monkeypatch):
    for n in 2, 3, 401:
        model = random_hmm(k, rng, zeros, apart, final=[0])
        rows = model._read(awkward(model, n, rng), [2.5])
        expected = model._scorer.smoothed(rows)
        with monkeypatch.context() as patch, np.errstate(all="ignore"):
            patch.setattr("suffice.banks.hmm.LONG", 2)
            for result, wanted in zip(model._scorer.smoothed(rows), expected, strict=True):
                assert_allclose(result, wanted, 1e-8, 1e-100)


def test_sequences_are_sliced_and_misuse_is_named():
    table = pd.DataFrame({"id": list("bbacc"), "x": range(5)})
    part = sf.Sequences.from_frame(table, by="id", columns=table.columns[1:])[[2, 0]]
    assert (part.keys, part.data["x"].tolist(), len(part[1:])) == (["c", "b"], [3, 4, 0, 1], 1)
    for call, message in [
        (lambda: sf.Sequences(5), "list of sequences"),
        (lambda: sf.Sequences("abba"), "list of sequences"),
        (lambda: sf.Sequences.from_frame(table, by=["id"]), "one column"),
        (lambda: sf.fit(sf.HMM(sf.Normal(), 2), np.ones((2, 3, 1))), "Sequences"),
    ]:
        with pytest.raises(sf.DataError, match=message):
            call()
