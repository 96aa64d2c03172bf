"""Fisher information: observed, expected, and the sandwich for a model that may be wrong."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import logsumexp

from suffice.core.caching import cached_property
from suffice.core.domains import Simplex
from suffice.core.errors import ModelError
from suffice.core.information import Dispersion
from suffice.core.text import table
from suffice.core.types import Floats, Mask
from suffice.data.rows import Rows
from suffice.data.sequence_rows import SequenceRows
from suffice.inference.batches.simulation import counts_rows
from suffice.inference.batches.stack import case_weights, count_cases
from suffice.inference.frames import Tabular
from suffice.inference.uncertainty.chart import Chart, by_name, flattened
from suffice.inference.uncertainty.slopes import slopes

#: The information matrix of more parameters than this takes too long to measure and invert.
MOST_PARAMETERS = 3000
#: This many sequences are enough to treat each as one observation.
MANY_SEQUENCES = 20
#: EM never quite reaches 0. A probability is there once it explains less than this of one row.
_VANISHED = 0.01
#: Differences of gradients find up to this much curvature per row where there is none.
_ARTEFACT = 1e-7


@dataclass(frozen=True, repr=False)
class Information(Tabular):
    """An information matrix, and the uncertainty that follows from it.

    Attributes
    ----------
    names, matrix
        The free numbers, and the information about them. They leave out entries that follow from
        others, such as the last of some probabilities, and those that have no standard error.
    cov, se
        As for `Fit`.
    unidentified : tuple of str
        The parameters that the data cannot tell apart, if the matrix is singular.
    """

    _chart: Chart
    _dispersion: Dispersion
    #: By the chart's coordinates, unless it is just the inverse of their covariance.
    _matrix: Floats | None = None

    @property
    def names(self) -> list[str]:
        chart = self._chart
        return [
            chart.model._label(
                name, tuple(map(int, np.unravel_index(i, np.shape(chart.params[name]))))
            )
            for name, i in chart.entries
        ]

    @property
    def matrix(self) -> Floats:
        own = self._matrix
        if own is None:
            own = Dispersion.from_information(self._dispersion.cov, 0.0).cov
        inverse = _inverse_jacobian(self._chart)
        return inverse.T @ own @ inverse

    @cached_property
    def _variances(self) -> Floats:
        chart = self._chart
        pinned = flattened(chart.pinned, chart.blanks) > 0
        return np.where(pinned, np.nan, self._dispersion.variances(chart.jacobian))

    @property
    def cov(self) -> Floats:
        jacobian, absent = self._chart.jacobian, self._variances * 0
        return jacobian @ (jacobian @ self._dispersion.cov).T + np.add.outer(absent, absent)

    @property
    def se(self) -> dict[str, Any]:
        return by_name(np.sqrt(self._variances), self._chart.params, self._chart.blanks)

    @property
    def _hidden(self) -> Mask:
        """For each entry of the blanks, whether the data leave it open."""
        return self._dispersion.hides(self._chart.jacobian)

    @property
    def unidentified(self) -> tuple[str, ...]:
        hidden = by_name(self._hidden, self._chart.params, self._chart.blanks)
        return tuple(name for name, entries in hidden.items() if np.any(entries))

    def _columns(self) -> dict[str, Any]:
        names = self.names
        return {"parameter": names} | dict(zip(names, self.matrix, strict=True))

    def __repr__(self) -> str:
        names = self.names[:12]
        lines = [
            [n, *[f"{x:.6g}" for x in r[:12]]] for n, r in zip(names, self.matrix, strict=False)
        ]
        text = table([["", *names], *lines], "<" + ">" * len(names))
        text += "\n..." * (self._chart.size > len(names))
        if hidden := self.unidentified:
            text += f"\nIt is singular: the data cannot tell apart {', '.join(hidden)}."
        return text


def _inverse_jacobian(chart: Chart) -> Floats:
    """The derivatives of the coordinates by the free entries."""
    jacobian = chart.jacobian[chart.places].toarray()
    units = abs(jacobian).max(axis=1, initial=0.0)
    return np.linalg.inv(jacobian / units[:, None]) / units


def make_chart(template: Any, model: Any, n: float, vanishing: Any = None) -> Chart:
    if not model._parametric:
        raise ModelError(f"{model.name} has no fixed parameters, so it has no information matrix.")
    if (count := template._count_free(model)) > MOST_PARAMETERS:
        raise ModelError(
            f"The information about {count:,} parameters is too large to compute; the limit is "
            f"{MOST_PARAMETERS:,}. Use the bootstrap."
        )
    return Chart(template, model, n, vanishing)


def from_matrix(chart: Chart, matrix: Floats) -> Information:
    return Information(chart, Dispersion.from_information(matrix, chart.n), matrix)


def from_covariance(template: Any, model: Any, n: float, cov: Floats) -> Information:
    """The information that a known covariance of the estimates stands for."""
    chart = make_chart(template, model, n)
    inverse, own = _inverse_jacobian(chart), cov[np.ix_(chart.places, chart.places)]
    blind = inverse[:, np.isnan(own.diagonal())]
    return Information(chart, Dispersion(inverse @ np.nan_to_num(own) @ inverse.T, blind))


def observed(template: Any, model: Any, rows: Rows) -> Information:
    chart = make_chart(template, model, rows.n)
    if vanishing := _vanishing(template, model, rows):
        chart = Chart(template, model, rows.n, vanishing)
    matrix = curvature(chart, rows)
    # The cap spares a rare component among very many rows.
    real = abs(matrix.diagonal()) > min(_ARTEFACT * rows.n, 0.01)
    return from_matrix(chart, matrix * np.outer(real, real))


def _vanishing(template: Any, model: Any, rows: Rows) -> dict[str, Mask]:
    params, domains = model.params, model._domains
    names = [name for name in template.blanks if isinstance(domains[name], Simplex)]
    found = slopes(template, model, rows) if names else {}
    least = _VANISHED * min(rows.glimpse.weights.mean(), 1.0)
    result = {name: params[name] * found[name] < least for name in names}
    # One sequence's likelihood is linear in `initial`, so it peaks in a corner.
    if isinstance(rows, SequenceRows) and rows.reduce(count_cases) == 1:
        result["initial"] = np.ones(len(model.initial), bool)
    return result


def gradient(chart: Chart, rows: Rows, u: Floats) -> Floats:
    return chart.gradient(u, slopes(chart.template, chart.at(u), rows))


def curvature(chart: Chart, rows: Rows) -> Floats:
    """Minus the Hessian of the log-likelihood, from two E-steps per coordinate."""
    columns = chart.differences(lambda u: gradient(chart, rows, u), steps=chart.strides)
    hessian = np.reshape(list(columns), (chart.size, chart.size))
    return -(hessian + hessian.T) / 2


def outer_products(chart: Chart, rows: Rows, counted: bool = True) -> Floats:
    """The sum of the squared gradients of the independent parts of the data."""
    # A few long sequences are cut into stretches, whose gradients are nearly independent.
    few = (
        isinstance(rows, SequenceRows)
        and rows.reduce(lambda block: case_weights(block).sum()) < MANY_SEQUENCES
    )
    longest = math.isqrt(len(rows)) if few else len(rows)

    def of_block(block: Any) -> Floats:
        firsts: Any = slice(None)
        if sequential := isinstance(block, SequenceRows):
            since = np.arange(len(block)) - block.starts[:-1].repeat(block.lengths)
            firsts = np.flatnonzero(since % longest == 0)

        def logliks(u: Floats) -> Floats:
            terms = _terms(chart.at(u), block)
            return np.add.reduceat(terms, firsts) if sequential else terms

        weights = block.weights[firsts] ** (0.5 if counted else 1.0)
        scores = np.reshape(list(chart.differences(logliks)), (chart.size, len(weights))) * weights
        # A step may carry the end of the range past a row that lies next to it.
        scores[~np.isfinite(scores)] = 0.0
        return scores @ scores.T

    return rows.reduce(of_block, max(chart.size, 1))


def _terms(model: Any, block: Any) -> Floats:
    """The log-likelihood of each row, given those before it and with its label if known."""
    bank = model._scorer if model._sequential or block.labels is not None else None
    if bank is None:
        return model._log_likelihoods(block)
    if not hasattr(bank, "members"):
        return bank.log_likelihoods(block)[0]
    if not model._sequential:
        return bank.members.posterior(block, bank.log_shares, block.weights, block.labels)[1]
    from suffice.models.hidden_states import HiddenStates

    in_order = SequenceRows(block[:], block.starts)
    so_far = logsumexp(HiddenStates(bank, in_order).log_forward(), axis=1)
    terms = np.diff(so_far, prepend=0.0)
    terms[block.starts[:-1]] = so_far[block.starts[:-1]]
    return terms


def sandwich(plain: Information, rows: Rows) -> Information:
    bread, chart = plain._dispersion, plain._chart
    meat = outer_products(chart, rows, counts_rows(rows))
    return Information(chart, Dispersion(bread.cov @ meat @ bread.cov, bread.blind))
