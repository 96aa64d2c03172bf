"""Priors in fits, classifiers and the command; and the exponential family."""

import numpy as np
import pytest
from conftest import CommandFailed
from numpy.testing import assert_allclose
from scipy import optimize, stats
from scipy.special import expit
from sklearn.utils.estimator_checks import check_estimator

import suffice as sf
from examples import CATEGORICAL, SCALAR, STICKY, VECTOR
from suffice.estimators import BayesClassifier


def assert_is_the_mode(fit, log_posterior, point):
    """`point` is the fit's estimate in the coordinates that `log_posterior` takes."""
    best = optimize.minimize(lambda u: -log_posterior(u), np.add(point, 0.02))
    assert log_posterior(point) == pytest.approx(-best.fun, abs=1e-5)
    assert np.diff(fit.history).min(initial=0) > -1e-9


def test_map_with_no_formula():
    x = sf.Weibull(2, 3).sample(12, 0)
    fit = sf.fit(sf.Weibull(), x, prior={"shape": sf.Gamma(20, 0.05)})

    def log_posterior(u):
        return stats.weibull_min.logpdf(x, u[0], scale=u[1]).sum() + stats.gamma.logpdf(
            u[0], 20, scale=0.05
        )

    point = np.array(list(fit.params.values()))
    assert_is_the_mode(fit, log_posterior, point)
    assert fit.loglik == pytest.approx(fit.model.loglik(x))
    curvature = optimize.approx_fprime(
        point, lambda u: optimize.approx_fprime(u, log_posterior, 1e-5), 1e-4
    )
    assert_allclose(fit.cov, np.linalg.inv(-curvature), 0.01)


def test_a_flat_prior_gives_maximum_likelihood_and_a_range_binds():
    x = sf.Gamma(2, 3).sample(50, 0)
    assert sf.fit(sf.Gamma(), x, prior="flat").params == pytest.approx(
        sf.fit(sf.Gamma(), x).params, 1e-6
    )
    fit = sf.fit(sf.Gamma(), x, prior={"shape": sf.Uniform(5, 9)})
    assert fit.params == pytest.approx({"shape": 5, "scale": x.mean() / 5}, 1e-5)
    assert np.isnan(fit.se["shape"])


@pytest.mark.parametrize(
    ("prior", "log_prior"),
    [
        (
            sf.NormalInverseGamma(0, 3, 4, 2),
            lambda m, s: (
                stats.norm.logpdf(m, 0, s / 3**0.5) + stats.invgamma.logpdf(s * s, 4, scale=2)
            ),
        ),
        (
            {"mean": sf.Normal(1, 0.5), "var": sf.InverseGamma(4, 2)},
            lambda m, s: stats.norm.logpdf(m, 1, 0.5) + stats.invgamma.logpdf(s * s, 4, scale=2),
        ),
        (
            {"mean": sf.Cauchy(1, 0.2), "sd": sf.Gamma(9, 0.2)},
            lambda m, s: stats.cauchy.logpdf(m, 1, 0.2) + stats.gamma.logpdf(s, 9, scale=0.2),
        ),
    ],
    ids=["conjugate", "separate", "general"],
)
def test_map_inside_a_mixture(prior, log_prior):
    x = sf.Mixture([sf.Normal(-2, 1), sf.Normal(4, 1)], [0.3, 0.7]).sample(40, 0)
    fit = sf.fit(
        sf.Mixture(sf.Normal(), 2), x, prior={"components": prior, "weights": sf.Dirichlet([5, 5])}
    )

    def log_posterior(u):
        w, means, sds = expit(u[0]), u[1:3], np.exp(u[3:])
        loglik = np.log(stats.norm.pdf(x[:, None], means, sds) @ [w, 1 - w]).sum()
        return loglik + log_prior(np.array(means), sds).sum() + stats.beta.logpdf(w, 5, 5)

    a, b = fit.model.components
    assert_is_the_mode(
        fit,
        log_posterior,
        np.array([np.log(np.divide(*fit.model.weights)), a.mean, b.mean, *np.log([a.sd, b.sd])]),
    )
    assert a.mean < b.mean
    assert fit.loglik == pytest.approx(fit.model.loglik(x))


