"""Tests of fit, likelihood ratios and the criteria of a ranking."""

import numpy as np
import pytest
from conftest import reference_cases, shared_columns
from numpy.testing import assert_allclose
from scipy import stats

import suffice as sf
from suffice.data.empirical import empirical_masses
from suffice.inference.checking.held_out import cross_validated
from suffice.inference.checking.nesting import nesting

TWO_HUMPS = sf.Mixture([sf.Normal(10, 1), sf.Normal(16, 1)], weights=[0.5, 0.5])


def censored(x, rng):
    limit = rng.uniform(0, 2 * x.max(), len(x))
    return sf.Censored.right(np.minimum(x, limit), x < limit)


@pytest.mark.parametrize("case", reference_cases("distribution"))
def test_statistics_agree_with_r(case):
    family = {name.lower(): name for name in sf.__all__}[case["model"]["family"].replace("_", "")]
    fit = sf.fit(getattr(sf, family)(), shared_columns(case["file"], case["columns"])[:, 0])
    tests = fit.goodness_of_fit(4)
    for name, statistic in case["expected"].get("gof", {}).items():
        assert tests[name].statistic == pytest.approx(statistic, rel=1e-5)


def test_statistics_and_pvalues_agree_with_scipy():
    x = sf.StudentT(6, 0, 1).sample(80, 3)
    fit = sf.fit(sf.Normal(), x)
    tests, cdf = fit.goodness_of_fit(3999), fit.model.cdf
    assert tests["ks"].statistic == pytest.approx(stats.kstest(x, cdf).statistic)
    assert tests["cvm"].statistic == pytest.approx(stats.cramervonmises(x, cdf).statistic)
    cells = np.histogram(cdf(x), 12, (0, 1))[0]
    assert tests["chi2"].statistic == pytest.approx(stats.chisquare(cells).statistic)
    # SciPy fits a normal with n − 1, but a Gumbel by maximum likelihood.
    y = sf.Gumbel(0, 1).sample(80, 1)
    theirs = stats.goodness_of_fit(stats.gumbel_r, y, n_mc_samples=1999, random_state=0)
    ours = sf.fit(sf.Gumbel(), y).goodness_of_fit(9999)["ad"]
    assert ours.statistic == pytest.approx(theirs.statistic)
    assert ours.pvalue == pytest.approx(theirs.pvalue, abs=0.04)
    assert sf.fit(sf.Normal(), x * 1e-9).goodness_of_fit(3999)["ad"].pvalue == tests["ad"].pvalue


def test_a_given_model_gets_the_classical_pvalue_at_any_size():
    for n in 50, 50_000:
        x = sf.Normal(0, 1).sample(n, 1)
        found = sf.fit(sf.Normal(0, 1), x).goodness_of_fit()["ks"].pvalue
        assert found == pytest.approx(stats.kstest(x, "norm").pvalue, abs=0.04)
    counts = [230, 270, 500]
    fit = sf.fit(sf.Categorical([0.25, 0.25, 0.5], "abc"), list("abc"), weights=counts)
    expected = stats.chisquare(counts, [250, 250, 500])
    assert dict(fit.goodness_of_fit()) == {"chi2": pytest.approx(tuple(expected), abs=0.04)}


def test_ks_rejects_a_fitted_normal_five_times_in_a_hundred(rng):
    fits = (sf.fit(sf.Normal(), rng.normal(size=30)) for _ in range(2500))
    assert 0.04 <= np.mean([fit.goodness_of_fit(19)["ks"].pvalue <= 0.05 for fit in fits]) <= 0.06


@pytest.mark.parametrize(
    ("truth", "recorded"),
    [
        (sf.Weibull(2, 1), censored),
        (sf.Normal(0, 1), lambda x, rng: x.round()),
        (sf.Poisson(3), lambda x, rng: x),
        (sf.Uniform(0, 1), lambda x, rng: x),
    ],
)
def test_pvalues_are_uniform_for_true_models(truth, recorded, rng):
    fits = (sf.fit(truth._blanked(), recorded(truth.sample(80, rng), rng)) for _ in range(120))
    pvalues = [[test.pvalue for test in fit.goodness_of_fit(9).values()] for fit in fits]
    # The mean of 120 uniform draws from 0.1, 0.2, … 1 is 0.55 ± 0.026.
    assert_allclose(np.mean(pvalues, axis=0), 0.55, atol=0.08)


