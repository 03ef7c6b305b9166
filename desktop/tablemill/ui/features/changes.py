"""What a job changed, or what a run would change: a pane of each transformation, and a page for one job."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QComboBox, QStackedWidget, QWidget
from shiboken6 import isValid

from tablemill.model.errors import explain
from tablemill.model.task import Task
from tablemill.ui.components.data_view.data_view import DataView
from tablemill.ui.components.documents.script_document import ScriptDocument
from tablemill.ui.components.failed_checks import FailedChecks
from tablemill.ui.components.feature import Feature
from tablemill.ui.components.script.script_feature import ScriptFeature
from tablemill.ui.components.script.script_page import ScriptPage
from tablemill.ui.components.session import ProjectSession
from tablemill.ui.components.tabs import Page, Tabs
from tablemill.ui.kit.background import Background, Failure
from tablemill.ui.kit.switcher import SegmentedControl
from tablemill.ui.kit.widgets import (
    STRETCH,
    ElidedLabel,
    Message,
    button,
    column,
    configured,
    label,
    panel,
    row,
    rule,
    styled,
)

if TYPE_CHECKING:
    from tablemill.engine.changes.report import ChangeReport
_PREVIEW = "preview"
_HINT = "Preview changes to see what a run would add, remove and change in Storage. Nothing is published."


class _HeldReport:
    """The running comparison and the report on show. They must be released even after their widget is deleted."""

    def __init__(self, background: Background) -> None:
        self._background = background
        self.task: Task | None = None
        self.report: ChangeReport | None = None

    def release(self) -> None:
        if self.task:
            self.task.cancel()
        if self.report:
            self._background.clean_up(self.report.close)
        self.task = self.report = None


class ChangesView(QWidget):
    def __init__(self, session: ProjectSession, hint: str, *tools: QWidget) -> None:
        """`tools` stand in its top row."""
        super().__init__()
        self._session, self._held, self.caption = session, _HeldReport(session.background), ""
        self.data, self.failed_checks = DataView(session), FailedChecks()
        self._cancel = button("Cancel", self._stop)
        self._message = Message(hint, self._cancel)
        self._tables = configured(QComboBox(), accessibleName="Table")
        self._tables.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self._tables.currentIndexChanged.connect(self._show_table)
        self._rows, self._columns = ElidedLabel(), label(role="muted", wrap=True)
        self._problem = label(role="bad", wrap=True)
        self._switch = SegmentedControl("Changes", "Offending rows")
        self._shows_failures = False
        self._switch.chosen.connect(self._choose_pane)
        self._panes = QStackedWidget()
        for pane in (self._message, self.data, self.failed_checks):
            self._panes.addWidget(pane)
        top = row(self._switch, self._tables, self._rows, STRETCH, *tools, spacing=10)
        self._top = panel(column(top, self._problem, self._columns, spacing=4, margins=(20, 6, 12, 6)))
        self.setLayout(column(self._top, rule(), self._panes, spacing=0, grow=self._panes))
        self.destroyed.connect(partial(_HeldReport.release, self._held))
        self.say(hint)

    def compare(self, caption: str, work: Callable[[Task], "ChangeReport"]) -> None:
        """Runs a comparison in the background, and shows it in place of the last."""
        self.say("Comparing…")
        self.caption = caption
        self._cancel.show()

        def take(report: "ChangeReport") -> None:
            if isValid(self) and self._held.task is task:
                self._show(report, caption)
            else:
                self._session.background.clean_up(report.close)

        def fail(error: Failure) -> None:
            if self._held.task is task:
                self.say(explain(error))

        self._held.task = task = self._session.background.run(work, take, failed=fail)

    def say(self, text: str) -> None:
        """Shows a message in place of any comparison."""
        self.data.show_sheet(None)
        self._held.release()
        self.caption = ""
        self._tables.clear()
        for widget in (self._switch, self._tables, self._rows, self._problem, self._columns, self._cancel):
            widget.hide()
        self._message.say(text)
        self._panes.setCurrentWidget(self._message)

    def _stop(self) -> None:
        self.say("Cancelled.")

    def _show(self, report: "ChangeReport", caption: str) -> None:
        problem = report.problem
        self.say(f"The run would fail. {problem}" if problem else "No output is mapped, so nothing would change.")
        self._held.report, self.caption = report, caption
        if report.tables:
            failures = problem.failed_checks if problem else ()
            self.failed_checks.show_failures(failures)
            self._problem.setText(f"The run would fail. {str(problem).splitlines()[0]}")
            self._problem.setVisible(problem is not None)
            self._switch.setVisible(bool(failures))
            self._tables.addItems([each.difference.table_id for each in report.tables])
            self._switch.choose(int(bool(failures)))
            self._show_table()

    def _choose_pane(self, index: int) -> None:
        self._shows_failures = index == 1
        self._show_table()

    def _show_table(self) -> None:
        if not (report := self._held.report) or self._tables.currentIndex() < 0:
            return
        difference, rows = report.tables[self._tables.currentIndex()]
        self._rows.setText(difference.rows_text)
        self._columns.setText(difference.columns_text)
        self._columns.setVisible(bool(difference.columns))
        self._tables.show()
        self._rows.show()
        self.data.show_sheet(rows, self.caption)
        self._message.say(f"No row differs ({self.caption}).")
        self._panes.setCurrentWidget(
            self.failed_checks if self._shows_failures else self.data if rows.row_count else self._message
        )


class JobChangesPage(Page):
    def __init__(self, session: ProjectSession, job_id: str) -> None:
        super().__init__()
        self.view = styled(ChangesView(session, ""), "surface")
        self.lay_out(f"Changes of job {job_id}", STRETCH, self.view.data.tools, body=self.view)
        _compare_job(session, self.view, int(job_id))


class ChangesPane(ChangesView):
    def __init__(self, session: ProjectSession, document: ScriptDocument) -> None:
        last = button("Last job", lambda: self._show_last_job(), "link", "What the last job changed")
        preview = button("Preview changes", lambda: self._preview(), "link", "What a run would change now")
        super().__init__(session, _HINT, last, preview)
        self._document = document
        self._previewed: object = None
        for signal in (document.changed, session.tables_changed, session.shared_code.changed):
            signal.connect(self._drop_stale_preview)

    def _basis(self) -> object:
        return self._document.linked, self._session.tables

    def _preview(self) -> None:
        value, project, self._previewed = self._document.to_try(), self._session.project, self._basis()
        self.compare(_PREVIEW, lambda task: project.changes.preview(value, task))

    def _drop_stale_preview(self) -> None:
        if self.caption == _PREVIEW and self._previewed != self._basis():
            self.say("The transformation or Storage has changed since the preview. Preview the changes again.")

    def _show_last_job(self) -> None:
        own = (job for job in self._session.jobs if job.transformation_id == self._document.value.id)
        if job := next((job for job in own if job.written), None):
            _compare_job(self._session, self, job.id)
        else:
            self.say("No recent job of this transformation has written a table.")


class ChangesFeature(Feature):
    def __init__(self, session: ProjectSession, tabs: Tabs, transformations: ScriptFeature) -> None:
        super().__init__(session, tabs)
        tabs.register("changes", partial(JobChangesPage, session))
        transformations.page_made.connect(self._extend_page)

    def _extend_page(self, page: ScriptPage) -> None:
        pane = ChangesPane(self._session, page.document)
        page.add_pane("Changes", pane, pane.data.tools)


def _compare_job(session: ProjectSession, view: ChangesView, job_id: int) -> None:
    view.compare(f"job {job_id}", lambda task: session.project.changes.of_job(job_id, task))
