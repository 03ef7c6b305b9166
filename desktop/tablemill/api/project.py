"""Opens and creates projects."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

from tablemill.api.catalog import StepCatalog
from tablemill.api.examples import find_example, install_example
from tablemill.api.files import Files
from tablemill.api.frames import read_frame, write_frame
from tablemill.api.jobs import Jobs
from tablemill.api.references import References
from tablemill.api.storage import Storage
from tablemill.api.transformations import Transformations
from tablemill.api.workspaces import Workspaces
from tablemill.engine.previews.previewer import Previewer
from tablemill.model.jobs import Job, succeeded
from tablemill.model.names import TableId
from tablemill.model.tables import Table
from tablemill.project.folder import SHARED_CODE, TRANSFORMATIONS, ProjectFolder, fingerprint
from tablemill.project.history import History
from tablemill.project.jobs import JobRecords
from tablemill.project.permissions import RUN_SCRIPTS, Permission
from tablemill.project.scratch import Scratch
from tablemill.storage.database import Database
from tablemill.storage.loading import Load

if TYPE_CHECKING:
    import polars

    from tablemill.api.changes import Changes
    from tablemill.api.flows import Flows
    from tablemill.api.migration import Migration
    from tablemill.api.scripts import Scripts
    from tablemill.api.updates import Updates


class Fingerprints(NamedTuple):
    """Each differs after that part of the project was changed, by any process."""

    storage: object
    definitions: object
    jobs: object


class Project:
    """The methods here are what a notebook needs. The window and the command line also use its parts."""

    def __init__(self, path: Path | str) -> None:
        self._folder = folder = ProjectFolder.open(Path(path))
        self._history = history = History(folder.private)
        self._scratch = Scratch(folder.private)
        self._database = database = Database(folder.storage, folder.private / "storage.lock", self._scratch.path)
        self._job_records = JobRecords(history, self._scratch)
        self.transformations = Transformations(folder, history, TRANSFORMATIONS, self._job_records.start_afresh)
        self.shared_code = Transformations(folder, history, SHARED_CODE)
        self.workspaces = Workspaces(folder, history, database)
        self.storage = Storage(database, References(folder, self.transformations, self.shared_code))
        self.files = Files(database, self._scratch.path)
        self.catalog = StepCatalog(folder.path, database, self.transformations, self.shared_code)
        self.jobs = Jobs(
            database, self._job_records, self.storage, self.transformations, self.shared_code, self.catalog
        )
        self.checker = self.catalog.checker

    @classmethod
    def create(cls, path: Path | str, example: str | None = None) -> Self:
        """Makes `path` a project: empty, or a copy of the named example."""
        source = find_example(example) if example else None
        project = cls(ProjectFolder.create(Path(path)).path)
        project._trust_if_new()
        if source:
            install_example(source, project.path, project.files)
        return project

    @property
    def path(self) -> Path:
        return self._folder.path

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def private_folder(self) -> Path:
        """For state that belongs to this copy of the project and stays out of git."""
        return self._folder.private

    @cached_property
    def updates(self) -> "Updates":
        from tablemill.api.updates import Updates

        return Updates(self._database, self._job_records, self.transformations, self.shared_code, self.files, self.jobs)

    @cached_property
    def flows(self) -> "Flows":
        from tablemill.api.flows import Flows

        return Flows(
            self._folder, self._history, self._scratch, self.transformations, self.storage, self.files, self.jobs
        )

    @cached_property
    def scripts(self) -> "Scripts":
        from tablemill.api.scripts import Scripts

        return Scripts(self._database)

    @cached_property
    def migration(self) -> "Migration":
        from tablemill.api.migration import Migration

        return Migration(self, self._folder, self._database)

    def run(self, transformation_id: str, variables: Mapping[str, object] | None = None, value_set: str = "") -> Job:
        """Runs a transformation and waits for it. A failure raises `JobFailed`."""
        document = self.transformations.get(transformation_id)
        values = document.values(value_set, {name: str(value) for name, value in (variables or {}).items()})
        return succeeded(self.jobs.run(document, values=values))

    def read(self, table_id: str) -> "polars.DataFrame":
        return read_frame(self._database, TableId.parse(table_id))

    def write(
        self, table_id: str, frame: "polars.DataFrame", incremental: bool = False, primary_key: Sequence[str] = ()
    ) -> Table:
        """Creates or replaces the table, or adds to it. It can be undone like any change to Storage."""
        key = (primary_key,) if isinstance(primary_key, str) else tuple(primary_key)
        load = Load(incremental, key, may_change_key=not incremental)
        return write_frame(self._database, TableId.parse(table_id), frame, load)

    @property
    def changes(self) -> "Changes":
        from tablemill.api.changes import Changes  # a run does not pay for it

        return Changes(self._database, self.storage.history, self.jobs)

    def previewer(self) -> Previewer:
        """It holds its tables in memory until it is closed."""
        return Previewer(self._database)

    def fingerprints(self) -> Fingerprints:
        """Cheap enough to poll: it reads no data and takes no turn at Storage."""
        return Fingerprints(
            self._database.fingerprint(),
            [store.fingerprint() for store in (self.transformations, self.shared_code, self.workspaces)],
            (fingerprint(self._history.path), [job.id for job in self._job_records.abandoned()]),
        )

    def _trust_if_new(self) -> None:
        """Scripts that were in the folder before it became a project were made elsewhere."""
        if not any(self.path.glob("*/*/script.*")):
            with suppress(OSError):  # with no place to note it, the window asks
                Permission(self._folder, RUN_SCRIPTS).set(True)

    def close(self) -> None:
        try:
            self.checker.close()
            self._database.close()
        finally:
            self._scratch.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
