"""Renaming and retyping a column of a stored table. Both hold for its files from then on, and can be undone."""

import re

from tablemill.api.operation import Operation
from tablemill.api.operations.files import read_again
from tablemill.api.operations.typed_tables import edit_typed_table
from tablemill.api.services import Services
from tablemill.engine.resolving import resolve
from tablemill.model.column_edits import ColumnUsers
from tablemill.model.errors import InvalidInput
from tablemill.model.imports import FileKind, ReadAs
from tablemill.model.names import TableId, one_line
from tablemill.model.reports import Report
from tablemill.model.shared_code import linked
from tablemill.model.tables import Column, ColumnKind, Table
from tablemill.model.task import Task
from tablemill.model.transformation import Transformation
from tablemill.model.typed_tables import TypedColumn, TypedTable, with_column_changed
from tablemill.storage.catalog import Catalog


class RenameColumn(Operation[ColumnUsers], frozen=True):
    """Renames a column. Answers with the transformations and reports that still use its old name."""

    table_id: str
    column: str
    new_name: str

    def perform(self, project: Services, task: Task) -> ColumnUsers:
        with project.database.writing(task):
            table = _editable(project, self.table_id, task)
            old, new = table.column(self.column).name, one_line(self.new_name)

            def rename_in_text(document: TypedTable) -> TypedTable:
                at = document.place_of(old)
                return with_column_changed(document, at, TypedColumn(new, document.columns[at].type))

            if table.typed:
                edit_typed_table(project, self.table_id, rename_in_text, f"Rename the column {old} to {new}", task)
            else:
                with project.storage.changing(f"Renaming of {old} to {new} in {table.id}", task) as change:
                    change.rename_column(table.id, old, new)
            return ColumnUsers([], []) if old.lower() == new.lower() else column_users(project, table, old, task)


class RetypeColumn(Operation[Table], frozen=True):
    """Gives a column another type. It is refused if a value would be lost or emptied."""

    table_id: str
    column: str
    read_as: ReadAs

    def perform(self, project: Services, task: Task) -> Table:
        from tablemill.files.retyping import retyped_values

        with project.database.writing(task):
            table = _editable(project, self.table_id, task)
            self._check(table, column := table.column(self.column))
            with project.storage.changing(f"New type of {column.name} in {table.id}", task) as change:
                values, reading = retyped_values(change.writer, table, column, self.read_as)
                had_all_files = table.folder is not None and table.folder.cleared_in == table.cleared_in
                table = change.retype_column(table.id, column.name, values, self.read_as, reading)
                if self.read_as is ReadAs.TEXT:  # Storage has 1.50 or 2025-02-01 where a file has 1,5 or 1.2.2025
                    table = read_again(project, change, table, had_all_files)
        return table

    def _check(self, table: Table, column: Column) -> None:
        if table.typed:
            raise InvalidInput(f"{table.id} is typed by hand. Choose the type in its editor, or with `typed set-type`.")
        if table.database:
            raise InvalidInput(f"The database decides the types of {table.id}. Load a query that casts the column.")
        if self.read_as not in type_choices(column):
            advice = "" if column.kind is ColumnKind.TEXT else " To read its cells in another way, make it text first."
            raise InvalidInput(f'The column "{column.name}" is {column.type_label} already.{advice}')
        names = [*(file.path for file in table.files), *(table.folder.stamps if table.folder else ())]
        if self.read_as is not ReadAs.TEXT and FileKind.PARQUET in map(FileKind.of, names):
            raise InvalidInput("A Parquet file has its own types, so its columns can only be made text.")


def type_choices(column: Column) -> list[ReadAs]:
    """Text can be read in any way. Other values no longer show how they were written."""
    if column.kind is ColumnKind.TEXT:
        return [each for each in ReadAs if each is not ReadAs.TEXT]
    return [ReadAs.TEXT, *([ReadAs.DATE_SERIAL, ReadAs.BOOLEAN] if column.kind.is_number else [])]


def column_users(project: Services, table: Table, name: str, task: Task) -> ColumnUsers:
    """Those that use the table or one of its aliases, and name such a column."""
    with project.database.reading(task) as cursor:
        tables = Catalog(cursor).with_aliases(table)
    snippets, ids = project.shared_code.listing().documents, {str(each.id).lower() for each in tables}
    documents = project.transformations.listing().documents
    naming = [each for each in documents if _names_column(resolve(linked(each, snippets)).document, name)]
    reports = [each.name for each in project.reports.listing().documents if _shows_column(each, ids, name)]
    return ColumnUsers(project.storage.users_of(tables, naming), reports)


def _editable(project: Services, table_id: str, task: Task) -> Table:
    table = project.storage.table(TableId.parse(table_id), task)
    if table.alias:
        raise InvalidInput(f"{table.id} is an alias. Change the columns of {table.alias.source} instead.")
    if not table.typed and (writers := project.updates.survey(task).graph.writers.get(str(table.id))):
        writer = project.transformations.get(next(iter(writers)))
        code = "SQL" if writer.language.is_sql else "script"
        raise InvalidInput(f"{writer.name} writes {table.id}, so its {code} decides the columns. Change them there.")
    return table


def _names_column(document: Transformation, name: str) -> bool:
    from tablemill.sql.plan.script import Plan

    mapped = (
        each for m in document.inputs for each in (*m.columns, m.where_column, *(t.source for t in m.column_types))
    )
    if name.lower() in map(str.lower, mapped) or (plan := Plan.of(document)).refers_to(name.lower()):
        return True
    word = re.compile(rf"(?<!\w){re.escape(name)}(?!\w)", re.IGNORECASE)
    has_no_plan = plan.is_opaque or not document.language.is_sql
    return has_no_plan and any(word.search(code.script) for _, _, code in document.enabled_codes())


def _shows_column(report: Report, table_ids: set[str], name: str) -> bool:
    parts = [part for part in report.data_parts() if part.table.lower() in table_ids]
    names = [each for part in parts for each in (*part.column_names, *(test.column for test in part.where))]
    names += [each.column for each in report.filters if parts]
    return name.lower() in map(str.lower, names)
