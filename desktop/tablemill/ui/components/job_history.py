"""Past and running jobs, each with its log."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHeaderView, QPlainTextEdit, QStackedWidget, QTreeWidgetItem

from tablemill.model.jobs import Job
from tablemill.model.wording import counted, duration, moment, signed
from tablemill.ui.components.failed_checks import FailedChecks
from tablemill.ui.components.help_links import help_links
from tablemill.ui.components.session import ProjectSession
from tablemill.ui.components.statuses import LOOKS
from tablemill.ui.components.tracked_runs import TrackedRuns
from tablemill.ui.kit.switcher import SegmentedControl
from tablemill.ui.kit.theme import icon
from tablemill.ui.kit.widgets import (
    STRETCH,
    Message,
    button,
    column,
    configured,
    headed_list,
    panel,
    row,
    splitter,
    styled,
)


class JobHistory(QStackedWidget):
    def __init__(self, session: ProjectSession, transformation_id: str | None = None) -> None:
        """Without an id it lists the jobs of every transformation."""
        super().__init__()
        self._session, self._transformation_id = session, transformation_id
        self._jobs: list[Job] = []
        self.list = headed_list("Jobs", "Status", "Job", "Transformation", "Version", "Started", "Took", "Wrote")
        self.list.setColumnHidden(2, transformation_id is not None)
        self.list.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.list.header().setResizeContentsPrecision(30)
        self.list.currentItemChanged.connect(self._show_log)
        self.list.itemActivated.connect(self._open_transformation)
        self.log = styled(configured(QPlainTextEdit(), readOnly=True), "log")
        self.log.setAccessibleName("Log")
        self.log.document().setDocumentMargin(10)
        self.failed_checks = FailedChecks()
        self._shown = QStackedWidget()
        self._shown.addWidget(self.failed_checks)
        self._shown.addWidget(self.log)
        self.tracked_runs = TrackedRuns(session)
        self._shown.addWidget(self.tracked_runs)
        self._switch = SegmentedControl("Offending rows", "Log", "Metrics")
        self._switch.chosen.connect(self._shown.setCurrentIndex)
        self._changes = button("Show what it changed", self._open_changes, "link")
        self._help = help_links(lambda should_fix: session.job_help_wanted.emit(self._chosen(), should_fix))
        self._tools = panel(
            row(self._switch, self._changes, self.tracked_runs.link, self._help, STRETCH, margins=(8, 6, 8, 0))
        )
        details = panel(column(self._tools, self._shown, spacing=0, grow=self._shown))
        self.addWidget(Message("Nothing has run yet. Press F5 in a transformation to run it."))
        self.addWidget(
            splitter(Qt.Orientation.Horizontal, (self.list, 540 if transformation_id else 690), (details, 500), grow=1)
        )
        session.jobs_changed.connect(self._show_jobs)
        self._show_jobs()

    def _chosen(self) -> Job | None:
        at = self.list.currentIndex().row()
        return self._jobs[at] if 0 <= at < len(self._jobs) else None

    def _show_jobs(self) -> None:
        jobs = [job for job in self._session.jobs if self._transformation_id in (None, job.transformation_id)]
        if jobs == self._jobs:
            return
        chosen, is_new = self._chosen(), [job.id for job in jobs[:1]] != [job.id for job in self._jobs[:1]]
        self.list.clear()
        self._jobs = jobs
        self.list.addTopLevelItems([_item(job) for job in jobs])
        at = next((at for at, job in enumerate(jobs) if chosen and job.id == chosen.id and not is_new), 0)
        self.list.setCurrentIndex(self.list.model().index(at, 0))
        self.setCurrentIndex(1 if jobs else 0)

    def _show_log(self) -> None:
        job = self._chosen()
        self.log.setPlainText("\n".join(f"{line.at.astimezone():%T}  {line.text}" for line in (job.log if job else ())))
        self.log.verticalScrollBar().setValue(self.log.verticalScrollBar().maximum())
        failures = job.problem.failed_checks if job and job.problem else ()
        self.failed_checks.show_failures(failures)
        runs = job.tracked_runs if job else ()
        self.tracked_runs.show_runs(runs)
        has_values = any(run.metrics or run.parameters for run in runs)
        self._switch.choose(0 if failures else 2 if has_values and job and not job.problem else 1)
        self._switch.offer(0, bool(failures))
        self._switch.offer(2, bool(runs))
        self._switch.setVisible(bool(failures or runs))
        self._changes.setVisible(bool(job and job.written))
        self._help.setVisible(bool(job and job.problem))
        self._tools.setVisible(bool(job and (job.problem or job.written or runs)))

    def _open_changes(self) -> None:
        if job := self._chosen():
            self._session.show("changes", str(job.id))

    def _open_transformation(self) -> None:
        if (job := self._chosen()) and self._session.transformations.holds(job.transformation_id):
            self._session.show("transformation", job.transformation_id)


def _item(job: Job) -> QTreeWidgetItem:
    look, written = LOOKS[job.status], (*job.written, *job.written_on_server)
    rows = sum(table.rows for table in written)
    number = signed(str(job.id), job.by_assistant)
    facts = [look.word, number, job.transformation_name, job.version, moment(job.started_at), duration(job.seconds)]
    item = QTreeWidgetItem([*(f"{fact}  " for fact in facts), counted(rows, "row") if written else ""])
    item.setIcon(0, icon(look.icon, look.colour))
    return item
