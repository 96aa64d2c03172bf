import tracemalloc

import numpy as np
import pytest
from conftest import reference_cases, shared_columns
from designs import hard_mixture, reaches_the_optimum_near_the_truth
from numpy.testing import assert_allclose
from scipy import integrate, special, stats
from sklearn.mixture import GaussianMixture

import suffice as sf
from examples import COMPOSED

MIXTURES = [model for model in COMPOSED if isinstance(model, sf.Mixture)]


def normals(k, structure="full", shared=None):
    return sf.Mixture(sf.MultivariateNormal(structure=structure), k, shared=shared)


def two_clusters(rng):
    x = rng.normal(size=(200, 2))
    x[100:, 0] += 6
    return x


@pytest.mark.parametrize("case", reference_cases("mixture"))
def test_defaults_reach_the_best_known_optima(case):
    x, expected = shared_columns(case["file"], case["columns"]), case["expected"]
    for seed in range(5):
        fit = sf.fit(normals(case["model"]["components"]), x, seed=seed)
        assert (fit.loglik, fit.bic) == pytest.approx(
            (expected["loglik"], expected["bic"]), abs=1e-5
        )
        assert_allclose([c.mean for c in fit.model.components], expected["means"], 1e-3)


@pytest.mark.parametrize("case", reference_cases("mixture_selection"))
def test_selection_agrees_with_mclust(case):
    x, expected = shared_columns(case["file"], case["columns"]), case["expected"]
    best = sf.compare(x, [normals(k) for k in range(1, 7)]).best
    assert best.model.k == expected["best_components_full_covariance"]
    for code, structure, shared in [
        ("EII", "spherical", "cov"), ("VII", "spherical", None), ("EEI", "diag", "cov"),
        ("VVI", "diag", None), ("EEE", "full", "cov"),
    ]:  # fmt: skip
        bics = [-sf.fit(normals(k, structure, shared), x).bic for k in (1, 2, 3)]
        assert bics[0] == pytest.approx(expected["bic_table"][code][0], abs=1e-6)
        assert (np.array(bics) > np.array(expected["bic_table"][code][:3]) - 1e-6).all()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ["full", "tied", "diag", "spherical"])
@pytest.mark.parametrize(
    ("k", "d", "n", "apart"), [(3, 1, 100, 1), (2, 5, 777, 1), (4, 19, 3000, 9), (5, 2, 70_000, 2)]
)
def test_plain_steps_equal_scikit_learns(kind, k, d, n, apart, rng):
    means = apart * rng.normal(size=(k, d))
    x = means[rng.integers(k, size=n)] + rng.normal(size=(n, d))
    shapes = {
        "full": [np.eye(d)] * k,
        "tied": np.eye(d),
        "diag": np.ones((k, d)),
        "spherical": np.ones(k),
    }
    peer = GaussianMixture(
        k, covariance_type=kind, reg_covar=0, max_iter=4, tol=0, init_params="random",
        weights_init=np.full(k, 1 / k), means_init=means, precisions_init=np.array(shapes[kind]),
    ).fit(x)  # fmt: skip
    template = normals(k, "full", "cov") if kind == "tied" else normals(k, kind)
    start = sf.Mixture(
        [template.components[0].fill(mean=m, cov=np.eye(d)) for m in means], [1 / k] * k
    )
    fit = sf.fit(template, x, "em", start=start, max_iter=4, tol=0)
    assert fit.history[0] == pytest.approx(start.loglik(x))
    assert fit.bic == pytest.approx(peer.bic(x), rel=1e-11)
    assert_allclose([c.mean for c in fit.model.components], peer.means_, 1e-9)
    assert_allclose(fit.model.responsibilities(x), peer.predict_proba(x), 1e-7, 1e-200)


@pytest.mark.parametrize("method", ["ml", "em", "gem"])
@pytest.mark.parametrize("truth", MIXTURES, ids=lambda model: model.name)
def test_every_method_climbs_to_the_same_optimum(truth, method):
    x = truth.sample(500, 1)
    fit, default = sf.fit(truth._blanked(), x, method, start=truth), sf.fit(truth._blanked(), x)
    assert fit.converged
    assert np.diff(fit.history).min() > -1e-10
    assert fit.loglik == pytest.approx(default.loglik, abs=1e-5)


