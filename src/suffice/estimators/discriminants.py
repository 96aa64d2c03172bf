"""Linear, quadratic and regularised discriminant analysis."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin

from suffice.core.domains import PROBABILITY, SIMPLEX, normalized
from suffice.core.errors import DataError, ModelError
from suffice.core.types import Data, Floats
from suffice.data.symbols import as_symbol, in_order
from suffice.data.threads import serial_blas
from suffice.estimators.base import Supervised, class_array
from suffice.families.multivariate_normal import MultivariateNormal
from suffice.inference.covariances import as_estimator
from suffice.inference.discriminants import Discriminant
from suffice.inference.error_rates import mahalanobis
from suffice.inference.labelled import Labelled
from suffice.inference.tuning import ALPHAS, BETAS, first_rows, fitted_rda, tuned
from suffice.inference.uncertainty import refits


class Deciding(ClassifierMixin, Supervised):
    """The predictions of `model_`, a `Classifier`."""

    model_: Any
    priors: Data
    loss: Data

    def predict(self, X: Data) -> Any:
        X = self._table(X)
        return self.classes_[self._places].take(self.model_._decide(X))

    def predict_proba(self, X: Data) -> Floats:
        X = self._table(X)
        return self._for_all_classes(self.model_.predict_proba(X), 0.0)

    def predict_log_proba(self, X: Data) -> Floats:
        X = self._table(X)
        return self._for_all_classes(self.model_.predict_log_proba(X), -np.inf)

    def _for_all_classes(self, result: Floats, absent: float) -> Floats:
        if len(self._places) == len(self.classes_):
            return result
        wide = np.full((len(result), len(self.classes_)), absent)
        wide[:, self._places] = result
        return wide

    def _announce(self, seen: Any, classes: Data, y: Any) -> tuple[Data, Data]:
        """List even the classes not yet seen; return the priors and loss of those seen."""
        if classes is not None:
            self._promised = in_order(set(map(as_symbol, classes)))
        promised = vars(self).get("_promised") or seen
        if unknown := set(seen) - set(promised):
            raise DataError(f"The class {in_order(unknown)[0]!r} is not among `classes`.")
        for given in self.priors, self.loss:
            names = list(given.index) if hasattr(given, "sort_index") else []
            if set(names) == set(promised) and names != list(promised):
                raise ModelError(
                    f"Priors and losses must follow the classes' order, {list(promised)!r:.200}, "
                    "but these are labelled in another. Use .sort_index()."
                )
        self.classes_, places = class_array(promised, y), [promised.index(name) for name in seen]
        self._places, priors, loss = np.array(places), self.priors, self.loss
        if len(places) < len(promised):
            priors = (
                None if priors is None else normalized(SIMPLEX.accept("priors", priors)[places])
            )
            loss = None if loss is None else np.asarray(loss)[np.ix_(places, places)]
        return priors, loss

    def _forget(self) -> None:
        batches = "_moments", "_kept", "_summaries", "_sizes", "_observed"
        for name in "_promised", "posteriors_", *batches:
            self.__dict__.pop(name, None)

    @property
    def priors_(self) -> Floats:
        return self._for_all_classes(self.model_.priors[None], 0.0)[0]


class Normals(Deciding):
    """A classifier of normals, made from the classes' moments by `_rule`."""

    _structure = "full"

    def _rule(self) -> Discriminant:
        raise NotImplementedError

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Fit to a table in which NaN is a missing cell."""
        self._forget()
        labelled, y = self._labelled(X, y, sample_weight)
        with serial_blas(self.n_features_in_):
            rule, stats = self._fitted_rule(labelled)
            self._remember(labelled.classes, stats, y)
            return self._build(rule, labelled, None, y)

    def _fitted_rule(self, labelled: Labelled) -> tuple[Discriminant, Any]:
        return self._rule().fitted(labelled)

    def partial_fit(
        self, X: Data, y: Data, classes: Data = None, sample_weight: Data = None
    ) -> Self:
        """Add complete rows. The result equals that of `fit` on all the rows so far."""
        if getattr(self._rule().covariance, "_needs_rows", False):
            raise ModelError("Ledoit-Wolf needs all the rows at once; use fit, or RDA.")
        before = dict(vars(self))
        try:
            batch, y = self._absorb(X, y, sample_weight)
            return self._build(self._continued_rule(batch, "_moments" in before), None, classes, y)
        except Exception:
            # A refused batch must leave no trace in the moments.
            self.__dict__.clear()
            self.__dict__.update(before)
            raise

    def _continued_rule(self, batch: Labelled, continuing: bool) -> Discriminant:
        return self._rule()

    def _build(self, rule: Discriminant, labelled: Labelled | None, classes: Data, y: Any) -> Self:
        decision = self._announce(self._classes, classes, y)
        self.model_ = rule.classifier(
            self._moments,
            self._classes,
            self._columns,
            labelled,
            *decision,
            structure=self._structure,
        )
        return self

    def _reweighting(self, X: Data, y: Data, weights: Data) -> Any:
        cases = self._cases(X, y, weights)
        return refits.of_discriminant(self._settled_rule(), cases, self.priors, self._structure)

    def _settled_rule(self) -> Discriminant:
        """With any choice that fitting made."""
        return self._rule()

    @property
    def means_(self) -> Floats:
        return np.array([model.mean for model in self.model_.models])

    @property
    def covariance_(self) -> Floats:
        return np.array([model.cov for model in self.model_.models])

    @property
    def distances_(self) -> Floats:
        """The Mahalanobis distance between each pair of classes."""
        normals = list(map(MultivariateNormal, self.means_, [m.cov for m in self.model_.models]))
        return np.array([[mahalanobis(a, b) for b in normals] for a in normals])

    def decision_function(self, X: Data) -> Floats:
        """The log odds of the second class, or with more classes each one's log probability."""
        logs = self.predict_log_proba(X)
        return logs[:, 1] - logs[:, 0] if logs.shape[1] == 2 else logs


