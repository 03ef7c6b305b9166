"""Another program that serves pages to this computer alone, such as JupyterLab. It ends with Tablemill."""

import socket
import subprocess
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile

from tablemill.engine.executors.process import processes
from tablemill.model.errors import InvalidInput
from tablemill.model.task import Task

LOOPBACK = "127.0.0.1"
_POLL_SECONDS = 0.1
_LAST_WORDS = 400  # characters of its output that explain why it did not start


class LocalServer:
    def __init__(
        self, name: str, command: Callable[[int], Sequence[str]], folder: Path, variables: Mapping[str, str], task: Task
    ) -> None:
        """Starts the command for a free port of `LOOPBACK`, and waits until it listens there or the task ends."""
        task.step(f"Starting {name}")
        with socket.create_server((LOOPBACK, 0)) as placeholder:
            self._port: int = placeholder.getsockname()[1]
        self.address = f"http://{LOOPBACK}:{self._port}"
        with TemporaryFile() as log:  # no other user may read it, as it can hold a token
            self._process = processes.start(command(self._port), folder, variables, log.fileno())
            try:
                while not self._is_listening():
                    task.check()
                    with suppress(subprocess.TimeoutExpired):
                        self._process.wait(_POLL_SECONDS)
                        log.seek(0)
                        said = log.read().decode(errors="replace")[-_LAST_WORDS:].strip()
                        raise InvalidInput(f"{name} did not start. {said}")
            except BaseException:
                self.close()
                raise

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

    def close(self) -> None:
        """Ends it and all that it started."""
        assert self._process.stdin
        self._process.stdin.close()
        self._process.wait()

    def _is_listening(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex((LOOPBACK, self._port)) == 0
