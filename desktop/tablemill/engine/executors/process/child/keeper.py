"""Runs a command, and ends it and all that it started when its own input closes, as it does when Tablemill dies.

It is a process apart because a script that is stuck in native code could not watch for that itself.
"""

import ctypes
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

_PR_SET_CHILD_SUBREAPER = 36


def main(command: list[str]) -> int:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1)  # orphans, daemons too, become children of this process
    worker = subprocess.Popen(command, stdin=subprocess.DEVNULL, process_group=None if os.name == "nt" else 0)
    threading.Thread(target=_end_with_input, args=[worker.pid], daemon=True).start()
    status = worker.wait()
    if sys.platform != "win32":
        _kill_tree(worker.pid)
    while sys.platform == "linux" and (orphans := _children()):
        for orphan in orphans:
            os.kill(orphan, signal.SIGKILL)
            os.waitpid(orphan, 0)
    return status if status >= 0 else 128 - status


def _end_with_input(worker: int) -> None:
    os.read(sys.stdin.fileno(), 1)
    _kill_tree(worker)


def _kill_tree(leader: int) -> None:
    if sys.platform == "win32":
        subprocess.call(["taskkill", "/T", "/F", "/PID", str(leader)], stdout=subprocess.DEVNULL)
    else:
        with suppress(ProcessLookupError, PermissionError):  # it has ended
            os.killpg(leader, signal.SIGKILL)


def _children() -> list[int]:
    found = []
    for status in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):  # it has just ended
            if int(status.read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                found.append(int(status.parent.name))
    return found


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
