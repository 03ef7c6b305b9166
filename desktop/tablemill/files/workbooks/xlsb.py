"""How a sheet of an .xlsb workbook looks, read from its records as [MS-XLSB] lays them out."""

from collections.abc import Iterator
from struct import unpack_from
from zipfile import ZipFile

from tablemill.files.workbooks.looks import BUILT_IN_FORMATS, Looks
from tablemill.files.workbooks.xlsx import part_name
from tablemill.model.task import Task

_ROW, _FORMAT, _STYLE, _COLUMNS, _SHEET, _CELL_STYLES_BEGIN = 0, 44, 47, 60, 156, 617
_CALCULATION, _NUMBER_FORMULA, _FORMULAS = 157, 9, range(8, 12)
_NUMBERS = (2, 5, _NUMBER_FORMULA)  # packed, real, and a formula's


def sheet_part(archive: ZipFile, sheet_name: str) -> str:
    ids = {}
    for kind, record in records(archive.read("xl/workbook.bin")):
        if kind == _SHEET:
            id, end = _string(record, 8)
            ids[_string(record, end)[0]] = id
    return part_name(archive, "xl/_rels/workbook.bin.rels", ids[sheet_name])


def xlsb_looks(archive: ZipFile, sheet_name: str, task: Task) -> Looks:
    looks, formats, row = Looks(), _formats(archive), 0
    settings = dict(records(archive.read("xl/workbook.bin"))).get(_CALCULATION, b"")
    is_by_script, is_zero = len(settings) > 24 and settings[24] & 1, {}  # it asks to be calculated on opening
    for kind, record in records(archive.read(sheet_part(archive, sheet_name))):
        if is_by_script and kind in _FORMULAS:
            is_zero[row, unpack_from("<I", record)[0]] = kind == _NUMBER_FORMULA and not any(record[8:16])
        if kind in _NUMBERS:
            column, style = unpack_from("<II", record)
            looks.add_number(row, column, formats[style & 0xFFFFFF])
        elif kind == _ROW:
            task.check()
            [row] = unpack_from("<I", record)
            if record[11] & 0x10:
                looks.hidden_rows.add(row)
        elif kind == _COLUMNS and record[16] & 1:
            first, last = unpack_from("<II", record)
            looks.hidden_columns.update(range(first, min(last, 16_383) + 1))
    looks.add_scripted_formulas(is_zero)
    return looks


def _formats(archive: ZipFile) -> list[str]:
    """By the number of the style."""
    known, formats = dict(BUILT_IN_FORMATS), list[str]()
    for kind, record in records(archive.read("xl/styles.bin")):
        if kind == _FORMAT:
            known[unpack_from("<H", record)[0]] = _string(record, 2)[0]
        elif kind == _CELL_STYLES_BEGIN:  # the records before it are those of named styles
            formats.clear()
        elif kind == _STYLE:
            formats.append(known.get(unpack_from("<H", record, 2)[0], ""))
    return formats


def records(part: bytes) -> Iterator[tuple[int, bytes]]:
    at = 0
    while at < len(part):
        kind, at = _number(part, at)
        size, at = _number(part, at)
        yield kind, part[at : at + size]
        at += size


def _number(part: bytes, at: int) -> tuple[int, int]:
    """Seven bits of each byte count, the lowest first, and the eighth says that another follows."""
    number = shift = 0
    while part[at] & 0x80:
        number, shift, at = number | (part[at] & 0x7F) << shift, shift + 7, at + 1
    return number | part[at] << shift, at + 1


def _string(record: bytes, at: int) -> tuple[str, int]:
    end = at + 4 + 2 * unpack_from("<I", record, at)[0]
    return record[at + 4 : end].decode("utf-16-le", "replace"), end
