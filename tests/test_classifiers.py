import warnings

import numpy as np
import pandas as pd
import pytest
from conftest import reference_cases, shared_path
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, special, stats
from sklearn import covariance
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, SimpleImputer
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline

import suffice as sf
from suffice.estimators import LDA, QDA, RDA, BayesClassifier

ALL = [LDA(), QDA(), RDA(), BayesClassifier(sf.MultivariateNormal())]


def table(case, key="file"):
    frame = pd.read_csv(shared_path(case[key] or case["file"]))
    return frame[case["columns"]], frame[case["label"]]


@pytest.mark.parametrize("case", reference_cases("classifier"))
def test_agreement_with_mass(case):
    (x, y), (test, _), expected = table(case), table(case, "test_file"), case["expected"]
    fitted = {"lda": LDA, "qda": QDA}[case["model"]["kind"]](unbiased="moment" in case["id"]).fit(
        x, y
    )
    assert np.flatnonzero(fitted.predict(x) != y).tolist() == expected["train_wrong_rows"]
    assert_allclose(fitted.priors_, expected["priors"])
    assert_allclose(fitted.predict_proba(test)[:5], expected["posterior_first5"], 1e-7, 1e-250)
    if "test_predictions" in expected:
        assert list(map(str, fitted.predict(test))) == expected["test_predictions"]


@pytest.mark.parametrize("case", reference_cases("classifier_missing"))
def test_missing_cells_agree_with_lavaan(case):
    fitted, expected = QDA().fit(*table(case)), case["expected"]
    for name, model in zip(fitted.classes_, fitted.model_.models, strict=True):
        assert_allclose(model.mean, expected["per_class"][name]["mean"], 1e-7)
        assert_allclose(model.cov, expected["per_class"][name]["cov"], 1e-6)
    assert fitted.predict(table(case, "test_file")[0]).tolist() == expected["test_predictions"]


@pytest.fixture
def easy(rng):
    y, x = np.repeat([0, 1], 100), rng.normal(size=(200, 2))
    x[:, 0] += 6 * y
    return x, y


def classes(rng, n, d=5, k=3):
    roots, y = rng.normal(size=(k, d, d)), np.arange(n) % k
    return rng.normal(size=(k, d))[y] + np.einsum(
        "nij,nj->ni", roots[y], rng.normal(size=(n, d))
    ), y


@pytest.mark.parametrize("estimator", ALL, ids=repr)
def test_units_offsets_and_redundant_columns_change_nothing(estimator, easy, rng):
    x, y = easy
    for changed in (
        x * 0.01,
        x * [1e-6, 1e6],
        x + 1e9,
        np.c_[x, np.full(200, 0.1)],
        np.c_[x, x, 0 * y],
    ):
        assert clone(estimator).fit(changed, y).score(changed, y) == 1
    x, y = classes(rng, 90)
    expected, changed = (
        clone(estimator).fit(x, y).predict_proba(x),
        x * np.geomspace(1e-8, 1e8, 5) + [1e-3, 0, 1e4, 0, 0],
    )
    assert_allclose(clone(estimator).fit(changed, y).predict_proba(changed), expected, atol=1e-8)


@pytest.mark.parametrize(
    "estimator",
    [*ALL, BayesClassifier(), BayesClassifier(sf.Logistic()), LDA(covariance="thresholded")],
    ids=repr,
)
def test_weights_equal_repeats_and_batches_equal_the_whole(estimator, rng):
    (x, y), weights = classes(rng, 150), rng.integers(0, 4, 150)
    expected = clone(estimator).fit(x, y, weights).predict_proba(x)
    assert_allclose(
        clone(estimator).fit(x.repeat(weights, 0), y.repeat(weights)).predict_proba(x),
        expected,
        atol=1e-7,
    )
    streamed = clone(estimator)
    for part in np.array_split(y.argsort(kind="stable"), 4):
        streamed.partial_fit(x[part], y[part], [0, 1, 2], weights[part])
        assert streamed.predict_proba(x).shape == (150, 3)
    assert_allclose(streamed.predict_proba(x), expected, atol=1e-7)


