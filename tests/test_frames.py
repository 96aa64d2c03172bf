"""Every result as a data frame, and in a notebook."""

import html
import re

import numpy as np
import pytest

import suffice as sf
from suffice.estimators import LDA

X = sf.Gamma(3, 2).sample(60, 0)
RESULTS = {
    "fit": (lambda fit: fit, "estimate", lambda r: r.params["shape"]),
    "ranking": (lambda _: sf.compare(X, [sf.Gamma(), sf.Beta()]), "bic", lambda r: r.best.bic),
    "bootstrap": (lambda fit: fit.bootstrap(50), "se", lambda r: r.se["shape"]),
    "tests": (lambda fit: fit.goodness_of_fit(19), "pvalue", lambda r: r["ks"].pvalue),
    "derived": (lambda fit: fit.derive(lambda m: m.mean), "estimate", lambda _: X.mean()),
    "information": (lambda fit: fit.information(), "scale", lambda r: r.matrix[0, 1]),
    "ratio": (
        lambda fit: sf.likelihood_ratio(sf.fit(sf.Gamma(shape=2), X), fit),
        "pvalue",
        lambda r: r.pvalue,
    ),
    "polynomial": (
        lambda _: sf.fit_polynomial(X, np.sin(X), 0),
        "estimate",
        lambda _: np.sin(X).mean(),
    ),
    "errors": (
        lambda _: sf.split_error(
            LDA(), [sf.Normal(0, 1), sf.Normal(2, 1)], 20, repeats=3, draws=500
        ),
        "error",
        lambda r: r.bayes.value,
    ),
    "study": (
        lambda _: sf.study(sf.Normal(0, 1), [9], repeats=20),
        "bias",
        lambda r: r.results[0].bias,
    ),
}


@pytest.mark.parametrize(("make", "column", "first"), RESULTS.values(), ids=RESULTS)
def test_a_result_is_a_frame_and_a_notebook_shows_what_a_terminal_does(make, column, first):
    result = make(sf.fit(sf.Gamma(), X))
    for library in "pandas", "polars", "pyarrow":
        assert np.asarray(result.to_frame(library)[column])[0] == pytest.approx(first(result))
    page = result._repr_html_()
    assert html.unescape(re.sub("<[^>]*>", " ", page)).split() == repr(result).split()
    assert ("<table>" in page) == ("\n" in repr(result))
