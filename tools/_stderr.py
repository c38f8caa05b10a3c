"""What the user sees on stderr: the library's log, and a progress bar on terminals."""

import contextlib
import logging
import sys
import threading
from collections.abc import Iterator
from typing import Any

from tomokit.runtime.progress import Advance, set_display

PATIENCE_S = 2.0
_showing = threading.Lock()


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), file=sys.stderr)  # looked up each time: a live bar redirects it


def start_reporting(name: str, quiet: bool) -> None:
    handler = _Handler()
    handler.setFormatter(logging.Formatter(f"{name}: %(message)s"))
    log = logging.getLogger("tomokit")
    log.handlers = [handler]
    log.setLevel(logging.WARNING if quiet else logging.INFO)
    set_display(_bar if sys.stderr.isatty() and not quiet else None)


@contextlib.contextmanager
def _bar(label: str, total: int | None) -> Iterator[Advance]:
    """Show the outermost piece of work, once it has lasted long enough to be worth a bar."""
    if not _showing.acquire(blocking=False):
        yield lambda steps: None
        return
    bars: list[Any] = []
    done = 0

    def appear() -> None:
        from rich.console import Console
        from rich.progress import Progress

        bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
        bar.add_task(label, total=total, completed=done)
        bar.start()
        bars.append(bar)

    def advance(steps: int) -> None:
        nonlocal done
        done += steps
        for bar in bars:
            bar.update(bar.task_ids[0], completed=done)

    timer = threading.Timer(PATIENCE_S, appear)
    timer.start()
    try:
        yield advance
    finally:
        timer.cancel()
        timer.join()
        for bar in bars:
            bar.stop()
        _showing.release()
