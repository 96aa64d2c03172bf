"""One ordinary member of every family of one variable."""

from scipy import stats

import suffice as sf

CONTINUOUS = [
    sf.Normal(3, 2),
    sf.StudentT(4.5, -1, 2),
    sf.Logistic(1, 0.5),
    sf.Laplace(-2, 3),
    sf.Cauchy(1, 2),
    sf.Gumbel(10, 3),
    sf.GEV(10, 2, 0.15),
    sf.GEV(10, 2, -0.3),
    sf.Uniform(-1, 4),
    sf.Exponential(0.3),
    sf.LogNormal(1, 0.5),
    sf.Gamma(2.5, 3),
    sf.Gamma(0.4, 3),
    sf.InverseGamma(7, 3),
    sf.Weibull(1.7, 20),
    sf.LogLogistic(6, 2),
    sf.Pareto(7, 2),
    sf.GeneralizedPareto(0.1, 2),
    sf.GeneralizedPareto(-0.3, 2),
    sf.Rayleigh(2),
    sf.Maxwell(0.5),
    sf.InverseGaussian(2, 5),
    sf.Beta(2, 5),
    sf.VonMises(0.5, 3),
    sf.Shifted(sf.LogNormal(0, 0.6), 5),
    sf.Shifted(sf.Weibull(2.5, 3), -4),
    sf.Shifted(sf.Exponential(2), 1),
]
DISCRETE = [
    sf.Bernoulli(0.3),
    sf.Binomial(12, 0.4),
    sf.Geometric(0.25),
    sf.Poisson(4.2),
    sf.NegativeBinomial(6, 1.5),
    sf.Shifted(sf.Geometric(0.4), -1),
]
CATEGORICAL = [sf.Categorical([0.2, 0.5, 0.3], [1, 4, 9]), sf.Categorical([0.6, 0.4], ["a", "b"])]
SCALAR = CONTINUOUS + DISCRETE

COV = [[2.0, 0.9, -0.4], [0.9, 1.0, 0.1], [-0.4, 0.1, 0.5]]
VECTOR = [
    sf.MultivariateNormal([1, -2, 3], COV),
    sf.MultivariateNormal([1, -2], [0.5, 3], "diag", columns=["a", "b"]),
    sf.MultivariateNormal([1, -2], [3, 3], "spherical"),
    sf.MultivariateT(4, [1, -2, 3], COV),
    sf.Multinomial([0.2, 0.5, 0.3], trials=12),
    sf.Dirichlet([2, 0.7, 5]),
]
COMPOSED = [
    sf.Independent([sf.Normal(0, 2), sf.Weibull(2, 3)]),
    sf.Independent({"n": sf.Poisson(3), "kind": CATEGORICAL[1], "size": sf.Gamma(2, 1)}),
    sf.Mixture([sf.Normal(0, 1), sf.Normal(5, 2)], weights=[0.3, 0.7]),
    sf.Mixture([sf.Normal(0, 1), sf.Normal(4, 1)], weights=[0.3, 0.7], shared="cov"),
    sf.Mixture([sf.Gamma(3, 1), sf.Gamma(60, 0.3)], weights=[0.6, 0.4]),
    sf.Mixture([sf.Exponential(1), sf.Weibull(6, 9)], weights=[0.5, 0.5]),
    sf.Mixture([sf.Poisson(2), sf.Poisson(12)], weights=[0.5, 0.5]),
    sf.Mixture([VECTOR[0], sf.MultivariateNormal([6, 0, 0], [1, 2, 3])], weights=[0.4, 0.6]),
    sf.Mixture([VECTOR[3], sf.MultivariateT(3, [16, 0, 0], [1, 2, 3])], weights=[0.4, 0.6]),
    sf.Mixture([VECTOR[4], sf.Multinomial([0.8, 0.1, 0.1], 12)], weights=[0.4, 0.6]),
    sf.Mixture([VECTOR[5], sf.Dirichlet([30, 20, 5])], weights=[0.4, 0.6]),
    sf.Mixture(
        [
            sf.Independent([sf.Normal(0, 1), sf.Categorical([0.8, 0.2], "xy"), sf.Poisson(2)]),
            sf.Independent([sf.Normal(4, 2), sf.Categorical([0.3, 0.7], "xy"), sf.Poisson(7)]),
        ],
        weights=[0.4, 0.6],
    ),
]
STICKY = [[0.9, 0.1], [0.2, 0.8]]
SEQUENTIAL = [
    sf.MarkovChain([0.5, 0.5], STICKY, symbols=["dry", "wet"]),
    sf.HMM([sf.Normal(0, 1), sf.Normal(3, 2)], initial="stationary", transitions=STICKY),
    sf.HMM([sf.Poisson(2), sf.Poisson(9)], 2, [0.5, 0.5], STICKY),
    sf.HMM([sf.Weibull(2, 1), sf.Gamma(30, 0.2)], 2, [0.5, 0.5], STICKY),
    sf.HMM(COMPOSED[7].components, 2, [0.5, 0.5], STICKY),
    sf.HMM(COMPOSED[-1].components, 2, [0.5, 0.5], STICKY),
    sf.HMM([COMPOSED[2], sf.Normal(20, 1)], 2, [0.5, 0.5], STICKY),
]
FREE_FORM = [
    sf.KernelDensity(0.4, points=[0.0, 1.0, 3.0], weights=[1, 2, 1]),
    sf.KernelDensity(0.3, (0, 2), [0.1, 0.5, 1.7]),
    sf.KernelDensity([0.5, 2.0], points=[[0.0, 1.0], [2.0, 5.0]], columns=["a", "b"]),
    sf.Histogram([0.0, 1.0, 3.0, 7.0], [0.21, 0.48, 0.31]),
    sf.Histogram([[0.0, 1.0, 3.0], [0.0, 2.0, 3.0]], [[0.1, 0.2], [0.3, 0.4]]),
]
FROM_SCIPY = [sf.from_scipy(stats.skewnorm(3, 1, 2)), sf.from_scipy(stats.logser(0.7))]
PREDICTIVE = [
    sf.BetaPrime(3, 5, 2),
    sf.BetaBinomial(10, 2, 3),
    sf.BetaGeometric(4, 3),
    sf.DirichletMultinomial([2, 3, 4], 10),
    sf.SquareRoot(sf.BetaPrime(1, 4, 2)),
]
