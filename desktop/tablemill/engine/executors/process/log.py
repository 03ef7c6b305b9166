"""Keeps what a script prints to a size that a job's record can hold: its start and its end."""

import time
from collections import deque
from collections.abc import Callable

from tablemill.model.wording import counted

_FIRST_LINES, _LAST_LINES = 1000, 200
_PAUSE_SECONDS = 0.25  # between two times that the window is told


class Printed:
    def __init__(self, log: Callable[[str], None], show: Callable[[], None]) -> None:
        self._log, self._show = log, show
        self._count, self._shown, self._shown_at = 0, 0, 0.0
        self._last = deque[str](maxlen=_LAST_LINES)

    def add(self, line: str) -> None:
        self._count += 1
        (self._log if self._count <= _FIRST_LINES else self._last.append)(line)

    def show_news(self) -> None:
        if self._shown < min(self._count, _FIRST_LINES) and time.monotonic() > self._shown_at + _PAUSE_SECONDS:
            self._shown, self._shown_at = self._count, time.monotonic()
            self._show()

    def close(self) -> None:
        if (dropped := self._count - _FIRST_LINES - _LAST_LINES) > 0:
            self._log(f"… {counted(dropped, 'line')} left out …")
        for line in self._last:
            self._log(line)
