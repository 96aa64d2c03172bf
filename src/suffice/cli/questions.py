"""What `--quantile` and `--interval` ask of a fit, and the answers."""

import warnings
from dataclasses import dataclass, replace
from operator import methodcaller
from typing import Any, Self

from suffice.core.arguments import INTERVALS
from suffice.core.errors import FitWarning, ModelError
from suffice.core.text import estimate_text, interval_text, table
from suffice.inference.result import Fit


@dataclass(frozen=True)
class Answers:
    level: float
    method: str
    intervals: dict[str, Any]
    quantiles: list[dict[str, Any]]
    notes: list[str]

    def record(self) -> dict[str, Any]:
        record = {"interval": self.intervals, "interval_method": self.method, "level": self.level}
        return record | ({"quantiles": self.quantiles} if self.quantiles else {})

    def heading(self, method: str) -> str:
        return f"{self.level * 100:g}% {f'{method} ' * (method != 'wald')}interval"

    def quantile_table(self) -> str:
        lines = [("quantile", "estimate ± se", self.heading(self.quantiles[0]["method"]))]
        for found in self.quantiles:
            ends = interval_text(found["interval"][0], found["interval"][1], found["se"])
            lines.append((f"{found['p']:g}", estimate_text(found["value"], found["se"]), ends))
        return table(lines, "<<<")


@dataclass(frozen=True)
class Questions:
    quantiles: tuple[float, ...] = ()
    level: float = 0.95
    method: str | None = None

    @classmethod
    def parse(cls, quantiles: list[str] | None, intervals: list[str] | None) -> Self:
        problem = "--quantile takes probabilities between 0 and 1, such as 0.99"
        asked = cls(tuple(dict.fromkeys(_share(part, problem) for part in _parts(quantiles))))
        problem = f"--interval takes a level such as 0.9, or one of {', '.join(INTERVALS)}"
        for part in _parts(intervals):
            named = part in INTERVALS
            asked = (
                replace(asked, method=part)
                if named
                else replace(asked, level=_share(part, problem))
            )
        return asked

    def check_suits(self, model: Any) -> None:
        if self.quantiles and (model._layout[0] != "number" or not hasattr(model, "quantile")):
            raise ModelError(f"{model.name} has no quantiles; leave out --quantile.")

    def answer(self, fit: Fit, thorough: bool = True) -> Answers:
        """Unless `thorough`, with nothing that needs more fits."""
        self.check_suits(fit.model)
        method = self.method if thorough else None
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", FitWarning)
            intervals = fit.interval(self.level, method or "wald")
            quantiles = [self._quantile(fit, p, method, thorough) for p in self.quantiles]
        notes = list(dict.fromkeys(str(warning.message) for warning in caught))
        return Answers(self.level, method or "wald", intervals, quantiles, notes)

    def _quantile(self, fit: Fit, p: float, method: str | None, thorough: bool) -> dict[str, Any]:
        derived = fit.derive(methodcaller("quantile", p))
        # A quantile that moves in jumps has no other interval.
        method = derived.method if method is None or derived.method == "bootstrap" else method
        se, ends = float("nan"), (float("nan"), float("nan"))
        if thorough or method == "wald":
            se, ends = derived.se, derived.interval(self.level, method)
        return {"p": p, "value": derived.value, "se": se, "interval": ends, "method": method}


def _parts(texts: list[str] | None) -> list[str]:
    return [part.strip().lower() for text in texts or [] for part in text.split(",")]


def _share(text: str, problem: str) -> float:
    try:
        share = float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        share = 0.0
    if not 0 < share < 1:
        raise ModelError(f"{problem}, not {text!r}.")
    return share
