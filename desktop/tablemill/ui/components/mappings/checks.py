"""The form for a check of an output."""

from collections.abc import Callable, Sequence
from typing import Any

from PySide6.QtWidgets import QLayout, QPlainTextEdit, QWidget

from tablemill.model.checks import OPTIONS, Check, CheckType
from tablemill.ui.components.column_fields import WordsField
from tablemill.ui.components.editor.code_edit import exact_text, without_ligatures
from tablemill.ui.components.editor.highlighter import Highlighter
from tablemill.ui.components.session import ProjectSession
from tablemill.ui.kit.dialogs import Dialog, form
from tablemill.ui.kit.fields import Choice, LineEdit, open_choice
from tablemill.ui.kit.widgets import label, styled

_TYPES: dict[CheckType, tuple[str, str]] = {
    "unique": ("Unique", "No two rows have the same values in these columns together."),
    "not_empty": ("Not empty", "None of these columns has a null or an empty text."),
    "accepted_values": ("Accepted values", "Each cell has one of the values, or is empty."),
    "range": ("Range", "Each cell is within the limits, or is empty. One limit is enough."),
    "row_count": ("Row count", "The table has so many rows once it is loaded. One limit is enough."),
    "exists_in": ("Exists in another table", "Each row has its match in the other table, unless its cells are empty."),
    "sql": ("Own SQL", "A query in {} SQL that selects the offending rows FROM this, which is the output."),
}
_LABELS = {
    "columns": "Columns",
    "values": "Values",
    "min": "At least",
    "max": "At most",
    "table": "Other table",
    "table_columns": "Its columns",
    "name": "Name",
    "sql": "Query",
}


class CheckDialog(Dialog):
    def __init__(
        self,
        parent: QWidget,
        session: ProjectSession,
        columns: Sequence[str],
        check: Check | None,
        apply: Callable[[Check], object],
        tables_on_server: Sequence[str] | None = None,
    ) -> None:
        """An output that stays on a server is checked there, against `tables_on_server` and not those of Storage."""
        super().__init__(parent, "Check", "Apply" if check else "Add", lambda: apply(self._edited()))
        self._session, check = session, check or Check("unique")
        self._is_on_server, others = tables_on_server is not None, tables_on_server
        self._type = Choice({type: title for type, (title, _) in _TYPES.items()}, check.type)
        self._lists = {
            "columns": WordsField(check.columns, "With commas between them"),
            "values": WordsField([str(value) for value in check.values], "With commas between them"),
            "table_columns": WordsField(check.table_columns, "Those with the same names"),
        }
        self._lines = {name: LineEdit(str(getattr(check, name))) for name in ("min", "max", "name")}
        self._lines["name"].setPlaceholderText("What it ensures, in a few words")
        self._table, self._sql = (
            open_choice(session.tables if others is None else others, check.table),
            QPlainTextEdit(check.sql),
        )
        self._highlighter = Highlighter(styled(without_ligatures(self._sql), "editor"))
        self._sql.setPlaceholderText("SELECT * FROM this WHERE shipped < ordered")
        self._sql.setTabChangesFocus(True)
        self._fields: dict[str, QWidget] = {**self._lists, **self._lines, "table": self._table, "sql": self._sql}
        fields: dict[str, QWidget | QLayout] = {text: self._fields[name] for name, text in _LABELS.items()}
        self._form, self._meaning = form({"Type": self._type, **fields}), label(role="muted", wrap=True)
        self.add(self._form, self._meaning, label("If a check fails, nothing is published.", "muted"))
        self.setMinimumWidth(540)
        self._lists["columns"].offer(columns)
        self._type.currentIndexChanged.connect(self._show_fields)
        self._table.currentTextChanged.connect(self._show_fields)
        self._show_fields()
        self._type.setFocus()

    def _show_fields(self) -> None:
        for name, field in self._fields.items():
            self._form.setRowVisible(field, name in OPTIONS[self._type.value])
        other = self._session.table(self._table.currentText().strip())
        self._lists["table_columns"].offer([column.name for column in other.columns] if other else [])
        self._meaning.setText(_TYPES[self._type.value][1].format("the server's" if self._is_on_server else "DuckDB"))
        self.adjustSize()

    def _edited(self) -> Check:
        values: dict[str, Any] = {name: field.words for name, field in self._lists.items()}
        values |= {name: field.text().strip() for name, field in self._lines.items()}
        values |= {"table": self._table.currentText().strip(), "sql": exact_text(self._sql).strip()}
        check = Check(self._type.value, **{name: values[name] for name in OPTIONS[self._type.value]})
        check.validate(self._is_on_server, f'"{_TYPES[check.type][0]}"', lambda name: f'"{_LABELS[name]}"')
        return check
