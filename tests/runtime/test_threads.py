import importlib
import os
import threading

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from tomokit.runtime.threads import parallel_blocks, parallel_map, serial_blas, set_threads

REPORT = """
from tomokit_tools._commands import limit_threads
limit_threads({})
import numpy, polars, threadpoolctl
from tomokit.runtime.threads import thread_count
print(thread_count(), polars.thread_pool_size(), max(pool["num_threads"] for pool in threadpoolctl.threadpool_info()))
"""


@pytest.fixture
def three_threads():
    set_threads(3)
    yield
    set_threads(None)


@pytest.mark.parametrize(
    ("option", "variables", "expected"),
    [
        (3, "SLURM_CPUS_PER_TASK=5 OMP_NUM_THREADS=7", 3),
        (None, "SLURM_CPUS_PER_TASK=5 OMP_NUM_THREADS=7", 5),
        (None, "SLURM_CPUS_PER_TASK= OMP_NUM_THREADS=7,2", 7),
        (None, "SLURM_CPUS_PER_TASK=0 OMP_NUM_THREADS=many", 1),
    ],
)
def test_the_option_comes_before_slurm_openmp_and_the_affinity(shell, option, variables, expected):
    one_cpu = f"taskset --cpu-list {min(os.sched_getaffinity(0))}"
    ours, polars, blas = shell(f"{variables} {one_cpu} python -c '{REPORT.format(option)}'").stdout.split()
    assert (int(ours), int(polars), int(blas)) == (expected, expected, 1)


def test_all_threads_work_and_results_keep_their_order(three_threads):
    together = threading.Barrier(3, timeout=60)
    assert parallel_map(lambda item: (together.wait(), item)[1], range(9)) == list(range(9))
    assert parallel_blocks(lambda start, stop: (start, stop), 7, 3) == [(0, 3), (3, 6), (6, 7)]


def test_nested_work_stays_on_its_thread(three_threads):
    inner = parallel_map(lambda _: set(parallel_map(lambda _: threading.get_ident(), range(50))), range(6))
    assert all(len(threads) == 1 for threads in inner)


def test_an_error_in_any_thread_reaches_the_caller(three_threads):
    with pytest.raises(ZeroDivisionError):
        parallel_map(lambda item: 1 / (item - 40), range(100))


def test_a_solver_holds_blas_to_one_thread_and_lets_go(monkeypatch):
    def blas():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    monkeypatch.delenv("OPENBLAS_NUM_THREADS", raising=False)
    importlib.import_module("numpy")
    with threadpool_limits(2, "blas"):
        assert serial_blas()(blas)() == {1} and blas() == {2}
