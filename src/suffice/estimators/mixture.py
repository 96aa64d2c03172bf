"""Gaussian mixtures for clustering, density estimation and imputation."""

from typing import Any, Self

import numpy as np
from sklearn.base import DensityMixin, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

import suffice as sf
from suffice.core.arguments import check_choice, check_count
from suffice.core.errors import DataError
from suffice.core.types import Data, Floats
from suffice.data.drawing import choose
from suffice.estimators.base import Shell, as_seed
from suffice.inference.uncertainty import refits

_COVARIANCE_TYPES = "full", "tied", "diag", "spherical"

_PARAMETERS = """
    Parameters
    ----------
    n_components : int, default 1
    covariance_type : {"full", "tied", "diag", "spherical"}
    tol, max_iter, n_init : optional
        `sf.fit`'s `tol`, `max_iter` and `restarts`. The defaults find the best optimum.
    random_state : int, RandomState or None, default 0
    """


class _MixtureShell(Shell):
    def __init__(
        self,
        n_components: int = 1,
        *,
        covariance_type: str = "full",
        tol: float | None = None,
        max_iter: int | None = None,
        n_init: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.n_components = n_components
        self.covariance_type = covariance_type
        self.tol = tol
        self.max_iter = max_iter
        self.n_init = n_init
        self.random_state = random_state

    def fit(self, X: Data, y: Data = None, sample_weight: Data = None) -> Self:
        """Fit to a table of shape (n, d), in which NaN is a missing cell."""
        X, weights = self._source(X, weights=sample_weight)
        if isinstance(X, np.ndarray) and len(X) < 2:
            raise DataError("A covariance cannot be estimated from 1 sample.")
        fit = sf.fit(
            self._template,
            X,
            weights=weights,
            max_iter=self.max_iter,
            tol=self.tol,
            restarts=self.n_init,
            seed=as_seed(self.random_state),
        )
        self.model_, self.converged_, self.n_iter_ = fit.model, fit.converged, fit.n_iter
        self.lower_bound_, self.n_params_ = fit.loglik / fit.n, fit.n_params
        self.n_features_in_ = fit.model._layout[1]
        return self

    def _reweighting(self, X: Data, y: Data, weights: Data) -> Any:
        return refits.of_mixture(self._template, self.model_, X, weights)

    @property
    def _template(self) -> Any:
        check_choice("covariance_type", self.covariance_type, _COVARIANCE_TYPES)
        tied = self.covariance_type == "tied"
        structure = "full" if tied else self.covariance_type
        normal = sf.MultivariateNormal(structure=structure, columns=self._columns)
        return sf.Mixture(normal, self.n_components, shared="cov" if tied else None)


class GaussianMixture(DensityMixin, _MixtureShell):
    __doc__ = f"""A Gaussian mixture that takes missing cells and weights, in any units.
    {_PARAMETERS}
    Attributes
    ----------
    model_ : Mixture
    weights_, means_, covariances_, precisions_, converged_, n_iter_, lower_bound_
        As in scikit-learn.
    """

    @property
    def weights_(self) -> Floats:
        return self.model_.weights

    @property
    def means_(self) -> Floats:
        return np.array([component.mean for component in self.model_.components])

    @property
    def covariances_(self) -> Floats:
        covs = np.array([component.cov for component in self.model_.components])
        forms = {"tied": covs[0], "diag": covs.diagonal(0, 1, 2), "spherical": covs[:, 0, 0]}
        return forms.get(self.covariance_type, covs)

    @property
    def precisions_(self) -> Any:
        matrices = self.covariance_type in ("full", "tied")
        return np.linalg.inv(self.covariances_) if matrices else 1 / self.covariances_

    def fit_predict(self, X: Data, y: Data = None, sample_weight: Data = None) -> Any:
        return self.fit(X, y, sample_weight).predict(X)

    def predict(self, X: Data) -> Any:
        """Each row's most probable component."""
        X = self._table(X)
        return self.model_.predict(X)

    def predict_proba(self, X: Data) -> Floats:
        X = self._table(X)
        return self.model_.responsibilities(X)

    def score_samples(self, X: Data) -> Floats:
        """The log density of each row's observed cells."""
        X = self._table(X)
        return self.model_.logpdf(X)

    def score(self, X: Data, y: Data = None, sample_weight: Data = None) -> float:
        """The mean log density."""
        return float(np.average(self.score_samples(X), weights=sample_weight))

    def aic(self, X: Data) -> float:
        return -2 * self.score_samples(X).sum() + 2 * self.n_params_

    def bic(self, X: Data) -> float:
        scores = self.score_samples(X)
        return -2 * scores.sum() + self.n_params_ * np.log(len(scores))

    def sample(self, n_samples: int = 1) -> tuple[Floats, Any]:
        """Draw rows, and return them with their components."""
        check_is_fitted(self)
        check_count("n_samples", n_samples, 0)
        rng = np.random.default_rng(as_seed(self.random_state))
        components = choose(rng, self.weights_, n_samples)
        return self.model_._emit(rng, components), components


class GaussianImputer(OneToOneFeatureMixin, TransformerMixin, _MixtureShell):
    __doc__ = f"""Fill each gap with its mean given the rest of its row, under a normal mixture.
    {_PARAMETERS}
    Attributes
    ----------
    model_ : Mixture
        `model_.impute(X).sd` gives the standard deviations of the filled cells.
    """

    def transform(self, X: Data) -> Floats:
        X = self._table(X)
        return self.model_.impute(X).values
