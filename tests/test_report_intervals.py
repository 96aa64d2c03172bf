"""The intervals on the page of a classifier, a projection or a mixture."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from test_reports import bracketed, lines_in

import suffice as sf
from suffice.estimators import (
    LDA,
    PCA,
    QDA,
    RDA,
    BayesClassifier,
    FisherDiscriminant,
    GaussianMixture,
)
from suffice.inference.uncertainty import reweighting


@pytest.fixture
def page(tmp_path):
    def page(estimator, X, y=None, weights=None):
        sf.report(estimator, tmp_path / "r.html", X, weights, labels=y)
        return (tmp_path / "r.html").read_text("utf-8")

    return page


def two_classes(rng, n):
    y = (np.arange(n) % 4 == 0) + 0
    return rng.normal(size=(n, 2)) * [3, 1] + y[:, None] * [0, 12], y


def width(cell):
    value, low, high = bracketed(cell)
    assert low < value < high
    return high - low


@pytest.mark.parametrize(
    ("estimator", "n"),
    [(QDA(), 400), (BayesClassifier(), 400), (GaussianMixture(2), 400)],
    ids=["qda", "naive", "mixture"],
)
def test_means_and_shares_have_their_textbook_intervals(page, rng, estimator, n):
    X, y = two_classes(rng, n)
    text = page(estimator.fit(X, y), X, y)
    expected = [np.ptp(stats.ttest_1samp(X[y == j, 0], 0).confidence_interval()) for j in (0, 1)]
    assert_allclose(sorted(map(width, lines_in(text, "mean[0]")[0][1:])), expected, 0.2)
    shares = (lines_in(text, "prior") + lines_in(text, "weight"))[0]
    assert width(shares[1]) == pytest.approx(
        np.ptp(stats.binomtest(n // 4, n).proportion_ci()), 0.2
    )


def test_a_principal_variance_has_its_chi_square_interval(page, rng):
    X = rng.normal(size=(2000, 3)) * [5, 2, 1]
    cell = lines_in(page(pca := PCA().fit(X), X), "score 1")[0][1]
    ends = pca.explained_variance_[0] * 1999 / stats.chi2.ppf([0.975, 0.025], 1999)
    assert width(cell) == pytest.approx(np.ptp(ends), 0.2)


@pytest.mark.parametrize("estimator", [PCA(1), FisherDiscriminant()], ids=["pca", "fisher"])
def test_a_direction_keeps_its_sign_in_every_refit(page, rng, estimator):
    y = np.arange(300) % 3
    X = rng.normal(size=(300, 2)) + np.outer(y, [4, -4])
    for line in map(lines_in, [page(estimator.fit(X, y), X, y)] * 2, ["column 0", "column 1"]):
        assert width(line[0][2]) < 0.5


def test_weights_count_rows_and_missing_cells_count_for_nothing(page, rng):
    X, y = two_classes(rng, 400)
    gaps = np.where((np.arange(400) % 3 > 0)[:, None] & [True, False], np.nan, X)
    plain, weighted, sparse = (
        width(lines_in(page(LDA().fit(own, y, weights), own, y, weights), "mean[0]")[0][1])
        for own, weights in ((X, None), (X, np.full(400, 9)), (gaps, None))
    )
    assert_allclose([3 * weighted, sparse / 3**0.5], plain, 0.25)


def test_an_unseen_symbol_has_jeffreys_interval_and_given_priors_have_none(page):
    X, y = pd.DataFrame({"s": list("ab" * 50 + "abc" * 10)}), np.repeat([0, 1], [100, 30])
    text = page(BayesClassifier(sf.Categorical(), priors=[0.5, 0.5]).fit(X, y), X, y)
    assert lines_in(text, "prior") == [["prior", "0.5", "0.5"]]
    high = bracketed(lines_in(text, "s.probs['c']")[0][1])[2]
    assert 0.5 < high / stats.beta.ppf(0.975, 0.5, 100.5) < 2


def test_a_page_says_why_it_has_no_intervals(page, rng, monkeypatch):
    X, y = two_classes(rng, 200)
    lda = LDA().fit(X[:100], y[:100])
    assert "give the report the rows" in page(lda, None)
    assert "not those that it was fitted to" in page(lda, X[100:], y[100:])
    assert "at least 8 rows per class" in page(LDA().fit(X[:20], y[:20]), X[:20], y[:20])
    assert "more rows than columns" in page(PCA(2).fit(wide := X.reshape(10, 40)), wide)
    monkeypatch.setattr(reweighting, "_MOST_SECONDS", -1e9)
    assert "refits would take over" in page(lda, X[:100], y[:100])


@pytest.mark.parametrize("method", ["pca", "fisher"])
def test_the_projection_command_has_them(run, tmp_path, rng, method):
    X, y = two_classes(rng, 100)
    pd.DataFrame(X, columns=["a", "b"]).assign(y=y).to_csv("t.csv", index=False)
    out = run(
        "project", "t.csv", "--method", method, "--label", "y", "--report", "r.html", "--json"
    )
    value, low, high = bracketed(lines_in((tmp_path / "r.html").read_text("utf-8"), "b")[0][2])
    assert low < value == pytest.approx(out["components"][0][1], 1e-6)
    assert value < high


def test_variances_that_coincide_get_no_interval_that_misses_its_estimate(page, rng):
    X = rng.normal(size=(300, 20))
    text = page(PCA().fit(X), X)
    cells = [cell for j in range(20) for cell in lines_in(text, f"score {j + 1}")[0][1:]]
    assert min(width(cell) for cell in cells if "(" in cell) > 0
    assert "(" not in cells[0]
    assert "cannot be bracketed" in text


@pytest.mark.parametrize(
    "estimator",
    [LDA(), RDA(), PCA(1), FisherDiscriminant(), BayesClassifier(sf.Laplace()),
     GaussianMixture(2, n_init=1, random_state=np.random.RandomState(0))],
    ids=lambda estimator: type(estimator).__name__,
)  # fmt: skip
def test_columns_are_matched_by_name(page, rng, estimator):
    X, y = two_classes(rng, 100)
    frame = pd.DataFrame(X, columns=["a", "b"])
    assert "In brackets" in page(estimator.fit(frame, y), frame[["b", "a"]].assign(z="q"), y)


def test_an_offset_changes_no_width(page, rng):
    X, y = two_classes(rng, 200)
    plain, far = (
        width(lines_in(page(LDA().fit(own, y), own, y), "mean[0]")[0][1]) for own in (X, X + 1.7e9)
    )
    assert far == pytest.approx(plain, 0.03)


def test_a_sample_stands_for_a_large_table_and_says_so(page, rng, monkeypatch):
    X, y = two_classes(rng, 20_000)
    whole = page(qda := QDA().fit(X, y), X, y)
    monkeypatch.setattr(reweighting, "_CELLS", 4000)
    sampled = page(qda, X, y)
    assert ["a sample of" in own for own in (whole, sampled)] == [False, True]
    assert_allclose(*(width(lines_in(own, "mean[0]")[0][1]) for own in (whole, sampled)), 0.2)


def test_a_users_subclass_has_its_parents_page(page, rng):
    X, y = two_classes(rng, 100)
    assert "In brackets" in page(type("Mine", (LDA,), {})().fit(X, y), X, y)


def test_an_unfitted_estimator_has_no_page(page):
    with pytest.raises(sf.ModelError, match="no report of LDA"):
        page(LDA(), None)
