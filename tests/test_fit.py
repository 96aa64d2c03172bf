"""What a fit returns, and what it says when the usual theory fails."""

import math
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import suffice as sf


def test_gev_far_from_the_origin(rng):
    fit = sf.fit(sf.GEV(), stats.genextreme(-0.1, 5e4, 1e4).rvs(200, random_state=rng))
    expected = {"loc": 51408.38, "scale": 11546.21, "shape": 0.0886348}
    assert fit.params == pytest.approx(expected, rel=1e-6)
    assert fit.loglik == pytest.approx(-2196.8814, abs=1e-4)


def test_student_t_with_an_offset(rng):
    fit = sf.fit(sf.StudentT(), 1000 + rng.standard_t(4, 200))
    assert fit.params == pytest.approx({"df": 4.415384, "loc": 999.9687, "scale": 0.9807657}, 1e-6)
    assert fit.loglik == pytest.approx(-327.3470, abs=1e-4)


def test_a_sharp_weibull_in_large_units(rng):
    assert sf.fit(sf.Weibull(), 1e9 * rng.weibull(100, 200)).loglik >= -3536.32


def test_a_shifted_lognormal_finds_the_interior_maximum(rng):
    fit = sf.fit(sf.Shifted(sf.LogNormal()), 1e-9 * rng.lognormal(0, 0.7, 200))
    assert fit.model.sigma == pytest.approx(0.639515, rel=1e-6)
    assert fit.model.loc == pytest.approx(-4.175865e-11, rel=1e-6, abs=0)
    assert fit.loglik == pytest.approx(3938.1155, abs=1e-4)


def hessian_errors(template, fit, data):
    """Standard errors from plain differences of the public log-likelihood."""
    names, steps = list(fit.se), 0.01 * np.diag(np.linalg.inv(fit.cov)) ** -0.5
    centre = np.array([fit.params[name] for name in names])

    def at(offset):
        return template.fill(**dict(zip(names, centre + offset, strict=True))).loglik(data)

    axes = np.diag(steps)
    hessian = [[at(a + b) - at(a - b) - at(b - a) + at(-a - b) for a in axes] for b in axes]
    return np.diag(np.linalg.inv(-np.array(hessian) / 4 / np.outer(steps, steps))) ** 0.5


@pytest.mark.parametrize(
    "truth",
    [
        sf.Shifted(sf.LogNormal(0, 0.5), 3), sf.Shifted(sf.Gamma(6, 2), -1), sf.StudentT(3, 0, 2),
        sf.InverseGaussian(2, 3), sf.InverseGamma(3, 2), sf.Maxwell(2), sf.VonMises(1, 2),
        sf.GeneralizedPareto(0.2, 3), sf.Geometric(0.2), sf.LogLogistic(3, 5), sf.Cauchy(0, 1),
    ],
    ids=repr,
)  # fmt: skip
def test_standard_errors_come_from_the_observed_information(truth):
    template, x = truth._blanked(), truth.sample(800, 0)
    fit = sf.fit(template, x)
    assert_allclose(list(fit.se.values()), hessian_errors(template, fit, x), 1e-3)


@pytest.mark.parametrize(
    "truth",
    [
        sf.GEV(5, 2, -0.4), sf.GEV(5e8, 2, 0.05), sf.Weibull(30, 1e-9), sf.LogLogistic(9, 2),
        sf.Pareto(8, 2), sf.InverseGamma(9, 1), sf.Shifted(sf.Gamma(3, 2), 10), sf.Maxwell(3),
        sf.Shifted(sf.Weibull(1.5, 2), -7), sf.InverseGaussian(2, 9), sf.Laplace(1, 2),
        sf.GeneralizedPareto(0.05, 2), sf.StudentT(9, 1, 2), sf.Geometric(0.1),
    ],
    ids=repr,
)  # fmt: skip
def test_moments_are_matched(truth):
    x = truth.sample(3000, 0)
    model = sf.compare(x, [truth._blanked()], method="moments").best.model
    count = len(truth.params)
    last = (model.skewness, stats.skew(x))
    if isinstance(truth, sf.StudentT):
        last = (6 / (model.df - 4), stats.kurtosis(x))
    assert_allclose(
        [model.mean, model.var, last[0]][:count], [x.mean(), x.var(), last[1]][:count], 1e-6
    )


