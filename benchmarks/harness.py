"""Timing, and the table that every benchmark prints."""

import math
import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

#: Every public call is timed on these numbers of rows.
SIZES = 100, 1_000_000
#: A pattern, to time only the calls that match it.
ONLY = os.environ.get("ONLY")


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
    #: A call that takes less than this has no floor.
    exempt: float = 0.0

    @property
    def ratio(self) -> float:
        return self.peer / self.ours

    @property
    def short(self) -> bool:
        allowed = math.inf if self.floor is None else self.peer / self.floor + self.slack
        return self.ours > max(allowed, self.exempt)

    def __str__(self) -> str:
        if not self.peer_name:
            return f"| {self.work} | {self.ours * 1e3:.4g} | | | | |"
        floor = "" if self.floor is None else f"{self.floor:.2g}×"
        floor += f" or within {self.slack * 1e3:g} ms" * (self.slack > 0) + " MISSED" * self.short
        times = f"{self.ours * 1e3:.4g} | {self.peer_name} | {self.peer * 1e3:.4g}"
        return f"| {self.work} | {times} | {self.ratio:.1f}× | {floor} |"


HEADER = """| Work | Suffice, ms | Fastest peer | Peer, ms | Ratio | Floor |
|---|--:|---|--:|--:|---|"""


def by_call(rows):
    """The rows of each public call, at its several sizes."""
    calls = {}
    for row in rows:
        calls.setdefault(row.work.rpartition(", n=")[0], []).append(row)
    return calls


def ratio_text(row):
    """Bold if it misses its floor."""
    text = f"{row.ratio:#.2g}" if row.ratio < 9.95 else f"{float(f'{row.ratio:.2g}'):,.0f}"
    return f"**{text}**" if row.short else text


def markdown(heads, lines):
    rule = ["---", *["--:"] * (len(heads) - 1)]
    return "\n".join(f"| {' | '.join(line)} |" for line in [heads, rule, *lines])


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


def in_turns(*works: Callable[[], object], budget: float = 0.5, pause: float = 0) -> list[float]:
    """The median time of each. They take turns, so a slow spell of the machine hits all alike.

    BLAS's threads spin for a while after a call. A `pause` keeps them off the next one's cores.
    """
    for work in works:
        work()
    rounds: list[list[float]] = []
    while len(rounds) < 3 or (sum(map(sum, rounds)) < budget and len(rounds) < 500):
        rounds.append([])
        for work in works:
            if pause:
                time.sleep(pause)
            rounds[-1].append(once(work))
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def wanted(work):
    return not ONLY or re.search(ONLY, work)


def beside(work, n, ours, peer_name=None, peer=None, *data, agree=True, part=None, atol=0.0):
    """A public call beside its peer, if it has one. Both are given `data`.

    With `part`, the peer is timed on that many rows, and scaled.
    """
    work = f"{work}, n={n:,}"
    if not wanted(work):
        return None
    if peer is None:
        return Row(work, in_turns(lambda: ours(*data), budget=0.2)[0], "", math.nan)
    fewer = [own[:part] for own in data] if part else data
    if agree:
        first = [own[:10_000] for own in fewer]
        np.testing.assert_allclose(ours(*first), peer(*first), 1e-6, atol, err_msg=work)
    mine, theirs = in_turns(lambda: ours(*data), lambda: peer(*fewer), budget=0.2)
    return Row(work, mine, peer_name, theirs * n / min(part or n, n), 1, exempt=2e-4)


def command_row(work, ours, peer_name, peer, floor=1):
    def run(*arguments):
        return lambda: subprocess.run([sys.executable, *arguments], check=True, capture_output=True)

    mine, theirs = in_turns(run("-m", "suffice", *ours), run("-c", peer), budget=8)
    return Row(work, mine, peer_name, theirs, floor)
