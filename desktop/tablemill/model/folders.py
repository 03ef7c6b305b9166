"""A table that is stacked from the files of a folder, or from the sheets of a workbook."""

import re
from collections.abc import Sequence

from msgspec import Struct

from tablemill.model.errors import InvalidInput
from tablemill.model.file_names import composed, folded
from tablemill.model.imports import ColumnReading, FileReading, FileStamp, ImportOptions, Note, ReadAs
from tablemill.model.wording import counted

_MOST_NAMED = 3


class FileColumn(Struct, frozen=True, omit_defaults=True):
    """A column as its file alone shows it, and what the other files made of it."""

    name: str
    type: str
    reading: ColumnReading
    settled_as: ReadAs | None = None  # where the other files overruled this one, or settled what it left open
    settled_type: str = ""  # the type that its values then had; empty if it had none


class StackedFile(Struct, frozen=True, omit_defaults=True):
    """One file of the table, or one sheet where all sheets are stacked."""

    name: str  # relative to the folder
    stamp: FileStamp
    sheet: str | None = None
    rows: int = 0
    columns: tuple[FileColumn, ...] = ()
    notes: tuple[Note, ...] = ()
    load: int = 0  # the number that its rows have in the table

    @property
    def label(self) -> str:
        return source_label(self.name, self.sheet)


class FolderSource(Struct, frozen=True):
    """Where a table was stacked from, with enough about each file that an update need not read it again."""

    path: str  # relative to the project
    options: ImportOptions
    project: str = ""  # where the project was, if the folder is outside it
    files: tuple[StackedFile, ...] = ()  # in the order of their rows
    reading: FileReading = FileReading()  # of all its files together
    cleared_in: int = 0  # the table's; once the two differ, the table has lost the rows of these files

    @property
    def stamps(self) -> dict[str, FileStamp]:
        return {file.name: file.stamp for file in self.files}

    @property
    def size_label(self) -> str:
        return size_label(self.files)


class ColumnQuestion(Struct, frozen=True):
    """A file has a column that the table does not know, and lacks some that it does."""

    file: str
    name: str
    lacking: tuple[str, ...]
    proposed: str  # one of those, or its own name if it seems to be a new column

    def __str__(self) -> str:
        lacking = ", ".join(f'"{name}"' for name in self.lacking)
        return f'{self.file} has the unknown column "{self.name}" and lacks {lacking}.'


class ColumnsRenamed(InvalidInput):
    """The user has to say whether a column was renamed. The answers go into `ImportOptions.matches`."""

    def __init__(self, questions: Sequence[ColumnQuestion]) -> None:
        super().__init__(" ".join(map(str, questions)))
        self.questions = tuple(questions)


def size_label(files: Sequence[StackedFile]) -> str:
    """Such as "6 files", or "3 sheets" for one workbook."""
    names = {file.name for file in files}
    return counted(len(files), "sheet") if len(names) == 1 and len(files) > 1 else counted(len(names), "file")


def source_label(name: str, sheet: str | None) -> str:
    """What the column for each row's file holds, the same on every system."""
    return f"{composed(name)}: {sheet}" if sheet else composed(name)


def source_column_taken(file: str, column: str) -> InvalidInput:
    return InvalidInput(f'{file} has a column "{column}" of its own. Choose another name for that of each row\'s file.')


def natural_order(name: str) -> tuple[list[list[str | int]], str]:
    """A key for sorting paths as people do: 2.csv comes before 10.csv, and case does not count."""
    parts = (re.split(r"([0-9]+)", part) for part in folded(name).split("/"))
    return [[int(run) if at % 2 else run for at, run in enumerate(runs)] for runs in parts], name


def some_named(names: Sequence[str]) -> str:
    """The first few names, and how many more there are."""
    more = len(names) - _MOST_NAMED + 1
    return ", ".join(names) if more <= 1 else f"{', '.join(names[: _MOST_NAMED - 1])} and {more} more"


def file_changes(before: FolderSource, after: FolderSource) -> str:
    """What an update found in a folder, in words."""
    old, new = before.stamps, after.stamps
    found = {
        "New": [name for name in new if name not in old],
        "Changed": [name for name in new if name in old and new[name].digest != old[name].digest],
        "Gone": [name for name in old if name not in new],
    }
    return " ".join(f"{what}: {some_named(names)}." for what, names in found.items() if names)
