"""A flow's page, with its phases, its schedule and its runs, and the tab that holds the page."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from msgspec.structs import replace
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHeaderView, QStackedWidget, QTreeWidget, QTreeWidgetItem, QWidget

from tablemill.model.flow_runs import FlowRun, FlowStatus
from tablemill.model.names import one_line
from tablemill.model.wording import duration, moment
from tablemill.ui.components.documents.header import DocumentHeader
from tablemill.ui.components.session import ProjectSession
from tablemill.ui.components.tabs import Page
from tablemill.ui.features.flows.flow_document import FlowDocument
from tablemill.ui.features.flows.flow_library import FLOW_LOOKS, FlowLibrary
from tablemill.ui.features.flows.phases import PhasesView
from tablemill.ui.features.flows.schedules import ScheduleCard
from tablemill.ui.kit.actions import Action
from tablemill.ui.kit.background import Lane
from tablemill.ui.kit.dialogs import confirm
from tablemill.ui.kit.switcher import TabbedPanel
from tablemill.ui.kit.tab_order import OrderedWidget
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
    refill,
    row,
    scrolling,
    splitter,
)


def start_flow(
    parent: QWidget, session: ProjectSession, library: FlowLibrary, document: FlowDocument, from_failure: bool = False
) -> None:
    """Runs a flow. It first asks before overwriting files outside the project that the user did not choose."""
    flow, store = document.value, library.store

    def allow(paths: list[Path]) -> None:
        session.background.run(lambda _: store.allow_overwriting(paths), lambda _: library.start(flow, from_failure))

    def ask(paths: list[Path]) -> None:
        if paths:
            text = "\n".join([f"{flow.name} overwrites these, now and each time that it runs:", "", *map(str, paths)])
            confirm(
                parent, "Overwrite files outside the project?", text, "Overwrite", partial(allow, paths), is_final=True
            )
        else:
            library.start(flow, from_failure)

    session.background.run(lambda _: store.files_at_risk(flow), ask, lane=Lane.SAVE, owner=parent)


class FlowPage(OrderedWidget):
    def __init__(
        self, session: ProjectSession, library: FlowLibrary, document: FlowDocument, menu: Callable[[], list[Action]]
    ) -> None:
        super().__init__()
        self.document, self._library, self._id = document, library, document.value.id
        self.run, self.cancel = partial(start_flow, self, session, library, document), partial(library.cancel, self._id)
        self._state = label(role="muted")
        self._resume = button("Re-run from the failure", partial(self.run, True), tip="What went well is not repeated")
        facts = [label("Flow", "chip"), self._state]
        self._header = header = DocumentHeader(
            session, document, lambda: library.listing.flows, menu, facts, self._resume
        )
        header.run_wanted.connect(self.run)
        header.cancel_wanted.connect(self.cancel)
        header.renamed.connect(lambda name: document.edit(f"Rename to {name}", replace(document.value, name=name)))
        self.phases, self.history = PhasesView(session, document), FlowRunHistory()
        side = scrolling(panel(column(ScheduleCard(library, document), STRETCH)))
        side.setFixedWidth(290)
        body = row(self.phases, side, spacing=16, grow=self.phases)
        upper, results = panel(column(header, body, spacing=13, margins=(21, 13, 20, 0), grow=body)), TabbedPanel()
        results.add("Runs", self.history)
        self.setLayout(column(splitter(Qt.Orientation.Vertical, (upper, 540), (results, 260), grow=0)))
        document.save_state_changed.connect(self._show)
        library.changed.connect(self._show)
        self._show()

    @property
    def is_running(self) -> bool:
        return self._library.is_running(self._id)

    def commands(self) -> list[Action]:
        stack = self.document.undo_stack
        return [
            Action("Undo", stack.undo, enabled=stack.canUndo),
            Action("Redo", stack.redo, enabled=stack.canRedo),
            Action("Run", self.run, enabled=lambda: not self.is_running),
            Action("Cancel", self.cancel, enabled=lambda: self.is_running),
        ]

    def _show(self) -> None:
        last = self._library.last_run(self._id)
        self.setWindowTitle(self.document.value.name)
        self._state.setText(self.document.save_state.capitalize())
        self._header.show_running(self.is_running)
        self._resume.setVisible(last is not None and last.can_resume and not self.is_running)
        self.phases.show_run(last)
        self.history.show_runs(self._library.runs.get(self._id, []))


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


class FlowTab(Page):
    def __init__(self, library: FlowLibrary, id: str, make: Callable[[str], FlowPage]) -> None:
        super().__init__()
        self._library, self._id, self._make = library, id, make
        self.page: FlowPage | None = None
        self._content = column()
        self.setLayout(self._content)
        self.setWindowTitle(id)
        library.changed.connect(self._fill)
        self._fill()

    def commands(self) -> list[Action]:
        return self.page.commands() if self.page else []

    def _fill(self) -> None:
        flows, damaged = self._library.listing
        if any(flow.id == self._id for flow in flows):
            if self.page is None:
                self.page = self._make(self._id)
                self.page.windowTitleChanged.connect(self.setWindowTitle)
                self.setWindowTitle(self.page.windowTitle())
                refill(self._content, self.page)
        elif self._library.is_loaded:
            self.page = None
            refill(self._content, Message(damaged.get(self._id, "This flow no longer exists.")))
            if self._id not in damaged:
                self.gone.emit()
