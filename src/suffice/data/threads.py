"""The thread pool behind the reduce.

Numba's own `parallel=True` is avoided because it breaks in forked children or under concurrent
callers. Kernels release the GIL instead, and run on plain threads.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import TYPE_CHECKING, Any

from suffice.core.errors import SufficeError

if TYPE_CHECKING:
    from concurrent.futures import ThreadPoolExecutor

_limit: ContextVar[int | None] = ContextVar("suffice_threads", default=None)
_limiting = threading.Lock()


@contextmanager
def threads(count: int) -> Iterator[None]:
    """Use at most `count` threads inside a `with` block. Results do not depend on the count.

    The default is `OMP_NUM_THREADS` where that is set, or else every core available.
    """
    if not isinstance(count, int) or count < 1:
        raise SufficeError(f"The number of threads must be a whole number, 1 or more: {count!r}.")
    token = _limit.set(count)
    try:
        yield
    finally:
        _limit.reset(token)


def thread_count() -> int:
    if (limit := _limit.get()) is not None:
        return limit
    if (setting := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():
        return max(1, int(setting))
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def pool() -> "ThreadPoolExecutor":
    from concurrent.futures import ThreadPoolExecutor

    # Threads start on demand, so the bound only has to be generous.
    return ThreadPoolExecutor(256, thread_name_prefix="suffice")


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def serial_blas(size: int) -> Iterator[None]:
    """Keep the algebra of middling matrices, `size` lines each, on one thread.

    BLAS's threads gain little on them, and then spin on the cores that the next reduce needs.
    """
    # The limit is the whole process's, so only one caller at a time may set and restore it.
    if not (16 < size <= 512 and _limiting.acquire(blocking=False)):
        yield
        return
    try:
        with _blas().limit(limits=1):
            yield
    finally:
        _limiting.release()


if hasattr(os, "register_at_fork"):
    # A forked child inherits the pool, but none of its threads.
    os.register_at_fork(after_in_child=pool.cache_clear)
