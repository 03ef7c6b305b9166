"""What transformations, workspaces and shared code have beyond other documents: folders, a language and codes."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import groupby

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QPlainTextEdit, QSpinBox

from tablemill.model import edits
from tablemill.model.languages import Language
from tablemill.model.names import one_line
from tablemill.model.transformation import MAX_QUERY_TIMEOUT, Transformation
from tablemill.ui.components.documents.document_feature import DocumentFeature
from tablemill.ui.components.documents.open_document import OpenDocuments
from tablemill.ui.components.documents.script_document import ScriptDocument
from tablemill.ui.components.navigation import NavigatorNode
from tablemill.ui.components.script.script_page import ScriptPage, script_in_front
from tablemill.ui.components.session import Address, DocumentLibrary, ProjectSession
from tablemill.ui.components.tabs import Tabs
from tablemill.ui.kit.actions import Action
from tablemill.ui.kit.dialogs import Dialog, form
from tablemill.ui.kit.fields import LineEdit, check_box
from tablemill.ui.kit.theme import scaled
from tablemill.ui.kit.widgets import column, configured

_IMPORTED_HABITS = {
    "skip_selects": "Skip statements that begin with SELECT",
    "literal_braces": "{{ name }} is text unless it is a variable",
    "keep_last_in_manifests": "If a key repeats in a manifest's table, keep the last row",
    "bizzflow": "Follow Bizzflow's tr and message checks",
}


class ScriptFeature(DocumentFeature[Transformation, ScriptDocument]):
    """A subclass supplies a `ScriptPage` and the look of a row. Other features extend each page from `page_made`."""

    _DETAILS_LABEL = "Rename, describe or move…"

    def __init__(
        self, session: ProjectSession, tabs: Tabs, library: DocumentLibrary[Transformation], shortcut: str
    ) -> None:
        super().__init__(session, tabs, OpenDocuments(session, library, ScriptDocument), shortcut)

    def create(self, folder: str = "") -> None:
        def store(details: Transformation) -> None:
            self.store_copy(edits.insert_block(details, edits.new_block(details)))

        self._ask_for_details(Transformation("", "", folder=folder), store)

    def open_new(self, model: Transformation, then: Callable[[ScriptPage], object]) -> None:
        """Stores a new document without asking for its details, and calls `then` with its page once that is shown."""

        def stored(document: Transformation) -> None:
            def hand_over() -> None:
                if (page := script_in_front(self._tabs)) and page.document.value.id == document.id:
                    then(page)

            if script_in_front(self._tabs):
                hand_over()
            else:  # Its tab makes the page when the listing has been read again.
                self._library.changed.connect(hand_over, Qt.ConnectionType.SingleShotConnection)

        self.store_copy(model, stored)

    def reveal(self, id: str, index: int, offset: int) -> None:
        """Opens a document at a place in one of its codes."""
        self._session.show(self._kind, id)
        if page := script_in_front(self._tabs):
            for _, code in list(page.document.value.codes())[index : index + 1]:
                page.reveal(code.key, offset)

    def _nodes(self, documents: list[Transformation]) -> list[NavigatorNode]:
        children = []
        for folder, group in groupby(sorted(documents, key=lambda d: (not d.folder, d.folder)), lambda d: d.folder):
            nodes = [self._node(document) for document in group]
            children += [self._folder_node(folder, nodes)] if folder else nodes
        return children

    def _folder_node(self, folder: str, nodes: list[NavigatorNode]) -> NavigatorNode:
        menu = [Action(f"New {self._kind} here…", partial(self.create, folder))]
        return NavigatorNode(
            Address(f"{self._kind} folder", folder), folder, children=nodes, starts_open=True, menu=lambda: menu
        )

    def _row_state(self, document: Transformation) -> object:
        return super()._row_state(document), document.folder

    def _ask_for_details(self, document: Transformation, then: Callable[[Transformation], object]) -> None:
        name = LineEdit(document.name)
        folder = configured(QComboBox(), editable=True)
        folder.addItems(sorted({other.folder for other in self.documents.current()}))
        folder.setCurrentText(document.folder)
        language = QComboBox()
        languages = [document.language] if document.connection or document.language.needs_server else Language.local()
        language.addItems([each.label for each in languages])
        language.setCurrentText(document.language.label)
        description = configured(QPlainTextEdit(document.description), tabChangesFocus=True)
        description.setFixedHeight(scaled(84))
        timeout = configured(
            QSpinBox(), minimum=1, maximum=MAX_QUERY_TIMEOUT, suffix=" s for each statement or script code"
        )
        timeout.setValue(document.query_timeout)
        habits = {name: check_box(text, getattr(document, name)) for name, text in _IMPORTED_HABITS.items()}

        def accept() -> None:
            self.documents.check_name(one_line(name.text()), document)
            then(
                replace(
                    document,
                    name=one_line(name.text()),
                    folder=one_line(folder.currentText()),
                    language=languages[language.currentIndex()],
                    description=description.toPlainText(),
                    query_timeout=timeout.value(),
                    skip_selects=habits["skip_selects"].isChecked(),
                    literal_braces=habits["literal_braces"].isChecked(),
                    keep_last_in_manifests=habits["keep_last_in_manifests"].isChecked(),
                    bizzflow=habits["bizzflow"].isChecked(),
                )
            )

        dialog = Dialog(self._tabs, *(("Details", "Apply") if document.id else (f"New {self._kind}", "Create")), accept)
        dialog.add(
            form(
                {
                    "Name": name,
                    "Folder": folder,
                    "Language": language,
                    "Description": description,
                    "Query timeout": timeout,
                }
                | ({"When it runs": column(*habits.values(), spacing=6)} if document.id else {})
            )
        )
        dialog.open()
        name.selectAll()
        name.setFocus()
