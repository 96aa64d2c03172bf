"""scikit-learn estimators: thin shells over the core, which each hold as `model_`."""

from suffice.estimators.mixture import GaussianImputer, GaussianMixture
from suffice.estimators.sequences import HMMClassifier

__all__ = ["GaussianImputer", "GaussianMixture", "HMMClassifier"]
