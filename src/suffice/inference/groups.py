"""`sf.fit_groups`: one model, fitted to each group of rows."""

import warnings
from collections.abc import Iterator, Mapping
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any

import numpy as np

from suffice.core.caching import cached_property
from suffice.core.errors import DataError, FitError, FitWarning, RowError, SufficeError
from suffice.core.text import table
from suffice.core.types import Data, Ints, Seed
from suffice.data.keys import combined, sorted_keys, unkeyed_notes
from suffice.data.rows import Rows
from suffice.data.streams.sources import is_stream
from suffice.data.tables import column_keys
from suffice.families.distribution import Distribution
from suffice.families.streaming import gathered
from suffice.inference.batches.batch import Batch
from suffice.inference.batches.stack import Stack, case_weights, cases, count_cases
from suffice.inference.fit_text import METHOD_NAMES, estimates_text
from suffice.inference.frames import Tabular
from suffice.inference.request import check_request
from suffice.inference.result import Fit, Options
from suffice.inference.uncertainty.chart import by_name

_MOST_LINES = 20


class Groups(Mapping[Any, Fit], Tabular):
    """The `Fit` of each group by its key, in sorted order.

    Its data frame has a row for each group, those that failed too.

    Attributes
    ----------
    failures : dict
        The error of each group that has no fit. Those groups are not among the keys.
    notes : list of str
    """

    def __init__(
        self, batch: Batch, keys: list[Any], failures: dict[Any, SufficeError], missing: Ints,
        name: str, notes: list[str],
    ) -> None:  # fmt: skip
        self._batch, self._keys, self._missing, self._name = batch, keys, missing, name
        self.failures, self.notes = failures, notes
        self._fits: dict[Any, Fit] = {}

    @cached_property
    def _places(self) -> dict[Any, int]:
        return {key: index for index, key in enumerate(self._keys) if key not in self.failures}

    def __getitem__(self, key: Any) -> Fit:
        if key in self.failures:
            raise KeyError(f"Group {key!r} has no fit. {self.failures[key]}")
        if key not in self._fits:
            index = self._places[key]
            self._fits[key] = self._batch.fit(index, self._missing.item(index))
        return self._fits[key]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._keys) - len(self.failures)

    def _columns(self) -> dict[str, Any]:
        batch, first = self._batch, next(iter(self.values()))
        n, k = np.zeros(len(batch)), np.full(len(batch), first.n_params)
        if batch.peaks:
            n[:] = batch.peaks.n
        notes = [""] * len(batch)
        for index in batch.estimates:
            fit = self[self._keys[index]]
            n[index], k[index], notes[index] = fit.n, fit.n_params, " ".join(fit._plain_notes)
        for index in batch.failures:
            n[index], notes[index] = batch.stack[index].n, str(self.failures[self._keys[index]])
        columns: dict[str, Any] = {"n": n.astype(np.int64) if not (n % 1).any() else n}
        columns |= self._estimates(first) | {"loglik": (logliks := batch.logliks)}
        if first.model._parametric:
            with np.errstate(divide="ignore"):
                columns |= {"aic": 2 * (k - logliks), "bic": k * np.log(n) - 2 * logliks}
        columns |= {"converged": batch.sound, "note": notes}
        return {self._name + "_key" * (self._name in columns): _storable(self._keys)} | columns

    def _estimates(self, first: Fit) -> dict[str, Any]:
        blanks = first.template.blanks
        columns: dict[str, Any] = {}
        if not (first.model._parametric and blanks):
            return {}
        values = by_name(self._batch.values, first.params, blanks)
        errors = by_name(self._batch.errors, first.params, blanks)
        for label, name, at in first.model._entries():
            if name in blanks:
                columns |= {label: values[name][:, *at], f"{label}_se": errors[name][:, *at]}
        return columns

    def _text(self, most: int) -> str:
        batch, shown = self._batch, [key for key, _ in zip(self, range(most), strict=False)]
        lines = [(self._name, "n", "loglik", "estimates ± se")]
        for key in shown:
            fit = self[key]
            lines.append((str(key), f"{fit.n:,.10g}", f"{fit.loglik:.2f}", estimates_text(fit)))
        lines += [("...", "", "", "")] * (len(self) > most)
        notes = [f"{key}: {note}" for key in shown for note in self[key]._plain_notes]
        failed = [f"{key}: {error}" for key, error in self.failures.items()]
        return "\n".join(
            [
                f"{batch.template.name} by {METHOD_NAMES[batch.method]}, for each {self._name}",
                *self.notes,
                table(lines, "<>><"),
                *notes,
                *["", "Not fitted:"] * bool(failed),
                *failed[:most],
                *["..."] * (len(failed) > most),
            ]
        )

    def __repr__(self) -> str:
        return self._text(_MOST_LINES)


def _storable(keys: list[Any]) -> list[Any]:
    """The keys, as text unless every library can hold them in one column."""
    kinds = {*map(type, keys)}
    if kinds == {int, float}:
        return [*map(float, keys)]
    plain = isinstance(keys[0], str | bytes | int | float | date | time | timedelta | Decimal)
    long = kinds == {int} and max(map(abs, keys)) >= 2**63
    return keys if plain and len(kinds) == 1 and not long else [*map(str, keys)]


