"""Each quick route gives what the general one does."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hmmlearn.hmm import PoissonHMM
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import suffice as sf
from suffice.core.search import smooth_peak
from suffice.data.files import delimited, pieces
from suffice.estimators import PCA, SelectBySeparability
from suffice.inference.em_search import Search


@pytest.fixture
def starts(monkeypatch):
    """The styles of the starts that searches have made."""
    made, start = [], Search._start
    monkeypatch.setattr(Search, "_start", lambda self, k: made.append(k) or start(self, k))
    return made


def clumps(rng, *centres, n=150):
    return np.concatenate([rng.normal(centre, 1, (n, 2)) for centre in centres])


def test_a_search_ends_early_on_clumps_that_are_plainly_apart(rng, starts):
    x, template = clumps(rng, 0, 9, 20), sf.Mixture(sf.MultivariateNormal(), 3)
    quick = sf.fit(template, x)
    assert (made := len(starts)) <= 3
    assert quick.loglik == pytest.approx(sf.fit(template, x, restarts=30).loglik, abs=1e-6)
    assert len(starts) == made + 30


def test_clumps_that_touch_take_more_starts_to_confirm(rng, starts):
    x, template = clumps(rng, 0, 3, 12), sf.Mixture(sf.MultivariateNormal(), 3)
    quick = sf.fit(template, x)
    assert 2 < len(starts) < 10
    assert quick.loglik == pytest.approx(sf.fit(template, x, restarts=30).loglik, abs=1e-5)


@pytest.mark.parametrize(
    ("centres", "components"),
    [
        ((0, 1.5), [sf.MultivariateNormal()] * 2),
        ((0, 9, 40), [sf.MultivariateNormal()] * 2),
        ((0, 9), [sf.MultivariateNormal(), sf.MultivariateNormal(cov=[9, 9])]),
    ],
    ids=["overlapping", "two clumps in one component", "unlike components"],
)
def test_any_other_search_tries_all_its_starts(rng, starts, centres, components):
    sf.fit(sf.Mixture(components), clumps(rng, *centres))
    assert len(starts) >= 22


def test_three_clumps_in_one_component_do_not_pass_for_one(rng):
    parts = (
        (-12.6, 0.1, 160),
        (-6.2, 0.14, 530),
        (-2.5, 0.6, 250),
        (7, 0.15, 440),
        (19.4, 0.24, 125),
    )
    x, template = np.concatenate([rng.normal(*own) for own in parts]), sf.Mixture(sf.Normal(), 3)
    assert sf.fit(template, x).loglik > sf.fit(template, x, restarts=30).loglik - 0.01


def test_steps_for_poisson_states_are_those_of_hmmlearn():
    moves = [[0.8, 0.2], [0.3, 0.7]]
    start = sf.HMM([sf.Poisson(2), sf.Poisson(9)], 2, [0.5, 0.5], moves)
    x = start.sample(300, 0)
    twin = PoissonHMM(2, n_iter=5, tol=-np.inf, init_params="")
    twin.startprob_, twin.transmat_, twin.lambdas_ = [0.5, 0.5], moves, np.array([[2.0], [9.0]])
    twin.fit(x[:, None])
    with pytest.warns(sf.ConvergenceWarning):
        fit = sf.fit(start._blanked(), x, "em", start=start, max_iter=5, tol=0)
    assert_allclose(fit.history[:5], twin.monitor_.history, 1e-12)
    assert_allclose([e.rate for e in fit.model.emissions], twin.lambdas_[:, 0], 1e-10)


def test_a_poisson_component_may_have_a_rate_of_zero(rng):
    x = np.append(np.zeros(100), rng.poisson(30, 100))
    with pytest.warns(sf.FitWarning, match="rate is at its limit, 0"):
        fit = sf.fit(sf.Mixture(sf.Poisson(), 2), x)
    assert_allclose([c.rate for c in fit.model.components], [0, x[100:].mean()], atol=1e-9)


@pytest.mark.parametrize("scale", [1, 1e-140, 1e140])
@pytest.mark.parametrize("family", [sf.Gamma(), sf.Rayleigh(), sf.InverseGaussian()], ids=repr)
def test_long_columns_agree_with_weighted_ones(rng, family, scale):
    x = scale * rng.gamma(3, size=20_003)
    plain, weighted = sf.fit(family, x), sf.fit(family, x, weights=np.full(len(x), 1.0))
    assert plain.params == pytest.approx(weighted.params, rel=1e-11, abs=0)
    assert plain.loglik == pytest.approx(plain.model.logpdf(x).sum(), rel=1e-11)


@pytest.mark.parametrize("n", [5000, 5001])
def test_the_median_of_many_values(rng, n):
    x = rng.laplace(size=n)
    assert sf.fit(sf.Laplace(), x).params["loc"] == pytest.approx(np.median(x), rel=1e-15)


def test_gamma_by_moments_is_scipys_and_has_the_textbook_error(rng):
    x = rng.gamma(3, 2, 500)
    fit, (shape, _, scale) = (
        sf.fit(sf.Gamma(), x, "moments"),
        stats.gamma.fit(x, floc=0, method="MM"),
    )
    assert fit.params == pytest.approx({"shape": shape, "scale": scale}, rel=1e-12)
    assert fit.se["shape"] == pytest.approx(np.sqrt(2 * shape * (shape + 1) / 500), rel=1e-4)


@pytest.mark.parametrize("top", np.linspace(-0.45, 0.45, 7))
def test_a_smooth_peak_takes_few_points_and_a_kink_is_still_found(top):
    tried = []
    found, near = smooth_peak(lambda u: tried.append(u) or u - np.exp(u - top), [-1, 0, 1])
    assert found == pytest.approx(top, abs=1e-6)
    assert len(near) == 5
    assert len(tried) <= 9
    assert smooth_peak(lambda u: -abs(u - top), [-1, 0, 1])[0] == pytest.approx(top, abs=5e-3)


def test_a_large_frame_is_fitted_where_it_lies(rng):
    x, template = rng.normal(1e6, 1, (40_000, 5)), sf.MultivariateNormal()
    frame = pd.DataFrame(x).add_prefix("x")
    fit = sf.fit(template, frame)
    assert fit.model.columns == tuple(frame)
    assert_allclose(fit.model.cov, np.cov(x.T, bias=True), atol=1e-9)
    sandwiches = (own.information("sandwich").se["mean"] for own in (fit, sf.fit(template, x)))
    assert_allclose(*sandwiches, 1e-6)
    with pytest.raises(sf.ModelError, match="start has 4 variables"):
        sf.fit(template, frame.to_numpy(), start=sf.MultivariateNormal(np.zeros(4), np.eye(4)))
    frame.iloc[39_000] = np.nan
    assert sf.fit(template, frame).n_missing == 5
    frame.iloc[39_000, 2] = np.inf
    with pytest.raises(sf.DataError, match=r"39,?000.*'x2'"):
        sf.fit(template, frame)


@pytest.mark.parametrize("rows", [50, 25_000])
@pytest.mark.parametrize("order", "CF")
def test_single_precision_is_worked_on_in_double(rng, rows, order):
    x = np.array(rng.normal(1e3, 1, (rows, 4)) * [1, 1, 1, 1e-4], np.float32, order=order)
    x[:, 2] = x[:, 0] + 1e-3 * rng.normal(size=rows)
    single, double = PCA().fit(x), PCA().fit(np.array(x, float, order="C"))
    assert_allclose(single.explained_variance_, double.explained_variance_, 1e-8)
    assert_allclose(single.transform(x), double.transform(x.astype(float)), atol=1e-9)


def test_an_error_curve_that_is_drawn_late_is_the_same_and_keeps_no_rows(rng, tmp_path):
    x, y = rng.normal(size=(90, 4)), np.arange(90) % 3
    expected = SelectBySeparability().fit(x, y).error_curve_
    late = [SelectBySeparability(2).fit(x, y) for _ in range(3)]
    cell, x[:] = x[7, 1].tobytes(), 0
    sf.save(late[1], tmp_path / "s.json")
    pickled = pickle.dumps(late[2])
    assert cell not in pickled
    for own in late[0], sf.load(tmp_path / "s.json"), pickle.loads(pickled):
        assert_array_equal(own.error_curve_, expected)


@pytest.mark.parametrize("late", ["NA", "", " 2.5 ", '"1,234.5"', "1e3"])
def test_a_scan_reads_a_late_odd_cell_as_it_would_an_early_one(tmp_path, late):
    lines = [f"{i}.25,a" for i in range(20_000 if late == "NA" else 50)]
    (tmp_path / "late.csv").write_text("\n".join(["x,g", *lines * 3, f"{late},a", ",", "1,b\n"]))
    found = sf.scan(tmp_path / "late.csv", batch_rows=len(lines)).collect()["x"]
    assert_array_equal(found, pieces.read_table(tmp_path / "late.csv").numbers("x"))
    assert len(found) == 3 * len(lines) + 2


def test_cells_that_came_as_numbers_can_still_be_had_as_written(tmp_path):
    (tmp_path / "t.csv").write_text("x,y\n1.10,1\n9007199254740993,2\n")
    (piece,) = pieces.File(str(tmp_path / "t.csv")).pieces(1, {0})
    (table,) = piece([0])
    assert table.columns[0].type == "double"
    assert table.labels("x").tolist() == ["1.10", "9007199254740993"]


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_lines_are_counted_across_stretches(rng, monkeypatch, ending):
    monkeypatch.setattr(delimited, "_STRETCH", 5)
    for _ in range(200):
        text = "".join(rng.choice(["a", "b", ending, "\n"], rng.integers(1, 30))).encode()
        end = int(rng.integers(1, len(text) + 1))
        assert delimited.count_lines(text, end) == len(text[:end].splitlines())


@pytest.mark.parametrize("rows", range(8, 40, 3))
def test_totals_are_left_out_however_small_the_batches(tmp_path, rows):
    lines = ["name,x", *[f"row {j},{j}.5" for j in range(rows)], "", "Mean,3", "Grand total,99"]
    (tmp_path / "t.csv").write_text("\n".join(lines))
    assert sf.fit(sf.Normal(), sf.scan(tmp_path / "t.csv", "x", batch_rows=1)).n == rows
