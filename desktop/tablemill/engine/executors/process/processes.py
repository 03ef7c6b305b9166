"""Starts the programs that run scripts and install packages. None of them outlives Tablemill."""

import os
import queue
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import IO

from tablemill.engine.executors.process import installed
from tablemill.engine.executors.process.child import keeper

_POLL_SECONDS = 0.05
_LONGEST_LINE = 4000  # bytes; a longer one comes in pieces
_END = b"\x1etablemill-end\n"
_PYTHON_SETTINGS = {"PYTHONUTF8": "1", "PYTHONUNBUFFERED": "1", "PYTHONIOENCODING": "utf-8", "MPLBACKEND": "Agg"}


def python_command(module: str, *arguments: str) -> list[str]:
    """The command that starts Tablemill's own Python. The bundle's entry.py takes the same arguments."""
    return [sys.executable, "-P", "-m", module, *arguments]


def r_command(*arguments: str) -> list[str]:
    return [installed.rscript(), "--no-save", "--no-restore", *arguments]


def start(command: Sequence[str], folder: Path, variables: Mapping[str, str], output: int) -> "subprocess.Popen[bytes]":
    """Closing its `stdin` ends the command and all that it started."""
    return subprocess.Popen(
        python_command(keeper.__name__, *command),
        cwd=folder,
        env={**os.environ, **_PYTHON_SETTINGS, **variables},
        stdin=subprocess.PIPE,
        stdout=output,
        stderr=subprocess.STDOUT,
        # With a session or a hidden console of its own, Ctrl+C reaches Tablemill only, which then ends it in order.
        start_new_session=True,
        creationflags=keeper.NO_WINDOW,
    )


def run(
    command: Sequence[str],
    folder: Path,
    variables: Mapping[str, str],
    on_line: Callable[[str], None],
    check: Callable[[], None],
    meanwhile: Callable[[], None] = lambda: None,
) -> int:
    """Returns the exit status. `meanwhile` is called once it has started and `check` often. They end it by raising."""
    lines = queue.Queue[bytes](1000)
    reading, writing = os.pipe()
    with (
        os.fdopen(reading, "rb") as output,
        os.fdopen(writing, "wb", buffering=0) as pipe,
        start(command, folder, variables, writing) as process,
    ):
        assert process.stdin
        threading.Thread(target=_pass_on, args=[output, lines], name="script output", daemon=True).start()
        (marker := threading.Thread(target=_mark_end, args=[process, pipe], name="script end", daemon=True)).start()
        line = None
        try:
            meanwhile()
            while line != b"":
                check()
                try:
                    line = lines.get(timeout=_POLL_SECONDS)
                except queue.Empty:
                    continue
                if line:
                    on_line(line.decode(errors="replace").rstrip("\r\n"))
        finally:
            process.stdin.close()
            while line != b"":
                line = lines.get()
            marker.join()
    return process.returncode


def _mark_end(process: "subprocess.Popen[bytes]", pipe: IO[bytes]) -> None:
    """The pipe itself does not end while a stray child holds it. A long line may cut the first mark in two."""
    process.wait()
    pipe.write(_END * 2)


def _pass_on(output: IO[bytes], lines: "queue.Queue[bytes]") -> None:
    while not (line := output.readline(_LONGEST_LINE)).endswith(_END):
        lines.put(line)
    if last := line.removesuffix(_END):
        lines.put(last)
    lines.put(b"")
