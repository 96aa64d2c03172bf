"""Groups and studies: many fits at once give what each would give alone."""

import datetime
import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import suffice as sf
from suffice.data.keys import lookalike_notes


def assert_same(found, alone):
    assert found.params == pytest.approx(alone.params, rel=1e-7)
    assert found.se == pytest.approx(alone.se, rel=1e-3)
    assert (found.loglik, found.n) == pytest.approx((alone.loglik, alone.n), rel=1e-9)


@pytest.mark.parametrize("censoring", ["none", "right", "all kinds"])
@pytest.mark.parametrize(
    "template",
    [sf.Weibull(), sf.Weibull(shape=2), sf.LogLogistic(scale=3e-9), sf.LogNormal(), sf.Gumbel(),
     sf.Logistic(), sf.Normal(), sf.Gamma()],
    ids=repr,
)  # fmt: skip
def test_groups_equal_separate_fits(template, censoring, rng):
    keys = rng.permutation(np.arange(12).repeat(rng.integers(8, 60, 12)))
    x = sf.Weibull(2, 3e-9).sample(len(keys), rng)
    lower, upper, weights = x.copy(), x.copy(), rng.integers(0, 4, len(x))
    if censoring != "none":
        upper[::4] = np.inf
    if censoring == "all kinds":
        lower[1::5], upper[2] = -np.inf, 2 * x[2]
    groups = sf.fit_groups(template, sf.Censored(lower, upper), keys, weights=weights)
    frame = groups.to_frame().set_index("group")
    for key, fit in groups.items():
        own = keys == key
        alone = sf.fit(template, sf.Censored(lower[own], upper[own]), weights=weights[own])
        assert_same(fit, alone)
        for name in template.blanks:
            row = frame.loc[key, [name, f"{name}_se", "bic"]].tolist()
            assert_allclose(row, [fit.params[name], fit.se[name], fit.bic], 1e-9)
    assert list(groups) == list(range(12))


def test_weibull_groups_are_climbed_together_whatever_the_threads():
    x, keys = sf.Weibull(0.6, 1e9).sample(100_000, 0), np.arange(100_000) // 20
    groups = sf.fit_groups(sf.Weibull(), x, keys)
    assert not groups._batch.estimates
    with sf.threads(1):
        assert sf.fit_groups(sf.Weibull(), x, keys).to_frame().equals(groups.to_frame())
    last = sf.fit(sf.Weibull(), x[-20:].copy())
    x[:] = 1
    assert_same(pickle.loads(pickle.dumps(groups))[4999], last)
    alone = pickle.dumps(groups[4999])
    assert len(alone) < 5000
    assert_same(pickle.loads(alone), last)
    assert groups[0].history[-1] == pytest.approx(groups[0].loglik)
    assert groups[4999].interval(method="sandwich")["shape"] == pytest.approx(
        last.interval(method="sandwich")["shape"], rel=1e-3
    )


def test_bad_groups_are_reported_and_the_rest_go_on():
    table = pd.DataFrame(
        {
            "site": [*"aaaabbbccc", "d", None],
            "x": [1, 2, 4, np.nan, 3, 3, 3, 1, -1, 2, np.nan, 5],
        }
    )
    with pytest.warns(sf.FitWarning, match="3 of the groups"):
        groups = sf.fit_groups(sf.Weibull(), table, by="site")
    assert (list(groups), groups["a"].n_missing) == (["a"], 1)
    assert "All values are equal" in str(groups.failures["b"])
    assert str(groups.failures["c"]).startswith("Row 8: Weibull takes numbers above 0")
    assert "lack of a key: 1 of 12" in repr(groups)
    assert groups.to_frame("polars")["converged"].to_list() == [True, False, False, False]
    with pytest.raises(KeyError, match="no values to fit"):
        groups["d"]
    with pytest.raises(sf.DataError, match="2 keys for 12 rows"):
        sf.fit_groups(sf.Weibull(), table.x, by=[1, 2])


def test_groups_of_tables_and_sequences_by_dates(rng):
    days = pd.Series(pd.to_datetime(["2024-02-01", "2024-01-01"] * 10))
    table = rng.normal(size=(20, 2))
    groups = sf.fit_groups(sf.MultivariateNormal(), table, days)
    assert_allclose(groups[datetime.datetime(2024, 1, 1)].model.mean, table[1::2].mean(axis=0))
    words = ["abab", "aabb", "baba", "bbaa"]
    chains = sf.fit_groups(sf.MarkovChain(), sf.Sequences(words), [0, 1, 0, 1])
    assert chains[1].model == sf.fit(sf.MarkovChain(), sf.Sequences(words[1::2])).model


def near(found, name, expected):
    return abs(getattr(found, name) - expected) < 3.5 * getattr(found, f"{name}_se")


def test_a_study_finds_the_bias_of_a_normal_variance():
    found = sf.study(sf.Normal(5, 2), n=[5, 50], methods=["ml", "unbiased"], repeats=1000)
    for n in 5, 50:
        ml, unbiased = found["var", "ml", n], found["var", "unbiased", n]
        assert near(ml, "bias", -4 / n)
        assert near(unbiased, "bias", 0)
        assert near(unbiased, "variance", 32 / (n - 1))
        assert near(unbiased, "efficiency", (n - 1) / n)
        assert near(unbiased, "skewness", (8 / (n - 1)) ** 0.5)
        assert near(ml, "mse", 16 * (2 * n - 1) / n**2)
        assert ml.bound == pytest.approx(32 / n)
    assert found.sample_size("mean", 0.5) == pytest.approx((1.96 * 2 / 0.5) ** 2, rel=0.15)
    assert len(found.to_frame()) == 12


