"""Streamed and distributed fits against the same fits in memory."""

import os
import pickle
import signal
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import suffice as sf
from examples import CATEGORICAL, COMPOSED, SCALAR, SEQUENTIAL, STICKY, VECTOR
from suffice import estimators
from suffice.data.files import delimited
from suffice.data.streams import stores, streamed_rows, survey

pytestmark = pytest.mark.filterwarnings("ignore::suffice.FitWarning")


@pytest.fixture(autouse=True)
def as_if_large(monkeypatch):
    """No step may gather the rows, and a sample holds only some of them."""
    monkeypatch.setattr(streamed_rows, "MOST_GATHERED", 0)
    monkeypatch.setattr(stores, "_UNWRITTEN_BYTES", 5000)
    monkeypatch.setattr(survey, "_ROWS", 150)
    monkeypatch.setattr(survey, "_STEPS", 300)


@pytest.fixture
def streams(tmp_path):
    """A frame as CSV, as Parquet and in Dask."""

    def make(frame, kinds=("csv", "parquet", "dask")):
        frame.to_csv(tmp_path / "t.csv", index=False)
        frame.to_parquet(tmp_path / "t.parquet", row_group_size=170)
        for kind in kinds:
            if kind == "dask":
                yield dd.from_pandas(frame, npartitions=3, sort=False)
            else:
                yield sf.scan(tmp_path / f"t.{kind}", batch_rows=110)

    return make


def frame_of(model, x):
    if x.ndim == 1:
        return pd.DataFrame({"x": x})
    return pd.DataFrame(x, columns=model._layout[2] or list("abcdef")[: x.shape[1]]).infer_objects()


def assert_same(found, expected, tolerance=1e-9):
    assert (found.n, found.n_missing) == (pytest.approx(expected.n), expected.n_missing)
    assert found.loglik == pytest.approx(expected.loglik, 1e-10)
    for name, value in expected.params.items():
        assert_allclose(found.params[name], value, tolerance, tolerance * np.abs(value).max())


@pytest.mark.parametrize("truth", SCALAR + CATEGORICAL + VECTOR + COMPOSED, ids=lambda m: m.name)
def test_every_kind_of_model_agrees_from_the_same_start(truth, streams, rng):
    frame, template = frame_of(truth, truth.sample(500, 0)), truth._blanked()
    weights = rng.integers(0, 3, 500)
    expected = sf.fit(template, frame, weights=weights, start=truth)
    for stream in streams(frame.assign(w=weights), ["parquet", "dask"]):
        assert_same(sf.fit(template, stream, weights="w", start=truth), expected)
        assert expected.model.loglik(stream, "w") == pytest.approx(
            expected.model.loglik(frame, weights)
        )


@pytest.mark.parametrize(
    "truth",
    [SCALAR[0], SCALAR[3], VECTOR[0], VECTOR[3], *COMPOSED[:2], COMPOSED[7], COMPOSED[-1]],
    ids=lambda m: m.name,
)
def test_missing_cells_and_default_starts(truth, streams, rng):
    frame = frame_of(truth, truth.sample(500, 0)).assign(w=1)
    for name in frame.columns[:-1]:
        frame[name] = frame[name].mask(rng.random(500) < 0.15)
    frame.iloc[:180, 0] = None
    frame = frame.iloc[::-1].reset_index(drop=True)
    expected = sf.fit(truth._blanked(), frame.drop(columns="w"))
    for stream in streams(frame, ["csv"]):
        found = sf.fit(truth._blanked(), stream, weights="w")
        assert_same(found, expected, 1e-3)
        for name, se in expected.se.items():
            assert_allclose(pickle.loads(pickle.dumps(found)).se[name], se, 1e-2)


