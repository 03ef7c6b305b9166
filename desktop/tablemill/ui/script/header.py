"""The top of the page of a script or a flow: its name, whether it is saved, and Run."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtWidgets import QWidget

from tablemill.model.errors import InvalidInput
from tablemill.model.languages import Language
from tablemill.ui.kit.actions import Action, pop_up
from tablemill.ui.kit.name_field import NameField
from tablemill.ui.kit.theme import icon
from tablemill.ui.kit.widgets import (
    STRETCH,
    ElidedLabel,
    Glyph,
    button,
    column,
    icon_button,
    label,
    panel,
    plain_tip,
    row,
)
from tablemill.ui.script.autosave import Autosaved, Definition
from tablemill.ui.script.details import check_name
from tablemill.ui.script.document import Document, Documents
from tablemill.ui.session import Session


class Header(QWidget):
    run_wanted = Signal()
    cancel_wanted = Signal()
    renamed = Signal(str)  # to a name that is free

    def __init__(
        self,
        session: Session,
        document: Autosaved[Any, Any],
        others: Callable[[], Sequence[Definition]],
        menu: Callable[[], list[Action]],
        facts: Sequence[QWidget],
        tool: QWidget,
    ) -> None:
        """The `facts` follow the name, and the `tool` stands before Run."""
        super().__init__()
        self._session, self._document, self._others = session, document, others
        self.name = NameField("title")
        self.name.renamed.connect(self._rename)
        self._description = ElidedLabel(role="hint")
        more = icon_button("dots-three-bold", "More", lambda: pop_up(more, menu()))
        self.run = button(" Run    F5", self.run_wanted.emit, "primary")
        self.run.setIcon(icon("mdi6.play", "on_accent"))
        self.run.setAccessibleName("Run")
        self.cancel = button("Cancel", self.cancel_wanted.emit, "danger")
        for each in (self.run, self.cancel):
            each.setFixedSize(104, 30)
        self.error = label(role="bad", wrap=True)
        self._banner = panel(
            row(Glyph("warning-fill", "bad"), self.error, margins=(12, 8, 12, 8), grow=self.error), "banner"
        )
        top = row(self.name, *facts, more, STRETCH, tool, self.run, self.cancel, spacing=14)
        for fact in facts:
            top.setAlignment(fact, Qt.AlignmentFlag.AlignVCenter)
        self.setLayout(column(top, self._description, self._banner, spacing=6))
        document.save_state_changed.connect(self._show)
        self._show()

    def show_running(self, is_running: bool) -> None:
        self.run.setVisible(not is_running)
        self.cancel.setVisible(is_running)

    def _show(self) -> None:
        document, value = self._document, self._document.value
        self.name.label.setText(value.name)
        self._description.setText(value.description.partition("\n")[0])
        self._description.setToolTip(plain_tip(value.description))
        self._description.setVisible(bool(value.description))
        self.error.setText(f"Changes cannot be saved for now. {document.save_error}")
        self._banner.setVisible(bool(document.save_error))

    def _rename(self, name: str) -> None:
        try:
            check_name(name, self._document.value, self._others())
        except InvalidInput as error:
            self._session.warn(str(error))
        else:
            self.renamed.emit(name)


class ScriptHeader(Header):
    """With the script's language and version."""

    def __init__(
        self,
        session: Session,
        documents: Documents,
        document: Document,
        views: QWidget,
        menu: Callable[[], list[Action]],
    ) -> None:
        self._language = button("", self._choose_language, "chip", "The language that the script is written in")
        self._language.setIcon(icon("caret-down"))
        self._language.setIconSize(QSize(11, 11))
        self._language.setLayoutDirection(Qt.LayoutDirection.RightToLeft)
        self._language.setAccessibleName("Language")
        show_versions = partial(session.show, f"{documents.kind} versions", document.value.id)
        self.versions = button("", show_versions, "quiet", "All versions")
        self.versions.setAccessibleName("Versions")
        self._script = document
        super().__init__(session, document, documents.current, menu, [self._language, self.versions], views)
        self.renamed.connect(lambda name: document.edit(f"Rename to {name}", replace(document.value, name=name)))

    def _show(self) -> None:
        super()._show()
        document = self._script
        self._language.setText(f"{document.value.language.label} ")
        self.versions.setText(f"Version {document.version} · {document.save_state}" if document.version else "")

    def _choose_language(self) -> None:
        document = self._script

        def choice(language: Language) -> Action:
            def choose() -> None:
                document.edit(f"Switch to {language.label}", replace(document.value, language=language))

            return Action(language.label, choose, checked=lambda: document.value.language is language)

        pop_up(self._language, map(choice, Language))
