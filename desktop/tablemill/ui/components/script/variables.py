"""The card that lists a script's variables, and the dialog that edits them and their value sets."""

from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QGridLayout, QWidget

from tablemill.model.errors import InvalidInput
from tablemill.model.names import one_line, unused_name
from tablemill.model.variables import check_names
from tablemill.ui.components.documents.script_document import ScriptDocument
from tablemill.ui.kit.cards import ListCard, list_entry
from tablemill.ui.kit.fields import LineEdit
from tablemill.ui.kit.tab_order import OrderedDialog
from tablemill.ui.kit.widgets import (
    STRETCH,
    ElidedLabel,
    button,
    column,
    configured,
    icon_button,
    label,
    panel,
    refill,
    row,
    scrolling,
)


class VariablesCard(ListCard):
    def __init__(self, document: ScriptDocument) -> None:
        hint = "Write {{ name }} in a code or a mapping, and give it a value here."
        super().__init__("Variables", hint, ("Add a variable", partial(self.edit, "")))
        self._document = document
        self._shown: object = None
        document.changed.connect(self._show)
        self._show()

    def edit(self, name: str) -> None:
        """Opens the editor at this variable, adding it if it is new."""
        VariablesEditor(self, self._document, name).open()

    def _show(self) -> None:
        if (variables := list(self._document.value.variables.items())) != self._shown:
            self._shown = variables
            self.show_entries([self._entry(name, value) for name, value in variables])

    def _entry(self, name: str, value: str) -> QWidget:
        parts = (
            ElidedLabel(name, "variable"),
            STRETCH,
            configured(ElidedLabel(value[:200], "mono"), maximumWidth=130),
            4,
        )
        return list_entry(name, partial(self.edit, name), *parts)


class _ValueField(LineEdit):
    """A variable's value. In a value set, a blank field means the default, unless the set stored an empty text."""

    def __init__(self, text: str | None) -> None:
        super().__init__(text or "")
        self._is_set = text is not None
        self.textEdited.connect(lambda typed: setattr(self, "_is_set", bool(typed)))

    @property
    def value(self) -> str | None:
        return self.text() if self._is_set or self.text() else None


class VariablesEditor(OrderedDialog):
    def __init__(self, parent: QWidget, document: ScriptDocument, focus: str) -> None:
        super().__init__(parent, "Variables", "Apply", self._apply)
        self._document, value = document, document.value
        names = list(dict.fromkeys([*value.variables, focus]))
        self._names = [LineEdit(name) for name in names]
        self._titles = [LineEdit(title) for title in value.value_sets]
        columns = [value.variables, *value.value_sets.values()]
        self._values = [[_ValueField(each.get(name)) for each in columns] for name in names]
        self._table = column()
        area = scrolling(panel(column(self._table, STRETCH)))
        area.setMinimumSize(min(900, 480 + 130 * len(self._titles)), 220)
        adders = row(
            button("+ Variable", self._add_variable, "link"), button("+ Value set", self._add_set, "link"), STRETCH
        )
        hint = label('A value set replaces some of the defaults. Choose it under "Run with…".', "muted")
        self.add(area, adders, hint, grow=area)
        self._lay_out()
        (self._values[names.index(focus)][0] if focus else self._names[-1]).setFocus()

    def _add_variable(self) -> None:
        self._names.append(LineEdit())
        self._values.append([_ValueField(None) for _ in range(len(self._titles) + 1)])
        self._lay_out()
        self._names[-1].setFocus()

    def _add_set(self) -> None:
        self._titles.append(LineEdit(unused_name("New set", (title.text() for title in self._titles))))
        for values in self._values:
            values.append(_ValueField(None))
        self._lay_out()
        self._titles[-1].selectAll()
        self._titles[-1].setFocus()

    def _remove_variable(self, at: int) -> None:
        del self._names[at], self._values[at]
        self._lay_out()

    def _remove_set(self, at: int) -> None:
        del self._titles[at]
        for values in self._values:
            del values[at + 1]
        self._lay_out()

    def _lay_out(self) -> None:
        grid = QGridLayout()
        grid.setContentsMargins(0, 0, 0, 0)
        grid.addWidget(label("Name", "muted"), 0, 0)
        grid.addWidget(label("Default", "muted"), 0, 1)
        for at, title in enumerate(self._titles):
            configured(title, accessibleName=f"Name of set {at + 1}")
            grid.addLayout(
                row(title, icon_button("x", "Remove this set", partial(self._remove_set, at)), spacing=0), 0, at + 2
            )
        for at, (name, values) in enumerate(zip(self._names, self._values, strict=True), 1):
            grid.addWidget(configured(name, accessibleName=f"Name of variable {at}"), at, 0)
            for place, field in enumerate(values):
                spoken = f"Value of variable {at} in set {place}" if place else f"Default of variable {at}"
                grid.addWidget(
                    configured(field, accessibleName=spoken, placeholderText="default" * bool(place)), at, place + 1
                )
            grid.addWidget(
                icon_button("x", "Remove this variable", partial(self._remove_variable, at - 1)), at, len(values) + 1
            )
        refill(self._table, table := panel(grid))
        table.show()

    def _apply(self) -> None:
        rows = [(name.text().strip(), values) for name, values in zip(self._names, self._values, strict=True)]
        rows = [(name, values) for name, values in rows if name or any(field.text() for field in values)]
        titles = [one_line(title.text()) for title in self._titles]
        check_names(name for name, _ in rows)
        if len(dict(rows)) < len(rows) or len(set(titles) - {""}) < len(titles):
            raise InvalidInput("Each variable and each set needs a name of its own.")
        sets = {
            title: {name: value for name, values in rows if (value := values[at].value) is not None}
            for at, title in enumerate(titles, 1)
        }
        defaults = {name: values[0].text() for name, values in rows}
        self._document.edit("Change variables", replace(self._document.value, variables=defaults, value_sets=sets))
