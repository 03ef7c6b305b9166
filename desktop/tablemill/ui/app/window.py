"""The main window: the welcome page or one project's workbench, under the menus."""

import traceback
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from functools import partial
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, NamedTuple

from PySide6.QtCore import QByteArray, Qt, Signal
from PySide6.QtGui import QCloseEvent, QGuiApplication
from PySide6.QtWidgets import QMainWindow, QStackedWidget

from tablemill.model.errors import explain
from tablemill.model.task import Task
from tablemill.ui.app.help import show_about, show_manual, show_shortcuts
from tablemill.ui.app.welcome import WelcomePage, ask_for_new_project, projects_home
from tablemill.ui.kit.actions import Action, ActionMenu, AltGrTypes
from tablemill.ui.kit.background import Background, Failure, Lane
from tablemill.ui.kit.dialogs import choose_folder, confirm
from tablemill.ui.kit.memory import Memory
from tablemill.ui.kit.notices import Notice, NoticeOverlay
from tablemill.ui.kit.screen import room_for
from tablemill.ui.kit.theme import THEMES, apply_theme, scaled
from tablemill.ui.kit.widgets import Message, styled

if TYPE_CHECKING:  # DuckDB and the panels load once the window is up
    from tablemill.api import Project
    from tablemill.ui.app.workbench import ProjectWorkbench
_MENUS = ("File", "Edit", "View", "Run", "Help")
_RECENT_PROJECTS = 8


class Example(NamedTuple):
    name: str
    folder: str  # of the project that is made of it
    first_page: tuple[str, str]  # the kind and the id of a document


_EXAMPLES = {
    "Open the example": Example("cafe", "Café sample", ("transformation", "staffing-outlook")),
    "Open the month-end example": Example("month-end", "Month-end sample", ("report", "month-end")),
}