def fit_groups(
    model: Distribution,
    data: Data,
    by: Data,
    method: str = "ml",
    weights: Data = None,
    *,
    max_iter: int | None = None,
    tol: float | None = None,
    restarts: int | None = None,
    seed: Seed = 0,
) -> Groups:
    """Fit `model` to each group of rows. A group that has no fit is reported, and the rest go on.

    `by` is a key for each row, or for a model of sequences each sequence; or the name of the column
    of `data` that holds the keys; or a list of names, which makes each key a tuple. The other
    arguments are those of `fit`.

    Examples
    --------
    >>> import suffice as sf
    >>> sf.fit_groups(sf.Poisson(), [1, 2, 6, 8], by=["a", "a", "b", "b"])["b"].params
    {'rate': 7.0}
    """
    groups = groups_quietly(
        model, data, by, method, weights, Options(None, max_iter, tol, restarts, seed)
    )
    if groups.failures:
        key, error = next(iter(groups.failures.items()))
        text = f"{len(groups.failures):,} of the groups could not be fitted; see failures."
        warnings.warn(f"{model.name}: {text} In {key!r}: {error}", FitWarning, stacklevel=2)
    if doubtful := np.count_nonzero(~groups._batch.sound) - len(groups.failures):
        text = f"{doubtful:,} of the groups have no sound maximum; see their notes."
        warnings.warn(f"{model.name}: {text}", FitWarning, stacklevel=2)
    return groups


def groups_quietly(
    model: Any, data: Data, by: Data, method: str, weights: Data, options: Options
) -> Groups:
    check_request(model, method, options)
    name = by if isinstance(by, str) else getattr(by, "name", None)
    if is_stream(data, model):
        data, weights, by = gathered(model, data, weights, by)
    elif chosen := _key_columns(by, names := column_keys(data)):
        if unknown := [own for own in chosen if own not in names]:
            raise DataError(f"The data have no column {unknown[0]!r}; they have {names!r:.300}.")
        name, by = ", ".join(chosen), combined([data[own] for own in chosen])
        data = {str(other): data[other] for other in names if other not in chosen}
    template = model._bind(data, weights)
    rows, (keys, codes) = template._read(data, weights), sorted_keys(by)
    if len(codes) != count_cases(rows):
        part = "sequence" if template._sequential else "row"
        raise DataError(
            f"There are {len(codes):,} keys for {count_cases(rows):,} {part}s; give one per {part}."
        )
    notes = unkeyed_notes(codes)
    stack, order, missing = _stacked(rows, codes, len(keys))
    batch = Batch(template, stack, method, options)
    failures = {}
    for index, error in batch.failures.items():
        if isinstance(error, RowError) and not template._sequential:
            error = RowError(error.problem, int(order[stack.starts[index] + error.row]))
        failures[keys[index]] = error
    if len(failures) == len(keys):
        raise no_group_fits(failures)
    name = name if name and isinstance(name, str) else "group"
    return Groups(batch, keys, failures, missing, name, notes)


def _key_columns(by: Data, names: tuple[Any, ...]) -> list[str]:
    """The columns that `by` names, if it does not hold the keys themselves."""
    if isinstance(by, str):
        return [by]
    few = isinstance(by, list | tuple) and len(by) < len(names)
    return list(by) if few and all(isinstance(own, str) and own in names for own in by) else []


def no_group_fits(failures: dict[Any, SufficeError]) -> SufficeError:
    key, error = next(iter(failures.items()))
    # An error about a row stays whole, so that a caller can say where that row is.
    if isinstance(error, RowError):
        return error
    return FitError(f"No group has a fit. In {key!r}: {error}")


def _stacked(rows: Rows, codes: Ints, count: int) -> tuple[Stack, Ints, Ints]:
    """The rows that count, by group; where each came from; and each group's missing cells."""
    used, missing = (codes >= 0) & (case_weights(rows) > 0), np.zeros(count, np.intp)
    if rows.gaps:
        gaps = np.isnan(rows.values).reshape(len(rows), -1)
        per_case = gaps.sum(axis=1)
        if hasattr(rows, "starts"):
            per_case = np.add.reduceat(per_case, rows.starts[:-1])
        missing = np.bincount(codes[used], per_case[used], count).astype(np.intp)
        used &= hasattr(rows, "starts") or per_case < gaps.shape[1]
    # NumPy sorts keys of 8 or 16 bits by radix, which is several times quicker.
    keys = codes.astype(np.min_scalar_type(count))
    keys[~used] = count
    lengths = np.bincount(keys, minlength=count)[:count]
    order = keys.argsort(kind="stable")[: lengths.sum()]
    grouped = cases(rows, order)
    grouped.gaps = grouped.gaps and bool(np.isnan(grouped.values).any())
    return Stack.of_lengths(grouped, lengths), order, missing
