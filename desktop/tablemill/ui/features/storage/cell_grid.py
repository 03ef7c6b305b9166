"""The grid in which a typed table is edited, as in a spreadsheet. Its last row is empty, and typing there adds one."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtCore import (
    QAbstractItemModel,
    QAbstractTableModel,
    QEvent,
    QMimeData,
    QModelIndex,
    QObject,
    QPersistentModelIndex,
    QPoint,
    Qt,
)
from PySide6.QtGui import QColor, QGuiApplication, QKeyEvent
from PySide6.QtWidgets import QAbstractItemDelegate, QStyledItemDelegate, QStyleOptionViewItem, QTableView, QWidget

from tablemill.api.operations.columns import column_users
from tablemill.model import typed_tables as edits
from tablemill.model.column_edits import ColumnUsers
from tablemill.model.names import one_line
from tablemill.model.spreadsheet import copied_text, pasted_cells
from tablemill.model.typed_tables import CellType, TypedColumn, TypedTable
from tablemill.model.wording import counted
from tablemill.ui.components.column_fields import KIND_ICONS
from tablemill.ui.components.documents.open_document import OpenDocument
from tablemill.ui.components.session import ProjectSession
from tablemill.ui.features.storage.column_list import still_used
from tablemill.ui.kit.actions import Action, pop_up, run_shortcut
from tablemill.ui.kit.dialogs import Dialog, form
from tablemill.ui.kit.fields import Choice, LineEdit
from tablemill.ui.kit.theme import colour, icon, scaled
from tablemill.ui.kit.widgets import configured, plain_tip, styled

Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole
_EXACT_CELLS = "application/x-tablemill-cells"  # the text for spreadsheets has apostrophes before formulas
_ENTER = (Qt.Key.Key_Return, Qt.Key.Key_Enter)
_TOP = QModelIndex()
_NARROWEST, _WIDEST = 150, 420


class _CellModel(QAbstractTableModel):
    def __init__(self, document: OpenDocument[TypedTable], parent: QWidget) -> None:
        super().__init__(parent)
        self._document, self._table = document, document.value
        self._stored = edits.stored_columns(self._table)
        document.changed.connect(self._follow)

    def rowCount(self, parent: Index = _TOP) -> int:
        return 0 if parent.isValid() else len(self._table.rows) + 1

    def columnCount(self, parent: Index = _TOP) -> int:
        return 0 if parent.isValid() else len(self._table.columns)

    def flags(self, index: Index) -> Qt.ItemFlag:
        return super().flags(index) | Qt.ItemFlag.ItemIsEditable

    def text(self, row: int, column: int) -> str:
        return self._table.rows[row][column] if row < len(self._table.rows) else ""

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        text, (column, _, misfits) = self.text(index.row(), index.column()), self._stored[index.column()]
        if role in (Role.DisplayRole, Role.EditRole):
            return text if role == Role.EditRole else text.replace("\n", " ↵ ")
        if role == Role.TextAlignmentRole and column.kind.is_number:
            return Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        if not (why := misfits.get(index.row())):
            return None
        tint = QColor(colour("bad"))
        tint.setAlpha(36)
        marks: dict[int, object] = {
            Role.BackgroundRole: tint,
            Role.DecorationRole: icon("warning-fill", "bad"),
            Role.ToolTipRole: plain_tip(why),
            Role.AccessibleDescriptionRole: why,
        }
        return marks.get(role)

    def setData(self, index: Index, value: Any, role: int = Role.EditRole) -> bool:
        if value != self.text(index.row(), index.column()):
            edited = edits.with_cells(self._table, index.row(), index.column(), [[value]])
            self._document.try_edit(f"Edit row {index.row() + 1} of {self._table.names[index.column()]}", edited)
        return True

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        if orientation is Qt.Orientation.Vertical:
            number, said = (
                (str(section + 1), None) if section < len(self._table.rows) else ("+", "Type here to add a row")
            )
            return {Role.DisplayRole: number, Role.AccessibleDescriptionRole: said}.get(Role(role))
        if section >= len(self._stored):
            return None
        (column, _, misfits), chosen = self._stored[section], self._table.columns[section].type
        type = f"{column.type_label}, found from its cells" if chosen is CellType.AUTOMATIC else chosen
        glyph = "key" if column.name in self._table.primary_key else KIND_ICONS[column.kind]
        looks: dict[int, object] = {
            Role.DisplayRole: column.name,
            Role.AccessibleDescriptionRole: str(type),
            Role.DecorationRole: icon("warning-fill", "bad") if misfits else icon(glyph),
            Role.ToolTipRole: plain_tip(f"{column.name}: {type}\nDouble-click to rename it or choose its type."),
        }
        return looks.get(role)

    def _follow(self) -> None:
        """Rows and columns come and go at the end, so the cursor stays where it is."""
        new = self._document.value
        stored = edits.stored_columns(new)
        height, width = self.rowCount(), self.columnCount()
        if len(new.columns) != width:
            self.beginResetModel()
            self._table, self._stored = new, stored
            self.endResetModel()
            return
        grown = len(new.rows) + 1 - height
        if grown > 0:
            self.beginInsertRows(_TOP, height, height + grown - 1)
        elif grown < 0:
            self.beginRemoveRows(_TOP, height + grown, height - 1)
        self._table, self._stored = new, stored
        if grown:
            (self.endInsertRows if grown > 0 else self.endRemoveRows)()
        self.dataChanged.emit(self.index(0, 0), self.index(len(new.rows), width - 1))
        self.headerDataChanged.emit(Qt.Orientation.Horizontal, 0, width - 1)
        self.headerDataChanged.emit(Qt.Orientation.Vertical, 0, len(new.rows))


class _CellEditing(QStyledItemDelegate):
    def createEditor(self, parent: QWidget, option: QStyleOptionViewItem, index: Index) -> QWidget:
        editor = styled(configured(LineEdit(), accessibleName="Cell"), "cell")
        editor.setParent(parent)
        return editor

    def setModelData(self, editor: QWidget, model: QAbstractItemModel, index: Index) -> None:
        assert isinstance(editor, LineEdit)
        model.setData(index, editor.text())

    def eventFilter(self, editor: QObject, event: QEvent) -> bool:
        """Enter ends the typing at once. Qt does it a moment later, and a key that comes between lands in this cell."""
        if isinstance(event, QKeyEvent) and event.type() is QEvent.Type.KeyPress and event.key() in _ENTER:
            self.commitData.emit(editor)
            self.closeEditor.emit(editor, QAbstractItemDelegate.EndEditHint.SubmitModelCache)
            return True
        return super().eventFilter(editor, event)


class CellGrid(QTableView):
    def __init__(self, session: ProjectSession, document: OpenDocument[TypedTable]) -> None:
        super().__init__()
        self._session, self._document = session, document
        self._cells = _CellModel(document, self)
        self._row_began_in: int | None = None  # the column to which Enter returns after a run of Tabs
        self.setModel(self._cells)
        self.setItemDelegate(_CellEditing(self))
        styled(configured(self, accessibleName="Cells", wordWrap=False, cornerButtonEnabled=False), "cells")
        self.setSelectionMode(QTableView.SelectionMode.ContiguousSelection)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.verticalHeader().setDefaultSectionSize(scaled(28))
        self.verticalHeader().setMinimumWidth(44)
        self.verticalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignCenter)
        header = configured(self.horizontalHeader(), defaultSectionSize=_NARROWEST, highlightSections=False)
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        header.sectionDoubleClicked.connect(self.ask_about_column)
        for part in (self, header, self.verticalHeader()):
            part.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
            part.customContextMenuRequested.connect(partial(self._show_menu, part))
        self.pressed.connect(self._end_run_of_tabs)
        self._cells.modelReset.connect(self._fit_columns)
        self._fit_columns()
        self._go_to(0, 0)

    def finish_typing(self) -> None:
        if self.state() is QTableView.State.EditingState and (editor := self.indexWidget(self.currentIndex())):
            self.commitData(editor)
            self.closeEditor(editor, QAbstractItemDelegate.EndEditHint.NoHint)

    def add_row(self) -> None:
        self.finish_typing()
        self._go_to(len(self._document.value.rows), 0)
        self.edit(self.currentIndex())

    def add_column(self) -> None:
        self.ask_about_column(len(self._document.value.columns), is_new=True)

    def ask_about_column(self, at: int, is_new: bool = False) -> None:
        self.finish_typing()
        document, row = self._document, self.currentIndex().row()
        column = (edits.with_column(document.value, at) if is_new else document.value).columns[at]
        name, type = LineEdit(column.name), Choice({each: each.capitalize() for each in CellType}, column.type)

        def apply() -> None:
            new = TypedColumn(one_line(name.text()), type.value)
            edit = edits.with_column if is_new else edits.with_column_changed
            document.edit(f"{'Add' if is_new else 'Change'} the column {new.name}", edit(document.value, at, new))
            self._go_to(0 if is_new else row, at)
            if not is_new and new.name.lower() != column.name.lower():
                self._warn_of_users(column.name)

        dialog = Dialog(self, "New column" if is_new else "Edit the column", "Add" if is_new else "Apply", apply)
        dialog.add(form({"Name": name, "Type": type}))
        dialog.open()
        name.selectAll()
        name.setFocus()

    def cell_actions(self) -> list[Action]:
        table, (rows, columns) = self._document.value, self._selected()
        filled = range(rows.start, min(rows.stop, len(table.rows)))
        some_rows, some_columns = ("row" + "s" * (len(filled) > 1)), ("column" + "s" * (len(columns) > 1))

        def editing(
            label: str, edit: Callable[[], TypedTable], group: int, keys: str = "", when: object = True
        ) -> Action:
            return Action(label, lambda: self._edit(label, edit()), tuple(keys.split()), "", group, lambda: when)

        def first_row_as_names() -> TypedTable:
            return edits.without_rows(edits.with_names(table, 0, table.rows[0]), [0])

        return [
            Action("Cut", self._cut, ("Ctrl+X",)),
            Action("Copy", self._copy, ("Ctrl+C",)),
            Action("Paste", self.paste, ("Ctrl+V",)),
            Action("Paste with column names", partial(self.paste, True), ("Ctrl+Shift+V",)),
            editing("Clear", self._cleared, 0, "Del Backspace"),
            editing("Insert row above", lambda: edits.with_rows(table, rows.start), 1, "Ctrl++ Ctrl+Shift++ Ctrl+="),
            editing(f"Delete {some_rows}", lambda: edits.without_rows(table, filled), 1, "Ctrl+-", filled),
            editing("Use first row as column names", first_row_as_names, 1, when=table.rows),
            Action("Name and type of column…", partial(self.ask_about_column, columns.start), ("Shift+F2",), group=2),
            Action("Insert column before…", partial(self.ask_about_column, columns.start, True), group=2),
            editing(f"Delete {some_columns}", lambda: edits.without_columns(table, columns), 2),
        ]

    def paste(self, has_header: bool | None = None) -> None:
        """Pastes at the selection. One copied cell fills all of it."""
        data, table, (rows, columns) = QGuiApplication.clipboard().mimeData(), self._document.value, self._selected()
        exact = bytes(data.data(_EXACT_CELLS).data()) if data else b""
        if not (cells := json.loads(exact) if exact else pasted_cells(data.text() if data else "")):
            return
        if len(cells) == len(cells[0]) == 1 and not has_header:
            cells = [cells[0] * len(columns)] * max(1, min(rows.stop, len(table.rows)) - rows.start)
        plain = edits.with_cells(table, rows.start, columns.start, cells)
        if not (has_header or (not exact and edits.begins_with_header(table, columns.start, cells))):
            self._edit(f"Paste {counted(len(cells), 'row')}", plain)
            return
        named = edits.with_cells(edits.with_names(table, columns.start, cells[0]), rows.start, columns.start, cells[1:])
        self._edit(f"Paste {counted(len(cells) - 1, 'row')}", named)

        def keep_as_data() -> None:
            if self._document.value == named:
                self._document.try_edit("Keep the first row as data", plain)
            else:
                self._session.refuse("The table has changed since that paste. Undo the later edits first.")

        if not has_header and self._document.value == named:
            self._session.tell("The first row became the column names", Action("Keep it as data", keep_as_data))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in _ENTER:
            self._go_down()
        elif event.key() in (Qt.Key.Key_Up, Qt.Key.Key_Down):
            self.finish_typing()
            self._end_run_of_tabs()
            super().keyPressEvent(event)
        elif not run_shortcut(event, self.cell_actions()):
            super().keyPressEvent(event)

    def closeEditor(self, editor: QWidget, hint: QAbstractItemDelegate.EndEditHint) -> None:
        """Tab goes right and Enter down, without opening the next cell."""
        hints, at = QAbstractItemDelegate.EndEditHint, self.currentIndex()
        super().closeEditor(editor, hints.NoHint)
        if hint is hints.SubmitModelCache:
            self._go_down()
        elif hint in (hints.EditNextItem, hints.EditPreviousItem):
            self._row_began_in = at.column() if self._row_began_in is None else self._row_began_in
            place = at.row() * self._cells.columnCount() + at.column() + (1 if hint is hints.EditNextItem else -1)
            self._go_to(*divmod(max(0, place), self._cells.columnCount()))

    def _warn_of_users(self, old_name: str) -> None:
        session = self._session

        def warn(users: ColumnUsers) -> None:
            if any(users):
                session.warn(still_used(old_name, users))

        if table := session.table(self._document.value.name):
            session.background.run(partial(column_users, session.project, table, old_name), warn, owner=self)

    def _go_down(self) -> None:
        at = self.currentIndex()
        self._go_to(at.row() + 1, at.column() if self._row_began_in is None else self._row_began_in)
        self._end_run_of_tabs()

    def _end_run_of_tabs(self) -> None:
        self._row_began_in = None

    def _go_to(self, row: int, column: int) -> None:
        cells = self._cells
        index = cells.index(max(0, min(row, cells.rowCount() - 1)), max(0, min(column, cells.columnCount() - 1)))
        self.selectionModel().setCurrentIndex(index, self.selectionModel().SelectionFlag.ClearAndSelect)

    def _selected(self) -> tuple[range, range]:
        selection = self.selectionModel().selection()
        if not (ranges := [selection.at(at) for at in range(selection.count())]):
            row, column = max(0, self.currentIndex().row()), max(0, self.currentIndex().column())
            return range(row, row + 1), range(column, column + 1)
        return (
            range(min(each.top() for each in ranges), max(each.bottom() for each in ranges) + 1),
            range(min(each.left() for each in ranges), max(each.right() for each in ranges) + 1),
        )

    def _edit(self, description: str, table: TypedTable) -> None:
        rows, columns = self._selected()
        self._document.try_edit(description, table)
        self._go_to(rows.start, columns.start)

    def _selected_cells(self) -> list[tuple[str, ...]]:
        rows, columns = self._selected()
        return [row[columns.start : columns.stop] for row in self._document.value.rows[rows.start : rows.stop]]

    def _cleared(self) -> TypedTable:
        (rows, columns), empty = self._selected(), [[""] * len(row) for row in self._selected_cells()]
        return edits.with_cells(self._document.value, rows.start, columns.start, empty)

    def _copy(self) -> None:
        data, cells = QMimeData(), self._selected_cells()
        data.setText(copied_text(cells))
        data.setData(_EXACT_CELLS, json.dumps(cells).encode())
        QGuiApplication.clipboard().setMimeData(data)

    def _cut(self) -> None:
        self._copy()
        self._edit("Cut", self._cleared())

    def _fit_columns(self) -> None:
        for at in range(self._cells.columnCount()):
            wanted = max(self.sizeHintForColumn(at), self.horizontalHeader().sectionSizeHint(at)) + 24
            self.setColumnWidth(at, max(_NARROWEST, min(wanted, _WIDEST)))

    def _show_menu(self, part: QWidget, at: QPoint) -> None:
        self.finish_typing()
        rows, columns = self._selected()
        if part is self.horizontalHeader() and self.columnAt(at.x()) not in (-1, *columns):
            self.selectColumn(self.columnAt(at.x()))
        elif part is self.verticalHeader() and self.rowAt(at.y()) not in (-1, *rows):
            self.selectRow(self.rowAt(at.y()))
        pop_up(self, self.cell_actions(), (self.viewport() if part is self else part).mapToGlobal(at))
