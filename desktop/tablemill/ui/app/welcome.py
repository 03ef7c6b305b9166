"""The page that shows while no project is open, and the dialog that makes one."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from PySide6.QtCore import QStandardPaths
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QLabel, QPushButton, QWidget

from tablemill.model.errors import InvalidInput
from tablemill.ui.kit.dialogs import Dialog, choose_folder, form
from tablemill.ui.kit.fields import LineEdit
from tablemill.ui.kit.paths import typed_path
from tablemill.ui.kit.theme import RESOURCES, scaled
from tablemill.ui.kit.widgets import STRETCH, ElidedLabel, button, column, label, panel, refill, row, styled


def projects_home() -> Path:
    return Path(QStandardPaths.writableLocation(QStandardPaths.StandardLocation.DocumentsLocation)) / "Tablemill"


class WelcomePage(QWidget):
    def __init__(
        self, start_actions: Mapping[str, Callable[[], object]], open_project: Callable[[Path], object]
    ) -> None:
        """`start_actions` maps each button's text to what it does. The first button is the recommended one."""
        super().__init__()
        self._open_project = open_project
        logo = QLabel()
        logo.setPixmap(QIcon(str(RESOURCES / "icon.svg")).pixmap(52, 52))
        buttons = [button(text, run, "" if at else "primary") for at, (text, run) in enumerate(start_actions.items())]
        self._recent = column(spacing=0, margins=(5, 5, 5, 5))
        middle = panel(
            column(
                row(logo, label("Tablemill", "hero"), STRETCH, spacing=14),
                label("Drop in files, shape them with steps or SQL, and report. All on this computer.", "hint"),
                6,
                row(*buttons, STRETCH),
                18,
                label("Recent projects", "heading"),
                panel(self._recent, "card"),
                spacing=12,
            )
        )
        middle.setFixedWidth(max(scaled(660), middle.sizeHint().width()))
        styled(self, "canvas").setLayout(column(STRETCH, row(STRETCH, middle, STRETCH), STRETCH, 60))

    def show_recent(self, paths: list[Path]) -> None:
        nothing = panel(row(label("Projects that you open are listed here.", "hint"), margins=(10, 10, 10, 10)))
        entries: list[QWidget] = [self._entry(path) for path in paths]
        refill(self._recent, *(entries or [nothing]))

    def _entry(self, path: Path) -> QPushButton:
        entry = button("", partial(self._open_project, path), "row")
        entry.setAccessibleName(path.name)
        entry.setFixedHeight(scaled(36))
        entry.setLayout(
            row(ElidedLabel(path.name), STRETCH, ElidedLabel(str(path.parent), "muted"), margins=(10, 0, 10, 0))
        )
        return entry


def ask_for_new_project(parent: QWidget, then: Callable[[Path], object]) -> None:
    name, location = LineEdit("My project"), LineEdit(str(projects_home()))
    name.selectAll()
    location.setAccessibleName("Location")

    def accept() -> None:
        if not name.text().strip() or any(character in name.text() for character in '/\\:*?"<>|'):
            raise InvalidInput('A project needs a name without / \\ : * ? " < > or |.')
        then(typed_path(location) / name.text().strip())

    def browse() -> None:
        choose_folder(dialog, "Location", Path(location.text()), lambda path: location.setText(str(path)))

    dialog = Dialog(parent, "New project", "Create", accept)
    dialog.add(form({"Name": name, "Location": row(location, button("Browse…", browse))}))
    dialog.add(label("A project is one folder. You can move it, zip it or keep it in git.", "muted"))
    dialog.open()
    name.setFocus()
