"""Conjugate posteriors against SciPy's densities, integrated numerically or by simulation."""

import math
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats
from scipy.special import logsumexp

import suffice as sf
from examples import COV

X, COUNTS, BITS = [0.7, 2.2, 1.1, 3.0, 0.4], [1, 4, 2, 2, 5], [1, 0, 1, 1, 0]


def of_square(dist):
    return lambda t: dist.pdf(t * t) * 2 * t


IG, BETA, GAMMA = stats.invgamma(3, scale=2), stats.beta(2, 3), stats.gamma(2, scale=0.5)
#: The model, its prior and data; then SciPy's model at θ, the prior density and θ's range.
PAIRS = [
    (
        sf.Normal(sd=2),
        {"mean": sf.Normal(1, 3)},
        X,
        lambda t: stats.norm(t, 2),
        stats.norm(1, 3).pdf,
        (-15, 15),
    ),
    (
        sf.Normal(mean=1),
        {"var": sf.InverseGamma(3, 2)},
        X,
        lambda t: stats.norm(1, t),
        of_square(IG),
        (0, 60),
    ),
    (sf.Normal(mean=1), "flat", X * 2, lambda t: stats.norm(1, t), lambda t: 1.0, (0, 300)),
    (sf.Bernoulli(), sf.Beta(2, 3), BITS, stats.bernoulli, BETA.pdf, (0, 1)),
    (sf.Binomial(6), sf.Beta(2, 3), COUNTS, lambda t: stats.binom(6, t), BETA.pdf, (1e-9, 1)),
    (sf.Geometric(), sf.Beta(2, 3), COUNTS, stats.geom, BETA.pdf, (0, 1)),
    (sf.Poisson(), sf.Gamma(2, 0.5), COUNTS, stats.poisson, GAMMA.pdf, (0, 20)),
    (sf.Poisson(), None, COUNTS, stats.poisson, lambda t: t**-0.5, (0, 20)),
    (sf.Exponential(), sf.Gamma(2, 0.5), X, lambda t: stats.expon(scale=1 / t), GAMMA.pdf, (0, 9)),
    (sf.Gamma(2.5), sf.InverseGamma(3, 2), X, lambda t: stats.gamma(2.5, scale=t), IG.pdf, (0, 30)),
    (
        sf.Rayleigh(),
        {"scale^2": sf.InverseGamma(3, 2)},
        X,
        lambda t: stats.rayleigh(scale=t),
        of_square(IG),
        (0, 30),
    ),
    (
        sf.Maxwell(),
        {"scale^2": sf.InverseGamma(3, 2)},
        X,
        lambda t: stats.maxwell(scale=t),
        of_square(IG),
        (0, 30),
    ),
    (sf.Maxwell(), None, X, lambda t: stats.maxwell(scale=t), lambda t: 1 / t, (0, 30)),
    (
        sf.Uniform(0),
        sf.Pareto(4, 2),
        X,
        lambda t: stats.uniform(0, t),
        stats.pareto(4, scale=2).pdf,
        (3, 500),
    ),
]


def density(dist, x):
    return (dist.pmf if hasattr(dist.dist, "pmf") else dist.pdf)(x)


@pytest.mark.parametrize(
    ("model", "prior", "x", "at", "weigh", "ends"), PAIRS, ids=lambda v: getattr(v, "name", "")
)
def test_one_parameter_pairs_agree_with_integration(model, prior, x, at, weigh, ends):
    def integral(f, low=ends[0], high=ends[1]):
        def terms(t):
            return f(t) * weigh(t) * density(at(t[..., None]), x).prod(axis=-1)

        return integrate.tanhsinh(terms, low, high, rtol=1e-12, minlevel=7).integral

    post, (name,) = sf.posterior(model, x, prior), model.blanks
    evidence = integral(lambda t: 1)
    mean = integral(lambda t: t) / evidence
    assert post.route == "conjugate"
    assert post.log_evidence == pytest.approx(math.log(evidence), abs=1e-8)
    assert post.mean[name] == pytest.approx(mean, 1e-8)
    assert post.sd[name] ** 2 == pytest.approx(integral(lambda t: (t - mean) ** 2) / evidence, 1e-7)
    assert integral(lambda t: 1, *post.interval(0.9)[name]) / evidence == pytest.approx(0.9, 1e-8)
    for new in x[1], max(x):
        expected = integral(lambda t, new=new: density(at(t), new)) / evidence
        assert post.predictive.pdf(new) == pytest.approx(expected, 1e-8)
        expected = integral(lambda t, new=new: at(t).cdf(new)) / evidence
        assert post.predictive.cdf(new) == pytest.approx(expected, 1e-8)
    # A prior that was stated for the square peaks in those terms.
    squared = isinstance(prior, dict) and name not in prior
    t = post.mode[name] * np.array([0.9999, 1, 1.0001])
    assert (weigh(t) / t**squared * density(at(t[:, None]), x).prod(axis=1)).argmax() == 1
    assert sf.fit(model, x, prior=post.prior).params[name] == pytest.approx(post.mode[name])
    draws = [drawn.params[name] for drawn in post.sample(1000, 0)]
    assert stats.kstest(draws, post.marginal(name).cdf).pvalue > 1e-3


