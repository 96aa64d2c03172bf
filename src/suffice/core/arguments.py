"""Checks on the arguments that many calls share."""

from numbers import Real
from typing import Any

import numpy as np
from scipy.special import ndtri

from suffice.core.errors import ModelError

INTERVALS = "wald", "profile", "sandwich", "bootstrap"


def interval_ends(level: Any) -> tuple[float, float]:
    """The probabilities below the two ends of a central interval."""
    if not (isinstance(level, Real) and 0 < float(level) < 1):
        raise ModelError(f"The level must lie between 0 and 1, such as 0.95, not {level!r}.")
    return (1 - float(level)) / 2, (1 + float(level)) / 2


def normal_score(level: Any) -> float:
    """How many standard errors an interval at this level reaches to each side."""
    return float(ndtri(interval_ends(level)[1]))


def check_count(name: str, value: Any, least: int) -> None:
    if not (isinstance(value, int | np.integer) and value >= least):
        raise ModelError(f"{name} must be a whole number, {least} or more, not {value!r}.")


def check_choice(name: str, value: Any, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise ModelError(f"The {name} must be one of {list(choices)}, not {value!r}.")


def random_source(seed: Any, *salt: int) -> np.random.Generator:
    """A generator whose draws differ from those that `sample` gives for the same seed."""
    if seed is None or isinstance(seed, np.random.Generator):
        return np.random.default_rng(seed)
    check_count("The seed", seed, 0)
    return np.random.default_rng([seed, 1, *salt])


def check_interval(level: Any, method: Any, options: dict[str, Any]) -> float:
    """Refuse a request for an interval that cannot be met; otherwise give its `normal_score`."""
    check_choice("interval method", method, INTERVALS)
    if unknown := options.keys() - (
        {"resamples", "kind", "seed"} if method == "bootstrap" else set()
    ):
        raise ModelError(
            f'A {method} interval has no option {min(unknown)}. Only method="bootstrap" has any: '
            "resamples, kind and seed."
        )
    return normal_score(level)
