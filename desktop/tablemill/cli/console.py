"""What every command shares: its common options, its way into the project, its output, and Ctrl+C."""

import codecs
import io
import json
import math
import re
import signal
import sys
import threading
import time
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import msgspec
from typer import Option, Typer

from tablemill.api import Project
from tablemill.api.operation import Operation, Outcome, R
from tablemill.model.errors import InvalidInput
from tablemill.model.task import Progress, Task

ProjectOption = Annotated[Path, Option("--project", help="The project folder.", show_default="this folder")]
TableIdOption = Annotated[str, Option("--table-id", help="Such as in.c-cafe.sales.")]
ConfigIdOption = Annotated[str, Option("--config-id", help="The transformation's id.")]
VarOption = Annotated[list[str] | None, Option("--var", help="NAME=VALUE.")]
DryRunOption = Annotated[bool, Option("--dry-run", help="Check it and say what would happen, but change nothing.")]
HERE = Path()
_BRIEF_SECONDS = 0.5  # another program keeps Storage this long after its work


class Console:
    def __init__(self) -> None:
        self.as_json = False
        self._is_read_as_utf8 = True
        self._progress_width = 0

    def set_encodings(self) -> None:
        """A pipe or a file gets UTF-8, which holds every name. A terminal shows codes for the characters it lacks."""
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                self._is_read_as_utf8 &= codecs.lookup(stream.encoding).name == "utf-8"
                if stream.isatty():
                    stream.reconfigure(errors="backslashreplace")
                else:
                    errors = "strict" if stream is sys.stdout else "backslashreplace"
                    stream.reconfigure(encoding="utf-8", errors=errors, newline="\n")

    def piped_in(self) -> str:
        """All of the standard input. What is typed is in the terminal's own encoding."""
        try:
            return sys.stdin.read() if sys.stdin.isatty() else sys.stdin.buffer.read().decode("utf-8-sig")
        except UnicodeDecodeError as error:
            raise InvalidInput("The standard input is not UTF-8 text.") from error

    def answer(self, data: object, text: str) -> None:
        print(self._json({"status": "ok", "data": data}) if self.as_json else text)

    def fail(self, code: str, message: str) -> None:
        if self.as_json:
            print(self._json({"status": "error", "error": {"code": code, "message": message}}))
        else:
            print(f"Error: {message}", file=sys.stderr)

    def show(self, progress: Progress) -> None:
        """Spaces wipe the last line, since the older console of Windows would print an escape sequence as it is."""
        if sys.stderr.isatty():
            share = "" if progress.fraction is None else f" {progress.fraction:.0%}"
            line = f"{progress.text}{share}"
            print(f"\r{' ' * self._progress_width}\r{line}", end="", file=sys.stderr, flush=True)
            self._progress_width = sum(1 + (unicodedata.east_asian_width(each) in "WF") for each in line)

    def _json(self, value: object) -> str:
        """In ASCII where the reader may take it for another encoding, as PowerShell does."""
        text = msgspec.json.encode(value).decode()
        return text if self._is_read_as_utf8 else re.sub(r"[^\0-\x7f]+", lambda run: json.dumps(run[0])[1:-1], text)


console = Console()


class WaitNotice:
    """One line says what the command is waiting for, also where no progress is shown."""

    def __init__(self) -> None:
        self._since = self._last = -math.inf
        self._has_said = False

    def __call__(self, text: str) -> None:
        now = time.monotonic()
        if now - self._last > 2 * _BRIEF_SECONDS:  # a new wait
            self._since, self._has_said = now, False
        self._last = now
        if now - self._since >= _BRIEF_SECONDS and not self._has_said:
            self._has_said = True
            console.show(Progress(""))
            print(text, file=sys.stderr, flush=True)


def noun(help: str) -> Typer:
    return Typer(help=help, no_args_is_help=True, rich_markup_mode=None)


def aligned(header: Sequence[str], rows: Iterable[Sequence[object]], if_empty: str = "") -> str:
    lines = [list(header), *([str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    text = "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
    return text if len(lines) > 1 else if_empty


def apply(folder: Path, operation: Operation[R], dry_run: bool = False) -> R:
    """Carries out one operation on the project in `folder`, or only previews it."""
    return outcome_of(folder, operation, dry_run).result


def outcome_of(folder: Path, operation: Operation[R], dry_run: bool = False) -> Outcome[R]:
    with opened(folder) as (project, task):
        return (project.preview if dry_run else project.apply)(operation, task)


@contextmanager
def opened(folder: Path) -> Iterator[tuple[Project, Task]]:
    """The project, and a task that Ctrl+C cancels and that shows its progress on a terminal.

    Once the work is over, Ctrl+C comes too late: the command still says what it has done, and ends with its own status.
    """
    task = Task(console.show)
    with Project(folder) as project:
        # A handler runs in the middle of the main thread's work, which may hold the lock that `cancel` needs.
        signal.signal(signal.SIGINT, lambda *_: threading.Thread(target=task.cancel).start())
        try:
            yield project, task
        finally:
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            console.show(Progress(""))
