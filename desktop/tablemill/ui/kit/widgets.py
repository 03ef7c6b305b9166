"""Small widgets and layouts. Every text shown through them stays plain text."""

import html
from collections.abc import Callable
from typing import TypeVar

from PySide6.QtCore import QEvent, QObject, QPoint, QPointF, QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QProgressBar,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QSplitter,
    QToolButton,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)

from tablemill.ui.kit.theme import icon, scaled

Q = TypeVar("Q", bound=QObject)
W = TypeVar("W", bound=QWidget)
L = TypeVar("L", bound=QBoxLayout)
Margins = tuple[int, int, int, int]  # left, top, right, bottom
STRETCH = None
Item = QWidget | QLayout | int | None  # an int is a gap
_STEPS = 1000


def configured(target: Q, **properties: object) -> Q:
    """Sets Qt properties by name, as Qt's constructors do but their type stubs do not allow."""
    for name, value in properties.items():
        is_declared = target.setProperty(name, value)
        assert is_declared, name
    return target


def position_in(ancestor: QWidget, widget: QWidget, point: QPoint) -> QPoint:
    return widget.mapTo(ancestor, QPointF(point)).toPoint()


def styled(widget: W, role: str) -> W:
    """Gives the widget a look from the style sheet."""
    widget.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
    return restyle(widget, "role", role)


def restyle(widget: W, name: str, value: object) -> W:
    if widget.property(name) != value:
        widget.setProperty(name, value)
        widget.style().unpolish(widget)
        widget.style().polish(widget)
        QWidget.update(widget)
    return widget


def plain_tip(text: str) -> str:
    """Escapes a text for a tooltip, which Qt would otherwise render as HTML if it looked like it."""
    return f"<p style='white-space: pre-wrap'>{html.escape(text)}</p>" if text else ""


def literal(text: str) -> str:
    """Escapes a text for a button, tab or menu, where `&` would mark a shortcut."""
    return text.replace("&", "&&")


def label(text: str = "", role: str = "", wrap: bool = False) -> QLabel:
    made = styled(QLabel(), role)
    made.setTextFormat(Qt.TextFormat.PlainText)
    made.setText(text)
    made.setWordWrap(wrap)
    return made


class ElidedLabel(QLabel):
    """A label that gives way when there is no room, ending in an ellipsis."""

    def __init__(self, text: str = "", role: str = "") -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setText(text)
        styled(self, role)

    def minimumSizeHint(self) -> QSize:
        return QSize(0, super().minimumSizeHint().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        area = self.contentsRect()
        text = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, area.width() + 1)
        with QPainter(self) as painter:
            painter.drawText(area, self.alignment() | Qt.TextFlag.TextSingleLine, text)


def button(text: str, on_click: Callable[[], object], role: str = "", tip: str = "") -> QPushButton:
    made = styled(QPushButton(literal(text)), role)
    made.setAutoDefault(False)
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    made.setCursor(Qt.CursorShape.PointingHandCursor)
    made.setToolTip(plain_tip(tip))
    made.clicked.connect(lambda: on_click())
    return made


def icon_button(icon_name: str, name: str, on_click: Callable[[], object], token: str = "muted") -> QToolButton:
    """`name` is its tooltip, and what a screen reader says."""
    made = QToolButton()
    made.setIcon(icon(icon_name, token))
    made.setIconSize(QSize(15, 15))
    made.setAccessibleName(name)
    made.setToolTip(plain_tip(name))
    made.clicked.connect(lambda: on_click())
    return made


class Glyph(QWidget):
    """An icon on its own."""

    def __init__(self, name: str = "", token: str = "muted", size: int = 16) -> None:
        super().__init__()
        self.setFixedSize(size, size)
        self.show_icon(name, token)

    def show_icon(self, name: str, token: str = "muted") -> None:
        self.name, self._token = name, token
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.name:
            with QPainter(self) as painter:
                icon(self.name, self._token).paint(painter, self.rect())


def headed_list(name: str, *headers: str) -> QTreeWidget:
    """Rows under column headers, without a frame."""
    made = configured(QTreeWidget(), accessibleName=name, rootIsDecorated=False, uniformRowHeights=True)
    made.setHeaderLabels(headers)
    return styled(made, "bare")


def children_of(item: QTreeWidgetItem) -> list[QTreeWidgetItem]:
    return list(filter(None, map(item.child, range(item.childCount()))))


def rule() -> QFrame:
    made = styled(QFrame(), "rule")
    made.setFixedHeight(1)
    return made


