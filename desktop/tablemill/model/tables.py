"""What Storage knows about its tables."""

import re
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import astuple, replace

from tablemill.model.errors import NotFound
from tablemill.model.folders import FolderSource, StackedFile
from tablemill.model.formats import DisplayFormat
from tablemill.model.imports import FileReading, FileSource, ImportOptions, Layout, Note
from tablemill.model.names import BucketId, NameIndex, TableId
from tablemill.model.transfers import DatabaseLink
from tablemill.model.wording import counted


class ColumnKind(StrEnum):
    """A column type in an analyst's words."""

    TEXT = "text"
    INTEGER = "integer"
    DECIMAL = "decimal"
    FLOAT = "float"
    BOOLEAN = "boolean"
    DATE = "date"
    TIME = "time"
    TIMESTAMP = "timestamp"
    NESTED = "nested"
    OTHER = "other"

    @property
    def is_number(self) -> bool:
        return self in (ColumnKind.INTEGER, ColumnKind.DECIMAL, ColumnKind.FLOAT)


_KIND_OF_TYPE = {
    r".*\]|(STRUCT|MAP|UNION|TUPLE)\(.*|JSON|VARIANT": ColumnKind.NESTED,
    r"VARCHAR.*|ENUM.*": ColumnKind.TEXT,
    r"U?(TINYINT|SMALLINT|INTEGER|BIGINT|HUGEINT)|BIGNUM|DECIMAL\(\d+, ?0\)": ColumnKind.INTEGER,
    r"DECIMAL.*": ColumnKind.DECIMAL,
    r"FLOAT|DOUBLE": ColumnKind.FLOAT,
    r"BOOLEAN": ColumnKind.BOOLEAN,
    r"DATE": ColumnKind.DATE,
    r"TIMESTAMP.*": ColumnKind.TIMESTAMP,
    r"TIME.*": ColumnKind.TIME,
}


class Column(Struct, frozen=True):
    name: str
    type: str  # as DuckDB spells it

    @property
    def kind(self) -> ColumnKind:
        kinds = (kind for pattern, kind in _KIND_OF_TYPE.items() if re.fullmatch(pattern, self.type, re.DOTALL))
        return next(kinds, ColumnKind.OTHER)

    @property
    def type_label(self) -> str:
        return self.type.lower() if self.kind is ColumnKind.OTHER else self.kind.value


class Origin(Struct, frozen=True):
    """Who changed Storage: a job, or the user by hand."""

    description: str
    transformation_id: str | None = None
    job_id: int | None = None
    by_assistant: bool = False


class RowCounts(Struct, frozen=True):
    """What a change did to the rows of a table. A row that went while another came in the same load is replaced."""

    added: int = 0
    replaced: int = 0
    removed: int = 0
    total: int = 0  # after it

    @classmethod
    def between(cls, before: int, after: int, gone: int) -> "RowCounts":
        came = after - before + gone
        replaced = min(came, gone)
        return cls(came - replaced, replaced, gone - replaced, after)

    @classmethod
    def sum(cls, counts: Iterable["RowCounts"]) -> "RowCounts":
        return cls(*map(sum, zip(*map(astuple, counts), strict=True)))

    @property
    def is_whole(self) -> bool:
        """Whether all the rows that there are came with this change."""
        return self.added + self.replaced == self.total

    @property
    def with_total_first(self) -> str:
        """Such as "5 rows (2 added)". A new table has only its total."""
        total = counted(self.total, "row")
        details = ", ".join(f"{number:,} {verb}" for verb, number in self._happened) or "none changed"
        return total if self.added == self.total and not self.removed else f"{total} ({details})"

    @property
    def _happened(self) -> list[tuple[str, int]]:
        numbers = {"added": self.added, "replaced": self.replaced, "removed": self.removed}
        return [(verb, number) for verb, number in numbers.items() if number]

    def __str__(self) -> str:
        """Such as "2 rows added, 1 replaced, 5 in all"."""
        texts = [
            f"{n:,} {verb}" if at else f"{counted(n, 'row')} {verb}" for at, (verb, n) in enumerate(self._happened)
        ]
        return ", ".join(texts or ["no rows changed"]) + ("" if self.is_whole else f", {self.total:,} in all")


class RowFilter(Struct, frozen=True):
    """The rows in which a column has one of the values, or none of them."""

    column: str
    values: tuple[str, ...]
    negated: bool = False

    def __str__(self) -> str:
        return (
            f"{self.column} is {'not ' if self.negated else ''}{', '.join(value or 'empty' for value in self.values)}"
        )


class Alias(Struct, frozen=True):
    """What makes a table a read-only, always current view of another."""

    source: TableId
    source_version: int
    filter: RowFilter | None = None

    def __str__(self) -> str:
        return f"{self.source} where {self.filter}" if self.filter else str(self.source)


class Part(Struct, frozen=True, omit_defaults=True):
    """Some of a table's rows, which never change. Each load has a number, and 0 stands for an unknown one."""

    number: int
    rows: int  # with those that are struck
    first_load: int
    last_load: int  # if the two differ, each row has its own
    changed_at: datetime | None  # None if each row has its own
    width: int | None = None  # how many of the table's columns it has; None if it has just those, with their types
    strikes: int | None = None  # the number of the list of its rows that later loads have replaced or deleted
    struck: int = 0


