"""What each picture shows, and that it can be read."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import suffice as sf
from suffice.estimators import LDA, PCA, FisherDiscriminant

pytestmark = pytest.mark.filterwarnings("ignore::suffice.FitWarning")

X = sf.MultivariateNormal([50, -20], [[4, 1], [1, 1]]).sample(90, 0)
CLASSES = np.repeat(["$a$", "_b", "<c>"], 30)
APART = X + 9 * np.eye(3, 2).repeat(30, axis=0)
NORMALS = [sf.Normal(0, 1), sf.Normal(5, 1)]


def chain(emissions):
    return sf.HMM(emissions, initial=[1, 0], transitions=[[0.9, 0.1], [0.2, 0.8]])


def panel(*arguments, **options):
    return sf.plot(*arguments, **options).axes[0]


def legend(axis):
    return [text.get_text().strip() for text in axis.get_legend().texts]


@pytest.mark.parametrize("model", [sf.KernelDensity(), sf.Histogram()], ids=lambda m: m.name)
def test_a_map_covers_the_data(model):
    axis = panel(sf.fit(model, X))
    assert_allclose(np.transpose([axis.get_xlim(), axis.get_ylim()]), [X.min(0), X.max(0)])


def test_jupyter_gets_an_image():
    assert sf.plot(sf.Normal(0, 1))._repr_png_().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("make", "data", "main"),
    [
        (lambda: sf.fit(sf.Normal(), X[:, 0]), None, "density"),
        (lambda: sf.fit(sf.Histogram(), X), None, "second column"),
        (lambda: sf.MultivariateNormal(np.zeros(3), np.eye(3)), None, "column 1"),
        (lambda: sf.Dirichlet([2, 3, 4]), None, "density"),
        (lambda: sf.posterior(sf.Normal(), X[:, 0]), None, "posterior density"),
        (lambda: chain(NORMALS), [0.0, 5, 4], "value"),
        (lambda: PCA().fit(X), X, "score 2"),
    ],
)
def test_one_axes_gets_the_main_panel(make, data, main):
    axis = Figure().subplots()
    assert sf.plot(make(), data, axes=axis).axes == [axis]
    assert axis.get_ylabel() == main


def test_what_is_not_axes_is_refused():
    for axes in [], Figure():
        with pytest.raises(sf.ModelError, match="Give Matplotlib axes"):
            sf.plot(sf.Normal(0, 1), axes=axes)


def test_progress_shows_the_climb_of_the_search_and_a_mixture_has_no_profile():
    fit = sf.fit(sf.Mixture(sf.Normal(), 2), sf.Mixture(NORMALS, [0.2, 0.8]).sample(200, 0))
    last, search = panel(fit, kind="progress").lines
    assert list(last.get_ydata()) == fit.history
    assert search.get_ydata()[0] < fit.history[0]
    assert search.get_xdata()[-1] < last.get_xdata()[0]
    for other in fit, sf.fit(sf.Gamma(), X[:, 0], "moments"):
        with pytest.raises(sf.ModelError, match=r"\['diagnostics', 'progress'\]"):
            sf.plot(other, kind="profile")


@pytest.mark.parametrize("n", [2, 4, 1000])
def test_a_uniforms_profile_crosses_its_line(n):
    fit = sf.fit(sf.Uniform(low=0), np.linspace(1, 8, n))
    values, heights = panel(fit, kind="profile").lines[0].get_data()
    crossing = np.interp(1.9207, -heights, values)
    assert crossing - 8 == pytest.approx(8 * np.expm1(1.9207 / n), rel=0.01)


def test_columns_show_the_marginal_density_however_little_the_data_cover():
    model = sf.MultivariateT(4, [50, -20], [[400, 0], [0, 1]])
    grid, heights = panel(model, X, kind="columns").lines[0].get_data()
    assert_allclose(heights, sf.StudentT(4, 50, 20).pdf(grid))


def test_a_series_of_several_columns_has_a_forecast_and_says_what_it_leaves_out():
    pairs = chain([sf.MultivariateNormal([mean, 9], np.eye(2)) for mean in (0, 5)])
    long = pairs.sample(3100, 0)
    axis = panel(pairs, sf.Sequences([long, long[:5]]), steps=2)
    assert axis.get_xlabel() == "step (the first of 2 sequences; the last 3,000 of 3,100 steps)"
    assert "the first of 2 columns" in axis.get_ylabel()
    ahead = chain(NORMALS).forecast(long[:, 0], 2)
    band = axis.child_axes[0].patches[0].get_data()
    assert_allclose(band.values, [step.quantile(0.975) for step in ahead])


def test_a_series_of_symbols_has_bands_of_states_and_a_forecast():
    model = chain([sf.Categorical([p, 1 - p], ["a", "b"]) for p in (0.9, 0.1)])
    x = list("aaaaaabbbb")
    _, second, seen, ahead = panel(model, x, steps=1).collections
    assert second.get_paths()[0].get_extents().intervalx.tolist() == [5.5, 9.5]
    assert seen.get_array()[1].tolist() == [symbol == "b" for symbol in x]
    assert_allclose(ahead.get_array().ravel(), model.forecast(x)[0].pdf(["a", "b"]))


def test_six_of_many_posteriors_are_named():
    names = legend(panel([sf.posterior(sf.Normal(sd=1), X[:n, 0]) for n in range(1, 31)]))
    assert (len(names), names[0], names[-1]) == (6, "n = 1", "n = 30")


def test_symbols_are_one_bar_chart_and_long_names_make_a_matrix():
    x = [r"$\x$", "Walking", "Walking", "<script>", r"$\x$", "Walking"]
    (axis,) = sf.plot(sf.fit(sf.Categorical(), x)).axes
    bars = zip(axis.get_yticklabels(), axis.patches, strict=True)
    assert {name.get_text(): 6 * bar.get_width() for name, bar in bars} == pytest.approx(
        {name: x.count(name) for name in x}
    )
    fit = sf.fit(sf.MarkovChain(), x)
    assert_allclose((matrix := panel(fit)).images[0].get_array(), fit.model.transitions)
    # As mathematics, the first name would fail to draw.
    for own in axis, matrix:
        own.figure.draw_without_rendering()


def test_long_tick_numbers_do_not_collide():
    figure = sf.plot(sf.fit(sf.Normal(), np.linspace(2.0013, 2.0027, 50)))
    figure.draw_without_rendering()
    for axis in figure.axes:
        boxes = [text.get_window_extent() for text in axis.get_xticklabels()]
        assert all(left.x1 < right.x0 for left, right in pairwise(boxes))


def test_series_name_their_axes():
    x, y = pd.Series(X[:, 0], name="$x$"), pd.Series(X[:, 1], name="y2")
    assert panel(sf.Normal(50, 2), x).get_xlabel() == "$x$"
    assert panel(sf.Normal(50, 2), x, label="other").get_xlabel() == "other"
    axis = panel(sf.fit_polynomial(x, y, degree=1), (x, y))
    assert (axis.get_xlabel(), axis.get_ylabel()) == ("$x$", "y2")


def test_ellipses_and_regions_say_what_their_colours_are():
    mixture = sf.Mixture([sf.MultivariateNormal([j, 0], np.eye(2)) for j in (0, 4)], [0.5, 0.5])
    assert legend(panel(mixture)) == ["component 0", "component 1", "1 sd", "2 sd"]
    assert legend(panel(LDA().fit(APART, CLASSES), APART)) == sorted(set(CLASSES))


def test_rows_beyond_a_limit_are_shown():
    data = sf.Censored([np.nan] * 4 + [2, 3, 4, 5], [1] * 4 + [2, 3, 4, np.inf])
    density, cdf, _ = sf.plot(sf.Normal(1, 3), data).axes
    assert legend(density)[:3] == ["data, 62% censored", "50% at or below 1", "12% above 5"]
    assert_allclose(cdf.lines[-1].get_xydata(), [[1, 0.5], [5, 0.875]], 1e-4)


def test_many_classes_each_have_a_colour():
    axis = panel(PCA().fit(X), X, labels=np.arange(90) % 30)
    assert len({to_hex(dots.get_facecolor()[0]) for dots in axis.collections}) == 30


def test_a_lone_direction_has_one_tick_and_no_scree_beside_its_scores():
    fisher = FisherDiscriminant().fit(APART[:60], CLASSES[:60])
    assert [axis.get_xlabel() for axis in sf.plot(fisher, APART).axes] == ["score 1"]
    assert panel(fisher).get_xticks().tolist() == [1]
