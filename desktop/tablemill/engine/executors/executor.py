"""What a job needs from whatever runs its codes."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from tablemill.engine.executors.recorder import Recorder
from tablemill.engine.mappings.inputs import Input, Rows
from tablemill.engine.mappings.outputs import Output
from tablemill.engine.resolving import Resolved
from tablemill.engine.staging.database import Staging
from tablemill.model.task import Task
from tablemill.model.tracking import Logged
from tablemill.model.transformation import Transformation
from tablemill.storage.catalog import Catalog
from tablemill.storage.database import Database

if TYPE_CHECKING:
    from tablemill.engine.previews.previewer import Previewer


class Products(NamedTuple):
    """The tables and files that a run made for Storage."""

    outputs: list[Output]
    files: Mapping[Path, Sequence[str]] = {}  # with their tags
    newest_file_read: int = 0  # by an adaptive file input
    elsewhere: Callable[[], None] | None = None  # publishes the outputs on a server, just before Storage commits
    logged: Logged = Logged()  # to MLflow


class JobContext(NamedTuple):
    document: Transformation  # with its shared code and the values of its variables in it
    database: Database
    staging: Staging  # the inputs are read through its cursor, and the outputs must be readable there
    catalog: Catalog
    recorder: Recorder
    task: Task
    rows: Rows = Rows.NEW  # of its adaptive inputs
    previewers: Sequence["Previewer"] = ()  # whose tables it may take over
    variables: Mapping[str, str] = {}  # for the environment of a Python script


class Executor(ABC):
    def __init__(self, job: JobContext) -> None:
        self._job = job

    @staticmethod  # noqa: B027 - most executors need no permission
    def ask_permission(resolved: Resolved, database: Database, task: Task) -> None:
        """Raises unless the job may run. It is called before Storage is locked, so it may wait for the user."""

    @abstractmethod
    def stage(self, inputs: list[Input]) -> None: ...

    @abstractmethod
    def execute(self) -> Products:
        """Runs the codes in written order."""

    @abstractmethod
    def salvage(self) -> list[Output]:
        """Returns the `write_always` outputs that the codes had made before they failed."""

    def salvage_elsewhere(self) -> Callable[[], None] | None:
        """The same for outputs on a server, as in `Products.elsewhere`."""
        return None

    @abstractmethod
    def close(self) -> None: ...
