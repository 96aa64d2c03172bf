"""Each family's functions against SciPy, mpmath and quadrature."""

import math

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, stats

import suffice as sf
from examples import CATEGORICAL, CONTINUOUS, DISCRETE, SCALAR
from suffice.core.differences import numerical_score

LEVELS = np.array([1e-9, 1e-4, 0.01, 0.2, 0.5, 0.77, 0.99, 1 - 1e-6])


@pytest.mark.parametrize("model", CONTINUOUS, ids=repr)
def test_densities_agree_with_scipy(model):
    peer, x = model.to_scipy(), model.quantile(LEVELS)
    assert_allclose(model.logpdf(x), peer.logpdf(x), 1e-9, 1e-12)
    assert_allclose(model.cdf(x), peer.cdf(x), 1e-6, 1e-13)
    assert_allclose(model.sf(x), peer.sf(x), 1e-6, 1e-13)
    assert_allclose(x[1:], peer.ppf(LEVELS[1:]), 1e-7, 1e-12)
    if not isinstance(model, sf.VonMises):
        assert_allclose([model.mean, model.var, model.skewness], peer.stats("mvs"), 1e-8, 1e-12)
        outside = [-np.inf, -1e3, -1.0, 0.0, 1.0, 1e3, np.inf]
        with np.errstate(all="ignore"):
            assert_allclose(model.pdf(outside[1:-1]), peer.pdf(outside[1:-1]), 1e-9, 1e-300)
            assert_allclose(model.cdf(outside), peer.cdf(outside), 1e-9, 1e-300)
        assert_allclose(model.quantile([0, 1]), peer.support())


@pytest.mark.parametrize("model", [*DISCRETE, CATEGORICAL[0]], ids=repr)
def test_masses_agree_with_scipy(model):
    peer, x = model.to_scipy(), np.arange(-2, 40, 0.5)
    assert_allclose(model.pdf(x), peer.pmf(x), 1e-11)
    assert_allclose(model.cdf(x), peer.cdf(x), 1e-11)
    assert_allclose(model.sf(x), peer.sf(x), 1e-9, 1e-15)
    assert_array_equal(model.quantile(LEVELS), peer.ppf(LEVELS))
    assert_allclose([model.mean, model.var, model.skewness], peer.stats("mvs"), 1e-10)
    steps = np.unique(model.quantile(LEVELS[:-1]))
    assert_array_equal(model.quantile(model.cdf(steps)), steps)


def test_parameters_mean_what_the_docs_say():
    for model, peer in [
        (sf.GEV(1, 2, 0.2), stats.genextreme(-0.2, 1, 2)),
        (sf.InverseGaussian(2, 5), stats.invgauss(0.4, scale=5)),
        (sf.NegativeBinomial(6, 2), stats.nbinom(2, 0.25)),
        (sf.Exponential(4), stats.expon(scale=0.25)),
        (sf.Geometric(0.2), stats.geom(0.2)),
    ]:
        assert model.cdf(3) == pytest.approx(peer.cdf(3))
    assert sf.InverseGaussian(2, 5).var == pytest.approx(2**3 / 5)


@pytest.mark.parametrize("concentration", [0, 0.3, 5, 80, 1e6])
def test_von_mises_agrees_with_quadrature(concentration):
    model = sf.VonMises(1, concentration)
    reach = min(math.pi, 12 / math.sqrt(concentration or 1e-9))
    var = integrate.quad(lambda t: t * t * model.pdf(1 + t), -reach, reach, epsabs=0)[0]
    assert model.var == pytest.approx(var, rel=1e-8)
    mass = integrate.quad(model.pdf, 1 - reach, 1 - reach / 5, epsabs=0)[0]
    assert model.cdf(1 - reach / 5) == pytest.approx(mass, rel=1e-7)


def test_densities_keep_their_digits_at_huge_parameters():
    mp = mpmath.mp.clone()
    mp.dps = 60
    a, x = mp.mpf(1e14), mp.mpf(1e14 + 2e7)
    lg, log = mp.loggamma, mp.log
    share = mp.mpf(0.5 + 2.0**-24)
    for model, at, exact in [
        (sf.Gamma(1e14, 1), x, (a - 1) * log(x) - x - lg(a)),
        (sf.Poisson(1e14), x, x * log(a) - a - lg(x + 1)),
        (sf.Beta(1e14, 1e14), share, (a - 1) * log(share * (1 - share)) + lg(2 * a) - 2 * lg(a)),
        (
            sf.StudentT(1e14, 0, 1),
            2,
            lg(a / 2 + 0.5) - lg(a / 2) - log(a * mp.pi) / 2 - (a + 1) / 2 * log(1 + 4 / a),
        ),
        (
            sf.NegativeBinomial(3, 1e14),
            5,
            lg(a + 5) - lg(a) - lg(6) + a * log(a / (a + 3)) + 5 * log(3 / (a + 3)),
        ),
    ]:
        assert model.logpdf(float(at)) == pytest.approx(float(exact), abs=1e-7)


