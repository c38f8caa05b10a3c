"""Compiles every kernel of the package ahead of its first use."""

import contextlib
import importlib
import logging
import pkgutil
import tempfile
from pathlib import Path

import tomokit
from tomokit.errors import TomokitError
from tomokit.runtime import cache
from tomokit.runtime.kernels import Kernel
from tomokit.runtime.progress import progress
from tomokit.runtime.workers import process_map

log = logging.getLogger(__name__)


def kernel_addresses() -> list[tuple[str, str]]:
    """The module and the name of each kernel."""
    found = []
    for info in pkgutil.walk_packages(tomokit.__path__, "tomokit."):
        with contextlib.suppress(ModuleNotFoundError):  # a module of an extra that is not installed
            for name, value in vars(importlib.import_module(info.name)).items():
                if isinstance(value, Kernel) and value.function.__module__ == info.name:
                    found.append((info.name, name))
    return found


def precompile() -> Path:
    """Store this CPU's machine code for every kernel that the cache lacks, and return the cache's folder."""
    folder, addresses = _writable_folder(), kernel_addresses()
    with progress("compiling", len(addresses)) as advance:
        process_map(_load, addresses, advance)  # compiling holds the GIL
    log.info(f"{len(addresses)} kernels are ready for this CPU in {folder}")
    return folder


def _load(address: tuple[str, str]) -> None:
    getattr(importlib.import_module(address[0]), address[1]).load()


def _writable_folder() -> Path:
    for folder in cache.folders():
        with contextlib.suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            return folder
    tried = " or ".join(map(str, cache.folders()))
    raise TomokitError(f"cannot write to {tried}; set TOMOKIT_CACHE to a writable folder")
