"""What every distribution offers, and the little that each must supply."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np

from suffice.banks.bank import Bank, Context, make_bank
from suffice.banks.leaf import LeafBank
from suffice.core.arguments import check_count
from suffice.core.caching import cached_property
from suffice.core.dot import LONGEST_BLOCK, dot
from suffice.core.errors import ModelError
from suffice.core.information import Covariance
from suffice.core.model import Model
from suffice.core.types import Data, Floats, Seed
from suffice.data.censored import Censored
from suffice.data.drawing import DRAWS_PER_BLOCK, in_blocks
from suffice.data.intake import informative
from suffice.data.rows import Rows
from suffice.data.streams.sources import is_stream
from suffice.families import streaming
from suffice.families.summary import NoStatistic, compatible
from suffice.families.summary import Summary as Summary


class Distribution(Model):
    """A model that can score and draw data."""

    #: Whether a change of the data's units leads to another member of the family.
    _has_units: ClassVar[bool] = True
    #: Whether complete, exact rows have a sufficient statistic.
    _summarizable: ClassVar[bool] = True
    #: Whether the method of moments gives the maximum-likelihood estimate.
    _moments_are_likeliest: ClassVar[bool] = False
    #: Whether the rows of its data depend on their order.
    _sequential: ClassVar[bool] = False
    #: Whether it has a fixed number of parameters, without which no criterion can rank it.
    _parametric: ClassVar[bool] = True

    #: Inside EM, the prior of this model's own parameters.
    _prior: ClassVar[Any] = None

    def logpdf(self, x: Data) -> Any:
        """The log density, or log mass, of each row's observed cells.

        For censored data it is the log probability of the range. A row with nothing observed gives
        NaN for one variable, and 0 in a table.
        """
        result, rows = self._per_row(self._log_likelihoods, x)
        if rows.gaps:
            missing = np.isnan(rows.values).reshape(len(rows), -1).all(axis=1)
            result[missing] = np.nan if rows.glimpse.values.ndim == 1 else 0.0
        return result[0] if _is_one_row(x, rows) else result

    def pdf(self, x: Data) -> Any:
        """The density, or for a discrete family the probability mass."""
        with np.errstate(all="ignore"):
            return np.exp(self.logpdf(x))

    def _per_row(self, function: Callable[[Rows], Any], data: Data) -> tuple[Any, Rows]:
        self._require_filled()
        rows = self._read(data)
        with np.errstate(all="ignore"):
            return rows.map(function, self._width(rows)), rows

    def _width(self, rows: Rows) -> int:
        """About how many numbers per row the work on a block holds."""
        return rows.dimension

    def loglik(self, data: Data, weights: Data = None) -> float:
        """The total log-likelihood. Missing values add nothing. A sequence has one weight."""
        self._require_filled()
        if is_stream(data, self):
            return streaming.loglik_of(self, streaming.stream_for(self, data, weights))
        return self._loglik_of(data, weights)

    def _loglik_of(self, data: Data, weights: Data) -> float:
        return self._loglik(informative(self._read(data, weights))[0])

    def sample(self, n: int, seed: Seed = None) -> Any:
        """Draw `n` rows. A seed, or a NumPy generator, makes the draw repeatable."""
        self._require_filled()
        check_count("The number of draws", n, 0)
        with np.errstate(all="ignore"):
            return in_blocks(
                lambda rng, span: self._sample(rng, span.stop - span.start),
                np.random.default_rng(seed),
                int(n),
                self._draws_per_block,
            )

    @property
    def _draws_per_block(self) -> int:
        """Enough to repay what a call of `_sample` costs before it draws."""
        return DRAWS_PER_BLOCK

    def summarize(self, data: Data, weights: Data = None) -> Summary:
        """The sufficient statistic of `data`, which `sf.fit` accepts in place of the data."""
        if not self._summarizable:
            raise ModelError(f"{self.name} has no sufficient statistic; pass the data to sf.fit.")
        if is_stream(data, self):
            return streaming.summary_of(self, streaming.stream_for(self, data, weights))
        model, rows, n_missing = self._prepare(data, weights)
        return model._summary_of(rows, n_missing)

    def _summary_of_batch(self, data: Data, weights: Data) -> Summary:
        rows, n_missing = self._to_fit(data, weights, None, part=True)
        # Batches already share the threads, which would queue for the GIL between shorter blocks.
        rows.is_block = len(rows) <= LONGEST_BLOCK
        return self._summary_of(rows, n_missing)

    def _summary_of(self, rows: Rows, n_missing: int) -> Summary:
        if rows.censored or rows.gaps:
            kind = "Censored values" if rows.censored else "Rows with missing cells"
            raise NoStatistic(
                f"{kind} have no sufficient statistic, so they take several passes. Give them to "
                "sf.fit, and not as an iterator."
            )
        # A statistic that keeps values must not follow later changes to the caller's array.
        with np.errstate(all="ignore"):
            statistic = (rows if self._one_pass else rows.copy()).summarize(self._summarize)
        extent = rows.extent if rows.values.ndim == 1 else Summary.extent
        return Summary(self, statistic, n_missing, extent, rows.dimension)

    @property
    def _one_pass(self) -> bool:
        """Whether the sufficient statistic stays small however many rows there are."""
        return self._summarizable and self._parametric

    def sufficient_statistic(self, x: Data) -> Floats:
        """T(x), of an exponential family: (rows, m). log p(x) = η·T(x) − A + log h(x)."""
        model = self._bind(x)
        with np.errstate(all="ignore"):
            return np.array(model._natural.statistic(model, model._read(x).values), float).T

    def log_base_measure(self, x: Data) -> Floats:
        """log h(x), of an exponential family: (rows,)."""
        model = self._bind(x)
        model._check_rows(rows := model._read(x))
        return np.zeros(len(rows)) + model._natural.log_base(model, rows.values)

    @property
    def natural_parameters(self) -> Floats:
        """η, of an exponential family: (m,)."""
        self._require_filled()
        with np.errstate(all="ignore"):
            return np.array(self._natural.natural(self), float)

    @property
    def log_partition(self) -> float:
        """A, of an exponential family."""
        self._require_filled()
        with np.errstate(all="ignore"):
            return float(self._natural.log_partition(self))

    @property
    def _natural(self) -> Any:
        from suffice.families.natural import natural_form

        return natural_form(self)

    @property
    def name(self) -> str:
        """The family's name, as tables show it."""
        return type(self).__name__

    @property
    def _discrete(self) -> Hashable:
        """Whether `logpdf` is a mass. Likelihoods compare only where this is equal."""
        return False

    @property
    def _summary_kind(self) -> str:
        """Summaries merge and fit only where this is equal."""
        return self.name

    def _prepare(self, data: Data, weights: Data, labels: Data = None) -> tuple[Self, Rows, int]:
        """The model made ready for these data, the rows to fit, and the number that are missing."""
        if is_stream(data, self):
            return streaming.prepared(self, streaming.stream_for(self, data, weights, labels))
        model = self._bind(data, weights)
        return model, *model._to_fit(data, weights, labels)

    def _to_fit(
        self, data: Data, weights: Data, labels: Data, part: bool = False
    ) -> tuple[Rows, int]:
        """`part` says that more rows may follow."""
        rows = self._read(data, weights)
        rows.is_part = part
        self._check_rows(rows)
        if labels is not None:
            rows.labels = self._read_labels(labels, len(rows))
        return informative(rows)

    def _bind(self, data: Data, weights: Data = None) -> Self:
        """Take from the data the settings that were left open, such as symbols."""
        return self

    @property
    def _layout(self) -> Any:
        """The form of the data, with None where it is open. Models mix only if theirs agree."""
        return ("number",)

    def _agrees_with(self, other: Any) -> bool:
        return compatible(self._layout, other._layout)

    def _joined(self, other: Self) -> Self:
        """A model with the settings of both, for the sum of their summaries."""
        return self._like(other)

    def _like(self, other: Any) -> Self:
        """Take the settings that were left open from a model of the same data."""
        return self

    def _read(self, data: Data, weights: Data = None) -> Rows:
        """Every row in its place, as floats."""
        raise NotImplementedError

    def _read_labels(self, labels: Data, length: int) -> Any:
        raise ModelError(f"Labels name the components of a mixture, which {self.name} is not.")

    def _check_rows(self, rows: Rows) -> None:
        """Refuse a row that no value of the parameters could produce."""

    def _loglik(self, rows: Rows) -> float:
        with np.errstate(all="ignore"):
            return float(
                rows.reduce(lambda b: dot(self._log_likelihoods(b), b.weights), self._width(rows))
            )

    def _log_likelihoods(self, block: Rows) -> Floats:
        """The log-likelihood of each row; 0 where it is missing."""
        raise NotImplementedError

    def _sample(self, rng: np.random.Generator, n: int) -> Any:
        raise NotImplementedError

    def _summarize(self, x: Floats, weights: Floats) -> Any:
        """The sufficient statistic of exact values."""
        raise NotImplementedError

    def _statistic_of(self, rows: Rows) -> Any:
        """As much of `_summarize` of all the rows as `_estimate` and `_assess` read."""
        return rows.summarize(self._summarize)

    def _estimate(self, stats: Any) -> Self | None:
        """The maximum-likelihood model, where a formula gives it for these blanks."""
        return None

    def _assess(self, stats: Any, blanks: Sequence[str]) -> tuple[float, Covariance]:
        """The log-likelihood of summarised data, and the covariance of the estimates `blanks`."""
        raise NotImplementedError

    def _irregular(self, blanks: Sequence[str]) -> dict[str, str]:
        """The estimated parameters whose usual standard error would mislead, and why."""
        return {}

    def _on_boundary(self, blanks: Sequence[str]) -> list[str]:
        params, domains = self.params, self._domains
        return [
            name for name in blanks if domains[name].edges and params[name] in domains[name].edges
        ]

    def _without_error(self, blanks: Sequence[str]) -> set[str]:
        return {*self._irregular(blanks), *self._on_boundary(blanks)}

    # Hooks for EM.

    @property
    def _bank_kind(self) -> Hashable:
        """Models of one kind can be stacked in one bank."""
        return type(self).__name__

    def _bank(self, templates: Sequence[Any], context: Context) -> Bank | None:
        """A bank of `templates`, all of this model's kind; None if each needs its own."""
        return LeafBank(self, context) if len(templates) == 1 else None

    @cached_property
    def _scorer(self) -> Any:
        return make_bank([self], Context()).holding([self])

    def _expect(self, block: Rows, weights: Floats) -> Any:
        """The statistic that `_estimate` takes, expected over any gaps under this model."""
        raise NotImplementedError

    def _extra_counts(self, name: str) -> Any:
        """What a prior adds to the counts from which the probabilities `name` are estimated."""
        return self._prior.extra_counts(name) if self._prior else 0.0

    def _smoothed(self, filled: Self, n: float) -> Self:
        """`filled`, fitted to `n` rows, with no outcome ruled out only because it was not seen."""
        params, domains = filled.params, self._domains
        return filled._with(
            **{name: domains[name].smoothed(params[name], n) for name in self.blanks}
        )

    def _start_from(self, rows: Rows) -> Self:
        """A rough fit."""
        raise NotImplementedError

    def _features(self, rows: Rows) -> Floats:
        """The rows as points, for clustering them into a start."""
        return rows.points.reshape(len(rows), -1)

    @property
    def _position(self) -> tuple[float, ...]:
        """What components are sorted by."""
        return tuple(np.concatenate(list(self.params.values()), axis=None))

    def _unbiased(self, estimate: Self, n: float) -> Self:
        """Remove the bias from the variance of a maximum-likelihood estimate."""
        raise ModelError(f'method="unbiased" corrects the variance of a normal, not {self.name}.')


def _is_one_row(x: Any, rows: Rows) -> bool:
    """Whether `x` was a lone number or vector, rather than a column or table of one row."""
    if len(rows) != 1 or isinstance(x, Mapping | Censored):
        return False
    return np.ndim(x) == 0 or (np.ndim(x) == 1 and len(rows) * rows.dimension > 1)
