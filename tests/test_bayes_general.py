"""Posteriors with no closed form, against brute-force grids and exact results."""

import math

import numpy as np
import pytest
from conftest import reference_cases
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import logsumexp, softmax

import suffice as sf
from examples import COV
from suffice.inference.bayes.numerical import Integrated


@pytest.mark.parametrize("case", reference_cases("dhs_example1_recursive_bayes"))
def test_recursive_bayes_on_a_uniform(case):
    x, post = (
        case["model"]["data"],
        sf.posterior(sf.Uniform(low=0), prior={"high": sf.Uniform(0, 10)}),
    )
    for value, step in zip(x, case["expected"]["steps"], strict=True):
        post = post.update([value])
        theta = np.linspace(*step["support"], 7)
        found = post.marginal("high").pdf(theta) * theta ** step["n"]
        assert_allclose(found, step["posterior_constant"], 1e-6)
        assert post.mean["high"] == pytest.approx(step["posterior_mean"], 1e-9)
        assert post.predictive.pdf(1) == pytest.approx(step["predictive_below_max"], 1e-9)
        assert post.mode["high"] == pytest.approx(step["support"][0])
    assert post.predictive.pdf(9) == pytest.approx(case["expected"]["predictive_at_9"], 1e-9)


def test_a_predictive_beyond_the_data_has_no_steps():
    new = sf.posterior(sf.Uniform(low=0), [4, 7, 2, 8], sf.Uniform(0, 10)).predictive
    x, constant = np.array([8.2, 9.5]), 3 / (8.0**-3 - 10.0**-3)
    assert_allclose(new.pdf(x), constant / 4 * (x**-4 - 1e-4), 1e-9)
    assert_allclose(new.sf(x), constant * ((x**-3 - 1e-3) / 3 - x * (x**-4 - 1e-4) / 4), 1e-8)
    assert new.cdf(new.quantile(0.99)) == pytest.approx(0.99, 1e-9)
    assert (new.pdf(10.5), new.mean) == (0, pytest.approx(270 / 61))


def test_quantiles_beyond_the_data_take_few_integrals(monkeypatch):
    new = sf.posterior(sf.Uniform(), [4, 7, 2, 8]).predictive
    calls, chance = [], sf.Posterior._log_chance
    monkeypatch.setattr(sf.Posterior, "_log_chance", lambda *a: calls.append(a) or chance(*a))
    # The chance of falling d or more past an end is 0.25 / (1 + d / 6)².
    reach = 6 * (10**0.5 - 1)
    assert_allclose(new.quantile([0.025, 0.5, 0.975]), [2 - reach, 5, 8 + reach], 1e-5)
    assert len(calls) < 20


def test_a_tail_too_heavy_to_integrate_again_is_not_zero():
    new = sf.posterior(sf.Pareto(), [4, 7, 2, 8, 3]).predictive
    assert new.cdf(0.3) == pytest.approx(0.00136, 0.05)
    assert new.cdf(new.quantile(0.001)) == pytest.approx(0.001)


def test_kinks_under_a_long_tail_are_integrated():
    post = sf.posterior(sf.Laplace(), [1, 2])
    # The location's density is 1/2 between the two values, and 1 / (2 (1 + 2d)²) at d past either.
    assert (post.route, post.sd["loc"]) == ("quadrature", np.inf)
    assert post.log_evidence == pytest.approx(math.log(0.5), abs=3e-4)
    assert_allclose(post.interval(0.95)["loc"], [-3.5, 6.5], 1e-3)


def check_against_grid(post, axes, log_joint, tolerance):
    """`axes` has each blank's range and number of cells."""
    middles = [low + (high - low) * (np.arange(n) + 0.5) / n for low, high, n in axes.values()]
    with np.errstate(all="ignore"):
        logs = np.nan_to_num(
            log_joint(*np.meshgrid(*middles, indexing="ij", sparse=True)),
            nan=-np.inf,
            neginf=-np.inf,
        )
    volume, shares = math.prod(own[1] - own[0] for own in middles), softmax(logs)
    assert post.route == "quadrature"
    assert post.log_evidence == pytest.approx(logsumexp(logs) + math.log(volume), abs=tolerance)
    for place, (name, grid) in enumerate(zip(axes, middles, strict=True)):
        own = np.moveaxis(shares, place, 0).reshape(len(grid), -1).sum(axis=1)
        mean = own @ grid
        sd, width = (own @ (grid - mean) ** 2) ** 0.5, grid[1] - grid[0]
        assert post.mean[name] == pytest.approx(mean, abs=tolerance * sd)
        assert post.sd[name] == pytest.approx(sd, 5 * tolerance)
        assert post.marginal(name).pdf(grid[own.argmax()]) == pytest.approx(
            own.max() / width, 30 * tolerance
        )
        levels = np.interp(post.interval(0.9)[name], grid + width / 2, own.cumsum())
        assert_allclose(levels, [0.05, 0.95], 0, abs(np.diff(own)).max() / 6 + 5 * tolerance)
    return middles, shares