def test_moments_with_parameters_held(rng):
    x = rng.gamma(3, 2, 100)
    for template, name, expected in [
        (sf.Gamma(shape=2), "scale", x.mean() / 2),
        (sf.Gamma(scale=4), "shape", x.mean() / 4),
        (sf.Uniform(low=0), "high", 2 * x.mean()),
        (sf.Normal(mean=5), "sd", np.mean((x - 5) ** 2) ** 0.5),
        (sf.InverseGaussian(mean=x.mean()), "shape", x.mean() ** 3 / x.var()),
    ]:
        fit = sf.compare(x, [template], method="moments").best
        assert fit.params[name] == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("truth", [sf.Gamma(4, 2), sf.GEV(0, 1, -0.1), sf.Normal(3, 2)], ids=repr)
def test_moment_errors_match_the_spread_of_repeated_fits(truth):
    fits = [
        sf.compare(truth.sample(1000, seed), [truth._blanked()], method="moments").best
        for seed in range(80)
    ]
    for name in truth.params:
        spread = np.std([fit.params[name] for fit in fits])
        assert np.mean([fit.se[name] for fit in fits]) == pytest.approx(spread, rel=0.25)


def test_moments_that_do_not_exist_are_refused(rng):
    with pytest.raises(sf.FitError, match="no finite moment"):
        sf.fit(sf.Cauchy(), rng.normal(size=50), method="moments")
    heavy = sf.compare(sf.Pareto(3, 1).sample(500, 0), [sf.Pareto()], method="moments").best
    assert np.isnan(heavy.se["shape"]), "the sample variance has no finite variance"


def test_unbiased_variance():
    x = [1.0, 2.0, 4.0, 9.0]
    fit = sf.fit(sf.Normal(), x, method="unbiased")
    assert fit.model.sd == pytest.approx(np.std(x, ddof=1))
    assert fit.se["mean"] == pytest.approx(stats.sem(x))
    assert fit.loglik == pytest.approx(fit.model.loglik(x))
    assert sf.fit(sf.Normal(mean=0), x, "unbiased").model == sf.fit(sf.Normal(mean=0), x).model


@pytest.mark.parametrize("method", ["ml", "moments"])
@pytest.mark.parametrize("n", [200, 20_000])
def test_limits_are_reported_as_boundary_fits(method, n, rng):
    x, counts = rng.uniform(size=n), rng.binomial(10, 0.5, n)
    for template, data, name, limit in [
        (sf.StudentT(), x, "df", sf.Normal()),
        (sf.NegativeBinomial(), counts, "size", sf.Poisson()),
    ]:
        with pytest.warns(sf.FitWarning, match=f"boundary fit: {name}"):
            fit = sf.fit(template, data, method)
        assert (fit.converged, fit.boundary, fit.params[name]) == (True, (name,), math.inf)
        assert fit.loglik == pytest.approx(sf.fit(limit, data).loglik, rel=1e-12)
        assert [math.isnan(se) for se in fit.se.values()] == [key == name for key in fit.se]


@pytest.mark.parametrize(
    ("template", "data"),
    [(sf.Bernoulli(), [1, 1, 1]), (sf.Poisson(), [0, 0]), (sf.Geometric(), [1])],
)
def test_estimates_on_an_edge_have_no_interval(template, data):
    with pytest.warns(sf.FitWarning, match="boundary"):
        fit = sf.fit(template, data)
    assert fit.loglik == 0
    assert np.isnan(list(fit.interval().values())).all()


def test_bounds_have_no_standard_error():
    fit = sf.fit(sf.Uniform(low=0), [4, 7, 2, 8])
    assert fit.params == {"low": 0, "high": 8}
    assert math.isnan(fit.se["high"])
    assert "No standard error for high" in str(fit)
    assert "±" not in str(fit).split("\n", 2)[2]


def test_intervals_respect_domains():
    low, high = sf.fit(sf.Bernoulli(), [1] + [0] * 9).interval(0.999)["p"]
    assert 0 < low < 0.1 < high < 1
    fit = sf.fit(sf.Normal(), [1.0, 2.0])
    z = stats.norm.ppf(0.975)
    assert_allclose(fit.interval()["sd"], 0.5 * np.exp([-z / 2, z / 2]))
    assert_allclose(fit.interval()["mean"], 1.5 + z * 0.5 / 2**0.5 * np.array([-1, 1]))


