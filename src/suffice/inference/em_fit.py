"""A fit by EM, from the search to what must be said about its result."""

import math
from typing import Any

import numpy as np

from suffice.banks.bank import Bank, Context, make_bank
from suffice.core.errors import FitError
from suffice.core.newton import TOLERANCE
from suffice.core.progress import Progress
from suffice.data.rows import Rows
from suffice.inference.em import Run
from suffice.inference.em_search import Search
from suffice.inference.result import Estimate, Options

MAX_ITER = 5000
#: Past this many steps the ridge is so flat that by default a looser tolerance will do.
_PATIENCE, _LOOSE = 1000, 1e-7


@np.errstate(all="ignore")
def fit_by_em(
    template: Any, rows: Rows, method: str, options: Options, log_prior: Any = None
) -> Estimate:
    """Under `log_prior`, the estimate's `loglik` includes it."""
    searching = options.start is None and bool(template.blanks)
    if searching and (k := getattr(template, "k", 1)) > max(len(rows), rows.n):
        raise FitError(f"{k} components or states cannot be fitted to {len(rows)} rows. Use fewer.")
    if template._discrete and rows.glimpse.values.ndim == 1:
        rows = rows.tallied()
    keep_order = options.start is not None or rows.labelled
    # A prior can tell apart members that are otherwise alike.
    bank = make_bank([template], Context(rows, method == "em", keep_order or bool(log_prior)))
    bank.log_prior = log_prior
    notes: list[str] = []
    lead_in: list[float] = []
    with Progress(template.name) as progress:
        if searching:
            search = Search(bank, rows, options, progress)
            (bank, origin), notes, lead_in = search.best(), search.notes, search.lead_in
        else:
            bank = origin = bank.holding([options.start or template])
        progress.stage = "all rows"
        run = Run(bank, rows, method == "ml", progress)
        if not template.blanks:
            return Estimate(template, run.loglik, None)
        if not math.isfinite(run.loglik):
            bank.refuse_impossible(rows)
            raise FitError(
                "Some row is impossible under the start. Give one that allows every row."
            )
        # Plain steps are asked for in order to be seen, so they climb from the winner's own start.
        climb = Run(origin, rows, False, progress) if method != "ml" and origin is not bank else run
        climb.checkpoint = run.checkpoint = options.checkpoint
        converged = _finish(climb, options)
        if climb is not run and converged and (climb.flaw or climb.loglik < run.loglik - 0.01):
            converged, climb = _finish(run, options), run
        estimate = _reported(climb, converged)
        estimate.lead_in = lead_in if climb is run else []
    if log_prior and not keep_order:
        ordered = make_bank([template], Context(rows)).holding([estimate.model]).models()[0]
        if math.isclose(log_prior(ordered), log_prior(estimate.model), abs_tol=1e-9):
            estimate.model = ordered
    estimate.notes += [] if estimate.degenerate else notes
    return estimate


def _finish(run: Run, options: Options) -> bool:
    """Carry a run on, and say whether it converged."""
    try:
        return _carry_on(run, options)
    finally:
        if run.checkpoint:
            run.checkpoint.note(run.bank, now=True)


def _carry_on(run: Run, options: Options) -> bool:
    max_iter = MAX_ITER if options.max_iter is None else options.max_iter
    if options.tol is not None:
        run.advance(max_iter, options.tol)
        return run.converged(options.tol)
    if not run.bank.rugged:
        # With one peak and fast steps, it costs little to settle the parameters' own digits too.
        run.advance(max_iter, TOLERANCE, 1e-8)
        return run.converged(TOLERANCE)
    run.advance(min(max_iter, _PATIENCE), TOLERANCE)
    if run.converged(TOLERANCE) or max_iter <= _PATIENCE:
        return run.converged(TOLERANCE)
    run.advance(max_iter, _LOOSE)
    return run.converged(_LOOSE)


def _reported(run: Run, converged: bool) -> Estimate:
    bank: Bank = run.bank.settled()
    model = bank.models()[0]
    if run.flaw:
        bank = bank.holding([model])
    loglik = run.loglik if bank is run.bank else Run(bank, run.rows, False, run.progress).loglik
    estimate = Estimate(model, loglik, None, run.history, converged)
    estimate.cautions += [*bank.cautions, *run.bank.remarks(run.point.expected, run.rows)]
    estimate.degenerate = bool(run.flaw) or bank.singular
    if flaw := run.flaw:
        estimate.cautions.append(
            f"No sound maximum was found: {'it ' * flaw.startswith('has')}{flaw}. The "
            "log-likelihood cannot be compared with others. Use a simpler model, "
            "or hold a spread fixed."
        )
    return estimate
