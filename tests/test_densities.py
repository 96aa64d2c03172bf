"""Kernel densities and histograms, against brute force, SciPy and NumPy."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, optimize, special, stats

import suffice as sf

RULES = "silverman", "sheather-jones", "cv"


def kde(x, *settings, weights=None, **named):
    return sf.fit(sf.KernelDensity(*settings, **named), x, weights=weights).model


def brute_force(points, weights, bandwidth, queries):
    points, queries = (a.reshape(len(a), -1) for a in (points, queries))
    logs = [stats.norm.logpdf(q, points, bandwidth).sum(axis=1) for q in queries]
    return special.logsumexp(logs, axis=1, b=weights / weights.sum())


@pytest.mark.parametrize(
    ("shape", "df", "tolerance"),
    [
        ((300,), 30, 1e-10),
        ((20_000,), 30, 1e-5),
        ((20_000,), 1, 1e-5),
        ((20_000, 2), 30, 1e-3),
        ((20_000, 2), 1, 1e-3),
        ((3000, 5), 3, 1e-10),
    ],
)
def test_the_log_density_is_right_near_and_far(rng, shape, df, tolerance):
    x, weights = 1e6 + rng.standard_t(df, shape), rng.uniform(1, 3, shape[0])
    queries = 1e6 + (rng.normal(size=(40, *shape[1:])).T * np.geomspace(0.3, 100, 40)).T
    model = kde(x, weights=weights)
    expected = brute_force(x, weights, model.bandwidth, queries)
    assert_allclose(model.logpdf(queries), expected, 1e-12, tolerance)
    assert model.logpdf(queries[:1]) == model.logpdf(queries)[0]


def test_tails_quantiles_and_moments(rng):
    x = rng.gamma(2, size=200)
    model, at = kde(x, 0.3), np.array([-6, -1, 0.5, 3, x.max() + 6])
    assert_allclose(model.cdf(at), stats.norm.cdf(at[:, None], x, 0.3).mean(axis=1), 1e-6)
    assert_allclose(model.sf(at), stats.norm.sf(at[:, None], x, 0.3).mean(axis=1), 1e-6)
    assert_allclose(model.quantile(model.cdf(at[:4])), at[:4], 1e-9)
    assert_allclose([model.mean, model.var], [x.mean(), x.var() + 0.09])


@pytest.mark.parametrize("bandwidth", [*RULES, 0.4, 50.0])
def test_bounds_keep_the_mass_and_the_height_at_the_edge(rng, bandwidth):
    model = kde(rng.random(5000), bandwidth, (0, 1))
    grid = np.linspace(0, 1, 2001)
    assert_allclose(model.pdf([-0.01, 0, 1, 1.01]), [0, 1, 1, 0], atol=0.12)
    assert_allclose(integrate.simpson(model.pdf(grid), x=grid), 1, 1e-6)
    assert stats.kstest(model.sample(5000, 0), model.cdf).pvalue > 0.01


def test_bounds_on_one_column_of_two(rng):
    x = np.column_stack([rng.exponential(size=100), rng.normal(size=100)])
    mirrored, at = np.vstack([x, x * [-1, 1]]), np.array([[0, 0], [0.2, 1], [3, -1]])
    expected = np.log(2) + brute_force(mirrored, np.ones(200), [0.5, 0.3], at)
    assert_allclose(kde(x, [0.5, 0.3], [(0, None), None]).logpdf(at), expected, 1e-9)


@pytest.mark.parametrize("n", [101, 100_000])
def test_silvermans_rule(rng, n):
    for x in rng.lognormal(size=n), rng.random(n):
        expected = 0.9 * min(x.std(ddof=1), stats.iqr(x) / 1.34) * n**-0.2
        assert_allclose(kde(x, "silverman").bandwidth, expected, 1e-12)


def test_sheather_jones_solves_its_equation(rng):
    x, n = np.append(rng.normal(size=150), rng.normal(4, 0.5, 100)), 250
    scale = min(x.std(ddof=1), stats.iqr(x) / 1.34)

    def roughness(order, width):
        z = (x[:, None] - x) / width
        terms = special.eval_hermitenorm(2 * order, z) * stats.norm.pdf(z)
        return (-1) ** order * terms.mean() / width ** (2 * order + 1)

    ratio = roughness(2, 1.24 * scale * n ** (-1 / 7)) / roughness(3, 1.23 * scale * n ** (-1 / 9))

    def implied(h):
        return (2 * np.pi**0.5 * n * roughness(2, 1.357 * ratio ** (1 / 7) * h ** (5 / 7))) ** -0.2

    assert_allclose(kde(x).bandwidth, optimize.brentq(lambda h: implied(h) - h, 0.05, 2), 1e-3)


def test_cross_validation_finds_the_likeliest_bandwidth(rng):
    x = np.append(rng.normal(size=150), rng.normal(4, 0.5, 100))
    gaps = (x[:, None] - x)[~np.eye(250, dtype=bool)].reshape(250, -1)
    best = optimize.minimize_scalar(
        lambda h: -np.log(stats.norm.pdf(gaps, 0, h).sum(axis=1)).sum(), bounds=(0.05, 2)
    )
    assert_allclose(kde(x, "cv").bandwidth, best.x, 0.05)


@pytest.mark.parametrize("rule", RULES)
def test_bandwidths_follow_the_units_and_resist_bad_data(rng, rule):
    x, counts = rng.normal(size=500), rng.integers(0, 4, 500)
    usual = kde(x, rule).bandwidth
    assert_allclose(kde(0.01 + 1e-4 * x, rule).bandwidth, 1e-4 * usual, 1e-6)
    assert_allclose(kde(x, rule, weights=np.full(500, 1e-3)).bandwidth, usual, 1e-6)
    repeated = kde(x.repeat(counts), rule).bandwidth
    assert_allclose(kde(x, rule, weights=counts).bandwidth, repeated, 1e-9)
    for spoiled in np.append(x, 1e9), x.round(1), x.repeat(3), np.append(x, np.zeros(100)):
        assert 0.5 < kde(spoiled, rule).bandwidth / usual < 2


def test_missing_cells_are_integrated_out_and_every_row_is_used(rng):
    x = rng.multivariate_normal([0, 0], [[1, 0.8], [0.8, 1]], 1000)
    seen = pd.DataFrame(x, columns=["a", "b"], copy=True)
    seen.loc[(seen.a > 0) & (rng.random(1000) < 0.7), "b"] = np.nan
    model = kde(seen, [0.2, 0.3])
    assert seen.b.mean() < -0.25
    assert_allclose(model.mean, x.mean(axis=0), atol=0.06)
    expected = brute_force(x[:, 0], np.ones(1000), 0.2, np.array([0.5]))
    assert_allclose(model.logpdf({"b": np.nan, "a": 0.5}), expected, 1e-6)


@pytest.mark.parametrize("bins", [7, [-5, -1, 0, 0.5, 5]])
def test_histograms_agree_with_numpy(rng, bins):
    x, weights = rng.normal(size=(300, 2)), rng.random(300)
    heights, edges = np.histogram(x[:, 0], bins, weights=weights, density=True)
    model = sf.fit(sf.Histogram(bins), x[:, 0], weights=weights).model
    peer = stats.rv_histogram((heights, edges), density=True)
    assert_allclose(model.pdf(edges), [*heights, heights[-1]])
    assert_allclose(model.cdf(x[:, 1]), peer.cdf(x[:, 1]), atol=1e-12)
    assert_allclose([model.mean, model.var], peer.stats())
    heights, (across, down) = np.histogramdd(x, [bins, 3], density=True)
    corners = np.stack(np.meshgrid(across[:-1], down[:-1], indexing="ij"), -1).reshape(-1, 2)
    assert_allclose(sf.fit(sf.Histogram([bins, 3]), x).model.pdf(corners), heights.ravel())


def test_an_outlier_costs_a_histogram_few_bins_and_no_detail(rng):
    model = sf.fit(sf.Histogram(), np.append(rng.normal(size=1000), 1e9)).model
    assert len(model.probs) < 60
    assert_allclose(model.pdf([0, 1]), stats.norm.pdf([0, 1]), atol=0.07)
    assert model.pdf(1e9) > 0


def test_a_histogram_of_counts_has_no_empty_bins_between_them(rng):
    x = rng.binomial(6, 0.5, 5000)
    assert_allclose(sf.fit(sf.Histogram(), x).model.pdf(range(7)), np.bincount(x) / 5000)


@pytest.mark.parametrize("model", [sf.KernelDensity(), sf.Histogram()], ids=repr)
def test_as_class_models(rng, model):
    x = rng.uniform(-1, 1, (1200, 2))
    crossed, ringed = x[:, 0] * x[:, 1] > 0, abs(x[:, 0]) > 0.5
    for classes, y in (model, crossed), (sf.Independent([model, model]), ringed):
        classifier = sf.estimators.BayesClassifier(classes).fit(x[:900], y[:900])
        assert classifier.score(x[900:], y[900:]) > 0.85
        assert np.isfinite(classifier.predict_proba([[50, np.nan], [9, 9]])).all()


def test_only_a_fitted_density_can_join_a_mixture(rng):
    known = rng.gamma(2, size=100)
    for data in known, known.reshape(-1, 2):
        with pytest.raises(sf.ModelError, match="any shape"):
            sf.fit(sf.Mixture(sf.KernelDensity(), 2), data)
    x = np.append(rng.gamma(2, size=75), rng.normal(30, 1, 25))
    model = sf.fit(sf.Mixture([kde(known), sf.Normal()]), x, restarts=2).model
    assert_allclose(model.weights, [0.75, 0.25], 1e-6)


def test_printing_plotting_and_the_command(rng, run):
    x = rng.gamma(2, size=(200, 2))
    fit = sf.fit(sf.KernelDensity(), x[:, 0])
    assert f"{fit.model.bandwidth:.7g}" in repr(fit)
    assert "nan" not in repr(fit)
    curve = sf.plot(fit, x[:, 0]).axes[0].lines[0]
    assert_allclose(curve.get_ydata(), fit.model.pdf(curve.get_xdata()))
    assert sf.plot(sf.fit(sf.Histogram(), x), x).axes[0].collections
    pd.DataFrame({"x": x[:, 0]}).to_csv("x.csv", index=False)
    run("fit", "x.csv", "--family", "kde(0.25, low=0)", "--save", "kde.json")
    assert_allclose(sf.load("kde.json").pdf(x), kde(x[:, 0], 0.25, (0, None)).pdf(x))
    record = run("fit", "x.csv", "--family", "histogram(bins=4)", "--json")["fits"][0]
    assert_allclose(record["params"]["probs"], np.histogram(x[:, 0], 4)[0] / 200)


@pytest.mark.parametrize(
    ("make", "data", "message"),
    [
        (sf.KernelDensity, [2, 2, 2], "All values are equal.*bandwidth as a number"),
        (sf.Histogram, [[1, 2], [3, 2]], "column 1: All values are equal"),
        (sf.KernelDensity, [[1, np.nan], [2, np.nan], [np.nan, 1], [np.nan, 2]], "No row is comp"),
        (sf.KernelDensity, sf.Censored([1, 2], [1, 3]), "no censored values"),
        (lambda: sf.KernelDensity(bounds=(0, 1)), [0.5, 1.5], "Row 1.*0 to 1"),
        (lambda: sf.KernelDensity(bounds=(1, 0)), [0.5], "low below high"),
        (lambda: sf.KernelDensity("widest"), [0.5], "one of"),
        (lambda: sf.Histogram([3, 2, 1]), [1, 2], "edges that increase"),
        (lambda: sf.Histogram(1000), np.eye(4), "too large"),
    ],
)
def test_errors_name_the_cause(make, data, message):
    with pytest.raises(sf.SufficeError, match=message):
        sf.fit(make(), data)
