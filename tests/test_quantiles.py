"""Quantiles with no formula, and the calls that are shared among threads."""

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import suffice as sf
from examples import COMPOSED, SCALAR, VECTOR
from suffice.core.search import locate
from suffice.families.quantiles import by_bisection

EXTREME = [1e-200, 1e-30, 1e-9, 0.5, 1 - 1e-9, 1 - 2.0**-53]


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("scale", [0.0, 1e-310, 1e-9, 1.0, 1e150, 1e307])
def test_locate_is_searchsorted(side, scale, rng):
    for count in 1, 2, 30:
        edges = np.sort(np.round(rng.normal(size=count) ** 3, 1).clip(-9, 9)) * scale
        odd = [np.nan, np.inf, -np.inf, *edges, *np.nextafter(edges, 9), *np.nextafter(edges, -9)]
        x = np.append(rng.normal(size=5000) * (scale or 1), odd)
        assert_array_equal(locate(edges, x, side), edges.searchsorted(x, side))


@pytest.mark.parametrize("count", [3, 3000])
@pytest.mark.parametrize(
    "model",
    [
        sf.InverseGaussian(2, 5),
        sf.InverseGaussian(1e-6, 1e-9),
        sf.InverseGaussian(3, 1e9),
        sf.Mixture([sf.Normal(0, 1), sf.Normal(90, 0.01)], [0.3, 0.7]),
        sf.Mixture([sf.Normal(0, 1), sf.Normal(0.3, 1e-9)], [0.99, 0.01]),
        sf.Mixture([sf.Normal(1e9, 1), sf.Normal(1e9 + 3, 1)], [0.3, 0.7]),
        sf.Mixture([sf.Cauchy(0, 1), sf.Gamma(0.2, 5), sf.Pareto(1, 3)], [0.3, 0.3, 0.4]),
        sf.Mixture([sf.Beta(0.1, 3), sf.Beta(3, 0.1)], [0.4, 0.6]),
    ],
    ids=repr,
)
def test_newtons_quantiles_are_those_of_bisection(model, count, rng):
    for p in rng.random(count), np.append(rng.random(count), EXTREME):
        with np.errstate(all="ignore"):
            expected = by_bisection(model, p, *model._bounds)
        assert_allclose(model.quantile(p), expected, 1e-10, 1e-14 * np.median(abs(expected)))


@pytest.mark.parametrize(
    "parts",
    [
        [sf.Uniform(0, 1), sf.Uniform(1.000001, 2)],
        [sf.Histogram([0, 1, 2, 3], [0.5, 0, 0.5])] * 2,
        [sf.Normal(0, 1), sf.Normal(1e6, 1)],
    ],
)
def test_a_quantile_at_a_gap_is_its_lower_end_in_any_company(parts):
    model = sf.Mixture(parts, [0.5, 0.5])
    alone = model.quantile(0.5)
    assert model.cdf(alone) >= 0.5 > model.cdf(np.nextafter(alone, 0))
    for others in [0.125, 0.875], [0.01, 0.99], np.linspace(0, 1, 999):
        assert model.quantile([0.5, *others])[0] == alone


def test_quantiles_at_extreme_parameters():
    p = np.array([0.1, 0.5, 0.9])
    assert_allclose(sf.Geometric(1e-20).quantile(p), -np.log1p(-p) * 1e20, 1e-12)
    levy = stats.levy.ppf(p) * 1e-100
    assert_allclose(sf.InverseGaussian(1e100, 1e-100).quantile(p), levy, 1e-12)


@pytest.mark.parametrize("count", [5, 4000])
@pytest.mark.parametrize(
    "model",
    [sf.Poisson(0.01), sf.Poisson(3e4), sf.Geometric(1e-3), sf.Binomial(40, 0.999)],
    ids=repr,
)
def test_quantiles_of_counts_are_scipys_and_own_their_steps(model, count, rng):
    p = rng.random(count)
    assert_array_equal(counts := model.quantile(p), model.to_scipy().ppf(p))
    assert_array_equal(model.quantile(model.cdf(counts)), counts)


@pytest.mark.parametrize("concentration", [0, 1e-9, 0.7, 30, 5000, 1e12])
@mpmath.workdps(30)
def test_von_mises_tails_keep_their_digits(concentration):
    model = sf.VonMises(0, concentration)
    total = 2 * mpmath.pi * mpmath.besseli(0, concentration) * mpmath.exp(-concentration)
    for p in 0.4, 0.01, 1e-4 if concentration < 100 else 1e-60:
        x = model.quantile(p)
        cuts = [min(-x * (1 + 1e-3 * (2**k - 1)), mpmath.pi) for k in range(14)] + [mpmath.pi]
        with_height = lambda t: mpmath.exp(concentration * (mpmath.cos(t) - 1)) / p  # noqa: B023, E731
        tail = float(mpmath.quad(with_height, cuts) / total * p)
        assert_allclose([p, model.cdf(x), model.sf(-x)], tail, 1e-10)


@pytest.mark.parametrize("model", [*SCALAR, *VECTOR, *COMPOSED], ids=lambda model: model.name)
def test_large_draws_are_independent_and_the_same_on_any_number_of_threads(model):
    with sf.threads(1):
        alone = model.sample(66_001, 5)
    with sf.threads(3):
        assert_array_equal(model.sample(66_001, 5), alone)
    few = model.sample(500, 6)
    assert (alone.dtype, alone.shape) == (few.dtype, (66_001, *few.shape[1:]))
    assert (alone[:50] != alone[33_000:33_050]).any()
    first = [own.reshape(len(own), -1)[:, 0].astype(float) for own in (alone[::22], few)]
    assert stats.mannwhitneyu(*first).pvalue > 1e-4


def test_functions_of_many_values_are_those_of_their_parts(rng):
    model, x = sf.Gamma(2, 3), rng.random((450, 600)) * 2 - 0.5
    x[::7, 3] = np.nan
    for function, own in (model.logpdf, x), (model.sf, x), (sf.Poisson(9).quantile, x.clip(0, 1)):
        assert_array_equal(function(own), [function(line) for line in own])
