"""Runs a command, and records how long it spends in the library functions behind it.

Usage: probe.py RECORD MODULE.FUNCTION[,...] THREADS COMMAND ARGUMENTS...
The record is the time from the first entry to the last return.
"""

import functools
import gc
import inspect
import os
import pkgutil
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

from tomokit_tools._commands import limit_threads
from tomokit_tools._main import main


def _timed(function: Callable[..., Any], entries: list[float], record: int) -> Callable[..., Any]:
    def note() -> None:
        os.pwrite(record, b"%20.6f" % (time.perf_counter() - entries[0]), 0)

    def drained(results: Iterator[Any]) -> Iterator[Any]:
        yield from results
        note()

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        entries.append(time.perf_counter())
        result = function(*args, **kwargs)
        note()
        return drained(result) if inspect.isgenerator(result) else result

    return call


if __name__ == "__main__":
    _, path, functions, threads, *arguments = sys.argv
    gc.disable()  # as the commands all but do while they import
    limit_threads(int(threads))
    record, entries = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), list[float]()
    for address in functions.split(","):
        place, _, name = f"tomokit.{address}".rpartition(".")
        owner = pkgutil.resolve_name(place)
        setattr(owner, name, _timed(getattr(owner, name), entries, record))
    gc.enable()
    sys.argv = ["tomokit", *arguments, "--threads", threads]
    main()
