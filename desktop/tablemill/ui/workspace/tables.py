"""The card that lists the tables in a workspace."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QWidget

from tablemill.engine.sheets.sheet import Sheet
from tablemill.ui.kit.card import ListCard, list_entry
from tablemill.ui.kit.widgets import STRETCH, ElidedLabel, Glyph, icon_button, label


class TablesCard(ListCard):
    def __init__(self, show: Callable[[Sheet], object], remove: Callable[[str], object]) -> None:
        super().__init__("Tables", "What you load or create stays here.")
        self._show, self._remove = show, remove
        self._shown: list[Sheet] | None = None

    def show_sheets(self, sheets: list[Sheet]) -> None:
        if sheets != self._shown:
            self._shown = sheets
            self.show_entries([self._entry(sheet) for sheet in sheets])

    def _entry(self, sheet: Sheet) -> QWidget:
        drop = icon_button("x", f"Drop {sheet.name}", partial(self._remove, sheet.name), "faint")
        name, rows = ElidedLabel(sheet.name, "mono"), label(f"{sheet.row_count:,}", "muted")
        return list_entry(sheet.name, partial(self._show, sheet), Glyph("table", size=14), name, STRETCH, rows, drop)
