"""A list of a table's columns, and wells to drag them into. Whatever a drag does, a menu and the keyboard do too."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace
from PySide6.QtCore import QEvent, QMimeData, QPoint, QRect, QRectF, QSize, Qt, Signal
from PySide6.QtGui import (
    QContextMenuEvent,
    QDrag,
    QDragEnterEvent,
    QDragLeaveEvent,
    QDragMoveEvent,
    QDropEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
)
from PySide6.QtWidgets import QAbstractButton, QApplication, QFrame, QLayout, QListWidget, QListWidgetItem, QWidget

from tablemill.model.column_formats import is_identifier
from tablemill.model.formats import DisplayFormat
from tablemill.model.measures import ROW_COUNT, Function, Grouping, Measure, Period
from tablemill.model.names import one_line
from tablemill.model.tables import Column, ColumnKind
from tablemill.ui.components.column_fields import KIND_ICONS
from tablemill.ui.components.wells.format_dialog import FormatDialog
from tablemill.ui.kit.actions import Action, pop_up, run_shortcut
from tablemill.ui.kit.dialogs import Dialog, form
from tablemill.ui.kit.fields import LineEdit
from tablemill.ui.kit.painting import draw_focus, draw_text, fill_rounded
from tablemill.ui.kit.theme import colour, font, icon, scaled
from tablemill.ui.kit.widgets import (
    STRETCH,
    Item,
    column,
    configured,
    label,
    panel,
    plain_tip,
    refill,
    row,
    scrolling,
    styled,
)

Field = Grouping | Measure
Contents = Mapping[str, tuple[Field, ...]]  # by the well's name
_MIME_TYPE = "application/x-tablemill-field"
_CHIP_HEIGHT, _CROSS_WIDTH = 24, 22
_DATES = (ColumnKind.DATE, ColumnKind.TIMESTAMP)


class WellRule(NamedTuple):
    name: str
    holds_measures: bool = False  # or else groupings
    holds_one: bool = False  # then a new field takes the place of the old
    first_period: Period | None = Period.MONTH  # for dates that are put into it


class Place(NamedTuple):
    well: str
    at: int


class FieldDrag(QMimeData):
    """What a drag carries: a column's name, and its place if it comes from a well."""

    def __init__(self, owner: "FieldWells", name: str, origin: Place | None = None) -> None:
        super().__init__()
        self.owner, self.name, self.origin = owner, name, origin
        self.setData(_MIME_TYPE, name.encode())


