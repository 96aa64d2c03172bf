"""Agreement with R's fitdistrplus and with NIST's certified values."""

import pytest
from conftest import reference_cases, shared_columns

import suffice as sf

FAMILIES = {family.lower(): getattr(sf, family) for family in sf.__all__}
R_NAMES = {
    "meanlog": "mu", "sdlog": "sigma", "location": "loc", "lambda": "rate", "mu": "mean",
    "shape1": "a", "shape2": "b",
}  # fmt: skip


def translated(model, values, estimates=None):
    """R's names and its gamma rate, in our terms. With `estimates`, `values` are their errors."""
    values = {R_NAMES.get(name, name): value for name, value in values.items()}
    if isinstance(model, sf.Gamma):
        rate = values.pop("rate")
        values["scale"] = rate / estimates["rate"] ** 2 if estimates else 1 / rate
    return values


@pytest.mark.parametrize("case", reference_cases("distribution", "censored"))
def test_fits_agree_with_r(case):
    columns, expected = shared_columns(case["file"], case["columns"]).T, case["expected"]
    data = columns[0]
    if case["task"] == "censored":
        data = (sf.Censored.right if "event" in case["columns"] else sf.Censored)(*columns)
        assert data.counts == expected["counts"]
    model = FAMILIES[case["model"]["family"].replace("_", "")]()
    fit = sf.fit(model, data)
    assert fit.n == expected["n"]
    assert fit.params == pytest.approx(translated(model, expected["params"]), rel=1e-6)
    errors = translated(model, expected["se"], expected["params"])
    assert fit.se == pytest.approx(errors, rel=1e-4)
    for name in "loglik", "aic", "bic":
        assert getattr(fit, name) == pytest.approx(expected[name], rel=1e-10)
    if "moments" in expected:
        matched = sf.fit(model, data, method="moments").params
        assert matched == pytest.approx(translated(model, expected["moments"]), rel=1e-10)


@pytest.mark.parametrize("case", reference_cases("summary"))
def test_summaries_agree_with_nist(case):
    x, exact = shared_columns(case["file"], case["columns"])[:, 0], case["exact_for_float64_input"]
    fit = sf.fit(sf.Normal(), x, method="unbiased")
    assert fit.params == pytest.approx({"mean": exact["mean"], "sd": exact["sd"]}, rel=1e-13)
    merged = sum(sf.Normal().summarize(x[start::3]) for start in range(3))
    assert sf.fit(sf.Normal(), merged, "unbiased").params == pytest.approx(fit.params, rel=1e-13)
