"""Fewer dimensions: principal components, Fisher's directions, and chosen features."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_array, check_is_fitted

from suffice.core.errors import DataError, ModelError
from suffice.core.types import Data, Floats
from suffice.data.threads import serial_blas
from suffice.estimators.base import Shell, Supervised
from suffice.inference.class_moments import total
from suffice.inference.discriminants import Discriminant
from suffice.inference.pca import Components, Root, summarize
from suffice.inference.separation import (
    check_classes,
    error_curve,
    fisher_directions,
    select_forward,
)
from suffice.inference.tuning import first_rows
from suffice.inference.uncertainty import refits


class _Projecting(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Shell):
    model_: Any

    def transform(self, X: Data) -> Floats:
        """Each row's scores. Missing cells count as their conditional means."""
        X = self._table(X)
        return self.model_.transform(X)

    @property
    def mean_(self) -> Floats:
        return self.model_.mean

    @property
    def n_components_(self) -> int:
        return len(self.model_.matrix)

    _n_features_out = n_components_


class PCA(_Projecting):
    """Principal component analysis, or the Karhunen-Loève transform.

    Parameters
    ----------
    n_components : int, or float between 0 and 1, optional
        How many components to keep, or the share of the variance that they must reach.
    standardize : bool, default False
        Divide each column by its sd first.
    whiten : bool, default False
        Give every score a variance of 1.

    Attributes
    ----------
    model_ : Projection
    components_ : array of shape (n_components, d)
        Each has its largest loading positive.
    explained_variance_, explained_variance_ratio_, singular_values_, noise_variance_, mean_, scale_
        Variances divide by n − 1.
    """

    def __init__(
        self, n_components: Any = None, *, standardize: bool = False, whiten: bool = False
    ) -> None:
        self.n_components = n_components
        self.standardize = standardize
        self.whiten = whiten

    def fit(self, X: Data, y: Data = None, sample_weight: Data = None) -> Self:
        """Fit to a table in which NaN is a missing cell."""
        X, weights = self._source(X, weights=sample_weight)
        with serial_blas(X.shape[1] if hasattr(X, "shape") else 100):
            root = summarize(X, weights, self.n_components, self.standardize, self._columns)
            self.n_features_in_ = len(root.mean)
            return self._build(root)

    def partial_fit(self, X: Data, y: Data = None, sample_weight: Data = None) -> Self:
        """Add complete rows. The result equals that of `fit` on all the rows so far.

        Until there are enough rows for the components asked for, they are only gathered.
        """
        first = "_root" not in vars(self)
        if first and "model_" in vars(self):
            raise DataError("A saved PCA of fewer rows than columns keeps no rows to add to.")
        X, weights = (self._source if first else self._more)(X, weights=sample_weight)
        root = summarize(X, weights, None, False, self._columns, complete=True)
        self._check_width(len(root.mean), first)
        root = root if first else self._root + root
        needed = self.n_components if isinstance(self.n_components, int) else 0
        if root.n > 1 and not root.n < needed <= self.n_features_in_:
            return self._build(root)
        self._root: Root = root
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return "model_" in vars(self)

    def _build(self, root: Root) -> Self:
        found = Components.of(root, self.n_components, bool(self.standardize))
        self._root, self.model_ = root, found.projection(root, self.whiten, self._columns)
        self.components_, self.explained_variance_, self.scale_ = (
            found.axes,
            found.variances,
            found.scale,
        )
        self.explained_variance_ratio_ = found.shares
        self.singular_values_ = np.sqrt(found.variances * (root.n - 1))
        self.noise_variance_, self.n_samples_ = found.noise(), root.n
        return self

    def _reweighting(self, X: Data, y: Data, weights: Data) -> Any:
        return refits.of_components(self, X, weights, bool(self.standardize))

    def inverse_transform(self, X: Data) -> Floats:
        """The rows that have these scores, and nothing along the other components."""
        check_is_fitted(self)
        scores = check_array(X, dtype=float)
        if scores.shape[1] != self.n_components_:
            raise DataError(
                f"There are {self.n_components_} components, but {scores.shape[1]} scores."
            )
        lengths = np.sqrt(self.explained_variance_) if self.whiten else 1.0
        # A column of ones adds the mean within the product, which saves a slow pass.
        padded = np.ones((len(scores), self.n_components_ + 1), order="F")
        padded[:, :-1] = scores
        padded[:, :-1] *= lengths
        return padded @ np.vstack([self.components_ * self.scale_, self.mean_])

    def reconstruction_error(self, X: Data) -> Floats:
        """Each row's squared distance, over its observed cells, from its reconstruction."""
        X = self._table(X)
        return np.nansum((X - self.inverse_transform(self.model_.transform(X))) ** 2, axis=1)


