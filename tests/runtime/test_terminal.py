"""What changes when stdout or stderr is a terminal."""

import contextlib
import os
import pty
import subprocess
import sys

WORK = """
import threading, time
from tomokit.runtime.progress import progress
from tomokit_tools import _stderr
_stderr.PATIENCE_S = {patience}
_stderr.start_reporting("test", quiet={quiet})
with progress("outer work", 4) as advance, progress("inner work"):
    advance(3)
    while not {patience} and any(isinstance(each, threading.Timer) for each in threading.enumerate()):
        time.sleep(0.01)
print("data")
"""


def on_terminal(command, stream):
    """What the terminal shows of one stream, and the finished process, which holds the other."""
    screen, terminal = pty.openpty()
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, stream: terminal}
    done = subprocess.run(command, **streams, env=os.environ | {"TERM": "xterm"}, text=True, timeout=120)
    os.close(terminal)
    shown = b""
    with open(screen, "rb", 0) as file, contextlib.suppress(OSError):
        while part := file.read(4096):
            shown += part
    return shown.decode(), done


def work(patience=0, quiet=False):
    return [sys.executable, "-c", WORK.format(patience=patience, quiet=quiet)]


def test_long_work_shows_one_bar_and_gives_the_cursor_back():
    shown, done = on_terminal(work(), "stderr")
    assert "outer work" in shown and "75%" in shown and "inner work" not in shown
    assert shown.rindex("\x1b[?25h") > shown.rindex("\x1b[?25l") and done.stdout == "data\n"


def test_there_is_no_bar_for_short_work_under_quiet_or_in_a_log():
    assert on_terminal(work(patience=600), "stderr")[0] == on_terminal(work(quiet=True), "stderr")[0] == ""
    assert subprocess.run(work(), capture_output=True, check=True).stderr == b""


def test_hdf5_is_not_written_to_a_terminal(shell):
    shown, done = on_terminal(["simulate-volume", "--genes", "2"], "stdout")
    assert (shown, done.returncode) == ("", 1) and "use -o FILE" in done.stderr
