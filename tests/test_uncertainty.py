"""Information, profiles, the bootstrap and derived quantities, against formulas and SciPy."""

import pickle
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special, stats

import suffice as sf
from suffice.inference.batches.alignment import aligner
from suffice.inference.batches.simulation import Simulator

PAIR = sf.Mixture([sf.Normal(0, 1), sf.Normal(4, 1.5)], weights=[0.4, 0.6])
MOVES = [[0.9, 0.1], [0.2, 0.8]]
HMM = sf.HMM([sf.Normal(0, 1), sf.Normal(3, 1)], initial=[0.4, 0.6], transitions=MOVES)
COV = [[1, 0.6], [0.6, 2]]
HALF_CHI2 = stats.chi2(1).ppf(0.95) / 2


def plain_errors(loglik, point):
    """Standard errors from second differences of the log-likelihood itself."""
    steps = np.eye(len(point)) * 3e-4
    signs = [(1, 1), (1, -1), (-1, 1), (-1, -1)]
    hessian = [
        [sum(s * t * loglik(point + s * a + t * b) for s, t in signs) for a in steps] for b in steps
    ]
    return np.sqrt(np.linalg.inv(-np.array(hessian) / 36e-8).diagonal())


def two(first, second, weight):
    return sf.Mixture([first, second], weights=[weight, 1 - weight])


def chain(p, q):
    return [[p, 1 - p], [q, 1 - q]]


def symmetric(a, b, c):
    return [[a, b], [b, c]]


def gapped(x):
    return np.where(np.random.default_rng(1).random(x.shape) < 0.2, np.nan, x)


def cut_at(x, limit):
    return sf.Censored.right(np.minimum(x, limit), x < limit)


def normal_hmm(v, **chain_arguments):
    return sf.HMM([sf.Normal(*v[-4:-2]), sf.Normal(*v[-2:])], **chain_arguments)


MV = sf.MultivariateNormal
#: The template, a model from its free numbers, the truth's numbers, and what happens to the data.
EM_CASES = {
    "censored mixture": (
        sf.Mixture(sf.Normal(), 2),
        lambda v: two(sf.Normal(*v[1:3]), sf.Normal(*v[3:]), v[0]),
        [0.4, 0, 1, 4, 1.5],
        lambda x: cut_at(x, 5),
    ),
    "held parts": (
        two(sf.Gamma(shape=2), sf.Weibull(), 0.4),
        lambda v: two(sf.Gamma(2, v[0]), sf.Weibull(*v[1:]), 0.4),
        [1, 6, 9],
        None,
    ),
    "extra zeros": (
        sf.Mixture([sf.Poisson(0), sf.Poisson()]),
        lambda v: two(sf.Poisson(0), sf.Poisson(v[1]), v[0]),
        [0.3, 2],
        None,
    ),
    "shared covariance": (
        sf.Mixture(MV(), 2, shared="cov"),
        lambda v: two(MV(v[1:3], symmetric(*v[3:6])), MV(v[6:], symmetric(*v[3:6])), v[0]),
        [0.4, 0, 0, 1, 0.6, 2, 3, 2],
        gapped,
    ),
    "spherical": (
        MV(structure="spherical"),
        lambda v: MV(v[:2], [v[2], v[2]]),
        [0, 1, 2],
        gapped,
    ),
    "t": (
        sf.MultivariateT(),
        lambda v: sf.MultivariateT(v[0], v[1:3], symmetric(*v[3:])),
        [3, 0, 0, 1, 0.6, 2],
        gapped,
    ),
    "Dirichlet": (sf.Dirichlet(), sf.Dirichlet, [2, 3, 4], gapped),
    "HMM": (
        sf.HMM(sf.Normal(), 2),
        lambda v: normal_hmm(v, initial=[v[0], 1 - v[0]], transitions=chain(*v[1:3])),
        [0.4, 0.9, 0.2, 0, 1, 3, 1],
        None,
    ),
    "stationary HMM": (
        sf.HMM(sf.Normal(), 2, initial="stationary"),
        lambda v: normal_hmm(v, initial="stationary", transitions=chain(*v[:2])),
        [0.9, 0.2, 0, 1, 3, 1],
        None,
    ),
    "left-to-right HMM": (
        sf.HMM(sf.Normal(), 2, topology="left-to-right"),
        lambda v: normal_hmm(v, initial=[1, 0], transitions=chain(v[0], 0)),
        [0.8, 0, 1, 3, 1],
        None,
    ),
}


