"""How the sheets of an OpenDocument workbook look, read from its XML."""

from collections.abc import Callable, Iterator
from itertools import islice, product
from xml.etree.ElementTree import Element, fromstring, iterparse
from zipfile import ZipFile

from tablemill.files.workbooks.looks import Looks
from tablemill.model.task import Task

_MOST_REPEATS = 20_000  # a sheet ends in a run of a million empty rows
_NUMBER_STYLES = ("number-style", "percentage-style", "currency-style")
_NUMBER_KINDS = ("float", "percentage", "currency")


def ods_looks(archive: ZipFile, task: Task) -> Callable[[str], Looks]:
    """By the sheet's name. The XML is read once, and only as far as it must be."""
    sheets, found = _sheets(archive, task), dict[str, Looks]()

    def looks_of(sheet_name: str) -> Looks:
        while sheet_name not in found and (sheet := next(sheets, None)):
            found.setdefault(*sheet)
        return found.get(sheet_name, Looks())

    return looks_of


def _sheets(archive: ZipFile, task: Task) -> Iterator[tuple[str, Looks]]:
    styles, looks, row, column_styles = _Styles(), Looks(), 0, list[str]()
    if "styles.xml" in archive.namelist():
        for element in fromstring(archive.read("styles.xml")).iter():
            styles.add(element)
    with archive.open("content.xml") as content:
        for _, element in iterparse(content):
            if (tag := _local(element.tag)) == "table":
                yield _attributes(element).get("name", ""), looks
                looks, row, column_styles = Looks(), 0, []
            elif tag == "table-row":
                task.check()
                row = _add_row(looks, element, row, styles, column_styles)
                element.clear()
            elif tag == "table-column":
                facts = _attributes(element)
                columns = _run(len(column_styles), facts, "number-columns-repeated")[:_MOST_REPEATS]
                looks.hidden_columns.update(columns if facts.get("visibility", "visible") != "visible" else ())
                column_styles += [facts.get("default-cell-style-name", "")] * len(columns)
            else:
                styles.add(element)


class _Styles:
    def __init__(self) -> None:
        self._formats: dict[str, str] = {}  # by the name of a data style
        self._cell_styles: dict[str, dict[str, str]] = {}

    def add(self, element: Element) -> None:
        if (tag := _local(element.tag)) in _NUMBER_STYLES:
            self._formats[_attributes(element)["name"]] = "".join(map(_format_part, element))
        elif tag == "style":
            self._cell_styles[_attributes(element)["name"]] = _attributes(element)

    def format_of(self, name: str) -> str:
        """In Excel's notation."""
        style = self._cell_styles.get(name, {})
        style = self._cell_styles.get(style.get("parent-style-name", ""), {}) | style
        data_style = style.get("data-style-name", "")
        return self._formats.get(f"{data_style}P0") or self._formats.get(data_style, "")  # P0 is for positive numbers


def _format_part(part: Element) -> str:
    facts, text = _attributes(part), part.text or ""
    if _local(part.tag) != "number":
        return "%" if text.strip() == "%" else f'"{text}"' if text.strip() else ""
    digits = ["0"] * min(int(facts.get("min-integer-digits", 1)), 50) or ["#"]
    for inner in part:  # text between the digits, at a place that is counted from the right
        digits.insert(max(digits.count("0") - int(_attributes(inner).get("position", 0)), 0), f'"{inner.text}"')
    if "decimal-places" not in facts and len(digits) == 1:
        return "General"
    fraction = "0" * min(int(facts.get("decimal-places", 0)), 50)
    return ("#,##" if facts.get("grouping") == "true" else "") + "".join(digits) + (fraction and f".{fraction}")


def _add_row(looks: Looks, element: Element, first: int, styles: _Styles, column_styles: list[str]) -> int:
    """Returns the number of the next row."""
    facts, column = _attributes(element), 0
    rows = _run(first, facts, "number-rows-repeated")
    if facts.get("visibility", "visible") != "visible":
        looks.hidden_rows.update(rows[:_MOST_REPEATS])
    for xml in element:
        columns = _run(column, cell := _attributes(xml), "number-columns-repeated")
        if (height := int(cell.get("number-rows-spanned", 1))) > 1:
            right = column + int(cell.get("number-columns-spanned", 1)) - 1
            looks.merges.append(((first, column), (first + height - 1, right)))
        if "formula" in cell and not len(xml) and _has_no_result(cell):  # a spreadsheet also saves the text it shows
            looks.uncalculated.update(islice(product(rows, columns), _MOST_REPEATS))
        if cell.get("value-type") in _NUMBER_KINDS:
            for row, at in product(rows, columns):
                inherited = facts.get("default-cell-style-name") or "".join(column_styles[at : at + 1])
                looks.add_number(row, at, styles.format_of(cell.get("style-name", inherited)))
        column = columns.stop
    return rows.stop


def _has_no_result(cell: dict[str, str]) -> bool:
    return all(value in ("0", "0.0") for name, value in cell.items() if name.endswith("value"))


def _run(first: int, facts: dict[str, str], repeats: str) -> range:
    return range(first, first + int(facts.get(repeats, 1)))


def _attributes(element: Element) -> dict[str, str]:
    return {_local(name): value for name, value in element.items()}


def _local(name: str) -> str:
    return name.rpartition("}")[2]
