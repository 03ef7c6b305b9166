"""The rows behind a grid: fetched a page at a time in the background, and forgotten when far from view."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TypeVar

from PySide6.QtCore import QObject, Signal

from tablemill.engine.sheets.sheet import Sheet
from tablemill.model.browsing import Filter, FilterTest, Profile, View
from tablemill.model.column_formats import default_format, own_format, parse_value, show_text, show_text_by_default
from tablemill.model.differences import MarkedRow
from tablemill.model.errors import explain
from tablemill.model.formats import DisplayFormat, Formats
from tablemill.model.tables import Column, Sort, TextRow
from tablemill.model.task import Task
from tablemill.ui.components.session import ProjectSession
from tablemill.ui.kit.background import Failure

T = TypeVar("T")
PAGE_ROWS = 200
_KEPT_PAGES = 12
_CELL_LENGTH = 300  # more than a cell can show; copying fetches the whole text


class GridRows(QObject):
    reshaped = Signal()  # another table, or another view of it
    arrived = Signal()
    reformatted = Signal()

    def __init__(self, session: ProjectSession, parent: QObject) -> None:
        super().__init__(parent)
        self._session = session
        self.sheet: Sheet | None = None
        self.view = View()
        self.count = 0
        self.is_counted = True
        self.error = ""
        self.glances: dict[str, Profile] = {}  # by column
        self._pages: dict[int, list[TextRow]] = {}
        self._defaults: dict[str, DisplayFormat] = {}  # by column, chosen from the first rows that arrive
        self._wanted = self._fetching = range(0)
        self._is_glancing = False
        self._asked: set[str] = set()

    @property
    def columns(self) -> tuple[Column, ...]:
        return self.sheet.columns if self.sheet else ()

    def show_sheet(self, sheet: Sheet | None) -> None:
        """Shows a table. One with the same name and columns as the last keeps its filters and sort."""
        if sheet != self.sheet:
            is_alike = sheet and self.sheet and (sheet.name, sheet.columns) == (self.sheet.name, self.sheet.columns)
            self.sheet, self.glances, self._defaults = sheet, {}, {}
            self.look(self.view if is_alike else View())

    def use_formats(self, formats: Formats) -> None:
        if self.sheet and self.sheet.formats != formats:
            self.sheet = replace(self.sheet, formats=formats)
            self.reformatted.emit()

    def shown(self, cells: TextRow, at: int) -> str | None:
        """A cell of a row in its column's format. Rows that are being compared keep every digit."""
        text, column = cells[at], self.columns[at]
        if text is None or self.sheet is None or isinstance(cells, MarkedRow):
            return text
        if (own := own_format(column, self.sheet.formats)) is not None:
            return show_text(own, text, column.kind)
        if column.name not in self._defaults:
            kind, page = column.kind, next(iter(self._pages.values()), [])
            self._defaults[column.name] = default_format(column, [parse_value(row[at], kind) for row in page])
        return show_text_by_default(self._defaults[column.name], text, column.kind)

    def drop(self, name: str) -> None:
        """Cancels what `ask` began under that name."""
        self._session.background.drop(self, name)

    def stop(self) -> None:
        for name in self._asked:
            self.drop(name)
        self._fetching, self._is_glancing = range(0), False

    def look(self, view: View) -> None:
        self.stop()
        if view._replace(sort=None) != self.view._replace(sort=None):
            self.glances = {}
        self.view, self.error, self._pages = view, "", {}
        self.count, self.is_counted = (0, False) if view.narrows else (self.sheet.row_count if self.sheet else 0, True)
        if view.narrows:
            self.ask("count", lambda sheet, task: sheet.count(view, task), self._take_count, self._fail)
        self.reshaped.emit()

    def sort_by(self, sort: Sort | None) -> None:
        self.look(self.view._replace(sort=sort))

    def narrow(self, *filters: Filter) -> None:
        """Adds filters. Each replaces one that makes the same comparison on the same column."""
        replaced = {
            each[:2] for each in filters if each.test not in (FilterTest.IS_NOT, FilterTest.CONTAINS, FilterTest.LACKS)
        }
        kept = (each for each in self.view.filters if each[:2] not in replaced and each not in filters)
        self.look(self.view._replace(filters=(*kept, *filters)))

    def ask(
        self,
        name: str,
        work: Callable[[Sheet, Task], T],
        then: Callable[[T], object],
        failed: Callable[[Failure], object] | None = None,
    ) -> None:
        """Runs work on the sheet in the background. A change of view, or new work of that name, cancels it."""
        if sheet := self.sheet:
            self._asked.add(name)
            self._session.background.run(partial(work, sheet), then, failed=failed, owner=self, name=name)

    def row(self, index: int) -> TextRow | None:
        """The cells of a row, or None until its page has arrived."""
        page = self._pages.get(index // PAGE_ROWS, [])
        return page[index % PAGE_ROWS] if index % PAGE_ROWS < len(page) else None

    def want(self, rows: range, columns: list[Column]) -> None:
        """Fetches the missing pages of these rows, and then the histograms of these columns."""
        self._wanted, view = range(rows.start // PAGE_ROWS, (rows.stop - 1) // PAGE_ROWS + 1), self.view
        missing = [page for page in self._wanted if page not in self._pages]
        if self.error:
            return
        if any(page not in self._fetching for page in missing):
            self._fetching = pages = range(missing[0], missing[-1] + 1)
            stretch = range(pages.start * PAGE_ROWS, pages.stop * PAGE_ROWS)
            take = partial(self._take_pages, pages)
            self.ask("pages", lambda sheet, task: sheet.rows(view, stretch, task, (), _CELL_LENGTH), take, self._fail)
        elif not (missing or self._is_glancing) and (
            column := next((c for c in columns if c.name not in self.glances), None)
        ):
            self._is_glancing, keep = True, partial(self._take_glance, column)
            self.ask(
                "glance", lambda sheet, task: sheet.glance(view, column, task), keep, lambda _: keep(Profile(0, 0, ()))
            )

    def fetch_whole(self, name: str, rows: range, columns: range, then: Callable[[list[TextRow]], object]) -> None:
        """Fetches the full text of a rectangle of cells."""
        names, view = [self.columns[at].name for at in columns], self.view
        self.ask(name, lambda sheet, task: sheet.rows(view, rows, task, names), then)

    def _take_count(self, count: int) -> None:
        self.count, self.is_counted = count, True
        self.arrived.emit()

    def _take_pages(self, pages: range, rows: list[TextRow]) -> None:
        self._fetching = range(0)
        self._pages.update({page: rows[at * PAGE_ROWS : (at + 1) * PAGE_ROWS] for at, page in enumerate(pages)})
        nearest = sorted(self._pages, key=lambda page: abs(page - self._wanted.start))[:_KEPT_PAGES]
        self._pages = {page: self._pages[page] for page in nearest}
        self.arrived.emit()

    def _take_glance(self, column: Column, profile: Profile) -> None:
        self.glances[column.name], self._is_glancing = profile, False
        self.arrived.emit()

    def _fail(self, error: Failure) -> None:
        self.error = explain(error)
        self._session.refresh()  # the table may have been replaced meanwhile
        self.arrived.emit()
