"""Assembles the features of an open project, and places the navigator, the tabs and the status bar."""

from collections.abc import Callable, Iterable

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
from tablemill.ui.features.openrefine import OpenRefineFeature
from tablemill.ui.features.python_and_r import PythonAndRFeature
from tablemill.ui.features.reports import ReportFeature
from tablemill.ui.features.shared_code import SharedCodeFeature
from tablemill.ui.features.spark import SparkFeature
from tablemill.ui.features.steps import StepFeature
from tablemill.ui.features.storage import StorageFeature
from tablemill.ui.features.transformations import TransformationFeature
from tablemill.ui.features.trash import TrashFeature
from tablemill.ui.features.updates import UpdateFeature
from tablemill.ui.features.workspaces.feature import WorkspaceFeature
from tablemill.ui.kit.actions import Action
from tablemill.ui.kit.background import Lane
from tablemill.ui.kit.folding import FoldingPanel, SidePanel, TabbedPanel
from tablemill.ui.kit.theme import scaled
from tablemill.ui.kit.widgets import Message, button, column, icon_button, splitter

_ROOMY_PAGE, _SIDE_WIDTH = 900, 340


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
        refine = OpenRefineFeature(session, tabs, transformations)
        storage.rarer_uses["Open in OpenRefine"] = refine.open_table
        search = SearchFeature(
            session, tabs, [transformations, workspaces, shared_code], lambda: self._features, all_commands
        )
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
            refine,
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
        search.wanted.connect(self._start_search)
        tabs.add_tool(icon_button("mdi6.dock-left", "Fold or show the navigator", self._toggle_navigator))
        tabs.current_changed.connect(self.navigator.mark)
        self.status = StatusBar(session, assistant.switch)
        body = splitter(
            Qt.Orientation.Horizontal, (self.navigator, min(scaled(270), 320)), (tabs, 900), (assistant.side, 0), grow=1
        )
        self._body, self._side, self._navigator_gave_way = body, assistant.side, False
        self._widths: dict[QWidget, int] = {self.navigator: 0, self._side: scaled(_SIDE_WIDTH)}
        assistant.side_wanted.connect(self._show_side)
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
            *tabs.commands(),
            Action("Navigator", self._toggle_navigator, ("Ctrl+B",), "View", 3, checked=self.navigator.isVisible),
            self._folding_command(SidePanel.NAME, "Ctrl+Shift+B"),
            self._folding_command(TabbedPanel.NAME, "Ctrl+Shift+J"),
        ]

    def reasons_to_stay(self) -> list[str]:
        """Saves everything, and says what closing now would still cost."""
        reasons = [*self._save_all(), *(reason for feature in self._features for reason in feature.reasons_to_stay())]
        if self.session.background.busy_with(Lane.WRITE):
            reasons.append("Work on Storage is still running. Closing cancels it and leaves Storage as it was.")
        return reasons

    def _folding_command(self, name: str, keys: str) -> Action:
        def found() -> FoldingPanel | None:
            panels: Iterable[FoldingPanel] = self.tabs.findChildren(FoldingPanel)
            return next((each for each in panels if name == each.NAME and each.can_fold and each.isVisible()), None)

        def toggle() -> None:
            if panel := found():
                panel.toggle()

        def is_open() -> bool:
            return bool((panel := found()) and panel.is_open)

        return Action(name, toggle, (keys,), "View", 3, found, is_open)

    def _toggle_navigator(self) -> None:
        self._navigator_gave_way = False
        self._arrange(self.navigator.isHidden(), self._side.isVisible())
        if self.navigator.isHidden():
            self.tabs.take_focus()

    def _start_search(self) -> None:
        self._arrange(True, self._side.isVisible())
        self.navigator.focus_search()

    def _show_side(self, is_wanted: bool) -> None:
        """Where the page would be left too narrow, the navigator folds away for as long as the side is shown."""
        has_navigator = self.navigator.isVisible()
        if is_wanted:
            self._navigator_gave_way = has_navigator and self.tabs.width() - self._widths[self._side] < scaled(
                _ROOMY_PAGE
            )
        self._arrange(not is_wanted if self._navigator_gave_way else has_navigator, is_wanted)

    def _arrange(self, has_navigator: bool, has_side: bool) -> None:
        """Each comes back as wide as it was, which a splitter forgets."""
        self._widths |= {part: part.width() for part in self._widths if part.isVisible()}
        self.navigator.setVisible(has_navigator)
        self._side.setVisible(has_side)
        left, right = self._widths[self.navigator] * has_navigator, self._widths[self._side] * has_side
        self._body.setSizes([left, self._body.width() - left - right - has_navigator - has_side, right])

    def _save_all(self) -> list[str]:
        return [reason for feature in self._features for reason in feature.save_now()]
