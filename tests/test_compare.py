import numpy as np
import pytest
from scipy.special import betaln

import suffice as sf


def names(ranking):
    return {fit.model.name for fit in ranking} | {f.model.name for f in ranking.failures}


@pytest.mark.parametrize(
    "truth",
    [
        sf.StudentT(3, 0, 1),
        sf.Gamma(2.5, 1e6),
        sf.Beta(2, 0.7),
        sf.NegativeBinomial(5, 2),
        sf.Poisson(300),
    ],
    ids=repr,
)
def test_the_true_family_wins(truth):
    ranking = sf.compare(truth.sample(4000, 0))
    assert ranking.best.model.name == truth.name
    assert ranking.delta == sorted(fit.bic - ranking.best.bic for fit in ranking)


def test_candidates_suit_the_data(rng):
    assert not names(sf.compare(rng.normal(size=50))) & {"Gamma", "Beta", "Poisson"}
    assert {"Gamma", "Normal", "Beta"} <= names(sf.compare(rng.uniform(size=50)))
    assert "Beta" not in names(sf.compare(rng.gamma(3, 2, 50)))
    assert names(sf.compare(rng.integers(0, 2, 50))) == {"Bernoulli", "Poisson"}


def test_whole_numbers_go_either_way_and_say_so(rng):
    counts, sizes = rng.poisson(20, 200), np.round(rng.gamma(9, 100, 200))
    assert "taken for counts" in str(sf.compare(counts))
    assert "taken for measurements" in str(sf.compare(sizes))
    assert "Normal" in names(sf.compare(counts, kind="continuous"))
    assert sf.compare(sizes, kind="counts").best.model.name == "NegativeBinomial"


def test_a_wrong_kind_or_a_bare_class_is_refused():
    with pytest.raises(sf.ModelError, match="kind must be one of"):
        sf.compare([1, 2, 3], [sf.Poisson()], kind="count")
    with pytest.raises(sf.ModelError, match="with the brackets"):
        sf.compare([1, 2, 3], sf.Poisson)


def test_densities_are_never_ranked_against_masses():
    with pytest.raises(sf.ModelError, match="cannot be ranked together"):
        sf.compare([1, 2, 3], [sf.Poisson(), sf.Normal()])


def test_failures_are_listed_with_their_reason(rng):
    ranking = sf.compare(np.append(rng.exponential(size=50), 0.0))
    reasons = {failure.model.name: failure.reason for failure in ranking.failures}
    assert reasons["Gamma"].startswith("Row 50: Gamma takes numbers above 0")
    assert reasons["Gamma"] in str(ranking)
    assert "Exponential" not in reasons


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([2.5] * 9, "All values are equal"),
        ([2.5], "one value"),
        ([], "no values"),
        ([3, 3, 3], "equal"),
    ],
)
def test_data_that_cannot_rank_anything_are_refused(data, message):
    with pytest.raises(sf.SufficeError, match=message):
        sf.compare(data)


def test_evidence_ranks_by_the_posteriors_own_evidence():
    x, priors = sf.Poisson(3).sample(30, 0) + 1, [sf.Beta(1, 1), sf.Gamma(2, 2)]
    ranking = sf.compare(x, [sf.Geometric(), sf.Poisson()], by="evidence", prior=priors)
    assert ranking.best.model.name == "Poisson"
    assert ranking.scores[1] == pytest.approx(betaln(31, x.sum() - 29))


def test_evidence_under_improper_priors_has_no_units():
    x = sf.Gamma(2, 3).sample(200, 0)
    models = [sf.Normal(), sf.Exponential(), sf.Gamma(), sf.Gumbel()]
    first, second = (sf.compare(x * unit, models, by="evidence") for unit in (1, 1e6))
    assert first.best.model.name == "Gamma"
    assert second.delta == pytest.approx(first.delta, abs=1e-3)
