"""Entropy and divergences, against SciPy, formulas and enumeration."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats

import suffice as sf
from examples import COV, SCALAR


@pytest.mark.parametrize("model", SCALAR, ids=repr)
def test_entropy_agrees_with_scipy(model):
    assert_allclose(sf.entropy(model), model.to_scipy().entropy(), 1e-7)
    assert sf.kl_divergence(model, model) == 0


@pytest.mark.parametrize(
    ("p", "q"),
    [
        (sf.Normal(0, 1), sf.Laplace(0.7, 2)),
        (sf.StudentT(5, 0, 1), sf.Normal(1, 2)),
        (sf.Gamma(2, 1), sf.KernelDensity(0.5, points=[1.0, 4.0])),
        (sf.Mixture([sf.Normal(0, 1), sf.Normal(5, 0.5)], [0.5, 0.5]), sf.Cauchy(0, 1)),
    ],
)
def test_divergence_agrees_with_quadrature(p, q):
    def term(x):
        return p.pdf(x) * (p.logpdf(x) - q.logpdf(x))

    pieces = (p.quantile(0), 0.7), (0.7, np.inf)
    expected = sum(integrate.quad(term, *ends)[0] for ends in pieces)
    assert_allclose(sf.kl_divergence(p, q), expected, 1e-7)
    assert_allclose(sf.cross_entropy(p, q), expected + sf.entropy(p), 1e-7)


def test_far_and_narrow_components_are_found():
    parts = [sf.Normal(0, 1e-6), sf.Normal(1e6, 1)]
    expected = np.log(2) + stats.norm(0, 1e-3).entropy()
    assert_allclose(sf.entropy(sf.Mixture(parts, [0.5, 0.5])), expected)


def test_masses():
    counts = np.arange(10)
    expected = stats.binom.pmf(counts, 9, 0.2) @ stats.poisson.logpmf(counts, 2)
    assert_allclose(sf.cross_entropy(sf.Binomial(9, 0.2), sf.Poisson(2)), -expected)
    p, q = sf.Categorical([0.4, 0.6], "ab"), sf.Categorical([0.1, 0.2, 0.7], "cba")
    assert_allclose(sf.kl_divergence(p, q), stats.entropy([0.4, 0.6, 0], [0.7, 0.2, 0.1]))


@pytest.mark.parametrize(
    ("p", "q"),
    [
        (sf.Normal(50, 1), sf.Gamma(2, 20)),
        (sf.Cauchy(0, 1), sf.Normal(0, 1)),
        (sf.StudentT(2, 0, 1), sf.Normal(0, 1)),
        (sf.Exponential(1), sf.InverseGamma(2, 2)),
        (sf.Poisson(2), sf.Binomial(500, 0.01)),
        (sf.Uniform(0, 3), sf.Histogram([0, 1, 2, 3], [0.5, 0, 0.5])),
        (sf.Categorical([0.5, 0.5], "ab"), sf.Categorical([0.5, 0.5], "ac")),
        (sf.MultivariateT(2, [0, 0], [1, 1]), sf.MultivariateNormal([0, 0], [1, 1])),
    ],
)
def test_supports_and_tails_that_make_it_infinite(p, q):
    assert sf.kl_divergence(p, q) == sf.cross_entropy(p, q) == np.inf


def test_several_variables():
    p = sf.MultivariateNormal([1, 2, 3], COV, columns=["a", "b", "c"])
    q = sf.MultivariateNormal([0, 1, 2], [1, 2, 3], columns=["c", "a", "b"])
    assert_allclose(sf.entropy(p), p.to_scipy().entropy())
    alone = [sf.Normal(mean, var**0.5) for mean, var in zip(p.mean, np.diag(COV), strict=True)]
    parts = sf.Independent(
        {"c": sf.Normal(0, 1), "a": sf.Normal(1, 2**0.5), "b": sf.Normal(2, 3**0.5)}
    )
    expected = sf.cross_entropy(sf.Independent(alone, p.columns), parts)
    assert_allclose(sf.kl_divergence(p, q) + sf.entropy(p), expected)
    assert_allclose(sf.cross_entropy(p, parts), expected, 0.005)
    assert_allclose(sf.entropy(sf.Dirichlet([2, 3, 4])), stats.dirichlet([2, 3, 4]).entropy(), 0.01)


def test_columns_of_mixed_kinds_are_matched_by_name():
    p = sf.Independent({"a": sf.Normal(0, 1), "b": sf.Poisson(2)})
    q = sf.Independent({"b": sf.Poisson(2), "a": sf.Normal(1, 1)})
    assert sf.kl_divergence(p, q) == pytest.approx(0.5)
    with pytest.raises(sf.ModelError, match="not a mass"):
        sf.kl_divergence(p, sf.Independent({"b": sf.Normal(0, 1), "a": sf.Poisson(2)}))


def test_a_density_is_not_compared_with_a_mass():
    with pytest.raises(sf.ModelError, match="not a mass"):
        sf.kl_divergence(sf.Poisson(2), sf.Normal(2, 1))


def test_a_predictive_and_a_model_of_sequences_can_be_compared_with_a_family():
    x, truth = np.array([0.5, 1.0, 2.0, 4.0, 6.0]), sf.LogNormal(1, 1)
    found = sf.kl_divergence(truth, sf.posterior(sf.LogNormal(sigma=1), x).predictive)
    exact = sf.LogNormal(np.log(x).mean(), 1.2**0.5)
    assert_allclose(found, sf.kl_divergence(truth, exact), 1e-5)
    chain = sf.HMM([truth, truth], 2, [0.5, 0.5], [[0.9, 0.1], [0.2, 0.8]])
    assert sf.kl_divergence(truth, chain, draws=100) < 1e-12


def test_heavy_tails_are_infinitely_far_from_independent_normals():
    normals = sf.Independent([sf.Normal(0, 1)] * 2)
    assert sf.kl_divergence(sf.MultivariateT(1, [0, 0], np.eye(2)), normals) == np.inf
