"""Pictures, tables and pages."""

import base64
import html
import io
import os
import re
import shutil
import subprocess
import xml.etree.ElementTree as ET

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy import stats

import suffice as sf
from examples import CATEGORICAL, COMPOSED, SEQUENTIAL, VECTOR
from suffice.estimators import LDA, PCA, BayesClassifier, GaussianMixture, SelectBySeparability

pytestmark = pytest.mark.filterwarnings("ignore::suffice.FitWarning")

SCRIPT, DOLLARS, CHINESE = "<script>document.title='ran'</script>", r"$\x$", "身高"


@pytest.mark.parametrize(
    "truth",
    [
        CATEGORICAL[1],
        VECTOR[3],
        VECTOR[5],
        COMPOSED[2],
        COMPOSED[-1],
        *SEQUENTIAL[:2],
        SEQUENTIAL[5],
    ],
    ids=lambda m: m.name,
)
def test_a_fit_and_a_bare_model_each_have_a_picture(truth):
    for result in sf.fit(truth._blanked(), truth.sample(80, 0), start=truth), truth:
        assert all(axis.has_data() or axis.texts for axis in sf.plot(result).axes)


def test_a_profile_crosses_its_line_at_the_interval():
    fit, axes = sf.fit(sf.Gamma(), sf.Gamma(3, 2).sample(30, 0)), Figure().subplots(1, 2)
    assert sf.plot(fit, kind="profile", axes=axes) is axes[0].figure
    curve, cut = axes[0].lines
    heights = np.interp(fit.interval(0.95, "profile")["shape"], *curve.get_data())
    assert_allclose(heights, cut.get_ydata(), 0.01)
    (alone,) = sf.plot(fit, kind="profile", axes=Figure().subplots()).axes
    assert_allclose(alone.lines[0].get_xydata(), curve.get_xydata())
    with pytest.raises(sf.ModelError, match="'progress'"):
        sf.plot(fit, kind="pie")


def test_an_ellipse_lies_one_sd_from_its_centre():
    model = VECTOR[0].marginal([0, 1])
    offsets = sf.plot(model).axes[0].lines[0].get_xydata() - model.mean
    assert_allclose((offsets @ np.linalg.inv(model.cov) * offsets).sum(axis=1), 1)


def test_a_column_of_counts_is_drawn_as_probabilities():
    axes = sf.plot(sf.Independent([sf.Gamma(2, 1), sf.Poisson(3)])).axes
    assert [axis.get_ylabel() for axis in axes] == ["density", "probability"]


def test_regions_show_the_classifiers_decisions(rng):
    y = np.repeat([0, 1, 2], 30)
    X = rng.normal(size=(90, 2)) + 3 * np.eye(3, 2)[y]
    lda = LDA().fit(X, y)
    (image,) = sf.plot(lda, X, labels=y).axes[0].images
    left, right, bottom, top = image.get_extent()
    corners = image.get_array()[[0, 0, -1], [0, -1, 0]].tolist()
    assert corners == lda.predict([[left, bottom], [right, bottom], [left, top]]).tolist()
    bars = sf.plot(pca := PCA().fit(X)).axes[0].patches
    assert_allclose([bar.get_height() for bar in bars], pca.explained_variance_ratio_)


def test_posteriors_sharpen():
    posteriors = [sf.posterior(sf.Normal(sd=1), np.zeros(n)) for n in (1, 4, 16)]
    peaks = [line.get_ydata().max() for line in sf.plot(posteriors).axes[0].lines]
    assert_allclose(peaks, np.array([1, 2, 4]) / (2 * np.pi) ** 0.5, 1e-3)


def test_results_are_frames_and_tables_in_which_text_stays_text():
    x = [SCRIPT, "b", "b"]
    fit, post = sf.fit(sf.Categorical(), x), sf.posterior(sf.Categorical(), x)
    assert fit.to_frame("pandas").estimate.tolist() == pytest.approx([1 / 3, 2 / 3])
    assert post.to_frame("polars")["mean"].to_list() == pytest.approx([0.4, 0.6])
    assert sf.compare([1.0, 2.5, 4], [sf.Normal(), sf.Beta()]).to_frame().family.tolist() == [
        "Normal",
        "Beta",
    ]
    for page in fit._repr_html_(), post._repr_html_():
        assert "<script>" not in page
        assert "&lt;script&gt;" in page


