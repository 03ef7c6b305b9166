"""How a file is to be read, and what reading it found."""

import re
from collections.abc import Sequence
from enum import Enum, StrEnum, auto
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from tablemill.model.errors import InvalidInput

_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".html", ".htm", ".mht", ".xml")
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
IMPORT_SUFFIXES = (".csv", ".tsv", ".txt", ".gz", *_WORKBOOK_SUFFIXES, *_JSON_SUFFIXES, ".parquet")
EXPORT_FORMATS = {".xlsx": "Excel", ".csv": "CSV", ".parquet": "Parquet", ".jsonl": "JSON Lines"}

# The encodings that files come in, the commonest first. Naming them keeps a guess on a short file sensible.
ENCODINGS = {
    "utf-8": "UTF-8",
    "utf-16": "UTF-16",
    "cp1252": "Western European",
    "cp1250": "Central European",
    "iso8859-2": "Central European (ISO)",
    "mac-roman": "Western (old Mac)",
    "cp850": "Western (DOS)",
    "cp852": "Central European (DOS)",
    "cp1257": "Baltic",
    "cp1251": "Cyrillic",
    "koi8-r": "Cyrillic (KOI8)",
    "cp1253": "Greek",
    "cp1254": "Turkish",
    "cp1255": "Hebrew",
    "cp1256": "Arabic",
    "cp874": "Thai",
    "cp932": "Japanese",
    "euc_jis_2004": "Japanese (EUC)",
    "gb18030": "Chinese, simplified",
    "big5hkscs": "Chinese, traditional",
    "cp949": "Korean",
}
ALL_SHEETS = "*"  # in place of a sheet's name, to stack them all
NO_DELIMITER = "\x1f"  # one that no text holds, so that each line is one cell
FIXED_WIDTH = "fixed"  # in place of a separator, for columns that are lined up with spaces
DELIMITERS = {
    ",": "Comma",
    ";": "Semicolon",
    "\t": "Tab",
    "|": "Bar",
    " ": "Space",
    ":": "Colon",
    "~": "Tilde",
    FIXED_WIDTH: "Fixed width",
    NO_DELIMITER: "None",
}


class FileKind(Enum):
    TEXT = auto()
    WORKBOOK = auto()
    JSON = auto()
    PARQUET = auto()

    @classmethod
    def of(cls, file_name: str) -> "FileKind":
        name = file_name.lower().removesuffix(".gz")
        kinds = {_WORKBOOK_SUFFIXES: cls.WORKBOOK, _JSON_SUFFIXES: cls.JSON, (".parquet",): cls.PARQUET}
        return next((kind for suffixes, kind in kinds.items() if name.endswith(suffixes)), cls.TEXT)


class ReadAs(StrEnum):
    """What a user can say about a column whose values do not settle its type."""

    TEXT = "text"
    NUMBER = "number"
    NUMBER_COMMA = "number-comma"
    DATE = "date"
    DATE_DAY_FIRST = "date-day-first"
    DATE_MONTH_FIRST = "date-month-first"
    DATE_SERIAL = "date-serial"
    TIME = "time"
    BOOLEAN = "boolean"

    @property
    def label(self) -> str:
        return {
            ReadAs.TEXT: "Text, exactly as typed",
            ReadAs.NUMBER: "Number like 1,234.5",
            ReadAs.NUMBER_COMMA: "Number like 1.234,5",
            ReadAs.DATE: "Date, year first",
            ReadAs.DATE_DAY_FIRST: "Date, day first",
            ReadAs.DATE_MONTH_FIRST: "Date, month first",
            ReadAs.DATE_SERIAL: "Date from a spreadsheet serial",
            ReadAs.TIME: "Time of day",
            ReadAs.BOOLEAN: "True or false",
        }[self]


class Landmarks(Struct, frozen=True, omit_defaults=True):
    """What stood in the rows that the user picked by number, so that they are found again when they have moved."""

    picked: dict[int, tuple[str, ...]] = {}  # the filled cells of the header row and of rows to skip or keep
    below: dict[int, tuple[str, ...]] = {}  # those of the row that followed the last row, or none at the file's end


