"""Results as a data frame of whichever library is installed."""

import importlib
from typing import Any

from suffice.core.errors import SufficeError
from suffice.inference.arguments import check_choice

_MAKERS = {"pandas": "DataFrame", "polars": "DataFrame", "pyarrow": "table"}


def to_frame(columns: dict[str, Any], library: str | None) -> Any:
    if library is not None:
        check_choice("library", library, tuple(_MAKERS))
    for name in [library] if library else _MAKERS:
        try:
            module = importlib.import_module(name)
        except ImportError:
            continue
        return getattr(module, _MAKERS[name])(columns)
    raise SufficeError(f"{name} is not installed. Install it, or name another library.")
