"""A table to inspect: its grid, a pivot or a chart, under the active filters."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path

import msgspec
from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QPlainTextEdit, QSplitter, QStackedWidget, QWidget

from tablemill.api.operations.formats import FormatColumn
from tablemill.engine.sheets.sheet import Sheet
from tablemill.model.browsing import Filter, FilterTest, Total, View
from tablemill.model.column_formats import own_format, parse_value
from tablemill.model.formats import DisplayFormat
from tablemill.model.inherited_formats import inherited_formats
from tablemill.model.names import table_name_from
from tablemill.model.tables import ColumnKind, TextRow
from tablemill.model.task import Task
from tablemill.model.wording import counted
from tablemill.ui.components.chart.chart_pane import ChartPane
from tablemill.ui.components.data_hooks import Shown
from tablemill.ui.components.data_view.export_dialog import ExportDialog
from tablemill.ui.components.data_view.filters import FilterStrip, ask_for_filter
from tablemill.ui.components.data_view.profile import ProfilePopup
from tablemill.ui.components.grid.grid_view import Grid
from tablemill.ui.components.grid.rows import Cell
from tablemill.ui.components.pivot.pivot_pane import PivotPane
from tablemill.ui.components.session import ProjectSession
from tablemill.ui.components.storage_work import change_storage
from tablemill.ui.components.wells.format_dialog import FormatDialog
from tablemill.ui.kit.actions import Action
from tablemill.ui.kit.dialogs import Dialog
from tablemill.ui.kit.fields import Choice, search_field
from tablemill.ui.kit.theme import scaled
from tablemill.ui.kit.widgets import (
    STRETCH,
    ElidedLabel,
    button,
    column,
    configured,
    icon_button,
    label,
    panel,
    row,
    styled,
)

_TYPING_PAUSE_MILLISECONDS = 250
_ROOMY_HEIGHT = 330  # for a pivot or a chart, and its wells


class DataView(QWidget):
    def __init__(self, session: ProjectSession) -> None:
        super().__init__()
        self._session, self._caption = session, ""
        self.cell_actions: list[Callable[[Cell], list[Action]]] = []  # features add to a cell's menu here
        self.grid = Grid(session, self._cell_commands)
        self.rows = rows = self.grid.rows
        # A result that is not in Storage takes its formats from its inputs, unless one was set here.
        self.input_tables: list[str] = []
        self.formats_here: dict[str, DisplayFormat] = {}
        self._views = QStackedWidget()
        self._views.addWidget(self.grid)
        self._column = column(FilterStrip(rows), self._views, spacing=0, grow=self._views)
        self.setLayout(self._column)
        self.summary = ElidedLabel(role="muted")
        self._total = ""  # of the selected cells; it stands in for the summary
        self._search = search_field("Search rows")
        self._search.setFixedSize(scaled(150), scaled(26))
        self._pause = configured(QTimer(self), singleShot=True, interval=_TYPING_PAUSE_MILLISECONDS)
        self._pause.timeout.connect(lambda: rows.look(rows.view._replace(search=self._search.text())))
        self._search.textEdited.connect(lambda: self._pause.start())
        filter = icon_button("funnel", "Filter rows", self.ask_for_filter)
        self._pivot_button = icon_button("table", "Pivot", lambda: self._switch_to(self.pivot))
        self._chart_button = icon_button("chart-line", "Chart", lambda: self._switch_to(self.chart))
        switches = (self._pivot_button, self._chart_button)
        for each in switches:
            configured(each, checkable=True, text=each.accessibleName())
            each.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        add = session.data_hooks.add_to_report
        offers = [button("Add to report", lambda: add(self.shown), "link")] if add else []
        export = icon_button("download-simple", "Export these rows", self.export)
        self.tools = panel(row(self.summary, 6, self._search, filter, *switches, export, *offers, spacing=6))
        self.tools.hide()
        rows.reshaped.connect(self._view_changed)
        rows.arrived.connect(self._summarise)
        session.tables_changed.connect(self._follow_formats)
        session.transformations.changed.connect(self._follow_formats)
        self.grid.selection_changed.connect(self._add_up)
        self.grid.profile_wanted.connect(self._show_profile)
        self.grid.cell_opened.connect(self._open_cell)
        self._summarise()

    @cached_property
    def pivot(self) -> PivotPane:
        turn = self._session.data_hooks.turn_into_step
        made = PivotPane(self.rows, (lambda: turn(self.shown)) if turn else None)
        made.table.rows_wanted.connect(self._show_rows_behind)
        self._views.addWidget(made)
        return made

    @cached_property
    def chart(self) -> ChartPane:
        made = ChartPane(self._session, self.rows)
        self._views.addWidget(made)
        return made

    @property
    def shown(self) -> Shown:
        sheet, pane = self.rows.sheet, self._views.currentWidget()
        assert sheet
        spec = pane.spec if isinstance(pane, PivotPane | ChartPane) else None
        return Shown(sheet.table_id, sheet.name, self.rows.view, spec)

    def add_above(self, widget: QWidget) -> None:
        self._column.insertWidget(0, widget)

    def show_sheet(self, sheet: Sheet | None, caption: str = "") -> None:
        """`caption` follows the name and size in the summary."""
        self._caption = caption
        self.rows.show_sheet(sheet)
        self._follow_formats()
        self.tools.setVisible(sheet is not None)
        self._summarise()

    def show_grid(self) -> None:
        self._switch_to(self.grid)

    def show_pivot(self) -> None:
        if not self._pivot_button.isChecked():
            self._switch_to(self.pivot)

    def show_chart(self) -> None:
        if not self._chart_button.isChecked():
            self._switch_to(self.chart)

    def ask_for_filter(self) -> None:
        ask_for_filter(self, self.rows, self.grid.cursor_cell().column)

    def focus_search(self) -> None:
        self._search.setFocus()
        self._search.selectAll()

    def pause(self) -> None:
        """Stops reading the sheet, but keeps the filters and sort for its next version."""
        self.rows.stop()
        self.tools.hide()

    def export(self) -> None:
        """Asks for a file, and whether to write the filtered rows or all. They keep the order shown."""
        sheet, view, files = self.rows.sheet, self.rows.view, self._session.project.files
        assert sheet
        views = [view]
        which = None
        if view.narrows:
            filtered = f"Only the {counted(self.rows.count, 'filtered row')}" if self.rows.is_counted else "Filtered"
            which = Choice({view: filtered, View(view.sort): f"All {counted(sheet.row_count, 'row')}"}, view)
            which.currentIndexChanged.connect(lambda: views.append(which.value))

        def write(path: Path, exact: bool, task: Task) -> int:
            with sheet.querying(views[-1], task) as (cursor, query):
                return files.export(cursor, query, path, task, exact=exact, formats=sheet.formats)

        ExportDialog(self, self._session, table_name_from(sheet.name), write, which).open()

    def _switch_to(self, pane: QWidget) -> None:
        """The button of the pane that is shown leads back to the grid."""
        pane = self.grid if pane is self._views.currentWidget() else pane
        self._views.setCurrentWidget(pane)
        self._pivot_button.setChecked(isinstance(pane, PivotPane))
        self._chart_button.setChecked(isinstance(pane, ChartPane))
        if pane is not self.grid:
            self._make_room()

    def _make_room(self) -> None:
        """A low pane under an editor takes some of the editor's height."""
        pane: QWidget = self
        while (parent := pane.parentWidget()) and not isinstance(parent, QSplitter):
            pane = parent
        lacking = _ROOMY_HEIGHT - self.height()
        if isinstance(parent, QSplitter) and lacking > 0 and pane.y() > 0:
            at = parent.indexOf(pane)
            parent.moveSplitter(parent.handle(at).y() - lacking, at)

    def _show_rows_behind(self, filters: tuple[Filter, ...]) -> None:
        view = self.rows.view
        if sheet := self.rows.sheet:
            show_rows(self, self._session, sheet, view._replace(filters=tuple(dict.fromkeys(view.filters + filters))))

    def _follow_formats(self) -> None:
        if sheet := self.rows.sheet:
            session, sources = self._session, [sheet.table_id] if sheet.table_id else self.input_tables
            tables, transformations = list(session.tables.values()), session.transformations.listing.documents
            inherited = inherited_formats(sheet.columns, sources, tables, transformations)
            self.rows.use_formats({**inherited, **self.formats_here})

    def _ask_for_format(self, cell: Cell) -> None:
        sheet, subject = self.rows.sheet, self.rows.columns[cell.column]
        assert sheet
        content = self.rows.content(Cell(max(cell.row, self.grid.scroll_bar.value()), cell.column))
        sample = parse_value(content.exact, subject.kind) if content else None
        current, keep = own_format(subject, sheet.formats), partial(self._set_format, subject.name)
        FormatDialog(self, subject.name, current, keep, not subject.kind.is_number, sample).open()

    def _set_format(self, name: str, format: DisplayFormat | None) -> None:
        if self.rows.sheet and (table_id := self.rows.sheet.table_id):
            change_storage(self._session, FormatColumn(table_id, name, format), lambda _: f"Formatted {name}")
            return
        self.formats_here.pop(name, None)
        if format is not None:
            self.formats_here[name] = format
        self._follow_formats()

    def _view_changed(self) -> None:
        if not self._pause.isActive() and self._search.text() != self.rows.view.search:
            self._search.setText(self.rows.view.search)
        self._total = ""
        self._summarise()

    def _summarise(self) -> None:
        rows = self.rows
        if not (sheet := rows.sheet):
            self.summary.clear()
            return
        part = (f"{rows.count:,} of " if rows.is_counted else "… of ") * rows.view.narrows
        size = f"{part}{counted(sheet.row_count, 'row')} × {counted(len(sheet.columns), 'column')}"
        self.summary.setText(self._total or " · ".join(filter(None, [sheet.name, size, self._caption])))

    def _add_up(self) -> None:
        selection, view = self.grid.selection, self.rows.view
        self.rows.drop("total")
        self._total = ""
        self._summarise()
        if selection and selection.size > 1:
            names = [self.rows.columns[at].name for at in selection.columns]
            show = partial(self._show_total, selection.size)
            self.rows.ask(
                "total", lambda sheet, task: sheet.total(view, selection.rows, names, task), show, lambda _: None
            )

    def _show_total(self, cells: int, total: Total) -> None:
        figures = [f"Sum {total.sum:,f}", f"Average {float(total.sum) / total.numbers:,.10g}"] if total.numbers else []
        self._total = " · ".join([*figures, counted(cells, "cell")])
        self._summarise()

    def _cell_commands(self, cell: Cell) -> list[Action]:
        name, has_cell = self.rows.columns[cell.column].name, lambda: 0 <= cell.row < self.rows.count
        kind = self.rows.columns[cell.column].kind
        has_formats = kind.is_number or kind in (ColumnKind.DATE, ColumnKind.TIMESTAMP)
        return [
            Action("Format…", partial(self._ask_for_format, cell), ("F",), "", 2, lambda: has_formats),
            Action("Show the whole cell", partial(self._open_cell, cell), ("Return",), "", 2, has_cell),
            Action("Profile of this column", partial(self._show_profile, cell.column), ("P",), "", 2),
            Action(
                "Only rows with this value",
                partial(self._narrow, cell, FilterTest.IS, FilterTest.EMPTY),
                (),
                "",
                3,
                has_cell,
            ),
            Action(
                "Without this value",
                partial(self._narrow, cell, FilterTest.IS_NOT, FilterTest.FILLED),
                (),
                "",
                3,
                has_cell,
            ),
            Action("Without empty cells", partial(self.rows.narrow, Filter(name, FilterTest.FILLED)), group=3),
            Action("Filter…", partial(ask_for_filter, self, self.rows, cell.column), group=3),
            *(action for source in self.cell_actions for action in source(cell)),
        ]

    def _narrow(self, cell: Cell, test: FilterTest, if_empty: FilterTest) -> None:
        name = self.rows.columns[cell.column].name
        self.with_text(
            cell, lambda text: self.rows.narrow(Filter(name, test, text) if text else Filter(name, if_empty))
        )

    def _open_cell(self, cell: Cell) -> None:
        self.with_text(cell, partial(show_cell, self, f"{self.rows.columns[cell.column].name}, row {cell.row + 1:,}"))

    def with_text(self, cell: Cell, then: Callable[[str | None], object]) -> None:
        def take(rows: list[TextRow]) -> None:
            then(rows[0][0])

        self.rows.fetch_whole("cell", range(cell.row, cell.row + 1), range(cell.column, cell.column + 1), take)

    def _show_profile(self, at: int) -> None:
        ProfilePopup(self, self.rows, self.rows.columns[at], self.grid.below_header(at))