def test_wrong_models_are_rejected(rng):
    x = TWO_HUMPS.sample(300, rng)
    edges = np.arange(6.0, 21)
    fits = [
        sf.fit(sf.Normal(), x),
        sf.fit(sf.Uniform(), x.round()),
        sf.fit(sf.Weibull(), censored(x, rng)),
        sf.fit(
            sf.Normal(), sf.Censored(edges[:-1], edges[1:]), weights=9 * np.histogram(x, edges)[0]
        ),
        sf.fit(sf.Poisson(), sf.NegativeBinomial(5, 2).sample(300, rng)),
    ]
    for fit in fits:
        assert {test.pvalue for test in fit.goodness_of_fit(49).values()} == {0.02}
    assert sf.fit(TWO_HUMPS._blanked(), x, start=TWO_HUMPS).goodness_of_fit(19)["ad"].pvalue > 0.05


def test_censored_data_are_described_by_kaplan_and_meier(rng):
    data = censored(rng.weibull(2, 60).round(1) + 0.1, rng)
    theirs = stats.ecdf(stats.CensoredData.right_censored(data.lower, np.isinf(data.upper))).cdf
    starts, stops, shares = empirical_masses(sf.Normal()._read(data), False)
    assert_allclose(shares.cumsum()[starts == stops], theirs.evaluate(starts[starts == stops]))
    mirrored = empirical_masses(sf.Normal()._read(sf.Censored(-data.upper, -data.lower)), False)
    assert mirrored[2].sum() == pytest.approx(1)


def test_statistics_of_censored_data_match_their_integrals():
    lower, upper = np.array([[0.3, 1, 0.2, 2, 0.5, -np.inf], [0.3, np.inf, 1.5, 2, np.inf, 0.4]])
    fit = sf.fit(sf.Exponential(1), sf.Censored(lower, upper))
    u, a, b = (np.arange(200_000)[:, None] + 0.5) / 200_000, *stats.expon.cdf([lower, upper])
    gap = np.clip((u - a) / (b - a + 1e-300), 0, 1).mean(axis=1, keepdims=True) - u
    tests = fit.goodness_of_fit(1)
    found = [tests[name].statistic for name in ("ks", "cvm", "ad")]
    expected = abs(gap).max(), 6 * np.mean(gap**2), 6 * np.mean(gap**2 / u / (1 - u))
    assert_allclose(found, expected, 1e-3)


def test_what_cannot_be_tested_is_refused(rng):
    with pytest.raises(sf.ModelError, match="one variable"):
        sf.fit(sf.MultivariateNormal(), rng.normal(size=(9, 2))).goodness_of_fit()
    with pytest.raises(sf.DataError, match="whole numbers"):
        sf.fit(sf.Normal(), [1, 2, 4], weights=[1, 1.5, 2]).goodness_of_fit()


def test_likelihood_ratios_of_a_ranking():
    x = sf.Gamma(1.3, 2).sample(150, 0)
    ranking = sf.compare(x, [sf.Exponential(), sf.Gamma(), sf.Normal(), sf.StudentT()], by="aicc")
    tests = {test.null.model.name: test for test in ranking.likelihood_ratios()}
    gain = stats.expon.nnlf((0, x.mean()), x) - stats.gamma.nnlf(stats.gamma.fit(x, floc=0), x)
    assert tests["Exponential"].pvalue == pytest.approx(stats.chi2(1).sf(2 * gain))
    assert tests["Normal"].pvalue == pytest.approx(stats.chi2(1).sf(tests["Normal"].statistic) / 2)
    assert len(tests) == 2
    assert ranking.scores[0] == pytest.approx(ranking.best.aic + 12 / 147)
    with pytest.raises(sf.ModelError, match="special case"):
        sf.likelihood_ratio(sf.fit(sf.Exponential(), x), sf.fit(sf.LogNormal(), x))
    with pytest.raises(sf.DataError, match="same data"):
        sf.likelihood_ratio(sf.fit(sf.Exponential(), x), sf.fit(sf.Gamma(), x + 1))


def test_the_number_of_components_is_tested_by_simulation():
    x = sf.Mixture([sf.Poisson(2), sf.Poisson(9)], weights=[0.5, 0.5]).sample(100, 0)
    fits = [sf.fit(model, x, restarts=1) for model in (sf.Poisson(), sf.Mixture(sf.Poisson(), 2))]
    found = sf.likelihood_ratio(*fits, resamples=9)
    assert (found.method, found.df, found.pvalue) == ("bootstrap", 2, 0.1)


