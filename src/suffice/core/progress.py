"""One line on a terminal, for work that takes more than a second."""

import math
import sys
import time
from contextvars import ContextVar
from typing import Self

_outer: ContextVar["Progress | None"] = ContextVar("suffice_progress", default=None)


class Progress:
    """Inside another one, it adds to that one's line."""

    def __init__(self, title: str) -> None:
        self.title, self.stage, self._outer = title, "fitting", _outer.get()
        self._due = time.monotonic() + 1 if sys.stderr and sys.stderr.isatty() else math.inf
        self._shown, self._text = False, ""

    def show(self, text: str) -> None:
        if self._outer:
            self._outer._print(f"{self._outer._text or self._outer.stage}, {text}")
        else:
            self._text = text
            self._print(text)

    def _print(self, text: str) -> None:
        if (now := time.monotonic()) > self._due:
            self._due, self._shown = now + 0.2, True
            print(f"\r{f'{self.title:.30}: {text}':79.79}", end="", file=sys.stderr, flush=True)

    def __enter__(self) -> Self:
        self._token = _outer.set(self._outer or self)
        return self

    def __exit__(self, *_: object) -> None:
        _outer.reset(self._token)
        if self._shown:
            print(f"\r{'':79}\r", end="", file=sys.stderr, flush=True)