@pytest.mark.parametrize("shape", [1e-9, -1e-6, 1e-3, -0.049, 0.051])
def test_gev_moments_keep_their_digits_near_a_shape_of_zero(shape):
    mp = mpmath.mp.clone()
    mp.dps = 80
    g1, g2, g3 = (mp.gamma(1 - k * mp.mpf(shape)) for k in (1, 2, 3))
    var = (g2 - g1**2) / mp.mpf(shape) ** 2
    skewness = (g3 - 3 * g1 * g2 + 2 * g1**3) / mp.mpf(shape) ** 3 / var**1.5
    model = sf.GEV(0, 1, shape)
    expected = [float(value) for value in ((g1 - 1) / shape, var, skewness)]
    assert_allclose([model.mean, model.var, model.skewness], expected, 1e-9)


def test_limits_equal_the_families_that_they_become():
    x = np.arange(12.0)
    for limit, family in [
        (sf.StudentT(math.inf, 3, 2), sf.Normal(3, 2)),
        (sf.NegativeBinomial(3, math.inf), sf.Poisson(3)),
        (sf.GEV(3, 2, 0), sf.Gumbel(3, 2)),
        (sf.GeneralizedPareto(0, 2), sf.Exponential(0.5)),
    ]:
        assert_allclose(limit.logpdf(x), family.logpdf(x))
        assert_allclose(limit.cdf(x), family.cdf(x))
        assert_allclose(limit.quantile(LEVELS), family.quantile(LEVELS), atol=1e-12)
        assert limit.var == pytest.approx(family.var)


SMOOTH = [m for m in SCALAR if not isinstance(m, sf.Laplace | sf.Uniform | sf.Pareto | sf.Shifted)]
SMOOTH += [sf.GEV(0, 1, 1e-5), sf.GeneralizedPareto(-1e-5, 1), sf.VonMises(0, 2e4)]


@pytest.mark.parametrize("model", SMOOTH, ids=repr)
def test_analytic_derivatives_agree_with_differences(model, rng):
    x, weights = model.quantile(rng.uniform(0.05, 0.9, 30)), rng.uniform(0.5, 2, 30)
    names = model._blanked().blanks
    with np.errstate(all="ignore"):
        score = model._score(model._summarize(x, weights))
    identity = np.eye(len(model.params))
    expected = numerical_score(lambda m: m.logpdf(x).dot(weights), model, names, 1.0, identity)
    assert score.value == pytest.approx(expected.value)
    assert_allclose(score.gradient, expected.gradient, 1e-5, 1e-5)
    assert_allclose(score.hessian, expected.hessian, 1e-4, 1e-4)


@pytest.mark.parametrize("model", SCALAR, ids=repr)
def test_functions_keep_the_shape_of_their_input_and_pass_nan_through(model):
    for function in model.logpdf, model.pdf, model.cdf, model.sf, model.quantile:
        assert isinstance(function(0.5), float)
        assert function([]).shape == (0,)
        assert np.isnan(function([[0.5, np.nan], [None, 0.25]])).tolist() == [[0, 1], [1, 0]]


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: sf.Normal(0, -1), "sd must be a finite number above 0, not -1"),
        (lambda: sf.Normal("0", 1), "mean must be a finite number"),
        (lambda: sf.Binomial(2.5, 0.5), "trials must be a whole number"),
        (lambda: sf.Uniform(2, 1), "must be below high"),
        (lambda: sf.Categorical([0.5, 0.6]), "sum to 1"),
        (lambda: sf.Categorical([0.5, 0.5], ["a", "a"]), "must all differ"),
        (lambda: sf.Shifted(sf.Normal()), "positive family"),
        (lambda: sf.Shifted(sf.Poisson()), "whole number"),
        (lambda: sf.Gamma(shape=2).sample(3), r"blanks \(scale\)"),
        (lambda: sf.Gamma().var, "blanks"),
        (lambda: sf.Normal(0, 1).quantile(95), "from 0 to 1, but 95"),
    ],
)
def test_mistakes_are_named(build, message):
    with pytest.raises(sf.SufficeError, match=message):
        build()
