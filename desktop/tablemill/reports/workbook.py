"""A report as an Excel workbook: a summary with native charts, a sheet for each pivot and table, and the charts' data.

Every text goes into a cell as text. Charts take their titles from cells, so no text can be read as a formula.
"""

import math
import re
from datetime import date, datetime, timedelta
from decimal import Decimal
from itertools import chain, islice
from pathlib import Path
from typing import Any

import xlsxwriter
from xlsxwriter.exceptions import FileCreateError
from xlsxwriter.utility import quote_sheetname

from tablemill.files.excel import FIRST_DAY, MAX_CELL_LENGTH, MAX_ROWS, ExactNumber, fits_a_cell, write_text
from tablemill.model.charts import SERIES_COLOURS, Chart, ChartKind, Series
from tablemill.model.errors import InvalidInput
from tablemill.model.formats import DisplayFormat, Value
from tablemill.model.names import one_line, unused_name
from tablemill.model.pivots import Pivot
from tablemill.model.reports import mention
from tablemill.model.task import Task
from tablemill.project.disk import temporary_folder
from tablemill.reports.contents import Contents, KeyFigure, Rows, Section, side_by_side
from tablemill.reports.tabulation import Heading, Ink, Line, Tabulation, header_lines

_ADVICE = "Filter it, show only its first rows, or export its table to CSV or Parquet."
_MOST_CELLS_IN_MEMORY = 1_000_000  # Beyond it, rows are streamed, and Excel works out the charts when it opens them.
_GRID, _GRID_PIXELS = 12, 72  # The summary's columns, which one to four figures share evenly.
_CHART_ROWS, _ROW_PIXELS, _ROWS_ON_A_PAGE = 17, 20, 58
_WIDEST_COLUMN, _PORTRAIT_WIDTH, _LANDSCAPE_WIDTH = 60, 115, 200  # in characters; the last at the smallest print
_SHORTEST_TITLE, _MOST_LINES_IN_SUMMARY = 80, 30
_TALLEST_ROW = 409  # in points, as Excel allows
_TITLE = {"bold": True, "font_size": 18}
_HEADING = {"bold": True, "font_size": 13}
_MUTED, _NOTE = {"font_color": Ink.MUTED.value}, {"font_color": Ink.NOTE.value, "font_size": 10}
_HEADER = {"bold": True, "font_color": "#ffffff", "bg_color": Ink.ACCENT.value, "text_wrap": True, "valign": "vcenter"}
_TOTAL = {"bg_color": Ink.SHADE.value, "top": 1}
_AXIS_FONT = {"color": Ink.MUTED.value, "size": 9, "bold": False}
_CHART_TYPES = {
    ChartKind.STACKED: {"type": "column", "subtype": "stacked"},
    ChartKind.LINE: {"type": "line"},
    ChartKind.AREA: {"type": "area", "subtype": "stacked"},
    ChartKind.SCATTER: {"type": "scatter"},
}
_AS_STORED = DisplayFormat()
Look = dict[str, Any]  # the properties of a cell's format


def write_workbook(contents: Contents, path: Path, task: Task) -> None:
    cells = sum(s.body.count * len(s.body.columns) for s in contents.sections if isinstance(s.body, Rows))
    with temporary_folder() as folder:
        options = {"constant_memory": cells > _MOST_CELLS_IN_MEMORY, "tmpdir": folder, "use_zip64": True}
        try:
            with xlsxwriter.Workbook(path, options) as book:
                book.set_properties({"title": one_line(contents.report.name)[:255]})
                _Book(book, contents, task).fill()
        except FileCreateError as error:
            raise error.args[0] from error  # the OSError that it wraps


