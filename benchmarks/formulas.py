"""Each family of one variable beside SciPy's frozen twin: its functions, draws and fits."""

import warnings

import numpy as np
from harness import SIZES, beside, by_call, markdown, ratio_text, wanted
from scipy import stats

import suffice as sf

#: With what SciPy must hold to fit the same model; None where it has only a general search.
FAMILIES = [
    (sf.Normal(1, 2), {}), (sf.StudentT(5, 1, 2), {}), (sf.Logistic(1, 2), {}),
    (sf.Laplace(1, 2), {}), (sf.Cauchy(1, 2), {}), (sf.Gumbel(1, 2), {}), (sf.GEV(1, 2, 0.1), {}),
    (sf.Uniform(1, 3), {}), (sf.Exponential(2), {"floc": 0}), (sf.LogNormal(1, 0.5), {"floc": 0}),
    (sf.Gamma(2.5, 3), {"floc": 0}), (sf.InverseGamma(4, 3), {"floc": 0}),
    (sf.Weibull(1.7, 3), {"floc": 0}), (sf.LogLogistic(4, 3), {"floc": 0}),
    (sf.Pareto(3, 2), {"floc": 0}), (sf.GeneralizedPareto(0.2, 2), {"floc": 0}),
    (sf.Rayleigh(2), {"floc": 0}), (sf.Maxwell(2), {"floc": 0}),
    (sf.InverseGaussian(2, 5), {"floc": 0}), (sf.Beta(2, 5), {"floc": 0, "fscale": 1}),
    (sf.BetaPrime(3, 5, 2), {"floc": 0}), (sf.VonMises(0.3, 2), {"fscale": 1}),
    (sf.Shifted(sf.LogNormal(0, 0.5), 5), {}), (sf.Shifted(sf.Weibull(2.5, 2), 5), {}),
    (sf.Shifted(sf.Gamma(4, 2), 5), {}), (sf.Bernoulli(0.3), None), (sf.Binomial(20, 0.3), None),
    (sf.Geometric(0.2), None), (sf.Poisson(7), None), (sf.NegativeBinomial(7, 3), None),
    (sf.BetaBinomial(20, 2, 5), None), (sf.Categorical([0.2, 0.3, 0.1, 0.4]), None),
]  # fmt: skip
#: SciPy needs minutes for a million of these, so it is timed on fewer and scaled.
SLOW, FEWER = {"VonMises", "BetaBinomial", "Categorical"}, 300


def function_rows(model, x, rng):
    twin, n = model.to_scipy(), len(x)
    density = twin.logpmf if model._discrete else twin.logpdf
    for name, peer in ("logpdf", density), ("cdf", twin.cdf), ("sf", twin.sf):
        part = FEWER if model.name == "BetaBinomial" and name != "logpdf" else None
        ours = getattr(model, name)
        yield beside(f"{model.name} {name}", n, ours, "SciPy", peer, x, part=part, atol=1e-9)
    p = rng.random(n)
    part = FEWER if model.name in SLOW else None
    yield beside(f"{model.name} quantile", n, model.quantile, "SciPy", twin.ppf, p, part=part)
    draws = lambda: model.sample(n, rng), lambda: twin.rvs(size=n, random_state=rng)
    yield beside(f"{model.name} sample", n, draws[0], "SciPy", draws[1], agree=False)


def fit_row(model, held, x):
    template, twin = model._blanked(), model.to_scipy()
    if "trials" in model.params:
        template = template.fill(trials=model.trials)
    if held is not None:
        peer = lambda x: -twin.dist.nnlf(twin.dist.fit(x, **held), x)  # noqa: E731
        alone = lambda x: twin.dist.fit(x, **held)  # noqa: E731
    else:
        names = twin.dist.shapes.split(", ")
        bounds = {"n": (getattr(model, "trials", 1), 20), "p": (0, 1)}
        bounds = {name: bounds.get(name, (0.01, 50)) for name in names}
        alone = lambda x: stats.fit(twin.dist, x, bounds)  # noqa: E731
        peer = lambda x: -alone(x).nllf()  # noqa: E731
    first = x[:2000]
    assert not wanted(f"{model.name} fit") or sf.fit(template, first).loglik >= peer(first) - 1e-6
    # SciPy's searches grow in step with the rows.
    part = 20_000 if held is None or model.name in SEARCHED else None
    ours = lambda x: sf.fit(template, x)  # noqa: E731
    return beside(f"{model.name} fit", len(x), ours, "SciPy", alone, x, agree=False, part=part)


SEARCHED = {
    "StudentT", "GEV", "InverseGamma", "LogLogistic", "GeneralizedPareto", "Maxwell", "BetaPrime",
    "Shifted(Weibull)", "Shifted(Gamma)",
}  # fmt: skip


def rows(seed, sizes=SIZES):
    warnings.simplefilter("ignore")
    rng = np.random.default_rng(seed)
    for model, held in FAMILIES:
        for n in sizes:
            # The timed draws use up `rng` by the clock, so the data have a seed of their own.
            x = model.sample(n, seed)
            yield from function_rows(model, x, rng)
            if model.name != "Categorical":
                yield fit_row(model, held, x)


def summary(rows):
    families = {}
    for work, own in by_call(rows).items():
        family, call = work.rsplit(" ", 1)
        families.setdefault(family, {})[call] = " / ".join(map(ratio_text, own))
    calls = "logpdf", "cdf", "sf", "quantile", "sample", "fit"
    lines = [[name, *[own.get(call, "") for call in calls]] for name, own in families.items()]
    return markdown(["Family", *calls], lines)


def fresh_rows(seed):
    return rows(seed, [int(10 ** np.random.default_rng(seed).uniform(2.5, 6.3))])
