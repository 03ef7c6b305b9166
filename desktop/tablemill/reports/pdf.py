"""A report as a PDF with real text. It is laid out on pages first and painted after, so each page knows their number.

Sizes are in the window's pixels, 96 to the inch. This module loads Qt, so import it where it is first needed.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import QBuffer, QMarginsF, QPointF, QRectF, QSizeF, Qt
from PySide6.QtGui import (
    QColor,
    QFont,
    QFontDatabase,
    QFontMetricsF,
    QPageLayout,
    QPageSize,
    QPainter,
    QPdfWriter,
    QPen,
    QTextLayout,
    QTextOption,
)

from tablemill.model.charts import Chart
from tablemill.model.task import Task
from tablemill.reports.chart_drawing import ensure_application, paint_chart
from tablemill.reports.contents import Contents, KeyFigure, Section, side_by_side
from tablemill.reports.tabulation import Heading, Ink, Line, Tabulation, header_lines

_MOST_LINES = 50_000
_ADVICE = "Filter it, show only its first rows, or export a workbook."
_A4, _MARGIN, _FOOT = QSizeF(793, 1122), 48, 24
_GAP, _PADDING, _INDENT = 22, 6, 12  # between parts, on either side of a cell, and for each level of a pivot
_CHART_HEIGHT = 270
_TABLE_SIZES = (11, 10, 9)  # of the type; a wide table takes the largest at which it fits
_WIDEST_TEXT = 20  # in a cell of a table that is too wide, in ems; longer text wraps
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ufffe\uffff]")
Mark = Callable[[QPainter], None]  # paints one thing on its page


def write_pdf(contents: Contents, path: Path, task: Task) -> None:
    ensure_application()
    tables = {
        section.part.id: _Table(Tabulation(section, _MOST_LINES, "a PDF", _ADVICE), task)
        for section in contents.sections
        if not isinstance(section.body, KeyFigure | Chart | str)
    }
    is_wide = any(sum(table.widths(_TABLE_SIZES[-1])) > _A4.width() - 2 * _MARGIN for table in tables.values())
    pages = _Pages(_A4.transposed() if is_wide else _A4)
    pages.paragraph(contents.report.name, _Type(22, True))
    pages.paragraph(contents.report.description, _Type(12))
    pages.paragraph(contents.subtitle, _Type(11), Ink.MUTED)
    for sections in side_by_side(contents.sections):
        task.check()
        pages.y += _GAP
        first = sections[0]
        if isinstance(first.body, KeyFigure):
            pages.figures(sections)
        elif isinstance(first.body, Chart):
            pages.chart(first, first.body)
        elif isinstance(first.body, str):
            pages.heading(first, 20)
            pages.paragraph(first.body, _Type(12))
        else:
            pages.table(first, tables[first.part.id])
    path.write_bytes(_painted(pages, contents.report.name, is_wide, task))


def _painted(pages: "_Pages", title: str, is_wide: bool, task: Task) -> bytes:
    """Qt would not tell of a full disk, so it paints into memory."""
    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    writer = QPdfWriter(buffer)
    writer.setTitle(title)
    writer.setCreator("Tablemill")
    writer.setResolution(96)
    orientation = QPageLayout.Orientation.Landscape if is_wide else QPageLayout.Orientation.Portrait
    writer.setPageLayout(QPageLayout(QPageSize(QPageSize.PageSizeId.A4), orientation, QMarginsF()))
    small, foot = _Type(9), pages.bottom + _FOOT / 2
    with QPainter(writer) as painter:
        for number, marks in enumerate(pages.marks, 1):
            task.check()
            if number > 1:
                writer.newPage()
            for mark in marks:
                mark(painter)
            count = f"Page {number} of {len(pages.marks)}"
            small.paint(small.wrapped(title, pages.width - 120)[:1], _MARGIN, foot, Ink.MUTED, painter)
            small.paint([count], _MARGIN + pages.width - small.width(count), foot, Ink.MUTED, painter)
    # Qt 6.8.0 leaves the dictionary of the document's title unclosed. The mend keeps every offset as it is.
    return bytes(buffer.data().data()).replace(b"/Trapped /False\n2\nendobj", b"/Trapped /False>>\nendobj", 1)


class _Type(NamedTuple):
    """A size and weight of text."""

    pixels: int
    is_bold: bool = False

    @property
    def height(self) -> int:
        return round(self.pixels * 1.4)

    def width(self, text: str) -> float:
        return _font_and_metrics(self)[1].horizontalAdvance(text)

    def wrapped(self, text: str, width: float) -> list[str]:
        """Its lines, broken between words where they can be. No character is left out."""
        lines = []
        for paragraph in map(partial(_UNPRINTABLE.sub, " "), text.splitlines()):
            if self.width(paragraph) <= width + 0.5:
                lines.append(paragraph)
                continue
            layout, option = QTextLayout(paragraph, _font_and_metrics(self)[0]), QTextOption()
            option.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
            layout.setTextOption(option)
            layout.beginLayout()
            units = paragraph.encode("utf-16-le")  # Qt counts in these.
            while (line := layout.createLine()).isValid():
                line.setLineWidth(width)
                start = 2 * line.textStart()
                lines.append(units[start : start + 2 * line.textLength()].decode("utf-16-le").rstrip())
            layout.endLayout()
        return lines

    def paint(self, lines: Sequence[str], x: float, y: float, ink: Ink, painter: QPainter) -> None:
        painter.setFont(_font_and_metrics(self)[0])
        painter.setPen(QColor(ink))
        for at, line in enumerate(lines):
            painter.drawText(QPointF(x, y + at * self.height + self.pixels * 1.05), line)


@cache
def _font_and_metrics(type: _Type) -> tuple[QFont, QFontMetricsF]:
    font = QFont(["Inter", QFontDatabase.systemFont(QFontDatabase.SystemFont.GeneralFont).family()])
    font.setPixelSize(type.pixels)
    font.setWeight(QFont.Weight.DemiBold if type.is_bold else QFont.Weight.Normal)
    font.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
    font.setStyleStrategy(QFont.StyleStrategy.PreferNoShaping)  # A font's fancy glyphs cannot be searched or copied.
    return font, QFontMetricsF(font)


class _Cell(NamedTuple):
    lines: list[str]
    type: _Type
    x: float
    width: float
    align: float  # 0 at the left, 1 at the right


class _Table:
    """A tabulation's texts, and how wide its columns must be."""

    def __init__(self, source: Tabulation, task: Task) -> None:
        self.headings = source.headings
        self.lines = [(line._replace(values=()), source.texts(line)) for line in source.lines(task)]
        self._ems = [self._widest(at) for at in range(len(self.headings))]
        if source.is_list and sum(self.widths(_TABLE_SIZES[-1])) > _A4.height() - 2 * _MARGIN:
            self._number_lines()

    def widths(self, pixels: int, widest: float = _WIDEST_TEXT) -> list[float]:
        """Only text is held to `widest` ems; a number is never broken."""
        pairs = zip(self._ems, self.headings, strict=True)
        return [min(ems, 40 if each.is_number else widest) * pixels + 2 * _PADDING for ems, each in pairs]

    def bands(self, room: float) -> tuple[int, list[dict[int, float]]]:
        """The size of type, and the widths of the columns that stand side by side. Each band repeats the first."""
        pixels = next((size for size in _TABLE_SIZES if sum(self.widths(size)) <= room), _TABLE_SIZES[-1])
        widths, wishes = self.widths(pixels), self.widths(pixels, 60)
        bands = [{0: widths[0]}]
        for at, width in enumerate(widths[1:], 1):
            if sum(bands[-1].values()) + width > room and len(bands[-1]) > 1:
                bands.append({0: widths[0]})
            bands[-1][at] = width
        for band in bands:  # Spare room goes first to text that wraps, and then to all.
            wanted = sum(wishes[at] - band[at] for at in band)
            granted = min(1, (room - sum(band.values())) / wanted) if wanted else 0
            band.update({at: width + granted * (wishes[at] - width) for at, width in band.items()})
            spare = min((room - sum(band.values())) / len(band), 90)
            band.update({at: width + spare for at, width in band.items()})
        return pixels, bands

    def header(self, band: dict[int, float], pixels: int) -> Iterator[list[_Cell]]:
        headings, widths, type = [self.headings[at] for at in band], list(band.values()), _Type(pixels, True)
        for line in header_lines(headings):
            cells = []
            for text, span in line:
                x, width = sum(widths[: span.start]), sum(widths[span.start : span.stop]) - 2 * _PADDING
                align = 0.5 if len(span) > 1 else float(headings[span.start].is_number)
                cells.append(_Cell(type.wrapped(text, width), type, x + _PADDING, width, align))
            yield cells

    def cells(self, line: Line, texts: list[str], band: dict[int, float], pixels: int) -> list[_Cell]:
        cells, x = [], 0.0
        for at, width in band.items():
            heading, indent = self.headings[at], 0 if at else line.depth * _INDENT
            type, room = _Type(pixels, line.is_bold or heading.is_total), width - 2 * _PADDING - indent
            cells.append(_Cell(type.wrapped(texts[at], room), type, x + _PADDING + indent, room, heading.is_number))
            x += width
        return cells

    def _number_lines(self) -> None:
        """A list that takes several bands has no labels by which to follow a row from one to the next."""
        self.headings = [Heading(("Row",)), *self.headings]
        for number, (line, texts) in enumerate(self.lines, 1):
            texts.insert(0, "Total" if line.is_total else str(number))
        self._ems.insert(0, self._widest(0))

    def _widest(self, at: int) -> float:
        """In ems. A header may wrap, but not within a word."""
        heading, size = self.headings[at], _TABLE_SIZES[-1]
        plain, bold = _Type(size), _Type(size, True)
        words = [min(bold.width(word), 14 * size) for title in heading.titles for word in title.split()]
        cells = {(texts[at][:200], line.is_bold, 0 if at else line.depth) for line, texts in self.lines}
        widths = [(bold if b or heading.is_total else plain).width(text) + depth * _INDENT for text, b, depth in cells]
        return max(2 * size, min(bold.width(heading.titles[-1]), 8 * size), *words, *widths) * 1.03 / size


