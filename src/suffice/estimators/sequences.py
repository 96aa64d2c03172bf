"""Recognition of whole sequences."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

import suffice as sf
from suffice.core.errors import ModelError
from suffice.core.types import Data, Floats
from suffice.data.sequences import Sequences
from suffice.data.streams.sources import is_stream
from suffice.estimators.base import as_seed, class_array
from suffice.inference.classification import classifier_from, fit_classes
from suffice.inference.labelled import Labelled
from suffice.inference.result import Options
from suffice.inference.uncertainty import refits


class HMMClassifier(ClassifierMixin, BaseEstimator):
    """Classify sequences with one hidden Markov model per class.

    `X` is a list of sequences of any lengths, or `Sequences`. Each class's probabilities are
    smoothed by half a count, so that a symbol which it never showed does not veto it.

    Parameters
    ----------
    model : HMM or MarkovChain, default three normal states
        The model with blanks that is fitted to each class.
    priors : array-like of shape (classes,), optional
        In the order of `classes_`. By default, each class's share of the sequences.
    tol, max_iter, n_init : optional
        `sf.fit`'s `tol`, `max_iter` and `restarts`.
    random_state : int, RandomState or None, default 0

    Attributes
    ----------
    classes_, class_prior_ : arrays of shape (classes,)
    model_ : Classifier
        Its `models` are the classes' HMMs.
    """

    def __init__(
        self,
        model: Any = None,
        *,
        priors: Data = None,
        tol: float | None = None,
        max_iter: int | None = None,
        n_init: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.model = model
        self.priors = priors
        self.tol = tol
        self.max_iter = max_iter
        self.n_init = n_init
        self.random_state = random_state

    def _labelled(self, X: Data, y: Data, weights: Data) -> tuple[Labelled, Any]:
        model = sf.HMM(sf.MultivariateNormal(), 3) if self.model is None else self.model
        if not getattr(model, "_sequential", False):
            raise ModelError(f"HMMClassifier takes an HMM or a MarkovChain, not {model!r:.60}.")
        if not is_stream(X):
            X = _as_sequences(X)
            y = X._in_key_order(y)
        labelled = Labelled.read(model, X, y, weights)
        return labelled, labelled.classes if is_stream(X) else y

    def _reweighting(self, X: Data, y: Data, weights: Data) -> Any:
        return refits.of_classes(
            self.model_, self._labelled(X, y, weights)[0].counted(), self.priors
        )

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        labelled, y = self._labelled(X, y, sample_weight)
        options = Options(None, self.max_iter, self.tol, self.n_init, as_seed(self.random_state))
        self.model_ = classifier_from(
            labelled.classes, labelled.sizes, fit_classes(labelled, options), self.priors
        )
        self.classes_ = class_array(labelled.classes, y)
        self.class_prior_ = self.model_.priors
        return self

    def predict_log_proba(self, X: Data) -> Floats:
        check_is_fitted(self)
        return self.model_.predict_log_proba(_as_sequences(X))

    def predict_proba(self, X: Data) -> Floats:
        return np.exp(self.predict_log_proba(X))

    def predict(self, X: Data) -> Any:
        best = self.predict_log_proba(X).argmax(axis=1)
        return self.classes_[best]

    def score(self, X: Data, y: Data, sample_weight: Data = None) -> float:
        X = _as_sequences(X)
        return super().score(X, X._in_key_order(y), X._in_key_order(sample_weight))


def _as_sequences(X: Data) -> Sequences:
    return X if isinstance(X, Sequences) else Sequences(X)
