"""Options that the commands share, and requests that combine them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import CommandFailed
from test_reports import code_in

import suffice as sf


@pytest.fixture(autouse=True)
def frame(run, rng):
    group = np.arange(120) // 60
    frame = pd.DataFrame({"x": rng.normal(6 * group), "k": group + 9, "id": np.arange(120) // 10})
    frame.to_csv("t.csv", index=False)
    return frame


def names_from_page():
    exec(code_in(Path("r.html").read_text("utf-8")), names := {})
    return names


@pytest.mark.parametrize("command", ["fit", "mixture", "hmm", "bayes"])
def test_an_empty_list_of_families_is_refused(run, command):
    with pytest.raises(CommandFailed, match="Name a family"):
        run(command, "t.csv", "-c", "x", "-f", ",")


def test_choices_may_be_in_capitals(run):
    out = run("fit", "t.csv", "-c", "k", "--kind", "Categories", "--criterion", "AIC", "--json")
    assert (out["kind"], out["criterion"]) == ("categories", "aic")


def test_a_report_does_not_replace_the_posterior_that_is_updated(run):
    run("bayes", "t.csv", "-c", "x", "--save", "p.json")
    with pytest.raises(CommandFailed, match="never overwritten"):
        run("bayes", "t.csv", "--update", "p.json", "--report", "p.json")
    assert sf.load("p.json").n == 120


@pytest.mark.parametrize("saved", ["p.json", "other.json"])
def test_the_page_of_an_update_counts_the_new_rows_once(run, saved):
    run("bayes", "t.csv", "-c", "x", "--save", "p.json")
    run("bayes", "t.csv", "--update", "p.json", "--save", saved, "--report", "r.html")
    assert names_from_page()["result"].n == 240


def test_a_study_needs_a_distribution(run):
    run("bayes", "t.csv", "-c", "x", "--save", "p.json")
    with pytest.raises(CommandFailed, match="holds a Posterior"):
        run("study", "p.json", "--quantile", "0.5")


def test_the_page_of_a_mixture_numbers_its_labels(run):
    out = run(
        "mixture", "t.csv", "-c", "x", "-k", "2", "--label", "k", "--json", "--report", "r.html"
    )
    assert names_from_page()["result"].best.loglik == pytest.approx(out["fits"][0]["loglik"])


def test_the_page_of_apply_reads_the_file_as_the_command_did(run):
    Path("old.csv").write_text("é\n1\n2\n", "latin1")
    sf.save(sf.Normal(0, 1), "m.json")
    run("apply", "m.json", "old.csv", "--encoding", "latin1", "--report", "r.html")
    assert list(names_from_page()["table"]["é"]) == [1, 2]


def test_recognizers_of_one_name_are_all_ranked(run):
    options = "-c x -k 1 --sequence id --label k -f t(df=3),t(df=30) --save m.json --report r.html"
    assert len(run("hmm", "t.csv", *options.split(), "--json")["models"]) == 2
    remade, saved = names_from_page()["result"].model_, sf.load("m.json")
    assert remade.models[0].emissions[0].df == saved.models[0].emissions[0].df


def test_folds_count_in_a_held_out_ranking_of_hmms(run, frame):
    options = "-c x -k 1 --sequence id --criterion heldout --folds 3 --report r.html --json"
    score = run("hmm", "t.csv", *options.split())["fits"][0]["heldout"]
    data = sf.Sequences(frame.x, [10] * 12)
    expected = sf.compare(data, [sf.HMM(sf.Normal(), 1)], by="heldout", folds=3).scores[0]
    assert score == pytest.approx(expected)
    assert names_from_page()["result"].scores[0] == pytest.approx(expected)
