"""The widgets of a form, made from the parameters in a specification."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import QCheckBox, QComboBox, QGridLayout, QWidget

from tablemill.catalog.specification import Parameter
from tablemill.model.names import match_name
from tablemill.model.steps import Value
from tablemill.model.tables import Column
from tablemill.ui.kit.fields import LineEdit
from tablemill.ui.kit.painting import draw_text
from tablemill.ui.kit.theme import font
from tablemill.ui.kit.widgets import column, icon_button, panel

Columns = Sequence[Sequence[Column]]  # of each input
Changed = Callable[[], object]
_PLACEHOLDERS = {"numeric": "0", "date": "YYYY-MM-DD", "timestamp": "YYYY-MM-DD hh:mm:ss"}


class ValuePicker(QComboBox):
    """A drop-down list whose value may be one that it does not offer, such as a column that is gone."""

    def __init__(self, changed: Changed, placeholder: str = "Choose…") -> None:
        super().__init__()
        self._shown: object = None
        self._placeholder = placeholder
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(3)
        self.currentIndexChanged.connect(lambda _: changed())

    def value(self) -> str:
        return self.currentData() or ""

    def offer(self, names: Mapping[str, str], value: str) -> None:
        """Fills the list and selects `value`. `names` has the label of each value."""
        value = match_name(value, names) or value
        names = {**names, value: value} if value and value not in names else names
        with QSignalBlocker(self):
            if (items := list(names.items())) != self._shown:
                self._shown = items
                self.clear()
                for id, name in items:
                    self.addItem(name, id)
            self.setCurrentIndex(self.findData(value))

    def setPlaceholderText(self, text: str) -> None:
        self._placeholder = text
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        """Paints the placeholder, because under a style sheet Qt's own looks like a value."""
        super().paintEvent(event)
        if self.currentIndex() < 0 and not self.isEditable():
            with QPainter(self) as painter:
                draw_text(painter, self.rect().adjusted(8, 0, -24, 0), self._placeholder, font(), "muted")

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # scrolling past a form must not change it


class ChoiceField(ValuePicker):
    def __init__(self, parameter: Parameter, changed: Changed) -> None:
        super().__init__(changed, parameter.hint or ("Choose…" if parameter.options else "Column…"))
        self._parameter = parameter

    def show_value(self, value: Any, columns: Columns) -> None:
        parameter = self._parameter
        own = columns[parameter.input] if parameter.input < len(columns) else ()
        fitting = {each.name: each.name for each in own if parameter.fits(each)}
        names = {option.id: option.name for option in parameter.options} or fitting
        if value and parameter.type == "column" and parameter.default == "":  # An optional column can be taken back.
            names = {**names, "": parameter.hint or "None"}
        self.offer(names, str(value or parameter.default or ""))


class OpenChoiceField(ChoiceField):
    """A choice that can be typed into, for a parameter that is only guessed to name a column."""

    def __init__(self, parameter: Parameter, changed: Changed) -> None:
        super().__init__(parameter, lambda: None)
        self.setEditable(True)
        self.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        self.editTextChanged.connect(lambda _: changed())

    def value(self) -> str:
        return self.currentText()

    def show_value(self, value: Any, columns: Columns) -> None:
        if not (self.hasFocus() and value == self.value()):
            super().show_value(value, columns)


class TextField(LineEdit):
    def __init__(self, parameter: Parameter, changed: Changed) -> None:
        super().__init__()
        self.setPlaceholderText(parameter.hint or str(parameter.default or "") or _PLACEHOLDERS.get(parameter.type, ""))
        self.textEdited.connect(lambda _: changed())

    def value(self) -> str:
        return self.text()

    def show_value(self, value: Any, columns: Columns) -> None:
        if self.text() != (text := str(value or "")):
            self.setText(text)


class FlagField(QCheckBox):
    def __init__(self, parameter: Parameter, changed: Changed) -> None:
        super().__init__()
        self._default = parameter.default
        self.clicked.connect(lambda: changed())

    def value(self) -> str:
        return str(self.isChecked()).lower()

    def show_value(self, value: Any, columns: Columns) -> None:
        self.setChecked(str(value or self._default).lower() in ("true", "yes", "1"))


