import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import CommandFailed
from numpy.testing import assert_allclose

import suffice as sf


@pytest.fixture
def frame(run, rng):
    group = np.arange(240) % 2
    frame = pd.DataFrame(
        {
            "name": [f"={row}+1" for row in range(240)],
            "长度": rng.normal(8 * group, 1),
            "b": np.where(rng.random(240) < 0.1, np.nan, rng.gamma(9 + 40 * group)),
            "kind": np.where(rng.random(240) < 0.1 + 0.8 * group, "u", "v"),
            "known": ["small", "big"] + [None] * 238,
        }
    )
    frame.to_csv("in.csv", index=False)
    return frame


def test_the_number_of_components_is_chosen_and_applied(run, frame):
    out = run("mixture", "in.csv", "--components", "1-3", "--json", "--save", "m.json")
    assert (out["columns"], [fit["k"] for fit in out["fits"]]) == (["长度", "b"], [2, 3, 1])
    model = sf.load("m.json")
    frame[["kind", "b", "name", "长度"]].to_csv("new.csv", index=False)
    run("apply", "m.json", "new.csv", "-o", "out.csv", "--impute")
    written = pd.read_csv("out.csv")
    assert list(written.columns[:6]) == ["kind", "b", "name", "长度", "loglik", "component"]
    assert written["name"][0] == "'=0+1"
    assert (written["component"] == np.arange(240) % 2).all()
    assert written["loglik"].sum() == pytest.approx(out["fits"][0]["loglik"])
    assert_allclose(written["probability_1"], model.responsibilities(frame)[:, 1], atol=1e-12)
    assert_allclose(written[["b_imputed", "b_sd"]].T, np.array(model.impute(frame))[:, :, 1])


@pytest.mark.parametrize(
    ("options", "name"),
    [
        (["--structure", "all", "-k", "1-2"], "Mixture(2 × MultivariateNormal(diag))"),
        (["-c", "b", "-f", "gamma(scale=1)", "-k", "2"], "Mixture(2 × Gamma)"),
        (["-c", "长度", "--structure", "full,tied", "-k", "2"], "Mixture(2 × Normal, shared cov)"),
        (["-f", "t(df=5)", "-k", "2"], "Mixture(2 × MultivariateT)"),
        (["-f", "b=gamma,kind=categorical", "-k", "2"], "Mixture(2 × Independent)"),
    ],
)
def test_families_and_structures(run, frame, options, name):
    best = run("mixture", "in.csv", *options, "--json", "--save", "m.json")["fits"][0]
    assert best["family"] == name
    written = pd.read_csv(io.StringIO(run("apply", "m.json", "in.csv")))
    assert written["loglik"].sum() == pytest.approx(best["loglik"])


def test_labels_name_the_components(run, frame):
    out = run("mixture", "in.csv", "-k", "2", "--labels", "known", "--save", "m.json")
    assert "0: big, 1: small" in out
    assert sf.load("m.json").components[0].mean[0] > 7


def test_a_censored_fit_is_applied_as_censored(run):
    Path("in.csv").write_text("id,t,dead\n1,3,1\n2,5,1\n3,8,0\n4,9,1\n5,4,0\n")
    fit = run(
        "fit", "in.csv", "-c", "t", "--event", "dead", "-f", "weibull", "--save", "m.json", "--json"
    )
    written = pd.read_csv(io.StringIO(run("apply", "m.json", "in.csv")))
    assert written["loglik"].sum() == pytest.approx(fit["fits"][0]["loglik"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["apply", "m.json", "in.csv", "-o", "in.csv"], "never overwritten"),
        (["apply", "m.json", "in.csv", "-o", "./m.json"], "never overwritten"),
        (["apply", "m.json", "in.csv"], "no column 'x'"),
        (["apply", "m.json", "in.csv", "-c", "b"], "has 2 variables"),
        (["apply", "in.csv", "m.json"], "not a saved model"),
        (["mixture", "in.csv", "-k", "6-1"], "as in 3 or 1-6"),
        (["mixture", "in.csv", "-c", "b,kind"], "line 2: '[uv]' is not a number"),
        (["mixture", "in.csv", "--structure", "round"], "no structure 'round'"),
    ],
)
def test_bad_requests_get_one_message_and_change_nothing(run, frame, arguments, message):
    sf.save(sf.MultivariateNormal([0, 0], [1, 1], columns=["x", "y"]), "m.json")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    with pytest.raises(CommandFailed, match=message):
        run(*arguments)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
