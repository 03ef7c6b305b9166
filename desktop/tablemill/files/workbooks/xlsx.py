"""How a sheet of an .xlsx or .xlsm workbook looks, read from its XML."""

import re
from collections.abc import Iterator
from typing import IO
from xml.etree import ElementTree
from zipfile import ZipFile

from tablemill.files.workbooks.looks import BUILT_IN_FORMATS, SAMPLE_ROWS, Looks, code_template
from tablemill.model.task import Task

_TRUE = ("1", "true")
_HIDDEN = re.compile(rb"""hidden=["'](?:1|true)""")
_NO_RESULT = re.compile(
    rb"(?:f>|<(?:\w+:)?f\b[^>]*/>)\s*(?:<(?:\w+:)?v ?/>|<(?:\w+:)?v></(?:\w+:)?v>)?\s*</(?:\w+:)?c>"
)
_ZERO_RESULT = re.compile(rb"(?:f>|/>)\s*<(?:\w+:)?v>0(?:\.0)?<")


def xlsx_looks(archive: ZipFile, sheet_name: str, task: Task) -> Looks:
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    part = sheet_part(archive, sheet_name)
    formats = _formats(archive)
    # A script asks the spreadsheet to calculate on opening.
    is_by_script = any(settings.get("fullCalcOnLoad") in _TRUE for settings in book.iterfind("{*}calcPr"))
    with archive.open(part) as sheet:  # parsing is slow, so it goes beyond the first rows only where there is cause
        is_whole = any(map(code_template, formats)) or any(_has_cause(b, is_by_script) for b in blocks(sheet, task))
    looks, is_zero = Looks(), {}
    with archive.open(part) as sheet:
        for row, column, cell in cells(ElementTree.iterparse(sheet), looks, task):
            if row >= SAMPLE_ROWS and not is_whole:
                break
            result, kind = cell.findtext("{*}v"), cell.get("t", "n")
            if result and kind == "n":
                looks.add_number(row, column, formats[int(cell.get("s", 0))] if formats else "")
            if cell.find("{*}f") is not None:
                if not result and kind not in ("str", "inlineStr"):
                    looks.uncalculated.add((row, column))
                elif result and is_by_script:
                    is_zero[row, column] = result in ("0", "0.0") and kind == "n"
    looks.add_scripted_formulas(is_zero)
    return looks


def sheet_part(archive: ZipFile, sheet_name: str) -> str:
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    ids = {s.get("name"): id for s in book.iterfind("{*}sheets/*") for key, id in s.items() if key.endswith("}id")}
    return part_name(archive, "xl/_rels/workbook.xml.rels", ids[sheet_name])


def part_name(archive: ZipFile, relationships: str, id: str) -> str:
    """Where in the archive the workbook's sheet with that id is."""
    target = {link.get("Id"): link.attrib["Target"] for link in ElementTree.fromstring(archive.read(relationships))}[id]
    return target[1:] if target.startswith("/") else f"xl/{target}"


def _formats(archive: ZipFile) -> list[str]:
    """By the number of the style."""
    if "xl/styles.xml" not in archive.namelist():
        return []
    root = ElementTree.fromstring(archive.read("xl/styles.xml"))
    own = {int(entry.attrib["numFmtId"]): entry.get("formatCode", "") for entry in root.iterfind("{*}numFmts/*")}
    known = BUILT_IN_FORMATS | own
    return [known.get(int(style.get("numFmtId", 0)), "") for style in root.iterfind("{*}cellXfs/*")]


def _has_cause(block: bytes, is_by_script: bool) -> bool:
    """Whether some XML may have a hidden row, or a formula without its result."""
    if _HIDDEN.search(block):
        return True
    return b"f>" in block and bool(_NO_RESULT.search(block) or (is_by_script and _ZERO_RESULT.search(block)))


def blocks(sheet: IO[bytes], task: Task) -> Iterator[bytes]:
    """They overlap, so that no short match is cut in two."""
    block = b""
    while more := sheet.read(1 << 20):
        task.check()
        yield (block := block[-200:] + more)


def cells(
    parser: Iterator[tuple[str, ElementTree.Element]], looks: Looks, task: Task
) -> Iterator[tuple[int, int, ElementTree.Element]]:
    """Each cell with its row and column. Hidden rows and columns go into `looks`."""
    row = -1
    for _, element in parser:
        if element.tag.endswith("}row"):
            task.check()
            row, column = int(element.get("r", row + 2)) - 1, -1
            if element.get("hidden") in _TRUE:
                looks.hidden_rows.add(row)
            for cell in element:
                column = column_number(name.rstrip("0123456789")) if (name := cell.get("r")) else column + 1
                yield row, column, cell
            element.clear()
        elif element.tag.endswith("}col") and element.get("hidden") in _TRUE:
            looks.hidden_columns.update(range(int(element.attrib["min"]) - 1, int(element.attrib["max"])))


def column_number(letters: str) -> int:
    return (column_number(letters[:-1]) + 1) * 26 + ord(letters[-1]) - ord("A") if letters else -1
