"""How often a default fit comes within 0.1 of the optimum that EM reaches from the truth.

python benchmarks/optima.py [SEEDS]
"""

import sys
import time
import warnings
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from designs import hard_mixture, known_hmm, reaches_the_optimum_near_the_truth


def study(name, design, n, seeds):
    start = time.perf_counter()
    hits = sum(reaches_the_optimum_near_the_truth(design(s), design(s).sample(n, s)) for s in seeds)
    seconds = (time.perf_counter() - start) / len(seeds)
    print(f"| {name} | {n:,} | {hits} of {len(seeds)} | {seconds:.2f} |", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    seeds = range(100, 100 + int(sys.argv[1] if sys.argv[1:] else 40))
    print("| Design, 3 to 5 components or states | Rows | Reached | Seconds |\n|---|--:|--:|--:|")
    for kind in "overlapping", "elongated", "unequal":
        for n in 200, 500, 2000:
            study(f"mixture, {kind}", lambda s, kind=kind: hard_mixture(kind, s), n, seeds)
    for kind in "normal", "poisson", "categorical", "mixture":
        for apart in True, False:
            name = f"HMM, {kind}, {'separated' if apart else 'overlapping'}"
            study(name, lambda s, kind=kind, apart=apart: known_hmm(kind, apart, s), 1500, seeds)
