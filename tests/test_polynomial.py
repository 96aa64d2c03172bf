"""Polynomial regression, against NumPy's least squares and refits."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import suffice as sf


@pytest.fixture
def cubic(rng):
    x = rng.uniform(-2, 3, 120)
    return x, 1 + 2 * x - x**3 + rng.normal(0, 0.5, 120)


def test_coefficients_errors_and_intervals(cubic):
    x, y = cubic
    fit, (expected, cov) = sf.fit_polynomial(x, y), np.polyfit(x, y, 3, cov=True)
    residuals = y - np.polyval(expected, x)
    assert_allclose(fit.coefficients[::-1], expected)
    assert_allclose(fit.cov[::-1, ::-1], cov)
    assert_allclose(fit.se["coefficients"][::-1] ** 2, cov.diagonal())
    assert_allclose(fit.loglik, stats.norm.logpdf(residuals, 0, residuals.std()).sum())
    powers = 4.0 ** np.arange(3, -1, -1)
    for kind, noise in ("mean", 0), ("prediction", residuals @ residuals / 116):
        ends = stats.t.interval(0.9, 116, powers @ expected, (powers @ cov @ powers + noise) ** 0.5)
        assert_allclose(fit.model.interval(4, 0.9, kind), ends)


def test_the_path_matches_refits(cubic):
    x, y = (part[:25] for part in cubic)
    path = sf.fit_polynomial(x, y, max_degree=5, by="cv").path
    for degree in range(6):
        others = (np.polyfit(np.delete(x, i), np.delete(y, i), degree) for i in range(25))
        errors = y - [np.polyval(own, at) for own, at in zip(others, x, strict=True)]
        assert_allclose(path["cv"][degree], np.mean(errors**2))
        sd = np.std(y - np.polyval(np.polyfit(x, y, degree), x))
        bic = 25 * np.log(2 * np.pi * np.e * sd**2) + (degree + 2) * np.log(25)
        assert_allclose(path["bic"][degree], bic)


@pytest.mark.parametrize(("unit", "offset"), [(1, 1e9), (1e-30, 0), (1e30, 0)])
def test_units_and_offsets_change_nothing(cubic, unit, offset):
    x, y = cubic
    for degree in None, 20:
        moved = sf.fit_polynomial(x * unit + offset, y * unit, degree)
        usual = sf.fit_polynomial(x, y, degree)
        assert_allclose(moved.predict(x * unit + offset) / unit, usual.predict(x), 0, 1e-4)
    for by in "bic", "cv":
        assert sf.fit_polynomial(x * unit + offset, x**3 - x, by=by).degree == 3


def test_weights_missing_values_and_saving(cubic, rng, tmp_path):
    (x, y), counts = cubic, rng.integers(0, 4, 120)
    weighted = sf.fit_polynomial([*x, np.nan, 1], [*y, 1, None], weights=[*counts, 1, 1])
    repeated = sf.fit_polynomial(x.repeat(counts), y.repeat(counts))
    assert weighted.n_missing == 2
    assert_allclose(list(weighted.path.values()), list(repeated.path.values()))
    sf.save(weighted, tmp_path / "curve.json")
    assert_allclose(sf.load(tmp_path / "curve.json").interval(x), repeated.model.interval(x))


def test_refusals():
    with pytest.raises(sf.DataError, match="at most 1, not 2"):
        sf.fit_polynomial([1, 1, 2, 2, 2], [1, 2, 3, 4, 5], 2)
    with pytest.raises(sf.DataError, match="differ in length"):
        sf.fit_polynomial([1, 2, 3], [1, 2])
    with pytest.warns(sf.FitWarning, match="Raise max_degree"):
        sf.fit_polynomial(np.arange(100), np.sin(np.arange(100) / 3.7))