class ItemsField(QWidget):
    """The field of a list parameter: a line for each item, and a blank one for the next."""

    def __init__(self, parameter: Parameter, changed: Changed, is_narrow: bool) -> None:
        super().__init__()
        self._parameter, self._changed = parameter, changed
        self._per_row = 2 if is_narrow and len(parameter.fields) > 3 else len(parameter.fields) or 1
        self._parts = parameter.fields or (parameter.item(),)
        self._hint = "" if parameter.fields else parameter.hint  # It says what an empty list means.
        self._lines: dict[QWidget, dict[str, Field]] = {}
        self._columns: Columns = ()
        self._stack = column(spacing=4)
        self.setLayout(self._stack)

    def value(self) -> Value:
        items = [item for item in map(self._item, self._lines.values()) if item]
        return [*items] if self._parameter.fields else [item[self._parameter.id] for item in items]

    def show_value(self, value: Any, columns: Columns) -> None:
        parameter, self._columns = self._parameter, columns
        items = [self._item(line) for line in self._lines.values()]
        if (value or []) != self.value():
            items = (
                parameter.rows(value or [])
                if parameter.fields
                else [{parameter.id: text} for text in parameter.texts(value or [])]
            )
        items += [{}] * (not items or bool(items[-1]))
        while len(self._lines) > len(items):
            self._drop(list(self._lines)[-1])
        while len(self._lines) < len(items):
            self._add_line()
        for number, (line, item) in enumerate(zip(self._lines.values(), items, strict=True), 1):
            for part in self._parts:
                line[part.id].show_value(item.get(part.id), columns)
                line[part.id].setAccessibleName(f"{part.name} {number}")
                if self._hint and isinstance(field := line[part.id], TextField | ValuePicker):
                    field.setPlaceholderText(self._hint if len(items) == 1 else "Add…")

    def _item(self, line: Mapping[str, "Field"]) -> dict[str, str]:
        """The values of a line. It is empty if nothing was filled in."""
        values = {part.id: str(line[part.id].value()) for part in self._parts}
        is_touched = any(values[part.id] not in ("", part.default) for part in self._parts)
        return {id: value for id, value in values.items() if value} if is_touched else {}

    def _add_line(self) -> None:
        fields = {part.id: field_for(part, self._edited) for part in self._parts}
        layout = QGridLayout()
        layout.setSpacing(4)
        layout.setContentsMargins(0, 0, 0, 0)
        for at, part in enumerate(self._parts):
            layout.addWidget(field := fields[part.id], *divmod(at, self._per_row))
            layout.setColumnStretch(at % self._per_row, 1)
            if isinstance(field, TextField):
                field.setPlaceholderText(part.name if self._parameter.fields else "Add…")
        line = panel(layout)
        layout.addWidget(icon_button("x", "Remove this line", lambda: self._remove(line), "faint"), 0, self._per_row)
        self._lines[line] = fields
        self._stack.addWidget(line)

    def _remove(self, line: QWidget) -> None:
        self._drop(line)
        self._edited()

    def _drop(self, line: QWidget) -> None:
        del self._lines[line]
        line.hide()
        line.deleteLater()

    def _edited(self) -> None:
        self.show_value(self.value(), self._columns)
        self._changed()


Field = ChoiceField | TextField | FlagField | ItemsField


def field_for(parameter: Parameter, changed: Changed, is_narrow: bool = False) -> Field:
    if parameter.is_list:
        return ItemsField(parameter, changed, is_narrow)
    if parameter.options or parameter.type == "column":
        return (OpenChoiceField if parameter.is_guessed else ChoiceField)(parameter, changed)
    return (FlagField if parameter.type == "boolean" else TextField)(parameter, changed)


def values_of(fields: Mapping[str, Field]) -> dict[str, Value]:
    return {id: value for id, field in fields.items() if (value := field.value())}