def test_censoring_that_begins_late(streams):
    x = sf.Gamma(3, 2).sample(500, 0).round(3)
    cells = [f">{v - 1:.3f}" if at > 400 and v > 6 else str(v) for at, v in enumerate(x)]
    (stream,) = streams(pd.DataFrame({"x": cells}), ["csv"])
    for model in sf.Gamma(), sf.Mixture(sf.Normal(), 2):
        expected = sf.fit(model, cells)
        assert_same(sf.fit(model, stream), expected, 1e-4)


def test_the_median_of_a_stream_is_exact(streams, monkeypatch):
    monkeypatch.setattr("suffice.data.medians._GATHERED", 5)
    frame = pd.DataFrame({"x": sf.Laplace(0, 2).sample(500, 0)})
    for model in sf.Laplace(), sf.Laplace(loc=1):
        for stream in streams(frame, ["parquet"]):
            assert_same(sf.fit(model, stream), sf.fit(model, frame))


def test_compare_parses_a_csv_once(streams, monkeypatch):
    frame, parsed, parse = pd.DataFrame({"x": sf.Gamma(3, 2).sample(500, 0)}), [], delimited._parse
    (stream,) = streams(frame, ["csv"])
    monkeypatch.setattr(
        delimited, "_parse", lambda text, *rest: parsed.append(len(text)) or parse(text, *rest)
    )
    found, expected = sf.compare(stream), sf.compare(frame)
    assert [fit.model.name for fit in found] == [fit.model.name for fit in expected]
    assert_allclose(found.scores, expected.scores, 1e-9)
    assert sum(parsed) == os.path.getsize(stream.paths[0]) - len("x\n")


@pytest.mark.parametrize("model", [sf.Normal(), sf.Weibull(2)], ids=repr)
def test_posteriors(model, streams):
    frame = pd.DataFrame({"x": sf.Weibull(2, 3).sample(500, 0)})
    expected = sf.posterior(model, frame)
    for stream in streams(frame):
        found = sf.posterior(model, stream)
        assert found.mean == pytest.approx(expected.mean, 1e-9)
        assert found.log_evidence == pytest.approx(expected.log_evidence, 1e-9)


def test_groups(streams, monkeypatch):
    monkeypatch.setattr(streamed_rows, "MOST_GATHERED", 1000)
    frame = pd.DataFrame({"x": sf.Weibull(2, 3).sample(300, 0), "g": list("abc") * 100})
    expected = sf.fit_groups(sf.Weibull(), frame, "g")
    for stream in streams(frame):
        found = sf.fit_groups(sf.Weibull(), stream, "g")
        assert list(found) == list(expected)
        assert_same(found["b"], expected["b"])


def long_table(truth, layout, rng):
    lengths = [400] if layout == "one" else [30, 5, 260, 1, 44, 60]
    frame = frame_of(truth, truth.sample(lengths, 0).data)
    frame["id"], frame["t"] = np.repeat(list("uvwxyz")[: len(lengths)], lengths), np.arange(400)
    return (
        frame.sample(frac=1, random_state=rng).reset_index(drop=True)
        if layout == "mixed"
        else frame
    )


@pytest.mark.parametrize("layout", ["runs", "mixed", "one"])
@pytest.mark.parametrize("truth", SEQUENTIAL[:3] + SEQUENTIAL[5:6], ids=lambda m: m.name)
def test_sequences_are_never_cut(truth, layout, streams, rng):
    frame, template = long_table(truth, layout, rng), truth._blanked()
    by = None if layout == "one" else "id"
    columns = list(frame.columns[:-2])
    data = sf.Sequences.from_frame(frame, by, "t", columns)
    expected = sf.fit(template, data, start=truth, max_iter=6)
    for stream in streams(frame):
        stream = sf.Sequences.from_frame(stream, by, "t", columns)
        assert_same(sf.fit(template, stream, start=truth, max_iter=6), expected)
        assert truth.loglik(stream) == pytest.approx(truth.loglik(data))


