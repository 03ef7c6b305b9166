"""The columns of a table, on its page, where they are renamed and retyped."""

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QTreeWidgetItem, QWidget

from tablemill.api.operations.columns import RenameColumn, RetypeColumn, type_choices
from tablemill.model.column_edits import ColumnUsers
from tablemill.model.tables import Column, Table
from tablemill.ui.components.column_fields import KIND_ICONS
from tablemill.ui.components.session import ProjectSession
from tablemill.ui.components.storage_work import WorkDialog
from tablemill.ui.kit.actions import Action, pop_up, run_shortcut
from tablemill.ui.kit.dialogs import form
from tablemill.ui.kit.fields import Choice, LineEdit
from tablemill.ui.kit.theme import icon, scaled
from tablemill.ui.kit.widgets import ElidedLabel, button, column, headed_list, label, row, rule

_HOLDS = "That holds when its files are read again, and for files that are added."


class ColumnList(QWidget):
    def __init__(self, session: ProjectSession) -> None:
        super().__init__()
        self._session = session
        self._table: Table | None = None
        self._list = headed_list("Columns", "Column", "Holds", "DuckDB type")
        self._list.setColumnWidth(0, scaled(280))
        self._list.itemActivated.connect(lambda _, at: self._edit(is_name=at == 0))
        self._list.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self._list.customContextMenuRequested.connect(self._show_menu)
        self._hint = ElidedLabel(role="muted")
        self._buttons = [button(action.label, action.run) for action in self._actions()]
        tools = row(*self._buttons, self._hint, margins=(21, 8, 20, 8), grow=self._hint)
        self.setLayout(column(tools, rule(), self._list, spacing=0, grow=self._list))

    def show_table(self, table: Table) -> None:
        self._table, at = table, max(0, self._list.currentIndex().row())
        self._list.clear()
        for each in table.columns:
            item = QTreeWidgetItem(self._list, [each.name, each.type_label, each.type])
            item.setIcon(0, icon("key" if each.name in table.primary_key else KIND_ICONS[each.kind]))
        self._list.setCurrentIndex(self._list.model().index(min(at, len(table.columns) - 1), 0))
        why_not = self._why_not()
        self._hint.setText(why_not)
        for tool in self._buttons:
            tool.setEnabled(not why_not)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if not run_shortcut(event, self._actions()):
            super().keyPressEvent(event)

    def _why_not(self) -> str:
        table = self._table
        if table and table.alias:
            return f"It is an alias, and has the columns of {table.alias.source}."
        if table and self._session.transformations.holds(table.updated_by.transformation_id or ""):
            return f"{table.updated_by.description} writes this table, so its code decides the names and types."
        return ""

    def _actions(self) -> list[Action]:
        return [
            Action("Rename column…", lambda: self._edit(True), ("F2",), enabled=lambda: not self._why_not()),
            Action("Change type…", lambda: self._edit(False), enabled=lambda: not self._why_not()),
        ]

    def _show_menu(self, at: QPoint) -> None:
        pop_up(self, self._actions(), self._list.viewport().mapToGlobal(at))

    def _edit(self, is_name: bool) -> None:
        if not (table := self._table) or self._why_not():
            return
        if table.typed:
            self._session.show("typed table", table.typed.id)
        else:
            (self._rename if is_name else self._retype)(table, table.columns[self._list.currentIndex().row()])

    def _rename(self, table: Table, old: Column) -> None:
        name = LineEdit(old.name)

        def report(users: ColumnUsers) -> str:
            return f"Renamed {old.name}. {still_used(old.name, users)}" if any(users) else f"Renamed {old.name}"

        def start() -> None:
            dialog.change(RenameColumn(str(table.id), old.name, name.text()), report)

        dialog = WorkDialog(self, self._session, f"Rename {old.name}", "Rename", start)
        dialog.add(form({"Name": name}), label(_HOLDS, "muted", wrap=True) if table.can_reload else 0)
        dialog.open()
        name.selectAll()
        name.setFocus()

    def _retype(self, table: Table, old: Column) -> None:
        choices = type_choices(old)
        type = Choice({each: each.label for each in choices}, choices[0])

        def report(new: Table) -> str:
            return f"{old.name} is now {new.column(old.name).type_label}"

        def start() -> None:
            dialog.change(RetypeColumn(str(table.id), old.name, type.value), report)

        dialog = WorkDialog(self, self._session, f"Type of {old.name}", "Apply", start)
        hint = f"It is {old.type_label} now, and changes only if every value fits. {_HOLDS * bool(table.source)}"
        dialog.add(form({"Type": type}), label(hint, "muted", wrap=True))
        dialog.open()
        type.setFocus()


def still_used(name: str, users: ColumnUsers) -> str:
    return f"These still use the name {name}, and need an edit: {users}"
