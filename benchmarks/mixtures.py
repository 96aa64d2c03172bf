"""Mixtures beside scikit-learn's and, where PyTorch is installed, pomegranate's.

A step is a whole call from a given start, divided by its steps. The means reached must agree.
"""

import importlib.util
import warnings

import numpy as np
import pandas as pd
from harness import Row, once, timed
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer
from sklearn.mixture import GaussianMixture

import suffice as sf

STEPS = 10


def truth(k, d, structure, apart, rng):
    roots = rng.normal(size=(k, d, d))
    covs = roots @ roots.mT / d / 2 + np.eye(d) / 2
    covs = covs if structure == "full" else covs.diagonal(0, 1, 2)
    means = rng.normal(size=(k, d)) * apart
    normals = [sf.MultivariateNormal(*pair, structure) for pair in zip(means, covs, strict=True)]
    return sf.Mixture(normals, np.full(k, 1 / k))


def scikit_learn_steps(x, means, structure):
    k, d = means.shape
    unit = np.tile(np.eye(d), (k, 1, 1)) if structure == "full" else np.ones((k, d))
    given = {"weights_init": np.full(k, 1 / k), "means_init": means, "precisions_init": unit}
    options = {"covariance_type": structure, "init_params": "random_from_data", "reg_covar": 0}
    return GaussianMixture(k, max_iter=STEPS, tol=0, **given, **options).fit(x).means_


def pomegranate_steps(x, means, structure):
    import torch
    from pomegranate.distributions import Normal
    from pomegranate.gmm import GeneralMixtureModel

    k, d = means.shape
    unit = torch.eye(d) if structure == "full" else torch.ones(d)
    normals = [Normal(torch.tensor(m), unit.double(), structure, check_data=False) for m in means]
    priors = torch.full((k,), 1 / k).double()
    model = GeneralMixtureModel(normals, priors, max_iter=STEPS, tol=-np.inf, check_data=False)
    model.fit(torch.from_numpy(np.asarray(x, float)))
    return np.array([normal.means.numpy() for normal in model.distributions])


PEERS = {"scikit-learn": scikit_learn_steps}
if importlib.util.find_spec("pomegranate"):
    PEERS["pomegranate"] = pomegranate_steps


def step_row(k, d, n, structure, rng, floor=None, apart=2.0, label="", wrap=np.asarray):
    model = truth(k, d, structure, apart, rng)
    x = wrap(model.sample(n, rng))
    means = np.array([c.mean for c in model.components]) + rng.normal(size=(k, d)) / 5
    normals = [sf.MultivariateNormal(mean, np.ones(d), structure) for mean in means]
    start, template = sf.Mixture(normals, model.weights), model._blanked()
    ours, fit = timed(lambda: sf.fit(template, x, "em", start=start, max_iter=STEPS, tol=0))
    times = {}
    for name, steps in PEERS.items():
        times[name], reached = timed(lambda steps=steps: steps(x, means, structure))
        np.testing.assert_allclose([c.mean for c in fit.model.components], reached, atol=2e-3)
    name = min(times, key=times.get)
    work = f"EM step, {structure}, k={k} d={d} n={n:,}{label}"
    return Row(work, ours / STEPS, name, times[name] / STEPS, floor)


def whole_row(k, d, n, apart, rng):
    """Our default fit, against as many restarts as scikit-learn needs to come within 0.1 of it."""
    model = truth(k, d, "full", apart, rng)
    x = model.sample(n, rng)
    ours, fit = timed(lambda: sf.fit(model._blanked(), x))
    spent, best, restarts = 0.0, -np.inf, 0
    while best < fit.loglik - 0.1 and restarts < 20 and spent < 30:
        peer = GaussianMixture(k, tol=1e-3 / n, max_iter=1000, random_state=restarts)
        spent += once(lambda peer=peer: peer.fit(x))
        best, restarts = max(best, peer.score(x) * n), restarts + 1
    work = f"default fit, k={k} d={d} n={n:,}: loglik {fit.loglik:.1f}"
    return Row(work, ours, f"scikit-learn × {restarts}: {best:.1f}", spent)


def rows(seed):
    warnings.simplefilter("ignore")
    rng = np.random.default_rng(seed)
    shapes = (5, 2, 500_000), (8, 16, 200_000), (10, 64, 50_000)
    for structure, floors in ("full", (15, 10, 4)), ("diag", (15, 8, 2)):
        for shape, floor in zip(shapes, floors, strict=True):
            yield step_row(*shape, structure, rng, floor)


def fresh_rows(seed):
    warnings.simplefilter("ignore")
    rng = np.random.default_rng(seed)
    for structure in "full", "diag", "full":
        k, d = int(rng.integers(2, 20)), int(np.exp(rng.uniform(0, 4.5)))
        yield step_row(k, d, int(rng.uniform(1e6, 4e6) / (k + d)), structure, rng)
    yield step_row(2, 3, 100, "full", rng)
    yield step_row(10, 64, 50_000, "full", rng, apart=0.1, label=", overlapping")
    for label, wrap in (
        ("float32", np.float32),
        ("Fortran", np.asfortranarray),
        ("pandas", pd.DataFrame),
    ):
        yield step_row(6, 10, 100_000, "full", rng, label=f", {label}", wrap=wrap)
    small = (3, 2, 300, 8.0), (3, 2, 300, 3.0), (2, 1, 100, 2.0), (4, 4, 1000, 2.0)
    for shape in *small, (5, 3, 5000, 1.5), (6, 10, 100_000, 1.0), (10, 40, 30_000, 1.0):
        yield whole_row(*shape, rng)
    x = truth(1, 20, "full", 1, rng).sample(50_000, rng)
    x[rng.random(x.shape) < 0.3] = np.nan
    ours = timed(lambda: sf.estimators.GaussianImputer().fit_transform(x))[0]
    theirs = once(lambda: IterativeImputer().fit_transform(x))
    yield Row("impute 30% of cells, d=20 n=50,000", ours, "IterativeImputer", theirs)
