"""scikit-learn estimators: thin shells over the core, which most hold as `model_`."""

from suffice.estimators.bayes import BayesClassifier
from suffice.estimators.discriminants import LDA, QDA, RDA
from suffice.estimators.mixture import GaussianImputer, GaussianMixture
from suffice.estimators.projections import PCA, FisherDiscriminant, SelectBySeparability
from suffice.estimators.sequences import HMMClassifier

__all__ = [
    "LDA",
    "PCA",
    "QDA",
    "RDA",
    "BayesClassifier",
    "FisherDiscriminant",
    "GaussianImputer",
    "GaussianMixture",
    "HMMClassifier",
    "SelectBySeparability",
]
