"""The stores and services of an open project. Reads call them directly, and operations are made of them."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from tablemill.api.catalog import StepCatalog
from tablemill.api.jobs import Jobs
from tablemill.api.storage import Storage
from tablemill.api.typed_tables import TypedTables
from tablemill.model.documents import KindName
from tablemill.model.updates import UpdateItem
from tablemill.project.documents import DocumentStore
from tablemill.project.folder import ProjectFolder
from tablemill.project.history import History
from tablemill.project.jobs import JobRecords
from tablemill.project.scratch import Scratch
from tablemill.project.transformations import SHARED_CODE, TRANSFORMATIONS
from tablemill.storage.database import Database

if TYPE_CHECKING:  # these parts load when they are first used, so that a small job does not wait for them
    from tablemill.api.comparisons import Comparisons
    from tablemill.api.connections import Connections
    from tablemill.api.deliveries import Deliveries
    from tablemill.api.files import Files
    from tablemill.api.flows import Flows
    from tablemill.api.reports import Reports
    from tablemill.api.scripts import Scripts
    from tablemill.api.updates import Updates
    from tablemill.api.workspaces import Workspaces
    from tablemill.engine.previews.previewer import Previewer
    from tablemill.engine.previews.server_previewer import ServerPreviewer
    from tablemill.engine.steps.generation import StepChecker
    from tablemill.engine.tracking.page import TrackingPage

_STORES: dict[KindName, str] = {  # the part that holds each kind of document
    "transformation": "transformations",
    "workspace": "workspaces",
    "shared code": "shared_code",
    "flow": "flows",
    "report": "reports",
    "typed table": "typed_tables",
    "connection": "connections",
}


class Fingerprints(NamedTuple):
    """Each differs after that part of the project was changed, by any process."""

    storage: object
    definitions: object
    jobs: object


class Services:
    def __init__(self, path: Path | str) -> None:
        self.folder = folder = ProjectFolder.open(Path(path))
        self._history = history = History(folder.private)
        self._scratch = Scratch(folder.private)
        self.database = database = Database(folder.storage, folder.private / "storage.lock", self._scratch.path)
        self._job_records = records = JobRecords(history, self._scratch)
        self.transformations = DocumentStore(TRANSFORMATIONS, folder, history, records.start_afresh)
        self.shared_code = DocumentStore(SHARED_CODE, folder, history)
        self.typed_tables = TypedTables(folder, history, database)
        self.storage = Storage(
            database, self.transformations, self.shared_code, self.typed_tables, lambda ids: self.reports.users_of(ids)
        )
        self.catalog = StepCatalog(folder.path, database, self.transformations, self.shared_code)
        self.jobs = Jobs(database, records, self.storage, self.transformations, self.shared_code, self.catalog)

    @property
    def path(self) -> Path:
        return self.folder.path

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def private_folder(self) -> Path:
        """The folder for state that belongs to this copy of the project and stays out of git."""
        return self.folder.private

    @property
    def checker(self) -> "StepChecker":
        return self.catalog.checker

    def documents(self, kind: KindName) -> DocumentStore[Any]:
        store: DocumentStore[Any] = getattr(self, _STORES[kind])
        return store

    @cached_property
    def workspaces(self) -> "Workspaces":
        from tablemill.api.workspaces import Workspaces

        return Workspaces(self.folder, self._history, self.database)

    @cached_property
    def flows(self) -> "Flows":
        from tablemill.api.flows import Flows

        return Flows(self.folder, self._history, self._scratch)

    @cached_property
    def reports(self) -> "Reports":
        from tablemill.api.reports import Reports

        return Reports(self.folder, self._history, self.storage)

    @cached_property
    def connections(self) -> "Connections":
        from tablemill.api.connections import Connections

        return Connections(self.folder, self._history, self.database)

    @cached_property
    def deliveries(self) -> "Deliveries":
        from tablemill.api.deliveries import Deliveries

        return Deliveries(self.folder, self.database, self.storage, self.flows)

    @cached_property
    def files(self) -> "Files":
        from tablemill.api.files import Files

        return Files(self.folder, self.database)

    @cached_property
    def updates(self) -> "Updates":
        from tablemill.api.updates import Updates

        return Updates(
            self.database,
            self._job_records,
            self.transformations,
            self.shared_code,
            self.files,
            self.jobs,
            self._update,
        )

    @cached_property
    def scripts(self) -> "Scripts":
        from tablemill.api.scripts import Scripts

        return Scripts(self.database)

    @cached_property
    def mlflow(self) -> "TrackingPage":
        from tablemill.engine.tracking.page import TrackingPage

        return TrackingPage(self.database)

    @cached_property
    def changes(self) -> "Comparisons":
        from tablemill.api.comparisons import Comparisons

        return Comparisons(self.database, self.storage.history, self.jobs)

    def previewer(self) -> "Previewer":
        """A previewer of SQL. It holds its tables in memory until it is closed, and a job may take them over."""
        from tablemill.engine.previews.previewer import Previewer

        return Previewer(self.database, self.jobs.previewers)

    def server_previewer(self) -> "ServerPreviewer":
        """A previewer of code that runs on a server. It holds its last rows in memory until it is closed."""
        from tablemill.engine.previews.server_previewer import ServerPreviewer

        return ServerPreviewer(self.database)

    def forget_checked_rows(self) -> None:
        """Removes the values that failed checks have left in the records of jobs and flows, and from their file."""
        self._job_records.forget_checked_rows()
        self.flows.records.forget_checked_rows()
        self._history.shrink()

    def fingerprints(self) -> Fingerprints:
        """Values that tell whether anything changed. They are cheap to poll: no data is read and no lock taken."""
        return Fingerprints(
            (self.database.fingerprint(), self.typed_tables.fingerprint()),
            [self.documents(kind).fingerprint() for kind in _STORES],
            (self._job_records.fingerprint(), [job.id for job in self._job_records.abandoned()]),
        )

    def _update(self) -> list[UpdateItem]:
        """Operations are made of the parts, so only `Project` can carry one out."""
        raise NotImplementedError

    def close(self) -> None:
        try:
            if "workspaces" in vars(self):
                self.workspaces.close()
            if "mlflow" in vars(self):
                self.mlflow.close()
            self.catalog.close()
            self.database.close()
        finally:
            self._scratch.close()
