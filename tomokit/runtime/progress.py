"""Lets long work say how far it is, without knowing who listens."""

import contextlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager

Advance = Callable[[int], None]
Display = Callable[[str, int | None], AbstractContextManager[Advance]]

_display: Display | None = None


def set_display(display: Display | None) -> None:
    """Install what shows progress; the commands install a bar on terminals."""
    global _display
    _display = display


@contextlib.contextmanager
def progress(label: str, total: int | None = None) -> Iterator[Advance]:
    """Yield a function to call with each number of finished steps."""
    if _display is None:
        yield lambda steps: None
    else:
        with _display(label, total) as advance:
            yield advance
