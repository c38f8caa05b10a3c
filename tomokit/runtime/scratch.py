"""Scratch space for kernels, which cannot allocate."""

import threading
from collections.abc import Callable
from typing import Any


def per_thread(make: Callable[[], tuple[Any, ...]]) -> Callable[[], tuple[Any, ...]]:
    """A function that gives each calling thread its own result of `make`, made once."""
    local = threading.local()

    def get() -> tuple[Any, ...]:
        if not hasattr(local, "scratch"):
            local.scratch = make()
        return local.scratch

    return get
