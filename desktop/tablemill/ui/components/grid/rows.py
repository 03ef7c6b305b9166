"""The rows behind a grid: fetched a block at a time in the background, and forgotten when far from view."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from itertools import product
from typing import NamedTuple, TypeVar

from PySide6.QtCore import QObject, Signal

from tablemill.engine.sheets.sheet import Sheet
from tablemill.model.browsing import Filter, FilterTest, Profile, View
from tablemill.model.column_formats import default_format, own_format, parse_value, show_text, show_text_by_default
from tablemill.model.differences import Fate, MarkedRow
from tablemill.model.errors import explain
from tablemill.model.formats import DisplayFormat, Formats
from tablemill.model.tables import Column, Sort, TextRow
from tablemill.model.task import Task
from tablemill.ui.components.session import ProjectSession
from tablemill.ui.kit.background import Failure

T = TypeVar("T")
_Block = tuple[int, int]  # a page of rows and a band of columns
_PAGE_ROWS = 200
_BAND_COLUMNS = 50
_KEPT_BLOCKS = 24
_CELL_LENGTH = 300  # more than a cell can show; copying fetches the whole text


class Cell(NamedTuple):
    row: int
    column: int


class Content(NamedTuple):
    exact: str | None
    shown: str | None  # in its column's format
    fate: Fate | None = None  # where rows are compared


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
        self._blocks: dict[_Block, list[TextRow]] = {}  # the one that was last wanted comes last
        self._defaults: dict[str, DisplayFormat] = {}  # by column, chosen from the first rows that arrive
        self._fetching: dict[str, set[_Block]] = {}  # by the name of the work
        self._is_glancing = self._are_compared = False
        self._asked: set[str] = set()

    @property
    def columns(self) -> tuple[Column, ...]:
        return self.sheet.columns if self.sheet else ()

    @property
    def _band_width(self) -> int:
        """Only a plain sheet gives a few columns sooner than all. A server's page and a comparison come whole."""
        return _BAND_COLUMNS if type(self.sheet) is Sheet else max(1, len(self.columns))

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

    def drop(self, name: str) -> None:
        """Cancels what `ask` began under that name."""
        self._session.background.drop(self, name)

    def stop(self) -> None:
        for name in self._asked:
            self.drop(name)
        self._fetching, self._is_glancing = {}, False

    def look(self, view: View) -> None:
        self.stop()
        if view._replace(sort=None) != self.view._replace(sort=None):
            self.glances = {}
        self.view, self.error, self._blocks = view, "", {}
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

    def row(self, index: int, band: int = 0) -> TextRow | None:
        """The cells of a row in one band of columns, or None until they have arrived."""
        block = self._blocks.get((index // _PAGE_ROWS, band), [])
        return block[index % _PAGE_ROWS] if index % _PAGE_ROWS < len(block) else None

    def content(self, cell: Cell) -> Content | None:
        """None until it has arrived."""
        band, at = divmod(cell.column, self._band_width)
        if not (cells := self.row(cell.row, band)):
            return None
        text, fate = cells[at], cells.fates[at] if isinstance(cells, MarkedRow) else None
        return Content(text, text and self.formatted(text, cell.column), fate)

    def fetched_columns(self) -> set[int]:
        width, every = self._band_width, range(len(self.columns))
        return {at for _, band in self._blocks for at in every[band * width : (band + 1) * width]}

    def sample(self, column: int) -> list[str | None]:
        """A page of a column's cells, if any has arrived."""
        band, at = divmod(column, self._band_width)
        return [row[at] for row in next((rows for (_, each), rows in self._blocks.items() if each == band), [])]

    def formatted(self, text: str, at: int) -> str:
        """Rows that are being compared keep every digit."""
        column = self.columns[at]
        if self.sheet is None or self._are_compared:
            return text
        if (own := own_format(column, self.sheet.formats)) is not None:
            return show_text(own, text, column.kind)
        if column.name not in self._defaults:
            self._defaults[column.name] = default_format(column, [parse_value(t, column.kind) for t in self.sample(at)])
        return show_text_by_default(self._defaults[column.name], text, column.kind)

    def want_cell(self, cell: Cell) -> None:
        self._fetch("off screen", [cell.row], [cell.column])

    def want(self, rows: range, columns: list[int]) -> None:
        """Fetches the missing cells of the screen, and then the histograms of its columns."""
        view, unseen = self.view, (self.columns[at] for at in columns if self.columns[at].name not in self.glances)
        if not (self._fetch("screen", rows, columns) or self._is_glancing) and (column := next(unseen, None)):
            self._is_glancing, keep = True, partial(self._take_glance, column)
            self.ask(
                "glance", lambda sheet, task: sheet.glance(view, column, task), keep, lambda _: keep(Profile(0, 0, ()))
            )

    def fetch_whole(self, name: str, rows: range, columns: range, then: Callable[[list[TextRow]], object]) -> None:
        """Fetches the full text of a rectangle of cells."""
        names, view = [self.columns[at].name for at in columns], self.view
        self.ask(name, lambda sheet, task: sheet.rows(view, rows, task, names), then)

    def _fetch(self, name: str, rows: Iterable[int], columns: Iterable[int]) -> bool:
        """Asks for the blocks that these cells lack, in one query. Says whether any are lacking."""
        width, view = self._band_width, self.view
        wanted = set(product({row // _PAGE_ROWS for row in rows}, {at // width for at in columns}))
        self._blocks.update({block: self._blocks.pop(block) for block in wanted & self._blocks.keys()})
        missing = wanted - self._blocks.keys()
        if not (self.error or missing <= set().union(*self._fetching.values())):
            self._fetching[name] = missing
            pages, bands = range(min(missing)[0], max(missing)[0] + 1), sorted({band for _, band in missing})
            stretch = range(pages.start * _PAGE_ROWS, pages.stop * _PAGE_ROWS)
            names = [each.name for band in bands for each in self.columns[band * width : (band + 1) * width]]
            chosen, take = names if width < len(self.columns) else (), partial(self._take_blocks, name, pages, bands)
            self.ask(name, lambda sheet, task: sheet.rows(view, stretch, task, chosen, _CELL_LENGTH), take, self._fail)
        return bool(missing)

    def _take_count(self, count: int) -> None:
        self.count, self.is_counted = count, True
        self.arrived.emit()

    def _take_blocks(self, name: str, pages: range, bands: list[int], rows: list[TextRow]) -> None:
        del self._fetching[name]
        self._are_compared = any(isinstance(row, MarkedRow) for row in rows[:1])
        width = self._band_width
        for (down, page), (across, band) in product(enumerate(pages), enumerate(bands)):
            block = rows[down * _PAGE_ROWS : (down + 1) * _PAGE_ROWS]
            self._blocks[page, band] = [r[across * width : (across + 1) * width] for r in block] if bands[1:] else block
        self._blocks = dict(list(self._blocks.items())[-_KEPT_BLOCKS:])
        self.arrived.emit()

    def _take_glance(self, column: Column, profile: Profile) -> None:
        self.glances[column.name], self._is_glancing = profile, False
        self.arrived.emit()

    def _fail(self, error: Failure) -> None:
        self.error = explain(error)
        self._session.refresh()  # the table may have been replaced meanwhile
        self.arrived.emit()
