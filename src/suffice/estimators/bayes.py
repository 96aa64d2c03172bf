"""Bayes' decision rule with any class model."""

from collections import Counter
from copy import copy
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted, validate_data

import suffice as sf
from suffice.core.arguments import check_choice
from suffice.core.domains import normalized
from suffice.core.errors import DataError, FitError, ModelError, SufficeError
from suffice.core.types import Data
from suffice.data.streams.sources import is_stream
from suffice.data.symbols import in_order
from suffice.data.tables import column_names, select
from suffice.estimators.base import as_seed, checked_labels
from suffice.estimators.discriminants import Normals
from suffice.inference.bayes.class_priors import class_posteriors, observed_by_class
from suffice.inference.classification import (
    classifier_from,
    fit_classes,
    in_class,
    summarize_classes,
)
from suffice.inference.discriminants import Discriminant
from suffice.inference.fit import fit_quietly
from suffice.inference.labelled import Labelled
from suffice.inference.request import check_request
from suffice.inference.result import Options
from suffice.inference.uncertainty import refits


class BayesClassifier(Normals):
    """Fit a model to each class, and decide by the least expected loss.

    Probabilities of symbols are smoothed by half a count, so that one unseen in a class does not
    veto it.

    Parameters
    ----------
    model : Model, default normals with independent columns
        With blanks. `Independent` gives naive Bayes on columns of any kinds, and a model of one
        variable is used for every column.
    method : {"ml", "bayes", "gibbs"}
        Each class's maximum-likelihood model, its predictive distribution, or one draw from its
        posterior. The last two need no smoothing, and work with fewer rows than columns.
    prior : optional
        For each class's parameters, as for `sf.posterior`. By default a normal's is made from all
        the classes together.
    priors, loss : as for `LDA`
    random_state : int, RandomState or None, default 0
        For the starts of a mixture, and for draws.

    Attributes
    ----------
    model_ : Classifier
    posteriors_ : list of Posterior
        One per class, unless the method is "ml".
    classes_, priors_
    """

    def __init__(
        self, model: Any = None, method: str = "ml", *, priors: Data = None, loss: Data = None,
        prior: Any = None, random_state: Any = 0,
    ) -> None:  # fmt: skip
        self.model = model
        self.method = method
        self.priors = priors
        self.loss = loss
        self.prior = prior
        self.random_state = random_state

    @property
    def _template(self) -> Any:
        check_choice("method", self.method, ("ml", "bayes", "gibbs"))
        if self.method == "ml" and self.prior is not None:
            raise ModelError(
                'A prior needs method="bayes" or "gibbs". For classes\' shares, use priors.'
            )
        model = (
            sf.MultivariateNormal(structure="diag")
            if self.model in (None, sf.Normal())
            else self.model
        )
        check_request(model, "ml", Options())
        if model._sequential:
            raise ModelError("For sequences, use HMMClassifier.")
        return model

    @property
    def _is_normal(self) -> bool:
        """Plain normals share QDA's moments, and its care for singular classes."""
        model = self._template
        return (
            isinstance(model, sf.MultivariateNormal)
            and len(model.blanks) == 2
            and model.columns is None
        )

    @property
    def _structure(self) -> str:  # type: ignore[override]
        return self._template.structure

    def _rule(self) -> Discriminant:
        return Discriminant(0.0, float(self._structure != "full"), self._structure)

    def _table(self, X: Data, *, fitting: bool = False) -> Any:
        if self._is_normal:
            return super()._table(X, fitting=fitting)
        if not fitting:
            check_is_fitted(self)
        if isinstance(X, dict):
            return X
        return validate_data(self, X, reset=fitting, skip_check_array=True)

    def _read(self, X: Data, y: Data, weights: Data, first: bool) -> tuple[Labelled, Any]:
        model = self._template
        if streamed := is_stream(X):
            X, y, weights = self._source(X, labels=y, weights=weights)
            X.require_repeatable(f"a classifier of {model.name}")
        else:
            y = checked_labels(self, y)
            if not isinstance(X, dict):
                validate_data(self, X, reset=first, skip_check_array=True)
        if model._layout[0] != "table" and model._parametric:
            found = select(next(iter(X)) if streamed else X, None, None)
            model = sf.Independent(
                [model] * (len(found) if isinstance(found, list) else found.shape[1])
            )
        labelled = Labelled.read(model, X, y, weights)
        return labelled, labelled.classes if streamed else y

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        if self.method != "ml":
            self._forget()
            return self._learn(X, y, None, sample_weight)
        if self._is_normal:
            return super().fit(X, y, sample_weight)
        self._forget()
        labelled, y = self._read(X, y, sample_weight, True)
        labelled = labelled.counted()
        try:
            fits = fit_classes(labelled, Options(seed=as_seed(self.random_state)))
        except FitError as error:
            raise FitError(f"{error} RDA copes with few rows and constant columns.") from None
        self.model_ = classifier_from(
            labelled.classes, labelled.sizes, fits, *self._announce(labelled.classes, None, y)
        )
        return self

    def _reweighting(self, X: Data, y: Data, weights: Data) -> Any:
        if self._is_normal:
            return super()._reweighting(X, y, weights)
        if self._columns and not is_stream(X) and column_names(X):
            X = dict(zip(self._columns, select(X, self._columns, None), strict=True))
        cases = copy(self)._read(X, y, weights, True)[0].counted()
        return refits.of_classes(self.model_, cases, self.priors)

    def partial_fit(
        self, X: Data, y: Data, classes: Data = None, sample_weight: Data = None
    ) -> Self:
        """Add rows to earlier batches, for a model with a sufficient statistic."""
        if self._is_normal and self.method == "ml":
            return super().partial_fit(X, y, classes, sample_weight)
        first = not {"_summaries", "_observed"} & vars(self).keys()
        if first and "model_" in vars(self):
            raise DataError(
                "This model kept no statistics to add to. Use partial_fit from the first batch on."
            )
        if self.method != "ml":
            return self._learn(X, y, classes, sample_weight)
        batch, y = self._read(X, y, sample_weight, first)
        summaries = {} if first else dict(self._summaries)
        # A row with nothing observed is in no summary, but still counts toward its class's prior.
        sizes: Counter[Any] = Counter(dict(zip(batch.classes, batch.sizes, strict=True)))
        sizes += Counter() if first else self._sizes
        for name, own in zip(batch.classes, summarize_classes(batch), strict=True):
            if own.n:
                summaries[name] = summaries[name] + own if name in summaries else own
        seen = in_order(summaries)
        template = batch.template
        for summary in summaries.values():
            template = template._joined(summary.template)
        decision = self._announce(seen, classes, y)
        self._summaries: dict[Any, Any] = summaries
        self._sizes: Counter[Any] = sizes
        try:
            fits = []
            for name in seen:
                with in_class(name):
                    fits.append(fit_quietly(template, summaries[name], "ml", None, Options()))
        except SufficeError as error:
            self.__dict__.pop("model_", None)
            raise type(error)(f"{error} The batch is kept; add more rows.") from None
        self.model_ = classifier_from(seen, [sizes[name] for name in seen], fits, *decision)
        return self

    def _learn(self, X: Data, y: Data, classes: Data, weights: Data) -> Self:
        """Add rows to each class's posterior."""
        template, seen = vars(self).get("_observed", (None, {}))
        if self._is_normal:
            batch, y = self._labelled(X, y, weights, first=not seen)
        else:
            batch, y = self._read(X, y, weights, not seen)
        batch, seen = batch.counted(), dict(seen)
        own, added = observed_by_class(batch, self._structure if self._is_normal else None)
        for name, size, observed in zip(batch.classes, batch.sizes, added, strict=True):
            if name in seen:
                size, observed = seen[name][0] + size, seen[name][1] + observed
            seen[name] = size, observed
        template, names = template._joined(own) if template else own, in_order(seen)
        sizes, observed = zip(*map(seen.get, names), strict=True)
        rng = np.random.default_rng(as_seed(self.random_state))
        posteriors = class_posteriors(
            template, names, observed, self.prior, int(rng.integers(2**32))
        )
        models = [
            p.predictive if self.method == "bayes" else p.sample(1, rng)[0] for p in posteriors
        ]
        priors, loss = self._announce(names, classes, y)
        priors = normalized(np.array(sizes)) if priors is None else priors
        self.model_ = sf.Classifier(models, names, priors, loss)
        self.posteriors_, self._observed = posteriors, (template, seen)
        return self
