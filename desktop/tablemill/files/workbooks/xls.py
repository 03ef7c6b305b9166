"""How the sheets of an .xls workbook look."""

import io
from collections.abc import Callable, Iterator
from contextlib import suppress
from struct import unpack_from

from tablemill.files.workbooks.looks import Looks

SHEET, _BEGIN, _END, _FORMULA = 0x85, 0x809, 0x0A, 0x06
_BLANK_RESULTS = (bytes(8), b"\x03\0\0\0\0\0\xff\xff")  # 0, and an empty text


def xls_looks(content: bytes) -> Callable[[str], Looks]:
    """By the sheet's name."""
    import xlrd

    refusals = (xlrd.XLRDError, xlrd.compdoc.CompDocError, AssertionError)  # it is stricter than calamine
    try:
        options = {"formatting_info": True, "on_demand": True, "ragged_rows": True}
        book = xlrd.open_workbook(file_contents=content, logfile=io.StringIO(), **options)
    except refusals:
        return lambda _: Looks()
    known = {key: format.format_str or "" for key, format in book.format_map.items() if key not in (14, 22)}
    formats = [known.get(style.format_key, "") for style in book.xf_list]  # 14 and 22 follow the reader's region
    # A spreadsheet saves the properties of the document beside the workbook, and a script does not.
    scripted = b"" if stream_in(content, "\x05SummaryInformation") else stream_in(content, "Workbook")
    sheets = (at for kind, at, _ in records(scripted, 0) if kind == SHEET and not scripted[at + 5])  # without charts
    starts = {name: unpack_from("<I", scripted, at)[0] for name, at in zip(book.sheet_names(), sheets, strict=False)}

    def looks_of(sheet_name: str) -> Looks:
        looks = Looks()
        formulas = (at for kind, at, _ in records(scripted, starts.get(sheet_name, 0)) if kind == _FORMULA)
        looks.add_scripted_formulas(
            {unpack_from("<HH", scripted, at): scripted[at + 6 : at + 14] in _BLANK_RESULTS for at in formulas}
        )
        with suppress(*refusals):
            sheet = book.sheet_by_name(sheet_name)
            for row in range(sheet.nrows):
                for column, kind in enumerate(sheet.row_types(row)):
                    if kind in (xlrd.XL_CELL_NUMBER, xlrd.XL_CELL_DATE):
                        looks.add_number(row, column, formats[sheet.cell_xf_index(row, column)])
            looks.hidden_rows = {row for row, facts in sheet.rowinfo_map.items() if facts.hidden}
            looks.hidden_columns = {column for column, facts in sheet.colinfo_map.items() if facts.hidden}
            book.unload_sheet(sheet_name)
        return looks

    return looks_of


def stream_in(content: bytes, *names: str) -> bytes:
    """The first of these streams that the file has, if any."""
    from xlrd.compdoc import CompDoc, CompDocError

    with suppress(CompDocError, AssertionError):
        return next(filter(None, map(CompDoc(content, logfile=io.StringIO()).get_named_stream, names)), b"")
    return b""


def records(stream: bytes | bytearray, at: int) -> Iterator[tuple[int, int, int]]:
    """The kind, start and size of each record of the workbook's or a sheet's part, which may enclose a chart's."""
    depth = 0
    while at + 4 <= len(stream):
        kind, size = unpack_from("<HH", stream, at)
        yield kind, at + 4, size
        at, depth = at + 4 + size, depth + (kind == _BEGIN) - (kind == _END)
        if depth <= 0:
            return
