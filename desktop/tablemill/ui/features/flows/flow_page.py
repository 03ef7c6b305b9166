"""A flow's page, with its phases, its schedule and its runs."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHeaderView, QStackedWidget, QTreeWidget, QTreeWidgetItem

from tablemill.model.flow_runs import FlowRun, FlowStatus
from tablemill.model.flows import Flow
from tablemill.model.names import one_line
from tablemill.model.wording import duration, moment
from tablemill.ui.components.documents.document_tab import DocumentPage
from tablemill.ui.components.documents.header import DocumentHeader
from tablemill.ui.components.documents.open_document import OpenDocument, OpenDocuments
from tablemill.ui.components.session import ProjectSession
from tablemill.ui.features.flows.flow_runs import FLOW_LOOKS, FlowRuns
from tablemill.ui.features.flows.phases import PhasesView
from tablemill.ui.features.flows.schedules import ScheduleCard
from tablemill.ui.kit.actions import Action
from tablemill.ui.kit.folding import SidePanel, TabbedPanel
from tablemill.ui.kit.theme import icon
from tablemill.ui.kit.widgets import (
    STRETCH,
    Message,
    button,
    column,
    headed_list,
    label,
    panel,
    plain_tip,
    row,
    scrolling,
    splitter,
)


class FlowPage(DocumentPage):
    def __init__(
        self,
        session: ProjectSession,
        runs: FlowRuns,
        documents: OpenDocuments[Flow, OpenDocument[Flow]],
        document: OpenDocument[Flow],
        menu: Callable[[], list[Action]],
    ) -> None:
        super().__init__()
        self.document, self._runs, self._id = document, runs, document.value.id
        self.run, self.cancel = partial(runs.start, self, document), partial(runs.cancel, self._id)
        self._resume = button("Re-run from the failure", partial(self.run, True), tip="What went well is not repeated")
        self._header = header = DocumentHeader(session, documents, document, menu, label("Flow", "chip"), self._resume)
        header.run_wanted.connect(self.run)
        header.cancel_wanted.connect(self.cancel)
        self.phases, self.history = PhasesView(session, document), FlowRunHistory()
        side = SidePanel(scrolling(panel(column(ScheduleCard(runs, document), STRETCH))))
        body = row(self.phases, side, spacing=0, grow=self.phases)
        upper = panel(column(header, body, spacing=13, margins=(21, 13, 20, 0), grow=body))
        self._results = TabbedPanel()
        self._results.add("Runs", self.history)
        self._results.set_open(False)
        self.setLayout(column(splitter(Qt.Orientation.Vertical, (upper, 540), (self._results, 260), grow=0)))
        document.save_state_changed.connect(self._show)
        runs.changed.connect(self._show)
        self._show()

    @property
    def is_running(self) -> bool:
        return self._runs.is_running(self._id)

    def commands(self) -> list[Action]:
        stack = self.document.undo_stack
        return [
            Action("Undo", stack.undo, enabled=stack.canUndo),
            Action("Redo", stack.redo, enabled=stack.canRedo),
            Action("Versions", self.document.show_versions),
            Action("Run", self.run, enabled=lambda: not self.is_running),
            Action("Cancel", self.cancel, enabled=lambda: self.is_running),
        ]

    def _show(self) -> None:
        self._results.follow(self.history, self._runs.last_run(self._id) is not None)
        last = self._runs.last_run(self._id)
        self.setWindowTitle(self.document.value.name)
        self._header.show_running(self.is_running)
        self._resume.setVisible(last is not None and last.can_resume and not self.is_running)
        self.phases.show_run(last)
        self.history.show_runs(self._runs.runs.get(self._id, []))


class FlowRunHistory(QStackedWidget):
    def __init__(self) -> None:
        super().__init__()
        self._runs: list[FlowRun] = []
        self.runs = _list("Runs", "Status", "Started", "By", "Took")
        self.tasks = _list("Tasks", "Status", "Task", "Tries", "Took", "Result")
        self.runs.currentItemChanged.connect(self._show_tasks)
        self.addWidget(Message("This flow has not run yet. Press F5 to run it."))
        self.addWidget(splitter(Qt.Orientation.Horizontal, (self.runs, 380), (self.tasks, 760), grow=1))

    def show_runs(self, runs: list[FlowRun]) -> None:
        if runs != self._runs:
            is_same_list = [run.id for run in runs] == [run.id for run in self._runs]
            at = self.runs.currentIndex().row() if is_same_list else 0
            self.runs.clear()
            self._runs = runs
            for run in runs:
                _add(self.runs, run.status, moment(run.started_at), run.started_by, duration(run.seconds))
            self.runs.setCurrentIndex(self.runs.model().index(at, 0))
            self.setCurrentIndex(1 if runs else 0)

    def _show_tasks(self) -> None:
        self.tasks.clear()
        at = self.runs.currentIndex().row()
        for task in self._runs[at].tasks if 0 <= at < len(self._runs) else ():
            took = duration(task.seconds) if task.seconds else ""
            item = _add(self.tasks, task.status, task.title, str(task.attempts or ""), took, one_line(task.text))
            item.setToolTip(4, plain_tip(task.text))


def _list(name: str, *headers: str) -> QTreeWidget:
    made = headed_list(name, *headers)
    made.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
    return made


def _add(tree: QTreeWidget, status: FlowStatus, *cells: str) -> QTreeWidgetItem:
    look = FLOW_LOOKS[status]
    item = QTreeWidgetItem(tree, [f"{cell}  " for cell in (look.word, *cells)])
    item.setIcon(0, icon(look.icon, look.colour))
    return item
