"""Opens a workbook of any format as sheets of one kind."""

import io
import struct
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile, is_zipfile

from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    MergedCellsNotSupported,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from tablemill.files.cells import Unreadable
from tablemill.files.workbooks.looks import Looks
from tablemill.files.workbooks.markup import MarkupSheet, Merge, markup_sheets
from tablemill.files.workbooks.ods import ods_looks
from tablemill.files.workbooks.xls import xls_looks
from tablemill.files.workbooks.xlsb import xlsb_looks
from tablemill.files.workbooks.xlsx import xlsx_looks
from tablemill.model.task import Task

_ZIP, _COMPOUND_FILE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_OLDEST_XLS = (b"\x09\x00", b"\x09\x02", b"\x09\x04", b"\x09\x08")


class Sheet(NamedTuple):
    name: str
    values: Callable[[], Iterator[Sequence[object]]]  # its rows, from the first of the sheet
    first_column: int  # where the rows begin, counted from 0
    merges: Sequence[Merge]
    looks: Callable[[], Looks]


class Workbook(NamedTuple):
    names: list[str]
    visible: list[str]
    sheet: Callable[[str], Sheet]
    is_page: bool = False  # then its sheets are a web page's tables, the largest first


def is_binary_workbook(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4).startswith((_ZIP, _COMPOUND_FILE, *_OLDEST_XLS))


def markup_workbook(text: str) -> Workbook:
    sheets = {sheet.name: sheet for sheet in markup_sheets(text)}

    def opened(sheet: MarkupSheet) -> Sheet:
        return Sheet(sheet.name, sheet.values, 0, sheet.merges, lambda: sheet.looks)

    is_page = all(name.startswith("Table ") for name in sheets)
    return Workbook(list(sheets), list(sheets), lambda name: opened(sheets[name]), is_page)


@contextmanager
def binary_workbook(path: Path, task: Task) -> Iterator[Workbook]:
    try:
        with _calamine(path) as book:
            sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
            visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
            yield Workbook([sheet.name for sheet in sheets], visible, lambda name: _sheet(book, name, path, task))
    except PasswordError as error:
        raise Unreadable("is protected by a password. Save a copy without one.") from error
    except (CalamineError, BadZipFile) as error:
        if "Cell limit" in str(error):
            advice = "Look for a stray value far away."
            raise Unreadable(f"has a sheet that spans over 100 million cells. {advice}") from error
        raise Unreadable(f"is damaged, protected by a password, or not a workbook: {error}.") from error


def _calamine(path: Path) -> CalamineWorkbook:
    """Opens by content, not by extension."""
    try:
        with path.open("rb") as file:
            return CalamineWorkbook.from_filelike(file)
    except CalamineError:
        if not is_zipfile(path):
            raise
    # Calamine refuses an archive whose two lists of contents differ in details that spreadsheets do not look at.
    with ZipFile(path) as archive, ZipFile(repacked := io.BytesIO(), "w") as copy:
        try:
            for name in dict.fromkeys(archive.namelist()):
                copy.writestr(name.replace("\\", "/"), archive.read(name))
        except (RuntimeError, NotImplementedError, EOFError, zlib.error) as error:
            raise BadZipFile(error) from error
    repacked.seek(0)
    return CalamineWorkbook.from_filelike(repacked)


def _sheet(book: CalamineWorkbook, name: str, path: Path, task: Task) -> Sheet:
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        merges = sheet.merged_cell_ranges
    except MergedCellsNotSupported:  # in .ods
        sheet, merges = book.get_sheet_by_name(name, load_merged_cells=False), []

    def values() -> Iterator[Sequence[object]]:
        return sheet.iter_rows(preserve_errors=True) if sheet.start else iter(())

    return Sheet(name, values, sheet.start[1] if sheet.start else 0, merges, lambda: _looks(path, name, task))


def _looks(path: Path, name: str, task: Task) -> Looks:
    """A workbook whose values can be read is not refused for its styles."""
    with suppress(BadZipFile, ParseError, LookupError, ValueError, struct.error):
        with path.open("rb") as file:
            if file.read(4) != _ZIP:
                return xls_looks(path.read_bytes(), name)
        with ZipFile(path) as archive:
            parts = archive.namelist()
            read = ods_looks if "content.xml" in parts else xlsb_looks if "xl/workbook.bin" in parts else xlsx_looks
            return read(archive, name, task)
    return Looks()
