"""Classifying sequences, and the `hmm` command."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import CommandFailed, shared_path
from numpy.testing import assert_allclose
from scipy import special
from sklearn.model_selection import cross_val_score

import suffice as sf
from examples import STICKY
from suffice.estimators import HMMClassifier


def vowels(part):
    table = pd.read_csv(shared_path(f"japanese_vowels_{part}.csv"))
    groups = [group for _, group in table.groupby("seq")]
    return [g.filter(regex="^c") for g in groups], [g["speaker"].iloc[0] for g in groups]


@pytest.mark.parametrize("topology", ["ergodic", "left-to-right"])
def test_japanese_vowels(topology):
    classifier = HMMClassifier(sf.HMM(sf.MultivariateNormal(), 3, topology=topology)).fit(
        *vowels("train")
    )
    sequences, speakers = vowels("test")
    assert (classifier.predict(sequences) == speakers).sum() >= 360


def rising_and_falling(rng):
    models = [
        sf.HMM(
            [sf.Normal(a, 1), sf.Normal(b, 1)],
            transitions=[[0.8, 0.2], [0, 1]],
            topology="left-to-right",
        )
        for a, b in ((0, 3), (3, 0))
    ]
    labels = np.array(["up", "down", "up"] * 14)
    return [
        models[label == "down"].sample(rng.integers(8, 20), rng) for label in labels.tolist()
    ], labels


def test_priors_probabilities_and_cross_validation(rng, tmp_path):
    sequences, labels = rising_and_falling(rng)
    template = sf.HMM(sf.Normal(), 2, topology="left-to-right")
    assert cross_val_score(HMMClassifier(template), sequences, labels, cv=3).mean() > 0.9
    for priors, expected in (None, [1 / 3, 2 / 3]), ([0.9, 0.1], [0.9, 0.1]):
        fitted = HMMClassifier(template, priors=priors).fit(sequences, labels)
        assert fitted.classes_.tolist() == ["down", "up"]
        joint = np.log(expected) + [model.loglik([1.4, 1.6]) for model in fitted.model_.models]
        assert_allclose(fitted.predict_proba([[1.4, 1.6]])[0], special.softmax(joint))
    sf.save(fitted.model_, tmp_path / "m.json")
    assert sf.load(tmp_path / "m.json") == fitted.model_


@pytest.mark.parametrize(
    "model", [sf.HMM(sf.Categorical(), 2), sf.MarkovChain()], ids=lambda m: m.name
)
@pytest.mark.filterwarnings("ignore::suffice.FitWarning")
def test_one_unseen_symbol_does_not_veto_a_class(model):
    words = ["ababababab", "babababa", "cdcdacdbcdcd", "dcdcbdcadc"] * 3
    fitted = HMMClassifier(model).fit(words, [True, True, False, False] * 3)
    assert fitted.predict(["ababababcabababab", "cdcdcd", "ababzab"]).tolist() == [
        True,
        False,
        True,
    ]


@pytest.fixture
def series(run, rng):
    """Three interleaved sequences in a shuffled file, with their true states."""
    truth = sf.HMM([sf.Poisson(2), sf.Poisson(25)], 2, [0.5, 0.5], STICKY)
    data, states = truth.sample_with_states([60] * 3, rng)
    days = pd.date_range("2024-01-01", periods=60).strftime("%d.%m.%Y")
    frame = pd.DataFrame(
        {"id": np.repeat([10, 9, 7], 60), "day": np.tile(days, 3), "次数": data.data}
    )
    frame = frame.assign(truth=np.array(["low", "high"])[states]).sample(frac=1, random_state=0)
    frame.to_csv("in.csv", index=False, sep=";")
    return frame, data


def test_states_are_chosen_forecast_and_lined_up(run, series):
    frame, data = series
    options = (
        "hmm",
        "in.csv",
        "--states",
        "1-3",
        "--sequence",
        "id",
        "--order",
        "day",
        "-f",
        "poisson",
    )
    out = run(*options, "--forecast", 2, "--save", "m.json", "--json")
    model = sf.load("m.json")
    assert (model.k, out["sequences"], len(out["forecast"])) == (2, 3, 6)
    assert out["fits"][0]["loglik"] == pytest.approx(model.loglik(data))
    (record,) = (r for r in out["forecast"] if (r["sequence"], r["step"]) == (9, 2))
    assert record["mean"] == pytest.approx(model.forecast(data[1], 2)[1].mean)
    assert f"{record['mean']:.6g}" in run(*options, "--forecast", 2)
    written = pd.read_csv(io.StringIO(run("apply", "m.json", "in.csv")))
    assert written["state"].tolist() == (frame["truth"] == "high").astype(int).tolist()
    assert_allclose(written["probability_1"], model.smooth(data)[frame.index, 1], atol=1e-12)
    assert_allclose(written["sequence_loglik"], model.logpdf(data)[frame.index // 60])


@pytest.mark.parametrize(
    ("options", "heading"),
    [(["-c", "truth"], "P(high)"), (["-f", "truth=categorical,次数=poisson"], "mean(次数)")],
)
def test_forecasts_of_symbols_and_tables(run, series, options, heading):
    assert heading in run(
        "hmm", "in.csv", "-k", 2, "--sequence", "id", "--order", "day", "--forecast", 1, *options
    )


def test_recognition_from_a_file(run, rng):
    sequences, labels = rising_and_falling(rng)
    lengths = list(map(len, sequences))
    columns = {
        "id": np.repeat(range(42), lengths),
        "kind": np.repeat(labels, lengths),
        "x": np.concatenate(sequences),
    }
    pd.DataFrame(columns).to_csv("in.csv", index=False)
    options = (
        "hmm",
        "in.csv",
        "-k",
        "1-2",
        "--sequence",
        "id",
        "--label",
        "kind",
        "--topology",
        "left-to-right",
    )
    best, worst = run(*options, "--save", "m.json", "--json")["models"]
    assert best["error"] < 0.1
    assert best["error"] <= worst["error"]
    assert np.sum(best["confusion"], axis=1).tolist() == [14, 28]
    assert "true \\ decided" in run(*options)
    written = pd.read_csv(io.StringIO(run("apply", "m.json", "in.csv")))
    assert (written["predicted"] == written["kind"]).mean() > 0.9


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("t,x\n01/02/2024,1\n02/01/2024,2\n", ["--order", "t"], "ambiguous.*--day-first"),
        ("t,x\n1,1\n2,2\n\n1,3\n", ["--order", "t"], "Line 5: the time 1 is a duplicate"),
        ("s,x\na,1\n,2\n", ["--sequence", "s"], "Line 3: the sequence's name is missing"),
        ("s,y,x\na,u,1\na,v,2\n", ["--sequence", "s", "--label", "y"], "Line 3: 'y' changes"),
        (
            "s,t,x\na,2,1\nb,1,2.5\na,1,3\n",
            ["--sequence", "s", "--order", "t", "-f", "poisson"],
            "Line 3: Poisson",
        ),
        ("x\n1\n2\n", ["--topology", "ring"], "topology must be"),
    ],
)
def test_bad_input_gets_one_message(run, text, options, message):
    Path("in.csv").write_text(text)
    with pytest.raises(CommandFailed, match=message):
        run("hmm", "in.csv", "-k", "2", *options)


@pytest.mark.parametrize("ids", ["cab", [2, 0, 1]])
def test_values_named_by_sequence_are_looked_up(ids):
    table = pd.DataFrame({"id": np.repeat(list(ids), 4), "x": list("aaabbbabaaba")})
    table["y"], table["w"] = np.repeat(list("pqp"), 4), np.repeat([1, 2, 7], 4)
    data, own = sf.Sequences.from_frame(table, by="id", columns="x"), table.groupby("id").first()
    chain = sf.fit(sf.MarkovChain(), data).model
    for y, w in (own.y, own.w), (own.y.to_dict(), own.w.to_dict()):
        assert chain.loglik(data, w) == chain.loglik(data, [1, 2, 7])
        classifier = HMMClassifier(sf.MarkovChain()).fit(data, y)
        assert (classifier.predict(data).tolist(), classifier.score(data, y)) == (list("pqp"), 1)


def test_a_gap_in_a_file_of_one_column_is_never_dropped(run):
    values = pd.Series(
        sf.HMM([sf.Normal(0, 1), sf.Normal(4, 1)], 2, [1, 0], STICKY).sample(200, 0), name="x"
    ).mask(np.arange(200) == 50)
    values.to_csv("pandas.csv", index=False)
    run("hmm", "pandas.csv", "-k", 2, "--save", "m.json")
    assert len(pd.read_csv(io.StringIO(run("apply", "m.json", "pandas.csv")))) == 200
    Path("blank.csv").write_text(Path("pandas.csv").read_text().replace('""', ""))
    with pytest.raises(CommandFailed, match="blank line 52 is a missing step"):
        run("apply", "m.json", "blank.csv")