def test_a_normals_mean_and_variance_agree_with_a_grid():
    mean, log_var = np.meshgrid(np.linspace(-30, 30, 1201), np.linspace(-4, 8, 241))
    var = np.exp(log_var)
    prior = IG.pdf(var) * stats.norm(1, (var / 2) ** 0.5).pdf(mean)
    assert_allclose(
        sf.NormalInverseGamma(1, 2, 3, 2).logpdf(mean[80], var[80])[500:700],
        np.log(prior[80, 500:700]),
    )
    joint = (
        prior * var * 0.05**2 * stats.norm(mean[..., None], var[..., None] ** 0.5).pdf(X).prod(-1)
    )
    shares, post = (
        joint / joint.sum(),
        sf.posterior(sf.Normal(), X, sf.NormalInverseGamma(1, 2, 3, 2)),
    )
    assert post.log_evidence == pytest.approx(np.log(joint.sum()), abs=1e-8)
    for name, grid in ("mean", mean), ("sd", var**0.5):
        assert post.mean[name] == pytest.approx((shares * grid).sum(), 1e-8)
        assert post.sd[name] ** 2 == pytest.approx(
            (shares * (grid - post.mean[name]) ** 2).sum(), 1e-7
        )
    assert post.predictive.pdf(2) == pytest.approx(
        (shares * stats.norm(mean, var**0.5).pdf(2)).sum()
    )
    assert post.mode["sd"] ** 2 == pytest.approx(var.flat[(joint / var).argmax()], 0.03)


def test_the_default_prior_gives_students_interval_in_any_units():
    expected = stats.t(4, np.mean(X), stats.sem(X)).interval(0.95)
    for factor, offset in (1, 0), (1e-9, 0), (1e3, 1e9):
        found = sf.posterior(sf.Normal(), np.multiply(X, factor) + offset).interval()["mean"]
        assert_allclose((np.array(found) - offset) / factor, expected, 1e-8)


def normal_logs(x, means, covs):
    z = x[None] - means[:, None]
    squares = np.einsum("mni,mij,mnj->m", z, np.linalg.inv(covs), z)
    return -(squares + len(x) * np.linalg.slogdet(2 * np.pi * covs)[1]) / 2


@pytest.mark.parametrize("case", ["mean", "cov", "both", "diag", "spherical"])
def test_multivariate_normals_agree_with_simulation(case, rng):
    size, scale, x = (
        200_000,
        np.array([[9.0, 3], [3, 12]]),
        np.array([[0.5, 1], [-1, 0.3], [1.5, 2]]),
    )
    covs = stats.invwishart(12, scale).rvs(size, rng)
    model, prior = sf.MultivariateNormal(), sf.NormalInverseWishart([0, 0], 2, 12, scale)
    if case in ("diag", "spherical"):
        model, prior = sf.MultivariateNormal(structure=case), sf.NormalInverseGamma(0, 2, 6, 5)
        covs = np.eye(2) * stats.invgamma(6, scale=5).rvs((size, 1 + (case == "diag"), 1), rng)
    elif case == "mean":
        model, prior = (
            sf.MultivariateNormal(cov=scale / 9),
            sf.MultivariateNormal([0, 0], scale / 18),
        )
        covs[:] = scale / 9
    means = (np.linalg.cholesky(covs / 2) @ rng.normal(size=(size, 2, 1)))[..., 0]
    if case == "cov":
        model, prior, means = sf.MultivariateNormal([0, 0]), sf.InverseWishart(12, scale), 0 * means
        assert prior.logpdf(covs[0]) == pytest.approx(stats.invwishart(12, scale).logpdf(covs[0]))
    logs, post = normal_logs(x, means, covs), sf.posterior(model, x, prior)
    shares = np.exp(logs - logsumexp(logs))
    assert post.route == "conjugate"
    assert post.log_evidence == pytest.approx(logsumexp(logs) - math.log(size), abs=0.015)
    new = shares @ np.exp(normal_logs(np.array([[1.0, 0]]), means, covs))
    assert post.predictive.pdf([1.0, 0]) == pytest.approx(new, 0.015)
    drawn = post.sample(1500, 1)
    for name in model.blanks:
        values = {"mean": means, "cov": covs}[name]
        mean = np.tensordot(shares, values, 1)
        assert_allclose(post.mean[name], mean, 0, 0.01)
        assert_allclose(post.sd[name] ** 2, np.tensordot(shares, (values - mean) ** 2, 1), 0.04)
        low, high = post.interval(0.8)[name]
        inside = np.tensordot(shares, (values >= low) & (values <= high), 1)
        assert_allclose(inside[low < high], 0.8, 0, 0.015)
        assert_allclose(np.mean([m.params[name] for m in drawn], axis=0), mean, 0, 0.05)