class _Sheet:
    """A worksheet that is written from the top down, and is set up for printing."""

    def __init__(self, book: xlsxwriter.Workbook, name: str, report_name: str) -> None:
        self._book, self.name, self.row = book, name, 0
        self._formats: dict[object, object] = {}
        self.raw = sheet = book.add_worksheet(name)
        sheet.hide_gridlines(2)
        sheet.set_paper(9)  # A4
        sheet.set_margins(0.5, 0.5, 0.6, 0.7)
        sheet.fit_to_pages(1, 0)
        named = re.sub(r"[\x00-\x1f]", " ", report_name[:80]).replace("&", "&&")  # & begins a code in a footer.
        sheet.set_footer(f"&L&9 {named}&R&9Page &P of &N")

    def format(self, look: Look) -> object:
        if (key := tuple(look.items())) not in self._formats:
            self._formats[key] = self._book.add_format(look)
        return self._formats[key]

    def put(self, column: int, value: Value, look: Look, shown: DisplayFormat = _AS_STORED) -> None:
        """What a cell cannot hold exactly, such as a number of 18 digits, goes in as text."""
        if isinstance(value, int | float | Decimal) and fits_a_cell(value):
            code = "0" if isinstance(value, int) and not shown.is_for_numbers else shown.excel
            self.raw.write_number(self.row, column, ExactNumber(value), self.format({**look, "num_format": code}))
        elif isinstance(value, date) and value.toordinal() >= FIRST_DAY.toordinal() and _is_coarse(value):
            plain = DisplayFormat(date="yyyy-mm-dd hh:mm:ss" if isinstance(value, datetime) else "yyyy-mm-dd")
            code = (shown if shown.date else plain).excel
            self.raw.write_datetime(self.row, column, value, self.format({"align": "left", **look, "num_format": code}))
        elif text := _AS_STORED.show(value):
            if len(text) * 2 > MAX_CELL_LENGTH and len(text.encode("utf-16-le")) // 2 > MAX_CELL_LENGTH:
                raise InvalidInput(f'"{text[:30]}…" is longer than the {MAX_CELL_LENGTH:,} characters of a cell.')
            write_text(self.raw, self.row, column, text, self.format(look))
        elif "bg_color" in look:
            self.raw.write_blank(self.row, column, None, self.format(look))

    def put_across(self, span: range, value: Value, look: Look, shown: DisplayFormat = _AS_STORED) -> None:
        if len(span) > 1:
            self.raw.merge_range(self.row, span[0], self.row, span[-1], "", self.format(look))
        self.put(span[0], value, look, shown)

    def paragraph(self, text: str, look: Look, span: range, width: float) -> None:
        """Excel does not fit a row to merged cells, so the height is estimated from the `width` in characters."""
        size = look.get("font_size", 11)
        for line in text.splitlines():
            for piece in re.findall(rf"(?s).{{1,{int(width * 12)}}}(?:\s|$)|.{{1,{int(width * 12)}}}", line) or [""]:
                self.raw.set_row(self.row, _line_count(piece, width * 11 / size) * size * 1.3 + 2)
                self.put_across(span, piece, {**look, "text_wrap": True, "valign": "top"})
                self.row += 1


