"""Interval coverage and test size, as Markdown tables: python benchmarks/calibration.py.

It exits with 1 if a 95% interval covers less than 93% or more than 97%, or if a test at the 5%
level rejects less than 4% or more than 6% of true models.
"""

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor

import numpy as np

import suffice as sf

GAMMA, WEIBULL, FOLLOW_UP = sf.Gamma(2.5, 3), sf.Weibull(1.7, 3), sf.Uniform(0, 8)
MIXTURE = sf.Mixture([sf.Normal(0, 1), sf.Normal(6, 1.5)], weights=[0.4, 0.6])
HMM = sf.HMM(
    [sf.Normal(0, 1), sf.Normal(3, 1)], initial=[0.5, 0.5], transitions=[[0.9, 0.1], [0.2, 0.8]]
)
#: The name, the truth, the number of rows, the interval, the repeats and the censoring.
STUDIES = [
    ("two-state HMM", HMM, 1000, "wald", 1500, None),
    ("mixture of two normals", MIXTURE, 500, "wald", 2000, None),
    ("Gamma", GAMMA, 200, "wald", 4000, None),
    ("Gamma", GAMMA, 200, "profile", 2000, None),
    ("Weibull", WEIBULL, 200, "wald", 4000, None),
    ("Weibull", WEIBULL, 200, "profile", 2000, None),
    ("Weibull", WEIBULL, 200, "sandwich", 4000, None),
    ("Weibull", WEIBULL, 200, "bootstrap", 1500, None),
    ("Weibull, a third censored", WEIBULL, 200, "wald", 4000, FOLLOW_UP),
]
#: A p-value from 19 draws is at most 5% exactly when it is the least possible, so the size of the
#: test is that with any number of draws.
RESAMPLES, DATA_SETS = 19, 6000


def censored(x, rng):
    limit = FOLLOW_UP.sample(len(x), rng)
    return sf.Censored.right(np.minimum(x, limit), x < limit)


def rounded(x, rng):
    return np.round(x * 2) / 2


#: The name, the truth, the number of rows, and what is recorded of them.
TESTS = [
    ("Weibull, a third censored", WEIBULL, 100, censored),
    ("Normal, rounded to half an sd", sf.Normal(0, 1), 100, rounded),
    ("Poisson", sf.Poisson(4), 100, None),
    ("Gamma", GAMMA, 100, None),
    ("Weibull", WEIBULL, 100, None),
    ("Normal", sf.Normal(0, 1), 100, None),
]


def coverage(case, share):
    name, truth, n, interval, repeats, censor = case
    repeats = round(repeats * share)
    with sf.threads(1):
        found = sf.study(truth, n, repeats=repeats, interval=interval, censor=censor, restarts=2)
    # One sequence has one first state, which gives `initial` no interval.
    shares = [r.coverage for r in found.results if not r.parameter.startswith("initial")]
    span = f"{min(shares):.1%} to {max(shares):.1%}"
    line = f"| {name} | {n:,} | {interval} | {repeats:,} | {span} |"
    return line, all(0.93 <= own <= 0.97 for own in shares)


def size(case, share):
    name, truth, n, recorded = case
    rng, pvalues = np.random.default_rng(0), []
    for _ in range(round(DATA_SETS * share)):
        x = truth.sample(n, rng)
        fit = sf.fit(type(truth)(), recorded(x, rng) if recorded else x)
        pvalues.append([test.pvalue for test in fit.goodness_of_fit(RESAMPLES).values()])
    rejected = (np.array(pvalues) <= 0.05).mean(axis=0)
    line = f"| {name} | {n:,} | {' | '.join(f'{own:.1%}' for own in rejected)} |"
    return line, all(0.04 <= own <= 0.06 for own in rejected)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--share", type=float, default=1.0, help="of the usual number of repeats")
    share, held = parser.parse_args().share, True
    with ProcessPoolExecutor(2) as pool:
        tables = {
            "| Model | n | Interval | Samples | Coverage |\n|---|--:|---|--:|---|": [
                pool.submit(coverage, case, share) for case in STUDIES
            ],
            "| True model | n | ks | ad | cvm | chi2 |\n|---|--:|--:|--:|--:|--:|": [
                pool.submit(size, case, share) for case in TESTS
            ],
        }
        for header, jobs in tables.items():
            print(f"\n{header}")
            for job in jobs:
                line, within = job.result()
                print(line + " OUTSIDE" * (not within), flush=True)
                held &= within
    return int(not held)


if __name__ == "__main__":
    sys.exit(main())
