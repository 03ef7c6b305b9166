"""Running a transformation: asking for values, starting the job in the background, and saying how it ended."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QComboBox, QWidget

from tablemill.api.operations.jobs import RunTransformation
from tablemill.model.errors import Cancelled, explain
from tablemill.model.jobs import Job, Status
from tablemill.model.task import Task
from tablemill.model.transformation import Transformation
from tablemill.model.variables import Values
from tablemill.model.wording import counted
from tablemill.ui.components.documents.script_document import ScriptDocument
from tablemill.ui.components.session import Address, ProjectSession
from tablemill.ui.components.storage_work import reverse_change
from tablemill.ui.kit.actions import Action
from tablemill.ui.kit.background import Failure, Lane
from tablemill.ui.kit.dialogs import Dialog, form
from tablemill.ui.kit.fields import LineEdit
from tablemill.ui.kit.widgets import STRETCH, column, label, panel, scrolling


class StartedJob(NamedTuple):
    job: Job
    document: Transformation  # as it was when the job started


class JobLauncher(QObject):
    changed = Signal()
    ended = Signal(object)  # a StartedJob that was started here

    def __init__(self, session: ProjectSession) -> None:
        super().__init__(session)
        self._session = session
        self._tasks: dict[str, Task] = {}
        self._latest: dict[str, StartedJob] = {}
        session.jobs_changed.connect(self.changed)
        session.transformations.changed.connect(self._forget_deleted)

    def is_running(self, id: str) -> bool:
        return id in self._tasks

    def start(self, document: ScriptDocument, values: Values | None = None) -> None:
        document.sync(partial(self._start_saved, document, values))

    def cancel(self, id: str) -> None:
        if task := self._tasks.get(id):
            task.cancel()

    def latest(self, document: ScriptDocument) -> StartedJob | None:
        """A script's latest job. One started by another process counts only if it ran the version that is open."""
        id = document.value.id
        known = self._latest.get(id)
        job = next((job for job in self._session.jobs if job.transformation_id == id), None)
        if job and id not in self._tasks and (known is None or job.id >= known.job.id):
            if known and job.id == known.job.id:
                return known._replace(job=job) if known.job.status is Status.RUNNING else known
            self._latest.pop(id, None)
            if job.version == document.version and document.is_saved:
                self._latest[id] = StartedJob(job, document.linked)
        return self._latest.get(id)

    def _start_saved(self, document: ScriptDocument, values: Values | None) -> None:
        value, ran, background = document.value, document.linked, self._session.background
        if self.is_running(value.id):
            return

        def progressed(job: Job) -> None:
            self._latest[value.id] = StartedJob(job, ran)
            self._session.refresh()
            self.changed.emit()

        def work(task: Task) -> Job:
            project, task.on_job = self._session.project, lambda job: background.post(partial(progressed, job))
            try:  # it may have waited for other work, and must not run what was typed meanwhile
                if values and not value.is_local_sql:
                    project.scripts.trust_values(values)
                version = project.transformations.version_of(value, task)
                return project.apply(RunTransformation(value.id, dict(values or {}), version=version), task).result
            finally:
                background.post(partial(self._forget, value.id))

        def failed(error: Failure) -> None:
            self._forget(value.id)
            if not isinstance(error, Cancelled):
                self._session.warn(explain(error))

        self._tasks[value.id] = background.run(
            work,
            lambda job: self.ended.emit(StartedJob(job, ran)),
            failed=failed,
            lane=Lane.WRITE,
            topic=("run", value.id),
        )
        self.changed.emit()

    def _forget_deleted(self) -> None:
        ids = {document.id for document in self._session.transformations.listing.documents}
        self._latest = {id: run for id, run in self._latest.items() if id in ids}

    def _forget(self, id: str) -> None:
        self._tasks.pop(id, None)
        self.changed.emit()


def announce_job(session: ProjectSession, job: Job, in_front: Address | None) -> None:
    """Says how a job ended. A failure needs no notice if its page is in front, which shows it in place."""
    page = Address("transformation", job.transformation_id)
    if job.status is Status.SUCCESS and (written := (*job.written, *job.written_on_server)):
        rows = counted(sum(table.rows for table in written), "row")
        text = f"{job.transformation_name} wrote {counted(len(written), 'table')}, {rows}"
        if job.row_counts and not job.row_counts.is_whole and not job.written_on_server:
            text = f"{job.transformation_name} wrote {counted(len(written), 'table')}: {job.row_counts}"
        if job.written_on_server:
            text += ". What it wrote on the server cannot be undone."
        undo = Action("Undo in Storage" if job.written_on_server else "Undo", partial(_undo, session, job))
        session.tell(text, undo if job.written else None)
    elif job.status is Status.ERROR and page != in_front:
        show = Action("Show", partial(session.show, *page))
        session.warn(f"{job.transformation_name} failed.", show, partial(session.has_recovered, page.id, job.id))


def _undo(session: ProjectSession, job: Job) -> None:
    session.background.run(partial(session.project.storage.history.of_job, job.id), partial(reverse_change, session))


def ask_for_values(parent: QWidget, document: Transformation, then: Callable[[Values], object]) -> None:
    fields = {name: LineEdit(value) for name, value in document.variables.items()}
    start = QComboBox()
    start.addItems(["Defaults", *document.value_sets])

    def fill(at: int) -> None:
        for name, value in document.values(start.currentText() if at else "").items():
            fields[name].setText(value)

    start.currentIndexChanged.connect(fill)
    dialog = Dialog(parent, "Run with…", "Run", lambda: then({name: field.text() for name, field in fields.items()}))
    lines = form({"Start from": start, **fields} if document.value_sets else {**fields})
    lines.setRowWrapPolicy(lines.RowWrapPolicy.WrapLongRows)
    body = scrolling(panel(column(lines, STRETCH)))
    dialog.add(body, label("The defaults stay as they are.", "muted"), grow=body)
    dialog.open()
    next(iter(fields.values()), start).setFocus()
