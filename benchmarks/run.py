"""Time Suffice beside its fastest peers: python benchmarks/run.py [SUITE ...] [--fresh]."""

import argparse
import importlib
import os
import re
import secrets
import statistics
import subprocess
import sys

from harness import HEADER

SUITES = [
    "distributions",
    "mixtures",
    "searches",
    "hmms",
    "classifiers",
    "densities",
    "posteriors",
    "batches",
    "commands",
    "formulas",
    "calls",
]
#: The goal of 10× is for the rows of these suites that have a floor, less some variants.
CORE_SUITES = {"distributions", "mixtures", "hmms", "classifiers", "batches", "densities"}
NOT_CORE = (
    "`suffice|one row|categorical|poisson|left-to-right|Welch step, full|bandwidth s|refits, n=50"
)
#: These pin OpenBLAS to older, slower kernels, which would flatter us against peers that use it.
PINS = {"OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"}


def main():
    if PINS & os.environ.keys():
        clean = {name: value for name, value in os.environ.items() if name not in PINS}
        return subprocess.run([sys.executable, *sys.argv], env=clean).returncode
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", default=SUITES, help=f"any of {SUITES}")
    parser.add_argument("--fresh", action="store_true", help="other shapes, from a new seed")
    parser.add_argument("--seed", type=int)
    options = parser.parse_args()
    seed = options.seed
    if seed is None:
        seed = secrets.randbelow(10_000) if options.fresh else 0
    everything = []
    for name in options.suites:
        suite, rows = importlib.import_module(name), []
        print(f"\n{name}, seed {seed}\n\n{HEADER}")
        for row in filter(None, (suite.fresh_rows if options.fresh else suite.rows)(seed)):
            print(row, flush=True)
            rows.append(row)
        if hasattr(suite, "summary"):
            print(f"\n{suite.summary(rows)}")
        print(f"\n{mean_text(rows)}")
        everything += [(name, row) for row in rows]
    if not options.fresh and set(options.suites) >= CORE_SUITES:
        rows = (row for name, row in everything if name in CORE_SUITES and row.floor)
        print(f"\nCore rows. {mean_text(row for row in rows if not re.search(NOT_CORE, row.work))}")
    return int(any(row.short for _, row in everything))


def mean_text(rows):
    ratios = [row.ratio for row in rows if row.peer_name]
    return f"Geometric mean of {len(ratios)}: {statistics.geometric_mean(ratios or [1]):.1f}×"


if __name__ == "__main__":
    sys.exit(main())