@pytest.mark.parametrize("case", EM_CASES)
def test_errors_after_em_match_second_differences(case):
    template, build, numbers, change = EM_CASES[case]
    truth = build(np.array(numbers, float))
    data = truth.sample([10] * 40 if truth._sequential else 400, seed=0)
    data = change(data) if change else data
    fit = sf.fit(template, data, restarts=2)
    information = fit.information()
    entries = {label: (name, at) for label, name, at in fit.model._entries()}
    free = [entries[label] for label in information.names]
    if case == "shared covariance":
        free = [*free[:3], *free[5:], *free[3:5]]
    point, errors = (
        np.array([np.asarray(own[name])[at] for name, at in free]) for own in (fit.params, fit.se)
    )
    assert len(point) == fit.n_params
    assert_allclose(errors, plain_errors(lambda v: build(v).loglik(data), point), 2e-3)
    assert_allclose(np.sort(np.linalg.inv(information.matrix).diagonal()), np.sort(errors**2), 1e-6)
    assert_allclose(np.sqrt(fit.cov.diagonal()), np.concatenate([*fit.se.values()], axis=None))


def test_known_labels_leave_the_errors_of_separate_fits():
    labels = np.repeat([0, 1], [30, 70])
    fit = sf.fit(sf.Mixture(sf.Normal(), 2), sf.Normal(0, 1).sample(100, 0), labels=labels)
    assert fit.se["weights"] == pytest.approx([(0.3 * 0.7 / 100) ** 0.5] * 2)
    assert fit.se["components[0].mean"] == pytest.approx(fit.params["components[0].sd"] / 30**0.5)
    assert fit.information("sandwich").se["weights"] == pytest.approx(fit.se["weights"])


def test_errors_after_em_follow_units_and_weights():
    x, template = PAIR.sample(200, 0), sf.Mixture(sf.Normal(), 2)
    plain = sf.fit(template, x, start=PAIR).se
    for unit, offset in (1e-9, 0), (1, 1e9):
        moved = sf.fit(template, x * unit + offset, restarts=2).se
        assert moved["weights"] == pytest.approx(plain["weights"], rel=1e-3)
        assert moved["components[1].sd"] / unit == pytest.approx(plain["components[1].sd"], 1e-3)
    weighted = sf.fit(template, x, weights=np.full(200, 4), start=PAIR).se
    assert weighted["weights"] == pytest.approx(plain["weights"] / 2)


def test_one_sequence_gives_initial_no_error():
    fit = sf.fit(sf.HMM(sf.Normal(), 2), HMM.sample(300, 0), start=HMM)
    assert np.isnan(fit.se["initial"]).all()
    assert (fit.se["transitions"] > 0).all()
    assert "No standard error for initial" in repr(fit)
    assert fit.bootstrap(20).kind == "parametric"
    with pytest.raises(sf.DataError, match="One sequence"):
        fit.bootstrap(20, "nonparametric")


def test_a_singular_information_names_only_the_parameters_involved():
    twins = sf.Mixture([sf.Poisson(2), sf.Poisson(2), sf.Poisson()])
    x = two(sf.Poisson(2), sf.Poisson(12), 0.5).sample(300, 0)
    with pytest.warns(sf.FitWarning, match="coincide"):
        fit = sf.fit(twins, x)
    assert fit.information().unidentified == ("weights",)
    assert np.isnan(fit.se["weights"]).tolist() == [True, True, False]
    assert fit.se["components[2].rate"] > 0
    assert "No standard error for weights: the information matrix is singular" in repr(fit)
    assert np.isnan(fit.derive(lambda m: m.weights[0]).se)
    assert fit.derive(lambda m: m.mean).se == pytest.approx(x.std() / 300**0.5, rel=0.05)