@pytest.mark.parametrize(
    ("truth", "censor"),
    [(sf.Gamma(2.5, 3), None), (sf.Weibull(1.7, 3), None), (sf.Weibull(1.7, 3), sf.Uniform(0, 8))],
)
def test_intervals_cover(truth, censor):
    for found in sf.study(truth, 200, repeats=2000, censor=censor).results:
        assert 0.93 <= found.coverage <= 0.97
        assert 0.85 < found.efficiency < 1.1


def test_a_study_of_another_family():
    mean = {"mean": lambda m: m.mean}
    wrong = sf.study(sf.Gamma(4, 1), 100, model=sf.Exponential(), repeats=200, derive=mean)
    assert wrong["rate", "ml", 100].truth == pytest.approx(0.25)
    assert near(wrong["mean", "ml", 100], "variance", 0.04)
    assert wrong["mean", "ml", 100].coverage > 0.99
    assert np.isnan(wrong["rate", "ml", 100].bound)
    wider = sf.study(sf.Exponential(2), 100, model=sf.Weibull(), repeats=5)["shape", "ml", 100]
    assert (wider.truth, wider.bound) == pytest.approx((1, 0.06 / np.pi**2), rel=1e-5)


def test_a_study_keeps_the_truths_order_of_components():
    truth = sf.Mixture([sf.Poisson(20), sf.Poisson(2)], weights=[0.3, 0.7])
    found = sf.study(truth, 100, repeats=10, restarts=1)
    assert found["components[0].rate", "ml", 100].estimates.min() > 15


def test_a_study_says_what_it_could_not_do():
    found = sf.study(sf.Gamma(2, 1), 10, ["ml", "unbiased"], repeats=5)
    assert "unbiased, n = 10: No sample has an estimate" in repr(found)
    with pytest.raises(sf.ModelError, match="has blanks"):
        sf.study(sf.Gamma(), 10)
    with pytest.raises(sf.ModelError, match="n must be a whole number"):
        sf.study(sf.Gamma(2, 1), [10, 2.5])
    with pytest.raises(sf.ModelError, match="cannot be fitted to data from Normal"):
        sf.study(sf.Normal(0, 1), 10, model=sf.Gamma())


def test_a_study_of_the_posterior_mean():
    prior = {"rate": sf.Gamma(2, 1)}
    double = {"double": lambda m: 2 * m.rate}
    found = sf.study(sf.Poisson(4), 8, ["ml", "bayes"], repeats=50, prior=prior, derive=double)
    expected = (2 + 8 * found["rate", "ml", 8].estimates) / 9
    assert_allclose(found["rate", "bayes", 8].estimates, expected)
    assert_allclose(found["double", "bayes", 8].estimates, 2 * expected, 0.05)


@pytest.mark.parametrize(
    "keys",
    [[(1, "a"), (2, "b")] * 3, [2**70, 2**70 + 1] * 3, pd.cut(np.arange(6), 2),
     pa.array([2**62, 2**62 + 1, None] * 2), [1, 2.5] * 3],
    ids=["tuples", "huge", "intervals", "long with gaps", "int and float"],
)  # fmt: skip
def test_odd_keys_stay_apart_and_go_in_a_frame(keys):
    groups = sf.fit_groups(sf.Exponential(), np.arange(1.0, 7), by=keys)
    assert len(set(groups.to_frame("pyarrow")["group"].to_pylist())) == len(groups) == 2


def test_several_columns_make_tuples_of_keys():
    data = {"k": [1, 1, 2, None], "j": list("abab"), "x": [1, 2, 4, 8]}
    groups = sf.fit_groups(sf.Exponential(), data, by=["k", "j"])
    rates = {key: fit.params["rate"] for key, fit in groups.items()}
    assert rates == {(1, "a"): 1, (1, "b"): 0.5, (2, "a"): 0.25}


def test_keys_that_look_alike_are_noted():
    assert "'North' and 'north.'" in lookalike_notes(["North", "north.", "south", 1])[0]
    assert not lookalike_notes(["1.1", "11"])


def test_posteriors_in_a_study_are_matched_to_the_truth():
    truth = sf.Mixture([sf.Normal(0, 1), sf.Normal(5, 1)], weights=[0.5, 0.5])
    model = sf.Mixture(sf.Normal(sd=1), 2, weights=[0.5, 0.5])
    found = sf.study(truth, 60, "bayes", model=model, repeats=2).results
    found += sf.study(sf.VonMises(4, 9), 30, "bayes", repeats=2).results[:1]
    assert max(result.mse for result in found) < 0.25
    table = sf.Independent({"b": sf.Categorical([0.3, 0.7], ["u", "v"])})
    assert sf.study(table, 30, "bayes", repeats=2).results[0].repeats == 2


def test_a_study_says_what_it_cannot_measure():
    found = sf.study(sf.Gamma(2, 3), 20, "moments", interval="profile", repeats=3)
    assert found.results[0].repeats == 3
    assert "Intervals are missing" in found.notes[0]
    found = sf.study(sf.Cauchy(0, 1), 20, model=sf.Normal(), repeats=3)
    assert "too heavy" in found.notes[0]
    assert np.isnan(found["var", "ml", 20].coverage)


@pytest.mark.parametrize(
    "wrong",
    [{"n": 10**11}, {"methods": None}, {"censor": np.nan}, {"prior": "flat"},
     {"derive": {"sd": lambda m: m.var}}, {"derive": {"name": lambda m: m.name}}],
)  # fmt: skip
def test_a_study_refuses_what_it_would_misread(wrong):
    with pytest.raises(sf.ModelError):
        sf.study(sf.Normal(0, 1), **{"n": 5} | wrong)
