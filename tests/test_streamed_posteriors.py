"""Posteriors from streams against those from the same rows in memory."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import suffice as sf
from suffice.data.streams import streamed_rows, survey


def scanned(frame, folder):
    frame.to_parquet(folder / "t.parquet", row_group_size=170)
    return sf.scan(folder / "t.parquet", batch_rows=170)


def assert_same(found, expected):
    assert (found.n, found.n_missing) == (expected.n, expected.n_missing)
    assert found.log_evidence == pytest.approx(expected.log_evidence, 1e-8)
    for name, mean in expected.mean.items():
        assert_allclose(found.mean[name], mean, 1e-6)


@pytest.mark.parametrize(
    ("model", "truth"),
    [
        (sf.Logistic(scale=2), sf.Logistic(1, 2)),
        (sf.NegativeBinomial(size=3), sf.Poisson(4)),
        (sf.Uniform(), sf.Uniform(1, 2)),
        (sf.Categorical(), sf.Categorical([0.2, 0.8], symbols=["a", "b"])),
        (sf.MultivariateNormal(), sf.MultivariateNormal([0, 1], [[2, 1], [1, 2]])),
        (sf.Independent([sf.Normal(), sf.Poisson()]), sf.Independent([sf.Poisson(3)] * 2)),
        (sf.MarkovChain(), sf.Categorical([0.2, 0.8], symbols=["a", "b"])),
    ],
    ids=lambda model: model.name,
)
def test_no_rows_are_gathered(model, truth, tmp_path, monkeypatch):
    monkeypatch.setattr(streamed_rows, "MOST_GATHERED", 0)
    monkeypatch.setattr(survey, "_ROWS", 150)
    frame = pd.DataFrame(truth.sample(500, 0)).rename(columns=str)
    if not isinstance(model, sf.MultivariateNormal | sf.MarkovChain):
        frame.iloc[::50, 0] = None if isinstance(model, sf.Categorical) else np.nan
    assert_same(sf.posterior(model, scanned(frame, tmp_path)), sf.posterior(model, frame))


@pytest.mark.parametrize("model", [sf.Normal(), sf.Logistic(scale=2)], ids=repr)
def test_updating_and_saving(model, tmp_path):
    frame = pd.DataFrame({"x": sf.Logistic(1, 2).sample(400, 0)})
    first = sf.posterior(model, scanned(frame, tmp_path))
    sf.save(first, tmp_path / "p.json")
    assert_same(sf.load(tmp_path / "p.json"), first)
    twice = sf.posterior(model, pd.concat([frame, frame]))
    assert_same(first.update(scanned(frame, tmp_path)), twice)
