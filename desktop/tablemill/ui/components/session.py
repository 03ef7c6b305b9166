"""An open project as the window sees it: its tables, documents and jobs, read again whenever they change."""

from collections.abc import Callable
from functools import partial
from typing import Any, Generic, NamedTuple

from msgspec.structs import asdict
from PySide6.QtCore import QObject, QTimer, Signal

from tablemill.api import Project
from tablemill.api.operation import Operation, Outcome, R
from tablemill.api.services import Fingerprints
from tablemill.model.documents import D, Listing
from tablemill.model.jobs import Job, Status
from tablemill.model.mappings import OutputMapping, covers, is_pattern
from tablemill.model.names import match_name
from tablemill.model.tables import Table
from tablemill.model.task import Task
from tablemill.project.documents import DocumentStore
from tablemill.ui.components.data_hooks import DataHooks
from tablemill.ui.kit.actions import Action
from tablemill.ui.kit.background import Background, Failure, Lane
from tablemill.ui.kit.memory import Memory
from tablemill.ui.kit.notices import REFUSAL, Notice
from tablemill.ui.kit.widgets import configured

_POLL_MILLISECONDS = 600
_JOBS_SHOWN = 500


class Address(NamedTuple):
    """Names a page, and the navigator's row for it."""

    kind: str
    id: str = ""


class DocumentLibrary(QObject, Generic[D]):
    """The project's documents of one kind, as they were last read from the files."""

    changed = Signal()

    def __init__(self, store: DocumentStore[D], parent: QObject) -> None:
        super().__init__(parent)
        self.kind, self.store, self.listing = store.kind.noun, store, Listing[D]([], {})

    def holds(self, id: str) -> bool:
        return any(document.id == id for document in self.listing.documents)

    def take(self, listing: Listing[D]) -> None:
        self.listing = listing
        self.changed.emit()


