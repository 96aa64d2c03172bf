"""Timing, and the table that every benchmark prints."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass
class Row:
    work: str
    ours: float
    peer_name: str
    peer: float
    #: The least speed-up that the project accepts, where it has set one.
    floor: float | None = None
    #: Seconds by which ours may trail and still meet the floor.
    slack: float = 0.0

    @property
    def ratio(self) -> float:
        return self.peer / self.ours

    @property
    def short(self) -> bool:
        return self.floor is not None and self.ours > self.peer / self.floor + self.slack

    def __str__(self) -> str:
        floor = "" if self.floor is None else f"{self.floor:g}×"
        floor += f" or within {self.slack * 1e3:g} ms" * (self.slack > 0) + " MISSED" * self.short
        times = f"{self.ours * 1e3:.4g} | {self.peer_name} | {self.peer * 1e3:.4g}"
        return f"| {self.work} | {times} | {self.ratio:.1f}× | {floor} |"


HEADER = """| Work | Suffice, ms | Fastest peer | Peer, ms | Ratio | Floor |
|---|--:|---|--:|--:|---|"""


def once(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def timed(work: Callable[[], object], budget: float = 0.5) -> tuple[float, object]:
    """The median time of at least three runs after one to warm up, and the result."""
    result, times = work(), []
    while len(times) < 3 or (sum(times) < budget and len(times) < 500):
        times.append(once(work))
    return statistics.median(times), result


def command_row(work, ours, peer_name, peer, floor=1):
    def run(*arguments):
        return lambda: subprocess.run([sys.executable, *arguments], check=True, capture_output=True)

    mine, theirs = timed(run("-m", "suffice", *ours), 3)[0], timed(run("-c", peer), 3)[0]
    return Row(work, mine, peer_name, theirs, floor)
