"""A transformation's page: its script with live checks and previews, and the panes of results below."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QTimer, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QComboBox, QStackedWidget, QWidget

from tablemill.dialects import dialect_of
from tablemill.engine.checking.checker import Report
from tablemill.engine.previews.previewer import Spot
from tablemill.model.connections import ServerTable
from tablemill.model.jobs import Status
from tablemill.model.languages import Language
from tablemill.model.markers import format_script
from tablemill.model.positions import line_and_column
from tablemill.model.shared_code import linked
from tablemill.model.transformation import Code
from tablemill.model.variables import filled
from tablemill.model.wording import moment
from tablemill.ui.components.data_view.data_view import DataView
from tablemill.ui.components.documents.script_document import OpenScripts, ScriptDocument
from tablemill.ui.components.editor.code_edit import CodeViewer
from tablemill.ui.components.job_history import JobHistory
from tablemill.ui.components.mappings.server_tables import ServerCard, connection_name
from tablemill.ui.components.script.analysis import ProblemMark, ScriptAnalysis
from tablemill.ui.components.script.problem_list import problem_line
from tablemill.ui.components.script.script_page import ScriptPage
from tablemill.ui.components.server_table import ServerTableView
from tablemill.ui.components.session import ProjectSession
from tablemill.ui.features.transformations.running import JobLauncher, StartedJob, ask_for_values
from tablemill.ui.kit.actions import Action
from tablemill.ui.kit.background import Lane
from tablemill.ui.kit.widgets import STRETCH, Message, button, column, configured, panel, refill, row, scrolling, styled

_TYPING_PAUSE_MILLISECONDS = 70
_MOST_LISTED = 100
_NO_PROBLEMS = "No problems. The script is checked as you type, without reading any data."
_NO_PROBLEMS_YET = "No problems in the mappings. Only the server can check the code, when you preview or run it."
_NO_SQL = "-- This code leaves no statement for DuckDB to run."


class TransformationPage(ScriptPage):
    PREVIEW_TITLE = "Preview"
    PREVIEW_HINT = "Press Ctrl+Enter in a code to see its result. Nothing is published."

    def __init__(
        self,
        session: ProjectSession,
        documents: OpenScripts,
        document: ScriptDocument,
        menu: Callable[[], list[Action]],
        runs: JobLauncher,
    ) -> None:
        super().__init__(session, documents, document, menu)
        self._id, self._documents, self._runs = document.value.id, documents, runs
        self._shown_run: StartedJob | None = None
        self._unchecked_run: StartedJob | None = None  # it may have read tables that the last check had not seen
        self._previewer = previewer = session.project.previewer()
        self._script_previewer = script_previewer = session.project.scripts.previewer()
        self._server_previewer = server_previewer = session.project.server_previewer()
        self._recipe_previewer = recipe_previewer = session.project.scripts.recipe_previewer()
        for close in (previewer.close, script_previewer.close, server_previewer.close, recipe_previewer.close):
            self.destroyed.connect(partial(session.background.clean_up, close))
        self.output, self.history = OutputPane(session, document), JobHistory(session, self._id)
        self.output.output_wanted.connect(self.outputs.add)
        ServerCard(session, document).place_in(partial(self.add_card, at_top=True))
        self.problems = ProblemsPane(document, self.analysis, self.reveal)
        self.translation = TranslationPane(self.analysis)
        self.add_pane("Problems", self.problems)
        self.add_pane("Output", self.output, self.output.tools)
        self.add_pane("Jobs", self.history)
        self.add_pane("DuckDB SQL", self.translation)
        if self.output.data.rows.sheet:
            self.results.show_pane(self.output)
        self.output.currentChanged.connect(self._follow_output)
        self._follow_output()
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
        """Whether its SQL is translated to DuckDB's before it runs."""
        value = self.document.value
        return not (value.connection or value.language.needs_server or dialect_of(value.language).is_native)

    def show_translation(self) -> None:
        self.results.show_pane(self.translation)

    def run(self) -> None:
        self._runs.start(self.document)

    def run_with(self) -> None:
        ask_for_values(self, self.document.value, partial(self._runs.start, self.document))

    def cancel(self) -> None:
        self._runs.cancel(self._id)

    def preview(self, spot: Spot) -> None:
        value = self.document.to_try()
        script = self._recipe_previewer if value.language is Language.OPENREFINE else self._script_previewer
        local = self._previewer if value.language.is_sql else script
        previewer = self._server_previewer if value.connection else local
        self.previews.start(value, spot.code_index, partial(previewer.preview, value, spot), Lane.READ)

    def showEvent(self, event: QShowEvent) -> None:
        self._check()

    def _follow_output(self) -> None:
        self.results.follow(self.output, self.output.has_table)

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
        self.analysis.show_report(report)
        if run := self._unchecked_run:
            self._unchecked_run = None
            self.analysis.show_runs(run.document, run.job.codes, None)
        errors = sum(finding.is_mistake for finding in report.findings)
        self.results.rename(self.problems, f"Problems  {errors}" if errors else "Problems")
        self.results.follow(self.problems, bool(self.analysis.marks()))

    def _show_run(self) -> None:
        self.header.show_running(self.is_running)
        if (run := self._runs.latest(self.document)) and run != self._shown_run:
            self._shown_run = run
            self.analysis.show_runs(run.document, run.job.codes, run.job.problem)
            self._unchecked_run = run if run.job.status is Status.SUCCESS else None
            if self._unchecked_run:
                self._check()
            if run.job.written_on_server and self.output.server.table:  # an update or a flow has outdated those rows
                self.output.read_server()
            if (
                run.job.written
                and self.results.pane is self.previews
                and not (self.previews.task or self.previews.data.rows.sheet)
            ):
                self.results.show_pane(self.output)  # written from elsewhere, and nothing else is on show

    def _run_ended(self, run: StartedJob) -> None:
        if run.job.transformation_id != self._id:
            return
        if run.job.status is Status.SUCCESS:
            self.output.read_server()
            self.results.show_pane(self.output)
        elif run.job.status is Status.ERROR:
            self.results.show_pane(self.history)
            if run.job.problem and run.job.problem.place:
                self.reveal_failure()


