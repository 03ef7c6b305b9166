"""Asks for a format and a file, and exports a table or a result to it."""

import os
from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QFileDialog, QWidget

from tablemill.model.errors import InvalidInput
from tablemill.model.imports import EXPORT_FORMATS
from tablemill.model.task import Task
from tablemill.model.wording import counted
from tablemill.ui.components.session import ProjectSession
from tablemill.ui.components.storage_work import WorkDialog
from tablemill.ui.kit.actions import Action
from tablemill.ui.kit.dialogs import form
from tablemill.ui.kit.fields import Choice, LineEdit, check_box
from tablemill.ui.kit.widgets import button, label, row

Write = Callable[[Path, bool, Task], int]  # takes the file and "exact", and returns the number of rows


class ExportDialog(WorkDialog):
    def __init__(
        self, parent: QWidget, session: ProjectSession, name: str, write: Write, rows: QWidget | None = None
    ) -> None:
        """`write` runs in the background. `rows` is a field that asks which rows to write."""
        super().__init__(parent, session, f"Export {name}", "Export", self._export)
        self._write = write
        folder, suffix = session.memory.recall("export", tuple[str, str], (str(Path.home()), ".xlsx"))
        self._format = Choice(EXPORT_FORMATS, suffix)
        self._file = LineEdit(str(Path(folder, name + suffix)))
        self._file.setAccessibleName("File")
        self._exact = check_box("Write values exactly as stored")
        self._hint = label(
            "Otherwise text that a spreadsheet would run as a formula gets an apostrophe.", "muted", True
        )
        self._warning = label(role="bad", wrap=True)
        file = row(self._file, button("Browse…", self._browse), grow=self._file)
        fields = {**({"Rows": rows} if rows else {}), "Format": self._format}
        self.add(form({**fields, "File": file}), self._exact, self._hint, self._warning)
        self.setMinimumWidth(560)
        self._format.currentIndexChanged.connect(lambda: self._file.setText(str(self._path)))
        self._file.textEdited.connect(self._follow_extension)
        self._file.textChanged.connect(self._show_effect)
        self._show_effect()

    @property
    def _path(self) -> Path:
        """The typed name, with the extension of the chosen format."""
        typed = self._file.text().strip()
        known = next((suffix for suffix in EXPORT_FORMATS if typed.lower().endswith(suffix)), "")
        return Path.home() / (typed[: len(typed) - len(known)].removeprefix("~/") + self._format.value)

    def _follow_extension(self, text: str) -> None:
        if (suffix := Path(text).suffix.lower()) in EXPORT_FORMATS:
            self._format.show_options(EXPORT_FORMATS, suffix)
            self._show_effect()

    def _show_effect(self) -> None:
        exists = os.path.exists(self._path)  # noqa: PTH110 - Path.exists raises for a name that is too long
        self.ok.setText("Replace" if exists else "Export")
        self._warning.setText(f"{self._path.name} exists, and will be replaced.")
        self._warning.setVisible(exists)
        for widget in (self._exact, self._hint):
            widget.setVisible(self._format.value == ".csv")

    def _browse(self) -> None:
        dialog = QFileDialog(
            self, "Export to", str(self._path), f"{self._format.currentText()} (*{self._format.value})"
        )
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setOption(QFileDialog.Option.DontConfirmOverwrite)  # this dialog does
        dialog.fileSelected.connect(self._file.setText)
        dialog.fileSelected.connect(self._follow_extension)
        dialog.open()

    def _export(self) -> None:
        path, exact, session = self._path, self._exact.isChecked(), self._session
        if not path.suffix:
            raise InvalidInput("Give the file a name.")

        def done(rows: int) -> None:
            session.memory.keep("export", (str(path.parent), path.suffix))
            show = Action("Show folder", lambda: QDesktopServices.openUrl(QUrl.fromLocalFile(str(path.parent))))
            session.tell(f"Wrote {counted(rows, 'row')} to {path.name}", show)

        self.run(lambda task: self._write(path, exact, task), done)
