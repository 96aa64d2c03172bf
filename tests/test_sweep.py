"""No fit may end below the true parameters' likelihood without saying so."""

import itertools
import warnings

import numpy as np
import pytest

import suffice as sf
from examples import SCALAR

SCALES = 1e-9, 1.0, 1e9
OFFSETS = 0.0, 1e3, -1e8
POWERS = 0.05, 0.5, 1.0, 3.0, 100.0, 1e6


def extreme_models():
    for scale, offset in itertools.product(SCALES, OFFSETS):
        loc = offset * scale
        yield from (
            f(loc, scale) for f in (sf.Normal, sf.Logistic, sf.Laplace, sf.Cauchy, sf.Gumbel)
        )
        yield sf.Uniform(loc, loc + scale)
        yield from (sf.StudentT(df, loc, scale) for df in (0.3, 1, 4, 50, 1e4))
        yield from (sf.GEV(loc, scale, shape) for shape in (-0.8, -0.3, 0, 0.3, 1, 2))
    for scale in SCALES:
        yield from (f(scale) for f in (sf.Exponential, sf.Rayleigh, sf.Maxwell))
        yield from (sf.GeneralizedPareto(shape, scale) for shape in (-0.8, -0.3, 0, 0.5, 3))
        for power in POWERS:
            families = sf.Gamma, sf.InverseGamma, sf.Weibull, sf.LogLogistic, sf.Pareto
            yield from (family(max(power, 0.1), scale) for family in families)
            yield sf.LogNormal(np.log(scale), 1 / power)
            yield sf.InverseGaussian(scale, scale * power)
        for inner in sf.LogNormal(np.log(scale), 1.5), sf.Weibull(2, scale), sf.Gamma(3, scale):
            yield sf.Shifted(inner, 1e3 * scale)
    for a, b in itertools.product((0.3, 1, 50, 1e9), repeat=2):
        yield sf.Beta(a, b)
    yield from (sf.VonMises(3, concentration) for concentration in (0.01, 1, 700, 1e12))
    for mean in 0.05, 3, 1e9:
        yield sf.Poisson(mean)
        yield sf.Geometric(1 / (1 + mean))
        yield from (sf.NegativeBinomial(mean, size) for size in (0.05, 2, 1e3))
    yield from (sf.Binomial(trials, p) for trials in (1, 9, 10**9) for p in (0.02, 0.5, 0.99))


EXTREME = list(extreme_models())


def shortfall(template, truth, data):
    """How far the fit ends below the truth; None if it says that it has no sound answer."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", sf.FitWarning)
            fit = sf.fit(template, data)
    except sf.FitError:
        return None
    assert fit.loglik == pytest.approx(fit.model.loglik(data), rel=1e-9, abs=1e-5), fit.model
    return truth.loglik(data) - fit.loglik if fit.converged else None


@pytest.mark.parametrize("n", [12, 200, 6000])
@pytest.mark.parametrize("family", sorted({model.name for model in EXTREME}))
def test_extreme_scales_offsets_and_shapes(family, n):
    for seed, truth in enumerate(model for model in EXTREME if model.name == family):
        gap = shortfall(truth._blanked(), truth, truth.sample(n, seed))
        # A dozen values often have no maximum, and nor does a sharply bounded tail.
        assert gap is not None or n < 50 or truth.params.get("shape") == -0.8, truth
        assert gap is None or gap < 1e-5, truth


def subsets(truth):
    blanks = truth._blanked().blanks
    for count in range(1, len(blanks) + 1):
        for names in itertools.combinations(blanks, count):
            yield truth._with(**dict.fromkeys(names))


@pytest.mark.parametrize("truth", SCALAR, ids=repr)
def test_any_subset_of_parameters_can_be_held(truth):
    data = truth.sample(500, 1)
    for template in subsets(truth):
        assert shortfall(template, truth, data) < 1e-7, template
        fitted = sf.fit(template, data).params
        assert all(fitted[k] == v for k, v in template.params.items() if v is not None)


def censor(truth, x, how):
    low, high = truth.quantile([0.2, 0.7])
    if how == "right":
        return sf.Censored.right(np.minimum(x, high), x <= high)
    if how == "left":
        return sf.Censored(np.where(x <= low, np.nan, x), np.maximum(x, low))
    edges = np.unique([-np.inf, *truth.quantile(np.linspace(0.1, 0.9, 6)), np.inf])
    bins = edges.searchsorted(x)
    return sf.Censored(edges[bins - 1], edges[bins], strict=False)


@pytest.mark.parametrize("how", ["right", "left", "binned"])
@pytest.mark.parametrize(
    "truth", [m for m in SCALAR if not isinstance(m, sf.VonMises | sf.Bernoulli)], ids=repr
)
def test_censored_fits_reach_the_truth(truth, how):
    data = censor(truth, truth.sample(600, 2), how)
    gap = shortfall(truth._blanked(), truth, data)
    assert gap is not None or isinstance(truth, sf.Shifted)
    assert gap is None or gap < 1e-7


@pytest.mark.parametrize("how", ["right", "binned"])
@pytest.mark.parametrize(
    "truth",
    [
        sf.Normal(1e9, 1), sf.Gumbel(-1e-3, 1e-9), sf.Gamma(1e6, 1e-9), sf.Weibull(1e4, 1e9),
        sf.LogNormal(20, 1e-4), sf.Beta(1e5, 3e5), sf.InverseGaussian(1, 1e6), sf.Poisson(1e7),
        sf.InverseGamma(1e5, 3), sf.StudentT(3, 1e8, 1), sf.Weibull(0.1, 1e-9),
    ],
    ids=repr,
)  # fmt: skip
def test_censored_fits_at_extreme_parameters(truth, how):
    for n in 300, 5000:
        assert shortfall(truth._blanked(), truth, censor(truth, truth.sample(n, 3), how)) < 1e-5