def test_the_number_of_trials_is_found_by_enumeration(rng):
    x = rng.binomial(20, 0.3, 300)
    best = max(range(x.max(), 500), key=lambda n: stats.binom.logpmf(x, n, x.mean() / n).sum())
    assert sf.fit(sf.Binomial(), x).model.trials == best


def test_a_cauchy_location_finds_the_highest_of_its_peaks(rng):
    x = np.concatenate([rng.normal(0, 3, 12), rng.normal(20, 3, 11), rng.normal(40, 0.1, 9)])
    grid = np.linspace(-10, 50, 6001)
    best = stats.cauchy.logpdf(x[:, None], grid, 0.2).sum(axis=0).max()
    assert sf.fit(sf.Cauchy(scale=0.2), x).loglik >= best


def test_censored_fits_agree_with_scipy(rng):
    x = rng.gamma(3, 2, 200)
    peer = stats.CensoredData(
        x[:50], left=x[50:80], right=x[80:120], interval=np.c_[x[120:], x[120:] + 1]
    )
    ours = sf.Censored(
        np.r_[x[:50], [np.nan] * 30, x[80:]], np.r_[x[:80], [np.inf] * 40, x[120:] + 1]
    )
    shape, _, scale = stats.gamma.fit(peer, floc=0)
    assert sf.fit(sf.Gamma(), ours).params == pytest.approx({"shape": shape, "scale": scale}, 1e-4)


def test_ranges_of_counts_include_their_ends_unless_strict():
    model, peer = sf.Poisson(4), stats.poisson(4)
    expected = [peer.pmf([3, 4, 5]).sum(), peer.cdf(2), peer.sf(6)]
    assert_allclose(model.pdf(sf.Censored([3, None, 7], [5, 2, None])), expected)
    assert model.loglik(sf.Censored.right([6], [0])) == pytest.approx(peer.logsf(6))
    assert model.loglik(["<3", ">=7", 2]) == pytest.approx(
        np.log(expected[1:]).sum() + peer.logpmf(2)
    )


def test_far_and_narrow_ranges_keep_their_probability():
    normal = sf.Normal(0, 1)
    assert normal.loglik(sf.Censored([50], [51])) == pytest.approx(stats.norm.logsf(50))
    width = 2.0**-40
    assert normal.loglik(sf.Censored([1], [1 + width])) == pytest.approx(
        np.log(normal.pdf(1) * width), 1e-12
    )
    assert sf.Gamma(2, 1).loglik(sf.Censored([2000], [None])) == pytest.approx(np.log(2001) - 2000)


def test_binned_angles_wrap_around():
    edges = np.linspace(0, 2 * np.pi, 13)
    counts = np.histogram(sf.VonMises(0.2, 2).sample(5000, 0) % (2 * np.pi), edges)[0]
    bins = sf.Censored(edges[:-1], edges[1:])
    fit = sf.fit(sf.VonMises(), bins, weights=counts)
    assert fit.model.pdf(bins).sum() == pytest.approx(1)
    assert fit.params == pytest.approx({"loc": 0.2, "concentration": 2}, abs=0.1)


def test_limits_among_numbers_are_censored_values():
    cells = sf.fit(sf.Normal(), pd.Series(["<150", "200", "640", "> 1300", None, "900"]))
    ranges = sf.fit(
        sf.Normal(), sf.Censored([None, 200, 640, 1300, 900], [150, 200, 640, None, 900])
    )
    assert (cells.model, cells.n_missing) == (ranges.model, 1)


@pytest.mark.parametrize(
    "wrap",
    [
        list, pl.Series, pa.array, lambda x: pd.Series(x, dtype="Int64"),
        lambda x: pl.DataFrame({"x": x}),
        lambda x: pd.DataFrame({"x": x}), lambda x: pa.table({"x": x}),
        lambda x: pa.chunked_array([x]),
        lambda x: np.ma.masked_invalid(np.array(x, float)), lambda x: np.array(x, np.float32),
        lambda x: [pd.NA if value is None else value for value in x],
    ],
)  # fmt: skip
def test_every_kind_of_column(wrap):
    for template in sf.Gamma(), sf.Categorical():
        fit = sf.fit(template, wrap([1, 2, None, 7]))
        assert (fit.model, fit.n, fit.n_missing) == (sf.fit(template, [1, 2, 7]).model, 3, 1)