class ImportOptions(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """How to read a file and load its rows. None leaves a setting to be found from the file."""

    encoding: str | None = None
    delimiter: str | None = None
    sheet: str | None = None
    header_row: int | None = None  # counted from 1; 0 means that the file has no header
    header_rows: int = 1  # how many rows, from a chosen header row on, name the columns together
    last_row: int | None = None
    first_column: int | None = None  # counted from 1, like the last
    last_column: int | None = None
    skip_rows: tuple[int, ...] = ()
    keep_rows: tuple[int, ...] = ()  # these are data, even if they look like totals or footnotes
    landmarks: Landmarks = Landmarks()
    footer_rows: int | None = None  # so many last rows are not data; None leaves out a proven row of totals
    fill_short_rows: bool = False
    as_text: bool = False
    empty_words: tuple[str, ...] = ()  # cells to read as empty, such as n/a
    types: dict[str, ReadAs] = {}  # by column name
    primary_key: tuple[str, ...] = ()
    keep_last: bool = False  # of different rows with one key, where the default is to fail
    incremental: bool = False
    linked: bool = False  # an update imports the file again when it has changed
    # The table's name for a column that a file calls otherwise. A name that stands for itself is a new column.
    matches: dict[str, str] = {}
    source_column: str = ""  # the name of a column for each row's file
    # Which files of a folder are read:
    pattern: str = ""  # such as sales*.xlsx; several are set off by semicolons
    subfolders: bool = False
    files: tuple[str, ...] = ()  # only these, in this order

    def matched(self, names: Sequence[str]) -> list[str]:
        """A file's column names as its table has them. Where the file has both names of a match, both stay."""
        matches, result = {old.lower(): new for old, new in self.matches.items()}, list(names)
        for at, name in enumerate(names):
            if name.lower() not in matches:
                continue
            tried = {each.lower() for each in result}
            while (name := matches.get(name.lower(), name)).lower() not in tried:  # it may have been renamed again
                tried.add(name.lower())
                result[at] = name
            if (respelled := matches.get(result[at].lower(), "")).lower() == result[at].lower():
                result[at] = respelled
        return result

    def with_picks_of(self, found: "ImportOptions") -> "ImportOptions":
        """With the picked rows where a reading found them, and the landmarks by which the next one will."""
        return replace(
            self,
            header_row=self.header_row and found.header_row,
            last_row=found.last_row,
            skip_rows=found.skip_rows,
            keep_rows=found.keep_rows,
            landmarks=found.landmarks,
        )


class Upload(Struct, frozen=True, forbid_unknown_fields=True):
    """A file or a folder to import, and the table for its rows."""

    table_id: str
    path: Path
    options: ImportOptions = ImportOptions()
    is_reload: bool = False  # then the table's columns keep their types

    @property
    def is_stack(self) -> bool:
        """Whether it stands for several files or sheets."""
        return self.options.sheet == ALL_SHEETS or self.path.is_dir()


def column_letters(number: int) -> str:
    """A column's name in a spreadsheet: 1 is A, and 27 is AA."""
    return column_letters((number - 1) // 26) + chr(ord("A") + (number - 1) % 26) if number else ""


def parse_range(text: str) -> tuple[int | None, int | None, int | None, int | None]:
    """The first row, last row, first column and last column of a range such as B3:F20, B3:F, B:F or 3:20."""
    corner = r"\$?([A-Z]{0,3})\$?([1-9][0-9]{0,8})?"
    if found := re.fullmatch(f"{corner}:{corner}", text.strip().upper()):
        top, bottom = (int(digits) if digits else None for digits in found.group(2, 4))
        left, right = (
            sum((ord(letter) - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters))) or None
            for letters in found.group(1, 3)
        )
        if all(first <= last for first, last in [(top, bottom), (left, right)] if first and last):
            return top, bottom, left, right
    raise InvalidInput(f'"{text}" is not a range. Write it like B3:F20, or B3:F for all rows from the third on.')


class ColumnReading(Struct, frozen=True, omit_defaults=True):
    """How the cells of a column were read, in one file or in several."""

    read_as: ReadAs | None = None  # None for a column with no value, which settles nothing
    also: tuple[ReadAs, ...] = ()  # the other readings that every cell would have allowed
    is_decisive: bool = False  # the values depend on this reading, as 0,5 does and 12 does not
    is_chosen: bool = False  # by the user, and not proved by the cells
    unit: str = ""  # what stood beside the numbers: a currency or %, and DR or CR where that marks the negative ones
    is_first_rules: bool = False  # as in Tablemill 0.1: $5 and n/a make text, and a chosen number takes 12% for 12

    def joined(self, later: "ColumnReading") -> "ColumnReading":
        """What holds for the cells of both. Readings that contradict each other decide nothing."""
        if not (self.read_as and later.read_as):
            return self if self.read_as else later
        lead = later if later.is_decisive and not self.is_decisive else self
        is_contradicted = self.is_decisive and later.is_decisive and self.read_as is not later.read_as
        common = {self.read_as, *self.also} & {later.read_as, *later.also}
        return ColumnReading(
            lead.read_as,
            tuple(sorted(common - {lead.read_as})),
            lead.is_decisive and not is_contradicted,
            (self.is_chosen or later.is_chosen) and not is_contradicted,
            self.unit or later.unit,
            self.is_first_rules,
        )


class FileReading(Struct, frozen=True, omit_defaults=True):
    """How a table's files were read. It is stored with the last one, and the next is read the same way."""

    columns: dict[str, ColumnReading] = {}  # by name
    encoding: str | None = None  # only one that is not Unicode, since Unicode proves itself
    is_encoding_chosen: bool = False

    @property
    def empty_columns(self) -> tuple[str, ...]:
        """They are text only until a file has values for them."""
        return tuple(name for name, column in self.columns.items() if column.read_as is None)


class Layout(Struct, frozen=True):
    """Where the table stood among the rows of a text file or a sheet, which are counted from 1."""

    header: tuple[int, ...]
    first_row: int  # of the data
    last_row: int | None = None  # None if the data runs to the end
    left_out: frozenset[int] = frozenset()  # between those two

    def has_data_in(self, line: int) -> bool:
        is_within = self.first_row <= line and (self.last_row is None or line <= self.last_row)
        return is_within and line not in self.left_out


class RawRows(Struct, frozen=True):
    """The first and last rows of a text file or a sheet, before anything is left out."""

    rows: dict[int, list[str]]  # by their numbers
    first_column: int = 1


class EmptyFile(InvalidInput):
    """A file or a sheet holds no table at all."""


class UnclearLayout(InvalidInput):
    """The user has to pick the header, the range or the rows of a table."""


class UnsureEncoding(InvalidInput):
    """The user has to pick an encoding. `samples` has the file's first accented cells in each one that fits."""

    def __init__(self, message: str, samples: dict[str, list[str]]) -> None:
        super().__init__(message)
        self.samples = samples


class Note(Struct, frozen=True):
    """Something about an import that the user should know."""

    text: str
    column: str | None = None


class FileStamp(Struct, frozen=True):
    """A file's size, time and digest when it was imported, by which a later change is noticed."""

    size: int
    modified: int  # in nanoseconds
    digest: str = ""  # only of a linked file
    inode: tuple[int, int] = (0, 0)  # when the file system last changed it, and its number there


class FileSource(Struct, frozen=True):
    """Where a table was imported from, so that it can be loaded again."""

    path: str  # relative to the project
    options: ImportOptions
    stamp: FileStamp | None = None
    load: int = 0  # the number that its rows have in the table
    project: str = ""  # where the project was, if the file is outside it
    accumulates: bool = False  # it is overwritten with new rows, so a reload keeps those that it had before
    reading: FileReading | None = None  # of this file and the table's earlier ones together
