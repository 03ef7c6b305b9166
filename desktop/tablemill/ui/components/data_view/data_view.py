"""A table to inspect: its grid or its chart, under the active filters."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import msgspec
from PySide6.QtCore import QTimer
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QPlainTextEdit, QStackedWidget, QWidget

from tablemill.engine.sheets.sheet import Sheet
from tablemill.model.browsing import Filter, Test, Total
from tablemill.model.names import table_name_from
from tablemill.model.tables import TextRow
from tablemill.model.task import Task
from tablemill.model.wording import counted
from tablemill.ui.components.data_view.chart import ChartView
from tablemill.ui.components.data_view.export_dialog import ExportDialog
from tablemill.ui.components.data_view.filters import FilterStrip, ask_for_filter
from tablemill.ui.components.data_view.profile import ProfilePopup
from tablemill.ui.components.grid.geometry import Cell
from tablemill.ui.components.grid.grid_view import Grid
from tablemill.ui.components.session import ProjectSession
from tablemill.ui.kit.actions import Action
from tablemill.ui.kit.dialogs import Dialog
from tablemill.ui.kit.fields import search_field
from tablemill.ui.kit.widgets import ElidedLabel, column, configured, icon_button, label, panel, row, styled

_TYPING_PAUSE_MILLISECONDS = 250


class DataView(QWidget):
    def __init__(self, session: ProjectSession) -> None:
        super().__init__()
        self._session, self._caption = session, ""
        self.cell_actions: list[Callable[[Cell], list[Action]]] = []  # features add to a cell's menu here
        self.grid = Grid(session, self._cell_commands)
        self.rows = rows = self.grid.rows
        self.chart = ChartView(session, rows)
        self._views = QStackedWidget()
        self._views.addWidget(self.grid)
        self._views.addWidget(self.chart)
        self.setLayout(column(FilterStrip(rows), self._views, spacing=0, grow=self._views))
        self.summary = ElidedLabel(role="muted")
        self._total = ""  # of the selected cells; it stands in for the summary
        self._search = search_field("Search rows")
        self._search.setFixedSize(150, 26)
        self._pause = configured(QTimer(self), singleShot=True, interval=_TYPING_PAUSE_MILLISECONDS)
        self._pause.timeout.connect(lambda: rows.look(rows.view._replace(search=self._search.text())))
        self._search.textEdited.connect(lambda: self._pause.start())
        filter = icon_button(
            "funnel", "Filter rows", lambda: ask_for_filter(self, rows, self.grid.cursor_cell().column)
        )
        chart = icon_button("chart-line", "Chart", lambda: self._views.setCurrentIndex(int(chart.isChecked())))
        chart.setCheckable(True)
        export = icon_button("download-simple", "Export these rows", self.export)
        self.tools = panel(row(self.summary, 6, self._search, filter, chart, export, spacing=6))
        self.tools.hide()
        rows.reshaped.connect(self._view_changed)
        rows.arrived.connect(self._summarise)
        self.grid.selection_changed.connect(self._add_up)
        self.grid.profile_wanted.connect(self._show_profile)
        self.grid.cell_opened.connect(self._open_cell)
        self._summarise()

    def show_sheet(self, sheet: Sheet | None, caption: str = "") -> None:
        """`caption` follows the name and size in the summary."""
        self._caption = caption
        self.rows.show_sheet(sheet)
        self.tools.setVisible(sheet is not None)
        self._summarise()

    def focus_search(self) -> None:
        self._search.setFocus()
        self._search.selectAll()

    def pause(self) -> None:
        """Stops reading the sheet, but keeps the filters and sort for its next version."""
        self.rows.stop()
        self.tools.hide()

    def export(self) -> None:
        """Asks for a file, and exports the filtered rows to it in the order shown."""
        sheet, view, files = self.rows.sheet, self.rows.view, self._session.project.files
        assert sheet

        def write(path: Path, exact: bool, task: Task) -> int:
            with sheet.selecting(view, task) as selection:
                return files.export(selection.cursor, selection.query, path, task, exact=exact)

        ExportDialog(self, self._session, table_name_from(sheet.name), write).open()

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
        self._session.background.drop(self.rows, "total")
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
        return [
            Action("Show the whole cell", partial(self._open_cell, cell), ("Return",), "", 2, has_cell),
            Action("Profile of this column", partial(self._show_profile, cell.column), ("P",), "", 2),
            Action("Only rows with this value", partial(self._narrow, cell, Test.IS, Test.EMPTY), (), "", 3, has_cell),
            Action("Without this value", partial(self._narrow, cell, Test.IS_NOT, Test.FILLED), (), "", 3, has_cell),
            Action("Without empty cells", partial(self.rows.narrow, Filter(name, Test.FILLED)), group=3),
            Action("Filter…", partial(ask_for_filter, self, self.rows, cell.column), group=3),
            *(action for source in self.cell_actions for action in source(cell)),
        ]

    def _narrow(self, cell: Cell, test: Test, if_empty: Test) -> None:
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
