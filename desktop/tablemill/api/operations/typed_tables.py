"""Making and editing tables that are typed by hand. Rows are numbered from 1."""

from collections.abc import Callable

from tablemill.api.operation import Operation
from tablemill.api.services import Services
from tablemill.model import typed_tables as edits
from tablemill.model.documents import with_fields
from tablemill.model.errors import InvalidInput, NotFound
from tablemill.model.names import TableId
from tablemill.model.task import Task
from tablemill.model.typed_tables import CellType, TypedColumn, TypedTable
from tablemill.model.wording import counted


class CreateTypedTable(Operation[TypedTable], frozen=True):
    """Creates a table whose cells are typed by hand, and kept as text in the project."""

    table_id: str
    columns: tuple[TypedColumn, ...] = ()
    rows: tuple[tuple[str, ...], ...] = ()

    def perform(self, project: Services, task: Task) -> TypedTable:
        with project.storage.changing(f"Creation of {self.table_id}", task) as change:
            document = TypedTable(name=str(change.unused(TableId.parse(self.table_id))), rows=self.rows)
            document = with_fields(document, columns=self.columns or document.columns)
            return project.typed_tables.create(document, task=task).document


class SetTypedCell(Operation[TypedTable], frozen=True):
    """Changes one cell of a typed table."""

    table_id: str
    row: int
    column: str
    text: str

    def perform(self, project: Services, task: Task) -> TypedTable:
        def edit(table: TypedTable) -> TypedTable:
            return edits.with_cells(table, _place(table, self.row), table.place_of(self.column), [[self.text]])

        return edit_typed_table(project, self.table_id, edit, f"Edit row {self.row} of {self.column}", task)


class AddTypedRows(Operation[TypedTable], frozen=True):
    """Adds rows at the end of a typed table. Each has a cell for every column."""

    table_id: str
    rows: tuple[tuple[str, ...], ...]

    def perform(self, project: Services, task: Task) -> TypedTable:
        def edit(table: TypedTable) -> TypedTable:
            return with_fields(table, rows=(*table.rows, *self.rows))

        return edit_typed_table(project, self.table_id, edit, f"Add {counted(len(self.rows), 'row')}", task)


class DeleteTypedRows(Operation[TypedTable], frozen=True):
    """Deletes rows of a typed table."""

    table_id: str
    rows: tuple[int, ...]

    def perform(self, project: Services, task: Task) -> TypedTable:
        def edit(table: TypedTable) -> TypedTable:
            return edits.without_rows(table, {_place(table, row) for row in self.rows})

        return edit_typed_table(project, self.table_id, edit, f"Delete {counted(len(set(self.rows)), 'row')}", task)


class AddTypedColumn(Operation[TypedTable], frozen=True):
    """Adds an empty column at the end of a typed table."""

    table_id: str
    column: TypedColumn

    def perform(self, project: Services, task: Task) -> TypedTable:
        def edit(table: TypedTable) -> TypedTable:
            return edits.with_column(table, len(table.columns), self.column)

        return edit_typed_table(project, self.table_id, edit, f"Add the column {self.column.name}", task)


class SetTypedColumnType(Operation[TypedTable], frozen=True):
    """Chooses the type of a typed table's column. Its cells stay as they were typed."""

    table_id: str
    column: str
    type: CellType

    def perform(self, project: Services, task: Task) -> TypedTable:
        def edit(table: TypedTable) -> TypedTable:
            at = table.place_of(self.column)
            return edits.with_column_changed(table, at, TypedColumn(table.names[at], self.type))

        return edit_typed_table(project, self.table_id, edit, f"Change the column {self.column}", task)


class DeleteTypedColumn(Operation[TypedTable], frozen=True):
    """Deletes a column of a typed table."""

    table_id: str
    column: str

    def perform(self, project: Services, task: Task) -> TypedTable:
        def edit(table: TypedTable) -> TypedTable:
            return edits.without_columns(table, [table.place_of(self.column)])

        return edit_typed_table(project, self.table_id, edit, f"Delete the column {self.column}", task)


def edit_typed_table(
    project: Services, table_id: str, edit: Callable[[TypedTable], TypedTable], description: str, task: Task
) -> TypedTable:
    store = project.typed_tables
    try:
        id = store.named(table_id).id
    except NotFound:
        if not (table := project.storage.table(TableId.parse(table_id), task)).typed:
            raise InvalidInput(f"{table.id} is not a typed table, so its cells cannot be edited.") from None
        id = table.typed.id  # its file is damaged, as the store will say
    return store.edit(id, edit, description, task).document


def _place(table: TypedTable, row: int) -> int:
    if not 1 <= row <= len(table.rows):
        raise NotFound(f"{table.name} has no row {row}. It has {counted(len(table.rows), 'row')}.")
    return row - 1
