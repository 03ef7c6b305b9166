"""The box for a step's formula, which completes columns and functions as they are typed."""

from collections.abc import Callable, Sequence
from typing import Any

from PySide6.QtCore import QEvent, QRect, Qt
from PySide6.QtGui import QFocusEvent, QKeyEvent, QKeySequence

from tablemill.catalog.formulas import complete_formula
from tablemill.catalog.specification import Parameter
from tablemill.model.tables import Column
from tablemill.sql.editor.completion import Completions, Known
from tablemill.ui.components.editor.sql_editor import CompletionPopup, SqlEditor
from tablemill.ui.components.editor.text_operations import from_qt, to_qt
from tablemill.ui.features.steps.parameter_fields import Changed, Columns, TextField
from tablemill.ui.kit.actions import native_keys
from tablemill.ui.kit.widgets import position_in

_ACCEPTING_KEYS = (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Tab)


class FormulaField(TextField):
    def __init__(self, parameter: Parameter, changed: Changed, known: Callable[[], Known]) -> None:
        super().__init__(parameter, changed)
        self._known = known
        self._columns: Sequence[Column] = ()
        self._completions = Completions(0, 0)
        self.popup: CompletionPopup | None = None
        self.setToolTip(f"Type [ or press {native_keys(SqlEditor.COMPLETION_KEYS)} for the columns")
        self.textEdited.connect(self._complete_word)

    def show_value(self, value: Any, columns: Columns) -> None:
        self._columns = [column for table in columns for column in table]
        super().show_value(value, columns)

    def complete(self) -> None:
        self._completions = start, end, suggestions = complete_formula(
            self.text(), self._offset, self._columns, self._known()
        )
        if not suggestions or any(each.label.lower() == self.text()[start:end].lower() for each in suggestions):
            self._close_popup()
            return
        if self.popup is None:
            self.popup = CompletionPopup(self.window())
            self.popup.itemClicked.connect(self._accept)
            self.destroyed.connect(self.popup.deleteLater)
        self.popup.offer(suggestions)
        caret = self.cursorRect()
        self.popup.show_beside(QRect(position_in(self.window(), self, caret.topLeft()), caret.size()))

    def event(self, event: QEvent) -> bool:
        """Keys are taken here, before Tab moves the focus and before the window's shortcuts."""
        if isinstance(event, QKeyEvent) and (action := self._action_for(event)):
            event.accept()
            if event.type() is QEvent.Type.KeyPress:
                action()
            return True
        if event.type() in (QEvent.Type.KeyPress, QEvent.Type.MouseButtonPress, QEvent.Type.Hide):
            self._close_popup()  # Typing opens it again, for the text as it is then.
        return super().event(event)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self._close_popup()
        super().focusOutEvent(event)

    @property
    def _offset(self) -> int:
        return from_qt(self.text(), self.cursorPosition())

    def _action_for(self, event: QKeyEvent) -> Callable[[], object] | None:
        if QKeySequence(event.keyCombination()) == QKeySequence(SqlEditor.COMPLETION_KEYS):
            return self.complete
        if not (popup := self.popup):
            return None
        actions: dict[int, Callable[[], object]] = {
            **dict.fromkeys(_ACCEPTING_KEYS, self._accept),
            Qt.Key.Key_Up: lambda: popup.step(-1),
            Qt.Key.Key_Down: lambda: popup.step(1),
            Qt.Key.Key_Escape: self._close_popup,
        }
        return actions.get(event.key())

    def _complete_word(self) -> None:
        before = self.text()[: self._offset]
        if before[-1:].isalnum() or before.endswith(("_", "{{")) or before.rfind("[") > before.rfind("]"):
            self.complete()

    def _accept(self) -> None:
        if self.popup:
            (start, end, suggestions), text = self._completions, self.text()
            insert = suggestions[self.popup.currentRow()].insert
            end += insert.endswith("(") and text[end : end + 1] == "("
            self.setSelection(to_qt(text, start), to_qt(text, end) - to_qt(text, start))
            self.insert(insert)
            self._close_popup()

    def _close_popup(self) -> None:
        if self.popup:
            self.popup.hide()
            self.popup.deleteLater()
            self.popup = None
