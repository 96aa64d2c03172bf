import multiprocessing
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import suffice as sf
from suffice.data.reduce import reduce


@pytest.mark.parametrize("threads", [1, 2, 7])
def test_every_block_is_merged_once_and_in_order(threads):
    with sf.threads(threads):
        for count in range(1, 40):
            assert reduce(lambda block: [block], range(count)) == list(range(count))


def test_blocks_run_on_several_threads():
    barrier = threading.Barrier(3, timeout=20)
    with sf.threads(3):
        assert sorted(reduce(lambda _: [barrier.wait()], range(3))) == [0, 1, 2]


def test_an_error_in_any_thread_reaches_the_caller():
    with sf.threads(4), pytest.raises(ZeroDivisionError):
        reduce(lambda block: 1 / (block - 30), range(100))


def large_fit(_=None):
    with sf.threads(2):
        return sf.fit(sf.Weibull(), np.random.default_rng(0).weibull(2, 500_000)).model


def test_concurrent_fits_agree():
    expected = large_fit()
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(large_fit, range(8))) == {expected}


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_can_fit():
    expected = large_fit()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(large_fit).get(60) == expected