@pytest.mark.parametrize(
    ("template", "data", "options", "message"),
    [
        (sf.Gamma(), [3, 3, 3], {}, r"All values are equal \(3\)"),
        (sf.Normal(), [3], {}, "only one value"),
        (sf.Normal(mean=3), [3, 3], {}, "all values are equal.*sd"),
        (sf.Gamma(), [1, np.nan, 0], {}, "Row 2: Gamma takes numbers above 0, not 0"),
        (sf.Poisson(), [1, 2.5], {}, "Row 1: Poisson takes whole numbers from 0 up, not 2.5"),
        (sf.Binomial(5), [1, 6], {}, "Row 1: .* from 0 to 5, not 6"),
        (sf.Normal(), [1, np.inf], {}, "Row 1: inf"),
        (sf.Normal(), [1, "two"], {}, "Row 1: 'two' is not a number"),
        (sf.Normal(), [], {}, "no values"),
        (sf.Normal(), [np.nan] * 2, {}, "all 2 are missing"),
        (sf.Normal(), np.ones((3, 2)), {}, "one column"),
        (sf.Normal(), [1, 2], {"weights": [1, -1]}, "Row 1: the weight is -1"),
        (sf.Normal(), [1, 2], {"weights": [1]}, "1 weights for 2 rows"),
        (sf.Normal, [1, 2], {}, r"Normal\(\), with the brackets"),
        (sf.Gamma(), [1, 2], {"method": "unbiased"}, "variance of a normal"),
        (sf.Weibull(), sf.Censored.right([1, 2], [0, 0]), {}, "Every value is right-censored"),
        (sf.Normal(), sf.Censored([0, 1], [2, 3]), {}, "Every row allows the same value"),
        (sf.Gamma(), sf.Censored([1, None], [2, 0]), {}, "Row 1: .* holds none"),
        (sf.Cauchy(), [1, 1, 1, 1, 1, 2, 5], {}, "No maximum.*scale falls"),
        (sf.GEV(), [1, 5, 5.9, 5.99, 6], {}, "No maximum.*shape falls"),
        (sf.Shifted(sf.Gamma()), sf.Gamma(0.5, 1).sample(200, 0), {}, "No maximum.*loc.*nears"),
        (sf.Shifted(sf.LogNormal()), -sf.Gamma(2, 1).sample(200, 0), {}, "No maximum.*loc.*away"),
        (sf.Gamma(), sf.Normal().summarize([1, 2]), {}, "summary is for Normal"),
        (sf.Categorical(symbols="ab"), ["a", "c"], {}, "Row 1: 'c' is not among"),
    ],
)
def test_errors_name_the_cause(template, data, options, message):
    with pytest.raises(sf.SufficeError, match=message):
        sf.fit(template, data, **options)


def test_reaching_max_iter_is_said(rng):
    x, start = rng.weibull(2, 100), sf.Weibull(0.5, 9)
    with pytest.warns(sf.ConvergenceWarning, match="did not converge in 2 steps"):
        fit = sf.fit(sf.Weibull(), x, start=start, max_iter=2)
    assert not fit.converged
    assert fit.history[0] == pytest.approx(start.loglik(x))
    assert np.diff(fit.history).min() > 0
    with pytest.warns(sf.ConvergenceWarning):
        assert sf.fit(sf.Weibull(), x, tol=0, max_iter=20).n_iter == 20


@pytest.mark.parametrize("template", [sf.Weibull(), sf.Laplace(), sf.Shifted(sf.LogNormal())])
def test_a_fit_pickles_and_does_not_follow_its_data(template, rng):
    x = rng.gamma(4, 1, 100)
    expected, fit, summary = sf.fit(template, x).se, sf.fit(template, x), template.summarize(x)
    x *= 100
    assert pickle.loads(pickle.dumps(fit)).se == expected
    assert sf.fit(template, summary).se == expected


nan = math.nan


@pytest.mark.parametrize(
    ("template", "data", "name"),
    [
        (sf.GEV(), np.ceil(np.random.default_rng(0).exponential(1, 60) * 2) / 2, "shape|scale"),
        (sf.GeneralizedPareto(), [0, 0, 0, 1, 2, 5, 90], "shape|scale"),
        (sf.Poisson(), [">1", ">2", ">3"], "rate"),
        (sf.Normal(), sf.Censored([nan, nan, 3, 4], [1, 2, nan, nan]), "sd"),
        (sf.Normal(), ["<5"] * 3 + [">5"] * 3 + ["<7", ">7"], "sd"),
        (sf.Cauchy(), [1, 2], "loc|scale"),
        (sf.VonMises(), [0, 2 * np.pi, 4 * np.pi], "concentration"),
    ],
)
def test_ridges_and_endless_slopes_are_not_called_maxima(template, data, name):
    with pytest.raises(sf.FitError, match=f"[Nn]o maximum.*({name})"):
        sf.fit(template, data)


