"""The entry point of every command: signals, dispatch by name, and errors as one line."""

import gc
import os
import signal
import sys
from typing import NoReturn

from tomokit.errors import TomokitError

EXTRAS = {"matplotlib": "plot", "PIL": "plot", "anndata": "formats", "tifffile": "formats", "ot": "align"}


def main() -> NoReturn:
    gc.set_threshold(500_000)  # collecting while the libraries are imported costs a third of the start-up
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # nohup and background jobs ask for this
            signal.signal(number, lambda number, frame: sys.exit(128 + number))  # unwinding removes partial files
    status = _run(os.path.basename(sys.argv[0]), sys.argv[1:])
    if status == 0:
        sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)  # tearing the libraries down takes longer than many commands


def _run(name: str, arguments: list[str]) -> int:
    from tomokit_tools._commands import build_command, build_suite, command_names, invocation

    names = command_names()
    if name not in names and arguments and arguments[0] in names:
        name, *arguments = arguments
    try:
        (build_command(name) if name in names else build_suite()).main(arguments, prog_name=invocation(name))
    except SystemExit as stop:
        return int(stop.code or 0)
    except TomokitError as error:
        return _fail(name, str(error))
    except MemoryError as error:
        return _fail(name, f"out of memory; give the job more or use a smaller input. {error}")
    except OSError as error:
        return _fail(name, f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except ModuleNotFoundError as error:
        if error.name not in EXTRAS:
            raise
        return _fail(name, f"this needs the package {error.name}; install tomokit's `{EXTRAS[error.name]}` extra")
    return 0


def _fail(name: str, cause: str) -> int:
    print(f"{name}: error: {' '.join(cause.splitlines()).strip()}", file=sys.stderr)
    return 1