@pytest.mark.parametrize("d", [1, 7, 33, 70])
def test_wide_and_long_tables_agree_with_scikit_learn(d, rng):
    x, y = classes(rng, 40_000 if d < 40 else 3000, d)
    x += rng.normal(size=x.shape)
    lda, peer = LDA().fit(x, y), LinearDiscriminantAnalysis(solver="lsqr").fit(x, y)
    assert_allclose(lda.covariance_, peer.covariance_, 1e-9, 1e-12)
    assert_allclose(lda.predict_proba(x), peer.predict_proba(x), 1e-7)
    assert_allclose(
        special.softmax(x @ lda.coef_.T + lda.intercept_, axis=1), peer.predict_proba(x), 1e-7
    )
    normals = [
        stats.multivariate_normal(x[y == j].mean(0), np.cov(x[y == j].T, bias=True))
        for j in range(3)
    ]
    joint = np.array([normal.logpdf(x) for normal in normals]).T + np.log(np.bincount(y))
    assert_allclose(
        QDA().fit(x, y).predict_log_proba(x), special.log_softmax(joint, axis=1), 1e-7, 1e-9
    )


@pytest.mark.parametrize("target", ["diag", "spherical"])
def test_rda_follows_its_formula(target, rng):
    x, y = classes(rng, 50)
    scatters = [np.cov(x[y == j].T, bias=True) * (y == j).sum() for j in range(3)]
    for j, cov in enumerate(RDA(0.3, 0.2, target=target).fit(x, y).covariance_):
        blended = (0.7 * scatters[j] + 0.3 * sum(scatters)) / (0.7 * (y == j).sum() + 0.3 * 50)
        toward = (
            np.diag(blended.diagonal()) if target == "diag" else np.eye(5) * blended.trace() / 5
        )
        assert_allclose(cov, 0.8 * blended + 0.2 * toward)


def test_rda_beats_lda_and_qda_on_sonar():
    frame = pd.read_csv(shared_path("sonar.csv"))
    x, y, folds = (
        frame.iloc[:, :60].to_numpy(),
        frame.iloc[:, 60],
        RepeatedStratifiedKFold(n_repeats=2, random_state=0),
    )
    lda, qda, rda = (cross_val_score(e, x, y, cv=folds).mean() for e in ALL[:3])
    assert rda > max(lda, qda) + 0.02


def test_with_missing_cells_qda_beats_imputation(rng):
    x, y = classes(rng, 6000)
    x[rng.random(x.shape) < 0.3] = np.nan
    train, test = (x[:900], y[:900]), (x[900:], y[900:])
    with warnings.catch_warnings(action="ignore"):
        peers = [
            make_pipeline(i, QuadraticDiscriminantAnalysis()).fit(*train).score(*test)
            for i in (SimpleImputer(), IterativeImputer())
        ]
    qda = QDA().fit(*train)
    assert min(qda.score(*test), RDA().fit(*train).score(*test)) > max(peers)
    assert_allclose(qda.predict_proba([[np.nan] * 5])[0], qda.priors_)
    assert_allclose(RDA(0, 0).fit(*train).covariance_, qda.covariance_)


def test_lda_with_missing_cells_is_a_maximum(rng):
    x, y = classes(rng, 120, 3)
    x[rng.random(x.shape) < 0.3] = np.nan
    fitted = LDA().fit(x, y)

    def loglik(size):
        mix = np.eye(3) + size * rng.normal(size=(3, 3))
        moved = [
            sf.MultivariateNormal(m + size * rng.normal(size=3), mix @ fitted.covariance_ @ mix.T)
            for m in fitted.means_
        ]
        return sum(model.loglik(x[y == j]) for j, model in enumerate(moved))

    assert loglik(0) > max(loglik(1e-3) for _ in range(50))


@pytest.mark.parametrize("estimator", ALL, ids=repr)
def test_a_column_never_observed_in_a_class_is_named(estimator, easy):
    x, y = easy
    with pytest.raises(sf.DataError, match="column 'b' is missing in class 'late'"):
        clone(estimator).fit(
            pd.DataFrame({"a": x[:, 0], "b": np.where(y, np.nan, x[:, 1])}),
            np.where(y, "late", "early"),
        )


@pytest.mark.parametrize("gaps", [0, 0.1])
def test_too_few_rows_give_a_working_model_and_point_to_rda(gaps, rng):
    y = np.arange(430) % 2
    x = rng.normal(size=(430, 60)) + y[:, None]
    x[rng.random(x.shape) < gaps] = np.nan
    assert RDA().fit(x[:30], y[:30]).score(x[30:], y[30:]) > 0.97
    for estimator, named in (LDA(), "covariance"), (QDA(), "class 0"):
        with pytest.warns(sf.FitWarning, match=f"{named}.*singular.*RDA"):
            assert estimator.fit(x[:30], y[:30]).score(x[30:], y[30:]) > 0.9


