"""Posteriors of own families, whole numbers, angles, lone rows and scattered modes."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import softmax

import suffice as sf
from examples import PREDICTIVE
from suffice.estimators import BayesClassifier

COUNTS = np.array([16, 18, 22, 25, 27])


class Geometric(sf.Discrete):
    """Unlike its namesake, it counts the failures."""

    p = sf.Parameter(sf.PROBABILITY)

    def _logpdf(self, x):
        return np.log(self.p) + x * np.log1p(-self.p)


class Waiting(sf.Continuous):
    a = sf.Parameter(sf.POSITIVE)
    support = sf.POSITIVE_REALS

    def _logpdf(self, x):
        return -np.log(self.a) - x / self.a


class Gompertz(sf.Continuous):
    shape = sf.Parameter(sf.POSITIVE)
    rate = sf.Parameter(sf.POSITIVE)
    support = sf.NON_NEGATIVE_REALS

    def _logpdf(self, x):
        return np.log(self.shape * self.rate) + self.rate * x - self.shape * np.expm1(self.rate * x)


class Tilted(sf.Continuous):
    slope = sf.Parameter((-1, 1))
    support = (-1, 1)

    def _logpdf(self, x):
        return np.log((1 + self.slope * x) / 2)


class Wave(sf.Continuous):
    frequency = sf.Parameter(sf.POSITIVE)
    support = (0, 1)

    @staticmethod
    def log_density(f, x):
        return np.log((1 + 0.9 * np.cos(f * x)) / (1 + 0.9 * np.sin(f) / f))

    def _logpdf(self, x):
        return self.log_density(self.frequency, x)


@pytest.mark.parametrize("model", PREDICTIVE, ids=lambda model: model.name)
def test_predictive_families_keep_the_contract(model):
    sf.testing.check_model(model)


def test_a_beta_binomial_is_fitted_when_a_count_reaches_its_trials():
    x = np.append(sf.BetaBinomial(10, 2, 3).sample(300, 0), 10)
    expected = stats.fit(stats.betabinom, x, [(10, 10), (0.1, 20), (0.1, 20)]).nllf()
    assert sf.fit(sf.BetaBinomial(10), x).loglik == pytest.approx(-expected, abs=1e-3)


def test_an_own_family_takes_nothing_from_its_namesake():
    assert sf.posterior(Geometric(), [0, 2, 4]).mean["p"] == pytest.approx(4 / 11)
    with pytest.raises(sf.ModelError, match="natural form"):
        Geometric(0.5).sufficient_statistic([1])


@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_an_own_familys_default_prior_ignores_names_and_units(unit):
    assert sf.posterior(Waiting(), np.array([1, 2, 5]) * unit).mean["a"] == pytest.approx(4 * unit)
    x = Gompertz(0.05, 0.06).sample(60, 0)
    usual, scaled = sf.posterior(Gompertz(), x).mean, sf.posterior(Gompertz(), x * unit).mean
    assert_allclose([scaled["shape"], scaled["rate"] * unit], list(usual.values()), 1e-5)
    assert usual["shape"] < 0.1


def test_a_posterior_stays_in_its_parameters_interval():
    # The density is ∝ 1 + slope / 2 on (−1, 1).
    post = sf.posterior(Tilted(), [0.5])
    assert (post.mean["slope"], post.log_evidence) == pytest.approx((1 / 6, np.log(0.5)))


def test_batches_of_integers_add_whatever_their_signs():
    model = sf.from_scipy(stats.dlaplace)
    whole = sf.posterior(model, [0, 2, 4, -1, 3])
    assert sf.posterior(model, [0, 2, 4]).update([-1, 3]).mean == pytest.approx(whole.mean)
    merged = model.summarize([0, 2, 4]) + model.summarize([-1, 3])
    assert sf.fit(model, merged).loglik == pytest.approx(sf.fit(model, [0, 2, 4, -1, 3]).loglik)


def test_a_frozen_scipy_distribution_is_a_prior():
    assert sf.posterior(sf.Normal(sd=1), [3.0], stats.norm(1, 1)).mean["mean"] == pytest.approx(2)


@pytest.mark.parametrize("model", [sf.KernelDensity(), sf.Histogram()], ids=repr)
def test_no_fixed_form_has_no_posterior(model):
    with pytest.raises(sf.ModelError, match="no fixed form"):
        sf.posterior(model, [1.0, 2.0, 4.0])
    with pytest.raises(sf.ModelError, match="no fixed form"):
        BayesClassifier(model, "bayes").fit([[1.0], [2.0], [4.0], [7.0]], [0, 0, 1, 1])


@pytest.mark.parametrize("d", [2, 4])
def test_every_mode_of_a_vectors_entries_is_found(d):
    prior = sf.Mixture([sf.Normal(-5, 0.01), sf.Normal(5, 0.01)], weights=[0.3, 0.7])
    post = sf.posterior(sf.MultivariateNormal(cov=100 * np.eye(d)), np.zeros((1, d)), prior)
    error = 1e-4 if d == 2 else 4 * 21**0.5 / post.diagnostics["effective_draws"] ** 0.5
    assert_allclose(post.mean["mean"], 2, atol=error)


def test_modes_of_a_vector_are_found_from_its_prior_and_from_the_rows():
    peaks = [sf.MultivariateNormal(centre, np.eye(2) / 100) for centre in ([-5, 3], [5, -3])]
    prior = sf.Mixture(peaks, weights=[0.3, 0.7])
    post = sf.posterior(sf.MultivariateNormal(cov=1e4 * np.eye(2)), [[0.0, 0.0]], prior)
    assert_allclose(post.mean["mean"], [2, -1.2], 1e-4)
    post = sf.posterior(sf.MultivariateT(1, scale=np.eye(2)), [[0, 0], [1, 0], [30, 40], [31, 40]])
    assert_allclose(post.mean["loc"], [15.5, 20], 1e-4)


def test_modes_side_by_side_are_all_found():
    comb = sf.Mixture([sf.Normal(j, 0.01) for j in range(8)], weights=np.full(8, 1 / 8))
    post = sf.posterior(sf.Normal(), [3.5], {"mean": comb, "sd": sf.LogNormal(8, 0.1)})
    assert post.sd["mean"] == pytest.approx(comb.sd, 1e-4)


@pytest.mark.parametrize(("frequency", "n", "most"), [(40, 15, 50), (63, 200, 100)])
def test_an_own_familys_peaks_are_sought_all_over_the_prior(frequency, n, most):
    x, grid = Wave(frequency).sample(n, 0), np.linspace(1, most, 8001)
    grid = (grid[1:] + grid[:-1]) / 2
    shares = softmax(Wave.log_density(grid[:, None], x).sum(axis=1))
    post = sf.posterior(Wave(), x, sf.Uniform(1, most))
    assert post.mean["frequency"] == pytest.approx(shares @ grid, 1e-5)


def test_too_many_modes_give_a_warning():
    comb = sf.Mixture([sf.Normal(j, 0.01) for j in range(40)], weights=np.full(40, 1 / 40))
    with pytest.warns(sf.FitWarning, match="may miss some"):
        sf.posterior(sf.Normal(sd=100), [20.0], comb)


def test_an_angles_posterior_is_not_cut_where_its_prior_is():
    post = sf.posterior(sf.VonMises(concentration=5), [3.0, -3.1], sf.VonMises(0, 0.1))
    direction = np.angle(5 * np.exp([3j, -3.1j]).sum() + 0.1)
    assert post.mean["loc"] == pytest.approx(direction, abs=1e-5)


def test_a_flat_prior_keeps_a_whole_number_whole():
    post, trials = sf.posterior(sf.Binomial(p=0.3), COUNTS, "flat"), np.arange(27, 300)
    shares = softmax(stats.binom.logpmf(COUNTS, trials[:, None], 0.3).sum(axis=1))
    assert post.mean["trials"] == pytest.approx(shares @ trials, 1e-5)
    assert post.mode == {"trials": trials[shares.argmax()]}
    assert min(model.trials for model in post.sample(20, 0)) >= 27
    with pytest.raises(sf.FitError, match="improper"):
        sf.posterior(sf.Binomial(), COUNTS, "flat")


def test_a_moment_that_does_not_exist_is_not_a_number_from_the_last_points():
    assert sf.posterior(sf.Binomial(), COUNTS).sd["trials"] == np.inf
    nearly_flat = {"mean": sf.Cauchy(0, 1e9)}
    assert sf.posterior(sf.Normal(), [4, 7, 2], nearly_flat).predictive.sd == np.inf
    x = [4, 7, 2, 5, 9]
    exact = sf.posterior(sf.Normal(), x).predictive.sd
    assert sf.posterior(sf.Normal(), x, nearly_flat).predictive.sd == pytest.approx(exact, 1e-4)


def test_a_table_is_updated_with_a_lone_row(rng):
    frame = pd.DataFrame(rng.normal(size=(9, 2)), columns=["a", "b"])
    post, last = sf.posterior(sf.MultivariateNormal(), frame[:8]), frame.iloc[8]
    for row in last.to_numpy(), last.tolist(), last[["b", "a"]], dict(last):
        assert_allclose(post.update(row).mean["mean"], frame.mean())


def test_a_mode_with_a_probability_of_zero_has_no_error_for_it(rng):
    x = np.append(rng.poisson(2, 30), rng.poisson(30, 30))
    fit = sf.fit(sf.HMM(sf.Poisson(), 2), x, prior={"rate": sf.Gamma(2, 10)})
    assert np.isnan(fit.se["initial"]).all()
    assert fit.se["emissions[0].rate"] == pytest.approx(
        (fit.params["emissions[0].rate"] / 30) ** 0.5, 0.03
    )


def test_normal_priors_have_no_density_outside_their_domain():
    logs = sf.NormalInverseGamma(0, 1, 2, 2).logpdf(0, [-1, 0, np.inf, np.nan, 1])
    inside = stats.invgamma(2, scale=2).logpdf(1) + stats.norm.logpdf(0)
    assert_allclose(logs, [-np.inf, -np.inf, -np.inf, np.nan, inside])
    with pytest.raises(sf.ModelError, match="2 variables, and cov 1"):
        sf.InverseWishart(4, np.eye(2)).logpdf(np.eye(1))
    with pytest.raises(sf.ModelError, match="2 variables, and mean 4"):
        sf.NormalInverseWishart([0, 0], 1, 4, np.eye(2)).logpdf(np.zeros(4), np.eye(2))


def test_mistaken_priors_and_entries_are_named():
    with pytest.raises(sf.ModelError, match="prior for mean must be a filled model"):
        sf.posterior(sf.Normal(), [1, 2, 4], {"mean": np.array([1, 2])})
    with pytest.raises(sf.ModelError, match="index must be a whole number"):
        sf.posterior(sf.Categorical(), list("abca")).marginal("probs", "a")
    with pytest.raises(sf.ModelError, match="not a blank"):
        sf.study(sf.Normal(0, 1), 5, ["ml", "bayes"], prior={"mu": sf.Normal(0, 1)})


def test_a_table_is_marked_as_cut_only_if_it_is():
    shown = [repr(sf.posterior(sf.Categorical(), np.arange(size))) for size in (60, 61)]
    assert ["\n...\n" in text for text in shown] == [False, True]


@pytest.mark.filterwarnings("error")
def test_the_evidence_of_zero_counts_warns_of_nothing():
    sf.compare([1, 2, 0, 3, 1, 1], [sf.Poisson(), sf.NegativeBinomial(size=2)], by="evidence")