def test_a_default_hmm_fit_and_the_limit_on_one_sequence(streams, rng, monkeypatch):
    frame, model = long_table(SEQUENTIAL[2], "runs", rng), sf.HMM(sf.Poisson(), 2)
    (stream,) = streams(frame, ["parquet"])
    expected = sf.fit(model, sf.Sequences.from_frame(frame, "id", "t"))
    assert_same(sf.fit(model, sf.Sequences.from_frame(stream, "id", "t")), expected, 1e-3)
    monkeypatch.setattr("suffice.data.streams.regrouping.MOST_STEPS", 300)
    with pytest.raises(sf.DataError, match="limited to 300"):
        sf.fit(model, stream.selected(["x"]))


@pytest.fixture
def classes(rng):
    """Sorted by class, so that most batches lack most classes."""
    y = np.repeat(["b", "a", "c"], [250, 200, 50])
    return pd.DataFrame(
        rng.normal(size=(500, 3)) + (y[:, None] == ["a", "b", "c"]), columns=list("pqr")
    ), y


@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize(
    "estimator",
    [
        estimators.LDA(),
        estimators.QDA(covariance="ledoit-wolf"),
        estimators.QDA(),
        estimators.RDA(),
        estimators.FisherDiscriminant(),
        estimators.PCA(2),
        estimators.BayesClassifier(sf.Logistic()),
        estimators.BayesClassifier(method="bayes"),
        estimators.GaussianMixture(),
    ],
    ids=repr,
)
def test_estimators(estimator, gaps, classes, streams, rng):
    X, y = classes
    X = X.mask(rng.random(X.shape) < 0.1 * gaps)
    supervised = estimator.__sklearn_tags__().target_tags.required
    answer = next(
        filter(
            None,
            (
                getattr(estimator, name, None)
                for name in ("score_samples", "predict_proba", "transform")
            ),
        )
    )
    estimator.fit(X, y)
    expected = answer(X[:20])
    for stream in streams(
        X.assign(y=y) if supervised else X, ["parquet"] if gaps else ["csv", "dask"]
    ):
        estimator.fit(stream, "y" if supervised else None)
        assert_allclose(answer(X[:20]), expected, 0, 1e-6 if gaps else 1e-9)
        assert list(estimator.feature_names_in_) == list("pqr")


def test_labels_in_every_form(classes, streams, tmp_path):
    X, y = classes
    csv, frame = streams(X.assign(y=y), ["csv", "dask"])
    features, expected = (
        sf.scan(csv.paths[0], list("pqr"), batch_rows=99),
        estimators.LDA().fit(X, y),
    )
    for data, labels in [
        (features, "y"),
        (features, y),
        (features, sf.scan(csv.paths[0], "y")),
        (frame[list("pqr")], frame["y"]),
        (da.from_array(X.values, (120, 2)), da.from_array(y, 77)),
        ((X.assign(y=y)[at : at + 60] for at in range(0, 500, 60)), "y"),
    ]:
        assert_allclose(estimators.LDA().fit(data, labels).coef_, expected.coef_, 1e-9)
    with pytest.raises(sf.DataError, match="499 labels for 500 rows"):
        estimators.LDA().fit(features, y[1:])
    model = sf.Mixture(sf.MultivariateNormal(), 3)
    assert_same(sf.fit(model, features, labels="y"), sf.fit(model, X, labels=y))


def test_sequences_are_classified(streams, rng):
    frame = long_table(SEQUENTIAL[1], "runs", rng)
    frame["kind"] = np.where(frame.id < "x", "early", "late")
    data = sf.Sequences.from_frame(frame, "id", "t", "x")
    classifier = estimators.HMMClassifier(sf.HMM(sf.Normal(), 1))
    expected = classifier.fit(data, ["early"] * 3 + ["late"] * 3).predict_proba(data)
    for stream in streams(frame, ["csv", "dask"]):
        classifier.fit(sf.Sequences.from_frame(stream, "id", "t"), "kind")
        assert_allclose(classifier.predict_proba(data), expected, 1e-8)


