import io
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn.decomposition
from conftest import CommandFailed, reference_cases, shared_columns, shared_path
from numpy.testing import assert_allclose

import suffice as sf
from suffice.estimators import LDA, PCA, FisherDiscriminant, SelectBySeparability


def same_up_to_sign(rows, expected, tolerance=1e-7):
    expected = np.array(expected)
    assert_allclose(
        rows * np.sign((rows * expected).sum(axis=1, keepdims=True)), expected, tolerance, tolerance
    )


@pytest.mark.parametrize("case", reference_cases("pca"))
def test_components_agree_with_prcomp(case):
    fitted = PCA(standardize=case["model"]["standardize"]).fit(
        shared_columns(case["file"], case["columns"])
    )
    assert_allclose(fitted.explained_variance_, case["expected"]["variances"], 1e-9)
    same_up_to_sign(
        fitted.components_[: len(case["expected"]["components"])], case["expected"]["components"]
    )


@pytest.mark.parametrize(
    "case", reference_cases("iris_lda_moment", "pima_lda_moment", "vowel_lda_moment")
)
def test_fishers_directions_agree_with_mass(case):
    frame = pd.read_csv(shared_path(case["file"]))
    fitted = FisherDiscriminant().fit(frame[case["columns"]], frame[case["label"]])
    assert_allclose(fitted.explained_variance_ratio_, case["expected"]["proportion_of_trace"], 1e-8)
    same_up_to_sign(fitted.components_, np.transpose(case["expected"]["scaling"]))
    assert_allclose(
        fitted.within_scatter_ + fitted.between_scatter_,
        frame[case["columns"]].cov() * (len(frame) - 1),
    )


def test_an_offset_costs_nothing(rng):
    x = rng.normal(size=(200, 2))
    x[100:, 0] += 6
    assert_allclose(PCA().fit(x + 1e8).explained_variance_, [9.8487, 1.0154], atol=1e-4)


@pytest.mark.parametrize("shape", [(300, 6), (20, 90), (50_000, 9)])
@pytest.mark.parametrize("whiten", [False, True])
def test_whole_weighted_and_batched_fits_agree_with_scikit_learn(shape, whiten, rng):
    x, weights = (
        rng.normal(size=shape) * rng.uniform(1, 5, shape[1]) + 3,
        rng.integers(1, 3, shape[0]),
    )
    peer = sklearn.decomposition.PCA(4, whiten=whiten, svd_solver="full").fit(
        x.repeat(weights, axis=0)
    )
    streamed = PCA(4, whiten=whiten)
    for part in np.split(np.arange(len(x)), [1, 2, 11]):
        streamed.partial_fit(x[part], sample_weight=weights[part])
    for ours in PCA(4, whiten=whiten).fit(x, sample_weight=weights), streamed:
        for name in "components_", "explained_variance_ratio_", "singular_values_":
            assert_allclose(getattr(ours, name), getattr(peer, name), 1e-7, 1e-9)
        assert_allclose(ours.transform(x), peer.transform(x), 1e-6, 1e-7)
        errors = ((peer.inverse_transform(peer.transform(x)) - x) ** 2).sum(axis=1)
        assert_allclose(ours.reconstruction_error(x), errors, 1e-6)
    assert PCA(0.8).fit(x).n_components_ == sklearn.decomposition.PCA(0.8).fit(x).n_components_


@pytest.mark.parametrize("n", [200, 60_000])
def test_small_components_of_ill_conditioned_data(n, rng):
    lengths, scores = np.geomspace(1, 1e-10, 6), rng.normal(size=(n, 6))
    x = (
        np.linalg.qr(scores - scores.mean(axis=0))[0]
        * lengths
        @ np.linalg.qr(rng.normal(size=(6, 6)))[0]
    )
    assert_allclose(PCA().fit(x).singular_values_, lengths, 1e-5)


@pytest.mark.parametrize("gaps", [0, 0.05])
def test_a_wide_table_never_forms_its_covariance(gaps, rng):
    whole = rng.normal(size=(40, 3)) @ rng.normal(size=(3, 30_000)) + 0.1 * rng.normal(
        size=(40, 30_000)
    )
    x = np.where(rng.random(whole.shape) < gaps, np.nan, whole)
    tracemalloc.start()
    fitted = PCA(3).fit(x)
    restored = fitted.inverse_transform(fitted.transform(x))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 12 * x.nbytes
    assert np.std(restored - whole) < 0.11


