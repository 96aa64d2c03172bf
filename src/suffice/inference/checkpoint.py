"""A file that holds how far a long fit has come."""

import math
import os
import time
from pathlib import Path
from typing import Any

import suffice
from suffice.core.errors import DataError, ModelError
from suffice.inference.request import checked_start

_SECONDS = 5.0


class Checkpoint:
    """It is an ordinary saved model, written after the search and then every few seconds."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path, self._written = Path(path), -math.inf
        if self.path.is_dir() or not self.path.parent.is_dir():
            raise DataError(f"{path} cannot be written: name a file in a folder that exists.")

    def start(self, template: Any, source: Any) -> Any:
        """The model to go on from, if an earlier fit left one."""
        if not self.path.exists():
            return None
        try:
            found = suffice.load(self.path)
            if (start := checked_start(template, found, source)) == found:
                return start
        except ModelError:
            pass
        raise DataError(
            f"{self.path} is not a checkpoint of this model. Remove it, or name another."
        )

    def note(self, bank: Any, now: bool = False) -> None:
        if now or time.monotonic() > self._written + _SECONDS:
            suffice.save(bank.models()[0], self.path)
            self._written = time.monotonic()
