"""What a job needs from its codes, whatever their language."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from tablemill.engine.mappings.inputs import Input
from tablemill.engine.mappings.outputs import Output


class Products(NamedTuple):
    """What goes to Storage."""

    outputs: list[Output]
    files: Mapping[Path, Sequence[str]] = {}  # with their tags
    newest_file_read: int = 0  # by an adaptive file input


class Executor(Protocol):
    def stage(self, inputs: list[Input]) -> None: ...

    def execute(self) -> Products:
        """Runs the codes in written order."""

    def salvage(self) -> list[Output]:
        """After a failure: those of the `write_always` outputs that the codes got far enough to make."""

    def close(self) -> None: ...