def test_map_inside_an_hmm():
    x = sf.HMM([sf.Poisson(2), sf.Poisson(9)], 2, [0.5, 0.5], STICKY).sample(40, 0)
    rows = [sf.Dirichlet([9, 2]), sf.Dirichlet([2, 9])]
    model = sf.HMM(sf.Poisson(), 2, initial=[0.5, 0.5])
    fit = sf.fit(model, x, prior={"rate": sf.Gamma(8, 0.5), "transitions": rows})

    def log_posterior(u):
        stay, rates = expit(u[:2]), np.exp(u[2:])
        moves = [[stay[0], 1 - stay[0]], [1 - stay[1], stay[1]]]
        loglik = sf.HMM(list(map(sf.Poisson, rates)), 2, [0.5, 0.5], moves).loglik(x)
        return (
            loglik + (stats.beta.logpdf(stay, 9, 2) + stats.gamma.logpdf(rates, 8, scale=0.5)).sum()
        )

    stay = fit.model.transitions.diagonal()
    assert_is_the_mode(
        fit, log_posterior, np.log([*stay / (1 - stay), *[e.rate for e in fit.model.emissions]])
    )


def test_a_prior_keeps_a_component_from_collapsing(rng):
    x = np.vstack([rng.normal(size=(30, 2)), np.full((10, 2), 8.0)])
    prior = sf.NormalInverseWishart([0, 0], 0.01, 4, np.eye(2))
    fit = sf.fit(sf.Mixture(sf.MultivariateNormal(), 2), x, prior=prior)
    alone = sf.posterior(sf.MultivariateNormal(), x[30:], prior)
    assert not fit.degenerate
    assert_allclose(fit.model.components[1].cov, alone.mode["cov"], 1e-6)


def test_map_with_gaps_and_in_columns(rng):
    x = rng.normal(size=(12, 2))
    x[:4, 1] = np.nan
    prior = sf.NormalInverseWishart([1, 1], 2, 5, np.eye(2))
    fit = sf.fit(sf.MultivariateNormal(), x, prior=prior)

    def log_posterior(u):
        root = np.array([[u[2], 0], u[3:]])
        return sf.MultivariateNormal(u[:2], root @ root.T).loglik(x) + prior.logpdf(
            u[:2], root @ root.T
        )

    assert_is_the_mode(
        fit,
        log_posterior,
        [*fit.model.mean, *np.linalg.cholesky(fit.model.cov)[[0, 1, 1], [0, 0, 1]]],
    )
    table = {"a": [0, 0, 0], "b": ["x", "x", "y"]}
    model = sf.Independent({"a": sf.Bernoulli(), "b": sf.Categorical()})
    priors = {"a.p": sf.Beta(2, 2), "b": sf.Dirichlet([2, 2])}
    for fitted in (
        sf.fit(model, table, prior=priors).model,
        *sf.fit(sf.Mixture(model, 1), table, prior={"components": priors}).model.components,
    ):
        assert (fitted["a"].p, fitted["b"].probs[0]) == pytest.approx((0.2, 0.6))


def test_the_bayes_classifier_uses_predictive_densities(rng):
    X, y, new = rng.normal(size=(10, 3)), np.repeat([0, 1], 5), rng.normal(size=(4, 3))
    prior = sf.NormalInverseWishart(np.zeros(3), 1, 5, np.eye(3))
    logs = [
        [
            sf.posterior(sf.MultivariateNormal(), [*X[y == c], row], prior).log_evidence
            - sf.posterior(sf.MultivariateNormal(), X[y == c], prior).log_evidence
            for c in (0, 1)
        ]
        for row in new
    ]
    found = BayesClassifier(sf.MultivariateNormal(), "bayes", prior=prior).fit(X, y)
    assert_allclose(found.predict_proba(new)[:, 1], expit(np.diff(logs)[:, 0]))


@pytest.mark.parametrize("structure", ["full", "diag", "spherical"])
def test_fewer_rows_than_columns_in_any_units_and_in_batches(structure, rng, tmp_path):
    y = np.tile([0, 1], 108)
    X = rng.normal(size=(216, 40)) + y[:, None]
    units = 1e6 if structure == "spherical" else 10.0 ** rng.uniform(-6, 6, 40)
    model = BayesClassifier(sf.MultivariateNormal(structure=structure), "bayes")
    expected = model.fit(X[:16], y[:16]).predict_proba(X[16:])
    assert model.score(X[16:], y[16:]) > 0.95
    assert_allclose(
        model.fit(X[:16] * units, y[:16]).predict_proba(X[16:] * units), expected, 0, 1e-7
    )
    sf.save(model.fit(X[:6], y[:6]).partial_fit(X[6:16], y[6:16]), tmp_path / "c.json")
    assert_allclose(sf.load(tmp_path / "c.json").predict_proba(X[16:]), expected, 0, 1e-7)


