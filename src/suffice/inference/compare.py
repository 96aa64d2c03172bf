"""Fit several models to the same data and rank them."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import permutations
from math import nan
from typing import Any

from suffice.core.arguments import check_choice, check_count, random_source
from suffice.core.errors import DataError, FitError, ModelError, RowError, SufficeError
from suffice.core.text import table
from suffice.core.types import Data, Seed
from suffice.data.streams.sources import as_stream, is_stream
from suffice.families.distribution import Distribution
from suffice.inference.candidates import KINDS, choose_candidates
from suffice.inference.fit import fit_quietly
from suffice.inference.fit_text import METHOD_NAMES, estimates_text
from suffice.inference.frames import Tabular, columns_of
from suffice.inference.request import check_request
from suffice.inference.result import Fit, Options

#: Each criterion's heading, and the sign that makes lower better.
CRITERIA = {
    "bic": ("BIC", 1),
    "aic": ("AIC", 1),
    "aicc": ("AICc", 1),
    "heldout": ("held-out", -1),
    "evidence": ("log evidence", -1),
}


@dataclass(frozen=True)
class Failure:
    """A model that could not be fitted, and why."""

    model: Distribution
    error: SufficeError

    @property
    def reason(self) -> str:
        return str(self.error)


@dataclass(frozen=True, repr=False)
class Comparison(Tabular):
    """Fits, best first. It can be indexed and iterated like a list of them.

    Attributes
    ----------
    fits : list of Fit
    failures : list of Failure
    by : str
        The criterion.
    kind : str
        How the data were treated: "continuous", "counts" or "categories".
    notes : list of str
        Why, where that was a choice.
    scores : list of float
        Each fit's value of the criterion.
    folds : int or None
        The number of parts, if the scores come from cross-validation.
    """

    fits: list[Fit]
    failures: list[Failure]
    by: str
    kind: str
    notes: list[str]
    scores: list[float]
    folds: int | None = None
    #: For the evidence, the prior that was given for each of `fits`.
    _priors: list[Any] | None = None

    @property
    def best(self) -> Fit:
        return self.fits[0]

    @property
    def delta(self) -> list[float]:
        """How far each fit's criterion is from the best one's."""
        return [0.0 if s == self.scores[0] else abs(s - self.scores[0]) for s in self.scores]

    def likelihood_ratios(self, resamples: int = 99, seed: Seed = 0) -> list[Any]:
        """`sf.likelihood_ratio` for each candidate against the next larger ones that contain it."""
        from suffice.inference.checking.likelihood_ratio import likelihood_ratio, limits_between

        fits = sorted(self.fits, key=lambda fit: fit.n_params)
        pairs = [pair for pair in permutations(fits, 2) if limits_between(*pair) is not None]
        return [
            likelihood_ratio(small, large, None, resamples, seed)
            for small, large in pairs
            if not any((small, fit) in pairs and (fit, large) in pairs for fit in fits)
        ]

    def __iter__(self) -> Iterator[Fit]:
        return iter(self.fits)

    def __len__(self) -> int:
        return len(self.fits)

    def __getitem__(self, index: int) -> Fit:
        return self.fits[index]

    def _columns(self) -> dict[str, Any]:
        rows = [
            (fit.model.name, delta, score, fit.loglik, estimates_text(fit))
            for fit, delta, score in zip(self.fits, self.delta, self.scores, strict=True)
        ]
        rows += [
            (own.model.name, nan, nan, nan, f"Not fitted: {own.reason}") for own in self.failures
        ]
        return columns_of(f"family delta {self.by} loglik estimates", rows)

    def __repr__(self) -> str:
        by, best = CRITERIA[self.by][0], self.best
        rows: list[tuple[str, ...]] = [("family", f"Δ{by}", by, "loglik", "estimates ± se")]
        for fit, delta, score in zip(self.fits, self.delta, self.scores, strict=True):
            numbers = [f"{number:.2f}" for number in (delta, score, fit.loglik)]
            rows.append((fit.model.name, *numbers, estimates_text(fit)))
        title = by + " log-likelihood" * (self.by == "heldout")
        lines = [
            f"Ranked by {title} as {self.kind}, by {METHOD_NAMES[best.method]}, {best._data_text}",
            *self.notes,
            "",
            table(rows, "<>>><"),
        ]
        noted: dict[str, list[str]] = {}
        for fit in self.fits:
            for note in fit._plain_notes if fit._by_em else fit.notes:
                noted.setdefault(note, []).append(fit.model.name)
        lines += [""] * bool(noted)
        for note, names in noted.items():
            lines.append(note if len(names) == len(self) > 1 else f"{', '.join(names)}: {note}")
        if self.failures:
            lines += ["", "Not fitted:", *[f"{f.model.name}: {f.reason}" for f in self.failures]]
        return "\n".join(lines)


def compare(
    data: Data,
    candidates: Any = None,
    *,
    kind: str | None = None,
    by: str | None = None,
    folds: int = 5,
    test: Data = None,
    prior: Any = None,
    method: str = "ml",
    weights: Data = None,
    labels: Data = None,
    max_iter: int | None = None,
    tol: float | None = None,
    restarts: int | None = None,
    seed: Seed = 0,
) -> Comparison:
    """Fit each candidate to `data`, and rank them.

    Parameters
    ----------
    data : as for `fit`
    candidates : list of Model, optional
        By default, every family that suits the data. Densities and probability masses cannot be
        ranked together.
    kind : {"continuous", "counts", "categories"}, optional
        Which families to try by default. It settles whether whole numbers are counts or
        measurements, which is otherwise judged from the data and stated in `notes`.
    by : {"bic", "aic", "aicc", "heldout", "evidence"}, optional
        By default the BIC; or the held-out log-likelihood, if `test` is given or a candidate has no
        fixed form.
    folds : int
        The number of parts in the cross-validation that gives the held-out log-likelihood.
    test : optional
        Other data, whose log-likelihood takes the place of that.
    prior : optional
        For the evidence: as for `posterior`, or a list with one for each candidate.
    method, weights, labels, max_iter, tol, restarts, seed : as for `fit`

    Examples
    --------
    >>> import suffice as sf
    >>> sf.compare(sf.Weibull(3, 10).sample(2000, seed=0)).best.model.name
    'Weibull'
    """
    if by is not None:
        check_choice("criterion", by, tuple(CRITERIA))
    if kind is not None:
        check_choice("kind", kind, KINDS)
    if candidates is not None:
        candidates = list(candidates) if isinstance(candidates, Iterable) else [candidates]
    notes: list[str] = []
    if is_stream(data, next(iter(candidates or ()), None)):
        data, weights, labels = as_stream(data, weights=weights, labels=labels), None, None
        data.require_repeatable("a comparison")
    if candidates is None:
        data, candidates, kind, notes = choose_candidates(data, weights, kind)
    search = Options(None, max_iter, tol, restarts, seed, labels)
    for model in candidates:
        check_request(model, method, search)
    kind = _common_kind(candidates, kind)
    by = _criterion(by, candidates, test)
    fits: list[Fit] = []
    score = _scorer(by, folds, test, seed, fits)
    priors, failures, prior_of = _priors(by, prior, len(candidates), labels), [], {}
    for model, own in zip(candidates, priors, strict=True):
        try:
            fits.append(fit_quietly(model, data, method, weights, search))
            prior_of[fits[-1]] = own
        except SufficeError as error:
            failures.append(Failure(model, error))
    if not fits:
        raise _all_failed(failures)
    if len(fits) > 1 and fits[0].n < 1.5:
        raise DataError(
            f"The weights total {fits[0].n:g}, which is too few observations to rank models by. "
            "Scale them so that they count rows."
        )
    # A likelihood that is not at a maximum, or only finite by a floor, must not win.
    if sound := [fit for fit in fits if fit.converged and not fit.degenerate]:
        unsound = (fit for fit in fits if fit not in sound)
        failures += [Failure(fit.template, FitError(" ".join(fit._cautions))) for fit in unsound]
        fits = sound
    if by == "evidence":
        from suffice.inference.checking.by_evidence import evidence_scorer

        score = evidence_scorer({fit: prior_of[fit] for fit in fits}, data, weights, seed, notes)
    scores: dict[Fit, float] = {}
    for fit in fits:
        try:
            scores[fit] = score(fit)
        except SufficeError as error:
            failures.append(Failure(fit.template, error))
    if not scores:
        raise _all_failed(failures[-len(fits) :])
    fits = sorted(scores, key=lambda fit: CRITERIA[by][1] * scores[fit])
    parts = folds if by == "heldout" and test is None else None
    given = None if prior is None else [prior_of[fit] for fit in fits]
    return Comparison(fits, failures, by, kind, notes, [scores[fit] for fit in fits], parts, given)


def _criterion(by: str | None, candidates: list[Distribution], test: Data) -> str:
    free_form = [model.name for model in candidates if not model._parametric]
    if by in (None, "heldout"):
        return "heldout" if by or free_form or test is not None else "bic"
    if free_form or test is not None:
        cause = (
            f"{free_form[0]} has no fixed number of parameters" if free_form else "test is given"
        )
        raise ModelError(f'{cause}, so the candidates can only be ranked with by="heldout".')
    return str(by)


def _priors(by: str, prior: Any, count: int, labels: Data) -> list[Any]:
    if prior is not None and by != "evidence":
        raise ModelError('A prior only counts in a ranking with by="evidence".')
    if labels is not None and by == "evidence":
        raise ModelError("The evidence takes no labels. Rank by another criterion.")
    if isinstance(prior, list | tuple) and len(prior) != count:
        raise ModelError(f"There are {len(prior)} priors for {count} candidates; give one each.")
    return list(prior) if isinstance(prior, list | tuple) else [prior] * count


def _scorer(
    by: str, folds: int, test: Data, seed: Seed, rivals: list[Fit]
) -> Callable[[Fit], float]:
    if by != "heldout":
        return lambda fit: getattr(fit, by)
    from suffice.inference.checking.held_out import cross_validated, hedged

    if test is not None:
        return lambda fit: hedged(fit.model, fit.n).loglik(test)

    check_count("folds", folds, 2)
    common_seed = int(random_source(seed).integers(2**32))
    return lambda fit: cross_validated(fit, folds, common_seed, rivals)


def _common_kind(candidates: list[Distribution], asked: str | None) -> str:
    if not candidates:
        raise ModelError("There are no candidates to compare.")
    first = candidates[0]
    for model in candidates:
        if model._discrete != first._discrete:
            raise ModelError(
                f"{first.name} and {model.name} cannot be ranked together: one gives a density "
                "where the other gives a probability mass. Compare each kind on its own."
            )
    if asked is not None and (asked == "continuous") == bool(first._discrete):
        raise ModelError(f"{first.name} does not treat data as {asked}.")
    if isinstance(first._discrete, tuple):
        return "mixed columns"
    if first._layout[0] == "symbol":
        return "categories"
    return asked or ("counts" if first._discrete else "continuous")


def _all_failed(failures: list[Failure]) -> SufficeError:
    # An error about a row stays whole, so that a caller can say where that row is.
    if about_rows := [f.error for f in failures if isinstance(f.error, RowError)]:
        return about_rows[0]
    if len({failure.reason for failure in failures}) == 1 or len(failures) > 3:
        return failures[0].error
    return FitError("No candidate could be fitted. " + " ".join(f.reason for f in failures))