def test_a_large_fit_prints_without_its_errors():
    truth = two(MV(np.zeros(20), np.ones(20)), MV(np.full(20, 5), np.ones(20)), 0.5)
    fit = sf.fit(truth._blanked(), truth.sample(2000, 0), start=truth)
    assert "fit.se has them" in repr(fit)
    assert "_information" not in vars(fit)


def test_an_hmm_of_mixtures_prints():
    truth = sf.HMM([PAIR, two(sf.Normal(9, 1), sf.Normal(14, 1), 0.5)], None, [0.5, 0.5], MOVES)
    fit = sf.fit(truth._blanked(), truth.sample(300, 0), start=truth)
    (line,) = (line for line in repr(fit).splitlines() if line.startswith("components[0].mean"))
    assert line.count("±") == 2


def test_later_changes_to_the_data_are_harmless_or_refused():
    small, large = PAIR.sample(100, 0), PAIR.sample(50_000, 0)
    expected = sf.fit(PAIR._blanked(), small.copy(), start=PAIR).se
    first, second = (sf.fit(PAIR._blanked(), x, start=PAIR) for x in (small, large))
    small *= 2
    large[7] = 40
    assert_allclose(pickle.loads(pickle.dumps(first)).se["weights"], expected["weights"])
    assert "loglik" in repr(second)
    with pytest.raises(sf.DataError, match="changed in place"):
        second.interval()


def test_expected_information_and_bounds():
    gamma = [[special.polygamma(1, 2.5), 1 / 3], [1 / 3, 2.5 / 9]]
    assert_allclose(sf.fisher_information(sf.Gamma(2.5, 3), 10).matrix, 10 * np.array(gamma), 1e-6)
    assert sf.cramer_rao(sf.Poisson(3), 10) == pytest.approx({"rate": 0.3})
    assert sf.cramer_rao(sf.Laplace(0, 2), 4) == pytest.approx({"loc": 1, "scale": 1}, rel=1e-3)
    assert sf.cramer_rao(sf.Gamma(2, 3), 1, sf.Gamma(shape=2)) == pytest.approx({"scale": 4.5})
    assert_allclose(sf.cramer_rao(sf.Categorical([0.2, 0.8]))["probs"], 0.16, 1e-6)
    assert_allclose(sf.cramer_rao(MV([0, 0], COV))["cov"], [[2, 2.36], [2.36, 8]], 1e-6)
    assert np.isnan(sf.cramer_rao(sf.Uniform(0, 1))["high"])
    with pytest.raises(sf.ModelError, match="blanks filled"):
        sf.cramer_rao(sf.Gamma(2, 3), 1, sf.Gamma(shape=3))


def test_expected_information_allows_for_censoring():
    fit = sf.fit(sf.Exponential(), cut_at(sf.Exponential(1).sample(200, 0), 0.5))
    seen = 200 * fit.model.cdf(0.5)
    assert fit.information("expected").matrix.item() == pytest.approx(
        seen / fit.model.rate**2, 0.02
    )


def test_sandwich_errors_hold_for_a_wrong_model():
    x = sf.NegativeBinomial(5, 1).sample(300, 0)
    fit = sf.fit(sf.Poisson(), x)
    assert fit.information("sandwich").se["rate"] == pytest.approx(x.std() / 300**0.5)
    tallied = sf.fit(sf.Poisson(), np.arange(x.max() + 1), weights=np.bincount(x))
    assert_allclose(
        tallied.interval(0.9, "sandwich")["rate"], fit.interval(0.9, "sandwich")["rate"]
    )
    with pytest.raises(sf.ModelError, match="maximum-likelihood"):
        sf.fit(sf.Gamma(), x + 1, "moments").information("sandwich")


def test_sandwich_errors_take_each_sequence_as_one_observation():
    data = sf.Normal(0, 1).sample(30, 0).repeat(5)
    fit = sf.fit(sf.HMM(sf.Normal(), 1), sf.Sequences(data, [5] * 30))
    assert fit.information("sandwich").se["emissions[0].mean"] == pytest.approx(
        data.std() / 30**0.5
    )


