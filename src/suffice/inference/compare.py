"""Fit several models to the same data and rank them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from suffice.core.errors import DataError, FitError, ModelError, SufficeError
from suffice.core.text import estimate_text, table
from suffice.core.types import Data, Seed
from suffice.families.distribution import Distribution
from suffice.inference.candidates import choose_candidates
from suffice.inference.fit import fit_quietly
from suffice.inference.request import check_request
from suffice.inference.result import METHOD_NAMES, Fit, Options


@dataclass(frozen=True)
class Failure:
    """A model that could not be fitted, and why."""

    model: Distribution
    error: SufficeError

    @property
    def reason(self) -> str:
        return str(self.error)


@dataclass(frozen=True, repr=False)
class Comparison:
    """Fits, best first. It can be indexed and iterated like a list of them.

    Attributes
    ----------
    fits : list of Fit
    failures : list of Failure
    by : str
        The criterion, "bic" or "aic".
    kind : str
        How the data were treated: "continuous", "counts" or "categories".
    notes : list of str
        Why, where that was a choice.
    """

    fits: list[Fit]
    failures: list[Failure]
    by: str
    kind: str
    notes: list[str]

    @property
    def best(self) -> Fit:
        return self.fits[0]

    @property
    def delta(self) -> list[float]:
        """Each fit's criterion less the best one's."""
        return [getattr(fit, self.by) - getattr(self.best, self.by) for fit in self.fits]

    def __iter__(self) -> Iterator[Fit]:
        return iter(self.fits)

    def __len__(self) -> int:
        return len(self.fits)

    def __getitem__(self, index: int) -> Fit:
        return self.fits[index]

    def __repr__(self) -> str:
        by, best = self.by.upper(), self.best
        rows = [("family", f"Δ{by}", by, "loglik", "estimates ± se")]
        for fit, delta in zip(self.fits, self.delta, strict=True):
            numbers = delta, getattr(fit, self.by), fit.loglik
            rows.append((fit.model.name, *[f"{x:.2f}" for x in numbers], _estimates(fit)))  # type: ignore[arg-type]
        lines = [
            f"Ranked by {by} as {self.kind}, by {METHOD_NAMES[best.method]}, {best._data_text}",
            *self.notes,
            "",
            table(rows, "<>>><"),
        ]
        noted: dict[str, list[str]] = {}
        for fit in self.fits:
            for note in fit.notes:
                noted.setdefault(note, []).append(fit.model.name)
        lines += [""] * bool(noted)
        for note, names in noted.items():
            lines.append(note if len(names) == len(self) > 1 else f"{', '.join(names)}: {note}")
        if self.failures:
            lines += ["", "Not fitted:", *[f"{f.model.name}: {f.reason}" for f in self.failures]]
        return "\n".join(lines)


def _estimates(fit: Fit) -> str:
    if fit.n_params > 6 or fit._estimate.covariance is None:
        return f"{fit.n_params} parameters"
    return ", ".join(
        f"{label} {estimate_text(value)} (held)"
        if se is None
        else f"{label} {estimate_text(value, se)}"
        for label, value, se, *_ in fit._entries()
    )


def compare(
    data: Data,
    candidates: Any = None,
    *,
    kind: str | None = None,
    by: str = "bic",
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
    by : {"bic", "aic"}
    method, weights, labels, max_iter, tol, restarts, seed : as for `fit`

    Examples
    --------
    >>> import suffice as sf
    >>> sf.compare(sf.Weibull(3, 10).sample(2000, seed=0)).best.model.name
    'Weibull'
    """
    if by not in ("bic", "aic"):
        raise ModelError(f'The criterion must be "bic" or "aic", not {by!r}.')
    notes: list[str] = []
    if candidates is None:
        data, candidates, kind, notes = choose_candidates(data, weights, kind)
    candidates = [candidates] if isinstance(candidates, Distribution) else list(candidates)
    search = Options(None, max_iter, tol, restarts, seed, labels)
    for model in candidates:
        check_request(model, method, search)
    kind = _common_kind(candidates, kind)
    fits, failures = [], []
    for model in candidates:
        try:
            fits.append(fit_quietly(model, data, method, weights, search))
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
    fits.sort(key=lambda fit: getattr(fit, by))
    return Comparison(fits, failures, by, kind, notes)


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
    if len({failure.reason for failure in failures}) == 1 or len(failures) > 3:
        return failures[0].error
    return FitError("No candidate could be fitted. " + " ".join(f.reason for f in failures))
