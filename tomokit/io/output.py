"""Output that is whole or absent."""

import contextlib
import os
import stat
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from tomokit.errors import TomokitError

Target = str | os.PathLike[str] | None


def _unnamed_file(folder: Path) -> int | None:
    """A file that vanishes with the process, where the system has such files: Slurm cancels a job with SIGKILL."""
    if hasattr(os, "O_TMPFILE") and os.path.isdir("/proc/self/fd"):
        with contextlib.suppress(OSError):
            return os.open(folder, os.O_TMPFILE | os.O_RDWR, 0o666)
    return None


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write beside `path` and rename on success, so that a failed or killed run leaves the earlier file whole."""
    partial = path.with_name(f".{path.name[:100]}.{os.urandom(6).hex()}.partial")
    unnamed = _unnamed_file(path.parent)
    try:
        with open(partial, "x+b", opener=None if unnamed is None else lambda *_: unnamed) as file:
            if path.exists():
                os.fchmod(file.fileno(), stat.S_IMODE(path.stat().st_mode))
            yield file
            file.flush()
            os.fsync(file.fileno())
            if unnamed is not None:  # without a dir_fd, Python would link the symbolic link itself
                os.link(f"/proc/self/fd/{unnamed}", partial, src_dir_fd=unnamed)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextlib.contextmanager
def open_output(target: Target, *, binary: bool = False) -> Iterator[BinaryIO]:
    """Open a path, or stdout for None and `-`. `binary` content is never written to a terminal."""
    to_stdout = target is None or target == "-"
    try:
        if target is None or to_stdout:
            if binary and sys.stdout.isatty():
                raise TomokitError("the output is binary and stdout is a terminal; use -o FILE or a pipe")
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
        elif os.path.exists(target) and not os.path.isfile(target):
            with open(target, "wb") as device:  # renaming would replace /dev/null or a named pipe
                yield device
        else:
            with replacing(Path(target).resolve()) as file:
                yield file
    except OSError as error:
        raise TomokitError(f"{'stdout' if to_stdout else target}: cannot write: {error.strerror or error}") from error