def total(function, *params):
    return function(*[np.asarray(own)[..., None] for own in params]).sum(axis=-1)


def test_two_blanks_with_censoring():
    time, event = np.array([12, 30, 41, 55, 60, 60, 22, 8.0]), np.array([1, 1, 1, 1, 0, 0, 1, 1])
    prior = {"shape": sf.Gamma(4, 0.5), "scale": sf.Uniform(10, 200)}
    post = sf.posterior(sf.Weibull(), sf.Censored.right(time, event), prior)

    def terms(k, s):
        return np.where(event, stats.weibull_min.logpdf(time, k, scale=s), -((time / s) ** k))

    def log_joint(k, s):
        return total(terms, k, s) + stats.gamma.logpdf(k, 4, scale=0.5) - math.log(190)

    (k, s), shares = check_against_grid(
        post, {"shape": (0, 7, 200), "scale": (10, 200, 1000)}, log_joint, 1e-5
    )
    assert post.predictive.sf(70) == pytest.approx(
        (shares * np.exp(-((70 / s) ** k[:, None]))).sum(), 1e-5
    )
    best = np.unravel_index(shares.argmax(), shares.shape)
    assert_allclose(list(post.mode.values()), [k[best[0]], s[best[1]]], 0.015)
    drawn = np.array([[m.shape, m.scale] for m in post.sample(4000, 0)])
    assert stats.kstest(drawn[:, 1], post.marginal("scale").cdf).pvalue > 1e-3
    assert drawn.prod(axis=1).mean() == pytest.approx(k @ shares @ s, 0.025)


def test_three_blanks_and_a_support_that_moves():
    x = sf.GEV(10, 2, -0.2).sample(25, 0)
    post = sf.posterior(sf.GEV(), x, {"loc": sf.Normal(10, 3), "shape": sf.Normal(0, 0.2)})

    def log_joint(loc, scale, shape):
        logs = total(lambda *p: stats.genextreme.logpdf(x, *p), -shape, loc, scale)
        return (
            logs + stats.norm.logpdf(loc, 10, 3) + stats.norm.logpdf(shape, 0, 0.2) - np.log(scale)
        )

    axes = {"loc": (6, 14, 70), "scale": (0.7, 6.5, 80), "shape": (-1.2, 0.8, 70)}
    check_against_grid(post, axes, log_joint, 1e-3)


def test_a_threshold():
    x = sf.Shifted(sf.Exponential(2), 5).sample(20, 0)
    post = sf.posterior(sf.Shifted(sf.Exponential()), x, {"rate": sf.Gamma(2, 1)})

    def log_joint(rate, loc):
        return 20 * np.log(rate) - rate * (x.sum() - 20 * loc) + stats.gamma.logpdf(rate, 2)

    check_against_grid(post, {"rate": (0, 7, 200), "loc": (4, x.min(), 8000)}, log_joint, 1e-5)
    assert post.mode["loc"] == pytest.approx(x.min(), 1e-8)


@pytest.mark.parametrize(
    ("model", "x", "prior", "low", "high"),
    [
        (sf.Cauchy(scale=0.1), [-40, -39.8, 25, 25.3], sf.Uniform(-100, 100), -100, 100),
        (sf.Cauchy(scale=1), [60, 61, 62], sf.Normal(0, 9), -60, 100),
        (sf.Laplace(scale=1), [0.3, 1, 4], sf.Normal(0, 2), -12, 12),
        (
            sf.Normal(sd=1),
            [0.8, 2],
            sf.Mixture([sf.Normal(0, 0.002), sf.Normal(0, 5)], [0.5, 0.5]),
            -8,
            8,
        ),
        (
            sf.VonMises(concentration=3),
            [3, -3.1, 2.9],
            sf.Uniform(-math.pi, math.pi),
            -math.pi,
            math.pi,
        ),
    ],
    ids=["two far peaks", "prior against data", "kinks", "spike and slab", "around the circle"],
)
def test_several_modes(model, x, prior, low, high):
    (name,) = model.blanks
    frozen = model.fill(**{name: 0}).to_scipy()

    def log_joint(at):
        return frozen.logpdf(np.array(x) - at[:, None]).sum(axis=1) + prior.logpdf(at)

    check_against_grid(sf.posterior(model, x, prior), {name: (low, high, 100_000)}, log_joint, 1e-5)


