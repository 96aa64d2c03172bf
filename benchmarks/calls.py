"""Every other public call, beside its peer where it has one."""

import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from harness import SIZES, beside, by_call, markdown, ratio_text
from hmms import hmmlearn_twin
from hmms import truth as hmm_truth
from mixtures import truth as mixture_truth
from scipy import stats
from sklearn import decomposition, discriminant_analysis, feature_selection, mixture, naive_bayes
from sklearn.covariance import ledoit_wolf
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer

import suffice as sf
from suffice import estimators

SCIPY, LEARN = "SciPy", "scikit-learn"


def racing(work, n, ours, peer_name=None, peer=None, *data, **options):
    """For calls whose results are random, or differ in form."""
    return beside(work, n, ours, peer_name, peer, *data, agree=False, **options)


def with_gaps(x, rng):
    return np.where(rng.random(x.shape) < 0.1, np.nan, x)


def vectors(n, d, rng):
    normal = mixture_truth(1, d, "full", 1, rng).components[0]
    alpha = rng.uniform(1, 5, d)
    for model, twin in (
        (normal, normal.to_scipy()),
        (student := sf.MultivariateT(5, normal.mean, normal.cov), student.to_scipy()),
        (sf.Dirichlet(alpha), stats.dirichlet(alpha)),
        (sf.Multinomial(alpha / alpha.sum(), 30), stats.multinomial(30, alpha / alpha.sum())),
    ):
        x, name, template = model.sample(n, rng), model.name, model._blanked()
        density = getattr(twin, "logpmf", None) or twin.logpdf
        peer = (lambda x, f=density: f(x.T)) if name == "Dirichlet" else density
        yield beside(f"{name} logpdf", n, model.logpdf, SCIPY, peer, x)
        draws = lambda m=model: m.sample(n, rng), lambda t=twin: t.rvs(size=n, random_state=rng)
        yield racing(f"{name} sample", n, draws[0], SCIPY, draws[1])
        peer = stats.multivariate_normal.fit if model is normal else None
        yield racing(f"{name} fit", n, lambda x, t=template: sf.fit(t, x), SCIPY, peer, x)
    x, template = normal.sample(n, rng), sf.MultivariateNormal()
    frame, gaps = pd.DataFrame(x).add_prefix("x"), with_gaps(x, rng)
    fit = lambda x: sf.fit(template, x)  # noqa: E731
    yield racing("MultivariateNormal fit, pandas", n, fit, "pandas", pd.DataFrame.cov, frame)
    yield racing("MultivariateNormal fit, gaps", n, fit, None, None, gaps)
    yield racing("MultivariateNormal logpdf, gaps", n, normal.logpdf, None, None, gaps)
    yield racing("summarize", n, template.summarize, None, None, x)
    imputers = estimators.GaussianImputer().fit_transform, IterativeImputer().fit_transform
    yield racing("GaussianImputer", n, imputers[0], LEARN, imputers[1], gaps, part=100_000)
    yield racing("LedoitWolf", n, sf.LedoitWolf().estimate, LEARN, ledoit_wolf, x)
    parts = sf.Independent([sf.Normal(0, 1), sf.Gamma(2, 1), sf.Poisson(3)])
    x = parts.sample(n, rng)
    yield racing("Independent fit", n, lambda: sf.fit(parts._blanked(), x))
    yield racing("Independent logpdf", n, lambda: parts.logpdf(x))


def censored(n, rng):
    for model, held in (
        (sf.Weibull(1.7, 3), {"floc": 0}),
        (sf.Normal(3, 1), {}),
        (sf.Gamma(2.5, 1), {"floc": 0}),
    ):
        x, limit, twin = model.sample(n, rng), rng.uniform(1, 8, n), model.to_scipy().dist
        pair = np.column_stack([np.minimum(x, limit), x < limit])

        def ours(pair, template=model._blanked()):  # noqa: B008
            return sf.fit(template, sf.Censored.right(*pair.T))

        def peer(pair, twin=twin, held=held):
            return twin.fit(stats.CensoredData.right_censored(pair[:, 0], pair[:, 1] == 0), **held)

        yield racing(f"{model.name} fit, censored", n, ours, SCIPY, peer, pair, part=20_000)


