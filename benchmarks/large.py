"""Memory, scaling and traffic on data larger than memory.

python benchmarks/large.py FOLDER [GIGABYTES]
"""

import pickle
import re
import subprocess
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from harness import timed

import suffice as sf

COLUMNS, ROWS_PER_FILE, STEPS = list("abcdefgh"), 1_600_000, 1000
NORMALS = [sf.MultivariateNormal(np.full(8, 1.5 * j), np.ones(8), "diag") for j in range(4)]
CHAIN = sf.HMM(NORMALS, 4, np.full(4, 0.25), 0.9 * np.eye(4) + 0.025)


def write(folder, gigabytes):
    """Files of about 100 MB: eight measurements, their state, and a sequence's id."""
    paths = [folder / f"part{part}.parquet" for part in range(round(gigabytes * 10))]
    for part, path in enumerate(paths):
        if not path.exists():
            data, states = CHAIN.sample_with_states([STEPS] * (ROWS_PER_FILE // STEPS), part)
            ids = (part * ROWS_PER_FILE + np.arange(ROWS_PER_FILE)) // STEPS
            table = pa.table([*data.data.T, states, ids], [*COLUMNS, "state", "id"])
            pq.write_table(table, path)
    return paths


def fit(kind, *paths):
    """Run in a process of its own, so that the peak is this fit's."""

    def run(rows):
        if kind == "LDA":
            return sf.estimators.LDA().fit(rows, "state")
        if kind == "mixture":
            return sf.fit(sf.Mixture(sf.MultivariateNormal(), 4), rows)
        return sf.fit(CHAIN._blanked(), sf.Sequences.from_frame(rows, by="id"))

    run(sf.scan(paths[0], COLUMNS))
    start = time.perf_counter()
    steps = getattr(run(sf.scan(paths, COLUMNS)), "n_iter", 0)
    seconds = time.perf_counter() - start
    # getrusage would count the parent's peak too.
    print(seconds, re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0], steps)


def memory_and_scaling(paths):
    print("| Default fit | Seconds, a tenth | Seconds, all | Ratio | Steps | Peak memory, MB |")
    print("|---|--:|--:|--:|--:|--:|")
    for kind in "mixture", "LDA", "HMM":
        (tenth, _, few), (whole, peak, steps) = (
            map(
                float,
                subprocess.check_output([sys.executable, __file__, "--fit", kind, *own]).split(),
            )
            for own in (paths[: len(paths) // 10], paths)
        )
        times = f"{tenth:.2f} | {whole:.1f} | {whole / tenth:.1f}"
        print(
            f"| {kind} | {times} | {few:.0f}, {steps:.0f} | {peak * 1024 / 1e6:.0f} |", flush=True
        )


def one_pass(paths):
    print("\n| One pass | Suffice, ms | Bare read, ms | Ratio |\n|---|--:|--:|--:|")
    for model, columns in (sf.Normal(), ["a"]), (sf.MultivariateNormal(), COLUMNS):
        ours = timed(lambda: sf.fit(model, sf.scan(paths, columns)), 3)[0]  # noqa: B023
        bare = timed(lambda: [len(pq.read_table(p, columns=columns)) for p in paths], 3)[0]  # noqa: B023
        print(
            f"| {model.name} | {ours * 1e3:.0f} | {bare * 1e3:.0f} | {ours / bare:.2f} |",
            flush=True,
        )


def workers(rows=4_000_000, d=16, k=16):
    import dask.array as da
    from distributed import Client, LocalCluster, wait

    means = np.random.default_rng(0).normal(size=(k, d)) / 3
    start = sf.Mixture(
        [sf.MultivariateNormal(mean, np.eye(d)) for mean in means], np.full(k, 1 / k)
    )
    seconds = []
    for count in 1, 2:
        options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
        with LocalCluster(n_workers=count, **options) as cluster, Client(cluster):
            x = da.random.default_rng(0).standard_normal((rows, d), chunks=(rows // 8, d)).persist()
            wait(x)
            work = lambda: sf.fit(start._blanked(), x, "em", start=start, tol=0, max_iter=10)  # noqa: B023, E731
            seconds.append(timed(work)[0])
    print(f"\nTen EM steps, k={k} d={d} n={rows:,}: {seconds[0]:.2f} s on one worker, ", end="")
    print(f"{seconds[1]:.2f} s on two: {seconds[0] / seconds[1]:.2f}×")
    bank = start._scorer
    statistic = bank.evaluate(start._read(start.sample(1000, 0)))
    print(
        f"Bytes: {len(pickle.dumps(bank)):,} for the model, {len(pickle.dumps(statistic)):,} back"
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    if sys.argv[1] == "--fit":
        fit(*sys.argv[2:])
    else:
        files = write(Path(sys.argv[1]), float(sys.argv[2]) if sys.argv[2:] else 4)
        print(f"{sum(path.stat().st_size for path in files) / 1e9:.1f} GB in {len(files)} files\n")
        memory_and_scaling(files)
        one_pass(files[:10])
        workers()