class ProblemsPane(QStackedWidget):
    def __init__(
        self, document: ScriptDocument, analysis: ScriptAnalysis, reveal: Callable[[int, int], object]
    ) -> None:
        super().__init__()
        self._document, self._analysis, self._reveal = document, analysis, reveal
        self._lines = column(spacing=6)
        self._none = Message(_NO_PROBLEMS)
        self.addWidget(self._none)
        self.addWidget(scrolling(panel(column(self._lines, STRETCH, margins=(14, 10, 14, 10)))))
        analysis.changed.connect(self._show)

    def showEvent(self, event: object) -> None:
        self._show()

    def _show(self) -> None:
        if self.isVisible():
            marks = self._analysis.marks()[:_MOST_LISTED]
            self._none.say(_NO_PROBLEMS_YET if self._document.value.connection else _NO_PROBLEMS)
            refill(self._lines, *map(self._line, marks))
            self.setCurrentIndex(int(bool(marks)))

    def _line(self, mark: ProblemMark) -> QWidget:
        code = next((code for _, code in self._document.value.codes() if code.key == mark.key), None)
        if code is None:
            return problem_line(mark)
        offset = mark.offset or 0
        place = f"{self._analysis.title_of(code)[:40]}, line {line_and_column(code.script, offset)[0]}"
        return problem_line(mark, button(place, partial(self._reveal, mark.key, offset), "link"))


class OutputPane(QStackedWidget):
    output_wanted = Signal()

    def __init__(self, session: ProjectSession, document: ScriptDocument) -> None:
        super().__init__()
        self._session, self._document = session, document
        self.data = DataView(session)
        self.grid = self.data.grid
        self._unmapped = Message(
            "A run keeps only the tables under Outputs, and there are none yet.",
            button("Keep a table…", self.output_wanted.emit),
        )
        self._unwritten = Message("Press F5 to run. The output appears here.")
        self._unread = Message("This table stays on the server.", button("Show its rows", self.read_server))
        self.server = ServerTableView(session, "")
        self._on_server: dict[str, ServerTable] = {}  # by their text in the choice
        for pane in (self._unmapped, self._unwritten, self.data, self._unread, self.server):
            self.addWidget(pane)
        self.choice = QComboBox()
        self.choice.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.choice.setAccessibleName("Output table")
        self.choice.activated.connect(self.read_server)
        self.tools = panel(row(self.choice, self.data.tools, spacing=12))
        document.changed.connect(self._show)
        session.tables_changed.connect(self._show)
        self._show()

    @property
    def has_table(self) -> bool:
        return self.currentWidget() not in (self._unmapped, self._unwritten)

    def read_server(self) -> None:
        """Reads the chosen table anew if it is on a server, which is contacted only when the user has asked."""
        self.server.show_table(self._document.value.connection, self._on_server.get(self.choice.currentText()))
        self._show()

    def _show(self) -> None:
        value = self._document.value
        name, there = (
            connection_name(self._session, value.connection),
            (filled(m, value.variables) for m in value.server_outputs),
        )
        self._on_server = {f"{m.table} on {name}": ServerTable(m.schema, m.destination) for m in there}
        outputs = [filled(mapping, value.variables) for mapping in value.outputs]
        ids = [id for m in outputs for id in self._session.tables if self._session.is_written_by(value.id, m, id)]
        ids += self._on_server
        if ids != [self.choice.itemText(at) for at in range(self.choice.count())]:
            chosen = self.choice.currentText()
            self.choice.clear()
            self.choice.addItems(ids)
            self.choice.setCurrentText(chosen)
        table = self._session.table(self.choice.currentText())
        self.data.show_sheet(
            self._session.project.storage.sheet(table) if table else None, moment(table.updated_at) if table else ""
        )
        if chosen_there := self._on_server.get(self.choice.currentText()):
            self.setCurrentWidget(self.server if self.server.table == chosen_there else self._unread)
        else:
            self.setCurrentWidget(self.data if table else self._unwritten if outputs else self._unmapped)
        self.choice.setVisible(len(ids) > 1)


class TranslationPane(CodeViewer):
    def __init__(self, analysis: ScriptAnalysis) -> None:
        super().__init__("DuckDB SQL")
        self._analysis = analysis
        styled(self, "log")
        analysis.changed.connect(self._show)

    def showEvent(self, event: object) -> None:
        self._show()

    def _show(self) -> None:
        if self.isVisible() and (report := self._analysis.report):
            self.show_text(_translation(report))


def _translation(report: Report) -> str:
    indexes = {code.key: index for index, (_, code) in enumerate(report.document.codes())}

    def translated(code: Code) -> Code:
        statements = [f"{sql};" for sql in report.binding.duckdb_sql.get(indexes[code.key], ())]
        places = (problem.place for problem in report.binding.problems)
        gaps = [
            f"-- Line {p.line} has a problem, so its statement is left out."
            for p in places
            if p and p.index == indexes[code.key]
        ]
        return replace(code, script="\n".join([*gaps, *statements]) or _NO_SQL)

    return format_script(tuple(replace(b, codes=tuple(map(translated, b.codes))) for b in report.document.blocks))
