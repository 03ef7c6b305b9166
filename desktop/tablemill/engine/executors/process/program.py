"""The enabled codes as one script, run in a child process."""

import re
import signal
import time
from bisect import bisect_right
from collections.abc import Callable
from contextlib import suppress
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from tablemill.engine.executors.process import processes
from tablemill.engine.executors.process.child import protocol
from tablemill.model.jobs import CodeRun, Place, Problem, ProblemError
from tablemill.model.languages import Language
from tablemill.model.task import Task
from tablemill.model.transformation import Transformation

_FRAME = re.compile(r'File "<script>", line (\d+)')
_SIGNALS = {128 + each.value: each.name for each in signal.Signals}


class Listener(NamedTuple):
    entered: Callable[[CodeRun], None]
    printed: Callable[[str], None]
    waited: Callable[[], None] = lambda: None  # called often
    starting: Callable[[], None] = lambda: None  # the script waits for it, so the inputs can be laid out here


class Program:
    python_runner = "tablemill.engine.executors.process.child.runner"

    def __init__(self, document: Transformation, last: int | None = None) -> None:
        """`document` is resolved. `last` is the index of the code to stop after."""
        self.document = document
        self.variables = {"KBC_CONFIGID": document.id}  # of its environment
        self._codes = [each for each in document.enabled_codes() if last is None or each[0] <= last]
        texts = [re.sub(r"\r\n?", "\n", code.script) for _, _, code in self._codes]
        self.source = "\n".join([*texts, ""])
        self._starts = list(accumulate((text.count("\n") + 1 for text in texts[:-1]), initial=1))

    def place(self, line: int, column: int) -> Place | None:
        """The code and the offset in it that a line of `source` belongs to."""
        if line < 1 or not self._codes:
            return None
        number = bisect_right(self._starts, line) - 1
        index, block, code = self._codes[number]
        own_line = min(line - self._starts[number], code.script.count("\n")) + 1
        return Place(index, block.name, code.name, own_line, max(column, 1))

    def run(self, control: Path, data: Path, packages: Path, task: Task, listener: Listener) -> None:
        """Runs the script in the folder `data`. The timeout applies to each code."""
        (control / protocol.SCRIPT).write_text(self.source, encoding="utf-8", errors="replace", newline="\n")
        (control / protocol.STARTS).write_text("".join(f"{start}\n" for start in self._starts), encoding="utf-8")
        timeout, here, since = self.document.query_timeout, self.place(1, 1), time.monotonic()

        def take(line: str) -> None:
            nonlocal here, since
            text, signalled, number = line.partition(protocol.ENTERING)
            if text or not signalled:
                listener.printed(_FRAME.sub(self._named_frame, text))
            with suppress(ValueError, IndexError):
                if place := self.place(self._starts[int(number)], 1):
                    here, since = place, time.monotonic()
                    listener.entered(CodeRun(place.index, place.block, place.code))

        def check() -> None:
            task.check()
            listener.waited()
            if time.monotonic() > since + timeout:
                raise ProblemError(Problem(f"The code ran past the timeout of {timeout:g} s.", here))

        def release() -> None:
            nonlocal since
            listener.starting()
            (control / protocol.READY).touch()
            since = time.monotonic()

        variables = {protocol.PACKAGES_VARIABLE: str(packages), "KBC_DATADIR": f"{data}/", **self.variables}
        if status := processes.run(self._command(control), data, variables, take, check, release):
            raise ProblemError(self._failure(control / protocol.FAILURE, status, here))

    def _command(self, control: Path) -> list[str]:
        if self.document.language is Language.R:
            runner = Path(protocol.__file__).with_name("runner.R")
            return processes.r_command(str(runner), str(control), *self.document.packages)
        return processes.python_command(self.python_runner, str(control))

    def _failure(self, report: Path, status: int, last_entered: Place | None) -> Problem:
        if report.exists():
            spot, _, message = report.read_text(encoding="utf-8", errors="replace").partition("\n")
            return Problem(message.strip()[:4000], self.place(*map(int, spot.split())))
        how = f"crashed or was killed ({_SIGNALS[status]})" if status in _SIGNALS else f"ended with status {status}"
        return Problem(f"The script {how}.", last_entered)

    def _named_frame(self, found: re.Match[str]) -> str:
        place = self.place(int(found[1]), 1)
        return f'Block "{place.block}", code "{place.code}", line {place.line}' if place else found[0]
