"""The log-likelihood of rows that a fit has not seen."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from suffice.core.arguments import random_source
from suffice.core.errors import DataError, ModelError, SufficeError
from suffice.data.rows import Rows
from suffice.data.sequence_rows import SequenceRows
from suffice.inference.batches.batch import refit_options
from suffice.inference.batches.simulation import counts_rows
from suffice.inference.batches.stack import Stack, case_weights, cases, count_cases
from suffice.inference.fit import estimate_from
from suffice.inference.kept_rows import total_loglik
from suffice.inference.result import Fit
from suffice.models.sequential import Sequential


@np.errstate(all="ignore")
def cross_validated(fit: Fit, folds: int, seed: int, rivals: Sequence[Fit] = ()) -> float:
    """The total over the folds. Fits of the same data get the same folds.

    If any of the `rivals` is of sequences, its folds are used, so that all predict the same rows.
    """
    cutter = next((own for own in (fit, *rivals) if own.model._sequential), fit)
    if cutter.model._layout != fit.model._layout:
        raise ModelError(f"It must read the same columns and symbols as {cutter.model.name}.")
    rows, total = cutter._rows(), 0.0
    # A start from the whole fit would have seen the rows that are held out.
    options = replace(refit_options(fit, warm=False), start=None)
    in_time = isinstance(rows, SequenceRows) and count_cases(rows) < folds
    for known, new in _in_time(rows, folds) if in_time else _at_random(rows, folds, seed):
        known, new = (
            Stack.of_lengths(part, [count_cases(part)]).suited(fit.model)[0]
            for part in (known, new)
        )
        try:
            model = estimate_from(fit.template, known, fit.method, options).model
        except SufficeError as error:
            raise type(error)(f"With some rows held out: {error}") from None
        if isinstance(fit.template, Sequential):
            # One sequence's first state, or a move that was never seen, must not rule out others.
            model = fit.template._smoothed_chain(model, known.n, case_weights(known).sum())
        model = hedged(model, known.n)
        total += total_loglik(model, new) - (total_loglik(model, known) if in_time else 0.0)
    return total


def hedged(model: Any, n: float) -> Any:
    """A histogram of `n` rows with one more spread widely, or any row beyond them would sink it."""
    if model._parametric:
        return model
    if hasattr(model, "parts"):
        return model._with(parts=tuple(hedged(part, n) for part in model.parts))
    return model._blanked()._smoothed(model, n)


def _at_random(rows: Rows, folds: int, seed: int) -> Iterator[tuple[Rows, Rows]]:
    rng, weights = random_source(seed), case_weights(rows)
    counted = rows.given_weights is not None and counts_rows(rows)
    if (count := weights.sum() if counted else len(weights)) < folds:
        raise DataError(f"{count:g} rows cannot be split into {folds} folds. Use fewer folds.")
    if counted:
        # The rows that a weight stands for go their own ways.
        dealt = rng.multinomial(weights.astype(np.int64), np.full(folds, 1 / folds))
        parts = (part.astype(float) for part in dealt.T)
    else:
        fold_of = rng.permutation(len(weights)) % folds
        parts = (weights * (fold_of == fold) for fold in range(folds))
    for held in parts:
        if held.any():
            known, new = (
                cases(rows, np.flatnonzero(own), own[own > 0] if counted else None)
                for own in (weights - held, held)
            )
            yield known, new


def _in_time(rows: Any, folds: int) -> Iterator[tuple[Rows, Rows]]:
    """Ever longer beginnings of the sequences, from their first halves, each with the next."""
    shares = np.linspace(0.5, 1, folds + 1)
    lengths = (np.ceil(rows.lengths * share).astype(np.intp) for share in shares)
    return pairwise(rows.pieces(rows.starts[:-1], own) for own in lengths)