def test_a_textbook_step_maximises_for_a_family_with_no_formula():
    truth = sf.Mixture([sf.Weibull(2, 1), sf.Weibull(5, 4)], [0.5, 0.5])
    x, start = truth.sample(300, 0), sf.Mixture([sf.Weibull(1, 1), sf.Weibull(1, 3)], [0.5, 0.5])
    with pytest.warns(sf.ConvergenceWarning):
        stepped = sf.fit(truth._blanked(), x, "em", start=start, max_iter=1).model
    for component, weights in zip(stepped.components, start.responsibilities(x).T, strict=True):
        assert component.params == pytest.approx(
            sf.fit(sf.Weibull(), x, weights=weights).params, 1e-7
        )


def test_slow_convergence_is_accelerated_and_not_cut_short():
    truth = sf.Mixture([sf.Normal(0, 1), sf.Normal(1.5, 1.3)], [0.6, 0.4])
    x = truth.sample(5000, 0)
    fast = sf.fit(truth._blanked(), x, start=truth)
    plain = sf.fit(truth._blanked(), x, "em", start=truth, tol=1e-7, max_iter=50_000)
    assert 5 * fast.n_iter < plain.n_iter
    assert 0 <= fast.loglik - plain.loglik < 2e-7 * len(x)


@pytest.mark.parametrize("kind", ["overlapping", "elongated", "unequal"])
def test_the_default_start_finds_the_optimum_near_the_truth(kind):
    truths = [hard_mixture(kind, seed) for seed in range(20)]
    hits = sum(
        reaches_the_optimum_near_the_truth(t, t.sample(1000, s)) for s, t in enumerate(truths)
    )
    assert hits >= 19


@pytest.mark.parametrize(("factor", "offset"), [(1e-4, 0), ([1e-6, 1e6], 0), (1, 1e9)])
def test_units_and_offsets_do_not_matter(factor, offset, rng):
    means = [
        c.mean for c in sf.fit(normals(2), two_clusters(rng) * factor + offset).model.components
    ]
    assert_allclose(((np.array(means) - offset) / factor)[:, 0], [-0.040, 5.905], atol=1e-3)


def test_tight_clusters_far_apart_are_not_taken_for_collapses(rng):
    x = np.r_[rng.normal(0, 1, 200), rng.normal(1e7, 1, 200), rng.normal(3, 1e-3, 50)]
    sds = [component.sd for component in sf.fit(sf.Mixture(sf.Normal(), 3), x).model.components]
    assert_allclose(sds, [1, 1e-3, 1], 0.2)


def test_identical_rows_do_not_attract_a_component(rng):
    x = two_clusters(rng)
    x[::5] = [0.5, 0.5]
    fit = sf.fit(normals(2), x)
    assert min(np.linalg.eigvalsh(c.cov)[0] for c in fit.model.components) > 0.1


@pytest.mark.parametrize(
    "component", [sf.Normal(), sf.Gamma(), sf.Weibull(), sf.MultivariateNormal()], ids=repr
)
def test_a_collapse_is_reported_when_nothing_else_exists(component):
    x = np.repeat([1.0, 9.0], 20)
    start = sf.Mixture([sf.fit(component, [v - 0.5, v + 0.5]).model for v in (1, 9)], [0.5, 0.5])
    with pytest.warns(sf.FitWarning, match="No sound maximum.*component 0 has collapsed"):
        assert sf.fit(sf.Mixture(component, 2), x, start=start).degenerate


def test_collapsed_fits_do_not_win_a_ranking(rng):
    x = np.r_[rng.normal(size=(100, 2)), np.full((30, 2), 1e3)]
    ranking = sf.compare(x, [normals(1), normals(2)])
    assert [fit.model.k for fit in ranking] == [1]
    assert "collapsed" in ranking.failures[0].reason


@pytest.mark.parametrize("angle", [0, 0.7])
def test_bic_counts_long_thin_parallel_clusters(angle, rng):
    x = np.c_[rng.normal(0, 10, 800), np.repeat([0, 1, 2, 3], 200) + rng.normal(0, 0.1, 800)]
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    assert sf.compare(x @ turn, [normals(k) for k in range(1, 7)]).best.model.k == 4


@pytest.mark.parametrize(
    "truth", [m for m in MIXTURES if m._layout[0] == "table"], ids=lambda m: m.name
)
@pytest.mark.parametrize("n", [400, 8000])
def test_missing_cells_use_every_row(truth, n, rng):
    x = np.where(rng.random((n, 3)) < 0.3, np.nan, truth.sample(n, 2))
    parts = [np.log(w) + c.logpdf(x) for w, c in zip(truth.weights, truth.components, strict=True)]
    assert_allclose(truth.logpdf(x), special.logsumexp(parts, axis=0), 1e-12, 1e-12)
    fit = sf.fit(truth._blanked(), x)
    assert fit.n == (x == x).any(axis=1).sum()
    assert fit.loglik > sf.fit(truth._blanked(), x, start=truth).loglik - 1e-4


