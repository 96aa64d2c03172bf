from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.special import xlogy

from suffice.banks.bank import Bank, Context
from suffice.core.domains import SIMPLEX
from suffice.core.errors import DataError, ModelError, RowError
from suffice.core.information import Covariance
from suffice.core.model import parameter, setting
from suffice.core.search import locate
from suffice.core.statistics import Sums
from suffice.core.types import Data, Floats
from suffice.data.arrays import as_array
from suffice.data.drawing import choose
from suffice.data.intake import read_column
from suffice.data.rows import Rows
from suffice.data.symbols import Symbol, as_symbol, encode, factorize, in_order
from suffice.families.quantiles import SLACK
from suffice.families.univariate import Univariate

MOST_SYMBOLS = 5_000_000
_lenient = ContextVar("unknown_symbols_are_missing", default=False)


@contextmanager
def unknown_symbols_missing() -> Iterator[None]:
    """Read a symbol that a model does not have as a missing value, however deep in it."""
    token = _lenient.set(True)
    try:
        yield
    finally:
        _lenient.reset(token)


@dataclass
class SymbolCounts(Sums):
    n: float
    counts: Counter[Symbol]


class Categorical(Univariate):
    """One of several `symbols`, which are strings or numbers, with probabilities `probs`.

    Symbols that are not given are 0, 1, 2… if `probs` is given, and otherwise those in the data,
    sorted. The cdf, quantiles and moments need symbols that are numbers.
    """

    probs: Floats = parameter(SIMPLEX)
    symbols: Any = setting()
    _moments_are_likeliest = True
    _statistic = SymbolCounts

    def _check(self) -> None:
        symbols = self.symbols
        if symbols is None and self.probs is None:
            return
        symbols = range(len(self.probs)) if symbols is None else symbols
        _check_count(symbols := symbols if hasattr(symbols, "__len__") else tuple(symbols))
        symbols = vars(self)["symbols"] = tuple(map(as_symbol, symbols))
        if len(set(symbols)) < len(symbols) or any(symbol != symbol for symbol in symbols):
            raise ModelError(f"Categorical's symbols must all differ: {symbols!r:.80}.")
        if self.probs is not None and len(self.probs) != len(symbols):
            raise ModelError(f"There are {len(self.probs)} probs for {len(symbols)} symbols.")

    @property
    def _discrete(self) -> bool:
        return True

    def _label(self, name: str, at: tuple[int, ...]) -> str:
        return f"{name}[{self.symbols[at[0]]!r}]"

    def logpdf(self, x: Data) -> Any:
        """The log probability of each symbol; −inf for one that the model does not have."""
        self._require_filled()
        cells = as_array(x)
        codes = encode(*factorize(cells.reshape(-1)), self.symbols)
        return self._elementwise(self._log_density, codes.reshape(cells.shape))

    def _log_density(self, x: Floats) -> Floats:
        table = np.log(np.append(self.probs, 0.0))
        return table[np.nan_to_num(x).astype(np.intp)]

    def _sample(self, rng: np.random.Generator, n: int) -> Any:
        return self._symbol_array[choose(rng, self.probs, n)]

    @property
    def _symbol_array(self) -> Any:
        def array() -> Any:
            kinds = {isinstance(symbol, str) for symbol in self.symbols}
            return np.array(self.symbols, dtype=object if len(kinds) > 1 else None)

        return self._cached("symbols", array)

    def _in_numeric_order(self) -> tuple[Floats, Floats]:
        if any(isinstance(symbol, str) for symbol in self.symbols):
            raise ModelError("A cdf, quantiles and moments need symbols that are numbers.")
        values = np.array(self.symbols, dtype=float)[self.probs > 0]
        return np.sort(values), self.probs[self.probs > 0][values.argsort()]

    @property
    def _bounds(self) -> tuple[float, float]:
        values, _ = self._in_numeric_order()
        return values[0], values[-1]

    def _tail(self, formula: str, x: Floats) -> Floats:
        values, probs = self._in_numeric_order()
        below, above = np.append(0.0, probs.cumsum()), np.append(probs[::-1].cumsum()[::-1], 0.0)
        tail = below / below[-1] if formula == "_cdf" else above / above[0]
        return tail[locate(values, x, "right")]

    def _quantile(self, p: Floats) -> Floats:
        values, probs = self._in_numeric_order()
        return values.take(locate(probs.cumsum(), p * (1 - SLACK), "left"), mode="clip")

    def _moments(self) -> tuple[float, ...]:
        values, probs = self._in_numeric_order()
        mean = probs.dot(values)
        var = probs.dot((values - mean) ** 2)
        return mean, var, probs.dot((values - mean) ** 3) / var**1.5

    def _to_scipy(self, stats: Any) -> Any:
        return stats.rv_discrete(values=self._in_numeric_order())()

    def _bind(self, data: Data, weights: Data = None) -> Self:
        if self.symbols is not None:
            return self
        distinct, index = factorize(data)
        totals = np.bincount(index, read_column(index, weights, True).given_weights, len(distinct))
        seen = {cell for cell, total in zip(distinct, totals, strict=True) if total > 0} - {None}
        _check_count(seen)
        return self._with(symbols=in_order(seen))

    @property
    def _layout(self) -> Any:
        return "symbol", self.symbols

    def _like(self, other: Any) -> Self:
        return self._with(symbols=self.symbols or other._layout[1])

    def _joined(self, other: Self) -> Self:
        same = self.symbols == other.symbols
        return self if same else type(self)(symbols=in_order({*self.symbols, *other.symbols}))

    def _read(self, data: Data, weights: Data = None) -> Rows:
        distinct, index = factorize(data)
        codes = encode(distinct, index, self.symbols)
        rows = read_column(
            np.where(codes < 0, np.nan, codes) if _lenient.get() else codes, weights, True
        )
        if (unknown := (rows.values < 0) & (rows.weights > 0)).any():
            row = int(unknown.argmax())
            problem = f"{distinct[index[row]]!r} is not among the symbols {self.symbols!r:.200}."
            raise RowError(problem, row)
        return rows

    def _check_rows(self, rows: Rows) -> None:
        pass

    def _summarize(self, x: Floats, weights: Floats) -> SymbolCounts:
        totals = np.bincount(x.astype(np.intp), weights, len(self.symbols))
        return SymbolCounts(
            float(totals.sum()), Counter(dict(zip(self.symbols, totals.tolist(), strict=True)))
        )

    def _totals(self, stats: SymbolCounts) -> Floats:
        if unknown := stats.counts.keys() - set(self.symbols):
            raise DataError(f"{in_order(unknown)[0]!r} is not among the model's symbols.")
        return np.array([stats.counts[symbol] for symbol in self.symbols], dtype=float)

    def _estimate(self, stats: SymbolCounts) -> Self:
        return self.fill(probs=self._totals(stats) / stats.n)

    @property
    def _bank_kind(self) -> Hashable:
        return "symbols"

    def _bank(self, templates: Sequence[Any], context: Context) -> Bank:
        from suffice.banks.tables import SymbolBank

        return SymbolBank([[template] for template in templates], context)

    @property
    def _outcomes(self) -> tuple[int, Any]:
        return len(self.symbols), self.probs

    def _from_outcomes(self, probs: Floats) -> Self:
        return self.fill(probs=probs)

    @property
    def _position(self) -> tuple[float, ...]:
        return (float(self.probs @ np.arange(len(self.probs))), *self.probs)

    def _assess(self, stats: SymbolCounts, blanks: Sequence[str]) -> tuple[float, Covariance]:
        loglik = float(xlogy(self._totals(stats), self.probs).sum())
        return loglik, partial(share_covariance, self.probs, stats.n)


def _check_count(symbols: Any) -> None:
    if len(symbols) > MOST_SYMBOLS:
        raise DataError(
            f"There are {len(symbols):,} different symbols, and the limit is {MOST_SYMBOLS:,}. Are "
            "they measurements, or ids?"
        )


def share_covariance(shares: Floats, n: float) -> Floats:
    """The covariance of the shares seen in `n` draws; NaN for a share of 0 or 1."""
    shares = np.where((shares > 0) & (shares < 1), shares, np.nan)
    return (np.diag(shares) - np.outer(shares, shares)) / n