def test_both_numberings_of_a_mixture_are_found():
    x = np.array([-6.2, -5.1, -5.9, -4.8, 7.1, 6.4, 7.7])
    post = sf.posterior(sf.Mixture(sf.Normal(sd=0.5), 2, [0.5, 0.5]), x, {"mean": sf.Normal(0, 9)})

    def log_joint(a, b):
        logs = total(
            lambda a, b: np.log(stats.norm.pdf(x, a, 0.5) / 2 + stats.norm.pdf(x, b, 0.5) / 2), a, b
        )
        return logs + stats.norm.logpdf(a, 0, 9) + stats.norm.logpdf(b, 0, 9)

    check_against_grid(post, dict.fromkeys(post.mean, (-9, 10, 400)), log_joint, 1e-5)
    assert "2 modes" in post.notes[0]


@pytest.mark.parametrize(("factor", "offset"), [(1, 0), (1e-9, 0), (1, 1e6)])
def test_a_million_rows_under_a_vast_prior(factor, offset, rng):
    x = rng.normal(3, 2, 1_000_000) * factor + offset
    exact = sf.posterior(sf.Normal(), x)
    post = sf.posterior(sf.Normal(), x, {"mean": sf.Uniform(-1e12, 1e12)})
    assert post.route == "quadrature"
    assert post.log_evidence == pytest.approx(exact.log_evidence - math.log(2e12), abs=1e-5)
    for name, sd in exact.sd.items():
        assert post.sd[name] == pytest.approx(sd, 1e-5)
        assert_allclose(post.interval()[name], exact.interval()[name], 0, 1e-4 * sd)
        assert post.mode[name] == pytest.approx(exact.mode[name], abs=1e-4 * sd)


def test_heavy_tails_have_no_moments():
    logs = np.array([0.3, 1.0, 2.2])
    post, exact = sf.posterior(sf.LogNormal(), np.exp(logs)), sf.posterior(sf.Normal(), logs)
    assert post.sd == {"mu": math.inf, "sigma": math.inf}
    assert post.mean["sigma"] == pytest.approx(exact.mean["sd"], 1e-4)
    assert_allclose(post.interval()["mu"], exact.interval()["mean"], 1e-4)


def test_a_whole_number_is_enumerated():
    x, trials = [7, 9, 12, 8], np.arange(12, 200)
    post = sf.posterior(sf.Binomial(), x, {"trials": sf.Poisson(20), "p": sf.Beta(2, 2)})
    p = (np.arange(2000) + 0.5) / 2000
    joint = stats.binom.pmf(x, trials[:, None, None], p[:, None]).prod(-1) * stats.beta.pdf(p, 2, 2)
    joint *= stats.poisson.pmf(trials, 20)[:, None] / 2000
    assert post.log_evidence == pytest.approx(math.log(joint.sum()), 1e-7)
    assert post.mean["trials"] == pytest.approx(joint.sum(1) @ trials / joint.sum(), 1e-6)
    assert post.mean["p"] == pytest.approx(joint.sum(0) @ p / joint.sum(), 1e-6)
    assert post.predictive.pdf(9) == pytest.approx(
        (joint * stats.binom.pmf(9, trials[:, None], p)).sum() / joint.sum(), 1e-6
    )
    assert all(model.trials >= 12 for model in post.sample(20, 0))


def test_two_hypotheses():
    post = sf.posterior(sf.Normal(sd=1), [0.8, 0.9], sf.Categorical([0.5, 0.5], [0, 1]))
    assert post.mean["mean"] == pytest.approx(1 / (1 + math.exp(-0.7)))
    assert post.mode == {"mean": 1}