def test_missing_cells_by_em(rng):
    x = rng.normal(size=(300, 4)) @ rng.normal(size=(4, 4))
    x[1:][rng.random((299, 4)) < 0.2] = np.nan
    fit, fitted = sf.fit(sf.MultivariateNormal(), x), PCA(2).fit(x)
    assert_allclose(
        fitted.explained_variance_,
        np.linalg.eigvalsh(fit.model.cov)[:1:-1] * fit.n / (fit.n - 1),
        1e-6,
    )
    assert_allclose(fitted.transform(x), fitted.transform(fit.model.impute(x).values), atol=1e-5)


def test_fisher_with_two_classes_and_a_singular_scatter(rng):
    y = np.arange(220) % 2
    x = rng.normal(size=(220, 50)) + y[:, None]
    fitted = FisherDiscriminant().fit(x[:, :3], y)
    direction = np.linalg.solve(fitted.within_scatter_, fitted.means_[1] - fitted.means_[0])
    assert_allclose(
        fitted.components_[0] / np.linalg.norm(fitted.components_),
        direction / np.linalg.norm(direction),
    )
    x = np.c_[x, x[:, 0], np.ones(220)]
    assert (
        (FisherDiscriminant().fit(x[:20], y[:20]).transform(x[20:])[:, 0] > 0) == y[20:]
    ).mean() > 0.9


def test_features_are_chosen_for_what_they_add(rng):
    y = np.arange(600) % 2
    noise = rng.normal(size=(600, 4))
    # The third says nothing alone, but cancels the first's noise; the second repeats the first.
    x = np.c_[
        y + noise[:, 0],
        y + noise[:, 0] + 0.3 * noise[:, 1],
        noise[:, 0] + 0.2 * noise[:, 2],
        noise[:, 3],
    ]
    fitted = SelectBySeparability(2).fit(x, y)
    assert fitted.get_support(indices=True).tolist() == [0, 2]
    assert fitted.scores_[1] > 10 * fitted.scores_[2]
    for count, separation in enumerate(fitted.separation_, 1):
        distance = LDA().fit(x[:, fitted.order_[:count]], y).distances_[0, 1]
        assert separation == pytest.approx(distance**2 / 4)


def test_the_error_curve_shows_where_features_begin_to_hurt(rng):
    y = np.arange(80) % 2
    x = rng.normal(size=(80, 55)) + y[:, None] * np.r_[[1.5] * 4, [0] * 51]
    fitted = SelectBySeparability().fit(x, y)
    assert fitted.error_curve_[fitted.n_features_ - 1] + 0.1 < fitted.error_curve_[-1]
    assert 2 <= fitted.n_features_ <= 15


@pytest.fixture
def frame(run, rng):
    kind = np.arange(150) % 3
    values = rng.normal(size=(150, 3)) * (1 + kind[:, None] ** 2) + 6 * np.eye(3)[kind]
    frame = pd.DataFrame(values, columns=["长", "b", "c"]).assign(
        kind=np.array(["x", "=y", "z"])[kind]
    )
    frame.loc[::17, "b"] = np.nan
    frame.to_csv("in.csv", index=False)
    return frame


def test_classify_and_apply(run, frame):
    models = run("classify", "in.csv", "--label", "kind", "--json")["models"]
    assert [model["model"] for model in models][-1] == "LDA"
    assert all(np.sum(model["confusion"], axis=1).tolist() == [50] * 3 for model in models)
    assert "Saved LDA" in run(
        "classify", "in.csv", "--label", "kind", "--model", "lda", "--save", "m.json"
    )
    fitted = LDA().fit(frame.iloc[:, :3], frame["kind"])
    sf.save(fitted, "e.json")
    for saved in "m.json", "e.json":
        written = pd.read_csv(io.StringIO(run("apply", saved, "in.csv")))
        assert (
            written["predicted"].str.lstrip("'").tolist()
            == fitted.predict(frame.iloc[:, :3]).tolist()
        )
        assert "=y" not in set(written["predicted"])


