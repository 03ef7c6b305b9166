"""Help's snippet for the settings of an MCP client."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QPlainTextEdit, QWidget

from tablemill.assistant.client_settings import client_settings
from tablemill.ui.components.feature import Feature
from tablemill.ui.kit.actions import Action
from tablemill.ui.kit.dialogs import Dialog
from tablemill.ui.kit.fields import check_box
from tablemill.ui.kit.widgets import configured, label, styled

_ADVICE = (
    "Paste this into the MCP settings of your assistant's app. It can then read this project, and asks you before "
    "every change. What it reads goes wherever that app runs its model, which is often another computer."
)


class McpSettingsFeature(Feature):
    def commands(self) -> list[Action]:
        return [Action("Connect an MCP client…", self._show, (), "Help")]

    def _show(self) -> None:
        McpSettingsDialog(self._tabs, self._session.project.path, self._session.tell).open()


class McpSettingsDialog(Dialog):
    def __init__(self, parent: QWidget, project: Path, tell: Callable[[str], object]) -> None:
        super().__init__(parent, "Connect an MCP client", "Copy", self._copy)
        self._project, self._tell = project, tell
        self._snippet = styled(configured(QPlainTextEdit(), readOnly=True, accessibleName="Settings"), "editor")
        self._snippet.setMinimumHeight(270)
        self.setMinimumWidth(620)
        self._with_values = check_box("Let it see the values in cells", checked=True)
        self._with_values.toggled.connect(self._show_snippet)
        self.add(label(_ADVICE, wrap=True), self._snippet, self._with_values, grow=self._snippet)
        self._show_snippet()

    def _show_snippet(self) -> None:
        self._snippet.setPlainText(client_settings(self._project, self._with_values.isChecked()))

    def _copy(self) -> None:
        QGuiApplication.clipboard().setText(self._snippet.toPlainText())
        self._tell("Copied the settings for an MCP client")
