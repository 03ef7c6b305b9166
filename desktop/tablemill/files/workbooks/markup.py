"""Web pages and Excel's XML of 2003, which many programs export with a name that ends in .xls."""

import email
import email.policy
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from html.parser import HTMLParser
from xml.etree import ElementTree

from tablemill.files.cells import MAX_COLUMNS, Unreadable
from tablemill.files.workbooks.looks import Looks

_START = re.compile(
    r"\s*(<(\?xml|!doctype|!--|(html|head|meta|body|table|div|style|title|h\d|workbook)\b)|mime-version:)", re.I
)
_SS = "{urn:schemas-microsoft-com:office:spreadsheet}"
_NAMED_FORMATS = {"Percent": "0.00%", "Standard": "#,##0.00", "Fixed": "0.00", "Short Time": "h:mm"}
_MOST_ROWS = 1 << 20

Merge = tuple[tuple[int, int], tuple[int, int]]  # the first and the last cell, each a row and a column counted from 0


@dataclass
class MarkupSheet:
    name: str
    rows: dict[int, dict[int, object]] = field(default_factory=dict)  # the values by row and column
    merges: list[Merge] = field(default_factory=list)
    looks: Looks = field(default_factory=Looks)

    def put(self, row: int, column: int, value: object, rows: int = 1, columns: int = 1) -> None:
        if row >= _MOST_ROWS or column + columns > MAX_COLUMNS:
            raise Unreadable("has a cell beyond the edge of a sheet.")
        self.rows.setdefault(row, {}).update({column + columns - 1: "", column: value})
        if rows > 1:
            self.merges.append(((row, column), (row + rows - 1, column + columns - 1)))


def is_markup(start: str) -> bool:
    return bool(_START.match(start))


def markup_sheets(text: str) -> list[MarkupSheet]:
    """The sheets of a workbook in XML, or the tables of a web page with the largest first."""
    if re.search(r"<(\w+:)?Workbook\b", text[:4000]):
        return _xml_sheets(text)
    if text.lstrip()[:5].lower() == "mime-":  # a page with its parts in one file
        parts = email.message_from_bytes(text.encode(), policy=email.policy.default).walk()
        text = "".join(part.get_content() for part in parts if part.get_content_type() == "text/html")
    page = _Page()
    page.feed(text)
    page.close()
    if tables := [table.sheet for table in page.tables if table.sheet.rows]:
        return sorted(tables, key=lambda sheet: -sum(1 for row in sheet.rows.values() for cell in row.values() if cell))
    if text.lstrip().startswith("<?xml") and "<html" not in text[:4000].lower():
        raise Unreadable("is XML, but not a spreadsheet. Export it as a workbook, CSV or JSON.")
    raise Unreadable("is a web page (HTML) with no table in it. If a spreadsheet opens it, save it there as .xlsx.")


def _xml_sheets(text: str) -> list[MarkupSheet]:
    try:
        root = ElementTree.fromstring(text.lstrip())
        styles = {s.get(f"{_SS}ID"): s.find(f"{_SS}NumberFormat") for s in root.iterfind(f"{_SS}Styles/*")}
        formats = {id: style.get(f"{_SS}Format", "") for id, style in styles.items() if style is not None}
        return [_xml_sheet(sheet, formats) for sheet in root.iterfind(f"{_SS}Worksheet")]
    except (ElementTree.ParseError, ValueError) as error:
        raise Unreadable(f"is a workbook in XML that is damaged: {error}.") from error


