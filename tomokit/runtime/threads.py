"""One pool of threads for all kernels.

Work is cut into pieces that depend on the input alone and results are combined in order, so the thread count never
changes a bit of the answer. BLAS is held to one thread, and its calls are spread over this pool instead.
"""

import contextlib
import functools
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")

_chosen: int | None = None
_local = threading.local()


def set_threads(count: int | None) -> None:
    """Choose the number of threads; None restores the default."""
    global _chosen
    _chosen = count


def thread_count() -> int:
    """The chosen count, else SLURM_CPUS_PER_TASK, else OMP_NUM_THREADS, else the CPU affinity."""
    return _chosen or _default_count()


@functools.cache
def _default_count() -> int:
    for variable in ("SLURM_CPUS_PER_TASK", "OMP_NUM_THREADS"):
        value = os.environ.get(variable, "").split(",")[0].strip()
        if value.isdecimal() and int(value):
            return int(value)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextlib.contextmanager
def serial_blas() -> Iterator[None]:
    """For the solvers when called from Python: BLAS's own threads would spin against the pool's."""
    if os.environ.get("OPENBLAS_NUM_THREADS") == "1":  # as in the commands
        yield
        return
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1, "blas"):
        yield


@functools.cache
def _pool(helpers: int, process: int) -> ThreadPoolExecutor:
    """Keyed by process, because a forked child inherits the pool but not its threads."""
    return ThreadPoolExecutor(helpers, "tomokit")


def parallel_map(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """`function` of each item, in order. A call from inside another runs on its caller's thread."""
    todo = list(enumerate(items))
    if min(thread_count(), len(todo)) < 2 or getattr(_local, "busy", False):
        return [function(item) for _, item in todo]
    results: list[Any] = [None] * len(todo)
    queue = iter(todo)

    def drain() -> None:
        _local.busy = True
        try:
            for index, item in queue:
                results[index] = function(item)
        finally:
            _local.busy = False
            for _ in queue:  # after a failure or a signal the other threads find nothing left
                pass

    pool = _pool(thread_count() - 1, os.getpid())
    helpers = [pool.submit(drain) for _ in range(min(thread_count(), len(todo)) - 1)]
    drain()
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    return results


def parallel_blocks(function: Callable[[int, int], R], total: int, size: int) -> list[R]:
    """`function(start, stop)` over `range(total)` in blocks of `size`, in order."""
    return parallel_map(lambda start: function(start, min(start + size, total)), range(0, total, size))