class MainWindow(QMainWindow):
    panels_loaded = Signal()  # their modules, just before a project's workbench is made of them

    def __init__(self, memory: Memory) -> None:
        super().__init__()
        AltGrTypes(self)
        self._memory = memory
        self._background = Background(self)
        self._menus: list[ActionMenu] = []
        self.workbench: ProjectWorkbench | None = None
        self._set_theme(self._theme())
        QGuiApplication.styleHints().colorSchemeChanged.connect(self._follow_system_theme)
        self._examples = {text: partial(self._open_example, example) for text, example in _EXAMPLES.items()}
        own_projects = {"New project": self._new, "Open a folder": self._browse}
        self._welcome = WelcomePage({**self._examples, **own_projects}, self.open_project)
        self._opening = styled(Message("Opening…"), "canvas")
        self._stack = QStackedWidget()
        self._stack.addWidget(self._welcome)
        self._stack.addWidget(self._opening)
        self.setCentralWidget(self._stack)
        self.notices = NoticeOverlay(self)
        self._take_first_size()
        self._show_welcome()

    def announce(self, notice: Notice) -> None:
        """Shows a notice. It may be called from any thread."""
        self._background.post(partial(self.notices.show, notice))

    def resume(self) -> None:
        """Opens the project that was open last time."""
        if (path := self._memory.recall("open", str, "")) and Path(path).exists():
            self.open_project(Path(path))

    def open_project(self, path: Path, create: bool = False, example: Example | None = None) -> None:
        def load(_: Task) -> "Project":
            from tablemill.api import Project

            return Project.create(path, example.name if example else None) if create else Project(path)

        def start() -> None:
            self.notices.clear()
            self._stack.setCurrentWidget(self._opening)
            self._background.run(load, partial(self._adopt, example=example), failed=self._refuse, lane=Lane.SAVE)

        if not self._background.pending:
            self._leave_project(start)

    def leave_anyway(self, then: Callable[[], object]) -> None:
        self._drop_workbench()
        then()

    def closeEvent(self, event: QCloseEvent) -> None:
        self._memory.keep("geometry", bytes(self.saveGeometry().data()))
        self._memory.flush()
        if self.workbench and (reasons := self.workbench.reasons_to_stay()):
            event.ignore()
            self._ask_to_leave(reasons, self.close)
        else:
            self._drop_workbench()
            self._background.close()

    def _take_first_size(self) -> None:
        """That of last time, or a roomy one. If it does not fit this screen, the window fills the screen."""
        if not self.restoreGeometry(QByteArray(self._memory.recall("geometry", bytes, b""))):
            self.resize(scaled(1440), scaled(900))
        if not (self.isMaximized() or self.isFullScreen()) and self.size().boundedTo(room_for(self)) != self.size():
            self.resize(self.size().boundedTo(room_for(self)))
            self.move(self.screen().availableGeometry().topLeft())
            self.setWindowState(Qt.WindowState.WindowMaximized)

    def _open_example(self, example: Example) -> None:
        path = projects_home() / example.folder
        self.open_project(path, create=not path.exists(), example=example)

    def _new(self) -> None:
        ask_for_new_project(self, partial(self.open_project, create=True))

    def _browse(self) -> None:
        choose_folder(self, "Open a project", projects_home(), self.open_project)

    def _close_project(self) -> None:
        self._leave_project(partial(self._memory.keep, "open", ""))

    def _adopt(self, project: "Project", example: Example | None) -> None:
        from tablemill.ui.app.workbench import ProjectWorkbench

        self.panels_loaded.emit()
        self.workbench = ProjectWorkbench(project, self.commands)
        self.workbench.session.noticed.connect(self.notices.show)
        self.workbench.session.outdated.connect(self.notices.take_back)
        self._stack.setCurrentIndex(self._stack.addWidget(self.workbench))
        self.workbench.setFocus()
        self.setWindowTitle(f"{project.name} – Tablemill")
        recent = [project.path, *(path for path in self._recent() if path != project.path)]
        self._memory.keep("recent", [str(path) for path in recent[:_RECENT_PROJECTS]])
        self._memory.keep("open", str(project.path))
        self._build_menus()
        if example:
            self.workbench.session.show(*example.first_page)

    def _refuse(self, error: Failure) -> None:
        self._show_welcome()
        self.notices.show(Notice(explain(error), is_error=True))

    def _leave_project(self, then: Callable[[], object]) -> None:
        if self.workbench and (reasons := self.workbench.reasons_to_stay()):
            self._ask_to_leave(reasons, then)
        else:
            self.leave_anyway(then)

    def _ask_to_leave(self, reasons: list[str], then: Callable[[], object]) -> None:
        leave = partial(self.leave_anyway, then)
        confirm(self, "Close the project?", "\n\n".join(reasons), "Close anyway", leave, is_final=True)

    def _drop_workbench(self) -> None:
        if workbench := self.workbench:
            self.workbench = None
            self.notices.clear()
            self._stack.removeWidget(workbench)
            workbench.deleteLater()
            self._show_welcome()
            workbench.session.close()

    def _show_welcome(self) -> None:
        self.setWindowTitle("Tablemill")
        self._welcome.show_recent(self._recent())
        self._stack.setCurrentWidget(self._welcome)
        self._build_menus()

    def _recent(self) -> list[Path]:
        return [path for path in map(Path, self._memory.recall("recent", list[str], [])) if path.exists()]

    def _theme(self) -> str:
        return self._memory.recall("theme", str, THEMES[0])

    def _is_theme(self, name: str) -> bool:
        return self._theme() == name

    def _set_theme(self, name: str) -> None:
        self._memory.keep("theme", name)
        apply_theme(name)

    def _follow_system_theme(self) -> None:
        apply_theme(self._theme())

    def commands(self) -> list[Action]:
        themes = (
            Action(
                f"{name.title()} theme",
                partial(self._set_theme, name),
                (),
                "View",
                9,
                checked=partial(self._is_theme, name),
            )
            for name in THEMES
        )
        return [
            Action("New project…", self._new, ("Ctrl+Shift+N",), "File", 5),
            Action("Open project…", self._browse, ("Ctrl+O",), "File", 5),
            *(Action(text, run, (), "Help", 1) for text, run in self._examples.items()),
            *map(self.notices.deferring_to_offer, self.workbench.commands() if self.workbench else []),
            Action("Close project", self._close_project, (), "File", 8, lambda: self.workbench),
            Action("Quit", self.close, ("Ctrl+Q",), "File", 9),
            *themes,
            Action("Manual", partial(show_manual, self), ("F1",), "Help"),
            Action("Keyboard shortcuts", lambda: show_shortcuts(self, self._commands_by_menu()), ("Shift+F1",), "Help"),
            Action("About Tablemill", partial(show_about, self), (), "Help"),
        ]

    def _commands_by_menu(self) -> dict[str, list[Action]]:
        commands = self.commands()
        return {name: actions for name in _MENUS if (actions := [each for each in commands if each.menu == name])}

    def _build_menus(self) -> None:
        self.menuBar().clear()
        for menu in self._menus:
            menu.deleteLater()
        self._menus = [ActionMenu(self, actions, f"&{name}") for name, actions in self._commands_by_menu().items()]
        for menu in self._menus:
            self.menuBar().addMenu(menu)


def report_unexpected(
    window: MainWindow, log: Path, kind: type[BaseException], error: BaseException | None, trace: TracebackType | None
) -> None:
    with suppress(OSError):  # the notice matters more
        log.parent.mkdir(parents=True, exist_ok=True)
        with log.open("a", encoding="utf-8") as file:
            print(datetime.now().astimezone(), "".join(traceback.format_exception(kind, error, trace)), file=file)
    if any(frame.f_code is NoticeOverlay.show.__code__ for frame, _ in traceback.walk_tb(trace)):
        return  # a notice about it would fail too, and so on for ever
    window.announce(Notice(f"Something went wrong in Tablemill: {error!r}. Details are in {log}.", is_error=True))
