"""The kernels' arithmetic, their cache, and how long fits behave on a terminal."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special

import suffice
from suffice.kernels.posterior import posterior

needs_terminals = pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")


@pytest.mark.parametrize("rows", [1, 31, 256, 1001])
def test_the_posterior_is_exact_to_rounding(rows, rng):
    densities, priors, weights = (
        -rng.exponential(60, (5, rows)),
        np.log(rng.dirichlet([1] * 5)),
        rng.random(rows),
    )
    densities[1, ::3] = -np.inf
    shares = densities.copy()
    loglik, marginals = posterior(shares, priors, weights)
    joint = densities + priors[:, None]
    assert_allclose(marginals, special.logsumexp(joint, axis=0), 1e-15, 1e-15)
    assert_allclose(shares, special.softmax(joint, axis=0) * weights, 3e-15, 1e-260)
    assert loglik == pytest.approx(marginals @ weights, rel=1e-14)


def on_a_terminal(script, environment=None):
    """Start a script whose standard error is a terminal; return it and that terminal's screen."""
    import pty

    screen, terminal = pty.openpty()
    process = subprocess.Popen([sys.executable, "-c", script], stderr=terminal, env=environment)
    os.close(terminal)
    return process, screen


def read_until(screen, text=None):
    seen = b""
    try:
        while (text is None or text not in seen) and (more := os.read(screen, 4096)):
            seen += more
    except OSError:  # The script has closed its end.
        pass
    return seen.decode(errors="replace")


FIT = "import suffice as sf; sf.fit(sf.MultivariateNormal(structure='diag'), [[1, 2], [3, 5]])"


@needs_terminals
def test_an_install_that_cannot_be_written_to_compiles_once_and_says_so(tmp_path):
    package = tmp_path / "site" / "suffice"
    shutil.copytree(
        Path(suffice.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__")
    )
    # A file in the way blocks the folder even for root, which ignores permissions.
    (package / "kernels" / "__pycache__").touch()
    environment = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"}
    environment |= {
        "PYTHONPATH": str(package.parent),
        "HOME": str(tmp_path),
        "XDG_CACHE_HOME": str(tmp_path / "cache"),
    }
    screens = []
    for blocked in False, False, True:
        if blocked:
            environment["XDG_CACHE_HOME"] = environment["HOME"] = str(package / "py.typed")
        process, screen = on_a_terminal(FIT, environment)
        screens.append(read_until(screen))
        os.close(screen)
        assert process.wait() == 0, screens
    assert [screen.count("compiling") for screen in screens] == [1, 0, 1]


@needs_terminals
def test_a_long_fit_shows_progress_and_stops_at_ctrl_c():
    process, screen = on_a_terminal(
        "import signal, suffice as sf; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "x = sf.Normal(0, 1).sample(500_000, 0)\n"
        "sf.fit(sf.Mixture(sf.Normal(), 3), x, restarts=1, tol=0, max_iter=10**9)"
    )
    try:
        assert "loglik" in read_until(screen, b"loglik")
        process.send_signal(signal.SIGINT)
        assert "KeyboardInterrupt" in read_until(screen)
    finally:
        process.kill()
        process.wait()
        os.close(screen)
