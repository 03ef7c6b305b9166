"""A table with a column renamed or retyped, in all that it remembers about that column and about its files."""

from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from tablemill.model.column_formats import suits
from tablemill.model.errors import InvalidInput
from tablemill.model.imports import ColumnReading, FileReading, ImportOptions, ReadAs
from tablemill.model.tables import Column, Table

T = TypeVar("T")


class ColumnUsers(NamedTuple):
    """What names a column, by their own names."""

    transformations: list[str]
    reports: list[str]

    def __str__(self) -> str:
        return ", ".join([*self.transformations, *(f"the report {name}" for name in self.reports)])


def with_column_renamed(table: Table, old: str, new: str) -> Table:
    """Its files are read with one more match, as if the user had answered that the column was renamed."""

    def name(each: str) -> str:
        return new if each.lower() == old.lower() else each

    def keyed(by_name: Mapping[str, T]) -> dict[str, T]:
        return {name(each): value for each, value in by_name.items()}

    def options_of(options: ImportOptions) -> ImportOptions:
        matches = {theirs: name(ours) for theirs, ours in options.matches.items()}
        taken = (ours for theirs, ours in matches.items() if theirs.lower() == new.lower() != ours.lower())
        if other := next(taken, None):
            raise InvalidInput(f'The files of {table.id} have the name "{new}" for the column "{other}".')
        matches = {theirs: ours for theirs, ours in matches.items() if theirs.lower() != old.lower()}
        return replace(
            options,
            matches=matches if options.source_column == old else matches | {old: new},
            types=keyed(options.types),
            primary_key=tuple(map(name, options.primary_key)),
            source_column=name(options.source_column),
        )

    table = _with_sources(table, options_of, lambda reading: replace(reading, columns=keyed(reading.columns)))
    if folder := table.folder:
        files = (replace(f, columns=tuple(replace(c, name=name(c.name)) for c in f.columns)) for f in folder.files)
        table = replace(table, folder=replace(folder, files=tuple(files)))
    if link := table.database:
        table = replace(table, database=replace(link, renamed=link.renamed | {link.source_name(old): new}))
    return replace(
        table.with_columns(tuple(replace(column, name=name(column.name)) for column in table.columns)),
        primary_key=tuple(map(name, table.primary_key)),
        formats=keyed(table.formats),
        notes=tuple(replace(note, column=note.column and name(note.column)) for note in table.notes),
    )


def with_type_chosen(table: Table, column: Column, choice: ReadAs, reading: ColumnReading) -> Table:
    """Its files are read as if the user had chosen that type at their import. `column` has its new type."""

    def options_of(options: ImportOptions) -> ImportOptions:
        others = {name: each for name, each in options.types.items() if name.lower() != column.name.lower()}
        return (
            options if options.source_column == column.name else replace(options, types=others | {column.name: choice})
        )

    def reading_of(earlier: FileReading) -> FileReading:
        return replace(earlier, columns={n: reading if n == column.name else c for n, c in earlier.columns.items()})

    table = _with_sources(table, options_of, reading_of)
    return replace(
        table,
        folder=table.folder and replace(table.folder, cleared_in=-1),  # what it knows of its files no longer holds
        formats={name: each for name, each in table.formats.items() if name != column.name or suits(each, column)},
        notes=tuple(note for note in table.notes if note.column != column.name),
    )


def _with_sources(
    table: Table, options: Callable[[ImportOptions], ImportOptions], reading: Callable[[FileReading], FileReading]
) -> Table:
    files = (replace(f, options=options(f.options), reading=f.reading and reading(f.reading)) for f in table.files)
    if folder := table.folder:
        folder = replace(folder, options=options(folder.options), reading=reading(folder.reading))
    return replace(table, files=tuple(files), folder=folder)
