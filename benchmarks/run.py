"""Time Suffice beside its fastest peers: python benchmarks/run.py [SUITE ...] [--fresh]."""

import argparse
import importlib
import os
import secrets
import statistics
import subprocess
import sys

from harness import HEADER

SUITES = [
    "distributions",
    "mixtures",
    "hmms",
    "classifiers",
    "densities",
    "posteriors",
    "batches",
    "commands",
    "formulas",
    "calls",
]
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
    missed = False
    for name in options.suites:
        suite, ratios = importlib.import_module(name), []
        print(f"\n{name}, seed {seed}\n\n{HEADER}")
        for row in filter(None, (suite.fresh_rows if options.fresh else suite.rows)(seed)):
            print(row, flush=True)
            ratios += [row.ratio] * bool(row.peer_name)
            missed |= row.short
        print(f"\nGeometric mean: {statistics.geometric_mean(ratios or [1]):.1f}×")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
