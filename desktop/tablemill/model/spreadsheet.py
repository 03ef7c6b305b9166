"""Text on its way into a spreadsheet, or out of one, stays text."""

import csv
import io
import re
from collections.abc import Sequence

_FORMULA_START = re.compile(r"[\t\r]|\s*[=+\-@]")
# Spreadsheets quote only a cell with a tab, a line break or a quote in it. Other quotes belong to the text.
_PASTED_CELL = re.compile(r'(?:"([^"\t\n]*+(?:""|[\t\n])(?:[^"]|"")*+)"|([^\t\n]*))([\t\n])')
PLAIN_NUMBER = re.compile(r"[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][+-]?[0-9]+)?")


def defuse(text: str) -> str:
    """Puts an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{text}" if _FORMULA_START.match(text) and not PLAIN_NUMBER.fullmatch(text) else text


def copied_text(cells: Sequence[Sequence[str]]) -> str:
    """Cells as a spreadsheet takes them from the clipboard."""
    text = io.StringIO()
    csv.writer(text, dialect="excel-tab").writerows(map(defuse, row) for row in cells)
    return text.getvalue().removesuffix("\r\n")


def pasted_cells(text: str) -> list[list[str]]:
    """The rows of cells that a spreadsheet has put on the clipboard, all of one length."""
    text = re.sub(r"\r\n?", "\n", text)
    rows: list[list[str]] = [[]]
    for quoted, plain, end in _PASTED_CELL.findall(text.removesuffix("\n") + "\n" if text else ""):
        rows[-1].append(quoted.replace('""', '"') or plain)
        rows += [[]] * (end == "\n")
    width = max(map(len, rows))
    return [row + [""] * (width - len(row)) for row in rows[:-1]]
