"""How a sheet of an OpenDocument workbook looks, read from its XML."""

from itertools import product
from xml.etree.ElementTree import Element, fromstring, iterparse
from zipfile import ZipFile

from tablemill.files.workbooks.looks import Looks
from tablemill.model.task import Task

_MOST_REPEATS = 20_000  # a sheet ends in a run of a million empty rows
_NUMBER_STYLES = ("number-style", "percentage-style", "currency-style")
_NUMBER_KINDS = ("float", "percentage", "currency")


def ods_looks(archive: ZipFile, sheet_name: str, task: Task) -> Looks:
    styles, looks = _Styles(), Looks()
    if "styles.xml" in archive.namelist():
        for element in fromstring(archive.read("styles.xml")).iter():
            styles.add(element)
    is_wanted, row, column_styles = False, 0, list[str]()
    with archive.open("content.xml") as content:
        for event, element in iterparse(content, ("start", "end")):
            if (tag := _local(element.tag)) == "table":
                if is_wanted:
                    break
                is_wanted = event == "start" and _attributes(element).get("name") == sheet_name
            elif event == "end" and tag == "table-row":
                task.check()
                row = _add_row(looks, element, row, styles, column_styles) if is_wanted else 0
                element.clear()
            elif event == "end" and tag == "table-column" and is_wanted:
                facts = _attributes(element)
                columns = _run(len(column_styles), facts, "number-columns-repeated")[:_MOST_REPEATS]
                looks.hidden_columns.update(columns if facts.get("visibility", "visible") != "visible" else ())
                column_styles += [facts.get("default-cell-style-name", "")] * len(columns)
            elif event == "end":
                styles.add(element)
    return looks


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
    for cell in map(_attributes, element):
        columns = _run(column, cell, "number-columns-repeated")
        if cell.get("value-type") in _NUMBER_KINDS:
            for row, at in product(rows, columns):
                inherited = facts.get("default-cell-style-name") or "".join(column_styles[at : at + 1])
                looks.add_number(row, at, styles.format_of(cell.get("style-name", inherited)))
        column = columns.stop
    return rows.stop


def _run(first: int, facts: dict[str, str], repeats: str) -> range:
    return range(first, first + int(facts.get(repeats, 1)))


def _attributes(element: Element) -> dict[str, str]:
    return {_local(name): value for name, value in element.items()}


def _local(name: str) -> str:
    return name.rpartition("}")[2]