def test_dirichlet_pairs_agree_with_simulation(rng):
    prior, probs = sf.Dirichlet([2, 1, 3]), rng.dirichlet([2, 1, 3], (2, 400_000))
    rows = np.array([[2, 0, 1], [1, 1, 3]])
    cases = [
        (
            sf.Categorical(symbols="abc"),
            list("acca"),
            probs[0][:, [0, 2, 2, 0]].prod(1),
            "b",
            probs[0][:, 1],
        ),
        (
            sf.Multinomial(),
            rows,
            stats.multinomial.pmf(rows[0], 3, probs[0])
            * stats.multinomial.pmf(rows[1], 5, probs[0]),
            [0, 2, 2],
            stats.multinomial.pmf([0, 2, 2], 4, probs[0]),
        ),
    ]
    for model, x, likelihood, new, chance in cases:
        post, shares = sf.posterior(model, x, prior), likelihood / likelihood.sum()
        assert post.log_evidence == pytest.approx(np.log(likelihood.mean()), abs=0.01)
        assert_allclose(post.mean["probs"], shares @ probs[0], 0.01)
        assert_allclose(post.sd["probs"] ** 2, shares @ (probs[0] - shares @ probs[0]) ** 2, 0.02)
        assert post.predictive.pdf(new) == pytest.approx(shares @ chance, 0.01)
        assert post.marginal("probs", 1).cdf(0.1) == pytest.approx(
            shares @ (probs[0][:, 1] < 0.1), 0.01
        )


def test_a_chains_rows_are_dirichlet_and_keep_their_zeros():
    model = sf.MarkovChain(symbols="abc", topology="left-to-right")
    post = sf.posterior(
        model, sf.Sequences(["aabbbc", "abcc"]), {"transitions": sf.Dirichlet([2, 1, 1])}
    )
    assert_allclose(post.mean["transitions"], [[0.5, 0.5, 0], [0, 0.5, 0.5], [0, 0, 1]])
    first = integrate.quad(lambda p: stats.beta(2, 1).pdf(p) * p * (1 - p) ** 2, 0, 1)[0]
    second = integrate.quad(lambda p: p**2 * (1 - p) ** 2, 0, 1)[0]
    assert post.log_evidence == pytest.approx(math.log(first * second))
    assert post.predictive.pdf("ab") == pytest.approx(0.5)
    assert post.sample(1, 0)[0].transitions[0, 2] == 0


RECURSIVE = [
    *[(model, prior, x) for model, prior, x, *_ in PAIRS if prior not in (None, "flat")],
    (sf.Normal(), sf.NormalInverseGamma(1, 2, 3, 2), X),
    (sf.Categorical(), None, list("abacb")),
    (sf.Multinomial(), None, np.array([[1, 2], [3, 0], [1, 1]])),
    (sf.MultivariateNormal(), sf.NormalInverseWishart([0, 0, 0], 1, 8, COV), np.eye(3)),
    (
        sf.Independent({"n": sf.Poisson(), "c": sf.Categorical()}),
        None,
        np.array([[1, "x"], [4, "y"], [None, "x"]], object),
    ),
    (sf.Gamma(), {"shape": sf.Gamma(2, 1), "scale": sf.LogNormal(0, 1)}, X[:3]),
    (sf.Weibull(2), sf.LogNormal(0, 1), X[:3]),
    (sf.Exponential(), sf.Gamma(2, 1), ["2", ">3", "1", "<1"]),
]