class _Book:
    def __init__(self, book: xlsxwriter.Workbook, contents: Contents, task: Task) -> None:
        self._book, self._contents, self._task = book, contents, task
        self._names = ["History", "Chart data"]  # Excel keeps the first for itself.
        self._summary = self._new_sheet("Summary")
        tabular = (section for section in contents.sections if isinstance(section.body, Pivot | Rows))
        self._sheets = {section.part.id: self._new_sheet(section.title) for section in tabular}
        self._chart_data: _Sheet | None = None
        self._page_breaks: list[int] = []

    def fill(self) -> None:
        contents, sheet = self._contents, self._summary
        sheet.raw.set_column_pixels(0, _GRID - 1, _GRID_PIXELS)
        self._say(contents.report.name, _TITLE)
        self._say(contents.report.description, {})
        self._say(contents.subtitle, _MUTED)
        for sections in side_by_side(contents.sections):
            sheet.row += 1
            try:
                self._add(sections)
            except InvalidInput as error:
                named = mention(sections[0].part)
                raise InvalidInput(
                    str(error) if named in str(error) else f"{named} cannot be written. {error}"
                ) from error
        sheet.raw.set_h_pagebreaks(self._page_breaks)
        sheet.raw.print_area(0, 0, sheet.row, _GRID - 1)

    def _add(self, sections: list[Section]) -> None:
        section, sheet = sections[0], self._summary
        if isinstance(section.body, KeyFigure):
            self._add_figures(sections)
        elif isinstance(section.body, Chart):
            self._add_chart(section, section.body)
        elif isinstance(section.body, str):
            self._say(section.title, _HEADING)
            self._say(section.body, {})
        else:
            own = self._sheets[section.part.id]
            self._add_glimpse(section)
            link, words = {"font_color": Ink.ACCENT.value, "underline": 1}, f"See the sheet {own.name}"
            sheet.raw.write_url(sheet.row, 0, f"internal:{quote_sheetname(own.name)}!A1", sheet.format(link), words)
            sheet.row += 1
            self._fill_table(own, section)

    def _add_glimpse(self, section: Section) -> None:
        """The title of a pivot or table, and all of a pivot that is small enough for the summary."""
        sheet, table = self._summary, Tabulation(section, MAX_ROWS - 100, "an Excel sheet", _ADVICE)
        lines = [] if table.is_list or table.count > _MOST_LINES_IN_SUMMARY else list(table.lines(self._task))
        spans = _summary_spans(table, lines)
        self._keep_together(len(lines) * bool(spans) + 4)
        self._say(section.title, _HEADING)
        if spans:
            self._say(" ".join(section.notes), _NOTE)
            for cells in header_lines(table.headings):
                merged = [(text, range(spans[of[0]].start, spans[of[-1]].stop), len(of)) for text, of in cells]
                count = max(_line_count(text, len(span) * _GRID_PIXELS / 7) for text, span, _ in merged)
                sheet.raw.set_row(sheet.row, 15 * count + 5)
                for text, span, spanned in merged:
                    align = "center" if spanned > 1 else "right" if span.start else "left"
                    sheet.put_across(span, text, _HEADER | {"align": align})
                sheet.row += 1
            for line in lines:
                for span, heading, value in zip(spans, table.headings, line.values, strict=True):
                    sheet.put_across(span, value, _cell_look(line, heading, not span.start), heading.format)
                sheet.row += 1

    def _keep_together(self, rows: int) -> None:
        """Starts a new printed page of the summary if so many more rows would not fit."""
        if self._summary.row + rows - max(self._page_breaks, default=0) > _ROWS_ON_A_PAGE:
            self._page_breaks.append(self._summary.row)

    def _say(self, text: str, look: Look) -> None:
        self._summary.paragraph(text, look, range(_GRID), _GRID * _GRID_PIXELS / 7)

    def _new_sheet(self, title: str) -> _Sheet:
        name = one_line(re.sub(r"[\[\]:*?/\\'\"#!\x00-\x1f\U00010000-\U0010ffff]", " ", title))[:27].strip()
        self._names.append(unused_name(name or "Table", self._names))
        return _Sheet(self._book, self._names[-1], self._contents.report.name)

    def _add_figures(self, sections: list[Section]) -> None:
        sheet, width = self._summary, _GRID // len(sections)
        card = {"bg_color": Ink.SHADE.value, "align": "left", "indent": 1, "valign": "vcenter"}
        card |= {"right": 5, "right_color": "#ffffff"}
        words = {**card, "text_wrap": True}
        cards: list[list[tuple[Value, Look, DisplayFormat]]] = []
        for section in sections:
            assert isinstance(section.body, KeyFigure)
            figure, comparison, is_good = section.body
            cards.append([
                (section.title, words | _MUTED, _AS_STORED),
                ("–" if figure.value is None else figure.value, card | _TITLE | {"shrink": True}, figure.format),
                (comparison, words | {"font_color": Ink.of_change(is_good).value}, _AS_STORED),
                (" ".join(section.notes), words | _NOTE, _AS_STORED),
            ])  # fmt: skip
        for cells in zip(*cards, strict=True):
            if any(value != "" for value, _, _ in cells):
                lines = max(_line_count(str(value), width * _GRID_PIXELS / 7 - 3) for value, _, _ in cells)
                sheet.raw.set_row(sheet.row, 30 if "shrink" in cells[0][1] else 15 * lines + 6)
                for at, cell in enumerate(cells):
                    sheet.put_across(range(at * width, (at + 1) * width), *cell)
                sheet.row += 1

    def _fill_table(self, sheet: _Sheet, section: Section) -> None:
        table = Tabulation(section, MAX_ROWS - 100, "an Excel sheet", _ADVICE)
        headings, lines, is_list = table.headings, table.lines(self._task), table.is_list
        first = list(islice(lines, 2000))
        widths = _column_widths(table, first, section)
        for at, width in enumerate(widths):
            sheet.raw.set_column(at, at, width)
        # The texts above the table span the width of a page, however few or many columns it has.
        reach = [*widths, *[8.43] * 12]
        span = range(next(at for at in range(1, len(reach) + 1) if sum(reach[:at]) >= _SHORTEST_TITLE))
        for text, look in (
            (section.title, _HEADING),
            (self._contents.subtitle, _MUTED),
            (" ".join(section.notes), _NOTE),
        ):
            sheet.paragraph(text, look, span, sum(reach[: len(span)]))
        top = sheet.row = sheet.row + 1
        for cells in header_lines(headings):
            count = max(_line_count(text, sum(widths[span.start : span.stop])) for text, span in cells)
            sheet.raw.set_row(sheet.row, 15 * count + 5)
            for text, span in cells:
                align = "center" if len(span) > 1 else "right" if headings[span.start].is_number else "left"
                room = {"indent": 2} if is_list and align == "right" else {}  # for the button of Excel's filter
                sheet.put_across(span, text, _HEADER | {"align": align} | room)
            sheet.row += 1
        sheet.raw.freeze_panes(sheet.row, int(not is_list))
        sheet.raw.repeat_rows(top, sheet.row - 1)
        if is_list:
            sheet.raw.autofilter(top, 0, top + table.count, len(headings) - 1)
        if sum(widths) > _PORTRAIT_WIDTH:
            sheet.raw.set_landscape()
        if sum(widths) > _LANDSCAPE_WIDTH:
            sheet.raw.fit_to_pages(math.ceil(sum(widths) / (_LANDSCAPE_WIDTH * 0.8)), 0)
            sheet.raw.repeat_columns(0)
        looks: list[Look] = [{"valign": "top", "indent": 2 * (is_list and each.is_number)} for each in headings]
        for line in chain(first, lines):
            if line.is_total and is_list:  # A thin gap keeps Excel from sorting the total among the rows.
                sheet.raw.set_row(sheet.row, 3)
                sheet.row += 1
            pairs = zip(line.values, widths, strict=True)
            heights = [_line_count(value, width) if isinstance(value, str) else 1 for value, width in pairs]
            if max(heights) > 1:  # Not every spreadsheet fits a row to its wrapped text.
                sheet.raw.set_row(sheet.row, min(15 * max(heights), _TALLEST_ROW))
            for at, (value, heading) in enumerate(zip(line.values, headings, strict=True)):
                look = looks[at] | _cell_look(line, heading, not at) | {"text_wrap": heights[at] > 1}
                sheet.put(at, value, look, heading.format)
            sheet.row += 1

    def _add_chart(self, section: Section, chart: Chart) -> None:
        sheet = self._summary
        self._keep_together(_CHART_ROWS + 3)
        self._say(section.title, _HEADING)
        self._say(" ".join([*section.notes, chart.note]).strip(), _NOTE)
        if not any(value is not None for series in chart.series for value in series.values):
            self._say("No figures to draw", _MUTED)
            return
        if self._chart_data is None:
            self._chart_data = _Sheet(self._book, "Chart data", self._contents.report.name)
            self._chart_data.raw.set_column(0, 0, 34)
            self._chart_data.raw.set_column(1, 2 * len(SERIES_COLOURS), 18)
        native = _NativeChart(self._book, self._chart_data, section.title, chart).made
        native.set_size({"width": _GRID * _GRID_PIXELS - 4, "height": _CHART_ROWS * _ROW_PIXELS - 4})
        sheet.raw.insert_chart(sheet.row, 0, native, {"description": one_line(section.title)})
        sheet.row += _CHART_ROWS


