"""Families of several variables, with and without missing cells."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from conftest import reference_cases, shared_columns
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, stats

import suffice as sf
from examples import COV, VECTOR


def with_gaps(x, share, rng):
    return np.where(rng.random(x.shape) < share, np.nan, x)


def random_normal(d, rng, structure="full"):
    root = rng.normal(size=(d, d))
    cov = root @ root.T / d + 0.3 * np.eye(d)
    return sf.MultivariateNormal(
        rng.normal(size=d), cov if structure == "full" else cov.diagonal(), structure
    )


@pytest.mark.parametrize("structure", ["full", "diag"])
@pytest.mark.parametrize("d", [1, 2, 3, 8, 17, 40])
def test_a_partly_observed_row_has_its_marginal_density(d, structure, rng):
    model = random_normal(d, rng, structure)
    x = model.sample(301, rng)
    assert_allclose(model.logpdf(x), model.to_scipy().logpdf(x), 1e-12)
    x = with_gaps(x, 0.4, rng)
    filled, sd = model.impute(x)
    for row, density, values, sds in zip(x, model.logpdf(x), filled, sd, strict=True):
        o, m = ~np.isnan(row), np.isnan(row)
        inner, cross = model.cov[np.ix_(o, o)], model.cov[np.ix_(m, o)]
        expected = stats.multivariate_normal.logpdf(row[o], model.mean[o], inner) if o.any() else 0
        assert density == pytest.approx(expected, rel=1e-10)
        gain = np.linalg.solve(inner, cross.T).T
        assert_allclose(values[m], model.mean[m] + gain @ (row[o] - model.mean[o]), 1e-9, 1e-11)
        assert_allclose(sds[m] ** 2, np.diag(model.cov[np.ix_(m, m)] - gain @ cross.T), 1e-9)
        assert_array_equal([values[o], sds[o]], [row[o], 0 * row[o]])


@pytest.mark.parametrize("d", [2, 9, 33])
def test_one_em_step_is_the_textbooks(d, rng):
    start = random_normal(d, rng)
    x, weights = with_gaps(random_normal(d, rng).sample(600, rng), 0.3, rng), rng.random(600) + 1
    x, weights = x[~np.isnan(x).all(axis=1)], weights[~np.isnan(x).all(axis=1)]
    filled, extra = x.copy(), np.zeros((d, d))
    for row, weight in zip(filled, weights, strict=True):
        if (m := np.isnan(row)).any():
            given = start.conditional(row)
            row[m] = given.mean
            extra[np.ix_(m, m)] += weight * given.cov
    with pytest.warns(sf.ConvergenceWarning):
        model = sf.fit(sf.MultivariateNormal(), x, "em", weights, start, max_iter=1).model
    assert_allclose(model.mean, np.average(filled, 0, weights), 1e-9)
    assert_allclose(
        model.cov,
        np.cov(filled.T, aweights=weights, bias=True) + extra / weights.sum(),
        1e-8,
        1e-12,
    )


@pytest.mark.parametrize("method", ["ml", "em"])
@pytest.mark.parametrize("case", reference_cases("missing_mvn"))
def test_missing_cells_agree_with_lavaan(case, method):
    expected = case["expected"]
    fit = sf.fit(sf.MultivariateNormal(), shared_columns(case["file"], case["columns"]), method)
    assert (fit.n, fit.n_missing) == (expected["n"], expected["missing_cells"])
    assert fit.loglik == pytest.approx(expected["loglik"], rel=1e-10)
    assert_allclose(fit.model.mean, expected["mean"], 1e-6)
    assert_allclose(fit.model.cov, expected["cov"], 1e-5)


@pytest.mark.parametrize("case", reference_cases("dhs_example2_em"))
def test_the_textbook_example_step_by_step(case):
    given, expected = case["model"], case["expected"]
    template = sf.MultivariateNormal(structure="diag")
    start = template.fill(mean=given["start_mean"], cov=given["start_variance"])
    for steps, state in enumerate(expected["iterations"], 1):
        with pytest.warns(sf.ConvergenceWarning):
            fit = sf.fit(template, given["data"], "em", start=start, max_iter=steps, tol=0)
        assert_allclose(
            [fit.model.mean, fit.model.cov.diagonal()], [state["mean"], state["variance"]], 1e-12
        )
        assert len(fit.history) == steps + 1
    fit = sf.fit(template, given["data"])
    assert_allclose(
        [fit.model.mean, fit.model.cov.diagonal()], [expected["mean"], expected["variance"]], 1e-7
    )
    assert fit.loglik == pytest.approx(expected["loglik"], rel=1e-12)


def test_structures_held_parts_and_the_unbiased_form(rng):
    x = VECTOR[0].sample(50, rng) + 1e8
    cov = np.cov((x - 1e8).T, bias=True)
    for template, expected, n_params in [
        (sf.MultivariateNormal(), cov, 9),
        (sf.MultivariateNormal(structure="diag"), np.diag(cov.diagonal()), 6),
        (sf.MultivariateNormal(structure="spherical"), np.eye(3) * cov.trace() / 3, 4),
        (sf.MultivariateNormal(mean=[1e8] * 3), (x - 1e8).T @ (x - 1e8) / 50, 6),
        (sf.MultivariateNormal(cov=COV), COV, 3),
    ]:
        for method in "ml", "em":
            fit = sf.fit(template, x, method)
            assert_allclose(fit.model.cov, expected, 1e-6)
            assert fit.n_params == n_params
            assert fit.loglik == pytest.approx(fit.model.to_scipy().logpdf(x).sum(), rel=1e-7)
    assert_allclose(sf.fit(sf.MultivariateNormal(), x, "unbiased").model.cov, cov * 50 / 49, 1e-6)


@pytest.mark.parametrize("truth", [*VECTOR[:3], *VECTOR[4:]], ids=lambda model: model.name)
def test_errors_match_the_spread_of_repeated_fits(truth):
    fits = [sf.fit(truth._blanked(), truth.sample(300, seed)) for seed in range(400)]
    flat = np.array([np.concatenate(list(fit.params.values()), axis=None) for fit in fits])
    errors = np.concatenate(list(fits[0].se.values()), axis=None)
    assert_allclose(errors**2, fits[0].cov.diagonal())
    stated, units = np.mean([fit.cov for fit in fits], axis=0), np.outer(errors, errors) + 1e-300
    assert_allclose(np.cov(flat.T) / units, stated / units, atol=0.25)


def test_conditional_times_marginal_is_the_joint(rng):
    for model in VECTOR[0], VECTOR[3]:
        x = model.sample(1, rng)[0]
        given = model.conditional({2: x[2]})
        assert given.logpdf(x[:2]) + model.marginal([2]).logpdf([x[2]])[0] == pytest.approx(
            model.logpdf(x)
        )
        assert model.logpdf([x[0], np.nan, x[2]]) == pytest.approx(
            model.marginal([0, 2]).to_scipy().logpdf(x[[0, 2]])
        )
    t = VECTOR[3].conditional([0.0, np.nan, 5.0])
    filled, sd = VECTOR[3].impute([[0.0, np.nan, 5.0]])
    assert_allclose([filled[0, 1], sd[0, 1] ** 2], [t.loc[0], t.scale[0, 0] * t.df / (t.df - 2)])


def test_densities_agree_with_scipy(rng):
    t, multinomial, dirichlet = VECTOR[3:]
    x, counts, shares = (model.sample(20, rng) for model in VECTOR[3:])
    assert_allclose(t.logpdf(x), stats.multivariate_t(t.loc, t.scale, t.df).logpdf(x))
    assert_allclose(
        multinomial.logpdf(counts), stats.multinomial.logpmf(counts, 12, multinomial.probs)
    )
    assert_allclose(dirichlet.logpdf(shares), stats.dirichlet.logpdf(shares.T, dirichlet.alpha))
    assert multinomial.logpdf([2, None, 5]) == pytest.approx(stats.binom.logpmf(2, 7, 0.4))
    assert dirichlet.logpdf([0.3, None, None]) == pytest.approx(stats.beta.logpdf(0.3, 2, 5.7))


@pytest.mark.parametrize("share", [0, 0.25])
@pytest.mark.parametrize("truth", VECTOR[3:], ids=lambda model: model.name)
def test_no_optimiser_improves_on_the_fit(truth, share, rng):
    x = with_gaps(truth.sample(300, rng), share, rng)
    fit = sf.fit(truth._blanked(), x)

    def loss(step):
        if isinstance(truth, sf.MultivariateT):
            mix, m = np.eye(3) + step[4:].reshape(3, 3), fit.model
            return -sf.MultivariateT(
                m.df * np.exp(step[0]), m.loc + step[1:4], mix @ m.scale @ mix.T
            ).loglik(x)
        value = next(iter(fit.params.values())) * np.exp(step[:3])
        return -type(truth)(value / value.sum() if truth._discrete else value).loglik(x)

    assert -optimize.minimize(loss, np.zeros(13)).fun == pytest.approx(fit.loglik, abs=1e-6)


def test_a_t_on_light_tails_is_a_boundary_fit(rng):
    x = rng.uniform(size=(300, 2))
    with pytest.warns(sf.FitWarning, match="boundary fit: df"):
        fit = sf.fit(sf.MultivariateT(), x)
    assert fit.loglik == pytest.approx(sf.fit(sf.MultivariateNormal(), x).loglik)


def test_a_t_with_very_heavy_tails(rng):
    truth = sf.MultivariateT(0.5, [0, 1e6, 0], COV)
    x = truth.sample(2000, rng)
    assert sf.fit(sf.MultivariateT(), x).loglik > truth.loglik(x)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table, dict])
@pytest.mark.parametrize(
    "template",
    [
        sf.MultivariateNormal(),
        sf.Independent([sf.Normal()] * 2),
        sf.Mixture(sf.MultivariateNormal(), 2),
    ],
    ids=lambda model: model.name,
)
def test_columns_are_matched_by_name(template, frame, rng):
    a, b = rng.normal(size=60), rng.normal(50, 9, 60)
    model = sf.fit(template, frame({"a": a, "b": [None, *b[1:]]})).model
    shuffled = frame({"note": ["x"] * 60, "b": b, "a": a})
    assert_array_equal(model.logpdf(shuffled), model.logpdf(np.c_[a, b]))
    with pytest.raises(sf.DataError, match="no column 'b'"):
        model.logpdf(frame({"a": a, "c": b}))


def test_independent_fits_each_column_by_its_own_family(rng):
    life = sf.Censored.right(rng.weibull(2, 50), rng.random(50) < 0.7)
    data = {"life": life, "kind": rng.choice(["a", "b", None], 50), "unused": [0] * 50}
    fit = sf.fit(sf.Independent({"kind": sf.Categorical(), "life": sf.Weibull()}), data)
    kind, alone = sf.fit(sf.Categorical(), data["kind"]), sf.fit(sf.Weibull(), life)
    assert (fit.model["life"], fit.se["life.shape"]) == (alone.model, alone.se["shape"])
    assert fit.loglik == pytest.approx(kind.loglik + alone.loglik)
    assert fit.loglik == pytest.approx(fit.model.loglik(data))
    assert (fit.n_params, fit.n_missing) == (3, kind.n_missing)
    assert "kind.probs['a']" in str(fit)


@pytest.mark.parametrize(
    ("template", "data", "message"),
    [
        (sf.MultivariateNormal(), {"a": [1, 2, 4], "b": [7, 7, 7]}, "column 'b' is constant"),
        (sf.MultivariateNormal(), [[1, 2], [2, 4], [5, 10]], "column 1 is a linear function"),
        (sf.MultivariateNormal(), np.eye(3, 5), "3 rows for 5 columns"),
        (sf.MultivariateNormal(), {"a": [1, 2, 4], "b": [None] * 3}, "Every cell of column 'b'"),
        (sf.MultivariateNormal(), {"a": [1, 2], "b": [3, "x"]}, "Row 1: in column 'b', 'x' is not"),
        (sf.MultivariateNormal(), [[1, 2], [3, np.inf]], "Row 1: in column 1, inf"),
        (sf.MultivariateNormal(), np.zeros((2, 20_000)), "limited to 10,000"),
        (sf.MultivariateNormal([0, 0]), np.eye(3), "2 variables, but the data have 3"),
        (sf.Multinomial(), [[1, 2], [3, 0.5]], "Row 1: in column 1, 0.5"),
        (sf.Dirichlet(), [[0.5, 0.5], [0.5, 0.7]], "Row 1: the shares sum to 1.2"),
        (sf.Dirichlet(), [[0.3, 0.7]] * 3, "All rows are equal"),
        (sf.Independent([sf.Normal(), sf.Gamma()]), [[1, 2], [3, -1]], "Row 1: in column 1, Gamma"),
    ],
)
def test_errors_name_the_column(template, data, message):
    with pytest.raises(sf.SufficeError, match=message):
        sf.fit(template, data)


def test_a_covariance_that_no_row_informs_is_reported(rng):
    x = rng.normal(size=(40, 3))
    x[:20, 0] = x[20:, 2] = np.nan
    with pytest.warns(sf.FitWarning, match="column 0 and column 2.*not identified"):
        sf.fit(sf.MultivariateNormal(), x)


def test_rows_and_columns_named_in_other_ways(rng):
    frame = pd.DataFrame(rng.normal(size=(30, 2)) * [1, 100], columns=[2020, "b"])
    model = sf.fit(sf.MultivariateNormal(), frame).model
    expected = model.logpdf(frame.to_numpy())
    assert_array_equal(model.logpdf(frame[["b", 2020]]), expected)
    for row in frame.iloc[0].iloc[::-1], dict(frame.iloc[0]):
        assert model.logpdf(row) == pytest.approx(expected[0])
