"""How kernels are compiled: on first use, without the GIL, and cached on disk."""

import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core import event

# Full fast-math would make every test for NaN or infinity false. Kernels allocate nothing, so
# they run without Numba's runtime, whose reference counts cost more than a short loop does.
_OPTIONS = {"nogil": True, "_nrt": False, "error_model": "numpy", "fastmath": {"contract"}}
#: Numba notices a change to a kernel's own file only, so every kernel's source enters the key.
_SOURCES = zlib.crc32(b"".join(p.read_bytes() for p in sorted(Path(__file__).parent.glob("*.py"))))


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls."""
    function.__qualname__ += f"_{_SOURCES:08x}"
    compiled = numba.njit(**_OPTIONS)(function)
    # With no writable folder, beside the package or in the user's cache, each process compiles.
    with suppress(RuntimeError):
        compiled.enable_caching()
    return compiled


def helper(function: Callable[..., Any]) -> Any:
    """Compile a function that only kernels call."""
    return numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)(function)


def inlined(function: Callable[..., Any]) -> Any:
    """Compile a short helper into each of its callers."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": True}
    return numba.njit(**options, **_OPTIONS)(function)


def frozen(array: np.ndarray) -> np.ndarray:
    """A contiguous, read-only view. Each other kind of array would compile a kernel again."""
    view = np.ascontiguousarray(array).view()
    view.setflags(write=False)
    return view


class _Notice(event.Listener):
    shown = False

    def on_start(self, started: Any) -> None:
        ours = started.data["dispatcher"].py_func.__module__.startswith(__package__)
        if ours and not self.shown and sys.stderr is not None and sys.stderr.isatty():
            self.shown = True
            print("Suffice is compiling for this machine; later runs skip this.", file=sys.stderr)

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Notice())