class TypedText(Struct, frozen=True):
    """The text in the project that a typed table's rows were read from."""

    id: str  # of its document
    digest: str  # of the columns and rows


class Table(Struct, frozen=True, tag=True, omit_defaults=True):
    id: TableId
    columns: tuple[Column, ...]
    row_count: int
    updated_at: datetime
    updated_by: Origin
    version: int  # differs whenever the rows do
    identity: int = 0  # stays the same through loads and renames
    description: str = ""
    primary_key: tuple[str, ...] = ()
    alias: Alias | None = None
    files: tuple[FileSource, ...] = ()  # whose rows it holds, in the order of their first import
    folder: FolderSource | None = None  # whose files it is stacked from; their rows come before those of `files`
    database: DatabaseLink | None = None  # that it was loaded from
    notes: tuple[Note, ...] = ()  # about the import that made it
    typed: TypedText | None = None  # if it is typed by hand, and nothing else may write it
    formats: dict[str, DisplayFormat] = {}  # how its columns are shown, by their names
    parts: tuple[Part, ...] = ()
    overridden: tuple[Part, ...] = ()  # rows that gave way to another source's with the same key
    # The last version in which each of these happened:
    cleared_in: int = 0  # all its rows were replaced
    lost_in: int = 0  # rows went that were right in their time
    corrected_in: int = 0  # rows went that were wrong, or all rows came again
    repeated_in: int = 0  # it was replaced, and some of its rows came again

    @property
    def file(self) -> FileSource | None:
        """The one that was imported last."""
        return self.files[-1] if self.files else None

    @property
    def source(self) -> FolderSource | FileSource | None:
        """What a reload reads again."""
        return self.folder or self.file

    @property
    def can_reload(self) -> bool:
        return bool(self.source or self.database)

    @property
    def source_noun(self) -> str:
        """A workbook whose sheets are stacked is still a file."""
        if self.database:
            return "database"
        return "folder" if self.folder and len(self.folder.options.files) != 1 else "file"

    @property
    def is_linked(self) -> bool:
        return any(each and each.options.linked for each in (self.folder, *self.files))

    @property
    def reading(self) -> FileReading | None:
        """How all its files were read."""
        return last.reading if (last := self.file or self.folder) else None

    def with_own_matches(self, options: ImportOptions) -> ImportOptions:
        """A further file gets the names that the table has given to the columns of its earlier ones."""
        earlier = [each.options.matches for each in (self.folder, *self.files) if each]
        return replace(options, matches={old: new for each in (*earlier, options.matches) for old, new in each.items()})

    def with_columns(self, columns: tuple[Column, ...]) -> "Table":
        """With other names or types in the same places, or more columns at the end. No row is written again."""

        def adapted(parts: tuple[Part, ...]) -> tuple[Part, ...]:
            return tuple(replace(part, width=part.width or len(self.columns)) for part in parts)

        if columns == self.columns:
            return self
        return replace(self, columns=columns, parts=adapted(self.parts), overridden=adapted(self.overridden))

    def column(self, name: str) -> Column:
        return find_column(self.columns, name, str(self.id))


class Bucket(Struct, frozen=True, tag=True):
    id: BucketId
    description: str = ""


class Snapshot(Struct, frozen=True, tag=True):
    """A table as it once was, kept until it is deleted."""

    id: int
    name: str
    made_at: datetime
    table: Table


class Usage(NamedTuple):
    """What depends on some tables."""

    transformations: list[str]  # by name
    aliases: list[TableId]
    reports: list[str]  # by name

    @property
    def users(self) -> list[str]:
        return [*self.transformations, *(f"the report {name}" for name in self.reports)]


def find_column(columns: Sequence[Column], name: str, owner: str) -> Column:
    return column_finder(columns, owner)(name)


def column_finder(columns: Sequence[Column], owner: str) -> Callable[[str], Column]:
    """`find_column` for many look-ups."""
    by_name = {column.name: column for column in columns}
    names = NameIndex(by_name)

    def find(name: str) -> Column:
        if found := names.match(name):
            return by_name[found]
        raise NotFound(f'{owner} has no column "{name}". Its columns are: {", ".join(by_name)}.')

    return find


def column_changes(old: Table, new: Table) -> list[str]:
    """A sentence for each column that has come, gone or taken another type."""
    before, after = ({column.name.lower(): column for column in table.columns} for table in (old, new))
    why = ", as no file has it any more" * (not new.database)
    texts = [f'The column "{c.name}" is gone{why}.' for n, c in before.items() if n not in after]
    for name, column in after.items():
        if (was := before.get(name)) is None:
            texts.append(f'The column "{column.name}" is new.')
        elif was.type != column.type:
            now, then = (c.type if was.kind is column.kind else c.type_label for c in (column, was))
            texts.append(f'The column "{column.name}" is now {now}, and no longer {then}.')
    return texts


class Sort(Struct, frozen=True):
    column: str
    descending: bool = False


TextRow = tuple[str | None, ...]  # each cell as DuckDB prints it; None is NULL


class FilePreview(NamedTuple):
    """What an import would give. The types rest on every row, not only on those shown."""

    columns: tuple[Column, ...]
    rows: list[TextRow]
    found: ImportOptions  # the options, with what was left open filled in
    notes: list[Note]
    layout: Layout | None
    formats: dict[str, DisplayFormat]
    files: tuple[StackedFile, ...] = ()  # of a folder; `found` and `layout` are those of the first