class _NativeChart:
    """Writes a chart's figures to the sheet of data, and makes the Excel chart that draws them."""

    def __init__(self, book: xlsxwriter.Workbook, data: _Sheet, title: str, chart: Chart) -> None:
        self._data, self._chart, kind = data, chart, chart.spec.kind
        self._has_own_xs = kind is ChartKind.SCATTER  # Then each series has a column of them.
        self._write_data(title)
        options = _CHART_TYPES.get(kind, {"type": "column"})
        if not chart.categories and kind is not ChartKind.SCATTER:
            options = {"type": "scatter", "subtype": "straight"}
        self.made, lines = book.add_chart(options), book.add_chart({"type": "line"})
        has_bars = options["type"] == "column" and not all(series.is_line for series in chart.series)
        for at, series in enumerate(chart.series):
            (lines if series.is_line and has_bars else self.made).add_series(self._series(at, series, options["type"]))
        if lines.series:
            self.made.combine(lines)
        for series in chart.series:
            if series.on_right_axis:
                axis = {"num_font": _AXIS_FONT, "num_format": series.format.excel, "line": {"none": True}}
                (lines if lines.series else self.made).set_y2_axis(axis)
        self._dress(starts_at_zero=options["type"] in ("column", "area"))

    def _write_data(self, title: str) -> None:
        data, chart = self._data, self._chart
        data.put(0, title, _HEADING)
        data.row += 1
        self._y_title_row = data.row
        data.put(0, chart.y_title, _MUTED)
        self._top = data.row = data.row + 1
        columns: list[tuple[str, tuple[Value, ...], DisplayFormat]] = []
        for series in chart.series:
            if self._has_own_xs or not columns:
                moments = (datetime(1970, 1, 1) + timedelta(seconds=round(x)) for x in series.xs)
                xs: tuple[Value, ...] = tuple(moments) if chart.x_is_time else series.xs
                columns.append((chart.x_title, chart.categories or xs, chart.x_format))
            columns.append((series.name, series.values, series.format))
        for at, (name, _, _) in enumerate(columns):
            data.put(at, name, _HEADER | {"align": "right" if at else "left"})
        for row in range(max(len(values) for _, values, _ in columns)):
            data.row += 1
            for at, (_, values, format) in enumerate(columns):
                data.put(at, values[row] if row < len(values) else None, {}, format)
        data.row += 2

    def _series(self, at: int, series: Series, type: str) -> Look:
        chart, name, top, colour = self._chart, self._data.name, self._top, SERIES_COLOURS[at % len(SERIES_COLOURS)]
        x, y = (2 * at, 2 * at + 1) if self._has_own_xs else (0, at + 1)
        last = top + max(1, len(series.values))
        made: Look = {"name": [name, top, y], "categories": [name, top + 1, x, last, x]}
        made |= {"values": [name, top + 1, y, last, y], "y2_axis": series.on_right_axis}
        dot = {"type": "circle", "size": 6, "fill": {"color": colour}, "border": {"color": colour}}
        if self._has_own_xs:
            return made | {"marker": dot | {"size": 4}}
        if series.is_line or type in ("line", "scatter"):
            made |= {
                "line": {"color": colour, "width": 2},
                "marker": dot if len(series.values) <= 40 else {"type": "none"},
            }
        else:
            made |= {"fill": {"color": colour}, "gap": 5 if chart.spec.kind is ChartKind.HISTOGRAM else 70}
        labelled = [each for each in chart.series if not each.is_line]
        if chart.spec.labels and type != "area" and not series.is_line and len(labelled) * len(series.values) <= 14:
            made["data_labels"] = {"value": True, "num_format": series.format.excel, "font": {"size": 9}}
            if type != "column":
                made["data_labels"]["position"] = "above"
            elif len(labelled) < len(chart.series):  # The line would cross labels at the ends of the bars.
                made["data_labels"] |= {"position": "center", "font": {"size": 9, "color": "#ffffff", "bold": True}}
        return made

    def _dress(self, starts_at_zero: bool) -> None:
        chart, made, name = self._chart, self.made, self._data.name
        rule = {"color": Ink.BORDER.value}
        across: Look = {"num_font": _AXIS_FONT, "line": rule, "label_position": "low", "major_tick_mark": "none"}
        up: Look = {"num_font": _AXIS_FONT, "line": {"none": True}, "major_gridlines": {"visible": True, "line": rule}}
        up["num_format"] = chart.series[0].format.excel
        values = [value or 0 for series in chart.series if not series.on_right_axis for value in series.values]
        if starts_at_zero and values and not min(values) < 0 < max(values):  # Excel would cut similar bars short.
            up["min" if min(values) >= 0 else "max"] = 0
        if chart.x_is_time and not chart.categories:
            across["num_format"] = "yyyy\\-mm\\-dd"
        if chart.x_title and (chart.spec.x_title or not (chart.x_is_time or _are_words(chart.categories))):
            across |= {"name": [name, self._top, 0], "name_font": _AXIS_FONT}
        if chart.y_title:
            up |= {"name": [name, self._y_title_row, 0], "name_font": _AXIS_FONT}
        made.set_x_axis(across)
        made.set_y_axis(up)
        made.set_title({"none": True})
        made.set_chartarea({"border": rule})
        has_legend = chart.spec.legend and (len(chart.series) > 1 or chart.spec.series is not None)
        made.set_legend({"position": "top", "font": _AXIS_FONT} if has_legend else {"none": True})


