"""Models from what users type: `gamma`, `log-normal`, `gamma(shape=2)`, `shifted(weibull)`."""

import difflib
import re
from typing import Any

from suffice.core.errors import ModelError
from suffice.families.catalog import ALL
from suffice.families.histogram import Histogram
from suffice.families.kernel_density import KernelDensity
from suffice.families.shifted import Shifted

_ALIASES = {
    "t": "studentt", "student": "studentt", "gaussian": "normal", "norm": "normal",
    "lognorm": "lognormal", "expon": "exponential", "gpd": "generalizedpareto",
    "genpareto": "generalizedpareto", "nbinom": "negativebinomial", "negbin": "negativebinomial",
    "kde": "kerneldensity", "kernel": "kerneldensity", "hist": "histogram",
}  # fmt: skip
_FAMILIES: dict[str, Any] = {
    family.__name__.lower(): family for family in (*ALL, Shifted, KernelDensity, Histogram)
}
#: What can be set on each family of no fixed form. The first may go without its name.
_SETTINGS: dict[Any, tuple[str, ...]] = {
    KernelDensity: ("bandwidth", "low", "high"),
    Histogram: ("bins",),
}


def parse_models(texts: list[str]) -> list[Any]:
    """Each text is a model, or several with commas between."""
    return [_parse(part) for part in listed_models(texts)]


def parse_model(text: str) -> Any:
    first, *others = parse_models([text])
    if others:
        raise ModelError(f"Name one family, not {text!r}.")
    return first


def listed_models(texts: list[str]) -> list[str]:
    if not (parts := [part for text in texts for part in split_models(text)]):
        raise ModelError(f"Name a family, such as gamma, not {','.join(texts)!r}.")
    return parts


def bare(name: str) -> str:
    """A name without its case and punctuation, so that Log-Normal is lognormal."""
    return re.sub(r"[\W_]", "", name.lower())


def parse_counts(text: str, option: str) -> list[int]:
    """Whole numbers and ranges of them, such as 1-4,6."""
    counts: set[int] = set()
    for part in text.split(","):
        found = re.fullmatch(r"\s*(\d{1,4})\s*(?:(?:-|–|:|\.\.)\s*(\d{1,4})\s*)?", part)
        if not found or not 1 <= int(found[1]) <= int(found[2] or found[1]):
            raise ModelError(
                f"{option} takes a number from 1 or a range, as in 3 or 1-6, not {text!r}."
            )
        counts.update(range(int(found[1]), int(found[2] or found[1]) + 1))
    return sorted(counts)


def split_models(text: str) -> list[str]:
    """Split at the commas that are outside brackets."""
    parts, depth = [""], 0
    for letter in text:
        depth += (letter == "(") - (letter == ")")
        if depth > 4:
            raise ModelError(f"{text!r:.60} has too many brackets to be a model.")
        if letter == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += letter
    return [part.strip() for part in parts if part.strip()]


def _parse(text: str) -> Any:
    if not (form := re.fullmatch(r"([\w' -]+)(?:\((.*)\))?", text)):
        raise ModelError(f"{text!r} is not a model. Write one as gamma or as gamma(shape=2).")
    name = bare(form[1])
    if name.startswith("shifted") and name != "shifted":
        return Shifted(_parse(name.removeprefix("shifted") + text[form.end(1) :]))
    if (family := _FAMILIES.get(_ALIASES.get(name, name))) is None:
        near = difflib.get_close_matches(name, _FAMILIES, 1)
        hint = f"Did you mean {near[0]}?" if near else f"Choose from {', '.join(_FAMILIES)}."
        raise ModelError(f"There is no family {form[1]!r}. {hint}")
    given = split_models(form[2] or "")
    if family in _SETTINGS:
        return _free_form(family, given)
    arguments = {"model": _parse(given.pop(0))} if family is Shifted and given else {}
    for argument in given:
        key, _, value = (part.strip() for part in argument.lower().partition("="))
        try:
            if key not in family._declared or key in arguments:
                raise ValueError
            arguments[key] = float(value)
        except ValueError:
            raise ModelError(
                f"{argument!r} cannot be held fixed. Write name=number once for any of "
                f"{family.__name__}'s parameters: {', '.join(family._declared)}."
                + " Hold others inside: shifted(gamma(shape=2))."
                * (family is Shifted)
            ) from None
    return family(**arguments)


def _free_form(family: Any, given: list[str]) -> Any:
    """As in `kde(cv, low=0)` or `histogram(bins=20)`."""
    known, settings = _SETTINGS[family], dict[str, Any]()
    for argument in given:
        key, _, value = (part.strip(" '\"") for part in argument.lower().rpartition("="))
        if (key := key or known[0]) not in known or key in settings:
            raise ModelError(
                f"{family.__name__} takes {', '.join(known)}, each once: {argument!r}."
            )
        try:
            settings[key] = int(value) if value.isdigit() else float(value)
        except ValueError:
            settings[key] = value
    if settings.keys() & {"low", "high"}:
        settings["bounds"] = settings.pop("low", None), settings.pop("high", None)
    return family(**settings)
