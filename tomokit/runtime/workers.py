"""Other processes, for many jobs that spend their time in Python, where threads would only queue for the GIL."""

import contextlib
import os
import pickle
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from tomokit.errors import TomokitError
from tomokit.runtime.progress import Advance
from tomokit.runtime.threads import parallel_map, set_threads

T = TypeVar("T")
R = TypeVar("R")

ALONE_S = 0.5  # about what starting a process costs
_NO_SIGPIPE = getattr(socket, "MSG_NOSIGNAL", 0)  # which would end the command as if its reader had left


def process_map(function: Callable[[T], R], items: Sequence[T], advance: Advance, *, alone: bool = False) -> list[R]:
    """`function` of each item, in order. If that takes long, and not `alone`, other processes join in."""
    results: list[R] = []
    until, home = time.monotonic() + ALONE_S, threading.get_ident()
    workers: dict[int, _Worker] = {}

    def run(item: T) -> R:
        thread = threading.get_ident()
        if thread != home and thread not in workers:
            workers[thread] = _Worker(function)
        result = function(item) if thread == home else workers[thread].run(item)
        advance(1)
        return result

    try:
        while len(results) < len(items) and (alone or time.monotonic() < until):
            results.append(run(items[len(results)]))
        return results + parallel_map(run, items[len(results) :])
    finally:
        for worker in list(workers.values()):
            worker.stop()


class _Worker:
    """Unlike multiprocessing's, it does not import the user's script again, and cannot outlive its parent for long."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self.channel, other = socket.socketpair()
        with other:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                stdin=other.fileno(),
                stdout=subprocess.DEVNULL,
                env=os.environ | {"POLARS_MAX_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
                start_new_session=True,  # Ctrl-C is for the parent
            )
        self.replies, self.unsent = self.channel.makefile("rb"), pickle.dumps(function)

    def run(self, item: Any) -> Any:
        try:
            self.channel.sendall(self.unsent + pickle.dumps(item), _NO_SIGPIPE)
            self.unsent = b""
            result, error = pickle.load(self.replies)
        except (OSError, EOFError, pickle.UnpicklingError):
            raise TomokitError("a worker process died, perhaps for lack of memory; try fewer --threads") from None
        if error:
            raise error
        return result

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()
        self.replies.close()
        self.channel.close()


def _serve() -> None:
    set_threads(1)
    channel = socket.socket(fileno=0)
    with contextlib.suppress(EOFError, ConnectionError), channel.makefile("rb") as requests:
        function = pickle.load(requests)
        while True:
            item = pickle.load(requests)
            try:
                reply: tuple[Any, Exception | None] = function(item), None
            except Exception as error:
                reply = None, error
            channel.sendall(pickle.dumps(reply))


if __name__ == "__main__":
    _serve()