class ProjectSession(QObject):
    tables_changed = Signal()
    jobs_changed = Signal()
    noticed = Signal(Notice)
    outdated = Signal(object)  # the topic whose errors are no longer true, or None if only the project has changed
    page_wanted = Signal(object)  # an Address
    job_help_wanted = Signal(object, bool)  # a failed job for the assistant, and whether to fix it or only explain

    def __init__(self, project: Project, parent: QObject) -> None:
        super().__init__(parent)
        self.project = project
        self.memory = Memory(project.private_folder / "window.ini")
        self.background = Background(self)
        self.background.failed.connect(self.warn)
        self.background.answered.connect(self.outdated)
        for changed in (self.tables_changed, self.jobs_changed):
            changed.connect(lambda: self.outdated.emit(None))
        self.data_hooks = DataHooks()
        self.tables: dict[str, Table] = {}
        self.storage_size = 0
        self.storage_is_loaded = False
        self.transformations = DocumentLibrary(project.transformations, self)
        self.workspaces = DocumentLibrary(project.workspaces, self)
        self.shared_code = DocumentLibrary(project.shared_code, self)
        self.flows = DocumentLibrary(project.flows, self)
        self.reports = DocumentLibrary(project.reports, self)
        self.connections = DocumentLibrary(project.connections, self)
        self.libraries: list[DocumentLibrary[Any]] = [
            self.transformations,
            self.workspaces,
            self.shared_code,
            self.flows,
            self.reports,
            self.connections,
        ]
        self.jobs: list[Job] = []  # newest first
        self._seen = Fingerprints(None, None, None)
        self._timer = configured(QTimer(self), interval=_POLL_MILLISECONDS)
        self._timer.timeout.connect(self._poll)
        self._timer.start()
        self._looking = self._look_again = False

    def table(self, table_id: str) -> Table | None:
        return self.tables.get(table_id) or self.tables.get(match_name(table_id, self.tables) or "")

    def show(self, kind: str, id: str = "") -> None:
        self.page_wanted.emit(Address(kind, id))

    def is_written_by(self, transformation_id: str, output: OutputMapping, table_id: str) -> bool:
        """A `*` covers a whole bucket, which others may write too. So there it goes by who has written the table."""
        is_covered = covers(output.destination, table_id)
        if not (is_covered and is_pattern(output.destination) and (table := self.table(table_id))):
            return is_covered
        last_run = next((job for job in self.jobs if job.transformation_id == transformation_id and job.written), None)
        written = [each.table_id for each in last_run.written] if last_run else []
        return table.updated_by.transformation_id == transformation_id or str(table.id) in written

    def show_origin(self, table_id: str) -> None:
        """Opens the transformation that writes the table, or else the table itself."""
        documents = self.transformations.listing.documents
        makers = (d for d in documents if any(self.is_written_by(d.id, m, table_id) for m in d.outputs))
        if maker := next(makers, None):
            self.show("transformation", maker.id)
        elif table := self.table(table_id):
            self.show("table", str(table.id))

    def tell(self, text: str, offer: Action | None = None) -> None:
        self.noticed.emit(Notice(text, offer))

    def warn(self, text: str, offer: Action | None = None, is_over: Callable[[], bool] = lambda: False) -> None:
        """Shows an error. One from the answer to background work goes when the same work is next answered."""
        self.noticed.emit(Notice(text, offer, True, self.background.answering, is_over))

    def refuse(self, text: str) -> None:
        """Says why a click or a key did nothing. It goes after a while, or with the next edit or notice."""
        self.noticed.emit(Notice(text, is_error=True, topic=REFUSAL))

    def has_recovered(self, transformation_id: str, failed_job_id: int) -> bool:
        """Whether a transformation has run well since that job, or is gone."""
        later = (job for job in self.jobs if job.transformation_id == transformation_id and job.id > failed_job_id)
        return any(job.status is Status.SUCCESS for job in later) or not self.transformations.holds(transformation_id)

    def refresh(self) -> None:
        """Looks for changes now. Call it after making one: it discards reads that began before the change."""
        if self.background.drop(self, "storage"):
            self._seen = self._seen._replace(storage=None)
        if sum(self.background.drop(library, "listing") for library in self.libraries):
            self._seen = self._seen._replace(definitions=None)
        self._poll()

    def reload(self) -> None:
        """Reads and announces the tables and definitions even if they have not changed."""
        self._seen = self._seen._replace(storage=None, definitions=None)
        self._poll()

    def apply(
        self,
        operation: Operation[R],
        then: Callable[[R], object] = lambda _: None,
        *,
        failed: Callable[[Failure], object] | None = None,
        lane: Lane = Lane.WRITE,
    ) -> Task:
        """Carries an operation out in the background, and then refreshes and calls `then` with its result."""

        def done(outcome: Outcome[R]) -> None:
            self.refresh()
            then(outcome.result)

        work = partial(self.project.apply, operation)
        return self.background.run(work, done, failed=failed, lane=lane, topic=topic_of(operation))

    def close(self) -> None:
        self._timer.stop()
        self.background.close()
        self.memory.flush()
        self.project.close()

    def _poll(self) -> None:
        """Reloads whatever any process has changed."""
        self._look_again = self._looking
        if not self._looking:
            self._looking = True
            self.background.run(lambda _: self.project.fingerprints(), self._compare, failed=self._stop_looking)

    def _compare(self, now: Fingerprints) -> None:
        seen, self._seen, self._looking = self._seen, now, False
        project, run = self.project, self.background.run
        if now.storage != seen.storage:
            run(self._read_storage, self._take_storage, owner=self, name="storage")
        if now.definitions != seen.definitions:
            for library in self.libraries:
                run(partial(_listing_of, library), library.take, owner=library, name="listing")
        if now.jobs != seen.jobs:
            run(lambda task: project.jobs.history(None, _JOBS_SHOWN, task), self._take_jobs, owner=self, name="jobs")
        if self._look_again:
            self._poll()

    def _stop_looking(self, error: Exception) -> None:
        """Warns that the project cannot be read, but only once however long that lasts."""
        self._looking = False
        if self._seen.jobs is not False:
            self._seen = self._seen._replace(jobs=False)
            self.warn(str(error), is_over=lambda: self._seen.jobs is not False)

    def _read_storage(self, task: Task) -> tuple[list[Table], int]:
        return self.project.storage.tables(task), self.project.storage.size()

    def _take_storage(self, state: tuple[list[Table], int]) -> None:
        tables, self.storage_size = state
        self.tables, self.storage_is_loaded = {str(table.id): table for table in tables}, True
        self.tables_changed.emit()

    def _take_jobs(self, jobs: list[Job]) -> None:
        if jobs != self.jobs:
            self.jobs = jobs
            self.jobs_changed.emit()


def topic_of(operation: Operation[Any]) -> object:
    """Two operations are tries of one action if they are of one kind and name the same thing, whatever else differs."""
    return type(operation), [value for name, value in asdict(operation).items() if name.endswith("id")]


def _listing_of(library: DocumentLibrary[D], _: Task) -> Listing[D]:
    return library.store.listing()