@pytest.mark.parametrize(
    ("template", "data"), [(sf.Geometric(), ["<3", "<3", "<5"]), (sf.Binomial(10), [">=9", ">=8"])]
)
def test_censored_counts_can_reach_a_boundary(template, data):
    with pytest.warns(sf.FitWarning, match="boundary"):
        assert sf.fit(template, data).model.p == 1


def test_student_t_finds_a_heavy_tailed_peak_above_the_normal_limit(rng):
    x = np.r_[rng.normal(size=60), rng.normal(20, 1, 40)]
    for copies in 1, 100:
        fit = sf.fit(sf.StudentT(), np.tile(x, copies))
        assert fit.loglik / copies >= stats.t.logpdf(x, 0.492, 0.131, 0.944).sum()


def test_maxima_that_are_easily_missed():
    lifetimes = sf.Censored.right(
        [1.91, 0.11, 0.81, 0.63, 3.64, 1.75, 0.47, 0.25], [1, 0, 0, 1, 0, 1, 0, 0]
    )
    assert sf.fit(sf.GeneralizedPareto(), lifetimes).loglik >= sf.GeneralizedPareto(
        -0.512, 3.847
    ).loglik(lifetimes)
    assert (
        0.999
        < sf.fit(sf.Shifted(sf.Rayleigh()), [1, 2, 3, 4, 5], weights=[1] + [1e4] * 4).model.loc
        < 1
    )
    fit = sf.fit(sf.Shifted(sf.Gamma(shape=1)), [3, 4, 6, 9])
    assert fit.params == pytest.approx({"shape": 1, "scale": 2.5, "loc": 3})
    floors = np.floor(sf.Normal(0, 1).sample(100, 0))
    near, far = (
        sf.fit(sf.Normal(), sf.Censored(floors + at, floors + at + 1)) for at in (0, 1.7e12)
    )
    assert far.loglik == pytest.approx(near.loglik, abs=1e-4)


def test_a_shifted_pareto_is_the_pareto_of_the_shifted_values():
    exact = np.array([8.42, 7.34, 8.55, 6.67, 6.64, 6.6, 7.28, 6.09, 6.59, 5.98, 6.25])
    lower, upper = np.r_[[nan] * 14, exact], np.r_[[5.84] * 14, exact]
    shifted = sf.fit(sf.Shifted(sf.Pareto(), -1000), sf.Censored(lower, upper))
    assert shifted.loglik == pytest.approx(
        sf.fit(sf.Pareto(), sf.Censored(lower + 1e3, upper + 1e3)).loglik
    )


def test_a_threshold_fit_says_when_it_ran_out_of_steps(rng):
    with pytest.warns(sf.ConvergenceWarning):
        assert not sf.fit(sf.Shifted(sf.Weibull()), 3 + rng.weibull(3, 100), max_iter=1).converged


@pytest.mark.parametrize("limit", [-1.6, 0.7])
def test_censored_laplace_errors_match_the_spread_of_repeated_fits(limit):
    samples = (sf.Laplace(0, 1).sample(400, seed) for seed in range(40))
    fits = [
        sf.fit(sf.Laplace(), sf.Censored.right(np.minimum(x, limit), x < limit)) for x in samples
    ]
    for name in "loc", "scale":
        spread = np.std([fit.params[name] for fit in fits])
        assert np.mean([fit.se[name] for fit in fits]) == pytest.approx(spread, rel=0.3)


def test_bins_of_counts_may_not_share_an_edge():
    with pytest.raises(sf.DataError, match="5 ends one bin and begins the next"):
        sf.fit(sf.Poisson(), sf.Censored([0, 5, 10], [5, 10, 20]), weights=[20, 50, 10])


def test_weights_that_do_not_count_rows_are_flagged(rng):
    x, weights = rng.exponential(size=500), np.full(500, 1 / 500)
    assert "500 rows total 1" in str(sf.fit(sf.Gamma(), x, weights=weights))
    with pytest.raises(sf.DataError, match="weights total 1"):
        sf.compare(x, weights=weights)