@pytest.mark.parametrize(
    "truth", [m for m in MIXTURES if m._layout[0] == "number"], ids=lambda m: m.name
)
def test_censored_values(truth):
    x = truth.sample(1500, 3)
    low, high = truth.quantile([0.1, 0.9])
    data = sf.Censored(
        np.where(x < low, np.nan, np.minimum(np.floor(x), high)),
        np.where(x > high, np.nan, np.maximum(np.ceil(x), low)),
    )
    below = truth.cdf(data.lower - truth._discrete)
    assert_allclose(truth.pdf(data), truth.cdf(data.upper) - below, 1e-9)
    fit = sf.fit(truth._blanked(), data)
    assert fit.loglik == pytest.approx(fit.model.loglik(data))
    assert fit.loglik > sf.fit(truth._blanked(), data, "em", start=truth).loglik - 1e-4


@pytest.mark.parametrize(
    ("template", "truth"),
    [
        ([sf.Poisson(0), sf.Poisson()], [sf.Poisson(0), sf.Poisson(3)]),
        ([sf.Normal(), sf.Uniform()], [sf.Normal(0, 1), sf.Uniform(-20, 30)]),
        ([sf.Uniform()] * 2, [sf.Uniform(0, 1), sf.Uniform(0.5, 3)]),
        ([sf.Normal(), sf.Gamma()], [sf.Normal(-1, 1), sf.Gamma(4, 2)]),
        ([sf.Normal(0), sf.Normal(0)], [sf.Normal(0, 1), sf.Normal(0, 5)]),
        ([sf.StudentT()] * 2, [sf.StudentT(3, 0, 1), sf.StudentT(3, 12, 1)]),
        ([sf.Laplace(), sf.GEV()], [sf.Laplace(0, 1), sf.GEV(9, 1, 0.1)]),
        ([sf.VonMises()] * 2, [sf.VonMises(0, 5), sf.VonMises(3, 9)]),
        ([sf.Beta()] * 2, [sf.Beta(2, 20), sf.Beta(9, 3)]),
        ([sf.LogNormal()] * 2, [sf.LogNormal(-20, 0.5), sf.LogNormal(20, 2)]),
        ([sf.NegativeBinomial()] * 2, [sf.NegativeBinomial(2, 2), sf.NegativeBinomial(60, 9)]),
        ([sf.Binomial(20)] * 2, [sf.Binomial(20, 0.2), sf.Binomial(20, 0.6)]),
        ([sf.Normal(), sf.Pareto()], [sf.Normal(0, 1), sf.Pareto(2, 6)]),
        (
            [sf.Normal(), sf.Shifted(sf.LogNormal())],
            [sf.Normal(0, 1), sf.Shifted(sf.LogNormal(1, 0.7), 5)],
        ),
        (
            [sf.Mixture(sf.Normal(), 2), sf.Gumbel()],
            [sf.Mixture([sf.Normal(0, 1), sf.Normal(6, 1)], [0.5, 0.5]), sf.Gumbel(20, 2)],
        ),
    ],
    ids=lambda models: "+".join(model.name for model in models),
)
@pytest.mark.parametrize("n", [600, 7000])
def test_any_families_mix(template, truth, n):
    truth = sf.Mixture(truth, [0.6, 0.4])
    x = truth.sample(n, 4)
    fit = sf.fit(sf.Mixture(template), x)
    assert fit.loglik >= truth.loglik(x)
    assert fit.loglik == pytest.approx(fit.model.loglik(x))
    assert fit.n_params == 1 + sum(len(model.blanks) for model in template)


def test_held_weights_and_parameters_stay(rng):
    x = two_clusters(rng)
    held = sf.Mixture(
        [sf.MultivariateNormal([6, 0]), sf.MultivariateNormal(cov=[1, 1])], [0.3, 0.7]
    )
    fit = sf.fit(held, x)
    first, second = fit.model.components
    assert (fit.model.weights.tolist(), first.mean.tolist(), fit.n_params) == (
        [0.3, 0.7],
        [6, 0],
        5,
    )
    assert second.cov.tolist() == [[1, 0], [0, 1]]
    assert abs(second.mean).max() < 0.2