def test_an_iterator_serves_one_pass_and_is_refused_more():
    x = sf.Gamma(2, 3).sample(300, 0)
    for items in iter(np.split(x, 3)), iter(x.tolist()):
        assert_same(sf.fit(sf.Gamma(), items), sf.fit(sf.Gamma(), x))
    table = x.reshape(-1, 3)
    assert_same(
        sf.fit(sf.MultivariateNormal(), iter(table)), sf.fit(sf.MultivariateNormal(), table)
    )
    assert sf.fit(sf.Categorical(), iter([["a"], ["b", "b"]])).model.symbols == ("a", "b")
    batches = iter(np.split(x, 3))
    with pytest.raises(sf.DataError, match=r"only once, and this fit of Weibull takes several"):
        sf.fit(sf.Weibull(), batches)
    with pytest.raises(sf.DataError, match="several passes"):
        sf.fit(sf.MultivariateNormal(), iter([table, [[1, None, 2]] * 2]))
    with pytest.raises(sf.DataError, match="no rows"):
        sf.fit(sf.Normal(), iter([]))


@pytest.mark.parametrize(("dtype", "order"), [("f8", "C"), ("f4", "F")])
def test_a_mapped_array_is_not_copied(dtype, order, tmp_path, rng):
    x = np.lib.format.open_memmap(tmp_path / "x.npy", "w+", dtype, (1_500_000, 4), order == "F")
    x[:] = rng.normal(size=x.shape)
    expected = sf.fit(sf.MultivariateNormal(), np.array(x))
    tracemalloc.start()
    with sf.threads(1):
        found = sf.fit(sf.MultivariateNormal(), x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 2
    assert_same(found, expected)


@pytest.mark.parametrize("encoding", [None, "utf-16"])
def test_an_untidy_file_reads_alike_in_pieces(encoding, tmp_path):
    lines = [f'{at},5;"two\nlines; {at}"' + "\n" * (at % 50 == 0) for at in range(400)]
    text = "\n".join(["Report", "", "x;note", *lines, "Total;"])
    (tmp_path / "t.csv").write_text(text, encoding or "utf-8-sig", newline="\r\n")
    stream = sf.scan(tmp_path / "t.csv", batch_rows=30, encoding=encoding)
    assert len(list(stream)) > 10
    assert_allclose(stream.collect()["x"], np.arange(400) + 0.5)


def test_errors_name_the_file_and_line(tmp_path):
    for part, values in (9, ["1"] * 50), (10, ["2"] * 40 + ["-3"]):
        (tmp_path / f"part.{part}.csv").write_text("\n".join(["x", *values]))
    stream = sf.scan(tmp_path / "part.*.csv", batch_rows=7)
    assert stream.collect()["x"][[0, -1]].tolist() == [1, -3]
    with pytest.raises(sf.DataError, match=r"line 42 of .*part.10.csv: Gamma takes"):
        sf.fit(sf.Gamma(), stream)
    with pytest.raises(sf.DataError, match="all the rows in memory"):
        sf.fit(sf.Normal(), stream).bootstrap()
    (tmp_path / "part.9.csv").write_text("x\n5")
    with pytest.raises(sf.DataError, match="has changed"):
        sf.fit(sf.Normal(), stream)
    with pytest.raises(sf.DataError, match="No file matches"):
        sf.scan(tmp_path / "*.parquet")


def test_threads_change_no_bit_and_may_share_a_scan(streams):
    frame = frame_of(COMPOSED[2], COMPOSED[2].sample(500, 0))
    (stream,) = streams(frame, ["csv"])

    def fit(count):
        with sf.threads(count):
            return sf.fit(sf.Mixture(sf.Normal(), 2), stream).model

    with ThreadPoolExecutor(3) as pool:
        assert len(set(pool.map(fit, [1, 2, 5]))) == 1


@pytest.mark.parametrize(
    "truth",
    [COMPOSED[2], COMPOSED[5], COMPOSED[6], COMPOSED[-1], SEQUENTIAL[2]],
    ids=lambda m: m.name,
)
def test_online_em_nears_the_batch_fit(truth):
    batches = [truth.sample(300, seed) for seed in range(40)]
    whole = sf.Sequences(batches) if truth._sequential else np.concatenate(batches)
    learner = sf.OnlineEM(truth._blanked())
    for batch in batches[:20]:
        learner.update(batch)
    learner = pickle.loads(pickle.dumps(learner))
    for batch in batches[20:]:
        learner.update(batch)
    best = sf.fit(truth._blanked(), whole, start=truth)
    assert learner.n == 12_000
    assert learner.model.loglik(whole) > best.loglik - best.n_params


def test_online_em_leaves_a_poor_start_and_takes_new_symbols():
    start = sf.Mixture([sf.Normal(1, 3), sf.Normal(4, 3)], [0.5, 0.5])
    batches = (COMPOSED[2].sample(100, seed) for seed in range(1000))
    model = sf.OnlineEM(start._blanked(), start).update(batches).model
    assert_allclose([c.mean for c in model.components], [0, 5], 0, 0.3)
    learner = sf.OnlineEM(sf.HMM(sf.Categorical(symbols="abc"), 1))
    assert learner.update("ab" * 600).update("cc").model.emissions[0].probs[2] > 0


def test_online_em_survives_an_impossible_first_batch():
    start = sf.Mixture([sf.Normal(0, 1), sf.Normal(3, 1)], [0.5, 0.5])
    x = start.sample(200, 0)
    learner = sf.OnlineEM(start._blanked(), start).update(x[:50])
    with pytest.raises(sf.DataError, match="impossible"):
        learner.update(np.append(x, 1e200))
    assert (learner.model, learner.n) == (start, 50)
    assert learner.update(x[50:]).model == sf.OnlineEM(start._blanked(), start).update(x).model


def test_an_interrupted_fit_resumes(tmp_path, monkeypatch):
    truth, path = (
        sf.HMM([sf.Normal(0, 1), sf.Normal(1.5, 1)], 2, [0.5, 0.5], STICKY),
        tmp_path / "c.json",
    )
    x, template = truth.sample(2000, 0), truth._blanked()
    whole = sf.fit(template, x, "em", start=truth)
    with monkeypatch.context() as patch:
        patch.setattr(
            "suffice.core.progress.Progress.show",
            # The handler is called directly, since a background job ignores the signal.
            lambda _, text: "step 9," in text and signal.default_int_handler(signal.SIGINT, None),
        )
        with pytest.raises(KeyboardInterrupt):
            sf.fit(template, x, "em", start=truth, checkpoint=path)
    with pytest.raises(sf.DataError, match="not a checkpoint of this model"):
        sf.fit(sf.HMM(sf.Normal(), 3), x, checkpoint=path)
    resumed = sf.fit(template, x, "em", start=truth, checkpoint=path)
    assert_allclose(resumed.history, whole.history[9:], 1e-12)
    assert not list(tmp_path.iterdir())


def test_sizes_past_the_limits_are_refused_before_allocating():
    with pytest.raises(sf.DataError, match="too many"):
        sf.fit(sf.Mixture(sf.MultivariateNormal(), 10), np.ones((20, 9000)))
    with pytest.raises(sf.DataError, match="too long for 2,000 states"):
        sf.fit(sf.HMM(sf.Normal(), 2000), np.zeros(1_100_000))
    with pytest.raises(sf.DataError, match="limit is 5,000,000"):
        sf.Categorical(symbols=range(10**9))


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_a_folder_of_untidy_parts(kind, tmp_path):
    frame = pd.DataFrame({"x": [1.0, 2, 4, 8], "word": list("abab")})
    parts = {"y=1/0": frame[:0], "y=1/1": frame[:1], "y=10/0": frame[1:][["word", "x"]]}
    for name, part in parts.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        getattr(part, f"to_{kind}")(tmp_path / name, index=False)
    (tmp_path / "_log").mkdir()
    for name, text in {"empty.csv": "", "README.txt": "Hello", "_log/0.json": "{}"}.items():
        (tmp_path / name).write_text(text)
    found = pd.DataFrame(sf.scan(tmp_path).collect())
    assert found.to_dict("list") == frame.assign(y=[1, 10, 10, 10]).to_dict("list")


@pytest.mark.parametrize(
    "cells",
    [
        [True, False, True], pd.array([True, None, False]), ["NA", "-", None], ["007", "7", " 7"],
        [2**60, 2**60 + 1, 2**60], pd.Categorical([3, 1, 3]), pd.array([1, None, 2], "Int64"),
    ],
    ids=str,
)  # fmt: skip
def test_parquet_symbols_are_those_of_the_frame(cells, streams):
    frame = pd.DataFrame({"x": cells})
    found, expected = (
        sf.fit(sf.Categorical(), data) for data in (*streams(frame, ["parquet"]), frame.x)
    )
    assert (found.model, found.n_missing) == (expected.model, expected.n_missing)


def test_what_a_csv_column_holds_may_show_late(tmp_path):
    lines = [f"{at % 2},{at % 2 + 9},,,{'-' * 999}" for at in range(300)]
    (path := tmp_path / "t.csv").write_text("\n".join(["a,b,c,d,e", *lines, "X,10.0,2.5,no,"]))
    found = sf.scan(path, batch_rows=100, text="a").collect()
    assert [found[name][-1] for name in "abcd"] == ["X", 10, 2.5, "no"]
    stream = sf.scan(path, "b", batch_rows=100)
    assert estimators.QDA().fit(stream, "a").classes_.tolist() == ["0", "1", "X"]


def test_a_stray_quote_among_quoted_line_breaks(tmp_path):
    lines = [f'{at},5"' if at == 7 else f'{at},"a ""b""\n{at},c"' for at in range(300)]
    (tmp_path / "t.csv").write_text("\n".join(["x,note", *lines]))
    assert sf.scan(tmp_path / "t.csv", batch_rows=20).collect()["x"].tolist() == list(range(300))


def test_sequences_by_length_stay_where_they_are(streams):
    truth = SEQUENTIAL[1]
    x, lengths, weights = truth.sample(400, 0), [110, 1, 250, 39], [1, 0, 2, 3]
    whole = sf.Sequences(x, lengths)
    for rows in da.from_array(x, 110), *streams(pd.DataFrame({"x": x}), ["csv"]):
        stream = sf.Sequences(rows, lengths)
        assert truth.loglik(stream, weights) == pytest.approx(truth.loglik(whole, weights))
        assert [n for part in stream for n in part.lengths] == lengths
        assert (truth.decode(stream.collect()) == truth.decode(whole)).all()
        with pytest.raises(sf.DataError, match="add up to 3, but there are 400"):
            sf.Sequences(rows, [1, 2])
    assert (truth.decode(da.from_array(x, 110)) == truth.decode(x)).all()


def test_shuffled_sequences_take_weights_pickle_and_bootstrap(streams, monkeypatch):
    monkeypatch.setattr(streamed_rows, "MOST_GATHERED", 1000)
    frame = pd.DataFrame({"x": np.arange(300) ** 2 % 7, "id": np.arange(300) % 4})
    weights = {3: 4, 2: 3, 1: 2, 0: 1}
    expected = sf.fit(sf.MarkovChain(), sf.Sequences.from_frame(frame, "id"), weights=weights)
    for rows in streams(frame.assign(w=frame.id + 1), ["csv", "dask"]):
        stream = pickle.loads(pickle.dumps(sf.Sequences.from_frame(rows, "id", columns="x")))
        for given in weights, "w":
            found = pickle.loads(pickle.dumps(sf.fit(sf.MarkovChain(), stream, weights=given)))
            assert_same(found, expected)
    assert type(found.bootstrap(2)) is type(expected.bootstrap(2))


@pytest.mark.parametrize("kind", [estimators.LDA, estimators.RDA, estimators.PCA])
def test_partial_fit_takes_a_stream_with_its_columns_in_any_order(kind, streams, rng):
    X, y = pd.DataFrame(rng.normal(size=(200, 2)), columns=["a", "b"]), np.arange(200) % 2
    (stream,) = streams(X[["b", "a"]] * 2, ["parquet"])
    found, expected = (kind().fit(X, y).partial_fit(more, y) for more in (stream, X * 2))
    result = "transform" if kind is estimators.PCA else "predict_proba"
    assert_allclose(getattr(found, result)(X), getattr(expected, result)(X), atol=1e-9)


@pytest.mark.parametrize(
    "model",
    [
        sf.Gamma(),
        sf.Weibull(),
        sf.Dirichlet(),
        sf.Independent({"a": sf.Normal(), "b": sf.Beta(), "c": sf.Categorical()}),
    ],
    ids=repr,
)
def test_partial_fit_summarises_a_stream_whose_batches_lack_classes(model, streams, rng):
    X, y = pd.DataFrame(rng.dirichlet([2, 3], 400), columns=["a", "b"]), np.arange(400) // 150
    if isinstance(model, sf.Independent):
        X["c"] = rng.choice(["x", "y", "z"], 400)
    expected = estimators.BayesClassifier(model).fit(X, y).predict_proba(X)
    for stream in streams(X.assign(label=y)):
        found = estimators.BayesClassifier(model).partial_fit(stream, "label")
        assert_allclose(found.predict_proba(X), expected, atol=1e-7)


@pytest.mark.parametrize("width", [50, 10_001])
def test_pca_of_a_wide_stream(width, rng):
    X = rng.normal(size=(12, width))
    found, expected = (estimators.PCA().fit(data) for data in (iter(np.split(X, 4)), X))
    assert_allclose(found.explained_variance_, expected.explained_variance_, atol=1e-9)


def test_an_iterator_of_frames_is_matched_by_name(rng):
    frame, model = (
        pd.DataFrame(rng.normal(size=(20, 2)), columns=["a", "b"]),
        sf.MultivariateNormal(),
    )
    assert_same(sf.fit(model, iter([frame[:9], frame[9:][["b", "a"]]])), sf.fit(model, frame))
    with pytest.raises(sf.DataError, match="array or a column's name"):
        sf.fit(model, iter([frame]), weights=iter([1]))


@pytest.mark.parametrize("structure", ["full", "diag"])
@pytest.mark.parametrize("width", [1, 3, 8, 9, 20])
def test_batches_of_columns_give_numpys_moments(width, structure):
    x = np.random.default_rng(width).normal(1e6, size=(1203, width))
    frame = pd.DataFrame(x).add_prefix("x").astype({"x0": int})
    model = sf.MultivariateNormal(structure=structure)
    fitted = sf.fit(model, iter([frame[:7], frame[7:900], frame[900:]])).model
    cov = frame.cov(ddof=0).to_numpy()
    assert_allclose(fitted.mean, frame.mean(), rtol=1e-14)
    assert_allclose(fitted.cov, cov if structure == "full" else np.diag(cov.diagonal()), atol=1e-9)
    for cell, cause in (np.nan, "missing cells"), (1e200, "beyond the limit"):
        spoiled = frame.astype(float).assign(extra=np.append(x[1:, 0], cell))
        with pytest.raises(sf.SufficeError, match=cause):
            sf.fit(model, iter([spoiled]))
