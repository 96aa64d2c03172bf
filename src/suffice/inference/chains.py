"""Maximum likelihood for a Markov chain: counts, or EM where they do not suffice."""

from dataclasses import replace
from typing import Any

import numpy as np

from suffice.core.dot import dot
from suffice.core.errors import RowError
from suffice.core.types import Floats
from suffice.data.sequence_rows import SequenceRows
from suffice.inference.em_fit import fit_by_em
from suffice.inference.result import Estimate, Options
from suffice.models.markov import MarkovChain


def fit_chain(template: MarkovChain, rows: SequenceRows, method: str, options: Options) -> Estimate:
    rules, k = template._rules, template._n_states
    if rows.gaps or (rules.starts_stationary and template.blanks):
        seen = ~np.isnan(rows.values)
        whole = seen & np.append(True, seen[:-1])
        pairs = np.bincount(template._moves(rows)[whole], rows.weights[whole], k * k + k)
        pairs = pairs[: k * k].reshape(k, k) + rows.weights.mean() / k
        counted = template.fill(initial=np.full(k, 1 / k), transitions=rules.transitions(pairs))
        start = (options.start or counted)._as_hmm
        estimate = fit_by_em(template._as_hmm, rows, method, replace(options, start=start))
        model = template.fill(
            initial=estimate.model.initial, transitions=estimate.model.transitions
        )
        return replace(estimate, model=model)
    moves = template._moves(rows)
    counts = np.bincount(moves, rows.given_weights, k * k + k).astype(float).reshape(k + 1, k)
    initial, transitions = rules.maximized(counts[k], counts[:k], np.ones((k, k)), 0.0)
    model = template.fill(initial=initial, transitions=transitions)
    if template.blanks and (barred := np.append(transitions, initial)[moves] == 0).any():
        raise RowError("the model rules out this step.", rows.place(int(barred.argmax())))
    loglik = dot(model._per_sequence(rows), rows.sequence_weights)
    estimate = Estimate(model, loglik, _Uncertainty(template, model, counts))
    if unknown := rules.never_left(counts[:k], 0.0):
        symbols = " or ".join(repr(model.symbols[state]) for state in unknown[:10])
        estimate.cautions.append(
            f"Nothing ever follows {symbols}, so its transitions are not identified, "
            "and are set equal."
        )
    return estimate


class _Uncertainty:
    """Each row's free entries are shares of a multinomial, independent of the other rows."""

    def __init__(self, template: Any, model: Any, counts: Floats) -> None:
        free = np.vstack([np.ones(len(model.initial), bool), template._rules.free])
        lines = np.vstack([model.initial, model.transitions]) * free
        totals = (np.roll(counts, 1, axis=0) * free).sum(axis=1)
        wanted = ["initial" in template.blanks] + ["transitions" in template.blanks] * len(
            model.initial
        )
        self.rows = list(zip(lines[wanted], free[wanted], totals[wanted], strict=True))

    @staticmethod
    def _edges(line: Floats, free: Any, n: float) -> Floats:
        """NaN for an estimate on the boundary, and 0 for the rest."""
        return np.where(
            free & (free.sum() > 1) & ((line == 0) | (line == line.sum()) | (n == 0)), np.nan, 0.0
        )

    def diagonal(self) -> Floats:
        return np.concatenate(
            [p * (p.sum() - p) / (n or 1) + self._edges(p, f, n) for p, f, n in self.rows]
        )

    def __call__(self) -> Floats:
        from scipy.linalg import block_diag

        return block_diag(
            *[
                (np.diag(p) * p.sum() - np.outer(p, p)) / (n or 1)
                + np.add.outer(*[self._edges(p, f, n)] * 2)
                for p, f, n in self.rows
            ]
        )