class _Classical(Normals):
    """
    Parameters
    ----------
    priors : array-like of shape (classes,), optional
        By default, the classes' shares of the rows.
    loss : array-like of shape (classes, classes), optional
        `loss[i][j]` is the cost of deciding j when the class is i.
    unbiased : bool, default False
        Divide by the number of rows less the number of means, not by the number of rows.
    covariance : {"ledoit-wolf", "diagonal", "thresholded"} or an estimator such as `sf.Blend`

    Attributes
    ----------
    model_ : Classifier
    classes_, priors_, means_, covariance_, distances_
    """

    _alpha: float

    def __init__(
        self,
        *,
        priors: Data = None,
        loss: Data = None,
        unbiased: bool = False,
        covariance: Any = None,
    ) -> None:
        self.priors = priors
        self.loss = loss
        self.unbiased = unbiased
        self.covariance = covariance

    def _rule(self) -> Discriminant:
        return Discriminant(
            self._alpha, unbiased=bool(self.unbiased), covariance=as_estimator(self.covariance)
        )


class QDA(_Classical):
    __doc__ = f"Quadratic discriminant analysis: a normal per class.\n{_Classical.__doc__}"
    _alpha = 0.0


class LDA(_Classical):
    __doc__ = f"Linear discriminant analysis: normals with one covariance.\n{_Classical.__doc__}"
    _alpha = 1.0

    @property
    def covariance_(self) -> Floats:
        return self.model_.models[0].cov

    @property
    def coef_(self) -> Floats:
        slopes = self.model_._linear[1]
        return np.diff(slopes, axis=0) if len(slopes) == 2 else slopes

    @property
    def intercept_(self) -> Floats:
        origin, _, offsets = self.model_._linear
        return (np.diff(offsets) if len(offsets) == 2 else offsets) - self.coef_ @ origin


class RDA(Normals):
    """Regularised discriminant analysis (Friedman 1989), for few rows.

    Parameters
    ----------
    alpha : float from 0 to 1, optional
        Each covariance becomes ((1−α)·nᵢΣᵢ + α·nΣ) / ((1−α)·nᵢ + α·n), with Σ the pooled one.
    beta : float from 0 to 1, optional
        It is then moved this far toward the target. Left out, each is chosen by cross-validation.
    target : {"diag", "spherical"}
        Its own diagonal, or its mean variance times the identity, which depends on the units.
    priors, loss : as for `LDA`

    Attributes
    ----------
    alpha_, beta_ : float
    model_, classes_, priors_, means_, covariance_, distances_ : as for `QDA`
    """

    def __init__(
        self, alpha: float | None = None, beta: float | None = None, *, target: str = "diag",
        priors: Data = None, loss: Data = None,
    ) -> None:  # fmt: skip
        self.alpha = alpha
        self.beta = beta
        self.target = target
        self.priors = priors
        self.loss = loss

    def _rule(self) -> Discriminant:
        if self.target not in ("diag", "diagonal", "spherical"):
            raise ModelError(f'The target must be "diag" or "spherical", not {self.target!r}.')
        return Discriminant(target=self.target.removesuffix("onal"))

    def _settled_rule(self) -> Discriminant:
        return replace(self._rule(), alpha=self.alpha_, beta=self.beta_)

    def _grids(self) -> tuple[tuple[float, ...], tuple[float, ...]]:
        alphas = ALPHAS if self.alpha is None else (PROBABILITY.accept("alpha", self.alpha),)
        return alphas, BETAS if self.beta is None else (PROBABILITY.accept("beta", self.beta),)

    def _fitted_rule(self, labelled: Labelled) -> tuple[Discriminant, Any]:
        rule, stats = fitted_rda(self._rule(), *self._grids(), labelled)
        if None in (self.alpha, self.beta):
            self._kept = first_rows(labelled)
        self.alpha_, self.beta_ = rule.alpha, rule.beta
        return rule.fitted(labelled) if labelled.rows.gaps else (rule, stats)

    def _continued_rule(self, batch: Labelled, continuing: bool) -> Discriminant:
        if continuing and "_kept" not in vars(self):
            # A saved model holds no rows, so it keeps the shrinkage that it had.
            return self._settled_rule()
        if continuing:
            batch = self._kept.joined(first_rows(batch))
        self._kept = first_rows(batch)
        rule = tuned(self._rule(), *self._grids(), self._moments, self._kept)
        self.alpha_, self.beta_ = rule.alpha, rule.beta
        return rule
