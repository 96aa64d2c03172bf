"""Priors from what users type: `mean=normal(0, 2)`, `beta(a=2, b=2)`, `flat`."""

import re
from typing import Any

import suffice as sf
from suffice.cli.model_names import bare, parse_model, split_models
from suffice.core.errors import ModelError

_ONLY_PRIORS = {
    "normalinversegamma": "NormalInverseGamma",
    "nig": "NormalInverseGamma",
    "dirichlet": "Dirichlet",
    "improper": "Improper",
}


def parse_prior(texts: list[str]) -> Any:
    stated: dict[str | None, Any] = {}
    for part in (part for text in texts for part in split_models(text.replace(";", ","))):
        named = re.fullmatch(r"([\w^*]+)\s*[=~:]\s*(.*)", part)
        name = named[1].lower() if named else None
        if name in stated or None in stated or (stated and name is None):
            raise ModelError("Name each prior's parameter once, as in mean=normal(0, 2).")
        stated[name] = _distribution(named[2] if named else part)
    return stated.get(None, stated)


def _distribution(text: str) -> Any:
    if text.lower() == "flat":
        return "flat"
    if not (form := re.fullmatch(r"([\w' -]+)\((.*)\)", text)):
        raise ModelError(f"{text!r} is not a prior. Write one as normal(0, 2), or flat.")
    special = _ONLY_PRIORS.get(bare(form[1]))
    family = getattr(sf, special) if special else type(parse_model(form[1]))
    try:
        arguments = [part.lower().rpartition("=") for part in split_models(form[2])]
        placed = [float(value) for name, _, value in arguments if not name]
        named = {name.strip(): float(value) for name, _, value in arguments if name}
        model = family(placed) if special == "Dirichlet" else family(*placed, **named)
        model._require_filled()
    except (TypeError, ValueError) as error:
        detail = f" {error}" if isinstance(error, ModelError) and "blanks" not in str(error) else ""
        raise ModelError(
            f"{text!r} needs a number for each of: {', '.join(family._declared)}.{detail}"
        ) from None
    return model
