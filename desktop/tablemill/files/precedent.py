"""What a table that exists asks of the next file that is read into it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from msgspec.structs import replace

from tablemill.files.columns import decimal_scale
from tablemill.files.text import Encodings, encoding_in_notes
from tablemill.model.formats import DisplayFormat
from tablemill.model.imports import ColumnReading, FileReading, ImportOptions, ReadAs, Upload
from tablemill.model.names import NameIndex, match_name
from tablemill.model.tables import Column, ColumnKind, Table


@dataclass(frozen=True)
class Precedent:
    """With nothing set, a file is read on its own evidence."""

    earlier: FileReading = field(default_factory=FileReading)  # it settles what a file leaves open, such as 1.250
    kept_types: dict[str, str] = field(default_factory=dict)  # by column, in DuckDB's words
    is_append: bool = False
    is_reload: bool = False
    project_encodings: tuple[str, ...] = ()  # those that the user chose for the project's files
    formats: dict[str, DisplayFormat] = field(default_factory=dict)  # the table's own
    is_stacked: bool = False  # the file is one of several that share their settings

    @classmethod
    def of(cls, upload: Upload, table: Table | None, tables: Iterable[Table]) -> "Precedent":
        """For a file that goes into `table`. `tables` are all those of the project."""
        options, is_reload = upload.options, upload.is_reload
        encodings = tuple(dict.fromkeys(filter(None, map(_chosen_encoding, tables))))
        if table is None:
            return cls(project_encodings=encodings)
        earlier = table.reading or _first_rules(table)
        if not (is_reload or options.incremental):  # a replacement has its own types and its own choices
            columns = {n: c for n, c in earlier.columns.items() if not c.is_chosen or match_name(n, options.types)}
            return cls(replace(earlier, columns=columns), project_encodings=encodings, formats=table.formats)
        unsettled = earlier.empty_columns
        types = {c.name: c.type for c in table.columns if c.kind is not ColumnKind.TEXT or c.name not in unsettled}
        return cls(earlier, types, options.incremental, is_reload, encodings, table.formats)

    def encodings(self, options: ImportOptions) -> Encodings:
        return Encodings(options.encoding, self.earlier.encoding, self.project_encodings, self.is_reload)

    def choices(self, options: ImportOptions, names: list[str]) -> dict[str, ReadAs]:
        """The types that the user chose. One file among several need not have all those columns."""
        present = NameIndex(names)
        return {name: each for name, each in options.types.items() if not self.is_stacked or present.match(name)}

    def earlier_reading(self, name: str) -> ColumnReading:
        return self.earlier.columns.get(self._earlier_names.match(name) or name, ColumnReading())

    def kept_column(self, name: str) -> Column | None:
        return Column(name, self.kept_types[kept]) if (kept := self._kept_names.match(name)) else None

    @cached_property
    def _earlier_names(self) -> NameIndex:
        return NameIndex(self.earlier.columns)

    @cached_property
    def _kept_names(self) -> NameIndex:
        return NameIndex(self.kept_types)

    def formats_after(self, latest: FileReading, seen: dict[str, DisplayFormat]) -> dict[str, DisplayFormat]:
        """The table's formats stay, since the user may have set them, unless a column now has another unit."""
        units = {name: (column.unit, self.earlier_reading(name).unit) for name, column in latest.columns.items()}
        changed = {name for name, (new, old) in units.items() if new and old and new != old}
        return seen | {name: format for name, format in self.formats.items() if name not in changed}

    def followed_by(self, latest: FileReading) -> FileReading:
        """What to store with the table once a file has been read into it."""
        columns = dict(self.earlier.columns) if self.is_append else {}
        for name, column in latest.columns.items():
            earlier = self.earlier_reading(name)
            is_alike = earlier.read_as in (column.read_as, *column.also) and not column.is_decisive
            if self.is_append:
                columns[self._earlier_names.match(name) or name] = earlier.joined(column)
            elif (is_alike and column.read_as is not ReadAs.TEXT) or (self.kept_types and not column.read_as):
                columns[name] = replace(earlier.joined(column), unit=column.unit)
            else:
                columns[name] = column
        is_same = latest.encoding in (None, self.earlier.encoding)
        is_chosen = latest.is_encoding_chosen or (is_same and self.earlier.is_encoding_chosen)
        return FileReading(columns, latest.encoding or self.earlier.encoding, is_chosen)


def covering_type(kept: Column, found: str) -> str | None:
    """The table's own type if it holds values of the type `found`, else a wider one, or None if none does."""
    new = Column(kept.name, found)
    if kept.kind.is_number and new.kind.is_number:
        if ColumnKind.FLOAT in (kept.kind, new.kind):
            return "DOUBLE"
        is_wide = new.type.startswith("DECIMAL(38") and not kept.type.startswith("DECIMAL(38")
        scale = max(decimal_scale(kept.type), decimal_scale(found))
        if is_wide or (scale > decimal_scale(kept.type) and kept.type.startswith("DECIMAL(38")):
            return f"DECIMAL(38, {scale})"
        return found if scale > decimal_scale(kept.type) else kept.type
    if {kept.kind, new.kind} <= {ColumnKind.DATE, ColumnKind.TIMESTAMP}:
        return kept.type if kept.kind is ColumnKind.TIMESTAMP and found in ("DATE", "TIMESTAMP") else found
    return found if kept.kind is new.kind else None


def _first_rules(table: Table) -> FileReading:
    """Tablemill 0.1 stored no reading, but its settings, types and notes tell what matters."""
    options = table.file.options if table.file else ImportOptions()
    columns = {}
    for column in table.columns:
        if choice := options.types.get(match_name(column.name, options.types) or ""):
            columns[column.name] = ColumnReading(choice, is_decisive=True, is_chosen=True, is_first_rules=True)
        elif column.kind is ColumnKind.TEXT:
            columns[column.name] = ColumnReading(ReadAs.TEXT, is_first_rules=True)
    return FileReading(columns, _chosen_encoding(table) or encoding_in_notes(table.notes), bool(options.encoding))


def _chosen_encoding(table: Table) -> str | None:
    if reading := table.reading:
        return reading.encoding if reading.is_encoding_chosen else None
    encoding = table.file and table.file.options.encoding
    return encoding if encoding and not encoding.lower().startswith("utf") else None
