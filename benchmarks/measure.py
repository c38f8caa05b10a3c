"""Times whole processes. Nothing heavy is imported here, because a child's peak memory starts from its parent's."""

import os
import subprocess
import tempfile
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple


class Usage(NamedTuple):
    seconds: float
    megabytes: float  # the peak of the largest process


class CommandFailed(Exception):
    """A command ended with a non-zero status; the message is the end of what it printed."""


def measure(command: str, folder: Path, environment: Mapping[str, str] | None = None) -> Usage:
    """Run a bash command in `folder`, with these variables added to the environment."""
    with tempfile.TemporaryFile() as printed:
        start = time.perf_counter()
        process = subprocess.Popen(
            ["bash", "-e", "-o", "pipefail", "-c", command],
            cwd=folder,
            env={**os.environ, **(environment or {})},
            stdin=subprocess.DEVNULL,
            stdout=printed,
            stderr=printed,
        )
        _, status, resources = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            printed.seek(0)
            raise CommandFailed(
                f"status {process.returncode}: {printed.read()[-600:].decode(errors='replace').strip()}"
            )
    return Usage(seconds, resources.ru_maxrss / 1024)


def markdown_row(cells: Iterable[str]) -> str:
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def markdown_head(titles: Sequence[str]) -> str:
    return f"{markdown_row(titles)}\n{markdown_row(['---'] * len(titles))}"
