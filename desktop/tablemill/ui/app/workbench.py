"""Assembles the features of an open project, and places the navigator, the tabs and the status bar."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from tablemill.api import Project
from tablemill.ui.app.navigator import Navigator
from tablemill.ui.app.search import SearchFeature
from tablemill.ui.app.status_bar import StatusBar
from tablemill.ui.components.feature import Feature
from tablemill.ui.components.session import ProjectSession
from tablemill.ui.components.tabs import Tabs
from tablemill.ui.components.update_states import UpdateStates
from tablemill.ui.features.assistant import AssistantFeature
from tablemill.ui.features.changes import ChangesFeature
from tablemill.ui.features.connections import ConnectionFeature
from tablemill.ui.features.editing import EditingFeature
from tablemill.ui.features.flows import FlowFeature
from tablemill.ui.features.interop import InteropFeature
from tablemill.ui.features.jobs import JobsFeature
from tablemill.ui.features.lineage import LineageFeature
from tablemill.ui.features.mcp_settings import McpSettingsFeature
from tablemill.ui.features.python_and_r import PythonAndRFeature
from tablemill.ui.features.reports import ReportFeature
from tablemill.ui.features.shared_code import SharedCodeFeature
from tablemill.ui.features.spark import SparkFeature
from tablemill.ui.features.steps import StepFeature
from tablemill.ui.features.storage import StorageFeature
from tablemill.ui.features.transformations import TransformationFeature
from tablemill.ui.features.trash import TrashFeature
from tablemill.ui.features.updates import UpdateFeature
from tablemill.ui.features.workspaces import WorkspaceFeature
from tablemill.ui.kit.actions import Action
from tablemill.ui.kit.background import Lane
from tablemill.ui.kit.widgets import Message, button, column, splitter

_NARROW_NAVIGATOR, _NARROWEST_TABS, _SIDE_WIDTH = 228, 750, 340


class ProjectWorkbench(QWidget):
    def __init__(self, project: Project, all_commands: Callable[[], list[Action]]) -> None:
        """`all_commands` gives every command of the menu bar, including those of the main window."""
        super().__init__()
        self.session = session = ProjectSession(project, self)
        self.tabs = tabs = Tabs(session)
        states = UpdateStates(session)
        transformations = TransformationFeature(session, tabs, states)
        workspaces = WorkspaceFeature(session, tabs, transformations)
        shared_code = SharedCodeFeature(session, tabs, [transformations, workspaces])
        flows = FlowFeature(session, tabs, self._save_all)
        updates = UpdateFeature(session, tabs, states, transformations, self._save_all)
        connections = ConnectionFeature(session, tabs)
        storage = StorageFeature(session, tabs, states, updates.start, connections.take_database_files)
        steps = StepFeature(session, tabs, transformations)
        storage.table_uses |= {"Query this": workspaces.query, "Transform this": steps.transform}
        search = SearchFeature(session, tabs, [transformations, workspaces, shared_code], all_commands)
        assistant = AssistantFeature(session, tabs, [transformations, workspaces, shared_code], self._save_all)
        self._features: list[Feature] = [  # in the order of their entries within a group of a menu
            transformations,
            workspaces,
            shared_code,
            ReportFeature(session, tabs, states),
            flows,
            connections,
            EditingFeature(session, tabs),
            updates,
            steps,
            storage,
            PythonAndRFeature(session, tabs, [transformations, workspaces]),
            InteropFeature(session, tabs, self._save_all),
            LineageFeature(session, tabs, transformations),
            SparkFeature(session, tabs, transformations),
            ChangesFeature(session, tabs, transformations),
            assistant,
            search,
            JobsFeature(session, tabs),
            TrashFeature(session, tabs),
            McpSettingsFeature(session, tabs),
        ]

        self.navigator = Navigator(session, self._features, search.find)
        self.navigator.search_ended.connect(tabs.take_focus)
        self.navigator.files_dropped.connect(storage.import_files)
        search.wanted.connect(self.navigator.focus_search)
        tabs.current_changed.connect(self.navigator.mark)
        self.status = StatusBar(session, assistant.switch)
        body = splitter(Qt.Orientation.Horizontal, (self.navigator, 270), (tabs, 900), (assistant.side, 0), grow=1)
        self._body, self._navigator_width = body, 0
        assistant.side_wanted.connect(partial(self._show_side, assistant.side))
        self.setLayout(column(body, self.status, spacing=0, grow=body))
        tabs.start(
            Message(
                "Drop a file on the left to bring it into Storage, then write SQL in a transformation.",
                button("Import a file", storage.choose_files),
                button("New transformation", transformations.create, "primary"),
            )
        )
        session.refresh()

    def commands(self) -> list[Action]:
        tabs = self.tabs
        return [
            *(tabs.deferring_to_page(action) for feature in self._features for action in feature.commands()),
            Action("Close tab", lambda: tabs.close_page(tabs.address), ("Ctrl+W",), "File", 8, lambda: tabs.page),
            Action("Next tab", partial(tabs.step, 1), ("Ctrl+PgDown", "Ctrl+Tab"), "View", 2),
            Action("Previous tab", partial(tabs.step, -1), ("Ctrl+PgUp", "Ctrl+Shift+Tab"), "View", 2),
        ]

    def reasons_to_stay(self) -> list[str]:
        """Saves everything, and says what closing now would still cost."""
        reasons = self._save_all()
        if self.session.background.busy_with(Lane.WRITE):
            reasons.append("Work on Storage is still running. Closing cancels it and leaves Storage as it was.")
        return reasons

    def _show_side(self, side: QWidget, is_wanted: bool) -> None:
        """The navigator gives up what room it can. A page that wants still more is squeezed, to fit a laptop."""
        if is_wanted:
            self._navigator_width = self.navigator.width()
        left, right = (_NARROW_NAVIGATOR, _SIDE_WIDTH) if is_wanted else (self._navigator_width, 0)
        self.tabs.setMinimumWidth(_NARROWEST_TABS if is_wanted else 0)
        side.setVisible(is_wanted)
        self._body.setSizes([left, self._body.width() - left - right, right])

    def _save_all(self) -> list[str]:
        return [reason for feature in self._features for reason in feature.save_now()]
