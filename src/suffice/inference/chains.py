"""Maximum likelihood for a Markov chain: counts, or EM where they do not suffice."""

from dataclasses import replace
from typing import Any

import numpy as np

from suffice.banks.markov import MarkovBank
from suffice.core.types import Floats
from suffice.data.sequence_rows import SequenceRows
from suffice.inference.em_fit import fit_by_em
from suffice.inference.result import Estimate, Options
from suffice.models.markov import MarkovChain


@np.errstate(divide="ignore")
def fit_chain(template: MarkovChain, rows: SequenceRows, method: str, options: Options) -> Estimate:
    bank, rules, k = MarkovBank(template), template._rules, template._n_states
    counts = rows.reduce(lambda block: bank.arrivals(block).counts)
    if rows.gaps or (rules.starts_stationary and template.blanks):
        # EM cannot raise a probability from 0, so none starts there.
        transitions = rules.transitions(counts[:k] + rows.glimpse.weights.mean() / k)
        counted = template.fill(initial=np.full(k, 1 / k), transitions=transitions)
        return fit_by_em(template, rows, method, replace(options, start=options.start or counted))
    bank = bank._placed(*rules.maximized(counts[k], counts[:k], np.ones((k, k)), 0.0))
    (model,), expected = bank.models(), rows.reduce(bank.evaluate)
    if template.blanks and expected.loglik == -np.inf:
        bank.refuse_impossible(rows)
    estimate = Estimate(model, expected.loglik, _Uncertainty(template, model, counts))
    estimate.cautions += bank.remarks(expected, rows)
    return estimate


class _Uncertainty:
    """Each row's free entries are shares of a multinomial, independent of the other rows."""

    def __init__(self, template: Any, model: Any, counts: Floats) -> None:
        k, blanks = len(model.initial), template.blanks
        free = np.vstack([np.ones(k, bool), template._rules.free])
        lines = np.vstack([model.initial, model.transitions]) * free
        totals = (np.roll(counts, 1, axis=0) * free).sum(axis=1)
        wanted = ["initial" in blanks] + ["transitions" in blanks] * k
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