class FieldWells(QWidget):
    """It shows what it is given, and proposes changes through `rearranged`."""

    rearranged = Signal(object)  # the new Contents

    def __init__(self, rules: Sequence[WellRule], above: Sequence[Item], below: Sequence[Item], is_wide: bool) -> None:
        """If it `is_wide`, the columns are listed beside the wells, which scroll. Else they are listed on top."""
        super().__init__()
        self.rules = {rule.name: rule for rule in rules}
        self.columns: dict[str, Column] = {}
        self._contents: Contents = dict.fromkeys(self.rules, ())
        self.column_list = _ColumnList(self)
        self.wells = {name: _Well(self, name) for name in self.rules}
        parts = (*above, *self.wells.values(), *below)
        if is_wide:
            self.column_list.setFixedWidth(scaled(136))
            wells = scrolling(panel(column(*parts, STRETCH, spacing=6, margins=(8, 8, 12, 8))))
            self.setLayout(row(column(self.column_list, margins=(6, 6, 0, 6)), wells, spacing=0, grow=wells))
        else:
            self.column_list.setFixedHeight(scaled(112))
            self.setLayout(column(self.column_list, *parts, spacing=6))

    def show_contents(self, contents: Contents, columns: Sequence[Column]) -> None:
        if tuple(columns) != tuple(self.columns.values()):
            self.columns = {each.name: each for each in columns}
            self.column_list.show_columns(columns)
        self._contents = contents
        for name, well in self.wells.items():
            well.show_fields(contents[name])

    def put(self, name: str, well: str, at: int | None = None, origin: Place | None = None) -> None:
        """Puts a column into a well, before the field at `at` or else last. With an `origin`, that field moves."""
        contents: dict[str, list[Field | None]] = {key: [*fields] for key, fields in self._contents.items()}
        rule, field = self.rules[well], self._contents[origin.well][origin.at] if origin else None
        if field is None or isinstance(field, Measure) != rule.holds_measures:
            field = self._new_field(name, rule)
        if field is None:
            return
        if origin:
            contents[origin.well][origin.at] = None
        if rule.holds_one:
            contents[well].clear()
        contents[well].insert(len(contents[well]) if at is None else at, field)
        self.rearranged.emit({key: tuple(filter(None, fields)) for key, fields in contents.items()})

    def put_where_it_fits(self, name: str) -> None:
        """Amounts become measures. Anything else goes to the first well for groupings that has room."""
        subject = self.columns[name]
        is_amount = subject.kind.is_number and not is_identifier(subject)
        rules = [rule for rule in self.rules.values() if rule.holds_measures == is_amount]
        roomy = (r for r in rules if not (self._contents[r.name] and (r.holds_one or subject.kind in _DATES)))
        self.put(name, next(roomy, rules[-1]).name)

    def change(self, place: Place, field: Field | None) -> None:
        """None removes the field."""
        old = self._contents[place.well]
        new = (*old[: place.at], *filter(None, [field]), *old[place.at + 1 :])
        self.rearranged.emit({**self._contents, place.well: new})

    def additions(self, well: str) -> list[Action]:
        rows = [Action("Number of rows", partial(self.put, "", well))] * self.rules[well].holds_measures
        return [*rows, *(Action(one_line(name), partial(self.put, name, well), group=1) for name in self.columns)]

    def field_menu(self, place: Place, anchor: QWidget) -> list[Action]:
        field, count = self._contents[place.well][place.at], len(self._contents[place.well])
        move = partial(self.put, field.column, origin=place)
        return [
            *(self._measure_menu(place, field, anchor) if isinstance(field, Measure) else self._periods(place, field)),
            Action("Move up", partial(move, place.well, place.at - 1), ("Alt+Up",), "", 5, lambda: place.at),
            Action(
                "Move down", partial(move, place.well, place.at + 2), ("Alt+Down",), "", 5, lambda: place.at < count - 1
            ),
            *(
                Action(f"Move to {w}", partial(move, w), group=5)
                for w in self.rules
                if w != place.well and field.column
            ),
            Action("Remove", partial(self.change, place, None), ("Del", "Backspace"), group=6),
        ]

    def _new_field(self, name: str, rule: WellRule) -> Field | None:
        if (subject := self.columns.get(name)) is None:
            return ROW_COUNT if rule.holds_measures and not name else None
        if rule.holds_measures:
            is_amount = subject.kind.is_number and not is_identifier(subject)
            return Measure(name, Function.SUM if is_amount else Function.COUNT)
        return Grouping(name, rule.first_period if subject.kind in _DATES else None)

    def _option(self, text: str, place: Place, field: Field, group: int = 0) -> Action:
        is_chosen = field == self._contents[place.well][place.at]
        return Action(text, partial(self.change, place, field), group=group, checked=lambda: is_chosen)

    def _periods(self, place: Place, grouping: Grouping) -> list[Action]:
        kind = self.columns[grouping.column].kind if grouping.column in self.columns else None
        if kind not in _DATES and not grouping.by:
            return []
        periods = [period for period in Period if kind is ColumnKind.TIMESTAMP or not period.is_within_day]
        options = {"Each value" if self.rules[place.well].first_period else "Automatic": None}
        named = {**options, **{f"By {period}": period for period in periods}}
        return [self._option(text, place, replace(grouping, by=by)) for text, by in named.items()]

    def _measure_menu(self, place: Place, measure: Measure, anchor: QWidget) -> list[Action]:
        subject = self.columns.get(measure.column)
        is_number = bool(subject and subject.kind.is_number)
        functions: list[Function] = [f for f in Function if f != Function.RATIO and (is_number or not f.needs_numbers)]
        if not measure.column:
            functions = [f for f in Function if f is Function.COUNT or f.is_share]

        def applying(function: Function, per: str = "") -> Measure:
            """A format is kept only while the figure has the same unit."""
            keeps_unit = function == measure.function or (function.keeps_unit and measure.function.keeps_unit)
            return Measure(measure.column, function, per, measure.title, measure.format if keeps_unit else None)

        def take_format(format: DisplayFormat | None) -> None:
            self.change(place, replace(measure, format=format))

        numbers = [name for name, each in self.columns.items() if each.kind.is_number]
        divisors = [self._option(one_line(name), place, applying(Function.RATIO, name)) for name in numbers]
        is_date = bool(subject and subject.kind in _DATES and measure.function.keeps_unit)
        return [
            *(self._option(f.label.capitalize(), place, applying(f), int(f.is_share)) for f in functions),
            *[Action("Divide by the sum of…", partial(pop_up, anchor, divisors), group=1)] * is_number,
            Action(
                "Format…",
                lambda: FormatDialog(self, measure.label, measure.format, take_format, is_date).open(),
                group=2,
            ),
            Action("Rename…", partial(self._rename, place, measure), ("F2",), group=2),
        ]

    def _rename(self, place: Place, measure: Measure) -> None:
        name = LineEdit(measure.label)
        dialog = Dialog(
            self, "Rename", "Rename", lambda: self.change(place, replace(measure, title=one_line(name.text())))
        )
        dialog.add(form({"Name": name}))
        dialog.open()
        name.selectAll()
        name.setFocus()