@pytest.mark.parametrize("n", [200, 20_000])
def test_a_few_labels_name_the_components(n, rng):
    x = np.tile(two_clusters(rng), (n // 200, 1))
    labels = np.full(n, None)
    labels[[3, 150]] = "right", "left"
    fit = sf.fit(normals(2), x, labels=labels)
    assert fit.model.components[0].mean[0] > 5
    known = np.log(fit.model.responsibilities(x[[3, 150]])[[0, 1], [1, 0]]).sum()
    assert fit.loglik == pytest.approx(fit.model.loglik(x) + known, abs=1e-8)


def test_all_labels_give_each_groups_own_fit(rng):
    x, labels = rng.gamma(3, 1, 90), np.arange(90) % 3
    model = sf.fit(sf.Mixture(sf.Gamma(), 3), x, labels=labels).model
    for j, component in enumerate(model.components):
        assert component.params == pytest.approx(sf.fit(sf.Gamma(), x[labels == j]).params)


def test_imputation_agrees_with_quadrature():
    model = MIXTURES[5]
    grid = np.linspace(-30, 30, 6001)
    density = model.pdf(np.c_[grid, np.full((6001, 2), [-1, 1.8])])
    mean = integrate.trapezoid(grid * density) / integrate.trapezoid(density)
    var = integrate.trapezoid((grid - mean) ** 2 * density) / integrate.trapezoid(density)
    assert_allclose(
        model.impute([[np.nan, -1, 1.8]]), [[[mean, -1, 1.8]], [[var**0.5, 0, 0]]], 1e-8
    )


def test_far_and_impossible_rows():
    model = MIXTURES[0]
    assert model.logpdf(1e4) == pytest.approx(np.log(0.7) + stats.norm.logpdf(1e4, 5, 2))
    assert_allclose(model.responsibilities([1e4, np.nan]), [[0, 1], [0.3, 0.7]])
    assert MIXTURES[2].logpdf([-1.0]).tolist() == [-np.inf]
    with pytest.raises(sf.DataError, match="Row 1: no component"):
        MIXTURES[2].predict([1, -1])


def test_fitting_holds_no_array_of_rows_by_components(rng):
    x, k = rng.normal(size=(600_000, 2)), 16
    start = sf.Mixture([sf.MultivariateNormal(mean, [1, 1]) for mean in x[:k]], [1 / k] * k)
    sf.fit(normals(1), x[:99])
    tracemalloc.start()
    with sf.threads(2), pytest.warns(sf.ConvergenceWarning):
        sf.fit(normals(k), x, start=start, max_iter=3)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(x) * k * 8 / 20


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: sf.Mixture(sf.Normal()), "Say how many"),
        (lambda: sf.Mixture(sf.Normal, 2), r"such as Normal\(\)"),
        (lambda: sf.Mixture(sf.Normal(), 10**9), "from 1 to 2000"),
        (lambda: sf.Mixture([sf.Normal()] * 2, weights=[0.2, 0.3, 0.5]), "has 2 models"),
        (lambda: sf.Mixture([sf.Normal(), sf.Poisson()]), "densities with probability masses"),
        (lambda: sf.Mixture([sf.Normal(), sf.MultivariateNormal()]), "same variables"),
        (lambda: sf.fit(sf.Mixture(sf.Gamma(), 2, shared="cov"), [1, 2, 3]), "Only normal or mult"),
        (lambda: sf.fit(sf.Mixture([sf.Gamma(), sf.Beta()]), [1, -2, 3]), "Row 1: Gamma takes"),
        (lambda: sf.fit(normals(2), np.eye(3), labels=[0, 2, 1]), "Row 1: the label is 2"),
        (lambda: sf.fit(normals(2), np.eye(3), start=MIXTURES[0]), "start must"),
        (lambda: sf.fit(sf.Mixture(sf.Normal(), 5), [1, 2, 3]), "5 components.*3 rows"),
    ],
)
def test_mistakes_are_named(build, message):
    with pytest.raises(sf.SufficeError, match=message):
        build()


@pytest.mark.parametrize("d", [1, 5])
def test_a_small_far_cluster_in_large_data_is_found(d, rng):
    for size in 12, 50:
        x = rng.normal(size=(100_000, d)) + 4 * (rng.random((100_000, 1)) < 0.4)
        x[:size] = rng.normal(size=(size, d)) + np.eye(1, d) * 50
        far = sf.fit(normals(3), x, seed=size).model
        assert far.weights[2] * len(x) == pytest.approx(size)


