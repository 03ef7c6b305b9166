"""The Inputs card and its dialogs: which Storage tables the code sees, and under which names."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from msgspec import structs
from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import (
    QComboBox,
    QHeaderView,
    QLayout,
    QPushButton,
    QSpinBox,
    QTreeWidget,
    QTreeWidgetItem,
    QWidget,
)

from tablemill.api.operations.jobs import ResetBookmarks
from tablemill.model.column_types import BASE_TYPES
from tablemill.model.errors import InvalidInput
from tablemill.model.mappings import ADAPTIVE, ColumnType, InputMapping, check_mappings, covers, is_pattern
from tablemill.model.names import unused_name
from tablemill.model.tables import Column
from tablemill.model.transformation import Transformation
from tablemill.model.variables import filled
from tablemill.model.wording import counted
from tablemill.ui.components.column_fields import KIND_ICONS, FilterField
from tablemill.ui.components.documents.script_document import ScriptDocument
from tablemill.ui.components.mappings.mapping_row import code_noun, mapping_row, staging_name, storage_name
from tablemill.ui.components.session import ProjectSession
from tablemill.ui.components.storage_work import change_storage
from tablemill.ui.kit.cards import ListCard, list_entry
from tablemill.ui.kit.dialogs import Dialog, form
from tablemill.ui.kit.fields import LineEdit, check_box, offer, open_choice, search_field
from tablemill.ui.kit.tab_order import OrderedDialog
from tablemill.ui.kit.theme import colour, icon, scaled
from tablemill.ui.kit.widgets import STRETCH, button, configured, label, plain_tip, row

_TICKED, _UNTICKED = Qt.CheckState.Checked, Qt.CheckState.Unchecked
_PERIODS = {
    "At any time": "",
    "Since the last successful run": ADAPTIVE,
    **{f"In the last {span}": f"-{span}" for span in ("60 minutes", "24 hours", "7 days", "30 days")},
}
_LAST = "in the last "


class InputsCard(ListCard):
    def __init__(self, session: ProjectSession, document: ScriptDocument) -> None:
        super().__init__("Inputs", "Drag a table here from Storage, or press +.", ("Add inputs", self.add))
        self._session, self._document = session, document
        self._shown: object = None
        self._named: list[str] = []
        document.changed.connect(self._show)
        session.tables_changed.connect(self._show)
        self._show()

    def add(self) -> None:
        TablePicker(self, self._session, {mapping.source for mapping in self._inputs}, self.add_tables).open()

    def add_tables(self, table_ids: list[str]) -> None:
        inputs = self._inputs
        for table_id in table_ids:
            name, taken = table_id.rpartition(".")[2].replace("-", "_"), (each.destination for each in inputs)
            mapping = InputMapping(table_id, name if is_pattern(name) else unused_name(name, taken, "_"))
            inputs += () if mapping in inputs else (mapping,)
        self._set(f"Add input {', '.join(table_ids)}", inputs)

    def add_table(self, table_id: str, name: str) -> None:
        self._set(f"Add input {table_id}", (*self._inputs, InputMapping(table_id, name)))

    def show_named(self, by_code: dict[int, list[str]]) -> None:
        """Also lists the tables that codes read by their full name, without a mapping."""
        self._named = list(dict.fromkeys(id for ids in by_code.values() for id in ids))
        self._show()

    def choose_for(self, name: str) -> None:
        """Asks which table should be the new input called `name`."""
        self._edit(InputMapping("", name))

    @property
    def _inputs(self) -> tuple[InputMapping, ...]:
        return self._document.value.inputs

    def _set(self, description: str, inputs: tuple[InputMapping, ...]) -> None:
        self._document.edit(description, replace(self._document.value, inputs=inputs))

    def _show(self) -> None:
        state = [(mapping, self._is_missing(mapping.source)) for mapping in self._inputs]
        named = [(table_id, self._is_missing(table_id)) for table_id in self._named]
        if (state, named) != self._shown:
            self._shown = state, named
            mapped = [
                mapping_row(
                    storage_name(mapping.source, is_missing),
                    staging_name(mapping.destination),
                    "\n".join([mapping.source + " is not in Storage" * is_missing, *input_filters(mapping)]),
                    partial(self._edit, mapping),
                    partial(self._remove, mapping),
                    left_width=118,
                    is_filtered=bool(input_filters(mapping)),
                )
                for mapping, is_missing in state
            ]
            self.show_entries([*mapped, *(self._named_row(*each) for each in named)])

    def _named_row(self, table_id: str, is_missing: bool) -> QPushButton:
        """Only the SQL can change it, so a click opens the table."""
        absent = f"{table_id} is not in Storage"
        show = partial(self._session.warn, absent) if is_missing else partial(self._session.show, "table", table_id)
        parts = storage_name(table_id, is_missing), STRETCH, label("by full name", "muted"), 4
        made = list_entry(f"{table_id}, read by its full name", show, *parts)
        made.setToolTip(plain_tip(f"{absent if is_missing else table_id}\nThe SQL names it in full."))
        return made

    def _is_missing(self, source: str) -> bool:
        source = filled(InputMapping(source, ""), self._document.value.variables).source
        return self._session.storage_is_loaded and not any(covers(source, name) for name in self._session.tables)

    def _remove(self, mapping: InputMapping) -> None:
        self._set(f"Remove input {mapping.destination}", tuple(m for m in self._inputs if m != mapping))

    def _edit(self, mapping: InputMapping) -> None:
        def apply(new: InputMapping) -> None:
            inputs = tuple(new if m == mapping else m for m in self._inputs) + (new,) * (mapping not in self._inputs)
            check_mappings(inputs, ())
            self._set(f"Map input {new.destination}", inputs)

        InputDialog(self, self._session, self._document.value, mapping, apply).open()


def whole_buckets(session: ProjectSession) -> list[str]:
    return list(dict.fromkeys(f"{table.id.bucket}.*" for table in session.tables.values()))


class TablePicker(Dialog):
    def __init__(
        self, parent: QWidget, session: ProjectSession, mapped: set[str], then: Callable[[list[str]], object]
    ) -> None:
        super().__init__(parent, "Add inputs", "Add", self._finish)
        self._then = then
        self.search = search_field("Search tables")
        self.search.textChanged.connect(self._filter)
        self.list = configured(QTreeWidget(), rootIsDecorated=False, headerHidden=True, columnCount=2)
        self.list.setAccessibleName("Tables")
        self.list.setMinimumSize(480, 300)
        self.list.header().setStretchLastSection(False)
        self.list.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.list.setColumnWidth(1, scaled(180))
        self.items: dict[str, QTreeWidgetItem] = {}
        sizes = {table_id: counted(table.row_count, "row") for table_id, table in session.tables.items()}
        for table_id, size in (sizes | dict.fromkeys(whole_buckets(session), "the whole bucket")).items():
            detail = f"{'mapped · ' * (table_id in mapped)}{size}"
            item = self.items[table_id] = QTreeWidgetItem(self.list, [table_id, detail])
            item.setFlags(item.flags() & ~Qt.ItemFlag.ItemIsUserCheckable)  # the whole row ticks, not only the box
            item.setCheckState(0, _UNTICKED)
            item.setForeground(1, colour("muted"))
            item.setTextAlignment(1, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.list.itemClicked.connect(self._toggle)
        here = Qt.ShortcutContext.WidgetShortcut
        QShortcut(QKeySequence("Space"), self.list, context=here).activated.connect(self._toggle_current)
        QShortcut(QKeySequence("Down"), self.search, context=here).activated.connect(self.list.setFocus)
        self._count = label("" if self.items else "Storage is empty. Import a file first.", "muted")
        self.footer.insertWidget(0, self._count)
        self.add(self.search, self.list, grow=self.list)
        self.search.setFocus()

    def _ticked(self) -> list[str]:
        return [table_id for table_id, item in self.items.items() if item.checkState(0) == _TICKED]

    def _toggle_current(self) -> None:
        if item := self.list.currentItem():
            item.setSelected(True)
            self._toggle(item)

    def _toggle(self, item: QTreeWidgetItem) -> None:
        item.setCheckState(0, _UNTICKED if item.checkState(0) == _TICKED else _TICKED)
        self._count.setText(f"{counted(len(self._ticked()), 'table')} chosen")

    def _filter(self, text: str) -> None:
        for table_id, item in self.items.items():
            item.setHidden(not all(word in table_id.casefold() for word in text.casefold().split()))

    def _finish(self) -> None:
        found = [table_id for table_id, item in self.items.items() if not item.isHidden()]
        if not (chosen := self._ticked() or (found if len(found) == 1 else [])):
            raise InvalidInput("Tick at least one table.")
        self._then(chosen)


class InputDialog(OrderedDialog):
    def __init__(
        self,
        parent: QWidget,
        session: ProjectSession,
        document: Transformation,
        mapping: InputMapping,
        apply: Callable[[InputMapping], object],
    ) -> None:
        super().__init__(parent, "Input", "Apply", lambda: apply(self._edited()))
        self._session, self._mapping = session, mapping
        sources = [*session.tables, *whole_buckets(session)]
        self._source = open_choice(sources, mapping.source or next(iter(sources), ""))
        self._name = LineEdit(mapping.destination)
        self._columns = ColumnList()
        self._as_text = check_box("All columns as text, with '' for empty cells", mapping.as_text)
        self._empty_as_null = check_box("Read '' as NULL", mapping.empty_as_null)
        self._optional = check_box("Run without it while Storage has no such table", mapping.optional)
        self._filter = FilterField(mapping.filter)
        self._changed = open_choice(_PERIODS, _period_text(mapping.changed_since))
        self._changed.setAccessibleName("Changed")
        self._changed.setToolTip('Pick one, or type your own: "In the last 3 days", or a date')
        self._has_runs = session.transformations.holds(document.id)  # a workspace has none
        self._reset = button(
            "Read all next time",
            lambda: change_storage(session, ResetBookmarks(document.id), lambda _: "The next run reads all rows"),
            "link",
        )
        self._limit = configured(QSpinBox(), maximum=2**31 - 1, specialValueText="No limit", showGroupSeparator=True)
        self._limit.setValue(min(mapping.limit, self._limit.maximum()))
        fields: dict[str, QWidget | QLayout] = {
            "Storage table": self._source,
            f"Name in {code_noun(document.language)}": self._name,
            "Only rows where": self._filter,
            "Rows changed": row(self._changed, self._reset, grow=self._changed),
            "Row limit": self._limit,
        }
        self.add(form(fields), self._columns, self._as_text, self._empty_as_null, self._optional, grow=self._columns)
        self.setMinimumWidth(660)
        self._source.currentTextChanged.connect(self._show_source)
        self._changed.currentTextChanged.connect(self._show_reset)
        self._show_source()
        self._show_reset()
        self._name.selectAll()
        (self._name if mapping.source else self._source).setFocus()

    def _show_source(self) -> None:
        source = self._source.currentText().strip()
        table = self._session.table(source)
        columns = table.columns if table else ()
        self._columns.show_columns(columns, self._mapping)
        offer(self._filter.column, (column.name for column in columns))
        if is_pattern(source) != is_pattern(self._name.text()):
            self._name.setText("*" if is_pattern(source) else source.rpartition(".")[2])
        self._columns.setEnabled(self._columns.topLevelItemCount() > 0)

    def _show_reset(self) -> None:
        self._reset.setVisible(self._has_runs and _period(self._changed.currentText()) == ADAPTIVE)

    def _edited(self) -> InputMapping:
        filter = self._filter.filter
        return structs.replace(
            self._columns.applied_to(self._mapping),
            source=self._source.currentText().strip(),
            destination=self._name.text().strip(),
            as_text=self._as_text.isChecked(),
            empty_as_null=self._empty_as_null.isChecked(),
            optional=self._optional.isChecked(),
            where_column=filter.column if filter else "",
            where_operator="ne" if filter and filter.negated else "eq",
            where_values=filter.values if filter else (),
            changed_since=_period(self._changed.currentText()),
            limit=self._limit.value(),
        )


def input_filters(mapping: InputMapping) -> list[str]:
    """In words, each way in which the input differs from its table."""
    listed = len(mapping.column_types or mapping.columns)
    facts = {
        f"Only rows where {mapping.filter}": mapping.filter,
        f"Rows changed: {_period_text(mapping.changed_since).lower()}": mapping.changed_since,
        f"At most {counted(mapping.limit, 'row')}": mapping.limit,
        counted(listed, "chosen column"): listed,
        "All columns as text": mapping.as_text,
        "Empty text as NULL": mapping.empty_as_null,
        "Optional": mapping.optional,
    }
    return [text for text, holds in facts.items() if holds]


def _period_text(changed_since: str) -> str:
    named = next((text for text, value in _PERIODS.items() if value == changed_since), changed_since)
    return f"{_LAST.capitalize()}{named[1:]}" if named.startswith("-") else named


def _period(text: str) -> str:
    text = text.strip()
    return f"-{text[len(_LAST) :]}" if text.lower().startswith(_LAST) else _PERIODS.get(text, text)


class ColumnList(QTreeWidget):
    def __init__(self) -> None:
        super().__init__()
        configured(self, rootIsDecorated=False, accessibleName="Columns", uniformRowHeights=True)
        self.setHeaderLabels(["Column", "New name", "New type"])
        self.header().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.setMinimumHeight(240)
        self._rows: list[tuple[ColumnType, QTreeWidgetItem, LineEdit, QComboBox]] = []
        self._is_explicit = False  # the mapping lists its columns, so a new one in the table does not join them

    def show_columns(self, columns: Sequence[Column], mapping: InputMapping) -> None:
        """Lists the columns. Those that the mapping names come first, even if the table lacks them."""
        listed = list(mapping.column_types or map(ColumnType, mapping.columns))
        known, taken = {column.name.lower(): column for column in columns}, {each.source.lower() for each in listed}
        self.clear()
        self._rows, self._is_explicit = [], bool(listed)
        for each in [*listed, *(ColumnType(column.name) for name, column in known.items() if name not in taken)]:
            column = known.get(each.source.lower())
            item = QTreeWidgetItem(self, [each.source])
            item.setIcon(0, icon(KIND_ICONS[column.kind]) if column else icon("warning-circle", "bad"))
            item.setCheckState(0, Qt.CheckState.Checked if each in listed or not listed else Qt.CheckState.Unchecked)
            item.setSizeHint(0, QSize(0, scaled(40)))
            name = configured(LineEdit(each.destination), placeholderText=each.source)
            type = open_choice(["", *BASE_TYPES], _type_text(each), column.type_label if column else "")
            for at, (what, field) in enumerate({"Name": name, "Type": type}.items(), 1):
                field.setAccessibleName(f"{what} of {each.source}")
                self.setItemWidget(item, at, field)
            self._rows.append((each, item, name, type))

    def applied_to(self, mapping: InputMapping) -> InputMapping:
        ticked = [
            _retyped(structs.replace(each, destination=name.text().strip()), type.currentText().strip())
            for each, item, name, type in self._rows
            if item.checkState(0) == Qt.CheckState.Checked
        ]
        if self._rows and not ticked:
            raise InvalidInput("Tick at least one column.")
        if any(each != ColumnType(each.source) for each in ticked):
            return structs.replace(mapping, columns=(), column_types=tuple(ticked))
        is_all = len(ticked) == len(self._rows) and not self._is_explicit
        return structs.replace(
            mapping, columns=() if is_all else tuple(each.source for each in ticked), column_types=()
        )


def _type_text(column: ColumnType) -> str:
    return f"{column.type}({column.length})" if column.length else column.type


def _retyped(column: ColumnType, text: str) -> ColumnType:
    if text == _type_text(column):
        return column
    return structs.replace(
        column, type=text, length="", convert_empty_values_to_null=text.upper() not in ("", "STRING")
    )
