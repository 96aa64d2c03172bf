"""Models as versioned JSON. docs/saved-models.md describes the format."""

import json
import math
from pathlib import Path
from typing import Any

import numpy as np

import suffice
from suffice.core.atomic import atomic_write
from suffice.core.errors import DataError, ModelError
from suffice.core.model import Model
from suffice.inference.polynomial import PolynomialFit
from suffice.inference.result import Fit
from suffice.present.saved_estimators import estimator_from, estimator_record, is_estimator
from suffice.present.saved_state import is_state, state_from, state_record

FORMAT, VERSION = "suffice", 1
_ROLES = "column", "event", "lower", "upper", "sequence", "order", "first"
#: Far above any real model, and low enough that a wrong file is refused at once.
_MAX_BYTES, _MAX_DEPTH = 2**30, 64


def save(model: Any, path: str | Path) -> None:
    """Write a model, estimator, summary or posterior. A failure leaves an earlier file whole."""
    write_model(model, path, None)


def write_model(model: Any, path: str | Path, source: dict[str, str] | None) -> None:
    """`source` names, by their roles, the columns that the model itself does not."""
    model = model.model if isinstance(model, Fit | PolynomialFit) else model
    if not _is_saveable(model):
        raise ModelError(
            "Only Suffice's models, estimators, summaries and posteriors can be saved, "
            f"not a {type(model).__name__}."
        )
    document = {"format": FORMAT, "version": VERSION, "model": _encoded(model)}
    document |= {"source": source} if source else {}
    with atomic_write(path) as file:
        file.write(json.dumps(document, indent=1, allow_nan=False).encode() + b"\n")


def load(path: str | Path) -> Any:
    """Read a model that `save` wrote. Nothing in the file is ever run."""
    return read_model(path)[0]


def read_model(path: str | Path) -> tuple[Any, dict[str, str]]:
    """The model and its `source`."""
    if Path(path).stat().st_size > _MAX_BYTES:
        raise DataError(f"{path} is larger than a saved model may be, {_MAX_BYTES:,} bytes.")
    try:
        document = json.loads(Path(path).read_bytes())
    except (ValueError, RecursionError) as error:
        raise DataError(f"{path} is damaged, or is not a saved model: {error}.") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise DataError(f"{path} is not a model that Suffice saved.")
    version = document.get("version")
    if type(version) is int and version > VERSION:
        raise DataError(
            f"{path} has the newer format version {version}, and this release reads up to "
            f"{VERSION}. Upgrade Suffice."
        )
    try:
        if type(version) is not int or version < 1:
            raise ValueError(f"its version is {version!r}")
        model = _decoded(document.get("model"), 0)
        if not _is_saveable(model):
            raise ValueError("it holds no model")
        source = dict(document.get("source", {}))
        if not all(role in _ROLES and isinstance(name, str) for role, name in source.items()):
            raise ValueError(f"its source is {source!r:.80}")
    except (ValueError, TypeError, OverflowError, LookupError, AttributeError) as error:
        raise DataError(f"{path} is damaged: {str(error).rstrip('.')}.") from None
    return model, source


def _is_saveable(value: Any) -> bool:
    whole = type(value).__name__ in ("Summary", "Posterior") and is_state(value)
    return isinstance(value, Model) or is_estimator(value) or whole


def _family(name: Any) -> type[Model] | None:
    family = getattr(suffice, name) if name in dir(suffice) else None
    return family if isinstance(family, type) and issubclass(family, Model) else None


def _encoded(value: Any) -> Any:
    if isinstance(value, Model):
        name = type(value).__name__
        if _family(name) is not type(value):
            raise ModelError(f"{name} is not one of Suffice's own families, so it cannot be saved.")
        return {"family": name, "arguments": {k: _encoded(v) for k, v in value._arguments.items()}}
    if is_estimator(value):
        return estimator_record(value, _encoded)
    if is_state(value):
        return state_record(value, _encoded)
    if hasattr(value, "rvs"):
        raise ModelError(f"{value.name} is not one of SciPy's own families, so it cannot be saved.")
    if isinstance(value, np.ndarray | np.generic):
        finite = value.dtype.kind != "f" or np.isfinite(value).all()
        return value.tolist() if finite else _encoded(value.tolist())
    if isinstance(value, list | tuple):
        return [_encoded(item) for item in value]
    return {"float": str(value)} if isinstance(value, float) and not math.isfinite(value) else value


def _decoded(value: Any, depth: int) -> Any:
    if depth > _MAX_DEPTH:
        raise ValueError(f"it is nested more than {_MAX_DEPTH} deep")
    match value:
        case list():
            return [_decoded(item, depth + 1) for item in value]
        case {"float": "inf" | "-inf" | "nan" as text}:
            return float(text)
        case {"family": name, "arguments": dict(arguments)}:
            if (family := _family(name)) is None:
                raise ValueError(f"it names the unknown family {name!r:.60}")
            # A lost argument must not pass for a blank.
            if arguments.keys() != family._defaults.keys():
                raise ValueError(f"{name} needs {list(family._defaults)}, not {list(arguments)}")
            return family(**{key: _decoded(item, depth + 1) for key, item in arguments.items()})
        case {"estimator": name, "params": dict(params), "state": dict(state)}:
            return estimator_from(name, params, state, lambda item: _decoded(item, depth + 1))
        case {"state": kind, "parts": list(parts)}:
            return state_from(kind, [_decoded(part, depth + 1) for part in parts])
        case dict():
            raise ValueError(f"it has an entry with the unknown keys {list(value)!r:.80}")
    return value