def _xml_sheet(element: ElementTree.Element, formats: dict[str | None, str]) -> MarkupSheet:
    sheet, column_styles = MarkupSheet(element.get(f"{_SS}Name", "")), {}
    for first, last, column in _placed(element.findall(f"{_SS}Table/{_SS}Column"), "Span"):
        for at in range(first, min(last + 1, MAX_COLUMNS)):
            column_styles[at] = column.get(f"{_SS}StyleID")
            sheet.looks.hidden_columns |= {at} if column.get(f"{_SS}Hidden") == "1" else set()
    for row, _, cells in _placed(element.findall(f"{_SS}Table/{_SS}Row"), "Span"):
        if cells.get(f"{_SS}Hidden") == "1":
            sheet.looks.hidden_rows.add(row)
        for at, last, cell in _placed(cells.findall(f"{_SS}Cell"), "MergeAcross"):
            value = _xml_value(cell.find(f"{_SS}Data"))
            sheet.put(row, at, value, int(cell.get(f"{_SS}MergeDown", 0)) + 1, last - at + 1)
            if isinstance(value, float | datetime):
                format = formats.get(cell.get(f"{_SS}StyleID") or column_styles.get(at), "")
                sheet.looks.add_number(row, at, _NAMED_FORMATS.get(format, format))
            elif value == "" and cell.get(f"{_SS}Formula") and cell.find(f"{_SS}Data") is None:
                sheet.looks.uncalculated.add((row, at))
    return sheet


def _placed(elements: list[ElementTree.Element], span: str) -> Iterator[tuple[int, int, ElementTree.Element]]:
    """Rows, columns or cells with their first and last places. One with no index follows the one before."""
    last = -1
    for element in elements:
        first = max(int(element.get(f"{_SS}Index", 0)) - 1, last + 1)
        last = first + max(int(element.get(_SS + span, 0)), 0)
        yield first, last, element


def _xml_value(data: ElementTree.Element | None) -> object:
    if data is None:
        return ""
    text, kind = "".join(data.itertext()), data.get(f"{_SS}Type")
    with suppress(ValueError):
        if kind == "Number":
            return float(text)
        if kind == "DateTime":
            moment = datetime.fromisoformat(text)
            is_time = (moment.year, moment.month, moment.day) == (1899, 12, 31)
            return moment.time() if is_time else moment if moment.time() != datetime.min.time() else moment.date()
    return text == "1" if kind == "Boolean" else text


@dataclass
class _Table:
    sheet: MarkupSheet
    row: int = -1
    column: int = 0
    spanned: dict[int, int] = field(default_factory=dict)  # by column, the last row that a cell from above covers
    cell: list[str] | None = None  # the text of the open cell
    span: tuple[int, int] = (1, 1)

    def close_cell(self) -> None:
        if self.cell is not None:
            lines = (re.sub(r"[ \t]+", " ", line).strip() for line in "".join(self.cell).split("\n"))
            rows, columns = self.span
            self.sheet.put(self.row, self.column, "\n".join(filter(None, lines)), rows, columns)
            self.spanned |= dict.fromkeys(range(self.column, self.column + columns), self.row + rows - 1)
            self.column, self.cell = self.column + columns, None


class _Page(HTMLParser):
    """Collects a page's tables. As in a browser, a cell or a row need not be closed."""

    def __init__(self) -> None:
        super().__init__()
        self.tables: list[_Table] = []
        self._open: list[_Table] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "table":
            self.tables.append(_Table(MarkupSheet(f"Table {len(self.tables) + 1}")))
            self._open.append(self.tables[-1])
        elif self._open and tag in ("tr", "td", "th"):
            table = self._open[-1]
            table.close_cell()
            if tag == "tr" or table.row < 0:
                table.row, table.column = table.row + 1, 0
            if tag != "tr":
                while table.spanned.get(table.column, -1) >= table.row:
                    table.column += 1
                table.cell, table.span = [], (_span(dict(attrs).get("rowspan")), _span(dict(attrs).get("colspan")))
        elif self._open and tag in ("br", "p", "div") and (cell := self._open[-1].cell) is not None:
            cell.append("\n")

    def handle_endtag(self, tag: str) -> None:
        if self._open and tag in ("td", "th", "tr", "table"):
            self._open[-1].close_cell()
            if tag == "table":
                self._open.pop()

    def handle_data(self, data: str) -> None:
        if self._open and (cell := self._open[-1].cell) is not None and not self.cdata_elem:
            cell.append(re.sub(r"[\r\n]", " ", data))

    def close(self) -> None:
        super().close()
        for table in self._open:
            table.close_cell()


def _span(text: str | None) -> int:
    return max(int(text), 1) if text and re.fullmatch("[0-9]{1,4}", text) else 1
