"""Commands beside scripts that do the same job with pandas and the peers' default settings."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from harness import command_row

JOBS = {
    "mixture -k 1-4": (
        "from sklearn.mixture import GaussianMixture as M\n"
        "for k in range(1, 5): M(k, random_state=0).fit(x).bic(x)"
    ),
    "hmm -k 2-4": (
        "from hmmlearn.hmm import GaussianHMM as M\n"
        "for k in range(2, 5): M(k, 'full', implementation='scaling', random_state=0).fit(x).bic(x)"
    ),
    "classify --label y": (
        "import sklearn.discriminant_analysis as da, sklearn.model_selection as ms\n"
        "for M in da.LinearDiscriminantAnalysis, da.QuadraticDiscriminantAnalysis:\n"
        "    ms.cross_val_predict(M(), x, table.y)"
    ),
    "project": "from sklearn.decomposition import PCA; PCA().fit(x)",
}


def rows(seed, sizes=(500, 100_000)):
    rng = np.random.default_rng(seed)
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder) / "table.csv")
        for n in sizes:
            states = (rng.random(n) < 0.1).cumsum() % 3
            x = 3 * rng.normal(size=(3, 4))[states] + rng.normal(size=(n, 4))
            table = pd.DataFrame(x, columns=list("abcd")).assign(y=np.array(list("pqr"))[states])
            table.to_csv(path, index=False)
            reading = f"import pandas; table = pandas.read_csv({path!r}); x = table.iloc[:, :4]\n"
            for job, script in JOBS.items():
                work = f"`suffice {job}`, d=4 n={n:,}"
                yield command_row(work, [*job.split(), path], "a script", reading + script, None)


def fresh_rows(seed):
    return rows(seed, [int(10 ** np.random.default_rng(seed).uniform(2.5, 5.3))])