def test_profile_intervals_match_formulas():
    x = sf.Normal(1e6, 2).sample(12, 0)
    reach = x.std() * np.expm1(2 * HALF_CHI2 / 12) ** 0.5
    found = sf.fit(sf.Normal(), x).interval(method="profile")["mean"]
    assert_allclose(np.array(found) - x.mean(), [-reach, reach], 1e-6)
    with pytest.warns(sf.FitWarning, match="boundary"):
        zeros = sf.fit(sf.Poisson(), np.zeros(20))
    assert zeros.interval(method="profile")["rate"] == pytest.approx((0, HALF_CHI2 / 20))
    nearly_normal = sf.fit(sf.StudentT(), sf.StudentT(10, 0, 1).sample(100, 0))
    assert nearly_normal.interval(method="profile")["df"][1] == np.inf


def test_profile_ends_of_a_mixture_lose_the_stated_likelihood():
    x = PAIR.sample(300, 0)
    fit = sf.fit(PAIR._blanked(), x, start=PAIR)
    ends = fit.interval(method="profile")
    held = [two(sf.Normal(), sf.Normal(), end[0]) for end in ends["weights"]]
    held += [sf.Mixture([sf.Normal(), sf.Normal(sd=end)]) for end in ends["components[1].sd"]]
    for template in held:
        assert fit.loglik - sf.fit(template, x, start=PAIR).loglik == pytest.approx(HALF_CHI2, 1e-4)


def test_a_derived_quantile():
    x = sf.Normal(10, 2).sample(50, 0)
    fit, z = sf.fit(sf.Normal(), x), stats.norm.ppf(0.99)
    found = fit.derive(lambda m: m.quantile(0.99))
    assert found.value == pytest.approx(x.mean() + z * x.std())
    assert found.se == pytest.approx(x.std() * ((1 + z * z / 2) / 50) ** 0.5)
    for end in found.interval(method="profile"):
        best = optimize.minimize_scalar(
            lambda sd, end=end: -stats.norm(end - z * sd, sd).logpdf(x).sum(), bounds=(0.5, 9)
        )
        assert fit.loglik + best.fun == pytest.approx(HALF_CHI2, rel=1e-5)
    assert_allclose(found.interval(method="bootstrap", kind="parametric"), found.interval(), 0.02)
    assert_allclose(fit.derive(lambda m: m.sd).interval(0.9), fit.interval(0.9)["sd"])
    assert fit.derive(lambda m: m.sf([20, 30])).interval()[0].min() > 0


def test_functions_that_the_delta_method_cannot_follow_are_bootstrapped():
    counts = sf.fit(sf.Poisson(), sf.Poisson(30).sample(20, 0)).derive(lambda m: m.quantile(0.9))
    assert counts.method == "bootstrap"
    assert counts.interval()[0] < counts.value < counts.interval()[1]
    bound = sf.fit(sf.Uniform(low=0), sf.Uniform(0, 1).sample(50, 0))
    low, high = bound.derive(lambda m: m.high).interval()
    assert bound.model.high < low < high == pytest.approx(bound.model.high / 0.025**0.02, 0.015)


def test_bootstrap_bias_and_errors():
    x = sf.Gamma(1, 1).sample(20, 0)
    fit = sf.fit(sf.Normal(), x)
    assert fit.bootstrap(4000).se["mean"] == pytest.approx(x.std() / 20**0.5, rel=0.04)
    bias = (stats.chi(19).mean() / 20**0.5 - 1) * x.std()
    assert fit.bootstrap(4000, "parametric").bias["sd"] == pytest.approx(bias, rel=0.2)
    assert fit.interval(method="bootstrap") == sf.fit(sf.Normal(), x).interval(method="bootstrap")


