"""Output that is whole or absent."""

import contextlib
import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from tomokit.errors import TomokitError

Target = str | os.PathLike[str] | None


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write beside `path` and rename on success, so that a failed or killed run leaves the earlier file whole."""
    partial = path.with_name(f".{path.name[:100]}.{os.urandom(6).hex()}.partial")
    try:
        with open(partial, "x+b") as file:
            if path.exists():
                shutil.copymode(path, partial)
            yield file
            file.flush()
            os.fsync(file.fileno())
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