@pytest.mark.parametrize(("model", "prior", "x"), RECURSIVE, ids=lambda v: getattr(v, "name", ""))
def test_row_by_row_through_saved_files_equals_all_at_once(model, prior, x, tmp_path):
    whole, post = sf.posterior(model, x, prior), sf.posterior(model, x[:1], prior)
    for at in range(1, len(x)):
        sf.save(post, tmp_path / "post.json")
        post = sf.load(tmp_path / "post.json").update(x[at : at + 1])
    assert post.log_evidence == pytest.approx(whole.log_evidence, 1e-7)
    for name in model.blanks:
        assert_allclose(post.mean[name], whole.mean[name], 1e-7, 1e-12)
        assert_allclose(post.sd[name], whole.sd[name], 1e-7)
    assert repr(pickle.loads(pickle.dumps(post))) == repr(post)
    sf.save(post.predictive, tmp_path / "new.json")
    assert sf.load(tmp_path / "new.json") == post.predictive


@pytest.mark.parametrize("truth", [sf.Normal(0, 1), sf.Gamma(2, 1), sf.Uniform(0, 1)], ids=repr)
def test_a_sufficient_statistic_keeps_memory_constant(truth):
    few = sf.posterior(truth._blanked(), truth.sample(20, 0))
    assert len(pickle.dumps(few.update(truth.sample(50_000, 1)))) < len(pickle.dumps(few)) + 20


def test_weights_summaries_and_no_data():
    expected = sf.posterior(sf.Poisson(), [1, 1, 1, 4], sf.Gamma(2, 1))
    empty = sf.posterior(sf.Poisson(), prior=sf.Gamma(2, 1))
    assert (empty.marginal("rate"), empty.log_evidence) == (sf.Gamma(2, 1), 0)
    for post in (
        empty.update([1, 4, None], [3, 1, 1]),
        empty.update(sf.Poisson().summarize([1, 1, 1, 4])),
    ):
        assert post.marginal("rate") == expected.marginal("rate")
        assert post.log_evidence == pytest.approx(expected.log_evidence)


@pytest.mark.parametrize(
    ("model", "x", "prior"),
    [
        (sf.Normal(), [3.0], None),
        (sf.Normal(), [3.0, 3.0, 3.0], None),
        (sf.Normal(), [1.0, 2.0], "flat"),
        (sf.Uniform(0), [4.0], "flat"),
        (sf.MultivariateNormal(), np.eye(3), None),
        (sf.Poisson(), [], None),
        (sf.Logistic(), [1.0, 2.0], "flat"),
        (sf.StudentT(loc=0, scale=1), X, "flat"),
        (sf.Exponential(), sf.Censored.right([1, 2], [0, 0]), None),
        (sf.Mixture(sf.Normal(sd=1), 2), X, "flat"),
    ],
    ids=range(10),
)
def test_an_improper_posterior_is_an_error(model, x, prior):
    with pytest.raises(sf.FitError, match="improper"):
        sf.posterior(model, x, prior)


@pytest.mark.parametrize(
    ("model", "prior", "message"),
    [
        (sf.Normal(), {"mu": sf.Normal(0, 1)}, "'mu', which is not a blank"),
        (sf.Normal(sd=1), {"sd": sf.Gamma(1, 1)}, "not a blank"),
        (sf.Normal(), sf.Normal(0, 1), "dict by parameter name"),
        (sf.Normal(), {"mean": sf.Normal()}, "has blanks"),
        (sf.Normal(), {"mean": 3}, "filled model"),
        (sf.Normal(), {"sd": sf.Gamma(1, 1), "var": sf.Gamma(1, 1)}, "twice"),
        (sf.Gamma(), sf.NormalInverseGamma(0, 1, 1, 1), "does not suit"),
        (sf.Categorical(), sf.Dirichlet([1, 1]), "5 entries"),
        (sf.Uniform(0), sf.Uniform(0, 2), "impossible under the prior"),
        (sf.Normal(0, 1), None, "no blanks"),
    ],
    ids=range(10),
)
def test_a_wrong_prior_is_explained(model, prior, message):
    with pytest.raises(sf.SufficeError, match=message):
        sf.posterior(model, X, prior)