@pytest.mark.parametrize("kind", ["nonparametric", "parametric"])
def test_the_bootstrap_keeps_censoring_weights_and_sequences(kind, rng):
    x, limit = sf.Weibull(2, 1).sample(300, rng), rng.uniform(0, 1.2, 300)
    fits = [
        sf.fit(sf.Weibull(), cut_at(x, limit)),
        sf.fit(sf.Weibull(), x, weights=rng.integers(1, 9, 300)),
        sf.fit(sf.Exponential(), sf.Censored([0, 1, 2], [1, 2, None]), weights=[600, 250, 150]),
        sf.fit(sf.MarkovChain(), sf.MarkovChain([0.4, 0.6], MOVES).sample([4] * 150, rng)),
    ]
    for fit in fits:
        for name, se in fit.bootstrap(200, kind).se.items():
            assert_allclose(se, fit.se[name], 0.2)


def test_simulated_data_are_censored_as_the_data_were(rng):
    truth = sf.Weibull(2, 1)
    x, visit = truth.sample(1000, rng), rng.uniform(0, 0.5, 1000)
    last = np.floor((x - visit) / 0.5) * 0.5 + visit
    for data in cut_at(x, rng.uniform(0, 2, 1000)), sf.Censored(np.maximum(last, 0), last + 0.5):
        rows = Simulator(truth, truth._read(data)).draw(20, rng).rows
        again = sf.Censored(rows.values, rows.upper)
        assert again.counts["exact"] / 20 == pytest.approx(data.counts["exact"], rel=0.05)
        assert sf.fit(sf.Weibull(), again).params == pytest.approx(truth.params, rel=0.03)


def test_label_switching_is_undone():
    swapped = sf.HMM(HMM.emissions[::-1], None, [0.6, 0.4], [[0.8, 0.2], [0.1, 0.9]])
    assert aligner(HMM._blanked(), HMM)(swapped) == HMM
    assert aligner(sf.HMM(sf.Normal(), 2, initial=[0.6, 0.4]), HMM)(swapped) == swapped
    # Sorting by the mean would mix these two.
    concentric = two(sf.Normal(0, 1), sf.Normal(0, 8), 0.5)
    fit = sf.fit(concentric._blanked(), concentric.sample(400, 0), start=concentric)
    assert fit.bootstrap(40).estimates["components[0].sd"].max() < 2
    angles = sf.fit(sf.VonMises(), sf.VonMises(np.pi, 2).sample(100, 0))
    assert angles.bootstrap(200).se == pytest.approx(angles.se, rel=0.25)


def test_failed_resamples_are_reported():
    with pytest.warns(sf.FitWarning, match="resamples had no sound fit"):
        assert sf.fit(sf.Weibull(), [1.0, 2.0, 4.0]).bootstrap(200).failures > 10


def test_the_bootstrap_holds_few_resamples_at_once():
    fit = sf.fit(sf.Exponential(), sf.Exponential(1).sample(200_000, 0))
    tracemalloc.start()
    fit.bootstrap(40)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 12 * 200_000 * 8


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        (lambda fit: fit.interval(95), "between 0 and 1"),
        (lambda fit: fit.interval(method="exact"), "must be one of"),
        (lambda fit: fit.interval(resamples=5), "no option resamples"),
        (lambda fit: fit.bootstrap(1), "2 or more"),
        (lambda fit: fit.bootstrap(kind="nonparametric"), "a summary lacks"),
        (lambda fit: fit.derive("mean"), "Give a function"),
        (lambda fit: fit.derive(lambda m: m), "must return numbers"),
    ],
)
def test_bad_requests(request_, message):
    with pytest.raises(sf.SufficeError, match=message):
        request_(sf.fit(sf.Normal(), sf.Normal().summarize([1, 2, 4])))


def test_nested_members_are_tabled_and_aligned():
    far = sf.Mixture([sf.Normal(40, 1), sf.Normal(46, 3)], weights=[0.5, 0.5])
    wide_first = sf.Mixture([sf.Normal(0, 1.1), sf.Normal(5, 1)], weights=[0.5, 0.5])
    wide_last = sf.Mixture([sf.Normal(0, 1), sf.Normal(5, 1.1)], weights=[0.5, 0.5])
    truth, refit = (sf.Mixture([m, far], weights=[0.5, 0.5]) for m in (wide_first, wide_last))
    assert aligner(truth._blanked(), truth)(refit) == refit
    assert ("components[1].mean", "5", "46") in list(truth._table())
    swapped = sf.Mixture(PAIR.components[::-1], weights=[0.6, 0.4])
    table, other = (sf.Independent([part, sf.Normal(0, 1)]) for part in (PAIR, swapped))
    assert aligner(table._blanked(), table)(other) == table