def beside_wells(wells: FieldWells, result: QLayout, status: QWidget, links: Sequence[QWidget]) -> QLayout:
    """Lays a pivot or chart out above its status and links, with wide wells to its right."""
    wells.setFixedWidth(scaled(376))
    line = styled(QFrame(), "rule")
    line.setFixedWidth(1)
    foot = row(status, STRETCH, *links, spacing=2, margins=(16, 0, 8, 3))
    left = column(result, foot, spacing=0, grow=result)
    return row(left, line, wells, spacing=0, grow=left)


def _start_drag(source: QWidget, data: FieldDrag, picture_of: QRect) -> None:
    drag = QDrag(data.owner)  # A drop replaces the chips, so none of them can own the drag.
    drag.setMimeData(data)
    drag.setPixmap(source.grab(picture_of))
    drag.setHotSpot(QPoint(12, picture_of.height() // 2))
    drag.exec(Qt.DropAction.CopyAction)


class _ColumnList(QListWidget):
    def __init__(self, owner: FieldWells) -> None:
        super().__init__()
        self._owner = owner
        configured(styled(self, "bare"), accessibleName="Table's columns", dragEnabled=True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setIconSize(QSize(14, 14))
        self.itemDoubleClicked.connect(lambda item: owner.put_where_it_fits(item.text()))

    def show_columns(self, columns: Sequence[Column]) -> None:
        self.clear()
        for each in columns:
            item = QListWidgetItem(icon(KIND_ICONS[each.kind]), each.name, self)
            item.setToolTip(plain_tip(f"{each.name}\nDrag it into a well, or double-click it."))

    def startDrag(self, actions: Qt.DropAction) -> None:
        item = self.currentItem()
        _start_drag(self.viewport(), FieldDrag(self._owner, item.text()), self.visualItemRect(item))

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        if item := self.currentItem():
            put = partial(self._owner.put, item.text())
            pop_up(
                self, [Action(f"Add to {well}", partial(put, well)) for well in self._owner.rules], event.globalPos()
            )

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and (item := self.currentItem()):
            self._owner.put_where_it_fits(item.text())
        else:
            super().keyPressEvent(event)


class _Well(QWidget):
    def __init__(self, owner: FieldWells, name: str) -> None:
        super().__init__()
        self._owner, self._name = owner, name
        self._shown: object = None
        self.chips: list[_Chip] = []
        self._drop_at: int | None = None  # while something is dragged over it
        self._title, self._list = label(name, "muted"), column(spacing=3)
        self._add = _Placeholder(f"Add to {name}", lambda: pop_up(self._add, owner.additions(name)))
        self.setLayout(column(self._title, column(self._list, self._add, spacing=1, margins=(4, 4, 4, 4)), spacing=3))
        self.setAcceptDrops(True)
        self.setAccessibleName(name)

    def show_fields(self, fields: tuple[Field, ...]) -> None:
        if self._shown == (shown := (fields, self._owner.columns)):
            return
        focused = next((chip for chip in self.chips if chip.hasFocus()), None)
        self._shown = shown
        self.chips = [_Chip(self._owner, Place(self._name, at), field) for at, field in enumerate(fields)]
        self._add.setVisible(not (fields and self._owner.rules[self._name].holds_one))
        refill(self._list, *self.chips)
        for chip in self.chips:
            chip.show()
        if focused or (self._add.isHidden() and self._add.hasFocus()):
            same = (chip for chip in self.chips if focused and chip.field.column == focused.field.column)
            next(same, self.chips[-1] if self.chips else self._add).setFocus()

    def paintEvent(self, event: QPaintEvent) -> None:
        box = QRectF(self.rect()).adjusted(0.5, self._title.height() + 3.5, -0.5, -0.5)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            ink = colour("faint" if self._drop_at is None else "accent").toRgb()
            ink.setAlpha(110 if self._drop_at is None else 255)
            painter.setPen(QPen(ink, 1, Qt.PenStyle.DashLine))
            painter.drawRoundedRect(box, 6, 6)
            if self._drop_at is not None and self.chips and not self._add.isHidden():
                below = [*self.chips, self._add][self._drop_at]
                painter.fillRect(below.x(), below.y() - 2, below.width(), 2, ink)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        self.dragMoveEvent(event)

    def dragMoveEvent(self, event: QDragMoveEvent) -> None:
        if isinstance(data := event.mimeData(), FieldDrag) and data.owner is self._owner:
            self._drop_at = self._gap_at(event)
            event.acceptProposedAction()
            self.update()

    def dragLeaveEvent(self, event: QDragLeaveEvent) -> None:
        self._drop_at = None
        self.update()

    def dropEvent(self, event: QDropEvent) -> None:
        self._drop_at = None
        self.update()
        if isinstance(data := event.mimeData(), FieldDrag):
            event.acceptProposedAction()
            self._owner.put(data.name, self._name, self._gap_at(event), data.origin)

    def _gap_at(self, event: QDropEvent) -> int:
        return sum(chip.geometry().center().y() < event.position().y() for chip in self.chips)


class _Placeholder(QAbstractButton):
    def __init__(self, name: str, on_click: Callable[[], object]) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setFixedHeight(scaled(_CHIP_HEIGHT - 2))
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.clicked.connect(lambda: on_click())

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            draw_text(painter, self.rect().adjusted(7, 0, 0, 0), "Drop a column, or click", font(12), "faint")
            if self.hasFocus():
                draw_focus(painter, self.rect())


class _Chip(QAbstractButton):
    """A field in a well. A click opens its menu, and the cross removes it."""

    def __init__(self, owner: FieldWells, place: Place, field: Field) -> None:
        super().__init__()
        self._owner, self._place, self.field = owner, place, field
        self._pressed_at = QPoint()
        subject = owner.columns.get(field.column)
        self._is_missing = bool(field.column) and subject is None
        if isinstance(field, Measure):
            how = f"÷ {field.per}" if field.per else field.function.label
            self._title = field.title or field.column or "Rows"
            self._detail = f"{how} · {field.format.example}" if field.format else how
        else:
            self._title = field.column
            self._detail = f"by {field.by}" if field.by else "dates" * bool(subject and subject.kind in _DATES)
        self.setAccessibleName(f"{field.label}, in {place.well}")
        self.setToolTip(plain_tip(f"The table has no column {field.column}." if self._is_missing else field.label))
        self.setFixedHeight(scaled(_CHIP_HEIGHT))
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.clicked.connect(lambda: pop_up(self, owner.field_menu(place, self)))

    def paintEvent(self, event: QPaintEvent) -> None:
        area, middle = self.rect().adjusted(22, 0, -_CROSS_WIDTH, 0), self.height() // 2
        with QPainter(self) as painter:
            fill_rounded(painter, self.rect(), "bad_soft" if self._is_missing else "accent_soft")
            icon("dots-six-vertical-bold", "text").paint(painter, QRect(5, middle - 7, 14, 14))
            icon("x").paint(painter, QRect(self.width() - 16, middle - 5, 10, 10))
            if self._detail:
                icon("caret-down").paint(painter, QRect(area.right() - 10, middle - 4, 10, 10))
                right = area.adjusted(area.width() // 3, 0, -13, 0)
                used = draw_text(painter, right, one_line(self._detail), font(12), "muted", Qt.AlignmentFlag.AlignRight)
                area.adjust(0, 0, -used - 18, 0)
            draw_text(painter, area, one_line(self._title), font(), "text")
            if self.hasFocus():
                draw_focus(painter, self.rect())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed_at = event.position().toPoint()
        super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        distance = (event.position().toPoint() - self._pressed_at).manhattanLength()
        if self.isDown() and distance >= QApplication.startDragDistance():
            self.setDown(False)
            _start_drag(self, FieldDrag(self._owner, self.field.column, self._place), self.rect())

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self.isDown() and event.position().x() > self.width() - _CROSS_WIDTH:
            self._owner.change(self._place, None)
        else:
            super().mouseReleaseEvent(event)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        self.click()

    def event(self, event: QEvent) -> bool:
        """Keeps the keys that move it from the menu bar, where they move a code."""
        is_own_key = isinstance(event, QKeyEvent) and event.key() in (Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_F2)
        if is_own_key and event.type() == QEvent.Type.ShortcutOverride:
            event.accept()
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.click()
        elif not run_shortcut(event, self._owner.field_menu(self._place, self)):
            super().keyPressEvent(event)