class FisherDiscriminant(_Projecting, Supervised):
    """The directions along which classes lie farthest apart, for their spread within.

    There are at most one fewer than the classes. Scores have a pooled variance of 1. A singular
    within-class scatter is mended as in `LDA`.

    Attributes
    ----------
    model_ : Projection
    components_, scalings_ : the directions as rows, and as columns
    explained_variance_ratio_ : each direction's share of the separation
    within_scatter_, between_scatter_, means_, mean_, classes_
    """

    def __init__(self, n_components: int | None = None) -> None:
        self.n_components = n_components

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        labelled, y = self._labelled(X, y, sample_weight)
        self._remember(labelled.classes, Discriminant(1.0).moments(labelled), y)
        self.model_, self.explained_variance_ratio_ = fisher_directions(
            self._moments, self.n_components, self._columns
        )
        return self

    def _reweighting(self, X: Data, y: Data, weights: Data) -> Any:
        return refits.of_fisher(self, self._cases(X, y, weights))

    @property
    def components_(self) -> Floats:
        return self.model_.matrix

    @property
    def scalings_(self) -> Floats:
        return self.model_.matrix.T

    @property
    def means_(self) -> Floats:
        return self._moments.means

    @property
    def within_scatter_(self) -> Floats:
        return self._moments.scatters.sum(axis=0)

    @property
    def between_scatter_(self) -> Floats:
        return total(self._moments)[1]


class SelectBySeparability(SelectorMixin, Supervised):
    """Choose features one by one, each for the separation of classes that it adds.

    Separation is trace(W⁻¹B). For two classes with shares p and q, that is p·q times the squared
    Mahalanobis distance.

    Parameters
    ----------
    n_features : int, optional
        How many to keep. By default, the fewest with the least held-out error.

    Attributes
    ----------
    scores_ : each feature's separation alone
    order_ : all the features, in the order chosen; those that add nothing new come last
    ranking_ : each feature's place in that order, from 1
    separation_ : that of the first 1, 2… together
    error_curve_ : LDA's held-out error with the first 1, 2…, chosen anew in each of 5 folds
    n_features_, support_
    """

    def __init__(self, n_features: int | None = None) -> None:
        self.n_features = n_features

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        labelled, y = self._labelled(X, y, sample_weight)
        check_classes(len(labelled.classes))
        stats, d, wanted = Discriminant(1.0).moments(labelled), self.n_features_in_, self.n_features
        if not (wanted is None or (isinstance(wanted, int | np.integer) and 1 <= wanted <= d)):
            raise ModelError(f"n_features must be a whole number from 1 to {d}, not {wanted!r}.")
        chosen = select_forward(stats, min(d, len(labelled.rows)))
        rest = np.delete(np.arange(d), chosen.order)
        self.order_ = np.append(chosen.order, rest[(-chosen.alone[rest]).argsort(kind="stable")])
        self.scores_, self.separation_ = chosen.alone, chosen.together
        self.__dict__.pop("error_curve_", None)
        self._folding = stats, first_rows(labelled), len(chosen.order)
        if wanted is None:
            curve = self.error_curve_
            wanted = int((curve <= curve.min() + 1e-12).argmax()) + 1 if len(curve) else 1
        self.n_features_, self.ranking_ = wanted, self.order_.argsort() + 1
        self.support_ = self.ranking_ <= self.n_features_
        return self

    def __getattr__(self, name: str) -> Any:
        # With the number of features given, the curve is not needed, and takes most of the time.
        if name == "error_curve_" and "_folding" in vars(self):
            self._draw_curve()
        return object.__getattribute__(self, name)

    def _draw_curve(self) -> None:
        if folding := vars(self).get("_folding"):
            self.error_curve_ = error_curve(*folding)
            self.__dict__.pop("_folding", None)

    def __getstate__(self) -> Any:
        """A copy has the curve, and not the rows behind it."""
        self._draw_curve()
        return super().__getstate__()

    def _get_support_mask(self) -> Any:
        check_is_fitted(self)
        return self.support_
