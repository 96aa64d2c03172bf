from collections.abc import Callable
from typing import Any

import numpy as np

from suffice.banks.bank import Context, make_bank
from suffice.core.caching import cached_property
from suffice.core.domains import MATRIX, SIMPLEX
from suffice.core.errors import ModelError, RowError
from suffice.core.model import Model, parameter, setting
from suffice.core.types import Data, Floats
from suffice.data.matrices import by_rows, unchecked
from suffice.data.rows import Rows
from suffice.families.categorical import Categorical, unknown_symbols_missing
from suffice.families.distribution import Distribution
from suffice.families.multivariate_normal import MultivariateNormal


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

    @cached_property
    def _linear(self) -> tuple[Floats, Floats, Floats] | None:
        """The discriminants' origin, slopes and offsets, if the classes share a covariance."""
        first = self.models[0]
        if not all(
            isinstance(m, MultivariateNormal)
            and (m.cov is first.cov or np.array_equal(m.cov, first.cov))
            for m in self.models
        ):
            return None
        means, sds = np.array([model.mean for model in self.models]), np.sqrt(first.cov.diagonal())
        origin = self.priors @ means
        slopes = np.linalg.solve(first.cov / sds / sds[:, None], ((means - origin) / sds).T).T / sds
        return origin, slopes.copy(), self._log_priors - (slopes * (means - origin)).sum(axis=1) / 2

    @cached_property
    def _idle(self) -> Any:
        """The columns that are alike, and independent of the rest, in every normal class."""
        first = self.models[0]
        if not all(isinstance(model, MultivariateNormal) for model in self.models):
            return []
        idle = np.count_nonzero(first.cov, axis=0) == 1
        for model in self.models[1:] if idle.any() else ():
            idle &= (model.mean == first.mean) & (model.cov == first.cov).all(axis=0)
        return np.flatnonzero(idle)

    @cached_property
    def _log_priors(self) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self.priors)

    def _joint(self, block: Rows) -> Floats:
        """Classes × rows of log joint probabilities, up to a constant per row."""
        from suffice.kernels.linear import linear_scores

        if self._linear is None or block.gaps:
            if len(self._idle):
                # A far value there would add so much to every class that the rest is rounded off.
                block = Rows(block.values.copy(), gaps=block.gaps)
                block.values[:, self._idle] = self.models[0].mean[self._idle]
            joint = self._scorer.log_likelihoods(block)
            joint += self._log_priors[:, None]
            return joint
        return linear_scores(by_rows(block.values), *self._linear)

    def _decided(self, rows: Any, decide: Callable[[Floats], Any]) -> Any:
        """`decide` of the log joint probabilities, joined over blocks."""
        with np.errstate(all="ignore"):
            if self._sequential:
                logliks = np.array([model._per_sequence(rows) for model in self.models])
                return decide(logliks + self._log_priors[:, None])
            width = rows.values[:1].size + len(self.models)
            return rows.map(lambda block: decide(self._joint(block)), width)

    def predict_log_proba(self, data: Data) -> Floats:
        """The log probability of each class: (cases, classes)."""
        return self._per_class(data, _log_probabilities)

    def predict_proba(self, data: Data) -> Floats:
        """The probability of each class: (cases, classes)."""
        return self._per_class(data, _probabilities)

    def _per_class(self, data: Data, normalize: Callable[[Floats], Floats]) -> Floats:
        def decide(joint: Floats) -> Floats:
            return normalize(joint).T

        rows = unchecked(data, self._layout[1]) if self._linear else None
        if rows is not None and (result := self._decided(rows, decide)).min() > -np.inf:
            return result
        result = self._decided(rows := self._read(data), decide)
        self._refuse(rows, np.isnan(result[:, 0]))
        return result

    def predict(self, data: Data) -> Any:
        """The class with the least expected loss."""
        return Categorical(symbols=self.classes)._symbol_array[self._decide(data)]

    def _decide(self, data: Data) -> Any:
        """As positions in `classes`."""
        rows = unchecked(data, self._layout[1]) if self._linear and self.loss is None else None
        if rows is not None and (decisions := self._unrefused(rows)).min() >= 0:
            return decisions
        return self._decisions(self._read(data))

    def _decisions(self, rows: Rows) -> Any:
        decisions = self._unrefused(rows)
        self._refuse(rows, decisions < 0)
        return decisions

    def _unrefused(self, rows: Rows) -> Any:
        from suffice.kernels.linear import best

        def least_loss(joint: Floats) -> Any:
            return best(np.einsum("ij,im->jm", -self.loss, _probabilities(joint), order="C"))

        return self._decided(rows, best if self.loss is None else least_loss)

    def _refuse(self, rows: Any, impossible: Any) -> None:
        if impossible.any():
            case = int(impossible.argmax())
            if self._sequential:
                raise RowError(
                    "no class can produce the sequence that begins here.",
                    rows.place(rows.starts[case]),
                )
            raise RowError("no class can produce this row.", case)


def _log_probabilities(joint: Floats) -> Floats:
    """In place; NaN for a case that no class can produce."""
    joint -= joint.max(axis=0)
    joint -= np.log(np.exp(joint).sum(axis=0))
    return joint


def _probabilities(joint: Floats) -> Floats:
    """In place; NaN for a case that no class can produce."""
    from suffice.kernels.posterior import posterior

    marginals = posterior(joint, np.zeros(len(joint)), np.ones(joint.shape[1]))[1]
    joint[:, marginals == -np.inf] = np.nan
    return joint
