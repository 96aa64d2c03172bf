"""Families that are only a log density, against the built-in ones and SciPy."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import suffice as sf


class Gamma(sf.Continuous):
    shape = sf.Parameter(sf.POSITIVE)
    scale = sf.Parameter(sf.POSITIVE)
    support = sf.POSITIVE_REALS

    def _logpdf(self, x):
        z = x / self.scale
        return self.shape * np.log(z) - z - np.log(x) - special.gammaln(self.shape)


class StudentT(sf.Continuous):
    df = sf.Parameter(sf.POSITIVE)
    loc = sf.Parameter(sf.REAL)
    scale = sf.Parameter(sf.POSITIVE)

    def _logpdf(self, x):
        height = -special.betaln(0.5, self.df / 2) - np.log(self.scale * self.df**0.5)
        return height - (self.df + 1) / 2 * np.log1p(((x - self.loc) / self.scale) ** 2 / self.df)


class Laplace(sf.Continuous):
    loc = sf.Parameter(sf.REAL)
    scale = sf.Parameter(sf.POSITIVE)

    def _logpdf(self, x):
        return -abs(x - self.loc) / self.scale - np.log(2 * self.scale)


class Pareto(sf.Continuous):
    shape = sf.Parameter(sf.POSITIVE)
    scale = sf.Parameter(sf.POSITIVE)
    support = sf.POSITIVE_REALS

    def _logpdf(self, x):
        inside = np.log(self.shape / x) + self.shape * np.log(self.scale / x)
        return np.where(x >= self.scale, inside, -np.inf)


class Poisson(sf.Discrete):
    rate = sf.Parameter(sf.POSITIVE)
    support = sf.COUNTS

    def _logpdf(self, x):
        return special.xlogy(x, self.rate) - self.rate - special.gammaln(x + 1)


class Tilted(sf.Continuous):
    slope = sf.Parameter((-1, 1))
    support = (-1, 1)

    def _logpdf(self, x):
        return np.log((1 + self.slope * x) / 2)


def assert_same_fit(own, built_in, data, errors=1e-3):
    ours, theirs = sf.fit(own, data), sf.fit(built_in, data)
    assert ours.converged
    assert_allclose(ours.loglik, theirs.loglik, 0, 1e-5)
    assert_allclose(list(ours.se.values()), list(theirs.se.values()), errors)


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
@pytest.mark.parametrize(
    ("family", "truth"),
    [
        (Gamma, sf.Gamma(0.3, 2)),
        (Gamma, sf.Gamma(4000, 2)),
        (StudentT, sf.StudentT(3, 1e6, 2)),
        (Pareto, sf.Pareto(3, 2)),
    ],
)
def test_fits_and_errors_in_any_units(family, truth, unit):
    assert_same_fit(family(), truth._blanked(), unit * truth.sample(200, 0))


def test_a_corner_and_a_formula_that_cancels():
    # At a corner the errors come from the rows' gradients, which agree only as the rows grow.
    assert_same_fit(Laplace(), sf.Laplace(), sf.Laplace(5, 2).sample(5001, 0), errors=0.05)
    assert_same_fit(Poisson(), sf.Poisson(), sf.Poisson(1e7).sample(30, 0))


def test_two_ends_as_parameters():
    class Uniform(sf.Continuous):
        high = sf.Parameter(sf.REAL)
        low = sf.Parameter(sf.REAL)

        def _logpdf(self, x):
            return np.where(
                (x >= self.low) & (x <= self.high), -np.log(self.high - self.low), -np.inf
            )

    assert sf.fit(Uniform(), [5.5, 6.0, 7.25]).params == {"high": 7.25, "low": 5.5}


def test_censored_fits():
    x, counts = sf.Gamma(2, 3).sample(200, 0), sf.Poisson(4).sample(200, 0)
    assert_same_fit(Gamma(), sf.Gamma(), sf.Censored.right(np.minimum(x, 8), x < 8))
    assert_same_fit(Gamma(), sf.Gamma(), sf.Censored(np.floor(x), np.ceil(x)))
    assert_same_fit(Poisson(), sf.Poisson(), sf.Censored.right(np.minimum(counts, 6), counts < 6))


@pytest.mark.parametrize(
    ("model", "peer"),
    [
        (Gamma(0.2, 1e-9), stats.gamma(0.2, scale=1e-9)),
        (StudentT(3.5, 1e4, 2), stats.t(3.5, 1e4, 2)),
        (Laplace(-3, 1e9), stats.laplace(-3, 1e9)),
        (Pareto(1.5, 2), stats.pareto(1.5, scale=2)),
        (Poisson(3), stats.poisson(3)),
        (Poisson(2e4), stats.poisson(2e4)),
    ],
    ids=lambda value: getattr(value, "name", ""),
)
def test_tails_quantiles_and_moments(model, peer):
    levels = np.array([1e-5, 0.01, 0.4, 0.9, 1 - 1e-9])
    x = peer.ppf(levels)
    assert_allclose(model.quantile(levels), x, 1e-7)
    assert_allclose([model.cdf(x), model.sf(x)], [peer.cdf(x), peer.sf(x)], 1e-7)
    assert_allclose([model.mean, model.var], peer.stats(), 1e-6)


def test_moments_that_do_not_exist():
    assert np.isnan(StudentT(1, 0, 1).mean)
    assert StudentT(2, 0, 1).var == Pareto(1, 1).mean == np.inf


@pytest.mark.parametrize("model", [Gamma(2, 3), Poisson(3), Tilted(0.4)], ids=repr)
def test_the_contract(model):
    sf.testing.check_model(model)


@pytest.mark.parametrize("kind", [sf.Mixture, sf.HMM])
def test_in_mixtures_and_hmms(kind):
    x = np.append(sf.Gamma(3, 1e-6).sample(150, 0), sf.Gamma(60, 3e-7).sample(100, 0))
    ours, theirs = (sf.fit(kind(family(), 2), x, restarts=1) for family in (Gamma, sf.Gamma))
    assert_allclose(ours.loglik, theirs.loglik, 0, 1e-5)


def test_mistakes_in_a_family_are_named():
    class NoConstant(sf.Continuous):
        rate = sf.Parameter(sf.POSITIVE)
        support = sf.POSITIVE_REALS

        def _logpdf(self, x):
            return -self.rate * x

    with pytest.raises(sf.FitError, match="normalising constant"):
        sf.fit(NoConstant(), [1.0, 2.0, 4.0])
    with pytest.raises(sf.ModelError, match="needs a method _logpdf"):
        sf.Continuous()
    with pytest.raises(sf.ModelError, match="domain is"):
        sf.Parameter("positive")
    with pytest.raises(sf.ModelError, match="support must be"):
        type("Halves", (sf.Discrete,), {"support": sf.UNIT_INTERVAL})


SCIPY = {
    "gamma": (4,), "lognorm": (0.5,), "skewnorm": (4,), "t": (4,), "genextreme": (0.2,),
    "weibull_min": (2.5,), "beta": (3, 5), "expon": (), "laplace": (), "nakagami": (2,),
    "johnsonsu": (1, 2), "exponnorm": (2,), "gennorm": (1.3,), "invgauss": (0.5,),
}  # fmt: skip


@pytest.mark.parametrize("name", SCIPY)
def test_scipy_families_reach_scipys_own_fit_in_other_units(name):
    family = getattr(stats, name)
    x = family(*SCIPY[name], 10, 3).rvs(300, random_state=1)
    with np.errstate(all="ignore"):
        best = family.logpdf(x, *family.fit(x)).sum()
    fit = sf.fit(sf.from_scipy(family), x * 1e-7)
    assert_allclose(fit.loglik, fit.model.to_scipy().logpdf(x * 1e-7).sum(), 1e-9)
    assert_allclose(fit.loglik + 300 * np.log(1e-7), best, 0, 1e-5)


def test_discrete_scipy_families():
    x = stats.nbinom(2.5, 0.3).rvs(300, random_state=0)
    ours, theirs = sf.fit(sf.from_scipy(stats.nbinom), x), sf.fit(sf.NegativeBinomial(), x)
    assert_allclose([ours.loglik, ours.se["n"]], [theirs.loglik, theirs.se["size"]], 1e-4)
    x = stats.skellam(3, 5).rvs(300, random_state=0)
    assert_allclose(sf.fit(sf.from_scipy(stats.skellam), x).model.mean, x.mean(), 1e-6)
    with pytest.raises(sf.FitError, match="n is a whole number"):
        sf.fit(sf.from_scipy(stats.binom), abs(x))


class Ramp(stats.rv_continuous):
    def _pdf(self, x, power):
        return power * x ** (power - 1)


def test_only_scipys_own_families_are_saved_and_by_name(tmp_path):
    path, model = tmp_path / "model.json", sf.from_scipy(stats.gamma(2, scale=3))
    sf.save(model, path)
    assert sf.load(path) == model
    assert model.params == {"a": 2, "loc": 0, "scale": 3}
    path.write_text(path.read_text().replace('"gamma"', '"describe"'))
    with pytest.raises(sf.DataError, match="damaged"):
        sf.load(path)
    ramp = sf.from_scipy(Ramp(a=0, b=1, name="gamma")(2))
    assert_allclose(pickle.loads(pickle.dumps(ramp)).cdf(0.5), 0.25)
    with pytest.raises(sf.ModelError, match="cannot be saved"):
        sf.save(ramp, path)