def test_sampling_agrees_with_an_exact_posterior():
    x = sf.MultivariateNormal([1, 2], np.array(COV)[:2, :2]).sample(30, 0)
    prior = sf.NormalInverseWishart([0, 0], 1, 5, np.eye(2))
    exact, post = (
        sf.posterior(m, x, prior) for m in (sf.MultivariateNormal(), sf.MultivariateT(math.inf))
    )
    assert post.route == "sampling"
    assert post.diagnostics["r_hat"] < 1.01
    assert post.log_evidence == pytest.approx(exact.log_evidence, abs=0.03)
    for ours, theirs in ("loc", "mean"), ("scale", "cov"):
        assert_allclose((post.mean[ours] - exact.mean[theirs]) / exact.sd[theirs], 0, atol=0.08)
        assert_allclose(post.sd[ours], exact.sd[theirs], 0.08)
        assert_allclose(post.mode[ours], exact.mode[theirs], 1e-5)
    assert post.predictive.logpdf(x[0]) == pytest.approx(exact.predictive.logpdf(x[0]), abs=0.03)
    assert post.marginal("loc", 0).pdf(1) == pytest.approx(exact.marginal("mean", 0).pdf(1), 0.15)


def test_a_sampled_mixture_keeps_its_labels_and_counts_both():
    first, second = sf.Normal(0, 1).sample(20, 0), sf.Normal(30, 1).sample(30, 1)
    prior = sf.NormalInverseGamma(15, 0.01, 2, 2)
    post = sf.posterior(sf.Mixture(sf.Normal(), 2), np.append(first, second), prior)
    parts = [sf.posterior(sf.Normal(), own, prior) for own in (first, second)]
    labels = sf.posterior(sf.Bernoulli(), [0] * 20 + [1] * 30)
    expected = sum(own.log_evidence for own in (*parts, labels)) + math.log(2)
    assert post.log_evidence == pytest.approx(expected, abs=0.03)
    assert post.mean["components[1].mean"] == pytest.approx(parts[1].mean["mean"], abs=0.02)
    assert post.mean["weights"][1] == pytest.approx(labels.mean["p"], abs=0.01)


def test_a_sampler_that_has_not_converged_says_so(monkeypatch):
    monkeypatch.setattr("suffice.inference.bayes.sampling._BUDGET", 0)
    monkeypatch.setattr(
        "suffice.inference.bayes.sampling.Guide.propose", lambda _, u, rng: (u, 0 * u[:, 0])
    )
    with pytest.warns(sf.FitWarning, match="did not converge"):
        sf.posterior(sf.Dirichlet(), sf.Dirichlet([2, 3, 4, 5, 6, 7]).sample(20, 0))


def test_the_doubts_of_a_part_are_those_of_the_whole(monkeypatch):
    diagnostics, start = {"effective_draws": 9.0, "r_hat": 2.0}, Integrated.__init__

    def doubtful(self, *args):
        start(self, *args)
        self.cautions, self.diagnostics = ["It did not settle."], diagnostics

    monkeypatch.setattr(Integrated, "__init__", doubtful)
    x = np.array([1.0, 2, 4, 3])
    by_shape = sf.Weibull(), x, {"shape": sf.Categorical([0.5, 0.5], [1, 2])}
    by_column = sf.Independent([sf.Weibull(shape=2), sf.Normal()]), np.c_[x, x]
    for request in by_shape, by_column:
        with pytest.warns(sf.FitWarning, match="did not settle") as caught:
            assert sf.posterior(*request).diagnostics == diagnostics
        assert len(caught) == 1


@pytest.mark.parametrize(
    ("model", "prior", "repeats"),
    [
        (sf.Normal(), sf.NormalInverseGamma(0, 1, 3, 2), 1000),
        (sf.Rayleigh(), {"scale^2": sf.InverseGamma(3, 2)}, 1000),
        (sf.Cauchy(scale=1), sf.Normal(0, 3), 200),
    ],
    ids=["normal", "rayleigh", "cauchy"],
)
def test_intervals_cover_parameters_drawn_from_the_prior(model, prior, repeats, rng):
    start, hits = sf.posterior(model, prior=prior), []
    for truth in start.sample(repeats, rng):
        intervals = start.update(truth.sample(4, rng)).interval(0.95)
        hits.append([low < truth.params[name] < high for name, (low, high) in intervals.items()])
    assert_allclose(np.mean(hits, axis=0), 0.95, 0, 3 * (0.95 * 0.05 / repeats) ** 0.5)
