import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT, CommandFailed

import suffice as sf
from suffice.data.empirical import empirical_masses
from suffice.data.intake import read_column

EXAMPLE = ROOT / "examples" / "engel.csv"


def write(text):
    Path("in.csv").write_text(text, encoding="utf-8")
    return "in.csv"


def test_the_ranking_is_the_librarys(run):
    fits = run("fit", EXAMPLE, "--column", "income", "--json")["fits"]
    ranking = sf.compare(pd.read_csv(EXAMPLE, dtype=str)["income"].map(float))
    assert [(f["family"], f["params"], f["bic"]) for f in fits] == [
        (fit.model.name, fit.params, fit.bic) for fit in ranking
    ]
    assert fits[0]["se"] == ranking.best.se
    assert str(ranking) in run("fit", EXAMPLE, "--column", "INCOME")


def test_families_as_people_type_them(run):
    out = run(
        "fit",
        EXAMPLE,
        "-c",
        "income",
        "--json",
        "-f",
        "Log-Normal, gamma(shape=2)",
        "-f",
        "shifted(weibull)",
    )
    fits = {fit["family"]: fit for fit in out["fits"]}
    assert set(fits) == {"LogNormal", "Gamma", "Shifted(Weibull)"}
    assert fits["Gamma"]["params"]["shape"] == 2


def test_three_ways_to_write_censoring(run):
    expected = sf.fit(sf.Weibull(), sf.Censored.right([3, 5, 8, 9, 4], [1, 1, 0, 1, 0])).params
    for text, options in [
        ("t,dead\n3,1\n5,yes\n8,0\n9,1\n4,no\n", ["--event", "dead"]),
        ("a,b\n3,3\n5,5\n8,\n9,9\n4,NA\n", ["--lower", "a", "--upper", "b"]),
        ("t\n3\n5\n>8\n9\n> 4\n", []),
    ]:
        assert (
            run("fit", write(text), "-f", "weibull", "--json", *options)["fits"][0]["params"]
            == expected
        )


def test_weights_missing_values_and_methods(run):
    out = run(
        "fit",
        write("长度;次数\n1,5;2\nNA;1\n4,5;1\n"),
        "--weights",
        "次数",
        "-f",
        "normal",
        "--method",
        "unbiased",
        "--json",
    )
    assert (out["column"], out["n"], out["n_missing"]) == ("长度", 3, 1)
    assert out["fits"][0]["params"] == pytest.approx({"mean": 2.5, "sd": 3**0.5})


def test_categories(run):
    out = run(
        "fit", write("pet\ncat\ndog\ncat\ncat\n"), "-f", "categorical", "--plot", "p.png", "--json"
    )
    assert (out["fits"][0]["symbols"], out["fits"][0]["params"]) == (
        ["cat", "dog"],
        {"probs": [0.75, 0.25]},
    )


@pytest.mark.parametrize("cells", ["1.5 2.5 4 9 3.1", "0 1 1 2 5 3", "<2 3 >7 4.5 5 2.2"])
def test_save_and_plot(run, cells):
    out = run(
        "fit",
        write("\n".join(["$\\x$", *cells.split()])),
        "--save",
        "m.json",
        "--plot",
        "p.png",
        "--json",
    )
    assert sf.load("m.json").name == out["fits"][0]["family"]
    assert Path("p.png").read_bytes().startswith(b"\x89PNG")


def test_the_plotted_cdf_is_kaplan_and_meiers():
    rows = read_column(sf.Censored.right([1, 2, 3, 4, 5], [1, 0, 1, 0, 1]), None, False)
    _, upper, shares = empirical_masses(rows, whole=False)
    assert upper.tolist() == [1, 3, 5]
    np.testing.assert_allclose(shares, [1 / 5, 4 / 5 / 3, 4 / 5 * 2 / 3], atol=1e-5)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("x\n1\n\n2\noops\n", [], "line 5: 'oops'"),
        ("x\n1\n\n0\n", ["-f", "gamma"], "Line 4: Gamma takes numbers above 0"),
        ("x,y\n1,2\n3,4\n", [], "--column: 'x', 'y'"),
        ("x\n1\n2\n", ["-f", "gama"], "Did you mean gamma"),
        ("x\n1\n2\n", ["-f", "gamma(rate=2)"], "shape, scale"),
        ("x\n1\n2\n", ["--save", "in.csv"], "never overwritten"),
        ("x\n1\n2\n", ["--save", "no/m.json"], "folder that exists"),
        ("x\n1\n2\n", ["--plot", "p.doc"], "must end in"),
        ("x\n1\n2\n", ["--lower", "x"], "together"),
        ("a,b\n1,2\n5,3\n", ["--lower", "a", "--upper", "b"], "Line 3: no number lies between"),
    ],
)
def test_bad_input_gets_one_message(run, text, options, message):
    with pytest.raises(CommandFailed, match=message):
        run("fit", write(text), *options)
    assert Path("in.csv").read_text() == text


def command(*arguments, **options):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)


def test_standard_input_and_exit_status():
    good = command("-m", "suffice", "fit", "-", "-f", "normal", input="x\n1\n3\n")
    assert (good.returncode, good.stderr) == (0, "")
    assert "2.00 ± 0.71" in good.stdout
    bad = command("-m", "suffice", "fit", "-", input="x\n1\nword\n")
    assert (bad.returncode, bad.stdout, bad.stderr.count("\n")) == (1, "", 1)


@pytest.mark.parametrize(
    ("arguments", "absent"),
    [
        (["--help"], {"numpy", "scipy", "pyarrow"}),
        (["fit", str(EXAMPLE), "-c", "income"], {"scipy.stats", "pandas", "matplotlib", "numba"}),
    ],
)
def test_heavy_libraries_load_only_when_needed(arguments, absent):
    log = command("-X", "importtime", "-m", "suffice", *arguments).stderr
    loaded = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "typer" in loaded
    assert not loaded & absent
