"""What a study found."""

import math
from dataclasses import asdict, dataclass, field
from numbers import Real
from typing import Any

import numpy as np

from suffice.core.arguments import normal_score
from suffice.core.errors import ModelError
from suffice.core.text import estimate_text, table
from suffice.core.types import Floats
from suffice.inference.frames import Tabular


@dataclass(frozen=True)
class Performance:
    """How one method estimates one number from `n` rows. Each `_se` is a simulation error.

    `bound` is the Cramér-Rao bound, and `efficiency` that over the variance. `skewness` is the
    estimates', and falls to 0 as they become normal. `repeats` counts those that had an estimate.
    """

    parameter: str
    method: str
    n: int
    truth: float
    repeats: int
    bias: float
    bias_se: float
    variance: float
    variance_se: float
    mse: float
    mse_se: float
    bound: float
    efficiency: float
    efficiency_se: float
    coverage: float
    coverage_se: float
    skewness: float
    skewness_se: float
    estimates: Floats = field(repr=False, compare=False)

    @classmethod
    @np.errstate(all="ignore")
    def of(
        cls, parameter: str, method: str, n: int, truth: float, bound: float, found: Floats
    ) -> "Performance":
        """`found` has the estimates, then the low and the high ends of their intervals."""
        values, low, high = found
        count, errors = len(values), values - truth
        deviations = errors - errors.mean()
        variance, variance_se = _mean(deviations**2 * count / max(count - 1, 1))
        efficiency = bound / np.float64(variance)
        given = ~(np.isnan(low) | np.isnan(high))
        coverage = _mean(((low <= truth) & (truth <= high))[given] * 1.0)
        z = deviations / deviations.std()
        skewness = (z**3).mean()
        skewness_se = _mean(z**3 - 3 * z - 1.5 * skewness * z * z)[1]
        numbers = (
            *_mean(errors), variance, variance_se, *_mean(errors**2), bound, efficiency,
            efficiency * variance_se / np.float64(variance), *coverage, skewness, skewness_se,
        )  # fmt: skip
        return cls(parameter, method, n, truth, count, *map(float, numbers), values)  # type: ignore[arg-type, call-arg]


def _mean(values: Floats) -> tuple[float, float]:
    """A mean, and its standard error."""
    if len(values) < 2:
        return math.nan, math.nan
    return float(values.mean()), float(values.std(ddof=1)) / len(values) ** 0.5


@dataclass(frozen=True, repr=False)
class Study(Tabular):
    """A `Performance` for each parameter, method and size: `study["sd", "ml", 50]`."""

    heading: str
    level: float
    results: list[Performance]
    notes: list[str]

    def __getitem__(self, key: tuple[str, str, int]) -> Performance:
        for result in self.results:
            if (result.parameter, result.method, result.n) == key:
                return result
        first = self.results[0]
        raise KeyError(f"{key!r} was not studied. Try {first.parameter, first.method, first.n}.")

    def records(self) -> list[dict[str, Any]]:
        """The results as dictionaries, without the estimates themselves."""
        return [{k: v for k, v in asdict(r).items() if k != "estimates"} for r in self.results]

    def _columns(self) -> dict[str, Any]:
        records = self.records()
        return {name: [own[name] for own in records] for name in records[0]}

    def sample_size(self, parameter: str, margin: float, method: str | None = None) -> int:
        """About how many rows put the estimate within ± `margin` of the truth, at `level`.

        It scales the error at the nearest size studied by 1 / √n, so study a size near the answer.
        """
        method = method or self.results[0].method
        studied = [r.n for r in self.results if r.method == method] or [self.results[0].n]
        sizes = [self[parameter, method, n] for n in dict.fromkeys(studied)]
        if not (isinstance(margin, Real) and 0 < margin < math.inf):
            raise ModelError(f"The margin must be a number above 0, not {margin!r}.")
        z = normal_score(self.level)
        guesses = [(r.n, r.n * r.mse * (z / margin) ** 2) for r in sizes if 0 < r.mse < math.inf]
        if not guesses:
            raise ModelError(f"The estimates of {parameter} have no finite error. Study more rows.")
        return math.ceil(min(guesses, key=lambda pair: abs(math.log(pair[1] / pair[0])))[1])

    def __repr__(self) -> str:
        shown = "bias", "variance", "mse", "efficiency", "coverage"
        lines: list[tuple[str, ...]] = [("parameter", "truth", "method", "n", *shown)]
        for r in self.records():
            cells = [estimate_text(r[k], r[f"{k}_se"]) if r[k] == r[k] else "" for k in shown]
            lines.append((r["parameter"], f"{r['truth']:.6g}", r["method"], f"{r['n']:,}", *cells))
        return "\n".join([self.heading, table(lines, "<><>>>>>>"), *self.notes])
