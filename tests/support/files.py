"""Watches output that has no name yet."""

import contextlib
import glob
import os


def being_written(folder, pid="*"):
    """Whether the process, or any, has a file open in the folder that already holds something."""
    for link in glob.glob(f"/proc/{pid}/fd/*"):
        with contextlib.suppress(OSError):
            if os.path.dirname(os.readlink(link)) == str(folder.resolve()) and os.stat(link).st_size:
                return True
    return False
