"""Short lists: a card with a heading over one, and one inside a form."""

from collections.abc import Callable
from functools import partial
from typing import Generic, TypeVar

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QDialog, QFrame, QPushButton, QWidget

from tablemill.ui.kit.theme import scaled
from tablemill.ui.kit.widgets import (
    STRETCH,
    ElidedLabel,
    Glyph,
    Item,
    button,
    column,
    icon_button,
    label,
    panel,
    plain_tip,
    refill,
    row,
    scrolling,
    styled,
)

T = TypeVar("T")
_MOST_IN_VIEW = 4


class ListCard(QFrame):
    entries_changed = Signal()

    def __init__(self, title: str, when_empty: str, add: tuple[str, Callable[[], object]] | None = None) -> None:
        """`add` is the name of its + button, and what a click on that does."""
        super().__init__()
        self._when_empty, self.has_entries = when_empty, False
        self._entries = column(spacing=0)
        self.title = label(title, "heading")
        self._heading = row(self.title, STRETCH, icon_button("plus", *add) if add else 0, margins=(7, 0, 3, 0))
        self._heading.addStrut(24)
        styled(self, "card").setLayout(column(self._heading, self._entries, spacing=5, margins=(6, 7, 6, 10)))

    def add_tool(self, tool: QWidget) -> None:
        self._heading.insertWidget(2, tool)

    def show_entries(self, entries: list[QWidget]) -> None:
        hint = panel(row(label(self._when_empty, "muted", wrap=True), margins=(7, 0, 7, 2)))
        refill(self._entries, *(entries or [hint]))
        self.has_entries = bool(entries)
        self.entries_changed.emit()


def list_entry(name: str, on_click: Callable[[], object], *parts: Item) -> QPushButton:
    made = button("", on_click, "row")
    made.setAccessibleName(name)
    made.setFixedHeight(scaled(26))
    made.setLayout(row(*parts, spacing=7, margins=(7, 0, 3, 0)))
    return made


class EntryList(QWidget, Generic[T]):
    def __init__(
        self,
        noun: str,
        icon_name: str,
        entries: tuple[T, ...],
        in_words: Callable[[T], str],
        dialog_for: Callable[[T | None, Callable[[T], None]], QDialog],
    ) -> None:
        """`dialog_for` gets an entry, or None for a new one, and what to call with the edited entry."""
        super().__init__()
        self._noun, self._icon_name, self._in_words, self._dialog_for = noun, icon_name, in_words, dialog_for
        self._lines = column(spacing=0)
        self._area = scrolling(panel(self._lines))
        add = button(f"Add a {noun}…", lambda: self._edit(None, len(self.entries)), "link")
        self.setLayout(column(self._area, row(add, STRETCH), spacing=2))
        self._show(entries)

    def _show(self, entries: tuple[T, ...]) -> None:
        self.entries = entries
        lines = [self._line(entry, at) for at, entry in enumerate(entries)]
        refill(self._lines, *lines)
        self._area.setFixedHeight(sum(line.height() for line in lines[:_MOST_IN_VIEW]))
        self._area.setVisible(bool(lines))

    def _line(self, entry: T, at: int) -> QWidget:
        words = self._in_words(entry)
        remove = icon_button("x", f"Remove the {self._noun}", partial(self._put, at))
        parts = (Glyph(self._icon_name, "accent"), ElidedLabel(words), STRETCH, remove)
        line = list_entry(words, partial(self._edit, entry, at), *parts)
        line.setToolTip(plain_tip(words[:500]))
        return line

    def _edit(self, entry: T | None, at: int) -> None:
        self._dialog_for(entry, partial(self._put, at)).open()

    def _put(self, at: int, *entries: T) -> None:
        self._show((*self.entries[:at], *entries, *self.entries[at + 1 :]))
