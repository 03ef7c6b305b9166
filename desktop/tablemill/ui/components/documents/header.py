"""The top of the page of a document: its name, its version, whether it is saved, and Run."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QWidget

from tablemill.model.documents import with_fields
from tablemill.model.errors import InvalidInput
from tablemill.ui.components.documents.open_document import OpenDocument, OpenDocuments
from tablemill.ui.components.session import ProjectSession
from tablemill.ui.kit.actions import Action, pop_up
from tablemill.ui.kit.fields import NameField
from tablemill.ui.kit.theme import icon
from tablemill.ui.kit.widgets import (
    STRETCH,
    ElidedLabel,
    Glyph,
    WrappingRow,
    button,
    column,
    icon_button,
    label,
    panel,
    plain_tip,
    row,
)


class DocumentHeader(QWidget):
    run_wanted = Signal()
    cancel_wanted = Signal()

    def __init__(
        self,
        session: ProjectSession,
        documents: OpenDocuments[Any, Any],
        document: OpenDocument[Any],
        menu: Callable[[], list[Action]],
        chip: QWidget,
        tool: QWidget,
    ) -> None:
        """`chip` is shown after the name, and `tool` before the Run button."""
        super().__init__()
        self._session, self._document, self._documents = session, document, documents
        self.name = NameField("title")
        self.name.renamed.connect(self._rename)
        self._description = ElidedLabel(role="hint")
        self.versions = button("", document.show_versions, "quiet", "All versions")
        self.versions.setAccessibleName("Versions")
        more = icon_button("dots-three-bold", "More", lambda: pop_up(more, menu()))
        self.run = button(" Run    F5", self.run_wanted.emit, "primary")
        self.run.setIcon(icon("mdi6.play", "on_accent"))
        self.run.setAccessibleName("Run")
        self.cancel = button("Cancel", self.cancel_wanted.emit, "danger")
        for each in (self.run, self.cancel):
            each.setMinimumSize(self.run.sizeHint().expandedTo(self.cancel.sizeHint()))  # one takes the other's place
        self.error = label(role="bad", wrap=True)
        self._banner = panel(
            row(Glyph("warning-fill", "bad"), self.error, margins=(12, 8, 12, 8), grow=self.error), "banner"
        )
        facts = row(self.name, chip, self.versions, more, STRETCH, spacing=14)
        for fact in (chip, self.versions):
            facts.setAlignment(fact, Qt.AlignmentFlag.AlignVCenter)
        top = WrappingRow(facts, row(tool, STRETCH, self.run, self.cancel, spacing=14))
        self.setLayout(column(top, self._description, self._banner, spacing=6))
        document.save_state_changed.connect(self._show)
        self._show()

    def show_running(self, is_running: bool) -> None:
        self.run.setVisible(not is_running)
        self.cancel.setVisible(is_running)

    def _show(self) -> None:
        document, value = self._document, self._document.value
        self.name.label.setText(value.name)
        self.versions.setText(f"Version {document.version} · {document.save_state}" if document.version else "")
        self._description.setText(value.description.partition("\n")[0])
        self._description.setToolTip(plain_tip(value.description))
        self._description.setVisible(bool(value.description))
        self.error.setText(f"Changes cannot be saved for now. {document.save_error}")
        self._banner.setVisible(bool(document.save_error))

    def _rename(self, name: str) -> None:
        try:
            self._documents.check_name(name, self._document.value)
        except InvalidInput as error:
            self._session.refuse(str(error))
        else:
            self._document.edit(f"Rename to {name}", with_fields(self._document.value, name=name))