def uncertainty(n, rng):
    truth, template = sf.Gamma(2.5, 3), sf.Gamma()
    x = truth.sample(n, rng)
    fit = lambda: sf.fit(template, x)  # noqa: E731
    peer = lambda x: stats.gamma.fit(x, floc=0, method="MM")  # noqa: E731
    yield racing("Gamma fit, moments", n, lambda x: sf.fit(template, x, "moments"), SCIPY, peer, x)
    yield racing("Gamma fit and se", n, lambda: fit().se)
    yield racing("sandwich errors", n, lambda: fit().information("sandwich").se)
    yield racing("profile interval", n, lambda: fit().interval(method="profile"))
    yield racing("derive", n, lambda: fit().derive(lambda m: m.quantile(0.99)).interval())
    statistic = lambda x: stats.gamma.fit(x, floc=0)[::2]  # noqa: E731
    peer = lambda: stats.bootstrap([x], statistic, n_resamples=99, method="percentile", batch=10)  # noqa: E731
    yield racing("bootstrap, 99 refits", n, lambda: fit().bootstrap(99).interval(), SCIPY, peer)
    peer = lambda x: stats.goodness_of_fit(stats.gamma, x, known_params={"loc": 0}, n_mc_samples=99)  # noqa: E731
    ours = lambda x: dict(sf.fit(template, x).goodness_of_fit(99))  # noqa: E731
    yield racing("goodness_of_fit, 99 refits", n, ours, SCIPY, peer, x, part=50_000)
    yield racing("compare, every family", n, lambda: sf.compare(x))
    yield racing(
        "likelihood_ratio", n, lambda: sf.likelihood_ratio(sf.fit(sf.Gamma(shape=2.5), x), fit())
    )
    yield racing("posterior, conjugate", n, lambda: sf.posterior(sf.Normal(), x).interval())
    yield racing("posterior, quadrature", n, lambda: sf.posterior(template, x).interval())
    keys = rng.integers(max(n // 1000, 4), size=n)
    peer = lambda: pd.Series(x).groupby(keys).apply(lambda x: stats.gamma.fit(x, floc=0))  # noqa: E731
    yield racing("fit_groups", n, lambda: sf.fit_groups(template, x, keys), "pandas, SciPy", peer)
    yield racing("study, 20 repeats", n, lambda: sf.study(truth, [n], repeats=20))
    y = np.sin(x / 5) + rng.normal(size=n)
    peer = lambda: np.polynomial.Polynomial.fit(x, y, 5)  # noqa: E731
    yield racing("fit_polynomial", n, lambda: sf.fit_polynomial(x, y, 5), "NumPy", peer)
    peer = lambda: stats.rv_histogram(np.histogram(x, "auto"))  # noqa: E731
    yield racing("Histogram fit", n, lambda: sf.fit(sf.Histogram(), x), SCIPY, peer)
    histogram, twin = sf.fit(sf.Histogram(), x).model, peer()
    yield racing("Histogram pdf", n, histogram.pdf, SCIPY, twin.pdf, x)
    yield racing(
        "Histogram sample",
        n,
        lambda: histogram.sample(n, rng),
        SCIPY,
        lambda: twin.rvs(size=n, random_state=rng),
    )
    smooth, twin = sf.fit(sf.KernelDensity(), x).model, stats.gaussian_kde(x)
    yield racing(
        "KernelDensity pdf", n, smooth.pdf, SCIPY, twin.pdf, x, part=10 if n > 100 else None
    )
    yield racing(
        "KernelDensity sample",
        n,
        lambda: smooth.sample(n, rng),
        SCIPY,
        lambda: twin.resample(n, rng),
    )
    with tempfile.TemporaryDirectory() as folder:
        yield racing("report", n, lambda: sf.report(fit(), Path(folder) / "fit.html"))
        frame, path = pd.DataFrame({"x": x}), Path(folder) / "x.csv"
        frame.to_csv(path, index=False)
        peer = lambda: stats.norm.fit(pd.read_csv(path).x)  # noqa: E731
        yield racing(
            "scan a CSV file and fit",
            n,
            lambda: sf.fit(sf.Normal(), sf.scan(path)),
            "pandas, SciPy",
            peer,
        )


def mixtures(n, k, d, rng):
    model = mixture_truth(k, d, "full", 2, rng)
    x = model.sample(n, rng)
    ours, twin = estimators.GaussianMixture(k).fit(x), mixture.GaussianMixture(k).fit(x[:20_000])
    for name in "predict", "predict_proba", "score_samples":
        yield racing(
            f"GaussianMixture {name}", n, getattr(ours, name), LEARN, getattr(twin, name), x
        )
    yield racing("GaussianMixture sample", n, lambda: ours.sample(n), LEARN, lambda: twin.sample(n))
    yield racing("mixture fit and se", n, lambda: sf.fit(model._blanked(), x).se)
    gaps = with_gaps(x, rng)
    yield racing("mixture fit, gaps", n, lambda: sf.fit(model._blanked(), gaps))
    yield racing("mixture impute", n, model.impute, None, None, gaps)
    yield racing("OnlineEM update", n, sf.OnlineEM(model._blanked(), model).update, None, None, x)
    for parts in (
        [sf.Normal(0, 1), sf.Normal(4, 2)], [sf.Poisson(2), sf.Poisson(12)],
        [sf.Gamma(3, 1), sf.Gamma(20, 1)], [sf.Weibull(2, 1), sf.Weibull(5, 5)],
    ):  # fmt: skip
        both = sf.Mixture(parts, [0.4, 0.6])
        y = both.sample(n, rng)
        yield racing(f"{parts[0].name} mixture fit", n, lambda b=both, y=y: sf.fit(b._blanked(), y))
    both = sf.Mixture([sf.Normal(0, 1), sf.Normal(4, 2)], [0.4, 0.6])
    twin = stats.Mixture(
        [stats.Normal(mu=0, sigma=1), stats.Normal(mu=4, sigma=2)], weights=[0.4, 0.6]
    )
    y = both.sample(n, rng)
    yield beside("mixture logpdf", n, both.logpdf, SCIPY, twin.logpdf, y)
    yield beside("mixture cdf", n, both.cdf, SCIPY, twin.cdf, y)
    yield beside(
        "mixture quantile", n, both.quantile, SCIPY, twin.icdf, rng.random(n), part=100_000
    )
    yield racing(
        "mixture sample", n, lambda: both.sample(n, rng), SCIPY, lambda: twin.sample(n, rng=rng)
    )


def chains(n, k, d, rng):
    model = hmm_truth("diag", k, d, rng)
    x, twin = model.sample(n, rng), hmmlearn_twin("diag", model)
    for name, peer in (
        ("loglik", twin.score),
        ("decode", twin.predict),
        ("smooth", twin.predict_proba),
    ):
        yield beside(f"HMM {name}", n, getattr(model, name), "hmmlearn", peer, x, atol=1e-9)
    for name in "filter", "log_forward", "log_backward":
        yield racing(f"HMM {name}", n, getattr(model, name), None, None, x)
    yield racing("HMM forecast", n, lambda: model.forecast(x, 10))
    yield racing("HMM sample_paths", n, lambda: model.sample_paths(x, 1))
    draws = lambda x: model.sample(len(x), rng), lambda x: twin.sample(len(x))
    yield racing("HMM sample", n, draws[0], "hmmlearn", draws[1], x, part=1000)
    yield racing("HMM fit and se", n, lambda: sf.fit(model._blanked(), x).se)
    states = model.decode(x)
    yield racing("MarkovChain fit", n, lambda: sf.fit(sf.MarkovChain(), states))
    chain = sf.fit(sf.MarkovChain(), states).model
    yield racing("MarkovChain loglik", n, lambda: chain.loglik(states))
    yield racing("MarkovChain sample", n, lambda: chain.sample(n, rng))
    parts, labels = sf.Sequences(x[: n - n % 10], [10] * (n // 10)), np.arange(n // 10) % 2
    recogniser = estimators.HMMClassifier(sf.HMM(sf.MultivariateNormal(structure="diag"), 2))
    yield racing(
        "HMMClassifier fit, predict", n, lambda: recogniser.fit(parts, labels).predict(parts)
    )


def classifiers(n, k, d, rng):
    y = rng.permutation(np.arange(n) % k)
    x = rng.normal(size=(k, d))[y] + rng.normal(size=(n, d))
    linear = discriminant_analysis.LinearDiscriminantAnalysis
    quadratic = partial(discriminant_analysis.QuadraticDiscriminantAnalysis, solver="eigen")
    naive = estimators.BayesClassifier(sf.MultivariateNormal(structure="diag"))
    selectors = estimators.SelectBySeparability(2), feature_selection.SelectKBest(k=2)
    for name, ours, peer, calls in (
        ("LDA", estimators.LDA(), linear("lsqr"), "predict predict_proba decision_function"),
        ("QDA", estimators.QDA(), quadratic(), "predict predict_proba"),
        ("RDA", estimators.RDA(0.5, 0.1), quadratic(shrinkage=0.1), "predict"),
        ("RDA, tuned", estimators.RDA(), None, ""),
        ("naive Bayes", naive, naive_bayes.GaussianNB(), "predict"),
        ("BayesClassifier(bayes)", estimators.BayesClassifier(method="bayes"), None, "predict"),
        ("FisherDiscriminant", estimators.FisherDiscriminant(), linear("eigen"), "transform"),
        ("PCA", estimators.PCA(2), decomposition.PCA(2), "transform"),
        ("SelectBySeparability", *selectors, "transform"),
    ):
        yield racing(f"{name} fit", n, ours.fit, LEARN, peer and peer.fit, x, y)
        fitted = ours.fit(x, y), peer and peer.fit(x, y)
        for call in calls.split():
            own, theirs = (getattr(estimator, call, None) for estimator in fitted)
            yield racing(f"{name} {call}", n, own, LEARN, theirs, x)
    ours, peer = estimators.PCA(2).fit(x), decomposition.PCA(2).fit(x)
    yield racing(
        "PCA inverse_transform",
        n,
        ours.inverse_transform,
        LEARN,
        peer.inverse_transform,
        x[:, :2].copy(),
    )
    frame = pd.DataFrame(x).add_prefix("x")
    yield racing("PCA fit, pandas", n, ours.fit, LEARN, peer.fit, frame)
    yield racing(
        "PCA transform, pandas",
        n,
        ours.fit(frame).transform,
        LEARN,
        peer.fit(frame).transform,
        frame,
    )


def rows(seed, sizes=SIZES, k=3, d=6):
    warnings.simplefilter("ignore")
    rng = np.random.default_rng(seed)
    for suite in vectors, censored, uncertainty, mixtures, chains, classifiers:
        shape = {vectors: [d], censored: [], uncertainty: []}.get(suite, [k, d])
        for n in sizes:
            yield from suite(n, *shape, rng)


def summary(rows):
    lines = []
    for work, own in by_call(rows).items():
        times = " / ".join(f"{float(f'{row.ours * 1e3:.2g}'):,g}" for row in own)
        ratios = " / ".join(ratio_text(row) for row in own if row.peer_name)
        lines.append([work, times, own[0].peer_name, ratios])
    return markdown(["Call", "Suffice, ms", "Peer", "Ratio"], lines)


def fresh_rows(seed):
    rng = np.random.default_rng(seed)
    return rows(seed, [int(10 ** rng.uniform(3, 5.5))], *map(int, rng.integers([2, 3], [8, 20])))
