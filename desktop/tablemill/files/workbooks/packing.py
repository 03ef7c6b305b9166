"""Packs the cells of a sheet that is mostly empty, such as one with a stray value far from its table.

Calamine takes memory for the whole rectangle around a sheet's cells. So it gets a copy in which they stand side by
side, and a `Packing` remembers where each belongs. Only places change here; Calamine still reads the values.
"""

import io
import re
import struct
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import groupby, product
from xml.etree import ElementTree
from xml.sax.saxutils import escape, quoteattr
from zipfile import ZipFile

from tablemill.files.workbooks import xls, xlsb, xlsx
from tablemill.files.workbooks.looks import Looks
from tablemill.model.task import Task

Place = tuple[int, int]  # a row and a column, counted from 0
Scattered = Mapping[int, Mapping[int, object]]  # values by row and column

MOST_CELLS = 100_000_000  # Calamine's own limit
_SMALL_SPAN = 500_000  # cells, which take 16 MB
_WIDTH = 256  # of a packed sheet; an .xls has no more


class Packing:
    def __init__(self) -> None:
        self._places: list[Place | None] = []

    def add(self, row: int, column: int, count: int = 1) -> Place:
        """Returns where a cell goes, or the first of several that must stay side by side."""
        if len(self._places) % _WIDTH + count > _WIDTH:
            self._places += [None] * (-len(self._places) % _WIDTH)
        self._places += [(row, column + at) for at in range(count)]
        return divmod(len(self._places) - count, _WIDTH)

    def unpacked(self, rows: Iterable[Iterable[object]]) -> Scattered:
        """`rows` are those of the whole packed sheet, with None for an empty cell."""
        values = defaultdict[int, dict[int, object]](dict)
        for line, cells in enumerate(rows):
            for place, value in zip(self._places[line * _WIDTH : (line + 1) * _WIDTH], cells, strict=False):
                if place and value is not None:
                    values[place[0]][place[1]] = value
        return values


def _is_sparse(last_row: int, last_column: int, cells: int) -> bool:
    return (last_row + 1) * (last_column + 1) > max(_SMALL_SPAN, 8 * cells)


def _are_sparse(places: Iterable[Place]) -> bool:
    last_row = last_column = count = 0
    for row, column in places:
        last_row, last_column, count = max(row, last_row), max(column, last_column), count + 1
    return _is_sparse(last_row, last_column, count)


def _with_part(archive: ZipFile, part: str, content: bytes) -> io.BytesIO:
    """A copy of the workbook with that part replaced, and without other sheets and pictures."""
    with ZipFile(packed := io.BytesIO(), "w") as copy:
        copy.writestr(part, content)
        for name in set(archive.namelist()) - {part}:
            if name.count("/") < 2 or "_rels/" in name:
                copy.writestr(name, archive.read(name))
    packed.seek(0)
    return packed


_SPACE = "{http://www.w3.org/XML/1998/namespace}space"
_COLUMN_LETTERS = re.compile(rb"""\sr=["']([A-Z]{1,3})""")
_ROW_NUMBER = re.compile(rb"""row\s(?:[^>]*?\s)?r=["'](\d{1,7})""")


def packed_xlsx(archive: ZipFile, sheet_name: str, task: Task) -> tuple[io.BytesIO, Packing] | None:
    """None for a sheet that needs no packing."""
    part, last_row, letters, cells = xlsx.sheet_part(archive, sheet_name), 0, {b"A"}, 0
    with archive.open(part) as sheet:
        for block in xlsx.blocks(sheet, task):
            last_row = max(last_row, max(map(int, _ROW_NUMBER.findall(block)), default=0))
            letters.update(_COLUMN_LETTERS.findall(block))
            cells += block.count(b"c>")
    if not _is_sparse(last_row - 1, max(xlsx.column_number(each.decode()) for each in letters), cells):
        return None
    packing = Packing()
    with archive.open(part) as sheet:
        parser = ElementTree.iterparse(sheet)
        filled = (each for each in xlsx.cells(parser, Looks(), task) if len(each[2]))
        moved = ((packing.add(row, column)[0], _cell_xml(cell)) for row, column, cell in filled)
        rows = [f"<row>{''.join(xml for _, xml in row)}</row>" for _, row in groupby(moved, lambda each: each[0])]
    found = parser.root.iterfind("{*}mergeCells/*")  # type: ignore[attr-defined]
    merges = "".join(f"<mergeCell ref={quoteattr(merge.attrib['ref'])}/>" for merge in found)
    xml = f"<worksheet><sheetData>{''.join(rows)}</sheetData><mergeCells>{merges}</mergeCells></worksheet>"
    return _with_part(archive, part, xml.encode()), packing


