"""The pop-up with a column's exact profile. A click on a bar or a value filters to it."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QFrame, QToolTip, QWidget
from shiboken6 import isValid

from tablemill.model.browsing import Bar, Filter, FilterTest, Profile
from tablemill.model.errors import explain
from tablemill.model.tables import Column
from tablemill.model.wording import counted, share
from tablemill.ui.components.grid.headers import bar_in, paint_bars
from tablemill.ui.components.grid.rows import GridRows
from tablemill.ui.kit.background import Failure
from tablemill.ui.kit.theme import scaled
from tablemill.ui.kit.widgets import STRETCH, ElidedLabel, button, column, label, panel, plain_tip, refill, row, styled

_SHOWN_VALUES = 8


class ProfilePopup(QFrame):
    def __init__(self, parent: QWidget, rows: GridRows, subject: Column, at: QPoint) -> None:
        super().__init__(parent, Qt.WindowType.Popup)
        self._rows, self._subject, self._anchor, view = rows, subject, at, rows.view
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setAccessibleName("Profile")
        self.setFixedWidth(scaled(330))
        self._body = column(spacing=0)
        title = row(
            ElidedLabel(subject.name, "heading"), ElidedLabel(subject.type, "muted"), STRETCH, margins=(6, 0, 6, 0)
        )
        styled(self, "popup").setLayout(column(title, self._body, margins=(6, 8, 6, 6)))
        self._fill(_line("Reading every row…", ""))
        rows.ask("profile", lambda sheet, task: sheet.profile(view, subject, task), self._show, self._fail)
        self.show()

    def _show(self, profile: Profile) -> None:
        if not isValid(self):
            return
        empty = Bar("Empty", profile.empty, (Filter(self._subject.name, FilterTest.EMPTY),))
        parts = [
            _line("Rows", f"{profile.rows:,}"),
            _line("Distinct", f"{profile.distinct:,}"),
            self._value(empty, profile),
        ]
        if profile.span:
            parts += [_line("Least", profile.span[0]), _line("Greatest", profile.span[1])]
        if profile.bars != profile.commonest:
            parts.append(panel(row(_Histogram(profile.bars, self._pick), margins=(6, 8, 6, 2))))
        if profile.commonest:
            parts.append(panel(row(label("Commonest values", "muted"), margins=(6, 10, 6, 3))))
        self._fill(*parts, *(self._value(bar, profile) for bar in profile.commonest[:_SHOWN_VALUES]))

    def _fail(self, error: Failure) -> None:
        if isValid(self):
            self._fill(label(explain(error), "bad", wrap=True))

    def _fill(self, *parts: QWidget) -> None:
        refill(self._body, *parts)
        for part in parts:
            part.show()
        self.adjustSize()
        room = self.screen().availableGeometry()
        self.move(
            min(self._anchor.x(), room.right() - self.width()), min(self._anchor.y(), room.bottom() - self.height())
        )

    def _value(self, bar: Bar, profile: Profile) -> QWidget:
        made = button("", partial(self._pick, bar), "row")
        made.setAccessibleName(bar.label)
        made.setFixedHeight(scaled(24))
        made.setLayout(row(_line(bar.label[:200], f"{bar.rows:,} · {share(bar.rows, profile.rows)}")))
        return made

    def _pick(self, bar: Bar) -> None:
        self._rows.narrow(*bar.filters)
        self.close()


class _Histogram(QWidget):
    def __init__(self, bars: tuple[Bar, ...], pick: Callable[[Bar], None]) -> None:
        super().__init__()
        self._bars, self._pick = bars, pick
        self.setFixedHeight(scaled(56))
        self.setMouseTracking(True)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            paint_bars(painter, self.rect(), self._bars, self.width())

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        bar = self._bar_at(event)
        QToolTip.showText(
            event.globalPosition().toPoint(), plain_tip(f"{bar.label}: {counted(bar.rows, 'row')}" if bar else "")
        )

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if bar := self._bar_at(event):
            self._pick(bar)

    def _bar_at(self, event: QMouseEvent) -> Bar | None:
        return bar_in(self.rect(), self._bars, event.position().toPoint(), self.width())


def _line(name: str, value: str) -> QWidget:
    made = panel(row(ElidedLabel(name), STRETCH, ElidedLabel(value, "muted"), margins=(6, 0, 6, 0)))
    made.setFixedHeight(scaled(24))
    return made
