"""A page says what was asked for, and its Python prints the same."""

import io
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import CommandFailed
from numpy.testing import assert_allclose
from test_reports import CHINESE, SCRIPT, bracketed, code_in, lines_in, words_in_pictures

import suffice as sf

QUOTED = 'it\'s "y"'


@pytest.fixture(autouse=True)
def frame(run, rng):
    side = np.arange(120) // 60
    columns = {"x": rng.gamma(9 + 2 * side), QUOTED: rng.normal(side), "id": np.arange(120) // 6}
    columns |= {"k": np.array([SCRIPT, CHINESE])[side], "w": np.arange(120) % 3}
    frame = pd.DataFrame(columns | {"seen": np.arange(120) % 4 > 0})
    frame.loc[:4, QUOTED] = np.nan
    frame.to_csv("t.csv", index=False)
    return frame


@pytest.fixture
def paged(run, capsys):
    """A command's output and page, and the names and the text that the page's code leaves."""

    def paged(command, *arguments):
        out = run(*command.split(), *arguments, "--report", "r.html")
        page = Path("r.html").read_text("utf-8")
        assert "<script" not in page
        assert "pandas" not in code_in(page)
        exec(code_in(page), names := {})
        return out, page, names, capsys.readouterr().out

    return paged


def test_estimates_and_code_follow_the_interval_and_the_quantile(paged):
    asked = "-f gamma --event seen --interval profile,0.8 --quantile 0.9 --json"
    out, page, _, printed = paged(f"fit t.csv -c x {asked}")
    (fit,), (shape,) = out["fits"], lines_in(page, "shape")
    assert_allclose(np.array(shape[-2:], float), fit["interval"]["shape"], 1e-6)
    assert "80% profile interval; se" in page
    assert "30 right-censored" in page
    for end in *fit["interval"]["shape"], *fit["quantiles"][0]["interval"]:
        assert str(end)[:7] in printed


def test_a_posterior_follows_the_level(paged):
    out, page, _, printed = paged("bayes t.csv -c x -f exponential --event seen --level 0.5 --json")
    assert_allclose(np.array(lines_in(page, "rate")[0][-2:], float), out["interval"]["rate"], 1e-6)
    assert "50% credible" in page
    assert "30 right-censored" in page
    assert str(out["interval"]["rate"][0])[:7] in printed


def test_each_group_has_its_estimates_and_its_own_best_family(paged):
    asked = "-f gamma,normal --by k --event seen --weights w --interval 0.8 --json"
    out, page, names, _ = paged(f"fit t.csv -c x {asked}")
    assert any("80% interval" in words for words in words_in_pictures(page))
    for group in out["groups"]:
        best = group["fits"][0]
        assert names["result"][group["key"]].loglik == pytest.approx(best["loglik"])
        ends = [line[-2:] for line in lines_in(page, group["key"])]
        assert_allclose(np.array(ends, float), list(best["interval"].values()), 1e-6)


@pytest.mark.parametrize(
    "command", ["classify t.csv --weights w", "hmm t.csv --sequence id -k 1"], ids=lambda c: c[:3]
)
def test_the_code_gives_the_same_confusion_matrices(paged, command):
    asked = "--label k --folds 3 --seed 4 --save m.json --json"
    out, page, names, _ = paged(f"{command} {asked}", "-c", f"x,{QUOTED}")
    for own in out["models"]:
        assert own["error"] > 0
        assert names["confusions"][own["model"]].tolist() == own["confusion"]
    for value, low, high in map(bracketed, lines_in(page, "prior")[0][1:]):
        assert 0.2 < low < value == 0.5 < high < 0.8
    assert {"decided", SCRIPT, CHINESE} <= words_in_pictures(page)
    assert "<li>5 cells are missing" in page
    assert "<li>Saved" not in page


def test_the_code_forecasts_as_far_as_asked(paged, monkeypatch):
    from suffice.present import reports

    steps, draw = [], reports.draw
    monkeypatch.setattr(reports, "draw", lambda s, own: steps.append(s.steps) or draw(s, own))
    out, _, names, _ = paged("hmm t.csv -c w -f categorical -k 1 --forecast 3 --json")
    probs = out["forecast"][-1]["probs"]
    assert_allclose(names["ahead"].pdf(list(probs)), list(probs.values()))
    assert steps == [names["step"]] == [3]


@pytest.mark.parametrize(
    ("model", "options", "decision"),
    [
        (sf.Mixture([sf.Normal(8, 2), sf.Normal(12, 3)], weights=[0.5, 0.5]), "", "component"),
        (
            sf.HMM(
                [sf.Normal(8, 2), sf.Normal(12, 3)],
                initial=[0.5, 0.5],
                transitions=[[0.9, 0.1], [0.2, 0.8]],
            ),
            "--sequence id",
            "state",
        ),
    ],
    ids=["mixture", "hmm"],
)
def test_apply_sums_up_what_it_wrote(paged, model, options, decision):
    sf.save(model, "m.json")
    out, page, names, _ = paged(f"apply m.json t.csv -c x {options}")
    written = pd.read_csv(io.StringIO(out))[decision]
    assert names["result"][decision].tolist() == written.tolist()
    assert f"log-likelihood {names['result']['loglik'].sum():.3f}" in page
    for key, count in written.value_counts().items():
        assert re.search(f">{key} +{count} ", page)


def test_apply_has_a_page_for_rows_that_cannot_be_drawn(paged, frame):
    sf.save(sf.Gamma(2, 1), "m.json")
    page = paged("apply m.json t.csv", "-c", QUOTED)[1]
    assert f"rules out {(frame[QUOTED] < 0).sum()} of the rows" in page


def test_the_code_names_a_file_for_standard_input(run, monkeypatch):
    with Path("t.csv").open() as piped:
        monkeypatch.setattr("sys.stdin", piped)
        out = run("fit", "-", "-c", "x", "-f", "normal", "--json", "--report", "r.html")
    code = code_in(Path("r.html").read_text("utf-8"))
    Path("t.csv").rename(re.search(r"Save those rows as (\S+)", code)[1])
    exec(code, names := {})
    assert names["result"].best.loglik == pytest.approx(out["fits"][0]["loglik"])


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fit t.csv -c k", "--kind categories"),
        ("fit t.csv -c x --by k -f normal --kind odd", "kind.*odd"),
        ("fit t.csv -c x --by k -f normal --kind counts", "does not treat data as counts"),
        ("fit t.csv -c x --by k -f normal --criterion odd", "criterion.*odd"),
        ("hmm t.csv -c x --sequence id --label k --criterion aic", "leave out --criterion"),
    ],
)
def test_a_request_that_cannot_be_met_names_its_remedy(run, command, message):
    with pytest.raises(CommandFailed, match=message):
        run(*command.split())