def _cell_xml(element: ElementTree.Element) -> str:
    """Without its place, so that it follows the cell before it."""
    tag, facts = element.tag.rpartition("}")[2], _kept_facts(element.get("s"), element.get("t"), element.get(_SPACE))
    text = escape(element.text, {"\r": "&#13;"}) if element.text else ""
    return f"<{tag}{facts}>{text}{''.join(map(_cell_xml, element))}</{tag}>"


@lru_cache(maxsize=1024)
def _kept_facts(style: str | None, kind: str | None, space: str | None) -> str:
    facts = {"s": style, "t": kind, "xml:space": space}
    return "".join(f" {name}={quoteattr(value)}" for name, value in facts.items() if value)


_XLSB_ROW, _XLSB_DATA_BEGIN, _XLSB_DATA_END = 0, 145, 146
_XLSB_VALUES = {*range(2, 12), 62}


def packed_xlsb(archive: ZipFile, sheet_name: str, task: Task) -> tuple[io.BytesIO, Packing] | None:
    part = xlsb.sheet_part(archive, sheet_name)
    content, packing = archive.read(part), Packing()

    def placed() -> Iterator[tuple[Place | None, int, bytes]]:
        row = 0
        for kind, record in xlsb.records(content):
            if kind == _XLSB_ROW:
                task.check()
                [row] = struct.unpack_from("<I", record)
            else:
                yield (row, struct.unpack_from("<I", record)[0]) if kind in _XLSB_VALUES else None, kind, record

    if not _are_sparse(place for place, _, _ in placed() if place):
        return None
    records, is_among_cells = [], False
    for place, kind, record in placed():
        if place:
            row, column = packing.add(*place)
            records += [(_XLSB_ROW, struct.pack("<I13x", row))] * (column == 0)
            records.append((kind, struct.pack("<I", column) + record[4:]))
        elif not is_among_cells or kind == _XLSB_DATA_END:
            records.append((kind, record))
            is_among_cells = kind == _XLSB_DATA_BEGIN
    packed = b"".join(_seven_bits(kind) + _seven_bits(len(record)) + record for kind, record in records)
    return _with_part(archive, part, packed), packing


def _seven_bits(number: int) -> bytes:
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + _seven_bits(number >> 7)


_XLS_PASSWORD, _XLS_RUN = 0x2F, 0xBD
_XLS_VALUES = {0x06, 0xD6, 0xFD, 0x203, 0x204, 0x205, 0x27E, _XLS_RUN}


