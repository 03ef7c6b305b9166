"""A file's table before its columns have types: every cell is text."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import islice
from pathlib import Path

import msgspec

from tablemill.model.formats import DisplayFormat
from tablemill.model.imports import ImportOptions, Layout, Note
from tablemill.model.task import Task
from tablemill.storage.instances import file_literal

MAX_COLUMNS = 16_384
MOST_RAW_COLUMNS = 200  # that are shown to pick a table from
MAX_ROW_BYTES = 16_000_000
_BATCH_ROWS = 5000


class Unreadable(Exception):
    """What is wrong with a file, as the rest of a sentence that begins with its name."""


class Empty(Unreadable):
    """It holds no table at all."""


class Unclear(Unreadable):
    """The rows do not say where the table is, so the user has to."""


class Convention(Enum):
    """What the format of a file says about a column."""

    LIKELY_POINT = auto()  # 1.250 is one and a quarter, unless other cells show a decimal comma
    LIKELY_COMMA = auto()  # a semicolon separates the cells, so a comma may well be the decimal mark
    POINT = auto()  # it has real numbers, which the reader wrote with a decimal point
    CODED = auto()  # it has whole numbers, which their cell format shows as codes
    NUMBER = auto()  # JSON numbers
    STRING = auto()  # JSON strings
    NESTED = auto()  # JSON arrays and objects


@dataclass
class Cells:
    source: str  # a relation with the text columns c0, c1, ...
    names: list[str]  # as the file has them, so some may be blank or repeated
    found: ImportOptions  # the options, with what was left open filled in
    notes: list[Note] = field(default_factory=list)
    conventions: dict[int, Convention] = field(default_factory=dict)  # by column
    has_empty_rows: bool = True  # a row with nothing in it is spacing, where in JSON it is a record
    is_empty_null: bool = False  # no cell is '', which saves a test of each
    layout: Layout | None = None
    formats: dict[int, DisplayFormat] = field(default_factory=dict)  # of a workbook's cells, by column
    lists: str = ""  # the same rows with one list `cells`, where they are kept so. Blank lines are not among them
    numbers: Sequence[int] = ()  # of the columns in the table, where empty ones were left out between them
    has_apostrophes: bool = False  # text that looks like a formula has an apostrophe in front


def spool(rows: Iterable[Sequence[str | None]], path: Path, task: Task) -> None:
    """Keeps rows on disk, one JSON array a line, for DuckDB to read as often as it needs."""
    encoder, rows = msgspec.json.Encoder(), iter(rows)
    with path.open("wb") as file:
        while batch := list(islice(rows, _BATCH_ROWS)):
            task.check()
            file.write(encoder.encode_lines(batch))


def spooled(path: Path, width: int) -> tuple[str, str]:
    """The relations for `Cells.source` and `Cells.lists`. A row that is shorter than `width` ends in NULLs."""
    rows = f"""read_json(
        {file_literal(path)}, columns = {{cells: 'VARCHAR[]'}}, records = false, format = 'newline_delimited',
        maximum_object_size = {2 * MAX_ROW_BYTES}, hive_partitioning = false)"""
    cells = ", ".join(f"cells[{at + 1}] AS c{at}" for at in range(width))
    return f"(SELECT {cells} FROM {rows})", f"(SELECT list_resize(cells, {width}) AS cells FROM {rows})"