class _Pages:
    """Places one thing below the other, and starts a new page where it must."""

    def __init__(self, size: QSizeF) -> None:
        self.width, self.bottom = size.width() - 2 * _MARGIN, size.height() - _MARGIN - _FOOT
        self.marks: list[list[Mark]] = [[]]
        self.y = float(_MARGIN)

    def paragraph(self, text: str, type: _Type, ink: Ink = Ink.TEXT) -> None:
        for line in type.wrapped(text, self.width):
            self._make_room(type.height)
            self._mark(type.paint, [line], _MARGIN, self.y, ink)
            self.y += type.height

    def heading(self, section: Section, height_below: float) -> None:
        """It stays on one page with the start of what it heads."""
        title, small = _Type(14, True), _Type(10)
        texts = [(section.title, title), *((note, small) for note in section.notes)]
        self._make_room(
            sum(len(type.wrapped(text, self.width)) * type.height for text, type in texts) + height_below + 4
        )
        for text, type in texts:
            self.paragraph(text, type, Ink.TEXT if type is title else Ink.NOTE)
        self.y += 4

    def figures(self, sections: list[Section]) -> None:
        width = (self.width + 12) / len(sections) - 12
        cards = [_figure_lines(section, width - 24) for section in sections]
        height = max(sum(len(lines) * type.height for lines, type, _ in card) for card in cards) + 20
        self.y -= _GAP - 12
        self._make_room(height)
        for at, card in enumerate(cards):
            x, y = _MARGIN + at * (width + 12), self.y + 10
            self._mark(_frame, QRectF(x, self.y, width, height))
            for lines, type, ink in card:
                self._mark(type.paint, lines, x + 12, y, ink)
                y += len(lines) * type.height
        self.y += height

    def chart(self, section: Section, chart: Chart) -> None:
        self.heading(section, _CHART_HEIGHT)
        self._make_room(_CHART_HEIGHT)
        area = QRectF(_MARGIN - 14, self.y - 4, self.width + 28, _CHART_HEIGHT)  # A chart has margins of its own.
        self.marks[-1].append(lambda painter: paint_chart(painter, area, chart))
        self.y += _CHART_HEIGHT - 10

    def table(self, section: Section, table: _Table) -> None:
        pixels, bands = table.bands(self.width)
        line_height = _Type(pixels).height
        for nth, band in enumerate(bands, 1):
            width, header = sum(band.values()), list(table.header(band, pixels))
            shown = f"The table is wider than a page. This is part {nth} of {len(bands)}."
            titled = section._replace(notes=section.notes + (shown,) * (len(bands) > 1))
            self.y += _GAP * (nth > 1)
            # A short table stays whole, and a long one begins where a few of its lines fit.
            count = len(table.lines) if len(table.lines) <= 12 else 4
            self.heading(titled, sum(map(_height, header)) + count * (line_height + 6))
            self._header(header, width)
            for line, texts in table.lines:
                cells, is_fresh = table.cells(line, texts, band, pixels), False
                while self.y + _height(cells) > self.bottom:
                    if is_fresh or _height(cells) > self.bottom / 2:  # A very tall line is itself broken.
                        fitting = max(is_fresh, int((self.bottom - self.y - 6) / line_height))
                        self._line([cell._replace(lines=cell.lines[:fitting]) for cell in cells], width, Ink.TEXT)
                        cells = [cell._replace(lines=cell.lines[fitting:]) for cell in cells]
                    if not any(cell.lines for cell in cells) and is_fresh:
                        break
                    self._turn_page()
                    self.paragraph(f"{section.title[:100]}, continued", _Type(10), Ink.MUTED)
                    self._header(header, width)
                    is_fresh = True
                if line.is_total:
                    self._mark(_fill, QRectF(_MARGIN, self.y, width, _height(cells)), Ink.SHADE)
                self._line(cells, width, Ink.TEXT)

    def _header(self, header: list[list[_Cell]], width: float) -> None:
        for cells in header:
            self._line(cells, width, Ink.MUTED)
        self._mark(_fill, QRectF(_MARGIN, self.y - 0.8, width, 0.8), Ink.MUTED)

    def _line(self, cells: list[_Cell], width: float, ink: Ink) -> None:
        self._mark(_paint_cells, cells, self.y + 3, ink)
        self.y += _height(cells)
        self._mark(_fill, QRectF(_MARGIN, self.y - 0.5, width, 0.5), Ink.BORDER)

    def _make_room(self, height: float) -> None:
        if self.y + height > self.bottom and self.marks[-1]:
            self._turn_page()

    def _turn_page(self) -> None:
        self.marks.append([])
        self.y = _MARGIN

    def _mark(self, paint: Callable[..., None], *arguments: object) -> None:
        self.marks[-1].append(partial(paint, *arguments))