@pytest.fixture
def table(tmp_path, rng):
    kind = np.repeat([SCRIPT, "_" + DOLLARS], 40)
    frame = pd.DataFrame(
        {DOLLARS: rng.gamma(9, 1, 80), CHINESE: rng.normal(size=80) + 5 * (kind == SCRIPT)}
    )
    frame.assign(**{SCRIPT: kind, "id": np.arange(80) // 10, "seen": "yes"}).to_csv(
        tmp_path / "t.csv", index=False
    )


def code_in(page):
    return html.unescape(re.search(r'<pre id="code">(.*?)</pre>', page, re.DOTALL)[1])


def lines_in(page, first):
    """The cells of each line of a table that begins with `first`."""
    lines = (re.findall("<td>(.*?)</td>", own) for own in re.findall("<tr>(.*?)</tr>", page))
    return [own for own in ([*map(html.unescape, own)] for own in lines) if own[:1] == [first]]


def bracketed(cell):
    """An estimate and the ends of its interval."""
    return [float(own) for own in re.fullmatch(r"(\S+) \((\S+) to (\S+)\)", cell).groups()]


def words_in_pictures(page):
    images = map(base64.b64decode, re.findall(r'src="data:image/svg\+xml;base64,(.*?)"', page))
    return {
        text.strip()
        for image in images
        for text in ET.parse(io.BytesIO(image)).getroot().itertext()
    }


BOTH = f"{DOLLARS},{CHINESE}"


@pytest.mark.parametrize(
    ("arguments", "printed", "remade", "words"),
    [
        (
            ["fit", "-c", DOLLARS, "-f", "gamma,normal", "--event", "seen"],
            lambda j: j["fits"][0]["loglik"],
            lambda r: r.best.loglik,
            [DOLLARS],
        ),
        (
            ["fit", "-c", CHINESE, "-f", "normal", "--by", SCRIPT],
            lambda j: len(j["groups"]),
            len,
            [SCRIPT],
        ),
        (
            ["mixture", "-c", BOTH, "-k", "2", "--labels", SCRIPT],
            lambda j: j["fits"][0]["loglik"],
            lambda r: r.best.loglik,
            [CHINESE],
        ),
        (
            ["hmm", "-c", CHINESE, "-k", "2", "--sequence", "id"],
            lambda j: j["fits"][0]["loglik"],
            lambda r: r.best.loglik,
            [CHINESE],
        ),
        (
            ["hmm", "-c", CHINESE, "-k", "1", "--sequence", "id", "--label", SCRIPT],
            lambda j: j["classes"],
            lambda r: list(r.classes_),
            [],
        ),
        (
            ["classify", "-c", BOTH, "--label", SCRIPT],
            lambda j: j["classes"],
            lambda r: list(r.classes_),
            [SCRIPT, "_" + DOLLARS],
        ),
        (
            ["project", "-c", BOTH, "--standardize"],
            lambda j: j["variances"],
            lambda r: r.explained_variance_,
            ["score 2"],
        ),
        (
            ["bayes", "-c", CHINESE, "--prior", "var=inverse-gamma(3, 2)"],
            lambda j: j["mean"],
            lambda r: r.mean,
            ["sd"],
        ),
    ],
    ids=lambda value: value[0] if isinstance(value, list) and value[1:2] == ["-c"] else "",
)
def test_each_commands_page_has_code_that_gives_its_result(
    arguments, printed, remade, words, table, run, tmp_path
):
    record = run(arguments[0], "t.csv", *arguments[1:], "--json", "--report", "r.html")
    page, names = (tmp_path / "r.html").read_text("utf-8"), {}
    exec(code_in(page), names)
    assert remade(names["result"]) == pytest.approx(printed(record))
    assert "<script" not in page
    assert set(words) <= words_in_pictures(page)


def test_study_and_apply_have_pages_too(table, run, tmp_path):
    record = run(
        "study",
        "normal(mean=0, sd=1)",
        "-n",
        "5",
        "--repeats",
        "50",
        "--quantile",
        "0.9",
        "--json",
        "--report",
        "s.html",
    )
    exec(code_in((tmp_path / "s.html").read_text("utf-8")), names := {})
    assert names["result"].results[-1].bias == record["results"][-1]["bias"]
    sf.save(sf.Normal(9, 3), "m.json")
    run("apply", "m.json", "t.csv", "-c", DOLLARS, "--report", "a.html")
    assert "Normal(mean=9, sd=3)" in (tmp_path / "a.html").read_text("utf-8")


@pytest.fixture
def reported(tmp_path):
    """A result's page, and what its code makes from the names given."""

    def reported(result, **names):
        sf.report(result, tmp_path / "r.html")
        page = (tmp_path / "r.html").read_text("utf-8")
        assert "What was read" in page
        assert "<script" not in page
        exec(code_in(page), names)
        return page, names["result"]

    return reported


@pytest.mark.parametrize(
    ("estimator", "line", "expected"),
    [
        (LDA(covariance=sf.LedoitWolf()), f"mean[{SCRIPT}]", lambda e: e.means_[:, 0]),
        (BayesClassifier(sf.Laplace(), priors=[0.2, 0.8]), "prior", lambda e: [0.2, 0.8]),
        (GaussianMixture(2, n_init=1), "weight", lambda e: e.weights_),
        (
            PCA(1),
            "score 1",
            lambda e: [*e.explained_variance_, *[*e.explained_variance_ratio_] * 2],
        ),
    ],
    ids=["lda", "bayes", "mixture", "pca"],
)
def test_an_estimators_page_has_its_fitted_model(estimator, line, expected, reported, rng):
    y = np.repeat([CHINESE, DOLLARS], 30)
    X = pd.DataFrame({SCRIPT: rng.normal(5 * (y == CHINESE)), "b": rng.normal(size=60)})
    page, remade = reported(estimator.fit(X, y), data=X, labels=y)
    assert_allclose(np.array(lines_in(page, line)[0][1:], float), expected(estimator), 1e-6)
    assert remade.model_ == estimator.model_


def test_the_code_of_a_ranking_keeps_its_folds(reported, rng):
    x = rng.normal(size=40)
    ranking = sf.compare(x, [sf.Normal(), sf.Gamma()], by="heldout", folds=3)
    assert repr(reported(ranking, data=x)[1]) == repr(ranking)


def test_groups_studies_and_polynomials_have_their_code(reported, rng):
    x, y, keys = rng.normal(size=30), rng.normal(size=30), np.arange(30) % 2
    truth = sf.Normal(0, 1)
    derive = {"top": lambda model: model.quantile(0.9)}
    study = sf.study(truth, [5, 9], repeats=20, derive=derive, censor=1.5, seed=3)
    for result in sf.fit_groups(sf.Normal(), x, keys), study:
        assert repr(reported(result, data=x, keys=keys, derive=derive)[1]) == repr(result)
    page, remade = reported(line := sf.fit_polynomial(x, y, 1), x=x, y=y)
    peer = stats.linregress(x, y)
    ends = stats.t.interval(0.95, 28, peer.slope, peer.stderr)
    assert_allclose(np.array(lines_in(page, "x")[0][-2:], float), ends, 1e-6)
    assert remade.model == line.model


def test_tests_and_bootstraps_have_pages_whose_code_repeats_them(reported, rng):
    x = pd.Series(rng.gamma(3, size=40), name=CHINESE)
    small, large = (sf.fit(model, x) for model in (sf.Exponential(), sf.Gamma()))
    priors = [{"rate": sf.Gamma(2, 1)}, {"mean": sf.Normal(0, 9)}]
    for result in (
        large.bootstrap(50, seed=2),
        large.goodness_of_fit(19, seed=2),
        large.derive(function := lambda model: model.mean),
        sf.likelihood_ratio(small, large, "bootstrap", 19, seed=2),
        sf.compare(x, [sf.Exponential(), sf.Normal(sd=2)], by="evidence", prior=priors),
    ):
        page, remade = reported(result, data=x, function=function)
        assert repr(remade) == repr(result)
        assert CHINESE in words_in_pictures(page)


def test_a_selections_page_lists_the_features_in_order(reported, rng):
    y = np.arange(60) % 2
    X = pd.DataFrame({"noise": rng.normal(size=60), SCRIPT: rng.normal(9 * y)})
    page, remade = reported(SelectBySeparability().fit(X, y), data=X, labels=y)
    assert [lines_in(page, name)[0][1] for name in X] == ["no", "yes"]
    assert remade.order_.tolist() == [1, 0]


def test_a_browser_shows_users_text_as_text(tmp_path):
    if not (browser := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("no Chromium or Chrome is on the PATH")
    symbols = [SCRIPT, DOLLARS, CHINESE]
    sf.report(sf.fit(sf.Categorical(), symbols * 3), tmp_path / "r.html", title="</title>" + SCRIPT)
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync dump-dom"
    flags += " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [
        browser,
        *[f"--{flag}" for flag in flags.split()],
        f"--user-data-dir={tmp_path / 'profile'}",
    ]
    page = subprocess.run(
        [*command, (tmp_path / "r.html").as_uri()], capture_output=True, timeout=90
    ).stdout.decode()
    assert "<script" not in page
    assert html.unescape(re.search("<title>(.*?)</title>", page)[1]) == "</title>" + SCRIPT
    assert CHINESE in page
    assert set(symbols) <= words_in_pictures(page)