class Message(QFrame):
    """A centred text, with optional buttons, for a panel that has nothing to show."""

    def __init__(self, text: str, *buttons: QWidget) -> None:
        super().__init__()
        self._text = label(text, "hint", wrap=True)
        self._text.setAlignment(Qt.AlignmentFlag.AlignCenter)
        actions = row(STRETCH, *buttons, STRETCH)
        self.setLayout(column(STRETCH, self._text, actions, STRETCH, spacing=12, margins=(20, 8, 20, 8)))

    def say(self, text: str) -> None:
        self._text.setText(text)


class WrappingRow(QWidget):
    """Two parts at the ends of a line. Where that is too narrow for both, the second goes below the first."""

    def __init__(self, first: QLayout, second: QLayout, spacing: int = 14, text_room: int = 150) -> None:
        """A part's texts that can be shortened give way first, down to the width `text_room`."""
        super().__init__()
        self._text_room = scaled(text_room)
        self._first, self._second, self._gap = first, second, spacing
        self._line = row(first, second, spacing=spacing, grow=first)
        self._line.setSizeConstraint(QLayout.SizeConstraint.SetNoConstraint)
        self.setLayout(self._line)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)

    def minimumSizeHint(self) -> QSize:
        widths = (part.minimumSize().width() for part in (self._first, self._second))
        return QSize(max(widths), self.sizeHint().height())

    def event(self, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Resize, QEvent.Type.LayoutRequest):
            fits = sum(map(self._least_width, (self._first, self._second))) + self._gap <= self.width()
            if not fits or event.type() == QEvent.Type.Resize:  # a changing text must not make it jump to and fro
                directions = QBoxLayout.Direction
                self._line.setDirection(directions.LeftToRight if fits else directions.TopToBottom)
                self._line.setSpacing(self._gap if fits else 4)
        return super().event(event)

    def _least_width(self, part: QLayout) -> int:
        return min(part.sizeHint().width(), part.minimumSize().width() + self._text_room)


def row(*items: Item, spacing: int = 8, margins: Margins = (0, 0, 0, 0), grow: Item = None) -> QHBoxLayout:
    """`grow` is the item that takes the spare room."""
    return _filled(QHBoxLayout(), items, spacing, margins, grow)


def column(*items: Item, spacing: int = 8, margins: Margins = (0, 0, 0, 0), grow: Item = None) -> QVBoxLayout:
    return _filled(QVBoxLayout(), items, spacing, margins, grow)


def panel(layout: QLayout, role: str = "") -> QFrame:
    made = styled(QFrame(), role)
    made.setLayout(layout)
    return made


def scrolling(content: QWidget) -> QScrollArea:
    made = QScrollArea()
    made.setWidgetResizable(True)
    made.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    made.setWidget(styled(content, "content"))
    return made


def splitter(orientation: Qt.Orientation, *parts: tuple[QWidget, int], grow: int) -> QSplitter:
    """`parts` are widgets with their first sizes; the one at index `grow` takes spare room."""
    made = QSplitter(orientation)
    made.setHandleWidth(1)
    made.setChildrenCollapsible(False)
    for widget, _ in parts:
        made.addWidget(widget)
    made.setStretchFactor(grow, 1)
    if orientation is Qt.Orientation.Vertical:  # on a low screen, both give way
        made.setStretchFactor(1 - grow, 1)
    made.setSizes([size for _, size in parts])
    return made


def refill(layout: QBoxLayout, *widgets: QWidget) -> None:
    """Deletes the layout's widgets and puts these in their place."""
    while item := layout.takeAt(0):
        if old := item.widget():
            old.hide()
            old.deleteLater()
    for widget in widgets:
        layout.addWidget(widget)


def _filled(layout: L, items: tuple[Item, ...], spacing: int, margins: Margins, grow: Item) -> L:
    layout.setSpacing(spacing)
    layout.setContentsMargins(*margins)
    for item in items:
        if isinstance(item, QWidget):
            layout.addWidget(item, int(item is grow))
        elif isinstance(item, QLayout):
            layout.addLayout(item, int(item is grow))
        elif item is STRETCH:
            layout.addStretch(1)
        else:
            layout.addSpacing(item)
    return layout


class ProgressBar(QProgressBar):
    def __init__(self) -> None:
        super().__init__()
        self.setTextVisible(False)
        self.setAccessibleName("Progress")
        self.setFixedWidth(150)

    def show_fraction(self, fraction: float | None) -> None:
        """Shows how far the work has come. With None, it shows only that the work goes on."""
        self.setRange(0, 0 if fraction is None else _STEPS)
        self.setValue(round((fraction or 0) * _STEPS))
