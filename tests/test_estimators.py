import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn.mixture
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import suffice as sf
from suffice import estimators
from suffice.estimators import RDA, BayesClassifier, GaussianImputer, GaussianMixture

TABULAR = [getattr(estimators, name)() for name in estimators.__all__ if name != "HMMClassifier"]


# The checks' tiny tables are singular, which is rightly reported.
@pytest.mark.filterwarnings("ignore::suffice.FitWarning", "ignore:Skipping check")
@pytest.mark.parametrize(
    "estimator", [*TABULAR, BayesClassifier(sf.MultivariateNormal())], ids=repr
)
def test_scikit_learns_checks(estimator):
    check_estimator(estimator)


@pytest.fixture
def clusters(rng):
    y = np.repeat([0, 1], 150)
    return rng.normal(size=(300, 3)) @ [[1, 1, 0], [0, 0.3, 0], [0, 0, 1]] + 7 * y[:, None], y


@pytest.mark.parametrize("kind", ["full", "tied", "diag", "spherical"])
def test_attributes_agree_with_scikit_learns(kind, clusters):
    x, _ = clusters
    ours = GaussianMixture(2, covariance_type=kind).fit(x)
    peer = sklearn.mixture.GaussianMixture(
        2, covariance_type=kind, reg_covar=0, tol=1e-12, means_init=ours.means_
    ).fit(x)
    for name in "weights_", "means_", "covariances_", "precisions_", "lower_bound_":
        assert_allclose(getattr(ours, name), getattr(peer, name), 1e-4, 1e-6)
    for name in "bic", "aic", "score", "predict":
        assert_allclose(getattr(ours, name)(x), getattr(peer, name)(x), 1e-8)
    draws, components = ours.sample(50)
    assert (ours.predict(draws) == components).all()


def test_pipelines_and_searches_take_missing_cells(clusters, rng):
    x, y = clusters
    frame = pd.DataFrame(np.where(rng.random(x.shape) < 0.15, np.nan, x), columns=list("abc"))
    filled = GaussianImputer(2).set_output(transform="pandas").fit_transform(frame)
    assert list(filled.columns) == list("abc")
    assert np.abs(filled - x).to_numpy()[frame.isna()].mean() < 0.8
    assert (
        cross_val_score(make_pipeline(GaussianImputer(), LogisticRegression()), frame, y).mean()
        > 0.97
    )
    search = GridSearchCV(GaussianMixture(), {"n_components": [1, 2]}).fit(
        frame.sample(frac=1, random_state=0)
    )
    assert search.best_params_ == {"n_components": 2}


@pytest.mark.parametrize("library", [pd, pl], ids=["pandas", "polars"])
@pytest.mark.parametrize("step", [e for e in TABULAR if hasattr(e, "transform")], ids=repr)
def test_transformers_keep_frames_in_a_searched_pipeline(step, library, clusters):
    frame = library.DataFrame(dict(zip("abc", clusters[0].T, strict=True)))
    pipeline = make_pipeline(clone(step), RDA()).set_output(transform=library.__name__)
    search = GridSearchCV(pipeline, {"rda__alpha": [0.1, 0.9]}, cv=2).fit(frame, clusters[1])
    assert search.best_score_ > 0.97
    assert isinstance(search.best_estimator_[:-1].transform(frame), library.DataFrame)


@pytest.mark.parametrize(
    "estimator",
    [*TABULAR, BayesClassifier(sf.Logistic()), estimators.LDA(covariance=sf.Blend(np.eye(3)))],
    ids=repr,
)
def test_saved_estimators_answer_alike_and_hold_no_rows(estimator, clusters, tmp_path):
    frame, y = pd.DataFrame(clusters[0], columns=list("abc")), np.array(["no", "yes"])[clusters[1]]
    fitted = clone(estimator).fit(frame, y)
    sf.save(fitted, tmp_path / "e.json")
    loaded = sf.load(tmp_path / "e.json")
    assert loaded.get_params() == fitted.get_params()
    assert repr(float(frame["a"][7])) not in (tmp_path / "e.json").read_text()
    for name in {"predict", "predict_proba", "transform"} & set(dir(fitted)):
        np.testing.assert_array_equal(getattr(loaded, name)(frame), getattr(fitted, name)(frame))
    if isinstance(fitted, estimators.LDA | estimators.PCA):
        assert (
            loaded.partial_fit(frame[:9], y[:9]).model_
            == fitted.partial_fit(frame[:9], y[:9]).model_
        )
