"""How a file is to be read, and what reading it found."""

from enum import Enum, StrEnum, auto
from pathlib import Path

from msgspec import Struct

_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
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
    "cp1251": "Cyrillic",
    "cp1253": "Greek",
    "cp1254": "Turkish",
    "cp1255": "Hebrew",
    "cp1256": "Arabic",
    "cp932": "Japanese",
    "gb18030": "Chinese, simplified",
    "big5hkscs": "Chinese, traditional",
    "cp949": "Korean",
}
NO_DELIMITER = "\x1f"  # one that no text holds, so that each line is one cell
DELIMITERS = {
    ",": "Comma",
    ";": "Semicolon",
    "\t": "Tab",
    "|": "Bar",
    " ": "Space",
    ":": "Colon",
    "~": "Tilde",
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


class ImportOptions(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """How to read a file and load its rows. None leaves a setting to be found from the file."""

    encoding: str | None = None
    delimiter: str | None = None
    sheet: str | None = None
    header_row: int | None = None  # counted from 1; 0 means that the file has no header
    footer_rows: int | None = None  # so many last rows are not data; None leaves out a proven row of totals
    fill_short_rows: bool = False
    as_text: bool = False
    empty_words: tuple[str, ...] = ()  # cells to read as empty, such as n/a
    types: dict[str, ReadAs] = {}  # by column name
    primary_key: tuple[str, ...] = ()
    keep_last: bool = False  # of different rows with one key, where the default is to fail
    incremental: bool = False
    linked: bool = False  # an update imports the file again when it has changed


class Upload(Struct, frozen=True, forbid_unknown_fields=True):
    """A file to import, and the table for its rows."""

    table_id: str
    path: Path
    options: ImportOptions = ImportOptions()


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
