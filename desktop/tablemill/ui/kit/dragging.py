"""Dragging the rows of a scrolled list into another order, such as blocks, codes and a flow's tasks."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from PySide6.QtCore import QObject, QPoint, QRect, Qt, QTimer
from PySide6.QtGui import QContextMenuEvent, QKeyEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QApplication, QFrame, QLayout, QScrollArea, QWidget

from tablemill.ui.kit.actions import Action, pop_up, run_shortcut
from tablemill.ui.kit.fields import NameField
from tablemill.ui.kit.painting import draw_focus
from tablemill.ui.kit.screen_readers import Accessible, Role
from tablemill.ui.kit.theme import scaled
from tablemill.ui.kit.widgets import Glyph, Item, column, configured, icon_button, label, position_in, row, rule, styled

_EDGE = 36  # this near to the top or bottom, the view scrolls
_TICK_MILLISECONDS = 16
_STEPS = {Qt.Key.Key_Up: -1, Qt.Key.Key_Down: 1}
OUTER_HEIGHT, INNER_HEIGHT = 36, 33  # of a card's own line, and of the lines in it


class DropGap(NamedTuple):
    """A place to drop into."""

    line: QRect  # in the scrolled content
    before: int | None  # the key of the part below it
    card: int | None = None  # the block or phase that it is in


class ReorderDrag(QObject):
    def __init__(
        self, area: QScrollArea, gaps: Callable[[int], list[DropGap]], drop: Callable[[int, DropGap], object]
    ) -> None:
        super().__init__(area)
        self._area, self._gaps, self._drop = area, gaps, drop
        self._key: int | None = None
        self._origin = self._pointer = QPoint()
        self._gap: DropGap | None = None
        self.indicator = styled(QFrame(area.viewport()), "indicator")
        self._name = label(role="heading")
        self._ghost = styled(QFrame(area.viewport()), "popup")
        self._ghost.setLayout(row(Glyph("dots-six-vertical-bold", "accent"), self._name, margins=(4, 3, 10, 3)))
        self._timer = configured(QTimer(self), interval=_TICK_MILLISECONDS)
        self._timer.timeout.connect(self._scroll)
        self.abandon()

    @property
    def _content(self) -> QWidget:
        content = self._area.widget()
        assert content
        return content

    def line_at(self, widget: QWidget, y: int) -> QRect:
        """The line that marks a gap: as wide as a widget of the scrolled content, and `y` below its top."""
        corner = position_in(self._content, widget, QPoint(0, y))
        return QRect(corner.x(), max(0, corner.y() - 1), widget.width(), 3)

    def focus_beside(self, handle: "DragHandle", step: int) -> None:
        """Moves the focus to the visible handle above (-1) or below (1)."""
        content = self._content
        found: Iterable[DragHandle] = content.findChildren(DragHandle)
        places = {each: position_in(content, each, QPoint()) for each in found if each.isVisible()}
        handles = sorted(places, key=lambda each: (places[each].y(), places[each].x()))
        if 0 <= (at := handles.index(handle) + step) < len(handles):
            handles[at].setFocus()
            self._area.ensureWidgetVisible(handles[at], 0, _EDGE)

    def press(self, key: int, handle: QWidget, at: QPoint) -> None:
        self._key, self._origin = key, at
        self._name.setText(handle.accessibleName())

    def move(self, to: QPoint) -> None:
        is_far = (to - self._origin).manhattanLength() >= QApplication.startDragDistance()
        if self._key is not None and (is_far or self._gap):
            self._pointer = self._area.viewport().mapFromGlobal(to)
            self._area.viewport().setCursor(Qt.CursorShape.ClosedHandCursor)
            if not self._timer.isActive():
                self._timer.start()
            self._follow(self._key)

    def release(self) -> bool:
        """Drops what is dragged. True if the press was only a click."""
        key, gap = self._key, self._gap
        self.abandon()
        if key is not None and gap:
            self._drop(key, gap)
        return key is not None and gap is None

    def abandon(self) -> None:
        self._key = self._gap = None
        self._timer.stop()
        self.indicator.hide()
        self._ghost.hide()
        self._area.viewport().unsetCursor()

    def _follow(self, key: int) -> None:
        scrolled = self._area.verticalScrollBar().value()
        y = max(0, min(self._pointer.y(), self._area.viewport().height())) + scrolled
        self._gap = min(self._gaps(key), key=lambda gap: _distance(gap.line, self._pointer.x(), y))
        line = self._gap.line.translated(0, -scrolled)
        line.moveTop(max(0, min(line.top(), self._area.viewport().height() - line.height())))  # even if out of view
        self.indicator.setGeometry(line)
        self._ghost.adjustSize()
        self._ghost.move(self._pointer + QPoint(12, 8))
        for overlay in (self.indicator, self._ghost):
            overlay.show()
            overlay.raise_()

    def _scroll(self) -> None:
        y, bar = self._pointer.y(), self._area.verticalScrollBar()
        overshoot = min(0, y - _EDGE) + max(0, y - self._area.viewport().height() + _EDGE)
        bar.setValue(bar.value() + round(max(-90, min(overshoot, 90)) / 3))
        if self._key is not None:
            self._follow(self._key)


def _distance(line: QRect, x: int, y: int) -> int:
    """An upright line marks a gap between two things that stand side by side."""
    if line.height() > line.width():
        return abs(line.left() - x) // 8 + max(line.top() - y, 0, y - line.bottom())
    return abs(line.top() - y)


class DragHandle(Accessible, QWidget):
    """The top line of something that can be dragged. The arrow keys lead from one to the next."""

    accessible_role = Role.Button

    def __init__(
        self,
        drag: ReorderDrag,
        key: int,
        height: int,
        parts: Sequence[Item],
        menu: Callable[[], list[Action]],
        on_click: Callable[[], object] = lambda: None,
    ) -> None:
        super().__init__()
        self._drag, self._key, self._menu, self._on_click = drag, key, menu, on_click
        grip = Glyph("dots-six-vertical-bold", "faint")
        grip.setCursor(Qt.CursorShape.OpenHandCursor)
        more = icon_button("dots-three-bold", "More", lambda: pop_up(more, menu()))
        self.setLayout(row(grip, *parts, more, spacing=5, margins=(3, 0, 2, 0)))
        self.setFixedHeight(scaled(height))
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    def press(self) -> None:
        self._on_click()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.hasFocus():
            with QPainter(self) as painter:
                draw_focus(painter, self.rect().adjusted(0, 2, 0, -2))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self._drag.press(self._key, self, event.globalPosition().toPoint())

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._drag.move(event.globalPosition().toPoint())

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        names: Iterable[NameField] = self.findChildren(NameField)  # where a double click renames
        is_on_name = any(name.geometry().contains(event.position().toPoint()) for name in names)
        if event.button() == Qt.MouseButton.LeftButton and self._drag.release() and not is_on_name:
            self._on_click()

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        pop_up(self, self._menu(), event.globalPos())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        self._drag.abandon()
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Space):
            self._on_click()
        elif (step := _STEPS.get(Qt.Key(event.key()))) and is_unmodified(event):
            self._drag.focus_beside(self, step)
        elif not run_shortcut(event, self._menu()):
            super().keyPressEvent(event)


def is_unmodified(event: QKeyEvent) -> bool:
    """macOS counts the arrow keys as part of the keypad."""
    return not event.modifiers() & ~Qt.KeyboardModifier.KeypadModifier


def under_a_rule(*widgets: QWidget) -> QLayout:
    """Lays widgets out indented below a thin line, as a row inside a card."""
    return column(row(rule(), margins=(5, 0, 3, 0)), column(*widgets, spacing=0, margins=(12, 0, 0, 0)), spacing=0)