def test_gibbs_errs_at_most_twice_as_often_as_bayes(rng):
    prior, errors = sf.NormalInverseGamma(0, 0.3, 3, 2), {"bayes": [], "gibbs": []}
    y = np.tile([0, 1], 203)
    for seed in range(100):
        truths = sf.posterior(sf.Normal(), prior=prior).sample(2, rng)
        X = np.column_stack([truth.sample(203, rng) for truth in truths]).reshape(-1, 1)
        for method, own in errors.items():
            fitted = BayesClassifier(method=method, prior=prior, random_state=seed).fit(
                X[:6], y[:6]
            )
            own.append(1 - fitted.score(X[6:], y[6:]))
    assert np.mean(errors["bayes"]) < np.mean(errors["gibbs"]) <= 2 * np.mean(errors["bayes"])


@pytest.mark.filterwarnings("ignore")
def test_the_bayes_classifier_keeps_scikit_learns_contract():
    check_estimator(BayesClassifier(sf.MultivariateNormal(), "bayes"))


def test_naive_bayes_on_mixed_columns():
    table = {
        "size": [1.0, 1.0, 5.0, 6.5],
        "colour": ["red", "red", "blue", None],
        "n": [0, 0, 3, 4],
    }
    model = sf.Independent({"size": sf.Normal(), "colour": sf.Categorical(), "n": sf.Poisson()})
    fitted = BayesClassifier(model, "bayes").fit(table, list("aabb"))
    assert fitted.predict({"size": [1.2, 6], "colour": ["blue", "red"], "n": [1, 5]}).tolist() == [
        "a",
        "b",
    ]


NOT_EXPONENTIAL = """StudentT Logistic Cauchy Gumbel GEV Uniform LogLogistic GeneralizedPareto
Shifted MultivariateT"""


@pytest.mark.parametrize("model", SCALAR + CATEGORICAL + VECTOR, ids=lambda m: m.name)
def test_the_density_factorises(model):
    x = model.sample(20, 0)
    if type(model).__name__ in NOT_EXPONENTIAL.split():
        with pytest.raises(sf.ModelError, match="not an exponential family"):
            model.sufficient_statistic(x)
        return
    g = model.sufficient_statistic(x) @ model.natural_parameters - model.log_partition
    assert_allclose(g + model.log_base_measure(x), model.logpdf(x), 1e-9, 1e-11)


def test_the_statistic_needs_no_parameters_and_reads_well():
    assert sf.Gamma().sufficient_statistic([1.0]).tolist() == [[0, 1]]
    with pytest.raises(sf.ModelError, match="only when its shape is given"):
        sf.Weibull().sufficient_statistic([1.0])
    assert sf.LogNormal().summarize(np.exp([1, 3])).values == pytest.approx(
        {"mean of log x": 2, "variance of log x": 1}
    )


@pytest.mark.parametrize(
    "model", [m for m in SCALAR + CATEGORICAL + VECTOR if m._summarizable], ids=lambda m: m.name
)
def test_summaries_show_their_numbers_and_save(model, tmp_path):
    template, x = model._blanked(), model.sample(200, 0)
    summary = template.summarize(x)
    sf.save(summary, tmp_path / "s.json")
    assert summary.values
    assert repr(sf.load(tmp_path / "s.json")) == repr(summary)
    assert sf.fit(template, sf.load(tmp_path / "s.json")).model == sf.fit(template, summary).model


def test_the_command_prints_both_estimates_and_goes_on_tomorrow(run, tmp_path):
    (tmp_path / "a.csv").write_text("id,Wait\n1,2\n2,4\n3,>3\n")
    (tmp_path / "b.csv").write_text("id;wait\n4;1,5\n5;2,5\n")
    first = (
        "bayes",
        "a.csv",
        "-c",
        "wait",
        "-f",
        "exponential",
        "--prior",
        "rate=gamma(2, scale=0.5)",
    )
    assert "ML ± se" in run(*first, "--save", "p.json")
    found = run("bayes", "b.csv", "--update", "p.json", "--save", "p.json", "--json")
    assert found["mean"]["rate"] == pytest.approx(6 / 15)
    assert found["ml"]["params"]["rate"] == pytest.approx(4 / 13, 1e-6)
    assert sf.load("p.json").n == 5
    assert run("apply", "p.json", "b.csv").splitlines()[0].endswith("loglik")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--prior", "mean=normal(0)"], "a number for each of: mean, sd"),
        (["--prior", "mean=normal(0,-1)"], "above 0"),
        (["--prior", "mu=normal(0,1)"], "not a blank"),
        (["--prior", "flat"], "improper"),
        (["--family", "poisson"], "Line 3"),
        (["--update", "a.csv"], "not a saved model"),
        (["--level", "95"], "between 0 and 1"),
    ],
    ids=range(7),
)
def test_the_command_explains_bad_input(options, message, run, tmp_path):
    (tmp_path / "a.csv").write_text("x\n2\n4.5\n")
    with pytest.raises(CommandFailed, match=message):
        run("bayes", "a.csv", *options)
