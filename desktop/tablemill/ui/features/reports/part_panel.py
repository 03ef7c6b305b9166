"""The panel beside a report, in which the selected part is shaped."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFrame, QHeaderView, QPlainTextEdit, QSpinBox, QTreeWidgetItem, QWidget

from tablemill.model import reports
from tablemill.model.browsing import View
from tablemill.model.charts import ChartSpec
from tablemill.model.measures import ROW_COUNT, Grouping, Measure, Period
from tablemill.model.names import one_line
from tablemill.model.reports import ChartPart, DataPart, FigurePart, Part, PivotPart, Report, TablePart, TextPart
from tablemill.model.tables import Column, Sort
from tablemill.ui.components.chart.chart_fields import ChartFields
from tablemill.ui.components.data_hooks import Shown
from tablemill.ui.components.data_view.filters import ask_for_filter
from tablemill.ui.components.documents.open_document import OpenDocument
from tablemill.ui.components.grid.rows import GridRows
from tablemill.ui.components.pivot.pivot_fields import PivotFields
from tablemill.ui.components.session import ProjectSession
from tablemill.ui.components.wells.field_wells import Contents, FieldWells, WellRule
from tablemill.ui.kit.cards import list_entry
from tablemill.ui.kit.dialogs import form
from tablemill.ui.kit.fields import Choice, LineEdit, check_box
from tablemill.ui.kit.theme import scaled
from tablemill.ui.kit.widgets import (
    STRETCH,
    ElidedLabel,
    Glyph,
    Item,
    button,
    column,
    configured,
    headed_list,
    label,
    panel,
    refill,
    row,
    styled,
)

_FIGURE_WELLS = (
    WellRule("Value", holds_measures=True, holds_one=True),
    WellRule("Compare with", holds_measures=True, holds_one=True),
    WellRule("Only the latest period of", holds_one=True),
)
_BETTER = {None: "Neither is better", False: "Higher is better", True: "Lower is better"}
_TICKED, _UNTICKED = Qt.CheckState.Checked, Qt.CheckState.Unchecked


class PartPanel(QFrame):
    def __init__(self, session: ProjectSession, document: OpenDocument[Report]) -> None:
        super().__init__()
        self._session, self._document, self._id = session, document, ""
        self._noun, self._hint = label(role="heading"), label("Select a part to change it here.", "muted")
        self._table = configured(Choice({"": ""}, ""), accessibleName="Table")
        self._table.currentIndexChanged.connect(self._switch_table)
        self._title = configured(LineEdit(), accessibleName="Title")
        self._title.textEdited.connect(lambda text: self._edit("Change a title", True, title=one_line(text)))
        self.figure, self.chart, self.pivot, self.table = FigureFields(), ChartFields(), PivotFields(), TableFields()
        self.text = configured(QPlainTextEdit(), accessibleName="Text", tabChangesFocus=True, maximumHeight=200)
        self.figure.edited.connect(lambda fields: self._edit("Change a figure", **fields))
        self.chart.edited.connect(self._take_chart)
        self.pivot.edited.connect(lambda spec: self._edit("Change a pivot", pivot=spec))
        self.table.edited.connect(lambda fields: self._edit("Change a table", **fields))
        self.text.textChanged.connect(lambda: self._edit("Change a text", True, text=self.text.toPlainText()))
        self._editors: dict[type[Part], QWidget] = {
            FigurePart: self.figure,
            ChartPart: self.chart,
            PivotPart: self.pivot,
            TablePart: self.table,
            TextPart: self.text,
        }
        self._conditions, self._shown_conditions = column(spacing=0), View()
        self._step = button("Turn into a step", self._turn_into_step, "link")
        self._links = panel(row(button("Filter this part…", self._ask_for_filter, "link"), STRETCH, self._step))
        top = row(self._noun, self._table, spacing=12, grow=self._table)
        parts: tuple[Item, ...] = (top, self._hint, self._title, *self._editors.values(), self._conditions, self._links)
        styled(self, "card").setLayout(column(*parts, spacing=6, margins=(12, 10, 12, 8)))
        document.changed.connect(self._show)
        session.tables_changed.connect(self._show)

    def show_part(self, id: str) -> None:
        if id != self._id:
            self._id = id
            self._title.clear()
        self._show()

    def start_writing(self) -> None:
        self.text.setFocus()

    @property
    def _part(self) -> Part | None:
        return next((part for part in self._document.value.parts if part.id == self._id), None)

    def _show(self) -> None:
        part = self._part
        has_data = not (part is None or isinstance(part, TextPart))
        self._noun.setText(reports.noun_of(part).capitalize() if part else "No part")
        for kind, editor in sorted(self._editors.items(), key=lambda each: each[0] is type(part)):
            editor.setVisible(kind is type(part))
        for widget, is_shown in (
            (self._hint, not part),
            (self._title, part),
            (self._table, has_data),
            (self._links, has_data),
        ):
            widget.setVisible(bool(is_shown))
        if part:
            self._title.setPlaceholderText(reports.title_of(replace(part, title="")) or "Title")
            if one_line(self._title.text()) != part.title:
                self._title.setText(part.title)
                self._title.setCursorPosition(0)
        if isinstance(part, TextPart) and part.text != self.text.toPlainText():
            self.text.blockSignals(True)
            self.text.setPlainText(part.text)
            self.text.blockSignals(False)
        if part is None or isinstance(part, TextPart):
            self._show_conditions(View())
        else:
            self._show_data_part(part)

    def _show_data_part(self, part: DataPart) -> None:
        table = self._session.table(part.table)
        labels = {id: each.id.label for id, each in self._session.tables.items()}
        self._table.show_options(labels, str(table.id) if table else part.table)
        columns = table.columns if table else ()
        if isinstance(part, FigurePart):
            self.figure.show_part(part, columns)
        elif isinstance(part, ChartPart):
            self.chart.show_spec(replace(part.chart, title=part.title), columns)
        elif isinstance(part, PivotPart):
            self.pivot.show_spec(part.pivot, columns)
        else:
            self.table.show_part(part, columns)
        self._step.setVisible(isinstance(part, PivotPart) and self._session.data_hooks.turn_into_step is not None)
        self._show_conditions(View(None, part.where, part.search))

    def _show_conditions(self, view: View) -> None:
        if view != self._shown_conditions:
            self._shown_conditions = view
            without: dict[str, dict[str, Any]] = {
                str(each): {"where": tuple(other for other in view.filters if other != each)} for each in view.filters
            }
            without |= {f'contains "{view.search}"': {"search": ""}} if view.search else {}
            refill(self._conditions, *(self._condition(words, fields) for words, fields in without.items()))

    def _condition(self, words: str, without: dict[str, Any]) -> QWidget:
        parts = (Glyph("funnel", "accent"), ElidedLabel(one_line(words)), STRETCH, Glyph("x", size=12))
        return list_entry(f"Remove: {words}", lambda: self._edit("Remove a filter", **without), *parts)

    def _edit(self, description: str, typing: bool = False, **fields: Any) -> None:
        if self._part:
            self._document.edit(description, reports.change_part(self._document.value, self._id, **fields), typing)

    def _take_chart(self, spec: ChartSpec) -> None:
        self._edit("Change a chart", chart=replace(spec, title=""), title=spec.title)

    def _switch_table(self) -> None:
        """The part keeps its shape if the other table has its columns, and else starts afresh."""
        part, table = self._part, self._session.table(self._table.value)
        if table and part and not isinstance(part, TextPart):
            names = {each.name for each in table.columns}
            if not names.issuperset([*part.column_names, *(each.column for each in part.where)]):
                part = reports.first_part(type(part), part.table, table.columns)
            fields = {name: getattr(part, name) for name in part.__struct_fields__ if name not in ("id", "title")}
            self._edit("Choose another table", **{**fields, "table": str(table.id)})

    def _ask_for_filter(self) -> None:
        part = self._part
        if part and not isinstance(part, TextPart) and (table := self._session.table(part.table)):
            rows = GridRows(self._session, self)
            rows.show_sheet(self._session.project.storage.sheet(table))
            rows.reshaped.connect(lambda: self._edit("Filter a part", where=(*part.where, *rows.view.filters)))
            rows.reshaped.connect(rows.deleteLater)
            ask_for_filter(self, rows, 0)

    def _turn_into_step(self) -> None:
        if isinstance(part := self._part, PivotPart) and (turn := self._session.data_hooks.turn_into_step):
            turn(Shown(part.table, part.table.rpartition(".")[2], View(None, part.where, part.search), part.pivot))


class FigureFields(FieldWells):
    edited = Signal(object)  # new values for a FigurePart's fields

    def __init__(self) -> None:
        lower = configured(Choice(_BETTER, None), accessibleName="Which is better")
        super().__init__(_FIGURE_WELLS, (), [lower], is_wide=False)
        self._lower = lower
        self._value = ROW_COUNT
        lower.currentIndexChanged.connect(lambda: self.edited.emit({"lower_is_better": lower.value}))
        self.rearranged.connect(self._take)

    def show_part(self, part: FigurePart, columns: Sequence[Column]) -> None:
        fields = zip(self.rules, (part.value, part.against, part.latest), strict=True)
        self.show_contents({well: (field,) if field else () for well, field in fields}, columns)
        self._value = part.value
        self._lower.show_options(_BETTER, part.lower_is_better)
        self._lower.setEnabled(bool(part.against or part.latest))

    def _take(self, contents: Contents) -> None:
        value, against, latest = (next(iter(contents[well]), None) for well in self.rules)
        if isinstance(latest, Grouping) and latest.by not in reports.CALENDAR_PERIODS:
            latest = replace(latest, by=Period.DAY if latest.by else Period.MONTH)
        value = value if isinstance(value, Measure) else ROW_COUNT
        # What was better for one column says nothing about another.
        lower = self._lower.value if value.column == self._value.column else reports.is_lower_better(value)
        self.edited.emit({"value": value, "against": against, "latest": latest, "lower_is_better": lower})


class TableFields(QWidget):
    edited = Signal(object)  # new values for a TablePart's fields

    def __init__(self) -> None:
        super().__init__()
        self._columns: list[str] = []  # that the table has
        self._names: list[str] = []  # of the list's lines
        self.list = headed_list("Columns to show", "Column", "Total")
        self.list.setFixedHeight(scaled(210))
        self.list.header().setStretchLastSection(False)
        self.list.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.list.header().resizeSection(1, scaled(50))
        self.list.itemChanged.connect(self._take_ticks)
        self._sort, self._descending = Choice({"": ""}, ""), check_box("Largest first")
        self._limit = configured(QSpinBox(), maximum=10**9, specialValueText="All", keyboardTracking=False)
        self._sort.currentIndexChanged.connect(self._take_sort)
        self._descending.clicked.connect(self._take_sort)
        self._limit.valueChanged.connect(lambda limit: self.edited.emit({"limit": limit}))
        options = form({"Sort by": self._sort, "": self._descending, "Rows": self._limit})
        options.setSpacing(6)
        self.setLayout(column(self.list, options))

    def show_part(self, part: TablePart, columns: Sequence[Column]) -> None:
        """A column that the table has lost is listed too, so that it can be unticked."""
        self._columns, numbers = [each.name for each in columns], {c.name for c in columns if c.kind.is_number}
        names = list(dict.fromkeys([*part.columns, *self._columns, *part.totals]))
        for each in (self.list, self._limit):
            each.blockSignals(True)
        if sorted(names) != sorted(self._names):
            self._names = names
            self.list.clear()
            self.list.addTopLevelItems([QTreeWidgetItem([name]) for name in names])
        for name, item in self._items().items():
            item.setCheckState(0, _TICKED if name in (part.columns or names) else _UNTICKED)
            if name in numbers or name in part.totals:
                item.setCheckState(1, _TICKED if name in part.totals else _UNTICKED)
            else:
                item.setData(1, Qt.ItemDataRole.CheckStateRole, None)
        self._limit.setValue(part.limit)
        for each in (self.list, self._limit):
            each.blockSignals(False)
        options = {"": "The table's own order", **{name: name for name in self._columns}}
        self._sort.show_options(options, part.sort.column if part.sort else "")
        configured(self._descending, checked=bool(part.sort and part.sort.descending), enabled=bool(part.sort))

    def _items(self) -> dict[str, QTreeWidgetItem]:
        return {name: item for at, name in enumerate(self._names) if (item := self.list.topLevelItem(at))}

    def _take_ticks(self) -> None:
        """With all of them ticked, the part also shows the columns that the table gets later."""
        items = self._items()
        shown = tuple(name for name, item in items.items() if item.checkState(0) is _TICKED)
        totals = tuple(name for name in shown if items[name].checkState(1) is _TICKED)
        self.edited.emit({"columns": () if list(shown) == self._columns else shown, "totals": totals})

    def _take_sort(self) -> None:
        self.edited.emit({"sort": Sort(self._sort.value, self._descending.isChecked()) if self._sort.value else None})
