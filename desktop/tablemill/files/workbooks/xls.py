"""How the sheets of an .xls workbook look."""

import io
from collections.abc import Callable
from contextlib import suppress

from tablemill.files.workbooks.looks import Looks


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

    def looks_of(sheet_name: str) -> Looks:
        looks = Looks()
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