def _figure_lines(section: Section, width: float) -> list[tuple[list[str], _Type, Ink]]:
    assert isinstance(section.body, KeyFigure)
    figure, comparison, is_good = section.body
    value = str(figure) or "–"
    large = next((type for size in range(24, 11, -2) if (type := _Type(size, True)).width(value) <= width), _Type(12))
    texts = [(section.title, _Type(11), Ink.MUTED), (value, large, Ink.TEXT)]
    texts += [(comparison, _Type(11), Ink.of_change(is_good)), *((note, _Type(9), Ink.NOTE) for note in section.notes)]
    return [(type.wrapped(text, width), type, ink) for text, type, ink in texts]


def _height(cells: list[_Cell]) -> float:
    return max(1, *(len(cell.lines) for cell in cells)) * cells[0].type.height + 6


def _paint_cells(cells: list[_Cell], y: float, ink: Ink, painter: QPainter) -> None:
    for cell in cells:
        for at, line in enumerate(cell.lines):
            x = _MARGIN + cell.x + (cell.align and cell.align * (cell.width - cell.type.width(line)))
            cell.type.paint([line], x, y + at * cell.type.height, ink, painter)


def _fill(area: QRectF, ink: Ink, painter: QPainter) -> None:
    painter.fillRect(area, QColor(ink))


def _frame(area: QRectF, painter: QPainter) -> None:
    painter.setPen(QPen(QColor(Ink.BORDER), 1))
    painter.setBrush(Qt.BrushStyle.NoBrush)
    painter.drawRoundedRect(area, 6, 6)