def packed_xls(content: bytes, task: Task) -> tuple[io.BytesIO, dict[int, Packing]] | None:
    """Calamine reads all sheets of this format at once. The packings are by the sheet's number."""
    stream, packings = bytearray(xls.stream_in(content, "Workbook", "Book")), {}
    records = list(xls.records(stream, 0))
    if any(kind == _XLS_PASSWORD for kind, _, _ in records):
        return None
    for number, start in enumerate(struct.unpack_from("<I", stream, at)[0] for k, at, _ in records if k == xls.SHEET):
        task.check()
        cells = [
            (kind, at, size, *struct.unpack_from("<HH", stream, at), (size - 6) // 6 if kind == _XLS_RUN else 1)
            for kind, at, size in xls.records(stream, start)
            if kind in _XLS_VALUES
        ]
        if _are_sparse((row, column + each) for *_, row, column, count in cells for each in range(count)):
            packings[number] = packing = Packing()
            for kind, at, size, row, column, count in cells:
                struct.pack_into("<HH", stream, at, *(place := packing.add(row, column, count)))
                if kind == _XLS_RUN:  # it ends in its last column
                    struct.pack_into("<H", stream, at + size - 2, place[1] + count - 1)
    return (_compound_file(stream), packings) if packings else None


def _compound_file(stream: bytearray) -> io.BytesIO:
    """The simplest that [MS-CFB] allows: in sectors of 4,096 bytes, a header, the stream, a directory and a chain."""
    size, end, free = 4096, 0xFFFFFFFE, 0xFFFFFFFF
    sectors = -(-len(stream) // size)
    chain_sectors = range(sectors + 1, sectors + 2 + sectors // 1000)

    def entry(name: str, kind: int, child: int, start: int, length: int) -> bytes:
        facts = (2 * len(name) + 2, kind, 1, free, free, child, start, length)
        return struct.pack("<64sHBBIII36xIQ", name.encode("utf-16-le"), *facts)

    def numbers(values: Iterable[int], length: int) -> bytes:
        return b"".join(value.to_bytes(4, "little") for value in values).ljust(length, b"\xff")

    header = bytes.fromhex("d0cf11e0a1b11ae1") + struct.pack("<16x5H6x", 0x3E, 4, 0xFFFE, 12, 6)
    header += numbers([1, len(chain_sectors), sectors, 0, size, end, 0, end, 0, *chain_sectors], 512 - len(header))
    directory = entry("Root Entry", 5, 1, end, 0) + entry("Workbook", 2, free, 0, sectors * size)
    chain = numbers([*range(1, sectors), end, end, *[0xFFFFFFFD] * len(chain_sectors)], len(chain_sectors) * size)
    return io.BytesIO(b"".join(part + bytes(-len(part) % size) for part in (header, bytes(stream), directory, chain)))


def _ods_element(name: bytes) -> re.Pattern[bytes]:
    """Its groups are the name, the attributes and the content. Calamine too knows only these prefixes."""
    return re.compile(rb"""<(table:%b)((?:\s+[^\s=>]+\s*=\s*(?:"[^"]*"|'[^']*'))*)\s*(?:/>|>(.*?)</\1>)""" % name, re.S)


_ODS_TABLE, _ODS_ROW, _ODS_CELL = map(_ods_element, (b"table", b"table-row", b"(?:covered-)?table-cell"))
_ODS_REPEATS = re.compile(rb"""\stable:number-(?:rows|columns)-repeated=["'](\d+)["']""")
_ODS_LONG_RUNS = {  # by the end of what they lie in
    b"</table:table>": re.compile(rb"""number-rows-repeated=["']\d{3}"""),
    b"</table:table-row>": re.compile(rb"""table-cell\s[^>]*?number-columns-repeated=["']\d{2}"""),
}


def packed_ods(archive: ZipFile, task: Task) -> tuple[io.BytesIO, dict[int, Packing]] | None:
    """Calamine reads all sheets of this format at once. The packings are by the sheet's number."""
    content, packings = archive.read("content.xml"), {}
    runs = ((run.end(), end) for end, pattern in _ODS_LONG_RUNS.items() for run in pattern.finditer(content))
    if all(content.find(b"value", at, content.find(end, at)) < 0 for at, end in runs):
        return None
    pieces, done = [], 0
    for number, table in enumerate(_ODS_TABLE.finditer(content)):
        cells = list(_ods_cells(table[3] or b"", task))
        count = sum(len(rows) * len(columns) for rows, columns, _ in cells)
        if 0 < count <= MOST_CELLS and _is_sparse(cells[-1][0][-1], max(each[1][-1] for each in cells), count):
            packings[number] = packing = Packing()
            moved = ((packing.add(*place)[0], xml) for rows, columns, xml in cells for place in product(rows, columns))
            pieces.append(content[done : table.start(3)])
            for _, row in groupby(moved, lambda each: each[0]):
                task.check()
                pieces.append(b"<table:table-row>%b</table:table-row>" % b"".join(xml for _, xml in row))
            done = table.end(3)
    return (_with_part(archive, "content.xml", b"".join([*pieces, content[done:]])), packings) if packings else None


def _ods_cells(table: bytes, task: Task) -> Iterator[tuple[range, range, bytes]]:
    """Each cell that may have a value, with the rows and columns over which it is repeated."""

    def run(before: range, element: re.Match[bytes]) -> range:
        return range(before.stop, before.stop + max(1, int(n[1]) if (n := _ODS_REPEATS.search(element[2])) else 1))

    rows = range(0)
    for row in _ODS_ROW.finditer(table):
        task.check()
        rows, columns = run(rows, row), range(0)
        for cell in _ODS_CELL.finditer(row[3] or b""):
            columns = run(columns, cell)
            if b"value" in cell[2] or b"<text:p" in (cell[3] or b""):
                yield (
                    rows,
                    columns,
                    b"<%b%b>%b</%b>" % (cell[1], _ODS_REPEATS.sub(b"", cell[2]), cell[3] or b"", cell[1]),
                )
