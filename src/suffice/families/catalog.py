"""Every family of one variable, by the data that it suits."""

from suffice.families.beta import Beta
from suffice.families.binomial import Bernoulli, Binomial
from suffice.families.categorical import Categorical
from suffice.families.cauchy import Cauchy
from suffice.families.chi import Maxwell, Rayleigh
from suffice.families.exponential import Exponential
from suffice.families.gamma import Gamma
from suffice.families.generalized_pareto import GeneralizedPareto
from suffice.families.geometric import Geometric
from suffice.families.gev import GEV
from suffice.families.gumbel import Gumbel
from suffice.families.inverse_gamma import InverseGamma
from suffice.families.inverse_gaussian import InverseGaussian
from suffice.families.laplace import Laplace
from suffice.families.log_logistic import LogLogistic
from suffice.families.logistic import Logistic
from suffice.families.lognormal import LogNormal
from suffice.families.negative_binomial import NegativeBinomial
from suffice.families.normal import Normal
from suffice.families.pareto import Pareto
from suffice.families.poisson import Poisson
from suffice.families.student_t import StudentT
from suffice.families.uniform import Uniform
from suffice.families.univariate import Univariate
from suffice.families.von_mises import VonMises
from suffice.families.weibull import Weibull

Families = tuple[type[Univariate], ...]

REAL_LINE: Families = Normal, StudentT, Logistic, Laplace, Cauchy, Gumbel, GEV, Uniform
POSITIVE: Families = (
    Exponential,
    LogNormal,
    Gamma,
    InverseGamma,
    Weibull,
    LogLogistic,
    Pareto,
    GeneralizedPareto,
    Rayleigh,
    Maxwell,
    InverseGaussian,
)
BOUNDED: Families = Beta, VonMises
DISCRETE: Families = Bernoulli, Binomial, Geometric, Poisson, NegativeBinomial, Categorical
ALL: Families = REAL_LINE + POSITIVE + BOUNDED + DISCRETE
