"""Runs a command, and ends it and all that it started when its own input closes, as it does when Tablemill dies.

It is a process apart because a script that is stuck in native code could not watch for that itself.
"""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

_PR_SET_CHILD_SUBREAPER = 36

if sys.platform == "win32":
    NO_WINDOW = subprocess.CREATE_NO_WINDOW

    def main(command: list[str]) -> int:
        """Whatever a member of a job starts belongs to the job too, and ends with it."""
        import win32api
        import win32job

        job, kind = win32job.CreateJobObject(None, ""), win32job.JobObjectExtendedLimitInformation
        limits = win32job.QueryInformationJobObject(job, kind)
        limits["BasicLimitInformation"]["LimitFlags"] |= win32job.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
        win32job.SetInformationJobObject(job, kind, limits)
        win32job.AssignProcessToJobObject(job, win32api.GetCurrentProcess())
        job.Detach()  # so that it closes only when this process has ended, with its own status
        worker = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=1, stderr=2, creationflags=NO_WINDOW)
        _when_input_closes(worker.kill)
        status = worker.wait()
        return status - 2**32 * (status >= 2**31)  # that of a crash must fit a C int

else:
    NO_WINDOW = 0

    def main(command: list[str]) -> int:
        adopts_orphans = sys.platform == "linux"
        if adopts_orphans:
            import ctypes

            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1)  # orphans, daemons too, become children of this process
        worker = subprocess.Popen(command, stdin=subprocess.DEVNULL, process_group=0)

        def end_worker() -> None:
            """Without adoption, a child that has left the group can be found only while its parent lives."""
            try:
                _kill(-worker.pid, signal.SIGSTOP)  # or it would end when its child does, and leave the others
                for each in () if adopts_orphans else _descendants(worker.pid):
                    _kill(each)
            finally:
                _kill(-worker.pid)

        _when_input_closes(end_worker)
        status = worker.wait()
        _kill(-worker.pid)
        while adopts_orphans and (orphans := _children()):
            for orphan in orphans:
                _kill(orphan)
                os.waitpid(orphan, 0)
        return status if status >= 0 else 128 - status

    def _kill(process: int, how: signal.Signals = signal.SIGKILL) -> None:
        """A negative number stands for a group."""
        with suppress(ProcessLookupError, PermissionError):  # it has ended
            os.kill(process, how)


def _when_input_closes(action: Callable[[], None]) -> None:
    def wait() -> None:
        os.read(0, 1)
        action()

    threading.Thread(target=wait, daemon=True).start()


def _descendants(process: int) -> list[int]:
    listing = subprocess.check_output(["/bin/ps", "-A", "-o", "pid=", "-o", "ppid="]).splitlines()
    parents, found = {int(pid): int(parent) for pid, parent in map(bytes.split, listing)}, [process]
    for each in found:
        found += [pid for pid, parent in parents.items() if parent == each]
    return found[1:]


def _children() -> list[int]:
    found = []
    for status in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):  # it has just ended
            if int(status.read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                found.append(int(status.parent.name))
    return found


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
