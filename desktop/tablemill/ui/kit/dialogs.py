"""Dialogs. They open with `open()` and answer through a callback, so no nested event loop ever runs."""

from collections.abc import Callable, Iterable
from pathlib import Path

from PySide6.QtCore import QEvent, QSize, Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QAbstractItemView, QDialog, QFileDialog, QFormLayout, QLayout, QWidget

from tablemill.model.errors import TablemillError, explain
from tablemill.ui.kit.screen import room_for
from tablemill.ui.kit.theme import scaled
from tablemill.ui.kit.widgets import STRETCH, Item, button, column, label, panel, row, scrolling


class Dialog(QDialog):
    """A title, a body and two buttons. If `on_accept` raises a `TablemillError`, it is shown and the dialog stays.

    A size or minimum width that is set before it opens grows with the font, and gives way to the screen.
    """

    def __init__(self, parent: QWidget, title: str, verb: str, on_accept: Callable[[], object]) -> None:
        super().__init__(parent.window())
        self._on_accept, self._is_sized = on_accept, False
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(460)
        self.error = label(role="bad", wrap=True)
        self.ok = button(verb, self.accept, "primary")
        self.ok.setDefault(True)
        self.body = column(spacing=10)
        self.cancel = button("Cancel", self.reject)
        self.footer = row(STRETCH, self.cancel, self.ok)
        heading = label(title, "title", wrap=True)
        parts = (heading, self.body, self.error, self.footer)
        self._parts = column(*parts, spacing=14, margins=(22, 18, 22, 18), grow=self.body)
        self.setLayout(self._parts)
        self.error.hide()

    def add(self, *items: Item, grow: Item = None) -> None:
        self.body.addLayout(column(*items, spacing=10, grow=grow), int(grow is not None))

    def show_error(self, message: str) -> None:
        self.error.setText(message)
        self.error.setVisible(bool(message))
        if message and self.isVisible():  # Qt would squeeze the fields to make room for its lines
            self._fit(QSize(self.width(), max(self.height(), self.heightForWidth(self.width()))))

    def showEvent(self, event: QShowEvent) -> None:
        if not self._is_sized:
            self._is_sized, is_wished = True, self.testAttribute(Qt.WidgetAttribute.WA_Resized)
            width = max(scaled(self.minimumWidth()), self.minimumSizeHint().width())
            self.setMinimumWidth(min(width, room_for(self).width()))
            height = max(self.heightForWidth(self.width()), 0) or self.height()
            self._fit(QSize(scaled(self.width()), scaled(self.height())) if is_wished else QSize(self.width(), height))
        super().showEvent(event)
        views: Iterable[QAbstractItemView] = self.findChildren(QAbstractItemView)
        for view in views:
            view.doItemsLayout()  # it may have measured its rows before the style sheet reached it

    def accept(self) -> None:
        if self._attempt():
            super().accept()

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.LayoutRequest and self._is_sized:
            self._fit(self.size())
        return super().event(event)

    def _fit(self, size: QSize) -> None:
        """Takes that size, if the texts and the screen allow it. A body too large for the screen scrolls."""
        room = room_for(self)
        size = size.boundedTo(room)
        least = self.minimumSizeHint().expandedTo(QSize(0, self._parts.minimumHeightForWidth(size.width())))
        if least.boundedTo(room) != least and self.body.parentWidget() is self:
            self._parts.removeItem(self.body)
            area = scrolling(panel(self.body))
            self._parts.insertWidget(1, area, 1)
            area.show()
            self._parts.activate()
        self.resize(size.expandedTo(least).boundedTo(room))

    def _attempt(self) -> bool:
        self.show_error("")
        try:
            self._on_accept()
        except (TablemillError, OSError) as error:
            self.show_error(explain(error))
            return False
        return True


def form(fields: dict[str, QWidget | QLayout]) -> QFormLayout:
    layout = QFormLayout()
    layout.setSpacing(10)
    layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    for name, field in fields.items():
        layout.addRow(label(name, "hint"), field)
        if isinstance(field, QWidget):
            field.setAccessibleName(name)
    return layout


def headed_fields(fields: dict[str, QWidget]) -> QLayout:
    """Side by side, each under its name."""
    line = row(spacing=12)
    for name, field in fields.items():
        field.setAccessibleName(name)
        line.addLayout(column(label(name, "muted"), field, spacing=3), 1)
    return line


def confirm(
    parent: QWidget, title: str, text: str, verb: str, then: Callable[[], object], is_final: bool = False
) -> Dialog:
    """Asks whether to go on. If that `is_final`, because it cannot be undone, Enter cancels."""
    dialog = Dialog(parent, title, verb, then)
    dialog.add(label(text, wrap=True))
    default = dialog.cancel if is_final else dialog.ok
    default.setDefault(True)
    dialog.open()
    default.setFocus()
    return dialog


def choose_folder(parent: QWidget, title: str, start: Path, then: Callable[[Path], object]) -> None:
    dialog = _file_dialog(parent, title, QFileDialog.FileMode.Directory, lambda paths: then(paths[0]))
    dialog.setOption(QFileDialog.Option.ShowDirsOnly)
    dialog.setDirectory(str(start if start.is_dir() else Path.home()))
    dialog.open()


def choose_files(
    parent: QWidget, title: str, name_filter: str, then: Callable[[list[Path]], object], folder: str = ""
) -> None:
    dialog = _file_dialog(parent, title, QFileDialog.FileMode.ExistingFiles, then)
    dialog.setNameFilter(name_filter)
    if folder:
        dialog.setDirectory(folder)
    dialog.open()


def choose_destination(parent: QWidget, title: str, name: str, then: Callable[[Path], object]) -> None:
    """Asks where to save a file. `name` is proposed, and its extension is added to a name that has none."""
    dialog = _file_dialog(parent, title, QFileDialog.FileMode.AnyFile, lambda paths: then(paths[0]))
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(Path(name).suffix)
    dialog.selectFile(name)
    dialog.open()


def _file_dialog(
    parent: QWidget, title: str, mode: QFileDialog.FileMode, then: Callable[[list[Path]], object]
) -> QFileDialog:
    dialog = QFileDialog(parent.window(), title)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setFileMode(mode)
    dialog.accepted.connect(lambda: then([Path(name) for name in dialog.selectedFiles()]))
    return dialog