@pytest.mark.parametrize(
    ("small", "large", "limits"),
    [
        (sf.Gamma(shape=2), sf.Gamma(), 0),
        (sf.Gamma(shape=2), sf.Gamma(scale=2), None),
        (sf.Poisson(), sf.NegativeBinomial(), 1),
        (sf.Weibull(), sf.Shifted(sf.Weibull()), np.inf),
        (sf.MultivariateNormal(structure="diag"), sf.MultivariateNormal(), 0),
        (sf.MultivariateNormal(), sf.MultivariateNormal(structure="diag"), None),
        (sf.Mixture(sf.Normal(), 2, shared="cov"), sf.Mixture(sf.Normal(), 2), 0),
        (sf.Mixture(sf.Normal(), 2), sf.Mixture(sf.Normal(), 3, shared="cov"), None),
        (sf.Mixture(sf.Normal(), 2), sf.HMM(sf.Normal(), 2), np.inf),
        (sf.HMM(sf.Normal(), 2, topology="left-to-right"), sf.HMM(sf.Normal(), 2), 2),
    ],
)
def test_special_cases_are_recognised(small, large, limits):
    assert nesting(small, large) == limits


def test_held_out_likelihood():
    x = sf.Gamma(2, 1).sample(12, 0)
    others = [np.delete(x, i) for i in range(12)]
    left_out = sum(stats.norm(o.mean(), o.std()).logpdf(v) for v, o in zip(x, others, strict=True))
    ranking = sf.compare(x, [sf.Uniform(), sf.Normal()], by="heldout", folds=12)
    assert ranking.scores == pytest.approx([left_out, -np.inf])
    assert ranking.delta == [0, np.inf]
    tested = sf.compare(x, [sf.Normal()], test=[1.0])
    assert tested.scores == pytest.approx([stats.norm(x.mean(), x.std()).logpdf(1)])
    with pytest.raises(sf.ModelError, match="heldout"):
        sf.compare(x, [sf.Normal()], by="bic", test=[1.0])
    with pytest.raises(sf.DataError, match="fewer folds"):
        sf.compare(x, [sf.Normal()], by="heldout", folds=13)


def test_one_sequence_is_held_out_in_time_order():
    x = sf.Normal(0, 1).sample(40, 0)
    ahead = [stats.norm(x[:k].mean(), x[:k].std()).logpdf(x[k : k + 10]).sum() for k in (20, 30)]
    found = sf.compare(x, [sf.HMM(sf.Normal(), 1)], by="heldout", folds=2)
    assert found.scores == pytest.approx([sum(ahead)])
    both = sf.compare(x, [sf.HMM(sf.Normal(), 1), sf.Normal()], by="heldout", folds=2)
    assert both.scores == pytest.approx([sum(ahead)] * 2)


def test_models_of_no_fixed_form_are_ranked_by_held_out_likelihood_only():
    x, candidates = TWO_HUMPS.sample(300, 0), [sf.Normal(), sf.Histogram(), sf.KernelDensity()]
    ranking = sf.compare(x, candidates)
    assert (ranking.by, ranking[-1].model.name) == ("heldout", "Normal")
    with pytest.raises(sf.ModelError, match="can only be ranked"):
        sf.compare(x, candidates, by="bic")
    share = sf.fit(sf.Histogram([0, 13, 30]), x).derive(lambda m: m.cdf(13))
    assert share.se == pytest.approx((0.25 / 300) ** 0.5, rel=0.1)


def test_angles_are_tested_alike_on_any_turn():
    x = sf.VonMises(0, 2).sample(60, seed=0)
    first, second = (sf.fit(sf.VonMises(), v).goodness_of_fit(19) for v in (x, x % (2 * np.pi)))
    assert_allclose(list(second.values()), list(first.values()))
    assert first["ad"].pvalue > 0.05
    with pytest.raises(sf.ModelError, match="uncensored"):
        sf.fit(sf.VonMises(), sf.Censored(x, x + 0.1)).goodness_of_fit()
    assert nesting(sf.VonMises(concentration=0), sf.VonMises()) == np.inf


def test_models_with_and_without_order_meet_on_the_same_rows(rng):
    x = TWO_HUMPS.sample(80, rng)
    x[5] = np.nan
    plain, chained = fits = [sf.fit(model, x) for model in (sf.Normal(), sf.HMM(sf.Normal(), 1))]
    first, second = (cross_validated(fit, 5, 0, fits) for fit in fits)
    assert first == pytest.approx(second)
    for pair in (plain, chained), (chained, plain):
        assert sf.likelihood_ratio(*pair, "bootstrap", 3).statistic == pytest.approx(0, abs=1e-6)


def test_a_ratio_refuses_other_data_of_the_same_range():
    with pytest.raises(sf.DataError, match="same data"):
        sf.likelihood_ratio(sf.fit(sf.Poisson(2), [0, 1, 5]), sf.fit(sf.Poisson(), [0, 4, 5]))
