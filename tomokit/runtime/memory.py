"""Refuses work that cannot fit before it starts, instead of leaving it to the kernel's out-of-memory killer."""

import contextlib
import functools
import os
import resource
from pathlib import Path

from tomokit.errors import TooLargeError


@functools.cache
def memory_limit() -> int:
    """The least of the machine's memory, `ulimit -v`, `ulimit -d` and the control group's limit, in bytes."""
    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    limits += [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    with contextlib.suppress(OSError):
        group = Path(Path("/proc/self/cgroup").read_text().splitlines()[-1].split(":", 2)[2].lstrip("/"))
        for level in (group, *group.parents):  # Slurm sets the limit on the job, above the task's own group
            with contextlib.suppress(OSError, ValueError):
                limits.append(int(Path("/sys/fs/cgroup", level, "memory.max").read_text()))
    return min(limit for limit in limits if limit > 0)


def require_memory(size: float, what: str, advice: str) -> None:
    """Raise TooLargeError if `what` needs more than the limit; `size` is in bytes."""
    if size > memory_limit():
        raise TooLargeError(
            f"{what} would need {size / 2**30:,.1f} GB of memory and the limit is {memory_limit() / 2**30:,.1f} GB; "
            + advice
        )