def test_a_class_of_one_row(easy):
    x, y = np.r_[easy[0], [[30, 30]]], np.r_[easy[1], 2]
    with pytest.warns(sf.FitWarning, match="class 2 is singular.*RDA"):
        assert QDA().fit(x, y).predict([[29, 31], [0, 0]]).tolist() == [2, 0]
    assert LDA().fit(x, y).predict([[29, 31]]) == [2]


def test_priors_and_losses_move_the_boundary(easy):
    grid = np.c_[np.linspace(0, 6, 601), np.zeros(601)]
    chances = LDA().fit(*easy).predict_proba(grid)[:, 1]
    assert_array_equal(LDA(loss=[[0, 1], [99, 0]]).fit(*easy).predict(grid), chances > 0.01)
    assert_array_equal(LDA(priors=[0.99, 0.01]).fit(*easy).predict(grid), chances > 0.99)


def test_naive_bayes_on_mixed_columns():
    frame = pd.DataFrame(
        {"pet": ["cat", "cat", "dog", "dog", None, "dog"], "visits": [0, 2, 1, 5, 7, None]}
    )
    model = sf.Independent({"pet": sf.Categorical(), "visits": sf.Poisson()})
    fitted = BayesClassifier(model).fit(frame, list("aaabbb"))
    # Half a count is added to shares of each class's three rows.
    joint = np.array([2.5 / 4, 0.5 / 4]) * stats.poisson.pmf(3, [1, 6])
    new = pd.DataFrame({"pet": ["cat", "emu"], "visits": [3, None]})
    assert_allclose(fitted.predict_proba(new), [joint / joint.sum(), [0.5, 0.5]])
    streamed = (
        BayesClassifier(model)
        .partial_fit(frame[:2], ["a"] * 2, ["a", "b"])
        .partial_fit(frame[2:], list("abbb"))
    )
    assert_allclose(streamed.predict_proba(new), fitted.predict_proba(new))


def test_mixtures_as_classes_solve_exclusive_or(rng):
    corners = rng.integers(2, size=(400, 2))
    x, y = 8 * corners + rng.normal(size=(400, 2)), corners.sum(axis=1) % 2
    assert BayesClassifier(sf.Mixture(sf.MultivariateNormal(), 2)).fit(x, y).score(x, y) == 1


def test_covariances_for_few_rows(rng):
    x = classes(rng, 12, 20, 1)[0] * np.geomspace(1, 30, 20)
    cov, sds = np.cov(x.T, bias=True), x.std(axis=0)
    assert_allclose(sf.LedoitWolf(standardize=False).estimate(x), covariance.ledoit_wolf(x)[0])
    assert_allclose(
        sf.LedoitWolf().estimate(x), covariance.ledoit_wolf(x / sds)[0] * np.outer(sds, sds)
    )
    assert_allclose(sf.Blend(np.eye(20), 0.25).estimate(x), 0.25 * np.eye(20) + 0.75 * cov)
    assert_allclose(sf.Diagonal().estimate(x), np.diag(sds**2))
    sparse = sf.Thresholded(0.3).estimate(x)
    assert_array_equal(sparse != 0, abs(np.corrcoef(x.T)) >= 0.3)
    assert_allclose(sparse.diagonal(), sds**2)
    x[rng.random(x.shape) < 0.1] = np.nan
    for estimate in sparse, sf.LedoitWolf().estimate(x):
        assert np.linalg.eigvalsh(estimate)[0] > 0
    assert_allclose(sf.Diagonal().estimate(x).diagonal(), np.nanvar(x, axis=0), 1e-5)


def test_bayes_errors_agree_with_quadrature():
    first = sf.Normal(0, 1)
    for second in sf.Normal(2, 1), sf.Normal(2, 3):
        exact = integrate.quad(
            lambda x, s=second: min(0.3 * first.pdf(x), 0.7 * s.pdf(x)), -15, 15, limit=200
        )[0]
        value, se = sf.bayes_error([first, second], [0.3, 0.7])
        assert (se == 0) == (second.sd == 1)
        assert abs(value - exact) < 3 * se + 1e-7
    tilted = [sf.MultivariateNormal(mean, [[2, 1], [1, 2]]) for mean in ([0, 0], [1, -1])]
    assert sf.mahalanobis(*tilted) == pytest.approx(2**0.5)
    assert sf.bayes_error(tilted).value == pytest.approx(stats.norm.cdf(-(2**0.5) / 2))


