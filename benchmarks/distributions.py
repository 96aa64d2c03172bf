"""Fits of one variable beside SciPy's. Every row checks that ours is at least as likely."""

import warnings
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
from harness import Row, command_row, timed
from scipy import stats

import suffice as sf

EXAMPLE = Path(__file__).parents[1] / "examples" / "engel.csv"

#: Each family's SciPy twin, and what SciPy must hold to fit the same model.
PEERS = {
    "Normal": (stats.norm, {}),
    "StudentT": (stats.t, {}),
    "Logistic": (stats.logistic, {}),
    "Cauchy": (stats.cauchy, {}),
    "Gumbel": (stats.gumbel_r, {}),
    "GEV": (stats.genextreme, {}),
    "Exponential": (stats.expon, {"floc": 0}),
    "LogNormal": (stats.lognorm, {"floc": 0}),
    "Gamma": (stats.gamma, {"floc": 0}),
    "Weibull": (stats.weibull_min, {"floc": 0}),
    "Beta": (stats.beta, {"floc": 0, "fscale": 1}),
    "LogLogistic": (stats.fisk, {"floc": 0}),
    "GeneralizedPareto": (stats.genpareto, {"floc": 0}),
    "Shifted(LogNormal)": (stats.lognorm, {}),
    "Shifted(Weibull)": (stats.weibull_min, {}),
}
TEN = list(PEERS)[:10]


def fit_row(truth, x, label="", floor=None, slack=0.0):
    template, (peer, held) = truth._blanked(), PEERS[truth.name]
    peer_data = x
    if isinstance(x, sf.Censored):
        peer_data = stats.CensoredData.right_censored(x.lower, np.isinf(x.upper))
    ours, fit = timed(lambda: sf.fit(template, x))
    theirs, params = timed(lambda: peer.fit(peer_data, **held))
    if isinstance(x, sf.Censored):
        frozen = peer(*params)
        loglik = np.where(np.isinf(x.upper), frozen.logsf(x.lower), frozen.logpdf(x.lower)).sum()
    else:
        loglik = peer.logpdf(np.asarray(x, float), *params).sum()
    assert fit.loglik >= loglik - 1e-6, (truth, fit.loglik, loglik)
    return Row(f"{truth.name} fit, n={len(x):,}{label}", ours, "SciPy", theirs, floor, slack)


def rank_with_scipy(x):
    def bic(name):
        peer, held = PEERS[name]
        params = peer.fit(x, **held)
        return (len(params) - len(held)) * np.log(len(x)) + 2 * peer.nnlf(params, x)

    return min(TEN, key=bic)


def rows(seed):
    warnings.simplefilter("ignore")
    iterative = sf.Weibull(1.7, 3), sf.StudentT(5, 1, 2), sf.GEV(1, 2, 0.1), sf.Cauchy(1, 2)
    for n, floor in (100_000, 10), (200, 5):
        yield from (fit_row(truth, truth.sample(n, seed), floor=floor) for truth in iterative)
    for truth in sf.Gamma(2.5, 3), sf.Beta(2, 5), sf.Logistic(1, 2), sf.Gumbel(1, 2):
        yield fit_row(truth, truth.sample(100_000, seed), floor=1, slack=2e-4)
    x = sf.Gamma(4, 2).sample(100_000, seed)
    ours, ranking = timed(lambda: sf.compare(x, [getattr(sf, name)() for name in TEN]))
    theirs, best = timed(lambda: rank_with_scipy(x))
    assert ranking.best.model.name == best
    yield Row("rank ten families, n=100,000", ours, "SciPy", theirs, 10)

    yield command_row("`suffice --help`", ["--help"], "`import scipy.stats`", "import scipy.stats")
    fits = "; ".join(f"stats.{PEERS[name][0].name}.fit(x, **{PEERS[name][1]})" for name in TEN)
    reading = f"x = pandas.read_csv({str(EXAMPLE)!r}).income"
    script = f"import sklearn, pandas; from scipy import stats; {reading}; {fits}"
    yield command_row(
        "`suffice fit`, 235 rows, 19 families",
        ["fit", str(EXAMPLE), "-c", "income"],
        "a script, 10 families",
        script,
    )


def fresh_rows(seed):
    """Shapes and layouts that nothing was tuned to."""
    warnings.simplefilter("ignore")
    rng = np.random.default_rng(seed)
    shape = rng.uniform(1.5, 6)
    for truth in (
        sf.Weibull(shape, 10), sf.StudentT(shape, 0, 1), sf.LogLogistic(shape, 3),
        sf.GeneralizedPareto(1 / shape, 2), sf.Gamma(shape, 2), sf.Normal(0, shape),
        sf.Shifted(sf.LogNormal(0, 1 / shape), 5), sf.Shifted(sf.Weibull(shape, 2), 5),
    ):  # fmt: skip
        for n in 100, int(10 ** rng.uniform(3.5, 5)):
            # A small sample that is skewed to the left leaves a threshold no maximum.
            with suppress(sf.FitError):
                yield fit_row(truth, truth.sample(n, rng))
    truth = sf.Weibull(shape, 10)
    x = truth.sample(50_000, rng)
    yield fit_row(truth, truth.sample(2_000_000, rng))
    yield fit_row(truth, x.astype(np.float32), ", float32")
    yield fit_row(truth, pd.Series(x), ", pandas")
    for n in 200, 50_000:
        limit = rng.uniform(0, 20, n)
        yield fit_row(
            truth, sf.Censored.right(np.minimum(x[:n], limit), x[:n] < limit), ", censored"
        )
