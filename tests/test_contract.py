import numpy as np
import pytest

import suffice as sf
from examples import (
    CATEGORICAL,
    COMPOSED,
    FREE_FORM,
    FROM_SCIPY,
    PREDICTIVE,
    SCALAR,
    SEQUENTIAL,
    VECTOR,
)
from suffice.testing import check_model

EVERY = SCALAR + CATEGORICAL + VECTOR + COMPOSED + SEQUENTIAL + FREE_FORM + FROM_SCIPY


@pytest.mark.parametrize("model", EVERY, ids=lambda model: model.name)
def test_every_model_keeps_the_contract(model):
    check_model(model)


def test_the_examples_cover_every_family():
    public = [getattr(sf, name) for name in sf.__all__]
    families = {x for x in public if isinstance(x, type) and hasattr(x, "logpdf")}
    bases = {sf.Continuous, sf.Discrete, sf.Predictive, sf.Tabulated}
    priors = {sf.InverseWishart, sf.NormalInverseGamma, sf.NormalInverseWishart}
    assert {type(model) for model in EVERY + PREDICTIVE} == families - bases - priors


@pytest.mark.parametrize(
    "model",
    [
        sf.Gamma(),
        sf.Beta(a=2),
        sf.Poisson(),
        sf.Normal(sd=1),
        sf.Categorical(),
        sf.MultivariateNormal(),
        sf.Dirichlet(),
        sf.HMM(sf.Normal(), 2),
        sf.MarkovChain(),
        sf.Multinomial(),
        sf.KernelDensity(),
        sf.KernelDensity("silverman", (0, None)),
        sf.Histogram(),
        sf.Mixture(sf.Normal(), 2),
        sf.Independent([sf.Gamma(), sf.Poisson()]),
    ],
    ids=repr,
)
def test_a_model_with_blanks_is_checked_too(model):
    check_model(model)


class Unnormalised(sf.Logistic):
    def _logpdf(self, x):
        return super()._logpdf(x) + 0.01


class Floored(sf.Normal):
    def _estimate(self, stats):
        return self.fill(mean=stats.mean, sd=np.sqrt(stats.var + 1e-12))


@pytest.mark.parametrize(
    ("model", "rule"), [(Unnormalised(0, 1), "cdf's slope"), (Floored(0, 1), "units")]
)
def test_a_broken_model_is_caught(model, rule):
    with pytest.raises(AssertionError, match=rule):
        check_model(model)
