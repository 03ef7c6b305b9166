"""Fields for typing and choosing values."""

from collections.abc import Iterable, Mapping
from typing import Generic, TypeVar

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QWheelEvent
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QLineEdit,  # noqa: TID251
    QSizePolicy,
    QWidget,
)

from tablemill.model.names import one_line
from tablemill.ui.kit.theme import icon
from tablemill.ui.kit.widgets import ElidedLabel, configured, literal, row, styled

T = TypeVar("T")


class LineEdit(QLineEdit):
    """A field for text of any length. Qt's own silently cuts it off after 32,767 characters."""

    def __init__(self, text: str = "") -> None:
        super().__init__()
        self.setMaxLength(2**31 - 1)
        self.setText(text)


def search_field(placeholder: str) -> LineEdit:
    made = styled(LineEdit(), "search")
    made.setPlaceholderText(placeholder)
    made.setAccessibleName(placeholder)
    made.addAction(icon("magnifying-glass"), LineEdit.ActionPosition.LeadingPosition)
    return made


class NameField(QWidget):
    renamed = Signal(str)

    def __init__(self, role: str = "") -> None:
        super().__init__()
        self.label = ElidedLabel(role=role)
        self.field = styled(LineEdit(), "inline")
        self.field.setAccessibleName("Name")
        self.field.setMinimumWidth(240)
        self.field.editingFinished.connect(self._finish)
        self.setLayout(row(self.label, self.field))
        self.field.hide()

    def start_editing(self) -> None:
        self.field.setText(self.label.text())
        self.field.selectAll()
        self.label.hide()
        self.field.show()
        self.field.setFocus()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.start_editing()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.field.setText(self.label.text())
            self._finish()

    def _finish(self) -> None:
        if self.label.isHidden():
            self.label.show()
            if self.field.hasFocus() and (owner := self.parentWidget()):
                owner.setFocus()
            self.field.hide()
            if (name := one_line(self.field.text())) and name != self.label.text():
                self.renamed.emit(name)


def check_box(text: str, checked: bool = False) -> QCheckBox:
    made = configured(QCheckBox(literal(text)), checked=checked)
    made.setSizePolicy(QSizePolicy.Policy.Maximum, QSizePolicy.Policy.Fixed)
    return made


def open_choice(options: Iterable[str], text: str, placeholder: str = "") -> QComboBox:
    """A list to pick from, or to type into."""
    made = configured(QComboBox(), editable=True, minimumContentsLength=10)
    made.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
    made.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    if editor := made.lineEdit():
        editor.setPlaceholderText(placeholder)
    offer(made, options)
    made.setCurrentText(text)
    return made


def offer(choice: QComboBox, options: Iterable[str]) -> None:
    """Replaces the list of an `open_choice`, and keeps its text."""
    text = choice.currentText()
    choice.blockSignals(True)
    choice.clear()
    choice.addItems(list(options))
    choice.setCurrentText(text)
    choice.blockSignals(False)


class Choice(QComboBox, Generic[T]):
    """A drop-down list of typed values, each with its label."""

    def __init__(self, labels: Mapping[T, str], value: T) -> None:
        super().__init__()
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(6)
        self.show_options(labels, value)

    def show_options(self, labels: Mapping[T, str], value: T) -> None:
        """Replaces the options and selects `value`, which is added if it is not among them."""
        self._values = list(dict.fromkeys([*labels, value]))
        self.blockSignals(True)
        self.clear()
        self.addItems([labels.get(each, str(each)) for each in self._values])
        self.setCurrentIndex(self._values.index(value))
        self.blockSignals(False)

    @property
    def value(self) -> T:
        return self._values[self.currentIndex()]

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # scrolling past must not change a setting
