"""The panel beside the graph: the selected node, its columns, and where the chosen one comes from and goes."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QListWidget, QStackedWidget, QTreeWidget, QTreeWidgetItem

from tablemill.api.lineage import REPORT, TABLE, TRANSFORMATION, Item, Lineage
from tablemill.model.lineage import ROWS, ColumnLineage, ColumnRef, Hop
from tablemill.ui.components.session import ProjectSession
from tablemill.ui.kit.theme import font, icon, scaled
from tablemill.ui.kit.widgets import (
    STRETCH,
    ElidedLabel,
    Message,
    button,
    column,
    configured,
    label,
    panel,
    plain_tip,
    row,
    styled,
)

_DEEPEST = 12  # steps further away stand at this depth, where they can still be read
_MOST_STEPS = 2000
_TABLE_ID = Qt.ItemDataRole.UserRole


class LineageDetails(QStackedWidget):
    traced = Signal(object)  # the set of items that the chosen column passes through
    open_wanted = Signal(object)  # an Item
    visit_wanted = Signal(object)

    def __init__(self, session: ProjectSession) -> None:
        super().__init__()
        self._session = session
        self._shown: tuple[Lineage, Item] | None = None
        self._names: list[str] = []
        self._chosen: str | None = None
        self._title, self._state = ElidedLabel(role="heading"), label(role="muted", wrap=True)
        self._open = button("Open", lambda: self.open_wanted.emit(self._shown and self._shown[1]), "link")
        self.columns = configured(QListWidget(), accessibleName="Columns")
        self.columns.currentRowChanged.connect(self._trace)
        self.steps = configured(QTreeWidget(), accessibleName="Column lineage", headerHidden=True, indentation=12)
        self.steps.itemActivated.connect(self._visit)
        self.steps.hide()
        self.columns.setMinimumHeight(scaled(210))
        hint = label("Pick a column to trace it", "hint")
        self._tracing = panel(column(hint, self.columns, self.steps, grow=self.steps))
        body = column(row(self._title, STRETCH, self._open), self._state, self._tracing, margins=(14, 12, 14, 14))
        body.setStretchFactor(self._tracing, 1000)
        body.addStretch(1)
        self.addWidget(
            Message("Select a table to trace its columns. A double click opens a table or a transformation.")
        )
        self.addWidget(panel(body))
        styled(self, "surface")

    def show_item(self, lineage: Lineage, item: Item | None) -> None:
        """Shows a node's details. If it is the same table as before, the chosen column stays chosen."""
        if not (self._shown and self._shown[1] == item):
            self._chosen = None
        self._shown = (lineage, item) if item else None
        self._session.background.drop(self, "columns")
        self.columns.clear()
        self.setCurrentIndex(int(item is not None))
        if item is None:
            return
        is_table = item.kind == TABLE
        state = None if is_table else lineage.reports[item.id] if item.kind == REPORT else lineage.states[item.id]
        self._title.setText(state.name if state else item.id)
        link = table.database if is_table and (table := lineage.tables.get(item.id)) else None
        origin = f"Loaded from {link}." if link else ""
        self._state.setText((state and state.explanation) or lineage.state(item).capitalize() or origin)
        self._state.setVisible(bool(self._state.text()))
        self._open.setVisible(not is_table or item.id in lineage.tables)
        self._tracing.setVisible(is_table)
        if is_table:
            self._session.background.run(partial(lineage.columns, item.id), self._list, owner=self, name="columns")

    def _list(self, names: list[str]) -> None:
        self._names = [*names, ROWS]
        self.columns.addItems([ColumnRef("", name).label for name in self._names])
        self.columns.item(len(names)).setToolTip("What decides which rows the table has: filters, joins and groups")
        if self._chosen in self._names:
            self.columns.setCurrentRow(self._names.index(self._chosen or ROWS))

    def _trace(self, at: int) -> None:
        self._session.background.drop(self, "trace")
        self.steps.clear()
        self.steps.setVisible(at >= 0)  # Until then, the columns have its room.
        self.columns.setMaximumHeight(scaled(210) if at >= 0 else self.maximumHeight())
        if self._shown and at >= 0:
            (lineage, item), self._chosen = self._shown, self._names[at]
            self.columns.item(at).setSelected(True)  # the focus alone makes a row current without marking it
            self.columns.scrollToItem(self.columns.item(at))
            work = partial(lineage.column, item.id, self._chosen)
            self._session.background.run(work, partial(self._show_steps, lineage), owner=self, name="trace")

    def _show_steps(self, lineage: Lineage, traced: ColumnLineage) -> None:
        self._add_branch(lineage, "Comes from", traced.sources, "no other column")
        self._add_branch(lineage, "Is used by", traced.dependents, "no other column" if traced.reports else "nothing")
        if traced.reports:
            shown = QTreeWidgetItem(self.steps, ["Is shown in"])
            shown.setFont(0, font(13, 600))
            for use in traced.reports:
                QTreeWidgetItem(shown, [str(use)]).setIcon(0, icon("presentation-chart"))
        self.steps.expandAll()
        steps = (*traced.sources, *traced.dependents)
        tables = {Item(TABLE, each.table_id) for each in (traced.column, *(step.column for step in steps)) if each}
        tables |= {Item(REPORT, use.report_id) for use in traced.reports}
        self.traced.emit(tables | {Item(TRANSFORMATION, s.transformation_id) for s in steps if s.transformation_id})

    def _add_branch(self, lineage: Lineage, title: str, steps: Sequence[Hop], if_empty: str) -> None:
        parents = [QTreeWidgetItem(self.steps, [title if steps else f"{title} {if_empty}"])]
        parents[0].setFont(0, font(13, 600))
        for step in steps[:_MOST_STEPS]:
            del parents[min(step.depth, _DEEPEST) + 1 :]
            name = f"{step.column.table_id.rpartition('.')[2]}.{step.column.label}" if step.column else "unknown"
            notes = ["unknown" * bool(step.is_unknown and step.column), "continued above" * step.is_repeat]
            item = QTreeWidgetItem(parents[-1], [" · ".join(filter(None, [name, *notes]))])
            way = f"through {lineage.states[step.transformation_id].name}" if step.transformation_id else "an alias"
            item.setToolTip(0, plain_tip(f"{step.column or 'It cannot be traced'}, {way}"))
            item.setIcon(0, icon("question", "warning") if step.is_unknown else icon("columns"))
            item.setData(0, _TABLE_ID, step.column.table_id if step.column else "")
            parents.append(item)
        if len(steps) > _MOST_STEPS:
            QTreeWidgetItem(parents[0], [f"and {len(steps) - _MOST_STEPS:,} more"])

    def _visit(self, item: QTreeWidgetItem) -> None:
        if table_id := item.data(0, _TABLE_ID):
            self.visit_wanted.emit(Item(TABLE, table_id))