def test_what_the_data_leave_open_has_no_error_or_interval(rng):
    X = rng.normal(size=(100, 2))
    X[:50, 0] = X[50:, 1] = np.nan
    with pytest.warns(sf.FitWarning, match="not identified"):
        fit = sf.fit(sf.MultivariateNormal(), X)
    for matrix in fit.se["cov"], fit.bootstrap(10).interval()["cov"][0]:
        assert np.isnan(matrix).tolist() == [[False, True], [True, False]]


def test_the_interval_of_a_components_bound_lies_beyond_it():
    truth = sf.Mixture([sf.Normal(-9, 1), sf.Uniform(0, 1)], weights=[0.5, 0.5])
    fit = sf.fit(truth._blanked(), truth.sample(60, seed=0), start=truth)
    low, high = fit.interval(0.9, "bootstrap", resamples=20)["components[1].high"]
    assert fit.params["components[1].high"] <= low < high


def test_a_profile_goes_where_the_usual_theory_fails():
    x = sf.GeneralizedPareto(-0.3, 2).sample(60, seed=3)
    fit = sf.fit(sf.GeneralizedPareto(), x)
    shapes, scales = np.meshgrid(np.linspace(-0.7, -0.1, 120), np.linspace(1.4, 3, 120))
    inside = stats.genpareto.logpdf(x[:, None, None], shapes, 0, scales).sum(axis=0)
    values = stats.genpareto.ppf(0.9, shapes, 0, scales)[inside > fit.loglik - HALF_CHI2]
    ends = fit.derive(lambda m: m.quantile(0.9)).interval(0.95, "profile")
    assert_allclose(ends, [values.min(), values.max()], rtol=5e-3)


def test_a_profile_follows_a_function_that_grows_steeply():
    fit = sf.fit(sf.Gamma(), sf.Gamma(2, 3).sample(50, seed=0))
    both = fit.derive(lambda m: [m.sf(200), np.log(m.sf(200)), 7.0])
    for chance, logarithm, constant in both.interval(0.95, "profile"):
        assert (np.log(chance), constant) == pytest.approx((logarithm, 7), rel=1e-3)


def test_a_profile_lets_an_estimate_leave_its_limit():
    with pytest.warns(sf.FitWarning, match="boundary"):
        fit = sf.fit(sf.StudentT(), sf.StudentT(12, 0, 1).sample(80, seed=2))
    x, end = (
        fit._rows().values,
        fit.derive(lambda m: m.quantile(0.999)).interval(0.95, "profile")[1],
    )

    def loss(logs):
        df, scale = np.exp(logs)
        return -stats.t.logpdf(x, df, end - scale * special.stdtrit(df, 0.999), scale).sum()

    least = optimize.minimize(loss, [2, 0], method="Nelder-Mead").fun
    assert fit.loglik + least == pytest.approx(HALF_CHI2, abs=1e-3)


def test_several_detection_limits_are_simulated_in_their_shares(rng):
    x, limits = rng.normal(size=4000), rng.choice([-1.0, 0.0, 1.0], 4000)
    fit = sf.fit(sf.Normal(), sf.Censored(np.where(x < limits, np.nan, x), np.maximum(x, limits)))
    drawn = Simulator(fit.model, fit._rows()).draw(5, rng).rows
    for limit in -1, 0, 1:
        share = stats.norm.cdf(limit) / 3
        assert np.mean(drawn.upper == limit) == pytest.approx(share, abs=0.02)


def test_values_that_round_to_an_end_still_inform():
    exact = np.linalg.inv(np.eye(2) * special.polygamma(1, 0.1) - special.polygamma(1, 0.2))
    assert_allclose(list(sf.cramer_rao(sf.Beta(0.1, 0.1)).values()), exact.diagonal(), rtol=0.03)
