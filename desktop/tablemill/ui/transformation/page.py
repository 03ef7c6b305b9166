"""A transformation's page: its script with live checks, previews and jobs."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtGui import QShowEvent

from tablemill.engine.checking.checker import Report
from tablemill.engine.previews.previewer import Spot
from tablemill.model.jobs import Status
from tablemill.model.languages import Language
from tablemill.model.shared_code import linked
from tablemill.ui.jobs.history import JobHistory
from tablemill.ui.jobs.output import OutputPane
from tablemill.ui.jobs.runs import Run, Runs
from tablemill.ui.kit.actions import Action
from tablemill.ui.kit.background import Lane
from tablemill.ui.kit.widgets import button, configured
from tablemill.ui.script.document import Document, Documents
from tablemill.ui.script.page import ScriptPage
from tablemill.ui.session import Session
from tablemill.ui.transformation.problems import ProblemsPane
from tablemill.ui.transformation.translation import TranslationPane
from tablemill.ui.variables.run_with import ask_for_values

_TYPING_PAUSE_MILLISECONDS = 70


class TransformationPage(ScriptPage):
    PREVIEW_TITLE = "Preview"
    PREVIEW_HINT = "Press Ctrl+Enter in a code to see its result. Nothing is published."

    def __init__(
        self, session: Session, documents: Documents, document: Document, menu: Callable[[], list[Action]], runs: Runs
    ) -> None:
        super().__init__(session, documents, document, menu)
        self._id, self._documents, self._runs = document.value.id, documents, runs
        self._shown_run: Run | None = None
        self._unchecked_run: Run | None = None  # it may have read tables that the last check had not seen
        self._previewer = previewer = session.project.previewer()
        self._script_previewer = script_previewer = session.project.scripts.previewer()
        for close in (previewer.close, script_previewer.close):
            self.destroyed.connect(partial(session.background.clean_up, close))
        self.output, self.history = OutputPane(session, document), JobHistory(session, self._id)
        self.problems = ProblemsPane(document, self.assistant, self.reveal)
        self.translation = TranslationPane(self.assistant)
        self.results.add("Problems", self.problems)
        self.results.add("Output", self.output, self.output.tools)
        self.results.add("Jobs", self.history)
        self.results.add("DuckDB SQL", self.translation)
        if self.output.data.rows.sheet:
            self.results.show_pane(self.output)
        self._run_with = button("Run with…", self.run_with, "link")
        self.variables.add_tool(self._run_with)
        self._pause = configured(QTimer(self), singleShot=True, interval=_TYPING_PAUSE_MILLISECONDS)
        self._pause.timeout.connect(self._check)
        for source in (document.changed, session.tables_changed, session.transformations.changed):
            source.connect(self._check_soon)
        runs.changed.connect(self._show_run)
        runs.ended.connect(self._run_ended)
        self._show_run()

    @property
    def is_running(self) -> bool:
        return self._runs.is_running(self._id)

    @property
    def can_run_with(self) -> bool:
        return bool(self.document.value.variables) and not self.is_running

    @property
    def is_translated(self) -> bool:
        return self.document.value.language in (Language.SNOWFLAKE, Language.BIGQUERY)

    def show_translation(self) -> None:
        self.results.show_pane(self.translation)

    def run(self) -> None:
        self._runs.start(self.document)

    def run_with(self) -> None:
        ask_for_values(self, self.document.value, partial(self._runs.start, self.document))

    def cancel(self) -> None:
        self._runs.cancel(self._id)

    def preview(self, spot: Spot) -> None:
        value = self.document.linked
        self.results.show_pane(self.previews)
        previewer = self._previewer if value.language.is_sql else self._script_previewer
        self.previews.start(value, spot.code_index, partial(previewer.preview, value, spot), Lane.READ)

    def showEvent(self, event: QShowEvent) -> None:
        self._check()

    def _check_soon(self) -> None:
        self._pause.start()

    def _check(self) -> None:
        self._run_with.setVisible(bool(self.document.value.variables))
        self.results.offer(self.translation, self.is_translated)
        if self.isVisible():
            others = [linked(each, self.session.shared_code.listing.documents) for each in self._documents.current()]
            work = partial(self.session.project.checker.check, self.document.linked, others)
            self.session.background.run(work, self._take_report, owner=self, name="check")

    def _take_report(self, report: Report) -> None:
        self.assistant.show_report(report)
        if run := self._unchecked_run:
            self._unchecked_run = None
            self.assistant.show_runs(run.document, run.job.codes, None)
        errors = sum(finding.is_error for finding in report.findings)
        self.results.rename(self.problems, f"Problems  {errors}" if errors else "Problems")

    def _show_run(self) -> None:
        self.header.show_running(self.is_running)
        if (run := self._runs.latest(self.document)) and run != self._shown_run:
            self._shown_run = run
            self.assistant.show_runs(run.document, run.job.codes, run.job.problem)
            self._unchecked_run = run if run.job.status is Status.SUCCESS else None
            if self._unchecked_run:
                self._check()
            if (
                run.job.written
                and self.previews.isVisible()
                and not (self.previews.task or self.previews.data.rows.sheet)
            ):
                self.results.show_pane(self.output)  # written from elsewhere, and nothing else is on show

    def _run_ended(self, run: Run) -> None:
        if run.job.transformation_id != self._id:
            return
        if run.job.status is Status.SUCCESS:
            self.results.show_pane(self.output)
        elif run.job.status is Status.ERROR:
            self.results.show_pane(self.history)
            if run.job.problem and run.job.problem.place:
                self.reveal_failure()