def _cell_look(line: Line, heading: Heading, is_first: bool) -> Look:
    look: Look = {"bold": line.is_bold or heading.is_total, "align": "right" if heading.is_number else "left"}
    return look | (_TOTAL if line.is_total else {}) | ({"indent": line.depth} if is_first and line.depth else {})


def _summary_spans(table: Tabulation, lines: list[Line]) -> list[range]:
    """The summary's columns that each of a pivot's would take, or none if it does not fit."""
    if not lines:
        return []
    texts, characters = [table.texts(line) for line in lines], _GRID_PIXELS // 8
    labels = max(len(each[0]) + 2 * line.depth for each, line in zip(texts, lines, strict=True))
    figures = max([1, *(len(text) for each in texts for text in each[1:])])
    count, least = len(table.headings) - 1, math.ceil(figures / characters)
    room = _GRID - max(2, math.ceil(labels / characters))
    if not 0 < count * least <= room:
        return []
    each = min(room // count, max(2, least))
    spare = _GRID - count * each  # Unless that is very much, the labels take it, and the pivot fills the width.
    first = spare if spare <= _GRID // 2 else min(spare, max(4, _GRID - room))
    return [range(first), *(range(first + at * each, first + (at + 1) * each) for at in range(count))]


def _column_widths(table: Tabulation, first: list[Line], section: Section) -> list[float]:
    """In characters, from the first lines and the totals. A number that does not fit would show as ####."""
    is_list = table.is_list
    totals = [Line(section.body.totals)] if isinstance(section.body, Rows) and section.body.totals else []
    lines = [(table.texts(line), line.depth) for line in (*first, *totals)]
    widths = []
    for at, heading in enumerate(table.headings):
        cells = (len(texts[at]) + 2 * depth * (not at) for texts, depth in lines)
        unseen = 3 * (table.count > len(first) and heading.is_number)
        widest = max([min(len(heading.titles[-1]), 24) + 2 * is_list, 6, *cells]) + unseen
        widths.append(min(_WIDEST_COLUMN, widest * 1.1 + 2 + 2 * (is_list and heading.is_number)))
    return widths


def _line_count(text: str, width: float) -> int:
    return sum(max(1, math.ceil(len(line) * 1.05 / width)) for line in text.split("\n"))


def _are_words(labels: tuple[str, ...]) -> bool:
    return any(re.search(r"[^\W\d]", label) for label in labels)


def _is_coarse(moment: date) -> bool:
    """A cell keeps a time to the millisecond."""
    return not isinstance(moment, datetime) or moment.microsecond % 1000 == 0
