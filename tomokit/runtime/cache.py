"""The store of compiled kernels. Entries are published by rename and carry a checksum, so no lock is needed."""

import contextlib
import hashlib
import os
from pathlib import Path

from tomokit.io.output import replacing

DIGEST_SIZE = hashlib.sha256().digest_size


def folders() -> list[Path]:
    """Where entries are looked for; the first writable folder takes new ones."""
    if chosen := os.environ.get("TOMOKIT_CACHE"):
        return [Path(chosen)]
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return [Path(__file__).with_name("__pycache__") / "kernels", Path(home) / "tomokit"]


def read(key: str) -> bytes | None:
    """The entry, or None if it is absent or damaged."""
    for folder in folders():
        with contextlib.suppress(OSError):
            stored = (folder / key).read_bytes()
            if hashlib.sha256(stored[DIGEST_SIZE:]).digest() == stored[:DIGEST_SIZE]:
                return stored[DIGEST_SIZE:]
    return None


def write(key: str, code: bytes) -> None:
    """Store an entry if any folder allows it; if none does, the next process compiles again."""
    for folder in folders():
        with contextlib.suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            with replacing(folder / key) as file:
                file.write(hashlib.sha256(code).digest() + code)
            return