def test_a_class_without_weight_is_left_out_of_a_batch_with_gaps(rng):
    X, y = rng.gamma(2, 1, (90, 2)), np.arange(90) % 3
    X[::7, 0] = np.nan
    learner = BayesClassifier(sf.Gamma()).partial_fit(X, y, sample_weight=y < 2)
    expected = BayesClassifier(sf.Gamma()).fit(X[y < 2], y[y < 2])
    assert_allclose(learner.predict_proba(X), expected.predict_proba(X))
    with pytest.raises(sf.DataError, match="every weight is zero"):
        BayesClassifier(sf.Gamma()).fit(X, y, np.zeros(90))


def test_the_mahalanobis_distance_matches_columns_by_name():
    first = sf.MultivariateNormal([0, 5], [1, 4], columns=["a", "b"])
    second = sf.MultivariateNormal([7, 0], [4, 1], columns=["b", "a"])
    assert sf.mahalanobis(first, second) == pytest.approx(1)
    with pytest.raises(sf.ModelError, match="different columns"):
        sf.mahalanobis(first, sf.MultivariateNormal([0, 5], [1, 4], columns=["a", "c"]))


def test_errors_split_into_their_causes():
    truth = [sf.MultivariateNormal([0, 0], [1, 1]), sf.MultivariateNormal([1, 0], [6, 6])]
    linear, quadratic = (sf.split_error(e, truth, 40, repeats=10, draws=20_000) for e in ALL[:2])
    assert linear.bayes.value == pytest.approx(sf.bayes_error(truth).value, abs=4 * linear.bayes.se)
    assert quadratic.model.value < 1e-3 < 0.1 < linear.model.value
    assert quadratic.estimation.value > 3 * quadratic.estimation.se
    assert sum(part.value for part in linear[:3]) == pytest.approx(linear.total.value)


@pytest.mark.parametrize("estimator", ALL[:3])
def test_redundant_columns_change_nothing_when_cells_are_missing(estimator, rng):
    y, z = np.repeat([0, 1], 200), rng.normal(size=400)
    x = np.c_[z, z + 0.02 * rng.normal(size=400) + 0.1 * y, rng.normal(size=400)]
    x[rng.random(400) < 0.1, 2] = x[0, 0] = np.nan
    wider = np.c_[x, np.ones(400), 3 * x[:, 2] + 1]
    expected = clone(estimator).fit(x, y).predict_proba(x)
    assert_allclose(clone(estimator).fit(wider, y).predict_proba(wider), expected, atol=0.02)


@pytest.mark.parametrize("estimator", ALL)
def test_a_column_that_was_constant_has_no_effect_however_far_it_moves(estimator, rng):
    x, y = np.c_[rng.normal(size=(60, 2)), np.zeros(60)], np.arange(60) % 3
    fitted = clone(estimator).fit(x, y)
    assert_allclose(fitted.predict_proba(x + np.r_[0, 0, 1e9]), fitted.predict_proba(x), 1e-9)
    assert sf.Diagonal().estimate(x + 2020)[2, 2] < 1e-20


def test_rda_ignores_the_order_and_signs_of_columns(rng):
    x, y = rng.normal(size=(60, 12)) @ rng.normal(size=(12, 12)), np.arange(60) % 2
    x[:, 0] += y
    turned = x[:, ::-1] * rng.choice([-1, 1], 12)
    expected = RDA().fit(x, y).predict_proba(x)
    assert_allclose(RDA().fit(turned, y).predict_proba(turned), expected, 1e-7)


def test_misleading_priors_and_weights_are_refused(rng):
    x, y = rng.normal(size=(30, 2)), pd.Series(["a"] * 10 + ["b"] * 20)
    with pytest.raises(sf.ModelError, match="sort_index"):
        LDA(priors=y.value_counts(normalize=True)).fit(x, y)
    with pytest.raises(sf.FitError, match="Weights count rows"):
        sf.LedoitWolf().estimate(x, np.full(30, 1 / 30))


def test_shrinkage_helps_with_columns_that_are_constant_in_a_class():
    x, y = load_digits(return_X_y=True)
    with pytest.warns(sf.FitWarning, match="singular"):
        assert QDA(covariance="ledoit-wolf").fit(x[::2], y[::2]).score(x[1::2], y[1::2]) > 0.93


def test_an_empty_row_counts_toward_its_prior_in_batches_too(rng):
    x, y = rng.gamma(3, size=(60, 1)), np.arange(60) % 2
    x[4] = np.nan
    batches = BayesClassifier(sf.Gamma()).partial_fit(x[:30], y[:30]).partial_fit(x[30:], y[30:])
    assert_allclose(batches.priors_, [0.5, 0.5])
    assert_allclose(
        batches.predict_proba(x), BayesClassifier(sf.Gamma()).fit(x, y).predict_proba(x)
    )
