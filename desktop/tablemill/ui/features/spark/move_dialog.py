"""Shows a transformation's codes beside their Spark SQL, and moves it if the results are the same."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QListWidget, QStackedWidget, QWidget

from tablemill.api.operations.spark import MoveToSpark, spark_translation
from tablemill.model.connections import System
from tablemill.model.differences import Fate, MarkedRow
from tablemill.model.errors import Cancelled, explain
from tablemill.model.languages import Language
from tablemill.model.spark_moves import SIDES, ComparedTable, Moved, ResultsDiffer, Translation
from tablemill.model.tables import Column
from tablemill.model.task import Task
from tablemill.model.wording import counted
from tablemill.ui.components.documents.script_document import ScriptDocument
from tablemill.ui.components.editor.code_edit import CodeViewer
from tablemill.ui.components.preview_table import PreviewTable
from tablemill.ui.components.session import ProjectSession
from tablemill.ui.kit.actions import Action
from tablemill.ui.kit.background import Failure, Lane
from tablemill.ui.kit.dialogs import Dialog
from tablemill.ui.kit.fields import Choice
from tablemill.ui.kit.switcher import SegmentedControl
from tablemill.ui.kit.theme import colour
from tablemill.ui.kit.widgets import STRETCH, ElidedLabel, ProgressBar, column, configured, label, row

_HINT = (
    "Both versions run on today's rows, and nothing is published. The inputs are sent to the cluster for that. "
    "It is moved only if the two give the same tables."
)
_NO_CLUSTER = "There is no connection to Spark yet. Choose File › New connection to add one."


class MoveDialog(Dialog):
    def __init__(self, parent: QWidget, session: ProjectSession, document: ScriptDocument) -> None:
        super().__init__(parent, f"Move {document.value.name} to Spark", "Compare and move", lambda: None)
        self._session, self._document = session, document
        self._task: Task | None = None
        clusters = {c.id: c.name for c in session.connections.listing.documents if c.system is System.SPARK}
        self._cluster = configured(
            Choice(clusters, next(iter(clusters), "")), accessibleName="Cluster", minimumWidth=180
        )
        self.codes, self.differences = _Codes(), _Differences()
        self._switch, self._panes = SegmentedControl("SQL", "Differences"), QStackedWidget()
        for pane in (self.codes, self.differences):
            self._panes.addWidget(pane)
        self._switch.chosen.connect(self._panes.setCurrentIndex)
        self._notes, self._bar, self._status = label(role="muted", wrap=True), ProgressBar(), ElidedLabel(role="muted")
        top = row(label("Cluster", "hint"), self._cluster, STRETCH, self._switch)
        self.add(label(_HINT, "muted", wrap=True), top, self._panes, self._notes, grow=self._panes)
        self.footer.insertWidget(0, self._bar)
        self.footer.insertWidget(1, self._status, 4)
        for widget in (self._switch, self._notes, self._bar):
            widget.hide()
        self.resize(1280, 660)
        self.ok.setEnabled(False)
        self._status.setText("Translating…")
        session.background.activity_changed.connect(self._show_progress)
        translate = partial(spark_translation, session.project, document.value)
        session.background.run(translate, self._show, failed=self._fail, owner=self, name="translation")

    def accept(self) -> None:
        self.show_error("")
        self._set_busy(True)
        self._document.sync(self._start)

    def _show(self, translation: Translation) -> None:
        self._status.clear()
        self.codes.show_translation(translation)
        self._notes.setText("\n".join(translation.notes))
        self._notes.setVisible(bool(translation.notes))
        self.show_error(str(translation.problem or ("" if self._cluster.value else _NO_CLUSTER)))
        self.ok.setEnabled(not self.error.text())

    def _start(self) -> None:
        """Closing the dialog cancels the work. If that comes too late, the page takes the move over all the same."""
        operation = MoveToSpark(self._document.value.id, self._cluster.value)
        self._task = self._session.background.run(
            partial(self._session.project.apply, operation),
            lambda outcome: self._document.take_over("Move to Spark", partial(self._moved, outcome.result)),
            failed=self._fail,
            lane=Lane.WRITE,
            owner=self,
            name="move",
        )

    def _moved(self, moved: Moved) -> None:
        rows = counted(sum(table.difference.unchanged for table in moved.tables), "row")
        text = f"{self._document.value.name} now runs on {self._cluster.currentText()}. It gave the same {rows} there."
        edits, at = self._document.undo_stack, self._document.undo_stack.index()
        self._session.tell(text, Action("Undo", lambda: edits.setIndex(at - 1)))
        self.done(Dialog.DialogCode.Accepted)

    def _fail(self, error: Failure) -> None:
        self._set_busy(False)
        self.ok.setEnabled(self.codes.has_any)
        self.show_error("" if isinstance(error, Cancelled) else explain(error))
        self._switch.setVisible(isinstance(error, ResultsDiffer))
        self._switch.choose(int(isinstance(error, ResultsDiffer)))
        if isinstance(error, ResultsDiffer):
            self.differences.show_tables([table for table in error.tables if not table.is_same])

    def _set_busy(self, is_busy: bool) -> None:
        self._bar.setVisible(is_busy)
        self._bar.show_fraction(None)
        self._status.setText("Connecting…" * is_busy)
        for widget in (self.ok, self._cluster):
            widget.setEnabled(not is_busy)

    def _show_progress(self) -> None:
        for work in self._session.background.pending:
            if work.task is self._task and work.progress:
                self._status.setText(work.progress.text)


class _Codes(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._translation: Translation | None = None
        self._list = configured(QListWidget(), accessibleName="Codes", maximumWidth=190)
        self._list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._list.currentRowChanged.connect(self._show)
        self.before, self.after = CodeViewer("DuckDB SQL"), CodeViewer("Spark SQL")
        self.after.highlighter.follow(Language.SPARK)
        self._caption = label(role="muted")
        layout = row(column(label("Codes", "muted"), self._list, spacing=4), spacing=10)
        for caption, viewer in ((label("DuckDB SQL", "muted"), self.before), (self._caption, self.after)):
            layout.addLayout(column(caption, viewer, spacing=4), 1)
        self.setLayout(layout)

    @property
    def has_any(self) -> bool:
        return self._list.count() > 0

    def show_translation(self, translation: Translation) -> None:
        """It opens at the code that could not be translated, if there is one."""
        self._translation = translation
        self._list.addItems([code.name for code in translation.codes])
        is_left = (at for at, code in enumerate(translation.codes) if code.before.strip() and not code.after)
        self._list.setCurrentRow(next(is_left, 0))

    def _show(self, at: int) -> None:
        if self._translation and at >= 0:
            code = self._translation.codes[at]
            self.before.show_text(code.before)
            self.after.show_text(code.after or "-- Not translated.")
            self._caption.setText("Spark SQL. The step keeps its form." if code.is_step else "Spark SQL")


class _Differences(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._tables: list[ComparedTable] = []
        self._choice = configured(QComboBox(), accessibleName="Table")
        self._choice.currentIndexChanged.connect(self._show)
        self._summary, self.rows = label(wrap=True), PreviewTable()
        self.setLayout(column(row(self._choice, self._summary, grow=self._summary), self.rows, grow=self.rows))

    def show_tables(self, tables: list[ComparedTable]) -> None:
        self._choice.clear()
        self._tables = tables
        self._choice.addItems([table.difference.table_id for table in tables])
        self._choice.setVisible(len(tables) > 1)

    def _show(self, at: int) -> None:
        if at < 0:
            return
        table = self._tables[at]
        rows = [MarkedRow(change, 60) for change in table.rows]
        self._summary.setText(str(table))
        self.rows.setRowCount(len(rows))
        self.rows.setColumnCount(len(table.columns) + 1)
        self.rows.show_column(0, Column("row", "VARCHAR"), [SIDES[change.change] for change in table.rows], False)
        for place, each in enumerate(table.columns, 1):
            self.rows.show_column(place, each, [cells[place] for cells in rows], False)
            for line in (line for line, cells in enumerate(rows) if cells.fates[place] is Fate.CHANGED):
                if item := self.rows.item(line, place):
                    item.setForeground(colour("bad"))
        self.rows.resizeColumnsToContents()  # a cell that differs holds both values
