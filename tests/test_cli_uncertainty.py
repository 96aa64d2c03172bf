"""`suffice fit` with quantiles, intervals and groups, and `suffice study`."""

import numpy as np
import pandas as pd
import pytest
from conftest import CommandFailed

import suffice as sf


@pytest.fixture
def table(run, rng):
    humps = np.append(rng.normal(10, 1, 60), rng.normal(20, 1, 60))
    frame = pd.DataFrame({"site": np.repeat(["a", "=b", "c"], 40), "x": rng.weibull(2, 120)})
    frame.assign(humps=humps, faulty=frame.x.where(frame.index != 100, -1)).to_csv(
        "t.csv", index=False
    )
    return frame


def test_quantiles_and_intervals(run, table):
    fit = sf.fit(sf.Weibull(), table.x)
    options = "fit", "t.csv", "-c", "x", "-f", "weibull", "--quantile", "0.5,99%"
    (found,) = run(*options, "--interval", "profile,0.9", "--json")["fits"]
    assert found["interval"]["shape"] == pytest.approx(fit.interval(0.9, "profile")["shape"])
    high = fit.derive(lambda m: m.quantile(0.99))
    assert found["quantiles"][1]["interval"] == pytest.approx(high.interval(0.9, "profile"))
    assert run(*options, "--interval", "bootstrap").count("95% bootstrap interval") == 2


def test_a_bad_best_fit_is_called_so(run, table):
    assert "Even the best family" in run("fit", "t.csv", "-c", "humps")
    assert run("fit", "t.csv", "-c", "humps", "-f", "normal", "--json")["fits_badly"]
    assert "badly" not in run("fit", "t.csv", "-c", "x")


def test_groups(run, table):
    options = "fit", "t.csv", "-c", "faulty", "--by", "site", "-f"
    for families in "weibull", "weibull,exponential":
        found = run(*options, families, "--json")
        assert [group["key"] for group in found["groups"]] == ["=b", "a"]
        alone = sf.fit(sf.Weibull(), table.x[:40])
        assert found["groups"][1]["fits"][0]["params"] == pytest.approx(alone.params)
        assert found["failures"][0]["reason"].startswith("Line 102: ")
    assert "Not fitted:\nc: Line 102" in run(
        *options, "weibull", "--quantile", 0.9, "-o", "out.csv"
    )
    written = pd.read_csv("out.csv")
    assert written.site.tolist() == ["'=b", "a", "c"]
    assert written["quantile_0.9"][1] == pytest.approx(alone.model.quantile(0.9))


def test_a_mixture_has_errors_in_json(run, table):
    (found,) = run("mixture", "t.csv", "-c", "humps", "-k", 2, "--json")["fits"]
    assert found["se"]["weights"] == pytest.approx([(0.25 / 120) ** 0.5] * 2)


def test_study(run):
    truth = sf.Gamma(2, 3)
    sf.save(truth, "truth.json")
    expected = sf.study(truth, [10, 20], ["ml", "moments"], repeats=20).records()
    for name in "gamma(shape=2, scale=3)", "truth.json":
        found = run(
            "study", name, "-n", "10,20", "--methods", "ml,moments", "--repeats", 20, "--json"
        )
        assert found["results"] == expected


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("fit t.csv -c x --quantile 99", "between 0 and 1"),
        ("fit t.csv -c x --interval exact", "wald, profile"),
        ("fit t.csv -c site --kind categories --quantile 0.5", "no quantiles"),
        ("fit t.csv -c x --by site --save m.json", "take one model"),
        ("fit t.csv -c x --by site -o t.csv", "never overwritten"),
        ("fit t.csv -c x -o out.csv", "needs --by"),
        ("study gamma", "needs a value for shape and scale"),
        ("study poisson(rate=1) -n 0", "whole numbers"),
    ],
)
def test_bad_requests(run, table, arguments, message):
    with pytest.raises(CommandFailed, match=message):
        run(*arguments.split())
