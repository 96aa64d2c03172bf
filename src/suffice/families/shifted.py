import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from suffice.core.domains import LOCATION, Domain
from suffice.core.errors import ModelError
from suffice.core.model import parameter, setting
from suffice.core.statistics import Sample, Score, Sums
from suffice.core.types import Floats
from suffice.data.rows import Ranges, Rows
from suffice.data.support import REAL_LINE, Support
from suffice.families.univariate import Threshold, Univariate


class Shifted(Univariate):
    """A positive family moved to start at the threshold `loc`.

    Its parameters are those of `model`, then `loc`. A count family needs a given, whole `loc`.
    """

    model: Any = setting()
    loc: float = parameter(LOCATION)

    def _check(self) -> None:
        model = self.model
        if not (isinstance(model, Univariate) and 0 <= model.support.low < model.support.high - 1):
            raise ModelError(f"Shifted takes a positive family, such as Weibull(), not {model!r}.")
        if model._discrete and (self.loc is None or self.loc % 1):
            raise ModelError(f"To shift {model.name}, give loc as a whole number.")
        model._check()

    def __getattr__(self, name: str) -> Any:
        if isinstance(model := vars(self).get("model"), Univariate) and name in model._domains:
            return model.params[name]
        raise AttributeError(f"Shifted has no attribute {name!r}.")

    @property
    def name(self) -> str:
        return f"Shifted({self.model.name})"

    @property
    def params(self) -> dict[str, Any]:
        return self.model.params | {"loc": self.loc}

    @property
    def _domains(self) -> dict[str, Domain]:
        return getattr(self.model, "_domains", {}) | self._declared

    def _with(self, **values: Any) -> Self:
        loc, model = values.pop("loc", self.loc), values.pop("model", self.model)
        return super()._with(model=model._with(**values), loc=loc)

    def _blanked(self) -> Self:
        return self._with(model=self.model._blanked(), loc=self.loc if self._discrete else None)

    def _slope(self, name: str) -> float:
        if name != "loc":
            return self.model._slope(name)
        first, third = self.model._quantile(np.array([0.25, 0.75]))
        return float(third - first)

    @property
    def _support(self) -> Support:
        inner = self.model._support
        if self.loc is None:
            return REAL_LINE
        low, high = inner.low + self.loc, inner.high + self.loc
        description = f"values that exceed its loc, {self.loc:g}, by {inner.description}"
        return replace(inner, description=description, low=low, high=high, advice="Change loc")

    @property
    def _discrete(self) -> bool:
        return self.model._discrete

    @property
    def _bounds(self) -> tuple[float, float]:
        low, high = self.model._bounds
        return low + self.loc, high + self.loc

    @property
    def _tail_cost(self) -> int:  # type: ignore[override]
        return self.model._tail_cost

    def _log_density(self, x: Floats) -> Floats:
        return self.model._log_density(x - self.loc)

    def _tail(self, formula: str, x: Floats) -> Floats:
        return self.model._tail(formula, x - self.loc)

    def _quantile(self, p: Floats) -> Floats:
        return self.loc + self.model._quantile(p)

    def _sample(self, rng: np.random.Generator, n: int) -> Any:
        return self.model._sample(rng, n) + (int(self.loc) if self._discrete else self.loc)

    def _moments(self) -> tuple[float, ...]:
        mean, *central = self.model._moments()
        return self.loc + mean, *central

    def _to_scipy(self, stats: Any) -> Any:
        frozen = self.model._to_scipy(stats)
        return frozen.dist(*frozen.args, **frozen.kwds, loc=self.loc)

    @property
    def _summary_kind(self) -> str:
        return f"{self.name} from {self.loc}"

    @property
    def _multipass(self) -> bool:
        return self.model._multipass

    @property
    def _one_pass(self) -> bool:
        return self.loc is not None and self.model._one_pass

    def _summarize(self, x: Floats, weights: Floats) -> Any:
        if self.loc is None:
            return Sample(x, weights)
        return Offset(self.model._summarize(x - self.loc, weights))

    def _estimate(self, stats: Any) -> Self | None:
        model = None if self.loc is None else self.model._estimate(stats.above)
        return model and self._with(model=model)

    def _starts(self, stats: Any) -> Iterable[Self]:
        if self.loc is not None:
            return (self._with(model=model) for model in self.model._starts(stats.above))
        lowest, median = float(stats.values.min()), float(stats.quantiles(0.5))
        gap = (median - lowest or stats.moments.sd) / 4 + self.model._support.low
        placed = self._with(loc=lowest - gap)
        return placed._starts(placed._summarize(stats.values, stats.weights))

    def _score(self, stats: Any) -> Score:
        return self._padded(self.model._score(stats.above))

    def _ranges_score(self, ranges: Ranges, weights: Floats, names: Sequence[str]) -> Score:
        shifted = ranges.mapped(lambda x: x - self.loc)
        return self._padded(self.model._ranges_score(shifted, weights, names))

    def _padded(self, score: Score) -> Score:
        """With derivatives of zero by `loc`, which is searched for and not climbed to."""
        size = len(score.gradient)
        return score.through(np.eye(size, size + 1))

    def _escaped(self, step: Mapping[str, float]) -> str | None:
        return self.model._escaped(step)

    def _thresholds(self, rows: Rows) -> list[Threshold]:
        if self.loc is None:
            anchor = rows.least_upper - self.model._support.low
            if (
                self.model.params.get("shape") == 1
                and not self.model._support.closed
                and self.model._edge_power == 0
            ):
                # The density is finite at its lower end, which the family leaves out.
                anchor -= max(math.ulp(anchor), 1e-15 * (rows.extent[1] - rows.extent[0]))
            formula = self.model._greatest_loglik
            free = formula and not rows.censored and len(self.blanks) == len(self._domains)
            height = (lambda stats: formula(stats.above)) if free else None
            return [Threshold("loc", anchor, -1, smooth=True, height=height)]
        rows = rows.glimpse
        upper = None if rows.upper is None else rows.upper - self.loc
        inner = self.model._thresholds(Rows(rows.values - self.loc, None, upper))
        return [replace(threshold, origin=self.loc) for threshold in inner]

    def _irregular(self, blanks: Sequence[str]) -> dict[str, str]:
        irregular = self.model._irregular([name for name in blanks if name != "loc"])
        # Smith (1985): the usual theory needs a density that leaves zero with a slope of zero.
        if "loc" in blanks and self.model._edge_power <= 1:
            irregular["loc"] = "the density rises too steeply from it for the usual theory to hold"
        return irregular


@dataclass
class Offset(Sums):
    """The statistic of the values' distances above the threshold."""

    above: Any

    @property
    def n(self) -> float:
        return self.above.n