def show_rows(parent: QWidget, session: ProjectSession, sheet: Sheet, view: View) -> None:
    """Opens the rows behind a figure in a window of their own, so that the pivot stays as it is."""
    dialog = Dialog(parent, "The rows behind the figure", "Close", lambda: None)
    dialog.cancel.hide()
    data = DataView(session)
    data.formats_here = {} if sheet.table_id else dict(sheet.formats)
    data.show_sheet(sheet)
    data.rows.look(view)
    frame = panel(column(data, margins=(1, 4, 1, 4)), "card")
    dialog.add(row(STRETCH, data.tools), frame, grow=frame)
    dialog.resize(980, 600)
    dialog.open()
    data.grid.setFocus()


def show_cell(parent: QWidget, title: str, text: str | None) -> None:
    dialog = Dialog(parent, title, "Copy", lambda: QGuiApplication.clipboard().setText(text or ""))
    dialog.cancel.setText("Close")
    content = styled(configured(QPlainTextEdit(), readOnly=True, accessibleName="Value"), "editor")
    content.setPlainText(_laid_out(text or ""))
    content.setMinimumSize(560, 280)
    dialog.footer.insertWidget(0, label("NULL" if text is None else counted(len(text), "character"), "muted"))
    dialog.add(content, grow=content)
    dialog.open()


def _laid_out(text: str) -> str:
    """JSON gets line breaks and indents; its values stay as they are."""
    with suppress(msgspec.DecodeError, RecursionError):
        return msgspec.json.format(text) if text.startswith(("{", "[")) else text
    return text