@pytest.mark.parametrize(
    ("options", "estimator"),
    [
        (["-k", 2, "--standardize"], PCA(2, standardize=True)),
        (["--method", "fisher", "--label", "kind"], FisherDiscriminant()),
    ],
)
def test_project_and_apply(run, frame, options, estimator):
    expected = estimator.fit_transform(frame.iloc[:, :3], frame["kind"])
    assert_allclose(
        run("project", "in.csv", *options, "--json")["shares"], estimator.explained_variance_ratio_
    )
    assert "cumulative" in run("project", "in.csv", *options, "--save", "m.json", "-o", "out.csv")
    assert (
        run("apply", "m.json", "in.csv").splitlines()
        == Path("out.csv").read_text("utf-8-sig").splitlines()
    )
    assert_allclose(pd.read_csv("out.csv")[["score_1", "score_2"]], expected, 1e-6, 1e-8)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["classify", "in.csv", "--label", "sort"], "no column 'sort'"),
        (["classify", "in.csv", "--label", "b"], "Line 2: the class is missing"),
        (["classify", "in.csv", "--label", "c"], "Each of the 150 rows has its own"),
        (["project", "in.csv", "--method", "fisher"], "with --label"),
        (["project", "in.csv", "-k", "7"], "from 1 to 3"),
    ],
)
def test_bad_requests(run, frame, arguments, message):
    with pytest.raises(CommandFailed, match=message):
        run(*arguments)


def test_redundant_columns_do_not_disturb_components_with_gaps(rng):
    x = np.where(rng.random((500, 4)) < 0.3, np.nan, rng.normal(size=(500, 4)))
    x = x[~np.isnan(x).all(axis=1)]
    variances = PCA().fit(np.c_[x, np.ones(len(x))]).explained_variance_
    assert_allclose(variances, [*PCA().fit(x).explained_variance_, 0], 1e-6, 1e-12)
    doubled = PCA().fit(np.c_[x, x]).explained_variance_[:4]
    assert_allclose(doubled, 2 * variances[:4], 1e-3)


def test_rounding_is_not_whitened_and_shares_are_not_counts(rng):
    x = rng.normal(size=(150, 3))
    assert not PCA(whiten=True).fit_transform(np.c_[x, x.sum(axis=1)] + 1e4)[:, 3].any()
    with pytest.raises(sf.DataError, match="Weights count rows"):
        PCA().fit(x, sample_weight=np.full(150, 1 / 150))


@pytest.mark.filterwarnings("ignore::suffice.FitWarning")
def test_held_out_error_on_noise_with_gaps_is_chance(rng):
    tables = np.where(rng.random((4, 40, 25)) < 0.3, np.nan, rng.normal(size=(4, 40, 25)))
    errors = [SelectBySeparability().fit(x, np.arange(40) % 2).error_curve_[-1] for x in tables]
    assert 0.38 < np.mean(errors) < 0.62


@pytest.mark.parametrize("slip", ["Cat", "cat."])
def test_labels_in_two_spellings_are_named(run, slip):
    Path("t.csv").write_text("x,y\n" + "1,cat\n2,dog\n3,cat\n5,dog\n" * 3 + f"4,{slip}\n", "utf-8")
    with pytest.raises(CommandFailed, match=f"'cat' and '{slip}' differ only in letter case"):
        run("classify", "t.csv", "--label", "y")


@pytest.mark.parametrize(("d", "k"), [(3, 2), (9, 9), (40, 20), (200, 3)])
def test_scores_do_not_depend_on_the_layout_of_the_table(d, k, rng):
    x = rng.normal(size=(300_000 // d, d)) * rng.uniform(1, 5, d) + 1e6
    by_rows, by_columns = (PCA(k, whiten=True).fit(own) for own in (x, np.asfortranarray(x)))
    expected = (x - x.mean(axis=0)) @ by_rows.model_.matrix.T
    assert_allclose(by_columns.transform(np.asfortranarray(x)), expected, atol=1e-6)
    assert by_columns.transform(x).flags.c_contiguous
    assert_allclose(by_rows.transform(x[::-2]), expected[::-2], atol=1e-6)
    assert_allclose(by_rows.transform(by_rows.inverse_transform(expected)), expected, atol=1e-6)
