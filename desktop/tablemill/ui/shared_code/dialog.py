"""Picks the shared code to put into a block."""

from PySide6.QtWidgets import QListWidget, QWidget

from tablemill.model import edits
from tablemill.model.shared_code import link_to, snippet_sql
from tablemill.model.transformation import Code, Transformation
from tablemill.ui.editor.viewer import CodeViewer
from tablemill.ui.kit.tab_order import OrderedDialog
from tablemill.ui.kit.widgets import button, configured, label, row
from tablemill.ui.script.document import Document


class InsertDialog(OrderedDialog):
    def __init__(self, parent: QWidget, document: Document, block_key: int, snippets: list[Transformation]) -> None:
        super().__init__(parent, "Insert shared code", "Insert a link", lambda: self._insert(link_to(self._chosen)))
        self._document, self._block_key, self._snippets = document, block_key, snippets
        self._names, text = (
            configured(QListWidget(), accessibleName="Shared code", maximumWidth=220),
            CodeViewer("Code"),
        )
        text.highlighter.follow(document.value.language)
        self._names.addItems([snippet.name for snippet in snippets])
        self._names.currentRowChanged.connect(lambda: text.setPlainText(snippet_sql(self._chosen)))
        self._names.setCurrentRow(0)
        self.footer.insertWidget(2, button("Insert a copy", self._insert_copy))
        both = row(self._names, text, grow=text)
        self.add(both, label("A link follows later edits of the shared code; a copy does not.", "muted"), grow=both)
        self.resize(920, 420)
        self._names.setFocus()

    @property
    def _chosen(self) -> Transformation:
        return self._snippets[self._names.currentRow()]

    def _insert(self, code: Code) -> None:
        self._document.edit(f"Insert {code.name}", edits.insert_code(self._document.value, code, self._block_key))

    def _insert_copy(self) -> None:
        self._insert(Code(self._chosen.name, snippet_sql(self._chosen)))
        self.close()
