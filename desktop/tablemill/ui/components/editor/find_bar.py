"""Find and replace, across every code of a transformation."""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple, Protocol

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QFrame

from tablemill.ui.components.editor.code_edit import CodeEdit
from tablemill.ui.kit.fields import LineEdit
from tablemill.ui.kit.widgets import button, column, configured, icon_button, label, panel, row, styled

_MOST_SHADED = 500


class Searchable(Protocol):
    """Several texts by key, in order. A text has an editor once it has been shown."""

    def texts(self) -> dict[int, str]: ...
    def editors(self) -> Mapping[int, CodeEdit]: ...
    def editor_of(self, key: int) -> CodeEdit: ...
    def rewrite(self, description: str, texts: dict[int, str]) -> None: ...


class FindHit(NamedTuple):
    key: int
    start: int
    end: int


class FindBar(QFrame):
    def __init__(self, target: Callable[[], Searchable]) -> None:
        super().__init__()
        self._target = target
        self._hits: list[FindHit] = []
        self._at = -1
        self.wanted = configured(LineEdit(), placeholderText="Find", accessibleName="Find")
        self.wanted.textChanged.connect(self._search_anew)
        self.replacement = configured(LineEdit(), placeholderText="Replace with", accessibleName="Replace with")
        self.count = label(role="muted")
        self._match_case = icon_button("text-aa", "Match case", self._search_anew)
        self._match_case.setCheckable(True)
        previous = icon_button("arrow-up", "Previous", lambda: self.step(-1))
        following = icon_button("arrow-down", "Next", lambda: self.step(1))
        more = icon_button("swap", "Show replace", lambda: self._replacing.setVisible(self._replacing.isHidden()))
        close = icon_button("x", "Close", self.finish)
        self._replacing = panel(
            row(self.replacement, button("Replace", self.replace), button("Replace all", self.replace_all))
        )
        finding = row(self.wanted, self.count, self._match_case, previous, following, more, close, spacing=6)
        styled(self, "card").setLayout(column(finding, self._replacing, spacing=6, margins=(7, 7, 7, 7)))

    def start(self, replacing: bool = False) -> None:
        focus = self.window().focusWidget()
        selected = focus.text[slice(*focus.span)] if isinstance(focus, CodeEdit) else ""
        self.show()
        self._replacing.setVisible(replacing)
        if selected and "\n" not in selected:
            self.wanted.setText(selected)
        self.wanted.setFocus()
        self.wanted.selectAll()
        self.refresh()

    def finish(self) -> None:
        if self._current:
            self._target().editor_of(self._current.key).setFocus()
        self.hide()
        self._hits = []
        self._show_hits()

    def refresh(self) -> None:
        """Searches again after the text has changed."""
        if not self.isHidden():
            texts = self._target().texts() if self.wanted.text() else {}
            self._hits = [
                FindHit(key, *m.span()) for key, text in texts.items() for m in self._pattern().finditer(text)
            ]
            self._show_hits()

    def step(self, by: int) -> None:
        if self.isHidden():
            self.start()
        if self._hits:
            self._at = (self._at + by) % len(self._hits)
            key, start, end = self._hits[self._at]
            self._target().editor_of(key).select(start, end)
        self._show_hits()

    def replace(self) -> None:
        if hit := self._current:
            text, new = self._target().texts()[hit.key], self.replacement.text()
            self._target().rewrite("Replace", {hit.key: text[: hit.start] + new + text[hit.end :]})
            self._at += len(self._pattern().findall(new)) - 1  # past any hits in the new text
        self.step(1)

    def replace_all(self) -> None:
        if self._hits:
            pattern, new = self._pattern(), self.replacement.text()
            texts = {key: pattern.sub(lambda _: new, text) for key, text in self._target().texts().items()}
            self._target().rewrite(f"Replace {self.wanted.text()} with {new}", texts)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.finish()
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            if self.replacement.hasFocus():
                self.replace()
            else:
                self.step(-1 if event.modifiers() & Qt.KeyboardModifier.ShiftModifier else 1)

    @property
    def _current(self) -> FindHit | None:
        return self._hits[self._at] if 0 <= self._at < len(self._hits) else None

    def _pattern(self) -> re.Pattern[str]:
        return re.compile(re.escape(self.wanted.text()), 0 if self._match_case.isChecked() else re.IGNORECASE)

    def _search_anew(self) -> None:
        self._at = -1
        self.refresh()
        self.step(1)

    def _show_hits(self) -> None:
        place = f"{self._at + 1} of " if self._current else ""
        self.count.setText(f"{place}{len(self._hits)}" if self._hits else "Not found" if self.wanted.text() else "")
        for key, editor in self._target().editors().items():
            editor.mark(
                "found", [hit[1:] for hit in self._hits if hit.key == key and hit != self._current][:_MOST_SHADED]
            )
