from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import log_softmax

from suffice.banks.bank import Context, make_bank
from suffice.core.domains import MATRIX, SIMPLEX
from suffice.core.errors import ModelError, RowError
from suffice.core.model import Model, parameter, setting
from suffice.core.types import Data, Floats
from suffice.data.rows import Rows
from suffice.families.categorical import Categorical, unknown_symbols_missing
from suffice.families.distribution import Distribution


class Classifier(Model):
    """Bayes' decision rule over one filled model per class.

    Parameters
    ----------
    models : list of models
    classes : list of str or numbers, default 0, 1, 2…
    priors : array-like of shape (classes,), default equal
    loss : array-like of shape (classes, classes), optional
        `loss[i][j]` is the cost of deciding j when the class is i. By default errors cost alike.

    A decision is made for each row or, if the models are of sequences, for each sequence. A symbol
    that no model has says nothing about the class, and is taken as missing.
    """

    models: Any = setting()
    classes: Any = setting()
    priors: Floats = parameter(SIMPLEX)
    loss: Any = setting()

    def _check(self) -> None:
        models = self.models
        if not (
            isinstance(models, list | tuple)
            and models
            and all(isinstance(m, Distribution) for m in models)
        ):
            raise ModelError(
                f"A Classifier takes a list of models, one per class, not {models!r:.60}."
            )
        for model in models:
            model._require_filled()
            kinds = ((m._discrete, m._sequential) for m in (model, models[0]))
            if len(set(kinds)) > 1 or not model._agrees_with(models[0]):
                raise ModelError("A Classifier's models must all describe the same kind of data.")
        k = len(models)
        named = Categorical(np.full(k, 1 / k) if self.priors is None else self.priors, self.classes)
        if len(named.symbols) != k:
            raise ModelError(f"There are {k} models, but {len(named.symbols)} classes or priors.")
        vars(self).update(models=tuple(models), classes=named.symbols, priors=named.probs)
        if self.loss is not None:
            vars(self)["loss"] = MATRIX.accept("loss", self.loss)
            if self.loss.shape != (k, k):
                raise ModelError(f"The loss must be {k} × {k}, not {self.loss.shape}.")

    @property
    def name(self) -> str:
        return f"Classifier({self.models[0].name})"

    @property
    def _layout(self) -> Any:
        return self.models[0]._layout

    @property
    def _sequential(self) -> bool:
        return self.models[0]._sequential

    @property
    def _reader(self) -> Any:
        return getattr(self.models[0], "_reader", self.models[0])

    @cached_property
    def _scorer(self) -> Any:
        return make_bank(self.models, Context()).holding(self.models)

    def _read(self, data: Data) -> Any:
        with unknown_symbols_missing():
            return self.models[0]._read(data)

    def _decided(self, rows: Any, decide: Callable[[Floats], Any]) -> Any:
        """`decide` of the log joint probabilities, classes × cases, joined over blocks."""
        with np.errstate(all="ignore"):
            log_priors = np.log(self.priors)[:, None]
            if self._sequential:
                return decide(
                    np.array([model._per_sequence(rows) for model in self.models]) + log_priors
                )
            bank = self._scorer
            return rows.map(
                lambda block: decide(bank.log_likelihoods(block) + log_priors), bank.width
            )

    def predict_log_proba(self, data: Data) -> Floats:
        """The log probability of each class: (cases, classes)."""
        return self._log_posterior(self._read(data))

    def _log_posterior(self, rows: Rows) -> Floats:
        result = self._decided(rows, lambda joint: log_softmax(joint, axis=0).T)
        self._refuse(rows, np.isnan(result[:, 0]))
        return result

    def predict_proba(self, data: Data) -> Floats:
        """The probability of each class: (cases, classes)."""
        return np.exp(self.predict_log_proba(data))

    def predict(self, data: Data) -> Any:
        """The class with the least expected loss."""
        return Categorical(symbols=self.classes)._symbol_array[self._decisions(self._read(data))]

    def _decisions(self, rows: Rows) -> Any:
        """As positions in `classes`."""
        log_posterior = self._log_posterior(rows)
        if self.loss is None:
            return log_posterior.argmax(axis=1)
        return (np.exp(log_posterior) @ self.loss).argmin(axis=1)

    def _refuse(self, rows: Any, impossible: Any) -> None:
        if impossible.any():
            case = int(impossible.argmax())
            if self._sequential:
                raise RowError(
                    "no class can produce the sequence that begins here.",
                    rows.place(rows.starts[case]),
                )
            raise RowError("no class can produce this row.", case)