def test_weights_order_and_repeats_give_one_answer(rng):
    x, weights = rng.normal(size=(100, 2)) + rng.integers(3, size=(100, 1)), rng.integers(1, 5, 100)
    repeated = sf.fit(normals(4), rng.permutation(x.repeat(weights, axis=0)))
    assert sf.fit(normals(4), x, weights=weights).loglik == pytest.approx(repeated.loglik, abs=1e-6)


def test_clusters_a_million_sds_apart_are_not_taken_for_a_line(rng):
    x = rng.normal(size=(100, 2))
    for component in sf.fit(normals(2), np.r_[x, x + 1e6]).model.components:
        assert_allclose(component.cov, np.cov(x.T, bias=True), 1e-6)


def test_a_likelihood_that_rests_on_a_floor_is_not_ranked(rng):
    x = two_clusters(rng)
    ranking = sf.compare(np.c_[x, x.sum(axis=1)], [normals(2), normals(2, "diag")])
    assert "column 2 is a linear function" in ranking.failures[0].reason
    assert len(ranking) == 1


def test_what_the_data_cannot_identify_is_reported(rng):
    x, labels = two_clusters(rng), np.repeat([0, 1], 100)
    with pytest.warns(sf.FitWarning, match="component 1 has column 'b'.*not identified"):
        sf.fit(normals(2), {"a": x[:, 0], "b": np.where(labels, np.nan, x[:, 1])}, labels=labels)
    with pytest.warns(sf.FitWarning, match="only 3 possible outcomes"):
        sf.fit(sf.Mixture(sf.Categorical(), 2), rng.integers(3, size=90))
    with pytest.warns(sf.FitWarning, match="0 and 1 coincide"):
        sf.fit(
            sf.Mixture(sf.Normal(), 2), x[:, 0], start=sf.Mixture(sf.Normal(0, 1), 2, [0.5, 0.5])
        )


def test_a_label_counts_even_in_an_empty_row():
    fit = sf.fit(sf.Mixture(sf.Normal(), 2), [0, 1, 5, 6, None, None], labels=[0, 0, 1, 1, 1, 1])
    assert_allclose(fit.model.weights, [1 / 3, 2 / 3])


def test_starts_that_are_at_a_limit_or_not_shared(rng):
    x, template = (
        rng.uniform(size=(200, 2)) + np.repeat([0, 5], 100)[:, None],
        sf.Mixture(sf.MultivariateT(), 2),
    )
    with pytest.warns(sf.FitWarning, match="boundary"):
        first = sf.fit(template, x)
    with pytest.warns(sf.FitWarning, match="boundary"):
        assert sf.fit(template, x, start=first.model).loglik == pytest.approx(first.loglik)
    with pytest.raises(sf.ModelError, match="shared sd must be"):
        sf.fit(sf.Mixture(sf.Normal(), 2, shared="cov"), x[:, 0], start=MIXTURES[0])


def test_plain_em_shows_its_climb_without_a_start(rng):
    x = MIXTURES[0].sample(300, rng)
    fit = sf.fit(MIXTURES[0]._blanked(), x, "em")
    assert fit.history[0] < fit.loglik - 0.1
    assert fit.loglik == pytest.approx(sf.fit(MIXTURES[0]._blanked(), x).loglik)


def test_latent_classes_agree_with_a_plain_em(rng):
    chances = rng.uniform(0.1, 0.9, (3, 12))
    x = (rng.random((800, 12)) < chances[rng.integers(3, size=800)]).astype(float)
    seen, weights = rng.random(x.shape) > 0.1, np.full(3, 1 / 3)
    for _ in range(2000):
        joint = (
            np.log(weights)
            + (x * seen) @ np.log(chances.T)
            + ((1 - x) * seen) @ np.log(1 - chances.T)
        )
        shares = special.softmax(joint, axis=1)
        weights, chances = shares.mean(axis=0), shares.T @ (x * seen) / (shares.T @ seen)
    fit = sf.fit(sf.Mixture(sf.Independent([sf.Bernoulli()] * 12), 3), np.where(seen, x, np.nan))
    assert fit.loglik == pytest.approx(special.logsumexp(joint, axis=1).sum(), abs=1e-5)
    assert fit.loglik == pytest.approx(fit.model.loglik(np.where(seen, x, np.nan)))


def test_a_mixture_of_one_variable_converts_and_plots():
    for model in MIXTURES[0], MIXTURES[4]:
        assert model.to_scipy().mean() == pytest.approx(model.mean)
        x = model.sample(99, 0)
        assert len(sf.plot(sf.fit(model, x), x).axes) == 3
