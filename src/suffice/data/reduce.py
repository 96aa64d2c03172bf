"""The one reduce: a statistic per block, merged with `+`."""

import contextvars
import threading
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from suffice.data.threads import pool, thread_count

B = TypeVar("B")
S = TypeVar("S")


def reduce(statistic: Callable[[B], S], blocks: Sequence[B], *, threaded: bool = True) -> S:
    """Merge `statistic(block)` over all blocks.

    Blocks merge in pairs along a tree that depends only on their count, so the number of threads
    changes no bit, and only a few statistics per thread are alive at a time.
    """
    if len(blocks) == 1:
        return statistic(blocks[0])
    tree = _MergeTree(len(blocks))
    unclaimed = list(reversed(range(len(blocks))))

    def work() -> None:
        try:
            while True:
                with tree.lock:
                    if not unclaimed:
                        return
                    index = unclaimed.pop()
                tree.add(index, statistic(blocks[index]))
        finally:
            # After an error or Ctrl-C, the other threads stop at the end of their block.
            with tree.lock:
                unclaimed.clear()

    helpers = min(thread_count(), len(blocks)) - 1 if threaded else 0
    futures = [pool().submit(contextvars.copy_context().run, work) for _ in range(helpers)]
    try:
        work()
    finally:
        for future in futures:
            if not future.cancel():
                future.result()
    return tree.total


class _MergeTree:
    def __init__(self, count: int) -> None:
        self.lock = threading.Lock()
        self.total: Any = None
        self._count = count
        self._waiting: dict[tuple[int, int], Any] = {}

    def add(self, index: int, value: Any) -> None:
        level = 0
        while 1 << level < self._count:
            sibling = index ^ 1
            if sibling << level < self._count:
                with self.lock:
                    if (level, sibling) not in self._waiting:
                        self._waiting[level, index] = value
                        return
                    other = self._waiting.pop((level, sibling))
                value = other + value if index & 1 else value + other
            index, level = index >> 1, level + 1
        self.total = value
