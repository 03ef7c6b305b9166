"""Opens a workbook of any format as sheets of one kind."""

import io
import struct
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache, partial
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
from tablemill.files.workbooks.packing import Packing, Scattered, packed_ods, packed_xls, packed_xlsb, packed_xlsx
from tablemill.files.workbooks.xls import xls_looks
from tablemill.files.workbooks.xlsb import xlsb_looks
from tablemill.files.workbooks.xlsx import xlsx_looks
from tablemill.model.task import Task

_ZIP, _COMPOUND_FILE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_OLDEST_XLS = (b"\x09\x00", b"\x09\x02", b"\x09\x04", b"\x09\x08")
_UNZIPPING_ERRORS = (RuntimeError, NotImplementedError, EOFError, zlib.error)
# What the readers of looks and places raise on a file that Calamine may still be able to read.
_ODDITIES = (BadZipFile, ParseError, LookupError, ValueError, struct.error)


class Sheet(NamedTuple):
    """Rows and columns are counted from 0."""

    name: str
    columns: Sequence[int]  # in order, and with all that have a value
    # The rows, each with its number and its values in the given columns, which include these. It may skip empty rows.
    values: Callable[[Sequence[int]], Iterator[tuple[int, Sequence[object]]]]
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
        return _scattered(sheet.name, sheet.rows, sheet.merges, lambda: sheet.looks, {0})

    is_page = all(name.startswith("Table ") for name in sheets)
    return Workbook(list(sheets), list(sheets), lambda name: opened(sheets[name]), is_page)


_kept: dict[Task, dict[Path, Workbook]] = {}


@contextmanager
def keeping_last_workbook(task: Task) -> Iterator[None]:
    """Inside, the task opens a workbook once for all its sheets. Most formats are read whole when they are opened."""
    _kept[task] = {}
    try:
        yield
    finally:
        del _kept[task]


@contextmanager
def binary_workbook(path: Path, task: Task) -> Iterator[Workbook]:
    try:
        if (path := path.absolute()) not in (kept := _kept.get(task, {})):
            kept.clear()
            kept[path] = _opened(path, task)
        yield kept[path]
    except PasswordError as error:
        raise Unreadable("is protected by a password. Save a copy without one.") from error
    except (CalamineError, BadZipFile) as error:
        if "Cell limit" in str(error):
            raise Unreadable("has a sheet of over 100 million cells. Export it as CSV instead.") from error
        raise Unreadable(f"is damaged, protected by a password, or not a workbook: {error}.") from error


def _opened(path: Path, task: Task) -> Workbook:
    packed, packings = _packed_at_once(path, task) or (None, {})
    book = CalamineWorkbook.from_filelike(packed) if packed else _calamine(path)
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    looks_reader = cache(partial(_looks_reader, path, task))

    def looks(name: str) -> Looks:
        with suppress(*_ODDITIES):  # a workbook whose values can be read is not refused for its styles
            return looks_reader()(name)
        return Looks()

    def sheet(name: str) -> Sheet:
        packing = packings.get(book.sheet_names.index(name))
        if alone := _packed_alone(path, name, task):
            return _sheet(CalamineWorkbook.from_filelike(alone[0]), name, alone[1], partial(looks, name))
        return _sheet(book, name, packing, partial(looks, name))

    return Workbook([each.name for each in sheets], visible, sheet)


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
        except _UNZIPPING_ERRORS as error:
            raise BadZipFile(error) from error
    repacked.seek(0)
    return CalamineWorkbook.from_filelike(repacked)


def _packed_at_once(path: Path, task: Task) -> tuple[io.BytesIO, dict[int, Packing]] | None:
    with suppress(*_ODDITIES, *_UNZIPPING_ERRORS):
        if not _is_zip(path):
            return packed_xls(path.read_bytes(), task)
        with ZipFile(path) as archive:
            return packed_ods(archive, task) if "content.xml" in archive.namelist() else None
    return None


def _packed_alone(path: Path, name: str, task: Task) -> tuple[io.BytesIO, Packing] | None:
    with suppress(*_ODDITIES, *_UNZIPPING_ERRORS), ZipFile(path) as archive:
        return (packed_xlsb if "xl/workbook.bin" in archive.namelist() else packed_xlsx)(archive, name, task)
    return None


def _sheet(book: CalamineWorkbook, name: str, packing: Packing | None, looks: Callable[[], Looks]) -> Sheet:
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        merges = sheet.merged_cell_ranges
    except MergedCellsNotSupported:  # in .ods, whose looks have them
        sheet, merges = book.get_sheet_by_name(name, load_merged_cells=False), []
    if packing or not sheet.start:
        rows = sheet.to_python(skip_empty_area=False, preserve_errors=True, empty_as_none=True)
        return _scattered(name, packing.unpacked(rows) if packing else {}, merges, looks)

    def values(columns: Sequence[int]) -> Iterator[tuple[int, Sequence[object]]]:
        padding = [""] * (len(columns) - sheet.width)
        return enumerate([*row, *padding] for row in sheet.iter_rows(preserve_errors=True))

    return Sheet(name, range(sheet.start[1], sheet.start[1] + sheet.width), values, merges, looks)


def _scattered(
    name: str, rows: Scattered, merges: Sequence[Merge], looks: Callable[[], Looks], more_columns: Iterable[int] = ()
) -> Sheet:
    def values(columns: Sequence[int]) -> Iterator[tuple[int, Sequence[object]]]:
        return ((row, [cells.get(column, "") for column in columns]) for row, cells in sorted(rows.items()))

    return Sheet(name, sorted(set(more_columns).union(*rows.values())), values, merges, looks)


def _is_zip(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == _ZIP


def _looks_reader(path: Path, task: Task) -> Callable[[str], Looks]:
    if not _is_zip(path):
        return xls_looks(path.read_bytes())
    archive = ZipFile(io.BytesIO(path.read_bytes()))  # so that no file stays open
    if "content.xml" in (parts := archive.namelist()):
        return ods_looks(archive, task)
    return lambda name: (xlsb_looks if "xl/workbook.bin" in parts else xlsx_looks)(archive, name, task)
